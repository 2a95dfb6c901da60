//! This module reads whole versions of a file of any content, from the disk or from a checkpoint, and writes them
//! back. Everything here blocks.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{FileError, disk, real_path};
use crate::edits::{Patch, lines};
use crate::git::{Blob, BlobReader, TreeChange};
use crate::sys::platform;

/// What is at a path: a file's bytes, or a link's target.
#[derive(Clone, PartialEq)]
pub struct Version {
    pub content: Arc<[u8]>,
    pub is_link: bool,
}

/// A file on each side of a change. A side is `None` where there is no such file.
#[derive(Clone)]
pub struct Sides {
    pub before: Option<Version>,
    pub after: Option<Version>,
}

/// This reads the checkpoints of one folder. Git starts at the first read.
pub struct Checkpointed {
    root: PathBuf,
    reader: Option<BlobReader>,
}

impl Version {
    pub fn of_text(text: &str) -> Self {
        Self { content: text.as_bytes().into(), is_link: false }
    }

    /// Returns `None` if nothing is there but a folder, or if the way there leads through a link.
    pub fn on_disk(path: &Path) -> Result<Option<Self>, FileError> {
        let Ok(file) = path.symlink_metadata() else { return Ok(None) };
        if file.is_dir() || is_behind_link(path) {
            return Ok(None);
        }
        if file.is_symlink() {
            let content = fs::read_link(path)?.as_os_str().as_encoded_bytes().into();
            return Ok(Some(Self { content, is_link: true }));
        }
        disk::file_within_limit(path)?;
        Ok(Some(Self { content: fs::read(path)?.into(), is_link: false }))
    }

    /// Returns the text without a BOM, if this is a text file.
    pub fn text(&self) -> Option<&str> {
        let text = str::from_utf8(&self.content).ok().filter(|text| !self.is_link && !text.contains('\0'))?;
        Some(lines::without_bom(text))
    }

    /// Puts this version in place of whatever file or link is at `path`. `blob` says what permissions a new file gets.
    pub fn write(&self, path: &Path, blob: &Blob) -> Result<(), FileError> {
        if is_behind_link(path) {
            return Err(FileError::Link);
        }
        disk::make_folders_for(path)?;
        let _lock = disk::lock_folder_of(path)?;
        match path.symlink_metadata() {
            Ok(file) if file.is_file() && !self.is_link => return disk::replace_bytes(path, &self.content),
            Ok(file) if file.is_dir() => fs::remove_dir(path).map_err(|_| FileError::Folder)?,
            Ok(_) => fs::remove_file(path)?,
            Err(_) => {}
        }
        if self.is_link {
            return Ok(platform::symlink(Path::new(&*String::from_utf8_lossy(&self.content)), path)?);
        }
        // Git has one mode for all the usual permissions, which the umask tells apart.
        let mode = match blob.mode & 0o777 {
            0o644 => 0o666,
            0o755 => 0o777,
            unusual => unusual,
        };
        if disk::create_with_mode(path, &self.content, mode)? {
            Ok(())
        } else {
            Err(FileError::Io(std::io::ErrorKind::AlreadyExists.into()))
        }
    }
}

/// Whether the way to `path` leads through a link.
pub fn is_behind_link(path: &Path) -> bool {
    path.parent().is_some_and(|folder| real_path(folder).is_ok_and(|real| real != folder))
}

impl Sides {
    /// Returns the change as one of lines, if each side that exists is text. A missing file counts as empty.
    pub fn patch(&self) -> Option<Patch> {
        let before = self.before.as_ref().map_or(Some(""), Version::text)?;
        let after = self.after.as_ref().map_or(Some(""), Version::text)?;
        Some(Patch::between(before.into(), after))
    }

    pub fn length(&self) -> usize {
        self.before.iter().chain(&self.after).map(|version| version.content.len()).sum()
    }
}

impl Checkpointed {
    pub fn of(root: &Path) -> Self {
        Self { root: root.to_owned(), reader: None }
    }

    /// Returns `None` if a version is no longer stored, or git cannot be run.
    pub fn sides(&mut self, change: &TreeChange) -> Option<Sides> {
        let mut read = |blob: &Option<Blob>| match blob {
            Some(blob) => self.read(blob).map(Some),
            None => Some(None),
        };
        Some(Sides { before: read(&change.before)?, after: read(&change.after)? })
    }

    fn read(&mut self, blob: &Blob) -> Option<Version> {
        if self.reader.is_none() {
            self.reader = BlobReader::open(&self.root).ok();
        }
        Some(Version { content: self.reader.as_mut()?.read(blob)?.into(), is_link: blob.is_link() })
    }
}
