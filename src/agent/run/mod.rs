//! This is the one agent loop. It takes turns until the model asks for no tool.

mod asking;
mod capabilities;
mod compress;
mod ending;
mod findings;
mod finish;
mod inline_edit;
mod instructions;
mod limits;
mod prompts;
pub mod retry;
mod round_trip;
mod slash;
mod uncommitted;
mod window;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use serde_json::json;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

pub use self::inline_edit::InlineEdit;
use super::caller::{Caller, Orchestrator};
use super::calls::scheduler::Scheduler;
use super::compression::{Trigger, size};
use super::conversation::Conversation;
use super::conversation::history::History;
use super::loop_guard::{self, Judge, Lapse, Repeats};
use crate::api::text::one_line;
use crate::api::{Event, Outcome, StopReason, ToolCall, ToolSpec};
use crate::config::{HookEvent, Settings};
use crate::context::{self, SystemPrompt};
use crate::store::RecordBody;
use crate::tools::{self, ToolContext};

pub enum Job {
    Answer,
    /// The run answers a prompt that the user did not type: a subagent's task, or a schedule's.
    Instruct(String),
    /// The run only compresses the history. The text says what the summary must keep.
    Compress(String),
    /// The run rewrites some lines with one request, and leaves the history alone.
    Edit(Box<InlineEdit>),
}

pub struct Run {
    pub conversation: Arc<Conversation>,
    pub settings: Arc<Settings>,
    pub context: ToolContext,
    caller: Arc<Caller>,
    system: String,
    tools: Vec<ToolSpec>,
    /// The size of the system prompt and the tools, in tokens.
    pub frame_size: u64,
    /// The most that the window can be, going by what the server has refused in this turn.
    pub ceiling: u64,
    pub failed_summaries: u32,
    diagnostics: context::NewDiagnostics,
    /// The user's own words in this run.
    said: String,
    /// Whether a prompt of this run was `/review`, so that the answer is a list of findings.
    is_review: bool,
    turns: usize,
    /// How often `Stop` hooks have kept the run going.
    extensions: u64,
    /// The turn in which the user rejected a `Stop` hook and gave a reason.
    stop_hook_rejected_in: Option<usize>,
    /// How often the check for a missed step has kept the run going.
    nudges: u32,
    /// Whether the model has been sent back to errors that came in only after its answer.
    has_heard_late_errors: bool,
    /// How many replies in a row have had neither an answer nor a call.
    lapses: u32,
    repeats: Repeats,
    judge: Judge,
}

/// Carries out one run. However that goes, it leaves no question pending, and the conversation stored.
pub async fn run(
    conversation: Arc<Conversation>,
    orchestrator: Arc<dyn Orchestrator>,
    job: Job,
    cancel: CancellationToken,
    history: &mut History,
) -> Outcome {
    let conversation_span = tracing::info_span!(parent: None, "conversation", id = %conversation.root().id);
    let span = tracing::info_span!(parent: &conversation_span, "run", agent = conversation.role().map(|role| &*role.id));
    let selection = conversation.selection();
    span.in_scope(|| tracing::info!(mode = %selection.mode, model = selection.model, "started"));
    let run =
        run_unguarded(conversation.clone(), orchestrator, job, cancel, history).instrument(span.clone());
    let run = AssertUnwindSafe(run.boxed());
    let outcome = run.catch_unwind().await.unwrap_or_else(|_| {
        history.answer_open_calls("An internal error interrupted this call. It may or may not have run.");
        Outcome::Failed(
            "The run hit a bug in emend; the log has the details. Prompt again to go on.".to_owned(),
        )
    });
    span.in_scope(|| tracing::info!(outcome = outcome.kind(), "ended"));
    for id in conversation.approvals.abandon(conversation.key) {
        conversation.emit(Event::ApprovalSettled(id)).await;
    }
    if let Some((level, text)) = outcome.as_notice().filter(|_| !history.is_blank()) {
        history.add(RecordBody::Notice { level, text });
    }
    conversation.save(history).await;
    outcome
}

