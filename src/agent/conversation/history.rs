//! The history, kept in a shape that every provider accepts. It changes only by applying records, so a
//! stored conversation comes back as it was.

use std::collections::HashSet;
use std::sync::Arc;

use super::answered::Answered;
use crate::agent::compression::shrink;
use crate::api::{CallStatus, Content, Message, Part, PartKind, ToolCall, ToolResult, tool_names};
use crate::context::EDITOR_CONTEXT;
use crate::store::{Branch, Record, RecordBody, Selection, Spent};
use crate::workspace::Seen;

const IN_PLAN_MODE: &str =
    "[Plan mode is on: you may read, but change nothing. When you have a plan, call exit_plan_mode.]";
const AFTER_PLAN_MODE: &str = "[Plan mode is off.]";

#[derive(Default)]
pub struct History {
    messages: Vec<Message>,
    call_ids: HashSet<String>,
    /// The id of the latest record on this branch.
    head: Option<u64>,
    /// The highest id of a record on any branch.
    last_id: u64,
    unstored: Vec<Record>,
    turns: u64,
    /// Whether the model has been told that plan mode is on.
    is_planning: bool,
    selection: Option<Selection>,
    latest_prompt: String,
    accepted_plan: Option<String>,
    pub seen: Arc<Seen>,
    /// How the conversation started, which its `SessionStart` hooks are told. It is `None` once they have run.
    pub start: Option<&'static str>,
    /// What the `SessionStart` hooks said, until a prompt carries it to the model.
    pub preamble: String,
}

impl History {
    pub fn from_branch(branch: Branch) -> Self {
        let head = branch.records.last().map(|record| record.id);
        let mut history = Self { head, last_id: branch.last_id, ..Self::default() };
        for record in branch.records {
            history.apply(record.body);
        }
        history
    }

