//! This module detects the same words again and again within one reply.
//! It skips code, tables and lists, which repeat by nature.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::providers::CodeTracker;

const CHUNK_CHARS: usize = 50;
const HASH_BASE: u64 = 0x9e37_79b9_7f4a_7c15;
const LIMIT: u32 = 10;
const LONGEST_PERIOD_CHARS: usize = 4_000;
/// How many characters at the start of a line are enough to recognise a numbered item.
const OPENING_CHARS: usize = 7;

#[derive(Default)]
pub struct RepetitionDetector {
    code: CodeTracker,
    /// The start of the line, until it is clear whether the line is prose.
    opening: String,
    is_prose: Option<bool>,
    chunk: VecDeque<char>,
    position: usize,
    prefix: PrefixHash,
    sightings: HashMap<u64, Sighting>,
}

/// A polynomial hash of the prose so far without its digits, and how many characters that is.
#[derive(Clone, Copy, Default)]
struct PrefixHash {
    hash: u64,
    length: u32,
}

struct Sighting {
    position: usize,
    prefix: PrefixHash,
    /// A hash of the text since the previous sighting.
    between: u64,
    count: u32,
}

impl RepetitionDetector {
    /// Returns whether the text so far is a loop.
    pub fn read(&mut self, text: &str) -> bool {
        text.chars().any(|character| self.take(character))
    }

    fn take(&mut self, character: char) -> bool {
        let is_code = self.code.is_in_code();
        self.code.read(character.encode_utf8(&mut [0; 4]));
        let mut prose = String::new();
        match self.is_prose {
            // The line belongs to an indented code block.
            None if is_code && !self.opening.is_empty() && self.opening.trim().is_empty() => {
                self.is_prose = Some(false)
            }
            _ if is_code => {}
            Some(true) => prose.push(character),
            Some(false) => {}
            None => {
                self.opening.push(character);
                if character == '\n' || self.opening.trim_start().chars().count() >= OPENING_CHARS {
                    let opening = std::mem::take(&mut self.opening);
                    let is_prose = !opens_item_or_row(&opening);
                    self.is_prose = Some(is_prose);
                    if is_prose {
                        prose.push_str(&opening);
                    }
                }
            }
        }
        if character == '\n' {
            self.is_prose = None;
            self.opening = String::new();
        }
        // Prose on both sides of code or a list is not side by side.
        if self.is_prose == Some(false) || character == '|' || (is_code && character == '\n') {
            self.sightings.clear();
        }
        prose.chars().any(|character| self.count(character))
    }

    fn count(&mut self, character: char) -> bool {
        self.position += 1;
        if !character.is_ascii_digit() {
            self.prefix.hash = self.prefix.hash.wrapping_mul(HASH_BASE).wrapping_add(character.into());
            self.prefix.length = self.prefix.length.wrapping_add(1);
        }
        self.chunk.push_back(character);
        if self.chunk.len() > CHUNK_CHARS {
            self.chunk.pop_front();
        }
        // A horizontal rule or a run of spaces does not count as repetition.
        if self.chunk.len() < CHUNK_CHARS || !self.chunk.iter().any(|character| character.is_alphanumeric()) {
            return false;
        }
        let position = self.position;
        let mut hasher = DefaultHasher::new();
        self.chunk.hash(&mut hasher);
        if position.is_multiple_of(LONGEST_PERIOD_CHARS) {
            self.sightings.retain(|_, last| position - last.position <= LONGEST_PERIOD_CHARS);
        }
        let prefix = self.prefix;
        let last = self.sightings.entry(hasher.finish()).or_insert(Sighting {
            position,
            prefix,
            between: 0,
            count: 1,
        });
        if position - last.position >= CHUNK_CHARS {
            // Lines that only share a long path or phrase are no loop: the rest must repeat too, but for a counter.
            let distance = prefix.length.wrapping_sub(last.prefix.length);
            let shifted = last.prefix.hash.wrapping_mul(HASH_BASE.wrapping_pow(distance));
            let between = prefix.hash.wrapping_sub(shifted);
            *last = Sighting {
                position,
                prefix,
                between,
                count: if between == last.between { last.count + 1 } else { 2 },
            };
        }
        last.count >= LIMIT
    }
}

fn opens_item_or_row(opening: &str) -> bool {
    let line = opening.trim_start();
    let after_number = line.trim_start_matches(|character: char| character.is_ascii_digit());
    let marks: &[&str] = if after_number == line {
        &["- ", "* ", "+ ", "• ", "|", "+-", "#", ">", "│"]
    } else {
        &[". ", ") "]
    };
    marks.iter().any(|mark| after_number.starts_with(mark))
}

#[cfg(test)]
mod tests {
    use super::*;

    const WORDS: &str = "I will now look at the file once more to be sure.é";

    fn is_loop(text: &str) -> bool {
        let whole = RepetitionDetector::default().read(text);
        let mut detector = RepetitionDetector::default();
        assert_eq!(whole, text.chars().any(|character| detector.read(&character.to_string())));
        whole
    }

    #[test]
    fn fifty_characters_ten_times_are_a_loop() {
        assert_eq!(WORDS.chars().count(), CHUNK_CHARS);
        assert!(is_loop(&WORDS.repeat(10)) && !is_loop(&WORDS.repeat(9)));
        assert!(is_loop(&format!("{WORDS}\n\n").repeat(10)));
        assert!(is_loop(&format!("```\ncode\n```\n{}", "Wait. ".repeat(100))));
        assert!(is_loop(&(1..=12).map(|count| format!("Try {count}: {WORDS}\n")).collect::<String>()));
        let paragraph: String = (0..200).map(|number| format!("w{number} ")).collect();
        assert!(is_loop(&paragraph.repeat(10)));
    }

    #[test]
    fn code_tables_lists_and_rules_are_not() {
        for line in
            ["- {}", "  * {}", "12. {}", "| {} |", "    {}", "`{}`", "{}\n- a list item", "{}\n```\nx\n```"]
        {
            assert!(!is_loop(&(line.replace("{}", WORDS) + "\n").repeat(30)), "{line}");
        }
        assert!(!is_loop(&format!("```py\n{}```", format!("{WORDS}\n").repeat(30))));
        for line in ["{} | yes", "### File\n{}", "> {}"] {
            assert!(!is_loop(&(line.replace("{}", WORDS) + "\n").repeat(30)), "{line}");
        }
        assert!(!is_loop(&('a'..='z').map(|name| format!("{WORDS}/{name}.java\n")).collect::<String>()));
        assert!(!is_loop(&"=".repeat(2_000)));
    }
}
