//! This module completes `/commands` and `@paths` in a prompt, both in the chat buffer and for `emend/complete`.

use std::time::{Duration, Instant};

use serde::Serialize;
use tower_lsp::lsp_types::{
    CompletionItem, CompletionItemKind, CompletionList, CompletionTextEdit, Range,
    TextDocumentPositionParams, TextEdit,
};

use super::session::Session;
use super::state::chat::draft_in;
use super::uris;
use crate::agent::FrontEndKind;
use crate::sys::blocking;
use crate::workspace::WalkEntry;

const MAX_ITEMS: usize = 100;
/// The search for files stops after this long, because the user is typing and a late list is of no use.
const WALK_TIME: Duration = Duration::from_millis(50);

#[derive(Serialize)]
pub struct Completions {
    /// The end of the text, which an item replaces.
    word: String,
    items: Vec<Item>,
}

#[derive(Serialize)]
struct Item {
    text: String,
    detail: String,
}

/// Returns the completions for the last word of `before`, which is the prompt up to the cursor.
pub async fn complete(session: &Session, before: &str) -> Completions {
    let in_quotes =
        before.rfind("@\"").map(|at| &before[at..]).filter(|word| !word[2..].contains(['"', '\n']));
    let word = in_quotes.or_else(|| before.rsplit(char::is_whitespace).next()).unwrap_or_default();
    let mut items = match (word.strip_prefix('/'), word.strip_prefix('@')) {
        (Some(start), _) if before.trim_start() == word => commands(session, start).await,
        (_, Some(start)) => paths(session, start.trim_start_matches('"')).await,
        _ => Vec::new(),
    };
    items.truncate(MAX_ITEMS);
    Completions { word: word.to_owned(), items }
}

/// Returns the completions at a position, or `None` if it is outside the chat's draft.
pub async fn in_chat(session: &Session, at: TextDocumentPositionParams) -> Option<CompletionList> {
    let buffer = session.workspace.buffers.get(&uris::key_of(&at.text_document.uri))?;
    let encoding = session.features.encoding;
    let rope = &buffer.rope;
    if !session.chat.is(&buffer.path) {
        return None;
    }
    let cursor = encoding.character_at(rope, at.position);
    let before = rope.slice(..cursor).to_string();
    let Completions { word, items } = complete(session, draft_in(&before)?).await;
    let start = encoding.position_of(rope, before.len() - word.len());
    let kind = if word.starts_with('@') { CompletionItemKind::FILE } else { CompletionItemKind::FUNCTION };
    let item = |(rank, Item { text, detail }): (usize, Item)| CompletionItem {
        text_edit: Some(CompletionTextEdit::Edit(TextEdit::new(
            Range::new(start, at.position),
            text.clone(),
        ))),
        label: text,
        kind: Some(kind),
        detail: Some(detail).filter(|detail| !detail.is_empty()),
        sort_text: Some(format!("{rank:03}")),
        ..CompletionItem::default()
    };
    Some(CompletionList { is_incomplete: true, items: items.into_iter().enumerate().map(item).collect() })
}

async fn commands(session: &Session, start: &str) -> Vec<Item> {
    let start = start.to_lowercase();
    let mut items = Vec::new();
    for command in session.catalog.commands(FrontEndKind::Editor).await {
        if command.name.to_lowercase().starts_with(&start) || command.name.contains(&format!(":{start}")) {
            let detail = format!("{} {}", command.hint, command.description).trim().to_owned();
            items.push(Item { text: format!("/{}", command.name), detail });
        }
    }
    items
}

/// Returns the matching entries of the folder that is being typed, and then the files anywhere whose names start
/// with the typed text.
async fn paths(session: &Session, typed: &str) -> Vec<Item> {
    let (folder, start) = typed.rsplit_once('/').unwrap_or(("", typed));
    let workspace = session.workspace.clone();
    let Some(folder) = workspace.resolve(folder).await.ok().filter(|folder| workspace.contains(folder))
    else {
        return Vec::new();
    };
    let start = start.to_lowercase();
    let goes_deep = !typed.contains('/') && typed.len() > 1;
    blocking::run(move || {
        let fits = |entry: &WalkEntry| {
            let name = entry.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            name.starts_with(&start) && name.starts_with('.') == start.starts_with('.')
        };
        let mut walk = workspace.walk(Some(&folder));
        let deadline = Instant::now() + WALK_TIME;
        let mut deep = if goes_deep {
            walk.collect(MAX_ITEMS, || Instant::now() > deadline, fits).unwrap_or_default()
        } else {
            Vec::new()
        };
        deep.retain(|entry| entry.path.parent() != Some(&folder));
        walk.max_depth = Some(1);
        let near = walk.collect(
            10 * MAX_ITEMS,
            || false,
            |entry| fits(entry) && entry.path.parent() == Some(&folder),
        );
        let item = |entry: WalkEntry| {
            let name = workspace.name(&entry.path) + if entry.is_folder { "/" } else { "" };
            // A folder's quote stays open, for the rest of the path.
            let closing = if entry.is_folder { "" } else { "\"" };
            let text = if name.contains(char::is_whitespace) {
                format!("@\"{name}{closing}")
            } else {
                format!("@{name}")
            };
            Item { text, detail: String::new() }
        };
        near.unwrap_or_default().into_iter().chain(deep).map(item).collect()
    })
    .await
}
