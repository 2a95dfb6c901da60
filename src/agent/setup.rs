//! Putting the settings into force, and asking whether to trust a project's own.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::{Caller, Services};
use crate::blocking;
use crate::config::{Settings, Sources, looks_secret};
use crate::context::Knowledge;
use crate::mcp::{Hosted, Surroundings};
use crate::permissions::{self, Grants};
use crate::protocol::text::printable;
use crate::protocol::{Choice, Level, Question, Verdict};
use crate::tools::ToolContext;
use crate::workspace::{Seen, real_path};

pub struct Setup {
    sources: Mutex<Sources>,
    host: mpsc::Sender<Hosted>,
    settings: watch::Sender<Settings>,
    /// The fingerprint of the project's settings, if the user would not trust them.
    declined: Mutex<Option<String>>,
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

impl Services {
    pub(super) async fn load_settings(&self) -> Settings {
        let (sources, gate) = (self.setup.sources.lock().clone(), Arc::clone(&self.gate));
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
            self.setup.project(),
            settings.models.secret_variables(),
        );
        for problem in settings.problems.iter().filter(|problem| !before.problems.contains(problem)) {
            self.notify(Level::Warning, problem).await;
        }
        settings
    }

    pub(super) async fn configure(&self, keys: Map<String, Value>) -> Result<String, String> {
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

    /// For a conversation's run: reads the user's files afresh, and starts the servers that are not running.
    async fn gather(&self, settings: &Settings, output_folder: PathBuf) -> Arc<Knowledge> {
        let secrets = self.models.secrets();
        settings.external.secrets.iter().for_each(|secret| secrets.add(secret.expose()));
        let more_variables = settings.models.spare_variables();
        more_variables
            .iter()
            .filter(|(name, _)| looks_secret(name))
            .for_each(|(_, key)| secrets.add(key.expose()));
        let surroundings = Surroundings {
            project: self.workspace.roots.first(),
            secret_variables: settings.models.secret_variables(),
            secrets,
            more_variables,
            host: self.setup.host.clone(),
        };
        self.hub.configure(settings.external.servers(), &surroundings);

        let knowledge = self.load_knowledge(Knowledge::load).await;
        self.report_problems(&knowledge.problems).await;
        let skills = knowledge.skills.iter().filter(|skill| skill.is_users).map(|skill| skill.folder.clone());
        let (folders, gate): (Vec<_>, _) = (skills.chain([output_folder]).collect(), self.gate.clone());
        blocking::run(move || gate.open_for_reading(folders.iter().flat_map(|folder| real_path(folder))))
            .await;
        knowledge
    }

    pub async fn tool_context(
        self: &Arc<Self>,
        settings: &Arc<Settings>,
        seen: Arc<Seen>,
        cancel: CancellationToken,
    ) -> ToolContext {
        let root = self.root();
        let stored = self.shelf.output_folder(&root.id).filter(|_| root.is_stored());
        let output_folder = stored.unwrap_or_else(|| root.storage.scratch_folder.clone());
        let knowledge = match &self.lineage {
            Some(lineage) => lineage.knowledge.clone(),
            None => self.gather(settings, output_folder.clone()).await,
        };
        let (secrets, secret_variables) = (self.models.secrets(), settings.models.secret_variables());
        let (services, history) = (self.clone(), Mutex::default());
        ToolContext {
            caller: Arc::new(Caller {
                services,
                settings: settings.clone(),
                knowledge: knowledge.clone(),
                history,
            }),
            workspace: self.workspace.clone(),
            gate: self.gate.clone(),
            journal: self.journal.clone(),
            toolbox: self.toolbox.clone(),
            hub: self.hub.clone(),
            external: Arc::new(settings.external.clone()),
            tasks: self.tasks.clone(),
            sandbox: settings.sandbox.clone(),
            prefers_unsaved_text: settings.runs_on_unsaved_text,
            diagnostics_wait: settings.diagnostics_wait,
            overlay: None,
            knowledge,
            output_folder,
            secrets,
            secret_variables,
            seen,
            cancel,
        }
    }

    /// The settings for a run, once the user has had their say. `None` if it is cancelled first.
    pub(super) async fn settings_for_run(&self, cancel: &CancellationToken) -> Option<Arc<Settings>> {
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
        let choice = |label: &str, sentence: &str, verdict| Choice {
            label: label.to_owned(),
            sentence: sentence.to_owned(),
            verdict,
        };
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
        let grants = Grants::of(&self.setup.project());
        if let Err(error) = blocking::run(move || grants.trust(Some(&fingerprint))).await {
            self.notify(Level::Warning, &format!("The project is still not trusted. {error}")).await;
        }
        Some(self.load_settings().await)
    }
}
