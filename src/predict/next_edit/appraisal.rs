//! This module works out what speaks for and against a habit, wherever it may apply.

use std::ops::Range;

use super::example::Kind;
use super::habit::Habit;
use super::likeness::Likeness;
use super::signs::{Sign, Signs};
use super::situation::Situation;
use crate::predict::blocks::function_around;
use crate::predict::tokens::{is_word, occurrences};

const LONG_WORD_BYTES: usize = 6;
const LONG_TEXT_BYTES: usize = 40;
const COMMON_WORD_USES: usize = 15;

pub struct Appraisal {
    pub signs: Signs,
    /// What the places of all the edits have in common, if there were several.
    pub shared: Option<Likeness>,
    /// The function that holds all the edits, if one does.
    pub function: Option<Range<usize>>,
    /// Whether that function had no earlier use of a name that the rule removes.
    pub is_first_in_function: bool,
    /// The new names that the function of the latest edit had before.
    pub local_names: Vec<String>,
    /// Whether the user plainly means to change every place, so that their order no longer counts.
    pub is_sweeping: bool,
}

impl Appraisal {
    pub fn of(habit: &Habit<'_>, situation: &Situation<'_>) -> Self {
        let mut signs = Signs::default();
        note_history(&mut signs, habit, situation);
        note_rule(&mut signs, habit);
        note_names(&mut signs, habit, situation);

        let latest = habit.latest();
        let text = situation.text_of(&latest.edit.key);
        let places = habit.places_in(&latest.edit.key);
        let last_function = function_around(text, latest.edit.written.start);
        let mut local_names = latest.example.added.clone();
        local_names.retain(|name| {
            let Some(function) = &last_function else { return false };
            let mut uses = occurrences(&text[function.clone()], name);
            uses.any(|offset| !situation.is_edited(&latest.edit.key, function.start + offset))
        });
        let function =
            last_function.filter(|function| function.start <= places.start && places.end < function.end);
        let is_first_in_function = function.as_ref().is_some_and(|function| {
            let above = &text[function.start..places.start];
            latest.example.removed.iter().any(|word| occurrences(above, word).next().is_none())
        });
        let others = habit.instances[1..].iter().map(|other| latest.spot.likeness(&other.spot));
        let is_sweeping = is_sweeping(habit, &signs);
        Self {
            signs,
            shared: others.reduce(Likeness::and),
            function,
            is_first_in_function,
            local_names,
            is_sweeping,
        }
    }
}

fn is_sweeping(habit: &Habit<'_>, signs: &Signs) -> bool {
    let gives_new_name = habit.renaming().is_some()
        && habit.has(Kind::Whole)
        && signs.has(Sign::FreshName)
        && !signs.has(Sign::LivesOn)
        && !signs.has(Sign::Number);
    let is_renaming = gives_new_name && (signs.has(Sign::Twice) || signs.has(Sign::Declaration));
    !signs.has(Sign::Stale)
        && (is_renaming
            || signs.has(Sign::Accepted)
            || signs.has(Sign::Signature)
            || habit.has(Kind::Sibling))
}

fn note_history(signs: &mut Signs, habit: &Habit<'_>, situation: &Situation<'_>) {
    let age = habit.latest().age;
    signs.note(Sign::Twice, habit.instances.len() >= 2);
    signs.note(Sign::Thrice, habit.instances.len() >= 3);
    signs.note(Sign::Streak, habit.instances.iter().any(|instance| instance.age == age + 1));
    signs.note(Sign::Stale, age > 0);
    signs.note(Sign::Accepted, age == 0 && situation.feedback.has_accepted(habit.rule()));
    for _ in 0..situation.feedback.times_ignored(habit.latest().edit.id) {
        signs.note(Sign::Ignored, true);
    }
}

fn note_rule(signs: &mut Signs, habit: &Habit<'_>) {
    let rule = habit.rule();
    let new_text = rule.new_text();
    let is_whole = habit.has(Kind::Whole);
    signs.note(Sign::Piece, !is_whole && habit.has(Kind::Piece));
    signs.note(Sign::Fragment, !is_whole && !habit.has(Kind::Piece) && habit.has(Kind::Fragment));
    signs.note(Sign::Signature, habit.has(Kind::Signature));
    signs.note(Sign::Arguments, habit.has(Kind::Arguments) && !habit.has(Kind::Signature));
    signs.note(Sign::SeveralWords, rule.literals().filter(|text| is_word(text)).count() >= 2);
    signs.note(Sign::Insertion, rule.pattern.is_empty());
    let has_new_lines = new_text.contains('\n') && !habit.has(Kind::Sibling);
    signs.note(Sign::NewLines, has_new_lines);
    signs.note(Sign::NewLinesOnce, has_new_lines && habit.instances.len() == 1);
    signs.note(Sign::LongText, new_text.len() > LONG_TEXT_BYTES);
}

fn note_names(signs: &mut Signs, habit: &Habit<'_>, situation: &Situation<'_>) {
    let latest = habit.latest();
    let (removed, added) = (&latest.example.removed, &latest.example.added);
    signs.note(Sign::Number, removed.iter().chain(added).any(|word| word.starts_with(char::is_numeric)));
    if removed.is_empty() {
        return;
    }
    let key = &latest.edit.key;
    let text = situation.text_of(key);
    let above = &text[..habit.places_in(key).start];
    let is_fresh = |word: &String| occurrences(text, word).all(|offset| situation.is_edited(key, offset));
    let lives_on = |word: &String| {
        let mut since = situation.edits.iter().filter(|edit| edit.id >= habit.first_id());
        // A member of the same name as a variable is something else.
        let is_alike = |before: &str| latest.spot.role().0 || !before.ends_with('.');
        since.any(|edit| occurrences(&edit.after, word).any(|at| is_alike(&edit.after[..at])))
    };
    signs.note(Sign::LongWord, removed.iter().any(|word| word.len() >= LONG_WORD_BYTES));
    signs.note(Sign::FirstUse, removed.iter().any(|word| occurrences(above, word).next().is_none()));
    signs.note(Sign::FreshName, added.iter().any(is_fresh));
    signs.note(Sign::LivesOn, removed.iter().all(lives_on));
    signs.note(
        Sign::CommonWord,
        removed.iter().all(|word| occurrences(text, word).nth(COMMON_WORD_USES).is_some()),
    );
    if let Some((old, new)) = habit.renaming() {
        signs.note(Sign::Declaration, habit.instances.iter().any(|instance| instance.spot.declares()));
        signs.note(Sign::Respelt, is_variant(old, new));
    }
}

/// Whether one name holds the other, or both start or end with the same four letters.
fn is_variant(old: &str, new: &str) -> bool {
    let [old, new] = [old, new].map(|name| name.to_lowercase().replace('_', ""));
    let (old_bytes, new_bytes) = (old.as_bytes(), new.as_bytes());
    old.contains(&new)
        || new.contains(&old)
        || old_bytes.first_chunk::<4>().is_some_and(|start| new_bytes.starts_with(start))
        || old_bytes.last_chunk::<4>().is_some_and(|end| new_bytes.ends_with(end))
}
