//! This module measures how much two places in code are alike.

use std::ops::Range;

use crate::predict::tokens::{Token, Zone, line_around, opener_before};

/// More neighbours than this say nothing more.
pub const MAX_NEIGHBOURS: usize = 8;
const MAX_LINE_TOKENS: usize = 64;

/// Some tokens, among those of the lines around them. With no tokens, it is a place between two.
#[derive(Clone)]
pub struct Spot<'a> {
    pub tokens: &'a [Token<'a>],
    pub range: Range<usize>,
}

/// How many neighbours are the same on each side of two places, before the first that differs.
#[derive(Clone, Copy, Default)]
pub struct Neighbours {
    pub left: usize,
    pub right: usize,
    /// How many of them are words.
    pub words: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Likeness {
    pub neighbours: Neighbours,
    /// The share of tokens that the two lines have in common, in percent.
    pub line: usize,
    /// Whether the lines differ in nothing but names and what their strings hold.
    pub has_same_shape: bool,
    pub starts_alike: bool,
    pub is_in_same_call: bool,
    pub is_in_same_zone: bool,
}

impl<'a> Spot<'a> {
    pub fn previous(&self) -> Option<&'a Token<'a>> {
        self.tokens[..self.range.start].last()
    }

    pub fn next(&self) -> Option<&'a Token<'a>> {
        self.tokens.get(self.range.end)
    }

    pub fn line(&self) -> &'a [Token<'a>] {
        &self.tokens[line_around(self.tokens, self.range.start)]
    }

    pub fn zone(&self) -> Zone {
        self.tokens.get(self.range.start).map_or(Zone::Code, |token| token.zone)
    }

    /// Returns whether a name here is a member of something, and whether it is called.
    pub fn role(&self) -> (bool, bool) {
        let is_member = self.previous().is_some_and(|token| [".", "->", "::"].contains(&token.text));
        (is_member, self.next().is_some_and(|token| token.text == "("))
    }

    /// Whether a name here is being declared or given a value.
    pub fn declares(&self) -> bool {
        const KEYWORDS: &[&str] = &[
            "let",
            "var",
            "const",
            "local",
            "mut",
            "def",
            "fn",
            "func",
            "function",
            "class",
            "struct",
            "type",
            "interface",
            "enum",
            "define",
        ];
        self.previous().is_some_and(|token| KEYWORDS.contains(&token.text))
            || self.next().is_some_and(|token| ["=", ":=", ":"].contains(&token.text))
    }

    /// Whether a name here labels a value, as that of a keyword argument or a field does, or stands for both.
    pub fn is_label(&self) -> bool {
        let opener = opener_before(self.tokens, self.range.start).map(|at| self.tokens[at].text);
        let previous = self.tokens[..self.range.start]
            .iter()
            .rfind(|token| !token.is_line_break())
            .map(|token| token.text);
        let starts_item = previous == opener || previous == Some(",");
        match (opener, self.next().map(|token| token.text)) {
            (Some("("), Some("=")) | (Some("{"), Some(":" | ",")) => starts_item,
            (Some("{"), Some("}")) => {
                starts_item && self.previous().is_some_and(|token| token.zone == Zone::Code)
            }
            _ => false,
        }
    }

    /// Whether a call here names one of its arguments, so that their order says nothing.
    pub fn has_keyword_argument(&self) -> bool {
        let tokens = &self.tokens[self.range.clone()];
        tokens
            .windows(3)
            .any(|three| ["(", ","].contains(&three[0].text) && three[1].is_word() && three[2].text == "=")
    }

    /// Returns the word of which a name here is a member.
    pub fn receiver(&self) -> Option<&'a str> {
        Some(self.tokens[..self.range.start.checked_sub(1)?].last()?.text).filter(|_| self.role().0)
    }

    /// Returns the name before the innermost bracket that is open here.
    fn call(&self) -> Option<&'a str> {
        let name = self.tokens[..opener_before(self.tokens, self.range.start)?].last()?;
        name.is_word().then_some(name.text)
    }

    pub fn neighbours(&self, other: &Self) -> Neighbours {
        let is_same = |(own, others): &(&Token<'_>, &Token<'_>)| own.is(others.text);
        let left =
            self.tokens[..self.range.start].iter().rev().zip(other.tokens[..other.range.start].iter().rev());
        let right = self.tokens[self.range.end..].iter().zip(&other.tokens[other.range.end..]);
        let mut shared = Neighbours::default();
        for (token, _) in left.take(MAX_NEIGHBOURS).take_while(is_same) {
            shared.left += 1;
            shared.words += usize::from(token.is_word());
        }
        for (token, _) in right.take(MAX_NEIGHBOURS).take_while(is_same) {
            shared.right += 1;
            shared.words += usize::from(token.is_word());
        }
        shared
    }

    pub fn likeness(&self, other: &Self) -> Likeness {
        let (own, others) = (self.line(), other.line());
        Likeness {
            neighbours: self.neighbours(other),
            line: overlap(own, others),
            has_same_shape: own.len() > 2 && shape(own).eq(shape(others)),
            starts_alike: own.first().map(|token| token.text) == others.first().map(|token| token.text),
            is_in_same_call: self.call().is_some_and(|name| other.call() == Some(name)),
            is_in_same_zone: self.zone() == other.zone(),
        }
    }
}

impl Neighbours {
    /// Returns one number by which to tell the closer of two places. Brackets and commas soon stop counting.
    pub fn closeness(&self) -> usize {
        self.left.min(3) + self.right.min(3) + self.words
    }
}

impl Likeness {
    pub fn closeness(&self) -> usize {
        10 * self.neighbours.closeness() + self.line
    }

    /// Returns what holds of both likenesses.
    pub fn and(self, other: Self) -> Self {
        let (own, others) = (self.neighbours, other.neighbours);
        Self {
            neighbours: Neighbours {
                left: own.left.min(others.left),
                right: own.right.min(others.right),
                words: own.words.min(others.words),
            },
            line: self.line.min(other.line),
            has_same_shape: self.has_same_shape && other.has_same_shape,
            starts_alike: self.starts_alike && other.starts_alike,
            is_in_same_call: self.is_in_same_call && other.is_in_same_call,
            is_in_same_zone: self.is_in_same_zone && other.is_in_same_zone,
        }
    }
}

fn shape<'a>(line: &'a [Token<'a>]) -> impl Iterator<Item = &'a str> {
    let code = line.iter().filter(|token| token.zone == Zone::Code);
    code.map(|token| if token.is_word() { "" } else { token.text })
}

fn overlap(these: &[Token<'_>], those: &[Token<'_>]) -> usize {
    let these = &these[..these.len().min(MAX_LINE_TOKENS)];
    let those = &those[..those.len().min(MAX_LINE_TOKENS)];
    let mut is_taken = [false; MAX_LINE_TOKENS];
    let mut shared = 0;
    for token in these {
        if let Some(index) = (0..those.len()).find(|&index| !is_taken[index] && those[index].is(token.text)) {
            is_taken[index] = true;
            shared += 1;
        }
    }
    200 * shared / (these.len() + those.len()).max(1)
}
