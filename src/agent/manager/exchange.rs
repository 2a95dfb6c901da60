//! An exchange lasts from a prompt until all that it led to is over. It tracks what that used, and the time limit.

use tokio::time::Instant;

use crate::agent::conversation::Conversation;
use crate::agent::conversation::history::History;
use crate::api::{Conclusion, Outcome, Usage};

pub struct Exchange {
    /// The outcome of the exchange's latest run.
    pub outcome: Option<Outcome>,
    pub deadline: Option<Instant>,
    /// The outcome to report once the time is up. It replaces that of the run.
    pub overrun: Option<Outcome>,
    usage: Usage,
    turns: u64,
}

impl Exchange {
    pub fn begin(conversation: &Conversation, history: &History) -> Self {
        conversation.signals.calls_made.store(0, std::sync::atomic::Ordering::Relaxed);
        let deadline =
            conversation.runtime.settings().max_time.and_then(|time| Instant::now().checked_add(time));
        Self {
            outcome: None,
            deadline,
            overrun: None,
            usage: conversation.meter.spent().usage,
            turns: history.turns(),
        }
    }

    pub fn conclude(self, conversation: &Conversation, history: &History) -> Conclusion {
        let now = conversation.meter.spent().usage;
        let before = self.usage;
        Conclusion {
            outcome: self.overrun.or(self.outcome).unwrap_or(Outcome::Cancelled),
            turns: history.turns().saturating_sub(self.turns),
            usage: Usage {
                input_tokens: now.input_tokens.saturating_sub(before.input_tokens),
                output_tokens: now.output_tokens.saturating_sub(before.output_tokens),
                cache_read_tokens: now.cache_read_tokens.saturating_sub(before.cache_read_tokens),
                cache_write_tokens: now.cache_write_tokens.saturating_sub(before.cache_write_tokens),
            },
        }
    }
}
