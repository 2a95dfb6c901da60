//! This module reverses what a command did to files. A file that is as the command left it gets its earlier bytes
//! back. One that is open, or has changed since, is reverted line by line as an edit is.

use std::path::Path;

use super::Reverser;
use super::steps::{CHANGED_SINCE, EXISTS_AGAIN, IS_GONE};
use crate::edits::{LineIds, Patch, lines};
use crate::git::TreeChange;
use crate::sys::{blocking, platform};
use crate::workspace::journal::Step;
use crate::workspace::relocate::folders_between;
use crate::workspace::versions::{Checkpointed, Sides, Version};
use crate::workspace::{ApplyError, FileError, Landing};

pub(super) const NOT_STORED: &str =
    "cannot be restored: its checkpoint has been pruned, or git cannot be run";

pub(super) enum Plan {
    /// The file is as it was before.
    Nothing,
    /// Only whether the file can be run has changed.
    Permissions,
    Replace,
    /// The patch is the command's, and is to be reverted.
    Revert(Patch),
    Conflict(&'static str),
}

/// `is_shown` says whether the file has a buffer that is not behind the disk.
pub(super) fn plan(sides: &Sides, now: Option<&Version>, is_shown: bool) -> Plan {
    if sides.before == sides.after {
        return if now.is_some_and(|now| !now.is_link) { Plan::Permissions } else { Plan::Nothing };
    }
    let patch = || {
        let is_text_now = sides.after.is_some() && now.is_some_and(|now| now.text().is_some());
        sides.patch().filter(|_| is_text_now)
    };
    // An edit cannot change a buffer's line endings or its BOM.
    let is_for_editor =
        |patch: &Patch| sides.before.is_none() || !lines::same_but_for_endings(patch.base(), &patch.result());
    if is_shown && let Some(patch) = patch().filter(is_for_editor) {
        return Plan::Revert(patch);
    }
    if now == sides.before.as_ref() {
        return Plan::Nothing;
    }
    if now == sides.after.as_ref() {
        return Plan::Replace;
    }
    match (patch(), now, &sides.after) {
        (Some(patch), ..) => Plan::Revert(patch),
        (None, None, _) => Plan::Conflict(IS_GONE),
        (None, _, None) => Plan::Conflict(EXISTS_AGAIN),
        _ => Plan::Conflict(CHANGED_SINCE),
    }
}

impl Reverser<'_> {
    /// Returns false if something failed that is worth another try.
    pub(super) async fn reverse_written(&mut self, root: &Path, files: &[TreeChange]) -> bool {
        let mut store = Checkpointed::of(root);
        let mut written = Vec::new();
        let mut is_finished = true;
        for file in files.iter().rev() {
            let _lock = self.workspace.locks.take(&file.path).await;
            let change = file.clone();
            let sides;
            (sides, store) = blocking::run(move || (store.sides(&change), store)).await;
            let result = self.reverse_file(root, file, sides).await;
            if let Ok(true) = result {
                written.push(file.inverse());
                self.note_changed(&file.path);
            }
            is_finished &= self.settle(&file.path, result.map(drop));
            if !is_finished && !self.is_partial {
                break;
            }
        }
        if !written.is_empty() {
            self.done.steps.push(Step::Written { root: root.to_owned(), files: written.into() });
        }
        is_finished
    }

    /// Deals with a buffer whose file has just been written behind it.
    async fn update_buffer(&mut self, path: &Path, restored: &Version) -> Result<(), ApplyError> {
        let Some(buffer) = self.workspace.buffers.at(path) else { return Ok(()) };
        match restored.text() {
            // The user has opened the file while it was deleted.
            Some(text) if buffer.rope.chars().all(char::is_whitespace) => {
                self.fill(path, text.into()).await?
            }
            _ if self.workspace.editor_reloads() => {}
            // An editor may refuse to save over a file that is newer than its buffer, even if the text is the same.
            _ => self.complain(path, "was restored on disk: reload it in the editor"),
        }
        Ok(())
    }

    /// Returns whether the file's earlier version was put back whole.
    async fn reverse_file(
        &mut self,
        root: &Path,
        file: &TreeChange,
        sides: Option<Sides>,
    ) -> Result<bool, ApplyError> {
        let workspace = self.workspace;
        let path = &file.path;
        let sides = sides.ok_or(ApplyError::Irreversible(NOT_STORED))?;
        // A remote editor says only when asked that it has unsaved text.
        workspace.unsaved_at(path).await;
        let is_open = workspace.buffers.at(path).is_some();
        let is_shown = is_open && workspace.must_not_be_behind_disk(path).await.is_ok();
        let (target, known) = (path.clone(), sides.clone());
        let planned =
            blocking::run(move || Version::on_disk(&target).map(|now| plan(&known, now.as_ref(), is_shown)));
        let folders = folders_between(root, path);
        let no_ids = LineIds::default();
        match planned.await? {
            Plan::Nothing => Ok(false),
            Plan::Conflict(problem) => Err(ApplyError::Irreversible(problem)),
            Plan::Revert(patch) if sides.before.is_none() => {
                self.undo_creation(path, &patch, &no_ids, &folders).await.map(|()| false)
            }
            Plan::Revert(patch) => self.revert_and_save(path, &patch, &no_ids).await.map(|()| false),
            Plan::Permissions => {
                let path = path.clone();
                let is_runnable = file.before.as_ref().is_some_and(|blob| blob.is_runnable());
                blocking::run(move || platform::set_runnable(&path, is_runnable))
                    .await
                    .map_err(FileError::from)?;
                Ok(true)
            }
            Plan::Replace => {
                match sides.before.clone().zip(file.before.clone()) {
                    Some((version, blob)) => {
                        let (target, restored) = (path.clone(), version.clone());
                        blocking::run(move || restored.write(&target, &blob)).await?;
                        workspace.buffers.adopt(path);
                        self.update_buffer(path, &version).await?;
                    }
                    None => {
                        // A buffer with this name holds other text than the command's, so it is left open.
                        tokio::fs::remove_file(path).await.map_err(FileError::from)?;
                        self.note_gone(path, Landing::Disk, &folders).await;
                    }
                }
                workspace.writes.note(path, || None);
                let reversed = Sides { before: sides.after, after: sides.before };
                workspace.mark_versions(root, &file.inverse(), reversed, self.cause).await;
                Ok(true)
            }
        }
    }
}
