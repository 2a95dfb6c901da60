//! The values that layers exchange. They are only data: nothing here does I/O or knows a wire format.
//!
//! A path in these types is absolute with its symlinks resolved, or else it is the name of a
//! buffer that has no file, such as `untitled:Untitled-1`.

mod action;
mod approval;
mod command;
mod error;
mod event;
mod execution_mode;
pub mod keywords;
mod message;
mod mode;
pub mod patterns;
mod review;
pub mod text;
mod todo;
pub mod tool_names;

pub use action::{
    Action, AnswerOption, Call, Comparison, Effect, FileCall, Hunk, Location, MAX_OPTIONS, ModelQuestion,
    Service,
};
pub use approval::{Approval, ApprovalId, Choice, Details, Question, Verdict};
pub use command::{
    AgentCommand, ChangedDeclaration, Command, Consent, Contest, Diagnostic, Direction, Focus, Prompt, Quote,
    Response, Restoration, Rewind,
};
pub use error::CommandError;
pub use event::{
    ActivityKey, CallDetails, CallId, CallResult, CallStatus, Capabilities, Conclusion, ConversationId,
    Event, Level, Outcome, Report, RequestId, ReviewFinding, ServerState, Spending, Status, Undoable,
};
pub use execution_mode::ExecutionMode;
pub use message::{
    Content, Image, Message, Part, PartKind, Signature, StopReason, ToolCall, ToolResult, ToolSpec, Usage,
};
pub use mode::Mode;
pub use review::{ChangeSet, ComparedFile, HunkKind, MarkedFile, MarkedHunk, ReviewTarget, describe_size};
pub use todo::{Todo, TodoStatus};
