//! Everything that a next edit is predicted from, as it was at one moment.

use std::path::Path;

use super::feedback::Feedback;
use crate::predict::history::Edit;

pub struct File<'a> {
    pub key: &'a Path,
    pub text: &'a str,
}

pub struct Situation<'a> {
    /// The latest edit comes first, and each one's file is among `files`.
    pub edits: &'a [Edit],
    /// The files in which a place may be offered, the likeliest first.
    pub files: &'a [File<'a>],
    pub feedback: &'a Feedback,
}

impl Situation<'_> {
    pub fn text_of(&self, key: &Path) -> &str {
        self.files.iter().find(|file| file.key == key).map_or("", |file| file.text)
    }

    /// Returns where the latest edit ended, if it was in this file.
    pub fn cursor_in(&self, key: &Path) -> Option<usize> {
        self.edits.first().filter(|edit| edit.key == key).map(|edit| edit.written.end)
    }

    pub fn edits_in(&self, key: &Path) -> impl Iterator<Item = &Edit> + Clone {
        self.edits.iter().filter(move |edit| edit.key.as_os_str() == key.as_os_str())
    }

    pub fn is_edited(&self, key: &Path, offset: usize) -> bool {
        self.edits_in(key).any(|edit| edit.lines.contains(&offset))
    }

    /// Whether the user is working from the bottom up.
    pub fn goes_up(&self) -> bool {
        matches!(self.edits, [latest, earlier, ..] if latest.key == earlier.key && latest.lines.start < earlier.lines.start)
    }
}
