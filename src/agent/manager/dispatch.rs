//! Which code carries out each command, and the commands that need only a few lines.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Manager, review};
use crate::agent::conversation::Conversation;
use crate::agent::run::Job;
use crate::api::text::counted;
use crate::api::{ActivityKey, Command, CommandError, Event, Message, Mode, Response};
use crate::context::memory::{self, Memory, Scope};
use crate::sys::blocking;
use crate::tools::{Task, TaskKind};

impl Manager {
    pub(super) async fn dispatch(
        &mut self,
        conversation: &Arc<Conversation>,
        command: Command,
    ) -> Result<Response, CommandError> {
        let command = match command {
            Command::Prompt(prompt) => self.as_command(conversation, prompt).await?,
            other => other,
        };
        match command {
            Command::Prompt(prompt) => self.accept(conversation, prompt).await,
            Command::Interrupt(prompt) => self.interrupt(conversation, prompt).await,
            Command::Plan(prompt) => {
                self.set_mode(conversation, Some(Mode::Plan)).await?;
                self.accept(conversation, prompt).await
            }
            Command::Edit(prompt) => self.edit_inline(conversation, prompt),
            Command::Withdraw => self.withdraw(conversation).await,
            Command::Retry => self.retry(conversation).await,
            Command::Continue => self.run_again(conversation),
            Command::Compress(focus) => self.compress(conversation, focus),
            Command::Cancel(key) => Ok(self.cancel(conversation, key)),
            Command::Answer(id, verdict) => {
                // The user also answers for the conversations that they have left.
                for open in self.of_same_front_end(conversation) {
                    open.conversation.approvals.answer(id, &verdict);
                }
                Ok(Response::silent())
            }

            Command::Enter(id) => self.enter(conversation, &id).await.map(|()| Response::silent()),
            Command::EnterOriginal(id) => self.enter_original(conversation, &id).await,
            Command::NewConversation => self.start_conversation(conversation).await,
            Command::Resume(id) => self.resume(conversation, id).await,
            Command::Rewind(rewind) => self.rewind(conversation, rewind).await,
            Command::Fork(id) => self.fork(conversation, id).await,
            Command::Export(id) => self.export(conversation, id).await,
            Command::Delete(id) => self.delete(conversation, id).await,
            Command::ListConversations => self.list(conversation).await,

            Command::Reverse(direction, consent) => self.reverse(conversation, direction, consent).await,
            Command::ShowChanges { is_unreviewed } => self.show_changes(conversation, is_unreviewed).await,
            Command::Keep(target) => review::keep(conversation, &target).await,
            Command::Revert(target) => review::revert(conversation, &target).await,
            Command::Comment(target, text) => review::comment(conversation, &target, text).await,
            Command::SendComments => {
                self.accept(conversation, review::prompt_for_comments(conversation)?).await
            }

            Command::SetMode(mode) => self.set_mode(conversation, mode).await,
            Command::SetModel(name) => self.set_model(conversation, name).await,
            Command::Configure(keys) => {
                self.runtime.override_settings(keys).await?;
                conversation.reload_settings().await;
                Ok(Response::silent())
            }
            Command::AnnounceCapabilities => {
                conversation.front_end.announces_capabilities.store(true, Ordering::Relaxed);
                Ok(Response::silent())
            }

            Command::ReportStatus => Ok(Response::Done(self.status(conversation).await)),
            Command::ListCommands => self.list_commands(conversation).await,
            Command::ReportServers => Ok(Response::Done(self.server_status())),
            Command::Remember(fact) => remember(conversation, &fact).await,
            Command::OpenMemory { is_users } => open_memory(conversation, is_users).await,
            Command::Agents(command) => self.orchestrator.clone().handle(command, conversation).await,
            // `deliver` handles this, since its receipt comes later.
            Command::Close => Ok(Response::silent()),
        }
    }

