//! Seeded sequences of edits, commands, typing, formatting, saves, undo, redo and reverts, on emend's own source.
//! For a long run: `UNDO_SEQUENCES=10000 scripts/test random_sequences`.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use fastrand::Rng;

use crate::support::*;

const USERS_WORD: &str = "users_own_";
const MAX_LINES: usize = 60;
/// The scripted model keeps every request, so it and the server start afresh after this many sequences.
const SEQUENCES_PER_PROCESS: u64 = 8;

#[derive(Clone, Copy, PartialEq)]
enum Author {
    Original,
    Agent,
    User,
}

/// A line that the file has, or had before the agent removed it.
struct Line {
    text: String,
    author: Author,
    is_present: bool,
}

struct Sequence<'a> {
    project: &'a Project,
    editor: &'a mut Editor,
    random: Rng,
    name: String,
    /// These keep their order, and the agent's are never dropped, so that they say what any undo may lead to.
    lines: Vec<Line>,
    /// The lines that the user has typed since the agent stopped.
    typed_later: Vec<String>,
    runs: usize,
    /// Whether the user has done anything that may rightly keep a hunk from being taken back.
    has_interfered: bool,
    steps: Vec<String>,
}

fn sources() -> Vec<Vec<String>> {
    let pattern = concat!(env!("CARGO_MANIFEST_DIR"), "/src/**/*.rs");
    let texts = glob::glob(pattern).unwrap().map(|path| std::fs::read_to_string(path.unwrap()).unwrap());
    texts
        .map(|text| text.lines().map(str::to_owned).collect::<Vec<_>>())
        .filter(|lines| lines.len() > MAX_LINES)
        .collect()
}

