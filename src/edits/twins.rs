//! A diff can pair a line with its twin, such as the last line of a deleted function with that of the function
//! above. This module tells from the surrounding lines whether that may have happened.

use std::ops::Range;

use super::lines;

/// How many lines on each side are compared.
const MAX_CONTEXT: usize = 50;

/// Some lines of a text, which is given as all its lines.
#[derive(Clone, Copy)]
pub(super) struct Passage<'a> {
    pub text: &'a [&'a str],
    pub start: usize,
    pub length: usize,
}

/// How many lines two passages have in common, directly above them and directly below.
#[derive(Clone, Copy, PartialEq)]
struct Context {
    above: usize,
    below: usize,
}

impl Passage<'_> {
    /// Returns whether a copy of this passage that overlaps `changed`, in the same text, fits the surroundings of
    /// `partner` as well as this one does.
    pub fn has_twin_in(self, changed: &Range<usize>, partner: Passage<'_>) -> bool {
        if changed.is_empty() {
            return false;
        }
        let first = (changed.start + 1).saturating_sub(self.length);
        (first..changed.end).filter(|&start| start != self.start).any(|start| {
            let twin = Self { start, ..self };
            twin.has_lines_of(partner) && twin.rivals(self, partner)
        })
    }

    pub fn has_lines_of(self, other: Passage<'_>) -> bool {
        let Some(own) = self.text.get(self.start..self.start + self.length) else { return false };
        let others = other.text.iter().skip(other.start);
        own.iter().zip(others).all(|(one, other)| lines::content(one) == lines::content(other))
    }

    /// The paragraph decides first, since the lines beyond it fit a deleted neighbour just as well.
    fn rivals(self, other: Passage<'_>, partner: Passage<'_>) -> bool {
        for is_within_paragraph in [true, false] {
            let own = self.context_with(partner, is_within_paragraph);
            let others = other.context_with(partner, is_within_paragraph);
            if own != others {
                return own.above > others.above || own.below > others.below;
            }
        }
        true
    }

    fn context_with(self, other: Passage<'_>, is_within_paragraph: bool) -> Context {
        let is_shared = |(one, other): &(&&str, &&str)| {
            lines::content(one) == lines::content(other) && !(is_within_paragraph && one.trim().is_empty())
        };
        let above = self.text[..self.start].iter().rev().zip(other.text[..other.start].iter().rev());
        let below =
            self.text[self.start + self.length..].iter().zip(&other.text[other.start + other.length..]);
        Context {
            above: above.take(MAX_CONTEXT).take_while(is_shared).count(),
            below: below.take(MAX_CONTEXT).take_while(is_shared).count(),
        }
    }
}
