//! Putting the settings into force, and asking whether to trust a project's own.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::agent::Conversation;
use crate::api::text::printable;
use crate::api::{Choice, Level, Question, Verdict};
use crate::config::{Fingerprint, Settings, Sources};
use crate::mcp::Hosted;
use crate::permissions::{self, Grants};
use crate::sys::blocking;

pub struct Setup {
    sources: Mutex<Sources>,
    pub(in crate::agent) host: mpsc::Sender<Hosted>,
    settings: watch::Sender<Settings>,
    /// The fingerprint of the project's settings, if the user would not trust them.
    declined: Mutex<Option<Fingerprint>>,
}

impl Setup {
    pub fn new(sources: Sources, settings: watch::Sender<Settings>, host: mpsc::Sender<Hosted>) -> Self {
        Self { sources: sources.into(), host, settings, declined: Mutex::default() }
    }

    /// Whose settings and conversations count, even if the work is done in a worktree.
    pub fn project(&self) -> PathBuf {
        self.sources.lock().project.clone()
    }

    /// As they were last read.
    pub fn settings(&self) -> watch::Ref<'_, Settings> {
        self.settings.borrow()
    }
}

impl Conversation {
    pub(in crate::agent) async fn load_settings(&self) -> Settings {
        let (sources, gate) = (self.setup.sources.lock().clone(), Arc::clone(&self.gate));
        let settings = blocking::run(move || {
            let settings = permissions::load_settings(&sources);
            crate::sys::environment::hide(&settings.models.secret_variables());
            gate.configure(settings.mode, settings.permissions.clone());
            settings
        })
        .await;
        let before = self.setup.settings.send_replace(settings.clone());
        self.models.set_catalog(settings.models.clone());
        self.hooks.configure(
            settings.hooks.clone(),
            self.setup.project(),
            settings.models.secret_variables(),
        );
        for problem in settings.problems.iter().filter(|problem| !before.problems.contains(problem)) {
            self.notify(Level::Warning, problem).await;
        }
        settings
    }

    pub(in crate::agent) async fn configure(&self, keys: Map<String, Value>) -> Result<String, String> {
        let mut sources = self.setup.sources.lock().clone();
        keys.into_iter().for_each(|(key, value)| sources.overrides.1[key] = value);
        let tried = sources.clone();
        let mut problems = blocking::run(move || permissions::load_settings(&tried).problems).await;
        problems.retain(|problem| !self.setup.settings().problems.contains(problem));
        if let Some(problem) = problems.first() {
            return Err(problem.trim_start_matches(sources.overrides.0).trim_start_matches(": ").to_owned());
        }
        *self.setup.sources.lock() = sources;
        self.load_settings().await;
        Ok(String::new())
    }

    /// The settings for a run, once the user has had their say. `None` if it is cancelled first.
    pub(in crate::agent) async fn settings_for_run(
        &self,
        cancel: &CancellationToken,
    ) -> Option<Arc<Settings>> {
        match &self.lineage {
            // As they were last read, since it may be woken long after its start.
            Some(_) => Some(Arc::new(self.setup.settings().clone())),
            None => self.trusted_settings(cancel).await.map(Arc::new),
        }
    }

    async fn trusted_settings(&self, cancel: &CancellationToken) -> Option<Settings> {
        let settings = self.load_settings().await;
        let Some(fingerprint) =
            settings.withheld.fingerprint().filter(|new| self.setup.declined.lock().as_ref() != Some(new))
        else {
            return Some(settings);
        };
        let question = Question {
            title: "Trust this project's own settings".to_owned(),
            detail: printable(&settings.withheld.to_string()),
            choices: vec![
                Choice::new("Allow", "Allow this project's settings, until they change", Verdict::Allow),
                Choice::new("Reject", "Reject them, and go on without", Verdict::Reject { reason: None }),
            ],
            ..Question::default()
        };
        if !matches!(
            self.ask(question, cancel.cancelled()).await.ok()?,
            Verdict::Allow | Verdict::AllowAlways
        ) {
            *self.setup.declined.lock() = Some(fingerprint);
            self.notify(Level::Warning, &settings.withheld.notice()).await;
            return Some(settings);
        }
        let grants = Grants::of(&self.setup.project());
        if let Err(error) = blocking::run(move || grants.trust(Some(&fingerprint))).await {
            self.notify(Level::Warning, &format!("The project is still not trusted. {error}")).await;
        }
        Some(self.load_settings().await)
    }
}
