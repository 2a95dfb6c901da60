//! The chat buffer holds the transcript above a last heading, and the user's draft below it.

use std::ops::Range;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::place::Place;
use super::transcript::Transcript;
use crate::api::Event;
use crate::workspace::{BufferView, Workspace};

pub const DRAFT_HEADING: &str = "## Your message";

#[derive(Default)]
pub struct Chat {
    pub state: Mutex<ChatState>,
    pub has_news: Notify,
}

#[derive(Default)]
pub struct ChatState {
    pub transcript: Transcript,
    pub path: Option<PathBuf>,
    /// These two count the bytes of the transcript that are in the buffer, and in the file.
    pub in_buffer: usize,
    pub on_disk: usize,
    pub sent: Option<SentDraft>,
    /// A prompt that a rewind has given back, until it is in the draft.
    pub given_back: Option<String>,
    /// The draft as this editor has last loaded or stored it.
    pub stored_draft: String,
}

/// A draft that was sent. It is cleared from the buffer only once the transcript has it.
pub struct SentDraft {
    pub text: String,
    pub accepted: bool,
}

impl Chat {
    pub fn is(&self, path: &Path) -> bool {
        self.state.lock().path.as_deref() == Some(path)
    }

    pub fn buffer(&self, workspace: &Workspace) -> Option<BufferView> {
        let path = self.state.lock().path.clone()?;
        workspace.buffers.at(&path)
    }

    /// Returns what the user has written and not yet sent, and where it starts.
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

    pub fn record(&self, event: &Event) {
        let mut state = self.state.lock();
        state.transcript.record(event);
        match (event, &mut state.sent) {
            (Event::Prompted(prompt), Some(sent)) => sent.accepted |= sent.text == *prompt,
            // The engine refused the draft, so it stays and can be sent again.
            (Event::Notice(..), Some(sent)) if !sent.accepted => state.sent = None,
            _ => {}
        }
        self.wake();
    }
}

pub fn heading_range(text: &str) -> Option<Range<usize>> {
    let is_own_line = |range: &Range<usize>| {
        (range.start == 0 || text[..range.start].ends_with('\n'))
            && text[range.end..].lines().next().is_none_or(|rest| rest.trim().is_empty())
    };
    text.rmatch_indices(DRAFT_HEADING).map(|(start, found)| start..start + found.len()).find(is_own_line)
}

/// Returns all the text that follows the last heading.
pub fn draft_in(text: &str) -> Option<&str> {
    Some(&text[heading_range(text)?.end..])
}

/// Returns the range of the text under the last heading, without the blanks around it.
pub fn draft_range(text: &str) -> Option<Range<usize>> {
    let below = draft_in(text)?.trim_start();
    let start = text.len() - below.len();
    Some(start..start + below.trim_end().len())
}
