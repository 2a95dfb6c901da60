//! Python's indentation rules, which its tree-sitter grammar does not enforce.

use tree_sitter::{Node, Tree};

use super::errors::SyntaxError;

pub fn indentation_errors(tree: &Tree, text: &str) -> Vec<SyntaxError> {
    let mut found = Vec::new();
    let mut cursor = tree.walk();
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let children: Vec<Node<'_>> =
            node.named_children(&mut cursor).filter(|child| !child.is_extra()).collect();
        if matches!(node.kind(), "module" | "block") && !node.has_error() {
            found.extend(first_error_in(node, &children, text));
        }
        pending.extend(children.into_iter().filter(may_hold_statements));
    }
    found
}

fn may_hold_statements(node: &Node<'_>) -> bool {
    ["block", "_statement", "_definition", "_clause"].iter().any(|kind| node.kind().ends_with(kind))
}

fn first_error_in(body: Node<'_>, statements: &[Node<'_>], text: &str) -> Option<SyntaxError> {
    let error = |node: Node<'_>, problem: &str| SyntaxError {
        line: node.start_position().row,
        problem: problem.to_owned(),
    };
    let is_module = body.kind() == "module";
    if statements.is_empty() && !is_module {
        return Some(error(body, "expected an indented block"));
    }
    let mut indented = statements.iter().filter_map(|&node| Some((node, indentation_of(node, text)?)));
    let expected = if is_module { "" } else { indented.next()?.1 };
    let (stray, _) = indented.find(|(_, indentation)| *indentation != expected)?;
    Some(error(stray, "the indentation does not match its block"))
}

/// Returns a statement's indentation, or `None` if the statement does not start its line.
fn indentation_of<'a>(node: Node<'_>, text: &'a str) -> Option<&'a str> {
    let before = text.get(..node.start_byte())?;
    let (earlier, lead) = before.rsplit_once('\n').unwrap_or(("", before));
    let is_continued = earlier.trim_end_matches('\r').ends_with('\\');
    (!is_continued && lead.bytes().all(|byte| matches!(byte, b' ' | b'\t'))).then_some(lead)
}
