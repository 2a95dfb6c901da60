//! This module reads and writes files on disk. Every function here that touches the disk blocks.

use std::fs::{self, File, Metadata, TryLockError};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use encoding_rs::UTF_8;
use serde::{Deserialize, Serialize};

use super::images::MAX_IMAGE_BYTES;
use crate::edits;
use crate::edits::lines::{BOM, with_bom, without_bom};
use crate::sys::platform::{self, Attributes, Draft, Ownership};

pub const MAX_FILE_BYTES: u64 = edits::MAX_TEXT_BYTES as u64;
/// How long an edit waits for those of other processes.
const LOCK_TIME: Duration = Duration::from_secs(5);

/// Each message completes a sentence that starts with the file's name.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("does not exist")]
    Missing,
    #[error("is a folder, not a file")]
    Folder,
    #[error("is a symbolic link: use a command for that")]
    Link,
    #[error("is not a regular file")]
    Special,
    #[error("is too large: the limit is {} MiB. Search it, or use a command", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("is too large for a picture: the limit is {} kB. Make a smaller copy", MAX_IMAGE_BYTES / 1_000)]
    ImageTooLarge,
    #[error("is binary, or is UTF-16 text with no byte order mark, so it cannot be read or edited")]
    NotText,
    #[error("{0}, so an edit could not keep its other bytes. Convert it to UTF-8, or use a command")]
    NotUtf8(Decoding),
    #[error("is out of step with the editor, after a change that was too large. The user must reopen it")]
    OutOfStep,
    #[error(
        "has changed on disk, and the editor still shows the old text. It must be reloaded first, or \
         saved to keep the editor's text"
    )]
    BehindDisk,
    #[error("is in a folder that another program keeps locked. Try again")]
    Locked,
    #[error("cannot be searched: {0}")]
    Unwalkable(#[from] super::LargeIgnoreFile),
    #[error("is read-only")]
    ReadOnly,
    #[error("cannot be used, as the editor failed: {0}")]
    Editor(String),
    #[error("cannot be used: {0}")]
    Io(io::Error),
}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound => Self::Missing,
            _ => Self::Io(error),
        }
    }
}

/// How a file's bytes differ from its text. Each message follows the file's name.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Decoding {
    #[error("is in {0}")]
    Converted(&'static str),
    #[error("has bytes that are not {0}")]
    Replaced(&'static str),
}

pub struct TextFile {
    pub text: Arc<str>,
    pub has_bom: bool,
}

impl TextFile {
    pub(super) fn new(text: &str) -> Self {
        Self { text: without_bom(text).into(), has_bom: text.starts_with(BOM) }
    }
}

/// Returns the metadata of a regular file and refuses anything else, as opening a pipe or a device could
/// block for ever.
pub fn regular_file(path: &Path) -> Result<Metadata, FileError> {
    match fs::metadata(path)? {
        found if found.is_dir() => Err(FileError::Folder),
        found if !found.is_file() => Err(FileError::Special),
        found => Ok(found),
    }
}

pub fn file_within_limit(path: &Path) -> Result<Metadata, FileError> {
    let metadata = regular_file(path)?;
    if metadata.len() > MAX_FILE_BYTES {
        return Err(FileError::TooLarge);
    }
    Ok(metadata)
}

/// Reads a file whose text gives its bytes back, so that it can be edited.
pub fn read(path: &Path) -> Result<TextFile, FileError> {
    match decode(path)? {
        (file, None) => Ok(file),
        (_, Some(decoding)) => Err(FileError::NotUtf8(decoding)),
    }
}

/// Reads any text file: as UTF-8, unless a byte order mark says otherwise.
pub fn decode(path: &Path) -> Result<(TextFile, Option<Decoding>), FileError> {
    file_within_limit(path)?;
    let bytes = fs::read(path)?;
    let (text, encoding, has_replacements) = UTF_8.decode(&bytes);
    if text.contains('\0') {
        return Err(FileError::NotText);
    }
    let decoding = if has_replacements {
        Some(Decoding::Replaced(encoding.name()))
    } else {
        (encoding != UTF_8).then(|| Decoding::Converted(encoding.name()))
    };
    Ok((TextFile { text: text.into(), has_bom: bytes.starts_with(BOM.as_bytes()) }, decoding))
}

/// Makes the folders above `path`, and returns those that had to be made, innermost first.
pub fn make_folders_for(path: &Path) -> Result<Vec<PathBuf>, FileError> {
    let missing: Vec<PathBuf> =
        path.ancestors().skip(1).take_while(|folder| !folder.exists()).map(Path::to_owned).collect();
    if let Some(innermost) = missing.first() {
        fs::create_dir_all(innermost)?;
    }
    Ok(missing)
}

/// Makes a file in one step. Returns false, and changes nothing, if there is one already.
pub fn create(path: &Path, content: &[u8]) -> Result<bool, FileError> {
    create_with_mode(path, content, 0o666)
}

/// Works like `create`. The umask applies to the permissions `mode`.
pub fn create_with_mode(path: &Path, content: &[u8], mode: u32) -> Result<bool, FileError> {
    persist_if_absent(draft_for(path, content, mode)?, path)
}

/// Stores `text` under the file's own name, in a new private folder below `parent`.
pub fn store_copy(parent: &Path, original: &Path, text: &str) -> Result<PathBuf, FileError> {
    fs::create_dir_all(parent)?;
    let folder = platform::temporary(0o700).prefix("").tempdir_in(parent)?.keep();
    let copy = folder.join(original.file_name().unwrap_or_default());
    create(&copy, text.as_bytes())?;
    Ok(copy)
}

fn draft_for(path: &Path, content: &[u8], mode: u32) -> io::Result<Draft> {
    let draft = Draft::new(path.parent().unwrap_or(path), mode)?;
    draft.file().write_all(content)?;
    draft.file().sync_data()?;
    Ok(draft)
}

fn persist_if_absent(draft: Draft, path: &Path) -> Result<bool, FileError> {
    match draft.into_named()?.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error.into()),
        placed => Ok(placed.is_ok()),
    }
}

