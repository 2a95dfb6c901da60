//! This module splits code into tokens, in a way that holds for most languages and for half-typed text.

use std::ops::Range;

use crate::api::text::is_word_character;

/// The longest come first.
const OPERATORS: &[&str] = &[
    "===", "!==", "...", "==", "!=", "~=", "<=", ">=", "&&", "||", "->", "=>", "::", ":=", "+=", "-=", "++",
    "--", "//", "/*", "*/", "..",
];

const USUAL_TOKEN_BYTES: usize = 4;

pub const LINE_BREAK: &str = "\n";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Zone {
    Code,
    String,
    Comment,
}

/// A word, an operator, any other character that is not blank, or a line break of either kind.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    pub start: usize,
    pub end: usize,
    pub zone: Zone,
}

impl Token<'_> {
    pub fn is_word(&self) -> bool {
        is_word(self.text)
    }

    /// Most tokens are one byte long, and comparing that first spares a call of `memcmp`.
    #[inline]
    pub fn is(&self, text: &str) -> bool {
        self.text.as_bytes().first() == text.as_bytes().first() && self.text == text
    }

    pub fn is_line_break(&self) -> bool {
        self.text == LINE_BREAK
    }

    /// Returns 1 for a bracket that opens, -1 for one that closes, and otherwise 0.
    pub fn nesting(&self) -> i32 {
        match self.text {
            _ if self.zone == Zone::String => 0,
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }
}

pub fn is_word(text: &str) -> bool {
    text.starts_with(is_word_character)
}

/// Returns the tokens of these whole lines of `text`.
pub fn tokenize(text: &str, lines: Range<usize>) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token<'_>> = Vec::with_capacity(lines.len() / USUAL_TOKEN_BYTES);
    let mut zone = Zone::Code;
    let mut quote = "";
    let mut is_interpolated = false;
    let mut start = lines.start;
    while let Some(first) = text[start..lines.end].chars().next() {
        let rest = &text[start..lines.end];
        if first == ' ' {
            start += rest.bytes().take_while(|&byte| byte == b' ').count();
            continue;
        }
        if matches!(rest.as_bytes(), [b'\n', ..] | [b'\r', b'\n', ..]) {
            let end = start + if first == '\n' { 1 } else { 2 };
            tokens.push(Token { text: LINE_BREAK, start, end, zone: Zone::Code });
            (zone, start) = (Zone::Code, end);
            continue;
        }
        if first.is_whitespace() {
            start += first.len_utf8();
            continue;
        }
        let (token, after) = rest.split_at(token_length(rest, first));
        let previous = tokens.last().map_or(LINE_BREAK, |previous| previous.text);
        let mut own_zone = zone;
        if zone == Zone::Code && starts_comment(token, previous, after) {
            (zone, own_zone) = (Zone::Comment, Zone::Comment);
        } else if zone == Zone::Code && starts_string(token, after) {
            (zone, quote) = (Zone::String, token);
        } else if zone == Zone::String && token == quote && previous != "\\" {
            (zone, own_zone) = (Zone::Code, Zone::Code);
        }
        // The names between braces in a string are mostly those of variables.
        is_interpolated = zone == Zone::String && token != "}" && (is_interpolated || token == "{");
        if is_interpolated && is_word(token) {
            own_zone = Zone::Code;
        }
        tokens.push(Token { text: token, start, end: start + token.len(), zone: own_zone });
        start += token.len();
    }
    tokens
}

fn token_length(rest: &str, first: char) -> usize {
    if is_word_character(first) {
        // Bytes are quicker to go through than characters, and nearly all words are ASCII.
        let ascii = rest.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
        if rest.as_bytes().get(ascii).is_none_or(u8::is_ascii) {
            return ascii;
        }
        return rest.find(|character| !is_word_character(character)).unwrap_or(rest.len());
    }
    let has_same_start = |operator: &&&str| operator.as_bytes().first() == rest.as_bytes().first();
    let may_be_operator = rest.as_bytes().get(1).is_some_and(|second| b"=.&|>:+-/*".contains(second));
    if may_be_operator
        && let Some(operator) =
            OPERATORS.iter().filter(has_same_start).find(|&operator| rest.starts_with(operator))
    {
        return operator.len();
    }
    first.len_utf8()
}

fn starts_comment(token: &str, previous: &str, after: &str) -> bool {
    match token {
        "//" | "/*" => true,
        "#" => after.starts_with(' '),
        "--" => previous == LINE_BREAK || after.starts_with(' '),
        "*" => previous == LINE_BREAK && after.starts_with(' '),
        _ => false,
    }
}

/// A quote that is not closed on its line is an apostrophe, or a lifetime.
fn starts_string(token: &str, after: &str) -> bool {
    let [quote @ (b'"' | b'\'' | b'`')] = *token.as_bytes() else { return false };
    memchr::memchr2(quote, b'\n', after.as_bytes()).is_some_and(|at| after.as_bytes()[at] == quote)
}

/// Returns how many brackets these tokens leave open.
pub fn nesting_of(tokens: &[Token<'_>]) -> i32 {
    tokens.iter().map(Token::nesting).sum()
}

/// Returns the indices of the line that holds the token at `index`, without its line break.
pub fn line_around(tokens: &[Token<'_>], index: usize) -> Range<usize> {
    // Of a line that is longer still, only the part that is near counts.
    const REACH: usize = 200;
    let near = index.saturating_sub(REACH)..(index + REACH).min(tokens.len());
    let start = tokens[near.start..index].iter().rposition(Token::is_line_break).map_or(0, |at| at + 1);
    let end = tokens[index..near.end].iter().position(Token::is_line_break).map_or(near.end, |at| index + at);
    near.start + start..end
}

/// Returns the index of the innermost bracket that is open before the token at `index`.
pub fn opener_before(tokens: &[Token<'_>], index: usize) -> Option<usize> {
    const REACH: usize = 80;
    let mut depth = 0;
    (index.saturating_sub(REACH)..index).rev().find(|&at| {
        depth += tokens[at].nesting();
        depth > 0
    })
}

/// Returns the offsets at which `word` stands in `text` as a whole word.
pub fn occurrences<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    memchr::memmem::find_iter(text.as_bytes(), word).filter(move |&start| {
        !is_word(word)
            || !(text[..start].ends_with(is_word_character) || is_word(&text[start + word.len()..]))
    })
}

/// Returns the name that a line declares or sets, if it looks like such a line.
pub fn declared_name<'a>(line: &[Token<'a>]) -> Option<&'a str> {
    const OTHER_STATEMENTS: &[&str] = &[
        "return", "import", "from", "use", "case", "if", "else", "for", "while", "break", "continue", "end",
    ];
    let line = &line[..line.iter().position(|token| token.zone != Zone::Code).unwrap_or(line.len())];
    let head_length = line.iter().position(|token| ["=", ":=", ":", ";", ",", "("].contains(&token.text));
    let mut words = line[..head_length.unwrap_or(line.len())].iter().filter(|token| token.is_word());
    let name = match head_length {
        _ if OTHER_STATEMENTS.contains(&line.first()?.text) => None,
        Some(length) if line[length].text == "(" => None,
        Some(_) => words.next_back(),
        // Only Go ends a field with no mark, and it puts the name first.
        None => words.next(),
    };
    // A name as short as `i` is too often another variable's as well.
    name.map(|name| name.text).filter(|name| name.len() >= 3)
}

/// Whether the character would make what is shown differ from what is inserted.
pub fn is_invisible(character: char) -> bool {
    (character.is_control() && !"\n\t".contains(character))
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
