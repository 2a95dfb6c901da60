//! Round trips until one succeeds: the same model again, and then its fallbacks.
//!
//! No call runs before its reply is complete, so an attempt that fails has done nothing.

use std::time::Duration;

use super::round_trip::{Gathered, round_trip};
use crate::agent::Conversation;
use crate::api::{Event, Level, StopReason};
use crate::providers::{ProviderError, Request};

const MAX_SIDE_RETRIES: u32 = 2;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// If a server asks for more, the user had better know than wait.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub struct Failure {
    /// As hooks know it.
    pub kind: &'static str,
    pub line: String,
    pub is_overflow: bool,
}

impl From<ProviderError> for Failure {
    fn from(error: ProviderError) -> Self {
        Self {
            kind: error.kind(),
            line: error.to_string(),
            is_overflow: matches!(error, ProviderError::Overflow(_)),
        }
    }
}

pub async fn ask(
    request: Request<'_>,
    gathered: &mut Gathered,
    conversation: &Conversation,
) -> Result<StopReason, Failure> {
    let (mut retries, mut last_model) = (0, None);
    loop {
        let connection = conversation.models.connect().await?;
        let error = match round_trip(&connection, request, gathered, conversation).await {
            Ok(stop) => return Ok(stop),
            Err(error) => error,
        };
        gathered.parts.clear();
        let (Some(outage), Some(model)) = (error.outage(), connection.model) else {
            return Err(error.into());
        };
        // The user may have switched meanwhile.
        if last_model.replace(model.clone()).is_some_and(|last| last != model) {
            retries = 0;
        }

        let (allowed, wait) = (error.retries(model.max_retries), wait_after(&error, retries));
        if retries < allowed && wait <= LONGEST_WAIT {
            retries += 1;
            let line =
                format!("Retry {retries} of {allowed} in {:.0} s: {outage}", wait.as_secs_f64().max(1.0));
            conversation.emit(Event::Retrying(line)).await;
            tokio::time::sleep(wait).await;
        } else if let Some(next) = conversation.models.fall_back(&model.name) {
            conversation.emit(Event::Retrying(format!("Trying {next}: {outage}"))).await;
            conversation
                .notify(
                    Level::Warning,
                    &format!("Using {next} for this run, as {} failed. {error}", model.name),
                )
                .await;
        } else {
            return Err(Failure { line: give_up(&error, retries), ..error.into() });
        }
    }
}

/// For a side job, which gets fewer tries and shorter waits. Returns whether to try again.
pub async fn wait_for_side_retry(error: &ProviderError, retries: u32) -> bool {
    let wait = wait_after(error, retries);
    let is_worth_it = retries < error.retries(MAX_SIDE_RETRIES) && wait <= LONGEST_BACKOFF;
    if is_worth_it {
        tokio::time::sleep(wait).await;
    }
    is_worth_it
}

/// Jitter keeps clients that failed together from returning together. It never shortens a server's delay.
fn wait_after(error: &ProviderError, retries: u32) -> Duration {
    let backoff = FIRST_WAIT.saturating_mul(2_u32.saturating_pow(retries)).min(LONGEST_BACKOFF);
    let jitter = fastrand::f64() / 4.0;
    match error.delay() {
        Some(delay) => delay.saturating_add(delay.min(FIRST_WAIT).mul_f64(jitter)),
        None => backoff.mul_f64(1.0 - jitter),
    }
}

fn give_up(error: &ProviderError, retries: u32) -> String {
    match (error, error.delay().filter(|&delay| delay > LONGEST_WAIT)) {
        (_, Some(delay)) => {
            let minutes = delay.as_secs().div_ceil(60);
            format!(
                "The server asks for a wait of {minutes} minutes. Prompt again then, or switch with emend.model. {error}"
            )
        }
        (ProviderError::Busy { .. }, _) if retries > 0 => {
            format!(
                "Gave up after {} tries. Prompt again later, or switch with emend.model. {error}",
                retries + 1
            )
        }
        _ => error.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_a_limit_and_obey_the_server() {
        fastrand::seed(1);
        let busy = |delay| ProviderError::Busy { status: None, detail: String::new(), delay };
        for (retries, most) in [(0, 500), (1, 1_000), (4, 8_000), (7, 30_000), (99, 30_000)] {
            let waits: Vec<u128> = (0..50).map(|_| wait_after(&busy(None), retries).as_millis()).collect();
            assert!(waits.iter().all(|wait| (most * 3 / 4..=most).contains(wait)), "{waits:?}");
            assert!(waits.iter().any(|&wait| wait != waits[0]));
        }
        let asked = wait_after(&busy(Some(Duration::from_secs(45))), 0);
        assert!((45_000..45_200).contains(&asked.as_millis()));
    }
}
