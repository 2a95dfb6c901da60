//! The matcher turns a model's `old_string` and `new_string` into a patch. It forgives mistakes of form and nothing
//! else.
//!
//! The loose levels do not each search the file. One search, with all form folded away, finds every
//! place that any of them could match; each place then gets the strictest level that fits it.

mod closest;
mod fit;
mod fold;
mod indentation;
mod level;
mod literal;
mod merge;
mod merge_line;
mod pairing;
mod passage;
mod readings;
mod refusal;
mod search;

use std::cell::LazyCell;
use std::sync::Arc;

use memchr::memmem;

use self::closest::Closest;
use self::fit::{Copies, Fit};
use self::indentation::Style;
use self::readings::Reading;
use self::search::{Folded, occurrences};
use super::patch::{Change, Patch};
use super::{MAX_TEXT_BYTES, lines};
use crate::api::text::shorten;
pub use level::Level;
pub use refusal::Refusal;

/// At most this many bytes of near matches are compared in detail. Past that, the matches count as ambiguous.
const COMPARISON_BUDGET: usize = 32 << 10;
/// However long the passage, this many near matches are compared.
const ALWAYS_COMPARED: usize = 8;

#[derive(Debug)]
pub struct Replacement {
    pub patch: Patch,
    pub level: Level,
    /// How many places matched.
    pub count: usize,
}

/// The changes to make, which are none if nothing matched, and their level.
type Found = Result<(Vec<Change>, Level), Refusal>;

/// Replaces the one place that matches `old`, or with `all` every such place.
pub fn replace(base: Arc<str>, old: &str, new: &str, all: bool) -> Result<Replacement, Refusal> {
    let old = lines::without_bom(old);
    let new = lines::without_bom(new);
    let text = lines::with_line_feeds(&base);
    let search = Search { base: &base, text: &text, folded: LazyCell::new(|| Folded::new(&text)), all };
    let readings = readings::of(&lines::with_line_feeds(old), &lines::with_line_feeds(new));

    for reading in readings.iter().filter(|reading| !reading.old.is_empty()) {
        let (changes, level) = match search.literally(reading, old)? {
            (none, _) if none.is_empty() => search.loosely(reading)?,
            found => found,
        };
        if !changes.is_empty() {
            let patch = Patch::from_changes(text.clone(), &changes).with_endings_of(base.clone());
            return Ok(Replacement { patch, level: level.max(reading.level), count: changes.len() });
        }
    }
    let likeliest = readings.iter().rfind(|reading| reading.is_likely).unwrap_or(&readings[0]);
    Err(Refusal::NotFound {
        closest: Closest::find(&search.folded, &Folded::new(&likeliest.old)),
        has_replacement: !fold::is_blank(&likeliest.new)
            && !likeliest.old.contains(&likeliest.new)
            && memmem::find(text.as_bytes(), likeliest.new.as_bytes()).is_some(),
    })
}

struct Search<'a, F> {
    base: &'a str,
    /// The text of `base` with `\n` for every line ending. Changes are made to this.
    text: &'a str,
    folded: LazyCell<Folded<'a>, F>,
    all: bool,
}

