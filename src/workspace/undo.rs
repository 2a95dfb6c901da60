//! Undo takes back what the last run did, and nothing that the user has done since.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::disk::{self, Snapshot};
use super::journal::{Journal, LastRun, Step};
use super::relocate::remove_if_empty;
use super::{ApplyError, FileError, Landing, Workspace};
use crate::edits::Patch;
use crate::sys::blocking;

#[derive(Default)]
pub struct Undone {
    /// The names of the files in which something was taken back.
    pub files: Vec<String>,
    /// Each line says what was not undone, or what the user has to do.
    pub problems: Vec<String>,
    /// The names of the files that hold the run's changes on disk until the user saves them.
    pub unsaved: Vec<String>,
}

impl Workspace {
    /// Undoes the journal's last run, which is `run`. A step that fails can be tried again. The steps before it are
    /// left for then too, unless the user has chosen to have `only_part` undone.
    pub async fn undo(&self, journal: &Journal, run: &LastRun, only_part: bool) -> Undone {
        let mut undone = Undone::default();
        let mut to_retry = Vec::new();
        for (at, step) in run.steps.iter().enumerate().rev() {
            let _locks = self.locks.take_all(step.paths()).await;
            let result = match step {
                Step::Edited { path, patch } => self.revert_and_save(path, patch, &mut undone).await,
                Step::Created { path, patch, folders } => {
                    self.undo_creation(path, patch, folders, &mut undone).await
                }
                Step::Moved { from, to, folders } => self.move_back(to, from, folders, &mut undone).await,
                Step::Deleted { path, on_disk, text } => self.restore(path, on_disk, text, &mut undone).await,
                Step::Withheld { path } => {
                    let name = self.name(path);
                    undone
                        .problems
                        .push(format!("{name} was kept: it holds a key, so its earlier text was not stored"));
                    Ok(())
                }
            };
            if let Err(error) = result {
                undone.problems.push(format!("{} {error}", self.name(step.path())));
                if !only_part {
                    to_retry.extend(0..=at);
                    break;
                } else if !matches!(error, ApplyError::File(FileError::Missing)) {
                    to_retry.push(at);
                }
            }
        }
        journal.finish_undo(&to_retry);
        for names in [&mut undone.files, &mut undone.unsaved] {
            names.sort();
            names.dedup();
        }
        undone.problems.dedup();
        undone
    }

    /// A buffer that was saved is saved again, or a commit would hold the changes that the user has taken back.
    async fn revert_and_save(
        &self,
        path: &Path,
        patch: &Patch,
        undone: &mut Undone,
    ) -> Result<(), ApplyError> {
        let was_saved = self.unsaved_at(path).await.is_none();
        self.revert(path, patch, undone).await?;
        if was_saved {
            self.save(self.unsaved_at(path).await.as_slice()).await;
        }
        let Some(buffer) = self.unsaved_at(path).await else { return Ok(()) };
        let patch = patch.clone();
        let has_saved_edits = self.buffers.with(&buffer.key, |open| open.has_saved_agent_edits) == Some(true);
        let is_on_disk = blocking::run(move || {
            let Ok(file) = disk::read(&buffer.path) else { return false };
            let reverted = patch.reverted_in(file.text);
            // A later run may have changed the same lines again, and been saved.
            !reverted.patch.is_empty() || (has_saved_edits && !reverted.conflicts.is_empty())
        });
        if is_on_disk.await {
            undone.unsaved.push(self.name(path));
        }
        Ok(())
    }

    async fn revert(&self, path: &Path, patch: &Patch, undone: &mut Undone) -> Result<(), ApplyError> {
        self.must_not_be_behind_disk(path).await?;
        let current = self.read(path).await?;
        let patch = patch.clone();
        let name = self.name(path);
        let reverted = blocking::run(move || patch.reverted_in(current)).await;
        let lines: Vec<String> = reverted
            .conflicts
            .iter()
            .map(|&line| (reverted.patch.line_after(line) + 1).to_string())
            .collect();
        if !reverted.patch.is_empty() {
            if self.apply(path, reverted.patch).await?.landing == Landing::DiskBehindEditor {
                undone.problems.push(format!("{name} was written on disk: reload it in the editor"));
            }
            undone.files.push(name.clone());
        }
        if !lines.is_empty() {
            undone.problems.push(format!(
                "Conflict at {name}:{}, which has changed since and was kept",
                lines.join(",")
            ));
        }
        Ok(())
    }

    async fn undo_creation(
        &self,
        path: &Path,
        patch: &Patch,
        folders: &[PathBuf],
        undone: &mut Undone,
    ) -> Result<(), ApplyError> {
        self.must_not_be_behind_disk(path).await?;
        let current = match self.read(path).await {
            Err(FileError::Missing) => return Ok(()),
            text => text?,
        };
        let ours = patch.clone();
        let left = blocking::run(move || ours.reverted_in(current).patch.result()).await;
        // A buffer that the editor keeps must not be saved back with the text in it.
        if !left.trim().is_empty() || self.unsaved_at(path).await.is_some() {
            self.revert(path, patch, undone).await?;
        }
        if !left.trim().is_empty() {
            undone
                .problems
                .push(format!("{} was kept, because it has been written in since", self.name(path)));
            return Ok(());
        }
        let landing = self.remove(path).await?;
        self.note_gone(path, landing, folders, undone).await;
        undone.files.push(self.name(path));
        Ok(())
    }

    async fn move_back(
        &self,
        from: &Path,
        to: &Path,
        folders: &[PathBuf],
        undone: &mut Undone,
    ) -> Result<(), ApplyError> {
        if !self.is_taken(from).await {
            return Err(FileError::Missing.into());
        }
        let (landing, _) = self.relocate(from, to).await?;
        self.note_gone(from, landing, folders, undone).await;
        undone.files.retain(|name| *name != self.name(from));
        undone.files.push(self.name(to));
        for name in undone.unsaved.iter_mut().filter(|name| **name == self.name(from)) {
            *name = self.name(to);
        }
        Ok(())
    }

    async fn note_gone(&self, path: &Path, landing: Landing, folders: &[PathBuf], undone: &mut Undone) {
        if landing == Landing::DiskBehindEditor {
            undone.problems.push(format!("{} is gone: close its buffer", self.name(path)));
        }
        remove_if_empty(folders).await;
    }

    async fn restore(
        &self,
        path: &Path,
        on_disk: &Option<Arc<Snapshot>>,
        text: &Option<Arc<str>>,
        undone: &mut Undone,
    ) -> Result<(), ApplyError> {
        let target = path.to_owned();
        let snapshot = on_disk.clone();
        let is_back = blocking::run(move || {
            disk::make_folders_for(&target)?;
            snapshot.map_or_else(|| disk::create(&target, b""), |snapshot| snapshot.restore(&target))
        });
        if !is_back.await? {
            return Err(ApplyError::Occupied(self.name(path)));
        }
        undone.files.push(self.name(path));
        self.buffers.adopt(path);
        // A buffer that the editor kept holds the text still, or what the user has made of it.
        let is_kept =
            self.buffers.at(path).is_some_and(|buffer| !buffer.rope.chars().all(char::is_whitespace));
        if !is_kept && let Some(text) = text.clone() {
            let saved = self.read(path).await?;
            let unsaved = blocking::run(move || Patch::between(saved, &text)).await;
            if !unsaved.is_empty() {
                self.apply(path, unsaved).await?;
            }
        }
        Ok(())
    }
}
