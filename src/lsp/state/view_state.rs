//! The view state records what is shown and where: pending approvals, the last answer, and the user's cursor.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::Instant;
use tower_lsp::lsp_types::{Position, Range};

use super::findings::Finding;
use super::place::Place;
use crate::api::text::fenced;
use crate::api::{ActivityKey, Approval, ApprovalId, Diagnostic, Undoable};
use crate::workspace::Buffers;

/// The least time in which anyone reads a question.
const READING_TIME: Duration = Duration::from_secs(1);
const MAX_WARNINGS: usize = 20;

pub struct Pending {
    pub approval: Approval,
    pub places: Vec<Place>,
    /// This holds one place for each of the question's hunks.
    pub hunk_places: Vec<Place>,
    pub wants_dialog: bool,
    shown_at: Instant,
    replaced_another: bool,
}

/// How the last run ended.
pub struct Note {
    pub place: Place,
    /// How many more lines the prompt was about.
    pub more_lines: usize,
    pub text: String,
    pub is_failure: bool,
}

pub struct Reported {
    pub key: PathBuf,
    /// They hold only for this version of the buffer.
    pub version: i32,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Default)]
pub struct ViewState {
    /// The number of each run in progress.
    pub runs: HashMap<ActivityKey, u64>,
    /// How many of the runs in progress are agents in the background.
    pub in_background: usize,
    /// The pending approvals, the oldest first.
    pub approvals: Vec<Pending>,
    pub note: Option<Note>,
    /// An editor's message is gone at the next key press, so warnings are kept here and shown with the answer.
    pub warnings: Vec<String>,
    pub undoable: Undoable,
    pub prompt_place: Option<Place>,
    /// How many lines below `prompt_place` the prompt was about too.
    pub more_prompt_lines: usize,
    pub findings: Vec<Finding>,
    /// The diagnostics that came with the latest request for code actions. Helix sends them with nothing else.
    pub reported: Option<Reported>,
    /// Where in their own files the user last typed or asked for actions.
    pub cursor: Option<Place>,
    /// Whether the cursor's line is known, and not only its file.
    pub has_cursor_line: bool,
    /// Whether the user was in a review when they last pressed a key of ours or asked for actions.
    pub is_in_review: bool,
    pub last_typed: Option<Instant>,
    last_settled: Option<Instant>,
}

impl Pending {
    /// Returns the hunk closest to the cursor, or the first hunk if the cursor is in another file.
    pub fn hunk_nearest(&self, cursor: &Place) -> Option<(usize, &Place)> {
        let distance =
            |place: &Place| if place.key == cursor.key { place.line.abs_diff(cursor.line) } else { 0 };
        self.hunk_places.iter().enumerate().min_by_key(|(_, place)| distance(place))
    }

    /// Returns the place and text of each hunk that is not where the whole question is shown.
    pub fn hunks_apart(&self) -> impl Iterator<Item = (&Place, String)> {
        let hunks = self.hunk_places.iter().zip(&self.approval.question.hunks);
        let apart = hunks.filter(|(place, _)| !self.places.contains(place));
        apart.map(|(place, hunk)| (place, format!("Proposed {}\n{}", hunk.title, hunk.diff)))
    }

    /// Returns whether a key press that was meant for the previous approval could answer this one.
    pub fn is_too_new(&self) -> bool {
        self.replaced_another && self.shown_at.elapsed() < READING_TIME
    }
}

impl ViewState {
    pub fn pending(&self, id: ApprovalId) -> Option<&Pending> {
        self.approvals.iter().find(|pending| pending.approval.id == id)
    }

    /// Adds a pending approval. The last of `places` is at the edit, if the question is about one.
    pub fn post(&mut self, approval: Approval, places: Vec<Place>, wants_dialog: bool) {
        let mut hunk_places = Vec::new();
        if let Some(edit) = places.last() {
            for hunk in &approval.question.hunks {
                hunk_places.push(Place { key: edit.key.clone(), line: hunk.line });
            }
        }
        let replaced_another = self.last_settled.is_some_and(|settled| settled.elapsed() < READING_TIME);
        self.approvals.push(Pending {
            approval,
            places,
            hunk_places,
            wants_dialog,
            shown_at: Instant::now(),
            replaced_another,
        });
    }

