//! This module turns a patch into the smallest changes that an editor will apply faithfully.

use super::lines;
use super::patch::{Change, Patch};

/// What an editor does to the text that it is sent.
#[derive(Clone, Copy, Debug, Default)]
pub struct BufferRules {
    /// Inserted lines get the buffer's one kind of ending.
    pub one_kind_of_ending: bool,
    /// The final newline is a setting of the buffer, and no part of its text.
    pub implied_final_newline: bool,
}

impl Patch {
    /// Returns changes that are in order, neither overlap nor touch, and split no character or `\r\n`.
    /// Small changes leave cursors, marks and folds where they were.
    pub fn minimal_changes(&self, rules: BufferRules) -> Vec<Change> {
        let base = &*self.base;
        let mut changes = merged(self.whole_line_changes());
        if rules.one_kind_of_ending {
            let all_crlf = base.contains('\n') && base.matches('\n').count() == base.matches("\r\n").count();
            for change in &mut changes {
                change.text = with_buffer_endings(&base[change.range.clone()], &change.text, all_crlf);
            }
        }
        if let Some(last) =
            changes.last_mut().filter(|last| rules.implied_final_newline && last.range.end == base.len())
        {
            keep_final_newline(base, last);
        }
        let pieces = changes.into_iter().flat_map(|change| line_by_line(base, change));
        merged(pieces.filter_map(|change| trimmed(base, change)))
    }
}

/// Returns `new` with the buffer's kind of line ending. In a buffer of mixed endings the `\r` is text, and stays on
/// the lines that are only altered.
fn with_buffer_endings(old: &str, new: &str, all_crlf: bool) -> String {
    let same_endings =
        lines::split(old).into_iter().map(lines::ending).eq(lines::split(new).into_iter().map(lines::ending));
    if same_endings { new.to_owned() } else { lines::with_endings(new, if all_crlf { "\r\n" } else { "\n" }) }
}

/// Rewrites a change at the very end so that it leaves the last line's ending alone.
fn keep_final_newline(base: &str, change: &mut Change) {
    if base.is_empty() {
        return;
    }
    let last_end = lines::content(base).len();
    let body = lines::content(&change.text);
    *change = if change.range.is_empty() {
        let ending = lines::ending(base);
        let text = if ending.is_empty() { body.to_owned() } else { format!("{ending}{body}") };
        Change { range: last_end..last_end, text }
    } else if change.text.is_empty() {
        Change { range: lines::content(&base[..change.range.start]).len()..last_end, text: String::new() }
    } else {
        Change { range: change.range.start..last_end, text: body.to_owned() }
    };
}

fn line_by_line(base: &str, change: Change) -> Vec<Change> {
    let old = lines::split(&base[change.range.clone()]);
    let new = lines::split(&change.text);
    if old.len() != new.len() {
        return vec![change];
    }
    let mut end = change.range.start;
    let pair = |(old, new): (&str, &str)| {
        end += old.len();
        Change { range: end - old.len()..end, text: new.to_owned() }
    };
    old.into_iter().zip(new).map(pair).collect()
}

fn trimmed(base: &str, change: Change) -> Option<Change> {
    let old = &base[change.range.clone()];
    let new = change.text.as_str();
    let can_cut = |text: &str, at: usize| {
        text.is_char_boundary(at) && !(text[..at].ends_with('\r') && text[at..].starts_with('\n'))
    };

    let mut head = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    while !(can_cut(old, head) && can_cut(new, head)) {
        head -= 1;
    }
    let old = &old[head..];
    let new = &new[head..];
    let mut tail = old.bytes().rev().zip(new.bytes().rev()).take_while(|(a, b)| a == b).count();
    while !(can_cut(old, old.len() - tail) && can_cut(new, new.len() - tail)) {
        tail -= 1;
    }
    (old != new).then(|| Change {
        range: change.range.start + head..change.range.end - tail,
        text: new[..new.len() - tail].to_owned(),
    })
}

fn merged(changes: impl IntoIterator<Item = Change>) -> Vec<Change> {
    let mut merged: Vec<Change> = Vec::new();
    for change in changes {
        match merged.last_mut() {
            Some(last) if last.range.end == change.range.start => {
                last.range.end = change.range.end;
                last.text.push_str(&change.text);
            }
            _ => merged.push(change),
        }
    }
    merged
}

#[cfg(test)]
mod tests {
    use super::*;

    const NEOVIM: BufferRules = BufferRules { one_kind_of_ending: true, implied_final_newline: true };

    fn check(rules: BufferRules, base: &str, result: &str, expected: &[(std::ops::Range<usize>, &str)]) {
        let changes = Patch::between(base.into(), result).minimal_changes(rules);
        let found: Vec<_> =
            changes.iter().map(|change| (change.range.clone(), change.text.as_str())).collect();
        assert_eq!(found, expected);
    }

    #[test]
    fn only_the_differing_characters_are_sent() {
        check(BufferRules::default(), "a + b\nc + d\n", "a * b\nc * d\n", &[(2..3, "*"), (8..9, "*")]);
        check(BufferRules::default(), "é\n", "è\n", &[(0..2, "è")]);
        check(BufferRules::default(), "a\r\n", "a\n", &[(1..3, "\n")]);
    }

    #[test]
    fn an_implied_final_newline_is_never_touched() {
        check(NEOVIM, "a\n", "a\nb\n", &[(1..1, "\nb")]);
        check(NEOVIM, "a\r\nb\r\n", "a\r\n", &[(1..4, "")]);
        check(NEOVIM, "a", "a\nb\n", &[(1..1, "\nb")]);
        check(NEOVIM, "a\n", "a", &[]);
    }
}
