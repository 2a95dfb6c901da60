//! Owns the conversation, and starts and stops runs as commands arrive.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::OptionFuture;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::conversation::Conversation;
use super::{Services, inbox, run};
use crate::protocol::text::counted;
use crate::protocol::{Command, Event, Level, Outcome, Prompt};

const MAX_PROMPT_BYTES: usize = 1 << 20;

pub struct Engine {
    services: Arc<Services>,
    /// A run borrows this and hands it back.
    conversation: Conversation,
    active: Option<ActiveRun>,
    /// Whether waiting prompts start a run. After a cancel they wait for the next prompt.
    run_wanted: bool,
}

struct ActiveRun {
    cancel: CancellationToken,
    task: JoinHandle<(Conversation, Outcome)>,
}

impl Engine {
    pub fn new(services: Services) -> Self {
        Self {
            services: Arc::new(services),
            conversation: Conversation::default(),
            active: None,
            run_wanted: false,
        }
    }

    pub async fn serve(mut self, mut commands: mpsc::Receiver<Command>) {
        self.services.load_settings().await;
        loop {
            self.services.report_status().await;
            let run = OptionFuture::from(self.active.as_mut().map(|run| &mut run.task));
            tokio::select! {
                Some(ended) = run => {
                    let Ok((conversation, outcome)) = ended else { return };
                    self.end_run(conversation, outcome).await;
                }
                command = commands.recv() => match command {
                    Some(Command::Close) | None => return self.close().await,
                    Some(command) => self.obey(command).await,
                },
            }
            if self.active.is_none()
                && std::mem::take(&mut self.run_wanted)
                && self.services.inbox.waiting() > 0
            {
                self.start_run().await;
            }
        }
    }

    async fn close(&self) {
        self.active.iter().for_each(|run| run.cancel.cancel());
        self.services.end_conversation("prompt_input_exit");
        self.services.hooks.settle().await;
    }

    async fn obey(&mut self, command: Command) {
        let reply = match command {
            Command::Prompt(prompt) => return self.accept(prompt).await,
            Command::Answer(id, verdict) => return self.services.approvals.answer(id, verdict),
            Command::Cancel => match &self.active {
                Some(run) => {
                    self.run_wanted = false;
                    return run.cancel.cancel();
                }
                None => "Nothing is running".to_owned(),
            },
            Command::NewConversation | Command::Undo if self.active.is_some() => {
                "A run is in progress: cancel it first".to_owned()
            }
            Command::NewConversation => {
                self.services.end_conversation("clear");
                self.conversation = Conversation::default();
                self.conversation.follows_another = true;
                self.services.classifier.forget();
                self.services.inbox.take();
                self.services.ledger.clear();
                self.services.todos.lock().clear();
                self.services.emit(Event::ConversationStarted).await;
                "Started a new conversation".to_owned()
            }
            Command::SetMode(mode) => {
                let mode = mode.unwrap_or(self.services.gate.mode().next());
                self.services.gate.choose_mode(mode);
                format!("Mode {mode}: {}", mode.summary())
            }
            Command::SetModel(name) => return self.switch_model(name).await,
            Command::ReportStatus => self.status(),
            Command::Close => return,
            Command::Undo => return self.services.undo(&mut self.conversation).await,
            Command::ShowChanges => return self.services.show_changes().await,
        };
        self.services.notify(Level::Info, &reply).await;
    }

    async fn accept(&mut self, prompt: Prompt) {
        let services = &self.services;
        if prompt.text.len() > MAX_PROMPT_BYTES {
            return services
                .notify(
                    Level::Error,
                    "The prompt is over the limit of 1 MiB. Put the text in a file and name that.",
                )
                .await;
        }
        if self.active.is_some() && services.inbox.waiting() >= inbox::MAX_WAITING {
            return services
                .notify(Level::Error, &format!("Not sent: {} prompts are already queued", inbox::MAX_WAITING))
                .await;
        }
        services.emit(Event::Prompted(prompt.text.clone())).await;
        services.inbox.push(prompt);
        self.run_wanted = true;
        if self.active.is_some() {
            services.notify(Level::Info, "Queued for the next turn").await;
        }
    }

    async fn switch_model(&mut self, name: Option<String>) {
        // The user may just have added it. A run keeps the settings that it began with.
        if self.active.is_none() {
            self.services.load_settings().await;
        }
        match self.services.models.choose(name) {
            Ok(model) => self.services.notify(Level::Info, &format!("Model {}", model.describe())).await,
            Err(problem) => self.services.notify(Level::Warning, &problem).await,
        }
    }

    fn status(&self) -> String {
        let (name, usage) = match self.services.models.current() {
            Ok(Some(model)) => (model.name, self.services.ledger.spending(model.window).summary),
            Ok(None) => ("a replay".to_owned(), String::new()),
            Err(problem) => ("no model".to_owned(), problem),
        };
        let state = if self.active.is_some() { "running" } else { "idle" };
        let usage = if usage.is_empty() { usage } else { format!("; {usage}") };
        format!("{name}, mode {}, {state}{usage}", self.services.gate.mode())
    }

    async fn start_run(&mut self) {
        self.services.emit(Event::RunStarted).await;
        let cancel = CancellationToken::new();
        let (services, token) = (self.services.clone(), cancel.clone());
        let mut conversation = std::mem::take(&mut self.conversation);
        let task = tokio::spawn(async move {
            let outcome = AssertUnwindSafe(run::run(services, token, &mut conversation))
                .catch_unwind()
                .await
                .unwrap_or_else(|_| {
                    conversation.answer_open_calls(
                        "An internal error interrupted this call. It may or may not have run.",
                    );
                    Outcome::Failed(
                        "The run hit a bug in emend; the log has the details. Prompt again to go on."
                            .to_owned(),
                    )
                });
            (conversation, outcome)
        });
        self.active = Some(ActiveRun { cancel, task });
    }

    async fn end_run(&mut self, conversation: Conversation, outcome: Outcome) {
        (self.active, self.conversation) = (None, conversation);
        self.services.models.forget_failures();
        self.services.report_status().await;
        for id in self.services.approvals.abandon() {
            self.services.emit(Event::ApprovalSettled(id)).await;
        }
        let journal = &self.services.workspace.journal;
        journal.end_run();
        if !journal.is_empty() {
            self.services.emit(Event::CanUndo).await;
        }
        if outcome != Outcome::Cancelled && self.services.inbox.waiting() == 0 {
            self.services.announce("idle_prompt", "emend is waiting for a prompt");
        }
        self.services.emit(Event::RunEnded(outcome)).await;
        let held = self.services.inbox.waiting();
        if held > 0 && !self.run_wanted {
            self.services
                .notify(
                    Level::Info,
                    &format!("Cancelled; {} will go with your next one", counted(held, "queued prompt")),
                )
                .await;
        }
    }
}
