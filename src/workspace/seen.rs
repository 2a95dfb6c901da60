//! This module tracks what a model has seen of each file, so that it never overwrites text that it has not seen.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::edits::{Patch, lines};

/// Past this many, the record of numbered lines starts afresh.
const MAX_NUMBERED_LINES: usize = 200_000;

/// What one conversation's model has seen of each file. The methods read whole texts, so call them off the
/// async thread.
#[derive(Default)]
pub struct Seen {
    files: Mutex<HashMap<PathBuf, SeenFile>>,
    turn: AtomicU64,
    touched: Mutex<BTreeSet<PathBuf>>,
    /// The hashes of the lines that were shown with a number, by which one that is pasted back is known.
    numbered_lines: Mutex<HashSet<u64>>,
}

/// A place in a text. Both numbers count from 0, and a column is a character.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub fn start_of(line: usize) -> Self {
        Self { line, column: 0 }
    }

    pub fn at(text: &str, offset: usize) -> Self {
        let before = &text[..offset];
        Self {
            line: before.matches('\n').count(),
            column: before.rsplit('\n').next().unwrap_or_default().chars().count(),
        }
    }
}

struct SeenFile {
    fingerprint: u64,
    /// The ranges that were shown, in order of their starts, each with the turn that showed it.
    shown: Vec<(Range<Position>, u64)>,
}

#[derive(Debug, PartialEq)]
pub enum Familiarity {
    Unread,
    Outdated,
    /// Only a part of the file was seen. The position is the first that was not.
    Partial(Position),
    Whole,
}

impl Familiarity {
    /// Returns a message that tells the model what it has not seen, and what to do about it.
    pub fn gap(&self) -> Option<String> {
        match self {
            Self::Whole => None,
            Self::Unread => Some("it exists, and you have not read it. Read it first".to_owned()),
            Self::Outdated => Some("it has changed since you read it. Read it again".to_owned()),
            Self::Partial(Position { line, column }) => {
                let column = if *column > 0 { format!(" and column {}", column + 1) } else { String::new() };
                Some(format!("you have read only part of it. Read on with offset {}{column}", line + 1))
            }
        }
    }
}

impl Seen {
    pub fn note_shown(&self, path: &Path, text: &str, ranges: Vec<Range<Position>>) {
        let turn = self.turn.load(Ordering::Relaxed);
        self.note(path, text, ranges.into_iter().map(|range| (range, turn)).collect());
    }

    fn note(&self, path: &Path, text: &str, shown: Vec<(Range<Position>, u64)>) {
        self.touch(path);
        let fingerprint = fingerprint(text);
        let mut all = self.files.lock();
        let file = all.entry(path.to_owned()).or_insert(SeenFile { fingerprint, shown: Vec::new() });
        if file.fingerprint != fingerprint {
            file.fingerprint = fingerprint;
            file.shown.clear();
        }
        file.shown.extend(shown);
        file.shown.sort_by_key(|(range, _)| range.start);
    }

    pub fn note_numbered_lines(&self, page: &str) {
        let mut known = self.numbered_lines.lock();
        if known.len() > MAX_NUMBERED_LINES {
            known.clear();
        }
        known.extend(page.lines().map(fingerprint));
    }

    /// Whether the line was shown just so, with its number.
    pub fn was_shown_numbered(&self, line: &str) -> bool {
        self.numbered_lines.lock().contains(&fingerprint(line))
    }

    /// Notes that the file has come up, whether or not its text was shown.
    pub fn touch(&self, path: &Path) {
        self.touched.lock().insert(path.to_owned());
    }

    pub fn take_touched(&self) -> Vec<PathBuf> {
        std::mem::take(&mut *self.touched.lock()).into_iter().collect()
    }

    pub fn begin_turn(&self, turn: u64) {
        self.turn.store(turn, Ordering::Relaxed);
    }

    /// Forgets what was shown in that turn or before, because it is gone from the history.
    pub fn forget_until(&self, turn: u64) {
        self.files.lock().retain(|_, file| {
            file.shown.retain(|&(_, shown)| shown > turn);
            !file.shown.is_empty()
        });
    }

    pub fn note_whole(&self, path: &Path, text: &str) {
        self.note_shown(path, text, vec![everything()]);
    }

    /// Records the model's own edit. What it had seen of the file, it knows after the edit too.
    pub fn note_edit(&self, path: &Path, patch: &Patch) {
        self.touch(path);
        let familiarity = self.familiarity_with(path, patch.base());
        let mut shown = self.files.lock().get(path).map(|file| file.shown.clone()).unwrap_or_default();
        match familiarity {
            Familiarity::Whole => {
                let first_turn = shown.iter().map(|&(_, turn)| turn).min();
                shown = vec![(everything(), first_turn.unwrap_or(self.turn.load(Ordering::Relaxed)))];
            }
            Familiarity::Partial(_) => {
                for (range, _) in &mut shown {
                    // A line that was seen only in part may have changed anywhere, so it no longer counts.
                    let first = range.start.line + usize::from(range.start.column > 0);
                    let lines = patch.lines_after(first.min(range.end.line)..range.end.line);
                    *range = Position::start_of(lines.start)..Position::start_of(lines.end);
                }
            }
            Familiarity::Unread | Familiarity::Outdated => return,
        }
        self.note(path, &patch.result(), shown);
    }

    pub fn familiarity_with(&self, path: &Path, text: &str) -> Familiarity {
        if text.trim().is_empty() {
            return Familiarity::Whole;
        }
        self.familiarity_within(path, text, Position::start_of(0)..Position::start_of(text.lines().count()))
    }

    pub fn familiarity_within(&self, path: &Path, text: &str, wanted: Range<Position>) -> Familiarity {
        let fingerprint = fingerprint(text);
        match self.files.lock().get(path) {
            None => Familiarity::Unread,
            Some(file) if file.fingerprint != fingerprint => Familiarity::Outdated,
            Some(file) => {
                let mut end = wanted.start;
                for (range, _) in &file.shown {
                    if range.start <= end {
                        end = end.max(range.end);
                    }
                }
                if end < wanted.end { Familiarity::Partial(end) } else { Familiarity::Whole }
            }
        }
    }
}

fn everything() -> Range<Position> {
    Position::start_of(0)..Position::start_of(usize::MAX)
}

/// Returns a hash of the text that ignores what an editor changes by loading or saving a file.
fn fingerprint(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    for line in lines::content(text).lines() {
        line.hash(&mut hasher);
    }
    hasher.finish()
}
