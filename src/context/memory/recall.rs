//! Choosing the notes to show with a prompt, with no model call: by the rare words that they share.

use std::collections::{HashMap, HashSet};

use crate::api::keywords::keywords;

const BUDGET_BYTES: usize = 2_000;

/// The most relevant first. `notes` are oldest first. With `fills_up`, room that is left goes to the
/// newest of the rest, because a preference seldom shares a word with the task.
pub fn recall<'a>(notes: &'a [String], prompt: &str, fills_up: bool) -> Vec<&'a str> {
    let wanted = keywords(prompt);
    let shared: Vec<HashSet<String>> = notes.iter().map(|note| &keywords(note) & &wanted).collect();
    let mut holders: HashMap<&str, usize> = HashMap::new();
    for word in shared.iter().flatten() {
        *holders.entry(word).or_default() += 1;
    }
    let rarity = |word: &String| (1.0 + notes.len() as f64 / holders[&**word] as f64).ln();
    let scores = shared.iter().map(|words| (words.iter().map(rarity).sum::<f64>() * 1_000.0) as u64);
    let mut ranked: Vec<(u64, usize)> = scores.zip(0..).filter(|&(score, _)| fills_up || score > 0).collect();
    ranked.sort();

    let mut used = 0;
    let fits = |note: &&str| {
        used += note.len();
        used <= BUDGET_BYTES.max(note.len().min(4 * BUDGET_BYTES))
    };
    ranked.iter().rev().map(|&(_, at)| &*notes[at]).take_while(fits).collect()
}
