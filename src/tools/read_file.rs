//! The `read_file` tool returns one page of a file, with a number before each line.

use std::ops::Range;
use std::path::PathBuf;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::arguments::Fields;
use super::{Invocation, OUTPUT_BUDGET, Tool, ToolContext, ToolError, ToolOutput, parse, schema_of};
use crate::api::text::counted;
use crate::api::{Action, Effect, ToolSpec};
use crate::sys::blocking;
use crate::workspace::{Position, Seen};

const PAGE_LINES: usize = 1_000;
const MAX_LINE_CHARS: usize = 10_000;

pub struct ReadFile;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Absolute, or relative to the project.
    file_path: String,
    /// The line to start at. A negative number counts from the end.
    offset: Option<i64>,
    /// How many lines to read after that one.
    limit: Option<usize>,
    #[schemars(extend("hidden" = true))]
    start_line: Option<usize>,
    #[schemars(extend("hidden" = true))]
    end_line: Option<i64>,
    /// The character at which to start in the first line, counted from 1. The note on a cut line names it.
    #[schemars(extend("hidden" = true))]
    column: Option<usize>,
    #[schemars(extend("hidden" = true))]
    line_numbers: Option<bool>,
}

struct Read {
    path: PathBuf,
    name: String,
    arguments: Arguments,
}

#[async_trait]
impl Tool for ReadFile {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "read_file",
            description: "Read a text file as the user sees it, unsaved changes included, or a picture. Each line follows its number and a tab. A long file comes in pages, and the result says how to get the next.",
            parameters: schema_of::<Arguments>(),
        }
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn translate(&self, arguments: &mut Fields) {
        if let Some([first, last]) = arguments.get("view_range").and_then(Value::as_array).cloned().as_deref()
        {
            arguments.shift_remove("view_range");
            arguments
                .extend([("start_line".to_owned(), first.clone()), ("end_line".to_owned(), last.clone())]);
        }
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let arguments: Arguments = parse(arguments)?;
        let path = context.resolve(&arguments.file_path).await?;
        Ok(Box::new(Read { name: context.workspace.name(&path), path, arguments }))
    }
}

#[async_trait]
impl Invocation for Read {
    fn action(&self) -> Action {
        Action::new(format!("Read {}", self.name), Effect::Read { paths: vec![self.path.clone()] })
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let path = &self.path;
        if let Some(image) = context.found(path, context.workspace.read_image(path).await).await? {
            return Ok(ToolOutput { images: vec![image], ..format!("{} is a picture.", self.name).into() });
        }
        let (text, note) = context.found(path, context.workspace.read_to_show(path).await).await?;
        let seen = context.seen.clone();
        let page = blocking::run(move || self.page(&text, &seen)).await?;
        Ok((note.map(|note| note + "\n").unwrap_or_default() + &page).into())
    }
}

impl Read {
    /// Returns the lines that are asked for, counted from 0.
    ///
    /// Some models mean by `offset` the first line's number, and others the number of lines to skip. The range starts
    /// at the line of that number and has `limit` more, so it holds what either has asked for.
    fn lines_wanted(&self, total: usize) -> Range<usize> {
        let Arguments { offset, limit, start_line, end_line, .. } = self.arguments;
        let distance = usize::try_from(offset.unwrap_or(0).unsigned_abs()).unwrap_or(usize::MAX);
        let (first, overlap) = match (start_line, offset) {
            (Some(line), _) => (line.saturating_sub(1), 0),
            (None, Some(..0)) => (total.saturating_sub(distance), 0),
            (None, _) => (distance.saturating_sub(1), distance.min(1)),
        };
        let by_count = match limit.filter(|&limit| limit > 0) {
            Some(limit) => first.saturating_add(limit).saturating_add(overlap),
            None => first.saturating_add(PAGE_LINES),
        };
        let by_end = end_line.and_then(|line| usize::try_from(line).ok()).filter(|&line| line > first);
        first..by_end.unwrap_or(by_count)
    }

    fn page(&self, text: &str, seen: &Seen) -> Result<String, ToolError> {
        if let (Some(start), Some(end @ 1..)) = (self.arguments.start_line, self.arguments.end_line)
            && (end as u64) < start as u64
        {
            return Err(ToolError(format!("end_line {end} comes before start_line {start}.")));
        }
        let total = text.lines().count();
        if total == 0 {
            return Ok(format!("{} is empty.", self.name));
        }
        let wanted = self.lines_wanted(total);
        if wanted.start >= total {
            let size = counted(total, "line");
            return Err(ToolError(format!(
                "{} has only {size}, so it has no line {}.",
                self.name,
                wanted.start + 1
            )));
        }
        let mut page = String::new();
        let mut used = 0;
        let mut shown: Vec<Range<Position>> = Vec::new();
        let mut last = wanted.start;
        for (line, content) in text.split_inclusive('\n').enumerate().skip(wanted.start).take(wanted.len()) {
            let column =
                if line == wanted.start { self.arguments.column.unwrap_or(1).saturating_sub(1) } else { 0 };
            let start = Position { line, column };
            let (rest, end) = show_line(content, start);
            let numbered = if self.arguments.line_numbers == Some(false) {
                rest
            } else {
                format!("{}\t{rest}", line + 1)
            };
            used += numbered.chars().count();
            if used > OUTPUT_BUDGET {
                break;
            }
            page += &numbered;
            last = line + 1;
            match shown.last_mut() {
                Some(earlier) if earlier.end == start => earlier.end = end,
                _ => shown.push(start..end),
            }
        }
        seen.note_shown(&self.path, text, shown);
        if self.arguments.line_numbers != Some(false) {
            seen.note_numbered_lines(&page);
        }
        let first = wanted.start + 1;
        Ok(match (first, last == total) {
            (1, true) => page,
            (_, true) => format!("[Lines {first}-{last} of {total}.]\n{page}"),
            (_, false) => {
                format!("[Lines {first}-{last} of {total}. Continue with offset {}.]\n{page}", last + 1)
            }
        })
    }
}

/// Returns the line from `start` on, and the position at which the shown text ends.
fn show_line(content: &str, start: Position) -> (String, Position) {
    let offset_of =
        |text: &str, column: usize| text.char_indices().nth(column).map_or(text.len(), |(at, _)| at);
    let number = start.line + 1;
    let rest = &content[offset_of(content, start.column)..];
    let (part, cut) = rest.split_at(offset_of(rest, MAX_LINE_CHARS));
    let opening =
        if start.column > 0 { format!("[from column {}] ", start.column + 1) } else { String::new() };
    let more = cut.trim_end_matches(['\r', '\n']).chars().count();
    if more == 0 {
        return (format!("{opening}{rest}"), Position::start_of(number));
    }
    let end = Position { column: start.column + MAX_LINE_CHARS, ..start };
    let note = format!(
        "[line cut: {more} more characters. Read on with offset {number} and column {}]",
        end.column + 1
    );
    (format!("{opening}{part} {note}\n"), end)
}
