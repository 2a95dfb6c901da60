//! The three-way merge within one line, token by token.

use super::fold::{self, Token};
use crate::edits::diff::differences;

/// Where a token of the new copy came from in the old.
#[derive(Clone, Copy, Default)]
struct Origin {
    /// The index of the old token that the new one keeps.
    token: Option<usize>,
    /// The index of the old token whose gap the new one has.
    gap: Option<usize>,
}

/// Returns the file's line with those tokens and gaps changed that differ between the copies.
pub fn merge_line(old: &str, new: &str, file: &str) -> String {
    if old == new {
        return file.to_owned();
    }
    if old == file {
        return new.to_owned();
    }
    let [old, new, file] = [old, new, file].map(|line| fold::tokens(line).collect::<Vec<_>>());
    merge_tokens(&old, &new, &file)
}

/// Works like `merge_line`. `file` has a token for each of `old`.
pub fn merge_tokens<'a>(old: &[Token<'a>], new: &[Token<'a>], file: &[Token<'a>]) -> String {
    let mut line = String::new();
    let mut last_kept = None;
    for (token, origin) in new.iter().zip(origins(old, new)) {
        let text = origin.token.and_then(|at| file.get(at)).map_or(token.text, |real| real.text);
        // Between new neighbours, a gap that comes or goes could fuse or split a word or operator.
        let were_neighbours = last_kept.zip(origin.token).is_some_and(|(last, this)| last + 1 == this);
        let is_free = !line.is_empty() && (were_neighbours || !fold::run_together(&line, text));
        let gaps = origin.gap.filter(|_| is_free).and_then(|at| old.get(at).zip(file.get(at)));
        let gap = gaps.filter(|(copy, _)| copy.gap == token.gap).map_or(token.gap, |(_, real)| real.gap);
        line.extend([gap, text]);
        last_kept = origin.token;
    }
    line
}

/// Returns `new` in the file's characters, if it is a piece that was split off from the line.
pub fn piece_of_line(old: &str, new: &str, file: &str) -> Option<String> {
    const FEWEST_TOKENS: usize = 3;
    let start = old.find(new).filter(|_| new.len() < old.len())?;
    let [before, new, old, file] =
        [&old[..start], new, old, file].map(|line| fold::tokens(line).collect::<Vec<_>>());
    let is_whole =
        old.get(before.len()..)?.iter().zip(&new).filter(|(a, b)| a.text == b.text).count() == new.len();
    if !is_whole || new.len() < FEWEST_TOKENS || old.len() != file.len() {
        return None;
    }
    let mut piece = String::new();
    for (at, token) in file.get(before.len()..)?.iter().take(new.len()).enumerate() {
        if at > 0 {
            piece.push_str(token.gap);
        }
        piece.push_str(token.text);
    }
    Some(piece)
}

fn origins<'a>(old: &[Token<'a>], new: &[Token<'a>]) -> Vec<Origin> {
    let [old_texts, new_texts] =
        [old, new].map(|line| line.iter().map(|token| token.text).collect::<Vec<_>>());
    let kept = |at: usize| Origin { token: Some(at), gap: Some(at) };
    let changes = differences(&old_texts, &new_texts);

    let mut origins = Vec::with_capacity(new.len());
    let mut next_old = 0;
    for change in &changes {
        origins.extend((next_old..change.old.start).map(kept));
        origins.resize(change.new.end, Origin::default());
        next_old = change.old.end;
    }
    origins.extend((next_old..old.len()).map(kept));

    for change in changes.iter().filter(|change| !change.new.is_empty()) {
        let first = new[change.new.start];
        let attaches_to_left = first.gap.is_empty()
            && (first.text.starts_with(['.', ',', ';', '(', '[', '?'])
                || new[..change.new.start]
                    .last()
                    .is_some_and(|left| fold::run_together(left.text, first.text)));
        // An insertion splits one gap in two, and only one half can stay as it was.
        if !change.old.is_empty() || !attaches_to_left {
            origins[change.new.start].gap = Some(change.old.start);
            if let Some(next) = origins.get_mut(change.new.end).filter(|_| change.old.is_empty()) {
                next.gap = None;
            }
        }
    }
    origins
}
