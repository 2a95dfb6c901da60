//! A teammate that may only read until the leader has approved its plan.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::team::NO_TEAM;
use crate::api::{Action, Effect, Service, ToolSpec, tool_names};
use crate::orchestration::registry::AgentRegistry;
use crate::orchestration::request::{Request, filled, harmless, refusal};
use crate::orchestration::scope::AgentScope;
use crate::orchestration::subagents::Launch;
use crate::tools::{Invocation, Tool, ToolContext, ToolError, ToolOutput, parse, schema_of};

const SUBMIT: &str = tool_names::EXIT_PLAN_MODE;

/// The tool that puts a teammate's plan to the leader. It replaces the tool that puts a plan to the user.
#[derive(Clone)]
struct Submit {
    /// This reference is weak because the registry holds the teammate, which holds this tool.
    registry: Weak<AgentRegistry>,
    author: String,
}

#[derive(Deserialize, JsonSchema)]
struct Proposal {
    /// In Markdown.
    plan: String,
}

struct Submission(Submit, String);

#[derive(Deserialize, JsonSchema)]
pub struct Approval {
    request_id: String,
    /// approve or reject.
    action: Verdict,
    message: Option<String>,
}

#[derive(Deserialize, PartialEq, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Approve,
    Reject,
}

pub fn require_plan(launch: &mut Launch) -> Result<(), String> {
    if !launch.is_named {
        return Err("plan_mode_required is for a teammate, which has a name".to_owned());
    }
    if launch.scope.registry.team.lock().is_none() {
        return Err(NO_TEAM.to_owned());
    }
    let submit = Submit { registry: Arc::downgrade(&launch.scope.registry), author: launch.role.id.clone() };
    launch.role.add_tool(Arc::new(submit));
    let rule = format!("You may only read until the leader has approved your plan. Give it with {SUBMIT}.\n");
    if let Some(opening) = &mut launch.role.opening {
        *opening += &rule;
    }
    launch.must_plan = true;
    Ok(())
}

#[async_trait]
impl Tool for Submit {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: SUBMIT,
            description: "Put your plan to the leader, and wait for the answer.",
            parameters: schema_of::<Proposal>(),
        }
    }

    async fn prepare(&self, arguments: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        Ok(Box::new(Submission(self.clone(), parse::<Proposal>(arguments)?.plan)))
    }
}

#[async_trait]
impl Invocation for Submission {
    fn action(&self) -> Action {
        Action::new("Put a plan to the leader".to_owned(), Effect::Service(Service::default()))
    }

    async fn execute(self: Box<Self>, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Self(Submit { registry, author }, plan) = *self;
        let id = format!("plan-{:04x}", fastrand::u16(..));
        let registry = registry.upgrade().ok_or_else(|| refusal(NO_TEAM))?;
        let noted = registry.with_team(|team| {
            team.plans.retain(|(_, earlier)| *earlier != author);
            team.plans.push((id.clone(), author.clone()));
            Ok(())
        });
        noted.map_err(refusal)?;
        // The plan is sent as the teammate's report, because the leader may be waiting for just that.
        let report = format!(
            "{author} asks you to approve this plan. Answer with team_plan_approval, request_id {id}.\n\n{plan}"
        );
        let text = "The leader has your plan, and the answer will come as a message.".to_owned();
        Ok(ToolOutput { final_answer: Some(report), ..text.into() })
    }
}

#[async_trait]
impl Request for Approval {
    fn spec() -> ToolSpec {
        ToolSpec {
            name: "team_plan_approval",
            description: "Answer a teammate's plan.",
            parameters: schema_of::<Approval>(),
        }
    }

    fn describe(&self, _: &AgentScope) -> Result<Action, String> {
        harmless(format!(
            "{} {}",
            if self.action == Verdict::Approve { "Approve" } else { "Reject" },
            self.request_id
        ))
    }

    async fn carry_out(self, scope: &AgentScope, _: &ToolContext) -> Result<String, String> {
        let author = scope.registry.with_team(|team| {
            let waiting =
                team.plans.iter().find(|(id, _)| *id == self.request_id).map(|(_, author)| author.clone());
            waiting.ok_or_else(|| format!("No plan `{}` is waiting", self.request_id))
        })?;
        let verdict = match self.action {
            Verdict::Approve => "Your plan is approved. Carry it out.",
            Verdict::Reject => "Your plan is rejected. You may still only read: put a better one.",
        };
        scope.send(&author, &format!("{verdict}\n{}", filled(&self.message).unwrap_or_default()))?;
        if let Some(team) = scope.registry.team.lock().as_mut() {
            team.plans.retain(|(id, _)| *id != self.request_id);
        }
        if self.action == Verdict::Approve
            && let Some(member) = scope.registry.member(&author)
        {
            member.conversation.gate.set_planning(false);
        }
        Ok(format!("{author} has your answer, and goes on in the background."))
    }
}
