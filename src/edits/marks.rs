//! Marks are hunks of the agent's in a text that keeps changing. Each knows the lines that it replaced.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use super::diff::Difference;
use super::patch::{Hunk, Patch, hunks_between, smallest_anchor};
use super::{Drift, LineIds, TrackedText, lines};

#[derive(Clone, Debug, PartialEq)]
pub struct Mark {
    /// The id stays while the hunk only moves, so a command that names it never acts on other text.
    pub id: u64,
    /// The agent's lines. The range is empty where it only removed some.
    pub lines: Range<usize>,
    pub original: String,
}

/// A text and its marks, which are in order and do not overlap.
#[derive(Clone, Default)]
pub struct Marks {
    text: TrackedText,
    marks: Vec<Mark>,
}

impl Mark {
    pub fn next_id() -> u64 {
        static LAST: AtomicU64 = AtomicU64::new(0);
        LAST.fetch_add(1, Ordering::Relaxed) + 1
    }

    fn new(lines: Range<usize>, original: String) -> Self {
        Self { id: Self::next_id(), lines, original }
    }
}

impl Marks {
    pub fn text(&self) -> &TrackedText {
        &self.text
    }

    pub fn all(&self) -> &[Mark] {
        &self.marks
    }

    pub fn retain(&mut self, is_kept: impl FnMut(&Mark) -> bool) {
        self.marks.retain(is_kept);
    }

    /// Moves the marks onto the text as it is now. Lines that someone else has changed lose their mark, and the
    /// result is a diff of those changes.
    pub fn follow(&mut self, current: TrackedText) -> String {
        let earlier = std::mem::replace(&mut self.text, current);
        if self.marks.is_empty() || earlier.text == self.text.text {
            return String::new();
        }
        let drift = Drift::with_ids(&earlier.text, &earlier.ids, &self.text);
        let mut touched = Vec::new();
        for mark in std::mem::take(&mut self.marks) {
            let moved = match drift.place_reversal(&mark.lines, &mark.original) {
                Some(hunk) if !is_put_back(&drift, &mark) => {
                    vec![Mark { id: mark.id, lines: hunk.lines, original: hunk.text }]
                }
                _ => {
                    touched.push(mark.lines.clone());
                    untouched_parts(&drift, &mark)
                }
            };
            for mark in moved {
                if self.marks.last().is_none_or(|last| last.lines.end <= mark.lines.start) {
                    self.marks.push(mark);
                }
            }
        }
        let is_reported = |difference: &&Difference| touched.iter().any(|lines| meet(lines, &difference.old));
        let hunks = drift.differences.iter().filter(is_reported).map(|difference| Hunk {
            lines: difference.old.clone(),
            text: drift.new[difference.new.clone()].concat(),
            anchor: difference.old.clone(),
        });
        Patch { base: earlier.text.clone(), hunks: hunks.collect() }.diff()
    }

    /// Takes in a patch of emend's own, which must have been made for this text. A hunk that meets a mark becomes
    /// part of it. Any other hunk is marked only if the patch `is_unseen`.
    pub fn add(&mut self, patch: &Patch, result_ids: LineIds, is_unseen: bool) {
        let result = TrackedText { text: patch.result().into(), ids: result_ids };
        let earlier = std::mem::take(&mut self.marks);
        let base = lines::split(&patch.base);
        let now = lines::split(&result.text);
        let mut shift = 0;
        for Cluster { span, marks, hunks } in clusters(&earlier, &patch.hunks, &base) {
            let start = span.start.saturating_add_signed(shift);
            for hunk in &hunks {
                shift += lines::split(&hunk.text).len().cast_signed() - hunk.lines.len().cast_signed();
            }
            let offset = |line: usize| line - span.start + start;
            if hunks.is_empty() {
                let moved = |mark: &&Mark| Mark {
                    lines: offset(mark.lines.start)..offset(mark.lines.end),
                    ..(*mark).clone()
                };
                self.marks.extend(marks.iter().map(moved));
            } else if is_unseen || !marks.is_empty() {
                let end = span.end.saturating_add_signed(shift).min(now.len());
                let new = now.get(start..end).unwrap_or_default().concat();
                let joined = marks_between(&new, &without_marks(&base, &span, &marks, &[]), start);
                // A hunk that only lies near a mark may put the user's own code back. It counts as part of the mark
                // only if that leaves less marked, which shows that it takes the marked change back.
                let is_beside =
                    |hunk: &&Hunk| !is_unseen && marks.iter().all(|mark| are_apart(&mark.lines, &hunk.lines));
                let beside: Vec<&Hunk> = hunks.iter().copied().filter(is_beside).collect();
                let apart = marks_between(&new, &without_marks(&base, &span, &marks, &beside), start);
                self.marks.extend(if size_of(&joined) < size_of(&apart) { joined } else { apart });
            }
        }
        self.text = result;
    }

