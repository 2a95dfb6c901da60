//! This module applies a patch to a buffer or to the disk, and finds out whether it got there.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ropey::Rope;
use tokio::time::{Instant, timeout, timeout_at};

use super::buffers::Expectation;
use super::disk::{self, TextFile};
use super::{BufferKind, BufferView, EditAnswer, Editor, FileError, Workspace};
use crate::edits::{Change, LineIds, Patch};
use crate::sys::blocking;

/// How long the editor has to show an edit.
pub(super) const DEADLINE: Duration = Duration::from_secs(5);
/// How long after loading a file the editor has to say that it is open.
const ATTACH_TIME: Duration = Duration::from_secs(2);
/// This delay is longer than editors hold back their reports of changes.
pub(super) const REPORT_DELAY: Duration = Duration::from_millis(300);
const MAX_ATTEMPTS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Landing {
    Buffer,
    Disk,
    /// The change went to the disk, and the editor may be showing the old text in a buffer that we cannot see.
    DiskBehindEditor,
}

#[derive(Clone)]
pub struct Applied {
    /// The patch as it was applied, based on the text as it was just then.
    pub patch: Patch,
    pub landing: Landing,
    /// The ids of the buffer's lines before the patch, and after it.
    pub(super) base_ids: LineIds,
    pub(super) result_ids: LineIds,
}

impl Applied {
    pub(super) fn untracked(patch: Patch, landing: Landing) -> Self {
        Self { patch, landing, base_ids: LineIds::default(), result_ids: LineIds::default() }
    }
}

/// An edit that has been sent to the editor.
struct Sent {
    expectation: Arc<Expectation>,
    patch: Patch,
    base_ids: LineIds,
}

/// Each message completes a sentence that starts with the file's name.
#[derive(Debug, thiserror::Error)]
pub enum ApplyError {
    #[error("was not edited: those lines have changed")]
    Conflict,
    #[error("{0}")]
    Irreversible(&'static str),
    #[error("was not changed: the editor refused ({0})")]
    Refused(String),
    #[error("was not edited: the user kept typing in it. Try again")]
    Busy,
    #[error(
        "may or may not have been changed: that is unconfirmed by the editor. Read the file before going on"
    )]
    Unconfirmed,
    #[error("cannot be edited until the user saves it under a name")]
    Nameless,
    #[error("was closed while it was being edited. Read it before going on")]
    Closed,
    #[error("cannot take the place of {0}, which exists")]
    Occupied(String),
    #[error("has unsaved changes, and the editor cannot move it. The user must save it first")]
    UnsavedAndImmovable,
    #[error("has unsaved changes, and the editor takes no edits. The user must save it first")]
    UnsavedAndUnwritable,
    #[error("was not deleted: it holds an API key, so no copy can be stored for undo. Leave it to the user")]
    HoldsKey,
    #[error("was not deleted, because its copy for undo cannot be stored: {0}")]
    NoCopy(std::io::Error),
    #[error(transparent)]
    File(#[from] FileError),
}

impl Workspace {
    /// Applies `patch` to the file's present text, which may have changed elsewhere.
    pub(super) async fn apply(&self, path: &Path, patch: Patch) -> Result<Applied, ApplyError> {
        let Some(editor) = self.editor.as_deref() else {
            return match self.remote_for(path) {
                Some(remote) if remote.files.can_write() => self.apply_remotely(remote, path, patch).await,
                Some(_) if self.unsaved_at(path).await.is_some() => Err(ApplyError::UnsavedAndUnwritable),
                _ => self.apply_on_disk(path, patch, Landing::Disk).await,
            };
        };
        if self.buffers.at(path).is_none() {
            let opened = || self.buffers.until(|| self.buffers.at(path).is_some());
            let answer = timeout(DEADLINE, editor.load(&self.roots.as_given(path))).await;
            if matches!(answer.map_err(|_| ApplyError::Unconfirmed)?, EditAnswer::Accepted) {
                let _ = timeout(ATTACH_TIME, opened()).await;
            }
        }
        match self.buffers.at(path) {
            Some(buffer) if buffer.kind == BufferKind::Nameless => Err(ApplyError::Nameless),
            Some(buffer) => self.apply_in_buffer(&buffer.key, patch).await,
            None => self.apply_on_disk(path, patch, Landing::DiskBehindEditor).await,
        }
    }

    pub(super) async fn apply_on_disk(
        &self,
        path: &Path,
        patch: Patch,
        landing: Landing,
    ) -> Result<Applied, ApplyError> {
        let path = path.to_owned();
        let writes = self.writes.clone();
        blocking::run(move || {
            let _lock = disk::lock_folder_of(&path)?;
            let file = disk::read(&path)?;
            let patch = patch.moved_onto(file.text.clone()).ok_or(ApplyError::Conflict)?;
            let file = TextFile { text: patch.result().into(), ..file };
            disk::replace(&path, &file)?;
            writes.note(&path, || Some(Rope::from_str(&file.text)));
            Ok(Applied::untracked(patch, landing))
        })
        .await
    }

