//! Owns the open conversations, and starts and stops their runs as commands arrive.

mod conversations;
mod exchange;
mod open;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::future::OptionFuture;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use self::open::{Ended, Open};
use super::conversation::inbox;
use super::run::Job;
use super::{Conversation, Runtime};
use crate::api::text::counted;
use crate::api::{Command, Content, ConversationKey, Event, Level, Message, Prompt, Verdict};
use crate::context::memory::{self, Scope};
use crate::store;
use crate::tools::{Task, TaskKind};
use crate::workspace::MAX_IMAGE_BYTES;

const MAX_IMAGES: usize = 20;

/// A line for the user either way.
type Reply = Result<String, String>;

pub struct Engine {
    shared: Arc<Runtime>,
    current: Open,
    /// Those that the user has left and that are still at work.
    others: Vec<Open>,
    runs: JoinSet<Ended>,
    has_had_prompt: bool,
}

impl Engine {
    pub fn new(shared: Arc<Runtime>) -> Self {
        let current = Open::blank(&shared, store::new_id(), "startup");
        Self { shared, current, others: Vec::new(), runs: JoinSet::new(), has_had_prompt: false }
    }

    pub async fn serve(mut self, mut commands: mpsc::Receiver<Command>) {
        self.conversation().load_settings().await;
        loop {
            self.conversation().report_status().await;
            let deadline = self.all().filter_map(|open| open.deadline()).min();
            tokio::select! {
                Some(()) = OptionFuture::from(deadline.map(tokio::time::sleep_until)) => self.all().for_each(Open::stop_if_late),
                Some(ended) = self.runs.join_next() => {
                    let Ok(ended) = ended else { return };
                    if let Some(open) = self.all().find(|open| open.conversation.key == ended.key) {
                        open.end_run(ended).await;
                    }
                }
                () = self.shared.has_news.notified() => self.pass_on_news().await,
                command = commands.recv() => match command {
                    Some(Command::Close) | None => return self.close().await,
                    Some(command) => self.obey(command).await,
                },
            }
            for open in self.others.iter_mut().chain([&mut self.current]) {
                open.start_if_wanted(&mut self.runs).await;
            }
            self.close_idle().await;
        }
    }

    fn conversation(&self) -> &Conversation {
        &self.current.conversation
    }

    fn all(&mut self) -> impl Iterator<Item = &mut Open> {
        [&mut self.current].into_iter().chain(&mut self.others)
    }

    async fn pass_on_news(&self) {
        for line in self.shared.hub.take_news() {
            self.conversation().notify(Level::Warning, &line).await;
        }
        for Open { conversation, .. } in self.others.iter().chain([&self.current]) {
            for line in conversation.tasks.take_for_user() {
                conversation.notify(Level::Info, &line).await;
            }
        }
    }

    async fn close_idle(&mut self) {
        for mut open in self.others.extract_if(.., |open| !open.is_busy()).collect::<Vec<_>>() {
            open.close("clear").await;
        }
    }

    async fn close(&mut self) {
        self.all().for_each(Open::cancel);
        // A cancelled run still stores what it had.
        while let Some(Ok(ended)) = self.runs.join_next().await {
            if let Some(open) = self.all().find(|open| open.conversation.key == ended.key) {
                open.history = ended.history;
            }
        }
        for open in [&mut self.current].into_iter().chain(&mut self.others) {
            open.close("prompt_input_exit").await;
        }
        self.conversation().hooks.settle().await;
    }

    async fn obey(&mut self, command: Command) {
        let (request, command) = match command {
            Command::Request(id, command) => (Some(id), *command),
            command => (None, command),
        };
        let severity = if matches!(command, Command::Prompt(_)) { Level::Error } else { Level::Warning };
        match (request, self.carry_out(command).await) {
            (Some(id), reply) => {
                self.conversation().report_status().await;
                self.conversation().emit(Event::Response(id, reply)).await
            }
            (None, Ok(line)) if line.is_empty() => {}
            (None, Ok(line)) => self.conversation().notify(Level::Info, &line).await,
            (None, Err(problem)) => self.conversation().notify(severity, &problem).await,
        }
    }

