//! The commands that tell the user how things stand.

use super::Manager;
use crate::agent::catalog::{load_invocable, slash_commands};
use crate::agent::commands;
use crate::agent::conversation::Conversation;
use crate::api::text::{counted, printable};
use crate::api::{CommandError, Event, Response};
use crate::context::Knowledge;
use crate::sys::blocking;
use crate::tools::{Task, TaskKind};

const MENTIONS: &str = "\
## Mentions

- `@path`, `@path:10-20`, `@folder/`: a file, some of its lines, or a folder's list of files
- `@name`: the only file of that name, or the only function or type
- `@diff`: the changes that are not committed
- `@diagnostics`: the editor's errors and warnings
- `@quickfix`, `@terminal`: with a plugin, the quickfix list and the last terminal's output
";

impl Manager {
    pub(super) async fn list_commands(&self, conversation: &Conversation) -> Result<Response, CommandError> {
        let knowledge = load_invocable(&self.runtime).await;
        let mut all = slash_commands(&self.runtime, &knowledge, conversation.front_end.kind);
        all.sort_by(|one, other| one.name.cmp(&other.name));
        let mut text = "## Commands\n\n".to_owned();
        for command in all {
            let typed = format!("/{} {}", command.name, command.hint.replace(':', ""));
            text += &format!("- `{}`: {}\n", typed.trim_end(), command.description);
        }
        let text = printable(&format!("{text}\n{MENTIONS}"));
        conversation.emit(Event::Document { name: "help.md", text, line: 0 }).await;
        Ok(Response::silent())
    }

    pub(super) async fn status(&mut self, conversation: &Conversation) -> String {
        let (name, usage) = match conversation.models.current() {
            Ok(Some(model)) => {
                let window = conversation.models.usable_window(&model);
                (model.name, conversation.meter.spending(window).summary)
            }
            Ok(None) => ("a replay".to_owned(), String::new()),
            Err(problem) => ("no model".to_owned(), problem),
        };
        let is_running = self.open_mut(conversation).is_ok_and(|open| open.is_running());
        let state = if is_running { "running" } else { "idle" };
        let mut parts = vec![format!("{name}, mode {}, {state}", conversation.gate.mode())];
        if !usage.is_empty() {
            parts.push(usage);
        }
        let running = self.of_same_front_end(conversation).filter(|open| open.is_running()).count();
        let others = running - usize::from(is_running);
        if others > 0 {
            parts.push(format!("{others} more running"));
        }
        let tasks = &conversation.tasks;
        for (count, noun) in [
            (tasks.those(Task::is_command).len(), "background command"),
            (tasks.those(Task::is_agents).len(), "background agent"),
            (tasks.those(|task| task.kind == TaskKind::Schedule).len(), "schedule"),
        ] {
            if count > 0 {
                parts.push(counted(count, noun));
            }
        }
        if self.runtime.scheduled_prompts.waiting() > 0 {
            parts.push("a prompt is due".to_owned());
        }
        parts.extend(loaded_files(conversation).await);
        parts.join("; ")
    }

    pub(super) fn server_status(&self) -> String {
        let lines = self.runtime.hub.status();
        if !lines.is_empty() {
            return lines.join("\n");
        }
        match self.runtime.settings().external.servers().len() {
            0 => "No MCP server is set up. Add one under `mcpServers`".to_owned(),
            count => format!("{} will start with the first prompt", counted(count, "server")),
        }
    }
}

async fn loaded_files(conversation: &Conversation) -> Option<String> {
    let (workspace, screen) = (conversation.workspace.clone(), conversation.gate.screen());
    let settings = conversation.runtime.settings().clone();
    blocking::run(move || {
        Knowledge::load(&workspace, &screen, &settings, &commands::reserved_names()).summary()
    })
    .await
}
