//! Settings: where they come from, and what each key means.

mod folders;
mod keys;
mod sources;

use std::path::PathBuf;

pub use folders::{config_folder, home_folder, state_folder};
pub use sources::{Sources, Trust};

use crate::protocol::Mode;

/// Withheld from child processes, along with the variable that `model.envKey` names.
const KEY_VARIABLES: &[&str] = &[
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "DASHSCOPE_API_KEY",
    "DEEPSEEK_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GROQ_API_KEY",
    "MISTRAL_API_KEY",
    "OPENROUTER_API_KEY",
    "XAI_API_KEY",
];

#[derive(Clone, Debug)]
pub struct Settings {
    pub mode: Mode,
    pub model: ModelSettings,
    pub max_turns: usize,
    pub dialogs: bool,
    /// One line for each thing that could not be used, naming its place.
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ModelSettings {
    pub name: Option<String>,
    /// `None` when settings that may have held the address could not be read.
    pub base_url: Option<String>,
    /// The name of the variable that holds the key. The key itself is never part of the settings.
    pub key_variable: String,
    /// A scripted conversation to play in place of a model.
    pub replay: Option<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        let model = ModelSettings {
            name: None,
            base_url: Some(ModelSettings::DEFAULT_URL.to_owned()),
            key_variable: "OPENAI_API_KEY".to_owned(),
            replay: None,
        };
        Self { mode: Mode::Default, model, max_turns: 100, dialogs: true, problems: Vec::new() }
    }
}

impl ModelSettings {
    pub const DEFAULT_URL: &str = "https://api.openai.com/v1";

    /// Code meant for a private server must not go to a public one because of a mistake.
    fn forget_default_url(&mut self) {
        self.base_url.take_if(|url| url == Self::DEFAULT_URL);
    }

    pub fn key(&self) -> Option<String> {
        sources::variable(&self.key_variable)
    }

    pub fn secret_variables(&self) -> Vec<String> {
        KEY_VARIABLES.iter().map(|&name| name.to_owned()).chain([self.key_variable.clone()]).collect()
    }
}
