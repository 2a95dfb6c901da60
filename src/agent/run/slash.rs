//! This module turns `/name arguments` into the prompt that it stands for.

use serde_json::json;

use super::Run;
use crate::agent::built_in_prompts::{BuiltInPrompt, FINISH, REVIEW};
use crate::agent::catalog::slash_commands;
use crate::agent::conversation::answered::Answered;
use crate::agent::conversation::prompts::pass_hooks;
use crate::api::patterns::nearest;
use crate::api::text::{fenced, slash_command};
use crate::api::{CallStatus, Image, Level, Outcome, Prompt, StopReason, ToolCall, tool_names};
use crate::config::HookEvent;
use crate::context::{self, CustomCommand, Piece, Syntax};
use crate::tools::EXIT_CODE;

#[derive(Default)]
pub struct Expansion {
    pub text: String,
    /// What the command itself says, without the files and output that were put in.
    pub own_text: String,
    pub images: Vec<Image>,
    pub is_review: bool,
}

impl Run {
    /// Returns the prompt that a slash command stands for, or `None` if the text is no command.
    pub(super) async fn expand(&self, prompt: &Prompt) -> Result<Option<Expansion>, Outcome> {
        let Some((name, arguments)) = slash_command(&prompt.text) else { return Ok(None) };
        let inner = slash_command(arguments).filter(|_| name.eq_ignore_ascii_case("interrupt"));
        let (name, arguments) = inner.unwrap_or((name, arguments));
        let own =
            self.context.knowledge.invocable().filter(|command| command.name.eq_ignore_ascii_case(name));
        let expansion = match own.max_by_key(|command| command.name == name) {
            Some(command) => Some(self.fill(command, arguments).await),
            None => self
                .context
                .cancel
                .run_until_cancelled(self.fetch(name, arguments))
                .await
                .ok_or(Outcome::Cancelled)?,
        };
        let expansion = match expansion {
            None => self.built_in(name, arguments, prompt).await,
            found => found,
        };
        let mut expansion = match expansion {
            _ if self.context.cancel.is_cancelled() => return Err(Outcome::Cancelled),
            Some(expansion) => expansion.map_err(|problem| Outcome::Failed(format!("/{name} {problem}.")))?,
            None => return self.refuse_if_misspelt(name, arguments).await.map(|()| None),
        };
        let fields = json!({ "command_name": name, "command_args": arguments, "prompt": expansion.text });
        expansion.text += &pass_hooks(
            &self.conversation,
            HookEvent::UserPromptExpansion,
            Some(name),
            fields,
            &self.context.cancel,
        )
        .await?;
        Ok(Some(expansion))
    }

    async fn built_in(
        &self,
        name: &str,
        arguments: &str,
        prompt: &Prompt,
    ) -> Option<Result<Expansion, String>> {
        // The manager has done what these two stand for, and the rest is the prompt.
        if ["plan", "interrupt"].iter().any(|known| known.eq_ignore_ascii_case(name)) {
            return Some(Ok(Expansion { text: arguments.to_owned(), ..Expansion::default() }));
        }
        let built_in = BuiltInPrompt::named(name).filter(|_| !self.settings.is_command_disabled(name))?;
        let mut text = built_in.fill(arguments, prompt);
        if built_in.name == FINISH {
            match self
                .context
                .cancel
                .run_until_cancelled(self.describe_changed(&prompt.changed_declarations))
                .await?
            {
                Ok(changes) => text += &changes,
                Err(problem) => return Some(Err(problem)),
            }
        }
        Some(Ok(Expansion { text, is_review: built_in.name == REVIEW, ..Expansion::default() }))
    }

