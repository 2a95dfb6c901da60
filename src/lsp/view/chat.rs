//! This module opens the chat buffer, and streams the transcript into it.

use std::sync::Arc;
use std::time::Duration;

use super::files;
use crate::edits::{Change, Patch, lines};
use crate::lsp::drafts;
use crate::lsp::session::Session;
use crate::lsp::state::chat::{DRAFT_HEADING, draft_range, heading_range};
use crate::sys::blocking;
use crate::workspace::{ApplyError, FileError};

/// Each write is an undo step and a redraw, so text is gathered for this long.
const WRITE_INTERVAL: Duration = Duration::from_millis(80);

pub(super) async fn open(session: &Session) -> Result<(), String> {
    let chat = &session.chat;
    if let Some(buffer) = chat.buffer(&session.workspace) {
        return files::show(session, &buffer.key, true, crate::lsp::positions::last_line(&buffer.rope)).await;
    }
    let (transcript, end, earlier) = {
        let state = chat.state.lock();
        (state.transcript.since(0), state.transcript.end(), state.path.clone())
    };
    let saved = match earlier {
        Some(path) => match session.workspace.read(&path).await {
            Err(FileError::Missing) => Arc::default(),
            // The file may hold a draft, which must not be written over.
            saved => saved
                .map_err(|error| format!("{} {error}. Move it away to open the chat.", path.display()))?,
        },
        None => Arc::default(),
    };
    let given_back = chat.state.lock().given_back.take().unwrap_or_default();
    let earlier = match draft_range(&saved).filter(|range| !range.is_empty()) {
        Some(range) => saved[range].to_owned(),
        None => drafts::load(session).await,
    };
    let draft = format!("{earlier}\n{given_back}");
    let text = format!("{transcript}\n\n{DRAFT_HEADING}\n\n{}\n", draft.trim());
    let last_line = text.lines().count() - 1;
    let path = session.files.write("chat.md".to_owned(), text).await?;
    {
        let mut state = chat.state.lock();
        state.path = Some(path.clone());
        state.in_buffer = end;
        state.on_disk = end;
    }
    files::show_beside(session, &path, last_line).await
}

pub(super) async fn stream(session: Arc<Session>) {
    loop {
        session.chat.has_news.notified().await;
        if write_new_text(&session).await {
            tokio::time::sleep(WRITE_INTERVAL).await;
        }
    }
}

/// Writes the transcript's new text into the chat buffer, and returns whether there was any.
async fn write_new_text(session: &Session) -> bool {
    let chat = &session.chat;
    let Some(buffer) = chat.buffer(&session.workspace) else { return false };
    let (end, new_text, sent, given_back) = {
        let state = chat.state.lock();
        let sent = state.sent.as_ref().filter(|sent| sent.accepted).map(|sent| sent.text.clone());
        (state.transcript.end(), state.transcript.since(state.in_buffer), sent, state.given_back.clone())
    };
    if new_text.is_empty() && given_back.is_none() {
        return false;
    }
    let key = buffer.key.clone();
    let clears_draft = sent.is_some();
    let gives_back = given_back.is_some();
    let patch =
        blocking::run(move || update(buffer.text(), &new_text, sent.as_deref(), given_back.as_deref())).await;
    match session.workspace.apply_in_buffer(&key, patch).await {
        // Text that may have arrived is not sent twice.
        Ok(_) | Err(ApplyError::Unconfirmed) => {
            let is_open = session.workspace.buffers.get(&key).is_some();
            let mut state = chat.state.lock();
            state.in_buffer = if is_open { end } else { state.on_disk };
            if clears_draft {
                state.sent = None;
            }
            if gives_back {
                state.given_back = None;
            }
        }
        Err(ApplyError::Conflict | ApplyError::Busy) => chat.wake(),
        Err(error) => tracing::debug!("the chat {error}"),
    }
    true
}

fn update(text: Arc<str>, new_text: &str, sent: Option<&str>, given_back: Option<&str>) -> Patch {
    let heading = heading_range(&text);
    let end = text[..heading.as_ref().map_or(text.len(), |heading| heading.start)].trim_end().len();
    let restored = if heading.is_none() { format!("\n\n{DRAFT_HEADING}\n") } else { String::new() };
    let mut changes = vec![Change {
        range: end..end,
        text: lines::with_endings(&format!("{new_text}{restored}"), lines::ending_near(&text, end)),
    }];
    if let (Some(draft), Some(sent)) = (draft_range(&text), sent)
        && text[draft.clone()].starts_with(sent)
    {
        changes.push(Change { range: draft.start..draft.start + sent.len(), text: String::new() });
    }
    if let Some(prompt) = given_back {
        let end = lines::content(&text).len().max(changes.last().map_or(0, |last| last.range.end));
        let is_on_blank_line = text[..end].ends_with('\n') || sent.is_some();
        let added = format!("{}{prompt}", if is_on_blank_line { "" } else { "\n" });
        changes.push(Change {
            range: end..end,
            text: lines::with_endings(&added, lines::ending_near(&text, end)),
        });
    }
    Patch::from_changes(text, &changes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn news_goes_above_the_draft_and_only_what_was_sent_is_cleared() {
        let updated = |text: &str, sent| update(text.into(), " two", sent, None).result();
        assert_eq!(
            updated("one\n\n## Your message\n\n## mine\n", None),
            "one two\n\n## Your message\n\n## mine\n"
        );
        assert_eq!(
            updated("one\n\n## Your message\n\nhi there\n", Some("hi")),
            "one two\n\n## Your message\n\n there\n"
        );
        assert_eq!(
            updated("one\n\n## Your message\n\nrewritten\n", Some("hi")),
            "one two\n\n## Your message\n\nrewritten\n"
        );
        assert_eq!(updated("one\n", None), "one two\n\n## Your message\n\n");
    }
}
