//! A conversation that the engine has open, and the start and the end of its runs.

use std::sync::Arc;

use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::exchange::Exchange;
use crate::agent::conversation::history::History;
use crate::agent::conversation::recap::Recap;
use crate::agent::run::{self, Job};
use crate::agent::{Conversation, Runtime};
use crate::api::text::{counted, one_line};
use crate::api::{ConversationKey, Event, Level, Outcome};
use crate::store::{Branch, RecordBody};
use crate::tools::Task;

const MAX_TITLE_CHARS: usize = 80;
/// Runs in a row that agents start. Past this, the model and its agents may be keeping each other busy.
const MAX_WAKINGS: u32 = 100;

pub struct Open {
    pub conversation: Arc<Conversation>,
    /// A run borrows this and hands it back.
    pub history: History,
    /// Whether waiting prompts start a run. After a cancel they wait for the next prompt.
    pub run_wanted: bool,
    /// Whether a monitor or an agent may start a run. Not after a cancel or a failure.
    may_wake: bool,
    wakings: u32,
    exchange: Option<Exchange>,
    /// Set during a run.
    cancel: Option<CancellationToken>,
}

pub struct Ended {
    pub key: ConversationKey,
    pub history: History,
    outcome: Outcome,
}

impl Conversation {
    /// The first prompt gives a conversation its title.
    pub(super) fn name_after(&self, prompt: &str) {
        let mut title = self.title.lock();
        if title.is_empty() {
            // A key that is cut short would no longer be recognised.
            *title = one_line(&self.models.secrets().scrub(prompt), MAX_TITLE_CHARS);
        }
    }

    /// Takes over what the records say, and returns the history itself.
    pub(super) fn restore(&self, branch: Branch) -> History {
        self.classifier.forget();
        self.todos.lock().clear();
        *self.recap.lock() = Recap::of(&branch.records);
        for record in &branch.records {
            match &record.body {
                RecordBody::Begin { title, .. } => self.title.lock().clone_from(title),
                RecordBody::Prompt { typed, is_relayed: false, .. } => self.classifier.hear(typed),
                RecordBody::Reply { spent, .. } => self.meter.restore(*spent),
                RecordBody::Todos { todos } => self.todos.lock().clone_from(todos),
                _ => {}
            }
        }
        History::from_history(branch)
    }
}

impl Open {
    /// `start` is for `SessionStart` hooks.
    pub fn new(conversation: Conversation, branch: Branch, start: &'static str) -> Self {
        let mut history = conversation.restore(branch);
        history.start = Some(start);
        Self {
            conversation: Arc::new(conversation),
            history,
            run_wanted: false,
            may_wake: false,
            wakings: 0,
            exchange: None,
            cancel: None,
        }
    }

    pub fn blank(shared: &Arc<Runtime>, id: String, start: &'static str) -> Self {
        Self::new(Conversation::new(shared, id), Branch::default(), start)
    }

    pub fn is_running(&self) -> bool {
        self.cancel.is_some()
    }

    /// Whether closing it would stop or lose something.
    pub fn is_busy(&self) -> bool {
        self.is_running() || !self.conversation.tasks.those(|_| true).is_empty()
    }

    pub fn has_agents(&self) -> bool {
        !self.conversation.tasks.those(Task::is_agents).is_empty()
    }

    pub fn must_be_idle(&self) -> Result<(), String> {
        match (self.is_running(), self.has_agents()) {
            (true, _) => Err("A run is in progress: cancel it first".to_owned()),
            (_, true) => Err("Agents are at work in the background: cancel them first".to_owned()),
            _ => Ok(()),
        }
    }

    /// `reason` is for hooks.
    pub async fn close(&mut self, reason: &str) {
        self.conversation.tasks.stop(Task::is_command);
        self.conversation.tasks.end(|task| !task.is_command()).await;
        self.conversation.orchestrator.close(&self.conversation).await;
        // The model has been promised these reports, if the conversation is ever resumed.
        while let news = self.conversation.tasks.take_for_model()
            && !news.is_empty()
            && !self.history.is_blank()
        {
            self.history.add_note(news.trim());
        }
        self.conversation.end_conversation(reason);
        self.conversation.save(&mut self.history).await;
        if self.conversation.storage.is_behind() {
            self.conversation.notify(Level::Warning, "The end of the conversation could not be stored").await;
        }
    }

    pub fn cancel(&mut self) {
        (self.run_wanted, self.may_wake) = (false, false);
        self.cancel.iter().for_each(CancellationToken::cancel);
        self.conversation.tasks.stop(Task::is_agents);
        self.exchange
            .iter_mut()
            .for_each(|exchange| exchange.outcome = exchange.outcome.take().and(Some(Outcome::Cancelled)));
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.exchange.as_ref()?.deadline
    }

    pub fn stop_if_late(&mut self) {
        if let Some(exchange) = &mut self.exchange
            && exchange.deadline.take_if(|deadline| *deadline <= Instant::now()).is_some()
        {
            let time =
                humantime::format_duration(self.conversation.setup.settings().max_time.unwrap_or_default());
            exchange.overrun = Some(Outcome::OverBudget(format!(
                "Stopped at the time limit of {time} (model.maxWallTimeSeconds)."
            )));
            self.cancel();
        }
    }

