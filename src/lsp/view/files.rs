//! This module asks the editor to show a file.

use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tower_lsp::lsp_types::request::ShowDocument;
use tower_lsp::lsp_types::{Position, Range, ShowDocumentParams};

use crate::api::{ApprovalId, Question};
use crate::lsp::session::Session;
use crate::lsp::state::files::{REVIEW_PREFIX, reviewed_in};
use crate::lsp::uris;
use crate::workspace::{BufferKind, BufferView};

const SHOW_TIME: Duration = Duration::from_secs(3);

/// Shows a file at a line. Terminal editors open a split when asked not to take the focus.
pub(super) async fn show(
    session: &Session,
    path: &Path,
    take_focus: bool,
    line: usize,
) -> Result<(), String> {
    let failed = || format!("The editor did not open {}", path.display());
    let at = Position::new(line as u32, 0);
    let params = ShowDocumentParams {
        uri: uris::uri_of(path).ok_or_else(failed)?,
        external: None,
        take_focus: Some(take_focus),
        selection: Some(Range::new(at, at)),
    };
    match tokio::time::timeout(SHOW_TIME, session.peer.request::<ShowDocument>(params)).await {
        Ok(Ok(answer)) if answer.success => Ok(()),
        _ => Err(failed()),
    }
}

/// Shows a question in full. Each approval has its own file, because editors do not reload one that they have open.
pub(super) async fn show_review(
    session: &Session,
    id: ApprovalId,
    question: &Question,
) -> Result<(), String> {
    // Helix has no language for a `.txt` file, so no key of ours would work there.
    let ending = if question.details.has_diff() { "diff" } else { "md" };
    let path =
        session.files.write(format!("{REVIEW_PREFIX}{id}.{ending}"), question.full_text() + "\n").await?;
    // Helix goes to the split that it opens, so a later review takes the place of the view that the user is in.
    let is_review =
        |buffer: &BufferView| buffer.kind == BufferKind::Internal && reviewed_in(&buffer.path).is_some();
    let replaces =
        session.features.showing_ends_insert_mode && session.workspace.buffers.all().iter().any(is_review);
    show(session, &path, replaces || !session.features.is_terminal, 0).await
}

/// Shows a text in a new file each time, because editors do not reload a file that they have open.
pub(super) async fn show_document(
    session: &Session,
    name: &str,
    text: String,
    line: usize,
) -> Result<(), String> {
    let serial = session.files.shown.fetch_add(1, Ordering::Relaxed) + 1;
    let path = session.files.write(name.replacen('.', &format!("-{serial}."), 1), text).await?;
    show_beside(session, &path, line).await
}

pub(super) async fn show_beside(session: &Session, path: &Path, line: usize) -> Result<(), String> {
    if session.features.is_terminal {
        show(session, path, false, line).await?;
    }
    show(session, path, true, line).await
}
