//! What the user can do with marked changes: keep them, revert them, comment on them, and see them together.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Cause, Comment, FileMarks, WholeChange};
use crate::api::{ChangeSet, CommandError, MarkedHunk, ReviewTarget};
use crate::edits::Patch;
use crate::sys::blocking;
use crate::workspace::journal::Step;
use crate::workspace::relocate::folders_between;
use crate::workspace::run_changes::FileChange;
use crate::workspace::undo::Reverser;
use crate::workspace::{ApplyError, Journal, Undone, Workspace};

const MAX_COMMENTS: usize = 100;
const COMMAND_AT_WORK: &str = "is being changed by a command. Try again once that has ended";

impl Workspace {
    /// Returns the hunks that `target` names, by their files.
    async fn find_hunks(
        &self,
        target: &ReviewTarget,
    ) -> Result<Vec<(PathBuf, Vec<MarkedHunk>)>, CommandError> {
        self.follow_marks().await;
        let mut found = Vec::new();
        for file in self.review.files() {
            let hunks: Vec<MarkedHunk> = file.hunks_in(target).into_iter().cloned().collect();
            if !hunks.is_empty() {
                found.push((file.path.clone(), hunks));
            }
        }
        if found.is_empty() {
            let place = match target {
                ReviewTarget::Hunk(_) => "That change is no longer marked".to_owned(),
                ReviewTarget::Lines(path, lines) => {
                    format!("No change is marked at {}:{}", self.name(path), lines.start() + 1)
                }
                ReviewTarget::File(path) => format!("No change is marked in {}", self.name(path)),
                ReviewTarget::All => "There is no change to review".to_owned(),
            };
            return Err(CommandError::NotMarked(place));
        }
        Ok(found)
    }

    /// Takes the marks away, and returns how many there were.
    pub async fn keep(&self, target: &ReviewTarget) -> Result<usize, CommandError> {
        let mut count = 0;
        for (path, hunks) in self.find_hunks(target).await? {
            count += hunks.len();
            let _lock = self.locks.take(&path).await;
            self.change_marks(&path, move |file| {
                let is_kept = |id: u64| hunks.iter().any(|hunk| hunk.id == id);
                file.marks.retain(|mark| !is_kept(mark.id));
                file.lost.clear();
                if let Some((_, WholeChange::Deleted(_))) = file.whole.take_if(|(id, _)| is_kept(*id)) {
                    *file = FileMarks::default();
                }
            })
            .await;
        }
        Ok(count)
    }

    /// Takes the changes back. The model of the conversation that has `journal` hears of it with its next prompt.
    pub async fn revert_marked(
        &self,
        target: &ReviewTarget,
        journal: &Journal,
    ) -> Result<Undone, CommandError> {
        let found = self.find_hunks(target).await?;
        let mut reverser = Reverser::new(self, Cause::Revert, true);
        let is_for_whole_files = matches!(target, ReviewTarget::File(_) | ReviewTarget::All);
        let mut moves = Vec::new();
        for (path, mut hunks) in found {
            if let Some(FileMarks { whole: Some((_, WholeChange::Deleted(step))), .. }) =
                self.review.marks_of(&path)
            {
                reverser.reverse(&step).await;
                journal.agent_lines.note(&path, "The user has restored this file.");
                // The file comes back with the changes that were made to it before, which are marked again.
                self.follow_marks().await;
                let Some(file) = self.review.file(&path).filter(|_| is_for_whole_files) else { continue };
                hunks.clone_from(&file.hunks);
            }
            let ids: Vec<u64> = hunks.iter().map(|hunk| hunk.id).collect();
            let result = self.revert_lines(&path, &ids, &mut reverser).await;
            reverser.settle(&path, result);
            if let Some(FileMarks { whole: Some((id, WholeChange::MovedFrom(from))), .. }) =
                self.review.marks_of(&path)
                && ids.contains(&id)
            {
                moves.push((from, path));
            }
        }
        // Moves come last, and each waits for the one that frees its old name.
        while !moves.is_empty() {
            let is_free = |(from, _): &(PathBuf, PathBuf)| moves.iter().all(|(_, taken)| taken != from);
            let (from, to) = moves.remove(moves.iter().position(is_free).unwrap_or(0));
            let note = format!("The user has moved this file back from {}.", self.name(&to));
            reverser.reverse(&Step::Moved { from: from.clone(), folders: self.folders_of(&to), to }).await;
            journal.agent_lines.note(&from, &note);
        }
        self.follow_marks().await;
        Ok(reverser.finish())
    }

