//! Why an edit cannot be made, in words for the model.

use std::fmt;

use super::closest::Closest;
use crate::api::text::shorten;
use crate::edits::MAX_TEXT_BYTES;

const MAX_LINES_NAMED: usize = 10;
const MAX_MATCHES_SHOWN: usize = 5;
const CONTEXT_LINES: usize = 3;
/// Of a longer match, only the first and the last line are shown, since the model has its text.
const MAX_MATCH_LINES: usize = 4;
const MAX_LINE_CHARS: usize = 200;

#[derive(Debug, PartialEq)]
pub enum Refusal {
    NotFound {
        closest: Option<Closest>,
        /// The line at which the file has the replacement, so that the edit may have been made before.
        replacement_at: Option<usize>,
    },
    /// The only match is a part of the replacement.
    MadeAlready {
        line: usize,
    },
    Ambiguous {
        /// The line of each match. Like all lines here, it is counted from 1.
        lines: Vec<usize>,
        /// The first few matches, with the lines around them.
        excerpts: Vec<String>,
    },
    /// A hunk matches only outside the block that its header names.
    Elsewhere {
        line: usize,
    },
    /// The file lacks the line that a hunk's header quotes.
    NoHeader(String),
    /// A hunk quotes no words, and its place is not clear without them.
    NoContext,
    OnlyEndings,
    TooManyNearMatches,
    TooLarge,
    Fragment {
        line: usize,
        text: String,
    },
}

/// What the model calls the two texts of its edit, and what it can do about several matches.
pub struct Terms {
    pub old: &'static str,
    pub new: &'static str,
    pub advice: &'static str,
}

const OF_EDIT: Terms = Terms {
    old: "old_string",
    new: "new_string",
    advice: "Include more of the text around the one that you mean, or set replace_all.",
};

impl Refusal {
    /// `length` is the number of lines in a match.
    pub(super) fn ambiguous(text: &str, lines: Vec<usize>, length: usize) -> Self {
        let mut distinct = lines.clone();
        distinct.dedup();
        let excerpt = |&first: &usize| {
            let last = first + length.saturating_sub(1);
            let start = first.saturating_sub(CONTEXT_LINES).max(1);
            let numbered = (1..).zip(text.lines()).take(last + CONTEXT_LINES).skip(start - 1);
            let is_shown = |(number, _): &(usize, &str)| {
                length <= MAX_MATCH_LINES || !(first + 1..last).contains(number)
            };
            let shown = numbered
                .filter(is_shown)
                .map(|(number, line)| format!("{number}\t{}", shorten(line, MAX_LINE_CHARS)));
            format!("At line {first}:\n{}", shown.collect::<Vec<_>>().join("\n"))
        };
        Self::Ambiguous { excerpts: distinct.iter().take(MAX_MATCHES_SHOWN).map(excerpt).collect(), lines }
    }

    pub fn in_terms(&self, Terms { old, new, advice }: &Terms) -> String {
        match self {
            Self::NotFound { closest, replacement_at } => {
                let made = replacement_at.map(|line| format!("\nBut {new} is, at line {line}, so this edit seems to have been made already."));
                let closest = closest.as_ref().map_or("No passage is close to it.".to_owned(), |closest| closest.describe(old));
                format!("{old} is not in the file.{}\n{closest}", made.unwrap_or_default())
            }
            Self::MadeAlready { line } => format!(
                "{new} is in place at line {line}, so this edit has been made already.\nTo add that text a second time, include the first in {old}."
            ),
            Self::Ambiguous { lines, excerpts } => {
                let mut distinct = lines.clone();
                distinct.dedup();
                let mut named: Vec<String> =
                    distinct.iter().take(MAX_LINES_NAMED).map(usize::to_string).collect();
                if distinct.len() > MAX_LINES_NAMED {
                    named.push("…".to_owned());
                }
                format!(
                    "{old} matches {} times, at line{} {}.\n{advice}\n{}",
                    lines.len(),
                    if distinct.len() == 1 { "" } else { "s" },
                    named.join(", "),
                    excerpts.join("\n")
                )
            }
            Self::Elsewhere { line } => format!("{old} is at line {line}, which is not under its @@ line, or not at the end that it names.\nCorrect the one or the other."),
 Self::NoHeader(header) => format!("the @@ line `{header}` is not in the file.\nRead the file again."),
            Self::NoContext => "its place is unclear.\nAdd a few of the lines around it.".to_owned(),
            Self::OnlyEndings => "the file tools keep line endings and a byte order mark as they are.\nUse a command to change those.".to_owned(),
            Self::TooManyNearMatches => format!("{old} is not exactly in the file, and too many places are close.\nCopy it exactly."),
            Self::TooLarge => format!("The file would be over the limit of {} MiB.", MAX_TEXT_BYTES >> 20),
            Self::Fragment { line, text } => format!(
                "{old} matches only part of a word, number, operator or statement at line {line}.\nThat line now reads:\n{text}"
            ),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.in_terms(&OF_EDIT))
    }
}