    /// Returns the history of a fork, which starts with `messages`. Its records hold only what follows them.
    pub fn starting_with(messages: Vec<Message>) -> Self {
        let parts = messages.iter().flat_map(Message::parts);
        let call_ids = parts.filter_map(Part::call).map(|call| call.id.clone()).collect();
        Self { messages, call_ids, ..Self::default() }
    }

    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// Returns each piece of text that the model has been given.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.messages.iter().flat_map(Message::content).filter_map(Content::text)
    }

    /// Whether the history has no record yet.
    pub fn is_blank(&self) -> bool {
        self.head.is_none()
    }

    pub fn turns(&self) -> u64 {
        self.turns
    }

    /// Returns the latest prompt as the model got it, without the editor's state.
    pub fn latest_prompt(&self) -> &str {
        &self.latest_prompt
    }

    pub fn accepted_plan(&self) -> Option<&str> {
        self.accepted_plan.as_deref()
    }

    pub fn has_unstored(&self) -> bool {
        !self.unstored.is_empty()
    }

    pub fn take_unstored(&mut self) -> Vec<Record> {
        std::mem::take(&mut self.unstored)
    }

    /// Returns the id of the record that was added last.
    pub fn last_id(&self) -> u64 {
        self.last_id
    }

    pub fn add(&mut self, body: RecordBody) {
        self.last_id = self.last_id.saturating_add(1);
        let parent = self.head.replace(self.last_id);
        self.unstored.push(Record::new(self.last_id, parent, body.clone()));
        self.apply(body);
    }

    /// Adds a note to the prompt or the result that the model is about to get.
    pub fn add_note(&mut self, text: &str) {
        self.add(RecordBody::Note { text: text.to_owned(), plan_mode: None });
    }

    /// Tells the model whether plan mode is on, unless it knows that already.
    pub fn note_plan_mode(&mut self, is_on: bool) {
        if is_on != self.is_planning {
            let text = if is_on { IN_PLAN_MODE } else { AFTER_PLAN_MODE };
            self.add(RecordBody::Note { text: text.to_owned(), plan_mode: Some(is_on) });
        }
    }

    /// Records the mode and the model if they have changed. A conversation with no prompt yet stays blank.
    pub fn note_selection(&mut self, selection: Selection) {
        if !self.is_blank() && self.selection.as_ref() != Some(&selection) {
            self.add(RecordBody::Selection(selection));
        }
    }

    pub fn selection(&self) -> Option<&Selection> {
        self.selection.as_ref()
    }

    /// Adds a reply, and returns its calls, each with an id that is unique in the conversation.
    pub fn add_reply(&mut self, mut parts: Vec<Part>, spent: Spent) -> Vec<ToolCall> {
        let mut calls = Vec::new();
        for part in &mut parts {
            let PartKind::Call(call) = &mut part.kind else { continue };
            let mut serial = self.call_ids.len();
            while call.id.is_empty() || !self.call_ids.insert(call.id.clone()) {
                // Nine letters and digits suit every provider.
                call.id = format!("call{serial:05}");
                serial += 1;
            }
            calls.push(call.clone());
        }
        if !calls.is_empty() || parts.iter().filter_map(Part::text).any(|text| !text.trim().is_empty()) {
            self.add(RecordBody::Reply { parts, spent });
        }
        calls
    }

    pub fn add_result(
        &mut self,
        call: &ToolCall,
        Answered { output, title, status, execution_mode, is_rejected, details, .. }: Answered,
    ) {
        let content =
            [Content::Text(output.text)].into_iter().chain(output.images.into_iter().map(Content::Image));
        let result = ToolResult {
            call_id: call.id.clone(),
            content: content.collect(),
            is_error: status != CallStatus::Done,
            is_rejected,
        };
        self.add(RecordBody::Result { result, title, status, execution_mode, details });
    }

    pub fn has_signatures(&self) -> bool {
        self.messages.iter().flat_map(Message::parts).any(|part| part.signature.is_some())
    }

    pub fn has_open_calls(&self) -> bool {
        !self.open_calls().1.is_empty()
    }

    /// Gives `text` as the result of each call that has none.
    pub fn answer_open_calls(&mut self, text: &str) {
        for call in self.open_calls().1 {
            let output = text.to_owned().into();
            let title = call.name.clone();
            self.add_result(
                &call,
                Answered {
                    output,
                    title,
                    status: CallStatus::Cancelled,
                    is_partial: false,
                    details: Default::default(),
                    is_denied: false,
                    is_rejected: false,
                    execution_mode: None,
                },
            );
        }
    }

    /// Returns the index at which the next result belongs, and the calls of the last reply that have no result.
    fn open_calls(&self) -> (usize, Vec<ToolCall>) {
        let mut answered = HashSet::new();
        for (at, message) in self.messages.iter().enumerate().rev() {
            match message {
                Message::Tool(result) => {
                    answered.insert(&result.call_id);
                }
                Message::Assistant(parts) => {
                    let open =
                        parts.iter().filter_map(Part::call).filter(|call| !answered.contains(&call.id));
                    return (at + 1 + answered.len(), open.cloned().collect());
                }
                Message::User(_) => {}
            }
        }
        (0, Vec::new())
    }

    fn apply(&mut self, body: RecordBody) {
        match body {
            RecordBody::Prompt { content, .. } => {
                let words = content.first().and_then(Content::text).unwrap_or_default();
                words.split(EDITOR_CONTEXT).next().unwrap_or_default().clone_into(&mut self.latest_prompt);
                self.push_prompt(content);
            }
            RecordBody::Selection(selection) => self.selection = Some(selection),
            RecordBody::Note { text, plan_mode } => {
                self.is_planning = plan_mode.unwrap_or(self.is_planning);
                match self.messages.last_mut() {
                    Some(Message::Tool(result)) => result.content.push(Content::Text(text)),
                    _ => self.push_prompt(vec![Content::Text(text)]),
                }
            }
            RecordBody::Reply { parts, .. } => {
                // Only a damaged file leaves a call open this long.
                for call in self.open_calls().1 {
                    let content = vec![Content::Text("The result was lost.".to_owned())];
                    self.place(ToolResult { call_id: call.id, content, is_error: true, is_rejected: false });
                }
                self.call_ids.extend(parts.iter().filter_map(Part::call).map(|call| call.id.clone()));
                self.messages.push(Message::Assistant(parts));
                self.turns += 1;
                self.seen.begin_turn(self.turns);
            }
            RecordBody::Result { result, .. } => self.place(result),
            RecordBody::Compression(compression) => {
                // What the model knew from the lost text, it must learn again.
                let recent = self
                    .messages
                    .iter()
                    .skip(compression.old_messages)
                    .filter(|message| matches!(message, Message::Assistant(_)));
                let whole_turns = if compression.output_limit.is_some() { 0 } else { recent.count() as u64 };
                self.seen.forget_until(self.turns.saturating_sub(whole_turns));
                shrink::apply(&compression, &mut self.messages, &self.latest_prompt);
                if compression.summary.is_some() {
                    self.is_planning = false;
                }
            }
            RecordBody::SignaturesDropped => shrink::drop_signatures(&mut self.messages, |_| true),
            RecordBody::Begin { .. }
            | RecordBody::Notice { .. }
            | RecordBody::Todos { .. }
            | RecordBody::Rewind
            | RecordBody::Unknown => {}
        }
    }

    /// Prompts in a row share a message, because some servers insist that roles alternate.
    fn push_prompt(&mut self, content: Vec<Content>) {
        match self.messages.last_mut() {
            Some(Message::User(pieces)) => pieces.extend(content),
            _ => self.messages.push(Message::User(content)),
        }
    }

    /// Inserts a result after its call, even if a prompt has come in between.
    fn place(&mut self, result: ToolResult) {
        let (at, open) = self.open_calls();
        let Some(call) = open.iter().find(|call| call.id == result.call_id) else { return };
        if tool_names::meant_by(&call.name) == tool_names::EXIT_PLAN_MODE && !result.is_error {
            let arguments: serde_json::Value = serde_json::from_str(&call.arguments).unwrap_or_default();
            self.accepted_plan = arguments["plan"].as_str().map(str::to_owned);
        }
        self.messages.insert(at, Message::Tool(result));
    }
}
