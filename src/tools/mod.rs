//! Tools are what the model can do. A tool validates arguments into an invocation, which describes itself to
//! the gate and only then executes. Files are reached through `workspace` alone.

mod alterations;
mod apply_patch;
mod arguments;
mod ask_user_question;
mod batch;
mod edit;
mod exit_plan_mode;
mod file_change;
mod list_directory;
mod lsp;
mod missing;
mod move_and_delete;
mod notebook_edit;
mod overflow;
mod pasted_numbers;
mod read_file;
mod remote;
mod review;
mod save_memory;
mod schema;
mod search;
mod shell;
mod skill;
mod task_output;
mod task_stop;
mod tasks;
mod todo_write;
mod tool_search;
mod toolbox;
mod web;
mod write_file;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::api::{Action, Call, Image, ToolSpec};
use crate::config::{ExternalSettings, SandboxSettings};
use crate::context::Knowledge;
use crate::language_servers::Intelligence;
use crate::mcp::{Asker, Hub};
use crate::permissions::Gate;
use crate::sandbox::Overlay;
use crate::syntax::Language;
use crate::sys::Shared;
use crate::sys::{Secret, Secrets};
use crate::workspace::{Familiarity, Journal, Seen, Workspace};
pub use alterations::propose as propose_alteration;
pub use arguments::{real_call, repaired as repaired_arguments};
pub use edit::propose_rewrite;
pub use file_change::MEANWHILE;
pub use overflow::stored_path;
pub use schema::schema_of;
pub use shell::{EXIT_CODE, LiveOutput};
pub use tasks::{Task, TaskKind, Tasks};
pub use toolbox::{Prepared, Toolbox};

pub const MAX_RESULT_CHARS: usize = 25_000;
/// A tool may fill this many characters, which leaves room for notes about what it left out.
const OUTPUT_BUDGET: usize = MAX_RESULT_CHARS - 1_000;

#[async_trait]
pub trait Tool: Send + Sync {
    fn spec(&self) -> ToolSpec;

    /// Returns whether the tool's calls can run beside others, and from a reply that was cut off.
    fn is_read_only(&self) -> bool {
        false
    }

    /// Returns whether this call, of a tool that mostly reads, changes files.
    fn writes_with(&self, _arguments: &Value) -> bool {
        false
    }

    /// Returns whether the tool starts agents. Such a tool's calls run beside others, and may use the history.
    fn delegates(&self) -> bool {
        false
    }

    /// Returns whether the model finds the tool through `tool_search`, and is not given it at the start.
    fn is_deferred(&self) -> bool {
        false
    }

    /// Returns whether the model is told of the tool.
    fn is_available(&self, _context: &ToolContext) -> bool {
        true
    }

    /// Returns whether the schema is one that the user wrote, so that it alone says which arguments are valid.
    fn has_users_schema(&self) -> bool {
        false
    }

    /// Rewrites arguments that another agent's tool takes in another form, and not only under another name.
    fn translate(&self, _arguments: &mut arguments::Fields) {}

    /// Validates the arguments and returns the invocation. It has no side effect.
    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError>;
}

#[async_trait]
pub trait Invocation: Send + Sync {
    fn action(&self) -> Action;

    /// Finishes if what was described can no longer be done. It is polled while a person decides.
    async fn withdrawn(&mut self, _context: &ToolContext) -> ToolError {
        std::future::pending().await
    }

    /// Takes out one of the hunks that the action lists, leaving the rest. Returns `None` if that hunk is no
    /// longer as it was described.
    async fn split_off(&mut self, _hunk: usize, _is_allowed: bool) -> Option<Box<dyn Invocation>> {
        None
    }

    fn outlives_call(&self) -> bool {
        false
    }

    /// Runs after the gate, and makes the checks that can still refuse the call before it counts as running.
    async fn begin(&mut self, _call: &Arc<Call>, _context: &ToolContext) -> Result<(), ToolError> {
        Ok(())
    }

    /// An invocation with side effects is never dropped midway; it watches `context.cancel`.
    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError>;
}

