//! What the engine tells a front end.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::command::Response;
use super::error::CommandError;
use super::{Approval, ApprovalId, Call, ExecutionMode, Location, Mode, Part, Todo, ToolResult, Usage};

/// The engine's own number for a call. Models' ids need not be unique.
pub type CallId = u64;

pub type ConversationId = String;

/// The engine's own number for something with a progress item: an open conversation, or work in the background.
pub type ActivityKey = u64;

/// A front end's own number for a command whose result it wants.
pub type RequestId = u64;

#[derive(Clone, Debug)]
pub struct Report {
    /// The user's conversation that the event belongs to, even if a subagent caused it.
    pub conversation: ConversationId,
    pub activity: ActivityKey,
    /// Whether the activity is work in the background, and not the conversation's own run.
    pub is_background: bool,
    pub event: Event,
}

#[derive(Clone, Debug)]
pub enum Event {
    /// A prompt was accepted. It reaches the model at the next turn.
    Prompted(String),
    /// The front end has switched to this conversation, or the conversation has been rewound.
    Entered {
        id: String,
        /// Its latest prompts, answers and calls, as they were shown.
        past: Vec<Event>,
        is_running: bool,
        can_undo: bool,
    },
    /// The answer to a command that was sent as a request.
    Response(RequestId, Result<Response, CommandError>),
    RunStarted,
    Capabilities(Capabilities),
    /// The run is busy with something other than a request or a call.
    Step(String),
    /// A request went to the model.
    TurnStarted,
    Text(String),
    Reasoning(String),
    /// The text of this turn so far has turned out to be reasoning.
    TextWasReasoning,
    /// The request failed, and text that it gave no longer counts. With a line about the next attempt.
    Retrying(String),
    /// A reply has been added to the history, with what its request used.
    Replied(Vec<Part>, Usage),
    /// Likewise a result.
    Resulted(ToolResult),
    /// A call is about to pass the gate.
    CallAsked(Arc<Call>),
    /// A call passed the gate and is running. One that is allowed hunk by hunk starts once for each.
    CallStarted {
        id: CallId,
        title: String,
        /// Where it edits, and the diff.
        edit: Option<(Location, String)>,
        execution_mode: Option<ExecutionMode>,
    },
    /// Sent once for every call, whether or not it started.
    CallEnded {
        id: CallId,
        title: String,
        status: CallStatus,
        /// Not for a call from the past.
        result: Option<CallResult>,
        /// As it started with.
        execution_mode: Option<ExecutionMode>,
    },
    /// What a subagent does, under the key of the run or the background work that waits for it.
    Inside {
        agent: String,
        /// The conversation's own call that led to it.
        origin: Option<Arc<Call>>,
        event: Box<Event>,
    },
    /// Agents are at work under a key of their own. With a title.
    BackgroundStarted(String),
    /// With a few words on how it ended.
    BackgroundEnded(String),
    /// All that the prompts so far led to is over. With no editor, that includes agents in the background.
    Concluded(Conclusion),
    ApprovalRequested(Approval),
    /// The approval was answered or withdrawn.
    ApprovalSettled(ApprovalId),
    Notice(Level, String),
    /// Sent before a run ends if there is a run to undo.
    CanUndo,
    RunEnded(Outcome),
    Undone {
        can_undo_more: bool,
    },
    /// A text that was asked for, with a file name that tells its kind.
    Document {
        name: &'static str,
        text: String,
        /// Where to put the cursor, from 0.
        line: usize,
    },
    /// A file that the user has asked to edit.
    OpenFile(PathBuf),
    /// The model's whole list.
    Todos(Vec<Todo>),
    /// Sent at the start, and whenever it has changed.
    Status(Status),
    /// Sent whenever it has changed.
    Spent(Spending),
}

#[derive(Clone, Debug)]
pub struct CallResult {
    /// As the model gets it.
    pub text: String,
    /// Whether that is what a command printed.
    pub is_printed: bool,
    /// Whether a rule, a mode, a hook or a person kept it from running.
    pub is_denied: bool,
}

#[derive(Clone, Debug)]
pub struct Conclusion {
    /// That of the last run.
    pub outcome: Outcome,
    pub turns: u64,
    pub usage: Usage,
}

/// The names of what a run can use.
#[derive(Clone, Debug)]
pub struct Capabilities {
    pub tools: Vec<String>,
    pub servers: Vec<(String, ServerState)>,
    pub commands: Vec<String>,
    pub agents: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ServerState {
    Pending,
    Connected,
    Failed,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    pub mode: Mode,
    /// `None` while no model can be used.
    pub model: Option<String>,
    /// Those that the user can switch to.
    pub models: Vec<String>,
}

/// What a conversation has used, as the providers counted it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spending {
    pub usage: Usage,
    /// Tokens of the latest request and its reply.
    pub in_window: u64,
    pub window: u64,
    pub cost: Option<f64>,
    /// All of it in one line. Empty until a server has counted something.
    pub summary: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CallStatus {
    Done,
    /// With a short reason.
    Failed(String),
    Rejected,
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Info,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Answered(String),
    /// It was a compression. With a few words on what came of it.
    Done(String),
    Cancelled,
    /// With a line for the user.
    TurnLimit(String),
    /// Of time or of calls. Likewise.
    OverBudget(String),
    /// With a line that names the cause and what to do.
    Failed(String),
}

impl CallStatus {
    /// `title`, followed by what went wrong if anything did.
    pub fn describe(&self, title: &str) -> String {
        match self {
            Self::Done => title.to_owned(),
            Self::Failed(reason) => format!("{title}: {reason}"),
            Self::Rejected => format!("{title}: not allowed"),
            Self::Cancelled => format!("{title}: cancelled"),
        }
    }
}

impl Outcome {
    /// Returns a word for the log, which holds none of the conversation's text.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Answered(_) => "answered",
            Self::Done(_) => "done",
            Self::Cancelled => "cancelled",
            Self::TurnLimit(_) => "turn limit",
            Self::OverBudget(_) => "over budget",
            Self::Failed(_) => "failed",
        }
    }
}
