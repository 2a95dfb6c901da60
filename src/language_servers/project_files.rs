//! This module tells a server which of its files have changed on disk.

use std::collections::HashMap;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::documents::identify;
use super::server::Ready;
use crate::sys::blocking;
use crate::workspace::WalkEntry;

const MAX_FILES: usize = 100_000;

// LSP has these numbers for what happened to a file.
const CREATED: u8 = 1;
const CHANGED: u8 = 2;
const DELETED: u8 = 3;

impl Ready<'_> {
    /// Tells the server of the files that have changed since the last call, as many servers watch none themselves.
    pub async fn report_changed_files(&mut self) {
        let (walk, settings) = (self.workspace.walk(Some(&self.server.root)), self.server.settings.clone());
        let now = blocking::run(move || {
            let stamps = Mutex::new(HashMap::new());
            let visit = |entry: WalkEntry| {
                let is_its = settings.language_of(&entry.path).is_some()
                    || settings.root_markers.iter().any(|marker| entry.path.ends_with(marker));
                let stamp =
                    is_its.then(|| entry.path.metadata().and_then(|file| Ok((file.modified()?, file.len()))));
                let mut stamps = stamps.lock();
                if let Some(Ok(stamp)) = stamp {
                    stamps.insert(entry.path, stamp);
                }
                stamps.len() < MAX_FILES
            };
            walk.run(|| visit).map(|()| stamps.into_inner())
        })
        .await;
        // A scan that stopped at the limit sees other files each time, and would report the rest as deleted.
        let now = now.ok().filter(|files| files.len() < MAX_FILES);
        self.documents.lacks_a_scan = now.is_none();
        let Some(now) = now else { return };
        let earlier = self.documents.on_disk.as_ref().unwrap_or(&now);
        let mut changed = Vec::new();
        for (path, stamp) in &now {
            match earlier.get(path) {
                None => changed.push((path.clone(), CREATED)),
                Some(known) if known != stamp => changed.push((path.clone(), CHANGED)),
                Some(_) => {}
            }
        }
        changed.extend(
            earlier.keys().filter(|path| !now.contains_key(*path)).map(|path| (path.clone(), DELETED)),
        );
        self.documents.on_disk = Some(now);
        if !changed.is_empty() {
            let changes: Vec<Value> = changed
                .iter()
                .map(|(path, kind)| json!({ "uri": identify(path)["uri"], "type": kind }))
                .collect();
            self.server
                .connection
                .notify("workspace/didChangeWatchedFiles", json!({ "changes": changes }))
                .await;
            self.documents.note_change(self.server.connection.state().clock);
            self.documents.has_unchecked_files = true;
        }
    }
}
