//! The commands that change the course of a run, and the inline edit, which goes on beside one.

use std::sync::Arc;

use super::Manager;
use super::open::OpenConversation;
use super::prompts::check_size;
use super::stored::MAX_OPEN;
use crate::agent::conversation::Conversation;
use crate::agent::conversation::storage::Storage;
use crate::agent::run::{InlineEdit, Job};
use crate::api::text::one_line;
use crate::api::{CommandError, Event, Prompt, Response};
use crate::store::{self, Branch};
use crate::workspace::Journal;

impl Manager {
    pub(super) async fn interrupt(
        &mut self,
        conversation: &Arc<Conversation>,
        prompt: Prompt,
    ) -> Result<Response, CommandError> {
        check_size(&prompt)?;
        let open = self.open_mut(conversation)?;
        if !open.is_running() || open.after_cancel.is_some() {
            return self.accept(conversation, prompt).await;
        }
        open.cancel();
        open.after_cancel = Some(prompt);
        Ok(Response::Started)
    }

    pub(super) async fn retry(&mut self, conversation: &Arc<Conversation>) -> Result<Response, CommandError> {
        let open = self.open_mut(conversation)?;
        open.must_be_idle()?;
        let latest = open.last_prompt.clone();
        // A prompt that failed before it reached the history has no answer to take back.
        if let Some(prompt) = latest.clone().filter(|_| open.history.prompts() == open.prompts_before_last) {
            conversation.inbox.take_last();
            return self.accept(conversation, prompt).await;
        }
        if let Ok(started) = self.run_again(conversation) {
            return Ok(started);
        }
        if self.open_mut(conversation)?.history.messages().is_empty() {
            return Err(CommandError::NothingToRetry);
        }
        let text = self.take_back_last_prompt(conversation).await?;
        let prompt =
            latest.filter(|prompt| prompt.text == text).unwrap_or(Prompt { text, ..Prompt::default() });
        self.accept(conversation, prompt).await
    }

    /// The edit gets a conversation of its own, which is neither shown nor stored, so that it need not wait for a run.
    pub(super) fn edit_inline(
        &mut self,
        from: &Conversation,
        prompt: Prompt,
    ) -> Result<Response, CommandError> {
        check_size(&prompt)?;
        let edit = InlineEdit::new(prompt, from).map_err(CommandError::Usage)?;
        if self.of_same_front_end(from).count() >= MAX_OPEN {
            return Err(CommandError::TooManyConversations(MAX_OPEN));
        }
        let aside = self.sibling(from, store::new_id(), Storage::with(None), Journal::default());
        let mut open = OpenConversation::new(aside, self.orchestrator.clone(), Branch::default(), "clear");
        open.wanted_job = Some(Job::Edit(Box::new(edit)));
        self.conversations.insert(open.conversation.id.clone(), open);
        Ok(Response::Started)
    }
}

pub(super) async fn withdraw(conversation: &Conversation) -> Result<Response, CommandError> {
    let prompt = conversation.inbox.take_last().ok_or(CommandError::NothingQueued)?;
    let line = format!("Took back \"{}\", which was not sent", one_line(&prompt.text, 40));
    conversation.emit(Event::Draft(prompt.text)).await;
    Ok(Response::Done(line))
}
