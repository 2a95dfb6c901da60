//! This module finds the function around a line.

use std::ops::RangeInclusive;

use tree_sitter::{Node, Point, Tree};

const FUNCTION_KINDS: &[&str] = &[
    "function_item",
    "function_definition",
    "function_declaration",
    "generator_function_declaration",
    "method_definition",
    "method_declaration",
    "constructor_declaration",
];

/// These nodes count as functions only when something gives them a name. A callback belongs to the function around
/// it.
const EXPRESSION_KINDS: &[&str] = &["arrow_function", "function_expression"];

#[derive(Debug, PartialEq)]
pub struct Function {
    pub name: Option<String>,
    /// The lines that the function covers, counted from 0.
    pub lines: RangeInclusive<usize>,
}

/// Returns the innermost function that `line` is part of. `tree` must have been parsed from `text`.
pub fn enclosing_function(tree: &Tree, text: &str, line: usize) -> Option<Function> {
    let content = text.lines().nth(line).unwrap_or_default().trim_end().trim_end_matches([';', ',']);
    // `export` or `const f =` comes before the function starts, so this looks from both ends of the line.
    let columns = [content.len() - content.trim_start().len(), content.len().saturating_sub(1)];
    let functions = columns.into_iter().filter_map(|column| {
        let at = tree
            .root_node()
            .descendant_for_point_range(Point::new(line, column), Point::new(line, column + 1));
        // In Python, a decorator stands beside its function, in a node that holds both.
        let ancestors = std::iter::successors(at, Node::parent);
        ancestors
            .map(|node| node.child_by_field_name("definition").unwrap_or(node))
            .find_map(|node| function_at(node, text))
    });
    functions.min_by_key(|function| function.lines.end() - function.lines.start())
}

pub(super) fn function_at(node: Node<'_>, text: &str) -> Option<Function> {
    let name = if EXPRESSION_KINDS.contains(&node.kind()) {
        Some(node.parent()?.child_by_field_name("name")?)
    } else if FUNCTION_KINDS.contains(&node.kind()) {
        // C and C++ nest the name inside declarators.
        let declarators = std::iter::successors(node.child_by_field_name("declarator"), |outer| {
            outer.child_by_field_name("declarator")
        });
        node.child_by_field_name("name").or_else(|| declarators.last())
    } else {
        return None;
    };
    let whole = node.parent().filter(|parent| parent.kind() == "decorated_definition").unwrap_or(node);
    Some(Function {
        name: name.and_then(|name| text.get(name.byte_range())).map(str::to_owned),
        lines: whole.start_position().row..=whole.end_position().row,
    })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::syntax::Language;

    fn check(file: &str, text: &str, line: usize, expected: Option<(&str, RangeInclusive<usize>)>) {
        let tree = Language::of(Path::new(file)).unwrap().parse(text).unwrap();
        let found = enclosing_function(&tree, text, line);
        assert_eq!(
            found,
            expected.map(|(name, lines)| Function { name: Some(name.to_owned()), lines }),
            "{file}"
        );
    }

    #[test]
    fn finds_the_function_around_a_line() {
        check("a.rs", "use x;\nimpl A {\n    fn f() {\n\n        g();\n    }\n}\n", 3, Some(("f", 2..=5)));
        check("a.RS", "fn f() {\n    fn g() {\n    }\n}\n", 2, Some(("g", 1..=2)));
        check(
            "a.js",
            "export const f = () => {\n  xs.map((x) => {\n    g();\n  });\n};\n",
            0,
            Some(("f", 0..=4)),
        );
        check(
            "a.ts",
            "export function f(): void {\n  xs.map((x) => {\n    g();\n  });\n}\n",
            2,
            Some(("f", 0..=4)),
        );
        check("a.tsx", "class A {\n  f() {\n    return <b/>;\n  }\n}\n", 2, Some(("f", 1..=3)));
        check("a.go", "package a\nfunc (a A) f() {\n\tg()\n}\n", 2, Some(("f", 1..=3)));
        check("a.c", "static int *f(void) {\r\n  return 0;\r\n}\r\n", 1, Some(("f", 0..=2)));
        check("a.cpp", "int A::f() {\n  return 0;\n}\n", 2, Some(("A::f", 0..=2)));
        check("a.java", "class A {\n  void f() {\n    g();\n  }\n}\n", 1, Some(("f", 1..=3)));
        check("a.lua", "local function f()\n  g()\nend\n", 1, Some(("f", 0..=2)));
        check("a.sh", "f() {\n  g\n}\n", 1, Some(("f", 0..=2)));
        check("a.rs", "use x;\nfn f() {}\n", 0, None);
    }
}
