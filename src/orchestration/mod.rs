//! Many agents: subagents, worktrees, workflows, teams, the arena and schedules. All of them use the
//! engine's one loop and one gate, and none does anything until it is first used.

mod arena;
mod background;
mod ending;
mod listing;
mod registry;
mod request;
mod schedules;
mod slots;
mod subagents;
mod teams;
mod workflows;
mod worktrees;

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

pub use self::listing::HEADING as LISTING_HEADING;
use self::registry::AgentRegistry;
use self::schedules::Schedules;
use self::slots::Slots;
pub use self::worktrees::Worktree;
use crate::agent::{self, Caller, Conversation, Orchestrator};
use crate::api::{AgentCommand, ConversationKey};
use crate::config::Sources;
use crate::context::AgentDefinition;
use crate::tools::{Tool, ToolContext, ToolError};
use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lifetime {
    /// The process ends once its prompts are answered.
    Headless,
    Interactive,
}

/// Starts the engine with all of its tools.
pub fn start(sources: Sources, workspace: Arc<Workspace>, lifetime: Lifetime) -> agent::Handle {
    let (registries, slots, schedules) = Default::default();
    agent::start(
        sources,
        workspace,
        Box::new(Arc::new(Orchestration { lifetime, registries, slots, schedules })),
    )
}

struct Orchestration {
    lifetime: Lifetime,
    registries: Mutex<HashMap<ConversationKey, Arc<AgentRegistry>>>,
    slots: Slots,
    schedules: Arc<Schedules>,
}

/// Who is calling a tool, and in what surroundings.
#[derive(Clone)]
struct AgentScope {
    orchestration: Arc<Orchestration>,
    caller: Arc<Caller>,
    registry: Arc<AgentRegistry>,
}

impl Orchestration {
    fn scope(self: &Arc<Self>, context: &ToolContext) -> Result<AgentScope, ToolError> {
        let caller = Caller::of(context)?;
        let registry = self.registries.lock().entry(caller.conversation.root().key).or_default().clone();
        Ok(AgentScope { orchestration: self.clone(), caller, registry })
    }
}

impl AgentScope {
    fn conversation(&self) -> &Arc<Conversation> {
        &self.caller.conversation
    }

    fn is_top_level(&self) -> bool {
        self.conversation().role().is_none()
    }

    /// For what the caller's workflow or arena does in turn.
    fn under(&self, caller: Caller) -> Self {
        Self { caller: Arc::new(caller), ..self.clone() }
    }
}

#[async_trait]
impl Orchestrator for Arc<Orchestration> {
    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        [subagents::tools, worktrees::tools, workflows::tools, teams::tools, schedules::tools]
            .iter()
            .flat_map(|tools| tools(self))
            .collect()
    }

    async fn obey(&self, command: AgentCommand, conversation: &Arc<Conversation>) -> Result<String, String> {
        match command {
            AgentCommand::List => listing::show(self, conversation).await,
            AgentCommand::Stop(id) => listing::stop(self, conversation, &id).await,
            AgentCommand::Arena(contest) => arena::start(self, conversation, contest),
        }
    }

    fn is_headless(&self) -> bool {
        self.lifetime == Lifetime::Headless
    }

    fn kinds_of_agent(&self, own: &[AgentDefinition]) -> Vec<String> {
        subagents::kinds(own)
    }

    async fn begin(&self, conversation: &Arc<Conversation>) {
        if self.lifetime == Lifetime::Interactive {
            self.schedules.take_up_stored(conversation).await;
        }
    }

    async fn close(&self, conversation: &Arc<Conversation>) {
        let registry = self.registries.lock().remove(&conversation.key);
        if let Some(registry) = registry {
            registry.close(conversation).await;
        }
    }
}
