//! The tools `task_create`, `task_list` and `task_update`.

use std::fmt;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::task_list::{Change, Status, Task};
use crate::api::{Action, ToolSpec};
use crate::orchestration::request::{Request, filled, harmless};
use crate::orchestration::scope::AgentScope;
use crate::orchestration::subagents::{LEADER, names_leader};
use crate::tools::{ToolContext, schema_of};

/// A task's id, which a model may write as `3`, `"3"` or `"#3"`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
struct Id(u64);

#[derive(Deserialize, JsonSchema)]
pub struct Create {
    subject: String,
    /// All that its owner must know.
    #[serde(default)]
    #[schemars(!default)]
    description: String,
    metadata: Option<Map<String, Value>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct List {
    /// pending, in_progress or completed.
    status: Option<Status>,
    owner: Option<String>,
    /// A task's id.
    #[schemars(with = "Option<String>")]
    blocked_by: Option<Id>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Update {
    #[schemars(with = "String")]
    task_id: Id,
    /// pending, in_progress (which claims it), completed or deleted.
    status: Option<Status>,
    /// A teammate, who is told once it can start. Empty frees it.
    owner: Option<String>,
    subject: Option<String>,
    description: Option<String>,
    metadata: Option<Map<String, Value>>,
    /// Tasks that must wait for this one.
    #[schemars(with = "Option<Vec<String>>")]
    add_blocks: Option<Vec<Id>>,
    /// Tasks that this one must wait for.
    #[schemars(with = "Option<Vec<String>>")]
    add_blocked_by: Option<Vec<Id>>,
}

impl TryFrom<Value> for Id {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let number = value.as_u64().or_else(|| value.as_str()?.trim_start_matches('#').parse().ok());
        number.map(Self).ok_or_else(|| format!("{value} is no task's id"))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

fn for_members(scope: &AgentScope, title: String) -> Result<Action, String> {
    if scope.is_top_level() || scope.is_teammate() {
        harmless(title)
    } else {
        Err("You are in no team".to_owned())
    }
}

#[async_trait]
impl Request for Create {
    const IS_FOR_SUBAGENTS: bool = true;

    fn spec() -> ToolSpec {
        ToolSpec {
            name: "task_create",
            description: "Add a task to the team's shared list.",
            parameters: schema_of::<Create>(),
        }
    }

    fn describe(&self, scope: &AgentScope) -> Result<Action, String> {
        for_members(scope, format!("Add the task {}", self.subject))
    }

    async fn carry_out(self, scope: &AgentScope, _: &ToolContext) -> Result<String, String> {
        let Self { subject, description, metadata } = self;
        let task = Task { subject, description, metadata: metadata.unwrap_or_default(), ..Task::default() };
        scope.registry.with_team(|team| team.task_list.add(task)).map(|id| format!("Added task {id}."))
    }
}

#[async_trait]
impl Request for List {
    const IS_READ_ONLY: bool = true;
    const IS_FOR_SUBAGENTS: bool = true;

    fn spec() -> ToolSpec {
        ToolSpec {
            name: "task_list",
            description: "Show the team's tasks, or those that fit the arguments.",
            parameters: schema_of::<List>(),
        }
    }

    fn describe(&self, scope: &AgentScope) -> Result<Action, String> {
        for_members(scope, "List the team's tasks".to_owned())
    }

    async fn carry_out(self, scope: &AgentScope, _: &ToolContext) -> Result<String, String> {
        scope.registry.with_team(|team| {
            let fits = |(_, task): &(u64, &Task)| {
                self.status.is_none_or(|status| task.status == status)
                    && filled(&self.owner)
                        .is_none_or(|name| task.owner.iter().any(|owner| owner.eq_ignore_ascii_case(name)))
                    && self.blocked_by.is_none_or(|Id(id)| team.task_list.blockers(task).contains(&id))
            };
            let lines: Vec<String> =
                team.task_list.all().filter(fits).map(|(id, _)| team.task_list.line(id)).collect();
            Ok(if lines.is_empty() { "There is no such task.".to_owned() } else { lines.join("\n") })
        })
    }
}

#[async_trait]
impl Request for Update {
    const IS_FOR_SUBAGENTS: bool = true;

    fn spec() -> ToolSpec {
        ToolSpec {
            name: "task_update",
            description: "Change one of the team's tasks.",
            parameters: schema_of::<Update>(),
        }
    }

    fn describe(&self, scope: &AgentScope) -> Result<Action, String> {
        for_members(scope, format!("Update task {}", self.task_id))
    }

    async fn carry_out(self, scope: &AgentScope, _: &ToolContext) -> Result<String, String> {
        let owner = match filled(&self.owner) {
            Some(name) => Some(Some(teammate_named(name, scope)?)),
            // An empty name takes the task away from its owner.
            None if self.owner.is_some() => Some(None),
            None => None,
        };
        let ids = |ids: Option<Vec<Id>>| ids.into_iter().flatten().map(|Id(id)| id).collect();
        let change = Change {
            owner,
            status: self.status,
            subject: filled(&self.subject).map(str::to_owned),
            description: filled(&self.description).map(str::to_owned),
            metadata: self.metadata.unwrap_or_default(),
            blocks: ids(self.add_blocks),
            blocked_by: ids(self.add_blocked_by),
        };
        let Id(id) = self.task_id;
        let sender = scope.sender();
        let (mut text, newly_ready) = scope.registry.with_team(|team| {
            let was_ready = team.task_list.ready();
            team.task_list.update(id, change, (!scope.is_top_level()).then_some(sender))?;
            let newly_ready = &team.task_list.ready() - &was_ready;
            let newly_ready: Vec<_> =
                newly_ready.into_iter().map(|(id, owner)| (owner, team.task_list.line(id))).collect();
            Ok((team.task_list.line(id), newly_ready))
        })?;
        for (owner, line) in newly_ready.into_iter().filter(|(owner, _)| owner != sender) {
            let sent = scope.send(&owner, &format!("This task is yours, and can start now: {line}"));
            match sent {
                Ok(()) => text += &format!("\n{owner} has been told."),
                Err(problem) => text += &format!("\n{owner} was not told: {problem}."),
            }
        }
        Ok(text)
    }
}

fn teammate_named(name: &str, scope: &AgentScope) -> Result<String, String> {
    let teammate =
        scope.registry.member(name).filter(|member| member.is_named).map(|member| member.id().to_owned());
    let leader = names_leader(name).then(|| LEADER.to_owned());
    teammate
        .or(leader)
        .ok_or_else(|| format!("There is no teammate `{name}`. Start it first, with the agent tool"))
}
