//! This module gathers what the model is shown. A server reuses its work on the start of the previous prompt, so
//! each part changes as seldom as it can, and the parts that change most come last.

use parking_lot::Mutex;

use super::Cursor;
use super::related::Related;
use crate::predict::history::Edit;
use crate::predict::policy::Policy;
use crate::providers::{Excerpt, Gap};
use crate::syntax::Language;
use crate::workspace::Workspace;

const LINES_BEFORE: usize = 96;
const LINES_AFTER: usize = 48;
/// The text before the cursor starts at a multiple of this many lines, and so stays put as the user adds lines.
pub const LINES_PER_STEP: usize = 32;
const MAX_BYTES_BEFORE: usize = 8_000;
const MAX_BYTES_AFTER: usize = 2_500;
const MAX_EDITS: usize = 3;
const MAX_EDIT_BYTES: usize = 500;

/// Returns `None` if the file may not be sent, or its line is too long to be code. This function blocks.
pub fn gap_at(
    cursor: &Cursor,
    edits: &[Edit],
    workspace: &Workspace,
    policy: &Policy,
    related: &Mutex<Related>,
) -> Option<Gap> {
    let Cursor { buffer, offset } = cursor;
    let rope = &buffer.rope;
    let line = rope.byte_to_line(*offset);
    if rope.line(line).len_bytes() > MAX_BYTES_AFTER || !policy.may_send(buffer) {
        return None;
    }
    let first = line.saturating_sub(LINES_BEFORE) / LINES_PER_STEP * LINES_PER_STEP;
    let mut starts =
        (first..=line).step_by(LINES_PER_STEP / 4).chain([line]).map(|line| rope.line_to_byte(line));
    let start = starts.find(|start| offset - start <= MAX_BYTES_BEFORE)?;
    let mut ends =
        (line + 1..=(line + LINES_AFTER).min(rope.len_lines())).rev().map(|line| rope.line_to_byte(line));
    let end = ends.find(|end| end - offset <= MAX_BYTES_AFTER)?;
    let before = rope.byte_slice(start..*offset).to_string().replace("\r\n", "\n");
    let after = rope.byte_slice(*offset..end).to_string().replace("\r\n", "\n");

    let mut pieces = related.lock().pieces(cursor, &before, workspace, policy);
    // The edit at the cursor changes with every key, and is in the text anyway.
    let is_at_cursor =
        |edit: &Edit| edit.key == buffer.key && (edit.lines.start..=edit.lines.end).contains(offset);
    let is_short = |edit: &Edit| edit.before.len() + edit.after.len() <= MAX_EDIT_BYTES;
    let earlier: Vec<&Edit> =
        edits.iter().filter(|edit| !is_at_cursor(edit) && is_short(edit)).take(MAX_EDITS).collect();
    for edit in earlier.into_iter().rev() {
        if let Some(edited) = workspace.buffers.get(&edit.key).filter(|edited| policy.may_send(edited)) {
            pieces.push(Excerpt {
                file: format!("{}.diff", workspace.name(&edited.path)),
                text: edit.as_diff(),
            });
        }
    }
    Some(Gap {
        project: workspace.roots.first().file_name().unwrap_or_default().to_string_lossy().into_owned(),
        file: workspace.name(&buffer.path),
        before,
        after,
        pieces,
        comment: match Language::of(&buffer.path) {
            Some(Language::Lua) => "--",
            Some(Language::Python | Language::Bash) | None => "#",
            Some(_) => "//",
        },
    })
}
