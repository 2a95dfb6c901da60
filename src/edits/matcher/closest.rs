//! This module finds what to tell a model whose passage is not in the file, so that one more try is enough.

use std::ops::Range;

use super::search::Folded;
use crate::api::text::shorten;
use crate::edits::diff::{Difference, differences};

const MAX_DIFFERENCES: usize = 8;
const MAX_QUOTED_CHARS: usize = 200;
const MAX_PASSAGE_CHARS: usize = 16_000;
/// This many lines on each side of the best window may still belong to the passage.
const MARGIN: usize = 3;
/// The percentage of the copy's trigrams that a passage must have to be called close.
const LEAST_LIKENESS: usize = 30;

#[derive(Debug, PartialEq)]
pub struct Closest {
    /// The number of the passage's first line, counted from 1.
    pub first_line: usize,
    pub text: String,
    pub differences: Vec<String>,
}

impl Closest {
    pub fn find(file: &Folded<'_>, copy: &Folded<'_>) -> Option<Self> {
        let window = most_alike(file.text.as_bytes(), copy.text.as_bytes())?;
        let best = file.line_at(window.start)..file.line_at(window.end - 2) + 1;
        let around = best.start.saturating_sub(MARGIN)..(best.end + MARGIN).min(file.lines.len());

        let (lines, found) = align(file, around.clone(), copy).unwrap_or_else(|| {
            // The window ends on a trigram that is shared, but may start anywhere.
            let length = copy.text.len();
            let lines =
                whole_statements(best.end - lines_for(length, (0..best.end).rev(), file)..best.end, file);
            (lines.clone(), vec![Difference { old: lines, new: 0..copy.lines.len() }])
        });
        let lines = whole_statements(lines, file);
        let first = file.lines.get(lines.start)?;
        let last = file.lines.get(lines.end - 1)?;
        let described = found.iter().flat_map(|difference| describe(difference, file, copy));
        Some(Self {
            first_line: first.number + 1,
            text: shorten(&file.source[first.in_source.start..last.in_source.end], MAX_PASSAGE_CHARS),
            differences: described.take(MAX_DIFFERENCES).collect(),
        })
    }

    /// `copy` is what the model calls the text that it sent.
    pub fn describe(&self, copy: &str) -> String {
        let mut text = format!("The closest passage starts at line {}:\n", self.first_line);
        if self.differences.is_empty() {
            text += &format!("- its lines are indented differently from {copy}, relative to one another\n");
        }
        for difference in &self.differences {
            text += &format!("- {difference}\n");
        }
        format!("{text}It now reads:\n{}", self.text)
    }
}

/// Returns how many of these lines it takes to hold about `length` bytes. Counting lines would not do, because the file
/// may be wrapped differently from the copy.
fn lines_for(length: usize, lines: impl Iterator<Item = usize>, file: &Folded<'_>) -> usize {
    let mut held = 0;
    let is_needed = |&at: &usize| {
        let is_short = 4 * held < 3 * length;
        held += file.lines[at].in_folded.len() + 1;
        is_short
    };
    lines.take_while(is_needed).count()
}

/// Widens the lines so that they neither start nor end in the middle of a wrapped statement.
fn whole_statements(mut lines: Range<usize>, file: &Folded<'_>) -> Range<usize> {
    let text = |at: usize| &file.text[file.lines[at].in_folded.clone()];
    let runs_on = |at: usize| {
        text(at).ends_with(['=', '(', '[', '+', '&', '|', '?', '\\'])
            || (text(at).ends_with(',') && at > 0 && text(at - 1).ends_with(['(', '[']))
            || text(at + 1).starts_with(['.', ')', ']', '?', '&', '|', '+'])
    };
    for _ in 0..MARGIN {
        lines.start -=
            usize::from(lines.start > 0 && lines.start < file.lines.len() && runs_on(lines.start - 1));
        lines.end += usize::from(lines.end > 0 && lines.end < file.lines.len() && runs_on(lines.end - 1));
    }
    lines
}

