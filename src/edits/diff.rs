//! This module finds which parts of two sequences differ.

use std::hash::Hash;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

/// A diff that takes longer than this is still correct, but is no longer the smallest.
const DIFF_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Returns the differences in order, with at least one equal item between any two.
pub fn differences<T: Hash + Ord>(old: &[T], new: &[T]) -> Vec<Difference> {
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let old = &old[head..];
    let new = &new[head..];
    let tail = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
    let old = &old[..old.len() - tail];
    let new = &new[..new.len() - tail];

    let deadline = Some(Instant::now() + DIFF_TIMEOUT);
    let mut found: Vec<Difference> = Vec::new();
    let mut old_at = head;
    let mut new_at = head;
    for step in similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline) {
        let old = old_at..old_at + step.old_range().len();
        let new = new_at..new_at + step.new_range().len();
        old_at = old.end;
        new_at = new.end;
        if step.tag() == DiffTag::Equal {
            continue;
        }
        match found.last_mut() {
            Some(last) if last.old.end == old.start => {
                last.old.end = old.end;
                last.new.end = new.end;
            }
            _ => found.push(Difference { old, new }),
        }
    }
    found
}

/// Returns how many items were removed or added.
pub fn size(differences: &[Difference]) -> usize {
    differences.iter().map(|difference| difference.old.len() + difference.new.len()).sum()
}
