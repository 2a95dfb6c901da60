//! This module reads answers to approvals from the arguments of `emend.approve` and `emend.reject`.

use std::path::Path;

use serde_json::Value;

use super::arguments::number;
use crate::api::{ApprovalId, Verdict};
use crate::lsp::names::IN_BUFFER;
use crate::lsp::names::{ALWAYS, APPROVE, EDITS, HUNK, PICK, SAVED, UNSAVED};
use crate::lsp::session::{NOT_PENDING, Session};
use crate::lsp::state::files::reviewed_in;
use crate::lsp::state::request::ViewRequest;

pub fn approve(session: &Session, arguments: &[Value]) -> Result<(), String> {
    let arguments = &for_shown(session, arguments)?;
    let (id, rest) = split_id(session, arguments)?;
    let verdict = match rest {
        [] => Verdict::Allow,
        [word, which] if word == PICK => {
            Verdict::Pick(index(which).ok_or("Answers count from 1")?)
        }
        [word] if word == ALWAYS => Verdict::AllowAlways,
        [word] if word == EDITS => Verdict::AllowEdits,
        [word] if word == UNSAVED || word == SAVED => Verdict::Run { on_unsaved_text: word == UNSAVED },
        _ => hunk_verdict(session, id, rest, true)?.ok_or_else(|| {
            format!("{APPROVE} takes an approval's id, then \"{ALWAYS}\", \"{EDITS}\", \"{UNSAVED}\", \"{SAVED}\", or \"{HUNK}\" or \"{PICK}\" and a number")
        })?,
    };
    if let Some(pending) = session.view_state.borrow().pending(id) {
        let question = &pending.approval.question;
        let is_offered = question.choices.iter().any(|choice| choice.verdict == verdict);
        match verdict {
            Verdict::Pick(_) if !question.is_question && !is_offered => {
                return Err("That approval has no answers to pick from".to_owned());
            }
            Verdict::AllowEdits if !is_offered => {
                return Err("That approval is not for a plain edit".to_owned());
            }
            _ => {}
        }
    }
    let is_bare = rest.len() == arguments.len();
    if let Some(pending) =
        session.view_state.borrow().pending(id).filter(|pending| is_bare && pending.is_too_new())
    {
        return Err(format!(
            "Not allowed, as it has only just appeared: {}",
            pending.approval.question.title
        ));
    }
    answer(session, id, verdict)
}

pub fn reject(session: &Session, arguments: &[Value]) -> Result<(), String> {
    let arguments = &for_shown(session, arguments)?;
    let (id, rest) = split_id(session, arguments)?;
    let reason = rest.first().and_then(Value::as_str).filter(|reason| !reason.trim().is_empty());
    let whole = Verdict::Reject { reason: reason.map(str::to_owned) };
    answer(session, id, hunk_verdict(session, id, rest, false)?.unwrap_or(whole))
}

/// Returns the arguments without the name of a buffer. A key that is pressed in a review answers that review or nothing.
fn for_shown(session: &Session, arguments: &[Value]) -> Result<Vec<Value>, String> {
    let [Value::String(word), Value::String(buffer), rest @ ..] = arguments else {
        return Ok(arguments.to_vec());
    };
    if word != IN_BUFFER {
        return Ok(arguments.to_vec());
    }
    let shown = reviewed_in(Path::new(buffer));
    session.track(|view_state| view_state.is_in_review = shown.is_some());
    let Some(shown) = shown else { return Ok(rest.to_vec()) };
    if let Some(pending) = session.view_state.borrow().pending(shown) {
        if pending.is_too_new() {
            return Err(format!(
                "Not answered, as it has only just appeared: {}",
                pending.approval.question.title
            ));
        }
        return Ok([&[shown.into()], rest].concat());
    }
    session.send(ViewRequest::Review(split_id(session, &[])?.0));
    Err("That one was settled. Here is what waits now".to_owned())
}

/// Returns the verdict on the hunk that the arguments name, or `None` if they name no hunk.
fn hunk_verdict(
    session: &Session,
    id: ApprovalId,
    rest: &[Value],
    is_allowed: bool,
) -> Result<Option<Verdict>, String> {
    let wanted = match rest {
        [word, wanted, ..] if word == HUNK => wanted,
        _ => return Ok(None),
    };
    let reason = rest
        .get(2)
        .and_then(Value::as_str)
        .filter(|reason| !is_allowed && !reason.trim().is_empty())
        .map(str::to_owned);
    let count = session.view_state.borrow().pending(id).map(|pending| pending.approval.question.hunks.len());
    match (index(wanted), count) {
        (Some(index), Some(count)) if index < count => Ok(Some(Verdict::Hunk { index, is_allowed, reason })),
        (Some(0), Some(0)) | (_, None) => {
            Ok(Some(if is_allowed { Verdict::Allow } else { Verdict::Reject { reason } }))
        }
        _ => Err(format!("That approval has no hunk {wanted}")),
    }
}

fn answer(session: &Session, id: ApprovalId, verdict: Verdict) -> Result<(), String> {
    if session.answer(id, verdict) { Ok(()) } else { Err(NOT_PENDING.to_owned()) }
}

/// Returns the id that the arguments start with, or else the oldest pending one, and the other arguments.
pub fn split_id<'a>(session: &Session, arguments: &'a [Value]) -> Result<(ApprovalId, &'a [Value]), String> {
    if let Some(id) = arguments.first().and_then(number) {
        return Ok((id, &arguments[1..]));
    }
    let oldest = session.view_state.borrow().approvals.first().map(|pending| pending.approval.id);
    Ok((oldest.ok_or("Nothing is waiting for approval")?, arguments))
}

/// Converts an argument that counts from 1 to an index that counts from 0.
fn index(value: &Value) -> Option<usize> {
    usize::try_from(number(value)?).ok()?.checked_sub(1)
}
