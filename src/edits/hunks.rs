//! This module finds the place of each hunk of a patch, through the matcher. Hunks come in the file's order, and a header
//! names the block that one is in. Among the places that this leaves, there must be one match.

use std::ops::Range;
use std::sync::Arc;

use super::envelope::Hunk;
use super::matcher::{HunkPlace, Level, Options, Refusal, Replacement, replace};
use super::patch::Patch;
use super::{Grammar, lines};
use crate::api::text::shorten;

/// A header that is on more lines than this says nothing about the place.
const MAX_HEADER_LINES: usize = 50;
/// This many lines of context show a hunk's place even if its header is not in the file.
const TELLING_CONTEXT_LINES: usize = 3;

pub struct RefusedHunk {
    /// The hunk's number in its file, counted from 1.
    pub number: usize,
    pub refusal: Refusal,
}

/// Returns the patch for all the hunks, and the loosest level that any of them needed.
pub fn apply_hunks(
    base: Arc<str>,
    hunks: &[Hunk],
    grammar: Option<&dyn Grammar>,
) -> Result<(Patch, Level), RefusedHunk> {
    let mut text = base.clone();
    let mut loosest = Level::Exact;
    // This is the line after the previous hunk's last change.
    let mut cursor = 0;
    for (number, hunk) in (1..).zip(hunks) {
        let Replacement { patch, level, lines, .. } =
            place(&text, hunk, cursor, grammar).map_err(|refusal| RefusedHunk { number, refusal })?;
        cursor = patch.line_after(patch.hunks.last().map_or(lines.end, |last| last.lines.end));
        text = patch.result().into();
        loosest = loosest.max(level);
    }
    Ok((Patch::between(base, &text), loosest))
}

fn place(
    text: &Arc<str>,
    hunk: &Hunk,
    cursor: usize,
    grammar: Option<&dyn Grammar>,
) -> Result<Replacement, Refusal> {
    let all: Vec<&str> = text.lines().collect();
    let rest = cursor..usize::MAX;
    let anywhere = 0..usize::MAX;
    let blocks = blocks_under(hunk, &all)?;
    if hunk.old.trim().is_empty() {
        return insertion(text, hunk, &blocks, &all, cursor);
    }
    let search = |starts_in: &[Range<usize>], ends_file| {
        let options = Options { all: false, grammar, hunk: Some(HunkPlace { starts_in, ends_file }) };
        replace(text.clone(), &hunk.old, &hunk.new, options)
    };
    // A hunk that is not in the block that it names is stale, and a match in another block would be a wrong change.
    let names_block = blocks.iter().any(|block| opens_block(&all, block.start));
    let after_cursor =
        blocks.iter().filter(|block| block.end > cursor).map(|block| block.start.max(cursor)..block.end);
    let mut choices = vec![after_cursor.collect(), blocks];
    if !names_block {
        choices.extend([vec![rest], vec![anywhere.clone()]]);
    }
    choices.retain(|ranges| !ranges.is_empty());
    choices.dedup();
    let ends: &[bool] = match hunk.ends_file {
        // Lines that are to follow the last one belong nowhere else.
        true if hunk.new.starts_with(&hunk.old) => &[true],
        true => &[true, false],
        false => &[false],
    };
    let mut outcome = Err(Refusal::NotFound { closest: None, replacement_at: None });
    for (ranges, &ends_file) in choices.iter().flat_map(|ranges| ends.iter().map(move |end| (ranges, end))) {
        outcome = search(ranges, ends_file);
        if !matches!(outcome, Err(Refusal::NotFound { .. })) {
            return outcome;
        }
    }
    match search(&[anywhere], false) {
        Ok(Replacement { lines, .. }) => Err(Refusal::Elsewhere { line: lines.start + 1 }),
        Err(Refusal::Ambiguous { lines, .. }) => Err(Refusal::Elsewhere { line: lines[0] }),
        Err(_) => outcome,
    }
}

