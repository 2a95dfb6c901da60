//! This module finds a passage in time that is linear in the text, however repetitive both are.

use std::ops::Range;

use memchr::memmem::Finder;

use super::fold;

/// Returns each offset at which `needle` starts in `haystack`, overlaps included. `needle` must not be empty.
pub fn occurrences(haystack: &str, needle: &str) -> Vec<usize> {
    let haystack = haystack.as_bytes();
    let needle = needle.as_bytes();
    let finder = Finder::new(needle);
    let mut found: Vec<usize> = finder.find(haystack).into_iter().collect();
    // Once two occurrences have overlapped, the next is shown by one more period of text.
    let mut period = usize::MAX;
    while let Some(&last) = found.last() {
        let repeats = period < needle.len()
            && haystack[last + needle.len()..].starts_with(&needle[needle.len() - period..]);
        let step = if repeats { Some(period) } else { finder.find(&haystack[last + 1..]).map(|at| at + 1) };
        let Some(step) = step else { break };
        period = period.min(step);
        found.push(last + step);
    }
    found
}

/// A text's lines, folded, without the blank ones. Every level's matches are matches in this.
pub struct Folded<'a> {
    pub source: &'a str,
    pub text: String,
    pub lines: Vec<Line>,
}

pub struct Line {
    /// The line's number in the source, counted from 0.
    pub number: usize,
    pub in_source: Range<usize>,
    pub in_folded: Range<usize>,
}

impl<'a> Folded<'a> {
    pub fn new(source: &'a str) -> Self {
        let mut text = Vec::with_capacity(source.len());
        let mut lines = Vec::new();
        let mut start = 0;
        for (number, end) in memchr::memchr_iter(b'\n', source.as_bytes()).chain([source.len()]).enumerate() {
            let before = text.len();
            fold::fold_onto(&mut text, &source[start..end]);
            if text.len() > before {
                lines.push(Line { number, in_source: start..end, in_folded: before..text.len() });
                text.push(b'\n');
            }
            start = end + 1;
        }
        text.pop();
        Self { source, text: String::from_utf8(text).expect("folding keeps characters whole"), lines }
    }

    /// Returns the index of the line that holds, or ends at, this offset of the folded text.
    pub fn line_at(&self, offset: usize) -> usize {
        self.lines.partition_point(|line| line.in_folded.end < offset)
    }

    /// Returns the folded ranges that equal `needle` and cut no word or operator in two.
    pub fn find(&self, needle: &str) -> Vec<Range<usize>> {
        let is_boundary = |at: usize| !fold::run_together(&self.text[..at], &self.text[at..]);
        let ranges = occurrences(&self.text, needle).into_iter().map(|start| start..start + needle.len());
        ranges.filter(|range| is_boundary(range.start) && is_boundary(range.end)).collect()
    }

    /// Returns the whole source lines that a folded range touches.
    pub fn lines_of(&self, folded: &Range<usize>) -> Range<usize> {
        let line = |offset| &self.lines[self.line_at(offset)].in_source;
        line(folded.start).start..line(folded.end).end
    }

    /// Returns the source range of a folded range, from its first token to its last.
    pub fn source_of(&self, folded: &Range<usize>) -> Range<usize> {
        let start = self.after_tokens_to(folded.start);
        let gap = self.source[start..].find(|character| !fold::is_space(character)).unwrap_or(0);
        start + gap..self.after_tokens_to(folded.end)
    }

    /// Returns the source offset at the end of the tokens that come before this folded offset in its line.
    fn after_tokens_to(&self, offset: usize) -> usize {
        let line = &self.lines[self.line_at(offset)];
        let mut folded = String::new();
        let mut end = line.in_source.start;
        for token in fold::tokens(&self.source[line.in_source.clone()]) {
            token.fold_into(&mut folded);
            if line.in_folded.start + folded.len() > offset {
                break;
            }
            end += token.gap.len() + token.text.len();
        }
        end
    }
}
