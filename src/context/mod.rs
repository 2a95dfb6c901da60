//! The context is what the model is told besides the conversation: its instructions, and where the user is.

mod attachments;
pub mod citations;
mod diagnostics;
mod knowledge;
pub mod memory;
pub(crate) mod mentions;
mod prompt;
pub mod surroundings;
mod system_prompt;

pub use diagnostics::{NewDiagnostics, describe as describe_diagnostic};
pub use knowledge::{
    AgentDefinition, CustomCommand, Instructions, Knowledge, Piece, Syntax, fill, fill_claudes, fill_skill,
};
pub use mentions::{DIAGNOSTICS, DIFF, KEYWORDS, wants_diff};
pub use prompt::{EDITOR_CONTEXT, render};
pub use system_prompt::SystemPrompt;
