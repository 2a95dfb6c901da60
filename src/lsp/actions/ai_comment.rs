//! This module finds requests that are written in the code, such as `// ai: handle the empty list`.

use std::ops::RangeInclusive;

use ropey::Rope;

const OPENERS: &[&str] = &["<!--", "//", "/*", "(*", "--", "#", ";", "%", "*"];
const CLOSERS: &[&str] = &["-->", "*/", "*)"];
const MAX_COMMENT_LINES: usize = 20;
const MAX_SEARCHED_LINES: usize = 2_000;
const MAX_LINE_BYTES: usize = 4_000;

#[derive(Debug, PartialEq)]
pub struct AiComment {
    pub request: String,
    pub lines: RangeInclusive<usize>,
}

/// Returns the `ai:` comments that touch `lines`.
pub fn within(rope: &Rope, lines: &RangeInclusive<usize>) -> Vec<AiComment> {
    let candidates =
        (lines.start().saturating_sub(MAX_COMMENT_LINES)..=*lines.end()).take(MAX_SEARCHED_LINES);
    candidates
        .filter_map(|row| starting_at(rope, row))
        .filter(|comment| comment.lines.end() >= lines.start())
        .collect()
}

fn starting_at(rope: &Rope, row: usize) -> Option<AiComment> {
    let line_at =
        |row: usize| rope.get_line(row).filter(|line| line.len_bytes() <= MAX_LINE_BYTES).map(String::from);
    let line = line_at(row)?;
    let (lead, request) = split(&line)?;
    let mut comment = AiComment { request: request.to_owned(), lines: row..=row };

    // A comment that has its lines to itself goes on for as long as they start the same way.
    let has_own_line = !lead.contains(char::is_alphanumeric);
    if has_own_line {
        for next_row in row + 1..row + MAX_COMMENT_LINES {
            let Some(next) = line_at(next_row) else { break };
            let Some(rest) = next.strip_prefix(lead) else { break };
            let more = body(rest);
            if !rest.starts_with(' ') || split(&next).is_some() || more.is_empty() {
                break;
            }
            comment.request = format!("{} {more}", comment.request);
            comment.lines = row..=next_row;
        }
    }
    if comment.request.trim().is_empty() { None } else { Some(comment) }
}

/// Splits a line into the part up to and including the comment's opener, and the request.
fn split(line: &str) -> Option<(&str, &str)> {
    line.to_ascii_lowercase().match_indices("ai:").find_map(|(at, marker)| {
        let lead = line[..at].trim_end();
        OPENERS.iter().any(|opener| lead.ends_with(opener)).then(|| (lead, body(&line[at + marker.len()..])))
    })
}

fn body(text: &str) -> &str {
    CLOSERS.iter().fold(text.trim(), |text, closer| text.trim_end_matches(closer)).trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(text: &str, line: usize, expected: Option<(&str, RangeInclusive<usize>)>) {
        let expected = expected.map(|(request, lines)| AiComment { request: request.to_owned(), lines });
        assert_eq!(within(&text.into(), &(line..=line)).pop(), expected, "{text}");
    }

    #[test]
    fn finds_the_request_in_any_comment_style() {
        check("x = 1  # AI: name it\r\n# other\r\n", 0, Some(("name it", 0..=0)));
        check("<!-- ai: translate -->", 0, Some(("translate", 0..=0)));
        check("a\n  // ai: sort these\n  // by name\n  b\n", 2, Some(("sort these by name", 1..=2)));
        check("// ai: one\nb\n", 1, None);
        check("let samurai: u8; // mumbai: x\n", 0, None);
        check("-- ai:\n", 0, None);
    }
}
