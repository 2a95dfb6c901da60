//! This module turns a server's rename or code action into one batch of ordinary changes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::listing::unanswerable;
use crate::api::text::one_line;
use crate::edits;
use crate::language_servers::FileChange;
use crate::sys::blocking;
use crate::tools::batch::{Batch, Part};
use crate::tools::edit::part_for;
use crate::tools::move_and_delete::{DeleteFile, MoveFile};
use crate::tools::{Invocation, ToolContext, ToolError, file_change, write_file};
use crate::workspace::{Findings, Query};

const MAX_LISTED_ACTIONS: usize = 20;

/// The server is asked before the gate has seen the call, because only its answer tells what the call would do.
pub async fn must_be_readable(path: &Path, context: &ToolContext) -> Result<(), ToolError> {
    let (screen, file) = (context.gate.screen(), path.to_owned());
    if blocking::run(move || screen.may_quote(&file) && screen.is_open_to("lsp", &file)).await {
        return context.found(path, context.workspace.read(path).await).await.map(drop);
    }
    Err(context.error_in(path, "may not be read without approval, so no refactor can start there"))
}

pub async fn rename(
    query: Query,
    old_name: String,
    new_name: String,
    context: &ToolContext,
) -> Result<Box<dyn Invocation>, ToolError> {
    let title = format!("Rename `{old_name}` to `{}`", one_line(&new_name, 60));
    let renamed = Some((old_name, new_name));
    propose(&query, renamed, title, "The server found nothing there that it can rename.", context).await
}

/// `listing` is the query that lists the actions. `wanted` is a title, or a part of just one.
pub async fn apply_action(
    mut listing: Query,
    wanted: &str,
    context: &ToolContext,
) -> Result<Box<dyn Invocation>, ToolError> {
    let mut titles: Vec<String> =
        ask(&listing, context).await?.items.into_iter().map(|item| item.text).collect();
    titles.sort();
    titles.dedup();
    let wanted_words = one_line(wanted, 200).to_lowercase();
    let has_words = |title: &&String| one_line(title, 200).to_lowercase().contains(&wanted_words);
    let alike: Vec<&String> = titles.iter().filter(has_words).collect();
    let Some(chosen) =
        titles.iter().find(|title| *title == wanted).or(alike.first().copied().filter(|_| alike.len() == 1))
    else {
        let listed: String = titles
            .iter()
            .take(MAX_LISTED_ACTIONS)
            .map(|title| format!("\n{}", one_line(title, 200)))
            .collect();
        let others = if listed.is_empty() {
            "There is none on those lines.".to_owned()
        } else {
            format!("There are:{listed}")
        };
        return Err(ToolError(format!("No one code action has that title. {others}")));
    };
    if let Query::Actions { title, .. } = &mut listing {
        *title = Some(chosen.clone());
    }
    let lack = "That action is a command of the server's, and emend runs none. Make the change with edit.";
    propose(&listing, None, one_line(chosen, 80), lack, context).await
}

async fn ask(query: &Query, context: &ToolContext) -> Result<Findings, ToolError> {
    match context.intelligence.query(query).await.map_err(|cause| unanswerable(query, &cause))? {
        Findings { edit: None, refusal: Some(words), .. } => {
            Err(ToolError(format!("The language server refused: {}", one_line(&words, 400))))
        }
        findings => Ok(findings),
    }
}

async fn propose(
    query: &Query,
    renamed: Option<(String, String)>,
    title: String,
    lack: &str,
    context: &ToolContext,
) -> Result<Box<dyn Invocation>, ToolError> {
    let versions = || -> HashMap<PathBuf, i32> {
        context.workspace.buffers.documents().into_iter().map(|view| (view.path, view.version)).collect()
    };
    let versions_before = versions();
    let edit = ask(query, context).await?.edit.ok_or_else(|| ToolError(lack.to_owned()))?;
    let note = if edit.has_command {
        "The action also has a command of the server's, which was not run."
    } else {
        ""
    };
    let changes = context.intelligence.changes_of(edit, renamed).await.map_err(ToolError)?;
    let versions_after = versions();
    let was_typed_in = |path: &&PathBuf| {
        versions_before.get(*path).is_some_and(|version| versions_after.get(*path) != Some(version))
    };
    if let Some(path) = changes.iter().flat_map(|change| &change.from).find(was_typed_in) {
        return Err(
            context.error_in(path, format!("{}, so nothing was applied. Call again", file_change::MEANWHILE))
        );
    }
    let mut parts = Vec::new();
    for change in changes {
        parts.extend(parts_of(change, context).await?);
    }
    if parts.is_empty() {
        return Err(ToolError("The server's edit changes nothing.".to_owned()));
    }
    Ok(Box::new(Batch::new(parts, context).titled(title, note)))
}

async fn parts_of(
    FileChange { from, to, before, after }: FileChange,
    context: &ToolContext,
) -> Result<Vec<Part>, ToolError> {
    let name = |path: &Path| context.workspace.name(path);
    let (from, to) = match (from, to) {
        (Some(from), Some(to)) => (from, to),
        (Some(from), None) => {
            return Ok(vec![Part::of(&DeleteFile, json!({ "file_path": name(&from) }), context).await?]);
        }
        (None, Some(to)) => {
            let arguments = json!({ "file_path": name(&to), "content": after });
            return Ok(vec![Part {
                tool: "write_file",
                arguments,
                invocation: write_file::propose(to, after, context).await?,
            }]);
        }
        (None, None) => return Ok(Vec::new()),
    };
    let mut parts = Vec::new();
    // The move comes first, because not every editor can move a file that has unsaved changes.
    if from != to {
        parts.push(
            Part::of(&MoveFile, json!({ "source": name(&from), "destination": name(&to) }), context).await?,
        );
    }
    if *before != after {
        file_change::existing_text(&from, context).await?;
        let patch = blocking::run(move || edits::rewrite(before, &after)).await;
        parts.push(part_for(&name(&to), to, patch, Vec::new(), context).await?);
    }
    Ok(parts)
}
