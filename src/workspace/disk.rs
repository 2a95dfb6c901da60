//! Text files on disk. Everything here blocks.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::Arc;

pub const MAX_FILE_BYTES: u64 = 16 << 20;
pub const BOM: &str = "\u{feff}";

/// Each message follows the file's name.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("does not exist")]
    Missing,
    #[error("is a folder, not a file")]
    Folder,
    #[error("is not a regular file")]
    Special,
    #[error("is too large: the limit is {} MiB. Search it, or read parts of it with a command", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("is binary, or is not UTF-8 text, so it cannot be read or edited")]
    NotText,
    #[error("is read-only")]
    ReadOnly,
    #[error("cannot be used: {0}")]
    Io(io::Error),
}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::NotFound => Self::Missing,
            ErrorKind::InvalidData => Self::NotText,
            _ => Self::Io(error),
        }
    }
}

pub struct TextFile {
    pub text: Arc<str>,
    pub has_bom: bool,
}

pub fn read(path: &Path) -> Result<TextFile, FileError> {
    // Opening a pipe or a device could block for ever.
    match fs::metadata(path)? {
        found if found.is_dir() => return Err(FileError::Folder),
        found if !found.is_file() => return Err(FileError::Special),
        found if found.len() > MAX_FILE_BYTES => return Err(FileError::TooLarge),
        _ => {}
    }
    let text = fs::read_to_string(path)?;
    if text.contains('\0') {
        return Err(FileError::NotText);
    }
    Ok(TextFile { text: text.strip_prefix(BOM).unwrap_or(&text).into(), has_bom: text.starts_with(BOM) })
}

/// Makes an empty file and its folders. A file that is already there is left as it is.
pub fn create_empty(path: &Path) -> Result<(), FileError> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    match File::create_new(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error.into()),
        _ => Ok(()),
    }
}

/// Replaces a file's content in one step, keeping its permissions.
pub fn replace(path: &Path, file: &TextFile) -> Result<(), FileError> {
    let metadata = fs::metadata(path)?;
    if metadata.permissions().readonly() {
        return Err(FileError::ReadOnly);
    }
    let mut draft = tempfile::Builder::new().prefix(".emend-").tempfile_in(path.parent().unwrap_or(path))?;
    draft.write_all(if file.has_bom { BOM.as_bytes() } else { b"" })?;
    draft.write_all(file.text.as_bytes())?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root can give a file away; anyone else's edit makes it theirs, as in an editor.
        let _ = fchown(draft.as_file(), Some(metadata.uid()), Some(metadata.gid()));
    }
    draft.as_file().set_permissions(metadata.permissions())?;
    draft.as_file().sync_data()?;
    draft.persist(path).map_err(|failure| failure.error)?;
    Ok(())
}