async fn run_unguarded(
    conversation: Arc<Conversation>,
    orchestrator: Arc<dyn Orchestrator>,
    job: Job,
    cancel: CancellationToken,
    history: &mut History,
) -> Outcome {
    let Some(settings) = conversation.settings_for_run(&cancel).await else { return Outcome::Cancelled };
    if let Job::Edit(edit) = job {
        return edit.run(&Caller::new(conversation, settings, orchestrator).await, cancel).await;
    }
    let connection = match conversation.models.connect().await {
        Ok(connection) => connection,
        Err(error) => {
            // Prompts that piled up while nothing worked must not all run once something does.
            conversation.inbox.take();
            return Outcome::Failed(error.to_string());
        }
    };
    cancel.run_until_cancelled(connection.refresh_window()).await;
    let mut run = Run::new(Caller::new(conversation, settings, orchestrator).await, cancel, history);
    run.announce_capabilities().await;
    run.begin(history, connection.model.map(|model| model.id.clone())).await;
    run.warn_if_crowded().await;
    if let Job::Instruct(task) = &job
        && let Err(outcome) = run.take_task(task, history).await
    {
        return outcome;
    }
    if let Job::Compress(focus) = job {
        let result =
            if run.compress(history, Trigger::Asked(&focus)).await { "Compressed" } else { "Not compressed" };
        return run.interruption().unwrap_or_else(|| Outcome::Done(result.to_owned()));
    }
    loop {
        if let Some(limit) = run.limit_reached(history) {
            return run.with_spending(&limit, Outcome::TurnLimit);
        }
        if let Some(outcome) = run.turn(history).await {
            *run.conversation.signals.new_errors.lock() =
                run.diagnostics.new_errors().await.filter(|_| matches!(outcome, Outcome::Answered(_)));
            return outcome;
        }
    }
}

impl Run {
    fn new(caller: Arc<Caller>, cancel: CancellationToken, history: &History) -> Self {
        let conversation = caller.conversation.clone();
        let settings = caller.settings.clone();
        conversation.signals.halt.lock().take();
        conversation.signals.final_answer.lock().take();
        conversation.signals.edited.lock().clear();
        let context = caller.run_context(history.seen.clone(), cancel);
        let mut system = SystemPrompt {
            opening: conversation
                .role()
                .and_then(|role| role.opening.as_deref())
                .or(settings.system_prompt.as_deref()),
            is_in_terminal: conversation.is_headless(),
            roots: &conversation.workspace.roots,
            knowledge: &context.knowledge,
            deferred: &context.toolbox.deferred(&context),
            servers: &settings.external.servers(),
        }
        .render();
        if let Some(more) = &settings.appended_prompt {
            system += &format!("\n{more}\n");
        }
        let tools = context.toolbox.declared(&context);
        Self {
            frame_size: size::of_frame(&system, &tools),
            system,
            tools,
            diagnostics: context::NewDiagnostics::new(
                context.intelligence.clone(),
                conversation.journal.clone(),
                Some(settings.diagnostics_wait),
            ),
            ceiling: u64::MAX,
            failed_summaries: 0,
            said: String::new(),
            is_review: false,
            turns: 0,
            extensions: 0,
            stop_hook_rejected_in: None,
            nudges: 0,
            has_heard_late_errors: false,
            lapses: 0,
            repeats: Repeats::default(),
            judge: Judge::default(),
            conversation,
            settings,
            context,
            caller,
        }
    }

    async fn begin(&self, history: &mut History, model: Option<String>) {
        let Some(source) = history.start else { return };
        let conversation = &self.conversation;
        conversation.hooks.begin_conversation(conversation.id.clone(), conversation.transcript().to_owned());
        for instructions in &self.context.knowledge.standing {
            self.announce_instructions(instructions, "session_start");
        }
        let started = conversation.hook(
            HookEvent::SessionStart,
            Some(source),
            || json!({ "source": source, "model": model }),
        );
        if let Some(answer) = self.context.cancel.run_until_cancelled(started).await {
            history.start = None;
            history.preamble = answer.context_note();
        }
    }

