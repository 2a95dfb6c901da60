//! Moving and removing files, through the editor where it has them open.

use std::path::{Path, PathBuf};

use tokio::time::timeout;

use super::apply::{DEADLINE, REPORT_DELAY};
use super::{ApplyError, BufferView, EditAnswer, Editor, FileError, Landing, Workspace, disk};
use crate::config;
use crate::sys::blocking;

impl Workspace {
    /// Whether a file is at `path`, on disk or in the editor.
    pub async fn is_taken(&self, path: &Path) -> bool {
        if let Some(remote) = self.remote_for(path)
            && !matches!(self.fetch(remote, path).await, Err(FileError::Missing))
        {
            return true;
        }
        self.buffers.has_any_at(path) || tokio::fs::symlink_metadata(path).await.is_ok()
    }

    /// Stores a copy of a buffer's unsaved text where no editor will touch it, and says where.
    pub async fn rescue(&self, path: &Path) -> Result<Option<PathBuf>, FileError> {
        let Some(buffer) = self.unsaved_at(path).await else { return Ok(None) };
        blocking::run(move || {
            let folder = config::state_folder().ok_or_else(config::no_home)?;
            disk::store_copy(&folder.join("unsaved"), &buffer.path, &buffer.text()).map(Some)
        })
        .await
    }

    /// With the folders that had to be made, innermost first.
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
        Ok((self.let_go(from, buffer).await, folders))
    }

    pub(super) async fn remove(&self, path: &Path) -> Result<Landing, ApplyError> {
        let buffer = self.buffers.at(path);
        match self.editor_holding(buffer.as_ref()) {
            Some((editor, buffer)) => self.confirm(editor.delete(buffer), path).await?,
            None => tokio::fs::remove_file(path).await.map_err(FileError::from)?,
        }
        Ok(self.let_go(path, buffer).await)
    }

    /// A buffer that was opened through a symlink is left out: the editor would act on the link.
    fn editor_holding<'a>(
        &'a self,
        buffer: Option<&'a BufferView>,
    ) -> Option<(&'a dyn Editor, &'a BufferView)> {
        let is_direct = |buffer: &&BufferView| buffer.key == self.roots.as_given(&buffer.path);
        self.editor.as_deref().filter(|editor| editor.moves_files()).zip(buffer.filter(is_direct))
    }

    /// The editor's word counts only if `gone` really is.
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

    /// Helix keeps the buffer of a deleted file, and VS Code may, out of sight. It must not pass for the file.
    async fn let_go(&self, path: &Path, buffer: Option<BufferView>) -> Landing {
        if let Some(remote) = self.remote_for(path) {
            remote.orphan(path);
            return self.buffers.close(path).map_or(Landing::Disk, |_| Landing::DiskBehindEditor);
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
