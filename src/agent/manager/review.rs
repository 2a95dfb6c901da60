//! The commands that review the agent's changes.

use std::sync::Arc;

use super::Manager;
use super::undo::report;
use crate::agent::conversation::Conversation;
use crate::api::text::counted;
use crate::api::{CommandError, Event, Prompt, Response, ReviewTarget};

const SEND_COMMENTS: &str = "Address my comments on your changes.";

impl Manager {
    /// Shows the changes that are marked, or else those that an undo would take back.
    pub(super) async fn show_changes(
        &mut self,
        conversation: &Conversation,
        is_unreviewed: bool,
    ) -> Result<Response, CommandError> {
        let workspace = &conversation.workspace;
        let (changes, otherwise) = if is_unreviewed {
            (workspace.unreviewed_changes().await, "There is no change to review")
        } else {
            let mut journal = conversation.journal.clone();
            if self.is_fresh_start(conversation)? {
                journal = Arc::new(self.earlier_journal(conversation).await?);
            }
            (workspace.last_run_changes(&journal).await, "No run has changed a file")
        };
        let Some(changes) = changes.filter(|changes| !changes.diff.is_empty()) else {
            return Ok(Response::Done(otherwise.to_owned()));
        };
        conversation.emit(Event::Changes { changes, is_unreviewed }).await;
        Ok(Response::silent())
    }
}

pub(super) async fn keep(
    conversation: &Conversation,
    target: &ReviewTarget,
) -> Result<Response, CommandError> {
    let count = conversation.workspace.keep(target).await?;
    // A run may change the kept lines again, and an undo has to pass through them to take that mark away.
    conversation.journal.savepoint();
    Ok(Response::Done(format!("Kept {}; {}", counted(count, "change"), what_is_left(conversation))))
}

pub(super) async fn revert(
    conversation: &Conversation,
    target: &ReviewTarget,
) -> Result<Response, CommandError> {
    let undone = conversation.workspace.revert_marked(target, &conversation.journal).await?;
    let summary = match &undone.files[..] {
        [] => "Nothing was reverted".to_owned(),
        [only] => format!("Reverted in {only}; {}", what_is_left(conversation)),
        files => format!("Reverted in {}; {}", counted(files.len(), "file"), what_is_left(conversation)),
    };
    Ok(report(conversation, summary, "revert", undone).await)
}

pub(super) async fn comment(
    conversation: &Conversation,
    target: &ReviewTarget,
    text: String,
) -> Result<Response, CommandError> {
    let count = conversation.workspace.comment(target, text).await?;
    Ok(Response::Done(format!("{} will go with your next prompt", counted(count, "comment"))))
}

/// The comments themselves are added to whichever prompt comes next.
pub(super) fn prompt_for_comments(conversation: &Conversation) -> Result<Prompt, CommandError> {
    if conversation.workspace.review.comment_count() == 0 {
        return Err(CommandError::NoComments);
    }
    Ok(Prompt { text: SEND_COMMENTS.to_owned(), ..Prompt::default() })
}

fn what_is_left(conversation: &Conversation) -> String {
    match conversation.workspace.review.files().iter().map(|file| file.hunks.len()).sum() {
        0usize => "none left".to_owned(),
        count => format!("{count} left"),
    }
}