/// A hunk that quotes no words goes after its header, or with none at the end of the file. Line numbers or an earlier
/// hunk may point to another place, and then it is refused.
fn insertion(
    text: &Arc<str>,
    hunk: &Hunk,
    blocks: &[Range<usize>],
    all: &[&str],
    cursor: usize,
) -> Result<Replacement, Refusal> {
    let is_bare = hunk.old.is_empty() && !hunk.has_numbers;
    let is_whole_line = |line: &str| line.matches('(').count() <= line.matches(')').count();
    let line = match blocks {
        _ if all.is_empty() || (hunk.ends_file && hunk.old.is_empty()) => all.len(),
        [] if is_bare && hunk.headers.is_empty() && cursor == 0 => all.len(),
        [only]
            if is_bare
                && is_whole_line(all[only.start])
                && !(only.start + 2..only.end).contains(&cursor)
                && cursor != only.end =>
        {
            only.start + 1
        }
        _ => return Err(Refusal::NoContext),
    };
    let (before, after) = text.split_at(lines::starts(text)[line]);
    let ending = lines::ending_near(text, text.floor_char_boundary(before.len().saturating_sub(1)));
    let added = lines::with_endings(&hunk.new, ending);
    let result = if before.is_empty() || before.ends_with('\n') {
        [before, &added, after].concat()
    } else {
        [before, ending, lines::content(&added)].concat()
    };
    Ok(Replacement {
        patch: Patch::between(text.clone(), &result),
        level: Level::Exact,
        count: 1,
        lines: line..line,
    })
}

/// Returns the lines in which the hunk can start. The list is empty if no header tells.
fn blocks_under(hunk: &Hunk, all: &[&str]) -> Result<Vec<Range<usize>>, Refusal> {
    let mut blocks: Vec<Range<usize>> = Vec::new();
    for header in &hunk.headers {
        let is_within = |at: &usize| blocks.is_empty() || blocks.iter().any(|block| block.contains(at));
        let lines_with = |words: &str| {
            Vec::from_iter((0..all.len()).filter(is_within).filter(|&at| has_words(all[at], words)))
        };
        let wanted = single_spaced(header);
        let mut found = lines_with(&wanted);
        // A model may remember a function's name and not its parameters.
        if let (Some(bracket @ 1..), true) = (wanted.find('('), found.is_empty()) {
            found = lines_with(&wanted[..=bracket]);
        }
        if found.is_empty() && hunk.context_lines < TELLING_CONTEXT_LINES {
            return Err(Refusal::NoHeader(shorten(header, 200)));
        }
        // A header is mostly a whole line, or the start of a definition. A call may quote the same words.
        let tests: [&dyn Fn(&usize) -> bool; 2] =
            [&|&at| single_spaced(all[at]) == wanted, &|&at| opens_block(all, at)];
        for is_better in tests {
            if found.iter().any(is_better) {
                found.retain(is_better);
            }
        }
        if (1..=MAX_HEADER_LINES).contains(&found.len()) {
            blocks = found.into_iter().map(|at| at..end_of_block(all, at)).collect();
        }
    }
    Ok(blocks)
}