impl<'a, F: FnOnce() -> Folded<'a>> Search<'a, F> {
    /// Looks for the reading's old text character for character. `verbatim` is the model's text with its own line
    /// endings.
    fn literally(&self, reading: &Reading, verbatim: &str) -> Found {
        let text = self.text;
        let old = &reading.old;
        let new = &reading.new;
        let mut starts = if reading.whole_lines_only { Vec::new() } else { occurrences(text, old) };
        if starts.is_empty() {
            return Ok((Vec::new(), Level::Exact));
        }
        let is_as_sent = self.base.len() == text.len() && verbatim == old;
        let exact = if is_as_sent { starts.clone() } else { occurrences(self.base, verbatim) };
        if let ([only], false) = (&exact[..], self.all) {
            let start = only - self.base[..*only].matches("\r\n").count();
            starts.retain(|other| other.abs_diff(start) <= usize::from(verbatim.starts_with('\n')));
        }
        let level = if exact.len() >= starts.len() { Level::Exact } else { Level::LineEndings };

        let first = starts.first().copied();
        starts.retain(|&start| !literal::is_fragment(text, start, old, new));
        if let (Some(start), []) = (first, &starts[..]) {
            let line = text[..start].matches('\n').count();
            let lines: Vec<&str> = text.split('\n').skip(line).take(old.lines().count()).collect();
            let refusal = Refusal::Fragment { line: line + 1, text: shorten(&lines.join("\n"), 4_000) };
            let is_elsewhere = |change: &Change| !change.range.contains(&start);
            let (changes, loose_level) = self.loosely(reading)?;
            if changes.is_empty() || !changes.iter().all(is_elsewhere) {
                return Err(refusal);
            }
            return Ok((changes, loose_level));
        }
        if starts.len() > 1 && !self.all {
            return Err(self.ambiguity(starts));
        }
        starts.dedup_by(|next, last| *next < *last + old.len());
        self.check_growth(reading, starts.len())?;
        Ok(self.substitute(reading, &starts, level))
    }

    /// Puts the new text in as it is, unless its indentation or the final newline shows a mistake by the model.
    fn substitute(&self, reading: &Reading, starts: &[usize], mut level: Level) -> (Vec<Change>, Level) {
        let text = self.text;
        let old = &reading.old;
        let new = &reading.new;
        let copies = Copies::of(reading);
        let style = LazyCell::new(|| Style::of(text));
        let with_tabs = literal::with_tabs_of(text, new);
        let mut changes: Vec<Change> = Vec::new();
        for &start in starts {
            let end = start + old.len();
            let is_misindented = literal::is_dedented(text, start, old, new)
                || literal::leaves_indentation(text, start, old, new);
            let fit = if is_misindented { Fit::around(text, start..end, &copies, &style) } else { None };
            let fit = fit.filter(|fit| changes.last().is_none_or(|last| last.range.end <= fit.range.start));
            if fit.is_some() || with_tabs.is_some() {
                level = Level::Indentation;
            }
            let mut change = match fit {
                Some(fit) => Change { range: fit.range.clone(), text: merge::merge(&copies, &fit) },
                None => Change { range: start..end, text: with_tabs.as_ref().unwrap_or(new).clone() },
            };
            let drops_final_newline =
                end == text.len() && old.ends_with('\n') && !change.text.ends_with('\n');
            if drops_final_newline && !new.is_empty() && new != old.trim_end_matches('\n') {
                change.text.push('\n');
            }
            changes.push(change);
        }
        (changes, level)
    }

    fn loosely(&self, reading: &Reading) -> Found {
        let needle = Folded::new(&reading.old).text;
        let folded = &*self.folded;
        let places = if needle.is_empty() { Vec::new() } else { folded.find(&needle) };
        let copies = Copies::of(reading);
        let style = LazyCell::new(|| Style::of(self.text));

        let mut budget = COMPARISON_BUDGET + if self.all { 4 * self.text.len() } else { 0 };
        let mut fits: Vec<Fit<'_>> = Vec::new();
        let mut taken_until = 0;
        for (compared, place) in places.iter().enumerate() {
            if self.all && place.start < taken_until {
                continue;
            }
            let lines = folded.lines_of(place);
            budget = budget.saturating_sub(lines.len());
            if budget == 0 && compared >= ALWAYS_COMPARED {
                let numbers = places.iter().map(|place| folded.lines[folded.line_at(place.start)].number + 1);
                return Err(if self.all {
                    Refusal::TooManyNearMatches
                } else {
                    Refusal::Ambiguous(numbers.collect())
                });
            }
            if let Some(fit) = Fit::new(self.text, folded.source_of(place), lines, &copies, &style) {
                fits.push(fit);
                taken_until = place.end;
            }
        }

        let rank = |fit: &Fit<'_>| (fit.level, !(fit.starts_line && fit.ends_line));
        let Some(strictest) = fits.iter().map(rank).min() else { return Ok((Vec::new(), Level::Exact)) };
        fits.retain(|fit| if self.all { fit.level == strictest.0 } else { rank(fit) == strictest });
        if fits.len() > 1 && !self.all {
            return Err(self.ambiguity(fits.iter().map(|fit| fit.range.start)));
        }
        if fits.windows(2).any(|pair| pair[1].range.start < pair[0].range.end) {
            return Err(Refusal::TooManyNearMatches);
        }
        self.check_growth(reading, fits.len())?;
        let change = |fit: &Fit<'_>| Change { range: fit.range.clone(), text: merge::merge(&copies, fit) };
        Ok((fits.iter().map(change).collect(), strictest.0))
    }

    /// Refuses an edit that would make the file too large. It runs before any change is made, because many copies of
    /// a long text could take all memory.
    fn check_growth(&self, reading: &Reading, places: usize) -> Result<(), Refusal> {
        let growth = reading.new.len().saturating_sub(reading.old.len()).saturating_mul(places);
        if growth > MAX_TEXT_BYTES.saturating_sub(self.base.len()) { Err(Refusal::TooLarge) } else { Ok(()) }
    }

    /// Returns the refusal that names the line of each match. `starts` must be in order.
    fn ambiguity(&self, starts: impl IntoIterator<Item = usize>) -> Refusal {
        let line_starts = lines::starts(self.text);
        let line_of = |offset| line_starts.partition_point(|&start| start <= offset);
        Refusal::Ambiguous(starts.into_iter().map(line_of).collect())
    }
}

#[cfg(test)]
mod tests;
