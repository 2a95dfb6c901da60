//! This module works out what happened to files between two checkpoints. A file that merely came into view, or
//! went out of it, must not pass for one that was made or removed: undo would delete it.

use std::collections::HashSet;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::CheckpointError;
use super::origins::{Origins, was_written_since};
use super::snapshot::{Snapshot, is_file_of_project, unusual_permissions};
use crate::git::{Blob, BlobReader, PrivateStore, TreeChange};

const REGULAR_FILE: u32 = 0o100_000;

#[derive(Default)]
pub struct Changes {
    /// Removals come first and new files last, so that undoing them in reverse frees a name before it is needed.
    pub files: Vec<TreeChange>,
    /// The files that have changed and cannot be restored, each with words that follow its name.
    pub not_covered: Vec<(PathBuf, &'static str)>,
    /// The files in the store that must outlast a power cut.
    pub to_sync: Vec<PathBuf>,
}

impl Changes {
    pub(super) fn between(
        store: &PrivateStore,
        before: &Snapshot,
        after: &Snapshot,
    ) -> Result<Self, CheckpointError> {
        let mut changes = Self::default();
        for (name, left_out) in before.left_out.iter().chain(&after.left_out) {
            if before.left_out.get(name) != after.left_out.get(name) {
                changes.not_covered.push((store.work_tree.join(name), left_out.reason));
            }
        }
        changes.not_covered.sort();
        changes.not_covered.dedup_by(|one, other| one.0 == other.0);
        if before.tree == after.tree {
            return Ok(changes);
        }

        let differences = store.differences(&before.tree, &after.tree)?;
        let earlier_rules = earlier_ignore_rules(store, &differences)?;
        let mut origins = Origins::new(store, &differences, before, after);
        let left_out: HashSet<PathBuf> = changes.not_covered.iter().map(|(path, _)| path.clone()).collect();
        let added = differences.iter().filter(|change| change.before.is_none());
        let added: HashSet<String> = added.map(|change| in_lower_case(&change.path)).collect();
        for change in differences.iter().filter(|change| !left_out.contains(&change.path)) {
            let path = &change.path;
            // Where letter case does not count, a file that was renamed only in that still answers to its old name.
            let is_ignored_now =
                change.after.is_none() && is_file_of_project(path) && !added.contains(&in_lower_case(path));
            if is_ignored_now {
                if was_written_since(path, before) {
                    changes.not_covered.push((path.clone(), "is ignored now"));
                }
            } else if change.before.is_none() && earlier_rules.iter().any(|rules| ignores(rules, path)) {
                continue;
            } else if let Some(reason) = origins.outside_origin_of(change) {
                changes.not_covered.push((path.clone(), reason));
            } else {
                changes.add(change.clone());
            }
        }
        changes.files.sort_by_key(|change| (change.after.is_some(), change.before.is_none()));
        changes.add_permissions(store);

        let blobs = changes.files.iter().flat_map(|change| [&change.before, &change.after]).flatten();
        changes.to_sync.extend(blobs.filter_map(|blob| store.loose_object(&blob.id)));
        changes.to_sync.extend([&before.tree, &after.tree].map(|tree| store.refs_folder().join(tree)));
        Ok(changes)
    }

    /// A change of content and one of permissions become two, as each can be undone without the other.
    fn add(&mut self, mut change: TreeChange) {
        if let (Some(old), Some(new)) = (&change.before, &change.after)
            && old.id != new.id
            && old.mode != new.mode
            && !old.is_link()
            && !new.is_link()
        {
            let between = Some(Blob { id: new.id.clone(), mode: old.mode });
            self.files.push(TreeChange { after: between.clone(), ..change.clone() });
            change.before = between;
        }
        self.files.push(change);
    }

    /// A private file that is made again must be private again.
    fn add_permissions(&mut self, store: &PrivateStore) {
        let unusual = unusual_permissions(store);
        for change in &mut self.files {
            let ((Some(blob), None) | (None, Some(blob))) = (&mut change.before, &mut change.after) else {
                continue;
            };
            let name = change.path.strip_prefix(&store.work_tree).unwrap_or(&change.path);
            if let Some(permissions) = unusual.get(&name.to_string_lossy().replace(MAIN_SEPARATOR, "/")) {
                blob.mode = REGULAR_FILE | permissions;
            }
        }
    }
}

fn in_lower_case(path: &Path) -> String {
    path.to_string_lossy().to_lowercase()
}

fn ignores(rules: &Gitignore, path: &Path) -> bool {
    path.starts_with(rules.path()) && rules.matched_path_or_any_parents(path, false).is_ignore()
}

/// Returns the rules that each changed `.gitignore` had before.
fn earlier_ignore_rules(store: &PrivateStore, differences: &[TreeChange]) -> std::io::Result<Vec<Gitignore>> {
    let mut all = Vec::new();
    for change in differences.iter().filter(|change| change.path.ends_with(".gitignore")) {
        let (Some(blob), Some(folder)) = (&change.before, change.path.parent()) else { continue };
        let content = BlobReader::open(&store.work_tree)?.read(blob).unwrap_or_default();
        let mut builder = GitignoreBuilder::new(folder);
        for line in String::from_utf8_lossy(&content).lines() {
            // Git passes over a line that it cannot read, too.
            let _ = builder.add_line(None, line);
        }
        all.extend(builder.build());
    }
    Ok(all)
}
