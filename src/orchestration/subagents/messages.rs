//! The tools `send_message` and `list_agents`.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::api::text::one_line;
use crate::api::{Action, ToolSpec};
use crate::orchestration::request::{Request, filled, harmless};
use crate::orchestration::scope::AgentScope;
use crate::tools::{ToolContext, check_size, schema_of};

/// The name by which agents address the user's own conversation.
pub const LEADER: &str = "leader";
const EVERYONE: &str = "*";
const MAX_MESSAGE_BYTES: usize = 20_000;
const MAX_LEADERS_MESSAGES: usize = 128;

pub fn names_leader(name: &str) -> bool {
    [LEADER, "team-lead", "main"].contains(&&*name.to_lowercase())
}

#[derive(Deserialize, JsonSchema)]
pub struct SendMessage {
    message: String,
    /// An agent's id or name, "leader", or "*" for all teammates.
    to: Option<String>,
    #[schemars(extend("hidden" = true))]
    task_id: Option<String>,
    /// A few words.
    summary: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ListAgents {}

impl AgentScope {
    pub fn sender(&self) -> &str {
        self.conversation().role().map_or(LEADER, |role| &role.id)
    }

    pub fn is_teammate(&self) -> bool {
        self.registry.member(self.sender()).is_some_and(|member| member.is_named)
    }

    pub fn send(&self, to: &str, message: &str) -> Result<(), String> {
        let envelope =
            format!("[A message from {}, which is an agent and not the user]\n{message}", self.sender());
        let is_for_leader = names_leader(to);
        if to.eq_ignore_ascii_case(self.sender()) || (is_for_leader && self.is_top_level()) {
            return Err("That is yourself".to_owned());
        }
        if is_for_leader {
            let tasks = &self.conversation().root().tasks;
            if tasks.messages_waiting() >= MAX_LEADERS_MESSAGES {
                return Err("The leader has too many unread messages".to_owned());
            }
            tasks.post(envelope);
            return Ok(());
        }
        match self.registry.member(to) {
            Some(member) if self.is_top_level() || (member.is_named && self.is_teammate()) => {
                member.deliver(envelope, self)
            }
            Some(_) => Err("Only teammates can write to each other. Write to the leader".to_owned()),
            None => Err(format!("There is no agent `{}`. list_agents shows them", one_line(to, 40))),
        }
    }
}

impl SendMessage {
    fn recipient(&self) -> Result<&str, String> {
        filled(&self.to).or(filled(&self.task_id)).ok_or_else(|| "Say in `to` whom it is for".to_owned())
    }
}

#[async_trait]
impl Request for SendMessage {
    const IS_FOR_SUBAGENTS: bool = true;

    fn spec() -> ToolSpec {
        ToolSpec {
            name: "send_message",
            description: "Send a message to a background agent or a teammate. One that has finished starts again, with all that it knew.",
            parameters: schema_of::<SendMessage>(),
        }
    }

    fn describe(&self, _: &AgentScope) -> Result<Action, String> {
        check_size("message", &self.message, MAX_MESSAGE_BYTES)?;
        harmless(format!("Tell {}: {}", self.recipient()?, filled(&self.summary).unwrap_or(&self.message)))
    }

    async fn carry_out(self, scope: &AgentScope, _: &ToolContext) -> Result<String, String> {
        let to = self.recipient()?;
        if to != EVERYONE {
            return scope.send(to, &self.message).map(|()| format!("Sent to {to}."));
        }
        let members = scope.registry.members();
        let others = members.iter().filter(|member| member.is_named && member.id() != scope.sender());
        let report = |id: &str| {
            scope.send(id, &self.message).map_or_else(|problem| problem + ".", |()| format!("Sent to {id}."))
        };
        let lines: Vec<String> = others.map(|member| report(member.id())).collect();
        if lines.is_empty() { Err("There is no teammate to tell".to_owned()) } else { Ok(lines.join("\n")) }
    }
}

#[async_trait]
impl Request for ListAgents {
    const IS_READ_ONLY: bool = true;
    const IS_FOR_SUBAGENTS: bool = true;

    fn spec() -> ToolSpec {
        ToolSpec {
            name: "list_agents",
            description: "List the agents and teammates that are at work or can be sent a message.",
            parameters: schema_of::<ListAgents>(),
        }
    }

    fn describe(&self, _: &AgentScope) -> Result<Action, String> {
        harmless("List the agents")
    }

    async fn carry_out(self, scope: &AgentScope, _: &ToolContext) -> Result<String, String> {
        let lines = scope.registry.members().into_iter().map(|member| {
            let kind = member.conversation.role().map(|role| &role.kind);
            let status = if member.is_working() { "running" } else { "idle" };
            let line = json!({
                "id": member.id(), "subagent_type": kind, "description": member.description,
                "status": status, "executionMode": member.execution_mode,
            });
            line.to_string()
        });
        let lines: Vec<String> = lines.collect();
        Ok(if lines.is_empty() { "There are no agents.".to_owned() } else { lines.join("\n") })
    }
}
