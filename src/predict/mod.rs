//! Prediction: next edits and ghost text. It knows no conversation, and never waits for a run.

mod blocks;
mod declarations;
mod ghost;
mod history;
mod link;
mod next_edit;
mod policy;
mod rewrite;
mod snapshot;
#[cfg(test)]
mod tests;
mod tokens;
mod tracker;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

pub use self::ghost::Cursor;
use self::ghost::Ghost;
pub use self::history::{Edit, Splice};
use self::link::{Link, Warn};
pub use self::next_edit::{Offer, TooManyPlaces};
use self::policy::{Policies, Policy};
use self::rewrite::Rewrite;
use self::snapshot::Snapshot;
pub use self::tracker::Author;
use self::tracker::Tracker;
use crate::api::{ChangedDeclaration, Location};
use crate::config::Sources;
use crate::sys::blocking;
use crate::workspace::{BufferView, Workspace};

pub struct Predictor {
    workspace: Arc<Workspace>,
    policies: Policies,
    tracker: Mutex<Tracker>,
    /// The revision and the file for which the standing offer, or that there is none, was worked out.
    answered: Mutex<(u64, PathBuf)>,
    /// This lets one search run at a time, however many requests come.
    search: tokio::sync::Mutex<()>,
    rewriter: Link,
    ghost: Ghost,
    is_paused: AtomicBool,
}

/// Offers for one version of one buffer, in order.
#[derive(Clone)]
pub struct Offers {
    pub buffer: BufferView,
    pub offers: Vec<Offer>,
}

impl Predictor {
    /// `warn` is given a line for the user when a model starts to fail.
    pub fn new(sources: Sources, workspace: Arc<Workspace>, warn: Warn) -> Self {
        Self {
            policies: Policies::new(sources, workspace.clone()),
            workspace,
            tracker: Mutex::default(),
            answered: Mutex::default(),
            search: Default::default(),
            rewriter: Link::new("next edits from the model", warn.clone()),
            ghost: Ghost::new(warn),
            is_paused: AtomicBool::default(),
        }
    }

    /// Notes a change to a buffer, before it is made.
    pub fn note_change(&self, splice: &Splice<'_>, author: Author) {
        self.tracker.lock().note(splice, author);
    }

    pub fn note_saved(&self) {
        self.policies.expire();
    }

    /// Forgets what was done in a buffer, because it has been closed or given a whole new text.
    pub fn forget(&self, key: &Path) {
        self.tracker.lock().forget(key);
        self.ghost.forget();
    }

    /// Returns the user's recent edits, the latest first.
    pub fn recent_edits(&self) -> Vec<Edit> {
        self.tracker.lock().history.edits().take(snapshot::MAX_EDITS).cloned().collect()
    }

    /// Returns the declarations that the user has changed since they last had such a change finished, the latest first.
    pub fn changed_declarations(&self) -> Vec<ChangedDeclaration> {
        let finished = self.tracker.lock().finished;
        let mut changed: Vec<ChangedDeclaration> = Vec::new();
        for edit in self.recent_edits().iter().filter(|edit| edit.id > finished) {
            let Some(buffer) = self.workspace.buffers.get(&edit.key) else { continue };
            if let Some(found) = declarations::changed_by(edit, &buffer.rope) {
                let at = Location { path: buffer.path, line: found.line };
                changed.push(ChangedDeclaration {
                    at,
                    old_name: found.old_name,
                    new_name: found.new_name,
                    diff: edit.as_diff(),
                });
            }
        }
        changed
    }

    pub fn note_finished(&self) {
        let mut tracker = self.tracker.lock();
        tracker.history.end_edit();
        let latest = tracker.history.edits().next().map(|edit| edit.id);
        tracker.finished = latest.unwrap_or(tracker.finished);
    }

    /// Turns all prediction off or on, and returns whether it is now off.
    pub fn toggle(&self) -> bool {
        self.ghost.cancel();
        self.rewriter.supersede();
        let mut tracker = self.tracker.lock();
        tracker.standing = None;
        tracker.revision += 1;
        !self.is_paused.fetch_not(Ordering::Relaxed)
    }

    fn is_paused(&self) -> bool {
        self.is_paused.load(Ordering::Relaxed)
    }

