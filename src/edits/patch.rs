//! A proposed change, together with the text that it was made for.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{diff, lines};

/// A range of bytes, and the text that replaces it.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Change {
    pub range: Range<usize>,
    pub text: String,
}

/// A range of whole lines, and the text that replaces them.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Hunk {
    pub lines: Range<usize>,
    pub text: String,
    /// The lines that must stay as they are for the hunk to make sense. They include `lines`.
    pub anchor: Range<usize>,
}

/// A text and the hunks that change it. The hunks are in order, and none overlap.
#[derive(Clone, Debug)]
pub struct Patch {
    pub(super) base: Arc<str>,
    pub(super) hunks: Vec<Hunk>,
}

impl Patch {
    pub fn between(base: Arc<str>, result: &str) -> Self {
        let hunks = hunks_between(&base, result);
        Self { base, hunks }
    }

    /// Builds a patch from changes that are in order. Each is anchored to all the lines that its range touches.
    pub fn from_changes(base: Arc<str>, changes: &[Change]) -> Self {
        let starts = lines::starts(&base);
        let line_count = starts.len() - 1;
        let line_of = |offset: usize| {
            (starts.partition_point(|&start| start <= offset) - 1).min(line_count.saturating_sub(1))
        };

        let mut groups: Vec<(Range<usize>, Vec<Change>)> = Vec::new();
        for change in changes {
            let Range { start, end } = change.range;
            // A change that swallows a line's ending joins the next line to it.
            let stops_at_ending = end > start && change.text.ends_with('\n');
            let touched = line_of(start)..(line_of(end - usize::from(stops_at_ending)) + 1).min(line_count);
            match groups.last_mut() {
                Some((lines, group)) if touched.start < lines.end => {
                    lines.end = touched.end;
                    group.push(change.clone());
                }
                _ => groups.push((touched, vec![change.clone()])),
            }
        }

        let mut hunks = Vec::new();
        for (anchor, group) in groups {
            let region = starts[anchor.start]..starts[anchor.end];
            let changed = splice(&base, region.clone(), &group);
            hunks.extend(hunks_between(&base[region], &changed).into_iter().map(|hunk| Hunk {
                lines: hunk.lines.start + anchor.start..hunk.lines.end + anchor.start,
                text: hunk.text,
                anchor: anchor.clone(),
            }));
        }
        Self { base, hunks }
    }

    pub fn base(&self) -> &Arc<str> {
        &self.base
    }

    pub fn result(&self) -> String {
        Change::apply_all(&self.base, &self.whole_line_changes())
    }

    pub fn is_empty(&self) -> bool {
        self.hunks.is_empty()
    }

    /// Returns the first line that changes, counted from 0.
    pub fn first_line(&self) -> usize {
        self.hunks.first().map_or(0, |hunk| hunk.lines.start)
    }

    /// Returns where a line that does not change is once the patch is applied.
    pub fn line_after(&self, line: usize) -> usize {
        let above = self.hunks.iter().take_while(|hunk| hunk.lines.end <= line);
        above.fold(line, |line, hunk| line + hunk.text.lines().count() - hunk.lines.len())
    }

    /// Returns what becomes of a range of lines once the patch is applied. It takes in any hunk that it overlaps.
    pub fn lines_after(&self, mut lines: Range<usize>) -> Range<usize> {
        for hunk in &self.hunks {
            if hunk.lines.start < lines.end && lines.start < hunk.lines.end {
                lines = lines.start.min(hunk.lines.start)..lines.end.max(hunk.lines.end);
            }
        }
        self.line_after(lines.start)..self.line_after(lines.end)
    }

    /// Returns the lines from the first change to the last, as they are and as they would be.
    pub fn span(&self) -> (String, String) {
        let (Some(first), Some(last)) = (self.hunks.first(), self.hunks.last()) else {
            return Default::default();
        };
        let starts = lines::starts(&self.base);
        let region = starts[first.anchor.start]..starts[last.anchor.end];
        (self.base[region.clone()].to_owned(), splice(&self.base, region, &self.whole_line_changes()))
    }

    pub(super) fn whole_line_changes(&self) -> Vec<Change> {
        let starts = lines::starts(&self.base);
        let change = |hunk: &Hunk| Change {
            range: starts[hunk.lines.start]..starts[hunk.lines.end],
            text: hunk.text.clone(),
        };
        self.hunks.iter().map(change).collect()
    }
}

impl Change {
    /// Returns whether `apply_all` can apply these changes to `text`.
    pub fn all_fit(text: &str, changes: &[Self]) -> bool {
        changes.iter().all(|change| text.get(change.range.clone()).is_some())
            && changes.windows(2).all(|pair| pair[0].range.end <= pair[1].range.start)
    }

    /// Returns `text` after `changes`, which must be in order and must not overlap.
    pub fn apply_all(text: &str, changes: &[Self]) -> String {
        splice(text, 0..text.len(), changes)
    }
}

fn splice(text: &str, region: Range<usize>, changes: &[Change]) -> String {
    let mut result = String::with_capacity(region.len());
    let mut copied = region.start;
    for change in changes {
        result.push_str(&text[copied..change.range.start]);
        result.push_str(&change.text);
        copied = change.range.end;
    }
    result + &text[copied..region.end]
}

pub(super) fn hunks_between(old: &str, new: &str) -> Vec<Hunk> {
    let old = lines::split(old);
    let new = lines::split(new);
    let hunk = |difference: diff::Difference| Hunk {
        anchor: smallest_anchor(&difference.old, old.len()),
        lines: difference.old,
        text: new[difference.new].concat(),
    };
    diff::differences(&old, &new).into_iter().map(hunk).collect()
}

/// Returns the fewest lines that can anchor a hunk. An insertion is anchored to the line before it, or at the top to
/// the line after.
pub(super) fn smallest_anchor(lines: &Range<usize>, line_count: usize) -> Range<usize> {
    match lines.start {
        _ if !lines.is_empty() => lines.clone(),
        0 => 0..line_count.min(1),
        line => line - 1..line,
    }
}
