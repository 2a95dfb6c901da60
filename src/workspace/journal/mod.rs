//! The journal records what each run did to files, so that it can be shown, undone and redone.

mod delta;
mod reversible;
mod step;
mod stored;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

pub(super) use self::delta::Delta;
pub use self::reversible::Reversible;
pub(super) use self::step::Step;
use super::apply::Applied;
use super::review::AgentLines;
use crate::edits::{LineIds, Patch};
use crate::sys::blocking;

const MAX_RUNS: usize = 100;

/// The changes that one conversation's runs have made to files.
#[derive(Default)]
pub struct Journal {
    state: Mutex<State>,
    /// This is held while steps are written, so that whoever stores one knows that it is on disk afterwards.
    storing: Mutex<()>,
    pub(super) agent_lines: AgentLines,
}

/// The prompt that a step was made for.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
struct Origin {
    /// The id of the prompt's record in its conversation.
    #[serde(default)]
    record: u64,
    summary: String,
}

#[derive(Default)]
struct State {
    /// The entries are kept oldest first.
    entries: Vec<Entry>,
    open_run: Option<u64>,
    /// Whether a command that can write has run since the last run ended.
    has_run_command: bool,
    last_number: u64,
    /// No edit is merged into a step up to this number, so that later ones can be rolled back alone.
    savepoint: u64,
    /// Whether the user approved the latest edit.
    was_approved: bool,
    /// The numbers of steps whose files are still to be removed.
    dropped: Vec<u64>,
    /// Whether the journal has been loaded or stored. Until then, there is no file to remove.
    has_files: bool,
    /// The files that have been written since the last sync.
    unsynced: Vec<PathBuf>,
    latest_prompt: Option<Origin>,
}

#[derive(Clone)]
struct Entry {
    /// The number of the run's first step.
    run: u64,
    number: u64,
    step: Step,
    is_stored: bool,
    prompt: Option<Origin>,
    /// The process that made the step or undid it, as `this_process` names it.
    process: Option<u64>,
    /// Whether its run had a command, which may have done more than the steps say.
    has_command: bool,
    is_undone: bool,
    /// What undoing the step has done so far. A redo reverses that.
    reversal: Reversal,
}

#[derive(Clone, Default)]
pub(super) struct Reversal {
    pub steps: Vec<Step>,
    /// The files that were saved afterwards.
    pub saved: Vec<PathBuf>,
}

impl State {
    fn runs(&self) -> impl DoubleEndedIterator<Item = &[Entry]> {
        self.entries.chunk_by(|one, next| one.run == next.run)
    }

    fn remove_where(&mut self, is_unwanted: impl Fn(&Entry) -> bool) {
        let removed: Vec<u64> =
            self.entries.extract_if(.., |entry| is_unwanted(entry)).map(|entry| entry.number).collect();
        if self.has_files {
            self.dropped.extend(removed);
        }
    }

    /// Returns the entry, which is marked as not stored because the caller may change it.
    fn entry_mut(&mut self, number: u64) -> Option<&mut Entry> {
        let entry = self.entries.iter_mut().find(|entry| entry.number == number)?;
        entry.is_stored = false;
        Some(entry)
    }
}

impl Journal {
    /// Ends the open run, so that whatever is recorded next belongs to another.
    pub fn end_run(&self) {
        let mut state = self.state.lock();
        state.open_run = None;
        state.has_run_command = false;
    }

    pub fn has_open_run(&self) -> bool {
        self.state.lock().open_run.is_some()
    }

    pub fn can_undo(&self) -> bool {
        self.state.lock().entries.iter().any(|entry| !entry.is_undone)
    }

    pub fn can_redo(&self) -> bool {
        self.state.lock().entries.iter().any(Entry::can_be_redone)
    }

    /// Notes that the steps from now on are made for this prompt. Its summary is stored, so it must hold no key.
    pub fn note_prompt(&self, record: u64, summary: String) {
        self.state.lock().latest_prompt = Some(Origin { record, summary });
    }

    pub fn forget_prompts(&self) {
        self.state.lock().latest_prompt = None;
    }

    /// Notes that a command has run that can write. `to_sync` are files in which its checkpoints are stored.
    pub fn note_command(&self, to_sync: Vec<PathBuf>) {
        let state = &mut *self.state.lock();
        state.unsynced.extend(to_sync);
        state.has_run_command = true;
        if let Some(last) =
            state.entries.last_mut().filter(|last| Some(last.run) == state.open_run && !last.has_command)
        {
            last.has_command = true;
            last.is_stored = false;
        }
    }

