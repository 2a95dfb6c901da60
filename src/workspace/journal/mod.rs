//! The journal records what each run did to files, so that it can be shown and undone.

mod stored;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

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
pub struct Journal(Mutex<State>);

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
}

#[derive(Clone)]
struct Numbered {
    /// The number of the run's first step.
    run: u64,
    number: u64,
    step: Step,
    is_stored: bool,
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

    fn remove(&mut self, range: Range<usize>) -> Vec<Step> {
        if self.has_files {
            self.dropped.extend(self.steps[range.clone()].iter().map(|numbered| numbered.number));
        }
        self.steps.drain(range).map(|numbered| numbered.step).collect()
    }
}

impl Journal {
    /// Ends the open run, so that whatever is recorded next belongs to another.
    pub fn end_run(&self) {
        self.0.lock().open_run = None;
    }

    pub fn has_open_run(&self) -> bool {
        self.0.lock().open_run.is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().steps.is_empty()
    }

    pub(super) fn record(&self, step: Step) {
        let state = &mut *self.0.lock();
        state.last_number += 1;
        let run = *state.open_run.get_or_insert(state.last_number);
        state.steps.push(Numbered { run, number: state.last_number, step, is_stored: false });
        let too_old = state.runs().rev().skip(MAX_RUNS).map(<[_]>::len).sum();
        state.remove(0..too_old);
    }

    /// Edits of one file become one step where they can, which keeps one copy of its text.
    pub(super) async fn record_edit(&self, path: &Path, patch: Patch) {
        let earlier = self.0.lock().latest_patch(path).cloned();
        let later = patch.clone();
        let Some(both) = blocking::run(move || earlier?.followed_by(&later)).await else {
            return self.record(Step::Edited { path: path.to_owned(), patch });
        };
        if let Some(latest) = self.0.lock().latest_patch(path) {
            *latest = both;
        }
    }

    pub(super) fn take_last_run(&self) -> Option<Vec<Step>> {
        let mut state = self.0.lock();
        let count = state.runs().next_back()?.len();
        let length = state.steps.len();
        Some(state.remove(length - count..length))
    }
}

impl Workspace {
    /// Returns the agent's own changes in the latest run that made any, as a unified diff.
    pub async fn last_run_as_diff(self: &Arc<Self>, journal: &Journal) -> Option<String> {
        let run = journal.0.lock().runs().next_back()?.to_vec();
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