    async fn carry_out(&mut self, command: Command) -> Reply {
        let silent = |()| String::new();
        match command {
            Command::Prompt(prompt) => self.accept(prompt).await.map(silent),
            Command::Continue => self.go_on().await,
            Command::Configure(keys) => self.conversation().configure(keys).await,
            Command::AnnounceCapabilities => {
                self.shared.announces_capabilities.store(true, Ordering::Relaxed);
                Ok(String::new())
            }
            Command::Answer(id, verdict) => {
                self.shared.approvals.answer(id, verdict);
                Ok(String::new())
            }
            Command::Enter(id) => self.enter_or_start(&id).await.map(silent),
            Command::Cancel(key) => self.cancel(key),
            Command::NewConversation => self.start_conversation().await,
            Command::Resume(id) => self.resume(id).await,
            Command::Rewind(prompts) => self.rewind(prompts).await,
            Command::Fork(id) => self.fork(id).await,
            Command::Export(id) => self.export(id).await,
            Command::Delete(id) => self.delete(id).await,
            Command::Compress(focus) => self.compress(focus).await,
            Command::SetMode(mode) => {
                let mode = mode.unwrap_or(self.shared.gate.mode().next());
                self.shared.gate.choose_mode(mode);
                Ok(format!("Mode {mode}: {}", mode.summary()))
            }
            Command::SetModel(name) => self.switch_model(name).await,
            Command::ReportStatus => Ok(self.status()),
            Command::ReportServers => self.report_servers().await,
            Command::Remember(fact) => self.remember(&fact).await,
            Command::Agents(command) => {
                self.shared.orchestrator.obey(command, &self.current.conversation).await
            }
            Command::Close | Command::Request(..) => Ok(String::new()),
            Command::Undo => self.undo().await,
            Command::ShowChanges => {
                self.conversation().show_changes().await;
                Ok(String::new())
            }
        }
    }

    async fn go_on(&mut self) -> Reply {
        self.current.must_be_idle()?;
        if matches!(self.current.history.messages().last(), None | Some(Message::Assistant(_)))
            && !self.current.history.has_open_calls()
        {
            return Err("The last run was not cut short".to_owned());
        }
        self.current.start(Job::Answer, &mut self.runs).await;
        Ok(String::new())
    }

    async fn accept(&mut self, prompt: Prompt) -> Result<(), String> {
        check_size(&prompt)?;
        if let Some(id) = &prompt.conversation {
            self.enter_or_start(id).await?;
        }
        if !std::mem::replace(&mut self.has_had_prompt, true) {
            self.shared.orchestrator.begin(&self.current.conversation).await;
        }
        let (conversation, is_running) = (self.conversation(), self.current.is_running());
        if is_running && conversation.inbox.waiting() >= inbox::MAX_WAITING {
            return Err(format!("Not sent: {} prompts are already queued", inbox::MAX_WAITING));
        }
        conversation.name_after(&prompt.text);
        conversation.emit(Event::Prompted(prompt.text.clone())).await;
        if let Some(id) = conversation.approvals.inquiry(conversation.key) {
            conversation.classifier.hear(&prompt.text);
            conversation.approvals.answer(id, Verdict::Reject { reason: Some(prompt.text) });
            return Ok(());
        }
        conversation.inbox.push(prompt);
        if is_running {
            conversation.notify(Level::Info, "Queued for the next turn").await;
        }
        self.current.run_wanted = true;
        Ok(())
    }

    fn cancel(&mut self, key: Option<ConversationKey>) -> Reply {
        let is_at_work = |open: &Open| open.is_running() || open.has_agents();
        if let Some(key) = key.or(is_at_work(&self.current).then_some(self.conversation().key)) {
            for open in self.all() {
                open.conversation.tasks.stop(|task| task.kind == TaskKind::Agents(key));
                if open.conversation.key == key {
                    open.cancel();
                }
            }
            return Ok(String::new());
        }
        if self.all().filter(|open| is_at_work(open)).map(Open::cancel).count() > 0 {
            return Ok(String::new());
        }
        Ok(match self.all().map(|open| open.conversation.tasks.stop(Task::is_command)).sum() {
            0 => "Nothing is running".to_owned(),
            count => format!("Stopped {}", counted(count, "background command")),
        })
    }

