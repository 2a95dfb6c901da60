//! This module helps to judge by their words whether texts are related.

use std::collections::HashSet;

const FILLER: [&str; 14] =
    ["the", "and", "for", "with", "that", "this", "from", "are", "not", "you", "what", "how", "use", "mcp"];

/// Returns the words by which two texts count as related, cut to their stems.
/// In scripts with no spaces, each pair of characters counts as a word.
pub fn keywords(text: &str) -> HashSet<String> {
    let mut found = HashSet::new();
    let mut spaced = String::new();
    for character in text.chars() {
        // `getUser` is two words.
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(character);
    }
    for word in spaced.to_lowercase().split(|character: char| !character.is_alphanumeric()) {
        let characters: Vec<char> = word.chars().collect();
        if characters.iter().any(|&character| character >= '\u{2e80}') {
            found.extend(characters.windows(2).map(String::from_iter));
        } else if (characters.len() > 2 || word.contains(char::is_numeric)) && !FILLER.contains(&word) {
            let endings = ["ing", "ed", "es", "s", "e"];
            let mut stems = endings.iter().filter_map(|ending| word.strip_suffix(ending));
            let stem = stems.find(|stem| stem.len() > 2).unwrap_or(word);
            found.insert(stem.to_owned());
        }
    }
    found
}
