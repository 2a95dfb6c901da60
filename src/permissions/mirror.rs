//! A mirror is a scratch copy of a repository, in which each file is judged as its original would be.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::findings::Findings;
use crate::api::Effect;
use crate::workspace::Workspace;

pub struct Mirror {
    pub workspace: Arc<Workspace>,
    pub top: PathBuf,
    pub original_top: PathBuf,
    has_unreviewed_edits: AtomicBool,
    written: Mutex<BTreeSet<PathBuf>>,
}

impl Mirror {
    /// Creates a mirror. If it was copied from another mirror, `source` is that one.
    pub fn new(
        workspace: Arc<Workspace>,
        top: PathBuf,
        original_top: PathBuf,
        source: Option<&Self>,
    ) -> Self {
        let has_edits = source.is_some_and(|source| source.has_unreviewed_edits.load(Ordering::Relaxed));
        let original_top = source.map_or(original_top, |source| source.original_top.clone());
        Self {
            workspace,
            top,
            original_top,
            has_unreviewed_edits: has_edits.into(),
            written: Mutex::default(),
        }
    }

    pub(super) fn note(&self, effect: &Effect) {
        self.written
            .lock()
            .extend(effect.changed_paths().into_iter().filter(|path| path.starts_with(&self.top)));
    }

    /// Returns the files in the mirror that file tools may have written. This function blocks.
    pub fn files_written(&self) -> Vec<PathBuf> {
        let written = self.written.lock().clone();
        written.into_iter().filter(|path| path.is_file()).collect()
    }

    /// Edits in a mirror are reviewed as they come back, and not one by one. In return, no rule lets a
    /// command run what they hold. `is_inside` is whether the caller works in this mirror.
    pub(super) fn defer_review(&self, effect: &Effect, is_inside: bool, found: &mut Findings) {
        if is_inside && std::mem::take(&mut found.edits) {
            self.has_unreviewed_edits.store(true, Ordering::Relaxed);
        }
        let Effect::Command { command, directory } = effect else { return };
        // The names of the mirror's folder and of its branch both hold the word "worktree".
        let reaches_it = is_inside || directory.starts_with(&self.top) || command.contains("worktree");
        if reaches_it && found.writes && self.has_unreviewed_edits.load(Ordering::Relaxed) {
            found.unsettled.push("It may run edits in a worktree that you have not seen".to_owned());
            found.has_no_rule = true;
        }
    }

    pub fn original_of(&self, path: &Path) -> Option<PathBuf> {
        moved(path, &self.top, &self.original_top)
    }

    pub fn copy_of(&self, path: &Path) -> Option<PathBuf> {
        moved(path, &self.original_top, &self.top).filter(|_| !path.starts_with(&self.top))
    }
}

fn moved(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(to.components().chain(path.strip_prefix(from).ok()?.components()).collect())
}
