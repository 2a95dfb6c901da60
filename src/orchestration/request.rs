//! The small deferred tools, each of which is a type of arguments that can be carried out.

use std::marker::PhantomData;
use std::sync::Arc;

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::scope::AgentScope;
use crate::api::{Action, Effect, Service, ToolSpec};
use crate::tools::{Invocation, Tool, ToolContext, ToolError, ToolOutput, parse};

/// The arguments of a small tool. Its errors are worded for the model, and have no full stop.
#[async_trait]
pub trait Request: DeserializeOwned + Send + Sync + 'static {
    /// Whether subagents may use it too.
    const IS_FOR_SUBAGENTS: bool = false;

    const IS_READ_ONLY: bool = false;

    fn spec() -> ToolSpec;

    /// Returns the action that the gate will judge. This has no side effect.
    fn describe(&self, scope: &AgentScope) -> Result<Action, String>;

    async fn carry_out(self, scope: &AgentScope, context: &ToolContext) -> Result<String, String>;
}

struct Deferred<R>(AgentScope, PhantomData<R>);

struct Prepared<R> {
    request: R,
    scope: AgentScope,
    action: Action,
}

pub fn tool<R: Request>(scope: &AgentScope) -> Arc<dyn Tool> {
    Arc::new(Deferred::<R>(scope.clone(), PhantomData))
}

/// Returns the action for a request that changes nothing outside the conversation.
pub fn harmless(title: impl Into<String>) -> Result<Action, String> {
    Ok(Action::new(title.into(), Effect::Service(Service::default())))
}

pub fn refusal(problem: impl AsRef<str>) -> ToolError {
    ToolError(format!("{}.", problem.as_ref().trim_end_matches('.')))
}

/// Returns the trimmed text unless it is blank. Models often send an empty string for what they mean to leave out.
pub fn filled(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

#[async_trait]
impl<R: Request> Tool for Deferred<R> {
    fn spec(&self) -> ToolSpec {
        R::spec()
    }

    fn is_read_only(&self) -> bool {
        R::IS_READ_ONLY
    }

    fn is_deferred(&self) -> bool {
        true
    }

    fn is_available(&self, _: &ToolContext) -> bool {
        R::IS_FOR_SUBAGENTS || self.0.has_top_level_prompt()
    }

    async fn prepare(&self, arguments: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let scope = self.0.clone();
        if !R::IS_FOR_SUBAGENTS && !scope.is_top_level() {
            return Err(refusal(format!("A subagent cannot use {}", R::spec().name)));
        }
        let request: R = parse(arguments)?;
        Ok(Box::new(Prepared { action: request.describe(&scope).map_err(refusal)?, request, scope }))
    }
}

#[async_trait]
impl<R: Request> Invocation for Prepared<R> {
    fn action(&self) -> Action {
        self.action.clone()
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        self.request.carry_out(&self.scope, context).await.map(ToolOutput::from).map_err(refusal)
    }
}