impl Sequence<'_> {
    fn present(&self) -> Vec<usize> {
        (0..self.lines.len()).filter(|&at| self.lines[at].is_present).collect()
    }

    fn expected(&self) -> String {
        self.present().iter().map(|&at| format!("{}\n", self.lines[at].text)).collect()
    }

    fn text(&self) -> String {
        self.editor.text(&self.name).to_owned()
    }

    #[track_caller]
    fn require(&self, holds: bool, what: &str) {
        assert!(
            holds,
            "{what}, in {}\n{}\n--- the buffer\n{}",
            self.name,
            self.steps.join("\n"),
            self.text()
        );
    }

    fn unique(&mut self, word: &str) -> String {
        format!("    {word}{}();", self.random.u32(..))
    }

    fn type_lines(&mut self, lines: Range<usize>, text: &str) {
        let offset = |line: usize| self.text().split_inclusive('\n').take(line).map(str::len).sum::<usize>();
        let bytes = offset(lines.start)..offset(lines.end);
        self.steps.push(format!("the user puts {text:?} for lines {lines:?}"));
        self.editor.type_at(&self.name, bytes, text);
    }

    /// Changes some lines that are not the user's. The new ones are often twins of other lines.
    fn plan_change(&mut self) {
        loop {
            let present = self.present();
            let start = self.random.usize(1..present.len() - 1);
            let old = start..(start + self.random.usize(..4)).min(present.len() - 1);
            let mut new: Vec<String> = (0..self.random.usize(..4)).map(|_| self.unique("agent_")).collect();
            if let [only] | [_, only, _] = &mut new[..] {
                only.clone_from(&self.lines[present[self.random.usize(..present.len())]].text);
            }
            let text = |at: usize| self.lines[present[at]].text.trim();
            // Where a diff could as well blame a neighbour, no one can say which line is the agent's.
            let nearby: Vec<&str> =
                (old.start.saturating_sub(4)..(old.end + 4).min(present.len())).map(text).collect();
            let is_ambiguous =
                new.iter().any(|line| nearby.contains(&line.trim()) || line.contains(USERS_WORD))
                    || (!old.is_empty()
                        && (text(old.start) == text(old.end) || text(old.start - 1) == text(old.end - 1)));
            let has_users = old.clone().any(|at| self.lines[present[at]].author == Author::User);
            if is_ambiguous || has_users || (old.is_empty() && new.is_empty()) {
                continue;
            }
            self.steps.push(format!("the agent puts {new:?} for lines {old:?}"));
            for at in old.clone() {
                self.lines[present[at]].is_present = false;
            }
            let added = new.into_iter().map(|text| Line { text, author: Author::Agent, is_present: true });
            self.lines.splice(present[old.end]..present[old.end], added);
            return;
        }
    }

    fn run_agent(&mut self) {
        let original = self.text();
        for _ in 0..self.random.usize(1..=2) {
            let before = self.expected();
            self.plan_change();
            self.project.model.extend([edit(&self.name, &before, &self.expected())]);
        }
        self.editor.ask("edit");
        self.runs += 1;
        self.has_interfered |= self.text() == original;
    }

    fn run_command(&mut self) {
        self.editor.save(&self.name);
        self.plan_change();
        self.steps.push("by a command".to_owned());
        self.project.write("../next", self.expected());
        self.project.model.extend([shell(&format!("cat ../next > {}", self.name))]);
        self.editor.ask("run");
        self.editor.reload(&self.name);
        self.runs += 1;
    }

    /// Adds, changes or removes lines, wherever they are and whoever wrote them.
    fn type_anywhere(&mut self) {
        let present = self.present();
        let start = self.random.usize(..present.len());
        let end = (start + [0, 0, 1, 1, 6][self.random.usize(..5)]).min(present.len() - 1).max(start);
        let new = (end - start <= 1).then(|| self.unique(USERS_WORD));
        let around = present[start.saturating_sub(8)]..present[(end + 8).min(present.len() - 1)] + 1;
        self.has_interfered |= end > start
            || self.lines[around].iter().any(|line| line.author == Author::Agent || !line.is_present);
        self.type_lines(start..end, &new.iter().map(|line| format!("{line}\n")).collect::<String>());
        self.lines.splice(
            present[end]..present[end],
            new.map(|text| Line { text, author: Author::User, is_present: true }),
        );
        for &at in present[start..end].iter().rev() {
            self.lines.remove(at);
        }
    }

    /// Indents some lines further, and sends the whole text as many formatters do.
    fn format(&mut self) {
        let first = self.random.usize(..self.lines.len());
        for line in
            self.lines.iter_mut().skip(first).take(12).filter(|line| line.is_present && !line.text.is_empty())
        {
            line.text.insert_str(0, "  ");
        }
        self.steps.push(format!("a formatter indents from about line {first}"));
        self.has_interfered = true;
        self.editor.type_at(&self.name, 0..self.text().len(), &self.expected());
    }

    fn reverse(&mut self, command: &str) {
        let said = self.editor.perform(command, json!(["anyway"]));
        self.steps.push(format!("{command}: {said}"));
    }

    fn undo_and_redo(&mut self) {
        let before = self.text();
        self.reverse("emend.undo");
        self.check();
        self.reverse("emend.redo");
        self.require(self.text() == before, "undo and redo changed the text");
    }

    fn revert_hunk(&mut self) {
        let marks = self.editor.marks(&self.name);
        let line = self.random.choice(marks).unwrap_or(0);
        let said = self.editor.perform("emend.revert", json!([self.name, line + 1]));
        self.steps.push(format!("revert at line {line}: {said}"));
    }

    /// The text must have every line that the agent did not touch, in order, and between two of those only what the
    /// agent put there or took from there.
    #[track_caller]
    fn check(&self) {
        let mut fixed: Vec<&str> = Vec::new();
        let mut allowed: Vec<HashSet<&str>> = vec![HashSet::new()];
        for line in &self.lines {
            if line.author == Author::Original && line.is_present {
                fixed.push(line.text.trim());
                allowed.push(HashSet::new());
            } else {
                allowed.last_mut().unwrap().insert(line.text.trim());
            }
        }
        let text = self.text();
        let users = self.lines.iter().filter(|line| line.author == Author::User).map(|line| &line.text);
        for line in users.chain(&self.typed_later) {
            self.require(
                text.matches(line.trim()).count() == 1,
                &format!("the user's line {line:?} is not there once"),
            );
        }
        let mut matched = BTreeSet::from([0]);
        for line in text.lines().map(str::trim).filter(|line| !line.contains(USERS_WORD)) {
            let stay = matched.iter().copied().filter(|&at| allowed[at].contains(line));
            let advance = matched.iter().filter(|&&at| fixed.get(at) == Some(&line)).map(|at| at + 1);
            matched = stay.chain(advance).collect();
            self.require(!matched.is_empty(), &format!("{line:?} is out of place"));
        }
        self.require(matched.contains(&fixed.len()), "lines are missing");
    }

    /// Returns whether everything had to be taken back in the end, and was.
    fn play(&mut self) -> bool {
        let original = self.text();
        self.run_agent();
        for _ in 0..self.random.usize(1..=5) {
            match self.random.usize(..12) {
                0..=2 => self.run_agent(),
                3 => self.run_command(),
                4..=7 => self.type_anywhere(),
                8 => self.format(),
                9 => self.editor.save(&self.name),
                _ => self.undo_and_redo(),
            }
            self.require(self.text() == self.expected(), "the text is not as it was written");
        }
        let is_by_undo = self.random.bool();
        let mut undone = 0;
        for _ in 0..self.random.usize(..=4) {
            match self.random.usize(..6) {
                0 | 1 => self.revert_hunk(),
                2 | 3 if undone < self.runs => {
                    self.reverse("emend.undo");
                    undone += 1;
                }
                4 if undone > 0 => {
                    self.reverse("emend.redo");
                    undone -= 1;
                }
                _ => {
                    let line = self.unique(USERS_WORD);
                    let at = self.random.usize(..self.text().lines().count());
                    self.type_lines(at..at, &format!("{line}\n"));
                    self.typed_later.push(line);
                }
            }
            self.has_interfered = true;
            self.check();
        }
        if is_by_undo {
            for _ in undone..self.runs {
                self.reverse("emend.undo");
            }
        } else {
            let said = self.editor.perform("emend.revert", json!(["all"]));
            self.steps.push(format!("revert all: {said}"));
        }
        self.check();
        if !self.has_interfered {
            let text = self.text();
            let without_users = text.lines().filter(|line| !line.contains(USERS_WORD));
            self.require(without_users.eq(original.lines()), "not all was taken back");
        }
        !self.has_interfered
    }
}

