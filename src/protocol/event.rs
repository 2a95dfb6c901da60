//! What the engine tells a front end.

use super::{Approval, ApprovalId};

#[derive(Clone, Debug)]
pub enum Event {
    /// A prompt was accepted. It reaches the model at the next turn.
    Prompted(String),
    ConversationStarted,
    RunStarted,
    /// A request went to the model.
    TurnStarted,
    Text(String),
    Reasoning,
    /// The request failed, and text that it gave no longer counts. With a line about the next attempt.
    Retrying(String),
    /// A call passed the gate and is running.
    CallStarted {
        title: String,
    },
    /// Sent once for every call, whether or not it started.
    CallEnded {
        title: String,
        status: CallStatus,
    },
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
    /// The diff that was asked for.
    Changes(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum CallStatus {
    Done,
    /// With a short reason.
    Failed(String),
    Rejected,
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Info,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Answered(String),
    Cancelled,
    /// With a line for the user.
    TurnLimit(String),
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
