//! A conversation that works for another. It runs the one loop, behind a gate made from its parent's.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::conversation::history::History;
use super::conversation::storage::Storage;
use super::run::{self, Job};
use super::{Caller, Conversation};
use crate::api::{Call, Event, Message, Outcome, Part};
use crate::context::Knowledge;
use crate::permissions::Confinement;
use crate::store;
use crate::tools::{Task, Tool};

/// How often the time limit is checked.
const TICK: Duration = Duration::from_millis(250);

#[derive(Clone, Default)]
pub struct Role {
    pub id: String,
    /// What the user knows it by.
    pub name: String,
    /// A few words on its task, which tell it from others of that name.
    pub purpose: String,
    /// What hooks know it by.
    pub kind: String,
    /// The start of its system prompt. With none, the usual one.
    pub opening: Option<String>,
    /// With none, its parent's.
    pub model: Option<String>,
    pub confinement: Confinement,
    /// Tools that only it has.
    pub tools: Vec<Arc<dyn Tool>>,
    pub max_turns: usize,
    pub time: Duration,
    /// The call in the user's conversation that led to it.
    pub origin: Option<Arc<Call>>,
    /// 1 for a child of the user's conversation.
    pub depth: u64,
}

/// What a subagent's services have that a conversation's have not.
pub struct ParentLink {
    pub parent: Arc<Conversation>,
    pub role: Role,
    /// As its parent's run read it.
    pub knowledge: Arc<Knowledge>,
    /// Set while nothing waits for it, so that its steps have a progress item of their own.
    pub is_detached: AtomicBool,
    /// How many questions of its own, or of its children, are waiting for a person.
    pub asking: AtomicUsize,
}

pub struct Subagent {
    pub caller: Arc<Caller>,
    history: History,
}

impl Role {
    pub fn for_group(id: &str, name: &str) -> Self {
        Self { id: id.to_owned(), name: name.to_owned(), kind: name.to_owned(), ..Self::default() }
    }

    /// Whatever its definition says of its tools.
    pub fn add_tool(&mut self, tool: Arc<dyn Tool>) {
        let name = tool.spec().name;
        self.confinement.only.iter_mut().for_each(|tools| tools.push(name.to_owned()));
        self.confinement.except.retain(|rule| rule.tools != [name]);
        self.tools.push(tool);
    }
}

impl Caller {
    /// One with no loop of its own stands for a workflow or an arena, and sums up their agents.
    pub fn child(&self, mut role: Role) -> Self {
        let parent = &self.conversation;
        role.origin = parent.role().and_then(|above| above.origin.clone()).or(role.origin);
        let Confinement { mirror, folder, .. } = &role.confinement;
        let workspace = mirror.as_ref().map_or(&parent.workspace, |mirror| &mirror.workspace);
        let workspace =
            folder.clone().map_or_else(|| workspace.clone(), |folder| workspace.seen_from(folder));
        let meter = Arc::new(parent.meter.for_child());
        let models = Arc::new(parent.models.for_subagent(role.model.clone()));
        let mut child = Conversation::with(parent.shared(), role.id.clone(), models, meter);
        let root = parent.root();
        let folder = root.store.agents_folder(&root.id).filter(|_| root.is_stored());
        child.storage = Storage::new(folder.map(|folder| folder.join(format!("{}.jsonl", store::new_id()))));
        // What is done in a worktree is undone only once it has come back.
        if mirror.is_none() {
            child.journal = parent.journal.clone();
        }
        (child.hooks, child.classifier) = (parent.hooks.clone(), parent.classifier.clone());
        child.gate = Arc::new(parent.gate.narrowed(role.confinement.clone()));
        child.toolbox = Arc::new(parent.shared().toolbox.with(role.tools.clone()));
        (child.workspace, child.title) = (workspace, role.name.clone().into());
        child.lineage = Some(ParentLink {
            parent: parent.clone(),
            knowledge: self.knowledge.clone(),
            is_detached: AtomicBool::default(),
            asking: AtomicUsize::default(),
            role,
        });
        let (settings, knowledge) = (self.settings.clone(), self.knowledge.clone());
        Self { conversation: Arc::new(child), settings, knowledge, history: Default::default() }
    }

    /// `inherited` is the history that it starts with.
    pub fn subagent(&self, role: Role, inherited: Vec<Message>) -> Subagent {
        Subagent { caller: Arc::new(self.child(role)), history: History::starting_with(inherited) }
    }
}

impl Subagent {
    /// One run, however it goes. With no task, it answers the letters in its `tasks`.
    pub async fn work(&mut self, task: Option<String>, cancel: &CancellationToken) -> Outcome {
        let (conversation, stop) = (self.caller.conversation.clone(), cancel.child_token());
        let job = task.map_or(Job::Answer, Job::Instruct);
        let mut outcome = tokio::select! {
            outcome = run::run(conversation.clone(), job, stop.clone(), &mut self.history) => outcome,
            never = conversation.stop_when_late(&stop) => match never {},
        };
        if outcome == Outcome::Cancelled && !cancel.is_cancelled() {
            let time = conversation.role().map(|role| role.time).unwrap_or_default();
            outcome =
                Outcome::Failed(format!("It ran out of time after {}.", humantime::format_duration(time)));
        }
        conversation.tasks.end(Task::is_command).await;
        conversation.tasks.take_for_user();
        conversation.models.forget_failures();
        outcome
    }

    /// The latest text that it wrote itself.
    pub fn last_words(&self) -> Option<String> {
        let replies = self.history.messages().iter().rev().filter_map(|message| match message {
            Message::Assistant(parts) => Some(parts.iter().filter_map(Part::text).collect::<String>()),
            _ => None,
        });
        replies.take(self.history.turns() as usize).find(|text| !text.trim().is_empty())
    }
}

impl Conversation {
    /// `None` for the user's own conversation.
    pub fn role(&self) -> Option<&Role> {
        self.lineage.as_ref().map(|lineage| &lineage.role)
    }

    /// These, and then their parent's, up to the user's conversation.
    pub(super) fn ancestry(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |conversation| Some(&*conversation.lineage.as_ref()?.parent))
    }

    /// The user's conversation that these belong to.
    pub fn root(self: &Arc<Self>) -> Arc<Self> {
        self.lineage.as_ref().map_or_else(|| self.clone(), |lineage| lineage.parent.root())
    }

    /// From now until `attach`, its steps are shown apart from its parent's.
    pub async fn detach(&self, title: &str) {
        self.lineage.iter().for_each(|lineage| lineage.is_detached.store(true, Ordering::Relaxed));
        self.emit(Event::BackgroundStarted(title.to_owned())).await;
    }

    pub async fn attach(&self, summary: &str) {
        self.emit(Event::BackgroundEnded(summary.to_owned())).await;
        self.lineage.iter().for_each(|lineage| lineage.is_detached.store(false, Ordering::Relaxed));
    }

    /// Ends its run with this answer, once the calls of the reply are done.
    pub fn finish_with(&self, answer: String) {
        *self.final_answer.lock() = Some(answer);
    }

    async fn stop_when_late(&self, stop: &CancellationToken) -> std::convert::Infallible {
        if let Some(ParentLink { role, asking, .. }) = &self.lineage {
            let mut left = role.time;
            while !left.is_zero() {
                let tick = left.min(TICK);
                tokio::time::sleep(tick).await;
                left -= if asking.load(Ordering::Relaxed) == 0 { tick } else { Duration::ZERO };
            }
            stop.cancel();
        }
        std::future::pending().await
    }
}
