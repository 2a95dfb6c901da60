//! What the user can type as `/name`, and which servers there are, for a front end to show.

use std::sync::Weak;

use super::built_in_prompts::BUILT_IN_PROMPTS;
use super::commands::{self, BUILT_IN};
use super::conversation::front_end::FrontEndKind;
use super::overview::Overview;
use super::runtime::Runtime;
use crate::api::ServerState;
use crate::config::Settings;
use crate::context::{Knowledge, Syntax};
use crate::sys::{Secrets, blocking};

/// The catalog holds the runtime weakly, so that a front end's copy does not keep the servers alive.
#[derive(Clone)]
pub struct CommandCatalog(pub(super) Weak<Runtime>);

pub struct SlashCommand {
    pub name: String,
    pub description: String,
    /// What to type after the name.
    pub hint: String,
    /// Whether it is a custom command, and not a built-in one, a skill or a server's prompt.
    pub is_custom: bool,
}

impl CommandCatalog {
    /// Returns the slash commands. It reads the user's files afresh, so that a new one counts at once.
    pub async fn commands(&self, front_end: FrontEndKind) -> Vec<SlashCommand> {
        let Some(runtime) = self.0.upgrade() else { return Vec::new() };
        let knowledge = load_invocable(&runtime).await;
        slash_commands(&runtime, &knowledge, front_end)
    }

    pub async fn conversations(&self) -> Vec<Overview> {
        let Some(runtime) = self.0.upgrade() else { return Vec::new() };
        runtime.conversations().await
    }

    /// Returns every key that is known so far, for a front end that prints to logs.
    pub fn secrets(&self) -> Secrets {
        self.0.upgrade().map(|runtime| runtime.models.secrets()).unwrap_or_default()
    }

    pub fn setting<T>(&self, read: impl FnOnce(&Settings) -> T) -> Option<T> {
        self.0.upgrade().map(|runtime| read(&runtime.settings()))
    }

    pub fn servers(&self) -> Vec<(String, ServerState)> {
        let Some(runtime) = self.0.upgrade() else { return Vec::new() };
        let servers = runtime.settings().external.servers();
        runtime.hub.states(&servers)
    }
}

/// Reads the custom commands and the skills, and none of the other files.
pub(super) async fn load_invocable(runtime: &Runtime) -> Knowledge {
    let workspace = runtime.workspace.clone();
    let screen = runtime.gate.screen();
    let settings = runtime.settings().clone();
    blocking::run(move || {
        Knowledge::load_invocable(&workspace, &screen, &settings, &commands::reserved_names())
    })
    .await
}

/// Returns the user's own commands, then the servers' prompts, then the built-in commands that none of those hides.
pub(super) fn slash_commands(
    runtime: &Runtime,
    knowledge: &Knowledge,
    front_end: FrontEndKind,
) -> Vec<SlashCommand> {
    let mut found = Vec::new();
    for command in knowledge.invocable() {
        found.push(SlashCommand {
            name: command.name,
            description: command.description,
            hint: command.hint,
            is_custom: command.syntax != Syntax::Skill,
        });
    }
    for offer in runtime.hub.offers() {
        for prompt in &offer.prompts {
            found.push(SlashCommand {
                name: format!("{}:{}", offer.server.name, prompt.name),
                description: prompt.description.clone(),
                hint: prompt.hint(),
                is_custom: false,
            });
        }
    }
    let commands = BUILT_IN.iter().filter(|command| front_end.can_type(command.reach));
    let commands = commands.map(|command| (command.name, command.hint, command.description));
    for (name, hint, description) in
        commands.chain(BUILT_IN_PROMPTS.iter().map(|prompt| (prompt.name, prompt.hint, prompt.description)))
    {
        if found.iter().all(|own| own.name != name) && !runtime.settings().is_command_disabled(name) {
            found.push(SlashCommand {
                name: name.to_owned(),
                description: description.to_owned(),
                hint: hint.to_owned(),
                is_custom: false,
            });
        }
    }
    found
}
