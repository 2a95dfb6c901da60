//! What the engine and a conversation's runs share, and the one way in which they reach the front end.

pub mod approvals;
pub mod history;
mod hooks;
pub mod inbox;
pub mod recap;
pub mod settings;
mod status;
pub mod storage;
mod tool_context;
mod undo;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::sync::{Notify, mpsc};

use self::approvals::Approvals;
use self::inbox::Inbox;
use self::recap::Recap;
use self::settings::Setup;
use self::status::Reported;
use self::storage::Storage;
use super::Orchestrator;
use super::models::Models;
use super::models::side_jobs::SideJobs;
use super::models::usage::UsageMeter;
use super::scheduled_prompts::ScheduledPrompts;
use super::subagent::ParentLink;
use crate::api::text::one_line;
use crate::api::{ConversationKey, Event, Level, Report, Todo};
use crate::hooks::Hooks;
use crate::mcp::Hub;
use crate::permissions::{Classifier, Gate};
use crate::store::ConversationStore;
use crate::tools::{Tasks, Toolbox};
use crate::workspace::{Journal, Workspace};

/// The same for all conversations.
pub struct Runtime {
    pub setup: Setup,
    pub workspace: Arc<Workspace>,
    pub toolbox: Arc<Toolbox>,
    pub hub: Arc<Hub>,
    /// Wakes the engine when a server or a background command has something to tell.
    pub has_news: Arc<Notify>,
    pub gate: Arc<Gate>,
    pub approvals: Approvals,
    pub models: Arc<Models>,
    pub store: ConversationStore,
    pub(in crate::agent) orchestrator: Box<dyn Orchestrator>,
    pub(in crate::agent) announces_capabilities: AtomicBool,
    pub scheduled_prompts: ScheduledPrompts,
    pub last_call: AtomicU64,
    pub reported: Mutex<Reported>,
    hooks: Hooks,
    last_key: AtomicU64,
    current: AtomicU64,
    events: mpsc::Sender<Report>,
}

/// One conversation's or one subagent's, besides its history. Some hide their namesakes in `Runtime`.
pub struct Conversation {
    shared: Arc<Runtime>,
    pub key: ConversationKey,
    pub id: String,
    pub title: Mutex<String>,
    pub(in crate::agent) lineage: Option<ParentLink>,
    pub workspace: Arc<Workspace>,
    pub toolbox: Arc<Toolbox>,
    pub gate: Arc<Gate>,
    pub models: Arc<Models>,
    pub storage: Storage,
    pub journal: Arc<Journal>,
    pub tasks: Arc<Tasks>,
    pub classifier: Arc<Classifier>,
    pub hooks: Arc<Hooks>,
    /// Why a hook wants the run to end.
    pub halt: Mutex<Option<String>>,
    /// The answer with which a tool wants the run to end.
    pub(in crate::agent) final_answer: Mutex<Option<String>>,
    /// Since the prompt, with those of its subagents.
    pub(in crate::agent) calls_made: AtomicU64,
    pub inbox: Inbox,
    pub meter: Arc<UsageMeter>,
    pub side_jobs: Arc<SideJobs>,
    pub todos: Mutex<Vec<Todo>>,
    pub recap: Mutex<Recap>,
}

impl Runtime {
    pub fn new(
        setup: Setup,
        workspace: Arc<Workspace>,
        orchestrator: Box<dyn Orchestrator>,
        events: mpsc::Sender<Report>,
    ) -> Arc<Self> {
        let has_news = Arc::<Notify>::default();
        Arc::new(Self {
            hub: Arc::new(Hub::new(has_news.clone())),
            gate: Arc::new(Gate::new(workspace.clone())),
            store: ConversationStore::of(&setup.project()),
            approvals: Approvals::default(),
            scheduled_prompts: ScheduledPrompts::new(has_news.clone()),
            models: Arc::default(),
            last_call: AtomicU64::default(),
            reported: Mutex::default(),
            hooks: Hooks::default(),
            last_key: AtomicU64::default(),
            current: AtomicU64::new(1),
            setup,
            workspace,
            toolbox: Arc::new(Toolbox::built_in().with(orchestrator.tools())),
            announces_capabilities: AtomicBool::default(),
            orchestrator,
            has_news,
            events,
        })
    }
}

