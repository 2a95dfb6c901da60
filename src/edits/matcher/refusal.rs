//! Why an edit cannot be made, in words for the model.

use std::fmt;

use super::closest::Closest;
use crate::edits::MAX_TEXT_BYTES;

const MAX_LINES_NAMED: usize = 10;

#[derive(Debug, PartialEq)]
pub enum Refusal {
    NotFound {
        closest: Option<Closest>,
        /// Whether the file has the replacement, so that the edit may have been made before.
        has_replacement: bool,
    },
    /// The text matches more than once. The list holds the line of each match, counted from 1.
    Ambiguous(Vec<usize>),
    TooManyNearMatches,
    TooLarge,
    Fragment {
        line: usize,
        text: String,
    },
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotFound { closest, has_replacement } => {
                write!(formatter, "old_string is not in the file.")?;
                if *has_replacement {
                    write!(formatter, "\nnew_string is, so this edit may have been made already.")?;
                }
                match closest {
                    Some(closest) => write!(formatter, "\n{closest}"),
                    None => write!(formatter, "\nNo passage is close to it."),
                }
            }
            Self::Ambiguous(lines) => {
                let mut distinct = lines.clone();
                distinct.dedup();
                let mut named: Vec<String> =
                    distinct.iter().take(MAX_LINES_NAMED).map(usize::to_string).collect();
                if distinct.len() > MAX_LINES_NAMED {
                    named.push("…".to_owned());
                }
                write!(
                    formatter,
                    "old_string matches {} times, at line{} {}.\nInclude more of the text around the one that you mean, or set replace_all.",
                    lines.len(),
                    if distinct.len() == 1 { "" } else { "s" },
                    named.join(", ")
                )
            }
            Self::TooManyNearMatches => {
                write!(
                    formatter,
                    "old_string is not exactly in the file, and too many places are close.\nCopy it exactly."
                )
            }
            Self::TooLarge => {
                write!(formatter, "The file would be over the limit of {} MiB.", MAX_TEXT_BYTES >> 20)
            }
            Self::Fragment { line, text } => write!(
                formatter,
                "old_string matches only part of a word, number, operator or statement at line {line}.\nThat line now reads:\n{text}"
            ),
        }
    }
}
