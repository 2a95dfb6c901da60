//! The `move_file` and `delete_file` tools share this module, because both take a file away from its path.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Invocation, MEANWHILE, Tool, ToolContext, ToolError, ToolOutput, parse, schema_of};
use crate::api::{Action, Comparison, Effect, Location, ToolSpec};
use crate::edits::Patch;
use crate::sys::blocking;
use crate::workspace::{ApplyError, FileError, Landing};

pub struct MoveFile;
pub struct DeleteFile;

#[derive(Deserialize, JsonSchema)]
struct MoveArguments {
    /// The file.
    source: String,
    /// Its new path, which must be free.
    destination: String,
}

#[derive(Deserialize, JsonSchema)]
struct DeleteArguments {
    /// The file.
    file_path: String,
}

struct MoveOrDelete {
    path: PathBuf,
    /// If there is no destination, the file is deleted.
    destination: Option<PathBuf>,
    action: Action,
    /// The file's text when the action was described. It is `None` if the file is not text.
    text: Option<Arc<str>>,
}

#[async_trait]
impl Tool for MoveFile {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "move_file",
            description: "Move or rename one file. References to it are not updated.",
            parameters: schema_of::<MoveArguments>(),
        }
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let MoveArguments { source, destination } = parse(arguments)?;
        let from = resolve_file(&source, context).await?;
        let to = context.resolve(&destination).await?;
        if destination.ends_with('/') || !to.is_absolute() {
            return Err(ToolError(
                "The destination must be a path that ends with the file's new name.".to_owned(),
            ));
        }
        if context.workspace.is_taken(&to).await {
            return Err(context.error_in(&from, ApplyError::Occupied(context.workspace.name(&to))));
        }
        let title = format!("Move {} to {}", context.workspace.name(&from), context.workspace.name(&to));
        let action = Action::new(title, Effect::Move { from: from.clone(), to: to.clone() });
        let text = text_of(&from, context).await?;
        Ok(MoveOrDelete { path: from, destination: Some(to), action, text }.with_doubt(context).await)
    }
}

#[async_trait]
impl Tool for DeleteFile {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "delete_file",
            description: "Delete one file. Unlike rm, this also tells the editor.",
            parameters: schema_of::<DeleteArguments>(),
        }
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let DeleteArguments { file_path } = parse(arguments)?;
        let path = resolve_file(&file_path, context).await?;
        let text = text_of(&path, context).await?;
        let shown = text.clone().unwrap_or_default();
        let texts = Comparison { before: shown.clone(), after: Default::default() };
        let diff = blocking::run(move || Patch::between(shown, "").diff()).await;
        let effect =
            Effect::Edit { at: Location { path: path.clone(), line: 0 }, diff, hunks: Vec::new(), texts };
        let action = Action::new(format!("Delete {}", context.workspace.name(&path)), effect);
        Ok(MoveOrDelete { path, destination: None, action, text }.with_doubt(context).await)
    }
}

async fn resolve_file(name: &str, context: &ToolContext) -> Result<PathBuf, ToolError> {
    match context.workspace.resolve_plain_file(name).await {
        missing @ Err(FileError::Missing) => context.found(&context.resolve(name).await?, missing).await,
        found => found.map_err(|error| ToolError(format!("{name} {error}."))),
    }
}

/// Returns the file's text, or `None` if it is not text. An editor's failure to answer is an error, because
/// the editor may hold text that is nowhere else.
async fn text_of(path: &Path, context: &ToolContext) -> Result<Option<Arc<str>>, ToolError> {
    match context.workspace.read(path).await {
        Err(error @ FileError::Editor(_)) => Err(context.error_in(path, error)),
        text => Ok(text.ok()),
    }
}

impl MoveOrDelete {
    async fn with_doubt(mut self, context: &ToolContext) -> Box<dyn Invocation> {
        if context.workspace.unsaved_at(&self.path).await.is_some() {
            let name = context.workspace.name(&self.path);
            self.action.doubt =
                Some(format!("{name} has unsaved changes, of which a copy would be stored first"));
        }
        Box::new(self)
    }

    /// Returns an error if the file has changed since the action was described. A move carries along what was
    /// typed since, unless it was allowed for a file with nothing unsaved.
    async fn change_since_described(&self, context: &ToolContext) -> Option<ToolError> {
        let matters = self.destination.is_none() || self.action.doubt.is_none();
        if matters && context.workspace.read(&self.path).await.ok() != self.text {
            return Some(context.error_in(&self.path, format!("{MEANWHILE}, so it was left where it is")));
        }
        None
    }
}

#[async_trait]
impl Invocation for MoveOrDelete {
    fn action(&self) -> Action {
        self.action.clone()
    }

    async fn withdrawn(&mut self, context: &ToolContext) -> ToolError {
        let mut changes = context.workspace.buffers.watch();
        loop {
            if let Some(change) = self.change_since_described(context).await {
                return change;
            }
            // The workspace outlives this call, so waiting cannot fail.
            let _ = changes.changed().await;
        }
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let workspace = &context.workspace;
        let path = &self.path;
        let copy = workspace.rescue(path).await.map_err(|error| {
            context.error_in(path, format!("was left alone, because the copy of its unsaved text {error}"))
        })?;
        if let Some(change) = self.change_since_described(context).await {
            return Err(change);
        }
        let name = workspace.name(path);
        let (landing, text) = match &self.destination {
            Some(to) => (
                workspace.move_file(path, to, &context.journal, context.is_approved).await,
                format!("Moved {name} to {}.", workspace.name(to)),
            ),
            None => {
                let folder = context.undo_folder.clone();
                let deleted = workspace.delete_file(
                    path,
                    &context.journal,
                    folder,
                    context.secrets.clone(),
                    context.is_approved,
                );
                (deleted.await, format!("Deleted {name}."))
            }
        };
        let is_still_open =
            landing.map_err(|error| context.error_in(path, error))? == Landing::DiskBehindEditor;
        let mut notices: Vec<String> = Vec::new();
        if is_still_open {
            notices.push(format!("{name} is gone: close its buffer."));
        }
        if let Some(copy) = copy {
            notices.push(format!("The unsaved text of {name} is stored in {}", copy.display()));
        }
        let notice = notices.into_iter().reduce(|one, next| format!("{one} {next}"));
        Ok(ToolOutput { images: Vec::new(), text, notice, final_answer: None })
    }
}
