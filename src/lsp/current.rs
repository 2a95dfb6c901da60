//! This task tracks the editor's current conversation and addresses each command to it, because the engine has no
//! current conversation.

use tokio::sync::mpsc;

use super::state::request::ViewRequest;
use crate::agent::ManagerHandle;
use crate::api::{Command, ConversationId, Level};

pub struct Queued {
    /// This conversation is made current first. If that fails, the command is not sent.
    pub switch_to: Option<ConversationId>,
    pub command: Command,
}

/// Sends one command at a time, because any of them may change which conversation the next is for.
/// It returns, and so closes the queue, once the conversations are closed.
pub async fn forward(
    manager: ManagerHandle,
    mut current: ConversationId,
    mut queue: mpsc::Receiver<Queued>,
    view: mpsc::Sender<ViewRequest>,
) {
    while let Some(Queued { switch_to, command }) = queue.recv().await {
        let is_last = matches!(command, Command::Close);
        for command in switch_to.map(Command::Enter).into_iter().chain([command]) {
            match manager.perform(&current, command).await {
                Ok(receipt) => {
                    current = receipt.attached;
                    if !receipt.has_succeeded {
                        break;
                    }
                }
                Err(error) => {
                    // If the editor is not reading its messages, there is nobody to tell.
                    let _ = view.try_send(ViewRequest::Say(Level::Error, error.to_string()));
                    break;
                }
            }
        }
        if is_last {
            return;
        }
    }
}
