//! A team consists of a leader, which is the user's conversation, and its named teammates.

mod plans;
mod task_list;
mod task_tools;
pub mod team;

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::plans::require_plan;
use self::task_list::TaskList;
use self::team::Team;
use super::request::{Request, harmless, tool};
use super::scope::AgentScope;
use crate::agent::Role;
use crate::api::text::one_line;
use crate::api::{Action, ToolSpec};
use crate::tools::{Tool, ToolContext, schema_of};

/// A teammate has these tools even if its definition lists only others.
const TEAM_TOOLS: [&str; 5] = ["send_message", "list_agents", "task_create", "task_list", "task_update"];

#[derive(Deserialize, JsonSchema)]
struct Create {
    team_name: String,
}

#[derive(Deserialize, JsonSchema)]
struct Delete {}

#[derive(Deserialize, JsonSchema)]
struct Shutdown {
    /// Its name.
    to: String,
}

pub fn tools(scope: &AgentScope) -> Vec<Arc<dyn Tool>> {
    let tools = [
        tool::<Create>,
        tool::<Delete>,
        tool::<Shutdown>,
        tool::<plans::Approval>,
        tool::<task_tools::Create>,
        tool::<task_tools::List>,
        tool::<task_tools::Update>,
    ];
    tools.iter().map(|tool| tool(scope)).collect()
}

pub fn name(role: &mut Role, name: &str) {
    role.id = name.to_owned();
    role.name = name.to_owned();
    for tools in &mut role.confinement.only {
        tools.extend(TEAM_TOOLS.map(str::to_owned));
    }
    if let Some(opening) = &mut role.opening {
        *opening += &format!(
            "You are {name}, a teammate. send_message reaches the leader and the other teammates. In a team, take work \
             from task_list, and claim and complete it with task_update. With nothing left to do, report and stop: a \
             message will wake you.\n"
        );
    }
}

#[async_trait]
impl Request for Create {
    fn spec() -> ToolSpec {
        ToolSpec {
            name: "team_create",
            description: "Lead a team with a shared task list (task_create). Start each teammate with the agent tool: give it a name and run_in_background, and if wanted plan_mode_required or read_only.",
            parameters: schema_of::<Create>(),
        }
    }

    fn describe(&self, _: &AgentScope) -> Result<Action, String> {
        harmless(format!("Form the team {}", self.team_name))
    }

    async fn carry_out(self, scope: &AgentScope, _: &ToolContext) -> Result<String, String> {
        let mut team = scope.registry.team.lock();
        if let Some(Team { name, .. }) = &*team {
            return Err(format!("You lead the team {name} already. team_delete ends it"));
        }
        let name = one_line(&self.team_name, 60);
        *team = Some(Team { name: name.clone(), task_list: TaskList::default(), plans: Vec::new() });
        Ok(format!("You lead the team {name}. Teammates' reports and messages will come to you."))
    }
}

#[async_trait]
impl Request for Delete {
    fn spec() -> ToolSpec {
        ToolSpec {
            name: "team_delete",
            description: "End the team, once no teammate is at work.",
            parameters: schema_of::<Delete>(),
        }
    }

    fn describe(&self, _: &AgentScope) -> Result<Action, String> {
        harmless("End the team")
    }

    async fn carry_out(self, scope: &AgentScope, _: &ToolContext) -> Result<String, String> {
        let name = scope.registry.with_team(|team| Ok(team.name.clone()))?;
        let teammates: Vec<_> =
            scope.registry.members().into_iter().filter(|member| member.is_named).collect();
        if let Some(busy) = teammates.iter().find(|member| member.is_working()) {
            return Err(format!(
                "{} is at work. Use request_shutdown or task_stop, and wait for its report",
                busy.id()
            ));
        }
        for member in &teammates {
            scope.registry.dismiss(member.id());
        }
        scope.registry.team.lock().take();
        Ok(format!("The team {name} has ended."))
    }
}

#[async_trait]
impl Request for Shutdown {
    fn spec() -> ToolSpec {
        ToolSpec {
            name: "request_shutdown",
            description: "Have a teammate wind up its work and leave the team.",
            parameters: schema_of::<Shutdown>(),
        }
    }

    fn describe(&self, _: &AgentScope) -> Result<Action, String> {
        harmless(format!("Ask {} to shut down", self.to))
    }

    async fn carry_out(self, scope: &AgentScope, _: &ToolContext) -> Result<String, String> {
        let member = scope.registry.member(&self.to).filter(|member| member.is_named);
        let member = member.ok_or_else(|| format!("There is no teammate `{}`", self.to))?;
        let status =
            if member.ask_to_leave(scope) { "has shut down" } else { "will shut down after its last report" };
        Ok(format!("{} {status}.", member.id()))
    }
}
