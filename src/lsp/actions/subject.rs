//! The code that an action is about: the selection, or else the function around the cursor.

use std::ops::RangeInclusive;

use tower_lsp::lsp_types::Range;

use crate::api::text::one_line;
use crate::lsp::positions;
use crate::syntax::{self, Function, Language, SyntaxTrees};
use crate::workspace::BufferView;

/// Helix's cursor is a selection of one character, which can be this many bytes.
const CURSOR_WIDTH: u32 = 4;

pub struct Subject {
    pub name: String,
    pub lines: RangeInclusive<usize>,
}

pub fn of(buffer: &BufferView, range: Range, trees: &SyntaxTrees) -> Option<Subject> {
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
        enclosing_function(buffer, *lines.start(), trees)
    } else {
        Some(Subject { name: "the selection".to_owned(), lines })
    }
}

fn enclosing_function(buffer: &BufferView, line: usize, trees: &SyntaxTrees) -> Option<Subject> {
    let language = Language::named(&buffer.language).or_else(|| Language::of(&buffer.path))?;
    let text = buffer.text();
    let tree = trees.tree_of(&buffer.key, language, &text)?;
    let Function { name, lines } = syntax::enclosing_function(&tree, &text, line)?;
    let name = name.map_or_else(|| "this function".to_owned(), |name| format!("`{}`", one_line(&name, 40)));
    Some(Subject { name, lines })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::BufferKind;

    fn buffer(language: &str, text: &str) -> BufferView {
        BufferView {
            line_ids: Default::default(),
            key: Default::default(),
            path: Default::default(),
            uri: Default::default(),
            language: language.into(),
            kind: BufferKind::Document,
            version: 0,
            rope: text.into(),
        }
    }

    #[test]
    fn text_at_the_left_margin_does_not_end_a_function() {
        let trees = SyntaxTrees::default();
        for (language, text) in [
            ("c", "int f() {\n  g();\n\nout:\n  g();\n\n#if A\n  g();\n#endif\n\nfail:\n  return 1;\n}\n"),
            ("python", "def f():\n  a = '''\n\ntext\n'''\n\n# g()\n  return a\n"),
            ("rust", "fn f() {\r\n    g(\"\r\n\r\ntext\");\r\n}\r\n"),
        ] {
            let last = text.lines().count() - 1;
            for line in 0..=last {
                let found =
                    enclosing_function(&buffer(language, text), line, &trees).map(|found| found.lines);
                assert_eq!(found, Some(0..=last), "{language}, line {line}");
            }
        }
    }

    #[test]
    fn far_down_a_python_file_a_string_above_is_not_taken_for_code() {
        let trees = SyntaxTrees::default();
        let text = "@a\ndef f():\n    '''Use:\n    def g():\nf()\n    '''\n\n".repeat(200);
        let buffer = buffer("python", &text);
        for line in 1_260..1_266 {
            assert_eq!(
                enclosing_function(&buffer, line, &trees).map(|found| found.lines),
                Some(1_260..=1_265)
            );
        }
    }

    #[test]
    fn a_python_function_of_hundreds_of_lines_is_found_whole() {
        let trees = SyntaxTrees::default();
        let buffer = buffer("python", &format!("a = 1\ndef f():\n{}", "    g()\n".repeat(500)));
        for line in [1, 250, 501] {
            assert_eq!(enclosing_function(&buffer, line, &trees).map(|found| found.lines), Some(1..=501));
        }
    }

    #[test]
    fn a_short_or_long_function_is_found_whole_from_any_of_its_lines() {
        let trees = SyntaxTrees::default();
        for (language, opening, [head, body, tail], closing) in [
            ("rust", "", ["fn NAME() {\n", "    g();\n", "}\n\n"], ""),
            ("java", "class A {\n", ["  void NAME() {\n", "    if (a) { g(); }\n", "  }\n\n"], "}\n"),
            ("typescript", "class A {\n", ["  NAME() {\n", "    g();\n", "  }\n\n"], "}\n"),
            ("python", "class A:\n", ["    def NAME():\n", "        g()\n", "        h()\n\n"], ""),
        ] {
            let mut text = opening.to_owned();
            let mut functions = Vec::new();
            for (at, length) in [3, 70, 200, 1, 100, 30].into_iter().enumerate() {
                let first = text.lines().count();
                text +=
                    &[head.replace("NAME", &format!("f{at}")), body.repeat(length), tail.to_owned()].concat();
                functions.push((format!("`f{at}`"), first..=first + length + 1));
            }
            let buffer = buffer(language, &(text + closing));
            for function in functions {
                for line in function.1.clone().step_by(13) {
                    let found =
                        enclosing_function(&buffer, line, &trees).map(|found| (found.name, found.lines));
                    assert_eq!(found.as_ref(), Some(&function), "{language}, line {line}");
                }
            }
        }
    }
}