    /// Returns the offer that was last made, with its buffer, if nothing has changed since.
    pub fn standing(&self) -> Option<(BufferView, Offer)> {
        let offer = self.tracker.lock().standing.clone()?;
        Some((self.workspace.buffers.get(&offer.key)?, offer))
    }

    /// Returns a number that changes with any buffer.
    pub fn revision(&self) -> u64 {
        self.tracker.lock().revision
    }

    /// Returns a number by which a later command can tell whether the same offer still stands.
    pub fn serial(&self) -> u64 {
        self.tracker.lock().serial
    }

    pub fn refuse(&self) {
        self.tracker.lock().refuse();
    }

    /// Works out the next edit for a user who is in the buffer `focus`, and makes it the standing offer. There is
    /// none if a buffer changes meanwhile.
    pub async fn next_edit(&self, focus: &Path, may_leave_file: bool) -> Option<(BufferView, Offer)> {
        let superseded = self.rewriter.supersede();
        let question = (self.tracker.lock().revision, focus.to_owned());
        let policy = self.policies.current().await;
        if !policy.settings.offers_next_edits || self.is_paused() {
            return None;
        }
        let turn = self.search.lock().await;
        if *self.answered.lock() == question {
            return self.standing();
        }
        let mut snapshot = self.snapshot(focus).filter(|snapshot| snapshot.revision == question.0)?;
        snapshot.may_leave_file = may_leave_file;
        let mut offer = blocking::run(move || snapshot.best()).await;
        drop(turn);
        if offer.is_none() && policy.next_edit_model.is_some() {
            offer = superseded.run_until_cancelled(self.ask_model(focus, policy)).await?;
        }
        {
            let mut tracker = self.tracker.lock();
            if tracker.revision != question.0 {
                return None;
            }
            tracker.last_change = None;
            let offer = offer.filter(|offer| !tracker.feedback.has_seen(offer));
            tracker.serial += u64::from(tracker.standing != offer);
            tracker.standing = offer;
        }
        *self.answered.lock() = question;
        self.standing()
    }

    /// Returns every place where the standing offer's rule applies, its own included.
    pub async fn all_places(&self) -> Result<Vec<Offers>, TooManyPlaces> {
        let Some((_, offer)) = self.standing() else { return Ok(Vec::new()) };
        let Some(snapshot) = self.snapshot(&offer.key) else { return Ok(Vec::new()) };
        blocking::run(move || snapshot.all_like(&offer)).await
    }

    /// Notes that the standing offer's rule is being applied everywhere. It has no place left then, unless the user
    /// undoes that, and so it rests.
    pub fn note_applied_everywhere(&self) {
        self.refuse();
    }

    fn snapshot(&self, focus: &Path) -> Option<Snapshot> {
        let open = self.workspace.buffers.documents();
        Snapshot::take(&self.tracker.lock(), open, focus)
    }

    async fn ask_model(&self, focus: &Path, policy: Arc<Policy>) -> Option<Offer> {
        let model = policy.next_edit_model.clone().filter(|model| !self.rewriter.is_resting(model))?;
        let (edits, buffer, workspace) =
            (self.recent_edits(), self.workspace.buffers.get(focus)?, self.workspace.clone());
        let rewrite = blocking::run(move || Rewrite::after(edits, buffer, &workspace, &policy)).await?;
        let prompt = &rewrite.prompt;
        let answer = self
            .rewriter
            .ask(&model, |base| async move { base.go_on(prompt, rewrite::MAX_TOKENS).await })
            .await?;
        // An answer that was cut off would delete the rest of the lines.
        blocking::run(move || rewrite.offer(&answer.text).filter(|_| !answer.is_cut_off)).await
    }

    /// Returns ghost text, with `\n` for line breaks. A later call makes this one return `None` at once.
    pub async fn complete(&self, cursor: Cursor) -> Option<String> {
        if self.is_paused() {
            return None;
        }
        self.ghost.complete(cursor, self.recent_edits(), &self.workspace, &self.policies).await
    }

    /// Returns ghost text only if it is at hand.
    pub fn complete_at_once(&self, cursor: &Cursor) -> Option<String> {
        self.ghost.remembered(cursor).filter(|text| !text.is_empty() && !self.is_paused())
    }

    pub async fn has_completion_model(&self) -> bool {
        self.policies.current().await.completion_model.is_some()
    }
}
