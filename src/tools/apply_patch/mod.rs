//! The `apply_patch` tool takes a patch in Codex's envelope, and turns it into one batch of ordinary changes.

mod shell_form;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

pub use self::shell_form::from_shell_call;
use super::arguments::Fields;
use super::batch::{Batch, Part};
use super::edit::{explain, part_for};
use super::file_change::{self, Remark};
use super::move_and_delete::{DeleteFile, MoveFile};
use super::{Invocation, Tool, ToolContext, ToolError, parse, pasted_numbers, schema_of, write_file};
use crate::api::{ToolSpec, tool_names};
use crate::edits::envelope::{self, Hunk, Operation, Section};
use crate::edits::{self, Terms};
use crate::sys::blocking;

const DESCRIPTION: &str = "Add, change, move or delete files. All of the patch is applied, or none. Its form:
*** Begin Patch
*** Update File: src/app.py
@@ def greet():
 three lines of context on each side
-old line
+new line
*** Add File: notes.txt
+every line after a plus
*** Delete File: old.py
*** End Patch
To rename, put `*** Move to: path` below an Update File line. The text after @@ is optional, and quotes the line that opens the function or class.";

const TERMS: Terms = Terms {
    old: "the hunk's old text",
    new: "its new text",
    advice: "Add more lines of context, or quote the enclosing function's first line after @@.",
};

pub struct ApplyPatch;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// The whole patch.
    input: String,
    #[schemars(extend("hidden" = true))]
    directory: Option<String>,
}

#[async_trait]
impl Tool for ApplyPatch {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: tool_names::APPLY_PATCH,
            description: DESCRIPTION,
            parameters: schema_of::<Arguments>(),
        }
    }

    fn is_available(&self, context: &ToolContext) -> bool {
        context.situation.knows_patches
    }

    fn translate(&self, arguments: &mut Fields) {
        // Codex once declared this tool with a command line, whose last word is the patch.
        let command = arguments.get("command").filter(|_| !arguments.contains_key("input"));
        let patch = match command {
            Some(Value::Array(words)) if words.len() == 2 && words[0] == tool_names::APPLY_PATCH => {
                words[1].clone()
            }
            Some(text @ Value::String(_)) => text.clone(),
            _ => return,
        };
        arguments.shift_remove("command");
        arguments.insert("input".to_owned(), patch);
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { input, directory } = parse(arguments)?;
        let sections = blocking::run(move || envelope::parse(&input)).await;
        let sections = sections.map_err(|error| ToolError(format!("The patch was not applied: {error}.")))?;
        let folder = PathBuf::from(directory.unwrap_or_default());
        let mut files = Vec::new();
        for Section { path, operation } in sections {
            let name = folder.join(path).to_string_lossy().into_owned();
            let as_written = tokio::fs::symlink_metadata(context.workspace.roots.first().join(&name)).await;
            let is_link = as_written.is_ok_and(|found| found.is_symlink());
            add_section(
                &mut files,
                File { path: context.resolve(&name).await?, name, is_link, operation },
                context,
            )?;
        }

        let has_several = files.len() > 1;
        let mut parts = Vec::new();
        let mut problems = Vec::new();
        for file in files {
            match file.into_parts(&folder, context).await {
                Ok(more) => parts.extend(more),
                Err(ToolError(problem)) => problems.push(problem),
            }
        }
        if !problems.is_empty() {
            let rest = if has_several { "\nNo file was changed. Send the whole patch again." } else { "" };
            return Err(ToolError(problems.join("\n") + rest));
        }
        check_targets(&parts, context)?;
        Ok(Box::new(Batch::new(parts, context)))
    }
}

struct File {
    /// The path as the model wrote it, which a rule may name.
    name: String,
    path: PathBuf,
    is_link: bool,
    operation: Operation,
}

