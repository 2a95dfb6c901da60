//! This module joins the user's keystrokes into edits, and keeps the latest of them in memory.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::{Path, PathBuf};

use ropey::Rope;

use crate::api::text::is_word_character;

const MAX_EDITS: usize = 32;
/// A larger edit is a paste or a rewrite, which nobody repeats.
const MAX_EDIT_BYTES: usize = 4_096;
const CONTEXT_LINES: usize = 2;

/// One change to a buffer, as the editor reports it.
#[derive(Clone, Copy)]
pub struct Splice<'a> {
    pub key: &'a Path,
    /// The buffer's text before the change.
    pub rope: &'a Rope,
    pub start: usize,
    pub end: usize,
    pub text: &'a str,
}

/// What the user did in one place before going on to another.
#[derive(Clone, Debug)]
pub struct Edit {
    pub id: u64,
    pub key: PathBuf,
    /// The whole lines, as they were and as the edit left them.
    pub before: String,
    pub after: String,
    /// The lines around them.
    pub above: String,
    pub below: String,
    /// Where in the buffer those lines are now, in bytes.
    pub lines: Range<usize>,
    /// The part of them that the user wrote.
    pub written: Range<usize>,
}

#[derive(Default)]
pub struct History {
    /// The oldest edit comes first.
    edits: VecDeque<Edit>,
    /// Where the latest keystroke ended, as long as more of them can join the latest edit.
    cursor: Option<usize>,
    last_id: u64,
}

impl Splice<'_> {
    /// Returns where a range of the same buffer is after this change. It grows if the change overlaps it.
    pub fn moved(&self, range: &Range<usize>) -> Range<usize> {
        let new_end = self.start + self.text.len();
        let shifted = |offset: usize| offset - self.end + new_end;
        if self.end <= range.start {
            shifted(range.start)..shifted(range.end)
        } else if self.start >= range.end {
            range.clone()
        } else {
            range.start.min(self.start)..shifted(range.end.max(self.end))
        }
    }

    pub fn is_in_lines_of(&self, range: &Range<usize>) -> bool {
        let lines = self.lines();
        lines.start <= range.end && range.start < lines.end.max(self.end + 1)
    }

    /// Returns the whole lines that the change lies in.
    fn lines(&self) -> Range<usize> {
        let rope = self.rope;
        rope.line_to_byte(rope.byte_to_line(self.start))..rope.line_to_byte(rope.byte_to_line(self.end) + 1)
    }
}

impl Edit {
    fn starting_at(id: u64, splice: &Splice<'_>) -> Self {
        let start = splice.lines().start;
        Self {
            id,
            key: splice.key.to_owned(),
            before: String::new(),
            after: String::new(),
            above: String::new(),
            below: String::new(),
            lines: start..start,
            written: splice.start..splice.start,
        }
    }

    pub fn as_diff(&self) -> String {
        let removed = self.before.lines().map(|line| format!("-{line}\n"));
        removed.chain(self.after.lines().map(|line| format!("+{line}\n"))).collect()
    }

    /// Returns whether the edit still has a place. A formatter may replace a whole file, in which it is looked for.
    fn follow(&mut self, splice: &Splice<'_>) -> bool {
        if splice.start > self.written.start
            || splice.end < self.written.end
            || splice.text.matches('\n').nth(2).is_none()
        {
            (self.lines, self.written) = (splice.moved(&self.lines), splice.moved(&self.written));
            return true;
        }
        let squeezed = |line: &str| line.split_whitespace().collect::<String>();
        let wanted = squeezed(self.after.lines().next().unwrap_or_default());
        let mut start = splice.start;
        let lines = splice.text.split_inclusive('\n').filter_map(|line| {
            start += line.len();
            (squeezed(line) == wanted).then_some(start - line.len()..start)
        });
        let Some(line) = lines.min_by_key(|line| line.start.abs_diff(self.lines.start)) else { return false };
        self.written = line.start
            ..line.start + splice.text[line.start - splice.start..line.end - splice.start].trim_end().len();
        self.lines = line;
        true
    }

    /// Takes in a keystroke, and returns whether the edit is still small enough to keep.
    fn join(&mut self, splice: &Splice<'_>) -> bool {
        let touched = splice.lines();
        let lines = touched.start.min(self.lines.start)..touched.end.max(self.lines.end);
        let growth = lines.len() - self.lines.len();
        if (lines.len() + splice.text.len()).max(self.before.len() + growth) > MAX_EDIT_BYTES {
            return false;
        }
        if growth > 0 || self.lines.is_empty() {
            self.widen(splice.rope, &lines);
        }
        self.after.replace_range(splice.start - lines.start..splice.end - lines.start, splice.text);
        self.lines = lines.start..lines.start + self.after.len();
        let written_end = self.written.end.max(splice.end) - splice.end + splice.start + splice.text.len();
        self.written = self.written.start.min(splice.start)..written_end;
        true
    }

    fn widen(&mut self, rope: &Rope, lines: &Range<usize>) {
        let head = rope.byte_slice(lines.start..self.lines.start).to_string();
        let tail = rope.byte_slice(self.lines.end..lines.end).to_string();
        for text in [&mut self.before, &mut self.after] {
            text.insert_str(0, &head);
            text.push_str(&tail);
        }
        let start_of = |line: usize| rope.line_to_byte(line.min(rope.len_lines()));
        let context = |range: Range<usize>| {
            if range.len() > MAX_EDIT_BYTES { String::new() } else { rope.byte_slice(range).to_string() }
        };
        self.above =
            context(start_of(rope.byte_to_line(lines.start).saturating_sub(CONTEXT_LINES))..lines.start);
        self.below = context(lines.end..start_of(rope.byte_to_line(lines.end) + CONTEXT_LINES));
    }

