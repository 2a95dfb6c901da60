//! The errors and warnings that stand at one moment, and which of them are new.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use ropey::Rope;

use super::describe;
use crate::workspace::{Finding, Findings, Workspace};

#[derive(Default)]
pub struct Snapshot {
    pub problems: Vec<Problem>,
    /// The version of every open file.
    pub versions: HashMap<PathBuf, i32>,
    /// The files that a server of emend's own had open.
    pub files: HashSet<PathBuf>,
    pub is_current: bool,
    pub may_grow: bool,
    pub is_busy: bool,
}

#[derive(Clone)]
pub struct Problem {
    pub found: Finding,
    /// Lines move, so their text tells one problem from another with the same message.
    line_text: String,
}

impl Snapshot {
    /// This blocks, as it reads the files that a server of emend's own has open.
    pub fn new(findings: Findings, workspace: &Workspace) -> Self {
        let open: HashMap<_, _> =
            workspace.buffers.documents().into_iter().map(|view| (view.path.clone(), view)).collect();
        // A server that both publishes and is asked reports each problem twice.
        let mut seen = HashSet::new();
        let files: HashSet<PathBuf> = findings.open_files.into_iter().collect();
        let mut texts: HashMap<PathBuf, Rope> = HashMap::new();
        let problem = |found: Finding| {
            let text = texts.entry(found.path.clone()).or_insert_with(|| match open.get(&found.path) {
                Some(view) => view.rope.clone(),
                None if !files.contains(&found.path) => Rope::new(),
                None => workspace.read_now(&found.path).map(|text| Rope::from_str(&text)).unwrap_or_default(),
            });
            let line_text = text.get_line(found.line).map(|line| line.chars().take(200).collect());
            Problem { line_text: line_text.unwrap_or_default(), found }
        };
        let serious = findings.items.into_iter().filter(|found| {
            ["error", "warning"].contains(&&*found.kind) && seen.insert(describe(found, workspace))
        });
        Self {
            problems: serious.map(problem).collect(),
            versions: open.values().map(|view| (view.path.clone(), view.version)).collect(),
            files,
            is_current: findings.is_current,
            may_grow: findings.may_grow,
            is_busy: findings.is_busy,
        }
    }

    /// Whether the file was known then as it is `now`: the user has not typed in it, and nobody has opened it since.
    pub fn has_seen(&self, path: &Path, now: &Self) -> bool {
        self.versions.get(path) == now.versions.get(path)
            && (self.files.contains(path) || !now.files.contains(path))
    }
}

/// Lists the problems in `from`, a file or a folder, under its new name too.
pub fn follow_move(problems: &mut Vec<Problem>, from: &Path, to: &Path) {
    let moved = |problem: &Problem| {
        let mut moved = problem.clone();
        moved.found.path = to.iter().chain(problem.found.path.strip_prefix(from).ok()?).collect();
        Some(moved)
    };
    problems.extend(problems.iter().filter_map(moved).collect::<Vec<_>>());
}

/// Returns the problems of `now` that are left once each problem of `before` has been paired with a matching
/// one. Errors come first.
pub fn added(before: &[Problem], now: &[Problem]) -> Vec<Problem> {
    let mut before: Vec<&Problem> = before.iter().collect();
    let mut now: Vec<&Problem> = now.iter().collect();
    for line_counts in [true, false] {
        let key = |problem: &Problem| {
            let Finding { path, text, source, .. } = &problem.found;
            (path.clone(), source.clone(), text.clone(), line_counts.then(|| problem.line_text.clone()))
        };
        let mut unpaired: HashMap<_, Vec<&Problem>> = HashMap::new();
        for problem in &before {
            unpaired.entry(key(problem)).or_default().push(problem);
        }
        now.retain(|problem| unpaired.get_mut(&key(problem)).and_then(Vec::pop).is_none());
        before = unpaired.into_values().flatten().collect();
    }
    now.sort_by_key(|Problem { found, .. }| (found.kind != "error", &found.path, found.line));
    now.into_iter().cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problem_that_moves_or_whose_line_changes_is_not_new_and_its_twin_is() {
        let problems = |listed: &[(usize, &str, &str)]| -> Vec<Problem> {
            let problem = |&(line, text, line_text): &(usize, &str, &str)| Problem {
                found: Finding { line, text: text.to_owned(), ..Finding::default() },
                line_text: line_text.to_owned(),
            };
            listed.iter().map(problem).collect()
        };
        let before = problems(&[(1, "unused", "a = 1"), (5, "undefined", "f(x)")]);
        let now = problems(&[
            (1, "unused", "b = 2"),
            (2, "unused", "a = 1"),
            (6, "undefined", "g(x)"),
            (9, "bad", ""),
        ]);
        assert_eq!(added(&before, &now).iter().map(|problem| problem.found.line).collect::<Vec<_>>(), [1, 9]);
    }
}
