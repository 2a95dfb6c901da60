//! `edit`: replace one passage of a file.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;

use super::file_change::{self, FileChange};
use super::{Invocation, Tool, ToolContext, ToolError, parse, schema};
use crate::protocol::ToolSpec;
use crate::{blocking, edits};

pub struct Edit;

#[derive(Deserialize)]
struct Arguments {
    file_path: String,
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

#[async_trait]
impl Tool for Edit {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "edit",
            description: "Replace a passage of a file. Read the file first. old_string must occur exactly once, so include enough of the lines around the change.",
            parameters: schema(
                3,
                &[
                    ("file_path", "string", "Absolute, or relative to the project."),
                    (
                        "old_string",
                        "string",
                        "The passage, copied exactly, with its indentation. Empty creates a new file.",
                    ),
                    ("new_string", "string", "What takes its place."),
                    ("replace_all", "boolean", "Replace every occurrence."),
                ],
            ),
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
        let replaced = blocking::run(move || {
            edits::replace(text, &old_string, &new_string, replace_all.unwrap_or(false))
        })
        .await;
        let replaced = replaced.map_err(|refusal| {
            ToolError(format!("{} was not edited: {refusal}", context.workspace.name(&path)))
        })?;
        FileChange::propose(path, replaced.patch, false, context).await
    }
}
