//! The workspace shows files as the user sees them, with open buffers over the disk, and carries edits to them.

mod apply;
mod behind_disk;
mod buffers;
mod changes;
mod command_changes;
mod disk;
mod editor;
mod file_locks;
mod ignore_limit;
mod images;
mod journal;
mod query;
mod relocate;
mod remote;
mod review;
mod roots;
mod run_changes;
mod seen;
mod undo;
mod unsaved;
mod versions;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::disk::Decoding;
pub use self::unsaved::DiskTimes;
pub use self::versions::is_behind_link;
use crate::edits::TrackedText;
use crate::sys::blocking;
pub use apply::{ApplyError, Landing};
pub use behind_disk::KnownFile;
pub use buffers::{Buffer, BufferKind, BufferView, Buffers};
pub use command_changes::CommandWatch;
pub use disk::{FileError, TextFile, read as read_text, replace as replace_text};
pub use editor::{EditAnswer, Editor};
pub use ignore_limit::{IgnoreLimit, LargeIgnoreFile};
pub use images::{MAX_IMAGE_BYTES, as_image};
pub use journal::{Journal, Reversible};
pub use query::{Finding, Findings, Lookup, Query, ServerEdit};
pub use remote::{RemoteError, RemoteFiles};
pub use review::Review;
pub use roots::{Roots, real_path};
pub use seen::{Familiarity, Position, Seen};
pub use undo::{Forecast, Undone};
pub use walk::{Walk, WalkEntry};

pub struct Workspace {
    pub roots: Roots,
    pub buffers: Arc<Buffers>,
    pub review: Arc<Review>,
    writes: Arc<command_changes::Writes>,
    editor: Option<Arc<dyn Editor>>,
    remote: Option<Arc<remote::Remote>>,
    locks: Arc<file_locks::FileLocks>,
}

impl Workspace {
    /// With no editor, edits go to the disk.
    pub fn new(roots: Roots, editor: Option<Box<dyn Editor>>) -> Arc<Self> {
        Arc::new(Self { editor: editor.map(Arc::from), ..Self::on_disk(roots) })
    }

    pub fn with_remote(roots: Roots, files: Option<Box<dyn RemoteFiles>>) -> Arc<Self> {
        let mut workspace = Self::on_disk(roots);
        workspace.remote = files.map(|files| Arc::new(remote::Remote::new(files)));
        Arc::new(workspace)
    }

    fn on_disk(roots: Roots) -> Self {
        Self {
            roots,
            buffers: Arc::default(),
            review: Arc::default(),
            writes: Arc::default(),
            editor: None,
            remote: None,
            locks: Arc::default(),
        }
    }

    /// Returns a workspace of the same files, in which relative paths start in `folder`, a real path.
    pub fn seen_from(&self, folder: PathBuf) -> Arc<Self> {
        let roots = self.roots.led_by(folder);
        Arc::new(Self {
            roots,
            buffers: self.buffers.clone(),
            review: self.review.clone(),
            writes: self.writes.clone(),
            editor: self.editor.clone(),
            remote: self.remote.clone(),
            locks: self.locks.clone(),
        })
    }

    /// Returns the canonical path of whatever a model or a user means by `name`.
    pub async fn resolve(self: &Arc<Self>, name: &str) -> Result<PathBuf, FileError> {
        let workspace = self.clone();
        let name = name.to_owned();
        blocking::run(move || {
            let is_open = |path: &Path| workspace.buffers.at(path).is_some();
            if is_open(Path::new(&name)) {
                return Ok(name.into());
            }
            Ok(workspace.roots.resolve(&name, is_open)?)
        })
        .await
    }

    /// Resolves the name of a regular file. Through a symlink, moving or deleting would hit its target.
    pub async fn resolve_plain_file(self: &Arc<Self>, name: &str) -> Result<PathBuf, FileError> {
        let path = self.resolve(name).await?;
        let workspace = self.clone();
        let name = name.to_owned();
        blocking::run(move || {
            if workspace.roots.spellings(&name).any(|spelling| spelling.is_symlink()) {
                return Err(FileError::Link);
            }
            match disk::regular_file(&path) {
                Err(FileError::Missing) if path.is_absolute() && workspace.buffers.at(&path).is_some() => {
                    Ok(path)
                }
                found => found.map(|_| path),
            }
        })
        .await
    }

