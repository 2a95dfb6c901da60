//! A conversation that the engine has open, and the start and the end of its runs.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::exchange::Exchange;
use crate::agent::caller::Orchestrator;
use crate::agent::conversation::Conversation;
use crate::agent::conversation::history::History;
use crate::agent::run::{self, Job};
use crate::api::text::{counted, one_line, shorten};
use crate::api::{CommandError, ConversationId, Event, Level, Outcome, Prompt};
use crate::store::Branch;
use crate::tools::Task;

/// How many runs in a row agents and commands may start. Past this, they and the model may be keeping each other busy.
const MAX_WAKINGS: u32 = 100;

pub struct OpenConversation {
    pub conversation: Arc<Conversation>,
    /// A run borrows this and hands it back.
    pub history: History,
    /// Whether waiting prompts start a run. After a cancel they wait for the next prompt.
    pub wants_prompts: bool,
    /// Whether a command or an agent may start a run. They may not after a cancel or a failure.
    may_wake: bool,
    wakings: u32,
    /// The schedule that started the run in progress, if one did.
    schedule: Option<String>,
    /// A run that a command has asked for. It starts once that command has its response.
    pub wanted_job: Option<Job>,
    /// The prompts that came with an interruption or after it. They are queued once the run has ended.
    pub after_cancel: Vec<Prompt>,
    /// Dropping this withdraws the open question about an undo, a redo or a rewind.
    pub undo_question: Option<DropGuard>,
    is_closing: bool,
    orchestrator: Arc<dyn Orchestrator>,
    exchange: Option<Exchange>,
    /// The token that cancels the run in progress, if there is one.
    cancel: Option<CancellationToken>,
}

pub struct EndedRun {
    pub conversation: ConversationId,
    history: History,
    outcome: Outcome,
}

impl OpenConversation {
    /// Opens the conversation with the history in `branch`. `start` tells `SessionStart` hooks how it started.
    pub fn new(
        conversation: Arc<Conversation>,
        orchestrator: Arc<dyn Orchestrator>,
        branch: Branch,
        start: &'static str,
    ) -> Self {
        let mut history = conversation.restore(branch);
        history.start = Some(start);
        Self {
            conversation,
            orchestrator,
            wanted_job: None,
            after_cancel: Vec::new(),
            undo_question: None,
            is_closing: false,
            history,
            wants_prompts: false,
            may_wake: false,
            wakings: 0,
            schedule: None,
            exchange: None,
            cancel: None,
        }
    }

    pub fn is_running(&self) -> bool {
        self.cancel.is_some()
    }

    /// Whether closing the conversation would stop or lose something.
    pub fn is_busy(&self) -> bool {
        self.is_running() || !self.conversation.tasks.those(|_| true).is_empty()
    }

    pub fn has_agents(&self) -> bool {
        !self.conversation.tasks.those(Task::is_agents).is_empty()
    }

    pub fn is_at_work(&self) -> bool {
        self.is_running() || self.has_agents()
    }

    /// Whether the conversation can be closed now.
    pub fn is_finished(&self) -> bool {
        if self.is_closing { !self.is_running() } else { !self.conversation.is_attached() && !self.is_busy() }
    }

    pub fn must_be_idle(&self) -> Result<(), CommandError> {
        if self.is_running() {
            return Err(CommandError::Running);
        }
        if self.has_agents() {
            return Err(CommandError::AgentsRunning);
        }
        Ok(())
    }

    /// Stores what is new. A run has the history while it lasts, and stores it by itself.
    pub async fn save(&mut self) {
        if !self.is_running() {
            self.conversation.save(&mut self.history).await;
        }
    }

    /// Like `save`, but it stores the mode and the model even if nothing else is new.
    pub async fn save_selection(&mut self) {
        self.history.note_selection(self.conversation.selection());
        self.save().await;
    }

    /// A cancelled run still stores what it had, so the conversation closes only once the run has ended.
    pub fn begin_closing(&mut self) {
        self.is_closing = true;
        self.cancel();
    }

    pub async fn close(mut self) {
        let reason = if self.is_closing { "prompt_input_exit" } else { "clear" };
        self.conversation.tasks.stop(Task::is_command);
        self.conversation.tasks.end(|task| !task.is_command()).await;
        self.orchestrator.close(&self.conversation).await;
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
        self.conversation.storage.close().await;
    }

