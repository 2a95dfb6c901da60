//! The journal records what each run did to files, so that it can be shown and undone.

mod stored;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Workspace;
use super::disk::Snapshot;
use crate::edits::Patch;
use crate::sys::blocking;

const MAX_RUNS: usize = 20;

#[derive(Clone, Deserialize, Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(super) enum Step {
    Edited {
        path: PathBuf,
        patch: Patch,
    },
    /// A file was created. `folders` are those that were made for it, innermost first.
    Created {
        path: PathBuf,
        patch: Patch,
        folders: Vec<PathBuf>,
    },
    Moved {
        from: PathBuf,
        to: PathBuf,
        folders: Vec<PathBuf>,
    },
    Deleted {
        path: PathBuf,
        on_disk: Option<Arc<Snapshot>>,
        text: Option<Arc<str>>,
    },
    /// A step from before a restart whose text held an API key, and so was not stored.
    Withheld {
        path: PathBuf,
    },
}

/// The changes that one conversation's runs have made to files.
#[derive(Default)]
pub struct Journal {
    state: Mutex<State>,
    /// This is held while steps are written, so that whoever stores one knows that it is on disk afterwards.
    storing: Mutex<()>,
}

/// The prompt that a step was made for.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
struct Origin {
    /// The prompt's place in its conversation, counted from 1.
    number: usize,
    summary: String,
}

/// The last run that has changed files.
pub struct LastRun {
    pub(super) steps: Vec<Step>,
    /// The start of its prompt. Not every stored step has one.
    pub prompt: Option<String>,
    /// Whether no prompt and no undo has come since.
    pub is_latest: bool,
    pub is_from_earlier_process: bool,
}

#[derive(Default)]
struct State {
    /// The steps are kept oldest first.
    steps: Vec<Numbered>,
    open_run: Option<u64>,
    last_number: u64,
    /// The numbers of steps whose files are still to be removed.
    dropped: Vec<u64>,
    /// Whether the journal has been loaded or stored. Until then, there is no file to remove.
    has_files: bool,
    latest_prompt: Option<Origin>,
    /// Whether an undo has come since the last step.
    has_undone: bool,
}

#[derive(Clone)]
struct Numbered {
    /// The number of the run's first step.
    run: u64,
    number: u64,
    step: Step,
    is_stored: bool,
    prompt: Option<Origin>,
    /// The process that made the step, as `this_process` names it.
    process: Option<u64>,
}

impl Step {
    /// Returns where the file is after the step, or where it was before it was deleted.
    pub fn path(&self) -> &Path {
        match self {
            Self::Edited { path, .. }
            | Self::Created { path, .. }
            | Self::Deleted { path, .. }
            | Self::Withheld { path } => path,
            Self::Moved { to, .. } => to,
        }
    }

    pub fn paths(&self) -> Vec<&Path> {
        match self {
            Self::Moved { from, to, .. } => vec![from, to],
            _ => vec![self.path()],
        }
    }
}

impl State {
    /// Returns the patch of the open run's latest step on the file, if that step has one. The step is marked
    /// as not stored, because the caller may change the patch.
    fn latest_patch(&mut self, path: &Path) -> Option<&mut Patch> {
        let latest = self.steps.iter_mut().rfind(|numbered| numbered.step.paths().contains(&path))?;
        match &mut latest.step {
            Step::Edited { patch, .. } | Step::Created { patch, .. } if Some(latest.run) == self.open_run => {
                latest.is_stored = false;
                Some(patch)
            }
            _ => None,
        }
    }

    fn runs(&self) -> impl DoubleEndedIterator<Item = &[Numbered]> {
        self.steps.chunk_by(|one, next| one.run == next.run)
    }

    fn remove(&mut self, range: Range<usize>) {
        let removed = self.steps.drain(range);
        if self.has_files {
            self.dropped.extend(removed.map(|numbered| numbered.number));
        }
    }
}

impl Journal {
    /// Ends the open run, so that whatever is recorded next belongs to another.
    pub fn end_run(&self) {
        self.state.lock().open_run = None;
    }

    pub fn has_open_run(&self) -> bool {
        self.state.lock().open_run.is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.state.lock().steps.is_empty()
    }

    /// Notes that the steps from now on are made for this prompt. Its summary is stored, so it must hold no key.
    pub fn note_prompt(&self, summary: String) {
        let latest = &mut self.state.lock().latest_prompt;
        let number = latest.as_ref().map_or(1, |origin| origin.number + 1);
        *latest = Some(Origin { number, summary });
    }

    pub fn forget_prompts(&self) {
        self.state.lock().latest_prompt = None;
    }

