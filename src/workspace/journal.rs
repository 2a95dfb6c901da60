//! What each run did to files, for showing it and for undoing it.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::Workspace;
use super::disk::Snapshot;
use crate::blocking;
use crate::edits::Patch;

const MAX_RUNS: usize = 20;

#[derive(Clone)]
pub(super) enum Step {
    Edited {
        path: PathBuf,
        patch: Patch,
    },
    /// With the folders that were made for it, innermost first.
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
}

/// Holds only the runs that changed something, oldest first.
#[derive(Default)]
pub struct Journal(Mutex<State>);

#[derive(Default)]
struct State {
    runs: VecDeque<Vec<Step>>,
    last_is_open: bool,
}

impl Step {
    /// Where the file is after the step, or was before it was deleted.
    pub fn path(&self) -> &Path {
        match self {
            Self::Edited { path, .. } | Self::Created { path, .. } | Self::Deleted { path, .. } => path,
            Self::Moved { to, .. } => to,
        }
    }

    fn touches(&self, path: &Path) -> bool {
        self.path() == path || matches!(self, Self::Moved { from, .. } if from == path)
    }
}

impl State {
    /// The patch of the open run's latest step on the file, if that step has one.
    fn latest_patch(&mut self, path: &Path) -> Option<&mut Patch> {
        let run = self.runs.back_mut().filter(|_| self.last_is_open)?;
        match run.iter_mut().rfind(|step| step.touches(path))? {
            Step::Edited { patch, .. } | Step::Created { patch, .. } => Some(patch),
            Step::Moved { .. } | Step::Deleted { .. } => None,
        }
    }
}

impl Journal {
    /// Whatever is recorded next belongs to another run.
    pub fn end_run(&self) {
        self.0.lock().last_is_open = false;
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().runs.is_empty()
    }

    pub(super) fn record(&self, step: Step) {
        let mut state = self.0.lock();
        if !std::mem::replace(&mut state.last_is_open, true) {
            state.runs.push_back(Vec::new());
            if state.runs.len() > MAX_RUNS {
                state.runs.pop_front();
            }
        }
        if let Some(run) = state.runs.back_mut() {
            run.push(step);
        }
    }

    /// Edits of one file become one step where they can, which keeps one copy of its text.
    pub(super) async fn record_edit(&self, path: &Path, patch: Patch) {
        let (earlier, later) = (self.0.lock().latest_patch(path).cloned(), patch.clone());
        let Some(both) = blocking::run(move || earlier?.followed_by(&later)).await else {
            return self.record(Step::Edited { path: path.to_owned(), patch });
        };
        if let Some(latest) = self.0.lock().latest_patch(path) {
            *latest = both;
        }
    }

    pub(super) fn take_last_run(&self) -> Option<Vec<Step>> {
        self.0.lock().runs.pop_back()
    }
}

impl Workspace {
    /// The agent's own changes in the latest run that made any, as a unified diff.
    pub async fn last_run_as_diff(self: &Arc<Self>) -> Option<String> {
        let (steps, workspace) = (self.journal.0.lock().runs.back()?.clone(), self.clone());
        Some(blocking::run(move || steps.iter().map(|step| workspace.diff_of(step)).collect()).await)
    }

    fn diff_of(&self, step: &Step) -> String {
        let name = self.name(step.path());
        match step {
            Step::Edited { patch, .. } if patch.is_empty() => String::new(),
            Step::Edited { patch, .. } => format!("--- a/{name}\n+++ b/{name}\n{}", patch.diff()),
            Step::Created { patch, .. } => {
                format!("--- /dev/null\n+++ b/{name}\n{}", Patch::between("".into(), &patch.result()).diff())
            }
            Step::Moved { from, .. } => format!("rename from {}\nrename to {name}\n", self.name(from)),
            Step::Deleted { text, .. } => {
                let lines = text.clone().map(|text| Patch::between(text, "").diff());
                format!("--- a/{name}\n+++ /dev/null\n{}", lines.unwrap_or_default())
            }
        }
    }
}
