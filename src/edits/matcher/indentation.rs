//! This module translates a model's indentation into the file's.

use super::fold::is_blank;
use super::passage::{Passage, indent_of};

/// How a text is mostly indented.
#[derive(Clone, Copy)]
pub struct Style {
    tabs: bool,
    /// The commonest number of spaces between neighbouring lines.
    step: Option<usize>,
}

/// One rule that takes each indentation in the model's copy to the one in the file. There must be
/// a single rule, because a line that has moved in or out against its neighbours means something else.
#[derive(Clone, Copy)]
pub struct Translation {
    /// How many columns a level of indentation, or a tab, takes in the copy. `file_unit` is the same for the file.
    copy_unit: usize,
    file_unit: usize,
    shift: isize,
    tabs: bool,
}

impl Style {
    pub fn of(text: &str) -> Self {
        Self::of_indents(text.split('\n').filter(|line| !is_blank(line)).map(indent_of))
    }

    pub fn step(self) -> Option<usize> {
        self.step
    }

    /// Returns `indent` made deeper or shallower by this many levels.
    pub fn shifted(self, indent: &str, levels: isize) -> String {
        let unit = if self.tabs { "\t".to_owned() } else { " ".repeat(self.step.unwrap_or(4)) };
        if levels >= 0 {
            return unit.repeat(levels.unsigned_abs()) + indent;
        }
        let removed =
            (0..levels.unsigned_abs()).fold(indent, |rest, _| rest.strip_prefix(&unit).unwrap_or(rest));
        removed.to_owned()
    }

    fn of_passage(passage: &Passage<'_>) -> Self {
        Self::of_indents(passage.rows.iter().map(|row| row.indent))
    }

    fn of_indents<'a>(indents: impl Iterator<Item = &'a str>) -> Self {
        let mut steps = [0_usize; 9];
        let mut tabs_ahead = 0_isize;
        let mut last = None::<usize>;
        for indent in indents {
            let spaces = (!indent.contains('\t')).then(|| indent.chars().count());
            match spaces {
                None => tabs_ahead += 1,
                Some(count) if count > 1 => tabs_ahead -= 1,
                Some(_) => {}
            }
            if let Some(count) = spaces.zip(last).and_then(|(now, last)| steps.get_mut(now.abs_diff(last))) {
                *count += 1;
            }
            last = spaces;
        }
        let step = [8, 3, 2, 4].into_iter().filter(|&step| steps[step] > 0).max_by_key(|&step| steps[step]);
        Self { tabs: tabs_ahead > 0, step }
    }
}

impl Translation {
    /// Returns the rule that explains every pair of a copied indentation and the file's, if there is one.
    pub fn explaining(pairs: &[(&str, &str)], copies: [&Passage<'_>; 2], file: Style) -> Option<Self> {
        let indented = pairs.iter().map(|pair| pair.1).filter(|indent| !indent.is_empty());
        let tabs = indented.map(|indent| indent.contains('\t')).reduce(|a, b| a || b).unwrap_or(file.tabs);
        let copy_step = copies.into_iter().find_map(|copy| Style::of_passage(copy).step);
        let file_step = file.step.filter(|_| !tabs);

        let tab_widths = [file_step.or(copy_step), Some(4), Some(8), copy_step.is_none().then_some(2)];
        let rescaled = copy_step.filter(|&step| step <= 4).zip(file_step);
        let units = tab_widths.into_iter().flatten().map(|width| (width, width)).chain(rescaled);
        let rules = units.filter_map(|(copy_unit, file_unit)| {
            let unshifted = Self { copy_unit, file_unit, shift: 0, tabs };
            let mut shifts = pairs.iter().map(|(copy, file)| unshifted.distance(copy, file));
            let shift = shifts.next()?;
            shifts.all(|other| other == shift).then_some(Self { shift, ..unshifted })
        });
        rules.min_by_key(|rule| rule.shift != 0)
    }

    /// Returns how many columns deeper `file` is than the translation of `copy`.
    pub fn distance(self, copy: &str, file: &str) -> isize {
        columns(file, self.file_unit).cast_signed() - self.columns_in_file(copy)
    }

    pub fn apply(self, indent: &str) -> String {
        let columns = self.columns_in_file(indent).max(0).cast_unsigned();
        if self.tabs {
            "\t".repeat(columns / self.file_unit) + &" ".repeat(columns % self.file_unit)
        } else {
            " ".repeat(columns)
        }
    }

    fn columns_in_file(self, indent: &str) -> isize {
        let copied = columns(indent, self.copy_unit);
        (copied / self.copy_unit * self.file_unit + copied % self.copy_unit).cast_signed() + self.shift
    }
}

pub fn columns(indent: &str, tab_width: usize) -> usize {
    indent.chars().map(|blank| if blank == '\t' { tab_width } else { 1 }).sum()
}

/// Returns whether the second line of `new` is too shallow to follow a first line at `indent`. A one-line copy cannot
/// show whether it was dedented or merely starts at its first word, but its replacement shows it in this way.
pub fn continues_too_shallow(new: &Passage<'_>, indent: &str) -> bool {
    let [first, second, ..] = &new.rows[..] else { return false };
    columns(second.indent, 4) < columns(indent, 4) + usize::from(first.opens_block())
}
