//! Next edits from a model, in the format of Sweep's: it is shown the recent edits, and rewrites the lines around
//! the latest.

use std::ops::Range;
use std::sync::Arc;

use super::blocks::{line_end, line_start, lines_around};
use super::history::{Edit, reverts, shared_ends};
use super::next_edit::Offer;
use super::policy::Policy;
use super::tokens::is_invisible;
use crate::edits::{Change, Patch, lines};
use crate::providers::{FILE_SEPARATOR, MARKERS};
use crate::syntax::Language;
use crate::workspace::{BufferView, Workspace};

pub const MAX_TOKENS: u64 = 768;
/// The models were trained on this many lines on each side of the cursor's.
const WINDOW_REACH: usize = 10;
const MAX_WINDOW_BYTES: usize = 2_500;
const CONTEXT_REACH: usize = 60;
const MAX_CONTEXT_BYTES: usize = 8_000;
const MAX_EDITS: usize = 4;
/// An answer that is shorter by more than this is more likely cut off than meant.
const MAX_DELETED_LINES: usize = 2;
const MAX_DELETED_BYTES: usize = 160;

pub struct Rewrite {
    pub prompt: String,
    buffer: BufferView,
    text: Arc<str>,
    window: Range<usize>,
    /// The latest comes first, and is in the window.
    edits: Vec<Edit>,
}

impl Rewrite {
    /// Returns `None` if there is nothing that may be asked about. This function blocks.
    pub fn after(
        edits: Vec<Edit>,
        buffer: BufferView,
        workspace: &Workspace,
        policy: &Policy,
    ) -> Option<Self> {
        let latest = edits.first().filter(|latest| latest.key == buffer.key && policy.may_send(&buffer))?;
        let text: Arc<str> = buffer.rope.to_string().into();
        let around = lines_around(&text, latest.written.end, WINDOW_REACH, WINDOW_REACH);
        let window = around.start.min(line_start(&text, latest.lines.start))
            ..around.end.max(line_end(&text, latest.lines.end.saturating_sub(1)));
        if window.len() > MAX_WINDOW_BYTES || text.get(latest.lines.clone()) != Some(&latest.after) {
            return None;
        }
        let name = workspace.name(&buffer.path);
        let mut prompt = String::new();
        let mut add = |title: &str, body: &str| {
            prompt +=
                &format!("{FILE_SEPARATOR}{title}\n{}\n", body.replace("\r\n", "\n").trim_end_matches('\n'));
        };
        let context = lines_around(&text, latest.written.end, CONTEXT_REACH, CONTEXT_REACH);
        if context.len() <= MAX_CONTEXT_BYTES {
            add(&name, &text[context]);
        }
        for edit in edits.iter().take(MAX_EDITS).rev() {
            if let Some(edited) = workspace.buffers.get(&edit.key).filter(|edited| policy.may_send(edited)) {
                let body =
                    format!("original:\n{}\nupdated:\n{}", edit.before.trim_end(), edit.after.trim_end());
                add(&format!("{}.diff", workspace.name(&edited.path)), &body);
            }
        }
        let original =
            [&text[window.start..latest.lines.start], &latest.before, &text[latest.lines.end..window.end]]
                .concat();
        add(&format!("original/{name}"), &original);
        add(&format!("current/{name}"), &text[window.clone()]);
        prompt += &format!("{FILE_SEPARATOR}updated/{name}\n");
        Some(Self { prompt, buffer, text, window, edits })
    }

    /// Returns the change that the answer makes, unless it looks like a fault of the model's. This function blocks.
    pub fn offer(&self, answer: &str) -> Option<Offer> {
        let current = self.text[self.window.clone()].trim_end_matches(['\r', '\n']);
        let mut updated = answer.replace("\r\n", "\n").trim_end_matches('\n').to_owned();
        let is_foreign = |character: char| is_invisible(character) && !current.contains(character);
        if updated.contains(is_foreign)
            || MARKERS.iter().any(|marker| updated.matches(marker).count() > current.matches(marker).count())
        {
            return None;
        }
        updated = lines::with_endings(&updated, lines::ending_near(&self.text, self.window.start));
        let is_large_deletion = current.lines().count() > updated.lines().count() + MAX_DELETED_LINES
            || current.len() > updated.len() + MAX_DELETED_BYTES
            || updated.trim().is_empty();
        if is_large_deletion || current.split_whitespace().eq(updated.split_whitespace()) {
            return None;
        }

        let (kept_before, kept_after) = shared_ends(current, &updated);
        let range = self.window.start + kept_before..self.window.start + current.len() - kept_after;
        let text = updated[kept_before..updated.len() - kept_after].to_owned();
        let restores = |edit: &Edit| {
            let (old, new) = (edit.before.trim(), edit.after.trim());
            current.contains(new)
                && !updated.contains(new)
                && updated.matches(old).count() > current.matches(old).count()
        };
        let mut own_edits = self.edits.iter().filter(|edit| edit.key == self.buffer.key);
        if own_edits.any(|edit| reverts(edit, &self.text, &range, &text) || restores(edit)) {
            return None;
        }
        let patch =
            Patch::from_changes(self.text.clone(), &[Change { range: range.clone(), text: text.clone() }]);
        if Language::of(&self.buffer.path)
            .is_some_and(|language| !language.errors_added_by(&patch).is_empty())
        {
            return None;
        }
        Some(Offer { key: self.buffer.key.clone(), range, text, edit: self.edits[0].id, rule: None })
    }
}
