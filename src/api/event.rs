//! What the engine tells a front end.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::command::Response;
use super::error::CommandError;
use super::{
    Approval, ApprovalId, Call, ChangeSet, Direction, ExecutionMode, Location, Mode, Part, Todo, ToolResult,
    Usage,
};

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
    /// A line on what went with the prompt, such as the selection and the files that it mentions.
    Attached(String),
    /// The front end has switched to this conversation, or the conversation has been rewound.
    Entered {
        id: String,
        /// What the chat has shown of the conversation.
        past: Vec<Event>,
        is_running: bool,
        undoable: Undoable,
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
    /// This many more bytes of a call's arguments have come, such as the text of a file.
    Composing(usize),
    /// The text of this turn so far has turned out to be reasoning.
    TextWasReasoning,
    /// The request failed, and text that it gave no longer counts. The string is a line about the next attempt.
    Retrying(String),
    /// The answer that ends this run has been cut off by the limit on output.
    AnswerCutOff,
    /// A reply has been added to the history, with what its request used.
    Replied(Vec<Part>, Usage),
    /// A call's result has been added to the history.
    Resulted(ToolResult),
    /// A call is about to pass the gate.
    CallAsked(Arc<Call>),
    /// A call passed the gate and is running. One that is allowed hunk by hunk starts once for each.
    CallStarted {
        id: CallId,
        title: String,
        /// The location and the diff, if the call is an edit.
        edit: Option<(Location, String)>,
        execution_mode: Option<ExecutionMode>,
    },
    /// A command is still running. In an editor, this is sent once a second.
    CallRunning {
        id: CallId,
        title: String,
        seconds: u64,
        /// The last few lines that it has printed.
        tail: String,
    },
    /// A call is over. This is sent once for every call, whether or not it started.
    CallEnded {
        id: CallId,
        title: String,
        status: CallStatus,
        result: CallResult,
        /// The execution mode that the call started with.
        execution_mode: Option<ExecutionMode>,
    },
    /// A subagent has done something. It is reported under the key of the run or the background work that waits for it.
    Inside {
        agent: String,
        /// The conversation's own call that led to the subagent.
        origin: Option<Arc<Call>>,
        event: Box<Event>,
    },
    /// Agents are at work under a key of their own. The text is a title for that work.
    BackgroundStarted(String),
    /// The background work has ended. The text says how, in a few words.
    BackgroundEnded(String),
    /// All that the prompts so far led to is over. With no editor, that includes agents in the background.
    Concluded(Conclusion),
    ApprovalRequested(Approval),
    /// The approval was answered or withdrawn.
    ApprovalSettled(ApprovalId),
    Notice(Level, String),
    /// This is sent before a run ends, and after an undo or a redo.
    Undoable(Undoable),
    /// A line on what the run did to files, such as `4 files, +20 −20`. It is sent just before the run ends.
    RunChanged(String),
    RunEnded(Outcome),
    Reversed(Direction),
    /// Changes that the user has asked to see.
    Changes {
        changes: ChangeSet,
        is_unreviewed: bool,
    },
    /// What `/review` has found. It takes the place of earlier findings.
    Findings(Vec<ReviewFinding>),
    /// A prompt that has been taken back, for the user to edit and send again.
    Draft(String),
    /// A text that was asked for, with a file name that tells its kind.
    Document {
        name: &'static str,
        text: String,
        /// The line to put the cursor on, counted from 0.
        line: usize,
    },
    /// A file that the user has asked to edit.
    OpenFile(PathBuf),
    /// The model's whole list of things to do.
    Todos(Vec<Todo>),
    /// The status is sent at the start, and whenever it has changed.
    Status(Status),
    /// The spending is sent whenever it has changed.
    Spent(Spending),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Undoable {
    pub can_undo: bool,
    pub can_redo: bool,
}

#[derive(Clone, Debug)]
pub struct CallResult {
    /// The result's text, as the model gets it. For a past call, it is empty unless it was printed.
    pub text: String,
    /// Whether the text is what a command printed.
    pub is_printed: bool,
    /// Whether a rule, a mode, a hook or a person kept the call from running.
    pub is_denied: bool,
    pub details: CallDetails,
}

/// What the chat shows of a call besides its title and its output. It is stored with the call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CallDetails {
    /// The changes that were made, which may be fewer than were proposed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub diff: String,
    /// The file and the line of the first change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<(String, usize)>,
    /// In Markdown: a plan, the user's answers, or their reasons for rejecting.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub note: String,
}

impl CallDetails {
    pub const MAX_DIFF_CHARS: usize = 20_000;

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn add_note(&mut self, text: &str) {
        self.note = format!("{}\n\n{text}", self.note).trim().to_owned();
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ReviewFinding {
    pub at: Location,
    pub level: Level,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Conclusion {
    /// The outcome of the last run.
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
    /// The name of the model in use. It is `None` while no model can be used.
    pub model: Option<String>,
    /// The models that the user can switch to.
    pub models: Vec<String>,
}

/// What a conversation has used, as the providers counted it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spending {
    pub usage: Usage,
    /// The number of tokens in the latest request and its reply.
    pub in_window: u64,
    pub window: u64,
    pub cost: Option<f64>,
    /// All of these figures in one line. It is empty until a server has counted something.
    pub summary: String,
    /// The tokens and the cost in a few characters, for a status line.
    pub brief: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CallStatus {
    Done,
    /// The call failed. The text is a short reason.
    Failed(String),
    Rejected,
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Info,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Answered(String),
    /// The run was a compression. The text says what came of it, in a few words.
    Done(String),
    Cancelled,
    /// The run reached a limit on turns or on tokens. The text is a line for the user.
    TurnLimit(String),
    /// The run reached its limit on time or on tool calls. The text is a line for the user.
    OverBudget(String),
    /// The run failed. The text is a line that names the cause and what to do.
    Failed(String),
    /// The model or its provider would not answer. The text is a line for the user.
    Declined(String),
}

impl CallStatus {
    /// Whether a command with this status may have printed something.
    pub fn has_run(&self) -> bool {
        *self != Self::Rejected
    }

    /// Returns `title`, followed by what went wrong if anything did.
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
    /// Returns the line with which the chat records a run that did not end in an answer.
    pub fn as_notice(&self) -> Option<(Level, String)> {
        match self {
            Self::Answered(_) | Self::Done(_) => None,
            Self::Cancelled => Some((Level::Info, "Cancelled".to_owned())),
            Self::TurnLimit(line) | Self::OverBudget(line) | Self::Failed(line) | Self::Declined(line) => {
                Some((Level::Error, line.clone()))
            }
        }
    }

    /// Returns a word for the log, which holds none of the conversation's text.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Answered(_) => "answered",
            Self::Done(_) => "done",
            Self::Cancelled => "cancelled",
            Self::TurnLimit(_) => "turn limit",
            Self::OverBudget(_) => "over budget",
            Self::Failed(_) => "failed",
            Self::Declined(_) => "declined",
        }
    }
}
