//! A remote editor reads and writes whole files on request, and does not say which it has open. A file whose
//! text there differs from the disk's is kept as a buffer, from the time it is first read.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::apply::Applied;
use super::disk::{self, TextFile};
use super::{ApplyError, BufferKind, BufferView, FileError, Landing, Workspace};
use crate::config;
use crate::edits::Patch;
use crate::edits::lines::{same_but_for_endings, with_bom};
use crate::sys::blocking;

const MAX_KNOWN_FILES: usize = 5_000;

pub enum RemoteError {
    /// The editor refused, and gave this reason in its own words.
    Refused(String),
    Silent,
}

#[async_trait]
pub trait RemoteFiles: Send + Sync {
    /// Returns the file's text, or `None` if the editor does not have the file.
    async fn read(&self, path: &Path) -> Result<Option<String>, RemoteError>;

    fn can_write(&self) -> bool;

    async fn write(&self, path: &Path, text: String) -> Result<(), RemoteError>;
}

pub(super) struct Remote {
    pub files: Box<dyn RemoteFiles>,
    /// The files that the editor has given us, and so may have open.
    known: Mutex<HashMap<PathBuf, Known>>,
}

struct Known {
    digest: String,
    /// Whether the file was moved or deleted. The buffer that is left does not count until its text changes.
    is_orphan: bool,
}

impl RemoteError {
    fn cause(self) -> String {
        match self {
            Self::Refused(cause) => cause,
            Self::Silent => "it did not answer".to_owned(),
        }
    }
}

impl Remote {
    pub fn new(files: Box<dyn RemoteFiles>) -> Self {
        Self { files, known: Mutex::default() }
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.known.lock().keys().cloned().collect()
    }

    pub fn orphan(&self, path: &Path) {
        self.known.lock().entry(path.to_owned()).and_modify(|known| known.is_orphan = true);
    }

    /// Records the digest of a text that the editor gave, and returns whether the text counts. The unchanged
    /// text of a file that was moved or deleted does not.
    fn note(&self, path: &Path, digest: String) -> bool {
        let mut all = self.known.lock();
        if all.get(path).is_some_and(|known| known.is_orphan && known.digest == digest) {
            return false;
        } else if all.len() >= MAX_KNOWN_FILES {
            all.clear();
        }
        all.insert(path.to_owned(), Known { digest, is_orphan: false });
        true
    }
}

impl Workspace {
    /// Returns the remote editor, if there is one. It is asked only about the project's files.
    pub(super) fn remote_for(&self, path: &Path) -> Option<&Remote> {
        self.remote.as_deref().filter(|_| self.roots.inside(path).is_some())
    }

    /// Asks a remote editor again about the files that were unsaved.
    pub async fn refresh(&self) {
        if self.remote.is_some() {
            for buffer in self.buffers.documents() {
                let _ = self.read(&buffer.path).await;
            }
        }
    }

    pub(super) async fn fetch(&self, remote: &Remote, path: &Path) -> Result<TextFile, FileError> {
        let on_disk = match saved_text(path).await {
            Err(FileError::Missing) => None,
            // An editor could mangle a file that is not UTF-8.
            saved => Some(saved?),
        };
        let text = match remote.files.read(&self.roots.as_given(path)).await {
            Ok(Some(text)) if text.len() as u64 > disk::MAX_FILE_BYTES => return Err(FileError::TooLarge),
            // Some editors give an empty text for a file that does not exist.
            Ok(Some(text)) if text.is_empty() && on_disk.is_none() && self.buffers.at(path).is_none() => None,
            Ok(text) => text,
            // Some editors give no sign that tells a missing file from a failure.
            Err(RemoteError::Refused(_)) if on_disk.is_none() && self.buffers.at(path).is_none() => None,
            // Falling back to the disk's text could overwrite unsaved text.
            Err(error) => return Err(FileError::Editor(error.cause())),
        };
        let digested = blocking::run(|| text.map(|text| (config::digest(text.as_bytes(), 16), text))).await;
        let mut file = None;
        if let Some((digest, text)) = digested
            && remote.note(path, digest)
        {
            file = Some(TextFile::new(&text));
        }
        let is_saved = |file: &&TextFile| {
            on_disk.as_ref().is_some_and(|saved| same_but_for_endings(&saved.text, &file.text))
        };
        self.mirror(path, file.as_ref().filter(|file| !is_saved(file)).map(|file| &file.text));
        file.or(on_disk).ok_or(FileError::Missing)
    }

    /// A remote editor has no versions, so it must merge what is typed between the read and the write by itself.
    pub(super) async fn apply_remotely(
        &self,
        remote: &Remote,
        path: &Path,
        patch: Patch,
    ) -> Result<Applied, ApplyError> {
        let TextFile { text, has_bom } = self.fetch(remote, path).await?;
        let patch = blocking::run(move || patch.moved_onto(text)).await.ok_or(ApplyError::Conflict)?;
        let written =
            remote.files.write(&self.roots.as_given(path), with_bom(has_bom, &patch.result())).await;
        written.map_err(|error| FileError::Editor(format!("{}. Read it before going on", error.cause())))?;
        remote.known.lock().entry(path.to_owned()).and_modify(|known| known.is_orphan = false);
        let text: Arc<str> = patch.result().into();
        let is_saved = saved_text(path).await.is_ok_and(|saved| same_but_for_endings(&saved.text, &text));
        self.mirror(path, (!is_saved).then_some(&text));
        self.buffers.with(path, |buffer| buffer.holds_agent_edits = true);
        Ok(Applied::untracked(patch, Landing::Buffer))
    }

    fn mirror(&self, path: &Path, unsaved: Option<&Arc<str>>) {
        match (self.buffers.get(path), unsaved) {
            (None, None) => {}
            (Some(_), None) => {
                self.buffers.close(path);
            }
            (Some(known), Some(text)) if known.rope == **text => {}
            (Some(known), Some(text)) => {
                self.buffers.update(path, |buffer| buffer.splice(0..known.rope.len_chars(), text));
            }
            (None, Some(text)) => self.buffers.open(
                BufferView {
                    key: path.to_owned(),
                    path: path.to_owned(),
                    uri: Arc::default(),
                    language: Arc::default(),
                    kind: BufferKind::Document,
                    version: 0,
                    rope: ropey::Rope::from_str(text),
                    line_ids: Default::default(),
                },
                None,
            ),
        }
    }
}

async fn saved_text(path: &Path) -> Result<TextFile, FileError> {
    let path = path.to_owned();
    blocking::run(move || disk::read(&path)).await
}
