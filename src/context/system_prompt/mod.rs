//! The system prompt has the same bytes at every turn and on every day, so that providers' caches hit. What changes
//! goes in messages.

use super::Knowledge;
use crate::api::ToolSpec;
use crate::api::text::one_line;
use crate::config::ToolServer;
use crate::workspace::Roots;

pub struct SystemPrompt<'a> {
    /// The text that takes the place of emend's own instructions, such as a subagent's.
    pub opening: Option<&'a str>,
    pub is_in_terminal: bool,
    pub roots: &'a Roots,
    pub knowledge: &'a Knowledge,
    /// `tool_search` can find these tools, and those of the `servers`.
    pub deferred: &'a [&'a ToolSpec],
    pub servers: &'a [ToolServer],
}

impl SystemPrompt<'_> {
    pub fn render(&self) -> String {
        let setting =
            if self.is_in_terminal { include_str!("terminal.md") } else { include_str!("editor.md") };
        let usual = || format!("{}\n{setting}", include_str!("general.md"));
        let folders: Vec<String> =
            self.roots.all().iter().map(|folder| folder.display().to_string()).collect();
        let tools = self.deferred.iter().map(|spec| describe_tool(spec));
        let more: String = tools.chain(self.servers.iter().map(describe_server)).collect();
        format!(
            "{}\n# Environment\nSystem: {}\nShell: bash\nProject folders (relative paths and commands start in the first): {}\n\
             More tools, whose parameters tool_search gives:\n{more}{}",
            self.opening.map_or_else(usual, str::to_owned),
            std::env::consts::OS,
            folders.join(", "),
            self.knowledge.for_system_prompt()
        )
    }
}

/// A tool's description opens with a few words that stand alone.
fn describe_tool(spec: &ToolSpec) -> String {
    let opening = spec.description.split([':', '\n']).next().unwrap_or_default();
    let sentence = opening.split(". ").next().unwrap_or_default().trim_end_matches('.');
    format!("- {}: {}\n", spec.name, one_line(sentence, 110))
}

fn describe_server(server: &ToolServer) -> String {
    match &*one_line(&server.description, 100) {
        _ if !server.is_mcp() => "- the project's own\n".to_owned(),
        "" => format!("- those of the MCP server {}\n", server.name),
        about => format!("- those of the MCP server {} ({about})\n", server.name),
    }
}
