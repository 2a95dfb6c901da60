//! A subagent from its start to its end. One that runs in the background, or has a name, stays idle between tasks.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::agent::{Caller, Conversation, Subagent};
use crate::api::ExecutionMode;

pub struct Member {
    /// The agent's own caller or, for an agent in a worktree, the caller that acts for it outside the worktree.
    pub(super) owner: Arc<Caller>,
    pub conversation: Arc<Conversation>,
    pub description: String,
    pub execution_mode: ExecutionMode,
    pub is_named: bool,
    pub(super) state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) idle: Option<Subagent>,
    /// Whether the agent takes no more messages, and is dismissed when its work ends.
    pub(super) is_leaving: bool,
    pub(super) messages: u32,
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
        self.state.lock().idle.is_none()
    }
}
