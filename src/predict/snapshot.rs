//! A snapshot holds the edits and the buffers of one moment, so that a worker can search them while the user types on.

use std::path::Path;

use super::Offers;
use super::history::Edit;
use super::next_edit::{self, Feedback, File, Offer, Situation, TooManyPlaces};
use super::tracker::Tracker;
use crate::workspace::BufferView;

pub const MAX_EDITS: usize = 12;
/// A larger buffer gets no next edits.
const MAX_FILE_BYTES: usize = 4 << 20;
/// The buffers that were used last are searched too, up to this much text.
const MAX_OTHER_BYTES: usize = 1 << 20;

pub struct Snapshot {
    pub revision: u64,
    pub may_leave_file: bool,
    edits: Vec<Edit>,
    feedback: Feedback,
    /// The user's own comes first.
    buffers: Vec<BufferView>,
}

impl Snapshot {
    /// `open` has the buffers that were used last first. There is no snapshot if there is nothing to learn from.
    pub fn take(tracker: &Tracker, mut open: Vec<BufferView>, focus: &Path) -> Option<Self> {
        open.retain(|buffer| buffer.rope.len_bytes() <= MAX_FILE_BYTES);
        let own = open.remove(open.iter().position(|buffer| buffer.key == focus)?);
        let mut bytes = 0;
        open.retain(|buffer| {
            if family(&buffer.language) != family(&own.language) {
                return false;
            }
            bytes += buffer.rope.len_bytes();
            bytes <= MAX_OTHER_BYTES
        });
        open.insert(0, own);
        let edits = tracker.history.edits().filter(|edit| open.iter().any(|buffer| buffer.key == edit.key));
        let edits: Vec<Edit> = edits.take(MAX_EDITS).cloned().collect();
        (!edits.is_empty()).then(|| Self {
            revision: tracker.revision,
            may_leave_file: true,
            edits,
            feedback: tracker.feedback.clone(),
            buffers: open,
        })
    }

    pub fn best(&self) -> Option<Offer> {
        let best = self.with_situation(next_edit::best);
        best.filter(|offer| self.may_leave_file || offer.key == self.buffers[0].key)
    }

    pub fn all_like(&self, offer: &Offer) -> Result<Vec<Offers>, TooManyPlaces> {
        let mut places = self.with_situation(|situation| next_edit::all_like(offer, situation))?;
        let mut by_buffer = Vec::new();
        for buffer in &self.buffers {
            let offers: Vec<Offer> = places.extract_if(.., |place| place.key == buffer.key).collect();
            if !offers.is_empty() {
                by_buffer.push(Offers { buffer: buffer.clone(), offers });
            }
        }
        Ok(by_buffer)
    }

    fn with_situation<T>(&self, work: impl FnOnce(&Situation<'_>) -> T) -> T {
        let texts: Vec<String> = self.buffers.iter().map(|buffer| String::from(&buffer.rope)).collect();
        let files: Vec<File<'_>> =
            self.buffers.iter().zip(&texts).map(|(buffer, text)| File { key: &buffer.key, text }).collect();
        work(&Situation { edits: &self.edits, files: &files, feedback: &self.feedback })
    }
}

/// Returns one name for the languages whose files use each other's names.
fn family(language: &str) -> &str {
    match language {
        "cpp" | "objc" | "objective-c" => "c",
        "typescript" | "typescriptreact" | "javascriptreact" | "tsx" | "jsx" | "vue" | "svelte" => {
            "javascript"
        }
        other => other,
    }
}
