//! This module turns a file's marks into what front ends draw.

use std::ops::Range;
use std::path::Path;

use super::{Comment, FileMarks, WholeChange};
use crate::api::text::{counted, printable, shorten};
use crate::api::{HunkKind, MarkedFile, MarkedHunk};
use crate::edits::lines;

/// A hunk's diff shows this many lines of each side.
const MAX_DIFF_LINES: usize = 200;
const MAX_LINE_CHARS: usize = 1_000;

pub(super) fn of(path: &Path, file: &FileMarks, comments: &[Comment], root: &Path) -> MarkedFile {
    let text = lines::split(&file.marks.text().text);
    let hunk = |id: u64, kind: HunkKind, lines: Range<usize>, removed: &[&str]| {
        let is_about_it = |comment: &&Comment| comment.hunks.first().is_some_and(|hunk| hunk.id == id);
        MarkedHunk {
            diff: side('-', removed) + &side('+', text.get(lines.clone()).unwrap_or_default()),
            comments: comments.iter().filter(is_about_it).map(|comment| printable(&comment.text)).collect(),
            removed: removed.len(),
            id,
            kind,
            lines,
        }
    };
    let mut hunks = Vec::new();
    match &file.whole {
        Some((id, WholeChange::Deleted(_))) => hunks.push(hunk(*id, HunkKind::Deleted, 0..0, &text)),
        Some((id, WholeChange::MovedFrom(from))) => {
            let name = from.strip_prefix(root).unwrap_or(from).display().to_string();
            hunks.push(hunk(*id, HunkKind::Moved(printable(&name)), 0..0, &[]));
        }
        None => {}
    }
    if !file.is_deleted() {
        for mark in file.marks.all() {
            hunks.push(hunk(mark.id, HunkKind::Lines, mark.lines.clone(), &lines::split(&mark.original)));
        }
    }
    MarkedFile { path: path.to_owned(), version: file.followed.0, needs_reload: file.needs_reload, hunks }
}

fn side(sign: char, all: &[&str]) -> String {
    let mut text = String::new();
    for line in all.iter().take(MAX_DIFF_LINES) {
        text += &format!("{sign}{}\n", printable(&shorten(lines::content(line), MAX_LINE_CHARS)));
    }
    if all.len() > MAX_DIFF_LINES {
        text += &format!("{sign}… and {}\n", counted(all.len() - MAX_DIFF_LINES, "more line"));
    }
    text
}
