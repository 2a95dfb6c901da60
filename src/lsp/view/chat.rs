//! The chat buffer: the transcript streams in above a last heading, and the user writes below it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::files;
use crate::api::Event;
use crate::edits::{Change, Patch, lines};
use crate::lsp::session::Session;
use crate::lsp::state::transcript::Transcript;
use crate::lsp::state::view_state::Place;
use crate::sys::blocking;
use crate::workspace::{ApplyError, BufferView, FileError, Workspace};

const DRAFT_HEADING: &str = "## Your message";
/// Each write is an undo step and a redraw, so text is gathered for this long.
const WRITE_INTERVAL: Duration = Duration::from_millis(80);

#[derive(Default)]
pub struct Chat {
    state: Mutex<State>,
    has_news: Notify,
}

#[derive(Default)]
struct State {
    transcript: Transcript,
    path: Option<PathBuf>,
    /// How much of the transcript is in the buffer, and how much in the file.
    in_buffer: usize,
    on_disk: usize,
    sent: Option<SentDraft>,
}

/// A draft is cleared only once the transcript has it.
struct SentDraft {
    text: String,
    accepted: bool,
}

impl Chat {
    pub fn is(&self, path: &Path) -> bool {
        self.state.lock().path.as_deref() == Some(path)
    }

    pub fn buffer(&self, workspace: &Workspace) -> Option<BufferView> {
        let path = self.state.lock().path.clone()?;
        workspace.buffers.at(&path)
    }

    /// What the user has written and not yet sent, and where.
    pub fn draft(&self, workspace: &Workspace) -> Option<(Place, String)> {
        let buffer = self.buffer(workspace)?;
        let text = buffer.text();
        let range = draft_range(&text)?;
        let draft = &text[range.clone()];
        let is_new = self.state.lock().sent.as_ref().is_none_or(|sent| sent.text != draft);
        let place = Place { key: buffer.key, line: text[..range.start].matches('\n').count() };
        (is_new && !draft.is_empty()).then(|| (place, draft.to_owned()))
    }

    pub fn note_sent(&self, draft: &str) {
        self.state.lock().sent = Some(SentDraft { text: draft.to_owned(), accepted: false });
    }

    pub fn note_saved(&self) {
        let mut state = self.state.lock();
        state.on_disk = state.in_buffer;
    }

    pub fn note_closed(&self) {
        let mut state = self.state.lock();
        state.in_buffer = state.on_disk;
    }

    pub fn wake(&self) {
        self.has_news.notify_one();
    }

    pub(super) fn record(&self, event: &Event) {
        let mut state = self.state.lock();
        state.transcript.record(event);
        match (event, &mut state.sent) {
            (Event::Prompted(prompt), Some(sent)) => sent.accepted |= sent.text == *prompt,
            // The engine refused it, so it stays and can be sent again.
            (Event::Notice(..), Some(sent)) if !sent.accepted => state.sent = None,
            _ => {}
        }
        self.wake();
    }
}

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
            // It may hold a draft, which must not be written over.
            saved => saved
                .map_err(|error| format!("{} {error}. Move it away to open the chat.", path.display()))?,
        },
        None => Arc::default(),
    };
    let text = format!(
        "{transcript}\n\n{DRAFT_HEADING}\n\n{}\n",
        draft_range(&saved).map_or("", |range| &saved[range])
    );
    let last_line = text.lines().count() - 1;
    let path = session.files.write("chat.md".to_owned(), text).await?;
    {
        let mut state = chat.state.lock();
        (state.path, state.in_buffer, state.on_disk) = (Some(path.clone()), end, end);
    }
    files::show_beside(session, &path, last_line).await
}

pub(super) async fn stream(session: Arc<Session>) {
    loop {
        session.chat.has_news.notified().await;
        if catch_up(&session).await {
            tokio::time::sleep(WRITE_INTERVAL).await;
        }
    }
}

/// Returns whether there was anything to write.
async fn catch_up(session: &Session) -> bool {
    let chat = &session.chat;
    let Some(buffer) = chat.buffer(&session.workspace) else { return false };
    let (end, news, sent) = {
        let state = chat.state.lock();
        let sent = state.sent.as_ref().filter(|sent| sent.accepted).map(|sent| sent.text.clone());
        (state.transcript.end(), state.transcript.since(state.in_buffer), sent)
    };
    if news.is_empty() {
        return false;
    }
    let (key, clears_draft) = (buffer.key.clone(), sent.is_some());
    let patch = blocking::run(move || update(buffer.text(), &news, sent.as_deref())).await;
    match session.workspace.apply_in_buffer(&key, patch).await {
        // Text that may have arrived is not sent twice.
        Ok(_) | Err(ApplyError::Unconfirmed) => {
            let is_open = session.workspace.buffers.get(&key).is_some();
            let mut state = chat.state.lock();
            state.in_buffer = if is_open { end } else { state.on_disk };
            state.sent.take_if(|_| clears_draft);
        }
        Err(ApplyError::Conflict | ApplyError::Busy) => chat.wake(),
        Err(error) => tracing::debug!("the chat {error}"),
    }
    true
}

fn update(text: Arc<str>, news: &str, sent: Option<&str>) -> Patch {
    let heading = heading_range(&text);
    let end = text[..heading.as_ref().map_or(text.len(), |heading| heading.start)].trim_end().len();
    let restored = if heading.is_none() { format!("\n\n{DRAFT_HEADING}\n") } else { String::new() };
    let mut changes = vec![Change {
        range: end..end,
        text: lines::with_endings(&format!("{news}{restored}"), lines::ending_near(&text, end)),
    }];
    if let (Some(draft), Some(sent)) = (draft_range(&text), sent)
        && text[draft.clone()].starts_with(sent)
    {
        changes.push(Change { range: draft.start..draft.start + sent.len(), text: String::new() });
    }
    Patch::from_changes(text, &changes)
}

fn heading_range(text: &str) -> Option<Range<usize>> {
    let is_own_line = |range: &Range<usize>| {
        (range.start == 0 || text[..range.start].ends_with('\n'))
            && text[range.end..].lines().next().is_none_or(|rest| rest.trim().is_empty())
    };
    text.rmatch_indices(DRAFT_HEADING).map(|(start, found)| start..start + found.len()).find(is_own_line)
}

/// All that follows the last heading.
pub fn draft_in(text: &str) -> Option<&str> {
    Some(&text[heading_range(text)?.end..])
}

/// The text under the last heading, without the blanks around it.
fn draft_range(text: &str) -> Option<Range<usize>> {
    let below = draft_in(text)?.trim_start();
    let start = text.len() - below.len();
    Some(start..start + below.trim_end().len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn news_goes_above_the_draft_and_only_what_was_sent_is_cleared() {
        let updated = |text: &str, sent| update(text.into(), " two", sent).result();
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
