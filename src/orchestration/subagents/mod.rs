//! Agents that work for a conversation: starting them, and talking to them.

mod agent_run;
mod agent_tool;
mod definitions;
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
use super::Orchestration;
use super::request::tool;
use crate::tools::Tool;

pub fn tools(orchestration: &Arc<Orchestration>) -> Vec<Arc<dyn Tool>> {
    let agent = Arc::new(agent_tool::Agent(orchestration.clone()));
    vec![agent, tool::<messages::SendMessage>(orchestration), tool::<messages::ListAgents>(orchestration)]
}
