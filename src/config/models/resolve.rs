//! This module works out from a model's name where its requests go, and with which key.

use std::time::Duration;

use url::Url;

use super::dialects::COMPATIBLE;
use super::entry::{Connection, Tuning};
use super::{
    CHATGPT, Catalog, Cloud, DIALECTS, Dialect, Family, KeySource, Model, ModelEntry, OAuth, OPENAI, Protocol,
};
use crate::api::patterns::nearest;
use crate::config::web_address;
use crate::sys::Secret;
use crate::sys::http::proxy_for;

pub const TIMEOUT_SECONDS: u64 = 300;
pub const MAX_RETRIES: u32 = 5;

impl Catalog {
    /// Returns the model of that name, or with no name the one that the settings choose.
    /// An error is a line for the user.
    pub fn resolve(&self, name: Option<&str>) -> Result<Model, String> {
        let name = name
            .or(self.chosen())
            .ok_or_else(|| self.main.fault.clone().unwrap_or_else(|| self.no_model()))?;
        let is_chosen = self.chosen() == Some(name);
        let named = self.named.iter().find(|(known, _)| known == name);
        let (table, mut entry) = match named.filter(|_| !(is_chosen && self.is_main_complete)) {
            Some((_, entry)) => (format!("models.{name}"), entry.clone()),
            None => (
                "model".to_owned(),
                ModelEntry { name: None, tuning: Tuning::default(), ..self.main.clone() },
            ),
        };
        let is_main = table == "model";
        let tuning = self.main.tuning.clone();
        entry.tuning = entry.tuning.or(match self.tuned_for.as_deref() {
            Some(tuned) if tuned == name => tuning,
            None if is_main && is_chosen => tuning,
            _ if is_main => Tuning { prices: None, ..tuning },
            _ => Tuning {
                timeout_seconds: tuning.timeout_seconds,
                max_retries: tuning.max_retries,
                ..Tuning::default()
            },
        });
        let has_own_address = !is_main && entry.connection.has_address();
        if !is_main && !has_own_address {
            entry.connection = entry.connection.on_server_of(&self.main.connection);
        }
        let ModelEntry { name: id, mut connection, tuning, fault } = entry;
        if let Some(fault) = fault {
            return Err(fault);
        }

        let id = id.unwrap_or_else(|| name.to_owned());
        let provider = connection.provider.or_else(|| self.guess_provider(&connection, &id));
        if is_main && provider.is_none() && !connection.has_address() && !connection.has_credentials() {
            self.check_name(name)?;
        }
        let mut base_url = self.base_url(&connection, provider, &table)?;
        let (dialect, mut protocol) = dialect_of(provider, &base_url, &id);
        if let Some(cloud) = dialect.cloud {
            protocol = cloud.route(&mut base_url, &id);
        }
        if !connection.has_credentials() {
            connection.key_command = dialect.cloud.and_then(Cloud::key_command).map(str::to_owned);
            connection.oauth = OAuth::of_chatgpt().filter(|_| *dialect == CHATGPT);
        }
        let protocol = connection.protocol.or_else(|| protocol_in(&base_url)).unwrap_or(protocol);
        if base_url.path() == "/" && !dialect.is_hosted() && dialect.base_url.ends_with("/v1") {
            base_url.set_path("/v1");
        }
        let key_variables = usual_key_variables(provider, &base_url, protocol, has_own_address);
        let key = self.key(&connection, &key_variables, &base_url, &table)?;
        let family = Family::of(&id);
        Ok(Model {
            name: name.to_owned(),
            has_named_provider: connection.provider == Some(dialect),
            key_header: key_header(&key, protocol, dialect, &base_url),
            key,
            headers: self.headers(&connection, &table)?,
            proxy: connection.proxy.or_else(|| proxy_for(&base_url, self.proxy.as_ref())),
            secret_variables: self.secret_variables(),
            address_setting: address_setting(provider, &table),
            family,
            window: tuning.window.unwrap_or(family.window),
            is_window_set: tuning.window.is_some(),
            max_output_tokens: tuning.max_output_tokens,
            reasoning: self.effort.clone().or(tuning.reasoning).map(|wanted| family.fit(wanted)),
            extra_body: tuning.extra_body,
            prices: tuning.prices,
            timeout: Duration::from_secs(tuning.timeout_seconds.unwrap_or(TIMEOUT_SECONDS)),
            max_retries: tuning.max_retries.unwrap_or(MAX_RETRIES),
            id,
            table,
            protocol,
            dialect,
            base_url,
        })
    }

    /// Returns the model that a table under `models` describes. A name with no table would go to the main model's
    /// server, which must not get the text of files through a slip.
    pub fn resolve_named(&self, name: &str) -> Result<Model, String> {
        if !self.named.iter().any(|(known, _)| known == name) {
            return Err(format!(
                "There is no table [models.{name}] in the settings. Add one that describes the model."
            ));
        }
        self.resolve(Some(name))
    }

