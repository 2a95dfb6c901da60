//! This module works out what speaks for and against each place where a habit's rule matches.

use std::ops::Range;

use super::appraisal::Appraisal;
use super::example::Kind;
use super::habit::Habit;
use super::likeness::{MAX_NEIGHBOURS, Spot};
use super::signs::{Sign, Signs};
use super::sites::{Site, touch};
use super::situation::{File, Situation};
use crate::predict::blocks::{function_around, lines_around};
use crate::predict::tokens::{Token, declared_name, line_around, occurrences};

const NEAR_LINES: usize = 8;
const FAR_LINES: usize = 30;
const VERY_FAR_LINES: usize = 100;
const SIMILAR_PERCENT: usize = 70;
const CROWD: usize = 5;

pub struct Judge<'a> {
    pub habit: &'a Habit<'a>,
    pub appraisal: &'a Appraisal,
    pub file: &'a File<'a>,
    pub sites: &'a [Site<'a>],
    pub situation: &'a Situation<'a>,
}

impl Judge<'_> {
    pub fn signs(&self, site: &Site<'_>) -> Signs {
        let mut signs = self.appraisal.signs.clone();
        self.note_likeness(&mut signs, site);
        self.note_names(&mut signs, site);
        self.note_position(&mut signs, site);
        signs
    }

    /// Whether the new text uses a name that is unknown at this place. Reading the function takes a while, so this
    /// is asked only of a place that would otherwise be offered.
    pub fn lacks_a_name(&self, site: &Site<'_>) -> bool {
        let text = self.file.text;
        let names = &self.appraisal.local_names;
        !names.is_empty()
            && function_around(text, site.bytes.start).is_some_and(|function| {
                names.iter().any(|name| occurrences(&text[function.clone()], name).next().is_none())
            })
    }

    /// Whether what the rule would add at `range` is there already.
    pub fn is_done(&self, range: &Range<usize>, new_text: &str) -> bool {
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        let breaks = new_text.matches('\n').count();
        let near = &self.file.text[lines_around(self.file.text, range.start, 2 * breaks, 2 * breaks)];
        let added = &self.habit.latest().example.added;
        let has_names =
            !added.is_empty() && added.iter().all(|word| occurrences(near, word).next().is_some());
        let only_adds = self.habit.latest().example.removed.is_empty();
        has_names
            && only_adds
            && (self.habit.has(Kind::Sibling) || squeezed(near).contains(&squeezed(new_text)))
    }

    fn renames_function(&self) -> bool {
        self.habit.renaming().is_some()
            && self.habit.instances.iter().any(|instance| instance.spot.declares() && instance.spot.role().1)
    }

    fn note_likeness(&self, signs: &mut Signs, site: &Site<'_>) {
        let likeness = site.likeness;
        let near = likeness.neighbours;
        signs.note(Sign::BothSides, near.left.min(near.right) >= 2);
        signs.note(Sign::Copy, near.left.min(near.right) == MAX_NEIGHBOURS);
        signs.note(Sign::NeighbourWord, near.words >= 1);
        signs.note(Sign::NeighbourWords, near.words >= 3);
        signs.note(Sign::SimilarLine, likeness.line >= SIMILAR_PERCENT);
        signs.note(Sign::SameShape, likeness.has_same_shape);
        signs.note(Sign::SameCall, likeness.is_in_same_call);
        signs.note(Sign::OtherZone, !likeness.is_in_same_zone);
        let role = site.spot.role();
        signs.note(
            Sign::OtherRole,
            !signs.has(Sign::Signature)
                && !self.renames_function()
                && self.habit.instances.iter().all(|instance| instance.spot.role() != role),
        );
        let is_telling = |text: &str| text.len() >= 3 && text.contains(char::is_alphabetic);
        signs.note(Sign::Slight, near.words == 0 && !self.habit.rule().literals().any(is_telling));
        if let Some(shared) = self.appraisal.shared {
            let lacks =
                near.left < shared.neighbours.left.min(3) || near.right < shared.neighbours.right.min(3);
            signs.note(Sign::LacksContext, lacks);
            signs.note(Sign::SharedContext, !lacks && shared.neighbours.words > 0);
            let has_other_start = shared.starts_alike && !likeness.starts_alike;
            signs.note(
                Sign::OtherStatement,
                has_other_start || (shared.is_in_same_call && !likeness.is_in_same_call),
            );
        }
    }

    fn note_names(&self, signs: &mut Signs, site: &Site<'_>) {
        let latest = self.habit.latest();
        let line = site.spot.line();
        let added = &latest.example.added;
        let is_in_line = |word: &String| line.iter().any(|token| token.text == word);
        signs.note(Sign::HasNewName, !added.is_empty() && added.iter().all(is_in_line));
        signs.note(
            Sign::OtherScope,
            signs.has(Sign::Signature) && (site.spot.declares() || site.spot.has_keyword_argument()),
        );
        if self.habit.has(Kind::Sibling) {
            let name = self.habit.rule().literals().next().unwrap_or_default();
            let is_plain =
                |token: &Token<'_>| !token.is_word() || [name, "self", "this"].contains(&token.text);
            let row_above = name_above(&site.spot);
            // A line below the name's own declaration is a use of it, and no row of a list.
            let has_same_neighbour =
                row_above.is_some_and(|above| above != name) && row_above == name_above(&latest.spot);
            signs.note(Sign::Row, line.iter().all(is_plain) || has_same_neighbour);
        }
        if let Some(function) =
            self.appraisal.function.as_ref().filter(|_| self.appraisal.is_first_in_function)
        {
            let is_inside = latest.edit.key == self.file.key && function.contains(&site.bytes.start);
            let is_variable = latest.spot.role() == (false, false) && signs.has(Sign::Declaration);
            signs.note(Sign::FirstUseInFunction, is_inside);
            let is_local = latest.spot.role() == (false, false) && self.habit.renaming().is_some();
            let is_something_else = site.spot.role().0 || site.spot.is_label();
            signs.note(Sign::OtherScope, (is_variable && !is_inside) || (is_local && is_something_else));
        }
        // Other types have methods of the same short name, and a method often passes its work on to such a one.
        if self.renames_function()
            && site
                .spot
                .receiver()
                .is_some_and(|receiver| !["self", "this", "Self", "cls"].contains(&receiver))
        {
            let is_in_its_body = latest.edit.key == self.file.key
                && self.appraisal.function.as_ref().is_some_and(|body| body.contains(&site.bytes.start));
            signs.note(Sign::OtherScope, is_in_its_body || !signs.has(Sign::LongWord));
        }
    }

    fn note_position(&self, signs: &mut Signs, site: &Site<'_>) {
        let offset = site.bytes.start;
        let edits = self.situation.edits_in(self.file.key);
        signs.note(Sign::JustWritten, edits.clone().any(|edit| touch(&site.bytes, &edit.written)));
        let equals = self.sites.iter().filter(|other| {
            other.bytes != site.bytes && other.likeness.closeness() + 10 >= site.likeness.closeness()
        });
        signs.note(Sign::Crowded, equals.clone().count() > CROWD);
        let Some(cursor) = self.situation.cursor_in(self.file.key) else {
            return signs.note(Sign::OtherFile, true);
        };

        let between = &self.file.text.as_bytes()[cursor.min(offset)..cursor.max(offset)];
        let lines = memchr::memchr_iter(b'\n', between).take(VERY_FAR_LINES + 1).count();
        signs.note(Sign::Near, lines <= NEAR_LINES);
        signs.note(Sign::Far, lines > FAR_LINES);
        signs.note(Sign::VeryFar, lines > VERY_FAR_LINES);

        let goes_up = self.situation.goes_up();
        let mut starts = edits.map(|edit| edit.written.start);
        signs.note(Sign::Behind, (offset < cursor) != goes_up);
        signs.note(
            Sign::Between,
            starts.clone().any(|start| start < offset) && starts.any(|start| start > offset),
        );
        let places = self.habit.places_in(self.file.key);
        let covered = places.start.min(cursor)..places.end.max(cursor);
        let is_before_start = |other: usize| if goes_up { other > places.end } else { other < places.start };
        let mut others = equals.map(|other| other.bytes.start);
        signs.note(Sign::PassedOver, others.clone().any(|other| covered.contains(&other)));
        signs.note(Sign::StartedLater, others.any(is_before_start));
    }
}

/// Returns the name that the line above declares or sets.
fn name_above<'a>(spot: &Spot<'a>) -> Option<&'a str> {
    declared_name(&spot.tokens[line_around(spot.tokens, spot.range.start.checked_sub(1)?)])
}
