//! Agents change a file one at a time, so that each change is made to the text that the last one left.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

#[derive(Default)]
pub struct FileLocks(Mutex<HashMap<PathBuf, Weak<tokio::sync::Mutex<()>>>>);

impl FileLocks {
    /// Takes the locks in sorted order, so that two opposite moves cannot wait for each other.
    pub async fn take_all(&self, paths: impl IntoIterator<Item = &Path>) -> Vec<OwnedMutexGuard<()>> {
        let mut locks = Vec::new();
        for path in BTreeSet::from_iter(paths) {
            locks.push(self.take(path).await);
        }
        locks
    }

    /// Takes the file's lock, which is held until the guard is dropped.
    pub async fn take(&self, path: &Path) -> OwnedMutexGuard<()> {
        let queue = {
            let mut queues = self.0.lock();
            queues.retain(|_, queue| queue.strong_count() > 0);
            let queue = queues.get(path).and_then(Weak::upgrade).unwrap_or_default();
            queues.insert(path.to_owned(), Arc::downgrade(&queue));
            queue
        };
        queue.lock_owned().await
    }
}
