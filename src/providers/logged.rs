//! The one place where requests and replies are logged, whatever the protocol.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use futures::StreamExt;
use tracing::{Level, debug, info, trace};

use super::{Delta, Provider, ProviderError, Reply, Request, Served};
use crate::sys::Secrets;

pub struct Logged<P> {
    provider: P,
    model: Arc<str>,
    secrets: Secrets,
}

impl<P> Logged<P> {
    pub fn new(provider: P, model: &str, secrets: Secrets) -> Self {
        Self { provider, model: model.into(), secrets }
    }
}

#[async_trait]
impl<P: Provider> Provider for Logged<P> {
    async fn stream(&self, request: Request<'_>) -> Result<Reply, ProviderError> {
        let model = self.model.clone();
        let secrets = self.secrets.clone();
        let start = Instant::now();
        debug!(%model, messages = request.messages.len(), tools = request.tools.len(), "request");
        let opened = self.provider.stream(request).await;
        // A key that comes from a command is known only now, so the message could not be scrubbed earlier.
        trace!(%model, "last message: {}", secrets.scrub(&format!("{:?}", request.messages.last())));
        let reply =
            opened.inspect_err(|error| info!(%model, "failed: {}", secrets.scrub(&error.to_string())))?;

        // A key can be split between pieces, so the reply is logged whole.
        let mut reply_text = String::new();
        let logged = reply.inspect(move |delta| match delta {
            Ok(Delta::Usage(usage)) => debug!(%model, ?usage),
            Ok(Delta::Stop(reason)) => {
                trace!(%model, "reply: {:?}", secrets.scrub(&reply_text));
                debug!(%model, ?reason, time = ?start.elapsed(), "replied");
            }
            Err(error) => info!(%model, "failed: {}", secrets.scrub(&error.to_string())),
            Ok(_) if !tracing::enabled!(Level::TRACE) => {}
            Ok(Delta::Text(text) | Delta::Reasoning(text)) => reply_text.push_str(text),
            Ok(Delta::Part(part)) => {
                if let Some(call) = part.call() {
                    reply_text.push_str(&format!(" {}({})", call.name, call.arguments));
                }
            }
            Ok(Delta::TextWasReasoning | Delta::Composing(_) | Delta::Cost(_)) => {}
        });
        Ok(logged.boxed())
    }

    async fn survey(&self) -> Served {
        self.provider.survey().await
    }

    fn secrets(&self) -> Secrets {
        self.secrets.clone()
    }
}
