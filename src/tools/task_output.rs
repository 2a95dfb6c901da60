//! The `task_output` tool waits for something that is running in the background, and shows how far it has come.

use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::shell::MAX_TIMEOUT_MS;
use super::{Invocation, Tool, ToolContext, ToolError, ToolOutput, parse, schema_of};
use crate::api::text::head_and_tail;
use crate::api::{Action, Effect, Service, ToolSpec};
use crate::sys::blocking;
use crate::workspace;

const DEFAULT_TIMEOUT_MS: u64 = 30_000;
const EXCERPT_CHARS: usize = 4_000;

pub struct TaskOutput;

#[derive(Deserialize, JsonSchema)]
struct Waiting {
    task_id: String,
    /// How long to wait for its end, in milliseconds. Default 30000, at most 600000.
    timeout: Option<u64>,
    #[schemars(extend("hidden" = true))]
    block: Option<bool>,
}

#[async_trait]
impl Tool for TaskOutput {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "task_output",
            description: "Wait for a command or an agent that is in the background, or see its output so far.",
            parameters: schema_of::<Waiting>(),
        }
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn is_deferred(&self) -> bool {
        true
    }

    async fn prepare(&self, arguments: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        Ok(Box::new(parse::<Waiting>(arguments)?))
    }
}

#[async_trait]
impl Invocation for Waiting {
    fn action(&self) -> Action {
        Action::new(format!("Wait for {}", self.task_id), Effect::Service(Service::default()))
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let id = &self.task_id;
        let Some(task) = context.tasks.those(|task| task.id == *id && task.is_at_work()).pop() else {
            let running = json!(context.tasks.running());
            return Ok(format!("{id} is not running. If it has ended, its report is above or follows.\nThese are running: {running}").into());
        };
        let limit = if self.block == Some(false) { 0 } else { self.timeout.unwrap_or(DEFAULT_TIMEOUT_MS) };
        let limit = Duration::from_millis(limit.min(MAX_TIMEOUT_MS));
        if tokio::time::timeout(limit, task.ended.cancelled()).await.is_ok() {
            return Ok(format!("{id} has ended. Its report follows.").into());
        }
        let mut text = format!("{id} is still running, after {:.1?}.", task.started.elapsed());
        if let Some(path) = task.output {
            text += &blocking::run(move || match workspace::read_text(&path) {
                Ok(file) if file.text.trim().is_empty() => " It has printed nothing yet.".to_owned(),
                Ok(file) => {
                    let gap = format!("[The middle is in {}]", path.display());
                    format!(" Its output so far:\n{}", head_and_tail(&file.text, EXCERPT_CHARS, &gap))
                }
                Err(error) => format!(" Its output file, {}, {error}.", path.display()),
            })
            .await;
        }
        Ok(text.into())
    }
}
