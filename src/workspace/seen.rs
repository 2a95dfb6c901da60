//! This module tracks what a model has seen of each file, so that it never overwrites text that it has not seen.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::edits::lines;

/// What one conversation's model has seen of each file. The methods read whole texts, so call them off the
/// async thread.
#[derive(Default)]
pub struct Seen {
    files: Mutex<HashMap<PathBuf, SeenFile>>,
    turn: AtomicU64,
    touched: Mutex<BTreeSet<PathBuf>>,
}

struct SeenFile {
    fingerprint: u64,
    /// The ranges of lines that were shown, in order of their starts, each with the turn that showed it.
    lines: Vec<(Range<usize>, u64)>,
}

#[derive(Debug, PartialEq)]
pub enum Familiarity {
    Unread,
    Outdated,
    /// Only a part of the file was seen. The number is the first line that was not, counting from 0.
    Partial(usize),
    Whole,
}

impl Familiarity {
    /// Returns a message that tells the model what it has not seen, and what to do about it.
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
        let file = all.entry(path.to_owned()).or_insert(SeenFile { fingerprint, lines: Vec::new() });
        if file.fingerprint != fingerprint {
            file.fingerprint = fingerprint;
            file.lines.clear();
        }
        file.lines.push((lines, turn));
        file.lines.sort_by_key(|(lines, _)| lines.start);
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
            file.lines.retain(|&(_, shown)| shown > turn);
            !file.lines.is_empty()
        });
    }

    pub fn note_whole(&self, path: &Path, text: &str) {
        self.note_lines(path, text, 0..usize::MAX);
    }

    /// Records the model's own edit. A model that knew all of a file knows it after the edit too. One that
    /// knew a part is not out of date, but the lines that it saw have moved, so they no longer count.
    pub fn note_edit(&self, path: &Path, before: &str, after: &str) {
        self.touch(path);
        let lines = match self.familiarity_with(path, before) {
            Familiarity::Whole => 0..usize::MAX,
            Familiarity::Partial(_) => 0..0,
            Familiarity::Unread | Familiarity::Outdated => return,
        };
        let turn =
            self.files.lock().get(path).and_then(|file| file.lines.iter().map(|&(_, turn)| turn).min());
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
            Some(file) if file.fingerprint != fingerprint => Familiarity::Outdated,
            Some(file) => {
                let mut end: usize = 0;
                for (lines, _) in &file.lines {
                    if lines.start <= end {
                        end = end.max(lines.end);
                    }
                }
                if end < line_count { Familiarity::Partial(end) } else { Familiarity::Whole }
            }
        }
    }
}

/// Returns a hash of the text that ignores what an editor changes by loading or saving a file.
fn fingerprint(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    for line in lines::content(text).lines() {
        line.hash(&mut hasher);
    }
    hasher.finish()
}
