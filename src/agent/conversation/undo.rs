//! Undoing the last run, and telling the user and the model what came of it.

use super::history::History;
use crate::agent::Conversation;
use crate::api::text::{counted, shorten};
use crate::api::{Event, Level};

impl Conversation {
    pub(in crate::agent) async fn undo(&self, history: &mut History) {
        let Some(undone) = self.workspace.undo_last_run(&self.journal).await else {
            return self.notify(Level::Info, "There is nothing to undo").await;
        };
        self.emit(Event::Undone { can_undo_more: !self.journal.is_empty() }).await;
        let summary = match &undone.files[..] {
            [] => "Nothing was undone".to_owned(),
            [only] => format!("Undid the last run in {only}"),
            files => format!("Undid the last run in {}", counted(files.len(), "file")),
        };
        self.notify(Level::Info, &summary).await;
        for problem in &undone.problems {
            self.notify(Level::Warning, problem).await;
        }
        if !undone.files.is_empty() && !history.messages().is_empty() {
            let files = shorten(&undone.files.join(", "), 2_000);
            let note = format!("[The user has undone your latest changes to: {files}]");
            history.add_note(&note);
        }
        self.save(history).await;
    }

    pub(in crate::agent) async fn show_changes(&self) {
        match self.workspace.last_run_as_diff(&self.journal).await {
            Some(text) => self.emit(Event::Document { name: "changes.diff", text, line: 0 }).await,
            None => self.notify(Level::Info, "No run has changed a file").await,
        }
    }
}
