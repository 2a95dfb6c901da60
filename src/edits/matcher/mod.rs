//! The matcher turns a model's `old_string` and `new_string` into a patch. It forgives mistakes of form and nothing
//! else.
//!
//! The loose levels do not each search the file. One search, with all form folded away, finds every
//! place that any of them could match; each place then gets the strictest level that fits it. Only if that finds
//! nothing are the levels tried that need the file's syntax.

mod closest;
mod fit;
mod fold;
mod grammar;
mod indentation;
mod level;
mod literal;
mod merge;
mod merge_line;
mod pairing;
mod passage;
mod readings;
mod refusal;
mod relayout;
mod respelling;
mod search;

use std::cell::{LazyCell, OnceCell};
use std::ops::Range;
use std::sync::Arc;

use self::closest::Closest;
use self::fit::{Copies, Fit};
use self::indentation::Style;
use self::readings::Reading;
use self::relayout::{Flat, Outcome, Relayout};
use self::search::{Folded, occurrences};
use super::patch::{Change, Patch};
use super::{MAX_TEXT_BYTES, lines};
use crate::api::text::shorten;
pub use fold::are_equivalent as look_alike;
pub use grammar::{Grammar, Part};
pub use level::Level;
pub use refusal::{Refusal, Terms};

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
    /// The lines of the first match, counted from 0.
    pub lines: Range<usize>,
}

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Whether every match is replaced. Otherwise there must be only one.
    pub all: bool,
    pub grammar: Option<&'a dyn Grammar>,
    /// This is set for a hunk of a patch, which is made of whole lines and says where it belongs.
    pub hunk: Option<HunkPlace<'a>>,
}

#[derive(Clone, Copy)]
pub struct HunkPlace<'a> {
    /// The match must start in one of these ranges of lines.
    pub starts_in: &'a [Range<usize>],
    pub ends_file: bool,
}

/// The changes to make, which are none if nothing matched, and their level.
type Found = Result<(Vec<Change>, Level), Refusal>;
/// One way to look for a reading.
type Method<'a> = &'a dyn Fn(&Reading) -> Found;

/// Replaces the one place that matches `old`, or every such place.
pub fn replace(base: Arc<str>, old: &str, new: &str, options: Options<'_>) -> Result<Replacement, Refusal> {
    let without_endings = |text: &str| lines::without_bom(text).replace('\r', "");
    let removes_return = old.contains('\r')
        && base.contains("\r\n")
        && base.matches('\r').count() == base.matches("\r\n").count();
    if old != new && without_endings(old) == without_endings(new) && (removes_return || old == lines::BOM) {
        return Err(Refusal::OnlyEndings);
    }
    let old = lines::without_bom(old);
    let new = lines::without_bom(new);
    let text = lines::with_line_feeds(&base);
    let search = Search {
        base: &base,
        text: &text,
        folded: LazyCell::new(|| Folded::new(&text)),
        line_starts: OnceCell::new(),
        all: options.all,
        hunk: options.hunk,
    };
    let mut readings = readings::of(&lines::with_line_feeds(old), &lines::with_line_feeds(new));
    for reading in &mut readings {
        reading.whole_lines_only |= options.hunk.is_some();
    }
    let (changes, level) = search.find(&readings, old, options.grammar)?;
    let Some(first) = changes.first() else { return Err(search.miss(&readings)) };
    let line = text[..first.range.start].matches('\n').count();
    Ok(Replacement {
        lines: line..line + text[first.range.clone()].lines().count(),
        patch: Patch::from_changes(text.clone(), &changes).with_endings_of(base.clone()),
        level,
        count: changes.len(),
    })
}

struct Search<'a, F> {
    base: &'a str,
    /// The text of `base` with `\n` for every line ending. Changes are made to this.
    text: &'a str,
    folded: LazyCell<Folded<'a>, F>,
    line_starts: OnceCell<Vec<usize>>,
    all: bool,
    hunk: Option<HunkPlace<'a>>,
}

