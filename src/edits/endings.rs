//! This module gives changed lines the endings that the file has there, so that a model never needs to know them.

use std::sync::Arc;

use super::lines;
use super::patch::Patch;

impl Patch {
    /// Takes a patch for `base` with its endings made `\n`, and makes it a patch for `base` itself.
    /// A line ends as the line that it replaces or follows does.
    pub(super) fn with_endings_of(mut self, base: Arc<str>) -> Self {
        if base.len() != self.base.len() {
            let original = lines::split(&base);
            let last_ended = original.iter().rposition(|line| line.ends_with('\n')).unwrap_or(0);
            for hunk in &mut self.hunks {
                let ending = |at: usize| {
                    let neighbour = (hunk.lines.start + at).min(hunk.lines.end.saturating_sub(1));
                    lines::ending(original[neighbour.min(last_ended)])
                };
                let mut text = String::with_capacity(hunk.text.len());
                for (at, line) in hunk.text.split_inclusive('\n').enumerate() {
                    match line.strip_suffix('\n') {
                        Some(content) => {
                            text.push_str(content);
                            text.push_str(ending(at));
                        }
                        None => text.push_str(line),
                    }
                }
                hunk.text = text;
            }
        }
        Self { base, ..self }
    }
}
