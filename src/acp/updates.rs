//! This module turns the engine's events into session updates, and its questions into permission requests.

use std::collections::HashMap;
use std::sync::Arc;

use agent_client_protocol::v1::schema::{
    ConfigOptionUpdate, ContentBlock, ContentChunk, Cost, CurrentModeUpdate, Diff, Notice, NoticeSeverity,
    PermissionOption, PermissionOptionKind, Plan, PlanEntry, PlanEntryPriority, PlanEntryStatus,
    RequestPermissionRequest, SessionConfigOption, SessionConfigOptionCategory, SessionConfigSelectOption,
    SessionId, SessionMode, SessionModeState, SessionUpdate, ToolCall, ToolCallContent, ToolCallLocation,
    ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields, ToolKind, UsageUpdate,
};
use serde_json::{Map, Value, json};

use super::quirks::Quirks;
use crate::api::text::{fenced, one_line};
use crate::api::{
    Approval, Call, CallId, CallResult, CallStatus, ChangeSet, Details, Effect, Event, ExecutionMode, Level,
    Mode, Outcome, Question, Status, Todo, TodoStatus, Verdict,
};
use crate::store;

/// The id of the option that says no.
pub const REJECT: &str = "reject";

pub struct Updates {
    takes_notices: bool,
    /// This prefix keeps the ids of these calls apart from those of an earlier process.
    prefix: String,
    calls: HashMap<CallId, Arc<Call>>,
    past_calls: u64,
    status: Option<Status>,
    held: Vec<SessionUpdate>,
}

fn chunk(text: impl Into<String>) -> ContentChunk {
    ContentChunk::new(ContentBlock::from(text.into()))
}

/// Returns a message from the agent, unless the text is empty.
pub fn message(text: &str) -> Vec<SessionUpdate> {
    if text.is_empty() { Vec::new() } else { vec![SessionUpdate::AgentMessageChunk(chunk(text))] }
}

/// Returns a message with what the user must see before they answer, other than the diff of a single file.
pub fn request_text(question: &Question) -> Vec<SessionUpdate> {
    let Details { words, diff } = &question.details;
    let mut parts = Vec::new();
    if !words.trim().is_empty() {
        parts.push(words_of(question));
    }
    if !diff.is_empty() && question.call.as_ref().is_none_or(|call| diff_of(call).len() != 1) {
        parts.push(fenced("diff", diff));
    }
    parts.iter().flat_map(|part| message(&format!("\n\n{part}\n\n"))).collect()
}

fn words_of(question: &Question) -> String {
    let words = &question.details.words;
    if question.is_markdown { words.clone() } else { fenced("", words) }
}

impl Updates {
    pub fn new(takes_notices: bool) -> Self {
        Self {
            takes_notices,
            prefix: store::new_id(),
            calls: HashMap::new(),
            past_calls: 0,
            status: None,
            held: Vec::new(),
        }
    }

