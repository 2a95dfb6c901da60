//! This module pairs the words of a copy with the file's, and finds which of their lines belong together.

use std::ops::Range;

use crate::edits::matcher::fold::{self, Token, is_blank};
use crate::edits::matcher::level::Level;
use crate::edits::matcher::passage::{Passage, Row};

pub struct Alignment {
    pub groups: Vec<Group>,
    pub rows_with_other_quotes: Vec<usize>,
}

/// The fewest rows of the copy and of the file that hold the same words.
pub struct Group {
    pub copy: Range<usize>,
    pub file: Range<usize>,
}

impl Alignment {
    /// Returns `None` unless the two have the same words.
    pub fn of(copy: &Passage<'_>, file: &Passage<'_>) -> Option<Self> {
        let texts = [copy, file].map(|passage| joined(&passage.rows));
        let [copied, real] = [words(&texts[0]), words(&texts[1])];
        if copied.len() != real.len() {
            return None;
        }
        let mut alignment = Self { groups: Vec::new(), rows_with_other_quotes: Vec::new() };
        let mut group = Group { copy: 0..1, file: 0..1 };
        for (copied, real) in copied.iter().zip(&real) {
            if end_rows_alike(copied.gap, real.gap) {
                let next =
                    Group { copy: group.copy.end..group.copy.end, file: group.file.end..group.file.end };
                alignment.groups.push(std::mem::replace(&mut group, next));
            }
            group.copy.end += rows_entered(copied.gap);
            group.file.end += rows_entered(real.gap);
            if fold::fold(copied.text) != fold::fold(real.text) {
                if ![copied.text, real.text].iter().all(|text| ["'", "\""].contains(text)) {
                    return None;
                }
                alignment.rows_with_other_quotes.push(group.copy.end - 1);
            }
        }
        alignment.groups.push(group);
        Some(alignment)
    }

    pub fn level(&self) -> Level {
        if !self.rows_with_other_quotes.is_empty() {
            Level::Quotes
        } else if self.groups.iter().any(|group| group.copy.len() > 1 || group.file.len() > 1) {
            Level::Wrapping
        } else {
            Level::UnevenIndentation
        }
    }
}

/// Returns the rows as one text, from the first word to the last.
pub fn joined(rows: &[Row<'_>]) -> String {
    let mut text = String::new();
    for (at, row) in rows.iter().enumerate() {
        if at > 0 {
            text.extend([rows[at - 1].trailing, "\n"]);
            text.extend(row.blanks.iter().flat_map(|blank| [blank, "\n"]));
            text.push_str(row.indent);
        }
        text.push_str(row.body);
    }
    text
}

/// Returns the tokens of the text. A comma before a closing bracket comes and goes with the wrapping, so it counts as
/// part of the gap.
pub fn words(text: &str) -> Vec<Token<'_>> {
    let mut words: Vec<Token<'_>> = Vec::new();
    let mut end = 0;
    for mut token in fold::tokens(text) {
        let mut start = end;
        end += token.gap.len() + token.text.len();
        if [")", "]", "}"].contains(&token.text)
            && let Some(comma) = words.pop_if(|last| last.text == ",")
        {
            start -= comma.gap.len() + comma.text.len();
            token.gap = &text[start..end - token.text.len()];
        }
        words.push(token);
    }
    words
}

/// Whether both gaps end a row, either with a comma or with none, so that the rows before them have the same words.
fn end_rows_alike(one: &str, other: &str) -> bool {
    let gaps = [one, other];
    let have_commas = gaps.iter().all(|gap| gap.starts_with(','));
    gaps.iter().all(|gap| gap.contains('\n') && (have_commas || !gap.contains(',')))
}

fn rows_entered(gap: &str) -> usize {
    let Some((crossed, _)) = gap.rsplit_once('\n') else { return 0 };
    1 + crossed.split('\n').skip(1).filter(|line| !is_blank(line)).count()
}
