//! This module derives rules for what an edit entails elsewhere: a changed signature for its calls, a removed
//! declaration for its uses, and a new field for the lines that handle its siblings.

use std::ops::Range;

use super::example::{Example, Kind, Piece, Versions, texts};
use super::rule::{Item, Part, Rule};
use crate::predict::tokens::{LINE_BREAK, Token, Zone, declared_name, line_around, opener_before};

const FUNCTION_WORDS: &[&str] = &["def", "fn", "func", "function"];

pub fn of(versions: &Versions<'_>, block: &Piece) -> Vec<Example> {
    let found = [for_calls(versions, block), for_uses(versions, block), for_siblings(versions, block)];
    found.into_iter().flatten().collect()
}

/// A name with the list in brackets that follows it.
struct Call {
    name: usize,
    arguments: Vec<Range<usize>>,
    end: usize,
}

impl Call {
    fn opening_at(tokens: &[Token<'_>], opener: usize) -> Option<Self> {
        let mut name = opener.checked_sub(1)?;
        if tokens[name].text == "function" && name >= 2 && ["=", ":"].contains(&tokens[name - 1].text) {
            name -= 2;
        }
        let is_name = tokens[name].is_word() && !FUNCTION_WORDS.contains(&tokens[name].text);
        if tokens[opener].text != "(" || !is_name || tokens[name].zone != Zone::Code {
            return None;
        }
        let mut arguments = Vec::new();
        let (mut start, mut depth) = (opener + 1, 0);
        for (index, token) in tokens.iter().enumerate().skip(opener) {
            depth += token.nesting();
            if token.is_line_break() {
                return None;
            }
            if depth == 0 || (depth == 1 && token.text == "," && token.zone == Zone::Code) {
                arguments.extend((start < index).then_some(start..index));
                start = index + 1;
            }
            if depth == 0 {
                return Some(Self { name, arguments, end: index + 1 });
            }
        }
        None
    }

    fn is_declaration(&self, tokens: &[Token<'_>]) -> bool {
        let line = line_around(tokens, self.name);
        let has_keyword = tokens[line.start..self.arguments.first().map_or(self.end, |first| first.start)]
            .iter()
            .any(|token| FUNCTION_WORDS.contains(&token.text));
        let follows_type = tokens[line.start..self.name].last().is_some_and(|last| {
            (last.is_word() || last.text == "*") && !["return", "new", "await", "if"].contains(&last.text)
        });
        has_keyword || follows_type
    }
}

fn for_calls(versions: &Versions<'_>, block: &Piece) -> Option<Example> {
    let (old, new) = (&versions.old, &versions.new);
    let same = old[block.old.clone()]
        .iter()
        .zip(&new[block.new.clone()])
        .take_while(|(old, new)| old.text == new.text)
        .count();
    let opener = opener_before(old, block.old.start + same)?.checked_sub(block.old.start)?;
    let before = Call::opening_at(old, block.old.start + opener)?;
    let after = Call::opening_at(new, block.new.start + opener)?;
    let is_declaration = before.is_declaration(old);
    let is_passed = |tokens: &[Token<'_>], argument: &Range<usize>| {
        !(is_declaration
            && tokens[argument.clone()]
                .last()
                .is_some_and(|last| ["self", "cls", "void"].contains(&last.text)))
    };
    let kept: Vec<Vec<&str>> = before
        .arguments
        .iter()
        .filter(|argument| is_passed(old, argument))
        .map(|argument| texts(&old[argument.clone()]))
        .collect();

    let mut replacement = vec![Part::Text(format!("{}(", old[before.name].text))];
    let mut added = Vec::new();
    let mut numbers = Vec::new();
    for argument in after.arguments.iter().filter(|argument| is_passed(new, argument)) {
        let tokens = &new[argument.clone()];
        if replacement.len() > 1 {
            replacement.push(Part::Text(", ".to_owned()));
        }
        if let Some(number) = kept.iter().position(|known| *known == texts(tokens)) {
            numbers.push(number);
            replacement.push(Part::Variable(number));
            continue;
        }
        let text = if is_declaration {
            parameter_name(
                tokens,
                !new[line_around(new, after.name)].iter().any(|token| FUNCTION_WORDS.contains(&token.text)),
            )?
        } else {
            &versions.new_text[tokens.first()?.start..tokens.last()?.end]
        };
        added.extend(
            tokens
                .iter()
                .filter(|token| token.is_word() && text.contains(token.text))
                .map(|token| token.text.to_owned()),
        );
        replacement.push(Part::Text(text.to_owned()));
    }
    replacement.push(Part::Text(")".to_owned()));
    // An argument that has only been respelt or moved would be changed again in calls that are right already.
    if before.arguments.len() == after.arguments.len() || (!added.is_empty() && numbers.len() < kept.len()) {
        return None;
    }

    let mut pattern = vec![Item::Token(old[before.name].text.to_owned()), Item::Token("(".to_owned())];
    for number in 0..kept.len() {
        pattern.extend((number > 0).then(|| Item::Token(",".to_owned())));
        pattern.push(Item::Expression);
    }
    pattern.push(Item::Token(")".to_owned()));
    Some(Example {
        rule: Rule { pattern, replacement, takes_blanks: (false, false) },
        tokens: before.name..before.end,
        kind: if is_declaration { Kind::Signature } else { Kind::Arguments },
        removed: Vec::new(),
        added,
    })
}

/// Returns the name of a parameter, unless it has a default, so that no call needs it.
fn parameter_name<'a>(tokens: &[Token<'a>], has_type_first: bool) -> Option<&'a str> {
    if tokens.iter().any(|token| ["=", "?", "..."].contains(&token.text)) {
        return None;
    }
    let mut words = tokens
        .iter()
        .take_while(|token| token.text != ":")
        .filter(|token| token.is_word() && token.text != "mut");
    if has_type_first { words.last() } else { words.next() }.map(|word| word.text)
}

