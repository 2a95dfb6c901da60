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
use self::registry::Crew;
use self::schedules::Schedules;
use self::slots::Slots;
pub use self::worktrees::Worktree;
use crate::agent::{self, Caller, Orchestrator, Services};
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
    let (crews, slots, schedules) = Default::default();
    agent::start(sources, workspace, Box::new(Arc::new(Orchestra { lifetime, crews, slots, schedules })))
}

struct Orchestra {
    lifetime: Lifetime,
    crews: Mutex<HashMap<ConversationKey, Arc<Crew>>>,
    slots: Slots,
    schedules: Arc<Schedules>,
}

/// Who is calling a tool, and in what surroundings.
#[derive(Clone)]
struct Scene {
    orchestra: Arc<Orchestra>,
    caller: Arc<Caller>,
    crew: Arc<Crew>,
}

impl Orchestra {
    fn scene(self: &Arc<Self>, context: &ToolContext) -> Result<Scene, ToolError> {
        let caller = Caller::of(context)?;
        let crew = self.crews.lock().entry(caller.services.root().key).or_default().clone();
        Ok(Scene { orchestra: self.clone(), caller, crew })
    }
}

impl Scene {
    fn services(&self) -> &Arc<Services> {
        &self.caller.services
    }

    fn is_top_level(&self) -> bool {
        self.services().role().is_none()
    }

    /// For what the caller's workflow or arena does in turn.
    fn under(&self, caller: Caller) -> Self {
        Self { caller: Arc::new(caller), ..self.clone() }
    }
}

#[async_trait]
impl Orchestrator for Arc<Orchestra> {
    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        [subagents::tools, worktrees::tools, workflows::tools, teams::tools, schedules::tools]
            .iter()
            .flat_map(|tools| tools(self))
            .collect()
    }

    async fn obey(&self, command: AgentCommand, conversation: &Arc<Services>) -> Result<String, String> {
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

    async fn begin(&self, conversation: &Arc<Services>) {
        if self.lifetime == Lifetime::Interactive {
            self.schedules.take_up_stored(conversation).await;
        }
    }

    async fn close(&self, conversation: &Arc<Services>) {
        let crew = self.crews.lock().remove(&conversation.key);
        if let Some(crew) = crew {
            crew.disband(conversation).await;
        }
    }
}
