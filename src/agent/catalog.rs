//! What the user can type as `/name`, and which servers there are, for a front end to show.

use std::sync::{Arc, Weak};

use super::Runtime;
use crate::api::ServerState;
use crate::config::Settings;
use crate::context::Knowledge;
use crate::permissions::Screen;
use crate::sys::{Secrets, blocking};
use crate::workspace::Workspace;

/// It does not keep the engine alive.
#[derive(Clone)]
pub struct CommandCatalog(pub(super) Weak<Runtime>);

pub struct SlashCommand {
    pub name: String,
    pub description: String,
    /// What to type after the name.
    pub hint: String,
    /// Whether it is a custom command, and not a skill or a server's prompt.
    pub is_custom: bool,
}

impl CommandCatalog {
    /// Read afresh, so that a new file counts at once.
    pub async fn commands(&self) -> Vec<SlashCommand> {
        let Some(shared) = self.0.upgrade() else { return Vec::new() };
        shared.slash_commands(&*shared.load_knowledge(Knowledge::load_invocable).await)
    }

    /// Returns every key that is known so far, for a front end that prints to logs.
    pub fn secrets(&self) -> Secrets {
        self.0.upgrade().map(|shared| shared.models.secrets()).unwrap_or_default()
    }

    pub fn servers(&self) -> Vec<(String, ServerState)> {
        self.0
            .upgrade()
            .map(|shared| shared.hub.states(&shared.setup.settings().external.servers()))
            .unwrap_or_default()
    }
}

impl Runtime {
    pub(super) async fn load_knowledge(
        &self,
        load: fn(&Arc<Workspace>, &Screen, &Settings) -> Knowledge,
    ) -> Arc<Knowledge> {
        let (workspace, screen, settings) =
            (self.workspace.clone(), self.gate.screen(), self.setup.settings().clone());
        blocking::run(move || Arc::new(load(&workspace, &screen, &settings))).await
    }

    pub(super) fn slash_commands(&self, knowledge: &Knowledge) -> Vec<SlashCommand> {
        let own = knowledge.invocable().map(|command| SlashCommand {
            name: command.name,
            description: command.description,
            hint: command.hint,
            is_custom: !command.is_skill,
        });
        let offers = self.hub.offers();
        let remote = offers.iter().flat_map(|offer| {
            offer.prompts.iter().map(|prompt| SlashCommand {
                name: format!("{}:{}", offer.server.name, prompt.name),
                description: prompt.description.clone(),
                hint: prompt.hint(),
                is_custom: false,
            })
        });
        own.chain(remote).collect()
    }
}
