//! The next edit, for an editor that asks for it, and as a hint with code actions for one that cannot.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp::lsp_types::{Command, Diagnostic, DiagnosticSeverity, NumberOrString, Position, Range, Url};

use crate::api::Level;
use crate::api::text::{counted, one_line, printable};
use crate::edits::Change;
use crate::lsp::editor::LspEditor;
use crate::lsp::session::Session;
use crate::lsp::state::place::Place;
use crate::lsp::state::request::ViewRequest;
use crate::lsp::{names, uris};
use crate::predict::{Offer, Offers};
use crate::workspace::{BufferView, EditAnswer, Editor};

/// An offer that is further from the cursor may be off the screen.
const LINES_IN_VIEW: usize = 20;
/// An edit of the agent's can overtake the search for an offer.
const MAX_TRIES: usize = 3;
const MAX_TITLE_CHARS: usize = 60;
const NO_OFFER: &str = "There is no next edit";
const OUTDATED: &str = "The text has changed since that offer";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Params {
    text_document: Document,
}

#[derive(Deserialize)]
struct Document {
    uri: Url,
    version: Option<i32>,
}

/// Answers `textDocument/copilotInlineEdit`. The answer is never `null`, on which some clients fail.
pub async fn answer(session: &Session, Params { text_document }: Params) -> Value {
    session.predictions.asks_for_edits.store(true, Ordering::Relaxed);
    withdraw_hint(session);
    let key = uris::key_of(&text_document.uri);
    let is_current =
        |buffer: BufferView| text_document.version.is_none_or(|version| version == buffer.version);
    let mut edits = Vec::new();
    // Other plugins draw an edit in the buffer that they asked about, whichever it names.
    if session.workspace.buffers.get(&key).is_some_and(is_current)
        && let Some((buffer, offer)) = session.predictor.next_edit(&key, session.features.has_own_ui).await
    {
        let document = json!({ "uri": buffer.uri, "version": buffer.version });
        edits.push(json!({ "text": offer.text, "range": range_of(session, &buffer, &offer), "textDocument": document }));
    }
    json!({ "edits": edits })
}

/// Works out the next edit after the user's latest change, and has it drawn as a hint.
pub async fn publish(session: Arc<Session>) {
    if session.predictions.asks_for_edits.load(Ordering::Relaxed) {
        return;
    }
    let (key, offset) = session.predictions.typed_at.borrow().clone();
    let mut has_offer = false;
    for _ in 0..MAX_TRIES {
        let revision = session.predictor.revision();
        has_offer = session.predictor.next_edit(&key, true).await.is_some();
        if has_offer || revision == session.predictor.revision() {
            break;
        }
    }
    if has_offer
        && let Some(line) =
            session.workspace.buffers.get(&key).and_then(|own| own.rope.try_byte_to_line(offset).ok())
    {
        *session.predictions.hinted_from.lock() = Some(Place { key, line });
        session.view_state.send_modify(|_| {});
    }
}

pub fn withdraw_hint(session: &Session) {
    if session.predictions.hinted_from.lock().take().is_some() {
        session.view_state.send_modify(|_| {});
    }
}

/// Returns the hint at the offer. A second one on the user's line tells of it, as an editor may show a hint's text only there.
pub fn hints(session: &Session) -> Vec<(Url, Diagnostic)> {
    let Some(from) = session.predictions.hinted_from.lock().clone() else { return Vec::new() };
    let Some((buffer, offer)) = session.predictor.standing() else { return Vec::new() };
    let hint = |buffer: &BufferView, range: Range, code: &str, message: String| {
        let (code, source) = (NumberOrString::String(code.to_owned()), names::DIAGNOSTIC_SOURCE.to_owned());
        let severity = Some(DiagnosticSeverity::HINT);
        Some((
            buffer.uri.parse().ok()?,
            Diagnostic::new(range, severity, Some(code), Some(source), message, None, None),
        ))
    };
    let mut range = range_of(session, &buffer, &offer);
    // An editor shows nothing for an empty range.
    if range.start == range.end {
        range = session.features.encoding.whole_line(&buffer.rope, range.start.line as usize);
        range.end = range.end.max(Position::new(range.start.line + u32::from(range.start == range.end), 0));
    }
    let mut hints = Vec::from_iter(hint(
        &buffer,
        range,
        "next-edit",
        format!("Next edit: {}", describe(&buffer, &offer)),
    ));
    let place = place_of(&buffer, &offer);
    if let Some(own) = session.workspace.buffers.get(&from.key).filter(|_| place != from) {
        let file = if own.key == buffer.key {
            "line ".to_owned()
        } else {
            session.workspace.name(&buffer.path) + ":"
        };
        let range = session.features.encoding.whole_line(&own.rope, from.line);
        hints.extend(hint(
            &own,
            range,
            "next-edit-elsewhere",
            format!("Next edit at {file}{}: {}", place.line + 1, describe(&buffer, &offer)),
        ));
    }
    hints
}

