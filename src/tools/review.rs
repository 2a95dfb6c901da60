//! A review is what a person and the model are shown of a patch.

use std::path::Path;

use crate::api::text::one_line;
use crate::api::{Comparison, Hunk};
use crate::edits::Patch;
use crate::syntax::Language;

/// Only this many hunks are offered at once. The rest are offered as these are settled.
const MAX_HUNKS_OFFERED: usize = 40;
const MAX_SYNTAX_ERRORS: usize = 3;

#[derive(Clone)]
pub struct Review {
    pub texts: Comparison,
    /// The numbers of added and removed lines, such as `+2 -1`.
    pub size: String,
    pub diff: String,
    /// This list is empty unless the patch has several hunks.
    pub hunks: Vec<Hunk>,
    pub hunk_count: usize,
    pub warnings: Vec<String>,
    pub doubt: Option<String>,
}

impl Review {
    /// This function parses the file, so call it off the async thread.
    pub fn of(path: &Path, patch: &Patch) -> Self {
        let hunk_count = patch.sections().count();
        let hunk = |(at, section): (usize, Patch)| Hunk {
            title: format!("hunk {} of {hunk_count} ({})", at + 1, size_of(&section)),
            line: section.first_line(),
            diff: section.diff(),
        };
        let offered = if hunk_count > 1 { MAX_HUNKS_OFFERED } else { 0 };
        let errors = Language::of(path).map(|language| language.errors_added_by(patch)).unwrap_or_default();
        Self {
            texts: Comparison { before: patch.base().clone(), after: patch.result().into() },
            size: size_of(patch),
            diff: patch.diff(),
            hunks: patch.sections().take(offered).enumerate().map(hunk).collect(),
            hunk_count,
            warnings: errors
                .iter()
                .take(MAX_SYNTAX_ERRORS)
                .map(|error| format!("New syntax error at {error}"))
                .collect(),
            doubt: patch.placeholder().map(|line| {
                format!(
                    "`{}` looks like a placeholder, and the code that it stands for would be lost",
                    one_line(line, 80)
                )
            }),
        }
    }
}

fn size_of(patch: &Patch) -> String {
    match patch.size() {
        (added, 0) => format!("+{added}"),
        (added, removed) => format!("+{added} -{removed}"),
    }
}
