//! This module records what a command did to files. What the user saved while it ran is theirs, and what an edit
//! wrote has a step of its own, so the command is charged only with what happened to those files afterwards.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use ropey::Rope;

use super::apply::Applied;
use super::journal::Step;
use super::review::{Cause, MAX_MARKED_FILES};
use super::versions::Checkpointed;
use super::{FileError, Journal, Landing, Workspace, disk};
use crate::edits::{Patch, lines};
use crate::git::TreeChange;
use crate::sys::blocking;

/// No more text than this is read to mark one command's changes.
const MAX_MARKED_BYTES: usize = 64 << 20;

/// The text that each file was last given, or `None` if it was moved or removed.
type Written = Mutex<BTreeMap<PathBuf, Option<Rope>>>;

/// The writes that emend knows the author of. They are kept only while a command runs.
#[derive(Default)]
pub struct Writes(Mutex<Vec<Weak<Written>>>);

/// This gathers the writes that are not the command's, until it is dropped.
pub struct CommandWatch(Arc<Written>);

impl Writes {
    pub fn watch(&self) -> CommandWatch {
        let written = Arc::default();
        let mut watches = self.0.lock();
        watches.retain(|watch| watch.strong_count() > 0);
        watches.push(Arc::downgrade(&written));
        CommandWatch(written)
    }

    pub fn note(&self, path: &Path, text: impl Fn() -> Option<Rope>) {
        for watch in self.0.lock().iter().filter_map(Weak::upgrade) {
            watch.lock().insert(path.to_owned(), text());
        }
    }

    /// Keeps other watches from recording the same change again.
    fn note_recorded(&self, path: &Path, old: &Rope, new: Option<Rope>) {
        for watch in self.0.lock().iter().filter_map(Weak::upgrade) {
            if let Some(text) = watch.lock().get_mut(path).filter(|text| text.as_ref() == Some(old)) {
                text.clone_from(&new);
            }
        }
    }

    pub fn is_command_running(&self) -> bool {
        self.0.lock().iter().any(|watch| watch.strong_count() > 0)
    }
}

impl CommandWatch {
    /// Whether the user or an edit has written the file.
    pub fn has_seen(&self, path: &Path) -> bool {
        self.0.lock().contains_key(path)
    }

    async fn forget_if_overwritten(&self, path: &Path) {
        let Some(written) = self.0.lock().get(path).cloned().flatten() else { return };
        let target = path.to_owned();
        let is_intact = blocking::run(move || {
            let written = written.to_string();
            disk::read(&target)
                .is_ok_and(|now| lines::same_but_for_endings(lines::without_bom(&written), &now.text))
        });
        if !is_intact.await {
            self.0.lock().remove(path);
        }
    }
}

impl Workspace {
    /// Notes that the editor has saved the buffer with this key, and returns its path.
    pub fn note_saved(&self, key: &Path) -> Option<PathBuf> {
        let view = self.buffers.update(key, |buffer| {
            buffer.mark_saved();
            buffer.view.clone()
        })?;
        self.writes.note(&view.path, || Some(view.rope.clone()));
        Some(view.path)
    }

    /// Records the differences between the checkpoints of `root` on each side of a command. No text is kept of the
    /// files that are `left_out`.
    pub async fn record_command(
        &self,
        root: &Path,
        mut files: Vec<TreeChange>,
        left_out: &[PathBuf],
        watch: &CommandWatch,
        journal: &Journal,
    ) {
        let others: Vec<PathBuf> =
            watch.0.lock().keys().filter(|path| path.starts_with(root)).cloned().collect();
        files.retain(|file| !others.contains(&file.path));
        if !files.is_empty() {
            let files: Arc<[TreeChange]> = files.into();
            journal.record(Step::Written { root: root.to_owned(), files: files.clone() });
            self.mark_written(root, files, journal).await;
        }
        for path in others {
            if left_out.contains(&path) {
                watch.forget_if_overwritten(&path).await;
            } else {
                self.record_since_write(&path, watch, journal, false).await;
            }
        }
    }

