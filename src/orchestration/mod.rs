//! Many agents: subagents, worktrees, workflows, teams, the arena and schedules. All of them use the
//! engine's one loop and one gate, and none does anything until it is first used.

mod arena;
mod background;
mod ending;
mod listing;
mod registry;
mod request;
mod schedules;
mod scope;
mod slots;
mod subagents;
mod teams;
mod workflows;
mod worktrees;

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::mpsc;

pub use self::listing::{CONVERSATION as LISTED_CONVERSATION, HEADING as LISTING_HEADING};
use self::scope::{AgentScope, Orchestration};
pub use self::workflows::{COMMAND as WORKFLOW_COMMAND, interpret as interpret_workflow};
pub use self::worktrees::Worktree;
use crate::agent::{self, Caller, Conversation, ManagerHandle, Orchestrator};
use crate::api::{AgentCommand, CommandError, Response};
use crate::config::Sources;
use crate::context::AgentDefinition;
use crate::mcp::Hosted;
use crate::tools::Tool;
use crate::workspace::Workspace;

/// Starts the engine for one project, with all of its tools. See `agent::start` for the receiver.
pub fn start(sources: Sources, workspace: Arc<Workspace>) -> (ManagerHandle, mpsc::Receiver<Hosted>) {
    agent::start(sources, workspace, Arc::new(Orchestration::default()))
}

#[async_trait]
impl Orchestrator for Orchestration {
    fn tools(self: Arc<Self>, caller: &Arc<Caller>) -> Vec<Arc<dyn Tool>> {
        let scope = AgentScope::new(self, caller.clone());
        [
            subagents::tools(&scope),
            worktrees::tools(&scope),
            workflows::tools(&scope),
            teams::tools(&scope),
            schedules::tools(&scope),
        ]
        .concat()
    }

    async fn handle(
        self: Arc<Self>,
        command: AgentCommand,
        conversation: &Arc<Conversation>,
    ) -> Result<Response, CommandError> {
        let result = match command {
            AgentCommand::List => listing::show(&self, conversation).await,
            AgentCommand::Stop(id) => listing::stop(&self, conversation, &id).await,
            AgentCommand::Arena(contest) => arena::start(self, conversation, *contest),
        };
        result.map(Response::Done).map_err(CommandError::Agents)
    }

    fn kinds_of_agent(&self, own: &[AgentDefinition]) -> Vec<String> {
        subagents::kinds(own)
    }

    async fn begin(&self, conversation: &Arc<Conversation>) {
        if !conversation.is_headless() {
            self.schedules.load_stored(conversation).await;
        }
    }

    async fn close(&self, conversation: &Arc<Conversation>) {
        let registry = self.registries.lock().remove(&conversation.key);
        if let Some(registry) = registry {
            registry.close(conversation).await;
        }
    }
}
