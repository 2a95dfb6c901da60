//! The levels for a copy that has the file's words in another layout: indented unevenly, wrapped differently, or with
//! other quotes. Any of that can have a meaning, so the parser has the last word, twice. The file must mean the same
//! with the copy in its place. And the result must mean the same as the file with the model's own new text in it.

mod alignment;
mod rebuilding;

use std::ops::Range;

use self::alignment::Alignment;
use self::rebuilding::{Indentation, Rebuilder};
use super::grammar::{Grammar, Part};
use super::indentation::{Style, Translation};
use super::level::Level;
use super::passage::Passage;
use super::readings::Reading;
use super::search::{Folded, occurrences};
use crate::edits::patch::Change;

/// Each place costs several parses of the file.
pub const MAX_PLACES: usize = 8;

/// A text with no white space and no commas, and with one kind of quote. Every match is a match in this.
pub struct Flat {
    text: String,
    /// Where each line of the folded text starts in `text`, followed by where the last one ends.
    starts: Vec<usize>,
}

impl Flat {
    pub fn of(folded: &Folded<'_>) -> Self {
        let mut text = Vec::with_capacity(folded.text.len());
        let mut starts = vec![0];
        for &byte in folded.text.as_bytes() {
            match byte {
                b'\n' => starts.push(text.len()),
                b' ' | b',' => {}
                b'\'' => text.push(b'"'),
                _ => text.push(byte),
            }
        }
        starts.push(text.len());
        Self { text: String::from_utf8(text).expect("only ASCII was changed"), starts }
    }

    /// Returns the ranges of whole lines in the file that have the words of `copy`.
    pub fn places_of(&self, copy: &str, file: &Folded<'_>) -> Vec<Range<usize>> {
        let needle = Self::of(&Folded::new(copy)).text;
        let starts = if needle.is_empty() { Vec::new() } else { occurrences(&self.text, &needle) };
        let lines_at = |start: usize| {
            let first = self.starts.binary_search(&start).ok()?;
            let last = self.starts.binary_search(&(start + needle.len())).ok()? - 1;
            Some(file.lines[first].in_source.start..file.lines[last].in_source.end)
        };
        starts.into_iter().filter_map(lines_at).collect()
    }
}

/// What became of one place.
pub enum Outcome {
    /// The place does not say what the copy says.
    Different,
    /// The place matches, but the change cannot be made there with certainty.
    Unsafe,
    Changed(Change, Level),
}

pub struct Relayout<'a> {
    pub text: &'a str,
    pub grammar: &'a dyn Grammar,
    pub style: Style,
    /// The grammar's digest of `text`.
    pub meaning: u64,
}

impl Relayout<'_> {
    pub fn change_at(&self, place: Range<usize>, reading: &Reading) -> Outcome {
        let old = Passage::new(&reading.old);
        let new = Passage::new(&reading.new);
        let file = Passage::new(&self.text[place.clone()]);
        let Some(alignment) = Alignment::of(&old, &file) else { return Outcome::Different };
        let first_word = place.start + file.rows[0].indent.len();
        if self.grammar.parts_at(self.text, &[first_word]).is_none_or(|parts| parts == [Part::Error]) {
            return Outcome::Different;
        }
        let meaning_with = |passage: &str| {
            self.grammar.meaning_of(&[&self.text[..place.start], passage, &self.text[place.end..]].concat())
        };
        // The copy may start at its first word, or be shifted as a whole.
        let first_indents = [(old.rows[0].indent, file.rows[0].indent)];
        let shift = Translation::explaining(&first_indents, [&old, &new], self.style);
        let placed = |copy: &Passage<'_>, shift| Indentation::AsCopied(shift).place(copy, &old, &file);
        let Some(shift) =
            [None, shift].into_iter().find(|&shift| meaning_with(&placed(&old, shift)) == Some(self.meaning))
        else {
            return Outcome::Different;
        };
        let rebuilder = Rebuilder::new(&old, &new, &file, &alignment, self.style);
        if !rebuilder.keeps_all(&alignment.rows_with_other_quotes) {
            return Outcome::Unsafe;
        }
        if new.rows.is_empty() {
            let end = (place.end + 1).min(self.text.len());
            return Outcome::Changed(
                Change { range: place.start..end, text: String::new() },
                alignment.level(),
            );
        }
        let Some(meant) = meaning_with(&placed(&new, shift)) else { return Outcome::Unsafe };
        for keeps_wrapping in [true, false] {
            for indentation in [Indentation::ByStructure, Indentation::AsCopied(shift)] {
                let text = rebuilder.build(indentation, keeps_wrapping);
                // An edit of nothing but layout must not pass for one that is in place already.
                let is_lost = text == self.text[place.clone()] && text != placed(&new, shift);
                if !is_lost && meaning_with(&text) == Some(meant) {
                    return Outcome::Changed(Change { range: place, text }, alignment.level());
                }
            }
        }
        Outcome::Unsafe
    }
}
