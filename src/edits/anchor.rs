//! This module moves a patch onto text that has changed since the patch was made.

use std::ops::Range;
use std::sync::Arc;

use super::diff::{self, Difference};
use super::lines;
use super::patch::{Hunk, Patch};
use super::twins::Passage;

impl Patch {
    /// Returns the same change for `current`, or `None` if a line that it is anchored to has changed.
    ///
    /// It compares texts instead of replaying keystrokes, which also covers reloads, formatters and changes on disk.
    pub fn moved_onto(&self, current: Arc<str>) -> Option<Self> {
        if current == self.base {
            return Some(self.clone());
        }
        let drift = Drift::new(&self.base, &current);
        let hunks: Vec<Hunk> = self.hunks.iter().map(|hunk| drift.move_hunk(hunk)).collect::<Option<_>>()?;
        let in_order = hunks.windows(2).all(|pair| pair[0].lines.end <= pair[1].lines.start);
        in_order.then_some(Self { base: current, hunks })
    }
}

/// How one text became another, line by line. Line endings do not count: editors change them.
pub struct Drift<'a> {
    pub(super) old: Vec<&'a str>,
    pub(super) new: Vec<&'a str>,
    pub(super) differences: Vec<Difference>,
}

impl<'a> Drift<'a> {
    pub fn new(old: &'a str, new: &'a str) -> Self {
        let old = lines::split(old);
        let new = lines::split(new);
        let contents = |all: &[&'a str]| all.iter().map(|line| lines::content(line)).collect::<Vec<_>>();
        let differences = diff::differences(&contents(&old), &contents(&new));
        Self { old, new, differences }
    }

    /// Returns whether these old lines are unchanged or, for an empty range, whether nothing was added or changed
    /// there.
    pub fn spares(&self, lines: &Range<usize>) -> bool {
        let touches = |difference: &Difference| match (lines.is_empty(), difference.old.is_empty()) {
            (true, _) => difference.old.start <= lines.start && lines.start <= difference.old.end,
            (false, true) => lines.start <= difference.old.start && difference.old.start <= lines.end,
            (false, false) => difference.old.start < lines.end && lines.start < difference.old.end,
        };
        let first = self.differences.partition_point(|difference| difference.old.end < lines.start);
        !self.differences[first..]
            .iter()
            .take_while(|difference| difference.old.start <= lines.end)
            .any(touches)
    }

    /// Returns where an old line is now, or where the line that took its place is.
    pub fn line_now(&self, line: usize) -> usize {
        let passed = self.differences.partition_point(|difference| difference.old.start <= line);
        match self.differences[..passed].last() {
            Some(last) if line < last.old.end => (last.new.start + line - last.old.start).min(last.new.end),
            Some(last) => line - last.old.end + last.new.end,
            None => line,
        }
    }

    pub(super) fn move_hunk(&self, hunk: &Hunk) -> Option<Hunk> {
        if self.old.is_empty() {
            // Some editors show an empty file as one blank line.
            let all = 0..self.new.len();
            let blank = self.new.iter().all(|line| lines::content(line).is_empty());
            return blank.then(|| Hunk { lines: all.clone(), text: hunk.text.clone(), anchor: all });
        }
        let start = self.find(&hunk.anchor)?;
        let shift = |line: usize| line - hunk.anchor.start + start;
        let mut text = hunk.text.clone();
        let mut moved = shift(hunk.lines.start)..shift(hunk.lines.end);
        if hunk.lines.end == hunk.anchor.end {
            let last = hunk.anchor.end - 1;
            // The anchor's last line may have become, or ceased to be, the unended last line.
            match (lines::ending(self.old[last]), lines::ending(self.new[shift(last)])) {
                ("", gained) if !text.is_empty() && !text.ends_with('\n') => text.push_str(gained),
                (lost, "") if !lost.is_empty() && hunk.lines.is_empty() => {
                    text = format!("{}{lost}{}", self.new[shift(last)], lines::content(&text));
                    moved.start -= 1;
                }
                _ => {}
            }
        }
        Some(Hunk { lines: moved, text, anchor: start..shift(hunk.anchor.end) })
    }

    /// Returns where the lines of `anchor` start now, if they are all still there and together, and cannot be
    /// mistaken for a copy of them that was removed or added.
    fn find(&self, anchor: &Range<usize>) -> Option<usize> {
        let before = self.differences.partition_point(|difference| difference.old.end <= anchor.start);
        let through = self.differences.partition_point(|difference| difference.old.start < anchor.end);
        if self.differences[before..through].iter().any(|difference| !difference.old.is_empty()) {
            return None;
        }
        // Lines added above can look added inside, when they begin as the anchor does.
        [before, through].into_iter().find_map(|passed| {
            let last = self.differences[..passed].last();
            let old_end = last.map_or(0, |last| last.old.end);
            let new_end = last.map_or(0, |last| last.new.end);
            let start = (anchor.start + new_end).checked_sub(old_end)?;
            let old = Passage { text: &self.old, start: anchor.start, length: anchor.len() };
            let new = Passage { text: &self.new, start, length: anchor.len() };
            let has_twin = |difference: &Difference| {
                old.has_twin_in(&difference.old, new) || new.has_twin_in(&difference.new, old)
            };
            (new.has_lines_of(old) && !self.differences.iter().any(has_twin)).then_some(start)
        })
    }

    /// Returns how many lines were removed or added.
    pub fn size(&self) -> usize {
        self.differences.iter().map(|difference| difference.old.len() + difference.new.len()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::super::replace;

    fn check(base: &str, old: &str, new: &str, current: &str, expected: Option<&str>) {
        let patch = replace(base.into(), old, new, false).unwrap().patch;
        assert_eq!(patch.moved_onto(current.into()).map(|moved| moved.result()).as_deref(), expected);
    }

    #[test]
    fn follows_typing_elsewhere() {
        check("a\nb\nc\n", "b", "B", "0\n1\na\nb\nc!\n", Some("0\n1\na\nB\nc!\n"));
        check("a\nb\nc\n", "b", "B", "b\n", Some("B\n"));
        check("a\nb\n", "a", "0\na", "mine\na\nb\n", Some("mine\n0\na\nb\n"));
        check(
            "#[test]\nfn a\n",
            "#[test]\nfn a",
            "#[test]\nfn b",
            "#[test]\nfn c\n#[test]\nfn a\n",
            Some("#[test]\nfn c\n#[test]\nfn b\n"),
        );
    }

    #[test]
    fn is_withdrawn_when_a_matched_line_changes() {
        check("a\nb + c\n", "b", "B", "a\nb - c\n", None);
        check("a\nb\nc\n", "a\nb", "a\nB", "A\nb\nc\n", None);
        check("a\nb\nc\n", "a\nb", "a\nB", "a\nmine\nb\nc\n", None);
        check("a\nb\nc\n", "b", "B", "a\nc\n", None);
    }

    #[test]
    fn survives_a_final_newline_coming_or_going() {
        check("a\nb", "b", "B", "a\nb\n", Some("a\nB\n"));
        check("a\nb", "b", "B", "a\nb\nmine", Some("a\nB\nmine"));
        check("a\nb\n", "b\n", "b\nc\n", "a\nb", Some("a\nb\nc"));
    }
}