impl<'a, F: FnOnce() -> Folded<'a>> Search<'a, F> {
    /// Tries the readings from strict to loose. `verbatim` is the model's old text with its own line endings.
    fn find(&self, readings: &[Reading], verbatim: &str, grammar: Option<&dyn Grammar>) -> Found {
        let by_text = |reading: &Reading| match self.literally(reading, verbatim)? {
            (none, _) if none.is_empty() => self.loosely(reading),
            found => Ok(found),
        };
        let first_found = |readings: &[Reading], search: Method<'_>| {
            for reading in readings.iter().filter(|reading| !reading.old.is_empty()) {
                let (changes, level) = search(reading)?;
                let is_confirmed = |change: &Change| {
                    reading.evidence.as_ref().zip(grammar).is_none_or(|(evidence, grammar)| {
                        respelling::is_confirmed(evidence, self.text, change, grammar)
                    })
                };
                if reading.evidence.is_some() && changes.len() > relayout::MAX_PLACES {
                    return Err(Refusal::TooManyNearMatches);
                }
                if !changes.is_empty() && changes.iter().all(is_confirmed) {
                    return Ok((changes, level.max(reading.level)));
                }
            }
            Ok((Vec::new(), Level::Exact))
        };
        let found = first_found(readings, &by_text)?;
        let Some(grammar) = grammar.filter(|_| found.0.is_empty()) else { return Ok(found) };

        let respelled = respelling::readings_of(&readings[0], self.text);
        let flat = LazyCell::new(|| Flat::of(&self.folded));
        let by_syntax = |reading: &Reading| self.in_other_layout(reading, &flat, grammar);
        let attempts: [(&[Reading], Method<'_>); 3] =
            [(&respelled, &by_text), (readings, &by_syntax), (&respelled, &by_syntax)];
        for (readings, search) in attempts {
            let found = first_found(readings, search)?;
            if !found.0.is_empty() {
                return Ok(found);
            }
        }
        Ok(found)
    }

    fn miss(&self, readings: &[Reading]) -> Refusal {
        let likeliest = readings.iter().rfind(|reading| reading.is_likely).unwrap_or(&readings[0]);
        let folded = &*self.folded;
        let new = Folded::new(&likeliest.new).text;
        // What is left after a removal is in the file before the removal too.
        let is_telling = new.contains(fold::is_word) && !Folded::new(&likeliest.old).text.contains(&new);
        let made = if is_telling { folded.find(&new) } else { Vec::new() };
        let closest = Closest::find(folded, &Folded::new(&likeliest.old));
        let lines = made.iter().map(|place| self.line_number(folded.lines_of(place).start));
        let length = likeliest.old.lines().count().max(likeliest.new.lines().count());
        let distance = |line: &usize| closest.as_ref().map(|closest| closest.first_line.abs_diff(*line));
        // A single line may well be in the file for another reason, unless it is where the old text seems to have been.
        let is_evidence =
            |line: &usize| new.lines().count() > 1 || distance(line).is_some_and(|lines| lines < length);
        Refusal::NotFound { replacement_at: lines.filter(is_evidence).min_by_key(distance), closest }
    }

    /// Returns the number of the line that holds the offset, counted from 1.
    fn line_number(&self, offset: usize) -> usize {
        self.line_starts.get_or_init(|| lines::starts(self.text)).partition_point(|&start| start <= offset)
    }

    /// Whether a match of this range is where the hunk belongs, if the edit is a hunk.
    fn is_in_place(&self, range: &Range<usize>) -> bool {
        self.hunk.is_none_or(|HunkPlace { starts_in, ends_file }| {
            let line = self.line_number(range.start) - 1;
            starts_in.iter().any(|lines| lines.contains(&line))
                && (!ends_file || fold::is_blank(&self.text[range.end..]))
        })
    }

    /// Looks for the reading's old text character for character. `verbatim` is the model's text with its own line
    /// endings.
    fn literally(&self, reading: &Reading, verbatim: &str) -> Found {
        let text = self.text;
        let old = &reading.old;
        let new = &reading.new;
        let is_hunk = self.hunk.is_some() && old.ends_with('\n');
        let mut starts =
            if reading.whole_lines_only && !is_hunk { Vec::new() } else { occurrences(text, old) };
        if is_hunk {
            starts.retain(|&start| {
                (start == 0 || text[..start].ends_with('\n')) && self.is_in_place(&(start..start + old.len()))
            });
        }
        if starts.is_empty() {
            return Ok((Vec::new(), Level::Exact));
        }
        let is_as_sent = self.base.len() == text.len() && verbatim == old;
        let exact = if is_as_sent { starts.clone() } else { occurrences(self.base, verbatim) };
        if let ([only], false) = (&exact[..], self.all || is_hunk) {
            let start = only - self.base[..*only].matches("\r\n").count();
            starts.retain(|other| other.abs_diff(start) <= usize::from(verbatim.starts_with('\n')));
        }
        let level = if exact.len() >= starts.len() { Level::Exact } else { Level::LineEndings };

        if let ([start], false) = (&starts[..], self.all)
            && literal::is_made_already(text, *start, old, new)
        {
            return Err(Refusal::MadeAlready { line: self.line_number(*start) });
        }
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
            return Err(self.ambiguity(starts, reading));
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
        let mut places = if needle.is_empty() { Vec::new() } else { folded.find(&needle) };
        places.retain(|place| self.hunk.is_none() || self.is_in_place(&folded.lines_of(place)));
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
                let starts = places.iter().map(|place| folded.lines_of(place).start);
                return Err(if self.all {
                    Refusal::TooManyNearMatches
                } else {
                    self.ambiguity(starts, reading)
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
            return Err(self.ambiguity(fits.iter().map(|fit| fit.range.start), reading));
        }
        if fits.windows(2).any(|pair| pair[1].range.start < pair[0].range.end) {
            return Err(Refusal::TooManyNearMatches);
        }
        self.check_growth(reading, fits.len())?;
        let change = |fit: &Fit<'_>| Change { range: fit.range.clone(), text: merge::merge(&copies, fit) };
        Ok((fits.iter().map(change).collect(), strictest.0))
    }

    fn in_other_layout(&self, reading: &Reading, flat: &Flat, grammar: &dyn Grammar) -> Found {
        let nothing = Ok((Vec::new(), Level::Exact));
        let mut places = flat.places_of(&reading.old, &self.folded);
        places.retain(|place| self.is_in_place(place));
        if places.is_empty() {
            return nothing;
        }
        if places.len() > relayout::MAX_PLACES {
            return Err(Refusal::TooManyNearMatches);
        }
        let Some(meaning) = grammar.meaning_of(self.text) else { return nothing };
        let relayout = Relayout { text: self.text, grammar, style: Style::of(self.text), meaning };
        let mut matches: Vec<(usize, Outcome)> =
            places.into_iter().map(|place| (place.start, relayout.change_at(place, reading))).collect();
        matches.retain(|(_, outcome)| !matches!(outcome, Outcome::Different));
        if matches.len() > 1 && !self.all {
            return Err(self.ambiguity(matches.iter().map(|(start, _)| *start), reading));
        }
        let mut changes: Vec<Change> = Vec::new();
        let mut loosest = Level::Exact;
        for (_, outcome) in matches {
            let Outcome::Changed(change, level) = outcome else { return nothing };
            if changes.last().is_some_and(|last| change.range.start < last.range.end) {
                return Err(Refusal::TooManyNearMatches);
            }
            changes.push(change);
            loosest = loosest.max(level);
        }
        self.check_growth(reading, changes.len())?;
        Ok((changes, loosest))
    }

    /// Refuses an edit that would make the file too large. It runs before any change is made, because many copies of
    /// a long text could take all memory.
    fn check_growth(&self, reading: &Reading, places: usize) -> Result<(), Refusal> {
        let growth = reading.new.len().saturating_sub(reading.old.len()).saturating_mul(places);
        if growth > MAX_TEXT_BYTES.saturating_sub(self.base.len()) { Err(Refusal::TooLarge) } else { Ok(()) }
    }

    /// Returns the refusal that shows each match. `starts` must be in order.
    fn ambiguity(&self, starts: impl IntoIterator<Item = usize>, reading: &Reading) -> Refusal {
        let numbers = starts.into_iter().map(|start| self.line_number(start)).collect();
        Refusal::ambiguous(self.text, numbers, reading.old.lines().count())
    }
}

#[cfg(test)]
mod tests;
