//! This module carries a change to one file's text from when it is proposed until it is applied or withdrawn.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use super::review::Review;
use super::{Invocation, ToolContext, ToolError, ToolOutput, fit_lines, pasted_numbers};
use crate::api::{Action, Effect, Location};
use crate::edits::{self, Level, LineIds, Patch};
use crate::sys::blocking;
use crate::workspace::{ApplyError, FileError, Landing};

/// These words are in the result of any change that failed because the file's text has changed since.
pub const MEANWHILE: &str = "changed in the meantime";

const UNCHANGED: &str = "was not changed: it has that text already, apart from any line endings or byte order mark. \
                             The file tools keep those as they are, so use a command to change them";
const ONLY_NUMBERS: &str = "was not changed: your text differs only by line numbers, which are taken for a slip. \
                            If you mean them, use a command";

/// The model gets this many lines of the present text on each side of a withdrawn edit.
const NEARBY_LINES: usize = 40;

pub struct FileChange {
    path: PathBuf,
    name: String,
    patch: Patch,
    review: Review,
    kind: Kind,
    remarks: Vec<Remark>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Creation,
    Edit,
    /// Only some hunks of a change are applied, so the result is not the text that the model expects.
    Part,
}

/// What the model is told of a change besides its place and its size.
#[derive(PartialEq, strum::Display)]
pub enum Remark {
    #[strum(to_string = "Match: {0}.")]
    Matched(Level),
    #[strum(to_string = "Match: {0}, in {1} places.")]
    MatchedEach(Level, usize),
    #[strum(to_string = "The file keeps its {0} line endings.")]
    EndingsKept(&'static str),
    #[strum(to_string = "The line numbers in your text were left out.")]
    NumbersRemoved,
}

/// Returns the file's present text, or `None` if there is no such file yet.
pub async fn current_text(path: &Path, context: &ToolContext) -> Result<Option<Arc<str>>, ToolError> {
    // Even whether a passage matches tells something of the text.
    if let Some(rule) = context.gate.screen().denial(path) {
        return Err(ToolError(format!("Denied: the rule {rule} covers {}.", context.workspace.name(path))));
    }
    match context.workspace.read_to_edit(path).await {
        Ok(text) => Ok(Some(text)),
        Err(FileError::Missing) => Ok(None),
        Err(error) => Err(context.error_in(path, error)),
    }
}

/// Works like `current_text`, for a file that must exist.
pub async fn existing_text(path: &Path, context: &ToolContext) -> Result<Arc<str>, ToolError> {
    let text = current_text(path, context).await?;
    context.found(path, text.ok_or(FileError::Missing)).await
}

/// Returns a remark if the model's text shows that it may expect other line endings than the file will have.
pub fn remark_on_endings(file: &str, expects_line_feeds: bool, new: &str) -> Option<Remark> {
    let has_crlf = file.contains("\r\n");
    let differs = if has_crlf { expects_line_feeds } else { file.contains('\n') };
    let kept = if has_crlf { "CRLF" } else { "LF" };
    (differs && new.contains('\n') && new.contains("\r\n") != has_crlf).then_some(Remark::EndingsKept(kept))
}

impl FileChange {
    /// Returns the change that gives the file this content. `current` is its text, if it exists.
    pub async fn whole_file(
        path: PathBuf,
        current: Option<Arc<str>>,
        content: String,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        if content.len() > edits::MAX_TEXT_BYTES {
            return Err(ToolError(edits::Refusal::TooLarge.to_string()));
        }
        let kind = if current.is_none() { Kind::Creation } else { Kind::Edit };
        let target = path.clone();
        let seen = context.seen.clone();
        let (patch, remarks) = blocking::run(move || {
            let base = current.unwrap_or_default();
            let file = pasted_numbers::Target { path: &target, text: &base, seen: &seen };
            let stripped = pasted_numbers::strip(&content, &base, Some(1), &file);
            let mut remarks = Vec::from_iter(remark_on_endings(&base, true, &content));
            remarks.extend(stripped.is_some().then_some(Remark::NumbersRemoved));
            (edits::rewrite(base, &stripped.unwrap_or(content)), remarks)
        })
        .await;
        Self::propose(path, patch, kind, remarks, context).await
    }

    pub async fn propose(
        path: PathBuf,
        patch: Patch,
        kind: Kind,
        remarks: Vec<Remark>,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        if patch.is_empty() && kind != Kind::Creation {
            let had_numbers = remarks.contains(&Remark::NumbersRemoved);
            return Err(context.error_in(&path, if had_numbers { ONLY_NUMBERS } else { UNCHANGED }));
        }
        Ok(Box::new(Self { remarks, ..Self::new(context.workspace.name(&path), path, patch, kind).await }))
    }

