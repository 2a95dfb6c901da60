//! Undo takes back what a run did, and nothing that the user has done since. It records what it does as steps, and
//! a redo reverses those in the same way.

mod check;
mod steps;
mod written;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub use self::check::Forecast;
use super::journal::{Journal, Reversal, Reversible, Step};
use super::review::Cause;
use super::{ApplyError, FileError, Workspace};
use crate::api::Direction;

#[derive(Default)]
pub struct Undone {
    /// The names of the files in which something was taken back.
    pub files: Vec<String>,
    /// Each line says what was not undone, or what the user has to do.
    pub problems: Vec<String>,
    /// The names of the files that keep the changes on disk until the user saves them.
    pub unsaved: Vec<String>,
}

/// This reverses steps, for an undo, a redo or the review.
pub(super) struct Reverser<'a> {
    workspace: &'a Workspace,
    cause: Cause<'a>,
    /// The only files that may be saved, if there is such a limit.
    may_save: Option<Vec<PathBuf>>,
    /// Whether the user has chosen to go on past what cannot be reversed.
    is_partial: bool,
    reverted_lines: HashSet<String>,
    undone: Undone,
    done: Reversal,
}

impl Workspace {
    /// Reverses the steps. One that fails can be tried again, and so can those after it, unless the user has chosen
    /// to have `only_part` reversed.
    pub async fn reverse(&self, journal: &Journal, run: &Reversible, only_part: bool) -> Undone {
        let cause = match run.direction {
            Direction::Undo => Cause::Undo(journal),
            Direction::Redo => Cause::Agent { journal, is_approved: false },
        };
        let mut reverser = Reverser::new(self, cause, only_part);
        for part in &run.parts {
            reverser.may_save = (run.direction == Direction::Redo).then(|| part.saved.clone());
            let mut is_finished = true;
            for step in &part.steps {
                is_finished &= reverser.reverse(step).await;
                if !is_finished && !only_part {
                    break;
                }
            }
            let done = std::mem::take(&mut reverser.done);
            match run.direction {
                Direction::Undo => journal.note_undo(part.number, done, is_finished),
                Direction::Redo if is_finished => journal.note_redo(part.number),
                Direction::Redo => {}
            }
            if !is_finished && !only_part {
                break;
            }
        }
        reverser.finish()
    }

    /// Takes back what was done to these files since the savepoint, and leaves no step of it. Returns what could not be
    /// taken back.
    pub async fn roll_back(&self, journal: &Journal, savepoint: u64, paths: &[PathBuf]) -> Vec<String> {
        let mut reverser = Reverser::new(self, Cause::Undo(journal), false);
        // Another agent may be at work in other files.
        let is_ours = |step: &Step| paths.iter().any(|path| path == step.path());
        for (number, step) in journal.steps_since(savepoint) {
            if is_ours(&step) && reverser.reverse(&step).await {
                journal.forget(number);
            }
        }
        reverser.finish().problems
    }
}

impl<'a> Reverser<'a> {
    pub fn new(workspace: &'a Workspace, cause: Cause<'a>, is_partial: bool) -> Self {
        Self {
            workspace,
            cause,
            may_save: None,
            is_partial,
            reverted_lines: workspace.review.reverted_lines(),
            undone: Undone::default(),
            done: Reversal::default(),
        }
    }

    /// Returns false if something failed that is worth another try.
    pub async fn reverse(&mut self, step: &Step) -> bool {
        if let Step::Written { root, files } = step {
            return self.reverse_written(root, files).await;
        }
        let _locks = self.workspace.locks.take_all(step.paths()).await;
        let result = self.reverse_one(step).await;
        self.settle(step.path(), result)
    }

    /// Notes a failure. Returns false if it is worth another try.
    pub fn settle(&mut self, path: &Path, result: Result<(), ApplyError>) -> bool {
        let Err(error) = result else { return true };
        self.complain(path, &error.to_string());
        let is_lasting = matches!(
            error,
            ApplyError::File(FileError::Missing) | ApplyError::Irreversible(_) | ApplyError::Occupied(_)
        );
        self.is_partial && is_lasting
    }

    pub fn finish(mut self) -> Undone {
        for names in [&mut self.undone.files, &mut self.undone.unsaved] {
            names.sort();
            names.dedup();
        }
        self.undone.problems.dedup();
        self.undone
    }

    /// `problem` follows the file's name.
    fn complain(&mut self, path: &Path, problem: &str) {
        self.undone.problems.push(format!("{} {problem}", self.workspace.name(path)));
    }

    fn note_changed(&mut self, path: &Path) {
        self.undone.files.push(self.workspace.name(path));
    }
}
