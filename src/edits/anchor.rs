//! This module moves a patch onto text that has changed since the patch was made.

use std::ops::Range;
use std::sync::Arc;

use super::diff::{self, Difference};
use super::line_ids::{LineIds, SharedLines, TrackedText};
use super::lines;
use super::patch::{Hunk, Patch};
use super::twins::Passage;

impl Patch {
    /// Returns the same change for `current`, or `None` if a line that it is anchored to has changed.
    pub fn moved_onto(&self, current: Arc<str>) -> Option<Self> {
        self.moved_with_ids(&LineIds::default(), &TrackedText::untracked(current))
    }

    /// Works like `moved_onto`, given the ids that the lines of this patch's own text had.
    pub fn moved_with_ids(&self, base_ids: &LineIds, current: &TrackedText) -> Option<Self> {
        if current.text == self.base {
            return Some(self.clone());
        }
        let drift = Drift::with_ids(&self.base, base_ids, current);
        let hunks: Vec<Hunk> = self.hunks.iter().map(|hunk| drift.move_hunk(hunk)).collect::<Option<_>>()?;
        let in_order = hunks.windows(2).all(|pair| pair[0].lines.end <= pair[1].lines.start);
        in_order.then_some(Self { base: current.text.clone(), hunks })
    }
}

/// How one text became another, line by line. Line endings do not count: editors change them.
pub struct Drift<'a> {
    pub(super) old: Vec<&'a str>,
    pub(super) new: Vec<&'a str>,
    pub(super) differences: Vec<Difference>,
    /// The old lines whose fate only a diff could tell, as in a reload, under a formatter, or on disk.
    unobserved: Vec<Range<usize>>,
}

impl<'a> Drift<'a> {
    pub fn new(old: &'a str, new: &'a str) -> Self {
        Self::around(old, new, Vec::new())
    }

    /// Pairs the lines that have the same id, and compares only what lies between them.
    pub fn with_ids(old: &'a str, old_ids: &LineIds, new: &'a TrackedText) -> Self {
        let shared = if old == &*new.text { Vec::new() } else { old_ids.shared_with(&new.ids) };
        Self::around(old, &new.text, shared)
    }

    fn around(old: &'a str, new: &'a str, shared: Vec<SharedLines>) -> Self {
        let mut drift = Self {
            old: lines::split(old),
            new: lines::split(new),
            differences: Vec::new(),
            unobserved: Vec::new(),
        };
        let contents = |all: &[&'a str]| all.iter().map(|line| lines::content(line)).collect::<Vec<_>>();
        let old = contents(&drift.old);
        let new = contents(&drift.new);
        let mut old_at = 0;
        let mut new_at = 0;
        for SharedLines { old_start, new_start, length } in shared {
            let pairs = old.iter().skip(old_start).zip(new.iter().skip(new_start)).take(length);
            let length = pairs.take_while(|(old, new)| old == new).count();
            if length > 0 && old_start >= old_at && new_start >= new_at {
                drift.compare(&old[..old_start], old_at, &new[..new_start], new_at);
                old_at = old_start + length;
                new_at = new_start + length;
            }
        }
        drift.compare(&old, old_at, &new, new_at);
        drift
    }

    /// Adds the differences between the two lists of lines, from these places on.
    fn compare(&mut self, old: &[&str], old_start: usize, new: &[&str], new_start: usize) {
        let shift = |lines: Range<usize>, by: usize| lines.start + by..lines.end + by;
        for Difference { old, new } in diff::differences(&old[old_start..], &new[new_start..]) {
            self.differences.push(Difference { old: shift(old, old_start), new: shift(new, new_start) });
        }
        if old_start < old.len() {
            self.unobserved.push(old_start..old.len());
        }
    }

    /// Returns the stretch around these old lines in which a diff may have paired them with a twin.
    pub(super) fn doubtful_span(&self, lines: &Range<usize>) -> Option<Range<usize>> {
        let mut overlapping =
            self.unobserved.iter().filter(|gap| gap.start < lines.end && lines.start < gap.end);
        let first = overlapping.next()?;
        Some(first.start..overlapping.next_back().unwrap_or(first).end)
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
        let span = self.doubtful_span(anchor);
        let is_in_span = |difference: &&Difference| {
            span.as_ref()
                .is_some_and(|span| span.start <= difference.old.start && difference.old.end <= span.end)
        };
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
            (new.has_lines_of(old) && !self.differences.iter().filter(is_in_span).any(has_twin))
                .then_some(start)
        })
    }

    /// Returns how many lines were removed or added.
    pub fn size(&self) -> usize {
        diff::size(&self.differences)
    }
}

#[cfg(test)]
mod tests {
    use super::super::replace;

    fn check(base: &str, old: &str, new: &str, current: &str, expected: Option<&str>) {
        let patch = replace(base.into(), old, new, Default::default()).unwrap().patch;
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
