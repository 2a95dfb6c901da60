//! Questions that wait for a person. The first answer wins.

use std::collections::HashMap;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::api::{ActivityKey, ApprovalId, Verdict};

#[derive(Default)]
pub struct Approvals {
    pending: Mutex<HashMap<ApprovalId, Pending>>,
}

struct Pending {
    /// The conversation or the subagent that asks.
    asker: ActivityKey,
    is_question: bool,
    waiter: oneshot::Sender<Verdict>,
}

impl Approvals {
    pub(super) fn add(
        &self,
        id: ApprovalId,
        asker: ActivityKey,
        is_question: bool,
    ) -> oneshot::Receiver<Verdict> {
        let (waiter, answer) = oneshot::channel();
        self.pending.lock().insert(id, Pending { asker, is_question, waiter });
        answer
    }

    pub(super) fn remove(&self, id: ApprovalId) {
        self.pending.lock().remove(&id);
    }

    /// Passes the verdict to the asker. An answer that comes late, or is for another conversation, changes nothing.
    pub fn answer(&self, id: ApprovalId, verdict: &Verdict) {
        if let Some(pending) = self.pending.lock().remove(&id) {
            let _ = pending.waiter.send(verdict.clone());
        }
    }

    pub fn has_pending(&self) -> bool {
        !self.pending.lock().is_empty()
    }

    /// Returns the model's question that is waiting for an answer, if there is one.
    pub fn open_question(&self, asker: ActivityKey) -> Option<ApprovalId> {
        let pending = self.pending.lock();
        pending.iter().find(|(_, pending)| pending.is_question && pending.asker == asker).map(|(&id, _)| id)
    }

    /// Forgets the questions of a run that died while asking, and returns their ids.
    pub fn abandon(&self, asker: ActivityKey) -> Vec<ApprovalId> {
        self.pending.lock().extract_if(|_, pending| pending.asker == asker).map(|(id, _)| id).collect()
    }
}
