//! The context is what the model is told besides the conversation: its instructions, and where the user is.

mod diagnostics;
mod knowledge;
pub mod memory;
mod mentions;
mod prompt;

use crate::api::text::one_line;
use crate::config::ToolServer;
use crate::workspace::Roots;
pub use diagnostics::{NewDiagnostics, describe as describe_diagnostic};
pub use knowledge::{AgentDefinition, CustomCommand, Instructions, Knowledge, Piece, fill};
pub use prompt::{EDITOR_CONTEXT, render};

/// Returns the system prompt. It has the same bytes at every turn, so that providers' caches hit. `deferred`
/// and `servers` are what `tool_search` can find. A subagent has an `opening` of its own.
pub fn system_prompt(
    opening: Option<&str>,
    roots: &Roots,
    knowledge: &Knowledge,
    deferred: &[&str],
    servers: &[ToolServer],
) -> String {
    let folders: Vec<String> = roots.all().iter().map(|folder| folder.display().to_string()).collect();
    let of_server = |server: &ToolServer| match &*one_line(&server.description, 100) {
        _ if !server.is_mcp() => "the project's own".to_owned(),
        "" => format!("those of the MCP server {}", server.name),
        about => format!("those of the MCP server {} ({about})", server.name),
    };
    let more: Vec<String> =
        deferred.iter().map(|&name| name.to_owned()).chain(servers.iter().map(of_server)).collect();
    format!(
        "{}\n# Environment\nSystem: {}\nProject folders (relative paths and commands start in the first): {}\nMore tools: {}\n{}",
        opening.unwrap_or(include_str!("system_prompt.md")),
        std::env::consts::OS,
        folders.join(", "),
        more.join(", "),
        knowledge.for_system_prompt()
    )
}
