//! This module undoes the last run, and tells the user and the model what came of it.

use std::sync::Arc;

use super::Manager;
use crate::agent::conversation::Conversation;
use crate::agent::conversation::front_end::FrontEndKind;
use crate::api::text::{counted, shorten};
use crate::api::{CommandError, Event, Level, Response};

impl Manager {
    /// Shows the changes that an undo would take back.
    pub(super) async fn show_changes(
        &mut self,
        conversation: &Conversation,
    ) -> Result<Response, CommandError> {
        let mut journal = conversation.journal.clone();
        if self.is_fresh_start(conversation)? {
            journal = Arc::new(self.earlier_journal(conversation).await?);
        }
        let Some(text) = conversation.workspace.last_run_as_diff(&journal).await else {
            return Ok(Response::Done("No run has changed a file".to_owned()));
        };
        conversation.emit(Event::Document { name: "changes.diff", text, line: 0 }).await;
        Ok(Response::silent())
    }

    /// After a restart or `emend.new`, the last run is in the conversation before this one.
    fn is_fresh_start(&mut self, conversation: &Conversation) -> Result<bool, CommandError> {
        let open = self.open_mut(conversation)?;
        let is_blank = !open.is_running() && open.history.is_blank();
        Ok(is_blank && conversation.front_end.kind != FrontEndKind::AcpSession)
    }

    pub(super) async fn undo(&mut self, conversation: &Arc<Conversation>) -> Result<Response, CommandError> {
        self.open_mut(conversation)?.must_be_idle()?;
        if self.is_fresh_start(conversation)? {
            self.return_to_last_run(conversation).await?;
        }
        let conversation = self.attached_beside(conversation);
        let Some(undone) = conversation.workspace.undo_last_run(&conversation.journal).await else {
            return Ok(Response::Done("There is nothing to undo".to_owned()));
        };
        tracing::info!(files = undone.files.len(), problems = undone.problems.len(), "undid a run");
        conversation.emit(Event::Undone { can_undo_more: !conversation.journal.is_empty() }).await;
        let open = self.open_mut(&conversation)?;
        if !undone.files.is_empty() && !open.history.messages().is_empty() {
            let files = shorten(&undone.files.join(", "), 2_000);
            open.history.add_note(&format!("[The user has undone your latest changes to: {files}]"));
        }
        open.save().await;

        let summary = match &undone.files[..] {
            [] => "Nothing was undone".to_owned(),
            [only] => format!("Undid the last run in {only}"),
            files => format!("Undid the last run in {}", counted(files.len(), "file")),
        };
        if undone.problems.is_empty() {
            return Ok(Response::Done(summary));
        }
        // An editor shows only its latest message, so the problems come last.
        conversation.notify(Level::Info, &summary).await;
        for problem in &undone.problems {
            conversation.notify(Level::Warning, problem).await;
        }
        Ok(Response::silent())
    }
}
