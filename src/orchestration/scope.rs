//! The state that this layer keeps for a project, and the part of it that one caller's tools work with.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::registry::AgentRegistry;
use super::schedules::Schedules;
use super::slots::Slots;
use crate::agent::{Caller, Conversation};
use crate::api::ActivityKey;
use crate::sys::Shared;

#[derive(Default)]
pub struct Orchestration {
    /// Each user's conversation has one registry, which is stored under the conversation's key.
    pub registries: Shared<Mutex<HashMap<ActivityKey, Arc<AgentRegistry>>>>,
    pub slots: Slots,
    pub schedules: Arc<Schedules>,
}

/// The caller of a tool, with the agents and worktrees that its conversation has.
#[derive(Clone)]
pub struct AgentScope {
    pub orchestration: Arc<Orchestration>,
    pub caller: Arc<Caller>,
    pub registry: Arc<AgentRegistry>,
}

impl AgentScope {
    pub fn new(orchestration: Arc<Orchestration>, caller: Arc<Caller>) -> Self {
        let registry =
            orchestration.registries.lock().entry(caller.conversation.root().key).or_default().clone();
        Self { orchestration, caller, registry }
    }

    pub fn conversation(&self) -> &Arc<Conversation> {
        &self.caller.conversation
    }

    pub fn is_top_level(&self) -> bool {
        self.conversation().role().is_none()
    }

    /// Returns whether the caller has the top-level system prompt. A fork has that prompt too, and is told of
    /// the same tools, so that providers' caches hit.
    pub fn has_top_level_prompt(&self) -> bool {
        self.conversation().role().is_none_or(|role| role.opening.is_none())
    }

    /// Returns the same scope for another caller in the same conversation, such as a workflow or an arena.
    pub fn with_caller(&self, caller: Arc<Caller>) -> Self {
        Self { caller, ..self.clone() }
    }
}
