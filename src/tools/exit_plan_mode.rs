//! The `exit_plan_mode` tool puts a plan to the user, and leaves plan mode if they accept it.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Invocation, Tool, ToolContext, ToolError, ToolOutput, parse, schema_of};
use crate::api::{Action, Effect, ToolSpec, tool_names};

pub struct ExitPlanMode;

#[derive(Deserialize, JsonSchema)]
struct Proposal {
    /// In Markdown.
    plan: String,
}

#[async_trait]
impl Tool for ExitPlanMode {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: tool_names::EXIT_PLAN_MODE,
            description: "In plan mode only: show the user your finished plan. If they accept it, you may carry it out.",
            parameters: schema_of::<Proposal>(),
        }
    }

    async fn prepare(&self, arguments: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let proposal: Proposal = parse(arguments)?;
        if proposal.plan.trim().is_empty() {
            return Err(ToolError("The plan is empty. Write it out and call again.".to_owned()));
        }
        Ok(Box::new(proposal))
    }
}

#[async_trait]
impl Invocation for Proposal {
    fn action(&self) -> Action {
        Action::new("Carry out the plan".to_owned(), Effect::Plan(self.plan.clone()))
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        context.gate.choose_mode(context.gate.mode_after_plan());
        Ok("The user accepted the plan, and plan mode is over. Carry it out.".to_owned().into())
    }
}
