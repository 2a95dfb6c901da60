//! Putting the settings into force, and asking whether to trust a project's own.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::Services;
use crate::blocking;
use crate::config::{Settings, Sources};
use crate::permissions::{self, Grants};
use crate::protocol::text::printable;
use crate::protocol::{Choice, Level, Question, Verdict};
use crate::tools::ToolContext;
use crate::workspace::Seen;

pub struct Setup {
    sources: Sources,
    settings: watch::Sender<Settings>,
    /// The fingerprint of the project's settings, if the user would not trust them.
    declined: Mutex<Option<String>>,
}

impl Setup {
    pub fn new(sources: Sources, settings: watch::Sender<Settings>) -> Self {
        Self { sources, settings, declined: Mutex::default() }
    }

    /// As they were last read.
    pub fn settings(&self) -> watch::Ref<'_, Settings> {
        self.settings.borrow()
    }
}

impl Services {
    pub(super) async fn load_settings(&self) -> Settings {
        let (sources, gate) = (self.setup.sources.clone(), Arc::clone(&self.gate));
        let settings = blocking::run(move || {
            let settings = permissions::load_settings(&sources);
            gate.configure(settings.mode, settings.permissions.clone());
            settings
        })
        .await;
        let before = self.setup.settings.send_replace(settings.clone());
        self.models.set_catalog(settings.models.clone());
        self.hooks.configure(
            settings.hooks.clone(),
            self.setup.sources.project.clone(),
            settings.models.secret_variables(),
        );
        for problem in settings.problems.iter().filter(|problem| !before.problems.contains(problem)) {
            self.notify(Level::Warning, problem).await;
        }
        settings
    }

    pub(super) fn tool_context(
        &self,
        settings: &Settings,
        seen: Arc<Seen>,
        cancel: CancellationToken,
    ) -> ToolContext {
        ToolContext {
            workspace: self.workspace.clone(),
            gate: self.gate.clone(),
            journal: self.journal.clone(),
            secret_variables: settings.models.secret_variables(),
            sandbox: settings.sandbox.clone(),
            prefers_unsaved_text: settings.runs_on_unsaved_text,
            diagnostics_wait: settings.diagnostics_wait,
            overlay: None,
            seen,
            cancel,
        }
    }

    /// The settings for a run, once the user has had their say. `None` if it is cancelled first.
    pub(super) async fn settings_for_run(&self, cancel: &CancellationToken) -> Option<Settings> {
        let settings = self.load_settings().await;
        let Some(fingerprint) =
            settings.withheld.fingerprint().filter(|new| self.setup.declined.lock().as_ref() != Some(new))
        else {
            return Some(settings);
        };
        let choice =
            |label, sentence: &str, verdict| Choice { label, sentence: sentence.to_owned(), verdict };
        let question = Question {
            title: "Trust this project's own settings".to_owned(),
            detail: printable(&settings.withheld.to_string()),
            choices: vec![
                choice("Allow", "Allow this project's settings, until they change", Verdict::Allow),
                choice("Reject", "Reject them, and go on without", Verdict::Reject { reason: None }),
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
        let grants = Grants::of(&self.setup.sources.project);
        if let Err(error) = blocking::run(move || grants.trust(Some(&fingerprint))).await {
            self.notify(Level::Warning, &format!("The project is still not trusted. {error}")).await;
        }
        Some(self.load_settings().await)
    }
}
