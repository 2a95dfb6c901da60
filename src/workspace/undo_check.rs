//! This module tries an undo out on copies of the texts, so that its conflicts are known before anything changes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::journal::Step;
use super::{FileError, LastRun, Workspace};
use crate::edits::Patch;
use crate::sys::blocking;

#[derive(Clone, Default)]
enum Content {
    #[default]
    Missing,
    Text(Arc<str>),
    /// The file is there, and this completes a sentence about why its text cannot be reverted.
    Unusable(String),
}

struct Trial {
    workspace: Arc<Workspace>,
    files: HashMap<PathBuf, Content>,
    conflicts: Vec<String>,
}

impl Workspace {
    /// Returns a line for each part of the run that cannot be taken back.
    pub async fn undo_conflicts(self: &Arc<Self>, run: &LastRun) -> Vec<String> {
        let mut trial = Trial { workspace: self.clone(), files: HashMap::new(), conflicts: Vec::new() };
        for path in run.steps.iter().flat_map(Step::paths) {
            let content = match self.read_to_revert(path).await {
                Ok(text) => Content::Text(text),
                Err(FileError::Missing) => Content::Missing,
                Err(error) => Content::Unusable(error.to_string()),
            };
            trial.files.insert(path.to_owned(), content);
        }
        let steps = run.steps.clone();
        blocking::run(move || {
            for step in steps.iter().rev() {
                trial.undo(step);
            }
            trial.conflicts.dedup();
            trial.conflicts
        })
        .await
    }

    async fn read_to_revert(&self, path: &Path) -> Result<Arc<str>, FileError> {
        self.must_not_be_behind_disk(path).await?;
        let is_read_only = tokio::fs::metadata(path).await.is_ok_and(|file| file.permissions().readonly());
        if is_read_only && self.buffers.at(path).is_none() {
            return Err(FileError::ReadOnly);
        }
        self.read(path).await
    }
}

impl Trial {
    fn undo(&mut self, step: &Step) {
        let path = step.path();
        let content = self.files.remove(path).unwrap_or_default();
        let left = match (step, content) {
            (Step::Edited { patch, .. }, Content::Text(text)) => {
                Content::Text(self.revert(path, patch, text))
            }
            (Step::Created { patch, .. }, Content::Text(text)) => {
                let left = self.revert(path, patch, text);
                if left.trim().is_empty() { Content::Missing } else { Content::Text(left) }
            }
            (Step::Edited { .. } | Step::Created { .. }, Content::Unusable(problem)) => {
                self.note(path, &problem);
                Content::Unusable(problem)
            }
            (Step::Created { .. }, Content::Missing) => Content::Missing,
            (Step::Edited { .. } | Step::Moved { .. }, Content::Missing) => {
                self.note(path, "is gone");
                Content::Missing
            }
            (Step::Moved { from, .. }, content) => self.move_back(from, content),
            (Step::Deleted { text, .. }, Content::Missing) => {
                text.clone().map_or_else(|| Content::Unusable(FileError::NotText.to_string()), Content::Text)
            }
            (Step::Deleted { .. }, content) => {
                self.note(path, "exists again");
                content
            }
            (Step::Withheld { .. }, content) => {
                self.note(path, "holds a key, so its earlier text was not stored");
                content
            }
        };
        self.files.insert(path.to_owned(), left);
    }

    fn revert(&mut self, path: &Path, patch: &Patch, text: Arc<str>) -> Arc<str> {
        let reverted = patch.reverted_in(text);
        if let Some(line) = reverted.conflicts.first() {
            self.note(path, &format!("has changed since, at line {}", line + 1));
        }
        reverted.patch.result().into()
    }

    /// Returns what is left where the file was.
    fn move_back(&mut self, destination: &Path, content: Content) -> Content {
        if !matches!(self.files.get(destination), None | Some(Content::Missing)) {
            self.note(destination, "exists again");
            return content;
        }
        self.files.insert(destination.to_owned(), content);
        Content::Missing
    }

    fn note(&mut self, path: &Path, problem: &str) {
        self.conflicts.push(format!("{} {problem}", self.workspace.name(path)));
    }
}
