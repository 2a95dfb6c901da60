//! Models. Each protocol translates the neutral messages at this edge.

mod chat_completions;
mod error;
mod http;
mod replay;

use std::sync::Arc;

use async_trait::async_trait;
use futures::stream::BoxStream;

pub use error::ProviderError;

use crate::config::ModelSettings;
use crate::protocol::{Message, StopReason, ToolCall, ToolSpec, Usage};

pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub messages: &'a [Message],
}

#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    Text(String),
    Reasoning(String),
    /// Calls arrive whole, once the reply is complete.
    Call(ToolCall),
    Usage(Usage),
    /// Always last. A stream that ends without it has failed.
    Stop(StopReason),
}

pub type Reply = BoxStream<'static, Result<Delta, ProviderError>>;

#[async_trait]
pub trait Provider: Send + Sync {
    async fn stream(&self, request: Request<'_>) -> Result<Reply, ProviderError>;
}

/// The provider that the settings describe. Blocks, because it may load TLS roots.
pub fn connect(settings: &ModelSettings) -> Result<Arc<dyn Provider>, ProviderError> {
    Ok(match &settings.replay {
        Some(script) => Arc::new(replay::Replay::load(script)?),
        None => Arc::new(chat_completions::ChatCompletions::new(settings)?),
    })
}