    /// Starts a watch that knows the text of these files. It needs no checkpoint, so it suits a hook after each edit.
    pub async fn watch_files(&self, paths: BTreeSet<PathBuf>) -> CommandWatch {
        let watch = self.begin_command().await;
        blocking::run(move || {
            for path in &paths {
                if let Ok(file) = disk::read(path) {
                    watch.0.lock().entry(path.clone()).or_insert_with(|| Some(Rope::from_str(&file.text)));
                }
            }
            watch
        })
        .await
    }

    /// Records what has happened to a watched file since its last known write. Returns whether anything has.
    pub async fn record_since_write(
        &self,
        path: &Path,
        watch: &CommandWatch,
        journal: &Journal,
        is_approved: bool,
    ) -> bool {
        let _lock = self.locks.take(path).await;
        let target = path.to_owned();
        let now = blocking::run(move || disk::read(&target)).await;
        let Some(known) = watch.0.lock().get(path).cloned().flatten() else { return false };
        let written: Arc<str> = lines::without_bom(&known.to_string()).into();
        let cause = Cause::Agent { journal, is_approved };
        match now {
            Ok(now) if !lines::same_but_for_endings(&written, &now.text) => {
                self.writes.note_recorded(path, &known, Some(Rope::from_str(&now.text)));
                let patch = blocking::run(move || Patch::between(written, &now.text)).await;
                let applied = Applied::untracked(patch, Landing::Disk);
                journal.note_approval(is_approved);
                journal.record_edit(path, &applied).await;
                self.mark_edit(path, &applied, cause).await;
            }
            Err(FileError::Missing) => {
                self.writes.note_recorded(path, &known, None);
                let step =
                    Step::Deleted { path: path.to_owned(), on_disk: None, text: Some(written.clone()) };
                journal.record(step.clone());
                self.mark_deletion(path, step, written, cause).await;
            }
            _ => return false,
        }
        true
    }

    /// Marks each file that is gone from one place and new in another as moved, so that one revert brings it back.
    /// Returns both paths of each.
    async fn mark_moves<'a>(&self, files: &'a [TreeChange], journal: &Journal) -> HashSet<&'a Path> {
        let mut removed: HashMap<&str, &Path> = HashMap::new();
        let mut moved = HashSet::new();
        for file in files {
            match (&file.before, &file.after) {
                // A buffer that still has the old name would stand in the way of moving the file back.
                (Some(old), None) if !old.is_link() && self.buffers.at(&file.path).is_none() => {
                    removed.insert(&old.id, &file.path);
                }
                (None, Some(new)) if moved.len() < 2 * MAX_MARKED_FILES => {
                    let Some(from) = removed.remove(&*new.id) else { continue };
                    let _locks = self.locks.take_all(vec![from, &file.path]).await;
                    self.mark_move(from, &file.path, Cause::Agent { journal, is_approved: false }).await;
                    moved.extend([from, &file.path]);
                }
                _ => {}
            }
        }
        moved
    }

    async fn mark_written(&self, root: &Path, files: Arc<[TreeChange]>, journal: &Journal) {
        if self.editor.is_none() {
            return;
        }
        let mut store = Checkpointed::of(root);
        let mut length = 0;
        let moved = self.mark_moves(&files, journal).await;
        for (at, file) in files.iter().filter(|file| !moved.contains(&*file.path)).enumerate() {
            if at == MAX_MARKED_FILES || length > MAX_MARKED_BYTES {
                return self.review.note_overflow();
            }
            let change = file.clone();
            let sides;
            (sides, store) = blocking::run(move || (store.sides(&change), store)).await;
            let Some(sides) = sides else { continue };
            length += sides.length();
            let _lock = self.locks.take(&file.path).await;
            self.mark_versions(root, file, sides, Cause::Agent { journal, is_approved: false }).await;
        }
    }
}
