//! A piece of text taken apart into what it says and how it is laid out.

use super::fold::{is_blank, is_space};

pub struct Passage<'a> {
    /// The blank lines at the start.
    pub before: Vec<&'a str>,
    pub rows: Vec<Row<'a>>,
    /// What follows each line break after the last row.
    pub after: Vec<&'a str>,
}

/// A line that is not blank.
pub struct Row<'a> {
    /// The blank lines between the row before and this one.
    pub blanks: Vec<&'a str>,
    pub indent: &'a str,
    pub body: &'a str,
    pub trailing: &'a str,
}

impl<'a> Passage<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut rows = Vec::new();
        let mut blanks = Vec::new();
        for line in text.split('\n') {
            if is_blank(line) {
                blanks.push(line);
                continue;
            }
            let indent = indent_of(line);
            let body = line[indent.len()..].trim_end_matches(is_space);
            let trailing = &line[indent.len() + body.len()..];
            rows.push(Row { blanks: std::mem::take(&mut blanks), indent, body, trailing });
        }
        let before = rows.first_mut().map(|row| std::mem::take(&mut row.blanks)).unwrap_or_default();
        Self { before, rows, after: blanks }
    }

    /// Returns whether the passage starts at its first word, so that it says nothing of that line's indentation.
    pub fn starts_bare(&self) -> bool {
        self.before.is_empty() && self.rows.first().is_some_and(|row| row.indent.is_empty())
    }
}

impl Row<'_> {
    pub fn opens_block(&self) -> bool {
        self.body.ends_with([':', '{', '(', '['])
    }
}

pub fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches(is_space).len()]
}