    pub fn translate(&mut self, event: &Event) -> Vec<SessionUpdate> {
        let update = match event {
            Event::Entered { past, .. } => return past.iter().flat_map(|event| self.replay(event)).collect(),
            Event::Inside { agent, origin, event } => match &**event {
                Event::CallAsked(call) => {
                    let parent = origin.as_ref().map(|origin| self.id_of(origin.id));
                    let meta = Map::from_iter([
                        ("parentToolCallId".to_owned(), json!(parent)),
                        ("subagentType".to_owned(), json!(agent)),
                    ]);
                    SessionUpdate::ToolCall(self.announce(call, &format!("{agent}: ")).meta(meta))
                }
                Event::CallEnded { id, .. } if !self.calls.contains_key(id) => return Vec::new(),
                Event::CallStarted { .. } | Event::CallEnded { .. } => return self.translate(event),
                _ => return Vec::new(),
            },
            Event::Text(text) => SessionUpdate::AgentMessageChunk(chunk(text)),
            Event::Reasoning(text) => SessionUpdate::AgentThoughtChunk(chunk(text)),
            Event::CallAsked(call) => SessionUpdate::ToolCall(self.announce(call, "")),
            Event::CallStarted { id, execution_mode, .. } => {
                let fields = ToolCallUpdateFields::new().status(ToolCallStatus::InProgress);
                let output = execution_mode.map(|mode| task_output(mode, "running", None));
                SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(self.id_of(*id), fields.raw_output(output)))
            }
            Event::CallEnded { id, title, status, result, execution_mode } => self.end(
                *id,
                title,
                status,
                Some(result).filter(|result| !result.text.is_empty()),
                *execution_mode,
            ),
            Event::Todos(todos) => SessionUpdate::Plan(Plan::new(todos.iter().map(plan_entry).collect())),
            Event::Notice(level, text) => return self.notice(*level, text),
            Event::Changes { changes: ChangeSet { diff: text, .. }, .. } => {
                return message(&fenced("diff", text));
            }
            Event::Document { text, .. } | Event::RunEnded(Outcome::Done(text)) => return message(text),
            // The stop reason has no room for the provider's explanation, or for which limit was reached.
            Event::RunEnded(
                Outcome::Declined(line) | Outcome::TurnLimit(line) | Outcome::OverBudget(line),
            ) => return message(line),
            Event::Retrying(line) => return self.notice(Level::Warning, line),
            Event::Status(status) => return self.change_status(status),
            Event::Spent(spending) if spending.in_window > 0 => {
                let cost = spending.cost.map(|cost| Cost::new(cost, "USD"));
                SessionUpdate::UsageUpdate(UsageUpdate::new(spending.in_window, spending.window).cost(cost))
            }
            _ => return Vec::new(),
        };
        vec![update]
    }

    /// Keeps a notice's updates until the session is open. No other event from before then is worth showing
    /// afterwards.
    pub fn hold_back(&mut self, event: &Event, updates: Vec<SessionUpdate>) {
        if matches!(event, Event::Notice(..)) {
            self.held.extend(updates);
        }
    }

    pub fn take_held(&mut self) -> Vec<SessionUpdate> {
        std::mem::take(&mut self.held)
    }

    fn replay(&mut self, event: &Event) -> Vec<SessionUpdate> {
        match event {
            Event::Prompted(text) => vec![SessionUpdate::UserMessageChunk(chunk(text))],
            Event::Text(text) if text.is_empty() => Vec::new(),
            event => self.translate(event),
        }
    }

    fn id_of(&self, call: CallId) -> String {
        format!("{}-{call}", self.prefix)
    }

    fn announce(&mut self, call: &Arc<Call>, agent: &str) -> ToolCall {
        self.calls.insert(call.id, call.clone());
        let announced =
            ToolCall::new(self.id_of(call.id), format!("{agent}{}", one_line(&call.action.title, 200)));
        announced
            .name(call.tool.clone())
            .kind(kind_of(call))
            .locations(locations_of(call))
            .content(diff_of(call))
            .raw_input(call.arguments.clone())
    }

    fn end(
        &mut self,
        id: CallId,
        title: &str,
        status: &CallStatus,
        result: Option<&CallResult>,
        mode: Option<ExecutionMode>,
    ) -> SessionUpdate {
        let (state, word) = match status {
            CallStatus::Done if mode == Some(ExecutionMode::Background) => {
                (ToolCallStatus::Completed, "background")
            }
            CallStatus::Done => (ToolCallStatus::Completed, "completed"),
            CallStatus::Cancelled => (ToolCallStatus::Failed, "cancelled"),
            _ => (ToolCallStatus::Failed, "failed"),
        };
        let call = self.calls.remove(&id);
        let text = result.map(|result| &*result.text);
        let mut content =
            call.as_deref().filter(|_| *status == CallStatus::Done).map(diff_of).unwrap_or_default();
        if content.is_empty()
            && let Some(text) = text
        {
            let shown = if mode.is_some() { text.to_owned() } else { fenced("", text) };
            content.push(ToolCallContent::from(shown));
        }
        let output =
            mode.map(|mode| task_output(mode, word, text)).or(text.map(|text| json!({ "output": text })));
        if call.is_some() {
            let fields = ToolCallUpdateFields::new().status(state).content(content).raw_output(output);
            return SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(self.id_of(id), fields));
        }
        // The call was never announced, because it is from the past or its arguments were not valid.
        self.past_calls += 1;
        let whole = ToolCall::new(format!("{}-whole-{}", self.prefix, self.past_calls), title);
        SessionUpdate::ToolCall(whole.status(state).content(content).raw_output(output))
    }

    fn notice(&self, level: Level, text: &str) -> Vec<SessionUpdate> {
        match (self.takes_notices, level) {
            (true, Level::Info) => vec![SessionUpdate::Notice(Notice::new(NoticeSeverity::Info, text))],
            (true, _) => vec![SessionUpdate::Notice(Notice::new(NoticeSeverity::Warning, text))],
            (false, Level::Info) => Vec::new(),
            (false, _) => vec![SessionUpdate::AgentMessageChunk(chunk(format!("\n\n> emend: {text}\n\n")))],
        }
    }

    fn change_status(&mut self, status: &Status) -> Vec<SessionUpdate> {
        let Some(before) = self.status.replace(status.clone()) else { return Vec::new() };
        let mut updates = Vec::new();
        if before.mode != status.mode {
            updates.push(SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(status.mode.to_string())));
        }
        updates.push(SessionUpdate::ConfigOptionUpdate(ConfigOptionUpdate::new(self.options())));
        updates
    }

    pub fn modes(&self) -> SessionModeState {
        let modes = Mode::ALL
            .map(|mode| SessionMode::new(mode.to_string(), mode.to_string()).description(mode.summary()));
        SessionModeState::new(
            self.status.as_ref().map(|status| status.mode).unwrap_or_default().to_string(),
            modes.into(),
        )
    }

    pub fn options(&self) -> Vec<SessionConfigOption> {
        let Some(Status { mode, model, models }) = &self.status else { return Vec::new() };
        let select = |id: &str, name: &str, current: &String, values: Vec<String>, category| {
            let values: Vec<_> = values
                .into_iter()
                .map(|value| SessionConfigSelectOption::new(value.clone(), value))
                .collect();
            SessionConfigOption::select(id.to_owned(), name, current.clone(), values).category(category)
        };
        let modes = select(
            "mode",
            "Mode",
            &mode.to_string(),
            Mode::ALL.map(|mode| mode.to_string()).into(),
            SessionConfigOptionCategory::Mode,
        );
        let mut options = vec![modes];
        if let Some(model) = model {
            let mut names = models.clone();
            if !names.contains(model) {
                names.push(model.clone());
            }
            options.push(select("model", "Model", model, names, SessionConfigOptionCategory::Model));
        }
        options
    }

    pub fn permission_request(
        &self,
        session: &SessionId,
        Approval { id, question }: &Approval,
        quirks: Quirks,
    ) -> RequestPermissionRequest {
        let mut fields =
            ToolCallUpdateFields::new().title(question.title.clone()).status(ToolCallStatus::Pending);
        let words = &question.details.words;
        let mut content: Vec<ToolCallContent> = Vec::new();
        let mut call_id = format!("{}-question-{id}", self.prefix);
        if let Some(call) = &question.call {
            content = diff_of(call);
            call_id = self.id_of(call.id);
            fields =
                fields.kind(kind_of(call)).locations(locations_of(call)).raw_input(call.arguments.clone());
        }
        if !words.trim().is_empty() {
            // A warning comes first, except where a first item that is no diff would hide the diff.
            let at = if quirks.hides_request_text { content.len() } else { 0 };
            content.insert(at, words_of(question).into());
        }
        let options = question.choices.iter().map(|choice| {
            let (kind, name) = match choice.verdict {
                // This choice's sentence holds the rule that would be stored.
                Verdict::AllowAlways => (PermissionOptionKind::AllowAlways, &choice.sentence),
                Verdict::Reject { .. } => (PermissionOptionKind::RejectOnce, &choice.label),
                _ => (PermissionOptionKind::AllowOnce, &choice.label),
            };
            PermissionOption::new(option_id(&choice.verdict), name, kind)
        });
        RequestPermissionRequest::new(
            session.clone(),
            ToolCallUpdate::new(call_id, fields.content(content)),
            options.collect(),
        )
    }
}

