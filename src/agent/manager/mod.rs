//! The manager holds a project's open conversations by their ids, and starts and stops their runs as commands arrive.
//!
//! A front end is attached to one conversation at a time. One that it has left goes on until its work is done.

mod dispatch;
mod exchange;
mod open;
mod prompts;
mod reports;
mod review;
mod rewind;
mod steering;
pub mod stored;
mod undo;

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::OptionFuture;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tracing::Instrument;

use self::open::{EndedRun, OpenConversation};
use super::caller::Orchestrator;
use super::catalog::CommandCatalog;
use super::conversation::front_end::FrontEnd;
use super::conversation::storage::Storage;
use super::conversation::{Conversation, ConversationSetup};
use super::handle::{Envelope, ManagerHandle, ManagerMessage, QUEUE_LENGTH, Receipt};
use super::runtime::Runtime;
use crate::api::{Command, CommandError, ConversationId, Event, Level, Response};
use crate::config::Sources;
use crate::mcp::Hosted;
use crate::store::Branch;
use crate::workspace::Workspace;

struct Manager {
    runtime: Arc<Runtime>,
    orchestrator: Arc<dyn Orchestrator>,
    conversations: BTreeMap<ConversationId, OpenConversation>,
    runs: JoinSet<EndedRun>,
    /// Each task waits for a person, and ends with the command that they have agreed to, if any.
    answered: JoinSet<Option<Envelope>>,
    /// The front ends that wait for their conversations to close.
    closing: Vec<(Arc<FrontEnd>, oneshot::Sender<Receipt>)>,
    has_had_prompt: bool,
}

/// Starts the runtime and the manager for one project. The receiver gets the MCP servers that live in the
/// program that started emend, and a front end that hosts none drops it.
pub fn start(
    sources: Sources,
    workspace: Arc<Workspace>,
    orchestrator: Arc<dyn Orchestrator>,
) -> (ManagerHandle, mpsc::Receiver<Hosted>) {
    let (messages, queue) = mpsc::channel(QUEUE_LENGTH);
    let (host, hosted) = mpsc::channel(1);
    let runtime = Arc::new(Runtime::new(sources, workspace, host));
    let handle = ManagerHandle {
        messages,
        settings: runtime.watch_settings(),
        catalog: CommandCatalog(Arc::downgrade(&runtime)),
    };
    let manager = Manager {
        runtime,
        orchestrator,
        conversations: BTreeMap::new(),
        runs: JoinSet::new(),
        answered: JoinSet::new(),
        closing: Vec::new(),
        has_had_prompt: false,
    };
    tokio::spawn(manager.serve(queue));
    (handle, hosted)
}

impl Manager {
    async fn serve(mut self, mut messages: mpsc::Receiver<ManagerMessage>) {
        let mut has_handles = true;
        while has_handles || !self.conversations.is_empty() {
            let deadline = self.conversations.values().filter_map(OpenConversation::deadline).min();
            tokio::select! {
                Some(()) = OptionFuture::from(deadline.map(tokio::time::sleep_until)) => {
                    for open in self.conversations.values_mut() {
                        open.stop_if_late();
                    }
                }
                Some(ended) = self.runs.join_next() => {
                    // A run catches its own panics, so this one was in storing it, and its history is gone.
                    let Ok(ended) = ended else { return };
                    if let Some(open) = self.conversations.get_mut(&ended.conversation) {
                        open.end_run(ended).await;
                    }
                }
                Some(answered) = self.answered.join_next() => {
                    if let Ok(Some(envelope)) = answered {
                        self.deliver(envelope).await;
                    }
                }
                () = self.runtime.has_news.notified() => self.pass_on_news().await,
                message = messages.recv(), if has_handles => match message {
                    Some(ManagerMessage::Attach(id, front_end)) => self.attach(id, front_end).await,
                    Some(ManagerMessage::Command(envelope)) => self.deliver(*envelope).await,
                    None => {
                        has_handles = false;
                        for open in self.conversations.values_mut() {
                            open.begin_closing();
                        }
                    }
                },
            }
            for open in self.conversations.values_mut() {
                open.start_if_wanted(&mut self.runs).await;
                open.conversation.report_status().await;
            }
            self.close_finished().await;
            let at_work =
                self.conversations.values().filter(|open| open.is_at_work() && !open.conversation.is_aside());
            let titled = |open: &OpenConversation| {
                (open.conversation.id.clone(), open.conversation.title.lock().clone())
            };
            self.runtime.at_work.update(at_work.map(titled).collect());
        }
    }

