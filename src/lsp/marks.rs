//! This module words the agent's unreviewed changes for the hover, the code actions, the lenses and the diagnostics.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use tower_lsp::lsp_types::Command;

use super::names;
use super::session::Session;
use super::state::place::Place;
use crate::api::text::{counted, fenced, one_line};
use crate::api::{HunkKind, MarkedFile, MarkedHunk, ReviewTarget};

/// A selection may hold any number of hunks, and a menu cannot.
const MAX_HUNKS_OFFERED: usize = 3;

/// Returns the marks of the buffer with this key, or of the file at this path.
pub fn of(session: &Session, key: &Path) -> Option<Arc<MarkedFile>> {
    let buffer = session.workspace.buffers.get(key);
    let file = session.workspace.review.file(buffer.as_ref().map_or(key, |buffer| &buffer.path))?;
    (!file.hunks.is_empty()).then_some(file)
}

pub fn describe(hunk: &MarkedHunk) -> String {
    let what = match &hunk.kind {
        HunkKind::Lines => format!("Changed by the agent ({})", hunk.title()),
        HunkKind::Moved(from) => format!("Moved here by the agent, from {from}"),
        HunkKind::Deleted => "Deleted by the agent".to_owned(),
    };
    hunk.comments
        .iter()
        .fold(what, |all, comment| format!("{all} · your comment: {}", one_line(comment, 200)))
}

pub fn markdown_at(session: &Session, place: &Place) -> Option<String> {
    let file = of(session, &place.key)?;
    let hunks = file.hunks_in(&ReviewTarget::Lines(file.path.clone(), place.line..=place.line));
    let blocks = hunks.into_iter().map(|hunk| fenced("diff", &format!("{}\n{}", describe(hunk), hunk.diff)));
    blocks.reduce(|all, next| format!("{all}\n\n{next}"))
}

fn command(title: &str, name: &str, arguments: Vec<Value>) -> Command {
    Command::new(title.to_owned(), name.to_owned(), Some(arguments))
}

/// Returns the commands for the changes on these lines.
pub fn commands_at(session: &Session, key: &Path, lines: RangeInclusive<usize>) -> Vec<Command> {
    let Some(file) = of(session, key) else { return Vec::new() };
    let hunks = file.hunks_in(&ReviewTarget::Lines(file.path.clone(), lines));
    let mut commands = Vec::new();
    for hunk in hunks.iter().take(MAX_HUNKS_OFFERED) {
        let subject = match hunk.kind {
            HunkKind::Moved(_) => "the move".to_owned(),
            HunkKind::Deleted => "the deletion".to_owned(),
            HunkKind::Lines if hunks.len() == 1 => format!("this change ({})", hunk.title()),
            HunkKind::Lines => format!("the change at line {} ({})", hunk.lines.start + 1, hunk.title()),
        };
        commands.push(command(&format!("Keep {subject}"), names::KEEP, vec![json!(hunk.id)]));
        commands.push(command(&format!("Revert {subject}"), names::REVERT, vec![json!(hunk.id)]));
        // Only a client of emend's own can ask for the text.
        if session.features.has_own_ui {
            commands.push(command(&format!("Comment on {subject}"), names::COMMENT, vec![json!(hunk.id)]));
        }
    }
    commands
}

/// Returns the commands that need no change at the cursor.
pub fn other_commands(session: &Session, key: &Path) -> Vec<Command> {
    let review = &session.workspace.review;
    let total: usize = review.files().iter().map(|file| file.hunks.len()).sum();
    let mut commands = Vec::new();
    if review.comment_count() > 0 {
        let title = format!("Send the comments ({})", review.comment_count());
        commands.push(command(&title, names::SEND_COMMENTS, Vec::new()));
    }
    if total == 0 {
        return commands;
    }
    commands.push(command("Go to the next change", names::NEXT_CHANGE, Vec::new()));
    if let Some(file) = of(session, key).filter(|file| file.hunks.len() > 1 && file.hunks.len() < total) {
        for (verb, name) in [("Keep", names::KEEP), ("Revert", names::REVERT)] {
            let title = format!("{verb} this file's {}", counted(file.hunks.len(), "change"));
            commands.push(command(&title, name, vec![json!({ "uri": file.path.to_string_lossy() })]));
        }
    }
    for (verb, name) in [("Keep", names::KEEP), ("Revert", names::REVERT)] {
        commands.push(command(&format!("{verb} all changes ({total})"), name, vec![json!("all")]));
    }
    commands.push(command("Show all changes", names::DIFF, vec![json!("unreviewed")]));
    commands
}

/// Returns the lenses, each with its line.
pub fn lenses(session: &Session, key: &Path) -> Vec<(usize, Command)> {
    let Some(file) = of(session, key).filter(|file| !file.needs_reload) else { return Vec::new() };
    let mut lenses = Vec::new();
    for hunk in &file.hunks {
        let mut add =
            |title: &str, name| lenses.push((hunk.lines.start, command(title, name, vec![json!(hunk.id)])));
        add(&format!("Keep ({})", hunk.title()), names::KEEP);
        add("Revert", names::REVERT);
        if session.features.has_own_ui {
            add(if hunk.comments.is_empty() { "Comment" } else { "Comment again" }, names::COMMENT);
        }
    }
    lenses
}