    /// Records a step, and returns its number.
    pub(super) fn record(&self, step: Step) -> u64 {
        let state = &mut *self.state.lock();
        state.last_number += 1;
        let run = *state.open_run.get_or_insert(state.last_number);
        state.steps.push(Numbered {
            run,
            number: state.last_number,
            step,
            is_stored: false,
            prompt: state.latest_prompt.clone(),
            process: Some(this_process()),
        });
        state.has_undone = false;
        let too_old = state.runs().rev().skip(MAX_RUNS).map(<[_]>::len).sum();
        state.remove(0..too_old);
        state.last_number
    }

    /// Edits of one file become one step where they can, which keeps one copy of its text.
    pub(super) async fn record_edit(&self, path: &Path, patch: Patch) {
        let earlier = self.state.lock().latest_patch(path).cloned();
        let later = patch.clone();
        let Some(both) = blocking::run(move || earlier?.followed_by(&later)).await else {
            self.record(Step::Edited { path: path.to_owned(), patch });
            return;
        };
        if let Some(latest) = self.state.lock().latest_patch(path) {
            *latest = both;
        }
    }

    pub fn last_run(&self) -> Option<LastRun> {
        let state = self.state.lock();
        let run = state.runs().next_back()?;
        let last = run.last()?;
        let is_from_earlier_process = last.process != Some(this_process());
        let is_prompt_known = last.prompt.is_some() || !is_from_earlier_process;
        Some(LastRun {
            steps: run.iter().map(|numbered| numbered.step.clone()).collect(),
            prompt: run[0].prompt.as_ref().map(|origin| origin.summary.clone()),
            is_latest: !state.has_undone && is_prompt_known && last.prompt == state.latest_prompt,
            is_from_earlier_process,
        })
    }

    /// Removes the last run's steps, except those at the places in `kept`.
    pub(super) fn finish_undo(&self, kept: &[usize]) {
        let mut state = self.state.lock();
        let count = state.runs().next_back().map_or(0, <[_]>::len);
        let first = state.steps.len() - count;
        for at in (0..count).rev().filter(|at| !kept.contains(at)) {
            state.remove(first + at..first + at + 1);
        }
        state.has_undone |= kept.is_empty();
        state.open_run = None;
    }

    /// Removes a step that was recorded ahead of a change that then did not happen.
    pub(super) fn forget(&self, number: u64) {
        let mut state = self.state.lock();
        if let Some(at) = state.steps.iter().position(|numbered| numbered.number == number) {
            state.remove(at..at + 1);
        }
    }

    /// Returns the files that the open run has created.
    pub(super) fn new_files(&self) -> Vec<PathBuf> {
        let state = self.state.lock();
        let steps = state.steps.iter().filter(|numbered| Some(numbered.run) == state.open_run);
        let created = steps.filter(|numbered| matches!(numbered.step, Step::Created { .. }));
        created.map(|numbered| numbered.step.path().to_owned()).collect()
    }
}

/// Returns a number that tells this process from earlier ones. Its id would not, as containers reuse ids.
fn this_process() -> u64 {
    static NUMBER: LazyLock<u64> = LazyLock::new(|| fastrand::u64(..));
    *NUMBER
}

impl Workspace {
    /// Returns the agent's own changes in the latest run that made any, as a unified diff.
    pub async fn last_run_as_diff(self: &Arc<Self>, journal: &Journal) -> Option<String> {
        let run = journal.state.lock().runs().next_back()?.to_vec();
        let workspace = self.clone();
        let diff: String =
            blocking::run(move || run.iter().map(|numbered| workspace.diff_of(&numbered.step)).collect())
                .await;
        Some(diff)
    }

    fn diff_of(&self, step: &Step) -> String {
        let name = self.name(step.path());
        match step {
            Step::Edited { patch, .. } if patch.is_empty() => String::new(),
            Step::Edited { patch, .. } => format!("--- a/{name}\n+++ b/{name}\n{}", patch.diff()),
            Step::Created { patch, .. } => {
                format!("--- /dev/null\n+++ b/{name}\n{}", Patch::between("".into(), &patch.result()).diff())
            }
            Step::Withheld { .. } => format!("Files a/{name} and b/{name} differ\n"),
            Step::Moved { from, .. } => format!("rename from {}\nrename to {name}\n", self.name(from)),
            Step::Deleted { text, .. } => {
                let lines = text.clone().map(|text| Patch::between(text, "").diff());
                format!("--- a/{name}\n+++ /dev/null\n{}", lines.unwrap_or_default())
            }
        }
    }
}