/// Returns the stretch of `text`, as long as `wanted`, that shares the most trigrams with it.
fn most_alike(text: &[u8], wanted: &[u8]) -> Option<Range<usize>> {
    const SLOT_BITS: u32 = 13;
    let slot = |&[a, b, c]: &[u8; 3]| {
        (u32::from_le_bytes([a, b, c, 0]).wrapping_mul(0x9e37_79b1) >> (32 - SLOT_BITS)) as usize
    };
    let count = wanted.len().checked_sub(2).filter(|&count| count > 0)?;
    // This counts how many more of each trigram `wanted` has than the window.
    let mut lacking = [0_i32; 1 << SLOT_BITS];
    for gram in wanted.array_windows() {
        lacking[slot(gram)] += 1;
    }

    let mut shared = 0;
    let mut most_shared = 0;
    let mut best_end = 0_usize;
    let mut slide = |at: usize, entering: &[u8; 3], leaving: Option<&[u8; 3]>| {
        if let Some(leaving) = leaving {
            let lack = &mut lacking[slot(leaving)];
            *lack += 1;
            shared -= usize::from(*lack > 0);
        }
        let lack = &mut lacking[slot(entering)];
        shared += usize::from(*lack > 0);
        *lack -= 1;
        if shared > most_shared {
            most_shared = shared;
            best_end = at + 3;
        }
    };
    let mut grams = text.array_windows().enumerate();
    for (at, gram) in grams.by_ref().take(count) {
        slide(at, gram, None);
    }
    for ((at, gram), leaving) in grams.zip(text.array_windows()) {
        slide(at, gram, Some(leaving));
    }
    (100 * most_shared >= LEAST_LIKENESS * count).then(|| best_end.saturating_sub(wanted.len())..best_end)
}

/// Returns the file's lines that correspond to the copy and how they differ, or `None` if no line is equal.
fn align(
    file: &Folded<'_>,
    around: Range<usize>,
    copy: &Folded<'_>,
) -> Option<(Range<usize>, Vec<Difference>)> {
    let real = folded_lines(file, around.clone());
    let copied = folded_lines(copy, 0..copy.lines.len());
    let mut found = differences(&real, &copied);
    if found.first().is_some_and(|only| only.new.len() == copied.len()) {
        return None;
    }
    // The margin is no part of the passage, except for lines that stand in for the copy's edges.
    let mut lines = 0..real.len();
    let length_of = |copied: &[&str]| copied.iter().map(|line| line.len() + 1).sum();
    if let Some(first) = found.first_mut().filter(|first| first.old.start == 0 && first.new.start == 0) {
        let candidates = first.old.clone().rev().map(|at| around.start + at);
        first.old.start = first.old.end - lines_for(length_of(&copied[first.new.clone()]), candidates, file);
        lines.start = first.old.start;
    }
    if let Some(last) =
        found.last_mut().filter(|last| last.old.end == real.len() && last.new.end == copied.len())
    {
        let candidates = last.old.clone().map(|at| around.start + at);
        last.old.end = last.old.start + lines_for(length_of(&copied[last.new.clone()]), candidates, file);
        lines.end = last.old.end;
    }
    let shift = |range: &Range<usize>| range.start + around.start..range.end + around.start;
    for difference in &mut found {
        difference.old = shift(&difference.old);
    }
    Some((shift(&lines), found))
}

fn folded_lines<'a>(text: &'a Folded<'_>, lines: Range<usize>) -> Vec<&'a str> {
    text.lines[lines].iter().map(|line| &text.text[line.in_folded.clone()]).collect()
}

fn describe<'a>(
    difference: &'a Difference,
    file: &'a Folded<'_>,
    copy: &'a Folded<'_>,
) -> impl Iterator<Item = String> + 'a {
    let quote = |text: &Folded<'_>, at: usize| {
        shorten(text.source[text.lines[at].in_source.clone()].trim(), MAX_QUOTED_CHARS)
    };
    let words =
        |text: &Folded<'_>, lines: Range<usize>| folded_lines(text, lines).concat().replace([' ', ','], "");
    let is_rewrapped = difference.old.len() != difference.new.len()
        && !difference.old.is_empty()
        && words(file, difference.old.clone()) == words(copy, difference.new.clone());
    let count = if is_rewrapped { 1 } else { difference.old.len().max(difference.new.len()) };
    (0..count).filter_map(move |at| {
        if is_rewrapped {
            return Some(format!(
                "from line {}, the same words are wrapped differently, or have other commas",
                file.lines[difference.old.start].number + 1
            ));
        }
        let real = difference.old.clone().nth(at).map(|at| (file.lines[at].number + 1, quote(file, at)));
        Some(match (real, difference.new.clone().nth(at).map(|at| quote(copy, at))) {
            (Some((line, real)), Some(copied)) => format!("line {line} is `{real}`, not `{copied}`"),
            (Some((line, real)), None) => format!("line {line}, `{real}`, is missing from your copy"),
            (None, copied) => format!("`{}` is not in the file", copied?),
        })
    })
}
