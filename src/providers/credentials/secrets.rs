//! Taking keys out of text. Servers quote a key when they refuse it.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::config::{KeySource, Model, variable};
use crate::protocol::text::one_line;

/// Local servers are given keys such as "x" or "ollama", which are words and no secret.
const SHORTEST_SECRET: usize = 8;
/// Tokens are renewed without end, and old ones are worthless.
const MOST_SECRETS: usize = 256;

/// Has no `Debug`, so that it cannot be logged.
#[derive(Clone, Default)]
pub struct Secrets(Arc<Mutex<Vec<String>>>);

impl Secrets {
    /// Those that are known before any request.
    pub fn of(model: &Model) -> Self {
        let secrets = Self::default();
        if let KeySource::Given(_, key) = &model.key {
            secrets.add(key.expose());
        }
        let headers = model.headers.iter().flat_map(|(_, value)| value.expose().split_whitespace());
        headers.chain(model.base_url.password()).for_each(|word| secrets.add(word));
        let query = model.base_url.query_pairs().filter(|(name, _)| !name.contains("version"));
        query.for_each(|(_, value)| secrets.add(&value));
        let others = model.secret_variables.iter().filter_map(|name| variable(name));
        others.for_each(|key| secrets.add(&key));
        secrets
    }

    pub fn add(&self, secret: &str) {
        let mut known = self.0.lock();
        if secret.len() >= SHORTEST_SECRET && known.iter().all(|known| known != secret) {
            if known.len() == MOST_SECRETS {
                known.remove(MOST_SECRETS / 2);
            }
            known.push(secret.to_owned());
        }
    }

    pub fn scrub(&self, text: &str) -> String {
        self.0.lock().iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[key]"))
    }

    /// A server's words, fit to show.
    pub fn scrub_line(&self, text: &str) -> String {
        one_line(&self.scrub(text), 300)
    }
}
