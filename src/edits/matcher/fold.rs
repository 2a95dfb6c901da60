//! Folding reduces a line to what it says, by taking away spacing and look-alike characters.

use std::sync::LazyLock;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// A word or one mark of punctuation, with the blanks before it.
#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub gap: &'a str,
    pub text: &'a str,
}

/// Returns the ASCII character that `character` looks like, or else `character` itself.
pub fn plain(character: char) -> char {
    match character {
        '\0'..='\x7f' => character,
        '\u{2018}'..='\u{201b}' | '\u{2032}' => '\'',
        '\u{201c}'..='\u{201f}' | '\u{2033}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' | '\u{fe58}' | '\u{fe63}' => '-',
        _ if is_space(character) => ' ',
        _ => character,
    }
}

pub fn is_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{200b}' | '\u{2060}' | '\u{feff}')
}

pub fn is_blank(text: &str) -> bool {
    text.chars().all(is_space)
}

pub fn is_word(character: char) -> bool {
    match character {
        '\0'..='\x7f' => character.is_ascii_alphanumeric() || character == '_',
        _ => character.is_alphanumeric() || is_combining_mark(character),
    }
}

/// Returns whether two characters side by side are parts of one word, number or operator.
pub fn joins(left: char, right: char) -> bool {
    match (plain(left), plain(right)) {
        ('=' | '!' | '<' | '>' | '+' | '-' | '*' | '/' | '%' | '&' | '|' | '^' | ':', '=')
        | ('-' | '=', '>')
        | ('<', '-')
        | ('/', '*')
        | ('*', '/')
        | ('?', '.') => true,
        (one @ ('+' | '-' | '*' | '/' | '&' | '|' | '<' | '>' | ':' | '.' | '?'), other) => one == other,
        (one, other) => is_word(one) && is_word(other),
    }
}

/// Returns whether `left` followed directly by `right` would run two tokens into one.
pub fn run_together(left: &str, right: &str) -> bool {
    left.chars().next_back().zip(right.chars().next()).is_some_and(|(left, right)| joins(left, right))
}

pub fn tokens(line: &str) -> impl Iterator<Item = Token<'_>> {
    let mut rest = line;
    std::iter::from_fn(move || {
        let (gap, body) = rest.split_at(rest.find(|character| !is_space(character))?);
        let length = match body.find(|character| !is_word(character)) {
            _ if body.starts_with("...") => 3,
            Some(0) => body.chars().next()?.len_utf8(),
            end => end.unwrap_or(body.len()),
        };
        let (text, after) = body.split_at(length);
        rest = after;
        Some(Token { gap, text })
    })
}

/// Returns whether the blanks between two characters carry meaning. `Vec<T> = x` is the one common case of an
/// operator's halves meeting by chance, and `" "` is not `""`.
fn needs_gap(left: char, right: char) -> bool {
    let is_blank_string = plain(left) == plain(right) && matches!(plain(left), '"' | '\'');
    is_blank_string || (joins(left, right) && (left, right) != ('>', '='))
}

impl Token<'_> {
    /// Appends the token to a folded text.
    pub fn fold_into(self, folded: &mut String) {
        let edges = folded.chars().next_back().zip(self.text.chars().next());
        if !self.gap.is_empty() && edges.is_some_and(|(left, right)| needs_gap(left, right)) {
            folded.push(' ');
        }
        if self.text.is_ascii() {
            folded.push_str(self.text);
        } else if self.text == "…" {
            folded.push_str("...");
        } else if self.text.starts_with(is_word) {
            folded.extend(self.text.nfd());
        } else {
            folded.extend(self.text.chars().map(plain));
        }
    }
}

/// Returns `line` with plain characters, and with no blanks but those that keep tokens apart.
pub fn fold(line: &str) -> String {
    let mut folded = String::with_capacity(line.len());
    for token in tokens(line) {
        token.fold_into(&mut folded);
    }
    folded
}

/// Appends what `fold` gives, several times faster for ASCII: every line of a file comes here.
pub fn fold_onto(folded: &mut Vec<u8>, line: &str) {
    if !line.is_ascii() {
        return folded.extend(fold(line).bytes());
    }
    /// The entry for each ASCII character has a bit set for each character that needs a gap after it.
    static GAPS: LazyLock<[u128; 128]> = LazyLock::new(|| {
        let bit = |left: u8, right: u8| u128::from(needs_gap(left.into(), right.into())) << right;
        std::array::from_fn(|left| (0..128).map(|right| bit(left as u8, right)).sum())
    });
    let gaps = &*GAPS;
    let line = line.trim_ascii_start().as_bytes();
    let mut length = folded.len();
    let mut last = b' ';
    let mut is_after_gap = false;
    folded.resize(length + line.len(), b' ');
    for &byte in line {
        if matches!(byte, b' ' | b'\t'..=b'\r') {
            is_after_gap = true;
            continue;
        }
        if std::mem::take(&mut is_after_gap) {
            length += (gaps[usize::from(last & 127)] >> (byte & 127)) as usize & 1;
        }
        folded[length] = byte;
        last = byte;
        length += 1;
    }
    folded.truncate(length);
}

/// Returns whether two texts differ in nothing but quotes, dashes, ellipses, kinds of space and composition.
pub fn are_equivalent(one: &str, other: &str) -> bool {
    let one = one.replace('…', "...");
    let other = other.replace('…', "...");
    one.nfd().map(plain).eq(other.nfd().map(plain))
}
