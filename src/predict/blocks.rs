//! This module finds lines and functions by indentation. Unlike a parser, it reads only what is near, and is not
//! upset by the half-typed code that a prediction is asked for.

use std::ops::Range;

use crate::api::text::is_word_character;

/// The search for either end of a function stops after this many lines.
const MAX_LINES: usize = 300;
const CONTROL_WORDS: &[&str] = &[
    "if", "else", "elif", "elseif", "for", "while", "switch", "match", "case", "catch", "except", "with",
    "try", "do", "loop", "return", "class", "assert",
];

pub fn line_start(text: &str, offset: usize) -> usize {
    memchr::memrchr(b'\n', &text.as_bytes()[..offset]).map_or(0, |at| at + 1)
}

/// Returns the offset after the line's break.
pub fn line_end(text: &str, offset: usize) -> usize {
    memchr::memchr(b'\n', &text.as_bytes()[offset..]).map_or(text.len(), |at| offset + at + 1)
}

/// Returns the line at `offset`, with as many as `above` lines before it and `below` after it.
pub fn lines_around(text: &str, offset: usize, above: usize, below: usize) -> Range<usize> {
    let start = memchr::memrchr_iter(b'\n', &text.as_bytes()[..offset]).nth(above).map_or(0, |at| at + 1);
    let end = memchr::memchr_iter(b'\n', &text.as_bytes()[offset..]).nth(below);
    start..end.map_or(text.len(), |at| offset + at + 1)
}

pub fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Returns the indentation of the line at `offset`, or for a blank line that of the nearest above it.
pub fn margin_at(text: &str, offset: usize) -> &str {
    let mut lines = text[..line_end(text, offset)].lines().rev();
    lines.find(|line| !line.trim().is_empty()).map_or("", indentation)
}

/// Returns the lines of the innermost function at `offset`, with its heading.
pub fn function_around(text: &str, offset: usize) -> Option<Range<usize>> {
    let mut start = line_end(text, offset);
    let mut inner_depth = usize::MAX;
    for line in text[..start].split_inclusive('\n').rev().take(MAX_LINES) {
        start -= line.len();
        let depth = indentation(line).len();
        if depth >= inner_depth || continues_heading(line) {
            continue;
        }
        inner_depth = depth;
        if is_heading(line) {
            let end = block_end(text, start + line.len(), depth);
            if end > start + line.len() && end > offset {
                return Some(start..end);
            }
        }
    }
    None
}

/// Whether the line has no say in where a block starts or ends.
fn continues_heading(line: &str) -> bool {
    let line = line.trim();
    line.is_empty() || line.starts_with([')', '{', '#']) || line == "where"
}

fn is_heading(line: &str) -> bool {
    let first_word = line.split(|character| !is_word_character(character)).find(|word| !word.is_empty());
    line.contains('(') && first_word.is_some_and(|word| !CONTROL_WORDS.contains(&word))
}

/// Returns the end of the last line from `start` on that is indented more than `depth`.
fn block_end(text: &str, start: usize, depth: usize) -> usize {
    let (mut end, mut offset) = (start, start);
    for line in text[start..].split_inclusive('\n').take(MAX_LINES) {
        offset += line.len();
        if continues_heading(line) {
            continue;
        }
        if indentation(line).len() <= depth {
            break;
        }
        end = offset;
    }
    end
}
