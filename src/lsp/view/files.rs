//! Files that exist only to be shown, the chat and diffs, in a private folder removed on exit.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tempfile::TempDir;
use tower_lsp::lsp_types::request::ShowDocument;
use tower_lsp::lsp_types::{Position, Range, ShowDocumentParams};

use crate::api::{ApprovalId, Question};
use crate::context::memory::{Memory, Scope};
use crate::lsp::session::Session;
use crate::lsp::uris;
use crate::sys::blocking;
use crate::{config, workspace};

const SHOW_TIME: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct ViewFiles {
    folder: Arc<Mutex<Option<TempDir>>>,
    shown: AtomicU64,
}

/// Blocks.
fn parent_folder() -> io::Result<PathBuf> {
    workspace::real_path(&config::state_folder().ok_or_else(config::no_home)?.join("views"))
}

impl ViewFiles {
    /// Whether a real path is one of these files. Blocks.
    pub fn holds(path: &Path) -> bool {
        parent_folder().is_ok_and(|folder| path.starts_with(folder))
    }

    /// Whether to leave the folder in place on exit, because it holds the user's words.
    pub fn keep(&self, keep: bool) {
        self.folder.lock().iter_mut().for_each(|folder| folder.disable_cleanup(keep));
    }

    pub(super) async fn write(&self, name: String, text: String) -> Result<PathBuf, String> {
        let shared = self.folder.clone();
        let written = blocking::run(move || {
            let known = shared.lock().as_ref().map(|folder| folder.path().to_owned());
            let folder = match known {
                Some(folder) => folder,
                None => private_folder().map(|folder| shared.lock().insert(folder).path().to_owned())?,
            };
            std::fs::write(folder.join(&name), text).map(|()| folder.join(name))
        });
        written
            .await
            .map_err(|error| format!("Cannot write to emend's state folder: {error}. Check XDG_STATE_HOME."))
    }
}

fn private_folder() -> io::Result<TempDir> {
    let parent = parent_folder()?;
    std::fs::create_dir_all(&parent)?;
    crate::sys::platform::temporary(0o700).prefix("").tempdir_in(parent)
}

/// Terminal editors open a split when asked not to take the focus.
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

/// Each approval has its own file, because editors do not reload one that they have open.
pub(super) async fn show_review(
    session: &Session,
    id: ApprovalId,
    question: &Question,
) -> Result<(), String> {
    let name = format!("review-{id}.{}", if question.diff_start().is_some() { "diff" } else { "txt" });
    let path = session.files.write(name, question.full_text() + "\n").await?;
    show(session, &path, !session.features.is_terminal, 0).await
}

/// In a file of its own each time, as for a review.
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

pub(super) async fn show_memory(session: &Session, scope: Scope) -> Result<(), String> {
    let project = session.workspace.roots.first();
    let made = blocking::run(move || {
        Memory::of(scope, &project).and_then(|memory| memory.open().map(|_| memory.path))
    })
    .await;
    show_beside(session, &made.map_err(|error| format!("Cannot make the file of notes: {error}"))?, 0).await
}
