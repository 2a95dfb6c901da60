//! The diagnostics that a request for code actions is about.

use std::path::Path;

use tower_lsp::lsp_types::{Diagnostic, Position, Range};

use crate::api;
use crate::lsp::names::{DIAGNOSTIC_SOURCE, FINDING_SOURCE};
use crate::lsp::positions;
use crate::lsp::session::Session;
use crate::lsp::state::view_state::Reported;
use crate::workspace::BufferView;

/// Adds the review's findings on these lines, as not every editor sends back a server's own diagnostics.
pub fn with_findings(
    session: &Session,
    key: &Path,
    range: Range,
    mut diagnostics: Vec<Diagnostic>,
) -> Vec<Diagnostic> {
    diagnostics.retain(|found| found.source.as_deref() != Some(FINDING_SOURCE));
    let lines = positions::lines_of(range);
    for finding in &session.view_state.borrow().findings {
        let place = &finding.place;
        if place.key == key && lines.contains(&place.line) && finding.still_stands(&session.workspace.buffers)
        {
            let at = Position::new(place.line as u32, 0);
            let source = Some(FINDING_SOURCE.to_owned());
            diagnostics.push(Diagnostic::new(
                Range::new(at, at),
                None,
                None,
                source,
                finding.text.clone(),
                None,
                None,
            ));
        }
    }
    diagnostics
}

pub fn reported(buffer: &BufferView, diagnostics: &[Diagnostic]) -> Reported {
    let problems = diagnostics.iter().filter(|found| found.source.as_deref() != Some(DIAGNOSTIC_SOURCE));
    let problem = |found: &Diagnostic| api::Diagnostic {
        line: found.range.start.line as usize,
        source: found.source.clone(),
        message: found.message.clone(),
    };
    Reported {
        key: buffer.key.clone(),
        version: buffer.version,
        diagnostics: problems.map(problem).collect(),
    }
}
