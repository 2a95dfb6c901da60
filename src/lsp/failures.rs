//! This module picks the lines of a failed command's output that are shown unasked.

use crate::api::text::{printable, shorten};
use crate::api::{CallResult, CallStatus};

const SHOWN_LINES: usize = 8;
const MAX_LINE_CHARS: usize = 200;
const SIGNS: &[&str] = &["error", "fail", "panic", "assert", "exception", "fatal"];

/// Returns the first lines that tell of a failure or cite a line of a file, or with none of those the last lines.
pub fn of(status: &CallStatus, result: &CallResult) -> Option<String> {
    if !result.is_printed || !matches!(status, CallStatus::Failed(_)) {
        return None;
    }
    // The first line has the exit code, and those in brackets are emend's notes for the model.
    let is_output = |line: &&str| {
        !line.trim().is_empty() && *line != "(no output)" && !(line.starts_with('[') && line.ends_with(".]"))
    };
    let lines: Vec<&str> = result.text.lines().skip(1).filter(is_output).collect();
    let mut shown: Vec<&str> =
        lines.iter().copied().filter(|line| tells_of_failure(line)).take(SHOWN_LINES).collect();
    if shown.is_empty() || lines.len() <= SHOWN_LINES {
        shown = lines[lines.len().saturating_sub(SHOWN_LINES)..].to_vec();
    }
    let shown: Vec<String> = shown.iter().map(|line| printable(&shorten(line, MAX_LINE_CHARS))).collect();
    (!shown.is_empty()).then(|| shown.join("\n"))
}

fn tells_of_failure(line: &str) -> bool {
    let cites_line = |word: &str| {
        word.split_once(':').is_some_and(|(file, rest)| {
            file.contains('.') && rest.starts_with(|first: char| first.is_ascii_digit())
        })
    };
    let line = line.to_lowercase();
    !line.ends_with("ok")
        && (SIGNS.iter().any(|sign| line.contains(sign)) || line.split_whitespace().any(cites_line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_are_found_above_other_output() {
        let shown = |text: String| {
            let result = CallResult { text, is_printed: true, is_denied: false, details: Default::default() };
            of(&CallStatus::Failed(String::new()), &result)
        };
        let filler = "more\n".repeat(30);
        assert_eq!(
            shown(format!("Exit code: 1\ntest errors ... ok\na.py:2: bad\nFAILED\n{filler}")).unwrap(),
            "a.py:2: bad\nFAILED"
        );
        assert_eq!(shown(format!("Exit code: 1\n{filler}")).unwrap().lines().count(), SHOWN_LINES);
        assert_eq!(shown("Exit code: 1\n(no output)".to_owned()), None);
    }
}
