//! A checkpoint records the project's files in a private git store. One is taken on each side of a command, and what
//! differs between the two is what undo takes back. Everything here blocks.

mod changes;
mod listing;
mod origins;
mod prune;
mod snapshot;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

pub use self::changes::Changes;
use self::snapshot::Snapshot;
use crate::git::{GitError, PrivateStore};
use crate::sys::{Secrets, environment};

const MAX_FILES: usize = 250_000;
/// The most that one checkpoint copies.
const MAX_NEW_BYTES: u64 = 1 << 30;

/// Each message completes the sentence "Undo does not cover commands".
#[derive(Debug, thiserror::Error)]
pub enum CheckpointError {
    #[error(", as git is not installed. It still covers edits")]
    NoGit,
    #[error(" in a folder of over {MAX_FILES} files. Ignore some in .gitignore, or open a smaller folder")]
    TooManyFiles,
    #[error(" while over {} GiB would have to be copied. Ignore the large files in .gitignore", MAX_NEW_BYTES >> 30)]
    TooMuchData,
    #[error(" while {0}")]
    IgnoreFile(#[from] crate::workspace::LargeIgnoreFile),
    #[error(" for now: {0}")]
    Git(#[from] GitError),
    #[error(" for now, as the state folder cannot be written: {0}")]
    Storage(#[from] io::Error),
}

/// The checkpoints of every folder that this process works in.
#[derive(Default)]
pub struct Checkpoints {
    folders: Mutex<HashMap<PathBuf, Arc<Folder>>>,
}

struct Folder {
    store: PrivateStore,
    /// The files that the user's repository tracks although they are ignored.
    forced: OnceLock<Vec<String>>,
    /// This is held while the store is pruned.
    pruning: Mutex<()>,
}

/// One folder as it was at some moment.
pub struct Checkpoint {
    folder: Arc<Folder>,
    snapshot: Snapshot,
}

impl Checkpoints {
    /// Records the files below `root`. One that holds any of the `secrets` is left out.
    pub fn take(&self, root: &Path, secrets: &Secrets) -> Result<Checkpoint, CheckpointError> {
        if environment::find_program("git").is_none() {
            return Err(CheckpointError::NoGit);
        }
        let store = PrivateStore::of(root)?;
        let new_folder = || Arc::new(Folder { store, forced: OnceLock::new(), pruning: Mutex::default() });
        let folder = self.folders.lock().entry(root.to_owned()).or_insert_with(new_folder).clone();
        Ok(Checkpoint { snapshot: Snapshot::take(&folder, secrets)?, folder })
    }

    pub fn has_taken_any(&self) -> bool {
        !self.folders.lock().is_empty()
    }

    /// Removes old checkpoints, if that is due.
    pub fn prune(&self) {
        let folders: Vec<Arc<Folder>> = self.folders.lock().values().cloned().collect();
        for folder in folders {
            let Some(_pruning) = folder.pruning.try_lock() else { continue };
            if let Err(error) = prune::prune_if_due(&folder.store) {
                tracing::warn!("checkpoints were not pruned: {error}");
            }
        }
    }
}

impl Checkpoint {
    /// Takes another checkpoint, and returns what has changed since this one.
    pub fn changes_since(&self, secrets: &Secrets) -> Result<Changes, CheckpointError> {
        let now = Snapshot::take(&self.folder, secrets)?;
        Changes::between(&self.folder.store, &self.snapshot, &now)
    }
}