    async fn attach(&mut self, id: ConversationId, front_end: Arc<FrontEnd>) {
        let runtime = &self.runtime;
        let setup = ConversationSetup {
            parent: None,
            workspace: front_end.workspace.clone(),
            gate: runtime.gate.sibling(front_end.workspace.clone()),
            models: runtime.models.sibling(),
            storage: Storage::new(runtime.store.path(&id)),
            journal: Arc::default(),
            id: id.clone(),
        };
        let conversation = Conversation::new(runtime.clone(), front_end, setup);
        conversation.set_attached(true);
        conversation.reload_settings().await;
        let open =
            OpenConversation::new(conversation, self.orchestrator.clone(), Branch::default(), "startup");
        self.conversations.insert(id, open);
    }

    /// Carries out one command, and reports its result. A panic fails that command alone.
    async fn deliver(&mut self, envelope: Envelope) {
        let Envelope { conversation: id, command, request, receipt } = envelope;
        let Some(addressed) = self.conversations.get(&id).map(|open| open.conversation.clone()) else {
            return tracing::warn!(conversation = %id, "a command came for a conversation that is closed");
        };
        if matches!(command, Command::Close) {
            for open in self.of_same_front_end(&addressed) {
                open.begin_closing();
            }
            return self.closing.push((addressed.front_end.clone(), receipt));
        }
        let severity = if matches!(command, Command::Prompt(_)) { Level::Error } else { Level::Warning };
        let work = self.dispatch(&addressed, command).instrument(tracing::info_span!("conversation", %id));
        let result = AssertUnwindSafe(work).catch_unwind().await.unwrap_or(Err(CommandError::Bug));

        let has_succeeded = result.is_ok();
        let attached = self.attached_beside(&addressed);
        match (request, result) {
            (Some(request), result) => {
                attached.report_status().await;
                attached.emit(Event::Response(request, result)).await;
            }
            (None, Ok(Response::Started)) => {}
            (None, Ok(Response::Done(text))) => {
                for line in text.lines() {
                    attached.notify(Level::Info, line).await;
                }
            }
            (None, Err(error)) => attached.notify(severity, &error.to_string()).await,
        }
        // Most senders do not wait for the receipt.
        let _ = receipt.send(Receipt { has_succeeded, attached: attached.id.clone() });
    }

    fn open_mut(&mut self, conversation: &Conversation) -> Result<&mut OpenConversation, CommandError> {
        self.conversations.get_mut(&conversation.id).ok_or(CommandError::Closed)
    }

    /// Returns the open conversations of that conversation's front end, itself included.
    fn of_same_front_end(
        &mut self,
        conversation: &Conversation,
    ) -> impl Iterator<Item = &mut OpenConversation> {
        self.conversations
            .values_mut()
            .filter(|open| Arc::ptr_eq(&open.conversation.front_end, &conversation.front_end))
    }

    /// Returns the conversation that this one's front end is attached to now.
    fn attached_beside(&mut self, conversation: &Arc<Conversation>) -> Arc<Conversation> {
        let attached = self.of_same_front_end(conversation).find(|open| open.conversation.is_attached());
        attached.map_or_else(|| conversation.clone(), |open| open.conversation.clone())
    }

    async fn pass_on_news(&self) {
        let from_servers = self.runtime.hub.take_news();
        for open in self.conversations.values() {
            let conversation = &open.conversation;
            if conversation.is_attached() {
                for line in &from_servers {
                    conversation.notify(Level::Warning, line).await;
                }
            }
            for line in conversation.tasks.take_for_user() {
                conversation.notify(Level::Info, &line).await;
            }
        }
    }

    async fn close_finished(&mut self) {
        let finished: Vec<_> = self.conversations.extract_if(.., |_, open| open.is_finished()).collect();
        for (_, open) in finished {
            open.close().await;
        }
        let is_gone = |front_end: &Arc<FrontEnd>| {
            self.conversations.values().all(|open| !Arc::ptr_eq(&open.conversation.front_end, front_end))
        };
        for (_, receipt) in self.closing.extract_if(.., |(front_end, _)| is_gone(front_end)) {
            let runtime = self.runtime.clone();
            // Other front ends must not wait for this one's last hooks.
            tokio::spawn(async move {
                runtime.hooks.settle().await;
                let _ = receipt.send(Receipt { has_succeeded: true, attached: ConversationId::new() });
            });
        }
    }
}
