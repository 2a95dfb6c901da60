//! A habit is a rule, with every recent edit that it was derived from.

use std::ops::Range;
use std::path::Path;

use super::example::{Example, Kind, Lesson};
use super::likeness::Spot;
use super::rule::Rule;
use crate::predict::history::Edit;
use crate::predict::tokens::{Token, is_word, line_around};

/// The rules of older edits count only as more examples for those of the latest.
const LIVE_EDITS: usize = 4;
const MAX_INSTANCES: usize = 5;

pub struct Instance<'a> {
    pub edit: &'a Edit,
    /// How many edits have been made since.
    pub age: usize,
    pub example: &'a Example,
    pub spot: Spot<'a>,
}

pub struct Habit<'a> {
    /// There is at least one, and the latest comes first.
    pub instances: Vec<Instance<'a>>,
}

impl<'a> Habit<'a> {
    /// `lessons` and `tokens` go with `edits`, of which the latest comes first.
    pub fn all(edits: &'a [Edit], lessons: &'a [Lesson], tokens: &'a [Vec<Token<'a>>]) -> Vec<Self> {
        let mut habits: Vec<Self> = Vec::new();
        for (age, edit) in edits.iter().enumerate() {
            for example in &lessons[age].examples {
                let spot = Spot { tokens: &tokens[age], range: example.tokens.clone() };
                let instance = Instance { edit, age, example, spot };
                match habits.iter_mut().find(|habit| habit.rule().is_like(&example.rule)) {
                    Some(habit) if habit.instances.len() == MAX_INSTANCES => {}
                    Some(habit) if habit.instances.iter().any(|known| known.age == age) => {}
                    Some(habit) => habit.instances.push(instance),
                    None if age < LIVE_EDITS => habits.push(Self { instances: vec![instance] }),
                    None => {}
                }
            }
        }
        habits
    }

    pub fn latest(&self) -> &Instance<'a> {
        &self.instances[0]
    }

    pub fn rule(&self) -> &'a Rule {
        &self.latest().example.rule
    }

    pub fn first_id(&self) -> u64 {
        self.instances.last().map_or(0, |instance| instance.edit.id)
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.instances.iter().any(|instance| instance.example.kind == kind)
    }

    /// Returns the old and the new word, if the rule only puts one in place of the other.
    pub fn renaming(&self) -> Option<(&'a str, &'a str)> {
        let Example { rule, removed, added, .. } = self.latest().example;
        let ([_], [old], [new]) = (&rule.pattern[..], &removed[..], &added[..]) else { return None };
        (rule.new_text().trim() == new).then_some((old, new))
    }

    /// Returns the span from the first to the last of the places in a file where the user made this edit.
    pub fn places_in(&self, key: &Path) -> Range<usize> {
        let in_file = self.instances.iter().filter(|instance| instance.edit.key == key);
        let starts = in_file.map(|instance| instance.edit.written.start);
        starts.clone().min().unwrap_or(0)..starts.max().unwrap_or(0)
    }

    /// Returns words that a distant place for the rule is likely to have.
    pub fn key_words(&self) -> Vec<&'a str> {
        if let Some(word) = self.rule().literals().filter(|text| is_word(text)).max_by_key(|word| word.len())
        {
            return vec![word];
        }
        let Spot { tokens, range } = &self.latest().spot;
        let line = line_around(tokens, range.start.min(tokens.len()));
        let previous = line_around(tokens, line.start.saturating_sub(1));
        let near = if range.start == line.start { previous.start..line.end } else { line };
        let mut words: Vec<&str> =
            tokens[near].iter().filter(|token| token.is_word()).map(|token| token.text).collect();
        words.sort_by_key(|word| std::cmp::Reverse(word.len()));
        words.truncate(2);
        words
    }
}