    pub async fn start_if_wanted(&mut self, runs: &mut JoinSet<Ended>) {
        if self.is_running() {
            return;
        }
        let conversation = self.conversation.clone();
        if std::mem::take(&mut self.run_wanted) && conversation.inbox.waiting() > 0 {
            self.wakings = 0;
            return self.start(Job::Answer, runs).await;
        }
        let is_woken = self.is_woken().await;
        let is_answered = |exchange: &Exchange| matches!(exchange.outcome, Some(Outcome::Answered(_)));
        let goes_on = conversation.orchestrator.is_headless() && (is_woken || self.has_agents());
        if let Some(exchange) = self.exchange.take_if(|exchange| !(goes_on && is_answered(exchange))) {
            conversation.emit(Event::Concluded(exchange.conclude(&conversation, &self.history))).await;
        }
        if is_woken {
            self.start(Job::Answer, runs).await;
        } else if let Some(focus) = conversation.inbox.take_compression() {
            self.start(Job::Compress(focus), runs).await;
        } else if let Some(prompt) =
            conversation.scheduled_prompts.take(conversation.key, conversation.is_current()).await
        {
            conversation.name_after(&prompt);
            conversation.emit(Event::Prompted(prompt.clone())).await;
            self.wakings = 0;
            self.start(Job::Instruct(prompt), runs).await;
        } else if !self.has_agents() && conversation.journal.has_open_run() {
            self.close_journal().await;
            conversation.save(&mut self.history).await;
        }
    }

    async fn is_woken(&mut self) -> bool {
        let tasks = &self.conversation.tasks;
        self.wakings += u32::from(self.may_wake && tasks.messages_waiting() > 0);
        if self.wakings > MAX_WAKINGS && std::mem::take(&mut self.may_wake) {
            let line = format!(
                "Agents have started {MAX_WAKINGS} runs in a row. Their reports wait for your next prompt."
            );
            self.conversation.notify(Level::Warning, &line).await;
        }
        self.may_wake && tasks.wants_run()
    }

    /// What is changed from now on is undone apart.
    async fn close_journal(&self) {
        self.conversation.journal.end_run();
        if !self.conversation.journal.is_empty() {
            self.conversation.emit(Event::CanUndo).await;
        }
    }

    pub async fn start(&mut self, job: Job, runs: &mut JoinSet<Ended>) {
        self.exchange.get_or_insert_with(|| Exchange::begin(&self.conversation, &self.history));
        self.conversation.emit(Event::RunStarted).await;
        let (conversation, cancel) =
            (self.conversation.clone(), self.cancel.insert(CancellationToken::new()).clone());
        let mut history = std::mem::take(&mut self.history);
        runs.spawn(async move {
            let outcome = run::run(conversation.clone(), job, cancel, &mut history).await;
            Ended { key: conversation.key, history, outcome }
        });
    }

    pub async fn end_run(&mut self, Ended { history, outcome, .. }: Ended) {
        let was_cancelled = self.cancel.take().is_some_and(|cancel| cancel.is_cancelled());
        let outcome = self.exchange.as_ref().and_then(|exchange| exchange.overrun.clone()).unwrap_or(outcome);
        self.exchange.iter_mut().for_each(|exchange| exchange.outcome = Some(outcome.clone()));
        self.history = history;
        self.may_wake = !was_cancelled && matches!(outcome, Outcome::Answered(_) | Outcome::Done(_));
        let conversation = &self.conversation;
        conversation.models.forget_failures();
        conversation.report_status().await;
        self.close_journal().await;
        if outcome == Outcome::Cancelled {
            conversation.inbox.take_compression();
        } else if conversation.inbox.waiting() == 0 {
            conversation.announce("idle_prompt", "emend is waiting for a prompt");
        }
        if !conversation.is_current() {
            self.report_from_afar(&outcome).await;
        }
        conversation.emit(Event::RunEnded(outcome)).await;
        let held = conversation.inbox.waiting();
        if held > 0 && !self.run_wanted {
            let fate = if conversation.is_current() { "will go with your next one" } else { "went unsent" };
            conversation
                .notify(Level::Info, &format!("Cancelled; {} {fate}", counted(held, "queued prompt")))
                .await;
        }
    }

    async fn report_from_afar(&self, outcome: &Outcome) {
        let (level, line) = match outcome {
            Outcome::Answered(answer) => {
                (Level::Info, format!("{} (resume it for more)", one_line(answer, 120)))
            }
            Outcome::TurnLimit(problem) | Outcome::OverBudget(problem) | Outcome::Failed(problem) => {
                (Level::Error, problem.clone())
            }
            Outcome::Cancelled => (Level::Info, "Cancelled".to_owned()),
            Outcome::Done(_) => return,
        };
        self.conversation.notify(level, &line).await;
    }
}
