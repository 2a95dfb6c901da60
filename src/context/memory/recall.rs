//! This module chooses the notes to show with a prompt. It calls no model, and goes by the rare words that a
//! note shares with the prompt.

use std::collections::{HashMap, HashSet};

use crate::api::keywords::keywords;

const BUDGET_BYTES: usize = 2_000;

/// Returns the notes to show, the most relevant first. `notes` must be oldest first. With `fills_up`, room
/// that is left goes to the newest of the rest, because a preference seldom shares a word with the task.
pub fn recall<'a>(notes: &'a [String], prompt: &str, fills_up: bool) -> Vec<&'a str> {
    let wanted = keywords(prompt);
    let shared: Vec<HashSet<String>> = notes.iter().map(|note| &keywords(note) & &wanted).collect();
    let mut note_counts: HashMap<&str, usize> = HashMap::new();
    for word in shared.iter().flatten() {
        *note_counts.entry(word).or_default() += 1;
    }
    let rarity = |word: &String| (1.0 + notes.len() as f64 / note_counts[&**word] as f64).ln();
    let scores = shared.iter().map(|words| (words.iter().map(rarity).sum::<f64>() * 1_000.0) as u64);
    let mut ranked: Vec<(u64, usize)> = scores.zip(0..).filter(|&(score, _)| fills_up || score > 0).collect();
    ranked.sort();

    let mut chosen = Vec::new();
    let mut used = 0;
    for &(_, at) in ranked.iter().rev() {
        let note = notes[at].as_str();
        used += note.len();
        if used > BUDGET_BYTES.max(note.len().min(4 * BUDGET_BYTES)) {
            break;
        }
        chosen.push(note);
    }
    chosen
}
