//! The code that an action is about: the selection, or else the function around the cursor.

use std::ops::RangeInclusive;

use ropey::Rope;
use tower_lsp::lsp_types::Range;

use crate::api::text::one_line;
use crate::lsp::positions;
use crate::syntax::{self, Enclosing, Function, Language, python_layout};
use crate::workspace::BufferView;

/// How many lines on each side are searched for the ends of a top-level item, at first and at most.
const LOOKS: [usize; 2] = [200, 10_000];
const MAX_SEARCHED_BYTES: usize = 2 << 20;
/// Where the layout is no guide, this many lines on each side are parsed.
const REACH: usize = 1_000;
const MAX_PARSED_BYTES: usize = 512 << 10;
/// Python is read from at least this many lines above, so that a nearer `def` in a string does not mislead.
const PYTHON_LEAD: usize = 100;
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
    let rope = &buffer.rope;
    let line = line.min(rope.len_lines() - 1);
    let Function { name, lines } = match language {
        Language::Python => in_python(rope, line),
        _ => match LOOKS.into_iter().find_map(|reach| in_excerpt(language, rope, line, reach)) {
            Some(Enclosing { function, is_sound: true }) => function,
            _ => in_reach(language, rope, line),
        },
    }?;
    let name = name.map_or_else(|| "this function".to_owned(), |name| format!("`{}`", one_line(&name, 40)));
    Some(Subject { name, lines })
}

fn in_python(rope: &Rope, line: usize) -> Option<Function> {
    LOOKS.into_iter().rev().find_map(|reach| {
        let earliest = line.saturating_sub(reach);
        let above = text_within(rope, earliest..=line.saturating_sub(PYTHON_LEAD), MAX_SEARCHED_BYTES)?;
        let first = earliest + python_layout::last_top_level_head(&above);
        let text = text_within(rope, first..=line + reach, MAX_SEARCHED_BYTES)?;
        Some(python_layout::enclosing_function(&text, line - first).map(|found| moved_down(found, first)))
    })?
}

/// `None` if the top-level item does not end within `reach`. An error that no cut made counts as sound.
fn in_excerpt(language: Language, rope: &Rope, line: usize, reach: usize) -> Option<Enclosing> {
    let (first, last) = (line.saturating_sub(reach), line + reach);
    let text = text_within(rope, first..=last, MAX_SEARCHED_BYTES)?;
    let lines: Vec<&str> = text.split('\n').collect();
    let rows = syntax::rows_around(&lines, line - first, [first == 0, last + 1 >= rope.len_lines()])?;
    let excerpt: String = rows.iter().flat_map(|&row| [lines[row], "\n"]).collect();
    let at = rows.binary_search(&(line - first)).ok().filter(|_| excerpt.len() <= MAX_PARSED_BYTES)?;
    let mut found = language.enclosing_function(&excerpt, at);
    found.is_sound |= !syntax::is_cut_open(&excerpt);
    if let Some(Function { lines, .. }) = &mut found.function {
        *lines = first + rows.get(*lines.start())?..=first + rows.get(*lines.end())?;
    }
    Some(found)
}

fn in_reach(language: Language, rope: &Rope, line: usize) -> Option<Function> {
    let first_character = |row: usize| rope.get_line(row).and_then(|line| line.get_char(0));
    let starts_paragraph = |&row: &usize| {
        row == 0
            || (matches!(first_character(row - 1), Some('\n' | '\r'))
                && first_character(row).is_some_and(|first| !first.is_whitespace()))
    };
    let earliest = line.saturating_sub(REACH);
    let first = (earliest..=line).find(starts_paragraph).unwrap_or(earliest);
    let text = text_within(rope, first..=line + REACH, MAX_PARSED_BYTES)?;
    Some(moved_down(language.enclosing_function(&text, line - first).function?, first))
}

fn moved_down(Function { name, lines }: Function, rows: usize) -> Function {
    Function { name, lines: rows + lines.start()..=rows + lines.end() }
}

fn text_within(rope: &Rope, lines: RangeInclusive<usize>, most_bytes: usize) -> Option<String> {
    let start_of = |row: usize| rope.line_to_byte(row.min(rope.len_lines()));
    (start_of(lines.end() + 1) - start_of(*lines.start()) <= most_bytes)
        .then(|| positions::text_of(rope, &lines))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::BufferKind;

    fn buffer(language: &str, text: &str) -> BufferView {
        let (key, path, uri, version) = Default::default();
        BufferView {
            key,
            path,
            uri,
            language: language.into(),
            kind: BufferKind::Document,
            version,
            rope: text.into(),
        }
    }

    #[test]
    fn text_at_the_left_margin_does_not_end_a_function() {
        for (language, text) in [
            ("c", "int f() {\n  g();\n\nout:\n  g();\n\n#if A\n  g();\n#endif\n\nfail:\n  return 1;\n}\n"),
            ("python", "def f():\n  a = '''\n\ntext\n'''\n\n# g()\n  return a\n"),
            ("rust", "fn f() {\r\n    g(\"\r\n\r\ntext\");\r\n}\r\n"),
        ] {
            let last = text.lines().count() - 1;
            for line in 0..=last {
                let found = enclosing_function(&buffer(language, text), line).map(|found| found.lines);
                assert_eq!(found, Some(0..=last), "{language}, line {line}");
            }
        }
    }

    #[test]
    fn far_down_a_python_file_a_string_above_is_not_taken_for_code() {
        let text = "@a\ndef f():\n    '''Use:\n    def g():\nf()\n    '''\n\n".repeat(2_000);
        let buffer = buffer("python", &text);
        for line in 12_600..12_606 {
            assert_eq!(enclosing_function(&buffer, line).map(|found| found.lines), Some(12_600..=12_605));
        }
    }

    #[test]
    fn a_python_function_of_thousands_of_lines_is_found_whole() {
        let buffer = buffer("python", &format!("a = 1\ndef f():\n{}", "    g()\n".repeat(5_000)));
        for line in [1, 2_500, 5_001] {
            assert_eq!(enclosing_function(&buffer, line).map(|found| found.lines), Some(1..=5_001));
        }
    }

    #[test]
    fn a_short_or_long_function_is_found_whole_from_any_of_its_lines() {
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
            let buffer = buffer(language, &(text + closing));
            for function in functions {
                for line in function.1.clone().step_by(13) {
                    let found = enclosing_function(&buffer, line).map(|found| (found.name, found.lines));
                    assert_eq!(found.as_ref(), Some(&function), "{language}, line {line}");
                }
            }
        }
    }
}
