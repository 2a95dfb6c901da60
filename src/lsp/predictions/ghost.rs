//! Ghost text, as an inline completion or as an item of the completion menu.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::{Value, json};
use tower_lsp::lsp_types::{
    CompletionItem, CompletionItemKind, CompletionList, CompletionTextEdit, Documentation, MarkupContent,
    MarkupKind, Range, TextDocumentPositionParams, TextEdit,
};

use crate::api::text::{fenced, is_word_character, one_line};
use crate::edits::lines;
use crate::lsp::session::Session;
use crate::lsp::uris;
use crate::predict::Cursor;
use crate::workspace::{BufferKind, BufferView};

const MAX_LABEL_CHARS: usize = 60;

/// Answers `textDocument/inlineCompletion`. The answer is never `null`, on which Neovim keeps its last suggestion.
pub async fn inline(session: &Session, at: TextDocumentPositionParams) -> Value {
    session.predictions.asks_for_ghost_text.store(true, Ordering::Relaxed);
    let item = async {
        let cursor = cursor_at(session, &at)?;
        let buffer = cursor.buffer.clone();
        let text = session.predictor.complete(cursor).await?;
        // An editor may show a late answer, and insert it where it no longer fits.
        session.workspace.buffers.get(&buffer.key).filter(|now| now.version == buffer.version)?;
        // Neovim adds the file's own line ending to each line, whatever the line ends with.
        let text = if session.features.buffer_rules.implied_final_newline {
            text
        } else {
            with_endings_of(&buffer, text)
        };
        Some(json!({ "insertText": text, "range": Range::new(at.position, at.position) }))
    };
    json!({ "items": Vec::from_iter(item.await) })
}

/// Answers `textDocument/completion` in a file, with what is at hand. Helix holds up the other servers' items for a
/// slow one's, so this never waits for the model. An incomplete list makes the editor ask again at the next letter.
pub async fn in_menu(session: &Session, at: &TextDocumentPositionParams) -> Option<CompletionList> {
    let state = &session.predictions;
    let cursor = cursor_at(session, at).filter(|_| !state.asks_for_ghost_text.load(Ordering::Relaxed))?;
    if !session.predictor.has_completion_model().await {
        return None;
    }
    let was_in_use = state.uses_menu.swap(true, Ordering::Relaxed) || session.features.shows_menu_unasked;
    let item = session.predictor.complete_at_once(&cursor).map(|text| menu_item(session, &cursor, text));
    // The user may have moved here without typing, and then nothing has been fetched.
    let place = (cursor.buffer.key, cursor.offset);
    if item.is_none() && (!was_in_use || *state.typed_at.borrow() != place) {
        state.typed_at.send_replace(place);
    }
    Some(CompletionList { is_incomplete: true, items: Vec::from_iter(item) })
}

/// Asks the model about the place where the user is typing, so that the menu finds the answer.
pub async fn prefetch(session: Arc<Session>) {
    let state = &session.predictions;
    let is_wanted = session.features.shows_menu_unasked || state.uses_menu.load(Ordering::Relaxed);
    let (key, offset) = state.typed_at.borrow().clone();
    let buffer =
        session.workspace.buffers.get(&key).filter(|buffer| buffer.rope.get_byte_slice(..offset).is_some());
    if let Some(buffer) = buffer.filter(|_| is_wanted && !state.asks_for_ghost_text.load(Ordering::Relaxed)) {
        session.predictor.complete(Cursor { buffer, offset }).await;
    }
}

fn cursor_at(session: &Session, at: &TextDocumentPositionParams) -> Option<Cursor> {
    let buffer = session.workspace.buffers.get(&uris::key_of(&at.text_document.uri))?;
    let offset = buffer.rope.char_to_byte(session.features.encoding.character_at(&buffer.rope, at.position));
    (buffer.kind == BufferKind::Document).then_some(Cursor { buffer, offset })
}

/// The item starts with the word before the cursor, because that is what the editor filters by.
fn menu_item(session: &Session, Cursor { buffer, offset }: &Cursor, text: String) -> CompletionItem {
    let rope = &buffer.rope;
    let line = rope.byte_slice(rope.line_to_byte(rope.byte_to_line(*offset))..*offset).to_string();
    let word = &line[line.trim_end_matches(is_word_character).len()..];
    let whole = format!("{word}{text}");
    let position = |offset| session.features.encoding.position_of(rope, offset);
    let range = Range::new(position(offset - word.len()), position(*offset));
    let shown = MarkupContent {
        kind: MarkupKind::Markdown,
        value: fenced(&buffer.language, &format!("{line}{text}")),
    };
    CompletionItem {
        label: one_line(&whole, MAX_LABEL_CHARS),
        kind: Some(CompletionItemKind::TEXT),
        detail: Some("emend".to_owned()),
        documentation: Some(Documentation::MarkupContent(shown)),
        filter_text: Some(word.to_owned()),
        text_edit: Some(CompletionTextEdit::Edit(TextEdit::new(range, with_endings_of(buffer, whole)))),
        ..CompletionItem::default()
    }
}

fn with_endings_of(buffer: &BufferView, text: String) -> String {
    lines::with_endings(&text, lines::ending_near(&buffer.rope.line(0).to_string(), 0))
}