fn code_lines<'a, 'b>(tokens: &'b [Token<'a>]) -> impl DoubleEndedIterator<Item = &'b [Token<'a>]> {
    tokens
        .split(Token::is_line_break)
        .filter(|line| line.first().is_some_and(|first| first.zone != Zone::Comment))
}

fn for_uses(versions: &Versions<'_>, block: &Piece) -> Option<Example> {
    let mut lines = code_lines(&versions.old[block.old.clone()]);
    let name = declared_name(lines.next().filter(|_| block.new.is_empty() && lines.next().is_none())?)?;
    Some(Example {
        rule: Rule {
            pattern: vec![Item::LineWith(name.to_owned()), Item::Token(LINE_BREAK.to_owned())],
            replacement: Vec::new(),
            takes_blanks: (true, false),
        },
        tokens: block.old.clone(),
        kind: Kind::Leftover,
        removed: vec![name.to_owned()],
        added: Vec::new(),
    })
}

fn for_siblings(versions: &Versions<'_>, block: &Piece) -> Option<Example> {
    let mut lines = code_lines(&versions.new[block.new.clone()]);
    let line = lines.next().filter(|_| block.old.is_empty() && lines.next().is_none())?;
    let sibling = code_lines(&versions.old[..block.old.start]).next_back()?;
    let (old, new) = (declared_name(sibling)?, declared_name(line)?);
    if old == new {
        return None;
    }
    let renamed = Part::Renamed { old: old.to_owned(), new: new.to_owned() };
    let start = versions.old.iter().position(|token| token.start == sibling[0].start)?;
    Some(Example {
        rule: Rule {
            pattern: vec![Item::LineWith(old.to_owned())],
            replacement: vec![Part::Variable(0), Part::Text("\n".to_owned()), Part::Margin, renamed],
            takes_blanks: (false, false),
        },
        tokens: start..start + sibling.len(),
        kind: Kind::Sibling,
        removed: Vec::new(),
        added: vec![new.to_owned()],
    })
}
