//! A small change in a very long line must not fill the screen. What such a line shares with its other side is left out
//! of a diff, and what differs never is.

use crate::api::text::shorten;

const LONG_LINE_BYTES: usize = 1_000;
const KEPT_BYTES: usize = 60;

pub fn abridged(diff: &str) -> String {
    if diff.lines().all(|line| line.len() <= LONG_LINE_BYTES) {
        return diff.to_owned();
    }
    let mut lines: Vec<String> = diff.lines().map(str::to_owned).collect();
    let mut removed = Vec::new();
    let mut paired = 0;
    for at in 0..lines.len() {
        match lines[at].bytes().next() {
            Some(b'-') => removed.push(at),
            Some(b'+') => {
                if let Some(&old) = removed.get(paired) {
                    (lines[old], lines[at]) = without_shared_ends(&lines[old], &lines[at]);
                }
                paired += 1;
            }
            Some(b'\\') => {}
            _ => {
                lines[at] = shorten(&lines[at], LONG_LINE_BYTES);
                removed.clear();
                paired = 0;
            }
        }
    }
    lines.join("\n") + "\n"
}

fn without_shared_ends(old: &str, new: &str) -> (String, String) {
    let (old_text, new_text) = (&old[1..], &new[1..]);
    let is_same = |(one, other): &(u8, u8)| one == other;
    let start = old_text.bytes().zip(new_text.bytes()).take_while(is_same).count();
    let rest = old_text.len().min(new_text.len()) - start;
    let end = old_text.bytes().rev().zip(new_text.bytes().rev()).take(rest).take_while(is_same).count();
    let cut = |line: &str| {
        if old.len().max(new.len()) <= LONG_LINE_BYTES {
            return line.to_owned();
        }
        let (sign, text) = line.split_at(1);
        let first = text.floor_char_boundary(start.saturating_sub(KEPT_BYTES));
        let last = text.ceil_char_boundary(text.len() - end.saturating_sub(KEPT_BYTES));
        let mark = |is_cut: bool| if is_cut { "…" } else { "" };
        format!("{sign}{}{}{}", mark(first > 0), &text[first..last], mark(last < text.len()))
    };
    (cut(old), cut(new))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_both_sides_share_is_left_out() {
        let filler = "é".repeat(5_000);
        let shown =
            abridged(&format!("@@\n {filler}\n-{filler}old{filler}\n+{filler}new{filler}\n+{filler}\n"));
        let lines: Vec<&str> = shown.lines().collect();
        let near = "é".repeat(30);
        assert_eq!(
            lines[2..],
            [format!("-…{near}old{near}…"), format!("+…{near}new{near}…"), format!("+{filler}")]
        );
        assert!(lines[1].ends_with('…'));
    }
}
