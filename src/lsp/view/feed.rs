//! The feed turns the engine's events into `emend/event` notifications, for a client that draws them.
//!
//! Which entry of the chat an event belongs to is decided here, so that a client only has to draw.

use std::collections::HashMap;

use super::client_event::{
    ApprovalEntry, CallEntry, CallState, ChoiceEntry, ClientEvent, EntryId, EventBody, FileLine, ModeEntry,
    RunOutcome,
};
use super::diagnostics::uri_at;
use crate::api::text::{printable, shorten};
use crate::api::{
    Approval, CallDetails, CallId, CallStatus, Event, Level, Location, Mode, Outcome, Spending, Status,
};
use crate::lsp::session::Session;
use crate::lsp::state::place::Place;
use crate::lsp::{failures, names, uris};
use crate::tools;

#[derive(Default)]
pub struct Feed {
    last_entry: EntryId,
    /// The entries of the reply that is streaming.
    reply: Vec<Streamed>,
    /// The latest state of each call that is running.
    calls: HashMap<CallId, CallEntry>,
}

struct Streamed {
    entry: EntryId,
    kind: StreamKind,
    text: String,
}

#[derive(Clone, Copy, PartialEq)]
enum StreamKind {
    Text,
    Reasoning,
}

impl Feed {
    pub fn translate(&mut self, event: &Event, conversation: &str, session: &Session) -> Vec<ClientEvent> {
        let started = || EventBody::RunStarted { conversation: conversation.to_owned() }.into();
        if matches!(event, Event::RunStarted) {
            return vec![started()];
        }
        let Event::Entered { id, past, is_running, .. } = event else {
            return self.bodies_for(event, session).into_iter().map(ClientEvent::from).collect();
        };
        self.calls.clear();
        self.reply.clear();
        let mut events =
            vec![EventBody::ConversationStarted { id: id.clone(), is_resumed: !past.is_empty() }.into()];
        for event in past {
            if !matches!(event, Event::Text(_)) {
                self.reply.clear();
            }
            events.extend(
                self.bodies_for(event, session).into_iter().map(|body| ClientEvent { body, is_past: true }),
            );
        }
        if *is_running {
            events.push(started());
        }
        events
    }

    pub fn notice(&mut self, level: Level, text: &str) -> EventBody {
        EventBody::Notice { entry: self.next_entry(), level, text: printable(text), is_record: false }
    }

    fn bodies_for(&mut self, event: &Event, session: &Session) -> Vec<EventBody> {
        let mut bodies = Vec::new();
        match event {
            Event::Prompted(text) => {
                bodies.push(EventBody::Prompt { entry: self.next_entry(), text: text.clone() })
            }
            Event::TurnStarted => self.reply.clear(),
            Event::Text(text) => bodies.extend(self.stream(StreamKind::Text, text)),
            Event::Reasoning(text) => bodies.extend(self.stream(StreamKind::Reasoning, text)),
            Event::TextWasReasoning => {
                let text: String = self.reply.iter().map(|streamed| &*streamed.text).collect();
                bodies.extend(self.retract());
                bodies.extend(self.stream(StreamKind::Reasoning, &text));
            }
            Event::Retrying(line) => {
                bodies.extend(self.retract());
                bodies.push(self.notice(Level::Info, line));
            }
            Event::CallStarted { id, title, edit, execution_mode } => {
                let mut call = self.take_call(*id);
                call.title.clone_from(title);
                call.execution_mode = *execution_mode;
                if let Some((at, diff)) = edit {
                    // A call that is allowed hunk by hunk starts once for each hunk.
                    let most = CallDetails::MAX_DIFF_CHARS;
                    call.diff = Some(shorten(
                        &(call.diff.unwrap_or_default() + &printable(&shorten(diff, most))),
                        most,
                    ));
                    call.place = locate(at, session);
                }
                self.calls.insert(*id, call.clone());
                bodies.push(EventBody::Call(call));
            }
            Event::CallRunning { id, seconds, tail, .. } => {
                if let Some(call) = self.calls.get_mut(id) {
                    call.seconds = Some(*seconds);
                    call.output = Some(tail.clone()).filter(|tail| !tail.is_empty());
                    bodies.push(EventBody::Call(call.clone()));
                }
            }
            Event::CallEnded { id, title, status, result, execution_mode } => {
                let CallDetails { diff, place, note } = &result.details;
                let filled = |text: &str| (!text.is_empty()).then(|| printable(text));
                let started = self.take_call(*id);
                bodies.push(EventBody::Call(CallEntry {
                    entry: started.entry,
                    seconds: started.seconds,
                    // The run's own last line says that it was cancelled.
                    title: if *status == CallStatus::Cancelled {
                        title.clone()
                    } else {
                        status.describe(title)
                    },
                    state: state_of(status),
                    execution_mode: *execution_mode,
                    diff: filled(diff),
                    place: place.as_ref().and_then(|(path, line)| {
                        locate(&Location { path: path.into(), line: *line }, session)
                    }),
                    output: filled(&result.text).filter(|_| result.is_printed),
                    output_uri: tools::stored_path(&result.text).and_then(|path| uris::uri_of(&path)),
                    note: filled(note),
                    failures: failures::of(status, result),
                }))
            }
            Event::ApprovalRequested(approval) => bodies.push(describe_approval(approval, session)),
            Event::ApprovalSettled(id) => bodies.push(EventBody::ApprovalSettled { id: *id }),
            Event::Notice(level, text) => bodies.push(self.notice(*level, text)),
            Event::Attached(line) => bodies.push(EventBody::Notice {
                entry: self.next_entry(),
                level: Level::Info,
                text: printable(line),
                is_record: true,
            }),
            Event::RunChanged(line) => bodies.push(self.notice(Level::Info, line)),
            Event::Draft(text) => bodies.push(EventBody::Draft { text: text.clone() }),
            Event::Todos(todos) => bodies.push(EventBody::Todos { todos: todos.clone() }),
            Event::Status(status) => bodies.push(describe_status(status)),
            Event::Spent(spending) => bodies.push(describe_spending(spending)),
            Event::RunEnded(outcome) => bodies.extend(self.run_ended(outcome)),
            _ => {}
        }
        bodies
    }

