//! The readings of a call that spells characters differently from the file: as entities such as `&lt;`, or as
//! themselves where the file has an escape such as `\u2013`. Either can be a real difference, so the syntax decides.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::grammar::{Grammar, Part};
use super::level::Level;
use super::readings::{Evidence, Reading, open_quote};
use crate::edits::patch::Change;

const ENTITIES: &[(&str, char)] = &[
    ("&lt;", '<'),
    ("&gt;", '>'),
    ("&amp;", '&'),
    ("&quot;", '"'),
    ("&#39;", '\''),
    ("&#x27;", '\''),
    ("&apos;", '\''),
];
/// Each character costs a few searches of the file, so a text with more kinds than this is not respelled.
const MAX_SPELLED: usize = 64;
/// Finding the quotes before a character takes time, so a longer line counts as having none.
const MAX_LINE_BYTES: usize = 2_000;

pub fn readings_of(plain: &Reading, file: &str) -> Vec<Reading> {
    let mut readings = Vec::from_iter(without_entities(plain));
    let mut spellings = spellings_in(file, &plain.old);
    readings.extend(with_escapes(plain, &spellings));
    // The file may have a character in both forms.
    let count = spellings.len();
    spellings.retain(|character, _| !file.contains(*character));
    if spellings.len() < count {
        readings.extend(with_escapes(plain, &spellings));
    }
    readings
}

/// Returns whether the syntax shows that the model's spelling was a slip, in the passage and in what takes its place.
pub fn is_confirmed(evidence: &Evidence, text: &str, change: &Change, grammar: &dyn Grammar) -> bool {
    let Range { start, end } = change.range;
    let passage = &text[start..end];
    let result = [&text[..start], &change.text, &text[end..]].concat();
    let count = |text: &str, offsets: Vec<usize>, wanted: Part| {
        let offsets = Vec::from_iter(offsets.iter().map(|at| start + at));
        let parts = if offsets.is_empty() { None } else { grammar.parts_at(text, &offsets) };
        parts.unwrap_or_default().into_iter().filter(|&part| part == wanted).count()
    };
    match evidence {
        // An entity cannot be meant where the file has an operator. In a string or in markup, it can.
        Evidence::Entities { decoded, were_all_escaped, doubtful } => {
            let offsets = |text: &str, places: &[(char, usize)]| {
                let offset_of = |&(character, earlier): &(char, usize)| {
                    Some(text.match_indices(character).nth(earlier)?.0)
                };
                Vec::from_iter(places.iter().filter_map(offset_of))
            };
            let in_code = count(text, offsets(passage, decoded), Part::Punctuation);
            (in_code == decoded.len() || (*were_all_escaped && in_code > 0))
                && count(&result, offsets(&change.text, doubtful), Part::Punctuation) == doubtful.len()
        }
        Evidence::Escapes(escapes) => {
            let are_escapes = |whole: &str, part: &str| {
                let offsets = Vec::from_iter(
                    escapes.iter().flat_map(|escape| part.match_indices(escape)).map(|(at, _)| at),
                );
                // In C, a hexadecimal escape takes every digit that follows it.
                let runs_on = |&at: &usize| {
                    part[at..].starts_with("\\x")
                        && part[at + 4..].starts_with(|next: char| next.is_ascii_hexdigit())
                        && !passage.contains(&part[at..at + 5])
                };
                !offsets.iter().any(runs_on) && offsets.len() == count(whole, offsets, Part::Escape)
            };
            escapes.iter().any(|escape| passage.contains(escape))
                && are_escapes(text, passage)
                && are_escapes(&result, &change.text)
        }
    }
}

/// Returns each character of the text, with whether it was written as an entity.
fn characters(text: &str) -> impl Iterator<Item = (char, Option<&'static str>)> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let entity = ENTITIES.iter().find(|(entity, _)| rest.starts_with(entity));
        let character = entity.map(|found| found.1).or(rest.chars().next())?;
        rest = &rest[entity.map_or(character.len_utf8(), |found| found.0.len())..];
        Some((character, entity.map(|found| found.0)))
    })
}

