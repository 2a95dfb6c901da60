//! The `Editor` trait is what the workspace needs from an editor. Each front end that has an editor implements it.

use std::path::Path;

use async_trait::async_trait;

use super::{BufferView, Findings, Query};
use crate::edits::{BufferRules, Change};

#[derive(Debug)]
pub enum EditAnswer {
    /// The editor says that it made the change, which only the buffer's text can confirm.
    Accepted,
    Refused(String),
}

#[async_trait]
pub trait Editor: Send + Sync {
    fn rules(&self) -> BufferRules;

    /// Returns whether the editor refuses an edit made for `version` once the buffer has moved on.
    fn checks_version(&self, version: i32) -> bool;

    /// Asks the editor to open a file in the background.
    async fn load(&self, path: &Path) -> EditAnswer;

    /// Asks the editor to make the changes. Their ranges are bytes of `buffer.rope`.
    async fn edit(&self, buffer: &BufferView, changes: &[Change]) -> EditAnswer;

    /// Returns whether `rename` and `delete` can be asked of this editor.
    fn moves_files(&self) -> bool;

    /// Returns whether the user still sees a file that the editor has moved or deleted.
    fn keeps_deleted_files(&self) -> bool;

    async fn rename(&self, buffer: &BufferView, to: &Path) -> EditAnswer;

    async fn delete(&self, buffer: &BufferView) -> EditAnswer;

    /// Saves the buffers, if this editor can be asked to. `may_rewrite` says that a formatter may follow.
    async fn save(&self, buffers: &[BufferView], may_rewrite: bool);

    /// Returns whether the editor reloads a file that has changed on disk, if its buffer has no unsaved changes.
    fn reloads(&self) -> bool {
        false
    }

    /// Returns whether `query` can be asked of this editor.
    fn takes_queries(&self) -> bool;

    /// Asks the editor's other language servers. `file` is the query's path as the editor spells it. Returns
    /// `None` if none of them can answer.
    async fn query(&self, query: &Query, file: Option<&Path>) -> Option<Findings>;
}
