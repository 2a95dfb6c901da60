//! Code lenses offer a pending approval's answers, above its edit and above each of its hunks, and the review of
//! each marked change.

use std::path::Path;

use tower_lsp::lsp_types::{CodeLens, Command, Position, Range};

use super::session::Session;
use super::state::place::Place;
use super::state::view_state::ViewState;
use super::{marks, names};
use crate::api::{Choice, Verdict};

pub fn list(session: &Session, key: &Path) -> Vec<CodeLens> {
    let mut lenses = for_approvals(&session.view_state.borrow(), key, session.features.has_own_ui);
    lenses.extend(marks::lenses(session, key).into_iter().map(|(line, command)| lens(line, command)));
    lenses
}

fn lens(line: usize, command: Command) -> CodeLens {
    let at = Position::new(line as u32, 0);
    CodeLens { range: Range::new(at, at), command: Some(command), data: None }
}

fn for_approvals(view_state: &ViewState, key: &Path, has_own_ui: bool) -> Vec<CodeLens> {
    let mut lenses = Vec::new();
    let mut add = |place: &Place, title: String, (command, arguments): (&str, _)| {
        if place.key == key {
            lenses.push(lens(place.line, Command::new(title, command.to_owned(), Some(arguments))));
        }
    };
    for pending in &view_state.approvals {
        let id = pending.approval.id;
        let question = &pending.approval.question;
        // Only an edit gets lenses, because a lens has no room for all of a command.
        if question.at.is_none() {
            continue;
        }
        let Some(place) = pending.places.last() else { continue };
        // The title comes first, so that no lens is answered without knowing what it is about.
        add(place, format!("emend: {}", question.title), (names::REVIEW, vec![id.into()]));
        // The line has little room, and a client of our own has the other choices in its chat.
        let is_usual = |choice: &&Choice| {
            !has_own_ui || matches!(choice.verdict, Verdict::Allow | Verdict::Reject { .. })
        };
        for choice in question.choices.iter().filter(is_usual) {
            let title = if choice.verdict == Verdict::AllowAlways { &choice.sentence } else { &choice.label };
            add(place, title.to_owned(), names::for_verdict(id, &choice.verdict));
        }
        for (index, place) in pending.hunk_places.iter().enumerate() {
            for (verb, is_allowed) in [("Allow", true), ("Reject", false)] {
                let verdict = Verdict::Hunk { index, is_allowed, reason: None };
                add(place, format!("{verb} hunk {}", index + 1), names::for_verdict(id, &verdict));
            }
        }
    }
    lenses
}
