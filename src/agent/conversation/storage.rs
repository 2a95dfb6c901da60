//! Where a conversation's records go.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::store::{self, Log};
use crate::sys::blocking;

pub struct Storage {
    /// The log that the records are appended to. There is none if there is no home folder.
    pub(super) log: Option<Arc<Mutex<Log>>>,
    pub(super) path: PathBuf,
    pub(super) is_failing: AtomicBool,
    /// Whether the conversation is stored. This is settled at the first record, as half of one would be of no use.
    pub(super) is_on: OnceLock<bool>,
    /// The folder for long output, if the conversation is not stored.
    pub scratch_folder: PathBuf,
}

impl Storage {
    pub fn new(path: Option<PathBuf>) -> Self {
        Self::with(path.map(Log::new))
    }

    pub fn with(log: Option<Log>) -> Self {
        let scratch_folder = std::env::temp_dir().join(format!("emend-{}", store::new_id()));
        Self {
            path: log.as_ref().map(|log| log.path.clone()).unwrap_or_default(),
            log: log.map(|log| Arc::new(log.into())),
            is_failing: AtomicBool::default(),
            is_on: OnceLock::new(),
            scratch_folder,
        }
    }

    /// Closes the file now and not on drop, as tasks may hold the conversation for a while after it has closed.
    pub async fn close(&self) {
        if let Some(log) = self.log.clone() {
            blocking::run(move || log.lock().close()).await;
        }
    }

    /// Whether some of the conversation exists in memory alone, for now.
    pub fn is_behind(&self) -> bool {
        self.is_failing.load(Ordering::Relaxed)
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        // Usually the folder was never made, so an error is ignored.
        let _ = std::fs::remove_dir_all(&self.scratch_folder);
    }
}
