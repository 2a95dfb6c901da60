//! The agent's changes, as they are offered for review.

use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;
use std::sync::Arc;

/// A file with changes of the agent's that the user has not reviewed.
#[derive(Clone, Debug, PartialEq)]
pub struct MarkedFile {
    pub path: PathBuf,
    /// The version of the buffer that the hunks' lines refer to, if the file is open.
    pub version: Option<i32>,
    /// Whether the editor shows older text than the disk has, so that the lines mean nothing there.
    pub needs_reload: bool,
    pub hunks: Vec<MarkedHunk>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MarkedHunk {
    pub id: u64,
    pub kind: HunkKind,
    /// The agent's lines, counted from 0. The range is empty where it only removed some.
    pub lines: Range<usize>,
    /// How many lines it took out.
    pub removed: usize,
    /// The lines that it took out and those that it put in, each after `-` or `+`. A long one is cut short.
    pub diff: String,
    pub comments: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum HunkKind {
    Lines,
    /// The file was moved here. The text is the name that it had.
    Moved(String),
    Deleted,
}

/// The marked changes that a command is about.
#[derive(Clone, Debug, PartialEq)]
pub enum ReviewTarget {
    Hunk(u64),
    Lines(PathBuf, RangeInclusive<usize>),
    File(PathBuf),
    All,
}

/// A file on each side of some changes. A side is `None` where there is no such file.
#[derive(Clone, Debug)]
pub struct ComparedFile {
    pub path: PathBuf,
    pub before: Option<Arc<str>>,
    pub after: Option<Arc<str>>,
}

/// Changes to files, in two forms, so that a front end can show the one that it has a view for.
#[derive(Clone, Debug, Default)]
pub struct ChangeSet {
    pub diff: String,
    /// The text files among them.
    pub files: Vec<ComparedFile>,
}

impl MarkedHunk {
    /// Returns a few words such as `+2 −1` or `Deleted`.
    pub fn title(&self) -> String {
        match &self.kind {
            HunkKind::Lines => describe_size(self.lines.len(), self.removed),
            HunkKind::Moved(from) => format!("Moved from {from}"),
            HunkKind::Deleted => "Deleted".to_owned(),
        }
    }

    /// Whether it is drawn on any of these lines. Removed lines are drawn between their two neighbours.
    pub fn is_on(&self, lines: &RangeInclusive<usize>) -> bool {
        let first = if self.lines.is_empty() { self.lines.start.saturating_sub(1) } else { self.lines.start };
        let last = self.lines.end.saturating_sub(1).max(self.lines.start);
        first <= *lines.end() && *lines.start() <= last
    }
}

impl MarkedFile {
    /// Returns the hunks of this file that `target` names.
    pub fn hunks_in(&self, target: &ReviewTarget) -> Vec<&MarkedHunk> {
        let is_named = |hunk: &&MarkedHunk| match target {
            ReviewTarget::Hunk(id) => hunk.id == *id,
            ReviewTarget::Lines(path, lines) => *path == self.path && !self.needs_reload && hunk.is_on(lines),
            ReviewTarget::File(path) => *path == self.path,
            ReviewTarget::All => true,
        };
        let mut named: Vec<&MarkedHunk> = self.hunks.iter().filter(is_named).collect();
        // The cursor is in a hunk before it is beside one.
        if let ReviewTarget::Lines(_, lines) = target
            && lines.start() == lines.end()
            && named.iter().any(|hunk| !hunk.lines.is_empty())
        {
            named.retain(|hunk| !hunk.lines.is_empty());
        }
        named
    }
}

pub fn describe_size(added: usize, removed: usize) -> String {
    format!("+{added} −{removed}")
}
