//! Subagents are agents that work for a conversation. This module starts them and passes messages to them.

mod agent_run;
mod agent_tool;
mod definitions;
mod delivery;
mod execution_mode;
mod launch;
mod member;
mod messages;
mod structured;

use std::sync::Arc;

pub use self::agent_run::describe as describe_outcome;
pub use self::agent_tool::Arguments;
pub use self::definitions::{general, names as kinds, role_for};
pub use self::launch::Launch;
pub use self::member::Member;
pub use self::messages::{LEADER, names_leader};
pub use self::structured::Structure;
use super::request::tool;
use super::scope::AgentScope;
use crate::tools::Tool;

pub fn tools(scope: &AgentScope) -> Vec<Arc<dyn Tool>> {
    let agent = Arc::new(agent_tool::Agent(scope.clone()));
    vec![agent, tool::<messages::SendMessage>(scope), tool::<messages::ListAgents>(scope)]
}
