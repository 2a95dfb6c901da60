//! An entry is one table that describes a model, as the user wrote it.

use serde::Deserialize;
use url::Url;

use super::{CHATGPT, Dialect, Protocol};
use crate::sys::Secret;

#[derive(Clone, Debug, Default)]
pub struct ModelEntry {
    pub name: Option<String>,
    pub connection: Connection,
    pub tuning: Tuning,
    /// The reason why the model cannot be used at all, if there is one.
    pub fault: Option<String>,
}

/// Where requests go, and with what credentials.
#[derive(Clone, Debug, Default)]
pub struct Connection {
    pub provider: Option<&'static Dialect>,
    pub protocol: Option<Protocol>,
    pub base_url: Option<Url>,
    /// Whether settings that may have held the address could not be read, so that no default may stand in for it.
    pub is_in_doubt: bool,
    pub key_variable: Option<String>,
    pub key_command: Option<String>,
    /// Only Qwen Code's settings hold a key itself.
    pub key: Option<Secret>,
    pub oauth: Option<OAuth>,
    pub headers: Vec<(String, Secret)>,
    pub proxy: Option<Secret>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tuning {
    pub window: Option<u64>,
    pub max_output_tokens: Option<u64>,
    pub reasoning: Option<Reasoning>,
    pub extra_body: Option<serde_json::Value>,
    pub prices: Option<Prices>,
    pub timeout_seconds: Option<u64>,
    pub max_retries: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reasoning {
    Off,
    Effort(String),
    /// The model may spend this many tokens on reasoning.
    Budget(u64),
}

/// A model's prices, each for a million tokens.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

/// A service to log in to. It has a `device_url` for a login by code, or an `authorize_url` for one in a browser.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct OAuth {
    pub device_url: Option<Url>,
    pub authorize_url: Option<Url>,
    pub token_url: Url,
    pub client_id: String,
    pub scope: Option<String>,
    /// The API that the token is for, as in RFC 8707.
    pub resource: Option<String>,
}

impl OAuth {
    /// With this client id, OpenAI registers a new client during the login.
    pub const UNREGISTERED_CLIENT: &str = "dynamic_agent_client";
    /// Without this scope, a ChatGPT login tells who the user is, and pays for nothing.
    pub const CHATGPT_PLAN_SCOPE: &str = "chatgpt.tokens.use.direct";

    pub(super) fn of_chatgpt() -> Option<Self> {
        Some(Self {
            device_url: None,
            authorize_url: "https://auth.openai.com/api/accounts/authorize".parse().ok(),
            token_url: "https://auth.openai.com/api/accounts/oauth/token".parse().ok()?,
            client_id: Self::UNREGISTERED_CLIENT.to_owned(),
            scope: Some(format!(
                "openid profile email offline_access resource.invoke {}",
                Self::CHATGPT_PLAN_SCOPE
            )),
            resource: Some(CHATGPT.base_url.to_owned()),
        })
    }
}

/// The efforts that the `reasoning` setting takes, least first.
pub const EFFORTS: &[&str] = &["minimal", "low", "medium", "high", "xhigh", "max"];

/// Each effort is paired with the budget that stands for it, because some models take only one of the two.
const BUDGETS: [(&str, u64); 4] = [("minimal", 1_024), ("low", 2_048), ("medium", 8_192), ("high", 24_000)];

impl Reasoning {
    pub fn as_effort(&self) -> &str {
        match self {
            Self::Off => "none",
            Self::Effort(word) => word,
            Self::Budget(tokens) => {
                BUDGETS[1..].iter().find(|known| *tokens <= known.1).map_or("high", |known| known.0)
            }
        }
    }

    pub fn as_budget(&self) -> u64 {
        match self {
            Self::Off => 0,
            Self::Effort(word) => BUDGETS.iter().find(|known| known.0 == word).unwrap_or(&BUDGETS[3]).1,
            Self::Budget(tokens) => *tokens,
        }
    }
}

impl Connection {
    pub fn has_address(&self) -> bool {
        self.provider.is_some() || self.base_url.is_some() || self.is_in_doubt
    }

    pub fn has_credentials(&self) -> bool {
        self.key_variable.is_some()
            || self.key_command.is_some()
            || self.key.is_some()
            || self.oauth.is_some()
    }

    /// Drops the credentials and headers, because they were given for an address that is being replaced.
    pub fn forget_credentials(&mut self) {
        self.key_variable = None;
        self.key_command = None;
        self.oauth = None;
        self.headers.clear();
    }

    /// Returns this connection's own settings, on the server of `other`.
    pub fn on_server_of(&self, other: &Self) -> Self {
        let keyed = if self.has_credentials() { self } else { other };
        Self {
            provider: other.provider,
            base_url: other.base_url.clone(),
            is_in_doubt: other.is_in_doubt,
            protocol: self.protocol.or(other.protocol),
            headers: [&other.headers[..], &self.headers].concat(),
            proxy: self.proxy.clone().or_else(|| other.proxy.clone()),
            ..keyed.clone()
        }
    }

    pub fn secret_variables(&self) -> Vec<String> {
        let mut names = Vec::from_iter(self.key_variable.clone());
        for (_, value) in &self.headers {
            shellexpand::env_with_context_no_errors(value.expose(), |name| {
                names.push(name.to_owned());
                None::<&str>
            });
        }
        // These variables describe the user and are no secret, and commands need them.
        names.retain(|name| !["USER", "LOGNAME", "HOME", "HOSTNAME", "PWD"].contains(&name.as_str()));
        names
    }
}

impl Tuning {
    pub fn or(self, other: Self) -> Self {
        Self {
            window: self.window.or(other.window),
            max_output_tokens: self.max_output_tokens.or(other.max_output_tokens),
            reasoning: self.reasoning.or(other.reasoning),
            extra_body: self.extra_body.or(other.extra_body),
            prices: self.prices.or(other.prices),
            timeout_seconds: self.timeout_seconds.or(other.timeout_seconds),
            max_retries: self.max_retries.or(other.max_retries),
        }
    }
}
