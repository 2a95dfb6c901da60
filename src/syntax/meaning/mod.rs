//! This module tells the matcher where a text's layout and spelling have a meaning.

use std::hash::{DefaultHasher, Hash, Hasher};

use tree_sitter::{Node, Tree};

use super::{Language, MAX_CHECKED_BYTES, python};
use crate::edits::{Grammar, Part};

/// The kinds of node that hold a literal's text in one piece, escapes included.
const WHOLE_LITERALS: &[&str] = &["regex_pattern", "char_literal", "character_literal", "rune_literal"];

impl Language {
    fn parse_if_small(self, text: &str) -> Option<Tree> {
        if text.len() <= MAX_CHECKED_BYTES { self.parse(text) } else { None }
    }
}

impl Grammar for Language {
    fn meaning_of(&self, text: &str) -> Option<u64> {
        let tree = self.parse_if_small(text)?;
        let mut code = DefaultHasher::new();
        // Which block a comment is in depends on its indentation, so comments count only by their order.
        let mut comments = DefaultHasher::new();
        let mut cursor = tree.walk();
        // `None` stands for the end of a node's children.
        let mut pending = vec![Some(tree.root_node())];
        while let Some(next) = pending.pop() {
            let Some(node) = next else {
                ")".hash(&mut code);
                continue;
            };
            let kind = node.kind();
            let source = text.get(node.byte_range())?;
            if kind.contains("comment") {
                source.split_whitespace().collect::<String>().hash(&mut comments);
            } else if kind == "jsx_text" {
                if let Some(shown) = shown_by_jsx(source) {
                    shown.hash(&mut code);
                }
            } else if is_literal(node) {
                (kind, without_quotes(source)).hash(&mut code);
            } else if node.child_count() > 0 {
                kind.hash(&mut code);
                let children: Vec<Node<'_>> = node.children(&mut cursor).collect();
                pending.push(None);
                pending.extend(without_trailing_comma(kind, children).into_iter().rev().map(Some));
            } else if !source.trim().is_empty() || node.is_missing() {
                (kind, source.trim()).hash(&mut code);
            }
        }
        if *self == Self::Python {
            python::indentation_errors(&tree, text).len().hash(&mut code);
        }
        comments.finish().hash(&mut code);
        Some(code.finish())
    }

    fn parts_at(&self, text: &str, offsets: &[usize]) -> Option<Vec<Part>> {
        let tree = self.parse_if_small(text)?;
        let part_at = |&offset: &usize| {
            let node = tree.root_node().descendant_for_byte_range(offset, offset + 1)?;
            let kind = node.kind();
            let follows_backslash = text.get(..offset)?.ends_with('\\');
            Some(if std::iter::successors(Some(node), Node::parent).any(|above| above.is_error()) {
                Part::Error
            } else if (kind == "escape_sequence" && node.start_byte() == offset)
                || (WHOLE_LITERALS.contains(&kind) && !follows_backslash)
            {
                Part::Escape
            } else if !node.is_named() || ["string_start", "string_end"].contains(&kind) {
                Part::Punctuation
            } else {
                Part::Other
            })
        };
        offsets.iter().map(part_at).collect()
    }
}

fn is_literal(node: Node<'_>) -> bool {
    let kind = node.kind();
    let has_text =
        ["string", "heredoc_body", "regex", "template_literal_type"].iter().any(|word| kind.contains(word));
    node.is_named() && has_text && kind != "concatenated_string"
}

/// Returns a literal's prefix, such as the `f` of a format string, and what stands between its quotes.
fn without_quotes(literal: &str) -> (&str, &str) {
    let (prefix, quoted) = literal.split_at(literal.find(['"', '\'']).unwrap_or(0));
    let inside = |quote: &str| quoted.strip_prefix(quote)?.strip_suffix(quote);
    (prefix, ["\"\"\"", "'''", "\"", "'"].into_iter().find_map(inside).unwrap_or(quoted))
}

fn without_trailing_comma<'a>(kind: &str, mut children: Vec<Node<'a>>) -> Vec<Node<'a>> {
    let commas: Vec<usize> = (0..children.len()).filter(|&at| children[at].kind() == ",").collect();
    // `(a,)` is a tuple, and `(a)` is not.
    let makes_tuple =
        commas.len() == 1 && (kind.contains("tuple") || ["subscript", "token_tree"].contains(&kind));
    if let Some(&last) = commas.last()
        && !makes_tuple
        && children.get(last + 1).is_some_and(|next| [")", "]", "}"].contains(&next.kind()))
    {
        children.remove(last);
    }
    children
}

/// JSX drops the white space around a line break, and keeps the rest. Returns `None` if nothing is left.
fn shown_by_jsx(text: &str) -> Option<String> {
    let last = text.matches('\n').count();
    let mut parts = Vec::new();
    for (at, line) in text.split('\n').enumerate() {
        let line = if at > 0 { line.trim_start() } else { line };
        parts.push(if at < last { line.trim_end() } else { line });
    }
    parts.retain(|part| !part.is_empty());
    (!parts.is_empty()).then(|| parts.join(" "))
}

#[cfg(test)]
mod tests;