    async fn fill(&self, command: CustomCommand, arguments: &str) -> Result<Expansion, String> {
        let mut expansion = Expansion::default();
        if command.syntax == Syntax::Skill {
            expansion.text = context::fill_skill(&command.text, arguments);
            return Ok(expansion);
        }
        let fill = if command.syntax == Syntax::Claude { context::fill_claudes } else { context::fill };
        for piece in fill(&command.text, arguments)? {
            let answered = match piece {
                Piece::Text(text) => {
                    expansion.text += &text;
                    expansion.own_text += &format!("\n{text}");
                    continue;
                }
                Piece::Command(line) => self.call(tool_names::SHELL, json!({ "command": line })).await,
                Piece::File(path) => {
                    let real = self.conversation.workspace.resolve(&path).await.unwrap_or_default();
                    if tokio::fs::metadata(real).await.is_ok_and(|found| found.is_dir()) {
                        self.call("list_directory", json!({ "path": path })).await
                    } else {
                        self.call("read_file", json!({ "file_path": path, "line_numbers": false })).await
                    }
                }
            };
            let Answered { output, title, status, .. } = answered;
            // A command that fails, such as a test run, has often printed just what is wanted.
            let text = match (&status, output.text.strip_prefix(&format!("{EXIT_CODE}0\n"))) {
                (CallStatus::Done, Some(printed)) => printed.trim_end().to_owned(),
                (CallStatus::Done, None) => format!("\n{title}:\n{}\n", fenced("", &output.text)),
                (CallStatus::Failed(_), _) if output.text.starts_with(EXIT_CODE) => output.text,
                _ => return Err(format!("was not sent. {}", status.describe(&title).trim_end_matches('.'))),
            };
            expansion.text += &text;
            expansion.images.extend(output.images);
        }
        Ok(expansion)
    }

    /// Calls a tool through the gate, as anyone may have written a project's commands.
    pub(super) async fn call(&self, tool: &str, arguments: serde_json::Value) -> Answered {
        let call = ToolCall {
            id: "command".to_owned(),
            name: tool.to_owned(),
            arguments: arguments.to_string(),
            fault: None,
        };
        self.scheduler(StopReason::Complete).answer_call(&call).await
    }

    /// Fetches an MCP server's prompt, which is named as `server:name` or by its name alone.
    async fn fetch(&self, name: &str, arguments: &str) -> Option<Result<Expansion, String>> {
        let hub = &self.conversation.runtime.hub;
        hub.settle(|server| {
            server.is_mcp() && name.split_once(':').is_none_or(|(owner, _)| owner == server.name)
        })
        .await;
        for offer in hub.offers() {
            let own_name = name.strip_prefix(&format!("{}:", offer.server.name)).unwrap_or(name);
            if let Some(prompt) = offer.prompts.iter().find(|prompt| prompt.name == own_name) {
                let answer = offer
                    .get_prompt(prompt, arguments)
                    .await
                    .map_err(|cause| format!("was not sent: {cause}"));
                return Some(answer.map(|answer| Expansion {
                    text: answer.text,
                    images: answer.images,
                    ..Expansion::default()
                }));
            }
        }
        None
    }

    /// Refuses an unknown command that looks like a mistake: `/health returns 500` is a prompt, but
    /// `/reveiw this` is a typo.
    async fn refuse_if_misspelt(&self, name: &str, arguments: &str) -> Result<(), Outcome> {
        let commands = slash_commands(
            &self.conversation.runtime,
            &self.context.knowledge,
            self.conversation.front_end.kind,
        );
        let names = commands.iter().map(|command| &*command.name);
        let max_distance = (name.len() / 4).max(1);
        match nearest(name, names).filter(|&(_, distance)| distance <= max_distance) {
            Some((nearest, _)) => {
                Err(Outcome::Failed(format!("There is no command /{name}; the nearest is /{nearest}.")))
            }
            None if arguments.is_empty() => {
                Err(Outcome::Failed(format!("There is no command /{name} here. /help lists them.")))
            }
            None => {
                self.conversation
                    .notify(Level::Info, &format!("There is no command /{name}, so it is sent as it is"))
                    .await;
                Ok(())
            }
        }
    }
}
