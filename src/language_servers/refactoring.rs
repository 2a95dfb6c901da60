//! This module works out what a server's `WorkspaceEdit` makes of each file. It changes none.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use ropey::Rope;
use serde_json::{Value, json};
use tower_lsp::lsp_types::{Position, TextEdit};

use super::encoding::Encoding;
use super::json::{one_or_many, path_of};
use crate::api::text::is_word_character;
use crate::edits::{Change, lines};
use crate::sys::blocking;
use crate::workspace::{FileError, ServerEdit, Workspace, real_path};

const MAX_FILES: usize = 200;
const UNFIT: &str = "The server's edit does not fit the present text of";

pub struct FileChange {
    /// The file's path before, which is `None` for a new file, and after, which is `None` for a deleted one.
    pub from: Option<PathBuf>,
    pub to: Option<PathBuf>,
    pub before: Arc<str>,
    pub after: String,
}

/// Returns the edit's steps in order, in the form of `documentChanges`.
fn steps_of(edit: &Value) -> Vec<Value> {
    if let Some(steps) = edit["documentChanges"].as_array() {
        return steps.clone();
    }
    let by_file = edit["changes"].as_object().into_iter().flatten();
    by_file.map(|(uri, edits)| json!({ "textDocument": { "uri": uri }, "edits": edits })).collect()
}

pub fn edited_files(edit: &Value) -> Vec<PathBuf> {
    steps_of(edit).iter().filter_map(|step| path_of(&step["textDocument"]["uri"])).take(MAX_FILES).collect()
}

/// `renamed` has the old and the new name, if the edit is a rename. An error is a sentence for the model.
pub async fn resolve(
    edit: ServerEdit,
    renamed: Option<(String, String)>,
    workspace: &Workspace,
) -> Result<Vec<FileChange>, String> {
    let steps = steps_of(&edit.json);
    if steps.len() > MAX_FILES {
        return Err(format!("That would change over {MAX_FILES} files. Leave it to the user."));
    }
    let encoding = Encoding::named(&edit.encoding);
    let mut files: Vec<FileChange> = Vec::new();
    for step in steps {
        let kind = step["kind"].as_str();
        let uri = match kind {
            Some("rename") => &step["oldUri"],
            Some(_) => &step["uri"],
            None => &step["textDocument"]["uri"],
        };
        let path = resolved(uri).await?;
        let name = workspace.name(&path);
        let present = files.iter().position(|file| file.to.as_ref() == Some(&path));
        let vacated = files.iter().position(|file| file.from.as_ref() == Some(&path));
        let at = match (present, vacated) {
            (Some(at), _) => at,
            (None, Some(at)) if kind == Some("create") && files[at].to.is_none() => {
                (files[at].to, files[at].after) = (Some(path), String::new());
                at
            }
            (None, Some(_)) => {
                return Err(format!(
                    "The server's edit uses {name} again after moving or deleting it. Edit by hand."
                ));
            }
            (None, None) => {
                files.push(as_it_is(path, kind == Some("create"), workspace).await?);
                files.len() - 1
            }
        };
        let file = &mut files[at];
        match kind {
            Some("create") if step["options"]["overwrite"] == true => file.after.clear(),
            Some("create") => {}
            Some("rename") => file.to = Some(resolved(&step["newUri"]).await?),
            Some("delete") => file.to = None,
            Some(other) => return Err(format!("The server's edit has a step of the unknown kind {other}.")),
            None if has_disputed_line_break(&file.after) => {
                return Err(format!(
                    "{name} has a lone CR, U+2028 or U+2029, so the server may count its lines otherwise. Edit by hand."
                ));
            }
            None => {
                let (text, renamed) = (std::mem::take(&mut file.after), renamed.clone());
                let edited = blocking::run(move || apply(&text, &step["edits"], encoding, renamed)).await;
                file.after = edited.ok_or_else(|| format!("{UNFIT} {name}. Call again, or edit by hand."))?;
            }
        }
    }
    files.retain(|file| file.from != file.to || (file.to.is_some() && *file.before != file.after));
    Ok(files)
}

async fn resolved(uri: &Value) -> Result<PathBuf, String> {
    let path = path_of(uri).ok_or("The server's edit is for something that is no file.")?;
    blocking::run(move || real_path(&path).map_err(|error| format!("{}: {error}.", path.display()))).await
}

async fn as_it_is(path: PathBuf, may_be_new: bool, workspace: &Workspace) -> Result<FileChange, String> {
    let (from, before) = match workspace.read_to_edit(&path).await {
        Ok(text) => (Some(path.clone()), text),
        Err(FileError::Missing) if may_be_new => (None, "".into()),
        Err(error) => {
            return Err(format!("The server's edit needs {}, which {error}.", workspace.name(&path)));
        }
    };
    Ok(FileChange { from, to: Some(path), after: before.to_string(), before })
}

/// Servers and editors disagree on whether these end a line.
fn has_disputed_line_break(text: &str) -> bool {
    text.lines().any(|line| line.contains(['\r', '\u{2028}', '\u{2029}']))
}

/// Whether the range has the name as a whole word.
fn has_name(text: &str, range: Range<usize>, name: &str) -> bool {
    let is_cut =
        text[..range.start].ends_with(is_word_character) || text[range.end..].starts_with(is_word_character);
    text[range].contains(name) && !is_cut
}

/// Returns `None` if the edits were plainly made for another text.
fn apply(text: &str, edits: &Value, encoding: Encoding, renamed: Option<(String, String)>) -> Option<String> {
    let rope = Rope::from_str(text);
    let mut changes = Vec::new();
    for edit in one_or_many(edits) {
        let TextEdit { range, new_text } = serde_json::from_value(edit.clone()).ok()?;
        let [start, end] = [range.start, range.end]
            .map(|position| rope.char_to_byte(encoding.character_at(&rope, position)));
        let old_text = text.get(start..end)?;
        let misses_name = |(old, new): &(String, String)| {
            new_text == *new && !old_text.is_empty() && !has_name(text, start..end, old)
        };
        // A range may end past the text, but it starts in the text or just after its last line.
        let starts = [encoding.position_of(&rope, start), Position::new(rope.len_lines() as u32, 0)];
        if !starts.contains(&range.start) || renamed.as_ref().is_some_and(misses_name) {
            return None;
        }
        changes.push(Change {
            range: start..end,
            text: lines::with_endings(&new_text, lines::ending_near(text, start)),
        });
    }
    changes.sort_by_key(|change| (change.range.start, change.range.end));
    Change::all_fit(text, &changes).then(|| Change::apply_all(text, &changes))
}
