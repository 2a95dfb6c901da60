//! The `monitor` tool runs a command in the background, and every line that it prints reaches the model.

use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Shell, Timing, USUAL_PATIENCE};
use crate::api::{ToolSpec, tool_names};
use crate::tools::{Invocation, Tool, ToolContext, ToolError, parse, schema_of};

pub struct Monitor;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Filter it, so that it prints only what matters.
    command: String,
    /// Default: the project.
    directory: Option<String>,
    /// Lines after which it is stopped. Default 50, at most 1000.
    max_events: Option<usize>,
    /// Silence after which it is stopped. Default 300000.
    idle_timeout_ms: Option<u64>,
}

/// The limits at which a monitor stops.
#[derive(Clone, Copy)]
pub struct Watch {
    pub lines: usize,
    pub silence: Duration,
}

#[async_trait]
impl Tool for Monitor {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: tool_names::MONITOR,
            description: "Run a command in the background and be told each line that it prints: to watch a log or wait for a build.",
            parameters: schema_of::<Arguments>(),
        }
    }

    fn is_available(&self, context: &ToolContext) -> bool {
        context.gate.offers(tool_names::SHELL, &[])
    }

    fn is_deferred(&self) -> bool {
        true
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { command, directory, max_events, idle_timeout_ms } = parse(arguments)?;
        let silence = Duration::from_millis(idle_timeout_ms.filter(|&time| time > 0).unwrap_or(300_000));
        let watch = Watch { lines: max_events.unwrap_or(50).clamp(1, 1_000), silence };
        Shell::prepare(
            command,
            directory,
            Timing::Background { watch: Some(watch), patience: USUAL_PATIENCE },
            context,
        )
        .await
    }
}
