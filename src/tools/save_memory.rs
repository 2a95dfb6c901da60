//! The `save_memory` tool saves a note for later conversations.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Invocation, Tool, ToolContext, ToolError, ToolOutput, parse, schema_of};
use crate::api::{Action, Effect, Service, ToolSpec};
use crate::context::memory::{self, Scope};

pub struct SaveMemory;

#[derive(Deserialize, JsonSchema)]
struct Note {
    /// One sentence that stands alone.
    fact: String,
    /// user for all projects. Default: project.
    scope: Option<Scope>,
}

#[async_trait]
impl Tool for SaveMemory {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "save_memory",
            description: "Remember a fact or preference in later conversations, when the user asks you to.",
            parameters: schema_of::<Note>(),
        }
    }

    fn is_deferred(&self) -> bool {
        true
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let note: Note = parse(arguments)?;
        Ok(Box::new(Note {
            fact: memory::as_note(&context.secrets.scrub(&note.fact)).map_err(ToolError)?,
            ..note
        }))
    }
}

#[async_trait]
impl Invocation for Note {
    fn action(&self) -> Action {
        let place = if matches!(self.scope, Some(Scope::User)) { " everywhere" } else { "" };
        let service = Service { detail: self.fact.clone(), asks: true, writes: true, ..Service::default() };
        Action::new(format!("Remember{place}: {}", self.fact), Effect::Service(service))
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let saved = memory::save(
            self.fact,
            self.scope.unwrap_or_default(),
            context.project.clone(),
            &context.workspace,
        )
        .await;
        saved.map(ToolOutput::from).map_err(ToolError)
    }
}
