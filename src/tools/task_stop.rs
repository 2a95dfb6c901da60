//! The `task_stop` tool ends something that is running in the background.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Invocation, Tool, ToolContext, ToolError, ToolOutput, parse, schema_of};
use crate::api::{Action, Effect, Service, ToolSpec};

pub struct TaskStop;

#[derive(Deserialize, JsonSchema)]
struct Stopping {
    task_id: String,
}

#[async_trait]
impl Tool for TaskStop {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "task_stop",
            description: "Stop an agent, a workflow, a command or a monitor that is in the background.",
            parameters: schema_of::<Stopping>(),
        }
    }

    fn is_deferred(&self) -> bool {
        true
    }

    async fn prepare(&self, arguments: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        Ok(Box::new(parse::<Stopping>(arguments)?))
    }
}

#[async_trait]
impl Invocation for Stopping {
    fn action(&self) -> Action {
        Action::new(format!("Stop {}", self.task_id), Effect::Service(Service::default()))
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let id = &self.task_id;
        let tasks = &context.tasks;
        match tasks.end(|task| task.id == *id && task.is_at_work()).await {
            0 => Err(ToolError(format!("{id} is not running.\nThese are: {}", json!(tasks.running())))),
            _ => Ok(format!("Stopped {id}.").into()),
        }
    }
}