    async fn new(name: String, path: PathBuf, patch: Patch, kind: Kind) -> Self {
        blocking::run(move || Self {
            review: Review::of(&path, &patch),
            path,
            name,
            patch,
            kind,
            remarks: Vec::new(),
        })
        .await
    }

    async fn part(&self, patch: Patch) -> Self {
        Self::new(self.name.clone(), self.path.clone(), patch, Kind::Part).await
    }

    async fn conflict(&self, context: &ToolContext) -> ToolError {
        let mut message = format!("The edit was withdrawn: those lines of {} {MEANWHILE}.", self.name);
        let screen = context.gate.screen();
        let path = self.path.clone();
        let may_quote = blocking::run(move || screen.may_quote(&path)).await;
        if let Ok(text) = context.workspace.read(&self.path).await
            && may_quote
        {
            let first = self.patch.first_line().min(text.lines().count()).saturating_sub(NEARBY_LINES);
            let (nearby, _) = fit_lines(text.split_inclusive('\n').skip(first).take(2 * NEARBY_LINES));
            message += &format!(
                "\nKeep what the user wrote. From line {}, the file now reads:\n{nearby}",
                first + 1
            );
        }
        ToolError(message)
    }

    /// Returns what the model is told once the patch has been applied.
    fn report(self, applied: &Patch, context: &ToolContext) -> String {
        if self.kind != Kind::Part {
            context.seen.note_edit(&self.path, applied);
        }
        let is_as_reviewed = self.kind == Kind::Creation || *applied.base() == self.review.texts.before;
        let review = if is_as_reviewed { self.review } else { Review::of(&self.path, applied) };
        let place = format!("{} at line {} ({})", self.name, applied.first_line() + 1, review.size);
        let mut headline = match self.kind {
            Kind::Creation => format!("Created {} ({}).", self.name, review.size),
            Kind::Edit | Kind::Part => format!("Edited {place}."),
        };
        for remark in &self.remarks {
            headline += &format!(" {remark}");
        }
        [headline].into_iter().chain(review.warnings).collect::<Vec<_>>().join("\n")
    }
}

#[async_trait]
impl Invocation for FileChange {
    fn action(&self) -> Action {
        let Review { texts, size, diff, hunks, warnings, doubt, .. } = self.review.clone();
        let at = Location { path: self.path.clone(), line: self.patch.first_line() };
        let verb = if self.kind == Kind::Creation { "Create" } else { "Edit" };
        let action =
            Action::new(format!("{verb} {} ({size})", self.name), Effect::Edit { at, diff, hunks, texts });
        Action { warnings, doubt, ..action }
    }

    async fn withdrawn(&mut self, context: &ToolContext) -> ToolError {
        let mut changes = context.workspace.buffers.watch();
        let mut line_ids = LineIds::default();
        loop {
            if let Ok(current) = context.workspace.read_tracked(&self.path).await {
                let patch = self.patch.clone();
                let earlier_ids = std::mem::replace(&mut line_ids, current.ids.clone());
                match blocking::run(move || patch.moved_with_ids(&earlier_ids, &current)).await {
                    Some(moved) => self.patch = moved,
                    None => return self.conflict(context).await,
                }
            }
            // The workspace outlives this call, so waiting cannot fail.
            let _ = changes.changed().await;
        }
    }

    async fn split_off(&mut self, hunk: usize, is_allowed: bool) -> Option<Box<dyn Invocation>> {
        // Typing can bring two hunks together, and then the numbers that were shown are wrong.
        let is_as_shown =
            hunk < self.review.hunks.len() && self.patch.sections().count() == self.review.hunk_count;
        let mut rest = self.patch.clone();
        let section = if is_as_shown { rest.split_off(hunk) } else { None };
        let Some(section) = section else {
            *self = Self::new(self.name.clone(), self.path.clone(), rest, self.kind).await;
            return None;
        };
        *self = self.part(if is_allowed { rest.after(&section) } else { rest }).await;
        Some(Box::new(self.part(section).await))
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let workspace = &context.workspace;
        let patch = self.patch.clone();
        let applied = match self.kind {
            Kind::Creation => {
                workspace.create_file(&self.path, patch, &context.journal, context.is_approved).await
            }
            _ => workspace.edit_file(&self.path, patch, &context.journal, context.is_approved).await,
        };
        let applied = match applied {
            Ok(applied) => applied,
            Err(ApplyError::Conflict) => return Err(self.conflict(context).await),
            Err(error) => return Err(context.error_in(&self.path, error)),
        };
        let notice = (applied.landing == Landing::DiskBehindEditor && !workspace.editor_reloads())
            .then(|| format!("Wrote {} on disk: reload it in the editor", self.name));
        let context = context.clone();
        Ok(ToolOutput {
            text: blocking::run(move || self.report(&applied.patch, &context)).await,
            images: Vec::new(),
            notice,
            final_answer: None,
        })
    }
}
