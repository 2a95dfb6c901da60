//! `emend/event`: the engine's events for a client that draws them. `docs/clients.md` is the format.
//!
//! Which entry of the chat an event belongs to is decided here, so that a client only has to draw.

use std::collections::HashMap;

use serde_json::{Value, json};
use tower_lsp::lsp_types::notification::Notification;

use super::diagnostics::uri_at;
use crate::api::text::{printable, shorten};
use crate::api::{
    Approval, CallId, CallStatus, Event, ExecutionMode, Level, Location, Mode, Outcome, Spending, Status,
};
use crate::lsp::commands;
use crate::lsp::session::Session;
use crate::lsp::state::view_state::Place;

const MAX_CALL_DIFF_CHARS: usize = 20_000;

pub enum Fed {}

impl Notification for Fed {
    type Params = Value;
    const METHOD: &'static str = "emend/event";
}

#[derive(Default)]
pub struct Feed {
    last_entry: u64,
    /// The entries of the reply that is streaming.
    reply: Vec<Streamed>,
    /// The last event of each call that is running.
    calls: HashMap<CallId, Value>,
}

struct Streamed {
    entry: u64,
    kind: &'static str,
    text: String,
}

impl Feed {
    pub fn translate(&mut self, event: &Event, session: &Session) -> Vec<Value> {
        let one = match event {
            Event::Text(text) => return self.stream("text", text),
            Event::Reasoning(text) => return self.stream("reasoning", text),
            Event::TextWasReasoning => {
                let text: String = self.reply.iter().map(|streamed| &*streamed.text).collect();
                return [self.retract(), self.stream("reasoning", &text)].concat();
            }
            Event::Retrying(line) => return [self.retract(), vec![self.notice(Level::Info, line)]].concat(),
            Event::TurnStarted => {
                self.reply.clear();
                return Vec::new();
            }
            Event::Prompted(text) => json!({ "type": "prompt", "entry": self.next_entry(), "text": text }),
            Event::Entered { id, past, is_running, .. } => {
                self.calls.clear();
                self.reply.clear();
                let mut events =
                    vec![json!({ "type": "conversationStarted", "id": id, "isResumed": !past.is_empty() })];
                for event in past {
                    if !matches!(event, Event::Text(_)) {
                        self.reply.clear();
                    }
                    events.extend(self.translate(event, session));
                }
                events[1..].iter_mut().for_each(|event| event["isPast"] = true.into());
                events.extend(is_running.then(|| json!({ "type": "runStarted" })));
                return events;
            }
            Event::RunStarted => json!({ "type": "runStarted" }),
            Event::CallStarted { id, title, edit, execution_mode } => {
                with_mode(self.call_started(*id, title, edit.as_ref(), session), *execution_mode)
            }
            Event::CallEnded { id, title, status, result, execution_mode } => {
                let mut call = with_mode(self.call_ended(*id, title, status), *execution_mode);
                result
                    .iter()
                    .filter(|result| result.is_printed)
                    .for_each(|result| call["output"] = printable(&result.text).into());
                call
            }
            Event::ApprovalRequested(approval) => question(approval, session),
            Event::ApprovalSettled(id) => json!({ "type": "approvalSettled", "id": id }),
            Event::Notice(level, text) => self.notice(*level, text),
            Event::Todos(todos) => json!({ "type": "todos", "todos": todos }),
            Event::Status(status) => describe_status(status),
            Event::Spent(spending) => describe_spending(spending),
            Event::RunEnded(outcome) => return self.run_ended(outcome),
            _ => return Vec::new(),
        };
        vec![one]
    }

    pub fn notice(&mut self, level: Level, text: &str) -> Value {
        let level = match level {
            Level::Info => "info",
            Level::Warning => "warning",
            Level::Error => "error",
        };
        json!({ "type": "notice", "entry": self.next_entry(), "level": level, "text": printable(text) })
    }

    fn next_entry(&mut self) -> u64 {
        self.last_entry += 1;
        self.last_entry
    }

    fn stream(&mut self, kind: &'static str, text: &str) -> Vec<Value> {
        let mut text = printable(&text.replace('\r', ""));
        if self.reply.last().is_none_or(|streamed| streamed.kind != kind) {
            text = text.trim_start().to_owned();
            if text.is_empty() {
                return Vec::new();
            }
            let entry = self.next_entry();
            self.reply.push(Streamed { entry, kind, text: String::new() });
        }
        let event = |streamed: &mut Streamed| {
            streamed.text += &text;
            json!({ "type": kind, "entry": streamed.entry, "text": text })
        };
        self.reply.last_mut().map(event).into_iter().collect()
    }

