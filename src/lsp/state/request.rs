//! What a handler asks of the presenter, because it involves waiting for the editor.

use super::place::Place;
use crate::api::{ApprovalId, Level};

pub enum ViewRequest {
    Say(Level, String),
    OpenChat,
    /// Shows a prompt that was sent as a command, so that it is cleared from the draft.
    Echo(String),
    Review(ApprovalId),
    GoTo(Place),
}