    /// Reads as `read` does, but refuses an open file that is not UTF-8 on disk, as saving could mangle what we add,
    /// and one whose buffer is behind the disk.
    pub async fn read_to_edit(&self, path: &Path) -> Result<Arc<str>, FileError> {
        if path.is_absolute() && self.buffers.at(path).is_some() {
            let path = path.to_owned();
            if let Err(error @ (FileError::NotText | FileError::NotUtf8(_))) =
                blocking::run(move || disk::read(&path)).await
            {
                return Err(error);
            }
        }
        self.wait_for_reload(path).await;
        self.must_not_be_behind_disk(path).await?;
        self.read(path).await
    }

    /// Returns the buffer's text if the file is open, and otherwise the disk's. The text never has a BOM.
    pub async fn read(&self, path: &Path) -> Result<Arc<str>, FileError> {
        self.read_with(path, |text| text).await
    }

    /// Reads as `read` does, and also a file that is not UTF-8. Such a text is only to be shown, and comes with a note
    /// that says how it differs from the file.
    pub async fn read_to_show(&self, path: &Path) -> Result<(Arc<str>, Option<String>), FileError> {
        match self.read(path).await {
            Err(FileError::NotUtf8(decoding)) => {
                let target = path.to_owned();
                let (file, _) = blocking::run(move || disk::decode(&target)).await?;
                let shown = if matches!(decoding, Decoding::Replaced(_)) {
                    ", which are shown as \u{fffd}"
                } else {
                    ""
                };
                Ok((file.text, Some(format!("[The file {decoding}{shown}. Only a command can change it.]"))))
            }
            text => Ok((text?, None)),
        }
    }

    /// Reads as `read` does, with the ids of the lines if the file is open.
    pub async fn read_tracked(&self, path: &Path) -> Result<TrackedText, FileError> {
        // The ids are taken in the same instant as the buffer that `read` goes on to use.
        let ids = self.buffers.at(path).map(|buffer| buffer.line_ids).unwrap_or_default();
        Ok(TrackedText { text: self.read(path).await?, ids })
    }

    /// Reads as `read` does, and passes the text to `work` on the same worker thread.
    pub async fn read_with<T: Send + 'static>(
        &self,
        path: &Path,
        work: impl FnOnce(Arc<str>) -> T + Send + 'static,
    ) -> Result<T, FileError> {
        if let Some(remote) = self.remote_for(path) {
            let text = self.fetch(remote, path).await?.text;
            return Ok(blocking::run(move || work(text)).await);
        }
        let buffer = self.buffers.at(path);
        let path = path.to_owned();
        blocking::run(move || text_of(buffer, &path).map(work)).await
    }

    /// Reads the buffer or the disk as `read` does, but blocks.
    pub fn read_now(&self, path: &Path) -> Result<Arc<str>, FileError> {
        text_of(self.buffers.at(path), path)
    }

    /// Returns the path as it is written for people and models.
    pub fn name(&self, path: &Path) -> String {
        self.roots.name(path)
    }

    pub fn editor_reloads(&self) -> bool {
        self.editor.as_ref().is_some_and(|editor| editor.reloads())
    }

    /// Returns whether `path` is part of the project: under a root, or a buffer with no file.
    pub fn contains(&self, path: &Path) -> bool {
        !path.is_absolute() || self.roots.inside(path).is_some()
    }

    /// Returns whether `path` is part of the project, or the user has it open.
    pub fn is_in_view(&self, path: &Path) -> bool {
        self.contains(path) || self.buffers.at(path).is_some()
    }
}

fn text_of(buffer: Option<BufferView>, path: &Path) -> Result<Arc<str>, FileError> {
    match buffer {
        Some(buffer) if buffer.kind == BufferKind::OutOfStep => Err(FileError::OutOfStep),
        Some(buffer) if buffer.rope.len_bytes() as u64 > disk::MAX_FILE_BYTES => Err(FileError::TooLarge),
        Some(buffer) => Ok(buffer.text()),
        None => Ok(disk::read(path)?.text),
    }
}