fn without_entities(plain: &Reading) -> Option<Reading> {
    let mut counts = BTreeMap::new();
    let mut decoded = Vec::new();
    for (character, entity) in characters(&plain.old) {
        let earlier = counts.entry(character).or_insert(0);
        decoded.extend(entity.map(|_| (character, *earlier)));
        *earlier += 1;
    }
    let is_raw_in = |text: &str, wanted: char| characters(text).any(|found| found == (wanted, None));
    let kinds: BTreeSet<char> = decoded.iter().map(|found| found.0).collect();
    let were_all_escaped = kinds.iter().all(|&kind| !is_raw_in(&plain.old, kind));
    if decoded.is_empty() {
        return None;
    }
    let old_lines: BTreeSet<&str> = plain.old.lines().collect();
    let raw_kinds: BTreeSet<char> = characters(&plain.old)
        .chain(characters(&plain.new))
        .filter(|found| found.1.is_none())
        .map(|found| found.0)
        .collect();
    let mut new = String::new();
    let mut doubtful = Vec::new();
    counts.clear();
    for line in plain.new.split_inclusive('\n') {
        let is_copied = old_lines.contains(line.trim_end_matches('\n'));
        for (character, entity) in characters(line) {
            let earlier = counts.entry(character).or_insert(0);
            // An entity in a new line may be meant. That it is not shows where the model slipped on this character in
            // the copy too, and never writes it raw. With one of those signs the syntax decides.
            match (kinds.contains(&character), !raw_kinds.contains(&character)) {
                _ if entity.is_none() || is_copied => {}
                (true, true) => {}
                (false, false) => return None,
                _ => doubtful.push((character, *earlier)),
            }
            *earlier += 1;
            new.push(character);
        }
    }
    Some(Reading {
        old: characters(&plain.old).map(|found| found.0).collect(),
        new,
        level: Level::Entities,
        whole_lines_only: plain.whole_lines_only,
        is_likely: false,
        evidence: Some(Evidence::Entities { decoded, were_all_escaped, doubtful }),
    })
}

fn is_in_quotes(line_start: &str) -> bool {
    line_start.len() <= MAX_LINE_BYTES && open_quote(line_start).is_some()
}

/// Returns the escape that the file uses for each of the copy's characters that it has one for.
fn spellings_in(file: &str, old: &str) -> BTreeMap<char, String> {
    let wanted: BTreeSet<char> = old.chars().filter(|character| !character.is_ascii()).collect();
    if wanted.len() > MAX_SPELLED || !file.contains('\\') {
        return BTreeMap::new();
    }
    let spelling = |character: char| {
        Some((character, escapes_for(character).into_iter().find(|escape| file.contains(escape))?))
    };
    wanted.into_iter().filter_map(spelling).collect()
}

fn escapes_for(character: char) -> Vec<String> {
    let code = u32::from(character);
    let mut escapes = Vec::new();
    for in_case in [str::to_lowercase, str::to_uppercase] {
        let hex = |number: u32, width: usize| in_case(&format!("{number:0width$x}"));
        let mut units = [0; 2];
        escapes.push(
            character
                .encode_utf16(&mut units)
                .iter()
                .map(|&unit| format!("\\u{}", hex(unit.into(), 4)))
                .collect(),
        );
        escapes.extend([
            format!("\\u{{{}}}", hex(code, 1)),
            format!("\\u{{{}}}", hex(code, 4)),
            format!("\\U{}", hex(code, 8)),
        ]);
        if code <= 0xff {
            escapes.push(format!("\\x{}", hex(code, 2)));
        }
    }
    escapes
}

fn with_escapes(plain: &Reading, spellings: &BTreeMap<char, String>) -> Option<Reading> {
    let respelled = |text: &str, only_in_quotes: bool| {
        let mut result = String::new();
        for line in text.split_inclusive('\n') {
            for (at, character) in line.char_indices() {
                match spellings.get(&character) {
                    Some(escape) if !only_in_quotes || is_in_quotes(&line[..at]) => result.push_str(escape),
                    _ => result.push(character),
                }
            }
        }
        result
    };
    if spellings.is_empty() {
        return None;
    }
    let old = respelled(&plain.old, false);
    // An escape means nothing in a new comment.
    let only_in_quotes = respelled(&plain.old, true) == old;
    Some(Reading {
        old,
        new: respelled(&plain.new, only_in_quotes),
        level: Level::SpelledCharacters,
        whole_lines_only: plain.whole_lines_only,
        is_likely: false,
        evidence: Some(Evidence::Escapes(spellings.values().cloned().collect())),
    })
}
