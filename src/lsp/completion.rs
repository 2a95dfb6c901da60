//! This module completes `/commands`, their arguments and `@paths` in a prompt, both in the chat buffer and for `emend/complete`.

use std::time::{Duration, Instant};

use nucleo_matcher::pattern::{Atom, AtomKind, CaseMatching, Normalization};
use nucleo_matcher::{Config, Matcher};
use serde::Serialize;
use tower_lsp::lsp_types::{
    CompletionItem, CompletionItemKind, CompletionList, CompletionTextEdit, Range,
    TextDocumentPositionParams, TextEdit,
};

use super::session::Session;
use super::state::chat::draft_in;
use super::uris;
use crate::agent::{FrontEndKind, SlashCommand};
use crate::api::Mode;
use crate::context::KEYWORDS;
use crate::sys::blocking;
use crate::workspace::WalkEntry;

const MAX_ITEMS: usize = 100;
/// The search for files stops after this long, because the user is typing and a late list is of no use.
const WALK_TIME: Duration = Duration::from_millis(100);
const MAX_WALKED: usize = 100_000;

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
        _ => arguments(session, before.trim_start(), word).await,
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

/// Returns the items that fit what was typed, the best first. Items that fit equally well keep their order.
fn ranked(items: Vec<Item>, typed: &str) -> Vec<Item> {
    let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
    let pattern = Atom::new(typed, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy, false);
    pattern.match_list(items, &mut matcher).into_iter().map(|(item, _)| item).collect()
}

impl AsRef<str> for Item {
    fn as_ref(&self) -> &str {
        self.text.trim_start_matches(['@', '/', '"'])
    }
}

async fn commands(session: &Session, typed: &str) -> Vec<Item> {
    let item = |command: SlashCommand| Item {
        text: format!("/{}", command.name),
        detail: format!("{} {}", command.hint, command.description).trim().to_owned(),
    };
    let mut items =
        ranked(session.catalog.commands(FrontEndKind::Editor).await.into_iter().map(item).collect(), typed);
    // A command's start is what people mostly type, so then the looser fits are left out.
    let starts = |item: &Item| {
        item.as_ref().to_lowercase().split(':').any(|part| part.starts_with(&typed.to_lowercase()))
    };
    if items.iter().any(starts) {
        items.retain(starts);
    }
    items
}

/// Returns what can follow the built-in command that `line` starts with, while its first argument is being typed.
async fn arguments(session: &Session, line: &str, typed: &str) -> Vec<Item> {
    let name =
        line.strip_suffix(typed).and_then(|start| start.strip_prefix('/')).unwrap_or_default().trim_end();
    let item = |text: &str, detail: &str| Item { text: text.to_owned(), detail: detail.to_owned() };
    let plain = |words: &[&str]| words.iter().map(|word| item(word, "")).collect();
    let items = match name {
        "mode" => Mode::ALL.iter().map(|mode| item(&mode.to_string(), mode.summary())).collect(),
        "model" => session.settings.borrow().models.names().iter().map(|name| item(name, "")).collect(),
        "resume" | "export" => session
            .catalog
            .conversations()
            .await
            .iter()
            .map(|known| item(&known.listed.id, &known.listed.title))
            .collect(),
        "undo" | "redo" => plain(&["anyway"]),
        "diff" => plain(&["unreviewed"]),
        "keep" | "revert" => plain(&["file", "all"]),
        "memory" => plain(&["user", "project"]),
        "rewind" => plain(&["conversation", "files", "both"]),
        _ => Vec::new(),
    };
    ranked(items, typed)
}

/// Returns the matching entries of the folder that is being typed, the keywords, and then files anywhere that fit.
async fn paths(session: &Session, typed: &str) -> Vec<Item> {
    let (folder, start) = typed.rsplit_once('/').unwrap_or(("", typed));
    let workspace = session.workspace.clone();
    let folder = workspace.resolve(folder).await.ok().filter(|folder| workspace.contains(folder));
    let (typed, start) = (typed.to_owned(), start.to_lowercase());
    blocking::run(move || {
        let item = |entry: &WalkEntry| {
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
        let name_of =
            |entry: &WalkEntry| entry.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let mut items: Vec<Item> = Vec::new();
        if let Some(folder) = &folder {
            let mut walk = workspace.walk(Some(folder));
            walk.max_depth = Some(1);
            let fits = |entry: &WalkEntry| {
                let name = name_of(entry);
                entry.path.parent() == Some(folder)
                    && name.starts_with(&start)
                    && name.starts_with('.') == start.starts_with('.')
            };
            items.extend(walk.collect(10 * MAX_ITEMS, || false, fits).unwrap_or_default().iter().map(item));
        }
        if typed.chars().count() < 2 || (typed.ends_with('/') && !items.is_empty()) {
            return items;
        }
        let keywords = KEYWORDS.iter().filter(|(keyword, _)| keyword.starts_with(&typed));
        items
            .extend(keywords.map(|(keyword, _)| Item { text: format!("@{keyword}"), detail: String::new() }));
        let deadline = Instant::now() + WALK_TIME;
        let is_offered = |entry: &WalkEntry| start.starts_with('.') || !name_of(entry).starts_with('.');
        let all = workspace
            .walk(None)
            .collect(MAX_WALKED, || Instant::now() > deadline, is_offered)
            .unwrap_or_default();
        let mut far: Vec<Item> = all.iter().map(item).collect();
        far.sort_by_key(|item| item.text.len());
        let far = ranked(far, &typed).into_iter().take(MAX_ITEMS);
        let far: Vec<Item> = far.filter(|found| items.iter().all(|near| near.text != found.text)).collect();
        items.into_iter().chain(far).collect()
    })
    .await
}
