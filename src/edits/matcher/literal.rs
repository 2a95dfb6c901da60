//! Matches that need no interpreting: the same characters, but perhaps for line endings.

use super::fold::{self, is_blank, is_word};
use super::indentation::{columns, continues_too_shallow};
use super::passage::{Passage, indent_of};

/// Whether the match at `start` stops inside a word, number or operator that the edit changes, as
/// `limit = 1` does in `limit = 10`. The model cannot have seen that text.
pub fn changes_a_cut_token(text: &str, start: usize, old: &str, new: &str) -> bool {
    // A bare piece of a word is meant as one, and some scripts have no spaces between words.
    let cuts = |at: usize| {
        let bytes = text.as_bytes();
        at > 0
            && at < text.len()
            && bytes[at - 1..=at].is_ascii()
            && fold::run_together(&text[..at], &text[at..])
    };
    let (first, last) = (fold::tokens(old).next(), fold::tokens(old).last());
    let is_bare_word = old.chars().all(is_word) && !old.chars().all(|digit| digit.is_ascii_digit());
    let new_last = fold::tokens(new).last();
    !is_bare_word
        && ((cuts(start)
            && first.map(|token| token.text) != fold::tokens(new).next().map(|token| token.text))
            || (cuts(start + old.len()) && last.map(|token| token.text) != new_last.map(|token| token.text)))
}

/// Whether a match of one whole line but for its indentation was plainly dedented along with its
/// replacement, whose further lines would break the block if they went in as they are.
pub fn is_dedented(text: &str, start: usize, old: &str, new: &str) -> bool {
    let head = text[..start].rsplit('\n').next().unwrap_or_default();
    let (copy, new) = (Passage::new(old), Passage::new(new));
    let ([row], [first, second, ..], Some(last)) = (&copy.rows[..], &new.rows[..], new.rows.last()) else {
        return false;
    };
    let mut following = text[start + old.trim_end().len()..].split('\n');
    let is_whole_line = !head.is_empty() && is_blank(head) && following.next().is_some_and(is_blank);
    let indent = format!("{head}{}", row.indent);
    let opens_string = ['"', '\'', '`'].into_iter().any(|quote| first.body.matches(quote).count() % 2 == 1);
    if !is_whole_line || !copy.before.is_empty() || opens_string || !continues_too_shallow(&new, &indent) {
        return false;
    }
    let next = following.find(|line| !is_blank(line)).map_or(0, |line| columns(indent_of(line), 4));
    let strands_next_line =
        next >= columns(&indent, 4) && columns(last.indent, 4) < next && !last.opens_block();
    let stays_level = !row.indent.is_empty() && second.indent == row.indent;
    strands_next_line || stays_level || (first.opens_block() && second.indent.len() > first.indent.len())
}
