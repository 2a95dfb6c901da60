//! This module detects a note such as `// ... rest unchanged` where the model was to repeat the code.

use super::lines;
use super::patch::Patch;

const COMMENT_MARKS: &[&str] = &["//", "#", "/*", "*", "--", "<!--", ";", "%", "{/*", "\"\"\"", "(", "["];
/// The marks that start a comment after code on the same line.
const TRAILING_MARKS: &[&str] = &[" // ", " # ", "/* ", " -- ", "<!-- "];
const ELLIPSES: &[&str] = &["...", "…"];
/// Each of these phrases is enough by itself to mark a placeholder.
const PHRASES: &[&str] = &[
    "rest unchanged",
    "remains unchanged",
    "remain unchanged",
    "remains the same",
    "remain the same",
    "stays the same",
    "same as before",
    "for brevity",
    "rest of the code",
    "rest of the file",
    "rest of code",
    "rest of file",
    "code unchanged",
    "existing code",
    "previous code",
    "original code",
    "no changes below",
    "no changes above",
    "no changes here",
    "no other changes",
    "as they are",
    "as they were",
    "left unchanged",
];
/// These words mark a placeholder beside an ellipsis, or when they are all that a short comment says.
const WORDS: &[&str] = &[
    "rest",
    "remaining",
    "remainder",
    "existing",
    "unchanged",
    "omitted",
    "truncated",
    "same",
    "previous",
    "other",
];
/// A comment with more words than this is taken to explain the code.
const MOST_WORDS: usize = 14;
/// A placeholder stands for more than it takes up, so at least this many lines are lost with one.
const LEAST_LINES_LOST: usize = 2;

impl Patch {
    /// Returns the first added line that seems to stand for removed ones.
    pub fn placeholder(&self) -> Option<&str> {
        let base = lines::split(&self.base);
        let (added, removed) = self.size();
        self.hunks.iter().find_map(|hunk| {
            // Blank lines and braces that happen to be equal can cut one loss into many hunks.
            let lost =
                hunk.lines.len().saturating_sub(hunk.text.lines().count()).max(removed.saturating_sub(added));
            let mut notes = hunk.text.lines().map(str::trim).filter(|_| !hunk.lines.is_empty() || lost > 0);
            let is_new = |line: &str| base.iter().all(|known| known.trim() != line);
            notes.find(|line| is_placeholder(line, lost >= LEAST_LINES_LOST) && is_new(line))
        })
    }
}

fn is_placeholder(line: &str, lines_are_lost: bool) -> bool {
    let has_ellipsis = ELLIPSES.iter().any(|mark| line.contains(mark));
    let is_spread = line
        .strip_prefix("...")
        .is_some_and(|rest| rest.starts_with(char::is_alphabetic) && !rest.contains(' '));
    let is_comment = COMMENT_MARKS.iter().chain(ELLIPSES).any(|mark| line.starts_with(mark)) && !is_spread
        || (line.starts_with('<') && line.ends_with('>') && line.contains(' ') && !line.contains(['/', '=']));
    if !is_comment {
        let comment = TRAILING_MARKS.iter().find_map(|mark| line.find(mark)).filter(|&at| at > 0);
        let is_code = |at: &usize| line[..*at].matches(['"', '`']).count().is_multiple_of(2);
        return comment
            .filter(is_code)
            .is_some_and(|at| is_placeholder(line[at..].trim_start(), lines_are_lost));
    }
    let lower = line.to_lowercase();
    let words: Vec<&str> =
        lower.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty()).collect();
    let names_the_rest =
        matches!(words[..], ["rest", "of", ..] | ["the", "rest", "of", ..] | ["remaining", _]);
    let has_phrase =
        words.len() <= MOST_WORDS && (names_the_rest || PHRASES.iter().any(|phrase| lower.contains(phrase)));
    let has_word = words.iter().any(|word| WORDS.contains(word));
    match (has_ellipsis, lines_are_lost) {
        (true, true) => has_phrase || has_word || words.is_empty(),
        (true, false) => has_phrase || words.contains(&"unchanged"),
        (false, true) => {
            has_phrase
                || (words.len() <= 4 && words.iter().any(|word| ["unchanged", "omitted"].contains(word)))
        }
        (false, false) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_flagged(line: &str) -> bool {
        let base: String = (0..20).map(|line| format!("step({line});\n")).collect();
        Patch::between(base.into(), &format!("step(0);\n  {line}\nstep(19);\n")).placeholder().is_some()
    }

    #[test]
    fn a_note_in_place_of_code_is_found() {
        for line in [
            "// ... rest unchanged",
            "# ... existing code ...",
            "/* The rest of the file stays the same */",
            "<!-- other sections omitted -->",
            "-- … remaining functions",
            "// ...",
            "...",
            "pass  # ... rest unchanged",
            "fn a() { /* ... unchanged ... */ }",
            "# Rest of the class is the same",
            "# rest of the implementation",
            "# ... (no changes below)",
            "# (keep the other functions as they are)",
            "<rest unchanged>",
            "[Rest of the code remains unchanged]",
        ] {
            assert!(is_flagged(line), "{line}");
        }
    }

    #[test]
    fn code_and_ordinary_comments_are_not() {
        for line in [
            "...rest,",
            "f(...rest);",
            "// Skip the rest if it is empty.",
            "log(\"existing code...\")",
            "<p>No changes yet</p>",
            "// Return early if both are the same.",
        ] {
            assert!(!is_flagged(line), "{line}");
        }
        let moved = Patch::between("// ...\na\nb\nc\nd\ne\n".into(), "a\n// ...\n");
        let grown = Patch::between("a\n".into(), "a\n# The existing code needs this.\nb\n");
        assert_eq!((moved.placeholder(), grown.placeholder()), (None, None));
    }
}
