//! This module applies the model's change and not its copy, by a three-way merge in which the old copy is the base.
//! Whatever the two copies have in common keeps the file's bytes.

use std::collections::HashMap;

use super::fit::{Copies, Fit};
use super::fold;
use super::indentation::columns;
use super::merge_line::{merge_line, piece_of_line};
use super::pairing::pair_rows;
use super::passage::{Passage, Row};

/// The most lines that are searched for the pieces of a line that was split.
const MAX_SOURCES: usize = 16;

/// Returns the text that takes the place of `fit.range`.
pub fn merge(copies: &Copies<'_>, fit: &Fit<'_>) -> String {
    let old = &copies.old;
    let new = &copies.new;
    let file = &fit.file;
    if new.rows.is_empty() {
        return removal(copies, fit);
    }
    let merger = Merger { old, new, fit, origins: pair_rows(old, new) };
    let is_indented_as_file = merger.is_new_indented_as_file();
    // A line that only moves keeps the file's bytes too.
    let miscopied =
        merger.rows().filter(|(copy, real)| (copy.body, copy.trailing) != (real.body, real.trailing));
    let miscopied: HashMap<_, _> = miscopied.map(|rows| (rows.0.body, rows)).collect();
    let uncopied: Vec<_> = merger
        .rows()
        .filter(|(copy, real)| copy.body != real.body && !real.body.is_ascii())
        .take(MAX_SOURCES)
        .collect();

    let mut lines: Vec<String> = resized(&file.before, old.before.len(), new.before.len(), 0);
    for (at, (row, blanks)) in new.rows.iter().zip(merger.blank_lines()).enumerate() {
        lines.extend(blanks.into_iter().map(str::to_owned));
        let indent = merger.indent(at, is_indented_as_file);
        let origin = merger.origins[at].map(|origin| (&old.rows[origin], &file.rows[origin]));
        let piece = uncopied.iter().find_map(|(copy, real)| piece_of_line(copy.body, row.body, real.body));
        let moved = || miscopied.get(row.body).copied();
        let kept = origin.filter(|(copy, _)| copy.body == row.body);
        let line = match kept.or_else(moved).or(origin) {
            Some((copy, real)) => {
                let body = match piece {
                    Some(piece) if copy.body != row.body => piece,
                    _ => merge_line(copy.body, row.body, real.body),
                };
                let is_meant = row.trailing != copy.trailing && copy.trailing == real.trailing;
                let trailing = if is_meant { row.trailing } else { real.trailing };
                indent + &body + trailing
            }
            None => {
                let body = piece.unwrap_or_else(|| merger.in_file_characters(row.body));
                indent + &body + merger.trailing_of_added(row)
            }
        };
        lines.push(line);
    }
    // A mistake in the copy must not join the last line to the next.
    lines.extend(resized(&file.after, old.after.len(), new.after.len(), file.after.len().min(1)));
    lines.join("\n")
}

/// Returns the file's blank lines at an edge, with as many more or fewer as the new copy has than the old.
fn resized(file: &[&str], old: usize, new: usize, least: usize) -> Vec<String> {
    let count = (file.len() + new).saturating_sub(old).max(least);
    let mut lines: Vec<String> = file.iter().rev().map(|&line| line.to_owned()).collect();
    lines.resize(count, String::new());
    lines.reverse();
    lines
}

fn removal(Copies { old, new, .. }: &Copies<'_>, fit: &Fit<'_>) -> String {
    let breaks = |passage: &Passage<'_>| passage.before.len() + passage.after.len();
    let left = (breaks(&fit.file) + breaks(new) - 1).saturating_sub(breaks(old));
    match (fit.starts_line, fit.ends_line) {
        (true, true) => "\n".repeat(left),
        (true, false) if old.starts_bare() => fit.file.rows[0].indent.to_owned(),
        _ if fit.file.after.is_empty() => new.after.join("\n"),
        _ => "\n".repeat(left.max(1)),
    }
}

struct Merger<'a> {
    old: &'a Passage<'a>,
    new: &'a Passage<'a>,
    fit: &'a Fit<'a>,
    /// This holds, for each new row, the index of the old row that it keeps or alters.
    origins: Vec<Option<usize>>,
}

