//! Code lenses offer a pending approval's answers, above its edit and above each of its hunks.

use std::path::Path;

use tower_lsp::lsp_types::{CodeLens, Command, Position, Range};

use super::names;
use super::state::view_state::{Place, ViewState};
use crate::api::Verdict;

pub fn list(view_state: &ViewState, key: &Path) -> Vec<CodeLens> {
    let mut lenses = Vec::new();
    let mut add = |place: &Place, title: String, (command, arguments): (&str, _)| {
        if place.key == key {
            let at = Position::new(place.line as u32, 0);
            let command = Some(Command::new(title, command.to_owned(), Some(arguments)));
            lenses.push(CodeLens { range: Range::new(at, at), command, data: None });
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
        for choice in &question.choices {
            let title = if choice.verdict == Verdict::AllowAlways { &choice.sentence } else { &choice.label };
            add(place, title.to_owned(), names::for_verdict(id, &choice.verdict));
        }
        for (index, place) in pending.hunk_places.iter().enumerate() {
            for (verb, is_allowed) in [("Allow", true), ("Reject", false)] {
                let verdict = Verdict::Hunk { index, is_allowed };
                add(place, format!("{verb} hunk {}", index + 1), names::for_verdict(id, &verdict));
            }
        }
    }
    lenses
}
