//! Programs in JavaScript and Python can cut an emoji in half, and write each half as an escape that JSON parsers
//! refuse by itself. This module mends such text.

const ESCAPE_LENGTH: usize = r"\ud83d".len();

/// This mends a series of JSON texts. A half that ends a string is kept for the next string that starts with one.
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
    fn halves_are_joined_across_texts_and_others_replaced() {
        let mut surrogates = Surrogates::default();
        let mut read = |json: &str| serde_json::from_str::<String>(&surrogates.mend(json)).unwrap();
        assert_eq!(read(r#""\ude00 \ud83d é\n\\ud83d \ud83d\ude00""#), "\u{fffd} \u{fffd} é\n\\ud83d 😀");
        assert_eq!(read(r#""ok \ud83d""#) + &read(r#""\uDE00!""#), "ok 😀!");
    }
}
