//! This module ranks the places where the user's recent edits could be made again.

use std::cmp::Reverse;

use memchr::memmem::Finder;

use super::Offer;
use super::appraisal::Appraisal;
use super::example::Lesson;
use super::habit::Habit;
use super::judge::Judge;
use super::regions;
use super::signs::{ENOUGH, Sign, Signs};
use super::sites::{self, Site};
use super::situation::{File, Situation};
use crate::predict::history::{reverts, shared_ends};
use crate::predict::tokens::{Token, tokenize};

/// So many places of one rule are judged in one file, for one offer.
const MAX_SITES: usize = 24;
/// Nobody can answer for more places than this at once.
const MAX_PLACES: usize = 500;

#[derive(Debug, thiserror::Error)]
#[error("That would change over {MAX_PLACES} places. Use your editor's search and replace")]
pub struct TooManyPlaces;

/// Returns the likeliest next edit, if any is likely enough.
pub fn best(situation: &Situation<'_>) -> Option<Offer> {
    with_habits(situation, |habits| {
        let mut words: Vec<&str> = habits.iter().flat_map(Habit::key_words).collect();
        words.sort_unstable();
        words.dedup();
        let appraisals: Vec<Appraisal> = habits.iter().map(|habit| Appraisal::of(habit, situation)).collect();
        situation.files.iter().find_map(|file| {
            let cursor = situation.cursor_in(file.key);
            let lines = regions::worth_reading(file.text, cursor, &words);
            let regions: Vec<Vec<Token<'_>>> =
                lines.iter().map(|lines| tokenize(file.text, lines.clone())).collect();
            let mut ranked = Vec::new();
            for (habit, appraisal) in habits.iter().zip(&appraisals) {
                let words: Vec<Finder<'_>> = habit.key_words().into_iter().map(Finder::new).collect();
                let own = lines
                    .iter()
                    .zip(&regions)
                    .filter(|(lines, _)| regions::concerns(file.text, lines, cursor, &words));
                let own: Vec<&[Token<'_>]> = own.map(|(_, tokens)| &tokens[..]).collect();
                let sites = sites::find(habit, file, &own, situation, MAX_SITES);
                let judge = Judge { habit, appraisal, file, sites: &sites, situation };
                for site in &sites {
                    let Some((offer, signs)) = offer_at(&judge, site, appraisal.is_sweeping) else {
                        continue;
                    };
                    let distance = site.bytes.start.abs_diff(cursor.unwrap_or(0));
                    // Where every place is meant, the user expects them in their order.
                    let points = if appraisal.is_sweeping { i32::MAX } else { signs.points() };
                    if !situation.feedback.has_seen(&offer) {
                        ranked.push(((signs.has(Sign::Behind), Reverse(points), distance), offer));
                    }
                }
            }
            ranked.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, offer)| offer)
        })
    })
}

/// Returns every place in the open files where the rule of `offer` is likely to be right, in order.
pub fn all_like(offer: &Offer, situation: &Situation<'_>) -> Result<Vec<Offer>, TooManyPlaces> {
    with_habits(situation, |habits| {
        let Some(habit) = habits.iter().find(|habit| Some(habit.rule()) == offer.rule.as_ref()) else {
            return Ok(Vec::new());
        };
        let appraisal = Appraisal::of(habit, situation);
        let mut places = Vec::new();
        for file in situation.files {
            places.extend(all_in(file, habit, &appraisal, situation)?);
        }
        if places.len() > MAX_PLACES { Err(TooManyPlaces) } else { Ok(places) }
    })
}

fn all_in(
    file: &File<'_>,
    habit: &Habit<'_>,
    appraisal: &Appraisal,
    situation: &Situation<'_>,
) -> Result<Vec<Offer>, TooManyPlaces> {
    let tokens = tokenize(file.text, 0..file.text.len());
    let sites = sites::find(habit, file, &[&tokens], situation, MAX_PLACES + 1);
    // An insertion fits a little almost anywhere, and only its best places count.
    if sites.len() > MAX_PLACES && !habit.rule().pattern.is_empty() {
        return Err(TooManyPlaces);
    }
    let judge = Judge { habit, appraisal, file, sites: &sites, situation };
    let mut places: Vec<Offer> = Vec::new();
    for (offer, _) in sites.iter().filter_map(|site| offer_at(&judge, site, true)) {
        let overlaps = places.last().is_some_and(|last| offer.range.start <= last.range.end);
        if !overlaps && !situation.feedback.has_refused(&offer) {
            places.push(offer);
        }
    }
    Ok(places)
}

fn with_habits<T>(situation: &Situation<'_>, work: impl FnOnce(&[Habit<'_>]) -> T) -> T {
    let lessons: Vec<Lesson> = situation.edits.iter().map(Lesson::of).collect();
    let tokens: Vec<Vec<Token<'_>>> =
        lessons.iter().map(|lesson| tokenize(&lesson.old_text, 0..lesson.old_text.len())).collect();
    let mut habits = Habit::all(situation.edits, &lessons, &tokens);
    situation.feedback.weed(&mut habits);
    work(&habits)
}

/// Returns the offer for a place, if it has enough points.
fn offer_at(judge: &Judge<'_>, site: &Site<'_>, in_any_order: bool) -> Option<(Offer, Signs)> {
    let mut signs = judge.signs(site);
    let has_enough = |signs: &Signs| {
        let mut unordered = signs.clone();
        if in_any_order {
            unordered.ignore_order();
        }
        signs.points().max(unordered.points()) >= ENOUGH
    };
    if !has_enough(&signs) {
        return None;
    }
    signs.note(Sign::UnknownName, judge.lacks_a_name(site));
    let File { key, text } = *judge.file;
    let rule = judge.habit.rule();
    let (range, new_text) = rule.apply(text, site.spot.tokens, &site.found);
    let (head, tail) = shared_ends(&text[range.clone()], &new_text);
    let (range, new_text) =
        (range.start + head..range.end - tail, new_text[head..new_text.len() - tail].to_owned());
    let is_undo = judge.situation.edits_in(key).any(|edit| reverts(edit, text, &range, &new_text));
    if !has_enough(&signs) || is_undo || text[range.clone()] == new_text || judge.is_done(&range, &new_text) {
        return None;
    }
    let edit = judge.habit.latest().edit.id;
    Some((Offer { key: key.to_owned(), range, text: new_text, rule: Some(rule.clone()), edit }, signs))
}
