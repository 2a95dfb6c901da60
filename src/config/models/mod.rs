//! This module holds models as the user describes them, and as they are in effect.

mod clouds;
mod dialects;
mod entry;
mod families;
mod keys;
mod resolve;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use url::Url;

use crate::sys::Secret;
pub use clouds::Cloud;
pub use dialects::{CHATGPT, DIALECTS, Dialect, OPENAI, PassBack, Protocol};
pub use entry::{EFFORTS, ModelEntry, OAuth, Prices, Reasoning};
pub use families::Family;
pub(super) use keys::{KEYS, reasoning, set_proxy};
pub(super) use resolve::{MAX_RETRIES, TIMEOUT_SECONDS};

/// Reasoning counts against the limit on output, so even a job with an answer of one word gets this many tokens.
const LEAST_SIDE_JOB_TOKENS: u64 = 4_096;

pub const QWEN_OAUTH_CLOSED: &str = "Qwen's OAuth service has closed. Get a DashScope key, set DASHSCOPE_API_KEY, and use provider = \"dashscope\".";

/// Everything that the settings say about models.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// The reasoning effort that every model uses in place of its own `reasoning`.
    pub effort: Option<Reasoning>,
    /// The `model` table. Its `name` is that of a named model, or else an id on its own connection.
    pub(super) main: ModelEntry,
    /// Whether one source gave `main` both a name and an address, so that the name is an id.
    pub(super) is_main_complete: bool,
    /// The name that stood beside `main`'s tuning, which is no good for other models.
    pub(super) tuned_for: Option<String>,
    pub(super) named: Vec<(String, ModelEntry)>,
    pub proxy: Option<Secret>,
    /// Variables that Qwen Code keeps in its files. The real environment comes first.
    pub(super) stored_variables: BTreeMap<String, Secret>,
    /// The names of the stored variables that come from Qwen Code's `.env` file, which its settings do not override.
    pub(super) from_env_file: Vec<String>,
    /// The variables that a trusted project's `.env` file has given. They are among the stored ones too.
    pub(super) projects_variables: BTreeMap<String, Secret>,
    /// The variables that Qwen Code's settings take a key from, and those that the user calls secret.
    pub(super) key_variables: Vec<String>,
    pub fast: Option<String>,
    pub fallbacks: Vec<String>,
    /// A scripted conversation to play in place of any model.
    pub replay: Option<PathBuf>,
}

/// One model, with every default filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// The name by which the user knows the model.
    pub name: String,
    /// The name by which the server knows the model.
    pub id: String,
    /// The name of the table of settings that describes the model, for use in messages.
    pub table: String,
    pub protocol: Protocol,
    pub dialect: &'static Dialect,
    /// Whether the settings name the provider, so that `dialect` is no guess.
    pub has_named_provider: bool,
    pub base_url: Url,
    /// The setting that changes `base_url`, for use in messages.
    pub address_setting: String,
    pub key: KeySource,
    /// The header that carries the key by itself. With none, the key is sent as a bearer token.
    pub key_header: Option<&'static str>,
    pub headers: Vec<(String, Secret)>,
    pub proxy: Option<Secret>,
    /// Names of the variables that its key command must not inherit.
    pub secret_variables: Vec<String>,
    pub family: Family,
    pub window: u64,
    /// Whether `window` is the user's own setting, and not a guess.
    pub is_window_set: bool,
    pub max_output_tokens: Option<u64>,
    pub reasoning: Option<Reasoning>,
    pub extra_body: Option<serde_json::Value>,
    pub prices: Option<Prices>,
    pub timeout: Duration,
    pub max_retries: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum KeySource {
    /// There is no key. The text says what to set, should the server want one.
    Missing(String),
    /// The key is known. The text names the variable or the setting that holds it.
    Given(String, Secret),
    Command(String),
    Login(Box<OAuth>),
}

impl Catalog {
    /// Returns the name of the model that the settings choose.
    pub fn chosen(&self) -> Option<&str> {
        self.main.name.as_deref()
    }

