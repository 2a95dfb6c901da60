//! Questions that wait for a person. The first answer wins.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::Services;
use crate::permissions::Grant;
use crate::protocol::text::{one_line, printable};
use crate::protocol::{Action, Approval, ApprovalId, Choice, Effect, Event, Question, Verdict};

const MAX_TITLE_CHARS: usize = 70;

#[derive(Default)]
pub struct Approvals {
    last_id: AtomicU64,
    pending: Mutex<HashMap<ApprovalId, oneshot::Sender<Verdict>>>,
}

impl Approvals {
    /// A late answer changes nothing.
    pub fn answer(&self, id: ApprovalId, verdict: Verdict) {
        if let Some(waiter) = self.pending.lock().remove(&id) {
            let _ = waiter.send(verdict);
        }
    }

    /// Forgets the questions of a run that died while asking.
    pub fn abandon(&self) -> Vec<ApprovalId> {
        self.pending.lock().drain().map(|(id, _)| id).collect()
    }
}

impl Services {
    /// Asks until there is an answer, or until `moot` finishes.
    pub(super) async fn ask<T>(
        &self,
        question: Question,
        moot: impl Future<Output = T>,
    ) -> Result<Verdict, T> {
        let id = self.approvals.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let (waiter, answer) = oneshot::channel();
        self.approvals.pending.lock().insert(id, waiter);
        self.emit(Event::ApprovalRequested(Approval { id, question })).await;
        let result = tokio::select! {
            biased;
            reason = moot => Err(reason),
            verdict = answer => Ok(verdict.unwrap_or(Verdict::Unattended)),
        };
        self.approvals.pending.lock().remove(&id);
        self.emit(Event::ApprovalSettled(id)).await;
        result
    }

    pub(super) fn question_about(&self, action: &Action, grant: &Grant) -> Question {
        let title = short_title(&action.title);
        let (detail, at) = match &action.effect {
            Effect::Edit { at, diff } => (diff.clone(), Some(at.clone())),
            Effect::Read { paths } => (
                paths.iter().map(|path| format!("{} is outside the project.\n", path.display())).collect(),
                None,
            ),
            Effect::Command { command, directory } if *directory != self.workspace.roots.first() => {
                (format!("In {}:\n$ {command}", self.workspace.name(directory)), None)
            }
            Effect::Command { .. } if title == action.title => (String::new(), None),
            Effect::Command { command, .. } => (format!("$ {command}"), None),
        };
        let mut letters = title.chars();
        let subject: String =
            letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect();
        let choices = vec![
            Choice { label: "Allow", sentence: format!("Allow {subject}"), verdict: Verdict::Allow },
            Choice {
                label: "Always allow",
                sentence: format!("Always allow {} until emend exits", grant.scope()),
                verdict: Verdict::AllowAlways,
            },
            Choice {
                label: "Reject",
                sentence: format!("Reject {subject}"),
                verdict: Verdict::Reject { reason: None },
            },
        ];
        Question { title, detail: printable(detail.trim_end_matches('\n')), at, choices, needs_editor: false }
    }
}

/// Line breaks stay visible, so that two commands cannot pass for one.
pub fn short_title(title: &str) -> String {
    one_line(&title.replace('\n', " ⏎ "), MAX_TITLE_CHARS)
}
