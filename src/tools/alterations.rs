//! This module turns what was done to source files in an overlay or a worktree into edits to review.

use std::sync::Arc;

use serde_json::{Value, json};

use super::file_change::{FileChange, Kind, current_text};
use super::move_and_delete::DeleteFile;
use super::{Invocation, MEANWHILE, Tool, ToolContext, ToolError};
use crate::edits;
use crate::sandbox::Alteration;
use crate::sys::blocking;

/// Returns the tool name and the arguments of the call that the change amounts to, with its invocation. Rules
/// and hooks judge the change by that call.
pub async fn propose(
    Alteration { path, before, after }: Alteration,
    context: &ToolContext,
) -> Result<(&'static str, Value, Box<dyn Invocation>), ToolError> {
    let current = current_text(&path, context).await?;
    let name = path.to_string_lossy().into_owned();
    let conflict = || context.error_in(&path, format!("{MEANWHILE}, so this change was not made"));
    let Some(after) = after else {
        if current != before {
            return Err(conflict());
        }
        let arguments = json!({ "file_path": name });
        let invocation = DeleteFile.prepare(arguments.clone(), context).await?;
        return Ok(("delete_file", arguments, invocation));
    };
    let arguments = json!({ "file_path": name, "content": after });
    let kind = if before.is_none() { Kind::Creation } else { Kind::Part };
    let patch = match (before, current) {
        (None, None) => Some(blocking::run(move || edits::rewrite("".into(), &after)).await),
        (Some(before), Some(current)) => {
            // Git may have given a copy other line endings.
            let in_own_endings = move |current: Arc<str>| edits::rewrite(current, &before).result().into();
            blocking::run(move || edits::rewrite(in_own_endings(current.clone()), &after).moved_onto(current))
                .await
        }
        _ => None,
    };
    let patch = patch.ok_or_else(conflict)?;
    let invocation = FileChange::propose(path.clone(), patch, kind, Vec::new(), context).await?;
    Ok(("write_file", arguments, invocation))
}
