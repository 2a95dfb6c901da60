//! The `edit` tool replaces one passage of a file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::Fields;
use super::batch::{Batch, Part};
use super::file_change::{self, FileChange, Kind, Remark};
use super::{Invocation, Tool, ToolContext, ToolError, parse, pasted_numbers, schema_of};
use crate::api::ToolSpec;
use crate::edits::{self, Options, Patch, Refusal, Replacement};
use crate::sys::blocking;
use crate::workspace::Familiarity;

const MAX_EDITS: usize = 200;
const SHORT_FILE_BYTES: usize = 4_000;

pub struct Edit;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Absolute, or relative to the project.
    file_path: String,
    #[serde(flatten)]
    passage: Passage,
    #[schemars(extend("hidden" = true))]
    edits: Option<Vec<Passage>>,
}

#[derive(Deserialize, JsonSchema)]
struct Passage {
    /// The passage, copied exactly, with its indentation and without line numbers. Empty creates a new file.
    old_string: String,
    /// What takes its place.
    new_string: String,
    /// Replace every occurrence.
    replace_all: Option<bool>,
}

/// Another agent's tool takes several edits of one file, which are made in order.
#[derive(Deserialize)]
struct Several {
    file_path: String,
    edits: Vec<Passage>,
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

    fn translate(&self, arguments: &mut Fields) {
        // Gemini's tool is told how many matches to expect, and one is what this tool expects anyway.
        arguments.retain(|name, value| name != "expected_replacements" || *value != 1);
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        if arguments.get("old_string").is_none() && arguments.get("edits").is_some() {
            return parse::<Several>(arguments)?.prepare(context).await;
        }
        let Arguments { file_path, passage, edits } = parse(arguments)?;
        if edits.is_some_and(|edits| !edits.is_empty()) {
            return Err(ToolError("Give either old_string and new_string, or edits.".to_owned()));
        }
        let path = context.resolve(&file_path).await?;
        if passage.old_string.is_empty() {
            let current = file_change::current_text(&path, context).await?;
            if current.as_ref().is_some_and(|text| !text.trim().is_empty()) {
                return Err(context.error_in(&path, "already has content, so old_string cannot be empty"));
            }
            return FileChange::whole_file(path, current, passage.new_string, context).await;
        }
        let text = file_change::existing_text(&path, context).await?;
        let shared = context.clone();
        let target = path.clone();
        let (patch, remarks) = blocking::run(move || {
            let replaced = passage.replace_in(&text, &target, &shared);
            replaced.map_err(|refusal| explain(&refusal, &refusal.to_string(), &target, &text, &shared))
        })
        .await?;
        FileChange::propose(path, patch, Kind::Edit, remarks, context).await
    }
}

impl Passage {
    /// This function blocks.
    fn replace_in(
        &self,
        text: &Arc<str>,
        path: &Path,
        context: &ToolContext,
    ) -> Result<(Patch, Vec<Remark>), Refusal> {
        let Self { old_string: old, new_string: new, replace_all } = self;
        let language = context.language_of(path);
        let grammar = language.as_ref().map(|language| language as _);
        let replace = |new: &str| {
            edits::replace(
                text.clone(),
                old,
                new,
                Options { all: *replace_all == Some(true), grammar, hunk: None },
            )
        };
        let mut replaced = replace(new)?;
        let file = pasted_numbers::Target { path, text, seen: &context.seen };
        let stripped = pasted_numbers::strip(new, old, Some(replaced.lines.start + 1), &file);
        if let Some(stripped) = &stripped {
            replaced = replace(stripped)?;
        }
        let Replacement { patch, level, count, .. } = replaced;
        let mut remarks =
            vec![if count > 1 { Remark::MatchedEach(level, count) } else { Remark::Matched(level) }];
        remarks.extend(file_change::remark_on_endings(text, old.contains('\r'), new));
        remarks.extend(stripped.map(|_| Remark::NumbersRemoved));
        Ok((patch, remarks))
    }
}

impl Several {
    async fn prepare(self, context: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let Self { file_path, mut edits, replace_all } = self;
        for passage in &mut edits {
            passage.replace_all = passage.replace_all.or(replace_all);
        }
        if !(1..=MAX_EDITS).contains(&edits.len()) {
            return Err(ToolError(format!("Give 1 to {MAX_EDITS} edits.")));
        }
        let path = context.resolve(&file_path).await?;
        let base = file_change::existing_text(&path, context).await?;
        let shared = context.clone();
        let target = path.clone();
        let (patch, remarks) = blocking::run(move || {
            let mut text = base.clone();
            let mut remarks = Vec::new();
            for (number, passage) in (1..).zip(&edits) {
                let refused = |refusal| {
                    explain(&refusal, &format!("in edit {number}, {refusal}"), &target, &base, &shared)
                };
                let (patch, more) = passage.replace_in(&text, &target, &shared).map_err(refused)?;
                text = patch.result().into();
                for remark in more {
                    if !remarks.contains(&remark) {
                        remarks.push(remark);
                    }
                }
            }
            Ok((Patch::between(base, &text), remarks))
        })
        .await?;
        Ok(Box::new(Batch::new(vec![part_for(&file_path, path, patch, remarks, context).await?], context)))
    }
}

/// Returns the patch as a part of a batch. Hooks see it as one edit, from its first change to its last.
pub async fn part_for(
    name: &str,
    path: PathBuf,
    patch: Patch,
    remarks: Vec<Remark>,
    context: &ToolContext,
) -> Result<Part, ToolError> {
    let (old, new) = patch.span();
    let invocation = FileChange::propose(path, patch, Kind::Edit, remarks, context).await?;
    Ok(Part {
        tool: "edit",
        arguments: json!({ "file_path": name, "old_string": old, "new_string": new }),
        invocation,
    })
}

/// Returns the arguments and the invocation of an edit that turns `before` into `after`.
pub async fn propose_rewrite(
    path: PathBuf,
    before: Arc<str>,
    after: String,
    context: &ToolContext,
) -> Result<(Value, Box<dyn Invocation>), ToolError> {
    let patch = blocking::run(move || edits::rewrite(before, &after)).await;
    let part = part_for(&context.workspace.name(&path), path, patch, Vec::new(), context).await?;
    Ok((part.arguments, part.invocation))
}

/// Returns the error for a refusal, which `cause` puts in words. This function blocks.
pub fn explain(refusal: &Refusal, cause: &str, path: &Path, text: &str, context: &ToolContext) -> ToolError {
    let name = context.workspace.name(path);
    let familiarity = context.seen.familiarity_with(path, text);
    // A refusal quotes the file, and nothing has passed the gate yet.
    if familiarity == Familiarity::Unread && !context.gate.screen().may_quote(path) {
        return context.error_in(path, "was not edited: read it first");
    }
    let mut message = format!("{name} was not edited: {cause}");
    if familiarity == Familiarity::Outdated {
        message += "\n[The file has changed since you read it.]";
    }
    if matches!(refusal, Refusal::NotFound { closest: None, .. }) && text.len() <= SHORT_FILE_BYTES {
        message += &format!("\nThe whole file reads:\n{text}");
    }
    ToolError(message)
}
