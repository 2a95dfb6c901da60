//! This module keeps the marks in step with what others do: typing, changes on disk, and commits.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::FileMarks;
use crate::edits::{TrackedText, lines};
use crate::git::{self, Head};
use crate::sys::blocking;
use crate::workspace::behind_disk::stamp_of;
use crate::workspace::command_changes::CommandWatch;
use crate::workspace::{Buffers, FileError, Workspace, disk};

/// For this long, a mark comes back if the editor's undo or redo brings its text back.
const LOST_MARKS_TIME: Duration = Duration::from_secs(300);
/// Git gives the time of a commit in whole seconds.
const COMMIT_TIME_STEP: Duration = Duration::from_secs(1);

/// Returns the file's newest text, and whether the editor lacks that. This function blocks.
pub(super) fn newest_text(buffers: &Buffers, path: &Path) -> Result<(TrackedText, bool), FileError> {
    let buffer = buffers.at(path);
    match &buffer {
        Some(buffer) if buffers.outdated_text(buffer).is_none() => Ok((buffer.tracked_text(), false)),
        _ => Ok((TrackedText::untracked(disk::read(path)?.text), buffer.is_some())),
    }
}

impl FileMarks {
    fn follow(&mut self, buffers: &Buffers, path: &Path) {
        self.followed = (buffers.at(path).map(|buffer| buffer.version), stamp_of(path));
        self.lost.retain(|(since, _)| since.elapsed() < LOST_MARKS_TIME);
        // An editor may still show a file that is deleted.
        if self.is_deleted() && path.symlink_metadata().is_err() {
            return;
        }
        self.note_return();
        match newest_text(buffers, path) {
            Ok((text, needs_reload)) => {
                if let Some(at) = self.lost.iter().position(|(_, lost)| lost.text().text == text.text) {
                    self.marks = self.lost.remove(at).1;
                }
                let earlier = self.marks.clone();
                self.marks.follow(text);
                self.remember_if_lost(earlier);
                self.needs_reload = needs_reload;
            }
            Err(FileError::Missing) => *self = Self::default(),
            // A file that is not text can still have been moved.
            Err(_) => self.marks.retain(|_| false),
        }
    }

    fn remove_committed(&mut self, head: &Head, path: &Path) {
        // A change that takes the file back to an older commit is still to be reviewed.
        if self.marked_at.is_some_and(|marked| head.time + COMMIT_TIME_STEP < marked) {
            return;
        }
        match head.text_of(path) {
            Some(_) if self.is_deleted() => {}
            Some(text) => {
                self.marks.remove_those_in(lines::without_bom(&text));
                self.whole = None;
                self.lost.clear();
                self.is_new = false;
            }
            None if self.is_deleted() => *self = Self::default(),
            None => {}
        }
    }
}

impl Workspace {
    /// Moves the marks of each file that has changed since they were last moved.
    pub async fn follow_marks(&self) {
        let known: Vec<_> = self
            .review
            .state
            .lock()
            .files
            .iter()
            .map(|(path, (file, _))| {
                let has_expired = file.lost.iter().any(|(since, _)| since.elapsed() >= LOST_MARKS_TIME);
                (path.clone(), Some(file.followed).filter(|_| !has_expired))
            })
            .collect();
        let buffers = self.buffers.clone();
        let changed = blocking::run(move || {
            let has_changed = |(path, followed): &(PathBuf, _)| {
                Some((buffers.at(path).map(|buffer| buffer.version), stamp_of(path))) != *followed
            };
            known.into_iter().filter(has_changed).collect::<Vec<_>>()
        });
        for (path, _) in changed.await {
            let _lock = self.locks.take(&path).await;
            self.follow_marks_of(&path).await;
        }
    }

    /// The caller holds the file's lock. Returns false if a command may be changing the file: that is recorded when
    /// the command ends, and must not pass for the user's work before.
    pub(super) async fn follow_marks_of(&self, path: &Path) -> bool {
        let Some(known) = self.review.marks_of(path) else { return true };
        let target = path.to_owned();
        let stamp = blocking::run(move || stamp_of(&target)).await;
        if stamp != known.followed.1 && self.writes.is_command_running() {
            return false;
        }
        let (buffers, target) = (self.buffers.clone(), path.to_owned());
        self.change_marks(path, move |file| file.follow(&buffers, &target)).await;
        true
    }

    /// Returns a watch for a command that is about to run. The marks are first brought up to date, so that a save
    /// just before it is not taken for its work.
    pub async fn begin_command(&self) -> CommandWatch {
        self.follow_marks().await;
        self.writes.watch()
    }

    /// Takes away the marks of changes that have been committed. Git is asked only after it has been active.
    pub async fn follow_commits(&self) {
        let paths: Vec<PathBuf> = self.review.state.lock().files.keys().cloned().collect();
        let repositories = blocking::run(move || {
            let mut repositories: BTreeMap<_, Vec<PathBuf>> = BTreeMap::new();
            for path in paths {
                if let Some(activity) = git::activity_near(&path) {
                    repositories.entry(activity).or_default().push(path);
                }
            }
            repositories
        });
        for ((top, active_at), paths) in repositories.await {
            // The last sign of a commit can come just before the commit itself, so each is looked into twice.
            let earlier = self.review.state.lock().repositories.get(&top).copied();
            if earlier == Some((active_at, true)) {
                continue;
            }
            let is_second_look = earlier.is_some_and(|(time, _)| time == active_at);
            self.review.state.lock().repositories.insert(top.clone(), (active_at, is_second_look));
            let Some(head) = blocking::run(move || Head::of(&top).map(Arc::new)).await else { continue };
            for path in paths {
                let _lock = self.locks.take(&path).await;
                let (head, target) = (head.clone(), path.clone());
                self.change_marks(&path, move |file| file.remove_committed(&head, &target)).await;
            }
        }
    }
}
