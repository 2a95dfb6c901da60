//! This module turns a model's whole new file into a patch.

use std::sync::Arc;

use super::lines;
use super::patch::Patch;

/// Returns the smallest patch that gives the file this content, in the file's own line endings.
pub fn rewrite(base: Arc<str>, content: &str) -> Patch {
    if base.is_empty() {
        return Patch::between(base, content);
    }
    let text = lines::with_line_feeds(&base);
    let content = lines::with_line_feeds(lines::without_bom(content));
    let old_body = text.strip_suffix('\n').unwrap_or(&text);
    let new_body = content.strip_suffix('\n').unwrap_or(&content);
    // The final newline stays as it is, unless it is all that the model changes.
    let result = if content.is_empty() || old_body == new_body {
        content.to_string()
    } else {
        format!("{new_body}{}", &text[old_body.len()..])
    };
    Patch::between(text.clone(), &result).with_endings_of(base)
}

#[cfg(test)]
mod tests {
    fn check(base: &str, content: &str, expected: &str) {
        assert_eq!(super::rewrite(base.into(), content).result(), expected);
    }

    #[test]
    fn every_line_keeps_its_ending() {
        check("a\r\nb\nc\r\n", "a\nB\nb2\nc\nd\n", "a\r\nB\nb2\nc\r\nd\r\n");
        check("a\nb\n", "\u{feff}a\r\nB\r\n", "a\nB\n");
        check("", "a\r\n", "a\r\n");
    }

    #[test]
    fn the_final_newline_changes_only_when_nothing_else_does() {
        check("a\nb\n", "A\nb", "A\nb\n");
        check("a\r\nb", "a\nb\nc\n", "a\r\nb\r\nc");
        check("a\nb", "a\nb\n", "a\nb\n");
        check("a\n", "", "");
    }
}
