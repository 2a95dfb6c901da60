//! The editor's servers know only the files that it has loaded. This module has it load those that an answer needs.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::Instant;

use super::{Intelligence, dependents, refactoring};
use crate::sys::blocking;
use crate::workspace::{Findings, Query, read_text};

/// Loading a file takes the editor's own time.
const MAX_DEPENDENTS: usize = 10;

impl Intelligence {
    pub(super) async fn ask_editor(&self, query: &Query) -> Option<Findings> {
        let findings = self.workspace.query(query).await?;
        let mut closed =
            findings.edit.as_ref().map(|edit| refactoring::edited_files(&edit.json)).unwrap_or_default();
        closed.retain(|path| self.workspace.buffers.at(path).is_none());
        if closed.is_empty() {
            return Some(findings);
        }
        // A server that reads a file from the disk may count its BOM as a column.
        let has_bom = |path: &PathBuf| read_text(path).is_ok_and(|file| file.has_bom);
        let marked: Vec<PathBuf> = blocking::run(move || closed.into_iter().filter(has_bom).collect()).await;
        if marked.is_empty() {
            return Some(findings);
        }
        self.load_in_editor(marked, Duration::ZERO).await;
        self.workspace.query(query).await
    }

    /// Has the editor load the files that import this one, and returns whether its servers then see them all.
    pub async fn load_dependents(&self, path: &Path, wait: Duration) -> bool {
        let Some(root) = self.workspace.roots.all().into_iter().find(|root| path.starts_with(root)) else {
            return false;
        };
        let mut found = dependents::find(&self.workspace, &root, path, MAX_DEPENDENTS).await;
        found.files.retain(|file| self.workspace.buffers.at(file).is_none());
        self.load_in_editor(found.files, wait).await && found.is_complete
    }

    /// Returns whether the servers have checked them all within `wait`.
    async fn load_in_editor(&self, files: Vec<PathBuf>, wait: Duration) -> bool {
        let deadline = Instant::now() + wait;
        let mut are_checked = true;
        for path in files {
            let query = Query::Diagnostics { path: Some(path), wait: deadline - Instant::now() };
            are_checked &= self.workspace.query(&query).await.is_some_and(|findings| findings.is_current);
        }
        are_checked
    }
}
