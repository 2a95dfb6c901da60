//! These settings govern a long conversation: how it is stored and compressed, and its limits and guards.

use serde_json::Value;

use super::values::{Outcome, count};

#[derive(Clone, Debug)]
pub struct ConversationSettings {
    pub is_stored: bool,
    pub max_turns: Option<u64>,
    pub max_tokens: Option<u64>,
    /// The share of the window at which the history is compressed.
    pub compress_at: f64,
    /// The model that writes the summaries. If this is `None`, the model in use writes them.
    pub summary_model: Option<String>,
    pub has_loop_guard: bool,
    pub checks_continuation: bool,
}

impl Default for ConversationSettings {
    fn default() -> Self {
        Self {
            is_stored: true,
            max_turns: None,
            max_tokens: None,
            compress_at: 0.7,
            summary_model: None,
            has_loop_guard: true,
            checks_continuation: false,
        }
    }
}

/// Reads a limit, for which -1 means that there is none.
pub fn limit(value: &Value) -> Outcome<Option<u64>> {
    if *value == -1 { Ok(None) } else { count(value).map(Some) }
}

pub fn share(value: &Value) -> Outcome<f64> {
    value
        .as_f64()
        .filter(|share| (0.1..=1.0).contains(share))
        .ok_or_else(|| "must be from 0.1 to 1".to_owned())
}
