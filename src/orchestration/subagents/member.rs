//! A subagent from its start to its end. One in the background, or with a name, rests between tasks.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::agent::{Caller, Conversation, Subagent};
use crate::api::ExecutionMode;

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
        self.state.lock().resting.is_none()
    }
}
