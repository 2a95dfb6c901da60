//! JSON from other programs: a limit on what it costs to parse, and the mending of halved characters.

use serde::de::{DeserializeOwned, Error};

/// A parsed value takes about a hundred bytes however short its text is, so a limit on bytes does not bound memory.
const MAX_VALUES: usize = 1_000_000;
/// A list or an object takes as much memory as this many plain values.
const CONTAINER_WEIGHT: usize = 4;

const ESCAPE_LENGTH: usize = r"\ud83d".len();

/// Works like `serde_json::from_str`, but refuses a text that has too many values.
pub fn parse<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    check_size(text.as_bytes())?;
    serde_json::from_str(text)
}

pub fn check_size(text: &[u8]) -> serde_json::Result<()> {
    if text.len() * CONTAINER_WEIGHT <= MAX_VALUES {
        return Ok(());
    }
    let (mut values, mut is_in_string) = (0, false);
    let mut bytes = text.iter();
    while let Some(byte) = bytes.next() {
        match (byte, is_in_string) {
            (b'"', _) => is_in_string = !is_in_string,
            (b'\\', true) => drop(bytes.next()),
            (b',' | b':', false) => values += 1,
            (b'[' | b'{', false) => values += CONTAINER_WEIGHT,
            _ => {}
        }
        if values > MAX_VALUES {
            return Err(Error::custom("it is over the limit of a million values"));
        }
    }
    Ok(())
}

/// Programs in JavaScript and Python can cut an emoji in half, and write each half as an escape that parsers refuse.
/// This mends a series of such JSON texts. A half that ends a string is kept for the next string that starts with one.
#[derive(Default)]
pub struct Surrogates {
    first_half: Option<String>,
}

#[derive(PartialEq)]
enum Half {
    First,
    Second,
}

impl Surrogates {
    /// Returns the text with the halves joined, and with the replacement character for any that has no partner.
    pub fn mend(&mut self, json: &str) -> String {
        let mut mended = String::with_capacity(json.len());
        let mut rest = json;
        // A text can hold the same piece twice, so the half is good for all of this one.
        let earlier_half = self.first_half.clone();
        let mut has_new_half = false;
        while let Some(at) = rest.find('\\') {
            mended += &rest[..at];
            rest = &rest[at..];
            let Some(half) = half_at(rest) else {
                // The next character is part of the escape, even if it is another backslash.
                let length = if rest.starts_with(r"\\") { 2 } else { 1 };
                mended += &rest[..length];
                rest = &rest[length..];
                continue;
            };
            let (escape, after) = rest.split_at(ESCAPE_LENGTH);
            rest = after;
            if half == Half::First && half_at(after) == Some(Half::Second) {
                mended.extend([escape, &after[..ESCAPE_LENGTH]]);
                rest = &after[ESCAPE_LENGTH..];
            } else if half == Half::First && after.starts_with('"') {
                self.first_half = Some(escape.to_owned());
                has_new_half = true;
            } else if let Some(first) = earlier_half.as_deref().filter(|_| half == Half::Second) {
                mended.extend([first, escape]);
            } else {
                mended.push(char::REPLACEMENT_CHARACTER);
            }
        }
        self.first_half.take_if(|_| !has_new_half);
        mended + rest
    }
}

fn half_at(text: &str) -> Option<Half> {
    match u16::from_str_radix(text.strip_prefix(r"\u")?.get(..4)?, 16).ok()? {
        0xD800..=0xDBFF => Some(Half::First),
        0xDC00..=0xDFFF => Some(Half::Second),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_count_and_the_marks_in_a_string_do_not() {
        let marks = r#"\",[{:"#.repeat(MAX_VALUES / 2);
        assert!(check_size(format!(r#"["{marks}"]"#).as_bytes()).is_ok());
        assert!(check_size(format!("[{}0]", "0,".repeat(MAX_VALUES)).as_bytes()).is_err());
    }

    #[test]
    fn halves_are_joined_across_texts_and_others_replaced() {
        let mut surrogates = Surrogates::default();
        let mut read = |json: &str| serde_json::from_str::<String>(&surrogates.mend(json)).unwrap();
        assert_eq!(read(r#""\ude00 \ud83d é\n\\ud83d \ud83d\ude00""#), "\u{fffd} \u{fffd} é\n\\ud83d 😀");
        assert_eq!(read(r#""ok \ud83d""#) + &read(r#""\uDE00!""#), "ok 😀!");
    }
}
