//! Files that exist only to be shown, such as the chat and diffs, are kept in a private folder that is removed on
//! exit.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use parking_lot::Mutex;
use tempfile::TempDir;

use crate::api::ApprovalId;
use crate::sys::blocking;
use crate::{config, workspace};

pub const REVIEW_PREFIX: &str = "review-";

/// Returns the approval that the file shows, if it is one of the reviews.
pub fn reviewed_in(path: &Path) -> Option<ApprovalId> {
    let is_ours = path.ancestors().nth(2).is_some_and(|folder| folder.ends_with("emend/views"));
    path.file_stem()?.to_str()?.strip_prefix(REVIEW_PREFIX)?.parse().ok().filter(|_| is_ours)
}

#[derive(Default)]
pub struct ViewFiles {
    folder: Arc<Mutex<Option<TempDir>>>,
    pub shown: AtomicU64,
}

/// Returns the folder that holds the private folder of each process. This function blocks.
fn parent_folder() -> io::Result<PathBuf> {
    workspace::real_path(&config::state_folder().ok_or_else(config::no_home)?.join("views"))
}

impl ViewFiles {
    /// Returns whether a real path is one of these files. This function blocks.
    pub fn holds(path: &Path) -> bool {
        parent_folder().is_ok_and(|folder| path.starts_with(folder))
    }

    /// Sets whether the folder stays in place on exit, as it must when it holds the user's draft.
    pub fn keep(&self, keep: bool) {
        if let Some(folder) = self.folder.lock().as_mut() {
            folder.disable_cleanup(keep);
        }
    }

    pub async fn write(&self, name: String, text: String) -> Result<PathBuf, String> {
        let shared = self.folder.clone();
        let written = blocking::run(move || {
            let known = shared.lock().as_ref().map(|folder| folder.path().to_owned());
            let folder = match known {
                Some(folder) => folder,
                None => private_folder().map(|folder| shared.lock().insert(folder).path().to_owned())?,
            };
            std::fs::write(folder.join(&name), text).map(|()| folder.join(name))
        });
        written
            .await
            .map_err(|error| format!("Cannot write to emend's state folder: {error}. Check XDG_STATE_HOME."))
    }
}

fn private_folder() -> io::Result<TempDir> {
    let parent = parent_folder()?;
    std::fs::create_dir_all(&parent)?;
    crate::sys::platform::temporary(0o700).prefix("").tempdir_in(parent)
}
