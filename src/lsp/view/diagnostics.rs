//! This module publishes the view state as diagnostics, which are the one way to show text that every editor has.

use std::collections::HashMap;

use tower_lsp::lsp_types::notification::PublishDiagnostics;
use tower_lsp::lsp_types::{
    Diagnostic, DiagnosticSeverity, NumberOrString, Position, PublishDiagnosticsParams, Range, Url,
};

use crate::api::text::counted;
use crate::api::{Level, Location};
use crate::lsp::names::{DIAGNOSTIC_SOURCE, FINDING_SOURCE};
use crate::lsp::predictions::next_edit;
use crate::lsp::session::Session;
use crate::lsp::state::findings::Finding;
use crate::lsp::state::place::Place;
use crate::lsp::state::view_state::ViewState;
use crate::lsp::{marks, uris};
use crate::workspace::BufferView;

const MAX_DETAIL_LINES: usize = 200;
/// An excerpt of long lines is cut as if they had this length.
const BYTES_PER_LINE: usize = 400;

type ByFile = HashMap<Url, Vec<Diagnostic>>;

#[derive(Default)]
pub struct Diagnostics {
    published: ByFile,
}

impl Diagnostics {
    pub async fn publish(&mut self, session: &Session) {
        let mut wanted = draw(&session.view_state.borrow(), session);
        for uri in self.published.keys() {
            wanted.entry(uri.clone()).or_default();
        }
        for (uri, diagnostics) in &wanted {
            if self.published.get(uri) != Some(diagnostics) {
                let params = PublishDiagnosticsParams::new(uri.clone(), diagnostics.clone(), None);
                session.peer.notify::<PublishDiagnostics>(params).await;
            }
        }
        wanted.retain(|_, diagnostics| !diagnostics.is_empty());
        self.published = wanted;
    }
}

/// Returns the first `most` lines of a diff or command, and a line that says how to see the rest.
pub fn excerpt(detail: &str, most: usize) -> String {
    let by_lines = detail.match_indices('\n').nth(most - 1).map_or(detail.len(), |(end, _)| end);
    let end = detail.floor_char_boundary(by_lines.min(most * BYTES_PER_LINE));
    match detail[end..].trim_start_matches('\n').lines().count() {
        0 => detail.to_owned(),
        more => format!("{}\n… and {}: choose Review", &detail[..end], counted(more, "more line")),
    }
}

fn draw(view_state: &ViewState, session: &Session) -> ByFile {
    let mut by_file = ByFile::new();
    for finding in
        view_state.findings.iter().filter(|finding| finding.still_stands(&session.workspace.buffers))
    {
        if let Some((uri, diagnostic)) = of_finding(finding, session) {
            by_file.entry(uri).or_default().push(diagnostic);
        }
    }
    if session.features.has_own_ui {
        return by_file;
    }
    for (uri, hint) in next_edit::hints(session) {
        by_file.entry(uri).or_default().push(hint);
    }
    let mut add = |place: &Place, code: &str, severity: DiagnosticSeverity, message: String| {
        let Some((uri, range)) = locate(place, session) else { return };
        let code = Some(NumberOrString::String(code.to_owned()));
        by_file.entry(uri).or_default().push(Diagnostic::new(
            range,
            Some(severity),
            code,
            Some(DIAGNOSTIC_SOURCE.to_owned()),
            message,
            None,
            None,
        ));
    };
    for pending in &view_state.approvals {
        let question = &pending.approval.question;
        let message = excerpt(&format!("{}{}", question.opening(), question.full_text()), MAX_DETAIL_LINES);
        for place in &pending.places {
            add(place, "approval", DiagnosticSeverity::WARNING, message.clone());
        }
        for (place, text) in pending.hunks_apart() {
            add(place, "hunk", DiagnosticSeverity::WARNING, excerpt(&text, MAX_DETAIL_LINES));
        }
    }
    if !view_state.warnings.is_empty()
        && let Some(place) = view_state.place_of_prompt(&session.workspace.buffers)
    {
        add(&place, "warning", DiagnosticSeverity::INFORMATION, view_state.warnings.join("\n"));
    }
    if let Some(note) = &view_state.note {
        let (code, severity) = if note.is_failure {
            ("failure", DiagnosticSeverity::ERROR)
        } else {
            ("answer", DiagnosticSeverity::HINT)
        };
        // Helix shows it only on the cursor's line, and the cursor is at the end of a selection.
        let line =
            note.place.line + if session.features.showing_ends_insert_mode { note.more_lines } else { 0 };
        add(&Place { line, ..note.place.clone() }, code, severity, note.text.clone());
    }
    for file in session.workspace.review.files() {
        let place =
            |line: usize| Place::of(&Location { path: file.path.clone(), line }, &session.workspace.buffers);
        if file.needs_reload {
            add(
                &place(0),
                "change",
                DiagnosticSeverity::HINT,
                "Changed on disk: reload it to review".to_owned(),
            );
            continue;
        }
        for hunk in &file.hunks {
            add(&place(hunk.lines.start), "change", DiagnosticSeverity::HINT, marks::describe(hunk));
        }
    }
    by_file
}

fn of_finding(finding: &Finding, session: &Session) -> Option<(Url, Diagnostic)> {
    let (uri, range) = locate(&finding.place, session)?;
    let severity = match finding.level {
        Level::Error => DiagnosticSeverity::ERROR,
        Level::Warning => DiagnosticSeverity::WARNING,
        Level::Info => DiagnosticSeverity::INFORMATION,
    };
    let source = Some(FINDING_SOURCE.to_owned());
    Some((uri, Diagnostic::new(range, Some(severity), None, source, finding.text.clone(), None, None)))
}

pub fn uri_at(place: &Place, session: &Session) -> Option<Url> {
    match session.workspace.buffers.get(&place.key) {
        Some(buffer) => buffer.uri.parse().ok(),
        None => uris::uri_of(&session.workspace.roots.as_given(&place.key)),
    }
}

fn locate(place: &Place, session: &Session) -> Option<(Url, Range)> {
    let start = Position::new(place.line as u32, 0);
    let whole_line = |buffer: BufferView| {
        let mut range = session.features.encoding.whole_line(&buffer.rope, place.line);
        // An editor shows no text for an empty range, so a blank line's range takes in its line break.
        if range.start == range.end && place.line + 1 < buffer.rope.len_lines() {
            range.end = Position::new(range.start.line + 1, 0);
        }
        range
    };
    Some((
        uri_at(place, session)?,
        session.workspace.buffers.get(&place.key).map_or(Range::new(start, start), whole_line),
    ))
}
