//! The parse errors that a patch brings in.

use std::fmt;

use tree_sitter::{Node, Tree};

use super::{Language, MAX_CHECKED_BYTES, python};
use crate::api::text::one_line;
use crate::edits::{Drift, Patch};

#[derive(Debug, PartialEq)]
pub struct SyntaxError {
    /// The error's line, counted from 0, in the text with the patch applied.
    pub line: usize,
    pub problem: String,
}

impl Language {
    /// Returns the errors that the patch adds. Errors that were there before do not count, because half-typed code
    /// and macros cause many.
    pub fn errors_added_by(self, patch: &Patch) -> Vec<SyntaxError> {
        let result = patch.result();
        let errors_in = |text: &str| {
            if text.len() <= MAX_CHECKED_BYTES { self.errors_in(text) } else { None }
        };
        let Some(mut after) = errors_in(&result).filter(|after| !after.is_empty()) else { return Vec::new() };
        let Some(before) = errors_in(patch.base()) else { return Vec::new() };

        let drift = Drift::new(patch.base(), &result);
        for known in before {
            let line = drift.line_now(known.line);
            // In changed text an error's line is a guess, so the nearest is taken for the same.
            let reach = if drift.spares(&(known.line..known.line + 1)) { 0 } else { patch.size().0 };
            let nearest = (0..after.len()).min_by_key(|&at| after[at].line.abs_diff(line));
            if let Some(same) = nearest.filter(|&at| after[at].line.abs_diff(line) <= reach) {
                after.remove(same);
            }
        }
        after.dedup_by_key(|error| error.line);
        after
    }

    fn errors_in(self, text: &str) -> Option<Vec<SyntaxError>> {
        let tree = self.parse(text)?;
        let mut found = errors(&tree, text);
        if self == Self::Python {
            found.extend(python::indentation_errors(&tree, text));
            found.sort_by_key(|error| error.line);
        }
        Some(found)
    }
}

/// Returns the innermost errors in order. The errors around them mostly follow from these.
fn errors(tree: &Tree, text: &str) -> Vec<SyntaxError> {
    const MOST: usize = 1_000;
    let mut found = Vec::new();
    let mut cursor = tree.walk();
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop().filter(|_| found.len() < MOST) {
        let faulty: Vec<Node<'_>> = node.children(&mut cursor).filter(Node::has_error).collect();
        if faulty.is_empty() && node.has_error() {
            let problem = if node.is_missing() {
                format!("missing `{}`", node.kind())
            } else {
                format!("cannot parse `{}`", one_line(text.get(node.byte_range()).unwrap_or_default(), 60))
            };
            found.push(SyntaxError { line: node.start_position().row, problem });
        }
        pending.extend(faulty.into_iter().rev());
    }
    found
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "line {}: {}", self.line + 1, self.problem)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn added(file: &str, base: &str, old: &str, new: &str) -> Vec<usize> {
        let patch = Patch::between(base.into(), &base.replace(old, new));
        let errors = Language::of(Path::new(file)).unwrap().errors_added_by(&patch);
        errors.iter().map(|error| error.line).collect()
    }

    #[test]
    fn a_broken_call_is_found_in_every_language() {
        for (file, text) in [
            ("a.rs", "fn a() {\n    f(1);\n}\n"),
            ("a.py", "def a():\n    f(1)\n"),
            ("a.js", "function a() {\n  f(1);\n}\n"),
            ("a.ts", "function a(): void {\n  f(1);\n}\n"),
            ("a.go", "package a; func a() {\n\tf(1)\n}\n"),
            ("a.c", "void a(void) {\r\n  f(1);\r\n}\r\n"),
            ("a.cpp", "void A::a() {\n  f(1);\n}\n"),
            ("a.java", "class A { void a() {\n  f(1);\n} }\n"),
            ("a.lua", "local function a()\n  f(1)\nend\n"),
            ("a.sh", "a() {\n  f=(1)\n}\n"),
            ("a.json", "{\n  \"f\": [1]\n}\n"),
        ] {
            assert_eq!(added(file, text, "1", "2"), [0_usize; 0], "{file}");
            assert_ne!(added(file, text, "1", "1 ] )"), [0_usize; 0], "{file}");
        }
    }

    #[test]
    fn bad_indentation_is_an_error_in_python() {
        let text = "def a(x):\n    if x:\n        f(1)\n        g(2)\n    h(3)\nk(4)\n";
        assert_eq!(added("a.py", text, "        g", "          g"), [3]);
        assert_eq!(added("a.py", text, "    h", "      h"), [4]);
        assert_eq!(added("a.py", text, "k(4)", " k(4)"), [5]);
        assert_eq!(added("a.py", text, "        f(1)\n        g(2)\n", ""), [1]);
        for fine in ["f(1); e(0)", "f(1,\n  0)\n# note", "e = \\\n  0", "class E: pass", "\"\"\"\nf\n\"\"\""]
        {
            assert_eq!(added("a.py", text, "f(1)", fine), [0_usize; 0], "{fine}");
        }
    }

    #[test]
    fn errors_that_were_there_before_are_not_new() {
        let broken = "fn a() {\n    f(1 1);\n}\nfn b() {\n    g(2);\n}\n";
        assert_eq!(added("a.rs", broken, "fn a", "// moved\n// down\nfn a"), [0_usize; 0]);
        assert_eq!(added("a.rs", broken, "    f(", "    e();\n    h("), [0_usize; 0]);
        assert_eq!(added("a.rs", broken, "g(2)", "g(2"), [4]);
    }
}
