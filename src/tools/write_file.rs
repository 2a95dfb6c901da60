//! The `write_file` tool creates a file, or gives one new content.

use std::path::PathBuf;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::file_change::{self, FileChange};
use super::{Invocation, Tool, ToolContext, ToolError, parse, schema_of};
use crate::api::ToolSpec;

pub struct WriteFile;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Absolute, or relative to the project.
    file_path: String,
    /// The whole file, with nothing left out.
    content: String,
}

#[async_trait]
impl Tool for WriteFile {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "write_file",
            description: "Create a file and its folders, or replace all of a file that you have just read. To change part of a file, use edit.",
            parameters: schema_of::<Arguments>(),
        }
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { file_path, content } = parse(arguments)?;
        propose(context.resolve(&file_path).await?, content, context).await
    }
}

pub async fn propose(
    path: PathBuf,
    content: String,
    context: &ToolContext,
) -> Result<Box<dyn Invocation>, ToolError> {
    let current = file_change::current_text(&path, context).await?;
    if let Some(text) = current.clone()
        && let Some(gap) = context.familiarity_with(&path, text).await.gap()
    {
        return Err(context.error_in(&path, format!("was not overwritten: {gap}, or use edit")));
    }
    FileChange::whole_file(path, current, content, context).await
}
