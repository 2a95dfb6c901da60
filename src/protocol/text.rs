//! Shaping text from models and users so that it can be shown or compared.

use std::collections::HashSet;

use serde_json::Value;

const FILLER: [&str; 14] =
    ["the", "and", "for", "with", "that", "this", "from", "are", "not", "you", "what", "how", "use", "mcp"];

/// At most `limit` characters, the last being `…` if any were cut.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// The start and the end of `text` in about `limit` characters, with `gap` between them if any were cut.
pub fn head_and_tail(text: &str, limit: usize, gap: &str) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    // The end gets more, because failures are summed up there.
    let (room, starts) =
        (limit.saturating_sub(gap.chars().count() + 2), || text.char_indices().map(|(at, _)| at));
    let head_end = starts().nth(room / 3).unwrap_or(0);
    let tail_start = starts().rev().take(room - room / 3).last().unwrap_or(text.len());
    format!("{}\n{gap}\n{}", &text[..head_end], &text[tail_start..])
}

pub fn one_line(text: &str, limit: usize) -> String {
    shorten(&printable(&text.split_whitespace().collect::<Vec<_>>().join(" ")), limit)
}

/// Spells out the characters that could drive a terminal or disguise what is being approved.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (character.is_control() && !matches!(character, '\n' | '\t')) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// A Markdown code block that `body` cannot close.
pub fn fenced(language: &str, body: &str) -> String {
    let longest = body.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", body.trim_end_matches(['\r', '\n']))
}

/// `1 line`, `2 lines`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Whether `name` is `pattern`, in which a last `*` stands for any ending.
pub fn fits_pattern(name: &str, pattern: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}

pub fn each_string(tree: &mut Value, change: &mut impl FnMut(&mut String)) {
    match tree {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_string(field, change)),
        _ => {}
    }
}

/// The name and the arguments in `/name arguments`. A path is no command.
pub fn slash_command(text: &str) -> Option<(&str, &str)> {
    let rest = text.trim().strip_prefix('/')?;
    let (name, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    (name.starts_with(|first: char| first.is_alphanumeric() || first == '_') && !name.contains('/'))
        .then(|| (name, arguments.trim()))
}

/// The words by which two texts count as related, cut to their stems. In scripts with no spaces, pairs of characters.
pub fn keywords(text: &str) -> HashSet<String> {
    let (mut found, mut spaced) = (HashSet::new(), String::new());
    for character in text.chars() {
        // `getUser` is two words.
        spaced.extend((character.is_uppercase() && spaced.ends_with(char::is_lowercase)).then_some(' '));
        spaced.push(character);
    }
    for word in spaced.to_lowercase().split(|character: char| !character.is_alphanumeric()) {
        let characters: Vec<char> = word.chars().collect();
        if characters.iter().any(|&character| character >= '\u{2e80}') {
            found.extend(characters.windows(2).map(String::from_iter));
        } else if (characters.len() > 2 || word.contains(char::is_numeric)) && !FILLER.contains(&word) {
            let stems = ["ing", "ed", "es", "s", "e"].iter().filter_map(|ending| word.strip_suffix(ending));
            found.insert({ stems }.find(|stem| stem.len() > 2).unwrap_or(word).to_owned());
        }
    }
    found
}

/// The glob library panics at a pattern that is too large or too deep for a regular expression.
pub fn check_glob(pattern: &str) -> Result<(), &'static str> {
    let is_modest = pattern.len() <= 2_000 && pattern.matches('{').count() <= 32;
    is_modest.then_some(()).ok_or("is over the limit of 2,000 bytes or 32 pairs of braces")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_cannot_hide_part_of_a_command() {
        assert_eq!(printable("rm x\r\u{1b}[2Kls\u{202e}\n"), "rm x\\r\\u{1b}[2Kls\\u{202e}\n");
    }

    #[test]
    fn a_line_is_cut_between_characters() {
        assert_eq!(one_line("μ😀\n  long text", 5), "μ😀 l…");
    }

    #[test]
    fn a_fence_outgrows_the_text_inside_it() {
        assert_eq!(fenced("", "```\n"), "````\n```\n````");
    }
}
