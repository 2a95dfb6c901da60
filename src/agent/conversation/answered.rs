//! What came of one tool call.

use crate::api::{CallDetails, CallStatus, ExecutionMode};
use crate::tools::ToolOutput;

pub struct Answered {
    pub output: ToolOutput,
    pub title: String,
    pub details: CallDetails,
    pub status: CallStatus,
    /// Whether only some of an edit's hunks were allowed.
    pub is_partial: bool,
    /// Whether the gate kept the call from running.
    pub is_denied: bool,
    /// Whether it was a person who refused the call.
    pub is_rejected: bool,
    /// Whether the call waited for its agents, if it started any.
    pub execution_mode: Option<ExecutionMode>,
}
