//! The lists of conversations and of background work are files, in which each line has code actions.

use crate::workspace::{BufferKind, BufferView};
use crate::{agent, orchestration, store};

/// Returns the id of the conversation on that line, if the buffer is the list of conversations.
pub fn conversation_at(buffer: &BufferView, line: usize) -> Option<String> {
    first_word(buffer, line, agent::LISTING_HEADING, "")
}

/// Returns the id of the task on that line, if the buffer is the list of background work.
pub fn task_at(buffer: &BufferView, line: usize) -> Option<String> {
    first_word(buffer, line, orchestration::LISTING_HEADING, "")
        .filter(|_| conversation_at_work(buffer, line).is_none())
}

/// Returns the id of the conversation on that line, if the buffer is the list of background work.
pub fn conversation_at_work(buffer: &BufferView, line: usize) -> Option<String> {
    first_word(buffer, line, orchestration::LISTING_HEADING, orchestration::LISTED_CONVERSATION)
}

fn first_word(buffer: &BufferView, line: usize, heading: &str, prefix: &str) -> Option<String> {
    let is_list =
        buffer.kind == BufferKind::Internal && buffer.rope.line(0).to_string().trim_end() == heading;
    if !is_list || line == 0 {
        return None;
    }
    let text = buffer.rope.get_line(line)?.to_string();
    text.strip_prefix(prefix)?
        .split_whitespace()
        .next()
        .filter(|id| store::is_valid_id(id))
        .map(str::to_owned)
}
