//! These modules show the engine's events, with standard LSP or through a client that draws them.
//! Their tasks may wait for the editor.

mod chat;
mod client_event;
mod diagnostics;
mod dialogs;
mod feed;
mod files;
mod presenter;
pub mod progress;
mod review;

use std::sync::Arc;

use tokio::sync::mpsc;

use super::session::Session;
use super::state::request::ViewRequest;
use crate::api::{ConversationId, Report};

/// Starts the tasks that show events. `current` is the conversation that the editor starts in.
pub fn start(
    session: &Arc<Session>,
    current: ConversationId,
    events: mpsc::Receiver<Report>,
    requests: mpsc::Receiver<ViewRequest>,
) {
    tokio::spawn(presenter::Presenter::new(session.clone(), current).serve(events, requests));
    tokio::spawn(dialogs::serve(session.clone()));
    tokio::spawn(review::follow(session.workspace.clone()));
    tokio::spawn(chat::stream(session.clone()));
}
