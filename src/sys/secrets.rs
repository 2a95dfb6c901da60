//! Keys are taken out of text here, because servers quote a key when they refuse it.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::api::text::{each_string, one_line};

const STAND_IN: &str = "[key]";
/// Shorter keys are not hidden. Local servers are given keys such as "x" or "ollama", which are words and no secret.
const SHORTEST_SECRET: usize = 8;
const SHORTEST_SECRET_WORD: usize = 16;
const PLACEHOLDERS: [&str; 4] = ["sk-no-key-required", "no-key-required", "not-needed", "lm-studio"];
/// The list is limited because tokens are renewed without end, and old ones are worthless.
const MOST_SECRETS: usize = 256;

/// The keys that must be kept out of text. This type has no `Debug`, so that it cannot be logged.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<Vec<String>>>);

impl Secrets {
    pub fn add(&self, secret: &str) {
        let mut known = self.0.lock();
        let is_word =
            secret.len() < SHORTEST_SECRET_WORD && secret.bytes().all(|byte| byte.is_ascii_lowercase());
        if secret.len() >= SHORTEST_SECRET
            && !is_word
            && !PLACEHOLDERS.contains(&secret)
            && known.iter().all(|known| known != secret)
        {
            if known.len() == MOST_SECRETS {
                known.remove(MOST_SECRETS / 2);
            }
            known.push(secret.to_owned());
        }
    }

    pub fn add_all(&self, others: &Self) {
        let others = others.0.lock().clone();
        for secret in &others {
            self.add(secret);
        }
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.0.lock().iter().any(|secret| text.contains(secret))
    }

    pub fn are_in_bytes(&self, content: &[u8]) -> bool {
        self.0.lock().iter().any(|secret| memchr::memmem::find(content, secret.as_bytes()).is_some())
    }

    /// Returns whether the JSON text contains a key, which may have escapes there.
    pub fn are_in_json(&self, json: &str) -> bool {
        let is_in =
            |secret: &String| json.contains(serde_json::Value::from(&**secret).to_string().trim_matches('"'));
        self.0.lock().iter().any(is_in)
    }

    pub fn scrub(&self, text: &str) -> String {
        let known = self.0.lock();
        let mut found: Vec<&String> = known.iter().filter(|secret| text.contains(*secret)).collect();
        // One key may be part of another, whose rest would stay visible if the short one went first.
        found.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        found.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, STAND_IN))
    }

    /// Works like `scrub`, and adds a note that keeps the model from taking the stand-in for the real text.
    pub fn scrub_for_model(&self, text: &str) -> String {
        let scrubbed = self.scrub(text);
        if scrubbed == text {
            return scrubbed;
        }
        format!(
            "{scrubbed}\n[{STAND_IN} stands for a key of the user's that you are not shown. Do not copy or edit it.]"
        )
    }

    /// Returns whether a change to a file would put the stand-in where a key was.
    pub fn is_lost_between(&self, before: &str, after: &str) -> bool {
        let has_fewer = |secret: &String| after.matches(secret).count() < before.matches(secret).count();
        after.matches(STAND_IN).count() > before.matches(STAND_IN).count()
            && self.0.lock().iter().any(has_fewer)
    }

    pub fn scrub_json(&self, tree: &mut serde_json::Value) {
        each_string(tree, &mut |text| *text = self.scrub(text));
    }

    /// Returns where the end of `text` starts that may be the beginning of a key, so that a stream can hold it back.
    pub fn start_of_unfinished(&self, text: &str) -> usize {
        let secrets = self.0.lock();
        let longest = secrets.iter().map(String::len).max().unwrap_or(0);
        let mut starts =
            (text.len().saturating_sub(longest)..text.len()).filter(|&at| text.is_char_boundary(at));
        starts.find(|&at| secrets.iter().any(|secret| secret.starts_with(&text[at..]))).unwrap_or(text.len())
    }

    /// Returns a server's words as one short line without keys, which is fit to show.
    pub fn scrub_line(&self, text: &str) -> String {
        one_line(&self.scrub(text), 300)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_key_that_holds_another_is_taken_out_whole() {
        let secrets = super::Secrets::default();
        secrets.add("sk-12345678");
        secrets.add("sk-12345678-and-more");
        assert_eq!(secrets.scrub("sk-12345678-and-more sk-12345678"), "[key] [key]");
    }
}
