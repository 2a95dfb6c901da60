//! What a compression does to the messages. No call is ever parted from its result.

use std::collections::HashSet;

use super::size;
use crate::protocol::text::head_and_tail;
use crate::protocol::{Content, Message, Part};
use crate::store::Compression;

const CLEARED: &str = "[Old output, cleared to save room.]";
const CUT: &str = "[Cut here to fit the window. Ask for a smaller part.]";
/// Shorter output is cheap, and often the whole point: an exit code, or a refusal.
const LONGEST_KEPT_BYTES: usize = 200;
/// Their results are instructions, and not output.
const NEVER_CLEARED: [&str; 2] = ["skill", "ask_user_question"];

/// Where the turns start that fit in `tokens`. The last one always counts as recent.
pub fn recent_start(messages: &[Message], tokens: u64) -> usize {
    let (mut start, mut used) = (None, 0);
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

pub fn apply(compression: &Compression, messages: &mut Vec<Message>) {
    let mut old = compression.old_messages.min(messages.len());
    // In a damaged file the count can point between a call and its result.
    while old > 0 && matches!(messages.get(old), Some(Message::Tool(_))) {
        old -= 1;
    }
    clear_output(&mut messages[..old]);
    if let Some(limit) = compression.output_limit {
        cut_output(messages, limit);
    }
    if let Some(summary) = &compression.summary {
        messages.drain(..old);
        match messages.first_mut() {
            Some(Message::User(content)) => content.insert(0, Content::Text(summary.clone())),
            _ => messages.insert(0, Message::User(vec![Content::Text(summary.clone())])),
        }
    }
}

fn clear_output(messages: &mut [Message]) {
    let mut spared = HashSet::new();
    for message in messages {
        match message {
            Message::Assistant(parts) => {
                let calls = parts.iter().filter_map(Part::call);
                spared.extend(
                    calls.filter(|call| NEVER_CLEARED.contains(&&*call.name)).map(|call| call.id.clone()),
                );
            }
            Message::Tool(result) if !spared.contains(&result.call_id) => {
                // What follows the output and its picture is a note from emend.
                for (at, piece) in result.content.iter_mut().enumerate() {
                    if piece.text().is_none_or(|text| at == 0 && text.len() > LONGEST_KEPT_BYTES) {
                        *piece = Content::Text(CLEARED.to_owned());
                    }
                }
            }
            _ => {}
        }
    }
}

fn cut_output(messages: &mut [Message], limit: usize) {
    for message in messages {
        if let Message::Tool(result) = message
            && let Some(Content::Text(text)) = result.content.first_mut()
        {
            *text = head_and_tail(text, limit, CUT);
        }
    }
}
