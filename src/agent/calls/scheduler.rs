//! The scheduler takes the calls of one reply through the gate, and gives each exactly one result.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;
use std::time::Instant;

use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tracing::Instrument;

use super::approval_wording::short_title;
use super::candidate::{Candidate, GateReport, as_own_call, is_shown_as_part};
use super::error::CallError;
use crate::agent::conversation::Conversation;
use crate::agent::conversation::answered::Answered;
use crate::agent::conversation::front_end::FrontEndKind;
use crate::agent::conversation::history::History;
use crate::api::text::shorten;
use crate::api::{
    Action, CallId, CallResult, CallStatus, Effect, Event, Level, Service, StopReason, ToolCall, tool_names,
};
use crate::config::HookEvent;
use crate::context::NewDiagnostics;
use crate::hooks::Answer;
use crate::store::RecordBody;
use crate::tools::{Invocation, MAX_RESULT_CHARS, Prepared, ToolContext, ToolError, ToolOutput};

const MAX_PARALLEL: usize = 8;

pub struct Scheduler<'a> {
    pub conversation: &'a Conversation,
    pub context: &'a ToolContext,
    /// How the reply that made the calls ended.
    pub stop: StopReason,
    pub diagnostics: &'a NewDiagnostics,
    /// The call that is being answered, once there is one.
    pub call: CallId,
}

/// What is done with the hooks that are commands and are waited for.
#[derive(Clone, Copy, PartialEq)]
pub enum HookCommands {
    Run,
    /// What they follow may have been an edit, so they wait until it is saved.
    RunAfterSaves,
    Skip,
}

#[derive(Default)]
pub struct HookResults {
    /// There is one for each input, unless a cancel came first.
    pub answers: Vec<Answer>,
    /// What the model must be told about the files.
    pub note: String,
    /// Whether the note has words of the user's, so that the run must not end before the model has seen it.
    pub needs_reply: bool,
}

