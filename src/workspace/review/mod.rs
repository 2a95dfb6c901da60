//! The review holds the agent's changes that the user has not yet seen, as marks that move with the text.
//!
//! A file's marks change only under that file's lock, so that an edit of emend's own is never taken for the user's.

mod commands;
mod feedback;
mod following;
mod marking;
mod view;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use parking_lot::Mutex;
use tokio::sync::watch;

pub(super) use self::feedback::AgentLines;
pub(super) use self::marking::Cause;
use super::Workspace;
use super::behind_disk::Stamp;
use super::journal::Step;
use crate::api::{MarkedFile, MarkedHunk};
use crate::edits::{Mark, Marks};
use crate::sys::blocking;

pub(super) const MAX_MARKED_FILES: usize = 200;
const MAX_LOST_STATES: usize = 4;
const MAX_REVERTED_LINES: usize = 10_000;

#[derive(Default)]
pub struct Review {
    state: Mutex<State>,
    changes: watch::Sender<()>,
}

#[derive(Default)]
struct State {
    files: BTreeMap<PathBuf, (FileMarks, Arc<MarkedFile>)>,
    /// The comments that the model has yet to get.
    comments: Vec<Comment>,
    /// Whether changes have gone unmarked since the user was last told so.
    has_overflowed: bool,
    /// The agent's lines that the user has reverted. That they are gone is no conflict for an undo.
    reverted_lines: HashSet<String>,
    /// When git was last seen to be active in each repository, and whether a commit was looked for after that.
    repositories: BTreeMap<PathBuf, (SystemTime, bool)>,
}

#[derive(Clone, Default)]
struct FileMarks {
    marks: Marks,
    /// Whether the agent made the file, so that it goes when all its lines are reverted.
    is_new: bool,
    whole: Option<(u64, WholeChange)>,
    marked_at: Option<SystemTime>,
    /// What the marks were last moved to fit: the buffer's version, and the file on disk.
    followed: (Option<i32>, Option<Stamp>),
    needs_reload: bool,
    /// Where a file that is deleted now had been moved from.
    origin_before_deletion: Option<PathBuf>,
    /// The marks as they were before typing or a revert took some away. The editor's undo can bring that text back.
    lost: Vec<(Instant, Marks)>,
}

/// A change to a file as a whole.
#[derive(Clone)]
enum WholeChange {
    MovedFrom(PathBuf),
    /// The step brings the file back, whose text the marks still hold.
    Deleted(Step),
}

#[derive(Clone)]
struct Comment {
    /// The file, unless the comment is about all the changes.
    path: Option<PathBuf>,
    hunks: Vec<MarkedHunk>,
    text: String,
}

impl FileMarks {
    fn is_deleted(&self) -> bool {
        matches!(self.whole, Some((_, WholeChange::Deleted(_))))
    }

    /// Notes that the file is there again, if it was deleted.
    fn note_return(&mut self) {
        if self.is_deleted() {
            let origin = self.origin_before_deletion.take();
            self.whole = origin.map(|origin| (Mark::next_id(), WholeChange::MovedFrom(origin)));
        }
    }

    /// Keeps `earlier` for a while, if it has a mark that is gone now.
    fn remember_if_lost(&mut self, earlier: Marks) {
        let is_kept = |mark: &Mark| self.marks.all().iter().any(|kept| kept.id == mark.id);
        if !earlier.all().iter().all(is_kept) {
            self.lost.insert(0, (Instant::now(), earlier));
            self.lost.truncate(MAX_LOST_STATES);
        }
    }

    fn is_empty(&self) -> bool {
        self.marks.all().is_empty() && self.whole.is_none()
    }
}

impl Review {
    /// Returns the files that have marks, sorted by path.
    pub fn files(&self) -> Vec<Arc<MarkedFile>> {
        self.state
            .lock()
            .files
            .values()
            .map(|(_, view)| view.clone())
            .filter(|view| !view.hunks.is_empty())
            .collect()
    }

    pub fn file(&self, path: &Path) -> Option<Arc<MarkedFile>> {
        self.state.lock().files.get(path).map(|(_, view)| view.clone())
    }

    pub fn is_empty(&self) -> bool {
        self.state.lock().files.is_empty()
    }

    pub fn comment_count(&self) -> usize {
        self.state.lock().comments.len()
    }

    /// Returns a receiver that wakes whenever the marks or the comments have changed.
    pub fn watch(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Returns a line for the user, once, if changes have gone unmarked.
    pub fn take_overflow(&self) -> Option<String> {
        let has_overflowed = std::mem::take(&mut self.state.lock().has_overflowed);
        has_overflowed.then(|| {
            format!("Not all changes are marked: the limit is {MAX_MARKED_FILES} files. emend.diff shows the run, and undo covers it")
        })
    }

    pub(super) fn reverted_lines(&self) -> HashSet<String> {
        self.state.lock().reverted_lines.clone()
    }

    fn note_reverted(&self, lines: Vec<String>) {
        let known = &mut self.state.lock().reverted_lines;
        if known.len() > MAX_REVERTED_LINES {
            known.clear();
        }
        known.extend(lines);
    }

    pub(super) fn note_overflow(&self) {
        self.state.lock().has_overflowed = true;
    }

    fn marks_of(&self, path: &Path) -> Option<FileMarks> {
        self.state.lock().files.get(path).map(|(marks, _)| marks.clone())
    }
}

impl Workspace {
    /// Lets `change` work on the file's marks, on a worker thread. The caller holds the file's lock.
    async fn change_marks(&self, path: &Path, change: impl FnOnce(&mut FileMarks) + Send + 'static) {
        let mut file = self.review.marks_of(path).unwrap_or_default();
        let comments = self.review.state.lock().comments.clone();
        let (target, root) = (path.to_owned(), self.roots.first());
        let (file, view) = blocking::run(move || {
            change(&mut file);
            let view = view::of(&target, &file, &comments, &root);
            (file, view)
        })
        .await;

        let state = &mut *self.review.state.lock();
        let is_known = state.files.contains_key(path);
        // A new file is empty for a moment, while it is made or made again.
        let is_wanted = !file.is_empty() || !file.lost.is_empty() || (file.is_new && !is_known);
        if is_wanted && !is_known && state.files.len() >= MAX_MARKED_FILES {
            state.has_overflowed = true;
        } else if is_wanted {
            state.files.insert(path.to_owned(), (file, Arc::new(view)));
        } else if state.files.remove(path).is_none() {
            return;
        }
        self.review.changes.send_replace(());
    }
}
