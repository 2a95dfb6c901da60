//! This module takes in a prompt, which may be a built-in command, an answer to the model's question, or
//! work for a run.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::Manager;
use crate::agent::catalog::load_invocable;
use crate::agent::commands::{self, BuiltIn, Reach};
use crate::agent::conversation::{Conversation, inbox};
use crate::api::text::slash_command;
use crate::api::{Command, CommandError, Content, Event, Image, Level, Prompt, Response, Verdict};
use crate::workspace::MAX_IMAGE_BYTES;

const MAX_IMAGES: usize = 20;

impl Manager {
    /// Returns the built-in command that the prompt names, or else the prompt itself.
    pub(super) async fn as_command(
        &self,
        conversation: &Conversation,
        prompt: Prompt,
    ) -> Result<Command, CommandError> {
        check_size(&prompt)?;
        let Some((name, arguments)) = slash_command(&prompt.text) else { return Ok(Command::Prompt(prompt)) };
        let Some(built_in) = commands::named(name).filter(|command| command.reach != Reach::LspOnly) else {
            return Ok(Command::Prompt(prompt));
        };
        let own = load_invocable(&self.runtime).await;
        if own.invocable().any(|command| command.name.eq_ignore_ascii_case(name)) {
            return Ok(Command::Prompt(prompt));
        }
        let typed = prompt.text.clone();
        let mut parsed =
            self.parse_built_in(conversation, built_in, Prompt { text: arguments.to_owned(), ..prompt });
        match &mut parsed {
            // These are shown as they were typed once they are accepted, and the run takes off the command's name.
            Ok(Command::Plan(prompt) | Command::Interrupt(prompt)) => prompt.text = typed,
            _ => conversation.echo(&typed).await,
        }
        parsed
    }

    /// The text of `given` is what follows the command's name.
    fn parse_built_in(
        &self,
        conversation: &Conversation,
        built_in: &BuiltIn,
        given: Prompt,
    ) -> Result<Command, CommandError> {
        if self.runtime.settings().is_command_disabled(built_in.name) {
            return Err(CommandError::Disabled(built_in.name));
        }
        if !conversation.front_end.kind.can_type(built_in.reach) {
            return Err(CommandError::NeedsEditor(built_in.name));
        }
        // "/undo is broken, find out why" is a sentence, and must not undo anything.
        if built_in.hint.is_empty() && !given.text.is_empty() {
            return Err(CommandError::TakesNoArguments(built_in.name));
        }
        let command = (built_in.parse)(given)?;
        // A program may pass on other people's text as prompts, and relies on the mode that it has set.
        let mode = conversation.gate.mode();
        if let Command::SetMode(wanted) = &command
            && conversation.is_headless()
            && wanted.unwrap_or(mode.next()) > mode
        {
            return Err(CommandError::CannotRaiseMode);
        }
        Ok(command)
    }

    pub(super) async fn accept(
        &mut self,
        conversation: &Arc<Conversation>,
        prompt: Prompt,
    ) -> Result<Response, CommandError> {
        conversation.front_end.has_had_prompt.store(true, Ordering::Relaxed);
        if !self.has_had_prompt {
            self.has_had_prompt = true;
            self.orchestrator.begin(conversation).await;
        }
        let open = self.open_mut(conversation)?;
        if open.is_running() && conversation.inbox.waiting() + open.after_cancel.len() >= inbox::MAX_WAITING {
            return Err(CommandError::QueueFull(inbox::MAX_WAITING));
        }
        if !open.after_cancel.is_empty() {
            open.after_cancel.push(prompt);
            open.wants_prompts = true;
            return Ok(Response::Started);
        }
        conversation.name_after(&prompt.text);
        conversation.emit(Event::Prompted(prompt.text.clone())).await;
        // A slash command is no answer, so it waits for the next turn like any prompt during a run.
        if let Some(id) = conversation.approvals.open_question(conversation.key)
            && slash_command(&prompt.text).is_none()
        {
            conversation.approvals.answer(id, &Verdict::Prompt(Box::new(prompt)));
            return Ok(Response::Started);
        }
        conversation.inbox.push(prompt);
        open.wants_prompts = true;
        if open.is_running() {
            conversation.notify(Level::Info, "Queued for the next turn").await;
        }
        Ok(Response::Started)
    }
}

pub(super) fn check_size(prompt: &Prompt) -> Result<(), CommandError> {
    let images: Vec<&Image> = prompt.attachments.iter().filter_map(Content::image).collect();
    let attached: usize = prompt.attachments.iter().filter_map(Content::text).map(str::len).sum();
    if images.len() > MAX_IMAGES
        || images.iter().any(|image| image.base64.len() as u64 * 3 / 4 > MAX_IMAGE_BYTES)
    {
        return Err(CommandError::TooManyImages {
            count: MAX_IMAGES,
            megabytes: MAX_IMAGE_BYTES as f64 / 1e6,
        });
    }
    if prompt.text.trim().is_empty() && prompt.attachments.is_empty() {
        return Err(CommandError::EmptyPrompt);
    }
    if prompt.text.len() + attached > Prompt::MAX_BYTES {
        return Err(CommandError::PromptTooLong);
    }
    Ok(())
}