#[derive(Clone)]
pub struct ToolContext {
    /// The project whose notes and rules count, even if the work is done in a worktree.
    pub project: PathBuf,
    pub workspace: Arc<Workspace>,
    pub gate: Arc<Gate>,
    pub seen: Arc<Seen>,
    pub journal: Arc<Journal>,
    /// Where the journal is stored, if it is.
    pub undo_folder: Option<PathBuf>,
    /// Whether a person has seen and allowed the call, so that its changes need no review.
    pub is_approved: bool,
    pub toolbox: Arc<Toolbox>,
    pub knowledge: Arc<Knowledge>,
    pub hub: Arc<Hub>,
    pub intelligence: Shared<Intelligence>,
    pub external: Arc<ExternalSettings>,
    pub proxy: Option<Secret>,
    /// An MCP server's questions for the user go here, while one of its tools is called.
    pub questions: Option<Asker>,
    pub tasks: Arc<Tasks>,
    /// A command adds what it prints to this as it goes, if somebody is watching.
    pub live_output: Option<Arc<LiveOutput>>,
    /// This folder takes output that is too long for a result.
    pub output_folder: PathBuf,
    /// The secrets that must be kept out of everything that is stored.
    pub secrets: Secrets,
    pub sandbox: SandboxSettings,
    /// Whether commands run on unsaved text unless the user says otherwise.
    pub prefers_unsaved_text: bool,
    /// The overlay is set for a command that runs on unsaved text.
    pub overlay: Option<Arc<Overlay>>,
    /// How long language servers get to check a file.
    pub diagnostics_wait: Duration,
    /// Names of the variables that a child process must not inherit.
    pub secret_variables: Vec<String>,
    pub situation: Situation,
    pub cancel: CancellationToken,
}

/// What decides which tools a run is offered, and what they promise.
#[derive(Clone, Copy)]
pub struct Situation {
    /// Whether a person is there to answer a question.
    pub has_person: bool,
    /// Whether this is a subagent that may only read.
    pub only_reads: bool,
    /// Whether the model was trained to edit with `apply_patch`.
    pub knows_patches: bool,
    /// Whether the final answer ends the work, as in a terminal and for a subagent, so that nothing can wake the model.
    pub ends_with_answer: bool,
}

#[derive(Debug, Default)]
pub struct ToolOutput {
    pub text: String,
    pub images: Vec<Image>,
    /// Something that the user needs to know.
    pub notice: Option<String>,
    /// This is set if the run is to end with this answer, once the other calls of the reply are done.
    pub final_answer: Option<String>,
}

/// An error message for the model. The user sees its first line.
#[derive(Debug)]
pub struct ToolError(pub String);

impl ToolContext {
    pub fn approved(&self) -> Self {
        Self { is_approved: true, ..self.clone() }
    }

    async fn familiarity_with(&self, path: &Path, text: Arc<str>) -> Familiarity {
        let seen = self.seen.clone();
        let path = path.to_owned();
        crate::sys::blocking::run(move || seen.familiarity_with(&path, &text)).await
    }

    async fn resolve(&self, name: &str) -> Result<PathBuf, ToolError> {
        self.workspace.resolve(name).await.map_err(|error| ToolError(format!("{name} {error}.")))
    }

    /// Models often send an empty string for a path that they mean to leave out.
    pub async fn resolve_optional(&self, name: Option<&str>) -> Result<Option<PathBuf>, ToolError> {
        match name.filter(|name| !name.trim().is_empty()) {
            Some(name) => self.resolve(name).await.map(Some),
            None => Ok(None),
        }
    }

    /// The editor knows the language of a file whose name does not tell it.
    fn language_of(&self, path: &Path) -> Option<Language> {
        Language::of(path).or_else(|| Language::named(&self.workspace.buffers.at(path)?.language))
    }

    /// Returns an error in which `problem` follows the file's name.
    fn error_in(&self, path: &Path, problem: impl Display) -> ToolError {
        ToolError(format!("{} {problem}.", self.workspace.name(path)))
    }
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

pub fn parse<T: DeserializeOwned>(arguments: Value) -> Result<T, ToolError> {
    serde_path_to_error::deserialize(arguments)
        .map_err(|error| ToolError(format!("Invalid arguments: {error}. Correct them and call again.")))
}

/// Returns as many whole lines as fit the output budget, and how many that was.
fn fit_lines<T: AsRef<str>>(lines: impl IntoIterator<Item = T>) -> (String, usize) {
    let mut text = String::new();
    let mut count = 0;
    let mut used = 0;
    for line in lines {
        used += line.as_ref().chars().count();
        if used > OUTPUT_BUDGET {
            break;
        }
        text.push_str(line.as_ref());
        count += 1;
    }
    (text, count)
}

pub fn check_size(noun: &str, text: &str, most: usize) -> Result<(), String> {
    if text.trim().is_empty() || text.len() > most {
        return Err(format!("The {noun} must hold between 1 and {most} bytes"));
    }
    Ok(())
}