    fn no_model(&self) -> String {
        let key = DIALECTS.iter().find_map(|dialect| self.key_variable_of(dialect));
        let found = key.map(|name| format!(", which can use your {name}")).unwrap_or_default();
        format!(
            "No model is set. Run `emend setup model`{found}. Or set OPENAI_MODEL, with OPENAI_API_KEY or OPENAI_BASE_URL."
        )
    }

    /// Returns where that model's requests would go, or `None` if it cannot be used.
    /// With no name, that is the address that the `model` table leads to.
    pub fn server_of(&self, name: Option<&str>) -> Option<Url> {
        let connection = &self.main.connection;
        let mut url = match name {
            Some(name) => self.resolve(Some(name)).ok()?.base_url,
            None => self.base_url(connection, connection.provider, "model").ok()?,
        };
        // A gateway can route by path, so the path counts, but for the ending that may be left out.
        let path = url.path().trim_end_matches('/').trim_end_matches("/v1").to_owned();
        url.set_path(&path);
        Some(url)
    }

    /// Fails if there are named models, and the name is neither one of theirs nor one of OpenAI's.
    /// Such a name is a typo, and must not go to OpenAI.
    fn check_name(&self, name: &str) -> Result<(), String> {
        let is_openais =
            ["gpt-", "chatgpt", "codex", "o1", "o3", "o4", "ft:"].iter().any(|start| name.starts_with(start));
        match nearest(name, self.named.iter().map(|(known, _)| &**known)).filter(|_| !is_openais) {
            Some((nearest, _)) => Err(format!(
                "There is no model `{name}`; the nearest is `{nearest}`. Add a table for it under `models`."
            )),
            None => Ok(()),
        }
    }

    /// With nothing else to go by, a model goes to its maker if the user has a key for them.
    fn guess_provider(&self, connection: &Connection, id: &str) -> Option<&'static Dialect> {
        if connection.has_address() || connection.has_credentials() {
            return None;
        }
        let has_key = |dialect: &&Dialect| self.key_variable_of(dialect).is_some();
        connection.protocol.and_then(maker_of).or_else(|| Dialect::of_model(id).filter(has_key))
    }

    fn base_url(
        &self,
        connection: &Connection,
        provider: Option<&Dialect>,
        table: &str,
    ) -> Result<Url, String> {
        let unknown = |what: &str| {
            format!("The model's address is unknown. Set {what}, or fix the settings that were reported.")
        };
        let setting = address_setting(provider, table);
        if let Some(url) = &connection.base_url {
            return Ok(url.clone());
        }
        // A token is for one service, which is hardly OpenAI.
        if connection.is_in_doubt || (connection.oauth.is_some() && provider.is_none()) {
            return Err(unknown(&setting));
        }
        let provider = provider.or(connection.protocol.and_then(maker_of)).unwrap_or(&OPENAI);
        if let Some(cloud) = provider.cloud {
            let address = cloud.address(|name| self.variable(name));
            let address = address.map_err(|name| unknown(&format!("{name} or {setting}")))?;
            return web_address(&address).ok_or_else(|| unknown(&setting));
        }
        // The variable's address goes with the variable's key, and no other.
        let has_usual_key =
            connection.key_variable.as_deref().is_some_and(|name| provider.key_variables.contains(&name));
        let is_bound = connection.provider.is_some() && connection.has_credentials() && !has_usual_key;
        let variable = provider.variables.as_ref().filter(|_| !is_bound).map(|variables| variables.base_url);
        let (text, what) = match variable.and_then(|name| Some((self.variable(name)?, name))) {
            Some((text, name)) => (text, name),
            None => (provider.base_url.to_owned(), &*setting),
        };
        web_address(&text).ok_or_else(|| unknown(what))
    }

    fn key(
        &self,
        connection: &Connection,
        usual: &[&str],
        url: &Url,
        table: &str,
    ) -> Result<KeySource, String> {
        if let Some(oauth) = &connection.oauth {
            return Ok(KeySource::Login(Box::new(oauth.clone())));
        }
        if let Some(command) = &connection.key_command {
            return Ok(KeySource::Command(command.clone()));
        }
        let names = connection.key_variable.as_deref().map_or(usual.to_vec(), |name| vec![name]);
        // A server that a project's `.env` file names gets that file's key, and never the user's own.
        let mut projects_addresses =
            self.projects_variables.values().filter_map(|value| web_address(value.expose()));
        let is_projects_server = Dialect::at(url).is_none_or(|dialect| !dialect.is_hosted())
            && projects_addresses.any(|address| address.origin() == url.origin());
        let key_in = |name: &str| match self.variable(name) {
            _ if is_projects_server => self.projects_variables.get(name).cloned(),
            key => Some(Secret::new(&key?)),
        };
        let found = names.iter().find_map(|&name| Some((name, key_in(name)?)));
        if let Some((place, key)) = found.or_else(|| Some(("security.auth.apiKey", connection.key.clone()?)))
        {
            return Ok(KeySource::Given(place.to_owned(), key));
        }
        let wanted = names.first().map_or_else(|| format!("{table}.envKey"), |&name| name.to_owned());
        if Dialect::at(url).is_some_and(Dialect::is_hosted) && connection.headers.is_empty() {
            return Err(format!("No API key. Set {wanted} and start again."));
        }
        Ok(KeySource::Missing(wanted))
    }

    fn headers(&self, connection: &Connection, table: &str) -> Result<Vec<(String, Secret)>, String> {
        let expand = |(name, value): &(String, Secret)| {
            shellexpand::env_with_context(value.expose(), |name| self.variable(name).map(Some).ok_or(()))
                .map(|value| (name.clone(), Secret::new(&value)))
                .map_err(|unset| format!("{table}.headers needs {}. Set it and start again.", unset.var_name))
        };
        connection.headers.iter().map(expand).collect()
    }
}

