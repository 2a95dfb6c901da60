//! The `ask_user_question` tool takes questions with answers to choose from. The conversation puts them to the user.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Invocation, Tool, ToolContext, ToolError, ToolOutput, parse, schema_of};
use crate::api::{Action, Effect, MAX_OPTIONS, ModelQuestion, ToolSpec, tool_names};

const MAX_QUESTIONS: usize = 4;

pub struct AskUserQuestion;

#[derive(Deserialize, JsonSchema)]
struct Interview {
    /// Up to 4.
    questions: Vec<ModelQuestion>,
}

#[async_trait]
impl Tool for AskUserQuestion {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: tool_names::ASK_USER_QUESTION,
            description: "Ask the user to choose, where the choice is theirs. They can also answer in their own words.",
            parameters: schema_of::<Interview>(),
        }
    }

    fn is_available(&self, context: &ToolContext) -> bool {
        context.situation.has_person
    }

    async fn prepare(&self, arguments: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let interview: Interview = parse(arguments)?;
        let is_fit =
            |entry: &ModelQuestion| !entry.question.trim().is_empty() && entry.options.len() <= MAX_OPTIONS;
        if !(1..=MAX_QUESTIONS).contains(&interview.questions.len())
            || !interview.questions.iter().all(is_fit)
        {
            return Err(ToolError(format!(
                "Ask 1 to {MAX_QUESTIONS} questions, with up to {MAX_OPTIONS} options each."
            )));
        }
        Ok(Box::new(interview))
    }
}

#[async_trait]
impl Invocation for Interview {
    fn action(&self) -> Action {
        let asked: Vec<&str> = self.questions.iter().map(|entry| &*entry.question).collect();
        Action::new(format!("Ask: {}", asked.join(" ")), Effect::Questions(self.questions.clone()))
    }

    async fn execute(self: Box<Self>, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        Ok("The user's answers:".to_owned().into())
    }
}
