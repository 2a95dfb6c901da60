//! In a long run, the fast model looks for a loop that no rule would see. The run never waits for it.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tokio::task::JoinSet;

use crate::agent::compression::summary::retell;
use crate::agent::models::side_jobs::SideJobs;
use crate::api::Message;
use crate::api::text::{head_and_tail, object_in, one_line};
use crate::providers::{SideJob, SideJobRunner};

const INSTRUCTIONS: &str = include_str!("judge_prompt.md");
const FIRST_CHECK: usize = 30;
const TURNS_SHOWN: usize = 20;
const EXCERPT_CHARS: usize = 400;
const MAX_SHOWN_CHARS: usize = 24_000;
const STOPPING_CONFIDENCE: f64 = 0.9;

#[derive(Deserialize)]
struct Opinion {
    confidence: f64,
    #[serde(default)]
    reason: String,
}

pub struct Judge {
    /// The number of finished turns at which to ask next, or at which the pending question was asked.
    due: usize,
    pending: JoinSet<Option<Opinion>>,
}

impl Default for Judge {
    fn default() -> Self {
        Self { due: FIRST_CHECK, pending: JoinSet::new() }
    }
}

impl Judge {
    /// Describes the loop, if an earlier check has found one. Otherwise it starts the next check if that is due.
    pub fn after_turn(
        &mut self,
        turns: usize,
        messages: &[Message],
        side_jobs: &Arc<SideJobs>,
    ) -> Option<String> {
        match self.pending.try_join_next().map(|opinion| opinion.ok().flatten()) {
            Some(Some(Opinion { confidence, reason })) if confidence > STOPPING_CONFIDENCE => {
                return Some(one_line(reason.trim_end_matches('.'), 160));
            }
            Some(opinion) => self.due += turns_until_next(opinion.map_or(0.0, |opinion| opinion.confidence)),
            None => {}
        }
        if turns >= self.due && self.pending.is_empty() && side_jobs.models.has_fast_model() {
            let replies =
                (0..messages.len()).rev().filter(|&at| matches!(messages[at], Message::Assistant(_)));
            let first_shown = replies.take(TURNS_SHOWN).last().unwrap_or(0);
            let shown = retell(&messages[first_shown..], EXCERPT_CHARS);
            self.pending.spawn(ask(side_jobs.clone(), head_and_tail(&shown, MAX_SHOWN_CHARS, "[…]")));
            self.due = turns;
        }
        None
    }
}

/// Returns the number of turns until the next check, which falls from 15 with no suspicion down to 5.
fn turns_until_next(confidence: f64) -> usize {
    (15.0 - 10.0 * confidence / STOPPING_CONFIDENCE).round() as usize
}

async fn ask(side_jobs: Arc<SideJobs>, prompt: String) -> Option<Opinion> {
    let job = SideJob {
        model: None,
        system: INSTRUCTIONS,
        prompt: &prompt,
        max_tokens: 512,
        time: Duration::from_secs(60),
    };
    let answer = side_jobs
        .run_side_job(job)
        .await
        .inspect_err(|cause| tracing::info!("no look for a loop: {cause}"))
        .ok()?;
    let opinion: Opinion = object_in(&answer)?;
    (0.0..=1.0).contains(&opinion.confidence).then_some(opinion)
}

#[cfg(test)]
mod tests {
    #[test]
    fn suspicion_brings_the_next_look_closer() {
        assert_eq!([0.0, 0.45, 0.9].map(super::turns_until_next), [15, 10, 5]);
    }
}
