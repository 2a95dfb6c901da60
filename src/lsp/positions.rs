//! This module turns LSP ranges into lines.

use std::ops::RangeInclusive;

use ropey::Rope;
use tower_lsp::lsp_types::Range;

pub use crate::language_servers::{Encoding, last_line};

/// Returns the lines that a range touches. An end at the start of a line leaves that line out.
pub fn lines_of(range: Range) -> RangeInclusive<usize> {
    let start = range.start.min(range.end);
    let end = range.start.max(range.end);
    let last = if end.character == 0 && end.line > start.line { end.line - 1 } else { end.line };
    start.line as usize..=last as usize
}

/// Returns the text of these lines, as far as they exist.
pub fn text_of(rope: &Rope, lines: &RangeInclusive<usize>) -> String {
    let start_of = |row: usize| rope.line_to_char(row.min(rope.len_lines()));
    rope.slice(start_of(*lines.start())..start_of(lines.end().saturating_add(1))).into()
}
