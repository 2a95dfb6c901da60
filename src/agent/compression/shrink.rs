//! What a compression does to the messages. No call is ever parted from its result.

use std::collections::HashMap;

use serde_json::Value;

use super::size;
use crate::api::text::{each_string, head_and_tail};
use crate::api::{Content, Message, Part, PartKind, Signature, ToolResult, tool_names};
use crate::providers::is_bound_to_history;
use crate::store::Compression;
use crate::tools::real_call;

const CLEARED: &str = "[Old output, cleared to save room.]";
const CUT: &str = "[Cut here to fit the window. Ask for a smaller part.]";
/// Shorter output is cheap, and often the whole point, such as an exit code.
const LONGEST_KEPT_BYTES: usize = 200;

/// What a call's result holds, which decides what a compression may do to it.
#[derive(Clone, Copy, PartialEq)]
pub enum ResultKind {
    /// The model can get this again, so it may be cleared.
    Output,
    /// A subagent's report cannot be had again, so only a summary may take its place.
    Report,
    /// The user's own decision is kept as a report is, and is summarised as their words.
    Decision,
}

pub struct ResultKinds(HashMap<String, String>);

impl ResultKinds {
    pub fn among(messages: &[Message]) -> Self {
        let mut tool_by_call_id = HashMap::new();
        for call in messages.iter().flat_map(Message::parts).filter_map(Part::call) {
            tool_by_call_id.insert(call.id.clone(), real_call(call.clone()).name);
        }
        Self(tool_by_call_id)
    }

    pub fn of(&self, result: &ToolResult) -> ResultKind {
        match self.0.get(&result.call_id).map_or("", String::as_str) {
            _ if result.is_rejected => ResultKind::Decision,
            "skill" | tool_names::ASK_USER_QUESTION if !result.is_error => ResultKind::Decision,
            "workflow" | tool_names::AGENT => ResultKind::Report,
            _ => ResultKind::Output,
        }
    }
}

/// Returns the index at which the latest turns that fit in `tokens` start. The last turn is always among them.
pub fn recent_start(messages: &[Message], tokens: u64) -> usize {
    let mut start = None;
    let mut used = 0;
    for (at, message) in messages.iter().enumerate().rev() {
        used += size::of(std::slice::from_ref(message));
        if used > tokens && start.is_some() {
            break;
        }
        if !matches!(message, Message::Tool(_)) {
            start = Some(at);
        }
    }
    start.unwrap_or(0)
}

pub fn holds_prompt(messages: &[Message], prompt: &str) -> bool {
    let is_it = |piece: &Content| piece.text().is_some_and(|text| text.starts_with(prompt));
    messages.iter().any(|message| matches!(message, Message::User(content) if content.iter().any(is_it)))
}

/// Applies the compression to the messages. `prompt` is the user's latest prompt, which is never cut.
pub fn apply(compression: &Compression, messages: &mut Vec<Message>, prompt: &str) {
    let mut old = compression.old_messages.min(messages.len());
    // In a damaged file the count can point between a call and its result.
    while old > 0 && matches!(messages.get(old), Some(Message::Tool(_))) {
        old -= 1;
    }
    drop_signatures(messages, is_bound_to_history);
    clear_output(&mut messages[..old]);
    for message in messages.iter_mut() {
        if let Some(limit) = compression.output_limit {
            cut_output(message, limit);
        }
        if let Some(limit) = compression.text_limit {
            cut_text(message, limit, prompt);
        }
    }
    if let Some(summary) = &compression.summary {
        messages.drain(..old);
        match messages.first_mut() {
            Some(Message::User(content)) => content.insert(0, Content::Text(summary.clone())),
            _ => messages.insert(0, Message::User(vec![Content::Text(summary.clone())])),
        }
    }
}

pub fn drop_signatures(messages: &mut [Message], is_void: impl Fn(&Signature) -> bool) {
    for message in messages {
        let Message::Assistant(parts) = message else { continue };
        for part in parts {
            part.signature.take_if(|signature| is_void(signature));
        }
    }
}

fn clear_output(messages: &mut [Message]) {
    let kinds = ResultKinds::among(messages);
    for message in messages {
        let Message::Tool(result) = message else { continue };
        if kinds.of(result) != ResultKind::Output {
            continue;
        }
        // What follows the output and its picture is a note from emend.
        for (at, piece) in result.content.iter_mut().enumerate() {
            if piece.text().is_none_or(|text| at == 0 && text.len() > LONGEST_KEPT_BYTES) {
                *piece = Content::Text(CLEARED.to_owned());
            }
        }
    }
}

fn cut_output(message: &mut Message, limit: usize) {
    if let Message::Tool(result) = message
        && let Some(Content::Text(text)) = result.content.first_mut()
    {
        *text = head_and_tail(text, limit, CUT);
    }
}

/// Cuts attachments, earlier prompts and what the model wrote down to `limit` characters each.
fn cut_text(message: &mut Message, limit: usize, prompt: &str) {
    match message {
        Message::User(content) => {
            for piece in content {
                let Content::Text(text) = piece else { continue };
                let (kept, rest) = text.split_at(if text.starts_with(prompt) { prompt.len() } else { 0 });
                *text = kept.to_owned() + &head_and_tail(rest, limit, CUT);
            }
        }
        Message::Assistant(parts) => {
            for part in parts {
                match &mut part.kind {
                    // A provider checks what it has signed, so signed parts stay whole.
                    PartKind::Text(text) | PartKind::Reasoning(text) if part.signature.is_none() => {
                        *text = head_and_tail(text, limit, CUT)
                    }
                    PartKind::Call(call) if call.arguments.len() > limit => {
                        let mut arguments = serde_json::from_str(&call.arguments)
                            .unwrap_or_else(|_| Value::Object(Default::default()));
                        cut_strings(&mut arguments, limit);
                        call.arguments = arguments.to_string();
                    }
                    _ => {}
                }
            }
        }
        Message::Tool(_) => {}
    }
}

fn cut_strings(arguments: &mut Value, limit: usize) {
    each_string(arguments, &mut |text| {
        *text = head_and_tail(text, limit, "[Cut from the history. The call had it all.]")
    });
}