impl Scheduler<'_> {
    /// Answers the calls in order. Neighbouring calls that only read or delegate run together, and all others alone.
    /// Returns the text of each result.
    pub async fn run(&self, calls: &[ToolCall], history: &mut History) -> Vec<String> {
        let mut texts = Vec::new();
        let mut reports = Vec::new();
        let earlier_todos = self.conversation.todos.lock().clone();
        self.context.cancel.run_until_cancelled(self.context.workspace.refresh()).await;
        let delegates = |call: &ToolCall| self.context.toolbox.delegates(&call.name);
        let can_share = |call: &ToolCall| self.is_read_only(call) || delegates(call);
        for batch in calls.chunk_by(|one, next| can_share(one) && can_share(next)) {
            let pending: Vec<_> = batch.iter().map(|call| self.answer_with_input(call)).collect();
            // Agents have a limit of their own.
            let at_once = MAX_PARALLEL + batch.iter().filter(|call| delegates(call)).count();
            let mut results = stream::iter(pending).buffered(at_once).zip(stream::iter(batch));
            while let Some(((answered, input), call)) = results.next().await {
                if self.conversation.hooks.listen_to(HookEvent::PostToolBatch) {
                    reports.push(report(
                        call,
                        &input,
                        &answered.output.text,
                        answered.status != CallStatus::Done,
                    ));
                }
                texts.push(answered.output.text.clone());
                history.add_result(call, answered);
                self.conversation.save(history).await;
            }
        }

        let todos = self.conversation.todos.lock().clone();
        if todos != earlier_todos {
            history.add(RecordBody::Todos { todos });
        }
        let screen = self.conversation.gate.screen();
        let news = self.context.cancel.run_until_cancelled(self.diagnostics.take(screen)).await;
        if let Some(news) = news.flatten() {
            history.add_note(&self.context.secrets.scrub(&news.note));
            self.conversation.notify(Level::Info, &news.summary).await;
        }
        let has_only_read = calls.iter().all(|call| self.is_read_only(call));
        let commands = if has_only_read { HookCommands::Run } else { HookCommands::RunAfterSaves };
        let inputs = vec![(None, json!({ "tool_calls": reports }))];
        let HookResults { answers, mut note, .. } =
            self.run_hooks_after(HookEvent::PostToolBatch, inputs, commands).await;
        for answer in answers {
            note += &answer.context_note();
            if let Some(reason) = answer.block {
                *self.conversation.signals.halt.lock() = Some(reason);
            }
        }
        if !note.is_empty() {
            history.add_note(note.trim_start());
        }
        texts
    }

    pub(in crate::agent) async fn answer_call(&self, call: &ToolCall) -> Answered {
        self.answer(&call.name, self.candidate(call).await).await
    }

    /// Answers the call, and also returns its arguments as the tool took them, for `PostToolBatch` hooks.
    async fn answer_with_input(&self, call: &ToolCall) -> (Answered, Value) {
        let candidate = self.candidate(call).await;
        let input = match &candidate {
            Ok(candidate) => candidate.arguments.clone(),
            Err(_) => serde_json::from_str(&call.arguments).unwrap_or_default(),
        };
        (self.answer(&call.name, candidate).await, input)
    }

    fn is_read_only(&self, call: &ToolCall) -> bool {
        self.context.toolbox.is_read_only(call)
    }

    async fn candidate<'c>(&self, call: &'c ToolCall) -> Result<Candidate<'c>, CallError> {
        if let Some(reason) = self.conversation.signals.halt.lock().clone() {
            return Err(CallError::Denied(format!("Not run, as a hook stopped the run: {reason}")));
        }
        let Prepared { arguments, invocation, note } = self.unless_cancelled(self.prepare(call)).await?;
        Ok(Candidate { note, ..Candidate::new(&call.name, &call.id, arguments, invocation) })
    }

    /// Takes one call through the gate, runs it and reports its end. `name` is shown if there is no candidate.
    pub(in crate::agent) async fn answer(
        &self,
        name: &str,
        candidate: Result<Candidate<'_>, CallError>,
    ) -> Answered {
        let mut title = name.to_owned();
        let mut gate_report = GateReport::default();
        let id = self.conversation.runtime.next_call_id();
        let span =
            tracing::info_span!("call", id, tool = candidate.as_ref().map_or("", |candidate| candidate.tool));
        let result = match candidate {
            Ok(candidate) => {
                Self { call: id, ..*self }
                    .carry_out(candidate, &mut title, &mut gate_report)
                    .instrument(span)
                    .await
            }
            Err(error) => Err(error),
        };
        let is_denied = matches!(
            result,
            Err(CallError::Denied(_)
                | CallError::Rejected { .. }
                | CallError::Doubted(_)
                | CallError::Unattended)
        );
        let was_refused = matches!(result, Err(CallError::Rejected { .. } | CallError::Doubted(_)));
        if let Err(CallError::Rejected { reason: Some(reason) }) = &result {
            gate_report.details.add_note(&format!("You said: {reason}"));
        }
        let (mut status, mut output) = match result.map_err(CallError::explain) {
            Ok(output) => (CallStatus::Done, output),
            Err((status, text)) => (status, text.into()),
        };
        if (gate_report.execution_mode.is_some() || name == tool_names::SHELL)
            && status != CallStatus::Done
            && self.context.cancel.is_cancelled()
        {
            status = CallStatus::Cancelled;
        }
        if !gate_report.hunk_report.is_empty() {
            output.text = format!("{}As for the other hunks: {}", gate_report.hunk_report, output.text);
            title = gate_report.title_by_hunks(&title);
        }
        let is_partial =
            gate_report.any_hunk_rejected || (gate_report.any_hunk_applied && status != CallStatus::Done);
        if gate_report.any_hunk_applied && status == CallStatus::Rejected {
            status = CallStatus::Done;
        }
        let notes = shorten(&gate_report.notes, MAX_RESULT_CHARS / 2);
        let secrets = self.conversation.models.secrets();
        output.text = secrets.scrub_for_model(&output.text);
        output.text =
            shorten(&output.text, MAX_RESULT_CHARS - notes.chars().count()) + &secrets.scrub(&notes);
        let mut details = gate_report.details;
        details.note = shorten(&secrets.scrub(&details.note), MAX_RESULT_CHARS);
        let result = CallResult {
            text: output.text.clone(),
            is_printed: name == tool_names::SHELL && status.has_run(),
            is_denied,
            details: details.clone(),
        };
        let title = short_title(&title);
        let execution_mode = gate_report.execution_mode;
        self.conversation
            .emit(Event::CallEnded {
                id,
                title: title.clone(),
                status: status.clone(),
                result,
                execution_mode,
            })
            .await;
        self.conversation.report_status().await;
        let is_rejected = was_refused || gate_report.any_hunk_rejected;
        Answered { details, output, title, status, is_partial, is_denied, is_rejected, execution_mode }
    }

    pub async fn unless_cancelled<T>(
        &self,
        work: impl Future<Output = Result<T, ToolError>>,
    ) -> Result<T, CallError> {
        Ok(self.context.cancel.run_until_cancelled(work).await.ok_or(CallError::Cancelled)??)
    }

    async fn prepare(&self, call: &ToolCall) -> Result<Prepared, ToolError> {
        if self.stop == StopReason::Complete
            && let Some(fault) = &call.fault
        {
            return Err(ToolError(format!("Not run: {fault}.")));
        }
        let arguments = if call.arguments.trim().is_empty() {
            Ok(Value::Object(Default::default()))
        } else {
            serde_json::from_str(&call.arguments)
        };
        if self.stop != StopReason::Complete
            && !(self.is_read_only(call) && arguments.is_ok() && call.fault.is_none())
        {
            return Err(ToolError(
                "Not run: the reply was cut off by the output length limit.\nNo edit or command from it ran. Send them again in smaller pieces."
                    .to_owned(),
            ));
        }
        match arguments {
            Ok(arguments) => self.context.toolbox.prepare(&call.name, arguments, self.context).await,
            Err(error) => Err(ToolError(format!(
                "The arguments are not valid JSON: {error}. Correct them and call again."
            ))),
        }
    }

    async fn carry_out(
        &self,
        mut candidate: Candidate<'_>,
        title: &mut String,
        gate_report: &mut GateReport,
    ) -> Result<ToolOutput, CallError> {
        let call = candidate.describe(self.call);
        title.clone_from(&call.action.title);
        gate_report.notes += &candidate.note;
        if let Effect::Plan(plan) = &call.action.effect {
            gate_report.details.add_note(plan);
        }
        self.conversation.emit(Event::CallAsked(call.clone())).await;
        let passed = self.pass_gate(&mut candidate, gate_report).await;
        tracing::info!(outcome = passed.as_ref().err().map_or("allowed", CallError::kind), "gate");
        passed?;
        let action = candidate.invocation.action();
        let started = Instant::now();
        if gate_report.hunk_report.is_empty() {
            title.clone_from(&action.title);
        }
        if self.context.cancel.is_cancelled() {
            return Err(CallError::Cancelled);
        }
        candidate.invocation.begin(&call, self.context).await?;
        gate_report.execution_mode = action.execution_mode;
        let mut fields = candidate.fields(json!({}));
        let Candidate { tool, id, invocation, is_chosen, is_proposal, .. } = candidate;
        let result = match &action.effect {
            Effect::Command { .. } => {
                self.run_command(invocation, &action, id, gate_report.on_unsaved_text).await
            }
            Effect::Questions(questions) => {
                self.ask_questions(questions, invocation, &action, &mut gate_report.details).await
            }
            Effect::Service(_) if action.execution_mode.is_none() => {
                self.execute_and_relay_questions(invocation, &action).await
            }
            Effect::Todos(todos) => self.replace_todos(todos, invocation, &action).await,
            effect if effect.changes_files() && (gate_report.is_approved || (is_chosen && !is_proposal)) => {
                self.execute(invocation, &action, &self.context.approved()).await
            }
            _ => self.execute(invocation, &action, self.context).await,
        };

        if result.is_ok() {
            gate_report.note_applied(&action.effect, &self.context.secrets);
            self.conversation.note_edit(&action.effect.changed_paths());
        }
        fields["duration_ms"] = json!(started.elapsed().as_millis() as u64);
        let event = match &result {
            Ok(output) => {
                fields["tool_response"] = json!({ "llmContent": output.text, "returnDisplay": output.text });
                HookEvent::PostToolUse
            }
            Err(CallError::Failed(ToolError(text))) => {
                fields["error"] = json!(text);
                HookEvent::PostToolUseFailure
            }
            Err(_) => return result,
        };
        fields["is_interrupt"] = self.context.cancel.is_cancelled().into();
        // The call has run, so its result stands even if the run is cancelled now.
        let parts =
            action.effect.file_calls().iter().map(|call| (call.tool, as_own_call(fields.clone(), call)));
        let whole = (!is_shown_as_part(tool, &action)).then(|| (tool, fields.clone()));
        let inputs = whole.into_iter().chain(parts).map(|(tool, fields)| (Some(tool), fields)).collect();
        let commands =
            if action.effect.changes_files() { HookCommands::RunAfterSaves } else { HookCommands::Run };
        let HookResults { answers, note, .. } = self.run_hooks_after(event, inputs, commands).await;
        gate_report.notes += &note;
        for answer in answers {
            gate_report.notes += &answer.context_note();
            if let Some(reason) = answer.block {
                gate_report.notes += &format!("\n[A hook objects: {reason}]");
            }
        }
        result
    }

    /// Tells once a second how long a command has run, and what it has printed last.
    async fn show_progress(&self, action: &Action, context: &ToolContext) -> Infallible {
        let started = Instant::now();
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let tail = context
                .live_output
                .as_ref()
                .map(|live| live.last_lines(&context.secrets))
                .unwrap_or_default();
            let (title, seconds) = (short_title(&action.title), started.elapsed().as_secs());
            self.conversation.emit(Event::CallRunning { id: self.call, title, seconds, tail }).await;
        }
    }

    /// Runs an invocation, which must have passed the gate.
    pub(in crate::agent) async fn execute(
        &self,
        invocation: Box<dyn Invocation>,
        action: &Action,
        context: &ToolContext,
    ) -> Result<ToolOutput, CallError> {
        // Agents have begun by now. They stop by themselves, and say what they leave behind.
        let stops_itself = action.execution_mode.is_some();
        for effect in action.effect.parts() {
            self.context.cancel.run_until_cancelled(self.diagnostics.before(effect)).await;
        }
        if self.context.cancel.is_cancelled() && !stops_itself {
            return Err(CallError::Cancelled);
        }
        let edit = action.effect.first_edit().map(|at| (at.clone(), action.effect.diff().to_owned()));
        let title = short_title(&action.title);
        let execution_mode = action.execution_mode;
        self.conversation.emit(Event::CallStarted { id: self.call, title, edit, execution_mode }).await;
        let is_watched = self.conversation.front_end.kind == FrontEndKind::Editor
            && matches!(action.effect, Effect::Command { .. });
        let watched =
            is_watched.then(|| ToolContext { live_output: Some(Arc::default()), ..context.clone() });
        let context = watched.as_ref().unwrap_or(context);
        let execution = invocation.execute(context);
        let result = match action.effect {
            _ if is_watched => tokio::select! {
                result = execution => result,
                never = self.show_progress(action, context) => match never {},
            },
            _ if stops_itself => execution.await,
            Effect::Read { .. } | Effect::Fetch { .. } | Effect::Service(Service { writes: false, .. }) => {
                self.context.cancel.run_until_cancelled(execution).await.ok_or(CallError::Cancelled)?
            }
            _ => execution.await,
        };
        let output = match result {
            Ok(output) => ToolOutput { text: context.fit(output.text).await, ..output },
            Err(ToolError(text)) => return Err(ToolError(context.fit(text).await).into()),
        };
        for at in action.effect.parts().into_iter().filter_map(Effect::first_edit) {
            tracing::info!(path = %at.path.display(), line = at.line + 1, "applied an edit");
        }
        if let Some(answer) = &output.final_answer {
            *self.conversation.signals.final_answer.lock() = Some(answer.clone());
        }
        if let Some(notice) = &output.notice {
            self.conversation.notify(Level::Warning, notice).await;
        }
        Ok(output)
    }
}

/// Describes one call for `PostToolBatch` hooks.
fn report(call: &ToolCall, input: &Value, result: &str, is_error: bool) -> Value {
    json!({
        "tool_name": call.name,
        "tool_input": input,
        "tool_use_id": call.id,
        "tool_call_id": call.id,
        "status": if is_error { "error" } else { "success" },
        "tool_response": { "result_display": result, "error": is_error.then_some(result) },
    })
}

impl Scheduler<'_> {
    pub(super) async fn hook(
        &self,
        event: HookEvent,
        subject: Option<&str>,
        fields: impl FnOnce() -> Value,
    ) -> Result<Answer, CallError> {
        self.conversation
            .hook_unless_cancelled(&self.context.cancel, event, subject, fields)
            .await
            .ok_or(CallError::Cancelled)
    }
}
