//! Settings: where they come from, and what each key means.

mod environment;
mod folders;
mod keys;
mod models;
mod qwen;
mod sources;
mod values;

pub use folders::{config_folder, home_folder, short_name, state_folder};
pub use models::{
    Catalog, Dialect, KeySource, Model, OAuth, PassBack, Prices, Protocol, QWEN_OAUTH_CLOSED, Reasoning,
};
pub use sources::{Sources, Trust};
pub use values::{Secret, is_loopback, variable};

use crate::protocol::Mode;

#[derive(Clone, Debug)]
pub struct Settings {
    pub mode: Mode,
    pub models: Catalog,
    pub max_turns: usize,
    pub dialogs: bool,
    /// The files and variables that were read, in rising precedence.
    pub sources: Vec<String>,
    /// One line for each thing that could not be used, naming its place.
    pub problems: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mode: Mode::Default,
            models: Catalog::default(),
            max_turns: 100,
            dialogs: true,
            sources: Vec::new(),
            problems: Vec::new(),
        }
    }
}
