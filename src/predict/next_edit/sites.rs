//! This module finds the places in a file where a habit's rule matches.

use std::ops::Range;

use super::habit::Habit;
use super::likeness::{Likeness, Spot};
use super::rule::Match;
use super::situation::{File, Situation};
use crate::predict::tokens::Token;

pub struct Site<'a> {
    pub spot: Spot<'a>,
    pub found: Match,
    /// The bytes that the pattern matches. For an insertion these are the blanks between two tokens.
    pub bytes: Range<usize>,
    /// How much it is like the closest of the places where the user made the edit.
    pub likeness: Likeness,
}

/// Returns as many as `most` places, in the file's order. Those with the most neighbours in common are kept.
pub fn find<'a>(
    habit: &Habit<'a>,
    file: &File<'_>,
    regions: &[&'a [Token<'a>]],
    situation: &Situation<'_>,
    most: usize,
) -> Vec<Site<'a>> {
    let rule = habit.rule();
    // The user has been at these places since they began the habit, and left them as they are.
    let visited = situation.edits_in(file.key).filter(|edit| edit.id >= habit.first_id());
    let cursor = situation.cursor_in(file.key).unwrap_or(0);
    let mut ranked = Vec::new();
    for &tokens in regions {
        for start in 0..tokens.len() {
            let Some(found) = rule.match_at(tokens, start) else { continue };
            let spot = Spot { tokens, range: found.tokens.clone() };
            let shared = habit.instances.iter().map(|instance| spot.neighbours(&instance.spot).closeness());
            let closeness = shared.max().unwrap_or(0);
            let bytes = match tokens[found.tokens.clone()].last() {
                Some(last) => tokens[start].start..last.end,
                None if closeness < 2 => continue,
                None => {
                    spot.previous().map_or(tokens[start].start, |previous| previous.end)..tokens[start].start
                }
            };
            if !visited.clone().any(|edit| touch(&bytes, &edit.written)) {
                let is_behind = (bytes.start < cursor) != situation.goes_up();
                let rank = (std::cmp::Reverse(closeness), is_behind, bytes.start.abs_diff(cursor));
                ranked.push((rank, Site { spot, found, bytes, likeness: Likeness::default() }));
            }
        }
    }
    if ranked.len() > most {
        ranked.select_nth_unstable_by_key(most, |(rank, _)| *rank);
        ranked.truncate(most);
    }
    let mut sites: Vec<Site<'a>> = ranked.into_iter().map(|(_, site)| site).collect();
    sites.sort_by_key(|site| site.bytes.start);
    for site in &mut sites {
        let all = habit.instances.iter().map(|instance| site.spot.likeness(&instance.spot));
        site.likeness = all.max_by_key(Likeness::closeness).unwrap_or_default();
    }
    sites
}

pub fn touch(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start <= other.end && other.start <= one.end
}
