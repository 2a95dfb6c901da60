//! This module finds which line of the old copy each line of the new copy came from.

use std::ops::Range;

use super::fold::fold;
use super::passage::Passage;
use crate::edits::diff::differences;

/// An altered line is looked for this many lines ahead.
const LOOKAHEAD: usize = 32;

/// Returns, for each new row, the index of the old row that it keeps or alters. The order is kept.
pub fn pair_rows(old: &Passage<'_>, new: &Passage<'_>) -> Vec<Option<usize>> {
    let [old, new] = [old, new].map(|copy| copy.rows.iter().map(|row| fold(row.body)).collect::<Vec<_>>());
    let mut origins = Vec::with_capacity(new.len());
    let mut next_old = 0;
    for difference in differences(&old, &new) {
        origins.extend((next_old..difference.old.start).map(Some));
        next_old = difference.old.end;
        pair_altered(&old, &new, difference.old, difference.new, &mut origins);
    }
    origins.extend((next_old..old.len()).map(Some));
    origins
}

/// Pairs lines that are alike, and those between them in order.
fn pair_altered(
    old: &[String],
    new: &[String],
    mut removed: Range<usize>,
    mut added: Range<usize>,
    origins: &mut Vec<Option<usize>>,
) {
    while !added.is_empty() {
        let pairs = removed
            .clone()
            .take(LOOKAHEAD)
            .flat_map(|from| added.clone().take(LOOKAHEAD).map(move |to| (from, to)));
        let scored = pairs.map(|(from, to)| (likeness(&old[from], &new[to]), from, to));
        // Among equally good pairs, the first wins.
        let best =
            scored.filter(|pair| pair.0 >= 50).min_by_key(|&(score, from, to)| (100 - score, from + to));
        let (from, to) = best.map_or((removed.end, added.end), |(_, from, to)| (from, to));
        if best.is_some() && from > removed.start && to > added.start {
            pair_altered(old, new, removed.start..from, added.start..to, origins);
        } else {
            let mut in_order = removed.start..from;
            origins.extend((added.start..to).map(|_| in_order.next()));
        }
        if best.is_some() {
            origins.push(Some(from));
        }
        removed.start = from + 1;
        added.start = to + 1;
    }
}

/// Returns the percentage of the two lines that their common start and end make up.
fn likeness(one: &str, other: &str) -> usize {
    let head = one.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let tail = one.bytes().rev().zip(other.bytes().rev()).take_while(|(a, b)| a == b).count();
    200 * (head + tail).min(one.len().min(other.len())) / (one.len() + other.len())
}