/// Returns the commands for the standing offer, if it or the hint that points to it is in these lines.
pub async fn commands_at(session: &Session, cursor: &Place, lines: RangeInclusive<usize>) -> Vec<Command> {
    let Some((buffer, offer)) = session.predictor.standing() else { return Vec::new() };
    let place = place_of(&buffer, &offer);
    let is_here = |place: &Place| place.key == cursor.key && lines.contains(&place.line);
    let command =
        |title: String, name: &str, arguments| Command::new(title, name.to_owned(), Some(arguments));
    if !is_here(&place) {
        let from = session.predictions.hinted_from.lock().clone().filter(is_here);
        let arguments = vec![json!(buffer.uri), json!(place.line + 1)];
        return Vec::from_iter(
            from.map(|_| command("Go to the next edit".to_owned(), names::OPEN, arguments)),
        );
    }
    let serial = vec![json!({ "offer": session.predictor.serial() })];
    let title = format!("Apply the next edit: {}", one_line(&describe(&buffer, &offer), MAX_TITLE_CHARS));
    let mut commands = vec![command(title, names::NEXT_EDIT, serial.clone())];
    let all = session.predictor.all_places().await.unwrap_or_default();
    let count = count_of(&all);
    if count > 1 {
        let files = if all.len() > 1 { format!(" in {} files", all.len()) } else { String::new() };
        commands.push(command(
            format!("Apply it to all {count} places{files}"),
            names::NEXT_EDIT_EVERYWHERE,
            serial,
        ));
    }
    commands.push(command("Dismiss the next edit".to_owned(), names::DISMISS_NEXT_EDIT, Vec::new()));
    commands
}

/// Applies the standing offer. If it may be out of the view of a user at `cursor`, this only goes there.
pub fn apply(session: &Arc<Session>, cursor: Option<Place>, named: Option<u64>) -> Result<(), String> {
    let (buffer, offer) = standing(session, named)?;
    let place = place_of(&buffer, &offer);
    // Going there keeps the cursor near the offer after this one.
    if cursor.as_ref().is_some_and(|cursor| *cursor != place) {
        session.send(ViewRequest::GoTo(place.clone()));
    }
    if cursor.is_none_or(|cursor| is_in_view(&place, &cursor)) {
        send(session, vec![Offers { buffer, offers: vec![offer] }], false);
    }
    Ok(())
}

/// Applies the standing offer's rule everywhere.
pub async fn apply_everywhere(session: &Arc<Session>, named: Option<u64>) -> Result<(), String> {
    standing(session, named)?;
    let all = session.predictor.all_places().await.map_err(|error| error.to_string())?;
    if all.is_empty() {
        return apply(session, None, named);
    }
    session.predictor.note_applied_everywhere();
    send(session, all, true);
    Ok(())
}

/// Returns the standing offer. A code action has named the one that it was made for.
fn standing(session: &Session, named: Option<u64>) -> Result<(BufferView, Offer), String> {
    let standing = session
        .predictor
        .standing()
        .filter(|_| named.is_none_or(|named| named == session.predictor.serial()));
    standing.ok_or_else(|| if named.is_some() { OUTDATED } else { NO_OFFER }.to_owned())
}

pub fn dismiss(session: &Session) {
    session.predictor.refuse();
    withdraw_hint(session);
}

pub fn toggle(session: &Session) {
    let is_off = session.predictor.toggle();
    withdraw_hint(session);
    let state = if is_off { "off until you toggle them again" } else { "on" };
    session.say(Level::Info, format!("Ghost text and next edits are {state}"));
}

/// Sends the edits from a task, because a handler must not wait for the editor. They are the user's own, and so
/// they are not marked for review.
fn send(session: &Arc<Session>, all: Vec<Offers>, tells_count: bool) {
    let session = session.clone();
    tokio::spawn(async move {
        let editor = LspEditor { peer: session.peer.clone(), features: session.features };
        let mut applied = 0;
        for Offers { buffer, offers } in all {
            let changes: Vec<Change> =
                offers.into_iter().map(|offer| Change { range: offer.range, text: offer.text }).collect();
            match editor.edit(&buffer, &changes).await {
                EditAnswer::Accepted => applied += changes.len(),
                EditAnswer::Refused(reason) => {
                    let name = session.workspace.name(&buffer.path);
                    let done = counted(applied, "place");
                    return session.say(
                        Level::Warning,
                        format!("The editor did not change {name}: {reason}. {done} changed"),
                    );
                }
            }
        }
        if tells_count {
            session.say(Level::Info, format!("Changed {}", counted(applied, "place")));
        }
    });
}

fn count_of(all: &[Offers]) -> usize {
    all.iter().map(|in_buffer| in_buffer.offers.len()).sum()
}

fn range_of(session: &Session, buffer: &BufferView, offer: &Offer) -> Range {
    let position = |offset| session.features.encoding.position_of(&buffer.rope, offset);
    Range::new(position(offer.range.start), position(offer.range.end))
}

fn place_of(buffer: &BufferView, offer: &Offer) -> Place {
    Place { key: buffer.key.clone(), line: buffer.rope.byte_to_line(offer.range.start) }
}

fn is_in_view(place: &Place, cursor: &Place) -> bool {
    place.key == cursor.key && place.line.abs_diff(cursor.line) <= LINES_IN_VIEW
}

/// Words the whole change. One that only adds is shown with the rest of its lines, which tell where it goes.
fn describe(buffer: &BufferView, offer: &Offer) -> String {
    let rope = &buffer.rope;
    let text_of = |start: usize, end: usize| rope.byte_slice(start..end).to_string();
    let old = text_of(offer.range.start, offer.range.end);
    let description = if offer.text.trim().is_empty() {
        format!("remove {}", old.trim())
    } else if old.trim().is_empty() {
        let before = text_of(rope.line_to_byte(rope.byte_to_line(offer.range.start)), offer.range.start);
        let after = text_of(offer.range.end, rope.line_to_byte(rope.byte_to_line(offer.range.end) + 1));
        format!("{before}{}{after}", offer.text).trim().to_owned()
    } else {
        format!("{} → {}", old.trim(), offer.text.trim())
    };
    printable(&description.replace("\r\n", "\n"))
}
