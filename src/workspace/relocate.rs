//! This module moves and removes files, through the editor where it has them open.

use std::path::{Path, PathBuf};

use tokio::time::timeout;

use super::apply::{DEADLINE, REPORT_DELAY};
use super::{ApplyError, BufferView, EditAnswer, Editor, FileError, Landing, Workspace, disk};
use crate::config;
use crate::sys::blocking;

impl Workspace {
    /// Returns whether a file is at `path`, on disk or in the editor.
    pub async fn is_taken(&self, path: &Path) -> bool {
        if let Some(remote) = self.remote_for(path)
            && !matches!(self.fetch(remote, path).await, Err(FileError::Missing))
        {
            return true;
        }
        self.buffers.has_any_at(path) || tokio::fs::symlink_metadata(path).await.is_ok()
    }

    /// Stores a copy of a buffer's unsaved text where no editor will touch it, and returns the copy's path.
    pub async fn rescue(&self, path: &Path) -> Result<Option<PathBuf>, FileError> {
        let Some(buffer) = self.unsaved_at(path).await else { return Ok(None) };
        blocking::run(move || {
            let folder = config::state_folder().ok_or_else(config::no_home)?;
            disk::store_copy(&folder.join("unsaved"), &buffer.path, &buffer.text()).map(Some)
        })
        .await
    }

    /// Moves a file. Returns where the move took effect, and the folders that had to be made, innermost first.
    pub(super) async fn relocate(
        &self,
        from: &Path,
        to: &Path,
    ) -> Result<(Landing, Vec<PathBuf>), ApplyError> {
        if self.is_taken(to).await {
            return Err(ApplyError::Occupied(self.name(to)));
        }
        let buffer = self.buffers.at(from);
        let target = to.to_owned();
        let folders = blocking::run(move || disk::make_folders_for(&target)).await?;
        let moved = match self.editor_holding(buffer.as_ref()) {
            Some((editor, buffer)) => {
                self.confirm(editor.rename(buffer, &self.roots.as_given(to)), from).await
            }
            None if self.unsaved_at(from).await.is_some() => Err(ApplyError::UnsavedAndImmovable),
            None => tokio::fs::rename(from, to).await.map_err(|error| FileError::from(error).into()),
        };
        if let Err(error) = moved {
            remove_if_empty(&folders).await;
            return Err(error);
        }
        self.writes.note(from, || None);
        self.writes.note(to, || None);
        Ok((self.detach_buffer(from, buffer).await, folders))
    }

    pub(super) async fn remove(&self, path: &Path) -> Result<Landing, ApplyError> {
        let buffer = self.buffers.at(path);
        match self.editor_holding(buffer.as_ref()) {
            Some((editor, buffer)) => self.confirm(editor.delete(buffer), path).await?,
            None => tokio::fs::remove_file(path).await.map_err(FileError::from)?,
        }
        self.writes.note(path, || None);
        Ok(self.detach_buffer(path, buffer).await)
    }

    /// Returns the editor and the buffer, if the editor can move or delete the file. A buffer that was opened
    /// through a symlink is left out, because the editor would act on the link.
    fn editor_holding<'a>(
        &'a self,
        buffer: Option<&'a BufferView>,
    ) -> Option<(&'a dyn Editor, &'a BufferView)> {
        let editor = self.editor.as_deref()?;
        let buffer = buffer?;
        let is_direct = buffer.key == self.roots.as_given(&buffer.path);
        if editor.moves_files() && is_direct { Some((editor, buffer)) } else { None }
    }

    /// Waits for the editor's answer, which counts as success only if the file at `gone` no longer exists.
    async fn confirm(
        &self,
        request: impl Future<Output = EditAnswer>,
        gone: &Path,
    ) -> Result<(), ApplyError> {
        let answer = timeout(DEADLINE, request).await;
        match (answer, tokio::fs::try_exists(gone).await) {
            (Ok(EditAnswer::Refused(reason)), _) => Err(ApplyError::Refused(reason)),
            (Ok(EditAnswer::Accepted), Ok(false)) => Ok(()),
            _ => Err(ApplyError::Unconfirmed),
        }
    }

    /// Detaches the buffer from a file that was moved or deleted. Helix keeps the buffer of a deleted file,
    /// and VS Code may keep it out of sight. Such a buffer must not pass for the file.
    async fn detach_buffer(&self, path: &Path, buffer: Option<BufferView>) -> Landing {
        if let Some(remote) = self.remote_for(path) {
            remote.orphan(path);
            let had_buffer = self.buffers.close(path).is_some();
            return if had_buffer { Landing::DiskBehindEditor } else { Landing::Disk };
        }
        let Some(buffer) = buffer else { return Landing::Disk };
        if timeout(REPORT_DELAY, self.buffers.until(|| self.buffers.get(&buffer.key).is_none())).await.is_ok()
        {
            return Landing::Buffer;
        }
        self.buffers.orphan(&buffer.key);
        match self.editor_holding(Some(&buffer)) {
            Some((editor, _)) if !editor.keeps_deleted_files() => Landing::Buffer,
            _ => Landing::DiskBehindEditor,
        }
    }
}

pub(super) async fn remove_if_empty(folders: &[PathBuf]) {
    for folder in folders {
        let _ = tokio::fs::remove_dir(folder).await;
    }
}

/// Returns the folders between `root` and the file, innermost first.
pub(super) fn folders_between(root: &Path, path: &Path) -> Vec<PathBuf> {
    let folders = path.ancestors().skip(1).take_while(|folder| *folder != root && folder.starts_with(root));
    folders.map(Path::to_owned).collect()
}
