//! This module reverses one step on one file. The caller holds the file's lock.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Reverser;
use super::check::digest_of;
use crate::edits::{LineIds, Patch, TrackedText};
use crate::sys::blocking;
use crate::workspace::apply::Applied;
use crate::workspace::disk::{self, Snapshot};
use crate::workspace::journal::{Delta, Step};
use crate::workspace::relocate::remove_if_empty;
use crate::workspace::versions::Version;
use crate::workspace::{ApplyError, FileError, Landing};

pub(super) const WITHHELD: &str = "holds a key, so its earlier text was not stored";
pub(super) const IS_GONE: &str = "is gone";
pub(super) const EXISTS_AGAIN: &str = "exists again";
pub(super) const CHANGED_SINCE: &str = "has changed since";

impl Reverser<'_> {
    pub(super) async fn reverse_one(&mut self, step: &Step) -> Result<(), ApplyError> {
        let expand = async |delta: &Delta| {
            let delta = delta.clone();
            blocking::run(move || delta.patch()).await
        };
        match step {
            Step::Edited { path, patch } => {
                self.revert_and_save(path, &expand(patch).await, &patch.result_ids).await
            }
            Step::Created { path, patch, folders } => {
                self.undo_creation(path, &expand(patch).await, &patch.result_ids, folders).await
            }
            Step::Moved { from, to, folders } => self.move_back(to, from, folders).await,
            Step::Deleted { path, on_disk, text } => self.restore(path, on_disk, text).await,
            Step::Restored { path, digest } => self.delete_again(path, digest).await,
            Step::Withheld { .. } => Err(ApplyError::Irreversible(WITHHELD)),
            Step::Written { .. } => Ok(()),
        }
    }

    /// A buffer that was saved is saved again, or a commit would hold the changes that the user has taken back.
    pub(in crate::workspace) async fn revert_and_save(
        &mut self,
        path: &Path,
        patch: &Patch,
        ids: &LineIds,
    ) -> Result<(), ApplyError> {
        let workspace = self.workspace;
        let was_saved = workspace.unsaved_at(path).await.is_none();
        self.revert(path, patch, ids).await?;
        if was_saved && self.may_save.as_ref().is_none_or(|paths| paths.iter().any(|saved| saved == path)) {
            workspace.save(workspace.unsaved_at(path).await.as_slice(), false).await;
            self.done.saved.push(path.to_owned());
        }
        let name = workspace.name(path);
        self.undone.unsaved.retain(|earlier| *earlier != name);
        let Some(buffer) = workspace.unsaved_at(path).await else { return Ok(()) };
        let patch = patch.clone();
        let has_saved_edits =
            workspace.buffers.with(&buffer.key, |open| open.has_saved_agent_edits) == Some(true);
        let is_on_disk = blocking::run(move || {
            let Ok(file) = disk::read(&buffer.path) else { return false };
            let reverted = patch.reverted_in(file.text);
            // A later run may have changed the same lines again, and been saved.
            !reverted.patch.is_empty() || (has_saved_edits && !reverted.conflicts.is_empty())
        });
        if was_saved || is_on_disk.await {
            self.undone.unsaved.push(name);
        }
        Ok(())
    }

    async fn revert(&mut self, path: &Path, patch: &Patch, ids: &LineIds) -> Result<(), ApplyError> {
        self.workspace.must_not_be_behind_disk(path).await?;
        let current = self.workspace.read_tracked(path).await?;
        let (patch, ids) = (patch.clone(), ids.clone());
        let mut reverted = blocking::run(move || patch.reverted_with_ids(&ids, &current)).await;
        reverted.excuse(&mut self.reverted_lines);
        let lines: Vec<String> = reverted
            .conflicts
            .iter()
            .map(|&line| (reverted.patch.line_after(line) + 1).to_string())
            .collect();
        if !reverted.patch.is_empty() {
            self.apply(path, reverted.patch).await?;
        }
        if !lines.is_empty() {
            let name = self.workspace.name(path);
            let problem =
                format!("Conflict at {name}:{}, which has changed since and was kept", lines.join(","));
            self.undone.problems.push(problem);
        }
        Ok(())
    }

    /// A file that is not open is changed on disk, where the user would otherwise have to find it and save it.
    async fn apply(&mut self, path: &Path, patch: Patch) -> Result<(), ApplyError> {
        let workspace = self.workspace;
        let applied = if workspace.editor.is_some() && workspace.buffers.at(path).is_none() {
            workspace.apply_on_disk(path, patch, Landing::Disk).await?
        } else {
            workspace.apply(path, patch).await?
        };
        workspace.mark_edit(path, &applied, self.cause).await;
        let patch = match self.cause.journal() {
            Some(journal) => Some(journal.delta_for(path, applied.patch, applied.result_ids).await),
            None => None,
        };
        self.done.steps.extend(patch.map(|patch| Step::Edited { path: path.to_owned(), patch }));
        self.note_changed(path);
        Ok(())
    }

    pub(in crate::workspace) async fn undo_creation(
        &mut self,
        path: &Path,
        patch: &Patch,
        ids: &LineIds,
        folders: &[PathBuf],
    ) -> Result<(), ApplyError> {
        self.workspace.must_not_be_behind_disk(path).await?;
        let current = match self.workspace.read_tracked(path).await {
            Err(FileError::Missing) => return Ok(()),
            text => text?,
        };
        let (ours, our_ids) = (patch.clone(), ids.clone());
        let left = blocking::run(move || ours.reverted_with_ids(&our_ids, &current).patch.result()).await;
        if !left.trim().is_empty() {
            self.revert_and_save(path, patch, ids).await?;
            self.complain(path, "was kept, with the lines that have been written in it since");
            return Ok(());
        }
        // A buffer that the editor keeps must not be saved back with the text in it.
        if self.workspace.unsaved_at(path).await.is_some() {
            self.revert(path, patch, ids).await?;
        }
        self.remove(path, folders).await
    }

    async fn delete_again(&mut self, path: &Path, digest: &str) -> Result<(), ApplyError> {
        self.workspace.must_not_be_behind_disk(path).await?;
        match self.digest_at(path).await? {
            Some(now) if now == digest => self.remove(path, &[]).await,
            Some(_) => Err(ApplyError::Irreversible(CHANGED_SINCE)),
            None => Ok(()),
        }
    }

    async fn digest_at(&self, path: &Path) -> Result<Option<String>, FileError> {
        let text = self.workspace.read(path).await.ok();
        let path = path.to_owned();
        blocking::run(move || match text {
            Some(text) => Ok(Some(digest_of(&Version::of_text(&text)))),
            None => Ok(Version::on_disk(&path)?.as_ref().map(digest_of)),
        })
        .await
    }

    async fn remove(&mut self, path: &Path, folders: &[PathBuf]) -> Result<(), ApplyError> {
        let (step, text) = self.workspace.step_for_deletion(path).await?;
        let landing = self.workspace.remove(path).await?;
        self.note_gone(path, landing, folders).await;
        self.workspace.mark_deletion(path, step.clone(), text, self.cause).await;
        self.done.steps.push(step);
        self.note_changed(path);
        Ok(())
    }

    async fn move_back(&mut self, from: &Path, to: &Path, folders: &[PathBuf]) -> Result<(), ApplyError> {
        let workspace = self.workspace;
        if !workspace.is_taken(from).await {
            return Err(FileError::Missing.into());
        }
        let (landing, made) = workspace.relocate(from, to).await?;
        self.note_gone(from, landing, folders).await;
        workspace.mark_move(from, to, self.cause).await;
        self.done.steps.push(Step::Moved { from: from.to_owned(), to: to.to_owned(), folders: made });
        let old_name = workspace.name(from);
        self.undone.files.retain(|name| *name != old_name);
        self.note_changed(to);
        for name in self.undone.unsaved.iter_mut().filter(|name| **name == old_name) {
            *name = workspace.name(to);
        }
        Ok(())
    }

    pub(super) async fn note_gone(&mut self, path: &Path, landing: Landing, folders: &[PathBuf]) {
        if landing == Landing::DiskBehindEditor {
            self.complain(path, "is gone: close its buffer");
        }
        remove_if_empty(folders).await;
    }

    async fn restore(
        &mut self,
        path: &Path,
        on_disk: &Option<Arc<Snapshot>>,
        text: &Option<Arc<str>>,
    ) -> Result<(), ApplyError> {
        let workspace = self.workspace;
        let target = path.to_owned();
        let snapshot = on_disk.clone();
        // With no copy of the file, its text is all that there is to write.
        let content = text.clone().unwrap_or_default();
        let is_back = blocking::run(move || {
            disk::make_folders_for(&target)?;
            snapshot.map_or_else(
                || disk::create(&target, content.as_bytes()),
                |snapshot| snapshot.restore(&target),
            )
        });
        if !is_back.await? {
            return Err(ApplyError::Irreversible(EXISTS_AGAIN));
        }
        workspace.writes.note(path, || None);
        self.note_changed(path);
        workspace.buffers.adopt(path);
        // A buffer that the editor kept holds the text still, or what the user has made of it.
        let is_kept =
            workspace.buffers.at(path).is_some_and(|buffer| !buffer.rope.chars().all(char::is_whitespace));
        let mut filled = Ok(());
        if !is_kept && let Some(text) = text.clone() {
            filled = self.fill(path, text).await;
        }
        if let Some(digest) = self.digest_at(path).await? {
            self.done.steps.push(Step::Restored { path: path.to_owned(), digest });
        }
        if let Ok(TrackedText { text, ids }) = workspace.read_tracked(path).await {
            let patch = blocking::run(move || Patch::between("".into(), &text)).await;
            let applied = Applied { result_ids: ids, ..Applied::untracked(patch, Landing::Disk) };
            workspace.mark_creation(path, &applied, self.cause).await;
        }
        filled
    }

    /// Gives a restored file's buffer the text that it lacks.
    pub(super) async fn fill(&self, path: &Path, text: Arc<str>) -> Result<(), ApplyError> {
        let saved = self.workspace.read(path).await?;
        let unsaved = blocking::run(move || Patch::between(saved, &text)).await;
        if !unsaved.is_empty() {
            self.workspace.apply(path, unsaved).await?;
        }
        Ok(())
    }
}