    /// Returns an outcome if the run is over.
    async fn turn(&mut self, history: &mut History) -> Option<Outcome> {
        self.turns += 1;
        if let Some(outcome) = self.take_prompts(history).await {
            return Some(outcome);
        }
        let (gathered, stop) = match self.ask(history).await {
            Ok(reply) => reply,
            Err(outcome) => return Some(outcome),
        };
        let text = gathered.text();
        let lapse = Lapse::in_reply(&text, &gathered.reasoning(), stop, &self.tools, self.lapses > 0);
        let calls = history.add_reply(gathered.parts, self.conversation.meter.spent());
        // The reply is stored before any call runs, so that after a kill the model learns what may have happened.
        self.conversation.save(history).await;
        if let Some(lapse) = lapse.filter(|_| calls.is_empty()) {
            return self.correct_lapse(lapse, history).await;
        }
        self.lapses = 0;
        if calls.is_empty() {
            return self.conclude(text, stop, history).await;
        }
        self.conversation.report_status().await;
        let calls: Vec<ToolCall> = calls.into_iter().map(tools::real_call).collect();
        let (allowed, over_budget) = self.within_budget(calls.len());
        let sign = self.carry_out(&calls[..allowed], stop, history).await;
        if let Some(line) = over_budget {
            history.answer_open_calls("Not run: the limit on tool calls is reached.");
            return self.interruption().or(Some(self.with_spending(&line, Outcome::OverBudget)));
        }
        let stuck = sign.map(|sign| self.with_spending(&loop_guard::verdict(&sign), Outcome::Failed));
        self.interruption()
            .or(stuck)
            .or_else(|| self.conversation.signals.final_answer.lock().take().map(Outcome::Answered))
    }

    /// Runs the calls. Returns a description of the loop, if they show one.
    async fn carry_out(
        &mut self,
        calls: &[ToolCall],
        stop: StopReason,
        history: &mut History,
    ) -> Option<String> {
        let is_guarded = self.settings.conversation.has_loop_guard;
        // Within one reply the model has seen no result, so there the calls alone show a loop.
        let mut in_reply = Repeats::default();
        let repeated = calls.iter().enumerate().find_map(|(at, call)| Some((at, in_reply.note(call, "")?)));
        let (allowed, sign) = match repeated {
            Some((at, sign)) if is_guarded => (at, Some(sign)),
            _ => (calls.len(), None),
        };
        // A fork starts from the history before this reply. It is copied only if a call may need it.
        if calls.iter().any(|call| self.context.toolbox.delegates(&call.name))
            && let [earlier @ .., _] = history.messages()
        {
            *self.caller.history.lock() = earlier.to_vec();
        }
        let results = self.scheduler(stop).run(&calls[..allowed], history).await;
        self.caller.history.lock().clear();
        if let Some(sign) = &sign {
            history.answer_open_calls(&format!(
                "Not run. The run was stopped as a loop: {sign}. Try another way."
            ));
        }
        if sign.is_some() || !is_guarded {
            return sign;
        }
        let repeated = calls.iter().zip(&results).find_map(|(call, result)| self.repeats.note(call, result));
        repeated
            .or_else(|| self.judge.after_turn(self.turns, history.messages(), &self.conversation.side_jobs))
    }

    fn scheduler(&self, stop: StopReason) -> Scheduler<'_> {
        Scheduler {
            conversation: &self.conversation,
            context: &self.context,
            stop,
            diagnostics: &self.diagnostics,
            call: 0,
        }
    }

    fn interruption(&self) -> Option<Outcome> {
        let halt = self.conversation.signals.halt.lock().take();
        let halt = halt.map(|reason| format!("A hook stopped the run: {}", one_line(&reason, 300)));
        if self.context.cancel.is_cancelled() { Some(Outcome::Cancelled) } else { halt.map(Outcome::Failed) }
    }
}
