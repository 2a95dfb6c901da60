//! The `read_file` tool returns one page of a file.

use std::borrow::Cow;
use std::path::PathBuf;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Invocation, Tool, ToolContext, ToolError, ToolOutput, fit_lines, parse, schema_of};
use crate::api::text::counted;
use crate::api::{Action, Effect, ToolSpec};
use crate::workspace::Seen;

const PAGE_LINES: usize = 1_000;
const MAX_LINE_CHARS: usize = 10_000;

pub struct ReadFile;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Absolute, or relative to the project.
    file_path: String,
    /// Lines to skip.
    offset: Option<usize>,
    /// Most lines to return.
    limit: Option<usize>,
}

struct Read {
    path: PathBuf,
    name: String,
    offset: usize,
    limit: usize,
}

#[async_trait]
impl Tool for ReadFile {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "read_file",
            description: "Read a text file as the user sees it, unsaved changes included, or a picture. A long file comes in pages, and the result says how to get the next.",
            parameters: schema_of::<Arguments>(),
        }
    }

    fn is_read_only(&self) -> bool {
        true
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { file_path, offset, limit } = parse(arguments)?;
        let path = context.resolve(&file_path).await?;
        let limit = limit.filter(|&limit| limit > 0).unwrap_or(PAGE_LINES);
        Ok(Box::new(Read { name: context.workspace.name(&path), path, offset: offset.unwrap_or(0), limit }))
    }
}

#[async_trait]
impl Invocation for Read {
    fn action(&self) -> Action {
        Action::new(format!("Read {}", self.name), Effect::Read { paths: vec![self.path.clone()] })
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let path = self.path.clone();
        let failed = |error| context.error_in(&path, error);
        if let Some(image) = context.workspace.read_image(&path).await.map_err(failed)? {
            return Ok(ToolOutput {
                text: format!("{} is a picture.", self.name),
                images: vec![image],
                notice: None,
                final_answer: None,
            });
        }
        let seen = context.seen.clone();
        let page = context.workspace.read_with(&path, move |text| self.page(&text, &seen));
        page.await.map_err(failed)?.map(ToolOutput::from)
    }
}

impl Read {
    fn page(&self, text: &str, seen: &Seen) -> Result<String, ToolError> {
        let total = text.lines().count();
        if total == 0 {
            return Ok(format!("{} is empty.", self.name));
        }
        if self.offset >= total {
            return Err(ToolError(format!(
                "{} has only {}, so offset {} is past its end.",
                self.name,
                counted(total, "line"),
                self.offset
            )));
        }
        let (page, count) =
            fit_lines(text.split_inclusive('\n').skip(self.offset).take(self.limit).map(cut_if_long));
        let whole_lines = text.split_inclusive('\n').skip(self.offset).take(count).map(cut_if_long);
        let whole_lines = whole_lines.take_while(|line| matches!(line, Cow::Borrowed(_))).count();
        seen.note_lines(&self.path, text, self.offset..self.offset + whole_lines);
        let first = self.offset + 1;
        let last = self.offset + count;
        Ok(match (first, last == total) {
            (1, true) => page,
            (_, true) => format!("[Lines {first}-{last} of {total}.]\n{page}"),
            (_, false) => format!("[Lines {first}-{last} of {total}. Continue with offset {last}.]\n{page}"),
        })
    }
}

fn cut_if_long(line: &str) -> Cow<'_, str> {
    match line.char_indices().nth(MAX_LINE_CHARS) {
        Some((end, _)) => format!("{} [line cut: {} more bytes]\n", &line[..end], line.len() - end).into(),
        None => line.into(),
    }
}
