//! The parameters of `emend/event`, as `docs/clients.md` specifies them.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use tower_lsp::lsp_types::Url;
use tower_lsp::lsp_types::notification::Notification;

use crate::api::{ApprovalId, ConversationId, ExecutionMode, Hunk, Level, Mode, Todo};

pub enum EventNotification {}

impl Notification for EventNotification {
    type Params = Value;
    const METHOD: &'static str = "emend/event";
}

/// The number of one item in a client's chat. Later events with the same number add to that item or replace it.
pub type EntryId = u64;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClientEvent {
    #[serde(flatten)]
    pub body: EventBody,
    /// Whether the event is shown again, for a conversation that the user has come back to.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_past: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum EventBody {
    ConversationStarted {
        id: ConversationId,
        is_resumed: bool,
    },
    Prompt {
        entry: EntryId,
        text: String,
    },
    RunStarted {
        conversation: ConversationId,
    },
    Step {
        text: String,
    },
    Text {
        entry: EntryId,
        text: String,
    },
    Reasoning {
        entry: EntryId,
        text: String,
    },
    Retract {
        entry: EntryId,
    },
    Call(CallEntry),
    Approval(ApprovalEntry),
    ApprovalSettled {
        id: ApprovalId,
    },
    Notice {
        entry: EntryId,
        level: Level,
        text: String,
        /// Whether it belongs in the chat alone, and is not worth a message.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_record: bool,
    },
    Todos {
        todos: Vec<Todo>,
    },
    Background {
        titles: Vec<String>,
    },
    Status {
        mode: Mode,
        model: String,
        models: Vec<String>,
        modes: Vec<ModeEntry>,
    },
    Usage {
        input_tokens: u64,
        cached_tokens: u64,
        output_tokens: u64,
        in_window: u64,
        window: u64,
        summary: String,
        brief: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        cost: Option<f64>,
    },
    RunEnded {
        outcome: RunOutcome,
    },
    Changes {
        uri: Url,
        name: String,
        needs_reload: bool,
        hunks: Vec<HunkEntry>,
    },
    Comments {
        count: usize,
    },
    Comparison {
        is_unreviewed: bool,
        files: Vec<ComparedEntry>,
    },
    Draft {
        text: String,
    },
}

#[derive(Serialize)]
pub struct HunkEntry {
    pub id: u64,
    pub kind: &'static str,
    pub title: String,
    pub line: usize,
    pub added: usize,
    pub removed: usize,
    pub diff: String,
    pub comments: Vec<String>,
}

#[derive(Serialize)]
pub struct ComparedEntry {
    pub uri: Url,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Arc<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Arc<str>>,
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CallEntry {
    pub entry: EntryId,
    pub title: String,
    pub state: CallState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    #[serde(flatten)]
    pub place: Option<FileLine>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub execution_mode: Option<ExecutionMode>,
    /// What a command printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// The lines of a failed command's output that are worth showing unasked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failures: Option<String>,
    /// The file that has all of an output that was cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_uri: Option<Url>,
    /// How long a command has run so far.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum CallState {
    #[default]
    Running,
    Done,
    Failed,
    Rejected,
    Cancelled,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ApprovalEntry {
    pub id: ApprovalId,
    pub title: String,
    pub detail: String,
    pub diff: String,
    pub footnote: String,
    pub is_follow_up: bool,
    pub is_question: bool,
    pub is_markdown: bool,
    pub choices: Vec<ChoiceEntry>,
    pub hunks: Vec<Hunk>,
    #[serde(flatten)]
    pub place: Option<FileLine>,
}

/// An answer, with the command that gives it.
#[derive(Serialize)]
pub struct ChoiceEntry {
    pub label: String,
    pub sentence: String,
    pub command: &'static str,
    pub arguments: Vec<Value>,
}

#[derive(Serialize)]
pub struct ModeEntry {
    pub name: Mode,
    pub summary: &'static str,
}

#[derive(Clone, Serialize)]
pub struct FileLine {
    pub uri: Url,
    /// Lines count from 0.
    pub line: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum RunOutcome {
    Answered,
    Done,
    Cancelled,
    TurnLimit,
    OverBudget,
    Failed,
}

impl From<EventBody> for ClientEvent {
    fn from(body: EventBody) -> Self {
        Self { body, is_past: false }
    }
}
