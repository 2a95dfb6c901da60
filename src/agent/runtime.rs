//! What all the conversations of one project share: settings, rules, MCP servers, connections and the store.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::{Notify, mpsc, watch};

use super::models::Models;
use super::overview::{AtWork, Overview};
use super::scheduled_prompts::ScheduledPrompts;
use crate::api::{ActivityKey, ApprovalId, CallId, CommandError};
use crate::checkpoints::Checkpoints;
use crate::config::{Settings, Sources};
use crate::hooks::Hooks;
use crate::language_servers::Pool;
use crate::mcp::{Hosted, Hub, ServerEnvironment};
use crate::permissions::{self, Gate};
use crate::store::ConversationStore;
use crate::sys::{Shared, blocking, environment, looks_secret};
use crate::tools::Toolbox;
use crate::workspace::Workspace;

pub struct Runtime {
    sources: Mutex<Sources>,
    settings: watch::Sender<Settings>,
    pub store: ConversationStore,
    pub scheduled_prompts: ScheduledPrompts,
    pub(super) checkpoints: Arc<Checkpoints>,
    pub(super) hub: Arc<Hub>,
    pub(super) language_servers: Shared<Pool>,
    /// The tools that need no conversation of their own.
    pub(super) toolbox: Toolbox,
    /// This wakes the manager when a server, a background task or a schedule has something to tell.
    pub(super) has_news: Arc<Notify>,
    /// This channel takes the MCP servers that live in the program that started emend.
    pub(super) host: mpsc::Sender<Hosted>,

    /// The project's files, for what is read outside any conversation.
    pub(super) workspace: Arc<Workspace>,
    // A conversation makes siblings of these three, which share their rules, connections and settings.
    pub(super) gate: Gate,
    pub(super) models: Models,
    pub(super) hooks: Hooks,

    pub at_work: AtWork,

    last_activity: AtomicU64,
    last_call: AtomicU64,
    last_approval: AtomicU64,
}

impl Runtime {
    pub(super) fn new(sources: Sources, workspace: Arc<Workspace>, host: mpsc::Sender<Hosted>) -> Self {
        let has_news = Arc::<Notify>::default();
        Self {
            store: ConversationStore::of(&sources.project),
            sources: Mutex::new(sources),
            settings: watch::Sender::default(),
            scheduled_prompts: ScheduledPrompts::new(has_news.clone()),
            checkpoints: Arc::default(),
            at_work: AtWork::default(),
            hub: Arc::new(Hub::new(has_news.clone())),
            language_servers: Shared::default(),
            toolbox: Toolbox::built_in(),
            has_news,
            host,
            gate: Gate::new(workspace.clone()),
            workspace,
            models: Models::default(),
            hooks: Hooks::default(),
            last_activity: AtomicU64::default(),
            last_call: AtomicU64::default(),
            last_approval: AtomicU64::default(),
        }
    }

    /// Returns the folder whose settings and conversations count, even if the work is done in a worktree.
    pub fn project(&self) -> PathBuf {
        self.sources.lock().project.clone()
    }

    /// Returns the settings as they were last read.
    pub fn settings(&self) -> watch::Ref<'_, Settings> {
        self.settings.borrow()
    }

    /// Whether the command line sets this key. That is a choice for now, so it wins over what a conversation stored.
    pub(super) fn has_flag_for(&self, key: &str) -> bool {
        let sources = self.sources.lock();
        sources.has_flags && !sources.overrides.1[key].is_null()
    }

    pub(super) fn watch_settings(&self) -> watch::Receiver<Settings> {
        self.settings.subscribe()
    }

    /// Reads the settings again, and puts them into force.
    pub(super) async fn reload_settings(self: &Arc<Self>) -> Settings {
        let sources = self.sources.lock().clone();
        let runtime = self.clone();
        let settings = blocking::run(move || {
            let settings = permissions::load_settings(&sources);
            environment::hide(&settings.models.secret_variables());
            runtime.gate.configure(settings.mode, settings.permissions.clone());
            settings
        })
        .await;
        self.settings.send_replace(settings.clone());
        self.models.set_catalog(settings.models.clone());
        self.hooks.configure(settings.hooks.clone(), self.project(), settings.models.secret_variables());
        settings
    }

    /// Adds the keys to the front end's overrides, unless one of them causes a new problem.
    pub(super) async fn override_settings(&self, keys: Map<String, Value>) -> Result<(), CommandError> {
        let mut sources = self.sources.lock().clone();
        for (key, value) in keys {
            sources.overrides.1[key] = value;
        }
        let tried = sources.clone();
        let mut problems = blocking::run(move || permissions::load_settings(&tried).problems).await;
        problems.retain(|problem| !self.settings().problems.contains(problem));
        if let Some(problem) = problems.first() {
            let problem = problem.trim_start_matches(sources.overrides.0).trim_start_matches(": ");
            return Err(CommandError::Settings(problem.to_owned()));
        }
        *self.sources.lock() = sources;
        Ok(())
    }

    /// Starts the MCP servers that are not running. They serve every conversation of the project.
    pub(super) fn start_servers(&self, settings: &Settings) {
        let secrets = self.models.secrets();
        for secret in &settings.external.secrets {
            secrets.add(secret.expose());
        }
        let more_variables = settings.models.spare_variables();
        for (name, value) in &more_variables {
            if looks_secret(name) {
                secrets.add(value.expose());
            }
        }
        let server_environment = ServerEnvironment {
            project: self.workspace.roots.first(),
            roots: self.workspace.roots.all(),
            proxy: settings.models.proxy.clone(),
            secret_variables: settings.models.secret_variables(),
            secrets,
            more_variables,
            host: self.host.clone(),
        };
        self.hub.configure(settings.external.servers(), &server_environment);
    }

    /// Returns the conversations that are at work, and then the stored ones, the latest first.
    pub(super) async fn conversations(&self) -> Vec<Overview> {
        let store = self.store.clone();
        self.at_work.before(blocking::run(move || store.list()).await)
    }

    /// Runs `work` on a worker thread, since all of the store blocks.
    pub(super) async fn in_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(ConversationStore) -> io::Result<T> + Send + 'static,
    ) -> Result<T, CommandError> {
        let store = self.store.clone();
        blocking::run(move || work(store)).await.map_err(|error| CommandError::Storage(error.to_string()))
    }

    pub(super) fn next_activity_key(&self) -> ActivityKey {
        self.last_activity.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub(super) fn next_call_id(&self) -> CallId {
        self.last_call.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub(super) fn next_approval_id(&self) -> ApprovalId {
        self.last_approval.fetch_add(1, Ordering::Relaxed) + 1
    }
}
