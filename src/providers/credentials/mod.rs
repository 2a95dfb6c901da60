//! This module gets a model's key from a variable, from a command, or from a login.

mod browser_login;
mod command;
mod device_login;
mod oauth;
mod token_file;

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::Mutex;

use super::errors::ProviderError;
use crate::config::{KeySource, Model, variable};
use crate::sys::{Secret, Secrets, looks_secret};
pub use browser_login::BrowserLogin;
pub use device_login::DeviceLogin;
pub use token_file::token_file;

type PrintedKey = Arc<Mutex<Option<Secret>>>;

/// The keys that commands have printed, by command line. A command may ask for a fingerprint or a passphrase, so it
/// runs as seldom as possible.
static PRINTED_KEYS: parking_lot::Mutex<BTreeMap<String, PrintedKey>> =
    parking_lot::Mutex::new(BTreeMap::new());

pub struct Credentials {
    model: Arc<Model>,
    printed_key: PrintedKey,
    pub secrets: Secrets,
}

impl Credentials {
    pub fn new(model: &Arc<Model>) -> Self {
        let printed_key = match &model.key {
            KeySource::Command(line) => PRINTED_KEYS.lock().entry(line.clone()).or_default().clone(),
            _ => PrintedKey::default(),
        };
        Self { model: model.clone(), printed_key, secrets: secrets_of(model) }
    }

    /// Returns the model's key, or `None` if it needs none. `refused` is a key that the server has just rejected.
    pub async fn key(&self, refused: Option<&Secret>) -> Result<Option<Secret>, ProviderError> {
        let (origin, key) = match &self.model.key {
            KeySource::Missing(_) => return Ok(None),
            KeySource::Given(place, key) => (place.as_str(), key.clone()),
            KeySource::Login(service) => {
                ("The login's token", oauth::access_token(&self.model, service, refused).await?)
            }
            KeySource::Command(line) => {
                let mut printed = self.printed_key.lock().await;
                let key = match printed.take().filter(|known| Some(known) != refused) {
                    Some(known) => known,
                    None => command::run(line, &self.model).await?,
                };
                ("What keyCommand prints", printed.insert(key).clone())
            }
        };
        self.secrets.add(key.expose());
        if !key.expose().bytes().all(|byte| byte.is_ascii_graphic()) {
            self.printed_key.lock().await.take();
            return Err(ProviderError::Setup(format!(
                "{origin} holds characters that no key has. Copy the key again."
            )));
        }
        Ok(Some(key))
    }
}

/// Returns the keys in a model's settings, which are known before any request.
pub fn secrets_of(model: &Model) -> Secrets {
    let secrets = Secrets::default();
    if let KeySource::Given(_, key) = &model.key {
        secrets.add(key.expose());
    }
    // A header may hold the name of the project, which is all over a conversation.
    let may_be_key = |(name, value): &&(String, Secret)| {
        let value = value.expose();
        looks_secret(name)
            || (value.contains(char::is_numeric)
                && value.contains(char::is_alphabetic)
                && !value.contains("://"))
    };
    let headers =
        model.headers.iter().filter(may_be_key).flat_map(|(_, value)| value.expose().split_whitespace());
    for word in headers.chain(model.base_url.password()) {
        secrets.add(word);
    }
    let query = model.base_url.query_pairs().filter(|(name, _)| !name.contains("version"));
    for (_, value) in query {
        secrets.add(&value);
    }
    let others = model.secret_variables.iter().filter_map(|name| variable(name));
    for key in others {
        secrets.add(&key);
    }
    secrets
}
