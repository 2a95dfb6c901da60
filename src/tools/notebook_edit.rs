//! The `notebook_edit` tool changes one cell of a Jupyter notebook. The other cells keep their bytes.

use std::ops::Range;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::ser::PrettyFormatter;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::file_change::{self, FileChange, Kind};
use super::{Invocation, Tool, ToolContext, ToolError, parse, schema_of};
use crate::api::ToolSpec;
use crate::config::digest;
use crate::edits::{Change, Patch, lines};
use crate::sys;
use crate::sys::blocking;
use crate::workspace::{Familiarity, Position};

pub struct NotebookEdit;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    notebook_path: String,
    /// Its id, or cell-N counting from 0. A new cell goes after it, or with none at the top.
    #[schemars(with = "Option<String>")]
    cell_id: Option<Value>,
    /// The whole cell.
    new_source: Option<String>,
    /// code or markdown.
    cell_type: Option<CellType>,
    /// replace (the default), insert or delete.
    #[serde(default)]
    edit_mode: Mode,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum CellType {
    Code,
    Markdown,
    Raw,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    #[default]
    Replace,
    Insert,
    Delete,
}

#[derive(Deserialize)]
struct Notebook<'a> {
    #[serde(borrow)]
    cells: &'a RawValue,
    #[serde(default)]
    nbformat_minor: u64,
}

#[derive(Deserialize)]
struct RawCell<'a> {
    #[serde(borrow)]
    source: Option<&'a RawValue>,
}

#[async_trait]
impl Tool for NotebookEdit {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "notebook_edit",
            description: "Replace, insert or delete a cell of a Jupyter notebook (.ipynb).",
            parameters: schema_of::<Arguments>(),
        }
    }

    fn is_deferred(&self) -> bool {
        true
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let arguments: Arguments = parse(arguments)?;
        let path = context.resolve(&arguments.notebook_path).await?;
        let text = file_change::existing_text(&path, context).await?;
        let seen = context.seen.clone();
        let target = path.clone();
        let patch = blocking::run(move || {
            let unread = |familiarity: Familiarity| {
                familiarity.gap().map_or(Ok(()), |gap| Err(format!("is unchanged: {gap}")))
            };
            // The call gives a whole cell, with no old text that would show what the cell holds now.
            let must_have_read = |source: Range<usize>| {
                let range = Position::at(&text, source.start)..Position::at(&text, source.end);
                unread(seen.familiarity_within(&target, &text, range))
            };
            if arguments.edit_mode != Mode::Insert {
                must_have_read(0..0)?;
            }
            let result = Change::apply_all(&text, &[change_for(&arguments, &text, must_have_read)?]);
            Ok::<_, String>(Patch::between(text, &result))
        });
        let patch = patch.await.map_err(|problem| context.error_in(&path, problem))?;
        FileChange::propose(path, patch, Kind::Edit, Vec::new(), context).await
    }
}

