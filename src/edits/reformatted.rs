//! This module places a hunk whose lines have changed only in their white space, as they do under a formatter.

use std::ops::Range;

use super::patch::Hunk;
use super::{Drift, lines};

impl Drift<'_> {
    /// Returns the hunk that puts `text` in place of these old lines, if only white space has changed in them and
    /// beside them. The text is indented as those lines are now.
    pub(super) fn move_past_formatting(&self, passage: &Range<usize>, text: &str) -> Option<Hunk> {
        let old = self.old.get(passage.clone())?;
        let place = self.find_reformatted(passage)?;
        let new = &self.new[place.clone()];
        let mut text = reindent(text, &indent_changes(old, new))?;
        if !text.is_empty() && !text.ends_with('\n') && place.end < self.new.len() {
            text.push_str(lines::ending(new.last()?));
        }
        Some(Hunk { lines: place.clone(), text, anchor: place })
    }

    fn find_reformatted(&self, passage: &Range<usize>) -> Option<Range<usize>> {
        let first = self.differences.partition_point(|difference| difference.old.end <= passage.start);
        let end = self.differences.partition_point(|difference| difference.old.start < passage.end);
        let touching = self.differences.get(first..end)?;
        let head = touching.first()?;
        let tail = touching.last()?;
        let before = head.old.start.saturating_sub(passage.start);
        let after = passage.end.saturating_sub(tail.old.end);
        let old = head.old.start - before..tail.old.end + after;
        let new = head.new.start.checked_sub(before)?..tail.new.end + after;
        let own = &self.old[passage.clone()];
        if visible_length(own) == 0
            || !is_same_but_for_space(&self.old[old.clone()], self.new.get(new.clone())?)
        {
            return None;
        }

        // The passage must still start and end where lines do, or it could not be replaced alone.
        let start_offset = visible_length(&self.old[old.start..passage.start]);
        let end_offset = start_offset + visible_length(own);
        let offsets = line_offsets(&self.new[new.clone()]);
        let lines_at = |offset: usize| {
            let first = offsets.partition_point(|&other| other < offset);
            let end = offsets.partition_point(|&other| other <= offset);
            (first < end).then(|| (new.start + first, new.start + end - 1))
        };
        let (earliest_start, latest_start) = lines_at(start_offset)?;
        let (earliest_end, latest_end) = lines_at(end_offset)?;
        // Blank lines at either end belong to the passage only as far as it had them.
        let leading = own.iter().take_while(|line| line.trim().is_empty()).count();
        let trailing = own.iter().rev().take_while(|line| line.trim().is_empty()).count();
        Some(
            latest_start.saturating_sub(leading).max(earliest_start)
                ..(earliest_end + trailing).min(latest_end),
        )
    }
}

/// The space between two words counts, since without it they are one word.
fn is_same_but_for_space(one: &[&str], other: &[&str]) -> bool {
    let [one, other] = [one.concat(), other.concat()];
    let visible = |text: &str| text.split_whitespace().collect::<String>();
    let word_count = |text: &str| {
        text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty()).count()
    };
    visible(&one) == visible(&other) && word_count(&one) == word_count(&other)
}

fn visible_length(lines: &[&str]) -> usize {
    lines.iter().flat_map(|line| line.split_whitespace()).map(str::len).sum()
}

/// Returns how much visible text comes before each line, and then the length of all of it.
fn line_offsets(lines: &[&str]) -> Vec<usize> {
    let mut offsets = vec![0];
    let mut offset = 0;
    for &line in lines {
        offset += visible_length(&[line]);
        offsets.push(offset);
    }
    offsets
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// Returns the old and the new indentation of each line that still starts a line.
fn indent_changes<'a>(old: &[&'a str], new: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    let new_offsets = line_offsets(new);
    let mut changes = Vec::new();
    for (line, offset) in old.iter().zip(line_offsets(old)) {
        // Blank lines share their offset with the line after them, which is the last to have it.
        let at = new_offsets.partition_point(|&other| other <= offset) - 1;
        if !line.trim().is_empty() && new_offsets[at] == offset {
            changes.push((indent(line), indent(new[at])));
        }
    }
    changes.sort_unstable();
    changes.dedup();
    changes
}

/// Returns `None` if a line is indented less than any whose change is known, as its block could then be wrong.
fn reindent(text: &str, changes: &[(&str, &str)]) -> Option<String> {
    if changes.iter().all(|(old, new)| old == new) {
        return Some(text.to_owned());
    }
    let mut result = String::new();
    for line in lines::split(text) {
        if line.trim().is_empty() {
            result.push_str(line);
            continue;
        }
        let known = changes.iter().filter(|(old, _)| line.starts_with(old));
        let (old, new) = known.max_by_key(|(old, _)| old.len())?;
        result.push_str(new);
        result.push_str(&line[old.len()..]);
    }
    Some(result)
}
