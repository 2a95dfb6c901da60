//! This module cuts a model's answer down to what fits between the text before the cursor and the text after it.

use crate::api::text::is_word_character;
use crate::predict::blocks::{indentation, line_start};
use crate::predict::tokens::{Token, Zone, is_invisible, nesting_of, tokenize};
use crate::providers::MARKERS;

/// An answer is cut after this many bytes, whatever the server was asked for.
const MAX_BYTES: usize = 4_000;
/// A line or a few that come this many times in a row are a loop.
const LOOP_REPEATS: usize = 3;
const MAX_LOOP_LINES: usize = 4;

/// Returns the text to show, which is empty if nothing is worth showing. No argument has `\r\n` but the answer.
pub fn clean(answer: &str, before: &str, after: &str) -> String {
    let answer = answer[..answer.floor_char_boundary(MAX_BYTES)].replace("\r\n", "\n");
    // After a name, `[PREFIX]` is an index and no marker.
    let is_index = |at: usize| {
        answer[at..].starts_with('[') && [before, &answer[..at]].concat().ends_with(is_word_character)
    };
    let marker = MARKERS
        .iter()
        .filter_map(|marker| answer.match_indices(marker).map(|(at, _)| at).find(|at| !is_index(*at)))
        .min();
    let control = answer.find(is_invisible);
    let mut text = &answer[..marker.into_iter().chain(control).min().unwrap_or(answer.len())];

    let (above, line) = before.split_at(line_start(before, before.len()));
    let (rest_of_line, below) = after.split_once('\n').unwrap_or((after, ""));
    text = without_doubled_blanks(text, line);
    if rest_of_line.trim().is_empty() {
        text = without_loop(within_block(text, line, below));
        text = without_lines_below(text, below);
    } else {
        text = before_rest_of_line(text, line, rest_of_line);
    }
    let whole_line = format!("{line}{text}");
    let previous = above.lines().rfind(|previous| !previous.trim().is_empty());
    let repeats_above =
        previous.is_some_and(|previous| previous.trim() == whole_line.trim() && has_words(previous));
    let repeats_below = has_words(text) && below.trim_start().starts_with(whole_line.trim());
    if repeats_above || repeats_below || text.trim().is_empty() {
        return String::new();
    }
    // Only a blank that parts the answer from the rest of the line is of any use.
    if rest_of_line.starts_with(char::is_alphanumeric) { text } else { text.trim_end() }.to_owned()
}

fn has_words(text: &str) -> bool {
    text.contains(char::is_alphanumeric)
}

fn open_brackets(text: &str) -> i32 {
    nesting_of(&tokenize(text, 0..text.len()))
}

/// Models like to start with a blank, because their tokens do.
fn without_doubled_blanks<'a>(text: &'a str, line: &str) -> &'a str {
    if line.trim().is_empty() {
        text.strip_prefix(line).unwrap_or(text)
    } else if line.ends_with(' ') {
        text.trim_start_matches(' ')
    } else {
        text
    }
}

/// In the middle of a line, the answer leaves out the quotes, brackets and words that follow anyway. It has several
/// lines only between brackets that close right after the cursor.
fn before_rest_of_line<'a>(text: &'a str, line: &str, rest_of_line: &str) -> &'a str {
    let rest = rest_of_line.trim();
    let first_line = text.split('\n').next().unwrap_or_default();
    if let Some(quote) = open_quote(line, rest_of_line) {
        let end =
            first_line.match_indices(quote).map(|(at, _)| at).find(|at| !first_line[..*at].ends_with('\\'));
        let inside = &first_line[..end.unwrap_or(first_line.len())];
        return inside.strip_suffix(rest.split(quote).next().unwrap_or_default()).unwrap_or(inside);
    }
    let text = if open_brackets(rest) < 0 && !has_words(rest) && line.trim_end().ends_with(['(', '[', '{']) {
        without_loop(text)
    } else {
        first_line
    };
    let mut depth = 0;
    let closes_outer = |token: &Token<'_>| {
        depth += token.nesting();
        depth < 0
    };
    if open_brackets(rest) < 0
        && let Some(closer) = tokenize(text, 0..text.len()).into_iter().find(closes_outer)
    {
        let inside = &text[..closer.start];
        let rest_inside = rest.split(closer.text).next().unwrap_or_default();
        return inside.strip_suffix(rest_inside).unwrap_or(inside);
    }
    text.trim_end().strip_suffix(rest).filter(|kept| open_brackets(kept) == 0).unwrap_or(text)
}

/// Returns the quote of the string that the cursor is in, if the rest of the line closes it.
fn open_quote(line: &str, rest_of_line: &str) -> Option<char> {
    let whole = format!("{line} _ {rest_of_line}");
    let tokens = tokenize(&whole, 0..whole.len());
    let mut from_cursor = tokens.iter().skip_while(|token| token.start < line.len()).peekable();
    from_cursor.peek().filter(|marker| marker.zone == Zone::String)?;
    from_cursor.find(|token| token.zone == Zone::Code && !token.is_word())?.text.chars().next()
}

