//! The engine: it takes commands, emits events, and runs the one loop. It knows no screen.

mod built_in_prompts;
mod caller;
mod calls;
mod catalog;
pub mod commands;
mod compression;
mod conversation;
mod handle;
mod loop_guard;
mod manager;
mod models;
mod overview;
mod requests;
mod run;
mod runtime;
mod scheduled_prompts;
mod subagent;
#[cfg(test)]
mod tests;

pub use self::built_in_prompts::{COMMIT_MESSAGE_FILE, FINISH};
pub use self::caller::{Caller, InternalCall, Orchestrator};
pub use self::catalog::{CommandCatalog, SlashCommand};
pub use self::compression::shrink;
pub use self::conversation::Conversation;
pub use self::conversation::answered::Answered;
pub use self::conversation::front_end::FrontEndKind;
pub use self::conversation::role::Role;
pub use self::handle::{CLOSING_TIME, Connection, ManagerHandle};
pub use self::manager::start;
pub use self::manager::stored::LISTING_HEADING;
pub use self::overview::Overview;
pub use self::requests::{Requests, TOO_MANY_REQUESTS};
pub use self::runtime::Runtime;
pub use self::scheduled_prompts::ScheduledPrompt;
pub use self::subagent::Subagent;