    /// Returns the patch that takes the chosen marks' changes out of the text.
    pub fn reversal(&self, is_chosen: impl Fn(&Mark) -> bool) -> Patch {
        let line_count = lines::starts(&self.text.text).len() - 1;
        let hunks = self.marks.iter().filter(|mark| is_chosen(mark)).map(|mark| Hunk {
            lines: mark.lines.clone(),
            text: mark.original.clone(),
            anchor: smallest_anchor(&mark.lines, line_count),
        });
        Patch { base: self.text.text.clone(), hunks: hunks.collect() }
    }

    /// Takes away each mark whose change `other`, such as the text of a commit, has too.
    pub fn remove_those_in(&mut self, other: &str) {
        let drift = Drift::new(&self.text.text, other);
        self.marks.retain(|mark| !drift.spares(&mark.lines));
    }
}

/// Marks and hunks that overlap or touch, with all the lines that they cover.
struct Cluster<'a> {
    span: Range<usize>,
    marks: Vec<&'a Mark>,
    hunks: Vec<&'a Hunk>,
}

fn clusters<'a>(marks: &'a [Mark], hunks: &'a [Hunk], text: &[&str]) -> Vec<Cluster<'a>> {
    let of_mark = |mark: &'a Mark| Cluster { span: mark.lines.clone(), marks: vec![mark], hunks: Vec::new() };
    let of_hunk = |hunk: &'a Hunk| Cluster { span: hunk.lines.clone(), marks: Vec::new(), hunks: vec![hunk] };
    let mut singles: Vec<Cluster<'a>> = marks.iter().map(of_mark).chain(hunks.iter().map(of_hunk)).collect();
    singles.sort_by_key(|single| (single.span.start, single.span.end));
    let mut clusters: Vec<Cluster<'a>> = Vec::new();
    for single in singles {
        match clusters.last_mut() {
            Some(last) if single.span.start <= last.span.end || last.may_be_same_as(&single, text) => {
                last.span.end = last.span.end.max(single.span.end);
                last.marks.extend(single.marks);
                last.hunks.extend(single.hunks);
            }
            _ => clusters.push(single),
        }
    }
    clusters
}

impl Cluster<'_> {
    /// Among lines that repeat, a diff can put the hunk that takes a mark's change back a few lines from the mark.
    /// Only lines of that change can then lie between the two.
    fn may_be_same_as(&self, next: &Self, text: &[&str]) -> bool {
        let [marks, hunks] = [self.marks.len() + next.marks.len(), self.hunks.len() + next.hunks.len()];
        if marks == 0 || hunks == 0 {
            return false;
        }
        let removed =
            next.marks.iter().map(|mark| &mark.original).chain(next.hunks.iter().map(|hunk| &hunk.text));
        let mut changed: HashSet<&str> = removed.flat_map(|text| text.lines()).collect();
        changed.extend(text[next.span.clone()].iter().map(|line| lines::content(line)));
        text[self.span.end..next.span.start].iter().all(|line| changed.contains(lines::content(line)))
    }
}

/// Returns the lines of `span` as they were before the marked changes, and with the hunks applied.
fn without_marks(text: &[&str], span: &Range<usize>, marks: &[&Mark], hunks: &[&Hunk]) -> String {
    let mut replacements: Vec<_> = marks.iter().map(|mark| (&mark.lines, &mark.original)).collect();
    replacements.extend(hunks.iter().map(|hunk| (&hunk.lines, &hunk.text)));
    replacements.sort_by_key(|(lines, _)| (lines.start, lines.end));
    let mut original = String::new();
    let mut at = span.start;
    for (lines, replacement) in replacements {
        original.push_str(&text[at..lines.start].concat());
        original.push_str(replacement);
        at = lines.end;
    }
    original + &text[at..span.end].concat()
}

fn are_apart(one: &Range<usize>, other: &Range<usize>) -> bool {
    one != other && (one.end <= other.start || other.end <= one.start)
}

/// Returns how many lines the marks add and remove.
fn size_of(marks: &[Mark]) -> usize {
    marks.iter().map(|mark| mark.lines.len() + mark.original.lines().count()).sum()
}

/// Returns a mark for each place where `new`, which starts at the line `start`, differs in more than line endings.
fn marks_between(new: &str, original: &str, start: usize) -> Vec<Mark> {
    let new_lines = lines::split(new);
    let mut marks = Vec::new();
    for hunk in hunks_between(new, original) {
        let own = new_lines[hunk.lines.clone()].iter().map(|line| lines::content(line));
        if !own.eq(hunk.text.lines()) {
            marks.push(Mark::new(start + hunk.lines.start..start + hunk.lines.end, hunk.text));
        }
    }
    marks
}

fn meet(one: &Range<usize>, other: &Range<usize>) -> bool {
    if one.is_empty() || other.is_empty() {
        one.start <= other.end && other.start <= one.end
    } else {
        one.start < other.end && other.start < one.end
    }
}

