//! This module takes a patch back out of a text that the user has gone on working in.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use super::patch::{Hunk, Patch, smallest_anchor};
use super::{Drift, LineIds, TrackedText, diff, lines};

pub struct Reverted {
    /// The patch that does the reverting, which applies to the present text.
    pub patch: Patch,
    /// The lines of the present text, counted from 0, at which a hunk has been changed since and so stays.
    pub conflicts: Vec<usize>,
    /// The hunks that those conflicts are about.
    conflicting: Patch,
}

impl Reverted {
    /// Clears the conflicts if they are only about lines that were `taken_back` on purpose. The lines that those had
    /// replaced then count as taken back too, as an earlier edit may have written them.
    pub fn excuse(&mut self, taken_back: &mut HashSet<String>) {
        let Patch { base, hunks } = &self.conflicting;
        let has_lines = hunks.iter().all(|hunk| !hunk.text.is_empty());
        if !hunks.is_empty()
            && has_lines
            && self.conflicting.written_lines().all(|line| taken_back.contains(&line))
        {
            let base = lines::split(base);
            let replaced = hunks.iter().flat_map(|hunk| &base[hunk.lines.clone()]);
            taken_back.extend(replaced.map(|line| line.trim().to_owned()));
            self.conflicts.clear();
        }
    }
}

impl Patch {
    /// Reverts each hunk whose lines are as it left them, but for white space.
    pub fn reverted_in(&self, current: Arc<str>) -> Reverted {
        self.reverted_with_ids(&LineIds::default(), &TrackedText::untracked(current))
    }

    /// Works like `reverted_in`, given the ids that the lines had once this patch was applied.
    pub fn reverted_with_ids(&self, result_ids: &LineIds, current: &TrackedText) -> Reverted {
        let mut hunks: Vec<Hunk> = Vec::new();
        let mut conflicts = Vec::new();
        let mut conflicting = Self { base: self.base.clone(), hunks: Vec::new() };
        if current.text == self.base {
            return Reverted { patch: Self { base: current.text.clone(), hunks }, conflicts, conflicting };
        }
        let result = self.result();
        let since_result = Drift::with_ids(&result, result_ids, current);
        let since_base = Drift::new(&self.base, &current.text);
        let base = &since_base.old;
        for (hunk, lines) in self.hunks.iter().zip(self.lines_in_result()) {
            let moved = since_result.place_reversal(&lines, &base[hunk.lines.clone()].concat());
            let is_seen_intact =
                moved.is_some() && !lines.is_empty() && since_result.doubtful_span(&lines).is_none();
            // The editor's own undo may have been there first.
            if !is_seen_intact && since_base.spares(&hunk.lines) && !since_result.spares(&lines) {
                continue;
            }
            let is_already_undone = |moved: &Hunk| {
                let reach = lines.len() + hunk.lines.len() + 2;
                (lines.is_empty() || hunk.lines.is_empty())
                    && !since_result.spares(&(lines.start.saturating_sub(reach)..lines.end + reach))
                    && is_no_closer_to_original(base, &hunk.lines, &since_result.new, moved, reach)
            };
            let moved = moved.filter(|moved| !is_already_undone(moved));
            match moved.filter(|moved| hunks.last().is_none_or(|last| last.lines.end <= moved.lines.start)) {
                Some(moved) => hunks.push(moved),
                None => {
                    conflicts.push(since_result.line_now(lines.start));
                    conflicting.hunks.push(hunk.clone());
                }
            }
        }
        conflicts.dedup();
        Reverted { patch: Self { base: current.text.clone(), hunks }, conflicts, conflicting }
    }

    /// Returns the lines that the patch puts in, without the white space around them.
    pub fn written_lines(&self) -> impl Iterator<Item = String> {
        self.hunks.iter().flat_map(|hunk| hunk.text.lines()).map(|line| line.trim().to_owned())
    }

    /// Returns one patch for this and a later one, leaving out whatever else was typed between them. The result is
    /// `None` if that typing touched this patch's lines.
    pub fn followed_by(&self, result_ids: &LineIds, later: &Self, later_ids: &LineIds) -> Option<Self> {
        let between = TrackedText { text: later.base.clone(), ids: later_ids.clone() };
        let before = self.reverted_with_ids(result_ids, &between);
        before.conflicts.is_empty().then(|| Self::between(before.patch.result().into(), &later.result()))
    }

