//! This module writes the model's change in the file's layout. Its result is a proposal, which the parser then checks.

use super::alignment::{Alignment, Group, joined, words};
use crate::edits::matcher::fold::is_word;
use crate::edits::matcher::indentation::{Style, Translation, columns};
use crate::edits::matcher::merge_line::merge_tokens;
use crate::edits::matcher::pairing::pair_rows;
use crate::edits::matcher::passage::{Passage, Row};

const OPENING_WORDS: &[&str] = &["then", "do", "else", "repeat"];
const CLOSING_WORDS: &[&str] = &["end", "fi", "done", "until", "else", "elif", "elseif"];

#[derive(Clone, Copy)]
pub enum Indentation {
    /// The model's indentation is unreliable, so brackets and keywords decide.
    ByStructure,
    /// The model's indentation counts, after this translation.
    AsCopied(Option<Translation>),
}

impl Indentation {
    /// Returns the copy as it would stand in the file, with no change but to its indentation.
    pub fn place(self, copy: &Passage<'_>, old: &Passage<'_>, file: &Passage<'_>) -> String {
        let mut lines = Vec::new();
        for (at, row) in copy.rows.iter().enumerate() {
            lines.extend(row.blanks.iter().map(|&blank| blank.to_owned()));
            lines.push(self.of_copied(at, row, old, file) + row.body + row.trailing);
        }
        lines.join("\n")
    }

    fn of_copied(self, at: usize, row: &Row<'_>, old: &Passage<'_>, file: &Passage<'_>) -> String {
        match self {
            Self::AsCopied(Some(translation)) => translation.apply(row.indent),
            _ if at == 0 && row.indent == old.rows[0].indent => file.rows[0].indent.to_owned(),
            _ => row.indent.to_owned(),
        }
    }
}

pub struct Rebuilder<'a> {
    old: &'a Passage<'a>,
    new: &'a Passage<'a>,
    file: &'a Passage<'a>,
    groups: &'a [Group],
    style: Style,
    /// This holds, for each new row, the index of the old row that it keeps or alters.
    origins: Vec<Option<usize>>,
    old_depths: Vec<isize>,
    new_depths: Vec<isize>,
}

impl<'a> Rebuilder<'a> {
    pub fn new(
        old: &'a Passage<'a>,
        new: &'a Passage<'a>,
        file: &'a Passage<'a>,
        alignment: &'a Alignment,
        style: Style,
    ) -> Self {
        Self {
            old,
            new,
            file,
            groups: &alignment.groups,
            style,
            origins: pair_rows(old, new),
            old_depths: depths(old),
            new_depths: depths(new),
        }
    }

    /// Whether the new copy has each of these old rows unchanged.
    pub fn keeps_all(&self, old_rows: &[usize]) -> bool {
        let is_kept = |&kept: &usize| {
            self.new
                .rows
                .iter()
                .zip(&self.origins)
                .any(|(row, origin)| *origin == Some(kept) && row.body == self.old.rows[kept].body)
        };
        old_rows.iter().all(is_kept)
    }

    /// Unless `keeps_wrapping`, a statement that the model changes is wrapped as the model has it.
    pub fn build(&self, indentation: Indentation, keeps_wrapping: bool) -> String {
        let mut lines = vec![String::new(); self.new.before.len().saturating_sub(self.old.before.len())];
        // This is the indentation that the previous row was given.
        let mut previous = self.file.rows[0].indent.to_owned();
        let mut at = 0;
        while let Some(row) = self.new.rows.get(at) {
            let kept = self.group_starting_at(at).filter(|&(group, end)| {
                let is_touched =
                    joined(&self.old.rows[group.copy.clone()]) != joined(&self.new.rows[at..end]);
                keeps_wrapping || !is_touched || (group.copy.len(), group.file.len()) == (1, 1)
            });
            let Some((group, end)) = kept else {
                previous = match indentation {
                    Indentation::ByStructure => self.indent_of_added(at, &previous),
                    Indentation::AsCopied(_) => indentation.of_copied(at, row, self.old, self.file),
                };
                lines.extend(row.blanks.iter().map(|_| String::new()));
                lines.push(previous.clone() + row.body);
                at += 1;
                continue;
            };
            let copied = &self.old.rows[group.copy.clone()];
            let real = &self.file.rows[group.file.clone()];
            let indent = match indentation {
                Indentation::ByStructure => self.indent_of_kept(at, group),
                Indentation::AsCopied(_) if row.indent == copied[0].indent => real[0].indent.to_owned(),
                Indentation::AsCopied(_) => indentation.of_copied(at, row, self.old, self.file),
            };
            if at > 0 && row.blanks.len() == copied[0].blanks.len() {
                lines.extend(real[0].blanks.iter().map(|&blank| blank.to_owned()));
            } else {
                lines.extend(row.blanks.iter().map(|_| String::new()));
            }
            let texts = [copied, &self.new.rows[at..end], real].map(joined);
            let body = merge_tokens(&words(&texts[0]), &words(&texts[1]), &words(&texts[2]));
            let moved_line = |line: &str| match line.strip_prefix(real[0].indent) {
                Some(rest) if !rest.is_empty() => indent.clone() + rest,
                _ => line.to_owned(),
            };
            let whole = [real[0].indent, &body, real[real.len() - 1].trailing].concat();
            lines.extend(whole.split('\n').map(moved_line));
            previous = indent;
            at = end;
        }
        lines.resize(lines.len() + self.new.after.len().saturating_sub(self.old.after.len()), String::new());
        lines.join("\n")
    }