pub fn option_id(verdict: &Verdict) -> String {
    match verdict {
        Verdict::Allow => "allow".to_owned(),
        Verdict::AllowAlways => "always".to_owned(),
        Verdict::Run { on_unsaved_text } => if *on_unsaved_text { "unsaved" } else { "saved" }.to_owned(),
        Verdict::Pick(at) => format!("pick-{}", at + 1),
        _ => REJECT.to_owned(),
    }
}

fn task_output(mode: ExecutionMode, status: &str, text: Option<&str>) -> Value {
    json!({ "type": "task_execution", "executionMode": mode, "status": status, "output": text })
}

fn kind_of(call: &Call) -> ToolKind {
    match (&call.action.effect, &*call.tool) {
        (Effect::Read { .. }, "read_file") => ToolKind::Read,
        (Effect::Read { .. }, _) => ToolKind::Search,
        (Effect::Edit { .. }, "delete_file") => ToolKind::Delete,
        (Effect::Edit { .. } | Effect::Changes { .. }, _) => ToolKind::Edit,
        (Effect::Move { .. }, _) => ToolKind::Move,
        (Effect::Command { .. }, _) => ToolKind::Execute,
        (Effect::Fetch { .. }, _) => ToolKind::Fetch,
        (Effect::Plan(_), _) => ToolKind::SwitchMode,
        (Effect::Todos(_), _) => ToolKind::Think,
        (Effect::Questions(_) | Effect::Service(_), _) => ToolKind::Other,
    }
}

fn locations_of(call: &Call) -> Vec<ToolCallLocation> {
    match &call.action.effect {
        // Clients show a location in place of the title, and the title of a search says more.
        Effect::Read { paths } if kind_of(call) == ToolKind::Read => {
            paths.iter().map(ToolCallLocation::new).collect()
        }
        Effect::Edit { at, .. } => {
            vec![ToolCallLocation::new(&at.path).line(u32::try_from(at.line + 1).ok())]
        }
        Effect::Move { from, .. } => vec![ToolCallLocation::new(from)],
        effect @ Effect::Changes { .. } => {
            effect.changed_paths().into_iter().map(ToolCallLocation::new).collect()
        }
        _ => Vec::new(),
    }
}

fn diff_of(call: &Call) -> Vec<ToolCallContent> {
    let mut diffs = Vec::new();
    for effect in call.action.effect.parts() {
        let Effect::Edit { at, texts, .. } = effect else { continue };
        let before = (!texts.before.is_empty()).then(|| texts.before.to_string());
        diffs.push(Diff::new(&at.path, &*texts.after).old_text(before).into());
    }
    diffs
}

fn plan_entry(todo: &Todo) -> PlanEntry {
    let status = match todo.status {
        TodoStatus::Pending => PlanEntryStatus::Pending,
        TodoStatus::InProgress => PlanEntryStatus::InProgress,
        TodoStatus::Completed => PlanEntryStatus::Completed,
    };
    PlanEntry::new(&todo.content, PlanEntryPriority::Medium, status)
}
