//! The provider for every protocol. It encodes a request, posts it, and decodes the reply. If the server refuses the
//! request and says what is wrong with it, the client corrects that and sends it again.

use std::borrow::Cow;
use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt, stream};

use super::corrections::Corrections;
use super::http::Endpoint;
use super::{Learned, Provider, ProviderError, Reply, Request, Served, pictures, protocols, survey};
use crate::api::Message;
use crate::api::text::counted;
use crate::config::Model;

/// A server names one fault at a time, and a request can have several.
const MAX_CORRECTIONS: usize = 4;

pub struct Client {
    endpoint: Endpoint,
    learned: Arc<Learned>,
}

#[async_trait]
impl Provider for Client {
    /// A correction is kept only once the server has taken a request with it.
    async fn stream(&self, request: Request<'_>) -> Result<Reply, ProviderError> {
        let mut corrections = self.learned.corrections.lock().clone();
        let mut notices = Vec::new();
        let mut earlier_refusal = None;
        let reply = loop {
            let error = match self.send(request, &corrections).await {
                Ok(reply) => break reply,
                Err(error) => error,
            };
            if notices.len() < MAX_CORRECTIONS
                && let Some(notice) = self.correct(request, &error, &mut corrections)
            {
                notices.push(notice);
                earlier_refusal = Some(error);
                continue;
            }
            // The server lacks the protocol that it asked for, so its first words say more.
            if let (ProviderError::NotFound { .. }, Some(refusal)) = (&error, earlier_refusal) {
                return Err(refusal);
            }
            let (reply, notice) = self.send_with_fewer_pictures(request, error, &mut corrections).await?;
            notices.push(notice);
            break reply;
        };
        self.learned
            .accepted_pictures
            .lock()
            .extend(pictures::pictures_in(request.messages).map(pictures::digest_of));
        if !notices.is_empty() && self.learned.corrections.lock().merge(corrections) {
            for notice in notices {
                self.learned.add_notice(format!("{} {notice}", self.endpoint.model.name));
            }
        }
        Ok(reply)
    }

    async fn survey(&self) -> Served {
        survey::survey(&self.endpoint).await
    }
}

impl Client {
    pub fn new(endpoint: Endpoint, learned: Arc<Learned>) -> Self {
        Self { endpoint, learned }
    }

    async fn send(&self, request: Request<'_>, corrections: &Corrections) -> Result<Reply, ProviderError> {
        let model = self.model_with(corrections);
        let messages = messages_with(request.messages, corrections);
        let body = protocols::encode(&model, Request { messages: &messages, ..request }, corrections);
        let events = self.endpoint.post(&protocols::url(&model), body.into()).await?;
        let mut reply = protocols::decode(events, model, request.tools, self.endpoint.secrets());
        // A router answers 200 at once, and sends its provider's refusal as the first event.
        let first = reply.try_next().await?;
        Ok(stream::iter(first.map(Ok)).chain(reply).boxed())
    }

    fn model_with(&self, corrections: &Corrections) -> Arc<Model> {
        let model = &self.endpoint.model;
        corrections
            .protocol
            .map_or_else(|| model.clone(), |protocol| Arc::new(Model { protocol, ..Model::clone(model) }))
    }

    fn correct(
        &self,
        request: Request<'_>,
        error: &ProviderError,
        corrections: &mut Corrections,
    ) -> Option<String> {
        let (ProviderError::Refused { detail, .. } | ProviderError::NotFound { detail, .. }) = error else {
            return None;
        };
        let model = self.model_with(corrections);
        corrections.learn(&model, &protocols::fields(&model, request, corrections), detail)
    }

    /// Leaves out one set of pictures after another, until the server takes the request. Returns the reply and words
    /// for the user, or else `refusal`.
    async fn send_with_fewer_pictures(
        &self,
        request: Request<'_>,
        refusal: ProviderError,
        corrections: &mut Corrections,
    ) -> Result<(Reply, String), ProviderError> {
        let accepted = self.learned.accepted_pictures.lock().clone();
        for suspects in pictures::suspects(&messages_with(request.messages, corrections), &accepted, &refusal)
        {
            let mut fewer = corrections.clone();
            fewer.refused_pictures.extend(&suspects);
            match self.send(request, &fewer).await {
                Ok(reply) => {
                    *corrections = fewer;
                    let count = counted(suspects.len(), "picture");
                    let which = pictures::describe(request.messages, &suspects);
                    return Ok((
                        reply,
                        format!("goes on without {count} that it refused ({which}). {refusal}"),
                    ));
                }
                Err(error) if std::mem::discriminant(&error) == std::mem::discriminant(&refusal) => {}
                Err(other) => return Err(other),
            }
        }
        Err(refusal)
    }
}

fn messages_with<'a>(messages: &'a [Message], corrections: &Corrections) -> Cow<'a, [Message]> {
    if corrections.refused_pictures.is_empty() {
        return messages.into();
    }
    messages.iter().map(|message| pictures::without(message, &corrections.refused_pictures)).collect()
}
