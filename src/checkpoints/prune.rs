//! This module keeps the stores small. It removes checkpoints, and never anything of a conversation.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::config::write_private;
use crate::git::{GitError, PrivateStore};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_AGE: Duration = DAY.saturating_mul(30);
const MAX_STORE_BYTES: u64 = 2 << 30;
/// A store is packed once a day, and whenever it has grown by a quarter and this much.
const MAX_GROWTH_BYTES: u64 = 16 << 20;
/// This file in the store holds its size after it was last pruned.
const SIZE_FILE: &str = "pruned";

pub fn prune_if_due(store: &PrivateStore) -> Result<(), GitError> {
    let size_file = store.folder.join(SIZE_FILE);
    let size = size_of(store);
    let earlier_size: Option<u64> = fs::read_to_string(&size_file).ok().and_then(|text| text.parse().ok());
    let has_grown = size > earlier_size.unwrap_or(0) / 4 * 5 + MAX_GROWTH_BYTES;
    if has_grown || age_of(&size_file) > DAY {
        prune(store, MAX_STORE_BYTES)?;
    } else if earlier_size.is_some() {
        return Ok(());
    }
    remove_unused_stores(store);
    Ok(write_private(&size_file, size_of(store).to_string().as_bytes(), false)?)
}

fn prune(store: &PrivateStore, max_bytes: u64) -> Result<(), GitError> {
    let mut refs: Vec<(Duration, PathBuf)> =
        entries_of(&store.refs_folder()).map(|path| (age_of(&path), path)).collect();
    refs.sort();
    let mut kept = refs.partition_point(|(age, _)| *age <= MAX_AGE);
    loop {
        for (_, path) in refs.drain(kept..) {
            fs::remove_file(path)?;
        }
        store.repack()?;
        // The latest two are the two sides of the last command.
        if size_of(store) <= max_bytes || kept <= 2 {
            return Ok(());
        }
        kept = (kept / 2).max(2);
    }
}

/// Removes the stores of other projects whose checkpoints are all too old.
fn remove_unused_stores(own: &PrivateStore) {
    for folder in own.folder.parent().into_iter().flat_map(entries_of) {
        let other = PrivateStore { folder, work_tree: PathBuf::new() };
        if age_of(&other.refs_folder()) > MAX_AGE
            && let Ok(lock) = File::open(other.lock_file())
            && lock.try_lock().is_ok()
        {
            let _ = fs::remove_dir_all(&other.folder);
        }
    }
}

fn entries_of(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// A file that is not there has no age.
fn age_of(path: &Path) -> Duration {
    let modified = path.metadata().and_then(|file| file.modified());
    modified.ok().and_then(|time| SystemTime::now().duration_since(time).ok()).unwrap_or_default()
}

/// Returns the room that the objects take, where even the smallest file takes a block.
fn size_of(store: &PrivateStore) -> u64 {
    let files = entries_of(&store.folder.join("objects")).flat_map(|folder| entries_of(&folder));
    files.filter_map(|path| path.metadata().ok()).map(|file| file.len().next_multiple_of(4_096)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_that_is_too_large_loses_its_oldest_checkpoints() {
        let folder = tempfile::tempdir().unwrap();
        let store = PrivateStore { folder: folder.path().join("store"), work_tree: folder.path().to_owned() };
        let mut random = fastrand::Rng::with_seed(1);
        let mut trees = Vec::new();
        for age in (0..8).rev() {
            let noise: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(100_000 + age).collect();
            fs::write(folder.path().join("data"), noise).unwrap();
            let locked = store.lock().unwrap();
            locked.add(&["data"]).unwrap();
            let tree = locked.record_tree().unwrap();
            let time = SystemTime::now() - DAY * age as u32;
            File::open(store.refs_folder().join(&tree)).unwrap().set_modified(time).unwrap();
            trees.push(tree);
        }
        prune(&store, 500_000).unwrap();
        let is_kept: Vec<bool> =
            trees.iter().map(|tree| store.differences(tree, &trees[7]).is_ok()).collect();
        assert_eq!(is_kept, [false, false, false, false, true, true, true, true]);
    }
}