fn single_spaced(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether the line has these words, and not as a part of longer ones.
fn has_words(line: &str, words: &str) -> bool {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let joins = |before: &str, after: &str| before.ends_with(is_word) && after.starts_with(is_word);
    let line = single_spaced(line);
    line.match_indices(words)
        .any(|(at, _)| !joins(&line[..at], words) && !joins(words, &line[at + words.len()..]))
}

fn depth_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The last line of a long signature, or a brace by itself, belongs to the line above.
fn continues(line: &str) -> bool {
    let line = line.trim_start();
    line.is_empty() || line.starts_with([')', ']', '{']) || line == "where"
}

fn opens_block(all: &[&str], at: usize) -> bool {
    all[at + 1..].iter().find(|line| !continues(line)).is_some_and(|next| depth_of(next) > depth_of(all[at]))
}

/// As in git, a header holds for all lines up to the next definition at its own depth or above, that one's first included.
fn end_of_block(all: &[&str], header: usize) -> usize {
    let is_next = |&at: &usize| {
        let line = all[at];
        !continues(line)
            && !line.trim_start().starts_with('}')
            && depth_of(line) <= depth_of(all[header])
            && opens_block(all, at)
    };
    (header + 1..all.len()).find(is_next).map_or(all.len(), |next| next + 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::edits::envelope::{self, Operation};

    const TWINS: &str = "class A:\n    def f(self):\n        return 1\n\nclass B:\n    def f(self):\n        return 1\n\ndef g(\n    a,\n):\n    return 2\n";

    fn patched(file: &str, hunks: &str) -> Result<String, String> {
        let sections =
            envelope::parse(&format!("*** Begin Patch\n*** Update File: a\n{hunks}\n*** End Patch"));
        let Operation::Update { hunks, .. } =
            sections.map_err(|error| error.to_string())?.remove(0).operation
        else {
            unreachable!()
        };
        apply_hunks(file.into(), &hunks, None)
            .map(|(patch, _)| patch.result())
            .map_err(|refused| refused.refusal.to_string())
    }

    #[test]
    fn headers_the_order_and_the_end_of_the_file_choose_among_equal_lines() {
        let change = "-        return 1\n+        return 3";
        let first = TWINS.replacen("return 1", "return 3", 1);
        let second = TWINS.replace("1\n\ndef", "3\n\ndef");
        for (before, expected) in [
            ("@@ class A:", &first),
            ("@@ class B", &second),
            ("@@ class B:\n@@ def f(self, old):", &second),
            ("@@ class B:\n@@     def f(self):", &second),
            ("@@ -5,3 +5,3 @@ class B:", &second),
            ("@@\n class B:\n@@", &second),
        ] {
            assert_eq!(patched(TWINS, &format!("{before}\n{change}")).as_ref(), Ok(expected), "{before}");
        }
        assert_eq!(patched("a\nb\na\n", "-a\n+c\n*** End of File").unwrap(), "a\nb\nc\n");
        assert_eq!(
            patched(TWINS, "@@ def g(\n-    return 2\n+    return 3").unwrap(),
            TWINS.replace('2', "3")
        );
    }

    #[test]
    fn a_hunk_with_no_single_place_is_refused() {
        for (hunks, cause) in [
            ("-        return 1\n+        return 3", "matches 2 times"),
            ("@@ def f(self):\n-        return 1\n+        return 3", "matches 2 times"),
            ("@@ class A:\n-    return 2\n+    return 3", "not under its @@ line"),
            ("-return\n+yield", "is not in the file"),
            ("@@ def f(self):\n+        pass", "its place is unclear"),
            ("@@ def gone():\n-    return 2\n+    return 3", "`def gone():` is not in the file"),
            ("@@ class A:\n@@ def gone(self):\n-        return 1\n+        return 3", "is not in the file"),
            ("@@ cla\n-    return 2\n+    return 3", "`cla` is not in the file"),
            ("@@\n class B:\n@@\n+    x = 1", "its place is unclear"),
            ("@@ -1,0 +2,1 @@\n+import re", "its place is unclear"),
            ("@@ -3,0 +4,1 @@ class A:\n+    x = 1", "its place is unclear"),
            ("@@ class A:\n+    x = 1\n@@ class A:\n+    y = 1", "its place is unclear"),
            ("@@ def g(\n+    x()", "its place is unclear"),
            (" class B:\n+x\n*** End of File", "is at line 5"),
            ("class A:\n+x", "line 3 is in a hunk"),
        ] {
            let refusal = patched(TWINS, hunks).unwrap_err();
            assert!(refusal.contains(cause), "{hunks}: {refusal}");
        }
    }

    #[test]
    fn slips_of_form_are_forgiven_and_the_files_bytes_stay() {
        assert_eq!(
            patched("a \r\n\r\n\tb\r\nc", " a\n\n-    b\n+    B\n c\n\n").unwrap(),
            "a \r\n\r\n\tB\r\nc"
        );
        assert_eq!(patched("a\nb\n", "@@\n-b\n+B\n@@\n-a\n+A").unwrap(), "A\nB\n");
        assert_eq!(patched("a\r\nb", "+c").unwrap(), "a\r\nb\r\nc");
        assert_eq!(patched("é\nb\n", "@@ é\n+c").unwrap(), "é\nc\nb\n");
        assert_eq!(patched("a\nb", " a\n-b\n+c").unwrap(), "a\nc");
        assert_eq!(patched("a\n", "--- a/a\n+++ b/a\n@@\n-a\n+b").unwrap(), "b\n");
        assert_eq!(patched("", "+a").unwrap(), "a\n");
    }
}