    /// Records a step, and returns its number. What was undone before it can no longer be redone.
    pub(super) fn record(&self, step: Step) -> u64 {
        let state = &mut *self.state.lock();
        state.remove_where(|entry| entry.is_undone);
        state.last_number += 1;
        let run = *state.open_run.get_or_insert(state.last_number);
        state.entries.push(Entry {
            run,
            number: state.last_number,
            step,
            is_stored: false,
            prompt: state.latest_prompt.clone(),
            process: Some(this_process()),
            has_command: state.has_run_command,
            is_undone: false,
            reversal: Reversal::default(),
        });
        let too_old = state.runs().nth_back(MAX_RUNS).map(|run| run[0].run);
        if let Some(too_old) = too_old {
            state.remove_where(|entry| entry.run <= too_old);
        }
        state.last_number
    }

    /// Edits of one file for one prompt become one step where they can.
    pub(super) async fn record_edit(&self, path: &Path, applied: &Applied) {
        let mergeable = {
            let state = self.state.lock();
            let latest = state.entries.iter().rfind(|entry| entry.step.paths().contains(&path));
            let latest = latest.filter(|entry| {
                Some(entry.run) == state.open_run
                    && entry.prompt == state.latest_prompt
                    && entry.number > state.savepoint
            });
            latest.and_then(|entry| Some((entry.number, entry.step.patch()?.clone())))
        };
        if let Some((number, earlier)) = mergeable {
            let Applied { patch, base_ids, result_ids, .. } = applied.clone();
            let merged = blocking::run(move || {
                let both = earlier.patch().followed_by(&earlier.result_ids, &patch, &base_ids)?;
                Some(Delta::new(&both, result_ids, Some(&earlier)))
            });
            if let Some(merged) = merged.await
                && let Some(Entry { step: Step::Edited { patch, .. } | Step::Created { patch, .. }, .. }) =
                    self.state.lock().entry_mut(number)
            {
                *patch = merged;
                return;
            }
        }
        let patch = self.delta_for(path, applied.patch.clone(), applied.result_ids.clone()).await;
        self.record(Step::Edited { path: path.to_owned(), patch });
    }

    /// Returns the patch in the form in which it is recorded.
    pub(super) async fn delta_for(&self, path: &Path, patch: Patch, result_ids: LineIds) -> Delta {
        let earlier = {
            let state = self.state.lock();
            let on_file = state.entries.iter().rev().filter(|entry| entry.step.path() == path);
            on_file.filter_map(|entry| entry.step.patch()).next().cloned()
        };
        blocking::run(move || Delta::new(&patch, result_ids, earlier.as_ref())).await
    }

    /// Removes a step that was recorded ahead of a change that then did not happen.
    pub(super) fn forget(&self, number: u64) {
        self.state.lock().remove_where(|entry| entry.number == number);
    }

    /// Returns a number by which the steps that are recorded from now on can be found.
    pub fn savepoint(&self) -> u64 {
        let mut state = self.state.lock();
        state.savepoint = state.last_number;
        state.savepoint
    }

    /// Keeps approved edits and marked ones in separate steps. A mark holds the text from before the marked edits, so
    /// it goes only if an undo passes through that text.
    pub(super) fn note_approval(&self, is_approved: bool) {
        let state = &mut *self.state.lock();
        if state.was_approved != is_approved {
            state.was_approved = is_approved;
            state.savepoint = state.last_number;
        }
    }

    /// Returns the steps since the savepoint with their numbers, the latest first.
    pub(super) fn steps_since(&self, savepoint: u64) -> Vec<(u64, Step)> {
        let state = self.state.lock();
        let later = state.entries.iter().rev().take_while(|entry| entry.number > savepoint);
        later.map(|entry| (entry.number, entry.step.clone())).collect()
    }

    /// Returns the files that the open run's steps after the first `count` changed, and how many steps it has.
    pub fn paths_since(&self, count: usize) -> (BTreeSet<PathBuf>, usize) {
        let state = self.state.lock();
        let entries = state.entries.iter().filter(|entry| Some(entry.run) == state.open_run);
        let paths = entries.clone().skip(count).flat_map(|entry| entry.step.paths()).map(ToOwned::to_owned);
        (paths.collect(), entries.count())
    }

    /// Returns the steps of the open run.
    pub(super) fn open_steps(&self) -> Vec<Step> {
        let state = self.state.lock();
        let entries = state.entries.iter().filter(|entry| Some(entry.run) == state.open_run);
        entries.map(|entry| entry.step.clone()).collect()
    }
}

/// Returns a number that tells this process from earlier ones. Its id would not, as containers reuse ids.
fn this_process() -> u64 {
    static NUMBER: LazyLock<u64> = LazyLock::new(|| fastrand::u64(..));
    *NUMBER
}
