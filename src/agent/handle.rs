//! How a front end reaches the manager.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot, watch};

use super::catalog::CommandCatalog;
use super::conversation::front_end::{FrontEnd, FrontEndKind};
use crate::api::{Command, CommandError, ConversationId, Event, Report, RequestId};
use crate::config::Settings;
use crate::store;
use crate::sys::stdio;
use crate::workspace::Workspace;

pub(super) const QUEUE_LENGTH: usize = 256;
/// How long a front end waits for the last hooks as it closes.
pub const CLOSING_TIME: Duration = Duration::from_secs(3);

pub(super) enum ManagerMessage {
    /// Opens a blank conversation for a new front end.
    Attach(ConversationId, Arc<FrontEnd>),
    Command(Box<Envelope>),
}

/// A command, with its address.
pub(super) struct Envelope {
    pub conversation: ConversationId,
    pub command: Command,
    /// If there is an id, the result comes as a `Response` event. Otherwise it comes as a notice.
    pub request: Option<RequestId>,
    pub receipt: oneshot::Sender<Receipt>,
}

/// A receipt says that a command has been carried out or refused.
pub struct Receipt {
    pub has_succeeded: bool,
    /// The conversation that the front end is attached to now, as the command may have switched it.
    pub attached: ConversationId,
}

/// The manager stops once every copy of this is dropped.
#[derive(Clone)]
pub struct ManagerHandle {
    pub(super) messages: mpsc::Sender<ManagerMessage>,
    /// The settings are read again before each run, so that a corrected file needs no restart.
    pub settings: watch::Receiver<Settings>,
    pub catalog: CommandCatalog,
}

/// One front end's link to the manager.
pub struct Connection {
    pub manager: ManagerHandle,
    /// The conversation that commands are addressed to.
    pub conversation: ConversationId,
    pub events: mpsc::Receiver<Report>,
}

impl ManagerHandle {
    /// Opens a blank conversation on `workspace`, which must have the project's roots.
    pub async fn attach(&self, kind: FrontEndKind, workspace: Arc<Workspace>) -> Connection {
        let (sender, events) = mpsc::channel(QUEUE_LENGTH);
        let conversation = store::new_id();
        let message =
            ManagerMessage::Attach(conversation.clone(), Arc::new(FrontEnd::new(kind, workspace, sender)));
        // If the manager has stopped, the first command says so.
        let _ = self.messages.send(message).await;
        Connection { manager: self.clone(), conversation, events }
    }

    /// Waits until the command has been carried out. Another task must be reading the events meanwhile.
    pub async fn perform(&self, conversation: &str, command: Command) -> Result<Receipt, CommandError> {
        self.send(conversation, command, None).await?.await.map_err(|_| CommandError::EngineStopped)
    }

    async fn send(
        &self,
        conversation: &str,
        command: Command,
        request: Option<RequestId>,
    ) -> Result<oneshot::Receiver<Receipt>, CommandError> {
        let (receipt, receiver) = oneshot::channel();
        let envelope = Envelope { conversation: conversation.to_owned(), command, request, receipt };
        let sent = self.messages.send(ManagerMessage::Command(Box::new(envelope))).await;
        sent.map(|()| receiver).map_err(|_| CommandError::EngineStopped)
    }
}

impl Connection {
    /// Sends a command whose result, if it has one, comes as a notice.
    pub async fn send(&self, command: Command) -> Result<(), CommandError> {
        self.manager.send(&self.conversation, command, None).await.map(drop)
    }

    /// Sends a command whose result comes as a `Response` event.
    pub async fn request(&self, id: RequestId, command: Command) -> Result<(), CommandError> {
        self.manager.send(&self.conversation, command, Some(id)).await.map(drop)
    }

    /// Returns the next event, and follows the engine if that is a switch to another conversation.
    pub async fn next_event(&mut self) -> Result<Event, CommandError> {
        let report = self.events.recv().await.ok_or(CommandError::EngineStopped)?;
        if matches!(report.event, Event::Entered { .. }) {
            self.conversation = report.conversation;
        }
        Ok(report.event)
    }

    /// Lets the last hooks run, but does not wait long for them. The last notices go to stderr, as they may
    /// say where an agent's work was left.
    pub async fn close(mut self) {
        let closing = self.manager.perform(&self.conversation, Command::Close);
        let mut closed = std::pin::pin!(tokio::time::timeout(CLOSING_TIME, closing));
        loop {
            tokio::select! {
                biased;
                Some(report) = self.events.recv() => {
                    if let Event::Notice(_, text) = report.event {
                        // Whoever should read stderr may be stuck.
                        if tokio::time::timeout(CLOSING_TIME, stdio::log(&format!("emend: {text}\n"))).await.is_err() {
                            return;
                        }
                    }
                }
                _ = &mut closed => return,
            }
        }
    }
}
