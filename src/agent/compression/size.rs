//! This module estimates sizes in tokens. A tokenizer for one vendor would be large, and wrong for the others.

use crate::api::{Content, Message, PartKind, ToolSpec};

const BYTES_PER_TOKEN: usize = 4;
const IMAGE_BYTES: usize = 1_500 * BYTES_PER_TOKEN;
/// The bytes that are allowed for a role, an id and the punctuation around them.
const ENVELOPE_BYTES: usize = 60;

pub fn of(messages: &[Message]) -> u64 {
    tokens(messages.iter().map(bytes_of).sum())
}

/// Returns the size of what every request holds: the system prompt and the tools.
pub fn of_frame(system: &str, tools: &[ToolSpec]) -> u64 {
    let tool = |spec: &ToolSpec| ENVELOPE_BYTES + spec.description.len() + spec.parameters.to_string().len();
    tokens(system.len() + tools.iter().map(tool).sum::<usize>())
}

pub fn characters_in(tokens: u64) -> usize {
    usize::try_from(tokens).unwrap_or(usize::MAX).saturating_mul(BYTES_PER_TOKEN)
}

fn tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

fn bytes_of(message: &Message) -> usize {
    let of_content =
        |content: &[Content]| content.iter().map(|piece| piece.text().map_or(IMAGE_BYTES, str::len)).sum();
    let of_part = |kind: &PartKind| match kind {
        PartKind::Text(text) | PartKind::Reasoning(text) => text.len(),
        PartKind::Call(call) => ENVELOPE_BYTES + call.name.len() + call.arguments.len(),
    };
    let own: usize = match message {
        Message::User(content) => of_content(content),
        Message::Tool(result) => of_content(&result.content),
        Message::Assistant(parts) => parts.iter().map(|part| of_part(&part.kind)).sum(),
    };
    ENVELOPE_BYTES + own
}
