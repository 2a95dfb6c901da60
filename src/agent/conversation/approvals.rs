//! Questions that wait for a person. The first answer wins.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::agent::Conversation;
use crate::api::{Approval, ApprovalId, ConversationKey, Event, Question, Verdict};

#[derive(Default)]
pub struct Approvals {
    last_id: AtomicU64,
    pending: Mutex<HashMap<ApprovalId, Pending>>,
}

struct Pending {
    conversation: ConversationKey,
    is_question: bool,
    waiter: oneshot::Sender<Verdict>,
}

impl Approvals {
    /// A late answer changes nothing.
    pub fn answer(&self, id: ApprovalId, verdict: Verdict) {
        if let Some(Pending { waiter, .. }) = self.pending.lock().remove(&id) {
            let _ = waiter.send(verdict);
        }
    }

    /// The model's question that is waiting for an answer.
    pub fn inquiry(&self, conversation: ConversationKey) -> Option<ApprovalId> {
        self.pending
            .lock()
            .iter()
            .find(|(_, pending)| pending.is_question && pending.conversation == conversation)
            .map(|(&id, _)| id)
    }

    /// Forgets the questions of a run that died while asking.
    pub fn abandon(&self, conversation: ConversationKey) -> Vec<ApprovalId> {
        self.pending
            .lock()
            .extract_if(|_, pending| pending.conversation == conversation)
            .map(|(id, _)| id)
            .collect()
    }
}

impl Conversation {
    /// Asks until there is an answer, or until `moot` finishes.
    pub async fn ask<T>(&self, mut question: Question, moot: impl Future<Output = T>) -> Result<Verdict, T> {
        let id = self.approvals.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let (waiter, answer) = oneshot::channel();
        self.approvals
            .pending
            .lock()
            .insert(id, Pending { conversation: self.key, is_question: question.is_question, waiter });
        if let Some(label) = self.left_behind() {
            question.detail = format!("For the conversation {label}.\n{}", question.detail)
                .trim_end_matches('\n')
                .to_owned();
        }
        if let Some(role) = self.role() {
            question.title = format!("{}: {}", role.name, question.title);
            if !role.purpose.is_empty() {
                question.detail = format!("Its task: {}\n{}", role.purpose, question.detail)
                    .trim_end_matches('\n')
                    .to_owned();
            }
            question.choices.iter_mut().for_each(|choice| choice.sentence += &format!(" ({})", role.name));
        }
        let lineages = || self.ancestry().filter_map(|conversation| conversation.lineage.as_ref());
        lineages().for_each(|lineage| _ = lineage.asking.fetch_add(1, Ordering::Relaxed));
        self.emit(Event::ApprovalRequested(Approval { id, question })).await;
        let result = tokio::select! {
            biased;
            reason = moot => Err(reason),
            verdict = answer => Ok(verdict.unwrap_or(Verdict::Unattended)),
        };
        lineages().for_each(|lineage| _ = lineage.asking.fetch_sub(1, Ordering::Relaxed));
        self.approvals.pending.lock().remove(&id);
        self.emit(Event::ApprovalSettled(id)).await;
        result
    }
}
