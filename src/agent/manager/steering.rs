//! The commands that change the course of a run, and the inline edit, which goes on beside one.

use std::sync::Arc;

use super::Manager;
use super::open::OpenConversation;
use super::prompts::check_size;
use super::stored::MAX_OPEN;
use crate::agent::conversation::Conversation;
use crate::agent::conversation::storage::Storage;
use crate::agent::run::{InlineEdit, Job};
use crate::api::text::{one_line, slash_command};
use crate::api::{CommandError, Event, Level, Mode, Prompt, Response};
use crate::store::{self, Branch};

impl Manager {
    pub(super) async fn interrupt(
        &mut self,
        conversation: &Arc<Conversation>,
        prompt: Prompt,
    ) -> Result<Response, CommandError> {
        check_size(&prompt)?;
        let open = self.open_mut(conversation)?;
        if !open.is_running() || !open.after_cancel.is_empty() {
            return self.accept(conversation, prompt).await;
        }
        open.cancel();
        open.after_cancel.push(prompt);
        open.wants_prompts = true;
        Ok(Response::Started)
    }

    pub(super) async fn retry(&mut self, conversation: &Arc<Conversation>) -> Result<Response, CommandError> {
        let open = self.open_mut(conversation)?;
        open.must_be_idle()?;
        if conversation.inbox.waiting() > 0 {
            open.wants_prompts = true;
            return Ok(Response::Started);
        }
        let prompt = match conversation.inbox.latest() {
            // A prompt that failed before it reached the history has no answer to take back.
            Some((prompt, false)) => prompt,
            _ if self.run_again(conversation).is_ok() => return Ok(Response::Started),
            _ if self.open_mut(conversation)?.history.messages().is_empty() => {
                return Err(CommandError::NothingToRetry);
            }
            Some((prompt, true)) => self.take_back_last_prompt(conversation).await.map(|_| prompt)?,
            None => {
                let text = self.take_back_last_prompt(conversation).await?;
                conversation
                    .notify(Level::Info, "Its words are sent again, without any selection or picture")
                    .await;
                Prompt { text, ..Prompt::default() }
            }
        };
        if slash_command(&prompt.text).is_some_and(|(name, _)| name.eq_ignore_ascii_case("plan")) {
            self.set_mode(conversation, Some(Mode::Plan)).await?;
        }
        self.accept(conversation, prompt).await
    }

    pub(super) async fn withdraw(&mut self, conversation: &Conversation) -> Result<Response, CommandError> {
        let latest = self.open_mut(conversation)?.after_cancel.pop();
        let prompt = latest.or_else(|| conversation.inbox.take_last()).ok_or(CommandError::NothingQueued)?;
        let lost = if prompt.attachments.is_empty() { "" } else { ". Attach its pictures again" };
        let line = format!("Took back \"{}\", which was not sent{lost}", one_line(&prompt.text, 40));
        conversation.emit(Event::Draft(prompt.text)).await;
        Ok(Response::Done(line))
    }

    /// The edit gets a conversation of its own, which is neither shown nor stored, so that it need not wait for a run.
    /// It shares the user's journal, so that undo covers it.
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
        let aside = self.sibling(from, store::new_id(), Storage::with(None), from.journal.clone());
        let mut open = OpenConversation::new(aside, self.orchestrator.clone(), Branch::default(), "clear");
        open.wanted_job = Some(Job::Edit(Box::new(edit)));
        self.conversations.insert(open.conversation.id.clone(), open);
        Ok(Response::Started)
    }
}