    fn retract(&mut self) -> Vec<Value> {
        self.reply.drain(..).map(|streamed| json!({ "type": "retract", "entry": streamed.entry })).collect()
    }

    fn call(&mut self, id: CallId) -> Value {
        self.calls.remove(&id).unwrap_or_else(|| json!({ "type": "call", "entry": self.next_entry() }))
    }

    fn call_started(
        &mut self,
        id: CallId,
        title: &str,
        edit: Option<&(Location, String)>,
        session: &Session,
    ) -> Value {
        let mut call = self.call(id);
        (call["title"], call["state"]) = (title.into(), "running".into());
        if let Some((at, diff)) = edit {
            let earlier_hunks = call["diff"].as_str().unwrap_or_default();
            call["diff"] = shorten(
                &(earlier_hunks.to_owned() + &printable(&shorten(diff, MAX_CALL_DIFF_CHARS))),
                MAX_CALL_DIFF_CHARS,
            )
            .into();
            locate(&mut call, at, session);
        }
        self.calls.insert(id, call.clone());
        call
    }

    fn call_ended(&mut self, id: CallId, title: &str, status: &CallStatus) -> Value {
        let mut call = self.call(id);
        let state = match status {
            CallStatus::Done => "done",
            CallStatus::Failed(_) => "failed",
            CallStatus::Rejected => "rejected",
            CallStatus::Cancelled => "cancelled",
        };
        (call["title"], call["state"]) = (status.describe(title).into(), state.into());
        call
    }

    fn run_ended(&mut self, outcome: &Outcome) -> Vec<Value> {
        // Only a bug leaves a call running.
        let mut events: Vec<Value> = self.calls.drain().map(|(_, call)| call).collect();
        events.iter_mut().for_each(|call| call["state"] = "failed".into());
        let (name, notice) = match outcome {
            Outcome::Answered(_) => ("answered", None),
            Outcome::Done(_) => ("done", None),
            Outcome::Cancelled => ("cancelled", Some((Level::Info, "Cancelled"))),
            Outcome::TurnLimit(line) | Outcome::OverBudget(line) => {
                ("turnLimit", Some((Level::Error, &**line)))
            }
            Outcome::Failed(line) => ("failed", Some((Level::Error, &**line))),
        };
        events.extend(notice.map(|(level, text)| self.notice(level, text)));
        events.push(json!({ "type": "runEnded", "outcome": name }));
        events
    }
}

fn with_mode(mut call: Value, mode: Option<ExecutionMode>) -> Value {
    mode.into_iter().for_each(|mode| call["executionMode"] = json!(mode));
    call
}

fn locate(event: &mut Value, at: &Location, session: &Session) {
    if let Some(uri) = uri_at(&Place::of(at, &session.workspace.buffers), session) {
        (event["uri"], event["line"]) = (json!(uri), at.line.into());
    }
}

fn question(Approval { id, question }: &Approval, session: &Session) -> Value {
    let choices = question.choices.iter().map(|choice| {
        let (command, arguments) = commands::for_verdict(*id, &choice.verdict);
        json!({ "label": choice.label, "sentence": choice.sentence, "command": command, "arguments": arguments })
    });
    let hunks = question
        .hunks
        .iter()
        .map(|hunk| json!({ "title": hunk.title, "line": hunk.line, "diff": hunk.diff }));
    let (detail, diff) = question.words_and_diff();
    let title = format!("{}{}", question.opening(), question.title);
    let mut event = json!({
        "type": "approval", "id": id, "title": title, "detail": detail.trim_end_matches('\n'), "diff": diff,
        "footnote": question.footnote.as_deref().unwrap_or_default(), "isFollowUp": question.is_follow_up, "isQuestion": question.is_question,
        "choices": choices.collect::<Vec<_>>(), "hunks": hunks.collect::<Vec<_>>(),
    });
    question.at.iter().for_each(|at| locate(&mut event, at, session));
    event
}

fn describe_status(Status { mode, model, models }: &Status) -> Value {
    let modes = Mode::ALL.map(|mode| json!({ "name": mode.to_string(), "summary": mode.summary() }));
    json!({ "type": "status", "mode": mode.to_string(), "model": model.as_deref().unwrap_or_default(), "models": models, "modes": modes })
}

fn describe_spending(Spending { usage, in_window, window, cost, summary }: &Spending) -> Value {
    let mut event = json!({
        "type": "usage", "inputTokens": usage.input_tokens, "cachedTokens": usage.cache_read_tokens,
        "outputTokens": usage.output_tokens, "inWindow": in_window, "window": window, "summary": summary,
    });
    cost.iter().for_each(|&cost| event["cost"] = cost.into());
    event
}