/// Stops before the first line that leaves the cursor's block. One that closes a bracket which the text below
/// leaves open is kept.
fn within_block<'a>(text: &'a str, line: &str, below: &str) -> &'a str {
    let mut lines = text.split_inclusive('\n');
    let first = lines.next().unwrap_or_default();
    let first_line = format!("{line}{first}");
    let depth = indentation(&first_line).len();
    let next_below = below.lines().find(|next| !next.trim().is_empty()).unwrap_or_default();
    let mut end = first.len();
    let mut open = open_brackets(&first_line).max(0);
    for next in lines {
        let is_blank = next.trim().is_empty();
        let is_outside = !is_blank && indentation(next).len() < depth;
        let is_there = next.trim_end() == next_below.trim_end();
        // At the top level only a blank line shows where a definition ends.
        let starts_another = depth == 0
            && open <= 0
            && indentation(next).is_empty()
            && !is_blank
            && text[..end].ends_with("\n\n");
        if (is_outside && open <= 0)
            || starts_another
            || (is_there && !is_blank && open_brackets(&text[..end]) <= 0)
        {
            break;
        }
        open += open_brackets(next);
        end += next.len();
    }
    &text[..end]
}

fn without_loop(text: &str) -> &str {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    for start in 0..lines.len() {
        for length in 1..=MAX_LOOP_LINES {
            let Some(run) = lines.get(start..start + LOOP_REPEATS * length) else { break };
            let first = &run[..length];
            let is_same = |chunk: &[&str]| {
                chunk.iter().map(|line| line.trim()).eq(first.iter().map(|line| line.trim()))
            };
            if first.iter().any(|line| has_words(line)) && run.chunks(length).all(is_same) {
                return &text[..lines[..start + length].iter().map(|line| line.len()).sum()];
            }
        }
    }
    text
}

/// Cuts the answer where it goes on with the lines that are below the cursor already.
fn without_lines_below<'a>(text: &'a str, below: &str) -> &'a str {
    let filled = |text: &'a str| text.lines().map(str::trim_end).filter(|line| !line.is_empty());
    for (at, _) in text.match_indices('\n') {
        let mut own = filled(&text[at..]).peekable();
        let mut below = below.lines().map(str::trim_end).filter(|line| !line.is_empty());
        let is_repeat =
            own.peek().is_some() && own.all(|line| below.next().is_some_and(|next| next.starts_with(line)));
        if is_repeat && open_brackets(&text[..at]) <= 0 {
            return &text[..at];
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_cut_to_what_fits_at_the_bar() {
        for (text, answer, shown) in [
            ("x = |\n", " total(a)<|endoftext|>junk", "total(a)"),
            ("x = |\n", "1\r\ny = 2\r\n", "1\ny = 2"),
            ("x = |\n", "\"a\u{1b}[2Jb\"", "\"a"),
            ("x = |\n", " \n\n", ""),
            ("def f():\n    |\n", "    return 1\n\ndef g():\n    pass", "return 1"),
            ("def f(|\n", "a):\n    return a\n\n\ndef g():\n    pass", "a):\n    return a"),
            ("fn f() {\n    |\n}\n", "if a {\n        b();\n    }\n}\n", "if a {\n        b();\n    }"),
            ("fn f() {|\n}\n", "\n    g();\n}\n\nfn h() {}", "\n    g();"),
            ("fn f() |\n\nfn g() {\n}\n", "{\n    h();\n}\n", "{\n    h();\n}"),
            ("f(|)\n", "g(a), b)\nh()", "g(a), b"),
            ("f(|)\n", "g(a)", "g(a)"),
            ("f(|)\n", "a,\n    b)\ng()", "a,\n    b"),
            ("f(a, |\n    b)\n", "c,\n    b)\ng()", "c,"),
            ("if a:|\n    b()\n", " # c\n    b()\n    d()", " # c"),
            ("f(\"|\", 1)\n", "a\\\"b\", 2)", "a\\\"b"),
            ("x = |\n", "routes[PREFIX] + 1\n[SUFFIX]", "routes[PREFIX] + 1"),
            ("x = |\n", "a\u{202e}b", "a"),
            ("f(|);\n", "\")\" + a);", "\")\" + a"),
            ("f(a, |, c)\n", "b, c)", "b"),
            ("let a = |;\n", "b[0];", "b[0]"),
            ("print(\"é|\")\n", "😀\")", "😀"),
            ("a = 1\n|\nb = 2\nc = 3\n", "z = 0\nb = 2\nc =", "z = 0"),
            ("a = 1\n|\nb = 2\n", "b = 2\n", ""),
            ("total += 1\ntot|\n", "al += 1", ""),
            ("|\n", "go()\nstop()\ngo()\nstop()\ngo()\nstop()\ngo", "go()\nstop()"),
        ] {
            let (before, after) = text.split_once('|').unwrap();
            assert_eq!(clean(answer, before, after), shown, "{text:?} {answer:?}");
        }
    }
}
