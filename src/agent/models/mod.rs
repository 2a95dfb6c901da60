//! This module tracks which model is in use, and keeps the connections to the models that have been used.

pub mod backoff;
pub mod side_jobs;
pub mod usage;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::api::Usage;
use crate::config::{Catalog, Model, Prices};
use crate::providers::{self, Learned, Provider, ProviderError, Replay};
use crate::sys::Shared;
use crate::sys::{Secrets, blocking};

const MAX_CONNECTIONS: usize = 8;

#[derive(Default)]
pub struct Models {
    state: Shared<Mutex<State>>,
    choice: Mutex<ModelChoice>,
    secrets: Secrets,
}

/// The model that one conversation or one subagent uses.
#[derive(Clone, Default)]
struct ModelChoice {
    /// The user's choice, which outlasts changes to the settings.
    chosen: Option<String>,
    /// The model in the settings as this conversation last read them, so that no other moves it during a run.
    configured: Option<String>,
    /// The models that have failed in this run, and given way to a fallback.
    failed: Vec<String>,
}

#[derive(Default)]
struct State {
    catalog: Catalog,
    /// The name that was last resolved, and its model. Each turn asks for it several times.
    latest: Option<(Option<String>, Model)>,
    /// Connections are kept for their open sockets and their keys.
    connections: Vec<ModelConnection>,
    /// What each model's server has told or refused. All connections to one model share it.
    learned: HashMap<String, Arc<Learned>>,
}

#[derive(Clone)]
pub struct ModelConnection {
    /// The model that the provider serves. A replay has none.
    pub model: Option<Arc<Model>>,
    pub provider: Arc<dyn Provider>,
    pub learned: Arc<Learned>,
}

impl ModelConnection {
    /// Asks the server what it tells of the model, unless that is known.
    pub async fn survey(&self) {
        if !self.learned.is_surveyed() {
            self.learned.note_survey(Some(self.provider.survey().await));
        }
    }

    /// Asks again for the window of a server that the user runs, as they may have restarted it with another.
    pub async fn refresh_window(&self) {
        if self.learned.served_window().is_some_and(|window| window.remedy.is_some()) {
            let served = self.provider.survey().await;
            // A model that is not loaded has no window until the next request has loaded it.
            self.learned.note_survey(served.window.is_some().then_some(served));
        }
    }

    /// Returns the dollars that a request has cost. The user's own prices come before what the server says.
    pub fn cost_of(&self, usage: Usage, reported: Option<f64>) -> Option<f64> {
        let at = |prices: Option<Prices>| prices.map(|prices| usage::cost(usage, prices));
        at(self.model.as_ref()?.prices).or(reported).or_else(|| at(self.learned.listed_prices()))
    }
}

impl Models {
    /// Returns the models for a subagent. With no name, the subagent keeps to the model that is in use now.
    pub fn for_subagent(&self, name: Option<String>) -> Self {
        let catalog = &self.state.lock().catalog;
        let name = match name {
            Some(name) if name == "fast" => catalog.fast.clone(),
            // Qwen Code writes the kind of server before the id.
            Some(name) if !catalog.names().contains(&&*name) => {
                let id =
                    name.split_once(':').filter(|(kind, _)| ["openai", "anthropic", "gemini"].contains(kind));
                Some(id.map_or(&*name, |(_, id)| id).to_owned())
            }
            name => name,
        };
        let chosen = name.or_else(|| self.choice.lock().name_in_use(catalog));
        let choice = ModelChoice { chosen, ..ModelChoice::default() }.into();
        Self { state: self.state.clone(), choice, secrets: self.secrets.clone() }
    }

    /// Returns the models for another conversation, which starts with the same choice.
    pub fn sibling(&self) -> Self {
        let choice = ModelChoice { failed: Vec::new(), ..self.choice.lock().clone() }.into();
        Self { state: self.state.clone(), choice, secrets: self.secrets.clone() }
    }

    pub fn set_catalog(&self, catalog: Catalog) {
        for key in catalog.keys() {
            self.secrets.add(&key);
        }
        let mut state = self.state.lock();
        state.catalog = catalog;
        state.latest = None;
    }

    /// Returns every key that is known so far.
    pub fn secrets(&self) -> Secrets {
        for open in &self.state.lock().connections {
            self.secrets.add_all(&open.provider.secrets());
        }
        self.secrets.clone()
    }

    pub fn follow_settings(&self) {
        let configured = self.state.lock().catalog.chosen().map(str::to_owned);
        self.choice.lock().configured = configured;
    }

    pub fn has_fast_model(&self) -> bool {
        self.state.lock().catalog.fast.is_some()
    }

    pub fn learned(&self, model: &Model) -> Arc<Learned> {
        self.state.lock().learned.entry(model.signer()).or_default().clone()
    }

    pub fn usable_window(&self, model: &Model) -> u64 {
        self.learned(model).window_of(model)
    }

    pub fn names(&self) -> Vec<String> {
        self.state.lock().catalog.names().into_iter().map(str::to_owned).collect()
    }

    /// Forgets which models have failed, so that the next run starts with the user's own model again.
    pub fn forget_failures(&self) {
        self.choice.lock().failed.clear();
    }

