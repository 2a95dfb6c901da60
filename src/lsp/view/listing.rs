//! Lists as files, in which each line has code actions: the conversations, and what is in the background.

use super::files;
use crate::lsp::session::Session;
use crate::orchestration;
use crate::store::{self, Listed};
use crate::sys::blocking;
use crate::workspace::{BufferKind, BufferView};

const HEADING: &str =
    "Conversations, the latest first. A code action on a line resumes, exports or deletes it.";

pub async fn conversations(session: &Session) -> Vec<Listed> {
    let store = session.store.clone();
    blocking::run(move || store.list()).await
}

pub(super) async fn show(session: &Session) -> Result<(), String> {
    let lines: Vec<String> = conversations(session).await.iter().map(Listed::line).collect();
    if lines.is_empty() {
        return Err("This project has no stored conversation".to_owned());
    }
    files::show_document(session, "conversations.md", format!("{HEADING}\n\n{}\n", lines.join("\n")), 2).await
}

/// The conversation on that line, if the buffer is such a list.
pub fn id_at(buffer: &BufferView, line: usize) -> Option<String> {
    first_word(buffer, line, HEADING)
}

/// Likewise for what is in the background.
pub fn task_at(buffer: &BufferView, line: usize) -> Option<String> {
    first_word(buffer, line, orchestration::LISTING_HEADING)
}

fn first_word(buffer: &BufferView, line: usize, heading: &str) -> Option<String> {
    let is_list =
        buffer.kind == BufferKind::Internal && buffer.rope.line(0).to_string().trim_end() == heading;
    let text = buffer.rope.get_line(line).filter(|_| is_list && line > 0)?.to_string();
    text.split_whitespace().next().filter(|id| store::is_valid_id(id)).map(str::to_owned)
}
