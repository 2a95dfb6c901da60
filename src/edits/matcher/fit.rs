//! This module decides whether a place that says the same as the model's copy is laid out compatibly, and how nearly.

use std::cell::LazyCell;
use std::ops::Range;

use super::fold::{are_equivalent, is_blank, is_space};
use super::indentation::{self, Style, Translation};
use super::level::Level;
use super::passage::{Passage, Row};
use super::readings::Reading;

/// The old and the new text that the model sent.
pub struct Copies<'a> {
    pub old: Passage<'a>,
    pub new: Passage<'a>,
    pub whole_lines_only: bool,
}

impl<'a> Copies<'a> {
    pub fn of(reading: &'a Reading) -> Self {
        let old = Passage::new(&reading.old);
        let new = Passage::new(&reading.new);
        Self { old, new, whole_lines_only: reading.whole_lines_only }
    }
}

pub struct Fit<'a> {
    pub range: Range<usize>,
    /// The text of `range`, with a row for each of the old copy's.
    pub file: Passage<'a>,
    pub starts_line: bool,
    pub ends_line: bool,
    /// The rule that turns the model's indentation into the file's, or `None` if the two are the same.
    pub translation: Option<Translation>,
    pub level: Level,
}

impl<'a> Fit<'a> {
    /// Returns the fit for a literal match, which must not be blank.
    pub fn around(
        text: &'a str,
        matched: Range<usize>,
        copies: &Copies<'_>,
        style: &LazyCell<Style, impl FnOnce() -> Style>,
    ) -> Option<Self> {
        let start = matched.end - text[matched.clone()].trim_start_matches(is_space).len();
        let end = matched.start + text[matched].trim_end_matches(is_space).len();
        let first = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let last = text[end..].find('\n').map_or(text.len(), |at| end + at);
        Self::new(text, start..end, first..last, copies, style)
    }

    /// Returns the fit for a match, if its layout is compatible. `tokens` runs from the match's first token to its
    /// last, and `lines` covers it in whole lines.
    pub fn new(
        text: &'a str,
        tokens: Range<usize>,
        lines: Range<usize>,
        copies: &Copies<'_>,
        style: &LazyCell<Style, impl FnOnce() -> Style>,
    ) -> Option<Self> {
        let old = &copies.old;
        let first = old.rows.first()?;
        let last = old.rows.last()?;
        let head = &text[lines.start..tokens.start];
        let tail = &text[tokens.end..lines.end];
        let starts_line = is_blank(head);
        let ends_line = is_blank(tail);
        let start = match first.indent {
            _ if starts_line => over_blank_lines_before(text, lines.start, old.before.len()),
            _ if copies.whole_lines_only || !old.before.is_empty() => return None,
            "" => tokens.start,
            " " => lines.start + head.trim_end_matches(is_space).len(),
            // The model saw this text at the start of a line.
            _ => return None,
        };
        let end = match last.trailing {
            _ if ends_line => over_line_breaks_after(text, lines.end, old.after.len()),
            _ if copies.whole_lines_only || !old.after.is_empty() => return None,
            "" => tokens.end,
            _ => lines.end - tail.trim_start_matches(is_space).len(),
        };

        let file = Passage::new(&text[start..end]);
        let mut fit =
            Self { range: start..end, file, starts_line, ends_line, translation: None, level: Level::Exact };
        fit.translation = fit.translate(copies, style)?;
        fit.level = fit.level_against(old);
        (fit.level <= Level::Unicode || !fit.changes_a_cut_line(copies)).then_some(fit)
    }

    /// Returns the rule that leads from the copy's indentation to the file's. The result is `Some(None)` if no rule
    /// is needed, and `None` if no single rule does it.
    fn translate(
        &self,
        Copies { old, new, .. }: &Copies<'_>,
        style: &LazyCell<Style, impl FnOnce() -> Style>,
    ) -> Option<Option<Translation>> {
        let pairs: Vec<(&str, &str)> =
            old.rows.iter().zip(&self.file.rows).map(|(copy, file)| (copy.indent, file.indent)).collect();
        let explain = |pairs: &[(&str, &str)]| {
            if pairs.iter().all(|(copy, file)| are_equivalent(copy, file)) {
                return Some(None);
            }
            Translation::explaining(pairs, [old, new], **style).map(Some)
        };
        let (&(_, first), rest) = pairs.split_first()?;
        if !self.starts_line {
            return explain(rest);
        }
        if !old.starts_bare() {
            return explain(&pairs);
        }
        if rest.is_empty() && !indentation::continues_too_shallow(new, first) {
            return Some(None);
        }
        let leaves_room = |rule: &Option<Translation>| rule.is_none_or(|rule| rule.distance("", first) >= 0);
        explain(&pairs).or_else(|| explain(rest).filter(leaves_room))
    }

    fn level_against(&self, old: &Passage<'_>) -> Level {
        let text_level = |copy: &str, file: &str, level: Level| {
            if copy == file {
                Level::Exact
            } else if are_equivalent(copy, file) {
                Level::Unicode
            } else {
                level
            }
        };
        let blank_lines = |copy: &[&str], file: &[&str], level: Level| {
            if copy.len() != file.len() {
                level
            } else if copy != file {
                Level::TrailingBlanks
            } else {
                Level::Exact
            }
        };
        let last = old.rows.len() - 1;
        let rows = old.rows.iter().zip(&self.file.rows).enumerate().flat_map(|(at, (copy, file))| {
            let indent = if at == 0 && !self.starts_line { Level::Spacing } else { Level::Indentation };
            let is_unstated = at == 0 && old.starts_bare() && self.translation.is_none();
            let trailing = if at == last && !self.ends_line { Level::Spacing } else { Level::TrailingBlanks };
            [
                blank_lines(&copy.blanks, &file.blanks, Level::BlankLines),
                if is_unstated { Level::Exact } else { text_level(copy.indent, file.indent, indent) },
                text_level(copy.body, file.body, Level::Spacing),
                text_level(copy.trailing, file.trailing, trailing),
            ]
        });
        let edges = [
            blank_lines(&old.before, &self.file.before, Level::BlankLines),
            blank_lines(&old.after, &self.file.after, Level::FinalBlankLine),
        ];
        rows.chain(edges).max().unwrap_or(Level::Exact)
    }

    /// Returns whether the model changes a line of which it copied only a part. In a sequence of lines, a line with
    /// more on it than the model copied has probably changed since. That is harmless unless the model changes it too.
    fn changes_a_cut_line(&self, Copies { old, new, .. }: &Copies<'_>) -> bool {
        let differ =
            |a: Option<&Row<'_>>, b: Option<&Row<'_>>| a.map(|row| row.body) != b.map(|row| row.body);
        old.rows.len() > 1
            && ((!self.starts_line && differ(old.rows.first(), new.rows.first()))
                || (!self.ends_line && differ(old.rows.last(), new.rows.last())))
    }
}

fn over_blank_lines_before(text: &str, line_start: usize, most: usize) -> usize {
    let blank = text[..line_start].split_inclusive('\n').rev().take(most).take_while(|line| is_blank(line));
    line_start - blank.map(str::len).sum::<usize>()
}

fn over_line_breaks_after(text: &str, line_end: usize, most: usize) -> usize {
    let lines = text[line_end..].split_inclusive('\n').take(most);
    line_end + lines.take_while(|line| is_blank(line) && line.ends_with('\n')).map(str::len).sum::<usize>()
}
