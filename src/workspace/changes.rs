//! This module has the changes that the agent can make to a file. Each one is recorded in the journal.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use ropey::Rope;

use super::apply::Applied;
use super::journal::{Journal, Step};
use super::review::Cause;
use super::{ApplyError, BufferView, FileError, KnownFile, Landing, Workspace, disk};
use crate::edits::{LineIds, Patch};
use crate::sys::{Secrets, blocking};

impl Workspace {
    /// An edit that the user has not approved is marked for review.
    pub async fn edit_file(
        &self,
        path: &Path,
        patch: Patch,
        journal: &Journal,
        is_approved: bool,
    ) -> Result<Applied, ApplyError> {
        let _lock = self.locks.take(path).await;
        journal.note_approval(is_approved);
        let applied = self.edit_locked(path, patch, journal).await?;
        self.mark_edit(path, &applied, Cause::Agent { journal, is_approved }).await;
        Ok(applied)
    }

    async fn edit_locked(&self, path: &Path, patch: Patch, journal: &Journal) -> Result<Applied, ApplyError> {
        // The disk may have changed while the edit waited for approval.
        self.must_not_be_behind_disk(path).await?;
        let applied = self.apply(path, patch.clone()).await;
        match &applied {
            Ok(applied) => journal.record_edit(path, applied).await,
            // The edit may still appear, and undoing an edit that never did changes nothing.
            Err(ApplyError::Unconfirmed) => {
                let patch = journal.delta_for(path, patch, LineIds::default()).await;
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
        is_approved: bool,
    ) -> Result<Applied, ApplyError> {
        let _lock = self.locks.take(path).await;
        journal.note_approval(is_approved);
        let cause = Cause::Agent { journal, is_approved };
        let takes_edits =
            self.editor.is_some() || self.remote_for(path).is_some_and(|remote| remote.files.can_write());
        let is_direct = !takes_edits || patch.is_empty();
        let target = path.to_owned();
        let content = if is_direct { patch.result() } else { String::new() };
        let writes = self.writes.clone();
        let made = blocking::run(move || -> Result<_, FileError> {
            let folders = disk::make_folders_for(&target)?;
            if !disk::create(&target, content.as_bytes())? {
                return Ok(None);
            }
            writes.note(&target, || Some(Rope::from_str(&content)));
            Ok(Some(folders))
        });
        let Some(folders) = made.await? else {
            let applied = self.edit_locked(path, patch, journal).await?;
            self.mark_edit(path, &applied, cause).await;
            return Ok(applied);
        };

        let recorded = if is_direct { patch.clone() } else { Patch::between("".into(), "") };
        let recorded = journal.delta_for(path, recorded, LineIds::default()).await;
        journal.record(Step::Created { path: path.to_owned(), patch: recorded, folders });
        if let Some(left_behind) = self.buffers.adopt(path) {
            self.reuse_buffer(&left_behind).await?;
        }
        if is_direct {
            return Ok(Applied::untracked(patch, Landing::Disk));
        }
        let filled = self.edit_locked(path, patch, journal).await;
        if let Ok(applied) = &filled {
            self.mark_creation(path, applied, cause).await;
        } else if self.remote.is_some() && tokio::fs::metadata(path).await.is_ok_and(|file| file.len() == 0) {
            // A remote editor has no undo of ours that would take the empty file away.
            let _ = tokio::fs::remove_file(path).await;
        }
        filled
    }

    /// Empties the buffer that the editor has kept of an earlier file, whose name a new and empty file has taken.
    async fn reuse_buffer(&self, buffer: &BufferView) -> Result<(), ApplyError> {
        let path = buffer.path.clone();
        // Helix refuses to save over a file that is newer than its buffer.
        let backdate =
            move || std::fs::File::options().write(true).open(path)?.set_modified(SystemTime::UNIX_EPOCH);
        blocking::run(backdate).await.map_err(FileError::from)?;
        self.buffers
            .with(&buffer.key, |open| open.known_file = open.known_file.as_ref().map(|_| KnownFile::empty()));
        self.apply_in_buffer(&buffer.key, Patch::between(buffer.text(), "")).await.map(drop)
    }

    pub async fn move_file(
        &self,
        from: &Path,
        to: &Path,
        journal: &Journal,
        is_approved: bool,
    ) -> Result<Landing, ApplyError> {
        let _locks = self.locks.take_all([from, to]).await;
        let (landing, folders) = self.relocate(from, to).await?;
        journal.record(Step::Moved { from: from.to_owned(), to: to.to_owned(), folders });
        self.mark_move(from, to, Cause::Agent { journal, is_approved }).await;
        Ok(landing)
    }

    /// Deletes a file once its copy is safe in `undo_folder`. With no folder, the copy lasts as long as the process.
    pub async fn delete_file(
        &self,
        path: &Path,
        journal: &Arc<Journal>,
        undo_folder: Option<PathBuf>,
        secrets: Secrets,
        is_approved: bool,
    ) -> Result<Landing, ApplyError> {
        let _lock = self.locks.take(path).await;
        let (step, text) = self.step_for_deletion(path).await?;
        let landing = self.remove_recorded(step.clone(), journal, undo_folder, secrets).await?;
        self.mark_deletion(path, step, text, Cause::Agent { journal, is_approved }).await;
        Ok(landing)
    }

    /// Returns the step that deleting the file would be, and its text, which is empty if it is no text file.
    pub(super) async fn step_for_deletion(&self, path: &Path) -> Result<(Step, Arc<str>), FileError> {
        let text = self.read(path).await.ok();
        let target = path.to_owned();
        let on_disk = match blocking::run(move || disk::Snapshot::take(&target)).await {
            Err(FileError::Missing) => None,
            taken => Some(Arc::new(taken?)),
        };
        Ok((Step::Deleted { path: path.to_owned(), on_disk, text: text.clone() }, text.unwrap_or_default()))
    }

    async fn remove_recorded(
        &self,
        step: Step,
        journal: &Arc<Journal>,
        undo_folder: Option<PathBuf>,
        secrets: Secrets,
    ) -> Result<Landing, ApplyError> {
        let path = &step.path().to_owned();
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
