//! This module shapes text from models and users so that it can be shown.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// Returns at most `limit` characters of `text`. The last is `…` if any were cut.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// Returns the start and the end of `text` in about `limit` characters, with `gap` between them if any were cut.
pub fn head_and_tail(text: &str, limit: usize, gap: &str) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    // The end gets more, because failures are summed up there.
    let room = limit.saturating_sub(gap.chars().count() + 2);
    let starts = || text.char_indices().map(|(at, _)| at);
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

/// Returns a Markdown code block that `body` cannot close.
pub fn fenced(language: &str, body: &str) -> String {
    let longest = body.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", body.trim_end_matches(['\r', '\n']))
}

pub fn capitalised(text: &str) -> String {
    text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1)).collect()
}

/// Returns the count with its noun, such as `1 line` or `2 lines`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn each_string(tree: &mut Value, change: &mut impl FnMut(&mut String)) {
    match tree {
        Value::String(text) => change(text),
        Value::Array(items) => {
            for item in items {
                each_string(item, change);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                each_string(field, change);
            }
        }
        _ => {}
    }
}

/// Parses the JSON object in a model's answer. Models often put it in a code fence or among words.
pub fn object_in<T: DeserializeOwned>(answer: &str) -> Option<T> {
    let start = answer.find('{')?;
    let end = answer.rfind('}')?;
    serde_json::from_str(answer.get(start..=end)?).ok()
}

/// Returns the name and the arguments in `/name arguments`. A path is no command.
pub fn slash_command(text: &str) -> Option<(&str, &str)> {
    let rest = text.trim().strip_prefix('/')?;
    let (name, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    let starts_like_name = name.starts_with(is_word_character);
    if !starts_like_name || name.contains('/') {
        return None;
    }
    Some((name, arguments.trim()))
}

/// Whether the character can be part of a name in code.
#[inline]
pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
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
