//! Lines as editors count them: `\n` and `\r\n` end a line, and a lone `\r` does not.

use std::sync::Arc;

pub const BOM: &str = "\u{feff}";

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix(BOM).unwrap_or(text)
}

pub fn with_bom(has_bom: bool, text: &str) -> String {
    [if has_bom { BOM } else { "" }, text].concat()
}

/// Returns the lines of `text`, each with its ending.
pub fn split(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

pub fn content(line: &str) -> &str {
    line.strip_suffix('\n').map_or(line, |rest| rest.strip_suffix('\r').unwrap_or(rest))
}

/// Returns the ending of `line`, which is `\n`, `\r\n` or empty.
pub fn ending(line: &str) -> &str {
    &line[content(line).len()..]
}

/// Returns the ending of the line that holds `offset`, or of the line before if that has none.
pub fn ending_near(text: &str, offset: usize) -> &'static str {
    let newline = text[offset..].find('\n').map(|at| offset + at).or_else(|| text.rfind('\n'));
    if newline.is_some_and(|at| text[..at].ends_with('\r')) { "\r\n" } else { "\n" }
}

pub fn with_line_feeds(text: &str) -> Arc<str> {
    if memchr::memchr(b'\r', text.as_bytes()).is_some() {
        text.replace("\r\n", "\n").into()
    } else {
        text.into()
    }
}

pub fn with_endings(text: &str, ending: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', ending)
}

/// Returns whether two texts differ only in line endings and the final newline, which editors change on saving.
pub fn same_but_for_endings(one: &str, other: &str) -> bool {
    content(one).lines().eq(content(other).lines())
}

/// Returns the offset at which each line starts, followed by the offset at which the text ends.
pub fn starts(text: &str) -> Vec<usize> {
    let mut starts = vec![0];
    starts.extend(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1));
    if starts.last() != Some(&text.len()) {
        starts.push(text.len());
    }
    starts
}
