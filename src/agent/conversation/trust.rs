//! This module reads the settings for a run, and asks whether to trust the project's own.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::Conversation;
use crate::api::{Choice, Details, Level, Question, Verdict};
use crate::config::Settings;
use crate::permissions::Grants;
use crate::sys::blocking;

impl Conversation {
    /// Reads the settings again, and tells the user of the problems that are new.
    pub(in crate::agent) async fn reload_settings(&self) -> Settings {
        let settings = self.runtime.reload_settings().await;
        self.gate.set_configured_mode(settings.mode);
        self.models.follow_settings();
        let known =
            std::mem::replace(&mut self.front_end.told.lock().settings_problems, settings.problems.clone());
        for problem in settings.problems.iter().filter(|problem| !known.contains(problem)) {
            self.notify(Level::Warning, problem).await;
        }
        settings
    }

    /// Returns the settings once the user has had their say, or `None` if the run is cancelled first.
    pub async fn settings_for_run(&self, cancel: &CancellationToken) -> Option<Arc<Settings>> {
        if self.parent.is_some() {
            // A subagent may be woken long after its start, so it takes the settings as they were last read.
            return Some(Arc::new(self.runtime.settings().clone()));
        }
        self.trusted_settings(cancel).await.map(Arc::new)
    }

    async fn trusted_settings(&self, cancel: &CancellationToken) -> Option<Settings> {
        let settings = self.reload_settings().await;
        let Some(fingerprint) = settings.withheld.fingerprint() else { return Some(settings) };
        if self.front_end.told.lock().declined_trust.as_ref() == Some(&fingerprint) {
            return Some(settings);
        }
        let question = Question {
            title: "Trust this project's own settings".to_owned(),
            details: Details::of_words(&settings.withheld.to_string()),
            choices: vec![
                Choice::new("Allow", "Allow this project's settings, until they change", Verdict::Allow),
                Choice::new("Reject", "Reject them, and go on without", Verdict::Reject { reason: None }),
            ],
            ..Question::default()
        };
        let verdict = self.ask(question, cancel.cancelled()).await.ok()?;
        if !matches!(verdict, Verdict::Allow | Verdict::AllowAlways) {
            self.front_end.told.lock().declined_trust = Some(fingerprint);
            self.notify(Level::Warning, &settings.withheld.notice()).await;
            return Some(settings);
        }
        let grants = Grants::of(&self.runtime.project());
        if let Err(error) = blocking::run(move || grants.trust(Some(&fingerprint))).await {
            self.notify(Level::Warning, &format!("The project is still not trusted. {error}")).await;
        }
        Some(self.reload_settings().await)
    }
}
