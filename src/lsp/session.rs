//! The session holds everything that exists once the editor has sent `initialize`.

use std::sync::Arc;

use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{mpsc, watch};

use super::current::Queued;
use super::features::Features;
use super::peer::Peer;
use super::state::chat::Chat;
use super::state::files::ViewFiles;
use super::state::predictions::Predictions;
use super::state::request::ViewRequest;
use super::state::view_state::ViewState;
use crate::agent;
use crate::api::{ApprovalId, Command, CommandError, ConversationId, Level, Verdict};
use crate::config::Settings;
use crate::predict::Predictor;
use crate::syntax::SyntaxTrees;
use crate::workspace::Workspace;

pub const NOT_PENDING: &str = "That approval is no longer pending";

pub struct Session {
    pub peer: Peer,
    pub features: Features,
    pub workspace: Arc<Workspace>,
    pub catalog: agent::CommandCatalog,
    pub settings: watch::Receiver<Settings>,
    pub view_state: watch::Sender<ViewState>,
    pub chat: Chat,
    pub files: ViewFiles,
    pub trees: SyntaxTrees,
    pub predictor: Predictor,
    pub predictions: Predictions,
    pub(super) commands: mpsc::Sender<Queued>,
    pub(super) view_requests: mpsc::Sender<ViewRequest>,
}

impl Session {
    /// Queues a command for the current conversation, and returns whether there was room. It never waits.
    pub fn command(&self, command: Command) -> bool {
        self.command_in(None, command)
    }

    /// Queues a command as `command` does, but first makes the conversation `switch_to` current, if one is given.
    pub fn command_in(&self, switch_to: Option<ConversationId>, command: Command) -> bool {
        match self.commands.try_send(Queued { switch_to, command }) {
            Ok(()) => return true,
            Err(TrySendError::Full(_)) => {
                self.say(Level::Error, "Too many commands at once: the last one was dropped")
            }
            Err(TrySendError::Closed(_)) => self.say(Level::Error, CommandError::EngineStopped.to_string()),
        }
        false
    }

    /// Lets the engine run its last hooks, but does not wait long for it.
    pub async fn close(&self) {
        // If the engine cannot be told, it has closed already or is too busy to.
        let _ = self.commands.try_send(Queued { switch_to: None, command: Command::Close });
        let _ = tokio::time::timeout(agent::CLOSING_TIME, self.commands.closed()).await;
    }

    /// Answers an approval, and returns whether it was still pending.
    pub fn answer(&self, id: ApprovalId, verdict: Verdict) -> bool {
        let is_pending = self.view_state.borrow().pending(id).is_some();
        is_pending
            && self.command(Command::Answer(id, verdict))
            && self.view_state.send_if_modified(|view_state| view_state.settle(id))
    }

    /// Queues a request for the presenter. It never waits, so the request is dropped if the queue is full.
    pub fn send(&self, request: ViewRequest) {
        if self.view_requests.try_send(request).is_err() {
            tracing::warn!("the editor is not reading its messages, so one was dropped");
        }
    }

    pub fn say(&self, level: Level, text: impl Into<String>) {
        self.send(ViewRequest::Say(level, text.into()));
    }

    /// Updates the view state without a redraw, because editors move diagnostics along by themselves.
    pub fn track(&self, update: impl FnOnce(&mut ViewState)) {
        self.view_state.send_if_modified(|view_state| {
            update(view_state);
            false
        });
    }
}
