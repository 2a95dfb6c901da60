//! This module derives rules from one edit: from the whole of it, from each of its lines, and from each piece.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::entailed;
use super::rule::{Item, Part, Rule, blanks_around};
use crate::predict::blocks::margin_at;
use crate::predict::history::Edit;
use crate::predict::tokens::{Token, Zone, is_word, nesting_of, tokenize};

const MAX_TOKENS: usize = 250;
/// An edit with more pieces is a rewrite, in which the pieces are accidents of the diff.
const MAX_PIECES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// The rule is all that the edit did.
    Whole,
    /// It is one of a few changes that left their lines much as they were.
    Piece,
    /// It renames a word in a rewrite, which may be an accident of the diff.
    Fragment,
    /// It does to a function's calls what the edit did to one of them.
    Arguments,
    /// It does to them what the edit did to the function's parameters.
    Signature,
    /// It removes a line that uses a name whose declaration was removed.
    Leftover,
    /// It does for a new name what a line does for the name beside which that was added.
    Sibling,
}

/// A rule, with the place from which it was derived.
pub struct Example {
    pub rule: Rule,
    /// The tokens of the edit's old text that the pattern matches.
    pub tokens: Range<usize>,
    pub kind: Kind,
    /// The words that the rule removes, and those that it brings in.
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

/// An edit's lines among their neighbours, and what can be learned from them.
pub struct Lesson {
    pub old_text: String,
    pub examples: Vec<Example>,
}

/// Tokens of the old text that have given way to tokens of the new.
#[derive(Clone, PartialEq)]
pub struct Piece {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

pub struct Versions<'a> {
    pub old_text: &'a str,
    pub new_text: &'a str,
    pub old: Vec<Token<'a>>,
    pub new: Vec<Token<'a>>,
}

impl Lesson {
    pub fn of(edit: &Edit) -> Self {
        let whole = |lines: &str| [&edit.above, lines, &edit.below].concat().replace("\r\n", "\n");
        let (old_text, new_text) = (whole(&edit.before), whole(&edit.after));
        let versions = Versions {
            old_text: &old_text,
            new_text: &new_text,
            old: tokenize(&old_text, 0..old_text.len()),
            new: tokenize(&new_text, 0..new_text.len()),
        };
        let examples = versions.examples();
        Self { old_text, examples }
    }
}

impl Versions<'_> {
    fn examples(&self) -> Vec<Example> {
        let blocks = self.changed_blocks();
        if blocks.iter().map(|block| block.old.len().max(block.new.len())).sum::<usize>() > MAX_TOKENS {
            return Vec::new();
        }
        let by_block: Vec<Vec<Piece>> = blocks.iter().map(|block| self.pieces_of(block)).collect();
        let all = by_block.concat();
        let mut groups: Vec<(&[Piece], Kind)> = vec![(&all, Kind::Whole)];
        for (block, pieces) in blocks.iter().zip(&by_block) {
            let changed: usize = pieces.iter().map(|piece| piece.old.len() + piece.new.len()).sum();
            let is_one_line = [&self.old[block.old.clone()], &self.new[block.new.clone()]]
                .iter()
                .all(|tokens| lines_of(tokens).len() == 1);
            let share = if is_one_line { 2 } else { 4 };
            let is_retouch = share * changed <= block.old.len() + block.new.len();
            let kind = if is_retouch { Kind::Piece } else { Kind::Fragment };
            groups.push((pieces, kind));
            if pieces.len() <= MAX_PIECES {
                groups.extend(pieces.windows(2).chain(pieces.windows(1)).map(|pieces| (pieces, kind)));
            }
        }
        let mut examples: Vec<Example> = Vec::new();
        for (pieces, kind) in groups {
            for has_variables in [false, true] {
                let Some(example) = self.example(pieces, has_variables, kind) else { continue };
                if !examples.iter().any(|known| known.rule.is_like(&example.rule)) {
                    examples.push(example);
                }
            }
        }
        for block in &blocks {
            examples.extend(entailed::of(self, block));
        }
        examples
    }