    async fn revert_lines(
        &self,
        path: &Path,
        ids: &[u64],
        reverser: &mut Reverser<'_>,
    ) -> Result<(), ApplyError> {
        let _lock = self.locks.take(path).await;
        if !self.follow_marks_of(path).await {
            return Err(ApplyError::Irreversible(COMMAND_AT_WORK));
        }
        let Some(file) = self.review.marks_of(path).filter(|file| !file.is_deleted()) else { return Ok(()) };
        let reversal = file.marks.reversal(|mark| ids.contains(&mark.id));
        if reversal.is_empty() {
            return Ok(());
        }
        let result_ids = &file.marks.text().ids;
        let patch = blocking::run(move || reversal.inverse()).await;
        self.review.note_reverted(patch.written_lines().collect());
        if file.is_new && patch.base().trim().is_empty() {
            reverser.undo_creation(path, &patch, result_ids, &self.folders_of(path)).await
        } else {
            reverser.revert_and_save(path, &patch, result_ids).await
        }
    }

    fn folders_of(&self, path: &Path) -> Vec<PathBuf> {
        let root = self.roots.all().into_iter().find(|root| path.starts_with(root));
        root.map(|root| folders_between(&root, path)).unwrap_or_default()
    }

    /// Keeps a comment for the next prompt, and returns how many are waiting now.
    pub async fn comment(&self, target: &ReviewTarget, text: String) -> Result<usize, CommandError> {
        if self.review.comment_count() >= MAX_COMMENTS {
            return Err(CommandError::TooManyComments(MAX_COMMENTS));
        }
        let (path, hunks) = self.find_hunks(target).await?.swap_remove(0);
        let comment = match target {
            ReviewTarget::All => Comment { path: None, hunks: Vec::new(), text },
            ReviewTarget::File(_) => Comment { path: Some(path.clone()), hunks: Vec::new(), text },
            ReviewTarget::Hunk(_) | ReviewTarget::Lines(..) => {
                Comment { path: Some(path.clone()), hunks, text }
            }
        };
        self.review.state.lock().comments.push(comment);
        self.redraw_marks(&path).await;
        Ok(self.review.comment_count())
    }

    /// Drops the comments on the files with these names, and returns how many there were.
    pub fn drop_comments_on(&self, names: &[String]) -> usize {
        let comments = &mut self.review.state.lock().comments;
        let count = comments.len();
        comments
            .retain(|comment| !comment.path.as_ref().is_some_and(|path| names.contains(&self.name(path))));
        self.review.changes.send_replace(());
        count - comments.len()
    }

    pub(super) async fn redraw_marks(&self, path: &Path) {
        let _lock = self.locks.take(path).await;
        self.change_marks(path, |_| {}).await;
        self.review.changes.send_replace(());
    }

    /// Returns each marked file with its changes and without them.
    pub async fn unreviewed_changes(self: &Arc<Self>) -> Option<ChangeSet> {
        self.follow_marks().await;
        let state = self.review.state.lock().files.clone();
        let workspace = self.clone();
        blocking::run(move || {
            let mut changes = Vec::new();
            for (path, (file, _)) in state.into_iter().filter(|(_, (file, _))| !file.is_empty()) {
                let before: Arc<str> = file.marks.reversal(|_| true).result().into();
                let after = if file.is_deleted() { "" } else { &file.marks.text().text };
                changes.push(FileChange {
                    is_new: file.is_new && before.is_empty(),
                    is_gone: file.is_deleted(),
                    moved_from: match &file.whole {
                        Some((_, WholeChange::MovedFrom(from))) => Some(from.clone()),
                        _ => None,
                    },
                    ..FileChange::new(&path, Some(Patch::between(before, after)))
                });
            }
            (!changes.is_empty()).then(|| workspace.change_set(&changes))
        })
        .await
    }
}
