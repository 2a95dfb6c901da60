//! Turning a model's `old_string` and `new_string`, or its whole new file, into a patch.

use std::sync::Arc;

use super::lines;
use super::patch::{Change, Patch};

#[derive(Debug)]
pub struct Replacement {
    pub patch: Patch,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("old_string is not in the file. Read the file again and copy the passage exactly.")]
    NotFound,
    #[error("old_string occurs at lines {0:?}. Include more of the lines around it, or set replace_all.")]
    Ambiguous(Vec<usize>),
}

pub fn replace(base: Arc<str>, old: &str, new: &str, all: bool) -> Result<Replacement, Refusal> {
    let spellings = [old.to_owned(), lines::with_endings(old, "\n"), lines::with_endings(old, "\r\n")];
    let old = spellings.iter().find(|old| base.contains(old.as_str())).ok_or(Refusal::NotFound)?;
    let starts: Vec<usize> = base.match_indices(old.as_str()).map(|(start, _)| start).collect();
    if starts.len() > 1 && !all {
        return Err(Refusal::Ambiguous(
            starts.iter().map(|&start| base[..start].matches('\n').count() + 1).collect(),
        ));
    }
    let change = |start: usize| Change {
        range: start..start + old.len(),
        text: lines::with_endings(new, lines::ending_near(&base, start)),
    };
    let changes: Vec<Change> = starts.into_iter().map(change).collect();
    Ok(Replacement { patch: Patch::from_changes(base, &changes) })
}

/// A patch that gives the file this content, in the file's own line endings.
pub fn rewrite(base: Arc<str>, content: &str) -> Patch {
    let result = if base.contains('\n') {
        lines::with_endings(content, lines::ending_near(&base, 0))
    } else {
        content.to_owned()
    };
    Patch::between(base, &result)
}
