//! Which buffers differ from the disk, which is all that a command can see.

use std::time::Duration;

use super::{BufferView, Workspace, disk};
use crate::blocking;
use crate::edits::lines;

const SAVE_TIME: Duration = Duration::from_secs(5);

impl Workspace {
    /// Every file whose buffer is unsaved, by name.
    pub async fn unsaved(&self) -> Vec<BufferView> {
        self.unsaved_where(false).await
    }

    /// The files that hold unsaved edits of the agent's, by name.
    pub async fn unsaved_edits(&self) -> Vec<BufferView> {
        self.unsaved_where(true).await
    }

    /// Has the editor save the agent's edits, if it can be asked to.
    pub async fn save_edits(&self) {
        let unsaved = self.unsaved_edits().await;
        if let Some(editor) = self.editor.as_ref().filter(|_| !unsaved.is_empty()) {
            let _ = tokio::time::timeout(SAVE_TIME, editor.save(&unsaved)).await;
        }
    }

    async fn unsaved_where(&self, agent_edits_only: bool) -> Vec<BufferView> {
        let mut suspects = self.buffers.documents();
        suspects.retain(|view| {
            let suspect = self.buffers.with(&view.key, |buffer| {
                !buffer.just_saved && (buffer.holds_agent_edits || !agent_edits_only)
            });
            view.path.is_absolute() && suspect == Some(true)
        });
        if suspects.is_empty() {
            return suspects;
        }
        blocking::run(move || {
            suspects.retain(|view| {
                !disk::read(&view.path)
                    .is_ok_and(|file| lines::same_but_for_endings(&file.text, &view.text()))
            });
            suspects.sort_by(|a, b| a.path.cmp(&b.path));
            suspects
        })
        .await
    }
}
