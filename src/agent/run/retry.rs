//! This module repeats a round trip until one succeeds, first with the same model and then with its fallbacks.
//!
//! No call runs before its reply is complete, so an attempt that fails has done nothing.

use std::time::Duration;

use super::round_trip::{Gathered, round_trip};
use crate::agent::conversation::Conversation;
use crate::agent::models::backoff::wait_after;
use crate::api::{Event, Level, StopReason};
use crate::providers::{ProviderError, Request};

/// If a server asks for a longer wait than this, the user is told and the run does not wait.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub struct Failure {
    pub error: ProviderError,
    /// What the user is told, which may say more than the error.
    pub line: String,
}

impl From<ProviderError> for Failure {
    fn from(error: ProviderError) -> Self {
        Self { line: error.to_string(), error }
    }
}

pub async fn ask(
    request: Request<'_>,
    gathered: &mut Gathered,
    conversation: &Conversation,
) -> Result<StopReason, Failure> {
    let mut retries = 0;
    let mut last_model = None;
    loop {
        let connection = conversation.models.connect().await?;
        let error = match round_trip(&connection, request, gathered, conversation).await {
            Ok(stop) => return Ok(stop),
            Err(error) => error,
        };
        gathered.parts.clear();
        let Some(outage) = error.outage() else { return Err(error.into()) };
        let Some(model) = connection.model else { return Err(error.into()) };
        // The user may have switched the model meanwhile.
        if last_model.replace(model.clone()).is_some_and(|last| last != model) {
            retries = 0;
        }

        let allowed = error.retries(model.max_retries);
        let wait = wait_after(&error, retries);
        if retries < allowed && wait <= LONGEST_WAIT {
            retries += 1;
            let line =
                format!("Retry {retries} of {allowed} in {:.0} s: {outage}", wait.as_secs_f64().max(1.0));
            tracing::info!(model = %model.name, retries, ?wait, cause = %outage, "retrying");
            conversation.emit(Event::Retrying(line)).await;
            tokio::time::sleep(wait).await;
        } else if let Some(next) = conversation.models.fall_back(&model.name) {
            tracing::info!(from = %model.name, to = %next, cause = %outage, "falling back");
            conversation.emit(Event::Retrying(format!("Trying {next}: {outage}"))).await;
            conversation
                .notify(
                    Level::Warning,
                    &format!("Using {next} for this run, as {} failed. {error}", model.name),
                )
                .await;
        } else {
            return Err(Failure { line: give_up(&error, retries), error });
        }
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
