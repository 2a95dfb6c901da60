//! The limits on turns, tokens and tool calls.

use std::sync::atomic::Ordering;

use super::Run;
use crate::agent::conversation::history::History;
use crate::api::Outcome;
use crate::api::text::counted;

impl Run {
    pub(super) fn limit_reached(&self, history: &History) -> Option<String> {
        let limits = &self.settings.conversation;
        let tokens = self.conversation.root().meter.tokens();
        let used = [
            ("turn", "maxTurns", history.turns(), limits.max_turns),
            ("token", "maxTokens", tokens, limits.max_tokens),
        ];
        for (unit, key, used, limit) in used {
            if let Some(limit) = limit.filter(|&limit| used >= limit) {
                self.conversation.inbox.take();
                let limit = counted(limit as usize, unit);
                return Some(format!(
                    "This conversation has reached its limit of {limit}. Start another with emend.new, or raise conversation.{key}."
                ));
            }
        }
        let turns = counted(self.turns, "turn");
        match self.conversation.role() {
            Some(role) => (self.turns >= role.max_turns).then(|| format!("It reached its limit of {turns}.")),
            None => (self.turns >= self.settings.max_turns)
                .then(|| format!("Stopped after {turns}. Prompt again to go on, or raise model.maxTurns.")),
        }
    }

    /// Returns how many of `count` calls may run, and a line for the user if that is not all.
    pub(super) fn within_budget(&self, count: usize) -> (usize, Option<String>) {
        let made = self.conversation.root().signals.calls_made.fetch_add(count as u64, Ordering::Relaxed);
        match self.settings.max_calls.filter(|&most| made + count as u64 > most) {
            Some(most) => {
                let line = format!(
                    "Stopped at the limit of {} (model.maxToolCalls).",
                    counted(most as usize, "tool call")
                );
                (most.saturating_sub(made) as usize, Some(line))
            }
            None => (count, None),
        }
    }

    /// Makes an outcome of `line` and the spending so far, as whoever is told of a stopped run wants to know its cost.
    pub(super) fn with_spending(&self, line: &str, outcome: fn(String) -> Outcome) -> Outcome {
        let spent = self.conversation.meter.totals().map(|totals| format!(" So far: {totals}."));
        outcome(line.to_owned() + &spent.unwrap_or_default())
    }
}
