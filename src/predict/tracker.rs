//! The tracker follows every change to the buffers: what the user edits, and what becomes of the offer that stands.

use std::path::Path;
use std::time::{Duration, Instant};

use super::history::{History, Splice};
use super::next_edit::{Fate, Feedback, Offer};
use crate::api::text::is_word_character;

/// A replacement of more text than this is not compared with what it replaced.
const MAX_COMPARED_BYTES: usize = 4_096;
/// Nobody goes from one place to another and types there in less time.
const BURST_TIME: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Author {
    User,
    /// The agent, a formatter, or a reload.
    Other,
}

#[derive(Default)]
pub struct Tracker {
    pub history: History,
    pub feedback: Feedback,
    /// The offer that the user may be looking at. Any change of theirs, or in its file, takes it away.
    pub standing: Option<Offer>,
    /// This number changes whenever the next edit may have.
    pub revision: u64,
    /// This number changes whenever another offer comes to stand.
    pub serial: u64,
    /// The id of the latest edit that the agent was asked to finish.
    pub finished: u64,
    /// When and where the latest change came, unless the editor has asked for a next edit since.
    pub last_change: Option<(Instant, usize)>,
}

impl Tracker {
    pub fn note(&mut self, splice: &Splice<'_>, author: Author) {
        self.revision += 1;
        let standing = self.standing.take_if(|offer| author == Author::User || offer.key == splice.key);
        // A deletion or a single letter comes just the same when it is typed.
        let is_taken = splice.text.chars().nth(1).is_some()
            && standing.as_ref().is_some_and(|offer| makes(splice, offer));
        let is_in_burst = self.is_in_burst(splice);
        if is_in_burst {
            self.history.forget_latest_if(|edit| sorted_words(&edit.before) == sorted_words(&edit.after));
        }
        self.last_change = Some((Instant::now(), splice.start));
        if author == Author::Other || is_in_burst || (!is_taken && is_reformatting(splice)) {
            self.history.forget_unfinished(splice);
            self.history.follow(splice);
            return self.feedback.follow(splice);
        }
        if let Some(offer) = standing {
            // A user who is still at the same edit, or has begun this one by hand, has not passed the offer over.
            let is_on_it = offer.key == splice.key && splice.is_in_lines_of(&offer.range);
            if is_taken {
                self.feedback.add(offer, Fate::Accepted);
                self.history.end_edit();
            } else if !is_on_it && !self.history.continues(splice) {
                self.feedback.add(offer, Fate::Ignored);
            }
        }
        let undone = self.history.record(splice);
        self.feedback.follow(splice);
        if let Some(edit) = undone {
            self.feedback.note_undone(edit);
        }
    }

    /// Neovim reports a formatter's changes one by one, from the bottom up. They leave the words as they are.
    fn is_in_burst(&self, splice: &Splice<'_>) -> bool {
        self.last_change.is_some_and(|(time, start)| time.elapsed() < BURST_TIME && splice.end <= start)
            && !self.history.continues(splice)
            && kept_words(splice).is_some()
    }

    pub fn refuse(&mut self) {
        self.revision += 1;
        if let Some(offer) = self.standing.take() {
            self.feedback.add(offer, Fate::Refused);
        }
    }

    pub fn forget(&mut self, key: &Path) {
        self.revision += 1;
        self.standing.take_if(|offer| offer.key == key);
        self.history.forget(key);
        self.feedback.forget(key);
    }
}

/// Whether the change gives the same text as the offer. Editors may report it with other bounds.
fn makes(splice: &Splice<'_>, offer: &Offer) -> bool {
    let start = splice.start.min(offer.range.start);
    let end = splice.end.max(offer.range.end);
    if offer.key != splice.key || end - start > MAX_COMPARED_BYTES {
        return false;
    }
    let Some(old) = splice.rope.get_byte_slice(start..end).map(String::from) else { return false };
    let with = |from: usize, to: usize, text: &str| [&old[..from - start], text, &old[to - start..]].concat();
    with(splice.start, splice.end, splice.text) == with(offer.range.start, offer.range.end, &offer.text)
}

/// Whether one change swaps text for the same words in another layout or order, as only a formatter does at a stroke.
fn is_reformatting(splice: &Splice<'_>) -> bool {
    splice.start < splice.end && kept_words(splice).is_some_and(|count| count > 0)
}

/// Returns how many words the change covers, if it puts back the very same.
fn kept_words(splice: &Splice<'_>) -> Option<usize> {
    if (splice.end - splice.start).max(splice.text.len()) > MAX_COMPARED_BYTES {
        return None;
    }
    let words = sorted_words(splice.text);
    (sorted_words(&splice.rope.byte_slice(splice.start..splice.end).to_string()) == words)
        .then_some(words.len())
}

fn sorted_words(text: &str) -> Vec<&str> {
    let mut words: Vec<&str> =
        text.split(|character| !is_word_character(character)).filter(|word| !word.is_empty()).collect();
    words.sort_unstable();
    words
}
