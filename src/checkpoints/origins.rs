//! This module finds a file whose content came from a place that no checkpoint holds. Undo must leave such a file,
//! because it may be the only copy.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use super::snapshot::Snapshot;
use crate::git::{Blob, BlobReader, PrivateStore, TreeChange};

/// File systems take their times from a clock that lags by a few milliseconds.
const CLOCK_SLACK: Duration = Duration::from_millis(50);
/// A file is compared with at most this many of those that were removed.
const MAX_COMPARISONS: usize = 20;

pub struct Origins<'a> {
    store: &'a PrivateStore,
    before: &'a Snapshot,
    /// The ids of the versions that the command replaced or removed.
    stored_ids: HashSet<&'a str>,
    removed: Vec<(&'a Path, &'a Blob)>,
    /// The lengths of the files that were left out before the command, and are gone after it.
    vanished_lengths: Vec<u64>,
    reader: Option<BlobReader>,
}

impl<'a> Origins<'a> {
    pub fn new(
        store: &'a PrivateStore,
        differences: &'a [TreeChange],
        before: &'a Snapshot,
        after: &Snapshot,
    ) -> Self {
        let is_gone = |name: &String| {
            !after.left_out.contains_key(name) && store.work_tree.join(name).symlink_metadata().is_err()
        };
        let vanished = before.left_out.iter().filter(|(name, _)| is_gone(name));
        let removed = differences.iter().filter(|change| change.after.is_none());
        Self {
            store,
            before,
            stored_ids: differences.iter().filter_map(|change| Some(&*change.before.as_ref()?.id)).collect(),
            removed: removed.filter_map(|change| Some((&*change.path, change.before.as_ref()?))).collect(),
            vanished_lengths: vanished.map(|(_, file)| file.length).collect(),
            reader: None,
        }
    }

    /// Returns words that follow the file's name, if its new content seems to come from outside the checkpoint.
    pub fn outside_origin_of(&mut self, change: &TreeChange) -> Option<&'static str> {
        let new = change.after.as_ref().filter(|new| !self.stored_ids.contains(&*new.id))?;
        let file = change.path.symlink_metadata().ok()?;
        let made = file.created().or_else(|_| file.modified()).ok()?;
        // A file that is written in place is old too, but has a new time of writing.
        let is_moved_in = made + CLOCK_SLACK < self.before.began
            && (change.before.is_none() || !was_written_since(&change.path, self.before));
        // Many programs write a file anew to change it, which hides that it was moved here first.
        let has_similar_length = |&length: &u64| file.len() > length / 2 && file.len() < length * 2;
        let reason = if is_moved_in {
            "was moved or linked from another place"
        } else if change.before.is_none() && self.vanished_lengths.iter().any(has_similar_length) {
            "may have been made from a file that is not covered"
        } else {
            return None;
        };
        (!self.resembles_a_removed_file(&change.path, new)).then_some(reason)
    }

    /// Whether half of the file's lines were in one that was removed, as they are after a move and a change.
    fn resembles_a_removed_file(&mut self, path: &Path, new: &Blob) -> bool {
        let mut candidates = self.removed.clone();
        candidates.sort_by_key(|(removed, _)| removed.file_name() != path.file_name());
        candidates.truncate(MAX_COMPARISONS);
        if candidates.is_empty() {
            return false;
        }
        let lines = self.lines_of(new);
        candidates
            .into_iter()
            .any(|(_, old)| 2 * self.lines_of(old).intersection(&lines).count() >= lines.len().max(1))
    }

    fn lines_of(&mut self, blob: &Blob) -> HashSet<String> {
        if self.reader.is_none() {
            self.reader = BlobReader::open(&self.store.work_tree).ok();
        }
        let content = self.reader.as_mut().and_then(|reader| reader.read(blob)).unwrap_or_default();
        let text = String::from_utf8_lossy(&content);
        text.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect()
    }
}

pub fn was_written_since(path: &Path, snapshot: &Snapshot) -> bool {
    let written = path.symlink_metadata().and_then(|file| file.modified());
    written.is_ok_and(|written| written + CLOCK_SLACK >= snapshot.began)
}
