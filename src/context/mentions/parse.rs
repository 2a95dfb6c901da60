//! This module finds the mentions in a prompt's text.

use std::ops::RangeInclusive;

/// Sentences in Chinese and Japanese have no spaces, so their punctuation ends a mention.
const ENDINGS: &str = "，。、；：！？）（」』】》“”‘’…\"`<>";

#[derive(Debug, PartialEq)]
pub struct Mention {
    /// What follows the `@`, without quotes, escapes or the punctuation after it.
    pub word: String,
    /// Whether it may well be a decorator or an annotation, so that nothing is said if it names nothing.
    pub looks_like_code: bool,
}

pub fn mentions_in(prompt: &str) -> Vec<Mention> {
    let mut found = Vec::new();
    let mut is_in_code = false;
    for line in prompt.lines() {
        is_in_code ^= line.trim_start().starts_with("```");
        for (at, _) in line.match_indices('@').take(1_000) {
            let before = line[..at].chars().next_back();
            // The `@` of an address or of a version follows a word.
            if before.is_some_and(|before| before.is_ascii_alphanumeric() || "._-/\\@+".contains(before)) {
                continue;
            }
            let word = word_at(&line[at + 1..]);
            let is_called = word.contains('(') && !word.contains("/(") && !word.starts_with('(');
            if word.contains(char::is_alphanumeric) || word.ends_with('/') {
                found.push(Mention {
                    word,
                    looks_like_code: is_in_code || is_called || line.starts_with("    "),
                });
            }
        }
    }
    found
}

fn word_at(rest: &str) -> String {
    if let Some(quoted) = rest.strip_prefix('"') {
        let Some((path, after)) = quoted.split_once('"') else { return String::new() };
        let lines =
            after.strip_prefix(':').filter(|lines| lines.starts_with(|first: char| first.is_ascii_digit()));
        return path.to_owned() + &lines.map(|lines| format!(":{}", word_at(lines))).unwrap_or_default();
    }
    let mut word = String::new();
    let mut characters = rest.chars().take(4_096).peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' if characters.peek() == Some(&' ') => word.extend(characters.next()),
            _ if character.is_whitespace() || ENDINGS.contains(character) => break,
            _ => word.push(character),
        }
    }
    word.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', ']', '\'', '*']).to_owned()
}

impl Mention {
    /// Returns the names that it may stand for, the most literal first, each with the lines asked for, from 0.
    pub fn readings(&self) -> Vec<(&str, Option<RangeInclusive<usize>>)> {
        let word = &*self.word;
        let mut readings = vec![(word, None)];
        // Other words may follow a name with no space, as in `@a.py's` and `@a.py的`.
        let after_extension = word.rfind('.').and_then(|dot| {
            word[dot..].find(|next: char| !next.is_ascii() || next == '\'').map(|end| &word[..dot + end])
        });
        readings.extend(after_extension.map(|name| (name, None)));
        let word = after_extension.unwrap_or(word);
        if let Some((name, lines)) = word.split_once("#L").or_else(|| word.split_once(':'))
            && let Some(lines) = lines_in(lines)
        {
            readings.push((name, Some(lines)));
        }
        readings
    }
}

/// Reads `10`, `10-20`, `10-L20`, or `10:5` with a column.
fn lines_in(text: &str) -> Option<RangeInclusive<usize>> {
    let lines = text.split(':').next()?;
    let (first, last) = lines.split_once(['-', '–']).unwrap_or((lines, lines));
    let index =
        |number: &str| Some(number.trim_start_matches('L').parse::<u32>().ok()?.saturating_sub(1) as usize);
    let (first, last) = (index(first)?, index(last)?);
    Some(first.min(last)..=first.max(last))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mention_starts_a_word_and_leaves_punctuation_behind() {
        let prompt = "@a.rs, (@src/é.py) me@host @\"b c.txt\":2 @ `@d`? \"@e.py\" '@f' 看@g.py，好 @my\\ notes.md [@h/]";
        let words: Vec<String> = mentions_in(prompt).into_iter().map(|mention| mention.word).collect();
        assert_eq!(words, ["a.rs", "src/é.py", "b c.txt:2", "d", "e.py", "f", "g.py", "my notes.md", "h/"]);
    }

    #[test]
    fn lines_and_words_after_a_name_are_told_from_it() {
        for (prompt, name, lines) in [
            ("@a.py:10-20", "a.py", Some(9..=19)),
            ("@a.py:3:7", "a.py", Some(2..=2)),
            ("@a.py#L5-L2", "a.py", Some(1..=4)),
            ("@a.py:2的内容", "a.py", Some(1..=1)),
            ("@a.py's", "a.py", None),
        ] {
            assert_eq!(mentions_in(prompt)[0].readings().pop(), Some((name, lines)), "{prompt}");
        }
    }
}