    /// Returns the runs of lines that differ in more than blanks. Lines that were each retouched stand apart.
    fn changed_blocks(&self) -> Vec<Piece> {
        let (old_lines, new_lines) = (lines_of(&self.old), lines_of(&self.new));
        let start_of = |lines: &[Vec<&str>], line: usize| lines[..line].iter().map(Vec::len).sum::<usize>();
        let block = |old: Range<usize>, new: Range<usize>| Piece {
            old: start_of(&old_lines, old.start)..start_of(&old_lines, old.end),
            new: start_of(&new_lines, new.start)..start_of(&new_lines, new.end),
        };
        let mut blocks = Vec::new();
        for Piece { old, new } in diff(&old_lines, &new_lines) {
            if old.len() == new.len() {
                blocks.extend(old.zip(new).map(|(old, new)| block(old..old + 1, new..new + 1)));
            } else {
                blocks.push(block(old, new));
            }
        }
        blocks
    }

    fn pieces_of(&self, block: &Piece) -> Vec<Piece> {
        let mut pieces = diff(&texts(&self.old[block.old.clone()]), &texts(&self.new[block.new.clone()]));
        for Piece { old, new } in &mut pieces {
            *old = old.start + block.old.start..old.end + block.old.start;
            *new = new.start + block.new.start..new.end + block.new.start;
        }
        pieces
    }

    fn example(&self, pieces: &[Piece], has_variables: bool, kind: Kind) -> Option<Example> {
        let (first, last) = (pieces.first()?, pieces.last()?);
        let mut span = Piece { old: first.old.start..last.old.end, new: first.new.start..last.new.end };
        let (old, new) = (&self.old[span.old.clone()], &self.new[span.new.clone()]);
        let is_layout = texts(old).concat().replace('\n', "") == texts(new).concat().replace('\n', "");
        // A piece that opens or closes a bracket would break the code without its partner.
        if is_layout || nesting_of(old) != nesting_of(new) {
            return None;
        }
        let is_rename = matches!((old, new), ([old], [new]) if old.is_word() && new.is_word());
        if kind == Kind::Fragment && !is_rename {
            return None;
        }
        let removed = words_only_in(old, new);
        let added = words_only_in(new, old);
        let variables = if has_variables { self.variables(pieces) } else { Vec::new() };
        // A variable at an end of the pattern needs the neighbouring token to show where it stops.
        if variables.first().is_some_and(|variable| variable.old.start == span.old.start) {
            span.old.start = span.old.start.checked_sub(1)?;
            span.new.start = span.new.start.checked_sub(1)?;
        }
        if variables.last().is_some_and(|variable| variable.old.end == span.old.end) {
            self.old.get(span.old.end).and(self.new.get(span.new.end))?;
            span.old.end += 1;
            span.new.end += 1;
        }
        let rule = self.rule(&span, &variables)?;
        Some(Example { rule, tokens: span.old, kind, removed, added })
    }

    /// Returns what the edit kept among its pieces, or moved from one to another.
    fn variables(&self, pieces: &[Piece]) -> Vec<Variable> {
        let mut variables = Vec::new();
        for (index, piece) in pieces.iter().enumerate() {
            for old in piece.old.clone().filter(|&old| self.old[old].is_word()) {
                let written = pieces.iter().flat_map(|piece| piece.new.clone());
                let is_free = |new: &usize| !variables.iter().any(|known: &Variable| known.new.contains(new));
                if let Some(new) =
                    written.filter(is_free).find(|&new| self.new[new].text == self.old[old].text)
                {
                    variables.push(Variable { item: Item::Word, old: old..old + 1, new: new..new + 1 });
                }
            }
            let Some(next) = pieces.get(index + 1) else { break };
            for kept in expressions(&self.old[piece.old.end..next.old.start]) {
                let old = piece.old.end + kept.start..piece.old.end + kept.end;
                let new = piece.new.end + kept.start..piece.new.end + kept.end;
                variables.push(Variable { item: Item::Expression, old, new });
            }
        }
        variables
    }