/// Adds a section, or joins it to an earlier one for the same file.
fn add_section(files: &mut Vec<File>, file: File, context: &ToolContext) -> Result<(), ToolError> {
    let Some(earlier) = files.iter_mut().find(|earlier| earlier.path == file.path) else {
        files.push(file);
        return Ok(());
    };
    match (&mut earlier.operation, file.operation) {
        (Operation::Update { hunks, .. }, Operation::Update { hunks: more, move_to: None }) => {
            hunks.extend(more)
        }
        // This is how a patch replaces a whole file. Done to a link, it would replace the link's target.
        (Operation::Delete, added @ Operation::Add(_)) if !earlier.is_link => earlier.operation = added,
        _ => {
            return Err(context.error_in(
                &file.path,
                "has two sections that do not go together, so the patch was not applied",
            ));
        }
    }
    Ok(())
}

fn check_targets(parts: &[Part], context: &ToolContext) -> Result<(), ToolError> {
    let mut targets = HashSet::new();
    for part in parts.iter().filter(|part| ["move_file", "write_file"].contains(&part.tool)) {
        if let Some(target) = part.invocation.action().effect.changed_paths().pop()
            && !targets.insert(target.clone())
        {
            return Err(context.error_in(&target, "would be written twice, so the patch was not applied"));
        }
    }
    if parts.is_empty() {
        return Err(ToolError("The patch changes nothing: no hunk has a line with + or -.".to_owned()));
    }
    Ok(())
}

impl File {
    async fn into_parts(self, folder: &Path, context: &ToolContext) -> Result<Vec<Part>, ToolError> {
        let Self { name, path, operation, .. } = self;
        let (move_to, hunks) = match operation {
            Operation::Add(content) => {
                let arguments = json!({ "file_path": name, "content": content });
                let invocation = write_file::propose(path, content, context).await?;
                return Ok(vec![Part { tool: "write_file", arguments, invocation }]);
            }
            Operation::Delete => {
                return Ok(vec![Part::of(&DeleteFile, json!({ "file_path": name }), context).await?]);
            }
            Operation::Update { move_to, hunks } => (move_to, hunks),
        };
        let new_name = move_to.map_or(name.clone(), |to| folder.join(to).to_string_lossy().into_owned());
        let new_path = context.resolve(&new_name).await?;
        let mut parts = Vec::new();
        // The move comes first, because not every editor can move a file that has unsaved changes.
        if new_path != path {
            parts.push(
                Part::of(&MoveFile, json!({ "source": name, "destination": new_name }), context).await?,
            );
        }
        if hunks.iter().any(|hunk| hunk.old != hunk.new) {
            let (patch, remarks) = patch_for(path, hunks, context).await?;
            parts.push(part_for(&new_name, new_path, patch, remarks, context).await?);
        }
        Ok(parts)
    }
}

async fn patch_for(
    path: PathBuf,
    mut hunks: Vec<Hunk>,
    context: &ToolContext,
) -> Result<(edits::Patch, Vec<Remark>), ToolError> {
    let text = file_change::existing_text(&path, context).await?;
    let context = context.clone();
    blocking::run(move || {
        let file = pasted_numbers::Target { path: &path, text: &text, seen: &context.seen };
        let mut on_numbers = None;
        for hunk in &mut hunks {
            if let Some(stripped) = pasted_numbers::strip_hunk(hunk, &file) {
                hunk.new = stripped;
                on_numbers = Some(Remark::NumbersRemoved);
            }
        }
        let language = context.language_of(&path);
        let applied =
            edits::apply_hunks(text.clone(), &hunks, language.as_ref().map(|language| language as _));
        let (patch, level) = applied.map_err(|refused| {
            let caveat =
                if refused.number > 1 { "\n[Lines are numbered as after the hunks before it.]" } else { "" };
            let cause = format!("in hunk {}, {}{caveat}", refused.number, refused.refusal.in_terms(&TERMS));
            explain(&refused.refusal, &cause, &path, &text, &context)
        })?;
        Ok((patch, [Remark::Matched(level)].into_iter().chain(on_numbers).collect()))
    })
    .await
}