    /// Returns the patch that takes this one's result back to its base.
    pub fn inverse(&self) -> Self {
        let base = lines::split(&self.base);
        let result = self.result();
        let line_count = lines::starts(&result).len() - 1;
        let hunks = self.hunks.iter().zip(self.lines_in_result()).map(|(hunk, lines)| Hunk {
            anchor: smallest_anchor(&lines, line_count),
            text: base[hunk.lines.clone()].concat(),
            lines,
        });
        Self { hunks: hunks.collect(), base: result.into() }
    }

    /// Returns where the text of each hunk is once the patch is applied.
    pub(super) fn lines_in_result(&self) -> impl Iterator<Item = Range<usize>> {
        let mut shift = 0;
        self.hunks.iter().map(move |hunk| {
            let start = hunk.lines.start.saturating_add_signed(shift);
            let count = lines::split(&hunk.text).len();
            shift += count.cast_signed() - hunk.lines.len().cast_signed();
            start..start + count
        })
    }
}

impl Drift<'_> {
    /// Returns the hunk that puts `original` in place of these old lines, if they are still there but for white space.
    pub(super) fn place_reversal(&self, lines: &Range<usize>, original: &str) -> Option<Hunk> {
        let move_with = |anchor: Range<usize>| {
            self.move_hunk(&Hunk { lines: lines.clone(), text: original.to_owned(), anchor })
        };
        let mut moved = move_with(smallest_anchor(lines, self.old.len()));
        // Removed lines can go back beside either of their neighbours.
        if moved.is_none() && lines.is_empty() && lines.start < self.old.len() {
            moved = move_with(lines.start..lines.start + 1);
        }
        moved.or_else(|| self.move_past_formatting(lines, original))
    }
}

