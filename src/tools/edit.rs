//! The `edit` tool replaces one passage of a file.

use std::path::Path;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::file_change::{self, FileChange, Kind};
use super::{Invocation, Tool, ToolContext, ToolError, parse, schema_of};
use crate::api::ToolSpec;
use crate::edits::{self, Refusal, Replacement};
use crate::sys::blocking;
use crate::workspace::Familiarity;

const SHORT_FILE_BYTES: usize = 4_000;

pub struct Edit;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Absolute, or relative to the project.
    file_path: String,
    /// The passage, copied exactly, with its indentation. Empty creates a new file.
    old_string: String,
    /// What takes its place.
    new_string: String,
    /// Replace every occurrence.
    replace_all: Option<bool>,
}

#[async_trait]
impl Tool for Edit {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "edit",
            description: "Replace a passage of a file. Read the file first. old_string must occur exactly once, so include enough of the lines around the change.",
            parameters: schema_of::<Arguments>(),
        }
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { file_path, old_string, new_string, replace_all } = parse(arguments)?;
        let path = context.resolve(&file_path).await?;
        let current = file_change::current_text(&path, context).await?;

        if old_string.is_empty() {
            if current.as_ref().is_some_and(|text| !text.trim().is_empty()) {
                return Err(context.error_in(&path, "already has content, so old_string cannot be empty"));
            }
            return FileChange::whole_file(path, current, new_string, context).await;
        }
        let text =
            current.ok_or_else(|| context.error_in(&path, "does not exist. Use write_file to create it"))?;
        let base = text.clone();
        let all = replace_all.unwrap_or(false);
        match blocking::run(move || edits::replace(base, &old_string, &new_string, all)).await {
            Ok(Replacement { patch, level, count }) => {
                let places = if count > 1 { format!(", in {count} places") } else { String::new() };
                FileChange::propose(
                    path,
                    patch,
                    Kind::Replacement(format!("Match: {level}{places}.")),
                    context,
                )
                .await
            }
            Err(refusal) => {
                let context = context.clone();
                Err(blocking::run(move || explain(&refusal, &path, &text, &context)).await)
            }
        }
    }
}

fn explain(refusal: &Refusal, path: &Path, text: &str, context: &ToolContext) -> ToolError {
    let name = context.workspace.name(path);
    let familiarity = context.seen.familiarity_with(path, text);
    // A refusal quotes the file, and nothing has passed the gate yet.
    if familiarity == Familiarity::Unread && !context.gate.screen().may_quote(path) {
        return context.error_in(path, "was not edited: read it first");
    }
    let mut message = format!("{name} was not edited: {refusal}");
    if familiarity == Familiarity::Outdated {
        message += "\n[The file has changed since you read it.]";
    }
    if matches!(refusal, Refusal::NotFound { closest: None, .. }) && text.len() <= SHORT_FILE_BYTES {
        message += &format!("\nThe whole file reads:\n{text}");
    }
    ToolError(message)
}
