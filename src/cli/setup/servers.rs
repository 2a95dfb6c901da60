//! This module finds the servers that the user could use: those that they have a key for, and those on this machine.

use std::time::Duration;

use futures::future::join_all;
use tokio::time::timeout;

use crate::config::{CHATGPT, Catalog, DIALECTS, Dialect, Model};
use crate::providers;

const LOCAL_TIME: Duration = Duration::from_secs(2);
/// A model needs some name before its server can be asked for the real ones.
const ANY_NAME: &str = "any";

#[derive(Clone)]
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
        catalog.resolve_table(&self.table(ANY_NAME))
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
        (!names.is_empty()).then_some(server)
    };
    let local = DIALECTS.iter().filter(|dialect| !dialect.is_hosted());
    found.extend(join_all(local.map(answering)).await.into_iter().flatten());
    found.push(Server::of(&CHATGPT, "by signing in with your ChatGPT plan"));
    found
}
