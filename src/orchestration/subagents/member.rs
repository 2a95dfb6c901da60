//! A subagent from its start to its end. One in the background, or with a name, rests between tasks.

use std::sync::Arc;

use parking_lot::Mutex;

use super::agent_run::AgentRun;
use crate::agent::{Caller, Conversation, Subagent};
use crate::api::ExecutionMode;
use crate::orchestration::AgentScope;

const MAX_UNREAD_MESSAGES: usize = 64;
/// Past this, agents may be keeping each other busy.
const MAX_MESSAGES: u32 = 200;

pub struct Member {
    /// The agent itself, or for one in a worktree, its stand-in outside.
    pub(super) owner: Arc<Caller>,
    pub conversation: Arc<Conversation>,
    pub description: String,
    pub execution_mode: ExecutionMode,
    pub is_named: bool,
    pub(super) state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) resting: Option<Subagent>,
    /// It takes no more messages, and leaves when its work ends.
    pub(super) is_leaving: bool,
    messages: u32,
}

impl Member {
    pub fn new(
        owner: Arc<Caller>,
        description: String,
        execution_mode: ExecutionMode,
        is_named: bool,
        subagent: &Subagent,
    ) -> Self {
        let conversation = subagent.caller.conversation.clone();
        Self { owner, conversation, description, execution_mode, is_named, state: Mutex::default() }
    }

    pub fn id(&self) -> &str {
        &self.conversation.id
    }

    pub fn is_working(&self) -> bool {
        self.state.lock().resting.is_none()
    }

    /// It reads the letter at its next turn, and one that rests starts again in the background.
    pub(in crate::orchestration) fn deliver(
        self: &Arc<Self>,
        envelope: String,
        scope: &AgentScope,
    ) -> Result<(), String> {
        let (mut state, id) = (self.state.lock(), self.id());
        if state.is_leaving {
            return Err(format!("{id} is ending, and takes no more messages"));
        } else if state.messages >= MAX_MESSAGES
            || self.conversation.tasks.messages_waiting() >= MAX_UNREAD_MESSAGES
        {
            return Err(format!("{id} has had too many messages"));
        }
        let most = scope.caller.settings.agents.max_running;
        let slot = state.resting.as_ref().map(|_| scope.orchestration.slots.take(most)).transpose()?;
        self.conversation.tasks.post(envelope);
        state.messages += 1;
        if let Some((subagent, slot)) = state.resting.take().zip(slot) {
            AgentRun::new(scope.clone(), self.clone(), subagent, slot).start_in_background();
        }
        Ok(())
    }

    /// Returns whether it is gone already.
    pub(in crate::orchestration) fn ask_to_leave(&self, scope: &AgentScope) -> bool {
        self.state.lock().is_leaving = true;
        if self.is_working() {
            let envelope = "[The leader asks you to shut down. Leave your work in a sound state, and give your last report.]";
            self.conversation.tasks.post(envelope.to_owned());
        } else {
            scope.registry.dismiss(self.id());
        }
        !self.is_working()
    }
}
