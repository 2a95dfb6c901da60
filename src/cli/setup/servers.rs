//! This module finds the servers that the user could use: those that they have a key for, and those on this machine.

use std::time::Duration;

use futures::future::join_all;
use tokio::time::timeout;
use url::Url;

use crate::config::{CHATGPT, Catalog, DIALECTS, Dialect, Model};
use crate::providers;

const LOCAL_TIME: Duration = Duration::from_secs(2);
/// A model needs some name before its server can be asked for the real ones.
const ANY_NAME: &str = "any";

/// A server with no provider and no address is the one in the settings, with all that they say of it.
#[derive(Clone, Default)]
pub struct Server {
    pub label: String,
    pub provider: Option<String>,
    pub base_url: Option<String>,
}

impl Server {
    /// Returns the keys of the `model` table for a model on this server.
    pub fn table<'a>(&'a self, name: &'a str) -> Vec<(&'static str, &'a str)> {
        let keys = [
            ("provider", self.provider.as_deref()),
            ("baseUrl", self.base_url.as_deref()),
            ("name", Some(name)),
        ];
        keys.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }

    pub fn any_model(&self, catalog: &Catalog) -> Result<Model, String> {
        catalog.with_model(&self.table(ANY_NAME))?.resolve(None)
    }

    pub fn is_the_one_in(&self, catalog: &Catalog) -> bool {
        let address =
            catalog.with_model(&self.table(ANY_NAME)).ok().and_then(|changed| changed.server_of(None));
        // A local server has two names for its host.
        let text = |url: Url| url.as_str().replacen("//localhost", "//127.0.0.1", 1);
        address.is_some() && address.map(text) == catalog.own_server().map(text)
    }

    pub fn is_chatgpt(&self) -> bool {
        self.provider.as_deref() == Some(CHATGPT.name)
    }

    fn of(dialect: &Dialect, how: &str) -> Self {
        Self {
            label: format!("{}, {how}", dialect.name),
            provider: Some(dialect.name.to_owned()),
            base_url: None,
        }
    }
}

/// Returns those that are found, and last ChatGPT, which needs only a login. Nothing is sent off this machine.
pub async fn find(catalog: &Catalog) -> Vec<Server> {
    let mut found = Vec::new();
    // A provider that shares its key with another is that one's second protocol.
    for dialect in DIALECTS.iter().filter(|dialect| dialect.name != "gemini-openai") {
        let address = dialect
            .variables
            .as_ref()
            .map(|names| names.base_url)
            .filter(|name| catalog.variable(name).is_some());
        let names: Vec<&str> = address.into_iter().chain(catalog.key_variable_of(dialect)).collect();
        if !names.is_empty() {
            found.push(Server::of(dialect, &format!("with {}", names.join(" and "))));
        }
    }
    let answering = async |dialect: &Dialect| {
        let server = Server::of(dialect, &format!("at {}", dialect.base_url));
        let names =
            timeout(LOCAL_TIME, providers::list_models(&server.any_model(catalog).ok()?)).await.ok()?.ok()?;
        // Any program can listen on the other ports, but one with no models on Ollama's is Ollama.
        (!names.is_empty() || dialect.truncates_silently).then_some(server)
    };
    let local = DIALECTS.iter().filter(|dialect| !dialect.is_hosted());
    found.extend(join_all(local.map(answering)).await.into_iter().flatten());
    if let Some(address) = catalog.own_server() {
        found.retain(|server| !server.is_the_one_in(catalog));
        let label = format!("{}, which is in use", address.origin().ascii_serialization());
        found.insert(0, Server { label, ..Server::default() });
    }
    found.push(Server::of(&CHATGPT, "by signing in with your ChatGPT plan"));
    found
}
