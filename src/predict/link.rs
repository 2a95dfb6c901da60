//! A link leads to one model. It keeps one request in flight, and leaves a failing server alone for a while.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::config::Model;
use crate::providers::{BaseModel, Continuation, ProviderError};
use crate::sys::blocking;

/// A local server may have to load the model first.
const ANSWER_TIME: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub type Warn = Arc<dyn Fn(String) + Send + Sync>;

pub struct Link {
    /// What the user goes without while the model fails.
    feature: &'static str,
    warn: Warn,
    latest: Mutex<CancellationToken>,
    /// This is locked for as long as a request is in flight.
    connection: tokio::sync::Mutex<Option<Arc<BaseModel>>>,
    outage: Mutex<Option<Outage>>,
}

struct Outage {
    /// A change to the model's settings ends the outage.
    model: Result<Model, String>,
    pause: Duration,
    until: Instant,
}

impl Link {
    pub fn new(feature: &'static str, warn: Warn) -> Self {
        Self {
            feature,
            warn,
            latest: Mutex::default(),
            connection: Default::default(),
            outage: Mutex::default(),
        }
    }

    /// Cancels the request in flight, and returns the token that the next call of this will cancel.
    pub fn supersede(&self) -> CancellationToken {
        let token = CancellationToken::new();
        std::mem::replace(&mut *self.latest.lock(), token.clone()).cancel();
        token
    }

    pub fn is_resting(&self, model: &Result<Model, String>) -> bool {
        let mut outage = self.outage.lock();
        outage.take_if(|outage| outage.model != *model);
        outage.as_ref().is_some_and(|outage| Instant::now() < outage.until)
    }

    /// Returns the answer, or `None` after a failure. To drop this future closes the request's connection, which is
    /// how a server learns to stop.
    pub async fn ask<Answer>(
        &self,
        model: &Result<Model, String>,
        request: impl FnOnce(Arc<BaseModel>) -> Answer,
    ) -> Option<Continuation>
    where
        Answer: Future<Output = Result<Continuation, ProviderError>>,
    {
        let mut connection = self.connection.lock().await;
        let attempt = async {
            let model = model.as_ref().map_err(|problem| ProviderError::Setup(problem.clone()))?;
            let base = match connection.clone().filter(|base| base.model() == model) {
                Some(base) => base,
                None => {
                    let model = model.clone();
                    Arc::new(blocking::run(move || BaseModel::connect(&model)).await?)
                }
            };
            *connection = Some(base.clone());
            let seconds = ANSWER_TIME.as_secs();
            let late =
                |_| ProviderError::Setup(format!("{} gave no answer in {seconds} s.", model.describe()));
            timeout(ANSWER_TIME, request(base)).await.map_err(late)?
        };
        match attempt.await {
            Ok(answer) => {
                self.outage.lock().take();
                Some(answer)
            }
            Err(error) => {
                self.note_failure(model, &error);
                None
            }
        }
    }

    fn note_failure(&self, model: &Result<Model, String>, error: &ProviderError) {
        let mut outage = self.outage.lock();
        let pause = outage.as_ref().map_or(FIRST_PAUSE, |outage| (2 * outage.pause).min(LONGEST_PAUSE));
        if outage.is_none() {
            let cause = match error {
                // The usual wording is about a conversation.
                ProviderError::BrokenOff(cause) => format!("The connection broke off: {cause}."),
                ProviderError::Overflow(said) => {
                    format!("The model's window is too small. The server said: {said}")
                }
                other => other.to_string(),
            };
            (self.warn)(format!("No {} for now. {cause}", self.feature));
        }
        *outage = Some(Outage { model: model.clone(), pause, until: Instant::now() + pause });
    }
}
