//! The provider for every protocol. It encodes a request, posts it, and decodes the reply.

use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use futures::{StreamExt, stream};

use super::http::Endpoint;
use super::{Delta, Provider, ProviderError, Reply, Request, protocols};
use crate::api::{Content, Message, ToolResult};

const IN_PLACE_OF_IMAGE: &str = "[An image, left out because your server does not accept it.]";

pub struct Client {
    endpoint: Endpoint,
    refuses_images: AtomicBool,
}

#[async_trait]
impl Provider for Client {
    /// A model that cannot see would refuse every request from the first image on, so it gets none.
    async fn stream(&self, request: Request<'_>) -> Result<Reply, ProviderError> {
        if !request.messages.iter().any(|message| protocols::has_image(message.content())) {
            return self.send(request).await;
        }
        let mut cause = None;
        if !self.refuses_images.load(Ordering::Relaxed) {
            match self.send(request).await {
                Err(ProviderError::Refused { detail, .. } | ProviderError::NotFound { detail, .. }) => {
                    cause = Some(detail)
                }
                // Ollama refuses an image with a server error.
                Err(ProviderError::Busy { status: Some(500), detail, .. }) if detail.contains("image") => {
                    cause = Some(detail)
                }
                outcome => return outcome,
            }
        }
        let notice =
            cause.map(|cause| format!("{} gets no images from now on: {cause}", self.endpoint.model.name));
        let messages: Vec<Message> = request.messages.iter().map(without_images).collect();
        let reply = self.send(Request { messages: &messages, ..request }).await?;
        self.refuses_images.store(true, Ordering::Relaxed);
        Ok(stream::iter(notice.map(|notice| Ok(Delta::Notice(notice)))).chain(reply).boxed())
    }
}

impl Client {
    pub fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, refuses_images: AtomicBool::new(false) }
    }

    async fn send(&self, request: Request<'_>) -> Result<Reply, ProviderError> {
        let model = &self.endpoint.model;
        let body = protocols::encode(model, request);
        let events = self.endpoint.post(&protocols::url(model), body.into()).await?;
        Ok(protocols::decode(events, model.clone(), request.tools, self.endpoint.secrets()))
    }
}

fn without_images(message: &Message) -> Message {
    let texts = message.content().iter().map(|piece| piece.text().unwrap_or(IN_PLACE_OF_IMAGE));
    let content = texts.map(|text| Content::Text(text.to_owned())).collect();
    match message.clone() {
        Message::User(_) => Message::User(content),
        Message::Tool(result) => Message::Tool(ToolResult { content, ..result }),
        reply => reply,
    }
}