    /// Whether this edit has put back what `earlier` changed.
    fn reverses(&self, earlier: &Self) -> bool {
        self.key == earlier.key
            && (self.lines.contains(&earlier.lines.start) || earlier.lines.contains(&self.lines.start))
            && difference(&self.after, &self.before) == difference(&earlier.before, &earlier.after)
    }
}

impl History {
    /// Returns the edits that change more than blanks, the latest first.
    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.edits
            .iter()
            .rev()
            .filter(|edit| !edit.before.split_whitespace().eq(edit.after.split_whitespace()))
    }

    /// Whether the keystroke goes on with the latest edit.
    pub fn continues(&self, splice: &Splice<'_>) -> bool {
        let (Some(cursor), Some(latest)) = (self.cursor, self.edits.back()) else { return false };
        let lines = splice.lines();
        latest.key == splice.key && (lines.contains(&cursor) || splice.end == cursor)
    }

    /// Records a change that the user made. Returns the edit that it took back, if there is one.
    pub fn record(&mut self, splice: &Splice<'_>) -> Option<Edit> {
        let continued = if self.continues(splice) { self.edits.pop_back() } else { None };
        let mut edit = continued.unwrap_or_else(|| {
            self.last_id += 1;
            Edit::starting_at(self.last_id, splice)
        });
        self.follow(splice);
        self.end_edit();
        // Only a change of several characters can be an undo that is worth the copy.
        let until_now = (splice.end - splice.start + splice.text.len() > 1).then(|| edit.clone());
        if !edit.join(splice) {
            return None;
        }
        if edit.before == edit.after {
            return until_now.map(|undone| Edit { lines: edit.lines, ..undone });
        }
        if let Some(reversed) = self.edits.iter().rposition(|earlier| edit.reverses(earlier)) {
            // From now on it counts as the user's latest word on its rule.
            return self.edits.remove(reversed).map(|undone| Edit { id: edit.id, ..undone });
        }
        if self.edits.len() == MAX_EDITS {
            self.edits.pop_front();
        }
        self.edits.push_back(edit);
        self.cursor = Some(splice.start + splice.text.len());
        None
    }

    /// Keeps the edits in their places through a change that teaches nothing.
    pub fn follow(&mut self, splice: &Splice<'_>) {
        let is_in_latest = self.edits.back().is_some_and(|latest| latest.key == splice.key);
        self.cursor.take_if(|_| is_in_latest);
        self.edits.retain_mut(|edit| edit.key.as_os_str() != splice.key.as_os_str() || edit.follow(splice));
    }

    /// Drops the latest edit if this change, which teaches nothing, goes on where its last keystroke ended. An editor
    /// may report the end of a word together with a change elsewhere, and half a word must not be offered.
    pub fn forget_unfinished(&mut self, splice: &Splice<'_>) {
        if self.continues(splice) && self.cursor == Some(splice.end) {
            self.forget_latest_if(|_| splice.text.starts_with(char::is_alphanumeric));
        }
    }

    /// Drops the latest edit if keystrokes could still join it, and it meets the condition.
    pub fn forget_latest_if(&mut self, condition: impl FnOnce(&Edit) -> bool) {
        if self.cursor.is_some() && self.edits.pop_back_if(|latest| condition(latest)).is_some() {
            self.end_edit();
        }
    }

    /// Makes the next keystroke start an edit of its own.
    pub fn end_edit(&mut self) {
        self.cursor = None;
    }

    pub fn forget(&mut self, key: &Path) {
        self.end_edit();
        self.edits.retain(|edit| edit.key != key);
    }
}

/// Returns the two texts without the start and the end that they share.
pub fn difference<'a>(old: &'a str, new: &'a str) -> (&'a str, &'a str) {
    let head = old.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count();
    let head = old.floor_char_boundary(head);
    let (old, new) = (&old[head..], &new[head..]);
    let tail = old.bytes().rev().zip(new.bytes().rev()).take_while(|(old, new)| old == new).count();
    let old_end = old.ceil_char_boundary(old.len() - tail);
    (&old[..old_end], &new[..new.len() - (old.len() - old_end)])
}

/// Whether putting `new_text` at `range` of the edit's buffer would take back the edit, or a part of it.
pub fn reverts(edit: &Edit, text: &str, range: &Range<usize>, new_text: &str) -> bool {
    if range.start > edit.written.end || range.end < edit.written.start {
        return false;
    }
    let (removed, added) = difference(&text[range.clone()], new_text);
    let (old, new) = difference(&edit.before, &edit.after);
    let is_within = |part: &str, whole: &str| {
        whole.contains(part.trim()) && part.trim().is_empty() == whole.trim().is_empty()
    };
    is_within(removed, new) && is_within(added, old)
}

/// Returns how many bytes both texts start and end with, short of any word or line break that differs in part.
pub fn shared_ends(old: &str, new: &str) -> (usize, usize) {
    let (removed, _) = difference(old, new);
    let same = old.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count();
    let start = old.floor_char_boundary(same);
    let (mut head, mut tail) = (old[..start].trim_end_matches('\r'), &old[start + removed.len()..]);
    if [old, new].iter().any(|text| text[start..text.len() - tail.len()].starts_with(is_word_character)) {
        head = head.trim_end_matches(is_word_character);
    }
    if [old, new].iter().any(|text| text[start..text.len() - tail.len()].ends_with(is_word_character)) {
        tail = tail.trim_start_matches(is_word_character);
    }
    if old[..old.len() - tail.len()].ends_with('\r') || new[..new.len() - tail.len()].ends_with('\r') {
        tail = tail.strip_prefix('\n').unwrap_or(tail);
    }
    (head.len(), tail.len())
}
