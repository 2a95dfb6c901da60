//! How far a model's copy of a passage is from the file's text.

use std::fmt;

/// The levels are ordered from strict to loose. Those after `Escapes` need the file's syntax.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Exact,
    LineEndings,
    Unicode,
    TrailingBlanks,
    FinalBlankLine,
    Indentation,
    Spacing,
    BlankLines,
    LineNumbers,
    Escapes,
    Entities,
    SpelledCharacters,
    UnevenIndentation,
    Wrapping,
    Quotes,
}

impl fmt::Display for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Exact => "exact",
            Self::LineEndings => "line endings",
            Self::Unicode => "Unicode equivalents",
            Self::TrailingBlanks => "trailing blanks",
            Self::FinalBlankLine => "final blank line",
            Self::Indentation => "indentation",
            Self::Spacing => "spacing",
            Self::BlankLines => "blank lines",
            Self::LineNumbers => "line numbers",
            Self::Escapes => "escapes",
            Self::Entities => "entities",
            Self::SpelledCharacters => "spelled characters",
            Self::UnevenIndentation => "uneven indentation",
            Self::Wrapping => "wrapping",
            Self::Quotes => "quotes",
        })
    }
}