    /// Applies `patch` to a buffer that is open.
    ///
    /// An attempt is repeated only after the buffer has shown some other change instead, and then
    /// carries the new version. If the last attempt is merely late, that version is stale too.
    pub async fn apply_in_buffer(&self, key: &Path, mut patch: Patch) -> Result<Applied, ApplyError> {
        let editor = self.editor.as_deref().ok_or(ApplyError::Closed)?;
        let mut sent: Vec<Sent> = Vec::new();
        let mut base_ids = LineIds::default();
        for _ in 0..MAX_ATTEMPTS {
            let deadline = Instant::now() + DEADLINE;
            let buffer = self.guarded_buffer(editor, key, deadline).await?;
            let planned = plan(editor, &buffer, patch, base_ids).await;
            if let Some(applied) = find_applied(&sent) {
                return Ok(applied);
            }
            let Some(Plan { moved, changes, result }) = planned else {
                return Err(if sent.is_empty() { ApplyError::Conflict } else { ApplyError::Unconfirmed });
            };
            patch = moved;
            base_ids = buffer.line_ids.clone();
            if changes.is_empty() {
                return Ok(Applied {
                    patch,
                    landing: Landing::Buffer,
                    result_ids: base_ids.clone(),
                    base_ids,
                });
            }
            let is_stale = || self.buffers.get(key).is_none_or(|now| now.version != buffer.version);
            if is_stale() {
                continue;
            }
            if let Some(expectation) = self.buffers.with(key, |buffer| buffer.expect(result)) {
                sent.push(Sent { expectation, patch: patch.clone(), base_ids: base_ids.clone() });
            }

            let is_shown = || sent.iter().any(|sent| sent.expectation.met_with().is_some());
            let answer = tokio::select! {
                answer = timeout_at(deadline, editor.edit(&buffer, &changes)) => answer.ok(),
                () = self.buffers.until(is_shown) => None,
            };
            match answer {
                Some(EditAnswer::Refused(reason)) => {
                    sent.pop();
                    if timeout(REPORT_DELAY, self.buffers.until(is_stale)).await.is_err() {
                        return Err(ApplyError::Refused(reason));
                    }
                    continue;
                }
                // Neovim skips a stale edit and still reports success.
                Some(EditAnswer::Accepted) => {
                    let has_changed = timeout_at(deadline, self.buffers.until(is_stale)).await.is_ok();
                    if has_changed && timeout(REPORT_DELAY, self.buffers.until(is_shown)).await.is_err() {
                        continue;
                    }
                }
                None => {}
            }
            return find_applied(&sent).ok_or(ApplyError::Unconfirmed);
        }
        find_applied(&sent).ok_or(ApplyError::Busy)
    }

    /// Returns the buffer at a version for which the editor will catch a stale edit.
    async fn guarded_buffer(
        &self,
        editor: &dyn Editor,
        key: &Path,
        deadline: Instant,
    ) -> Result<BufferView, ApplyError> {
        let current = || self.buffers.get(key).ok_or(ApplyError::Closed);
        let buffer = current()?;
        if buffer.kind == BufferKind::OutOfStep {
            return Err(FileError::OutOfStep.into());
        } else if editor.checks_version(buffer.version) {
            return Ok(buffer);
        }
        let _ours = self.buffers.with(key, |open| open.expect(buffer.text().to_string()));
        let raise_version = async {
            if let EditAnswer::Refused(reason) =
                editor.edit(&buffer, &[Change { range: 0..0, text: String::new() }]).await
            {
                return Err(ApplyError::Refused(reason));
            }
            self.buffers
                .until(|| self.buffers.get(key).is_none_or(|now| editor.checks_version(now.version)))
                .await;
            current()
        };
        timeout_at(deadline, raise_version).await.unwrap_or(Err(ApplyError::Unconfirmed))
    }
}

struct Plan {
    moved: Patch,
    changes: Vec<Change>,
    result: String,
}

async fn plan(editor: &dyn Editor, buffer: &BufferView, patch: Patch, base_ids: LineIds) -> Option<Plan> {
    let rules = editor.rules();
    let buffer = buffer.clone();
    blocking::run(move || {
        let moved = patch.moved_with_ids(&base_ids, &buffer.tracked_text())?;
        let mut changes = moved.minimal_changes(rules);
        let result = Change::apply_all(moved.base(), &changes);
        for Change { range, .. } in &mut changes {
            *range = range.start + buffer.bom_length()..range.end + buffer.bom_length();
        }
        Some(Plan { moved, changes, result })
    })
    .await
}

fn find_applied(sent: &[Sent]) -> Option<Applied> {
    sent.iter().find_map(|sent| {
        Some(Applied {
            result_ids: sent.expectation.met_with()?.clone(),
            base_ids: sent.base_ids.clone(),
            patch: sent.patch.clone(),
            landing: Landing::Buffer,
        })
    })
}
