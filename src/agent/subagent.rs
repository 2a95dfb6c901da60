//! A conversation that works for another. It runs the one loop, behind a gate made from its parent's.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::caller::Caller;
use super::conversation::history::History;
use super::conversation::role::Role;
use super::conversation::storage::Storage;
use super::conversation::{Conversation, ConversationSetup, ParentLink};
use super::run::{self, Job};
use crate::api::{Message, Outcome, Part};
use crate::permissions::Confinement;
use crate::store;
use crate::tools::Task;

/// How often the time limit is checked.
const TICK: Duration = Duration::from_millis(250);

pub struct Subagent {
    pub caller: Arc<Caller>,
    history: History,
}

impl Caller {
    /// Returns the caller for a child conversation.
    /// A child with no loop of its own stands for a workflow or an arena, and sums up their agents.
    pub fn child(&self, mut role: Role) -> Self {
        let parent = &self.conversation;
        role.origin = parent.role().and_then(|above| above.origin.clone()).or(role.origin);
        let Confinement { mirror, folder, .. } = &role.confinement;
        let workspace = mirror.as_ref().map_or(&parent.workspace, |mirror| &mirror.workspace);
        let workspace =
            folder.clone().map_or_else(|| workspace.clone(), |folder| workspace.seen_from(folder));
        let root = parent.root();
        let folder = root.runtime.store.agents_folder(&root.id).filter(|_| root.is_stored());
        let setup = ConversationSetup {
            id: role.id.clone(),
            workspace,
            gate: parent.gate.narrowed(role.confinement.clone()),
            models: parent.models.for_subagent(role.model.clone()),
            storage: Storage::new(folder.map(|folder| folder.join(format!("{}.jsonl", store::new_id())))),
            // What is done in a worktree is undone only once it has come back.
            journal: if mirror.is_some() { Arc::default() } else { parent.journal.clone() },
            parent: Some(ParentLink::new(parent.clone(), role, self.knowledge.clone())),
        };
        Self {
            conversation: Conversation::new(parent.runtime.clone(), parent.front_end.clone(), setup),
            settings: self.settings.clone(),
            knowledge: self.knowledge.clone(),
            history: Mutex::default(),
            orchestrator: self.orchestrator.clone(),
        }
    }

    /// Returns a new subagent, whose history starts with `inherited`.
    pub fn subagent(&self, role: Role, inherited: Vec<Message>) -> Subagent {
        Subagent { caller: Arc::new(self.child(role)), history: History::starting_with(inherited) }
    }
}

impl Subagent {
    /// Carries out one run, and cleans up however it goes.
    /// With no task, the subagent answers the messages that wait in its `tasks`.
    pub async fn work(&mut self, task: Option<String>, cancel: &CancellationToken) -> Outcome {
        let conversation = self.caller.conversation.clone();
        let stop = cancel.child_token();
        let job = task.map_or(Job::Answer, Job::Instruct);
        let mut outcome = tokio::select! {
            outcome = run::run(conversation.clone(), self.caller.orchestrator.clone(), job, stop.clone(), &mut self.history) => outcome,
            never = stop_when_late(&conversation, &stop) => match never {},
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

    /// Returns the latest text that the subagent wrote itself.
    pub fn last_words(&self) -> Option<String> {
        let replies = self.history.messages().iter().rev().filter_map(|message| match message {
            Message::Assistant(parts) => Some(parts.iter().filter_map(Part::text).collect::<String>()),
            _ => None,
        });
        replies.take(self.history.turns() as usize).find(|text| !text.trim().is_empty())
    }
}

/// Cancels `stop` once the subagent has used its time. The time that it waits for a person does not count.
async fn stop_when_late(conversation: &Conversation, stop: &CancellationToken) -> Infallible {
    if let Some(link) = &conversation.parent {
        let mut left = link.role.time;
        while !left.is_zero() {
            let tick = left.min(TICK);
            tokio::time::sleep(tick).await;
            if link.open_questions.load(Ordering::Relaxed) == 0 {
                left -= tick;
            }
        }
        stop.cancel();
    }
    std::future::pending().await
}
