//! A leader, which is the user's conversation, and its named teammates.

mod board;
mod plans;
mod task_tools;

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;

use self::board::Board;
pub use self::plans::require_plan;
use super::registry::AgentRegistry;
use super::request::{Request, harmless, tool};
use super::{AgentScope, Orchestration};
use crate::agent::Role;
use crate::api::text::one_line;
use crate::api::{Action, ToolSpec};
use crate::tools::{Tool, ToolContext, schema};

const MAX_TEAMMATES: usize = 10;
/// A teammate has these even if its definition lists its tools.
const TEAM_TOOLS: [&str; 5] = ["send_message", "list_agents", "task_create", "task_list", "task_update"];
const NO_TEAM: &str = "There is no team. The leader makes one with team_create";

pub struct Team {
    name: String,
    board: Board,
    /// The teammates whose plans wait for the leader, by the request's id.
    plans: Vec<(String, String)>,
}

#[derive(Deserialize)]
struct Create {
    team_name: String,
}

#[derive(Deserialize)]
struct Delete {}

#[derive(Deserialize)]
struct Shutdown {
    to: String,
}

pub fn tools(orchestration: &Arc<Orchestration>) -> Vec<Arc<dyn Tool>> {
    let tools = [
        tool::<Create>,
        tool::<Delete>,
        tool::<Shutdown>,
        tool::<plans::Approval>,
        tool::<task_tools::Create>,
        tool::<task_tools::List>,
        tool::<task_tools::Update>,
    ];
    tools.iter().map(|tool| tool(orchestration)).collect()
}

pub fn name(role: &mut Role, name: &str) {
    (role.id, role.name) = (name.to_owned(), name.to_owned());
    role.confinement.only.iter_mut().for_each(|tools| tools.extend(TEAM_TOOLS.map(str::to_owned)));
    if let Some(opening) = &mut role.opening {
        *opening += &format!(
            "You are {name}, a teammate. send_message reaches the leader and the other teammates. In a team, take work \
             from task_list, and claim and complete it with task_update. With nothing left to do, report and stop: a \
             message will wake you.\n"
        );
    }
}

pub fn check_room(registry: &AgentRegistry, name: &str) -> Result<(), String> {
    if registry.member(name).is_some() {
        return Err(format!("There is an agent named {name} already. send_message gives it more to do"));
    } else if registry.members().iter().filter(|member| member.is_named).count() >= MAX_TEAMMATES {
        return Err(format!("There are {MAX_TEAMMATES} teammates already. request_shutdown makes room"));
    }
    Ok(())
}

impl Team {
    /// What a teammate leaves unfinished is free again.
    pub fn release(&mut self, teammate: &str) {
        self.board.release(teammate);
        self.plans.retain(|(_, author)| author != teammate);
    }
}

impl AgentScope {
    fn with_team<T>(&self, work: impl FnOnce(&mut Team) -> Result<T, String>) -> Result<T, String> {
        work(self.registry.team.lock().as_mut().ok_or(NO_TEAM)?)
    }
}

#[async_trait]
impl Request for Create {
    fn spec() -> ToolSpec {
        ToolSpec {
            name: "team_create",
            description: "Lead a team with a shared task list (task_create). Start each teammate with the agent tool: give it a name and run_in_background, and if wanted plan_mode_required or read_only.",
            parameters: schema(1, &[("team_name", "string", ""), ("description", "string", "")]),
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
        *team = Some(Team { name: name.clone(), board: Board::default(), plans: Vec::new() });
        Ok(format!("You lead the team {name}. Teammates' reports and messages will come to you."))
    }
}

#[async_trait]
impl Request for Delete {
    fn spec() -> ToolSpec {
        ToolSpec {
            name: "team_delete",
            description: "End the team, once no teammate is at work.",
            parameters: schema(0, &[]),
        }
    }

    fn describe(&self, _: &AgentScope) -> Result<Action, String> {
        harmless("End the team")
    }

    async fn carry_out(self, scope: &AgentScope, _: &ToolContext) -> Result<String, String> {
        let name = scope.with_team(|team| Ok(team.name.clone()))?;
        let teammates: Vec<_> =
            scope.registry.members().into_iter().filter(|member| member.is_named).collect();
        if let Some(busy) = teammates.iter().find(|member| member.is_working()) {
            return Err(format!(
                "{} is at work. Use request_shutdown or task_stop, and wait for its report",
                busy.id()
            ));
        }
        teammates.iter().for_each(|member| scope.registry.dismiss(member.id()));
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
            parameters: schema(1, &[("to", "string", "Its name.")]),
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
