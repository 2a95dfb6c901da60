//! Messages are delivered to subagents here. A message wakes a subagent that is idle.

use std::sync::Arc;

use super::agent_run::AgentRun;
use super::member::Member;
use crate::orchestration::scope::AgentScope;

const MAX_UNREAD_MESSAGES: usize = 64;

/// A subagent takes at most this many messages, because beyond that agents may be keeping each other busy.
const MAX_MESSAGES: u32 = 200;

impl Member {
    /// Delivers a message, which the subagent reads at its next turn. An idle one starts again in the background.
    pub(in crate::orchestration) fn deliver(
        self: &Arc<Self>,
        envelope: String,
        scope: &AgentScope,
    ) -> Result<(), String> {
        let mut state = self.state.lock();
        let id = self.id();
        if state.is_leaving {
            return Err(format!("{id} is ending, and takes no more messages"));
        } else if state.messages >= MAX_MESSAGES
            || self.conversation.tasks.messages_waiting() >= MAX_UNREAD_MESSAGES
        {
            return Err(format!("{id} has had too many messages"));
        }
        let most = scope.caller.settings.agents.max_running;
        let slot = if state.idle.is_some() { Some(scope.orchestration.slots.take(most)?) } else { None };
        self.conversation.tasks.post(envelope);
        state.messages += 1;
        if let Some((subagent, slot)) = state.idle.take().zip(slot) {
            AgentRun::new(scope.clone(), self.clone(), subagent, slot).start_in_background();
        }
        Ok(())
    }

    /// Asks the subagent to shut down, and returns whether it is gone already.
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