    fn rule(&self, span: &Piece, variables: &[Variable]) -> Option<Rule> {
        let mut pattern = Vec::new();
        for index in span.old.clone() {
            match variables.iter().find(|variable| variable.old.contains(&index)) {
                Some(variable) if variable.old.start == index => pattern.push(variable.item.clone()),
                Some(_) => {}
                None => pattern.push(Item::Token(self.old[index].text.to_owned())),
            }
        }

        let (old_before, old_after) = blanks_around(self.old_text, &self.old, &span.old);
        let (new_before, new_after) = blanks_around(self.new_text, &self.new, &span.new);
        let is_same =
            |old: &Range<usize>, new: &Range<usize>| self.old_text[old.clone()] == self.new_text[new.clone()];
        let keeps_before = is_same(&old_before, &new_before);
        // Where tokens only come or only go, one side has a single run of blanks, which can be kept only once.
        let is_shared = span.old.is_empty() || span.new.is_empty();
        let keeps_after = is_same(&old_after, &new_after) && !(is_shared && keeps_before);
        let mut offset = if keeps_before { new_before.end } else { new_before.start };
        let end = if keeps_after { new_after.start } else { new_after.end };

        let margin = margin_at(self.old_text, old_before.end);
        let mut replacement = Vec::new();
        let mut starts_line = !keeps_before && self.new_text[..offset].ends_with('\n');
        let mut in_order: Vec<(usize, &Variable)> = variables.iter().enumerate().collect();
        in_order.sort_by_key(|(_, variable)| variable.new.start);
        for (number, variable) in in_order {
            let text = &self.new_text[offset..self.new[variable.new.start].start];
            push_text(&mut replacement, text, margin, starts_line);
            replacement.push(Part::Variable(number));
            (offset, starts_line) = (self.new[variable.new.end - 1].end, false);
        }
        push_text(&mut replacement, self.new_text.get(offset..end)?, margin, starts_line);
        Some(Rule { pattern, replacement, takes_blanks: (!keeps_before, !keeps_after) })
    }
}

struct Variable {
    item: Item,
    old: Range<usize>,
    new: Range<usize>,
}

/// Adds text to a replacement, with its lines indented relative to `margin`.
fn push_text(replacement: &mut Vec<Part>, text: &str, margin: &str, starts_line: bool) {
    let count = text.split('\n').count();
    for (index, line) in text.split('\n').enumerate() {
        if index > 0 {
            replacement.push(Part::Text("\n".to_owned()));
        }
        let is_blank = line.is_empty() && index + 1 < count;
        match line.strip_prefix(margin).filter(|_| (index > 0 || starts_line) && !is_blank) {
            Some(rest) => replacement.extend([Part::Margin, Part::Text(rest.to_owned())]),
            None => replacement.push(Part::Text(line.to_owned())),
        }
    }
}

/// Returns the runs of these tokens that could each be one argument.
fn expressions(tokens: &[Token<'_>]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = 0;
    while start < tokens.len() {
        let starts_string =
            |index: usize| tokens.get(index + 1).is_some_and(|next| next.zone == Zone::String);
        let mut end = start;
        let mut depth = 0;
        for (index, token) in tokens.iter().enumerate().skip(start) {
            depth += token.nesting();
            let is_level = depth == 0 && token.zone == tokens[start].zone;
            let can_start = index > start || token.is_word() || starts_string(index);
            if !can_start
                || depth < 0
                || token.is_line_break()
                || (is_level && [",", ";"].contains(&token.text))
            {
                break;
            }
            let ends_string = index > start && tokens[index - 1].zone == Zone::String;
            if is_level && (token.is_word() || token.nesting() < 0 || ends_string) {
                end = index + 1;
            }
        }
        if end > start {
            found.push(start..end);
        }
        start = end.max(start + 1);
    }
    found
}

fn diff<T: Eq + std::hash::Hash + Ord>(old: &[T], new: &[T]) -> Vec<Piece> {
    let mut pieces: Vec<Piece> = Vec::new();
    let (mut old_end, mut new_end) = (0, 0);
    let mut follows_change = false;
    for operation in capture_diff_slices(Algorithm::Myers, old, new) {
        let (tag, old, new) = operation.as_tag_tuple();
        let piece = Piece { old: old_end..old_end + old.len(), new: new_end..new_end + new.len() };
        (old_end, new_end) = (piece.old.end, piece.new.end);
        match pieces.last_mut() {
            _ if tag == DiffTag::Equal => {}
            Some(last) if follows_change => (last.old.end, last.new.end) = (old_end, new_end),
            _ => pieces.push(piece),
        }
        follows_change = tag != DiffTag::Equal;
    }
    pieces
}

pub fn texts<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    tokens.iter().map(|token| token.text).collect()
}

fn lines_of<'a>(tokens: &[Token<'a>]) -> Vec<Vec<&'a str>> {
    tokens.split_inclusive(Token::is_line_break).map(texts).collect()
}

fn words_only_in(these: &[Token<'_>], others: &[Token<'_>]) -> Vec<String> {
    let mut words = texts(these);
    words.retain(|word| is_word(word) && !others.iter().any(|other| other.text == *word));
    words.sort_unstable();
    words.dedup();
    words.into_iter().map(str::to_owned).collect()
}