    pub fn cancel(&mut self) {
        self.wants_prompts = false;
        self.may_wake = false;
        if let Some(cancel) = &self.cancel {
            cancel.cancel();
        }
        self.conversation.tasks.stop(Task::is_agents);
        if let Some(exchange) = &mut self.exchange
            && exchange.outcome.is_some()
        {
            exchange.outcome = Some(Outcome::Cancelled);
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.exchange.as_ref()?.deadline
    }

    pub fn stop_if_late(&mut self) {
        if let Some(exchange) = &mut self.exchange
            && exchange.deadline.take_if(|deadline| *deadline <= Instant::now()).is_some()
        {
            let time =
                humantime::format_duration(self.conversation.runtime.settings().max_time.unwrap_or_default());
            exchange.overrun = Some(Outcome::OverBudget(format!(
                "Stopped at the time limit of {time} (model.maxWallTimeSeconds)."
            )));
            self.cancel();
        }
    }

    pub async fn start_if_wanted(&mut self, runs: &mut JoinSet<EndedRun>) {
        if self.is_running() || self.is_closing {
            return;
        }
        if let Some(job) = self.wanted_job.take() {
            return self.start(job, runs).await;
        }
        let conversation = self.conversation.clone();
        for prompt in std::mem::take(&mut self.after_cancel) {
            conversation.emit(Event::Prompted(prompt.text.clone())).await;
            conversation.inbox.push(prompt);
        }
        if std::mem::take(&mut self.wants_prompts) && conversation.inbox.waiting() > 0 {
            self.wakings = 0;
            return self.start(Job::Answer, runs).await;
        }
        let is_woken = self.is_woken().await;
        if !is_woken && !self.has_agents() {
            conversation.gate.note_idle();
        }
        let is_answered = |exchange: &Exchange| matches!(exchange.outcome, Some(Outcome::Answered(_)));
        let goes_on = conversation.is_headless() && (is_woken || self.has_agents());
        if let Some(exchange) = self.exchange.take_if(|exchange| !(goes_on && is_answered(exchange))) {
            self.warn_of_unfinished_commands().await;
            conversation.emit(Event::Concluded(exchange.conclude(&conversation, &self.history))).await;
        }
        // A schedule of the whole project must not start in a session that its user has never used.
        let takes_any_schedule =
            conversation.is_attached() && conversation.front_end.has_had_prompt.load(Ordering::Relaxed);
        if is_woken {
            self.start(Job::Answer, runs).await;
        } else if let Some(focus) = conversation.inbox.take_compression() {
            self.start(Job::Compress(focus), runs).await;
        } else if let Some((schedule, prompt)) =
            conversation.runtime.scheduled_prompts.take(conversation.key, takes_any_schedule).await
        {
            self.schedule = Some(schedule);
            conversation.name_after(&prompt);
            conversation.emit(Event::Prompted(prompt.clone())).await;
            self.wakings = 0;
            self.start(Job::Instruct(prompt), runs).await;
        } else if !self.has_agents() && !conversation.is_aside() && conversation.journal.has_open_run() {
            self.close_journal().await;
            conversation.save(&mut self.history).await;
        }
    }

    async fn warn_of_unfinished_commands(&self) {
        if !self.conversation.is_headless() {
            return;
        }
        for task in self.conversation.tasks.those(Task::is_command) {
            let line = format!(
                "`{}` is still running, and is stopped when emend exits",
                one_line(&task.description, 60)
            );
            self.conversation.notify(Level::Warning, &line).await;
        }
    }

    async fn is_woken(&mut self) -> bool {
        let tasks = &self.conversation.tasks;
        if self.may_wake && tasks.messages_waiting() > 0 {
            self.wakings += 1;
        }
        if self.wakings > MAX_WAKINGS && self.may_wake {
            self.may_wake = false;
            let line = format!(
                "Agents and commands have started {MAX_WAKINGS} runs in a row. Their reports wait for your next prompt."
            );
            self.conversation.notify(Level::Warning, &line).await;
        }
        self.may_wake && tasks.wants_run()
    }

    /// Ends the journal's current run, so that later changes are undone separately.
    async fn close_journal(&self) {
        let conversation = &self.conversation;
        if let Some(line) = conversation.workspace.review.take_overflow() {
            conversation.notify(Level::Warning, &line).await;
        }
        conversation.journal.end_run();
        conversation.emit(Event::Undoable(conversation.undoable())).await;
        let synced = conversation.sync();
        // The process may be about to end.
        if conversation.is_headless() {
            let _ = synced.await;
        }
    }

    async fn start(&mut self, job: Job, runs: &mut JoinSet<EndedRun>) {
        // The run may change what the last run is.
        self.undo_question = None;
        if self.exchange.is_none() {
            self.exchange = Some(Exchange::begin(&self.conversation, &self.history));
        }
        let started = match &job {
            Job::Edit(edit) => Event::BackgroundStarted(edit.title.clone()),
            _ => Event::RunStarted,
        };
        self.conversation.emit(started).await;
        let conversation = self.conversation.clone();
        let cancel = self.cancel.insert(CancellationToken::new()).clone();
        let mut history = std::mem::take(&mut self.history);
        let orchestrator = self.orchestrator.clone();
        runs.spawn(async move {
            let outcome = run::run(conversation.clone(), orchestrator, job, cancel, &mut history).await;
            EndedRun { conversation: conversation.id.clone(), history, outcome }
        });
    }

    pub async fn end_run(&mut self, EndedRun { history, outcome, .. }: EndedRun) {
        let was_cancelled = self.cancel.take().is_some_and(|cancel| cancel.is_cancelled());
        let outcome = self.exchange.as_ref().and_then(|exchange| exchange.overrun.clone()).unwrap_or(outcome);
        if let Some(exchange) = &mut self.exchange {
            exchange.outcome = Some(outcome.clone());
        }
        self.history = history;
        self.conversation.signals.allows_edits.store(false, Ordering::Relaxed);
        if self.is_closing {
            return;
        }
        // The user may have switched the mode or the model after the run's last record.
        self.save_selection().await;
        self.may_wake = !was_cancelled && matches!(outcome, Outcome::Answered(_) | Outcome::Done(_));
        let conversation = &self.conversation;
        if conversation.is_aside() {
            self.report_while_left(&outcome).await;
            let summary = if matches!(outcome, Outcome::Done(_)) {
                "is ready for review"
            } else {
                "has changed nothing"
            };
            return conversation.emit(Event::BackgroundEnded(summary.to_owned())).await;
        }
        if let Some(line) =
            conversation.runtime.scheduled_prompts.note_outcome(self.schedule.take(), &outcome)
        {
            conversation.notify(Level::Warning, &line).await;
        }
        conversation.models.forget_failures();
        conversation.report_status().await;
        let empty = conversation.workspace.unsaved_new_files(&conversation.journal).await;
        if !empty.is_empty() {
            let line = format!("New, and empty on disk until saved: {}", shorten(&empty.join(", "), 600));
            conversation.notify(Level::Warning, &line).await;
        }
        let new_errors = conversation.signals.new_errors.lock().take();
        if let Some(mut line) = conversation.workspace.describe_open_run(&conversation.journal).await {
            match new_errors {
                Some(0) => line += ", no new errors",
                Some(count) => line += &format!(", {}", counted(count, "new error")),
                None => {}
            }
            conversation.emit(Event::RunChanged(line)).await;
        }
        self.close_journal().await;
        if outcome == Outcome::Cancelled {
            conversation.inbox.take_compression();
        } else if conversation.inbox.waiting() == 0 {
            conversation.announce("idle_prompt", "emend is waiting for a prompt");
        }
        if !conversation.is_attached() {
            self.report_while_left(&outcome).await;
        }
        conversation.emit(Event::RunEnded(outcome)).await;
        let held = conversation.inbox.waiting() + self.after_cancel.len();
        if held > 0 && !self.wants_prompts {
            let what_happens =
                if conversation.is_attached() { "will go with your next one" } else { "went unsent" };
            conversation
                .notify(Level::Info, &format!("{} {what_happens}", counted(held, "queued prompt")))
                .await;
        }
    }

    async fn report_while_left(&self, outcome: &Outcome) {
        let notice = match outcome {
            Outcome::Answered(answer) => {
                Some((Level::Info, format!("{} (resume it for more)", one_line(answer, 120))))
            }
            other => other.as_notice(),
        };
        if let Some((level, line)) = notice {
            self.conversation.notify(level, &line).await;
        }
    }
}
