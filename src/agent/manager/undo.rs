//! This module undoes the last run, and tells the user and the model what came of it.

use std::sync::Arc;

use super::Manager;
use crate::agent::conversation::Conversation;
use crate::agent::conversation::front_end::FrontEndKind;
use crate::api::text::{counted, shorten};
use crate::api::{CommandError, Event, Level, Response};

impl Manager {
    pub(super) async fn undo(&mut self, conversation: &Arc<Conversation>) -> Result<Response, CommandError> {
        let open = self.open_mut(conversation)?;
        open.must_be_idle()?;
        // After a restart or `emend.new`, the last run is in the conversation before this one.
        if open.history.is_blank() && conversation.front_end.kind != FrontEndKind::AcpSession {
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
