//! One conversation and what it owns: its mode, model, workspace, usage and approvals. Its `History` is
//! apart from the rest, because a run takes that for itself while the manager goes on using the conversation.

pub mod answered;
mod approvals;
mod checkpoints;
mod events;
pub mod front_end;
pub mod history;
mod hooks;
pub mod inbox;
mod language_servers;
pub mod prompts;
mod recap;
pub mod role;
mod saving;
pub mod storage;
mod trust;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};

use parking_lot::Mutex;

use self::approvals::Approvals;
use self::front_end::{FrontEnd, FrontEndKind};
use self::inbox::Inbox;
use self::recap::Recap;
use self::role::Role;
use self::storage::Storage;
use super::models::Models;
use super::models::side_jobs::SideJobs;
use super::models::usage::UsageMeter;
use super::runtime::Runtime;
use crate::api::text::one_line;
use crate::api::{ActivityKey, ConversationId, Todo};
use crate::context::Knowledge;
use crate::hooks::Hooks;
use crate::permissions::{Classifier, Gate};
use crate::tools::Tasks;
use crate::workspace::{Journal, Workspace};

const MAX_TITLE_CHARS: usize = 80;

/// A user's conversation, or a subagent, which is a conversation with a parent.
pub struct Conversation {
    pub id: ConversationId,
    pub key: ActivityKey,
    pub title: Mutex<String>,
    pub runtime: Arc<Runtime>,
    pub(super) front_end: Arc<FrontEnd>,
    pub(super) parent: Option<ParentLink>,
    /// Whether its front end is showing it. One that was left stays open only while it is at work.
    is_attached: AtomicBool,

    pub workspace: Arc<Workspace>,
    /// The gate holds the conversation's mode.
    pub gate: Arc<Gate>,
    pub models: Arc<Models>,
    pub meter: Arc<UsageMeter>,
    pub(super) side_jobs: Arc<SideJobs>,
    pub tasks: Arc<Tasks>,
    pub(super) inbox: Inbox,
    pub(super) todos: Mutex<Vec<Todo>>,
    pub(super) storage: Storage,
    pub(super) journal: Arc<Journal>,
    pub(super) signals: RunSignals,
    recap: Mutex<Recap>,

    // A subagent shares these three with its parent.
    pub(super) approvals: Arc<Approvals>,
    pub(super) classifier: Arc<Classifier>,
    pub(super) hooks: Arc<Hooks>,
}

/// What differs from one new conversation to the next.
pub struct ConversationSetup {
    pub id: ConversationId,
    pub parent: Option<ParentLink>,
    pub workspace: Arc<Workspace>,
    pub gate: Gate,
    pub models: Models,
    pub storage: Storage,
    pub journal: Arc<Journal>,
}

/// What a subagent has that a user's conversation has not.
pub struct ParentLink {
    pub conversation: Arc<Conversation>,
    pub role: Role,
    /// The user's files, as the parent's run read them.
    pub knowledge: Arc<Knowledge>,
    /// Whether nothing waits for the subagent, in which case its steps have a progress item of their own.
    is_in_background: AtomicBool,
    /// How many questions of its own, or of its children, are waiting for a person.
    pub open_questions: AtomicUsize,
}

/// What hooks and tools have to tell the loop of the run in progress.
#[derive(Default)]
pub struct RunSignals {
    /// Why a hook wants the run to end.
    pub halt: Mutex<Option<String>>,
    /// The answer with which a tool wants the run to end.
    pub final_answer: Mutex<Option<String>>,
    /// How many calls were made since the prompt, those of subagents included.
    pub calls_made: AtomicU64,
    /// Whether the user has allowed all edits until the run ends, those of subagents included.
    pub allows_edits: AtomicBool,
    /// The files that the run has edited, made or moved, those of its subagents included.
    pub edited: Mutex<BTreeSet<PathBuf>>,
    /// How many errors the run has left that were not there before, if a language server has checked that.
    pub new_errors: Mutex<Option<usize>>,
}

impl ParentLink {
    pub fn new(conversation: Arc<Conversation>, role: Role, knowledge: Arc<Knowledge>) -> Self {
        Self {
            conversation,
            role,
            knowledge,
            is_in_background: AtomicBool::default(),
            open_questions: AtomicUsize::default(),
        }
    }
}

impl Conversation {
    pub(super) fn new(
        runtime: Arc<Runtime>,
        front_end: Arc<FrontEnd>,
        setup: ConversationSetup,
    ) -> Arc<Self> {
        let parent = setup.parent.as_ref().map(|link| &link.conversation);
        let models = Arc::new(setup.models);
        let meter = Arc::new(parent.map(|parent| parent.meter.for_child()).unwrap_or_default());
        Arc::new(Self {
            id: setup.id,
            key: runtime.next_activity_key(),
            title: Mutex::new(setup.parent.as_ref().map(|link| link.role.name.clone()).unwrap_or_default()),
            is_attached: AtomicBool::default(),
            workspace: setup.workspace,
            gate: Arc::new(setup.gate),
            side_jobs: Arc::new(SideJobs { models: models.clone(), meter: meter.clone() }),
            models,
            meter,
            tasks: Arc::new(Tasks::new(runtime.has_news.clone())),
            inbox: Inbox::default(),
            todos: Mutex::default(),
            storage: setup.storage,
            journal: setup.journal,
            signals: RunSignals::default(),
            recap: Mutex::default(),
            approvals: parent.map(|parent| parent.approvals.clone()).unwrap_or_default(),
            classifier: parent.map(|parent| parent.classifier.clone()).unwrap_or_default(),
            hooks: parent.map_or_else(|| Arc::new(runtime.hooks.sibling()), |parent| parent.hooks.clone()),
            parent: setup.parent,
            runtime,
            front_end,
        })
    }

    /// Returns the subagent's role, or `None` for a user's conversation.
    pub fn role(&self) -> Option<&Role> {
        self.parent.as_ref().map(|link| &link.role)
    }

    /// Returns the user's conversation that this one works for, which may be itself.
    pub fn root(&self) -> &Self {
        self.ancestry().last().unwrap_or(self)
    }

    /// Returns this conversation, then its parent, and so on up to the user's.
    fn ancestry(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |child| Some(&*child.parent.as_ref()?.conversation))
    }

    /// Whether the process ends once its prompts are answered.
    pub fn is_headless(&self) -> bool {
        matches!(self.front_end.kind, FrontEndKind::Headless { .. })
    }

    /// Whether it exists for one inline edit. Such a conversation is neither shown nor stored, and has no title.
    pub(super) fn is_aside(&self) -> bool {
        !self.is_attached() && self.storage.log.is_none() && self.title.lock().is_empty()
    }

    pub fn is_attached(&self) -> bool {
        self.is_attached.load(Ordering::Relaxed)
    }

    pub(super) fn set_attached(&self, is_attached: bool) {
        self.is_attached.store(is_attached, Ordering::Relaxed);
    }

    /// Returns its title in quotes, for messages that appear while another conversation is shown.
    pub(super) fn label(&self) -> String {
        format!("\"{}\"", one_line(&self.title.lock(), 30))
    }

    /// The first prompt gives a conversation its title.
    pub(super) fn name_after(&self, prompt: &str) {
        let mut title = self.title.lock();
        if title.is_empty() {
            // Keys are taken out first, because one that is cut short would no longer be recognised.
            *title = one_line(&self.models.secrets().scrub(prompt), MAX_TITLE_CHARS);
        }
    }
}