impl std::ops::Deref for Conversation {
    type Target = Runtime;

    fn deref(&self) -> &Runtime {
        &self.shared
    }
}

impl Conversation {
    /// The first that is made is current from the start.
    pub fn new(shared: &Arc<Runtime>, id: String) -> Self {
        Self::with(shared, id, Arc::new(shared.models.for_conversation()), Arc::default())
    }

    pub(in crate::agent) fn with(
        shared: &Arc<Runtime>,
        id: String,
        models: Arc<Models>,
        meter: Arc<UsageMeter>,
    ) -> Self {
        Self {
            lineage: None,
            workspace: shared.workspace.clone(),
            toolbox: shared.toolbox.clone(),
            gate: shared.gate.clone(),
            final_answer: Mutex::default(),
            calls_made: AtomicU64::default(),
            shared: shared.clone(),
            key: shared.last_key.fetch_add(1, Ordering::Relaxed) + 1,
            title: Mutex::default(),
            storage: Storage::new(shared.store.path(&id)),
            journal: Arc::default(),
            tasks: Arc::new(Tasks::new(shared.has_news.clone())),
            classifier: Arc::default(),
            hooks: Arc::new(shared.hooks.sibling()),
            halt: Mutex::default(),
            inbox: Inbox::default(),
            side_jobs: Arc::new(SideJobs { models: models.clone(), meter: meter.clone() }),
            todos: Mutex::default(),
            recap: Mutex::default(),
            models,
            meter,
            id,
        }
    }

    pub fn shared(&self) -> &Arc<Runtime> {
        &self.shared
    }

    pub fn is_current(&self) -> bool {
        self.current.load(Ordering::Relaxed) == self.key
    }

    /// Its title in quotes, for where it is not the current conversation.
    pub fn label(&self) -> String {
        format!("\"{}\"", one_line(&self.title.lock(), 30))
    }

    pub async fn emit(&self, event: Event) {
        let event = match (self.role(), event) {
            (None, event) => event,
            // Only its answer leaves a subagent.
            (_, Event::Text(_) | Event::Reasoning(_) | Event::TextWasReasoning | Event::Todos(_)) => return,
            (
                _,
                event @ (Event::ApprovalRequested(_)
                | Event::ApprovalSettled(_)
                | Event::Notice(..)
                | Event::BackgroundStarted(_)
                | Event::BackgroundEnded(_)),
            ) => event,
            (Some(role), event) => Event::Inside {
                agent: role.name.clone(),
                origin: role.origin.clone(),
                event: Box::new(event),
            },
        };
        let has_progress = |conversation: &&Self| {
            conversation.lineage.as_ref().is_none_or(|lineage| lineage.is_detached.load(Ordering::Relaxed))
        };
        let owner = self.ancestry().find(has_progress).unwrap_or(self);
        // With the front end gone there is nobody to tell, and the engine is about to stop.
        let Ok(slot) = self.events.reserve().await else { return };
        self.recap.lock().note(&event);
        slot.send(Report { conversation: owner.key, is_current: owner.is_current(), event });
    }

    pub async fn notify(&self, level: Level, text: &str) {
        let origin = self.left_behind().map(|label| format!("In {label}: ")).unwrap_or_default();
        let agent = self.role().map(|role| format!("{}: ", role.name)).unwrap_or_default();
        self.emit(Event::Notice(level, origin + &agent + &one_line(text, 400))).await;
    }

    /// The label of the user's conversation that these belong to, unless that is the current one.
    pub(in crate::agent) fn left_behind(&self) -> Option<String> {
        self.ancestry().last().filter(|root| !root.is_current()).map(Self::label)
    }

    /// Makes this the current conversation. Nothing is awaited between the recap and the switch, so
    /// each of a run's events is either in the recap or after it.
    pub async fn enter(&self, is_running: bool) {
        let Ok(slot) = self.events.reserve().await else { return };
        self.current.store(self.key, Ordering::Relaxed);
        let (mut past, todos) = (self.recap.lock().events(), self.todos.lock().clone());
        past.extend((!todos.is_empty()).then_some(Event::Todos(todos)));
        let event =
            Event::Entered { id: self.id.clone(), past, is_running, can_undo: !self.journal.is_empty() };
        slot.send(Report { conversation: self.key, is_current: true, event });
    }
}
