//! This module keeps a server's documents the same as the text that the user sees. That is done just before each
//! request, so typing costs nothing here.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde_json::{Value, json};
use tokio::time::Instant;
use url::Url;

use super::server::Ready;
use crate::edits::lines::same_but_for_endings;
use crate::sys::blocking;
use crate::workspace::{self, Workspace};

/// Past this many, those that were asked about longest ago are closed, unless the editor has them open.
const MAX_DOCUMENTS: usize = 100;

#[derive(Default)]
pub struct Documents {
    pub open: BTreeMap<PathBuf, Document>,
    /// When each of the server's files on disk was last written, as of the latest scan.
    pub on_disk: Option<HashMap<PathBuf, (SystemTime, u64)>>,
    /// When a save was last reported that the server has yet to check, by its clock and by ours.
    pub unchecked_save: Option<(u64, Instant)>,
    /// Whether the latest scan failed, so that the server may not know of some changes.
    pub lacks_a_scan: bool,
    /// Whether files have changed on disk since a save was last reported.
    pub has_unchecked_files: bool,
    /// When the server was last told of a change, by its clock and by ours.
    pub last_change: Option<(u64, Instant)>,
    /// Whether the server was waited for in vain, and has never published anything.
    pub is_silent: bool,
    /// How often the diagnostics of a file that was asked about came in time.
    pub answers: u64,
    uses: u64,
}

pub struct Document {
    pub text: Arc<str>,
    pub version: i64,
    /// The server's clock when this version was sent.
    pub sent_at: u64,
    pub is_saved: bool,
    /// The server's diagnostics for this version, if it has been asked.
    pub pulled: Option<Vec<Value>>,
    /// Whether all the files that import it were found and opened, once they have been looked for.
    pub has_dependents_open: Option<bool>,
    last_used: u64,
}

impl Documents {
    /// A change of one file can change the diagnostics of any.
    pub fn note_change(&mut self, clock: u64) {
        self.last_change = Some((clock, Instant::now()));
        self.forget_pulled();
    }

    fn forget_pulled(&mut self) {
        self.open.values_mut().for_each(|document| document.pulled = None);
    }
}

pub fn identify(path: &Path) -> Value {
    json!({ "uri": Url::from_file_path(path).ok() })
}

impl Ready<'_> {
    pub fn serves(&self, path: &Path) -> bool {
        path.starts_with(&self.server.root) && self.server.settings.language_of(path).is_some()
    }

    /// Whether the server asks to hear of saves, which is the only sign that it may check a file then.
    pub fn heeds_saves(&self) -> bool {
        let save = &self.capabilities["textDocumentSync"]["save"];
        *save == true || save.is_object()
    }

    /// Opens these files and the editor's, and sends what has changed in all that are open.
    pub async fn synchronize(&mut self, wanted: &[PathBuf]) {
        let mut paths: Vec<PathBuf> =
            self.workspace.buffers.documents().into_iter().map(|buffer| buffer.path).collect();
        paths.extend_from_slice(wanted);
        paths.retain(|path| self.serves(path));
        let mut others: Vec<(&PathBuf, &Document)> =
            self.documents.open.iter().filter(|(path, _)| !paths.contains(path)).collect();
        others.sort_by_key(|(_, document)| std::cmp::Reverse(document.last_used));
        let room = MAX_DOCUMENTS.saturating_sub(paths.len());
        paths.extend(others.into_iter().take(room).map(|(path, _)| path.clone()));

        let workspace = self.workspace.clone();
        let read = move || {
            paths.into_iter().filter_map(|path| Some((path.clone(), read(&workspace, &path)?))).collect()
        };
        let mut texts: BTreeMap<PathBuf, (Arc<str>, bool)> = blocking::run(read).await;
        let gone: Vec<PathBuf> =
            self.documents.open.keys().filter(|path| !texts.contains_key(*path)).cloned().collect();
        for path in gone {
            self.server
                .connection
                .notify("textDocument/didClose", json!({ "textDocument": identify(&path) }))
                .await;
            self.documents.open.remove(&path);
        }
        let mut saved = Vec::new();
        while let Some((path, (text, is_saved))) = texts.pop_first() {
            if self.send(&path, text, is_saved).await {
                saved.push(path);
            }
        }
        self.documents.uses += 1;
        for (_, document) in self.documents.open.iter_mut().filter(|(path, _)| wanted.contains(path)) {
            document.last_used = self.documents.uses;
        }
        // Only a save sets off a check of the disk, so one is reported for files that were made or removed there.
        if self.documents.has_unchecked_files && saved.is_empty() {
            let is_saved = |path: &&PathBuf| self.documents.open.get(*path).is_some_and(|open| open.is_saved);
            saved.extend(wanted.iter().chain(self.documents.open.keys()).find(is_saved).cloned());
        }
        self.documents.has_unchecked_files &= saved.is_empty();
        for path in saved {
            self.report_save(&path).await;
        }
    }

    /// Returns whether the file has newly been saved.
    async fn send(&mut self, path: &Path, text: Arc<str>, is_saved: bool) -> bool {
        let connection = &self.server.connection;
        let sent_at = connection.state().clock;
        let mut identity = identify(path);
        // A version is never used twice, so that a late word on a file that was closed does not pass for current.
        let version = self.documents.uses as i64 + 1;
        identity["version"] = json!(version);
        let is_newly_saved = match self.documents.open.get_mut(path) {
            Some(known) if known.text == text => {
                return !std::mem::replace(&mut known.is_saved, is_saved) && is_saved;
            }
            Some(_) => {
                let params = json!({ "textDocument": identity, "contentChanges": [{ "text": text }] });
                connection.notify("textDocument/didChange", params).await;
                self.documents.note_change(sent_at);
                is_saved
            }
            None => {
                identity["languageId"] = json!(self.server.settings.language_of(path));
                identity["text"] = json!(text);
                connection.notify("textDocument/didOpen", json!({ "textDocument": identity })).await;
                self.documents.forget_pulled();
                false
            }
        };
        let earlier = self.documents.open.remove(path);
        let (has_dependents_open, last_used) =
            earlier.map_or((None, 0), |old| (old.has_dependents_open, old.last_used));
        let document =
            Document { text, version, sent_at, is_saved, pulled: None, has_dependents_open, last_used };
        self.documents.open.insert(path.to_owned(), document);
        is_newly_saved
    }

    pub async fn report_save(&mut self, path: &Path) {
        if self.heeds_saves() {
            let connection = &self.server.connection;
            self.documents.unchecked_save = Some((connection.state().clock, Instant::now()));
            connection.notify("textDocument/didSave", json!({ "textDocument": identify(path) })).await;
        }
    }
}

/// Returns the file's text as the user sees it, and whether the disk has the same. This function blocks.
fn read(workspace: &Workspace, path: &Path) -> Option<(Arc<str>, bool)> {
    let text = workspace.read_now(path).ok()?;
    let is_saved = workspace.buffers.at(path).is_none()
        || workspace::read_text(path).is_ok_and(|file| same_but_for_endings(&file.text, &text));
    Some((text, is_saved))
}
