//! This module chooses the parts of a file that are worth tokenizing, so that a long file costs little more than a
//! short one.

use std::ops::Range;

use crate::predict::blocks::lines_around;
use crate::predict::tokens::occurrences;

const LINES_NEAR_CURSOR: usize = 120;
const PLACES_PER_WORD: usize = 12;
const LINES_NEAR_WORD: usize = 4;
/// Longer lines than this are data, or made by a program.
const MAX_BYTES_PER_LINE: usize = 400;

/// Returns whole lines near the cursor, and around the places of `words` that are nearest to it, in order.
pub fn worth_reading(text: &str, cursor: Option<usize>, words: &[&str]) -> Vec<Range<usize>> {
    let mut regions = Vec::new();
    let mut add = |offset: usize, reach: usize| {
        let lines = lines_around(text, offset, reach, reach);
        if lines.len() <= (2 * reach + 1) * MAX_BYTES_PER_LINE {
            regions.push(lines);
        }
    };
    if let Some(cursor) = cursor {
        add(cursor, LINES_NEAR_CURSOR);
    }
    let (before, after) = text.split_at(cursor.unwrap_or(0));
    for word in words {
        for offset in occurrences(after, word).take(PLACES_PER_WORD) {
            add(before.len() + offset, LINES_NEAR_WORD);
        }
        for offset in memchr::memmem::rfind_iter(before.as_bytes(), word).take(PLACES_PER_WORD) {
            add(offset, LINES_NEAR_WORD);
        }
    }
    merged(regions)
}

fn merged(mut regions: Vec<Range<usize>>) -> Vec<Range<usize>> {
    regions.sort_by_key(|region| region.start);
    let mut merged: Vec<Range<usize>> = Vec::new();
    for region in regions {
        match merged.last_mut() {
            Some(last) if region.start <= last.end => last.end = last.end.max(region.end),
            _ => merged.push(region),
        }
    }
    merged
}