    /// Returns the group that a new row comes from, if no earlier row does, and the end of the new rows that do.
    fn group_starting_at(&self, at: usize) -> Option<(&'a Group, usize)> {
        let origin = self.origins[at]?;
        let group = self.groups.get(self.groups.partition_point(|group| group.copy.end <= origin))?;
        if self.origins[..at]
            .iter()
            .rev()
            .flatten()
            .next()
            .is_some_and(|earlier| group.copy.contains(earlier))
        {
            return None;
        }
        let following =
            self.origins.iter().enumerate().skip(at).filter_map(|(at, origin)| Some((at, (*origin)?)));
        let (last, _) = following.take_while(|(_, origin)| group.copy.contains(origin)).last()?;
        Some((group, last + 1))
    }

    fn indent_of_kept(&self, at: usize, group: &Group) -> String {
        let origin = self.origins[at].unwrap_or(group.copy.start);
        self.style
            .shifted(self.file.rows[group.file.start].indent, self.new_depths[at] - self.old_depths[origin])
    }

    fn indent_of_added(&self, at: usize, previous: &str) -> String {
        let Some(before) = at.checked_sub(1) else { return previous.to_owned() };
        let rows = &self.new.rows;
        let by_structure = self.new_depths[at] - self.new_depths[before];
        if by_structure != 0 {
            return self.style.shifted(previous, by_structure);
        }
        // A label, a tag or a continued statement has no bracket, so there the model's own indentation must tell.
        let by_model = columns(rows[at].indent, 4).cmp(&columns(rows[before].indent, 4)) as isize;
        let follows_own_row = self.origins[before].is_none();
        if follows_own_row || (by_model > 0 && !rows[before].body.ends_with([';', ',', '}'])) {
            return self.style.shifted(previous, by_model);
        }
        match self.origins.iter().skip(at).position(Option::is_some).map(|distance| at + distance) {
            Some(next) if by_model != 0 && rows[next].indent == rows[at].indent && !closes(&rows[next]) => {
                self.group_starting_at(next)
                    .map_or(previous.to_owned(), |(group, _)| self.indent_of_kept(next, group))
            }
            _ => previous.to_owned(),
        }
    }
}

/// Returns how deeply each row is nested, going by the ends of the rows alone.
fn depths(passage: &Passage<'_>) -> Vec<isize> {
    let mut depth = 0;
    let mut depths = Vec::new();
    for row in &passage.rows {
        depth -= isize::from(closes(row));
        depths.push(depth);
        depth += isize::from(opens(row));
    }
    depths
}

fn opens(row: &Row<'_>) -> bool {
    let code = row.body.split(" //").next().unwrap_or_default().trim_end();
    let last_word = code.rsplit(|character| !is_word(character)).next().unwrap_or_default();
    let is_comment = ["//", "#", "--", "*"].iter().any(|mark| code.starts_with(mark));
    !is_comment && (code.ends_with(['{', '(', '[']) || OPENING_WORDS.contains(&last_word))
}

fn closes(row: &Row<'_>) -> bool {
    let first_word = row.body.split([' ', ';', ')', ',']).next().unwrap_or_default();
    row.body.starts_with(['}', ')', ']'])
        || (CLOSING_WORDS.contains(&first_word)
            && !row.body.contains(" = ")
            && !row.body.ends_with(['{', ':']))
}