    /// Returns the names of the models that the user can switch between.
    pub fn names(&self) -> Vec<&str> {
        let named = self.named.iter().map(|(name, _)| name.as_str());
        let others = self.chosen().into_iter().chain(self.fast.as_deref());
        let mut names = Vec::new();
        for name in named.chain(others).chain(self.fallbacks.iter().map(String::as_str)) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// Returns the variables that hold keys, which no child process may inherit.
    pub fn secret_variables(&self) -> Vec<String> {
        let usual = DIALECTS.iter().flat_map(|dialect| dialect.key_variables).map(|&name| name.to_owned());
        let entries = self.named.iter().map(|(_, entry)| entry).chain([&self.main]);
        usual
            .chain(entries.flat_map(|entry| entry.connection.secret_variables()))
            .chain(self.key_variables.clone())
            .collect()
    }

    /// Returns the variables from Qwen Code's files that are no known key, and that the environment does not set.
    pub fn spare_variables(&self) -> Vec<(String, Secret)> {
        let keys = self.secret_variables();
        self.stored_variables
            .iter()
            .filter(|(name, _)| !keys.contains(name) && super::variable(name).is_none())
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect()
    }

    /// Returns the settings with these keys in the `model` table. If they give a server, nothing is left of the old table.
    pub fn with_model(&self, table: &[(&str, &str)]) -> Result<Self, String> {
        let mut catalog = Self { named: Vec::new(), ..self.clone() };
        if table.iter().any(|(name, _)| *name != "name") {
            catalog.main = ModelEntry::default();
        }
        for key in KEYS {
            if let Some((name, value)) = table.iter().find(|(name, _)| *name == key.name) {
                (key.set)(&mut catalog.main, &(*value).into())
                    .map_err(|problem| format!("`{name}` {problem}"))?;
            }
        }
        Ok(catalog)
    }

    /// Returns the server of the `model` table, if that names one.
    pub fn own_server(&self) -> Option<Url> {
        self.server_of(None).filter(|_| self.main.connection.has_address())
    }

    /// Returns the first of the provider's variables that holds a key.
    pub fn key_variable_of(&self, dialect: &Dialect) -> Option<&'static str> {
        dialect.key_variables.iter().copied().find(|name| self.variable(name).is_some())
    }

    pub(super) fn key_commands(&self) -> impl Iterator<Item = &String> {
        let entries = self.named.iter().map(|(_, entry)| entry).chain([&self.main]);
        entries.filter_map(|entry| entry.connection.key_command.as_ref())
    }

    /// Returns the values of the secret variables.
    pub fn keys(&self) -> impl Iterator<Item = String> {
        self.secret_variables().into_iter().flat_map(|name| {
            let projects = self.projects_variables.get(&name).map(|key| key.expose().to_owned());
            self.variable(&name).into_iter().chain(projects)
        })
    }

    pub(super) fn entry(&mut self, name: &str) -> &mut ModelEntry {
        let at = self.named.iter().position(|(known, _)| known == name).unwrap_or_else(|| {
            self.named.push((name.to_owned(), ModelEntry::default()));
            self.named.len() - 1
        });
        &mut self.named[at].1
    }

    /// Returns a variable from the environment, or else from Qwen Code's files.
    pub fn variable(&self, name: &str) -> Option<String> {
        super::variable(name).or_else(|| Some(self.stored_variables.get(name)?.expose().to_owned()))
    }
}

#[cfg(any(test, fuzzing))]
impl Model {
    /// Builds a model from the keys of a `model` table. Nothing is sent to it.
    pub fn described(table: &serde_json::Value) -> Self {
        let mut catalog = Catalog::default();
        let defaults = serde_json::json!({ "name": "m", "baseUrl": "http://127.0.0.1:1" });
        for (name, value) in [&defaults, table].into_iter().flat_map(|table| table.as_object().unwrap()) {
            (KEYS.iter().find(|key| key.name == name).unwrap().set)(&mut catalog.main, value).unwrap();
        }
        catalog.resolve(None).unwrap()
    }
}

impl Model {
    /// Returns the address without a password or query, either of which may be a secret.
    pub fn address(&self) -> String {
        self.base_url.origin().ascii_serialization() + self.base_url.path().trim_end_matches('/')
    }

    /// Returns the path without the protocol's own ending, as people paste the whole address from a provider's example.
    pub fn api_path(&self) -> &str {
        let mut path = self.base_url.path().trim_end_matches('/');
        for ending in ["/chat/completions", "/responses", "/messages"] {
            path = path.trim_end_matches(ending);
        }
        path
    }

    /// Returns a description for the user, such as `fast (qwen3 at localhost:8080)`.
    pub fn describe(&self) -> String {
        let host = self.base_url.host_str().unwrap_or_default();
        let port = self.base_url.port();
        let server = port.map_or_else(|| host.to_owned(), |port| format!("{host}:{port}"));
        if self.name == self.id {
            format!("{} at {server}", self.id)
        } else {
            format!("{} ({} at {server})", self.name, self.id)
        }
    }

    /// Whether a company runs the server, and not the user or someone unknown.
    pub fn is_hosted(&self) -> bool {
        self.dialect.cloud.is_some() || Dialect::at(&self.base_url).is_some_and(Dialect::is_hosted)
    }

    /// Returns this model set up for a short answer, with as little reasoning as it allows.
    pub fn for_side_job(self, max_tokens: u64) -> Self {
        let has_switch = self.protocol == Protocol::ChatCompletions
            && !self.dialect.reasoning.off.contains("reasoning_effort");
        let asks_for_less =
            has_switch || self.family.reasons_unasked || self.reasoning == Some(Reasoning::Off);
        let room = LEAST_SIDE_JOB_TOKENS.min(self.window / 4).min(self.max_output_tokens.unwrap_or(u64::MAX));
        Self {
            reasoning: asks_for_less.then(|| self.family.fit(Reasoning::Off)),
            max_output_tokens: Some(max_tokens.max(room)),
            ..self
        }
    }

    /// Names whatever makes this model's signatures, which nothing else can read.
    pub fn signer(&self) -> String {
        format!("{} {} {}", self.protocol.name(), self.address(), self.id)
    }
}
