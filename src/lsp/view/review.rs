//! This module keeps the marks of the agent's changes in step with the editor, and tells a client that draws them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};
use tower_lsp::lsp_types::Url;

use super::client_event::{ComparedEntry, EventBody, HunkEntry};
use super::diagnostics::uri_at;
use crate::api::text::printable;
use crate::api::{ComparedFile, HunkKind, Location, MarkedFile, MarkedHunk};
use crate::lsp::session::Session;
use crate::lsp::state::place::Place;
use crate::workspace::Workspace;

/// Editors move what they have drawn by themselves, so keystrokes are gathered for this long.
const TYPING_DELAY: Duration = Duration::from_millis(60);
/// Nothing tells us of a commit, or of a change to a file that is not open.
const DISK_CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// While there is no mark, this task sleeps, and a keystroke costs nothing more.
pub async fn follow(workspace: Arc<Workspace>) {
    let mut marks = workspace.review.watch();
    let mut buffers = workspace.buffers.watch();
    while marks.wait_for(|()| !workspace.review.is_empty()).await.is_ok() {
        let disk_check = Instant::now() + DISK_CHECK_INTERVAL;
        while let Ok(Ok(())) = timeout_at(disk_check, buffers.changed()).await {
            sleep(TYPING_DELAY).await;
            buffers.mark_unchanged();
            workspace.follow_marks().await;
            if Instant::now() > disk_check {
                break;
            }
        }
        workspace.follow_marks().await;
        workspace.follow_commits().await;
    }
}

/// What a client has been told of the marks.
#[derive(Default)]
pub struct Told {
    files: BTreeMap<PathBuf, (Url, Arc<MarkedFile>)>,
    comments: usize,
}

impl Told {
    /// Returns the events that bring the client up to date.
    pub fn catch_up(&mut self, session: &Session) -> Vec<EventBody> {
        let mut events = Vec::new();
        let mut earlier = std::mem::take(&mut self.files);
        for file in session.workspace.review.files() {
            let Some(uri) = uri_of(&file.path, session) else { continue };
            match earlier.remove(&file.path) {
                Some((known_uri, _)) if known_uri != uri => events.push(cleared(known_uri)),
                Some((_, known)) if known == file => {
                    self.files.insert(file.path.clone(), (uri, file));
                    continue;
                }
                _ => {}
            }
            events.push(EventBody::Changes {
                uri: uri.clone(),
                name: printable(&session.workspace.name(&file.path)),
                needs_reload: file.needs_reload,
                hunks: file.hunks.iter().map(entry_of).collect(),
            });
            self.files.insert(file.path.clone(), (uri, file));
        }
        events.extend(earlier.into_values().map(|(uri, _)| cleared(uri)));
        let count = session.workspace.review.comment_count();
        if std::mem::replace(&mut self.comments, count) != count {
            events.push(EventBody::Comments { count });
        }
        events
    }
}

pub fn comparison(files: Vec<ComparedFile>, is_unreviewed: bool, session: &Session) -> EventBody {
    let entry = |ComparedFile { path, before, after }| {
        Some(ComparedEntry { uri: uri_of(&path, session)?, before, after })
    };
    EventBody::Comparison { is_unreviewed, files: files.into_iter().filter_map(entry).collect() }
}

fn uri_of(path: &Path, session: &Session) -> Option<Url> {
    uri_at(&Place::of(&Location { path: path.to_owned(), line: 0 }, &session.workspace.buffers), session)
}

fn cleared(uri: Url) -> EventBody {
    EventBody::Changes { uri, name: String::new(), needs_reload: false, hunks: Vec::new() }
}

fn entry_of(hunk: &MarkedHunk) -> HunkEntry {
    HunkEntry {
        id: hunk.id,
        kind: match hunk.kind {
            HunkKind::Lines => "lines",
            HunkKind::Moved(_) => "moved",
            HunkKind::Deleted => "deleted",
        },
        title: hunk.title(),
        line: hunk.lines.start,
        added: hunk.lines.len(),
        removed: hunk.removed,
        diff: hunk.diff.clone(),
        comments: hunk.comments.clone(),
    }
}
