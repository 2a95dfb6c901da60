//! `read_file` puts a number before each line, and models sometimes copy those into what they write. This module takes
//! them out, but only on evidence, because a table can start its rows with numbers too.

use std::path::Path;

use crate::workspace::Seen;

/// Returns the text without its numbers, if they are a listing's. `place` is the line at which the text goes, counted
/// from 1, if numbers that start there would be evidence. `replaced` is the text that it takes the place of.
pub fn strip(text: &str, replaced: &str, place: Option<usize>, path: &Path, seen: &Seen) -> Option<String> {
    let is_table = path
        .extension()
        .is_some_and(|end| ["tsv", "tab", "csv"].iter().any(|known| end.eq_ignore_ascii_case(known)));
    let lines = || text.lines().filter(|line| !line.trim().is_empty());
    let numbered: Vec<(usize, &str)> = lines().filter_map(split_number).collect();
    if numbered.is_empty() || is_table || replaced.lines().any(|line| split_number(line).is_some()) {
        return None;
    }
    let was_shown = |(number, rest): &&(usize, &str)| {
        !rest.trim().is_empty() && seen.was_shown_numbered(&format!("{number}\t{rest}"))
    };
    let is_copied = 4 * numbered.iter().filter(was_shown).count() >= numbered.len();
    let is_in_place = place == Some(numbered[0].0)
        && numbered.is_sorted_by_key(|(number, _)| *number)
        && 2 * numbered.len() >= lines().count();
    if !is_copied && !is_in_place {
        return None;
    }
    let mut stripped = String::with_capacity(text.len());
    let mut previous = 0;
    for line in text.split_inclusive('\n') {
        let content = line.trim_end_matches(['\r', '\n']);
        // A blank line may have lost the tab after its number.
        let bare_number = || {
            content.trim().parse().ok().filter(|&number| number == previous + 1).map(|number| (number, ""))
        };
        match split_number(content).or_else(bare_number) {
            Some((number, rest)) => {
                previous = number;
                stripped.extend([rest, &line[content.len()..]]);
            }
            None => stripped.push_str(line),
        }
    }
    Some(stripped)
}

fn split_number(line: &str) -> Option<(usize, &str)> {
    let (number, rest) = line.split_once(['\t', '→'])?;
    Some((number.trim_start_matches(' ').parse::<u32>().ok()? as usize, rest))
}