    /// Returns the model that the next request goes to, or `None` for a replay. An error is a line for the user.
    pub fn current(&self) -> Result<Option<Model>, String> {
        let mut state = self.state.lock();
        if state.catalog.replay.is_some() {
            return Ok(None);
        }
        let name = self.choice.lock().name_in_use(&state.catalog);
        if state.latest.as_ref().is_none_or(|(latest, _)| *latest != name) {
            let model = state.catalog.resolve(name.as_deref())?;
            state.latest = Some((name, model));
        }
        Ok(state.latest.as_ref().map(|(_, model)| model.clone()))
    }

    /// Returns the model that each run starts with, which is the one in use unless that is a fallback.
    pub fn chosen(&self) -> Option<Model> {
        if self.choice.lock().failed.is_empty() {
            return self.current().ok().flatten();
        }
        self.state.lock().catalog.resolve(self.choice.lock().first_name()).ok()
    }

    /// Chooses a stored conversation's model again, if its name still leads to the same server. If it does
    /// not, this chooses the configured model, and returns false.
    pub fn restore(&self, name: &str, server: Option<&str>) -> bool {
        let catalog = &self.state.lock().catalog;
        let is_same = catalog.resolve(Some(name)).is_ok_and(|model| Some(&*server_of(&model)) == server);
        self.choice.lock().chosen = (is_same && catalog.chosen() != Some(name)).then(|| name.to_owned());
        is_same
    }

    /// Chooses the named model, or with no name the next in the settings. A model that cannot be used is not chosen.
    pub fn choose(&self, name: Option<String>) -> Result<Model, String> {
        let state = self.state.lock();
        let mut choice = self.choice.lock();
        let names = state.catalog.names();
        let model = match name {
            Some(name) => {
                let known = names.iter().filter(|known| known.eq_ignore_ascii_case(&name));
                // An exact match wins over one that differs in letter case.
                let best = known.max_by_key(|known| **known == name).copied();
                if best.is_none() && name.contains(char::is_whitespace) {
                    return Err("A model's name is one word. Send the prompt by itself.".to_owned());
                }
                state.catalog.resolve(Some(best.unwrap_or(name.as_str())))?
            }
            None => {
                let current = choice.name_in_use(&state.catalog);
                let current = current.as_deref();
                let after = names.iter().position(|&name| Some(name) == current).map_or(0, |at| at + 1);
                let others =
                    names[after..].iter().chain(&names[..after]).filter(|&&name| Some(name) != current);
                let tried: Vec<_> = others.map(|name| state.catalog.resolve(Some(name))).collect();
                // This takes the first model that can be used, or else the first error.
                tried.into_iter().min_by_key(Result::is_err).ok_or(
                    "There is no other model. Give emend.model a name from emend.models, or add [models.NAME] to config.toml.",
                )??
            }
        };
        choice.chosen = Some(model.name.clone());
        choice.failed.clear();
        Ok(model)
    }

    /// Gives up on `model` for the rest of the run. Returns the name that takes its place, if one does.
    pub fn fall_back(&self, model: &str) -> Option<String> {
        let state = self.state.lock();
        let mut choice = self.choice.lock();
        choice.failed.push(model.to_owned());
        choice.name_in_use(&state.catalog).filter(|next| !choice.failed.contains(next))
    }

    pub async fn connect(&self) -> Result<ModelConnection, ProviderError> {
        let Some(model) = self.current().map_err(ProviderError::Setup)? else {
            let script = self.state.lock().catalog.replay.clone().unwrap_or_default();
            return Ok(ModelConnection {
                model: None,
                provider: Arc::new(blocking::run(move || Replay::load(&script)).await?),
                learned: Arc::default(),
            });
        };
        self.connect_to(model).await
    }

    /// Returns the named model, or else the fast one, or else the one in use.
    pub fn for_side_job(&self, name: Option<&str>) -> Result<Model, String> {
        let state = self.state.lock();
        let in_use = self.choice.lock().name_in_use(&state.catalog);
        state.catalog.resolve(name.or(state.catalog.fast.as_deref()).or(in_use.as_deref()))
    }

    pub async fn connect_to(&self, model: Model) -> Result<ModelConnection, ProviderError> {
        let model = Arc::new(model);
        if let Some(open) =
            self.state.lock().connections.iter().find(|open| open.model.as_ref() == Some(&model))
        {
            return Ok(open.clone());
        }
        let learned = self.learned(&model);
        let (wanted, shared) = (model.clone(), learned.clone());
        let connection = ModelConnection {
            provider: blocking::run(move || providers::connect(&wanted, shared)).await?,
            learned,
            model: Some(model),
        };
        let connections = &mut self.state.lock().connections;
        connections.truncate(MAX_CONNECTIONS - 1);
        connections.insert(0, connection.clone());
        Ok(connection)
    }
}

impl ModelChoice {
    fn first_name(&self) -> Option<&str> {
        self.chosen.as_deref().or(self.configured.as_deref())
    }

    fn name_in_use(&self, catalog: &Catalog) -> Option<String> {
        let first = self.first_name().or(catalog.chosen())?;
        let fallbacks = catalog.fallbacks.iter().map(String::as_str);
        let usable = fallbacks.filter(|name| catalog.resolve(Some(name)).is_ok());
        let mut candidates = std::iter::once(first).chain(usable);
        let working = candidates.find(|name| self.failed.iter().all(|failed| failed != name));
        Some(working.unwrap_or(first).to_owned())
    }
}

/// Returns the origin of the model's address, which holds no key.
pub fn server_of(model: &Model) -> String {
    model.base_url.origin().ascii_serialization()
}