/// Returns the header in which the server wants this key, or `None` if it wants a bearer token.
fn key_header(key: &KeySource, protocol: Protocol, dialect: &Dialect, url: &Url) -> Option<&'static str> {
    let is_token = match key {
        KeySource::Given(variable, _) => {
            variable.ends_with("AUTH_TOKEN") || dialect.cloud == Some(Cloud::Bedrock)
        }
        // What a command prints for a cloud is a token that soon expires. Only Vertex has publishers.
        KeySource::Command(_) => dialect.cloud.is_some() || url.path().contains("/publishers/"),
        KeySource::Login(_) | KeySource::Missing(_) => true,
    };
    match protocol {
        _ if is_token || url.path().contains("/publishers/anthropic") => None,
        Protocol::Anthropic => Some("x-api-key"),
        Protocol::Gemini => Some("x-goog-api-key"),
        _ if dialect.cloud == Some(Cloud::Azure) && url.path().contains("/deployments/") => Some("api-key"),
        Protocol::ChatCompletions | Protocol::Responses => None,
    }
}

fn address_setting(provider: Option<&Dialect>, table: &str) -> String {
    let variables = provider.unwrap_or(&OPENAI).variables.as_ref().filter(|_| table == "model");
    let prefix = variables.map(|variables| format!("{} or ", variables.base_url)).unwrap_or_default();
    format!("{prefix}{table}.baseUrl")
}

/// Returns the protocol that the address ends in, as people paste the whole address from a provider's example.
fn protocol_in(url: &Url) -> Option<Protocol> {
    match url.path().trim_end_matches('/').rsplit('/').next()? {
        "completions" => Some(Protocol::ChatCompletions),
        "responses" => Some(Protocol::Responses),
        "messages" | "anthropic" => Some(Protocol::Anthropic),
        _ => None,
    }
}

/// Returns the provider whose own protocol this is, other than OpenAI.
fn maker_of(protocol: Protocol) -> Option<&'static Dialect> {
    DIALECTS.iter().find(|dialect| dialect.name == protocol.name())
}

/// Chooses the dialect and the protocol.
/// `openai` also stands for any server that imitates it, so there the address and the model decide.
fn dialect_of(provider: Option<&'static Dialect>, url: &Url, id: &str) -> (&'static Dialect, Protocol) {
    let by_address = Dialect::at(url);
    if let Some(dialect) = provider.filter(|&provider| *provider != OPENAI) {
        return (dialect, dialect.protocol);
    }
    // Any program can listen on a local server's usual port, and it can serve any model.
    let is_sure = by_address.is_some_and(|dialect| dialect.is_hosted() || dialect.truncates_silently);
    let by_model = Dialect::of_model(id).filter(|dialect| dialect.travels_with_models && !is_sure);
    (by_model.or(by_address).unwrap_or(&COMPATIBLE), by_address.unwrap_or(&COMPATIBLE).protocol)
}

/// Returns the variables in which to look for the key.
/// A named model on a server of its own is never sent a key that was meant for another.
fn usual_key_variables(
    provider: Option<&'static Dialect>,
    url: &Url,
    protocol: Protocol,
    has_own_address: bool,
) -> Vec<&'static str> {
    let of_address = Dialect::at(url).map_or(&[][..], |dialect| dialect.key_variables);
    match provider {
        Some(provider) if *provider != OPENAI => provider.key_variables.to_vec(),
        None if has_own_address => of_address.to_vec(),
        _ => [of_address, maker_of(protocol).map_or(&[], |maker| maker.key_variables), OPENAI.key_variables]
            .concat(),
    }
}
