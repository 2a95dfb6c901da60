//! What a model has seen of each file, so that it never overwrites text that it has not.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::edits::lines;

/// Belongs to one conversation. Its methods read whole texts, so call them off the async thread.
#[derive(Default)]
pub struct Seen {
    files: Mutex<HashMap<PathBuf, Sighting>>,
    turn: AtomicU64,
    touched: Mutex<BTreeSet<PathBuf>>,
}

struct Sighting {
    fingerprint: u64,
    /// In order of their starts, each with the turn that showed it.
    lines: Vec<(Range<usize>, u64)>,
}

#[derive(Debug, PartialEq)]
pub enum Familiarity {
    Unread,
    Outdated,
    /// With the first line that was not seen, from 0.
    Partial(usize),
    Whole,
}

impl Familiarity {
    /// For the model: what it lacks, and what to do.
    pub fn gap(&self) -> Option<String> {
        match self {
            Self::Whole => None,
            Self::Unread => Some("it exists, and you have not read it. Read it first".to_owned()),
            Self::Outdated => Some("it has changed since you read it. Read it again".to_owned()),
            Self::Partial(line) => Some(format!("you have read only part of it. Read on from offset {line}")),
        }
    }
}

impl Seen {
    pub fn note_lines(&self, path: &Path, text: &str, lines: Range<usize>) {
        self.note(path, text, lines, self.turn.load(Ordering::Relaxed));
    }

    fn note(&self, path: &Path, text: &str, lines: Range<usize>, turn: u64) {
        self.touch(path);
        let fingerprint = fingerprint(text);
        let mut all = self.files.lock();
        let sighting = all.entry(path.to_owned()).or_insert(Sighting { fingerprint, lines: Vec::new() });
        if std::mem::replace(&mut sighting.fingerprint, fingerprint) != fingerprint {
            sighting.lines.clear();
        }
        sighting.lines.push((lines, turn));
        sighting.lines.sort_by_key(|(lines, _)| lines.start);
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

    /// What was shown in that turn or before is gone from the history.
    pub fn forget_until(&self, turn: u64) {
        self.files.lock().retain(|_, sighting| {
            sighting.lines.retain(|&(_, shown)| shown > turn);
            !sighting.lines.is_empty()
        });
    }

    pub fn note_whole(&self, path: &Path, text: &str) {
        self.note_lines(path, text, 0..usize::MAX);
    }

    /// A model that knew all of a file knows it after its own edit too. One that knew a part has not
    /// fallen behind, but its lines have moved.
    pub fn note_edit(&self, path: &Path, before: &str, after: &str) {
        self.touch(path);
        let lines = match self.familiarity_with(path, before) {
            Familiarity::Whole => 0..usize::MAX,
            Familiarity::Partial(_) => 0..0,
            Familiarity::Unread | Familiarity::Outdated => return,
        };
        let turn = self
            .files
            .lock()
            .get(path)
            .and_then(|sighting| sighting.lines.iter().map(|&(_, turn)| turn).min());
        self.note(path, after, lines, turn.unwrap_or(self.turn.load(Ordering::Relaxed)));
    }

    pub fn familiarity_with(&self, path: &Path, text: &str) -> Familiarity {
        if text.trim().is_empty() {
            return Familiarity::Whole;
        }
        let fingerprint = fingerprint(text);
        let line_count = text.lines().count();
        match self.files.lock().get(path) {
            None => Familiarity::Unread,
            Some(sighting) if sighting.fingerprint != fingerprint => Familiarity::Outdated,
            Some(sighting) => {
                let extend = |end: usize, (lines, _): &(Range<usize>, u64)| {
                    if lines.start <= end { end.max(lines.end) } else { end }
                };
                match sighting.lines.iter().fold(0, extend) {
                    end if end < line_count => Familiarity::Partial(end),
                    _ => Familiarity::Whole,
                }
            }
        }
    }
}

/// Ignores what an editor changes by loading or saving a file.
fn fingerprint(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    for line in lines::content(text).lines() {
        line.hash(&mut hasher);
    }
    hasher.finish()
}
