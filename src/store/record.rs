//! One line of a stored conversation.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::api::{
    CallDetails, CallStatus, Content, ExecutionMode, Level, Mode, Part, Todo, ToolResult, Usage,
};

pub const VERSION: u32 = 2;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Record {
    pub version: u32,
    pub id: u64,
    pub parent: Option<u64>,
    pub time: String,
    #[serde(flatten)]
    pub body: RecordBody,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum RecordBody {
    Begin {
        project: String,
        title: String,
    },
    Prompt {
        /// The user's own words, which `content` may expand and adds to.
        typed: String,
        content: Vec<Content>,
        /// Whether a model wrote the prompt, for a subagent or a schedule.
        #[serde(default, rename = "isRelayed", skip_serializing_if = "std::ops::Not::not")]
        is_relayed: bool,
    },
    /// A note that emend itself gave to the model.
    Note {
        text: String,
        /// This is set if the note tells the model that plan mode is now on, or off.
        #[serde(rename = "planMode", skip_serializing_if = "Option::is_none")]
        plan_mode: Option<bool>,
    },
    Selection(Selection),
    Reply {
        parts: Vec<Part>,
        spent: Spent,
    },
    Result {
        #[serde(flatten)]
        result: ToolResult,
        title: String,
        status: CallStatus,
        #[serde(rename = "executionMode", skip_serializing_if = "Option::is_none")]
        execution_mode: Option<ExecutionMode>,
        #[serde(default, skip_serializing_if = "CallDetails::is_empty")]
        details: CallDetails,
    },
    /// A line of the chat that the model is not given, such as how a run failed.
    Notice {
        level: Level,
        text: String,
    },
    Todos {
        todos: Vec<Todo>,
    },
    Compression(Compression),
    /// The server has refused the signatures in the replies so far, so they are no longer sent.
    SignaturesDropped,
    /// The parent of this record is an earlier one, so the records in between no longer count.
    Rewind,
    /// A kind of record from a later release. It stays in the chain of parents.
    #[serde(other)]
    Unknown,
}

/// The mode and the model that the conversation has from here on.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Selection {
    pub mode: Mode,
    /// In plan mode, this is the mode that an accepted plan leads to.
    #[serde(rename = "modeAfterPlan", skip_serializing_if = "Option::is_none")]
    pub mode_after_plan: Option<Mode>,
    pub model: Option<String>,
    /// The origin of the model's address. The same name may later lead to another server.
    pub server: Option<String>,
}

/// The tokens and money that the whole conversation has used so far.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spent {
    #[serde(flatten)]
    pub usage: Usage,
    pub cost: Option<f64>,
    pub has_unpriced_usage: bool,
    /// Our own estimate, for the requests that no server counted.
    pub uncounted_tokens: u64,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Compression {
    /// The number of messages, from the start of the history, that count as old.
    pub old_messages: usize,
    /// The summary that replaces the old messages. Without one, they only lose their tools' output.
    pub summary: Option<String>,
    /// The most characters that a tool's output keeps in the messages that are not old.
    pub output_limit: Option<usize>,
    /// The most characters that any other text keeps, except for the user's latest words.
    pub text_limit: Option<usize>,
}

impl Record {
    pub fn new(id: u64, parent: Option<u64>, body: RecordBody) -> Self {
        let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        Self { version: VERSION, id, parent, time, body }
    }
}