    fn next_entry(&mut self) -> EntryId {
        self.last_entry += 1;
        self.last_entry
    }

    fn stream(&mut self, kind: StreamKind, text: &str) -> Option<EventBody> {
        let mut text = printable(&text.replace('\r', ""));
        if self.reply.last().is_none_or(|streamed| streamed.kind != kind) {
            text = text.trim_start().to_owned();
            if text.is_empty() {
                return None;
            }
            let entry = self.next_entry();
            self.reply.push(Streamed { entry, kind, text: String::new() });
        }
        let streamed = self.reply.last_mut()?;
        streamed.text += &text;
        Some(match kind {
            StreamKind::Text => EventBody::Text { entry: streamed.entry, text },
            StreamKind::Reasoning => EventBody::Reasoning { entry: streamed.entry, text },
        })
    }

    fn retract(&mut self) -> Vec<EventBody> {
        self.reply.drain(..).map(|streamed| EventBody::Retract { entry: streamed.entry }).collect()
    }

    fn take_call(&mut self, id: CallId) -> CallEntry {
        self.calls
            .remove(&id)
            .unwrap_or_else(|| CallEntry { entry: self.next_entry(), ..CallEntry::default() })
    }

    fn run_ended(&mut self, outcome: &Outcome) -> Vec<EventBody> {
        // Only a bug leaves a call running.
        let failed = |(_, call)| EventBody::Call(CallEntry { state: CallState::Failed, ..call });
        let mut bodies: Vec<EventBody> = self.calls.drain().map(failed).collect();
        if let Some((level, line)) = outcome.as_notice() {
            bodies.push(self.notice(level, &line));
        }
        let outcome = match outcome {
            Outcome::Answered(_) => RunOutcome::Answered,
            Outcome::Done(_) => RunOutcome::Done,
            Outcome::Cancelled => RunOutcome::Cancelled,
            Outcome::TurnLimit(_) => RunOutcome::TurnLimit,
            Outcome::OverBudget(_) => RunOutcome::OverBudget,
            Outcome::Failed(_) | Outcome::Declined(_) => RunOutcome::Failed,
        };
        bodies.push(EventBody::RunEnded { outcome });
        bodies
    }
}

fn state_of(status: &CallStatus) -> CallState {
    match status {
        CallStatus::Done => CallState::Done,
        CallStatus::Failed(_) => CallState::Failed,
        CallStatus::Rejected => CallState::Rejected,
        CallStatus::Cancelled => CallState::Cancelled,
    }
}

fn locate(at: &Location, session: &Session) -> Option<FileLine> {
    let uri = uri_at(&Place::of(at, &session.workspace.buffers), session)?;
    Some(FileLine { uri, line: at.line })
}

fn describe_approval(Approval { id, question }: &Approval, session: &Session) -> EventBody {
    let choices = question.choices.iter().map(|choice| {
        let (command, arguments) = names::for_verdict(*id, &choice.verdict);
        ChoiceEntry { label: choice.label.clone(), sentence: choice.sentence.clone(), command, arguments }
    });
    EventBody::Approval(ApprovalEntry {
        id: *id,
        title: format!("{}{}", question.opening(), question.title),
        detail: question.details.words.clone(),
        diff: question.details.diff.clone(),
        footnote: question.footnote.clone().unwrap_or_default(),
        is_follow_up: question.is_follow_up,
        is_question: question.is_question,
        is_markdown: question.is_markdown,
        choices: choices.collect(),
        hunks: question.hunks.clone(),
        place: question.at.as_ref().and_then(|at| locate(at, session)),
    })
}

fn describe_status(status: &Status) -> EventBody {
    EventBody::Status {
        mode: status.mode,
        model: status.model.clone().unwrap_or_default(),
        models: status.models.clone(),
        modes: Mode::ALL.map(|mode| ModeEntry { name: mode, summary: mode.summary() }).into(),
    }
}

fn describe_spending(spending: &Spending) -> EventBody {
    EventBody::Usage {
        input_tokens: spending.usage.input_tokens,
        cached_tokens: spending.usage.cache_read_tokens,
        output_tokens: spending.usage.output_tokens,
        in_window: spending.in_window,
        window: spending.window,
        summary: spending.summary.clone(),
        brief: spending.brief.clone(),
        cost: spending.cost,
    }
}
