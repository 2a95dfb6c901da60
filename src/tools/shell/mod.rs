//! The `run_shell_command` and `monitor` tools run commands in bash.

mod background;
mod forms;
mod live_output;
mod monitor;
mod output;
mod process;

use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

pub use self::forms::{script_of, translate};
pub use self::live_output::LiveOutput;
pub use self::monitor::Monitor;
use self::monitor::Watch;
use self::output::Output;
use self::process::Ending;
use super::arguments::Fields;
use super::{Invocation, Tool, ToolContext, ToolError, ToolOutput, check_size, parse, schema_of};
use crate::api::{Action, Effect, ToolSpec, tool_names};
use crate::permissions::Hardened;
use crate::sandbox::{self, Limits};
use crate::syntax;
use crate::sys::blocking;
use crate::workspace::FileError;

/// The result of a command that ran to its end starts with this text.
pub const EXIT_CODE: &str = "Exit code: ";
const DEFAULT_TIMEOUT_MS: u64 = 120_000;
pub const MAX_TIMEOUT_MS: u64 = 600_000;
/// A background command may be a server, which never ends, so a final answer does not wait long for it.
const USUAL_PATIENCE: Duration = Duration::from_secs(10);
/// Linux passes no more than 128 KiB in one argument.
const MAX_COMMAND_BYTES: usize = 100_000;

const IN_SANDBOX: &str = "\n[It ran in the user's sandbox, which limits writing, the network and secrets files. \
                          If that is why it failed, tell the user.]";

const LEFT_PROCESSES: &str = "\n[Processes that it left running were ended with it. To keep one, such as a server, \
                              run it with is_background and without &.]";

pub struct RunShellCommand;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// The command line.
    command: String,
    /// In milliseconds. Default 120000, at most 600000.
    timeout: Option<u64>,
    /// Where to run it. Default: the project.
    directory: Option<String>,
    /// Return at once and keep it running, as for a server or a long build.
    is_background: Option<bool>,
}

struct Shell {
    command: String,
    directory: PathBuf,
    timing: Timing,
}

#[derive(Clone, Copy)]
enum Timing {
    Within(Duration),
    /// `patience` is how long a final answer waits for the command, where that answer ends the work.
    Background {
        watch: Option<Watch>,
        patience: Duration,
    },
}

#[async_trait]
impl Tool for RunShellCommand {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: tool_names::SHELL,
            description: "Run a command in a fresh bash with no input or terminal, and return its exit code and output. Whatever it leaves running is ended.",
            parameters: schema_of::<Arguments>(),
        }
    }

    fn translate(&self, arguments: &mut Fields) {
        forms::translate(arguments);
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { command, timeout, directory, is_background } = parse(arguments)?;
        let timeout = timeout.filter(|&ms| ms > 0).map(|ms| Duration::from_millis(ms.min(MAX_TIMEOUT_MS)));
        let timing = if is_background == Some(true) {
            Timing::Background { watch: None, patience: timeout.unwrap_or(USUAL_PATIENCE) }
        } else {
            Timing::Within(timeout.unwrap_or(Duration::from_millis(DEFAULT_TIMEOUT_MS)))
        };
        Shell::prepare(command, directory, timing, context).await
    }
}

impl Shell {
    async fn prepare(
        command: String,
        directory: Option<String>,
        timing: Timing,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        check_size("command", &command, MAX_COMMAND_BYTES).map_err(|problem| ToolError(problem + "."))?;
        let directory = context
            .resolve_optional(directory.as_deref())
            .await?
            .unwrap_or_else(|| context.workspace.roots.first());
        let found = tokio::fs::metadata(&directory).await.map_err(FileError::from);
        if !context.found(&directory, found).await?.is_dir() {
            return Err(context.error_in(&directory, "is not a folder, so no command can run in it"));
        }
        Ok(Box::new(Self { command, directory, timing }))
    }
}

#[async_trait]
impl Invocation for Shell {
    fn action(&self) -> Action {
        let verb = match self.timing {
            Timing::Within(_) => "Run",
            Timing::Background { watch: None, .. } => "Run in the background:",
            Timing::Background { .. } => "Monitor",
        };
        Action::new(
            format!("{verb} {}", self.command.trim()),
            Effect::Command { command: self.command.clone(), directory: self.directory.clone() },
        )
    }

    fn outlives_call(&self) -> bool {
        matches!(self.timing, Timing::Background { .. })
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let shared = context.clone();
        let command = self.command.clone();
        let folder = self.directory.clone();
        let prepared = blocking::run(move || {
            let limits =
                || Ok(Limits::new(&shared.sandbox, shared.gate.project(), shared.gate.guarded_places()?));
            let launch = sandbox::launch(&shared.sandbox, limits, &folder, shared.overlay.as_deref())?;
            Ok((launch, shared.gate.harden(&command, &folder)?))
        });
        let (launch, Hardened { command: script, note }) =
            prepared.await.map_err(|cause: String| ToolError(format!("Not run: {cause}.")))?;
        let limit = match self.timing {
            Timing::Within(limit) => limit,
            Timing::Background { watch, patience } => {
                let started = background::start(*self, script, launch, watch, patience, context).await?;
                return Ok((started.text + &note).into());
            }
        };
        let mut output = Output::default();
        let ran = process::run(launch, &script, &self.directory, limit, context, |bytes| {
            output.push(bytes);
            if let Some(live) = &context.live_output {
                live.push(bytes);
            }
        })
        .await;
        let ending = ran.map_err(|error| ToolError(format!("bash could not be run: {error}.")))?;
        let output = blocking::run(move || output.into_text()).await;
        let headline = match ending {
            Ending::Exited { status, .. } => status
                .code()
                .map_or_else(|| format!("Ended by {status}"), |code| format!("{EXIT_CODE}{code}")),
            Ending::TimedOut => format!(
                "Timed out after {} ms, and was ended. Give it a longer timeout, in milliseconds, or use is_background",
                limit.as_millis()
            ),
            Ending::Cancelled => "Cancelled by the user while it ran".to_owned(),
        };
        let mut text =
            format!("{headline}\n{}{note}", if output.trim().is_empty() { "(no output)" } else { &output });
        let is_confined = context.sandbox.kind.is_some();
        if let Ending::Exited { left_processes, .. } = ending {
            // A sandbox ends its processes out of our sight, so there the command's text must tell.
            let is_unseen = is_confined || context.overlay.is_some();
            if left_processes
                || (is_unseen && blocking::run(move || syntax::leaves_a_job(&self.command)).await)
            {
                text += LEFT_PROCESSES;
            }
        }
        if matches!(ending, Ending::Exited { status, .. } if status.success()) {
            Ok(text.into())
        } else {
            Err(ToolError(text + if is_confined { IN_SANDBOX } else { "" }))
        }
    }
}