    /// Removes an approval, and returns whether it was pending.
    pub fn settle(&mut self, id: ApprovalId) -> bool {
        let Some(at) = self.approvals.iter().position(|pending| pending.approval.id == id) else {
            return false;
        };
        self.approvals.remove(at);
        self.last_settled = Some(Instant::now());
        if at == 0
            && let Some(next) = self.approvals.first_mut()
        {
            next.shown_at = Instant::now();
            next.replaced_another = true;
        }
        true
    }

    /// Returns where the prompt was given, or the next best place if that buffer is gone.
    pub fn place_of_prompt(&self, buffers: &Buffers) -> Option<Place> {
        let mut known = [&self.prompt_place, &self.cursor].into_iter().flatten();
        let still_open = known.find(|place| buffers.get(&place.key).is_some()).cloned();
        still_open
            .or_else(|| buffers.all().into_iter().next().map(|buffer| Place { key: buffer.key, line: 0 }))
    }

    pub fn dismiss(&mut self) {
        self.note = None;
        self.warnings.clear();
    }

    pub fn warn(&mut self, warning: String) {
        self.warnings.retain(|earlier| *earlier != warning);
        self.warnings.push(warning);
        self.warnings.drain(..self.warnings.len().saturating_sub(MAX_WARNINGS));
    }

    pub fn note_typing(&mut self) {
        self.last_typed = Some(Instant::now());
    }

    /// Moves the cursor to a file that has opened. During a run a known cursor stays, because the agent is more
    /// likely to have opened the file than the user.
    pub fn note_opened(&mut self, key: &Path) {
        if self.cursor.as_ref().is_none_or(|cursor| self.runs.is_empty() && cursor.key != key) {
            self.cursor = Some(Place { key: key.to_owned(), line: 0 });
            self.has_cursor_line = false;
        }
    }

    pub fn move_cursor(&mut self, place: Place) {
        self.cursor = Some(place);
        self.has_cursor_line = true;
        self.is_in_review = false;
    }

    /// Whether the user has just answered from a review, so that the next approval may take its place.
    pub fn awaits_next_review(&self) -> bool {
        self.is_in_review && self.last_settled.is_some_and(|settled| settled.elapsed() < READING_TIME)
    }

    /// Keeps every place on its line as `range` is replaced by text with `added` line breaks.
    pub fn shift(&mut self, key: &Path, range: Range, added: usize) {
        let start = range.start.line as usize;
        let end = range.end.line as usize;
        let in_approvals = self
            .approvals
            .iter_mut()
            .flat_map(|pending| pending.places.iter_mut().chain(&mut pending.hunk_places));
        let places = in_approvals
            .chain(self.note.as_mut().map(|note| &mut note.place))
            .chain(self.findings.iter_mut().map(|finding| &mut finding.place))
            .chain(&mut self.prompt_place)
            .chain(&mut self.cursor);
        for place in places.filter(|place| place.key == key) {
            let is_below = range.end <= Position::new(place.line as u32, 0);
            place.line =
                if is_below { place.line - end + start + added } else { place.line.min(start + added) };
        }
    }

    /// Returns the text of the hover at `place`.
    pub fn markdown_at(&self, place: &Place) -> Option<String> {
        let questions =
            self.approvals.iter().filter(|pending| pending.places.contains(place)).map(|pending| {
                let question = &pending.approval.question;
                fenced(if question.details.has_diff() { "diff" } else { "" }, &question.full_text())
            });
        let covers = |note: &&Note| {
            note.place.key == place.key
                && (note.place.line..=note.place.line + note.more_lines).contains(&place.line)
        };
        let note = self.note.iter().filter(covers).map(|note| note.text.clone());
        let hunks = self.approvals.iter().flat_map(Pending::hunks_apart).filter(|hunk| hunk.0 == place);
        questions
            .chain(hunks.map(|(_, text)| fenced("diff", &text)))
            .chain(note)
            .reduce(|all, next| format!("{all}\n\n{next}"))
    }
}