/// Returns whether lines that the agent removed are there again, as they are after the editor's own undo.
fn is_put_back(drift: &Drift<'_>, mark: &Mark) -> bool {
    let removed: Vec<&str> = mark.original.lines().collect();
    if !mark.lines.is_empty() || removed.is_empty() {
        return false;
    }
    // A diff may show them added higher or lower, if they start or end as their neighbours do.
    let near = mark.lines.start.saturating_sub(removed.len())..mark.lines.start + removed.len();
    drift.differences.iter().filter(|difference| meet(&near, &difference.old)).any(|difference| {
        let added = &drift.new[difference.new.clone()];
        removed.iter().all(|line| added.iter().any(|other| lines::content(other) == *line))
    })
}

/// Returns marks for the lines that are left as the agent wrote them. That takes knowing what each of them replaced,
/// so a hunk that changed the number of lines, and removed some, has none.
fn untouched_parts(drift: &Drift<'_>, mark: &Mark) -> Vec<Mark> {
    let original = lines::split(&mark.original);
    if !original.is_empty() && original.len() != mark.lines.len() {
        return Vec::new();
    }
    let mut parts = Vec::new();
    let mut start = mark.lines.start;
    let changed = drift.differences.iter().map(|difference| difference.old.clone());
    for changed in changed
        .filter(|changed| meet(changed, &mark.lines))
        .chain(std::iter::once(mark.lines.end..mark.lines.end))
    {
        let part = start..changed.start.min(mark.lines.end);
        start = start.max(changed.end);
        if part.is_empty() || drift.old[part.clone()].iter().all(|line| line.trim().is_empty()) {
            continue;
        }
        let replaced = original.get(part.start - mark.lines.start..part.end - mark.lines.start);
        if let Some(hunk) = drift.place_reversal(&part, &replaced.unwrap_or_default().concat()) {
            parts.push(Mark::new(hunk.lines, hunk.text));
        }
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(versions: &[&str]) -> Marks {
        let mut marks = Marks::default();
        marks.follow(TrackedText::untracked(versions[0].into()));
        for pair in versions.windows(2) {
            marks.add(&Patch::between(pair[0].into(), pair[1]), LineIds::default(), true);
        }
        marks
    }

    fn reverted_after_typing(versions: &[&str], typed: &str) -> (String, usize) {
        let mut marks = marked(versions);
        marks.follow(TrackedText::untracked(typed.into()));
        (marks.reversal(|_| true).result(), marks.all().len())
    }

    #[test]
    fn edits_of_the_same_lines_make_one_mark_with_the_first_text() {
        let marks = marked(&["a\nb\nc\n", "a\nB\nc\n", "0\na\nBB\nc\n"]);
        let found: Vec<_> = marks.all().iter().map(|mark| (mark.lines.clone(), &*mark.original)).collect();
        assert_eq!(found, [(0..1, ""), (2..3, "b\n")]);
        assert!(marked(&["a\nb\n", "a\nB\n", "a\nb\n"]).all().is_empty());
    }

    #[test]
    fn only_the_lines_that_the_user_rewrites_lose_their_mark() {
        let check = |versions: &[&str], typed, reverted: &str, count| {
            assert_eq!(reverted_after_typing(versions, typed), (reverted.to_owned(), count));
        };
        check(&["a\nb\n", "a\nB\n"], "mine\na\nB\n", "mine\na\nb\n", 1);
        check(&["a\nb\n", "a\nB\n"], "a\nB!\n", "a\nB!\n", 0);
        check(&["a\nb\n", "A\nB\n"], "A\nmine\n", "a\nmine\n", 1);
        check(&["", "x\ny\nz\n"], "x\nmine\nz\n", "mine\n", 2);
        check(&["a\n", "x\ny\n"], "x\nmine\n", "x\nmine\n", 0);
        check(&["a\nb\nc\n", "a\nc\n"], "a\nb\nc\n", "a\nb\nc\n", 0);
        check(&["a\nb\nc\n", "a\nc\n"], "a!\nc\n", "a!\nb\nc\n", 1);
    }

    #[test]
    fn code_that_an_undo_puts_back_near_a_mark_is_not_marked() {
        for gap in ["", "\n\n"] {
            let mine = "def mine():\n    one()\n\n    two()\n";
            let mut marks =
                marked(&[&format!("import a\n{gap}agent()\n"), &format!("import b\n{gap}agent()\n")]);
            let undo = Patch::between(marks.text().text.clone(), &format!("import b\n{gap}{mine}"));
            marks.add(&undo, LineIds::default(), false);
            assert_eq!(marks.reversal(|_| true).result(), format!("import a\n{gap}{mine}"));
        }
    }

    #[test]
    fn the_diff_holds_only_changes_to_marked_lines() {
        let mut marks = marked(&["1\n2\n3\n4\nb\n", "1\n2\n3\n4\nB\n"]);
        let diff = marks.follow(TrackedText::untracked("one\n2\n3\n4\nmine\n".into()));
        assert_eq!(diff, "@@ -3,3 +3,3 @@\n 3\n 4\n-B\n+mine\n");
    }
}