    async fn remember(&self, fact: &str) -> Reply {
        let note = memory::as_note(&self.shared.models.secrets().scrub(fact))?;
        memory::save(note, Scope::Project, self.shared.setup.project(), &self.shared.workspace).await
    }

    async fn report_servers(&self) -> Reply {
        let lines = self.shared.hub.status();
        for line in &lines {
            self.conversation().notify(Level::Info, line).await;
        }
        Ok(match self.shared.setup.settings().external.servers().len() {
            _ if !lines.is_empty() => String::new(),
            0 => "No MCP server is set up. Add one under `mcpServers`".to_owned(),
            count => format!("{} will start with the first prompt", counted(count, "server")),
        })
    }

    async fn compress(&mut self, focus: String) -> Reply {
        if self.current.is_running() {
            self.conversation().inbox.ask_for_compression(focus);
            return Ok("Compressing before the next turn".to_owned());
        }
        if self.current.history.messages().is_empty() {
            return Ok("There is nothing to compress".to_owned());
        }
        self.current.start(Job::Compress(focus), &mut self.runs).await;
        Ok(String::new())
    }

    async fn undo(&mut self) -> Reply {
        self.current.must_be_idle()?;
        if self.current.history.is_blank() {
            self.return_to_last_run().await?;
        }
        self.current.conversation.undo(&mut self.current.history).await;
        Ok(String::new())
    }

    async fn switch_model(&mut self, name: Option<String>) -> Reply {
        // The user may just have added it. A run keeps the settings that it began with.
        if self.runs.is_empty() {
            self.conversation().load_settings().await;
        }
        self.conversation().models.choose(name).map(|model| format!("Model {}", model.describe()))
    }

    fn status(&self) -> String {
        let (name, usage) = match self.conversation().models.current() {
            Ok(Some(model)) => (model.name, self.conversation().meter.spending(model.window).summary),
            Ok(None) => ("a replay".to_owned(), String::new()),
            Err(problem) => ("no model".to_owned(), problem),
        };
        let state = if self.current.is_running() { "running" } else { "idle" };
        let usage = if usage.is_empty() { usage } else { format!("; {usage}") };
        let others = match self.others.iter().filter(|open| open.is_running()).count() {
            0 => String::new(),
            count => format!("; {count} more running"),
        };
        let kinds = [
            (Task::is_command as fn(&Task) -> bool, "background command"),
            (Task::is_agents, "background agent"),
            (|task| task.kind == TaskKind::Schedule, "schedule"),
        ];
        let counts = kinds.map(|(is_meant, noun)| (self.conversation().tasks.those(is_meant).len(), noun));
        let tasks: String = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|&(count, noun)| format!("; {}", counted(count, noun)))
            .collect();
        let due = if self.shared.scheduled_prompts.waiting() > 0 { "; a prompt is due" } else { "" };
        format!("{name}, mode {}, {state}{usage}{others}{tasks}{due}", self.shared.gate.mode())
    }
}

fn check_size(prompt: &Prompt) -> Result<(), String> {
    let mut images = prompt.attachments.iter().filter_map(Content::image);
    let attached: usize = prompt.attachments.iter().filter_map(Content::text).map(str::len).sum();
    if images.clone().count() > MAX_IMAGES
        || images.any(|image| image.base64.len() as u64 * 3 / 4 > MAX_IMAGE_BYTES)
    {
        Err(format!(
            "A prompt takes up to {MAX_IMAGES} pictures of {} MB each.",
            MAX_IMAGE_BYTES as f64 / 1e6
        ))
    } else if prompt.text.trim().is_empty() && prompt.attachments.is_empty() {
        Err("The prompt is empty.".to_owned())
    } else if prompt.text.len() + attached > Prompt::MAX_BYTES {
        Err(Prompt::TOO_LONG.to_owned())
    } else {
        Ok(())
    }
}
