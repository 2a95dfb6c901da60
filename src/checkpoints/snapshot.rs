//! This module brings a store's index up to date with the files, and records it as a tree. Only what has changed
//! since the last time is read.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, Metadata};
use std::path::Path;
use std::time::SystemTime;

use super::{CheckpointError, Folder, MAX_NEW_BYTES, listing};
use crate::config::write_private;
use crate::edits::MAX_TEXT_BYTES;
use crate::git::{LockedStore, PrivateStore};
use crate::permissions::may_hold_secrets;
use crate::sys::{Secrets, platform};
use crate::workspace::is_behind_link;

/// Git keeps only whether a file can be run. This file in the store has the rest, for the files where it matters.
const PERMISSIONS_FILE: &str = "permissions.json";

pub struct Snapshot {
    pub tree: String,
    pub began: SystemTime,
    /// The files that are not ignored and still are not in the tree, by their names.
    pub left_out: BTreeMap<String, LeftOut>,
}

#[derive(PartialEq)]
pub struct LeftOut {
    /// This completes a sentence that starts with the file's name.
    pub reason: &'static str,
    modified: Option<SystemTime>,
    pub length: u64,
}

impl Snapshot {
    pub(super) fn take(folder: &Folder, secrets: &Secrets) -> Result<Self, CheckpointError> {
        let locked = folder.store.lock()?;
        // Git fails on a file that is being written, and on an index that a power cut has damaged.
        let mut taken = Self::try_to_take(folder, &locked, secrets);
        if matches!(taken, Err(CheckpointError::Git(_))) {
            if locked.names().is_err() {
                locked.forget_index();
            }
            taken = Self::try_to_take(folder, &locked, secrets);
        }
        taken
    }

    fn try_to_take(
        folder: &Folder,
        locked: &LockedStore<'_>,
        secrets: &Secrets,
    ) -> Result<Self, CheckpointError> {
        let began = SystemTime::now();
        let root = &folder.store.work_tree;
        let (mut indexed, mut stale) = (Ok(String::new()), Ok(String::new()));
        let listed = std::thread::scope(|scope| {
            scope.spawn(|| {
                indexed = locked.names();
                stale = locked.stale_names();
            });
            listing::files_below(root)
        });
        let (mut listed, indexed, stale) = (listed?, indexed?, stale?);
        let forced = folder.forced.get_or_init(|| listing::forced_files(root));
        let is_there = |name: &&String| is_file_of_project(&root.join(name));
        listed.extend(forced.iter().filter(is_there).cloned());

        // Whatever is left of these once the listed files are taken out is gone, or is ignored now.
        let mut unwanted: HashSet<&str> = indexed.split_terminator('\0').collect();
        let stale: HashSet<&str> = stale.split_terminator('\0').collect();
        let mut changed = Vec::new();
        for name in &listed {
            if !unwanted.remove(&**name) || stale.contains(&**name) {
                changed.push(name.as_str());
            }
        }
        let Sorted { wanted, left_out } = sort_out(root, changed, secrets)?;
        unwanted.extend(left_out.keys().map(String::as_str).filter(|name| stale.contains(name)));
        locked.remove(&Vec::from_iter(unwanted))?;
        note_permissions(&folder.store, &wanted)?;
        locked.add(&wanted.iter().map(|(name, _)| *name).collect::<Vec<_>>())?;
        Ok(Self { tree: locked.record_tree()?, began, left_out })
    }
}

pub fn is_file_of_project(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|file| !file.is_dir()) && !is_behind_link(path)
}

struct Sorted<'a> {
    wanted: Vec<(&'a str, Metadata)>,
    left_out: BTreeMap<String, LeftOut>,
}

/// Sorts the changed files into those to record and those to leave out.
fn sort_out<'a>(
    root: &Path,
    mut names: Vec<&'a str>,
    secrets: &Secrets,
) -> Result<Sorted<'a>, CheckpointError> {
    // Git adds names to its index fastest in their order.
    names.sort_unstable();
    names.dedup();
    let with_metadata = |name: &'a str| Some((name, root.join(name).symlink_metadata().ok()?));
    let files: Vec<(&str, Metadata)> = names.into_iter().filter_map(with_metadata).collect();
    let lengths = files.iter().map(|(_, file)| file.len());
    if lengths.filter(|&length| length <= MAX_TEXT_BYTES as u64).sum::<u64>() > MAX_NEW_BYTES {
        return Err(CheckpointError::TooMuchData);
    }
    let mut sorted = Sorted { wanted: Vec::new(), left_out: BTreeMap::new() };
    for (name, file) in files {
        match reason_to_leave_out(root, name, &file, secrets) {
            Some(reason) => {
                let left_out = LeftOut { reason, modified: file.modified().ok(), length: file.len() };
                sorted.left_out.insert(name.to_owned(), left_out);
            }
            None => sorted.wanted.push((name, file)),
        }
    }
    Ok(sorted)
}

fn reason_to_leave_out(root: &Path, name: &str, file: &Metadata, secrets: &Secrets) -> Option<&'static str> {
    if file.is_symlink() {
        return None;
    }
    if !file.is_file() {
        return Some("is not a regular file");
    }
    if file.len() > MAX_TEXT_BYTES as u64 {
        return Some("is over 16 MiB");
    }
    if may_hold_secrets(root, Path::new(name)) {
        return Some("may hold secrets");
    }
    match fs::read(root.join(name)) {
        Ok(content) => secrets.are_in_bytes(&content).then_some("holds an API key"),
        Err(_) => Some("cannot be read"),
    }
}

/// Returns the permissions of the files whose permissions were unusual when they were last recorded.
pub fn unusual_permissions(store: &PrivateStore) -> BTreeMap<String, u32> {
    let stored = fs::read(store.folder.join(PERMISSIONS_FILE)).unwrap_or_default();
    serde_json::from_slice(&stored).unwrap_or_default()
}

fn note_permissions(store: &PrivateStore, files: &[(&str, Metadata)]) -> std::io::Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let mut known = unusual_permissions(store);
    let mut has_changed = false;
    let mut private_folders = HashMap::new();
    for (name, file) in files {
        // Undo makes folders with the usual permissions, so a file that its folder kept private must be so itself.
        let mut folders = Path::new(name).ancestors().skip(1).filter(|folder| *folder != Path::new(""));
        let is_in_private_folder = folders.any(|folder| {
            *private_folders
                .entry(folder)
                .or_insert_with(|| platform::is_private(&store.work_tree.join(folder)))
        });
        let permissions = platform::unusual_permissions(file, is_in_private_folder);
        let earlier = match permissions {
            Some(permissions) => known.insert((*name).to_owned(), permissions),
            None => known.remove(*name),
        };
        has_changed |= earlier != permissions;
    }
    if has_changed {
        write_private(&store.folder.join(PERMISSIONS_FILE), &serde_json::to_vec(&known)?, false)?;
    }
    Ok(())
}
