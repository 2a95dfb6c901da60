//! A change to one file, from the moment it is proposed until it lands or is withdrawn.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use super::{Invocation, ToolContext, ToolError, ToolOutput, fit_lines};
use crate::blocking;
use crate::edits::{self, Patch};
use crate::protocol::{Action, Effect, Location};
use crate::workspace::{ApplyError, FileError, Landing};

/// How much of the present text a model gets on each side of a withdrawn edit.
const NEARBY_LINES: usize = 40;

pub struct FileChange {
    path: PathBuf,
    name: String,
    patch: Patch,
    diff: String,
    creates: bool,
}

/// `None` if there is no such file yet.
pub async fn current_text(path: &Path, context: &ToolContext) -> Result<Option<Arc<str>>, ToolError> {
    match context.workspace.read(path).await {
        Ok(text) => Ok(Some(text)),
        Err(FileError::Missing) => Ok(None),
        Err(error) => Err(context.error_in(path, error)),
    }
}

impl FileChange {
    pub async fn whole_file(
        path: PathBuf,
        current: Option<Arc<str>>,
        content: String,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let creates = current.is_none();
        let patch = blocking::run(move || edits::rewrite(current.unwrap_or_default(), &content)).await;
        Self::propose(path, patch, creates, context).await
    }

    pub async fn propose(
        path: PathBuf,
        patch: Patch,
        creates: bool,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        if patch.is_empty() && !creates {
            return Err(
                context.error_in(&path, "already has exactly that text, so there is nothing to change")
            );
        }
        let name = context.workspace.name(&path);
        Ok(Box::new(blocking::run(move || Self { path, name, diff: patch.diff(), patch, creates }).await))
    }

    fn size(&self) -> String {
        let (added, removed) = self.patch.size();
        if removed == 0 { format!("+{added}") } else { format!("+{added} -{removed}") }
    }

    async fn conflict(&self, context: &ToolContext) -> ToolError {
        let mut message =
            format!("The edit was withdrawn: those lines of {} changed in the meantime.", self.name);
        if let Ok(text) = context.workspace.read(&self.path).await {
            let first = self.patch.first_line().min(text.lines().count()).saturating_sub(NEARBY_LINES);
            let (nearby, _) = fit_lines(text.split_inclusive('\n').skip(first).take(2 * NEARBY_LINES));
            message += &format!(
                "\nKeep what the user wrote. From line {}, the file now reads:\n{nearby}",
                first + 1
            );
        }
        ToolError(message)
    }
}

#[async_trait]
impl Invocation for FileChange {
    fn action(&self) -> Action {
        Action {
            title: format!(
                "{} {} ({})",
                if self.creates { "Create" } else { "Edit" },
                self.name,
                self.size()
            ),
            effect: Effect::Edit {
                at: Location { path: self.path.clone(), line: self.patch.first_line() },
                diff: self.diff.clone(),
            },
        }
    }

    async fn withdrawn(&mut self, context: &ToolContext) -> ToolError {
        let mut changes = context.workspace.buffers.watch();
        loop {
            if let Ok(text) = context.workspace.read(&self.path).await {
                let patch = self.patch.clone();
                match blocking::run(move || patch.moved_onto(text)).await {
                    Some(moved) => self.patch = moved,
                    None => return self.conflict(context).await,
                }
            }
            // The workspace outlives this call, so waiting cannot fail.
            let _ = changes.changed().await;
        }
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        if self.creates {
            context
                .workspace
                .create(&self.path)
                .await
                .map_err(|error| context.error_in(&self.path, error))?;
            if self.patch.is_empty() {
                return Ok(format!("Created {}, empty.", self.name).into());
            }
        }
        let applied = match context.workspace.apply(&self.path, self.patch.clone()).await {
            Ok(applied) => applied,
            Err(ApplyError::Conflict) => return Err(self.conflict(context).await),
            Err(error) => return Err(context.error_in(&self.path, error)),
        };
        let text = if self.creates {
            format!("Created {} ({}).", self.name, self.size())
        } else {
            format!("Edited {} at line {} ({}).", self.name, applied.patch.first_line() + 1, self.size())
        };
        let notice = (applied.landing == Landing::DiskBehindEditor)
            .then(|| format!("Wrote {} on disk: reload it in the editor", self.name));
        Ok(ToolOutput { text, notice })
    }
}
