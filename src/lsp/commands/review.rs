//! This module reads the arguments of the commands that review marked changes.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use serde_json::Value;
use tower_lsp::lsp_types::Range;

use super::arguments::number;
use super::prompt::place_and_focus;
use crate::api::{Command, HunkKind, Location, ReviewTarget};
use crate::lsp::positions;
use crate::lsp::session::Session;
use crate::lsp::state::place::Place;
use crate::lsp::state::request::ViewRequest;

const USAGE: &str = "Name the changes by a hunk's id, a file, a file and a line, {uri, range}, or \"all\"";

pub async fn target(session: &Session, arguments: &[Value]) -> Result<ReviewTarget, String> {
    let (file, lines) = match arguments {
        [] | [Value::Null] => return Ok(ReviewTarget::All),
        [Value::String(word)] if word == "all" => return Ok(ReviewTarget::All),
        [Value::Number(id)] => return id.as_u64().map(ReviewTarget::Hunk).ok_or_else(|| USAGE.to_owned()),
        [Value::String(file)] => (file.as_str(), None),
        [Value::String(file), line] => {
            let line = (number(line).ok_or(USAGE)? as usize).saturating_sub(1);
            (file.as_str(), Some(line..=line))
        }
        [object @ Value::Object(_)] => {
            let range: Option<Range> = serde_json::from_value(object["range"].clone()).map_err(|_| USAGE)?;
            (object["uri"].as_str().ok_or(USAGE)?, range.map(positions::lines_of))
        }
        _ => return Err(USAGE.to_owned()),
    };
    let path = place_and_focus(session, file, None).await.1.ok_or("That buffer is no file of yours")?.path;
    Ok(match lines {
        Some(lines) => ReviewTarget::Lines(path, lines),
        None => ReviewTarget::File(path),
    })
}

/// The text comes last. With nothing before it, the comment is on the change where the user last was.
pub async fn comment(session: &Session, arguments: &[Value]) -> Result<(), String> {
    let (text, rest) = match arguments.split_last() {
        Some((Value::String(text), rest)) if !text.trim().is_empty() => (text.trim().to_owned(), rest),
        _ => return Err("To comment on the change at the cursor, prompt: /comment TEXT".to_owned()),
    };
    let target = match cursor(session) {
        Some((path, lines)) if rest.is_empty() => ReviewTarget::Lines(path, lines),
        _ => target(session, rest).await?,
    };
    session.command(Command::Comment(target, text));
    Ok(())
}

/// Goes to the next or the previous change from the given line, or else from where the user last was.
pub async fn go_to_change(session: &Session, arguments: &[Value], is_forward: bool) -> Result<(), String> {
    let from = match target(session, arguments).await? {
        ReviewTarget::Lines(path, lines) => Some((path, lines)),
        _ => cursor(session),
    };
    let from = from.map(|(path, lines)| (path, *lines.start()));
    let mut places: Vec<(PathBuf, usize)> = Vec::new();
    for file in session.workspace.review.files() {
        let last_line =
            session.workspace.buffers.at(&file.path).map(|buffer| positions::last_line(&buffer.rope));
        let hunks = file.hunks.iter().filter(|hunk| hunk.kind != HunkKind::Deleted);
        places.extend(
            hunks.map(|hunk| (file.path.clone(), hunk.lines.start.min(last_line.unwrap_or(usize::MAX)))),
        );
    }
    let found = if is_forward {
        places.iter().find(|&place| Some(place) > from.as_ref()).or(places.first())
    } else {
        places.iter().rfind(|&place| Some(place) < from.as_ref()).or(places.last())
    };
    let (path, line) = found.cloned().ok_or("There is no change to go to")?;
    let place = Place::of(&Location { path, line }, &session.workspace.buffers);
    session.track(|view_state| view_state.move_cursor(place.clone()));
    session.send(ViewRequest::GoTo(place));
    Ok(())
}

/// Goes to a file and a line.
pub async fn open(session: &Session, arguments: &[Value]) -> Result<(), String> {
    let ReviewTarget::Lines(path, lines) = target(session, arguments).await? else {
        return Err("emend.open takes a file and a line".to_owned());
    };
    session.send(ViewRequest::GoTo(Place::of(
        &Location { path, line: *lines.start() },
        &session.workspace.buffers,
    )));
    Ok(())
}

fn cursor(session: &Session) -> Option<(PathBuf, RangeInclusive<usize>)> {
    let Place { key, line } = session.view_state.borrow().cursor.clone()?;
    Some((session.workspace.buffers.get(&key).map_or(key, |buffer| buffer.path), line..=line))
}
