//! The ways to read a call whose text may be wrapped in line numbers or escapes.

use super::fold::{is_blank, is_word};
use super::level::Level;

pub struct Reading {
    pub old: String,
    pub new: String,
    pub level: Level,
    /// Whether only whole lines may match. A numbered line is always a whole line.
    pub whole_lines_only: bool,
    /// Whether the text itself suggests this reading, without a match to confirm it.
    pub is_likely: bool,
    /// What the syntax must show at a match, for the reading to hold.
    pub evidence: Option<Evidence>,
}

#[derive(Clone)]
pub enum Evidence {
    /// These characters were sent as entities. Each comes with how many of its kind are before it in the old text.
    Entities {
        decoded: Vec<(char, usize)>,
        were_all_escaped: bool,
        /// The characters of the new text that must turn out to be punctuation.
        doubtful: Vec<(char, usize)>,
    },
    /// These escapes were sent as the characters that they stand for.
    Escapes(Vec<String>),
}

/// Returns the readings from strict to loose, starting with the text as it came.
pub fn of(old: &str, new: &str) -> Vec<Reading> {
    let reading = |old: String, new: String, level, is_likely| Reading {
        old,
        new,
        level,
        whole_lines_only: false,
        is_likely,
        evidence: None,
    };
    let mut plain = vec![reading(old.to_owned(), new.to_owned(), Level::Exact, true)];
    if old.contains('\\') {
        let is_one_line = !old.contains('\n');
        let both = |text: &str| line_breaks_outside_quotes(&quotes(text)?);
        for unescape in [as_json, line_breaks_outside_quotes, line_breaks, quotes, both, code_points] {
            let Some(unescaped) = unescape(old).filter(|text| plain.iter().all(|known| known.old != *text))
            else {
                continue;
            };
            // A replacement with real line breaks was not escaped along with its original.
            let is_escaped = !(is_one_line && new.contains('\n'));
            let Some(new) = (if is_escaped { unescape(new) } else { Some(new.to_owned()) }) else { continue };
            let is_likely = is_one_line && line_breaks_outside_quotes(old).is_some_and(|text| text != old);
            plain.push(reading(unescaped, new, Level::Escapes, is_likely && plain.len() == 1));
        }
    }
    let mut readings = Vec::new();
    for reading in plain {
        let numbered = without_numbers(&reading);
        readings.push(reading);
        if let Some(numbered) = numbered {
            readings.push(numbered);
        }
    }
    readings
}

/// Unescapes text that went through a JSON encoder twice. An escaped quote or backslash is the evidence.
fn as_json(text: &str) -> Option<String> {
    let unescaped: String = serde_json::from_str(&format!("\"{}\"", text.replace('\t', "\\t"))).ok()?;
    let is_evident = text.contains("\\\"") || text.contains("\\\\") || text.contains("\\u");
    if is_evident { Some(unescaped.replace("\r\n", "\n")) } else { line_breaks_outside_quotes(text) }
}

/// Unescapes line breaks and tabs outside string literals. Where only the layout was escaped, a `\n` in a string
/// literal belongs to the code.
fn line_breaks_outside_quotes(text: &str) -> Option<String> {
    const LONGEST_LITERAL: usize = 200;
    unescape_layout(text, |line, rest| {
        // A quote that nothing closes is an apostrophe or a mark for inches.
        let Some(quote) = open_quote(line) else { return false };
        let Some((inside, after)) = rest.split_once(quote) else { return false };
        quote == '"' || (inside.len() < LONGEST_LITERAL && !after.starts_with(is_word))
    })
}

/// Returns the quote of the one-line string literal that `line` ends inside, if there is one.
pub fn open_quote(line: &str) -> Option<char> {
    let line = line.replace("\\\\", "").replace("\\\"", "").replace("\\'", "");
    let line = line.replace(&"\"".repeat(3), "").replace(&"'".repeat(3), "");
    let mut open = None;
    for (at, quote) in line.char_indices().filter(|(_, mark)| matches!(mark, '"' | '\'')) {
        let word = line[..at].rsplit(|character| !is_word(character)).next().unwrap_or_default();
        let is_prefix = word.len() <= 2 && word.chars().all(|letter| "rbfucRBFUL".contains(letter));
        let is_lifetime = quote == '\'' && line[..at].ends_with(['&', '<']);
        if open == Some(quote) {
            open = None;
        } else if open.is_none() && is_prefix && !is_lifetime {
            open = Some(quote);
        }
    }
    open
}

/// Decodes escapes such as `\u00e9`, for a text in which nothing else was escaped.
fn code_points(text: &str) -> Option<String> {
    let mut result = String::new();
    let mut rest = text;
    while let Some(at) = rest.find("\\u") {
        let decode = |length: usize| {
            let decoded: char = serde_json::from_str(&format!("\"{}\"", rest.get(at..at + length)?)).ok()?;
            (!decoded.is_ascii()).then_some((decoded, length))
        };
        let (character, length) = decode(6).or_else(|| decode(12)).unwrap_or(('\\', 1));
        result.push_str(&rest[..at]);
        result.push(character);
        rest = &rest[at + length..];
    }
    Some(result + rest)
}

