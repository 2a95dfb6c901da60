//! OpenAI's Chat Completions protocol, which most other servers speak too.

mod decode;
mod encode;

use async_trait::async_trait;

use super::http::Endpoint;
use super::{Provider, ProviderError, Reply, Request};
use crate::config::ModelSettings;

pub struct ChatCompletions {
    endpoint: Endpoint,
    model: String,
}

impl ChatCompletions {
    pub fn new(settings: &ModelSettings) -> Result<Self, ProviderError> {
        let model = settings.name.clone().ok_or(ProviderError::NoModel)?;
        Ok(Self { endpoint: Endpoint::new(settings, "chat/completions")?, model })
    }
}

#[async_trait]
impl Provider for ChatCompletions {
    async fn stream(&self, request: Request<'_>) -> Result<Reply, ProviderError> {
        let body = serde_json::to_vec(&encode::body(&self.model, &request))
            .map_err(|error| ProviderError::Setup(error.to_string()))?;
        let key = self.endpoint.key();
        Ok(decode::reply(self.endpoint.post(body).await?, move |text| key.scrub(text)))
    }
}