#[test]
fn no_sequence_loses_the_users_text_or_changes_another_line() {
    let first = number_from_environment("UNDO_SEED", 0);
    let end = first + number_from_environment("UNDO_SEQUENCES", 24);
    let sources = sources();
    let mut taken_back = 0;
    for batch in (first..end).step_by(SEQUENCES_PER_PROCESS as usize) {
        let project = Project::new(Vec::new());
        let hello = json!({ "initializationOptions": { "mode": "yolo" }, "capabilities": { "experimental": { "emend": ["save"] } } });
        let mut editor =
            Editor::start(&project, Profile::ALL[(batch / SEQUENCES_PER_PROCESS) as usize % 3], hello);
        for seed in batch..end.min(batch + SEQUENCES_PER_PROCESS) {
            let mut random = Rng::with_seed(seed);
            let source = &sources[random.usize(..sources.len())];
            let lines = source.iter().skip(random.usize(..source.len() - MAX_LINES)).take(MAX_LINES);
            let mut sequence = Sequence {
                lines: lines
                    .map(|text| Line { text: text.clone(), author: Author::Original, is_present: true })
                    .collect(),
                name: format!("seed-{seed}.txt"),
                project: &project,
                editor: &mut editor,
                random,
                typed_later: Vec::new(),
                runs: 0,
                has_interfered: false,
                steps: Vec::new(),
            };
            let name = sequence.name.clone();
            project.write(&name, sequence.expected());
            sequence.steps.push(sequence.expected());
            sequence.editor.open(&name);
            taken_back += u64::from(sequence.play());
            editor.save(&name);
            editor.perform("emend.keep", json!([]));
            editor.perform("emend.new", json!([]));
            editor.forget();
        }
    }
    eprintln!("{taken_back} of {} sequences had to be taken back whole, and were", end - first);
}