impl<'a> Merger<'a> {
    fn rows(&self) -> impl Iterator<Item = (&'a Row<'a>, &'a Row<'a>)> + use<'a> {
        self.old.rows.iter().zip(&self.fit.file.rows)
    }

    /// Returns whether only the old copy is wrongly indented, so that translating the new one would shift it twice.
    fn is_new_indented_as_file(&self) -> bool {
        let least = |rows: &[Row<'_>]| rows.iter().map(|row| columns(row.indent, 4)).min();
        let file = &self.fit.file.rows;
        let mut kept =
            self.new.rows.iter().zip(&self.origins).filter_map(|(row, origin)| Some((row, (*origin)?)));
        let has = |rows: &[Row<'_>], indent: &str| rows.iter().any(|row| row.indent == indent);
        least(&self.new.rows) == least(file)
            && self.new.rows.iter().all(|row| has(file, row.indent) || !has(&self.old.rows, row.indent))
            && kept.clone().any(|(row, origin)| row.indent != self.old.rows[origin].indent)
            && kept.all(|(row, origin)| row.indent == file[origin].indent)
    }

    fn indent(&self, at: usize, is_indented_as_file: bool) -> String {
        let indent = self.new.rows[at].indent;
        let first = self.fit.file.rows[0].indent;
        if at == 0 && self.new.before.len() == self.old.before.len() && indent == self.old.rows[0].indent {
            return first.to_owned();
        }
        if is_indented_as_file || (at == 0 && !self.fit.starts_line) {
            return indent.to_owned();
        }
        // The first row's indentation may be unstated, so it teaches nothing about the others.
        let own = self.origins[at].filter(|&origin| origin > 0 || self.fit.starts_line);
        let own = own.map(|origin| (&self.old.rows[origin], &self.fit.file.rows[origin]));
        match (own.filter(|(copy, _)| copy.indent == indent), self.fit.translation) {
            (Some((_, real)), _) => real.indent.to_owned(),
            (None, None) => self.in_file_characters(indent),
            (None, Some(translation)) => match self.rows().skip(1).find(|(copy, _)| copy.indent == indent) {
                Some((_, real)) => real.indent.to_owned(),
                None => translation.apply(indent),
            },
        }
    }

    /// Returns the blank lines above each new row. Where the copies agree on a gap, it stays as in the file.
    fn blank_lines(&self) -> Vec<Vec<&'a str>> {
        let old = &self.old.rows;
        let new = &self.new.rows;
        let file = &self.fit.file.rows;
        let mut gaps: Vec<Vec<&str>> = new.iter().map(|row| vec![""; row.blanks.len()]).collect();
        let mut next_new = 0;
        let mut next_old = 0;
        for (at, origin) in self.origins.iter().enumerate() {
            let Some(origin) = *origin else { continue };
            // Rows added or removed just above leave a choice of gaps on one side or the other.
            let unseen =
                [origin, next_old].into_iter().find(|&row| old[row].blanks.len() != file[row].blanks.len());
            let sources = unseen.into_iter().chain([origin, next_old]).filter(|&row| row > 0);
            let choices = sources.flat_map(|source| [(source, at), (source, next_new)]);
            let agreeing = |rows: &[Row<'_>]| {
                choices
                    .clone()
                    .find(|&(source, target)| new[target].blanks.len() == rows[source].blanks.len())
            };
            if let Some((source, target)) = agreeing(old).or_else(|| agreeing(file)) {
                gaps[target].clone_from(&file[source].blanks);
            }
            next_new = at + 1;
            next_old = origin + 1;
        }
        gaps
    }

    /// Returns the trailing blanks for an added row. They are dropped as unintended if the model also put them after
    /// lines that have none in the file.
    fn trailing_of_added(&self, row: &Row<'a>) -> &'a str {
        let is_unintended =
            self.rows().any(|(copy, real)| copy.trailing == row.trailing && real.trailing.is_empty());
        if is_unintended { "" } else { row.trailing }
    }

    /// Undoes in new text the look-alike characters that the old copy has and the file does not.
    fn in_file_characters(&self, text: &str) -> String {
        let has =
            |row: &Row<'_>, character: char| row.indent.contains(character) || row.body.contains(character);
        let is_miscopied = |character: char| {
            self.rows().any(|(copy, _)| has(copy, character))
                && !self.rows().any(|(_, real)| has(real, character))
        };
        let restore = |character: char| match fold::plain(character) {
            plain if plain != character && is_miscopied(character) => plain,
            _ => character,
        };
        text.chars().map(restore).collect()
    }
}
