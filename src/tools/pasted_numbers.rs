//! `read_file` puts a number before each line, and models sometimes copy those into what they write. This module takes
//! them out, but only on evidence, because a table can start its rows with numbers too.

use std::path::Path;

use crate::edits::envelope::Hunk;
use crate::syntax::Language;
use crate::workspace::{Familiarity, Seen};

/// The file that a text is meant for.
pub struct Target<'a> {
    pub path: &'a Path,
    pub text: &'a str,
    pub seen: &'a Seen,
}

impl Target<'_> {
    fn has_extension(&self, known: &[&str]) -> bool {
        self.path.extension().is_some_and(|end| known.iter().any(|known| end.eq_ignore_ascii_case(known)))
    }

    /// Whether a line of this kind of file hardly ever starts with a number and a tab.
    fn is_code(&self) -> bool {
        Language::of(self.path).is_some()
    }

    fn was_read(&self) -> bool {
        !self.text.is_empty() && self.seen.familiarity_with(self.path, self.text) != Familiarity::Unread
    }
}

/// Returns the text without its numbers, if they are a listing's. `place` is the line at which the text goes, counted
/// from 1. `replaced` is the text that it takes the place of.
pub fn strip(text: &str, replaced: &str, place: Option<usize>, target: &Target<'_>) -> Option<String> {
    is_listing(text, replaced, place, target).then(|| without_numbers(text))
}

/// Works like `strip` for a hunk, of whose new text only the added lines can have numbers.
pub fn strip_hunk(hunk: &Hunk, target: &Target<'_>) -> Option<String> {
    let added: String = hunk.new.split_inclusive('\n').filter(|line| !hunk.old.contains(line)).collect();
    let (first, _) = added.lines().find_map(split_number)?;
    let is_near = target
        .text
        .lines()
        .nth(first.saturating_sub(1))
        .is_some_and(|line| hunk.old.lines().any(|old| old == line));
    is_listing(&added, &hunk.old, is_near.then_some(first), target).then(|| without_numbers(&hunk.new))
}

fn is_listing(text: &str, replaced: &str, place: Option<usize>, target: &Target<'_>) -> bool {
    let may_be_data = !target.is_code() && !target.was_read() && !target.has_extension(&["md"]);
    let is_table = may_be_data || target.has_extension(&["tsv", "tab", "csv"]);
    let lines = || text.lines().filter(|line| !line.trim().is_empty());
    let numbered: Vec<(usize, &str)> = lines().filter_map(split_number).collect();
    if numbered.is_empty() || is_table || replaced.lines().any(|line| split_number(line).is_some()) {
        return false;
    }
    let was_shown = |(number, rest): &&(usize, &str)| {
        !rest.trim().is_empty() && target.seen.was_shown_numbered(&format!("{number}\t{rest}"))
    };
    let is_copied = 4 * numbered.iter().filter(was_shown).count() >= numbered.len();
    let is_in_place = place == Some(numbered[0].0)
        && numbered.is_sorted_by_key(|(number, _)| *number)
        && 2 * numbered.len() >= lines().count();
    is_copied || is_in_place
}

fn without_numbers(text: &str) -> String {
    let mut stripped = String::with_capacity(text.len());
    let mut previous = 0;
    for line in text.split_inclusive('\n') {
        let content = line.trim_end_matches(['\r', '\n']);
        // A blank line may have lost the tab after its number.
        let bare_number = || {
            content.trim().parse().ok().filter(|&number| number == previous + 1).map(|number| (number, ""))
        };
        match split_number(content).or_else(bare_number) {
            Some((number, rest)) => {
                previous = number;
                stripped.extend([rest, &line[content.len()..]]);
            }
            None => stripped.push_str(line),
        }
    }
    stripped
}

fn split_number(line: &str) -> Option<(usize, &str)> {
    let (number, rest) = line.split_once('\t')?;
    Some((number.trim_start_matches(' ').parse::<u32>().ok()? as usize, rest))
}
