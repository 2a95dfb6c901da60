//! A state file is a versioned JSON file in the state folder that only its owner can read. Everything here blocks.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{no_home, short_name, state_folder};
use crate::sys::platform::make_private_folder;

// These are the folders in the state folder that `permissions` guards.
pub const DRAFTS: &str = "drafts";
pub const LOGINS: &str = "logins";
pub const PROJECTS: &str = "projects";
pub const CONVERSATIONS: &str = "conversations";
pub const CHECKPOINTS: &str = "checkpoints";
pub const SCHEDULES: &str = "schedules";

#[derive(Clone)]
pub struct StateFile {
    folder: PathBuf,
    path: PathBuf,
}

/// Returns the first `bytes` bytes of the data's SHA-256, in hexadecimal.
pub fn digest(data: &[u8], bytes: usize) -> String {
    Sha256::digest(data).iter().take(bytes).map(|byte| format!("{byte:02x}")).collect()
}

pub fn state_failure(verb: &str, path: &Path, error: &io::Error) -> io::Error {
    io::Error::other(format!(
        "Cannot {verb} {}: {error}. Check the folder's permissions and space.",
        short_name(path)
    ))
}

/// Writes the file atomically, with permissions that let only its owner read it.
pub fn write_private(path: &Path, content: &[u8], must_outlast_power_cut: bool) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    make_private_folder(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(content)?;
    if must_outlast_power_cut {
        draft.as_file().sync_all()?;
    }
    draft.persist(path).map(drop).map_err(io::Error::from)
}

impl StateFile {
    /// Returns the one file of this kind for `subject`.
    pub fn new(kind: &str, subject: &[u8]) -> io::Result<Self> {
        let folder = state_folder().ok_or_else(no_home)?.join(kind);
        Ok(Self { path: folder.join(digest(subject, 16) + ".json"), folder })
    }

    pub fn name(&self) -> String {
        short_name(&self.path)
    }

    /// Reads the file, which must be of this version. Returns `None` if there is no such file.
    pub fn load<T: DeserializeOwned>(&self, version: u32) -> io::Result<Option<T>> {
        let text = match fs::read_to_string(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            text => text.map_err(self.failure("read"))?,
        };
        let stored = serde_json::from_str::<Value>(&text).ok().filter(|stored| stored["version"] == version);
        let unusable = || {
            io::Error::other(format!(
                "{} is damaged or from a newer emend. Upgrade, or remove it.",
                self.name()
            ))
        };
        stored.and_then(|stored| serde_json::from_value(stored).ok()).map(Some).ok_or_else(unusable)
    }

    pub fn store(&self, content: &impl Serialize) -> io::Result<()> {
        write_private(&self.path, &serde_json::to_vec_pretty(content)?, true).map_err(self.failure("write"))
    }

    /// Removes the file, and returns whether it was there.
    pub fn remove(&self) -> io::Result<bool> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true).map_err(self.failure("remove")),
        }
    }

    /// Locks the file until the result is dropped. A lock is needed as every editor window has a server of its own.
    pub fn lock(&self) -> io::Result<File> {
        let lock = || {
            make_private_folder(&self.folder)?;
            let file = File::create(self.path.with_extension("lock"))?;
            file.lock().map(|()| file)
        };
        lock().map_err(self.failure("lock"))
    }

    fn failure(&self, verb: &'static str) -> impl Fn(io::Error) -> io::Error {
        move |error| state_failure(verb, &self.path, &error)
    }
}