/// Returns whether `reversal` would leave the lines around it no more like the original than they are. The user has
/// then taken out a duplicate line or put one back, and the other copy of it only looks like ours.
fn is_no_closer_to_original(
    base: &[&str],
    original: &Range<usize>,
    now: &[&str],
    reversal: &Hunk,
    reach: usize,
) -> bool {
    fn around<'a>(all: &[&'a str], place: &Range<usize>, middle: &[&'a str], reach: usize) -> Vec<&'a str> {
        let before = &all[place.start.saturating_sub(reach)..place.start];
        let after = all[place.end..].iter().take(reach);
        before.iter().chain(middle).chain(after).map(|line| lines::content(line)).collect()
    }
    let wanted = around(base, original, &base[original.clone()], reach);
    let place = &reversal.lines;
    let distance =
        |middle: &[&str]| diff::size(&diff::differences(&wanted, &around(now, place, middle, reach)));
    distance(&lines::split(&reversal.text)) >= distance(&now[place.clone()])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(base: &str, result: &str, current: &str, expected: &str, conflicts: &[usize]) {
        let reverted = Patch::between(base.into(), result).reverted_in(current.into());
        assert_eq!((&*reverted.patch.result(), &*reverted.conflicts), (expected, conflicts));
    }

    #[test]
    fn keeps_what_was_typed_since() {
        check("a\nb\nc\n", "a\nB\nc\n", "mine\na\nB\nc!\n", "mine\na\nb\nc!\n", &[]);
        check("a\nb\nc\n", "a\nc\n", "a!\nc\n", "a!\nb\nc\n", &[]);
        check("", "a\nb\n", "a\nb\nmine\n", "mine\n", &[]);
        check("0\na\n}\nb\n", "0\na\n}\nc\n}\nb\n", "mine\na\n}\nc\n}\nb\n", "mine\na\n}\nb\n", &[]);
    }

    #[test]
    fn a_hunk_that_was_changed_since_stays_and_the_others_go() {
        check("a\nb\nc\n", "A\nb\nC\n", "0\nA\nb\nC!\n", "0\na\nb\nC!\n", &[3]);
        check("a\nc\n", "a\nb\nc\n", "a\nb!\nc\n", "a\nb!\nc\n", &[1]);
    }

    #[test]
    fn the_twin_of_a_duplicate_that_the_user_removed_stays() {
        for twin in ["save()\n", "}\n", "\n"] {
            let [base, result] = [1, 2].map(|count| format!("x()\n{}y()\n", twin.repeat(count)));
            for current in [base.replace("y()", "z()"), base.replace("x()", "w()")] {
                let reverted =
                    Patch::between(base.as_str().into(), &result).reverted_in(current.as_str().into());
                assert_eq!(reverted.patch.result(), current);
            }
            check(&base, &result, &result.replace("y()", "z()"), &base.replace("y()", "z()"), &[]);
        }
    }

    #[test]
    fn a_formatter_makes_no_conflict() {
        check("a\nf(1)\nc\n", "a\ng(1,2)\nc\n", "a\ng(\n  1,\n  2\n)\nc\n", "a\nf(1)\nc\n", &[]);
        check("a=1\nb\nc=1\n", "a=1\nB=2\nc=1\n", "a = 1\n\nB = 2\nc = 1\n", "a = 1\n\nb\nc = 1\n", &[]);
        check("f(\nb\n)\n", "f(\nB\n)\n", "f(B)\n", "f(B)\n", &[1]);
        check("x\n", "'a b'\n", "'ab'\n", "'ab'\n", &[0]);
    }

    #[test]
    fn a_line_goes_back_into_the_block_that_it_is_in_now() {
        let wrapped = |value: u8| format!("def f():\n    with lock:\n        a()\n\n        b({value})\n");
        let plain = |value: u8| format!("def f():\n    a()\n\n    b({value})\n");
        check(&plain(1), &plain(2), &wrapped(2), &wrapped(1), &[]);
    }

    #[test]
    fn a_line_that_was_added_after_an_unended_one_is_taken_back() {
        let added = Patch::between("a\nb\n".into(), "a\nb\nc\n").moved_onto("a\nb".into()).unwrap();
        assert_eq!(added.reverted_in("0\na\nb\nc".into()).patch.result(), "0\na\nb");
        assert_eq!(added.reverted_in("a\nb\nc!".into()).conflicts.len(), 1);
    }

    #[test]
    fn a_deleted_function_is_not_taken_for_its_neighbour() {
        let function = |name: &str, last: &str| {
            format!(
                "@checked\ndef {name}(user):\n    if user.{name}:\n        return True\n    return {last}\n\n\n"
            )
        };
        let file =
            |limit: u8, functions: &[&str]| format!("LIMIT = {limit}\n\n\n{}main()\n", functions.concat());
        let [read, list] = ["read", "list"].map(|name| function(name, "False"));
        let ours = function("delete", "False");
        for before in [function("delete", "True"), ours.replace("@checked", "@unchecked")] {
            let patch =
                Patch::between(file(1, &[&read, &before, &list]).into(), &file(1, &[&read, &ours, &list]));
            for limit in [1, 2] {
                let without_ours = file(limit, &[&read, &list]);
                assert_eq!(patch.reverted_in(without_ours.as_str().into()).patch.result(), without_ours);
            }
            let typed_above = patch.reverted_in(file(2, &[&read, &ours, &list]).into());
            assert_eq!(typed_above.patch.result(), file(2, &[&read, &before, &list]));
        }
    }

    #[test]
    fn the_changes_that_were_seen_tell_twins_apart() {
        let block = |last: &str| format!("if ok:\n    return {last}\n\n");
        let result = block("False").repeat(3);
        let patch = Patch::between([block("False"), block("True"), block("False")].concat().into(), &result);
        let ids = LineIds::fresh();
        let without_block = |at: usize| {
            let mut current = TrackedText { text: block("False").repeat(2).into(), ids: ids.clone() };
            current.ids.splice(3 * at..3 * at + 3, 0);
            patch.reverted_with_ids(&ids, &current).patch.result()
        };
        assert_eq!(without_block(0), block("True") + &block("False"));
        assert_eq!(without_block(1), block("False").repeat(2));
        assert_eq!(without_block(2), block("False") + &block("True"));
    }

    #[test]
    fn a_hunk_that_is_already_undone_is_left_alone() {
        check("a\nb\nc\n", "a\nc\n", "a\nb\nc\nmine\n", "a\nb\nc\nmine\n", &[]);
        check("a\nb\nc\n", "A\nb\nC\n", "a\nb\nC\n", "a\nb\nc\n", &[]);
    }
}
