//! A rule is a pattern of tokens, and the text that takes its place.

use std::ops::Range;

use crate::edits::lines;
use crate::predict::blocks::margin_at;
use crate::predict::tokens::{Token, Zone, declared_name, line_around, nesting_of, occurrences};

/// No expression that a variable stands for is longer.
const MAX_VARIABLE_TOKENS: usize = 60;

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Token(String),
    /// Any one word. Variables are numbered in the order of the pattern.
    Word,
    /// Any tokens of one line whose brackets are closed, up to the pattern's next token.
    Expression,
    /// A whole line that declares or sets this name, and closes the brackets that it opens.
    LineWith(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(String),
    /// The indentation of the line where the pattern starts.
    Margin,
    Variable(usize),
    /// The first variable, with one word in place of another.
    Renamed {
        old: String,
        new: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// It is empty for a rule that only inserts.
    pub pattern: Vec<Item>,
    pub replacement: Vec<Part>,
    /// Whether the blanks before and after the pattern are replaced too.
    pub takes_blanks: (bool, bool),
}

pub struct Match {
    pub tokens: Range<usize>,
    variables: Vec<Range<usize>>,
}

impl Rule {
    /// Whether two rules make the same change, if perhaps with other blanks.
    pub fn is_like(&self, other: &Self) -> bool {
        self.pattern == other.pattern && self.essence() == other.essence()
    }

    fn essence(&self) -> String {
        let mut essence = String::new();
        for part in &self.replacement {
            match part {
                Part::Text(text) => essence.extend(text.split_whitespace()),
                Part::Variable(number) => essence.push_str(&format!(" {number} ")),
                Part::Renamed { new, .. } => essence.push_str(new),
                Part::Margin => {}
            }
        }
        essence
    }

    pub fn literals(&self) -> impl Iterator<Item = &str> {
        self.pattern.iter().filter_map(|item| match item {
            Item::Token(text) | Item::LineWith(text) => Some(&**text),
            Item::Word | Item::Expression => None,
        })
    }

    /// Returns the part of the replacement that is the same everywhere.
    pub fn new_text(&self) -> String {
        let texts = self.replacement.iter().map(|part| if let Part::Text(text) = part { text } else { "" });
        texts.collect()
    }

    pub fn match_at(&self, tokens: &[Token<'_>], start: usize) -> Option<Match> {
        let mut variables = Vec::new();
        let mut at = start;
        for (index, item) in self.pattern.iter().enumerate() {
            let token = tokens.get(at)?;
            let end = match (item, self.pattern.get(index + 1)) {
                (Item::Token(text), _) if token.is(text) => at + 1,
                (Item::Word, _) if token.is_word() => at + 1,
                (Item::Expression, Some(Item::Token(next))) => expression_end(tokens, at, next)?,
                (Item::LineWith(word), _) => end_of_line_with(tokens, at, word)?,
                _ => return None,
            };
            if !matches!(item, Item::Token(_)) {
                variables.push(token.start..tokens[end - 1].end);
            }
            at = end;
        }
        Some(Match { tokens: start..at, variables })
    }

    /// Returns the bytes of `text` that the match covers, and what the rule puts there.
    pub fn apply(&self, text: &str, tokens: &[Token<'_>], found: &Match) -> (Range<usize>, String) {
        let (before, after) = blanks_around(text, tokens, &found.tokens);
        let start = if self.takes_blanks.0 { before.start } else { before.end };
        let end = if self.takes_blanks.1 { after.end } else { after.start };
        let range = if start <= end {
            start..end
        } else {
            // An insertion has one run of blanks, which stays on one side of it.
            before.end..before.end
        };
        let ending = lines::ending_near(text, range.start);
        let mut result = String::new();
        for part in &self.replacement {
            match part {
                Part::Text(piece) => result.push_str(&lines::with_endings(piece, ending)),
                Part::Margin => result.push_str(margin_at(text, before.end)),
                Part::Renamed { old, new } => {
                    result.push_str(&renamed(&text[found.variables[0].clone()], old, new))
                }
                Part::Variable(number) => result.push_str(&text[found.variables[*number].clone()]),
            }
        }
        (range, result)
    }
}

/// Returns the blanks before and after some tokens. With no tokens, these are the same.
pub fn blanks_around(text: &str, tokens: &[Token<'_>], range: &Range<usize>) -> (Range<usize>, Range<usize>) {
    let before = |index: usize| {
        let end =
            tokens.get(index).map_or_else(|| tokens.last().map_or(0, |last| last.end), |token| token.start);
        text[..end].trim_end_matches([' ', '\t']).len()..end
    };
    (before(range.start), before(range.end))
}

fn expression_end(tokens: &[Token<'_>], start: usize, next: &str) -> Option<usize> {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate().skip(start).take(MAX_VARIABLE_TOKENS) {
        let is_level = depth == 0 && (token.zone == tokens[start].zone || token.zone == Zone::Comment);
        if is_level && index > start && token.is(next) {
            return Some(index);
        }
        depth += token.nesting();
        if depth < 0 || token.is_line_break() || (is_level && [",", ";"].contains(&token.text)) {
            return None;
        }
    }
    None
}

fn end_of_line_with(tokens: &[Token<'_>], start: usize, word: &str) -> Option<usize> {
    if !tokens[..start].last()?.is_line_break() {
        return None;
    }
    let line = &tokens[line_around(tokens, start)];
    (nesting_of(line) == 0 && declared_name(line) == Some(word)).then_some(start + line.len())
}

fn renamed(text: &str, old: &str, new: &str) -> String {
    let mut result = String::new();
    let mut copied = 0;
    for start in occurrences(text, old) {
        result.push_str(&text[copied..start]);
        result.push_str(new);
        copied = start + old.len();
    }
    result + &text[copied..]
}
