//! This module reads the findings out of the answer to `/review`.

use super::Run;
use crate::api::text::one_line;
use crate::api::{Event, Level, ReviewFinding};
use crate::context::citations;
use crate::sys::blocking;
use crate::workspace::Workspace;

const MAX_FINDINGS: usize = 100;
const MAX_FINDING_CHARS: usize = 2_000;

impl Run {
    pub(super) async fn report_findings(&self, answer: &str) {
        if self.is_review {
            let (answer, workspace) = (answer.to_owned(), self.conversation.workspace.clone());
            let findings = blocking::run(move || findings_in(&answer, &workspace)).await;
            self.conversation.emit(Event::Findings(findings)).await;
        }
    }
}

/// A finding is a list item or a paragraph whose first line cites a place. This function blocks.
fn findings_in(answer: &str, workspace: &Workspace) -> Vec<ReviewFinding> {
    let lines: Vec<&str> = answer.lines().collect();
    let is_marker = |character: char| character.is_ascii_digit() || "-*+.)#".contains(character);
    let continues = |line: &str| {
        !line.trim().is_empty()
            && !line.split(' ').next().is_some_and(|word| !word.is_empty() && word.chars().all(is_marker))
    };
    let is_cited =
        |line: &str| citations::find(line, workspace).first().is_some_and(|cited| cited.range.start < 4);
    let mut findings = Vec::new();
    for item in lines.chunk_by(|line, next| {
        !line.trim().is_empty() && continues(next) && (next.starts_with(' ') || !is_cited(next))
    }) {
        let Some(cited) = citations::find(item[0], workspace).into_iter().find(|cited| cited.has_line) else {
            continue;
        };
        let before = item[0][..cited.range.start].trim_start_matches(is_marker);
        // What stands before the place is kept only if it has words, as in "Error in a.py:3".
        let start = if before.contains(char::is_alphabetic) { before } else { "" };
        let rest = if start.is_empty() { &item[0][cited.range.end..] } else { &item[0][cited.range.start..] };
        let text = format!("{start}{rest} {}", item[1..].join(" "));
        let (level, text) =
            split_level(text.trim_start_matches(|character: char| " *`:-–—)]".contains(character)));
        if !text.trim().is_empty() && workspace.contains(&cited.at.path) {
            findings.push(ReviewFinding { at: cited.at, level, text: one_line(text, MAX_FINDING_CHARS) });
        }
    }
    findings.truncate(MAX_FINDINGS);
    findings
}

fn split_level(text: &str) -> (Level, &str) {
    let (word, rest) = text.split_once(':').unwrap_or_default();
    let rest = rest.trim_start_matches('*');
    match &*word.trim_matches('*').to_lowercase() {
        "error" => (Level::Error, rest),
        "warning" => (Level::Warning, rest),
        "note" => (Level::Info, rest),
        _ => (Level::Warning, text),
    }
}
