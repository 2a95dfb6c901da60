//! The history, kept in a shape that every provider accepts.

use std::collections::HashSet;
use std::sync::Arc;

use crate::protocol::{Content, Message, Part, PartKind, ToolCall, ToolResult};
use crate::workspace::Seen;

#[derive(Default)]
pub struct Conversation {
    messages: Vec<Message>,
    call_ids: HashSet<String>,
    pub seen: Arc<Seen>,
    /// Whether its `SessionStart` hooks have run, and whether another came before it.
    pub has_begun: bool,
    pub follows_another: bool,
    /// What those hooks said, until a prompt carries it to the model.
    pub preamble: String,
    /// Whether the model has been told that plan mode is on.
    pub is_planning: bool,
}

impl Conversation {
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// Prompts in a row share a message, because some servers insist that roles alternate.
    pub fn add_prompt(&mut self, content: Vec<Content>) {
        match self.messages.last_mut() {
            Some(Message::User(pieces)) => pieces.extend(content),
            _ => self.messages.push(Message::User(content)),
        }
    }

    /// Adds to the prompt or the result that the model is about to get.
    pub fn add_note(&mut self, text: &str) {
        let note = Content::Text(text.to_owned());
        match self.messages.last_mut() {
            Some(Message::Tool(result)) => result.content.push(note),
            _ => self.add_prompt(vec![note]),
        }
    }

    /// Returns the reply's calls, each with an id that is unique in the conversation.
    pub fn add_reply(&mut self, mut parts: Vec<Part>) -> Vec<ToolCall> {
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
            self.messages.push(Message::Assistant(parts));
        }
        calls
    }

    pub fn add_result(&mut self, call: &ToolCall, content: Vec<Content>, is_error: bool) {
        self.messages.push(Message::Tool(ToolResult { call_id: call.id.clone(), content, is_error }));
    }

    /// Gives `text` as the result of each call that has none. Results are added in order.
    pub fn answer_open_calls(&mut self, text: &str) {
        let answered =
            self.messages.iter().rev().take_while(|message| matches!(message, Message::Tool(_))).count();
        let Some(Message::Assistant(parts)) = self.messages.iter().rev().nth(answered) else { return };
        let open: Vec<ToolCall> = parts.iter().filter_map(Part::call).skip(answered).cloned().collect();
        for call in &open {
            self.add_result(call, vec![Content::Text(text.to_owned())], true);
        }
    }
}
