//! This module chooses the parts of a file that are worth tokenizing, so that a long file costs little more than a
//! short one.

use std::ops::Range;

use memchr::memmem::{self, Finder};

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
        // A search backwards is many times slower than one forwards.
        let earlier: Vec<usize> = memmem::find_iter(before.as_bytes(), word).collect();
        for offset in earlier.into_iter().rev().take(PLACES_PER_WORD) {
            add(offset, LINES_NEAR_WORD);
        }
    }
    merged(regions)
}

/// Whether a region was chosen for the cursor or for one of `words`, and not only for another habit's.
pub fn concerns(text: &str, region: &Range<usize>, cursor: Option<usize>, words: &[Finder<'_>]) -> bool {
    cursor.is_some_and(|cursor| (region.start..=region.end).contains(&cursor))
        || words.iter().any(|word| word.find(&text.as_bytes()[region.clone()]).is_some())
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