/// Returns the change to the notebook's text. An error completes a sentence that starts with the file's name.
fn change_for(
    arguments: &Arguments,
    text: &str,
    must_have_read: impl Fn(Range<usize>) -> Result<(), String>,
) -> Result<Change, String> {
    // The parser quotes the text, which the gate has not yet let the model see.
    let invalid = |error: serde_json::Error| format!("is not a valid notebook, at line {}", error.line());
    sys::json::check_size(text.as_bytes())
        .map_err(|error| format!("cannot be parsed, as {error}. Use edit"))?;
    let notebook: Notebook<'_> = serde_json::from_str(text).map_err(invalid)?;
    let raw_cells: Vec<&RawValue> = serde_json::from_str(notebook.cells.get()).map_err(invalid)?;
    let cells: Vec<serde_json::Map<String, Value>> =
        serde_json::from_str(notebook.cells.get()).map_err(invalid)?;
    let span = |raw: &RawValue| {
        let start = raw.get().as_ptr().addr() - text.as_ptr().addr();
        start..start + raw.get().len()
    };
    let list = span(notebook.cells);
    let spans: Vec<Range<usize>> = raw_cells.iter().copied().map(span).collect();

    let id = arguments.cell_id.as_ref().map(|id| id.as_str().map_or_else(|| id.to_string(), str::to_owned));
    let find = |id: String| {
        let by_number = || id.trim_start_matches("cell-").parse().ok().filter(|&at| at < cells.len());
        let by_id = cells.iter().position(|cell| cell.get("id").is_some_and(|own| *own == id));
        by_id
            .or_else(by_number)
            .ok_or_else(|| format!("has no cell {id}; it has {} cells, from cell-0", cells.len()))
    };
    let at = id.filter(|id| !id.is_empty()).map(find).transpose()?;
    if let Some(at) = at.filter(|_| arguments.edit_mode != Mode::Insert) {
        // A cell's output can be huge, and is not the user's work.
        let cell: RawCell<'_> = serde_json::from_str(raw_cells[at].get()).map_err(invalid)?;
        must_have_read(cell.source.map_or(spans[at].clone(), span))?;
    }
    let layout = Layout::of(text);
    let source = || arguments.new_source.as_deref().ok_or("is unchanged: `new_source` is missing");
    let (range, text) = match (arguments.edit_mode, at) {
        (Mode::Insert, at) => {
            let mut cell = json!({ "cell_type": CellType::Code, "metadata": {} });
            if notebook.nbformat_minor >= 5 {
                cell["id"] = digest(format!("{text}{at:?}").as_bytes(), 4).into();
            }
            let cell = layout.write(filled(cell, source()?, arguments.cell_type))?;
            let gap = layout.line_break(2);
            match (at, spans.first()) {
                (Some(at), _) => (spans[at].end..spans[at].end, format!(",{gap}{cell}")),
                (None, Some(first)) => (first.start..first.start, format!("{cell},{gap}")),
                (None, None) => (list, format!("[{gap}{cell}{}]", layout.line_break(1))),
            }
        }
        (_, None) => return Err("is unchanged: `cell_id` is missing".to_owned()),
        (Mode::Replace, Some(at)) => (
            spans[at].clone(),
            layout.write(filled(cells[at].clone().into(), source()?, arguments.cell_type))?,
        ),
        (Mode::Delete, Some(_)) if spans.len() == 1 => (list, "[]".to_owned()),
        (Mode::Delete, Some(0)) => (spans[0].start..spans[1].start, String::new()),
        (Mode::Delete, Some(at)) => (spans[at - 1].end..spans[at].end, String::new()),
    };
    Ok(Change { range, text })
}

/// Returns the cell with its new source. Output of the old source would mislead, so it is removed.
fn filled(mut cell: Value, source: &str, kind: Option<CellType>) -> Value {
    if let Some(kind) = kind {
        cell["cell_type"] = json!(kind);
    }
    cell["source"] = source.replace("\r\n", "\n").split_inclusive('\n').collect();
    let is_code = cell["cell_type"] == "code";
    if let Some(fields) = cell.as_object_mut() {
        fields.retain(|name, _| {
            if is_code { name != "attachments" } else { name != "outputs" && name != "execution_count" }
        });
        if is_code {
            fields.insert("execution_count".to_owned(), Value::Null);
            fields.insert("outputs".to_owned(), json!([]));
        }
        // Jupyter writes the keys in sorted order.
        fields.sort_keys();
    }
    cell
}

struct Layout<'a> {
    /// One level of indentation. It is `None` if the notebook is on one line.
    indent: Option<&'a str>,
    ending: &'a str,
}

impl<'a> Layout<'a> {
    fn of(text: &'a str) -> Self {
        let indent = text.trim().lines().nth(1).map(|line| &line[..line.len() - line.trim_start().len()]);
        Self { indent, ending: lines::ending_near(text, 0) }
    }

    fn line_break(&self, depth: usize) -> String {
        self.indent.map(|indent| self.ending.to_owned() + &indent.repeat(depth)).unwrap_or_default()
    }

    fn write(&self, cell: Value) -> Result<String, String> {
        let Some(indent) = self.indent else { return Ok(cell.to_string()) };
        let mut writer = serde_json::Serializer::with_formatter(
            Vec::new(),
            PrettyFormatter::with_indent(indent.as_bytes()),
        );
        cell.serialize(&mut writer).map_err(|error| error.to_string())?;
        Ok(String::from_utf8_lossy(&writer.into_inner()).replace('\n', &self.line_break(2)))
    }
}
