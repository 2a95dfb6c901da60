//! The code that an action is about: the selection, or else the function around the cursor.

use std::ops::RangeInclusive;

use tower_lsp::lsp_types::Range;

use crate::edits::syntax::Language;
use crate::lsp::positions;
use crate::protocol::text::one_line;
use crate::workspace::BufferView;

/// Only this many lines on each side are parsed, so that a huge file costs no more than a large one.
const REACH: usize = 1_000;
/// Most functions are within this many lines, which take a tenth of the time.
const NEAR: usize = 80;
/// A function that ends this close to a cut may go on after it, past blank lines or comments.
const MARGIN: usize = 25;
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
    let look = |reach: usize| {
        let window = window(buffer, line, reach);
        let text = Some(positions::text_of(&buffer.rope, &window.lines))
            .filter(|text| text.len() <= MAX_PARSED_BYTES)?;
        let first = *window.lines.start();
        let found = language.enclosing_function(&text, line - first);
        let subject = found.function.map(|function| Subject {
            name: function
                .name
                .map_or_else(|| "this function".to_owned(), |name| format!("`{}`", one_line(&name, 40))),
            lines: function.lines.start() + first..=function.lines.end() + first,
        });
        let is_clear =
            subject.as_ref().is_some_and(|subject| subject.lines.end() + MARGIN < *window.lines.end());
        Some((subject, found.is_sound && (window.is_whole || is_clear)))
    };
    look(NEAR).filter(|(_, is_certain)| *is_certain).or_else(|| look(REACH))?.0
}

struct Window {
    lines: RangeInclusive<usize>,
    /// Whether both its ends are between paragraphs at the left margin, and so seldom inside anything.
    is_whole: bool,
}

fn window(buffer: &BufferView, line: usize, reach: usize) -> Window {
    let first_character = |row: usize| buffer.rope.get_line(row).and_then(|line| line.get_char(0));
    let starts_paragraph = |&row: &usize| {
        row == 0
            || row >= buffer.rope.len_lines()
            || (matches!(first_character(row - 1), Some('\n' | '\r'))
                && first_character(row).is_some_and(|first| !first.is_whitespace()))
    };
    let (earliest, latest) = (line.saturating_sub(reach), line + reach);
    let first = (earliest..=line).find(starts_paragraph);
    let after = (line + MARGIN..=latest).rev().find(starts_paragraph);
    // With no wider look to follow, more text is better than a clean end.
    let last = after.filter(|_| reach < REACH).map_or(latest, |after| after - 1);
    Window { lines: first.unwrap_or(earliest)..=last, is_whole: first.and(after).is_some() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::BufferKind;

    #[test]
    fn a_function_of_any_length_is_found_whole_from_any_of_its_lines() {
        for (language, opening, [head, body, tail], closing) in [
            ("rust", "", ["fn NAME() {\n", "    g();\n", "}\n\n"], ""),
            ("java", "class A {\n", ["  void NAME() {\n", "    if (a) { g(); }\n", "  }\n\n"], "}\n"),
            ("typescript", "class A {\n", ["  NAME() {\n", "    g();\n", "  }\n\n"], "}\n"),
            ("python", "class A:\n", ["    def NAME():\n", "        g()\n", "        h()\n\n"], ""),
        ] {
            let (mut text, mut functions) = (opening.to_owned(), Vec::new());
            for (at, length) in [3, 70, 200, 1, 100, 30].into_iter().enumerate() {
                let first = text.lines().count();
                text +=
                    &[head.replace("NAME", &format!("f{at}")), body.repeat(length), tail.to_owned()].concat();
                functions.push((format!("`f{at}`"), first..=first + length + 1));
            }
            let (key, path, uri) = Default::default();
            let buffer = BufferView {
                key,
                path,
                uri,
                language: language.into(),
                kind: BufferKind::Document,
                version: 0,
                rope: (text + closing).into(),
            };
            for function in functions {
                for line in function.1.clone().step_by(13) {
                    let found = enclosing_function(&buffer, line).map(|found| (found.name, found.lines));
                    assert_eq!(found.as_ref(), Some(&function), "{language}, line {line}");
                }
            }
        }
    }
}
