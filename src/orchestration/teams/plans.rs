//! A teammate that may only read until the leader has approved its plan.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::NO_TEAM;
use crate::api::{Action, Effect, Service, ToolSpec, tool_names};
use crate::orchestration::request::{Request, filled, harmless, refusal};
use crate::orchestration::subagents::Launch;
use crate::orchestration::{AgentScope, Orchestration};
use crate::tools::{Invocation, Tool, ToolContext, ToolError, ToolOutput, parse, schema};

const SUBMIT: &str = tool_names::EXIT_PLAN_MODE;

/// It takes the place of the tool that puts a plan to the user.
struct Submit(Arc<Orchestration>);

#[derive(Deserialize)]
struct Proposal {
    plan: String,
}

struct Submission(AgentScope, String);

#[derive(Deserialize)]
pub struct Approval {
    request_id: String,
    action: Verdict,
    message: Option<String>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Approve,
    Reject,
}

pub fn require_plan(launch: &mut Launch) -> Result<(), String> {
    if !launch.is_named {
        return Err("plan_mode_required is for a teammate, which has a name".to_owned());
    }
    launch.scope.registry.team.lock().as_ref().ok_or(NO_TEAM)?;
    launch.role.add_tool(Arc::new(Submit(launch.scope.orchestration.clone())));
    let rule = format!("You may only read until the leader has approved your plan. Give it with {SUBMIT}.\n");
    launch.role.opening.iter_mut().for_each(|opening| *opening += &rule);
    launch.must_plan = true;
    Ok(())
}

#[async_trait]
impl Tool for Submit {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: SUBMIT,
            description: "Put your plan to the leader, and wait for the answer.",
            parameters: schema(1, &[("plan", "string", "In Markdown.")]),
        }
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        Ok(Box::new(Submission(self.0.scope(context)?, parse::<Proposal>(arguments)?.plan)))
    }
}

#[async_trait]
impl Invocation for Submission {
    fn action(&self) -> Action {
        Action::new("Put a plan to the leader".to_owned(), Effect::Service(Service::default()))
    }

    async fn execute(self: Box<Self>, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Self(scope, plan) = *self;
        let (author, id) = (scope.sender(), format!("plan-{:04x}", fastrand::u16(..)));
        let noted = scope.with_team(|team| {
            team.plans.retain(|(_, earlier)| earlier != author);
            team.plans.push((id.clone(), author.to_owned()));
            Ok(())
        });
        noted.map_err(refusal)?;
        // As its report, because the leader may be waiting for just that.
        let report = format!(
            "{author} asks you to approve this plan. Answer with team_plan_approval, request_id {id}.\n\n{plan}"
        );
        scope.conversation().finish_with(report);
        Ok("The leader has your plan, and the answer will come as a message.".to_owned().into())
    }
}

#[async_trait]
impl Request for Approval {
    fn spec() -> ToolSpec {
        ToolSpec {
            name: "team_plan_approval",
            description: "Answer a teammate's plan.",
            parameters: schema(
                2,
                &[
                    ("request_id", "string", ""),
                    ("action", "string", "approve or reject."),
                    ("message", "string", ""),
                ],
            ),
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
        let author = scope.with_team(|team| {
            let waiting =
                team.plans.iter().find(|(id, _)| *id == self.request_id).map(|(_, author)| author.clone());
            waiting.ok_or_else(|| format!("No plan `{}` is waiting", self.request_id))
        })?;
        let verdict = match self.action {
            Verdict::Approve => "Your plan is approved. Carry it out.",
            Verdict::Reject => "Your plan is rejected. You may still only read: put a better one.",
        };
        scope.send(&author, &format!("{verdict}\n{}", filled(&self.message).unwrap_or_default()))?;
        scope
            .registry
            .team
            .lock()
            .iter_mut()
            .for_each(|team| team.plans.retain(|(id, _)| *id != self.request_id));
        if let Some(member) = scope.registry.member(&author).filter(|_| self.action == Verdict::Approve) {
            member.conversation.gate.set_planning(false);
        }
        Ok(format!("{author} has your answer, and goes on in the background."))
    }
}
