//! This module tells the review of each change that emend makes to a file. The caller holds the file's lock.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use super::{FileMarks, WholeChange};
use crate::edits::{Mark, Patch, TrackedText};
use crate::git::TreeChange;
use crate::sys::blocking;
use crate::workspace::apply::Applied;
use crate::workspace::behind_disk::stamp_of;
use crate::workspace::journal::Step;
use crate::workspace::versions::Sides;
use crate::workspace::{Journal, Landing, Workspace};

/// Why emend changes a file.
#[derive(Clone, Copy)]
pub enum Cause<'a> {
    Agent {
        journal: &'a Journal,
        is_approved: bool,
    },
    Undo(&'a Journal),
    /// The user has reverted a marked change.
    Revert,
}

impl<'a> Cause<'a> {
    /// Returns the journal of the conversation whose model knows of the change.
    pub fn journal(self) -> Option<&'a Journal> {
        match self {
            Self::Agent { journal, .. } | Self::Undo(journal) => Some(journal),
            Self::Revert => None,
        }
    }

    fn is_unseen(self) -> bool {
        matches!(self, Self::Agent { is_approved: false, .. })
    }
}

impl FileMarks {
    fn note_change(&mut self, path: &Path, is_unseen: bool) {
        if is_unseen {
            self.marked_at = Some(SystemTime::now());
        }
        // The buffer's version is left out, so that the marks are fitted to it once more.
        self.followed = (None, stamp_of(path));
    }
}

impl Workspace {
    /// Only an editor has anywhere to show marks.
    fn has_marks(&self, path: &Path, cause: Cause<'_>) -> bool {
        self.editor.is_some() && (cause.is_unseen() || self.review.file(path).is_some())
    }

    pub(in crate::workspace) async fn mark_edit(&self, path: &Path, applied: &Applied, cause: Cause<'_>) {
        self.note_agent_lines(path, applied, cause).await;
        if !self.has_marks(path, cause) {
            return;
        }
        let Applied { patch, base_ids, result_ids, .. } = applied.clone();
        let (target, is_unseen) = (path.to_owned(), cause.is_unseen());
        let is_revert = matches!(cause, Cause::Revert);
        self.change_marks(path, move |file| {
            file.note_return();
            file.marks.follow(TrackedText { text: patch.base().clone(), ids: base_ids });
            let earlier = file.marks.clone();
            file.marks.add(&patch, result_ids, is_unseen);
            if is_revert {
                file.remember_if_lost(earlier);
            } else {
                file.lost.clear();
            }
            file.note_change(&target, is_unseen);
        })
        .await;
    }

    pub(in crate::workspace) async fn mark_creation(&self, path: &Path, applied: &Applied, cause: Cause<'_>) {
        self.note_agent_lines(path, applied, cause).await;
        if !self.has_marks(path, cause) {
            return;
        }
        let Applied { patch, result_ids, .. } = applied.clone();
        let (target, is_unseen) = (path.to_owned(), cause.is_unseen());
        self.change_marks(path, move |file| {
            // A file that takes the place of a deleted one is a change to that one.
            if file.is_deleted() {
                file.note_return();
            } else {
                *file = FileMarks { is_new: is_unseen, ..FileMarks::default() };
            }
            let change = Patch::between(file.marks.text().text.clone(), &patch.result());
            file.marks.add(&change, result_ids, is_unseen);
            file.note_change(&target, is_unseen);
        })
        .await;
    }

    /// `step` brings the file back, which held `text`.
    pub(in crate::workspace) async fn mark_deletion(
        &self,
        path: &Path,
        step: Step,
        text: Arc<str>,
        cause: Cause<'_>,
    ) {
        if let Some(journal) = cause.journal() {
            journal.agent_lines.forget(path);
        }
        if !self.has_marks(path, cause) {
            return;
        }
        let (target, is_unseen) = (path.to_owned(), cause.is_unseen());
        self.change_marks(path, move |file| {
            file.marks.follow(TrackedText::untracked(text));
            let is_all_new = file.is_new && file.marks.reversal(|_| true).result().trim().is_empty();
            if is_all_new || !is_unseen {
                *file = FileMarks::default();
                return;
            }
            let earlier = file.whole.replace((Mark::next_id(), WholeChange::Deleted(step)));
            if let Some((_, WholeChange::MovedFrom(origin))) = earlier {
                file.origin_before_deletion = Some(origin);
            }
            file.needs_reload = false;
            file.note_change(&target, true);
        })
        .await;
    }

    /// The caller holds the locks of both paths.
    pub(in crate::workspace) async fn mark_move(&self, from: &Path, to: &Path, cause: Cause<'_>) {
        // One path holds one file's marks, so a move onto a deleted file counts as a change to that file.
        if self.review.marks_of(to).is_some_and(|file| file.is_deleted())
            && let Ok((Step::Deleted { on_disk, text, .. }, content)) = self.step_for_deletion(to).await
        {
            let step = Step::Deleted { path: from.to_owned(), on_disk, text };
            self.mark_deletion(from, step, content.clone(), cause).await;
            let patch = blocking::run(move || Patch::between("".into(), &content)).await;
            return self.mark_creation(to, &Applied::untracked(patch, Landing::Disk), cause).await;
        }
        if let Some(journal) = cause.journal() {
            journal.agent_lines.rename(from, to);
        }
        if !self.has_marks(from, cause) {
            return;
        }
        let mut moved = self.review.marks_of(from).unwrap_or_default();
        self.change_marks(from, |file| *file = FileMarks::default()).await;
        let origin = match moved.whole.take() {
            Some((_, WholeChange::MovedFrom(origin))) => Some(origin),
            _ => (cause.is_unseen() && !moved.is_new).then(|| from.to_owned()),
        };
        moved.whole = origin
            .filter(|origin| origin != to)
            .map(|origin| (Mark::next_id(), WholeChange::MovedFrom(origin)));
        let (target, is_unseen) = (to.to_owned(), cause.is_unseen());
        self.change_marks(to, move |file| {
            *file = moved;
            file.note_change(&target, is_unseen);
        })
        .await;
    }

    /// Marks a change that was made on disk. One that is not of text has no lines to mark, unless it is a deletion.
    pub(in crate::workspace) async fn mark_versions(
        &self,
        root: &Path,
        change: &TreeChange,
        sides: Sides,
        cause: Cause<'_>,
    ) {
        if self.editor.is_none() {
            return;
        }
        let path = &change.path;
        let patch = blocking::run(move || sides.patch()).await;
        if change.after.is_none() {
            let step = Step::Written { root: root.to_owned(), files: [change.clone()].into() };
            let text = patch.map(|patch| patch.base().clone()).unwrap_or_default();
            return self.mark_deletion(path, step, text, cause).await;
        }
        let Some(patch) = patch else { return };
        let applied = Applied::untracked(patch, Landing::Disk);
        if change.before.is_none() {
            self.mark_creation(path, &applied, cause).await;
        } else {
            self.mark_edit(path, &applied, cause).await;
        }
    }

    async fn note_agent_lines(&self, path: &Path, applied: &Applied, cause: Cause<'_>) {
        if let Some(journal) = cause.journal().filter(|_| self.editor.is_some()) {
            journal.agent_lines.add(path, applied, matches!(cause, Cause::Agent { .. })).await;
        }
    }
}
