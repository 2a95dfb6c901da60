//! The code that an action is about: the selection, or else the function around the cursor.

use std::ops::RangeInclusive;

use tower_lsp::lsp_types::Range;

use crate::edits::syntax::Language;
use crate::lsp::positions;
use crate::protocol::text::one_line;
use crate::workspace::BufferView;

/// Only this many lines on each side are parsed, so that a huge file costs no more than a large one.
const REACH: usize = 1_000;
const MAX_PARSED_BYTES: usize = 512 << 10;
/// Helix's cursor is a selection of one character, which can be this many bytes.
const CURSOR_WIDTH: u32 = 4;

pub struct Subject {
    pub name: String,
    pub lines: RangeInclusive<usize>,
}

pub fn of(buffer: &BufferView, range: Range) -> Option<Subject> {
    let lines = positions::lines_of(range);
    let is_cursor = lines.start() == lines.end()
        && if range.start.line == range.end.line {
            range.end.character.abs_diff(range.start.character) <= CURSOR_WIDTH
        } else {
            // On a line's ending, the one character reaches into the next line.
            buffer
                .rope
                .get_line(*lines.start())
                .is_none_or(|line| range.start.character as usize + 2 >= line.len_chars())
        };
    if is_cursor {
        enclosing_function(buffer, *lines.start())
    } else {
        Some(Subject { name: "the selection".to_owned(), lines })
    }
}

fn enclosing_function(buffer: &BufferView, line: usize) -> Option<Subject> {
    let language = Language::named(&buffer.language).or_else(|| Language::of(&buffer.path))?;
    let first = window_start(buffer, line);
    let text = Some(positions::text_of(&buffer.rope, &(first..=line + REACH)))
        .filter(|text| text.len() <= MAX_PARSED_BYTES)?;
    let function = language.enclosing_function(&text, line - first)?;
    Some(Subject {
        name: function
            .name
            .map_or_else(|| "this function".to_owned(), |name| format!("`{}`", one_line(&name, 40))),
        lines: function.lines.start() + first..=function.lines.end() + first,
    })
}

/// The start of a paragraph at the left margin is seldom inside a string or a comment.
fn window_start(buffer: &BufferView, line: usize) -> usize {
    let Some(earliest) = line.checked_sub(REACH).filter(|&earliest| earliest > 0) else { return 0 };
    let first_character = |row: usize| buffer.rope.get_line(row).and_then(|line| line.get_char(0));
    let starts_paragraph = |&row: &usize| {
        matches!(first_character(row - 1), Some('\n' | '\r'))
            && first_character(row).is_some_and(|first| !first.is_whitespace())
    };
    (earliest..=line).find(starts_paragraph).unwrap_or(earliest)
}
