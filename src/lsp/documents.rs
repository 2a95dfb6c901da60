//! This module keeps emend's copies of the editor's buffers in sync with the editor.

use tower_lsp::lsp_types::{
    DidChangeTextDocumentParams, Position, Range, TextDocumentContentChangeEvent, TextDocumentItem, Url,
};

use super::features::Features;
use super::predictions::next_edit;
use super::session::Session;
use super::state::files::ViewFiles;
use super::state::place::Place;
use super::uris;
use crate::api::Level;
use crate::edits::LineIds;
use crate::predict::{Author, Splice};
use crate::sys::blocking;
use crate::workspace::{self, Buffer, BufferKind, BufferView, KnownFile};

pub async fn open(session: &Session, document: TextDocumentItem) {
    let (view, on_disk) = blocking::run(move || {
        let key = uris::key_of(&document.uri);
        let real_path = if key.is_absolute() { workspace::real_path(&key).ok() } else { None };
        let path = real_path.unwrap_or_else(|| key.clone());
        let kind = if key.as_os_str() == uris::NAMELESS {
            BufferKind::Nameless
        } else if ViewFiles::holds(&path) {
            BufferKind::Internal
        } else {
            BufferKind::Document
        };
        let view = BufferView {
            key,
            path,
            kind,
            uri: document.uri.as_str().into(),
            language: document.language_id.into(),
            version: document.version,
            rope: document.text.into(),
            line_ids: LineIds::fresh(),
        };
        let on_disk = KnownFile::read(&view);
        (view, on_disk)
    })
    .await;
    if view.kind != BufferKind::Internal {
        session.track(|view_state| view_state.note_opened(&view.key));
    }
    session.predictor.forget(&view.key);
    session.workspace.buffers.open(view, on_disk);
    // Warnings from before any file was open have had nowhere to be shown.
    session
        .view_state
        .send_if_modified(|view_state| !(view_state.warnings.is_empty() && view_state.findings.is_empty()));
    session.chat.wake();
}

pub fn change(session: &Session, params: DidChangeTextDocumentParams) {
    let key = uris::key_of(&params.text_document.uri);
    let is_by_hand = !is_scattered(&params.content_changes);
    session.track(|view_state| {
        session.workspace.buffers.update(&key, |buffer| {
            buffer.view.version = params.text_document.version;
            let mut typed = false;
            for change in &params.content_changes {
                let may_be_ours = buffer.awaits_edit();
                let characters = characters_of(buffer, change, session.features);
                let author = if is_by_hand && !may_be_ours { Author::User } else { Author::Other };
                tell_predictor(session, &buffer.view, change, &characters, author);
                // Only the last piece of an edit shows that the pieces were ours.
                typed = !buffer.splice(characters, &change.text);
                let Some(range) = change.range else { continue };
                let added = change.text.matches('\n').count();
                view_state.shift(&key, range, added);
                if !may_be_ours && buffer.view.kind != BufferKind::Internal {
                    view_state.move_cursor(Place { key: key.clone(), line: range.start.line as usize });
                }
            }
            if typed {
                view_state.note_typing();
            }
        });
    });
    session.workspace.look_for_reload(&key);
    next_edit::withdraw_hint(session);
    // A finding goes once its line has been changed.
    session
        .view_state
        .send_if_modified(|view_state| view_state.findings.iter().any(|finding| finding.place.key == key));
}

/// Warns of a message that was skipped, and marks its document as out of sync. The message may have been a change,
/// and then every range after it would fall in the wrong place.
pub fn note_skipped(session: &Session, cause: &str, uri: Option<&str>) {
    let key = uri.and_then(|uri| Some(uris::key_of(&uri.parse().ok()?)));
    let lost = key.and_then(|key| session.workspace.buffers.update(&key, Buffer::fall_out_of_step)?);
    let advice = lost.map(|path| {
        format!(" The agent cannot read or edit {} until you reopen it.", session.workspace.name(&path))
    });
    session.say(Level::Warning, format!("Skipped: {cause}.{}", advice.unwrap_or_default()));
}

pub fn save(session: &Session, uri: &Url) {
    session.predictor.note_saved();
    let saved = session.workspace.note_saved(&uris::key_of(uri));
    if saved.is_some_and(|path| session.chat.is(&path)) {
        session.chat.note_saved();
        session.files.keep(session.chat.draft(&session.workspace).is_some());
    }
}

pub fn close(session: &Session, uri: &Url) {
    session.trees.forget(&uris::key_of(uri));
    session.predictor.forget(&uris::key_of(uri));
    next_edit::withdraw_hint(session);
    if session.workspace.buffers.close(&uris::key_of(uri)).is_some_and(|closed| session.chat.is(&closed.path))
    {
        session.chat.note_closed();
    }
}

/// Whether the changes are in places apart, as those of a formatter or a rename are. Keystrokes follow one another.
fn is_scattered(changes: &[TextDocumentContentChangeEvent]) -> bool {
    changes.windows(2).any(|pair| match (pair[0].range, pair[1].range) {
        (Some(first), Some(second)) => {
            let ends_in = first.start.line + pair[0].text.matches('\n').count() as u32;
            second.start.line > ends_in || second.end.line < first.start.line
        }
        _ => true,
    })
}

fn tell_predictor(
    session: &Session,
    buffer: &BufferView,
    change: &TextDocumentContentChangeEvent,
    characters: &std::ops::Range<usize>,
    author: Author,
) {
    if buffer.kind == BufferKind::Internal {
        return;
    }
    if change.range.is_none() || buffer.kind == BufferKind::OutOfStep {
        return session.predictor.forget(&buffer.key);
    }
    let (rope, text) = (&buffer.rope, change.text.as_str());
    let (start, end) = (rope.char_to_byte(characters.start), rope.char_to_byte(characters.end));
    session.predictor.note_change(&Splice { key: &buffer.key, rope, start, end, text }, author);
    if author == Author::User {
        session.predictions.typed_at.send_replace((buffer.key.clone(), start + text.len()));
    }
}

/// Returns the characters that a change replaces, and makes the buffer ready for it.
fn characters_of(
    buffer: &mut Buffer,
    change: &TextDocumentContentChangeEvent,
    features: Features,
) -> std::ops::Range<usize> {
    let Some(Range { start, end }) = change.range else {
        buffer.catch_up();
        return 0..buffer.view.rope.len_chars();
    };
    let rope = &mut buffer.view.rope;
    // Neovim counts on a final newline that it left out of `didOpen`.
    if features.buffer_rules.implied_final_newline && end.line as usize == rope.len_lines() {
        let is_crlf =
            rope.len_lines() > 1 && rope.line(0).chars().filter(|&character| character == '\r').count() == 1;
        rope.insert(rope.len_chars(), if is_crlf { "\r\n" } else { "\n" });
    }
    let at = |position: Position| features.encoding.character_at(rope, position);
    let characters = at(start.min(end))..at(start.max(end));
    characters.start.min(characters.end)..characters.end
}