fn draft_like(original: &Ownership, path: &Path, content: &[u8]) -> io::Result<Draft> {
    let draft = draft_for(path, content, 0o600)?;
    original.give_to(draft.file())?;
    Ok(draft)
}

/// Keeps other emend processes from editing the file until the result is dropped. The lock is on the folder,
/// because a write puts a new file in the old one's place.
pub fn lock_folder_of(path: &Path) -> Result<Option<File>, FileError> {
    // Windows opens no folder as a file.
    let Ok(folder) = File::open(path.parent().unwrap_or(path)) else { return Ok(None) };
    let deadline = Instant::now() + LOCK_TIME;
    // Any other error means that the file system has no locks.
    while matches!(folder.try_lock(), Err(TryLockError::WouldBlock)) {
        if Instant::now() > deadline {
            return Err(FileError::Locked);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(Some(folder))
}

/// Replaces a file's content, and keeps all else about it. That takes one step wherever a new file can stand in
/// for the old one.
pub fn replace(path: &Path, file: &TextFile) -> Result<(), FileError> {
    replace_bytes(path, with_bom(file.has_bom, &file.text).as_bytes())
}

pub fn replace_bytes(path: &Path, content: &[u8]) -> Result<(), FileError> {
    let metadata = fs::metadata(path)?;
    if metadata.permissions().readonly() {
        return Err(FileError::ReadOnly);
    }
    match swap_in(path, &metadata, content) {
        Ok(true) => Ok(()),
        // The folder may take no new file, or the file may be a mount point.
        Err(error) if !is_refusal_to_swap(&error) => Err(error.into()),
        _ => Ok(overwrite(path, content)?),
    }
}

/// Puts a new file in the old one's place. Returns false, and changes nothing, if something would be lost by that.
fn swap_in(path: &Path, metadata: &Metadata, content: &[u8]) -> io::Result<bool> {
    let draft = draft_like(&Ownership::of(metadata), path, content)?;
    if !platform::can_stand_in(draft.file(), &File::open(path)?)? {
        return Ok(false);
    }
    draft.into_named()?.persist(path)?;
    Ok(true)
}

fn is_refusal_to_swap(error: &io::Error) -> bool {
    use ErrorKind::{CrossesDevices, PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    matches!(error.kind(), CrossesDevices | PermissionDenied | ReadOnlyFilesystem | ResourceBusy)
}

fn overwrite(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = File::options().write(true).open(path)?;
    let old_length = file.seek(SeekFrom::End(0))?;
    // The file grows first, so that a full disk stops the write while the old text is still whole.
    let growth =
        usize::try_from(old_length).ok().and_then(|length| content.get(length..)).unwrap_or_default();
    if let Err(error) = file.write_all(growth) {
        file.set_len(old_length)?;
        return Err(error);
    }
    file.rewind()?;
    file.write_all(content)?;
    file.set_len(content.len() as u64)?;
    file.sync_data()
}

/// A snapshot holds all that is needed to bring back a file of any content.
#[derive(Deserialize, Serialize)]
pub struct Snapshot {
    #[serde(with = "as_base64")]
    content: Vec<u8>,
    #[serde(flatten)]
    ownership: Ownership,
    modified: SystemTime,
    #[serde(default)]
    attributes: Attributes,
}

mod as_base64 {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl Snapshot {
    pub fn take(path: &Path) -> Result<Self, FileError> {
        let metadata = file_within_limit(path)?;
        Ok(Self {
            content: fs::read(path)?,
            ownership: Ownership::of(&metadata),
            modified: metadata.modified()?,
            attributes: platform::attributes(&File::open(path)?),
        })
    }

    pub fn content(&self) -> &[u8] {
        &self.content
    }

    /// Writes the file back. Returns false, and changes nothing, if another file is there.
    pub fn restore(&self, path: &Path) -> Result<bool, FileError> {
        let draft = draft_like(&self.ownership, path, &self.content)?;
        platform::set_attributes(draft.file(), &self.attributes)?;
        // An editor that still has the file open refuses to save over a newer one.
        draft.file().set_modified(self.modified)?;
        persist_if_absent(draft, path)
    }
}