    pub(super) fn run_again(&mut self, conversation: &Conversation) -> Result<Response, CommandError> {
        let open = self.open_mut(conversation)?;
        open.must_be_idle()?;
        let has_ended = matches!(open.history.messages().last(), None | Some(Message::Assistant(_)));
        if has_ended && !open.history.has_open_calls() {
            return Err(CommandError::NothingToContinue);
        }
        open.wanted_job = Some(Job::Answer);
        Ok(Response::Started)
    }

    fn compress(&mut self, conversation: &Conversation, focus: String) -> Result<Response, CommandError> {
        let open = self.open_mut(conversation)?;
        if open.is_running() {
            conversation.inbox.ask_for_compression(focus);
            return Ok(Response::Done("Compressing before the next turn".to_owned()));
        }
        if open.history.messages().is_empty() {
            return Ok(Response::Done("There is nothing to compress".to_owned()));
        }
        open.wanted_job = Some(Job::Compress(focus));
        Ok(Response::Started)
    }

    /// Cancels the work with this key. With no key, each cancel goes one step further: first this
    /// conversation, then those that were left, then background commands.
    fn cancel(&mut self, conversation: &Conversation, key: Option<ActivityKey>) -> Response {
        let is_at_work = self.open_mut(conversation).is_ok_and(|open| open.is_at_work());
        if let Some(key) = key.or(is_at_work.then_some(conversation.key)) {
            for open in self.of_same_front_end(conversation) {
                open.conversation.tasks.stop(|task| task.kind == TaskKind::Agents(key));
                if open.conversation.key == key {
                    open.cancel();
                }
            }
            return Response::silent();
        }
        let mut has_cancelled = false;
        for open in self.of_same_front_end(conversation).filter(|open| open.is_at_work()) {
            open.cancel();
            has_cancelled = true;
        }
        if has_cancelled {
            return Response::silent();
        }
        let stopped =
            self.of_same_front_end(conversation).map(|open| open.conversation.tasks.stop(Task::is_command));
        match stopped.sum() {
            0 => Response::Done("Nothing is running".to_owned()),
            count => Response::Done(format!("Stopped {}", counted(count, "background command"))),
        }
    }

    pub(super) async fn set_mode(
        &mut self,
        conversation: &Conversation,
        mode: Option<Mode>,
    ) -> Result<Response, CommandError> {
        let before = conversation.gate.mode();
        let mode = mode.unwrap_or(before.next());
        if before == Mode::Plan && mode != Mode::Plan {
            conversation.inbox.keep_in_plan_mode();
        }
        conversation.gate.choose_mode(mode);
        tracing::info!(%mode, "switched the mode");
        self.open_mut(conversation)?.save_selection().await;
        Ok(Response::Done(format!("Mode {mode}: {}", mode.summary())))
    }

    async fn set_model(
        &mut self,
        conversation: &Conversation,
        name: Option<String>,
    ) -> Result<Response, CommandError> {
        // The user may just have added the model. But a run keeps the settings that it began with.
        if self.runs.is_empty() {
            conversation.reload_settings().await;
        }
        let model = conversation.models.choose(name).map_err(CommandError::Settings)?;
        tracing::info!(model = %model.name, "switched the model");
        self.open_mut(conversation)?.save_selection().await;
        Ok(Response::Done(format!("Model {}", model.describe())))
    }
}

async fn remember(conversation: &Conversation, fact: &str) -> Result<Response, CommandError> {
    let note = memory::as_note(&conversation.models.secrets().scrub(fact)).map_err(CommandError::Usage)?;
    let saved =
        memory::save(note, Scope::Project, conversation.runtime.project(), &conversation.workspace).await;
    saved.map(Response::Done).map_err(CommandError::Storage)
}

async fn open_memory(conversation: &Conversation, is_users: bool) -> Result<Response, CommandError> {
    let scope = if is_users { Scope::User } else { Scope::Project };
    let project = conversation.runtime.project();
    let made = blocking::run(move || {
        let memory = Memory::of(scope, &project)?;
        memory.open().map(|_| memory.path)
    });
    let path = made
        .await
        .map_err(|error| CommandError::Storage(format!("Cannot make the file of notes: {error}")))?;
    conversation.emit(Event::OpenFile(path)).await;
    Ok(Response::silent())
}
