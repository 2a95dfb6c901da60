//! This module has the changes that the agent can make to a file. Each one is recorded in the journal.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::apply::Applied;
use super::journal::{Journal, Step};
use super::{ApplyError, FileError, Landing, Workspace, disk};
use crate::edits::Patch;
use crate::sys::{Secrets, blocking};

impl Workspace {
    pub async fn edit_file(
        &self,
        path: &Path,
        patch: Patch,
        journal: &Journal,
    ) -> Result<Applied, ApplyError> {
        let _lock = self.locks.take(path).await;
        self.edit_locked(path, patch, journal).await
    }

    async fn edit_locked(&self, path: &Path, patch: Patch, journal: &Journal) -> Result<Applied, ApplyError> {
        // The disk may have changed while the edit waited for approval.
        self.must_not_be_behind_disk(path).await?;
        let applied = self.apply(path, patch.clone()).await;
        match &applied {
            Ok(applied) => journal.record_edit(path, applied.patch.clone()).await,
            // The edit may still appear, and undoing an edit that never did changes nothing.
            Err(ApplyError::Unconfirmed) => {
                journal.record(Step::Edited { path: path.to_owned(), patch });
            }
            Err(_) => {}
        }
        applied
    }

    /// Creates a file whose text is what `patch` makes of an empty text. LSP's own way to create a file truncates one
    /// that has appeared meanwhile, so with an editor the file is made empty here and filled there.
    pub async fn create_file(
        &self,
        path: &Path,
        patch: Patch,
        journal: &Journal,
    ) -> Result<Applied, ApplyError> {
        let _lock = self.locks.take(path).await;
        let takes_edits =
            self.editor.is_some() || self.remote_for(path).is_some_and(|remote| remote.files.can_write());
        let is_direct = !takes_edits || patch.is_empty();
        let target = path.to_owned();
        let content = if is_direct { patch.result() } else { String::new() };
        let made = blocking::run(move || -> Result<_, FileError> {
            let folders = disk::make_folders_for(&target)?;
            Ok(disk::create(&target, content.as_bytes())?.then_some(folders))
        });
        let Some(folders) = made.await? else { return self.edit_locked(path, patch, journal).await };

        let recorded = if is_direct { patch.clone() } else { Patch::between("".into(), "") };
        journal.record(Step::Created { path: path.to_owned(), patch: recorded, folders });
        if let Some(left_behind) = self.buffers.adopt(path) {
            self.apply_in_buffer(&left_behind.key, Patch::between(left_behind.text(), "")).await?;
        }
        if is_direct {
            return Ok(Applied { patch, landing: Landing::Disk });
        }
        let filled = self.edit_locked(path, patch, journal).await;
        // A remote editor has no undo of ours that would take the empty file away.
        if filled.is_err()
            && self.remote.is_some()
            && tokio::fs::metadata(path).await.is_ok_and(|file| file.len() == 0)
        {
            let _ = tokio::fs::remove_file(path).await;
        }
        filled
    }

    pub async fn move_file(&self, from: &Path, to: &Path, journal: &Journal) -> Result<Landing, ApplyError> {
        let _locks = self.locks.take_all([from, to]).await;
        let (landing, folders) = self.relocate(from, to).await?;
        journal.record(Step::Moved { from: from.to_owned(), to: to.to_owned(), folders });
        Ok(landing)
    }

    /// Deletes a file once its copy is safe in `undo_folder`. With no folder, the copy lasts as long as the process.
    pub async fn delete_file(
        &self,
        path: &Path,
        journal: &Arc<Journal>,
        undo_folder: Option<PathBuf>,
        secrets: Secrets,
    ) -> Result<Landing, ApplyError> {
        let _lock = self.locks.take(path).await;
        let text = self.read(path).await.ok();
        let target = path.to_owned();
        let on_disk = match blocking::run(move || disk::Snapshot::take(&target)).await {
            Err(FileError::Missing) => None,
            taken => Some(Arc::new(taken?)),
        };
        let step = Step::Deleted { path: path.to_owned(), on_disk, text };
        let Some(folder) = undo_folder else {
            let landing = self.remove(path).await?;
            journal.record(step);
            return Ok(landing);
        };
        let shared = journal.clone();
        let stored = blocking::run(move || {
            if step.texts().iter().any(|text| secrets.are_in(text)) {
                return Err(ApplyError::HoldsKey);
            }
            let number = shared.record(step);
            match shared.store(&folder, |text| secrets.are_in(text)) {
                Ok(()) => Ok(number),
                Err(error) => {
                    shared.forget(number);
                    Err(ApplyError::NoCopy(error))
                }
            }
        });
        let number = stored.await?;
        let removed = self.remove(path).await;
        // A deletion that is unconfirmed may still happen.
        if !matches!(removed, Ok(_) | Err(ApplyError::Unconfirmed)) {
            journal.forget(number);
        }
        removed
    }
}
