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

    /// With no `grant`, there is no `Always allow`.
    pub(super) fn question_about(&self, action: &Action, grant: Option<&Grant>) -> Question {
        let title = short_title(&action.title);
        let detail = match &action.effect {
            Effect::Edit { diff, .. } => diff.clone(),
            Effect::Read { paths } => {
                paths.iter().map(|path| format!("{} is outside the project.\n", path.display())).collect()
            }
            Effect::Command { command, directory } if *directory != self.workspace.roots.first() => {
                format!("In {}:\n$ {command}", self.workspace.name(directory))
            }
            Effect::Command { .. } | Effect::Move { .. } if title == action.title => String::new(),
            Effect::Command { command, .. } => format!("$ {command}"),
            Effect::Move { .. } => action.title.clone(),
        };
        let (at, mut hunks) = match &action.effect {
            Effect::Edit { at, hunks, .. } => (Some(at.clone()), hunks.clone()),
            _ => (None, Vec::new()),
        };
        hunks.iter_mut().for_each(|hunk| hunk.diff = printable(hunk.diff.trim_end_matches('\n')));
        // Warnings come first, because a long detail is cut short.
        let warnings: String =
            action.doubt.iter().chain(&action.warnings).map(|line| format!("! {line}\n")).collect();
        Question {
            choices: choices(&title, grant),
            title: if warnings.is_empty() { title } else { format!("{title}, with a warning") },
            detail: printable((warnings + &detail).trim_end_matches('\n')),
            at,
            hunks,
            ..Question::default()
        }
    }
}

fn choices(title: &str, grant: Option<&Grant>) -> Vec<Choice> {
    let mut letters = title.chars();
    let subject: String = letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect();
    let allow = Choice { label: "Allow", sentence: format!("Allow {subject}"), verdict: Verdict::Allow };
    let always = grant.map(|grant| Choice {
        label: "Always allow",
        sentence: format!("Always allow {} until emend exits", grant.scope()),
        verdict: Verdict::AllowAlways,
    });
    let reject = Choice {
        label: "Reject",
        sentence: format!("Reject {subject}"),
        verdict: Verdict::Reject { reason: None },
    };
    [allow].into_iter().chain(always).chain([reject]).collect()
}

/// Line breaks stay visible, so that two commands cannot pass for one.
pub fn short_title(title: &str) -> String {
    one_line(&title.replace('\n', " ⏎ "), MAX_TITLE_CHARS)
}
