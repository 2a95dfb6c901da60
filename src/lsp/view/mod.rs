//! Showing the engine's events, with standard LSP or through a client that draws them.
//! These tasks may wait for the editor.

mod chat;
mod diagnostics;
mod dialogs;
mod feed;
mod files;
mod listing;
mod presenter;
mod progress;

use std::sync::Arc;

use tokio::sync::mpsc;

use super::session::Session;
pub use super::state::view_state::{Place, ViewState};
use crate::api::{ApprovalId, Level, Report};
use crate::context::memory::Scope;
pub use chat::{Chat, draft_in};
pub use files::ViewFiles;
pub use listing::{conversations, id_at as conversation_at, task_at};
pub use progress::token as progress_token;

pub const DIAGNOSTIC_SOURCE: &str = "emend";
pub const NOT_PENDING: &str = "That approval is no longer pending";

/// Work that a handler cannot do itself, because it involves the editor.
pub enum ViewRequest {
    Say(Level, String),
    OpenChat,
    ListConversations,
    OpenMemory(Scope),
    /// Shows a prompt that was a command, so that it leaves the draft.
    Echo(String),
    Review(ApprovalId),
}

pub fn start(
    session: &Arc<Session>,
    events: mpsc::Receiver<Report>,
    view_requests: mpsc::Receiver<ViewRequest>,
) {
    tokio::spawn(presenter::Presenter::new(session.clone()).serve(events, view_requests));
    tokio::spawn(dialogs::serve(session.clone()));
    tokio::spawn(chat::stream(session.clone()));
}