fn line_breaks(text: &str) -> Option<String> {
    unescape_layout(text, |_, _| false)
}

fn quotes(text: &str) -> Option<String> {
    Some(text.replace("\\\"", "\"").replace("\\'", "'").replace("\\`", "`"))
}

/// Unescapes the line breaks and tabs in a text of one line, except where `is_literal` says that they are in a string
/// literal. `is_literal` sees the line up to an escape and the text after it.
fn unescape_layout(text: &str, is_literal: impl Fn(&str, &str) -> bool) -> Option<String> {
    const LONGEST_LINE: usize = 2_000;
    if text.contains('\n') {
        return None;
    }
    let mut result = String::new();
    let mut line_start = 0;
    let mut rest = text;
    while let Some((before, escape)) = rest.split_once('\\') {
        result.push_str(before);
        let layout = [("r\\n", '\n'), ("n", '\n'), ("t", '\t')]
            .into_iter()
            .find_map(|(name, character)| Some((character, escape.strip_prefix(name)?)));
        let line = &result[line_start..];
        match layout.filter(|(_, after)| line.len() > LONGEST_LINE || !is_literal(line, after)) {
            Some((character, after)) => {
                result.push(character);
                if character == '\n' {
                    line_start = result.len();
                }
                rest = after;
            }
            None => {
                result.push('\\');
                rest = escape;
            }
        }
    }
    Some(result + rest)
}

struct Numbered<'a> {
    number: usize,
    /// The character after the number, which is `None` on a blank line that has lost it.
    separator: Option<char>,
    rest: &'a str,
}

/// Parses a line that starts with a number, such as `   12<tab>`, `12: `, `L12 | ` or `src/a.rs:12:`.
fn numbered(line: &str) -> Option<Numbered<'_>> {
    let parse = |line| -> Option<Numbered<'_>> {
        let line = str::trim_start_matches(line, [' ', 'L']);
        let (digits, after) =
            line.split_at(line.find(|digit: char| !digit.is_ascii_digit()).unwrap_or(line.len()));
        let after = after.strip_prefix(' ').filter(|bar| bar.starts_with(['|', '│'])).unwrap_or(after);
        let mut rest = after.chars();
        // grep marks the lines around a match with a dash.
        let separator = rest.next().map(|separator| if separator == '-' { ':' } else { separator });
        let is_known = separator.is_none_or(|separator| "\t:|│→ ".contains(separator));
        Some(Numbered { number: digits.parse().ok().filter(|_| is_known)?, separator, rest: rest.as_str() })
    };
    parse(line).or_else(|| {
        let (path, rest) = line.split_once(':')?;
        parse(rest).filter(|found| found.separator == Some(':') && path.contains('.'))
    })
}

fn without_numbers(reading: &Reading) -> Option<Reading> {
    let mut lines = reading.old.split('\n').filter(|line| !is_blank(line)).map(numbered).peekable();
    // A copy that starts at its first word has left that line's number behind.
    let starts_bare = lines.next_if(Option::is_none).is_some();
    let lines: Vec<Numbered<'_>> = lines.collect::<Option<_>>()?;
    let separator = lines.iter().find_map(|line| line.separator)?;
    let is_ours = |line: &Numbered<'_>| line.separator.is_none_or(|other| other == separator);
    let count_up =
        lines.windows(2).all(|pair| matches!(pair[1].number.checked_sub(pair[0].number), Some(1..=3)));
    if !count_up
        || !lines.iter().all(is_ours)
        || (separator == ' ' && lines.len() < 2)
        || (starts_bare && " :".contains(separator))
    {
        return None;
    }
    // Indentation is nearly always even, so an odd space belongs to the separator.
    let spaces = |line: &Numbered<'_>| line.rest.len() - line.rest.trim_start_matches(' ').len();
    let least_spaces = lines.iter().filter(|line| !is_blank(line.rest)).map(spaces).min()?;
    let is_padded = separator != '\t' && least_spaces % 2 == 1;
    let last = lines.last()?.number.saturating_add(reading.new.lines().count());
    let plausible = lines.first()?.number.saturating_sub(starts_bare.into())..=last;

    let strip = |text: &str| {
        let strip_line = |line| match numbered(line) {
            Some(found) if is_ours(&found) && plausible.contains(&found.number) => {
                found.rest.strip_prefix(' ').filter(|_| is_padded).unwrap_or(found.rest)
            }
            _ => line,
        };
        text.split('\n').map(strip_line).collect::<Vec<_>>().join("\n")
    };
    // A number in a replacement that has no others is code, such as a key in a table.
    let numbers: Vec<usize> =
        reading.new.split('\n').filter_map(numbered).filter(is_ours).map(|line| line.number).collect();
    let is_new_numbered = 3 * numbers.len() >= reading.new.lines().count().min(3 * lines.len())
        && numbers.first().is_some_and(|first| plausible.contains(first));
    Some(Reading {
        old: strip(&reading.old),
        new: if is_new_numbered { strip(&reading.new) } else { reading.new.clone() },
        level: reading.level.max(Level::LineNumbers),
        whole_lines_only: true,
        is_likely: reading.is_likely,
        evidence: None,
    })
}
