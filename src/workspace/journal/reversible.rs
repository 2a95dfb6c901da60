//! This module picks the steps that an undo or a redo is to reverse, and notes what came of that.

use std::path::PathBuf;

use super::{Entry, Journal, MAX_RUNS, Reversal, Step, this_process};
use crate::api::Direction;

/// What one undo or redo would reverse.
pub struct Reversible {
    pub direction: Direction,
    /// The parts are in the order in which they are to be reversed.
    pub(in crate::workspace) parts: Vec<Part>,
    /// The start of the first prompt. Not every stored step has one.
    pub prompt: Option<String>,
    /// Whether no prompt and no undo has come since.
    pub is_latest: bool,
    pub is_from_earlier_process: bool,
    pub has_command: bool,
    /// Whether earlier changes may be wanted too, and the journal cannot tell.
    pub may_be_incomplete: bool,
}

/// What there is to reverse for one entry of the journal.
#[derive(Clone)]
pub(in crate::workspace) struct Part {
    pub number: u64,
    /// The steps are in the order in which they are to be reversed.
    pub steps: Vec<Step>,
    /// A redo saves these files again, and no others.
    pub saved: Vec<PathBuf>,
}

impl Entry {
    /// Returns the record id of its prompt, or 0 for a step of version 1, which names none.
    fn record(&self) -> u64 {
        self.prompt.as_ref().map_or(0, |origin| origin.record)
    }

    pub(super) fn can_be_redone(&self) -> bool {
        self.is_undone || !self.reversal.steps.is_empty()
    }
}

impl Reversible {
    fn of(direction: Direction, entries: &[&Entry]) -> Option<Self> {
        let part = |entry: &&Entry| match direction {
            Direction::Undo => {
                Part { number: entry.number, steps: vec![entry.step.clone()], saved: Vec::new() }
            }
            Direction::Redo => Part {
                number: entry.number,
                steps: entry.reversal.steps.iter().rev().cloned().collect(),
                saved: entry.reversal.saved.clone(),
            },
        };
        let mut parts: Vec<Part> = entries.iter().map(part).collect();
        if direction == Direction::Undo {
            parts.reverse();
        }
        Some(Self {
            direction,
            parts,
            prompt: entries.first()?.prompt.as_ref().map(|origin| origin.summary.clone()),
            is_latest: true,
            is_from_earlier_process: entries.last()?.process != Some(this_process()),
            has_command: entries.iter().any(|entry| entry.has_command),
            may_be_incomplete: false,
        })
    }

    pub(in crate::workspace) fn steps(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.parts.iter().flat_map(|part| &part.steps)
    }
}

/// Whether a step that names no prompt still stands, and may belong to the prompt with this record id or a later one.
fn has_unplaced_steps(entries: &[Entry], record: u64) -> bool {
    let mut latest = entries.iter().rev().take_while(|entry| !(1..=record).contains(&entry.record()));
    latest.any(|entry| entry.record() == 0 && !entry.is_undone)
}

impl Journal {
    /// Returns the last run that has changed files and is not undone, or the one that was undone last.
    pub fn next(&self, direction: Direction) -> Option<Reversible> {
        let state = self.state.lock();
        if direction == Direction::Redo {
            let run = state.runs().find(|run| run.iter().any(Entry::can_be_redone))?;
            return Reversible::of(
                direction,
                &Vec::from_iter(run.iter().filter(|entry| entry.can_be_redone())),
            );
        }
        let run = state.runs().rfind(|run| run.iter().any(|entry| !entry.is_undone))?;
        let found = Reversible::of(direction, &Vec::from_iter(run.iter().filter(|entry| !entry.is_undone)))?;
        let last = run.last()?;
        let is_prompt_known = last.prompt.is_some() || !found.is_from_earlier_process;
        let is_last_run = state.entries.last()?.run == last.run;
        Some(Reversible {
            is_latest: is_last_run && is_prompt_known && last.prompt == state.latest_prompt,
            ..found
        })
    }

    /// Returns all that was done for the prompt with this record id, and since.
    pub fn since_prompt(&self, record: u64) -> Option<Reversible> {
        let state = self.state.lock();
        let first = state.entries.iter().position(|entry| entry.record() >= record);
        let (earlier, since) = state.entries.split_at(first.unwrap_or(state.entries.len()));
        let found =
            Reversible::of(Direction::Undo, &Vec::from_iter(since.iter().filter(|entry| !entry.is_undone)))?;
        let may_have_lost_runs = earlier.is_empty() && state.runs().count() == MAX_RUNS;
        let may_be_incomplete = (may_have_lost_runs && since.first()?.record() != record)
            || has_unplaced_steps(&state.entries, record);
        Some(Reversible { may_be_incomplete, ..found })
    }

    /// Whether files may still have changes that were made for the prompt with this record id, or since.
    pub fn may_have_changes_since(&self, record: u64) -> bool {
        self.since_prompt(record).is_some() || has_unplaced_steps(&self.state.lock().entries, record)
    }

    /// Passes over a run of which nothing can be reversed, so that the next one can be reached.
    pub fn skip(&self, run: &Reversible) {
        for part in &run.parts {
            match run.direction {
                Direction::Undo => self.note_undo(part.number, Reversal::default(), true),
                Direction::Redo => self.note_redo(part.number),
            }
        }
    }

    /// Notes what undoing a step has done. One that `is_finished` is not tried again.
    pub(in crate::workspace) fn note_undo(&self, number: u64, done: Reversal, is_finished: bool) {
        let mut state = self.state.lock();
        state.open_run = None;
        if let Some(entry) = state.entry_mut(number) {
            entry.reversal.steps.extend(done.steps);
            entry.reversal.saved.extend(done.saved);
            entry.is_undone = is_finished;
            entry.process = Some(this_process());
        }
    }

    pub(in crate::workspace) fn note_redo(&self, number: u64) {
        if let Some(entry) = self.state.lock().entry_mut(number) {
            entry.reversal = Reversal::default();
            entry.is_undone = false;
            entry.process = Some(this_process());
        }
    }
}
