//! This module defines the settings: where they come from, and what each key means.

mod addresses;
mod agents;
mod conversation;
mod environment;
mod external;
mod folders;
mod hooks;
mod keys;
mod language_servers;
mod misspelt;
mod models;
mod overreach;
mod permissions;
mod prediction;
mod qwen;
mod rule_lists;
mod sandbox;
mod schema;
mod scripts;
mod sources;
pub mod state;
mod values;
mod withheld;

use std::time::Duration;

use self::sources::Trust;
use self::withheld::Withheld;
use crate::api::Mode;
pub use addresses::{is_private, web_address};
pub use agents::{AgentSettings, minutes};
pub use conversation::ConversationSettings;
pub use external::{CALL_TIME, ExternalSettings, SearchService, ServerLogin, ToolServer, Transport};
pub use folders::{
    config_folder, config_home, expand_home, home_folder, no_home, qwen_folder, short_name, state_folder,
};
pub use hooks::{Hook, HookEvent, HookKind, HookSettings};
pub use language_servers::{LanguageServer, LanguageServerSettings};
pub use models::{
    CHATGPT, Catalog, DIALECTS, Dialect, EFFORTS, KeySource, Model, OAuth, PassBack, Prices, Protocol,
    QWEN_OAUTH_CLOSED, Reasoning,
};
pub use permissions::{Permissions, Rule};
pub use prediction::{FillFormat, PredictionSettings};
pub use rule_lists::{RuleKind, parse_rules};
pub use sandbox::{SandboxKind, SandboxSettings};
pub use schema::schema;
pub use scripts::Scripts;
pub use sources::Sources;
pub use state::{StateFile, digest, state_failure, write_private};
pub use values::variable;
pub use withheld::Fingerprint;

#[derive(Clone, Debug)]
pub struct Settings {
    pub mode: Mode,
    pub models: Catalog,
    pub max_turns: usize,
    /// `max_time` and `max_calls` are limits on one prompt, with all that it leads to.
    pub max_time: Option<Duration>,
    pub max_calls: Option<u64>,
    /// `system_prompt` replaces emend's own instructions, and `appended_prompt` comes after everything else.
    pub system_prompt: Option<String>,
    pub appended_prompt: Option<String>,
    /// Whether to go without hooks, other programs' tools, and the files that `context` reads.
    pub is_plain: bool,
    pub disabled_commands: Vec<String>,
    pub conversation: ConversationSettings,
    pub agents: AgentSettings,
    /// The names of instruction files to read besides the usual ones.
    pub instruction_files: Vec<String>,
    pub extracts_memories: bool,
    pub external: ExternalSettings,
    pub prediction: PredictionSettings,
    pub language_servers: LanguageServerSettings,
    pub dialogs: bool,
    /// How long an ACP client has to answer a question.
    pub acp_answer_time: Duration,
    pub diagnostics_wait: Duration,
    pub permissions: Permissions,
    pub hooks: HookSettings,
    pub sandbox: SandboxSettings,
    pub runs_on_unsaved_text: bool,
    /// The project's settings that wait for the user's trust. This is empty once the project is trusted.
    pub withheld: Withheld,
    /// The files and variables that were read, in rising precedence.
    pub sources: Vec<String>,
    /// One line for each thing that could not be used, naming its place.
    pub problems: Vec<String>,
}

impl Settings {
    /// Returns the command lines that emend runs by itself: hooks, servers and key commands.
    fn command_lines(&self) -> Vec<String> {
        let mut lines = self.external.command_lines();
        lines.extend(self.language_servers.command_lines());
        lines.extend(self.hooks.command_lines().cloned());
        // A key command starts in the home folder.
        lines.extend(self.models.key_commands().map(|line| format!("cd ~/; {line}")));
        lines
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mode: Mode::Default,
            models: Catalog::default(),
            max_turns: 100,
            max_time: None,
            max_calls: None,
            system_prompt: None,
            appended_prompt: None,
            is_plain: false,
            disabled_commands: Vec::new(),
            conversation: ConversationSettings::default(),
            agents: AgentSettings::default(),
            instruction_files: Vec::new(),
            extracts_memories: false,
            external: ExternalSettings::default(),
            prediction: PredictionSettings::default(),
            language_servers: LanguageServerSettings::default(),
            dialogs: true,
            acp_answer_time: Duration::from_secs(3_600),
            diagnostics_wait: Duration::from_millis(1_500),
            permissions: Permissions::default(),
            hooks: HookSettings::default(),
            sandbox: SandboxSettings::default(),
            runs_on_unsaved_text: false,
            withheld: Withheld::default(),
            sources: Vec::new(),
            problems: Vec::new(),
        }
    }
}

impl Settings {
    pub fn is_command_disabled(&self, name: &str) -> bool {
        self.disabled_commands
            .iter()
            .any(|disabled| disabled.trim_start_matches('/').eq_ignore_ascii_case(name))
    }
}
