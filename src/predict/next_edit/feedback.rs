//! This module remembers what became of earlier offers.

use std::collections::VecDeque;
use std::path::Path;

use super::Offer;
use super::example::Lesson;
use super::habit::Habit;
use super::rule::Rule;
use super::sites::touch;
use crate::predict::history::{Edit, Splice};

const MAX_REMEMBERED: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Accepted,
    /// The user went on to edit somewhere else.
    Ignored,
    /// The user said no, or accepted it and then undid that.
    Refused,
}

#[derive(Clone, Default)]
pub struct Feedback {
    /// The offers keep their places as the buffers change.
    past: VecDeque<(Offer, Fate)>,
    /// The latest edit that the user undid.
    undone: Option<Edit>,
}

impl Feedback {
    pub fn add(&mut self, offer: Offer, fate: Fate) {
        if self.past.len() == MAX_REMEMBERED {
            self.past.pop_front();
        }
        self.past.push_back((offer, fate));
    }

    pub fn note_undone(&mut self, edit: Edit) {
        for (offer, fate) in &mut self.past {
            if *fate == Fate::Accepted && offer.key == edit.key && touch(&offer.range, &edit.lines) {
                *fate = Fate::Refused;
            }
        }
        self.undone = Some(edit);
    }

    pub fn follow(&mut self, splice: &Splice<'_>) {
        for (offer, _) in
            self.past.iter_mut().filter(|(offer, _)| offer.key.as_os_str() == splice.key.as_os_str())
        {
            offer.range = splice.moved(&offer.range);
        }
    }

    pub fn forget(&mut self, key: &Path) {
        self.past.retain(|(offer, _)| offer.key != key);
    }

    fn with(&self, wanted: Fate) -> impl Iterator<Item = &Offer> {
        self.past.iter().filter(move |(_, fate)| *fate == wanted).map(|(offer, _)| offer)
    }

    /// Whether the user has turned down an offer at this place, by word or by deed.
    pub fn has_seen(&self, offer: &Offer) -> bool {
        let mut turned_down = self.with(Fate::Ignored).chain(self.with(Fate::Refused));
        turned_down.any(|earlier| earlier.key == offer.key && touch(&earlier.range, &offer.range))
    }

    pub(super) fn has_refused(&self, offer: &Offer) -> bool {
        self.with(Fate::Refused)
            .any(|earlier| earlier.key == offer.key && touch(&earlier.range, &offer.range))
    }

    pub(super) fn has_accepted(&self, rule: &Rule) -> bool {
        self.with(Fate::Accepted).any(|offer| offer.rule.as_ref().is_some_and(|taken| taken.is_like(rule)))
    }

    pub(super) fn times_ignored(&self, edit: u64) -> usize {
        self.with(Fate::Ignored).filter(|offer| offer.edit == edit).count()
    }

    /// Drops the habits that the user has turned against, until they make that edit again.
    pub(super) fn weed(&self, habits: &mut Vec<Habit<'_>>) {
        habits.retain(|habit| !self.with(Fate::Refused).any(|offer| offer.edit == habit.latest().edit.id));
        if let Some(undone) = &self.undone {
            let examples = Lesson::of(undone).examples;
            habits.retain(|habit| {
                habit.latest().edit.id > undone.id
                    || !examples.iter().any(|example| example.rule.is_like(habit.rule()))
            });
        }
    }
}
