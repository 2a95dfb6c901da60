//! This module reads the arguments of the command that applies the next edit.

use std::sync::Arc;

use serde_json::Value;

use super::review;
use crate::api::{Location, ReviewTarget};
use crate::lsp::predictions::next_edit;
use crate::lsp::session::Session;
use crate::lsp::state::place::Place;

/// A code action names the offer that it was made for, and a key gives the cursor's file and line.
pub async fn apply(session: &Arc<Session>, arguments: &[Value]) -> Result<(), String> {
    if let [shown @ Value::Object(_)] = arguments {
        return next_edit::apply(session, None, shown["offer"].as_u64());
    }
    let cursor = match review::target(session, arguments).await? {
        ReviewTarget::Lines(path, lines) => {
            Some(Place::of(&Location { path, line: *lines.start() }, &session.workspace.buffers))
        }
        _ => None,
    };
    next_edit::apply(session, cursor, None)
}
