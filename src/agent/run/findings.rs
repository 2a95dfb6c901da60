//! This module reads the findings out of the answer to `/review`.

use std::sync::LazyLock;

use regex::Regex;

use super::Run;
use crate::api::text::{counted, one_line};
use crate::api::{Event, Level, Location, ReviewFinding};
use crate::context::citations;
use crate::sys::blocking;
use crate::workspace::Workspace;

const MAX_FINDINGS: usize = 100;
const MAX_FINDING_CHARS: usize = 2_000;

impl Run {
    pub(super) async fn report_findings(&self, answer: &str) {
        if self.is_review {
            let (answer, workspace) = (answer.to_owned(), self.conversation.workspace.clone());
            let (findings, unplaced) = blocking::run(move || findings_in(&answer, &workspace)).await;
            self.conversation.emit(Event::Findings(findings)).await;
            if unplaced > 0 {
                let line = format!(
                    "The answer has {} that could not be marked in a file",
                    counted(unplaced, "finding")
                );
                self.conversation.notify(Level::Warning, &line).await;
            }
        }
    }
}

/// A finding starts a line with its place, perhaps after a list's marker, and goes on in the indented lines below.
static FINDING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:[-*+#]+ |\d+[.)] )?[*`]*(?<path>[^:`*]{1,300}):(?<line>\d{1,9})(?:[-:]\d+)?[ *`:–—-]*(?<text>.*)").expect("the pattern is fixed")
});

/// Returns the findings, and how many more name no file of the project. This function blocks.
fn findings_in(answer: &str, workspace: &Workspace) -> (Vec<ReviewFinding>, usize) {
    let mut is_in_code = false;
    let mut lines: Vec<&str> = answer.lines().collect();
    lines.retain(|line| {
        let is_fence = line.trim_start().starts_with("```");
        is_in_code ^= is_fence;
        !is_in_code && !is_fence
    });
    let mut findings = Vec::new();
    let mut unplaced = 0;
    for item in lines.chunk_by(|_, next| next.starts_with(' ') && !next.trim_start().starts_with("- ")) {
        let Some(found) = FINDING.captures(item[0].trim_start()) else { continue };
        let text = format!("{} {}", &found["text"], item[1..].join(" "));
        let (level, text) = split_level(&text);
        let path =
            citations::file_named(found["path"].trim(), workspace).filter(|path| workspace.contains(path));
        match path.filter(|_| findings.len() < MAX_FINDINGS && !text.trim().is_empty()) {
            Some(path) => {
                let at =
                    Location { path, line: found["line"].parse::<usize>().unwrap_or(1).saturating_sub(1) };
                findings.push(ReviewFinding {
                    at,
                    level: level.unwrap_or(Level::Warning),
                    text: one_line(text, MAX_FINDING_CHARS),
                });
            }
            // A sentence may cite a line and be no finding.
            None => unplaced += usize::from(level.is_some()),
        }
    }
    (findings, unplaced)
}

fn split_level(text: &str) -> (Option<Level>, &str) {
    let (word, rest) = text.split_once(':').unwrap_or_default();
    let rest = rest.trim_start_matches('*');
    match &*word.trim_matches('*').to_lowercase() {
        "error" => (Some(Level::Error), rest),
        "warning" => (Some(Level::Warning), rest),
        "note" => (Some(Level::Info), rest),
        _ => (None, text),
    }
}
