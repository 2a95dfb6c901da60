//! Providers send requests to models. Each protocol translates emend's neutral messages to and from its own format.

mod client;
mod corrections;
mod credentials;
mod errors;
mod fill;
mod http;
mod learned;
mod logged;
mod pictures;
mod protocols;
#[cfg(test)]
mod recordings;
mod replay;
mod survey;
#[cfg(any(test, fuzzing))]
pub mod testing;
mod text;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::stream::BoxStream;

use crate::api::{Message, Part, PartKind, StopReason, ToolCall, ToolSpec, Usage};
use crate::config::Model;
use crate::sys::Secrets;
pub use credentials::{BrowserLogin, DeviceLogin, token_file};
pub use errors::ProviderError;
pub use fill::{BaseModel, Continuation, Excerpt, FILE_SEPARATOR, Gap, MARKERS, format_of};
pub use learned::Learned;
pub use protocols::is_bound_to_history;
pub use replay::Replay;
pub use survey::{Served, ServedWindow, list_models, offered_models};
pub use text::{CodeTracker, ends_with_call};

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub messages: &'a [Message],
}

#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    Text(String),
    /// A piece of reasoning to show to people. What a provider wants back of it comes in a signed part.
    Reasoning(String),
    /// The text so far has turned out to be reasoning.
    TextWasReasoning,
    /// This many more bytes of a call's arguments have come. It only shows that the reply advances.
    Composing(usize),
    /// Calls, and whatever is signed, arrive whole.
    Part(Part),
    /// The token counts of this reply, which replace any earlier ones.
    Usage(Usage),
    /// What the server says that this reply costs, in dollars.
    Cost(f64),
    /// The reason why the reply ended, which always comes last. A stream that ends without it has failed.
    Stop(StopReason),
}

pub type Reply = BoxStream<'static, Result<Delta, ProviderError>>;

#[async_trait]
pub trait Provider: Send + Sync {
    /// Makes one attempt at a reply. Trying again is the caller's choice.
    async fn stream(&self, request: Request<'_>) -> Result<Reply, ProviderError>;

    /// Asks the server what it tells of the model.
    async fn survey(&self) -> Served {
        Served::default()
    }

    /// Returns the secrets that the provider has used so far.
    fn secrets(&self) -> Secrets {
        Secrets::default()
    }
}

/// One short question, outside the conversation.
pub struct SideJob<'a> {
    /// The name of the model to ask. If it is `None`, the fast model is asked.
    pub model: Option<&'a str>,
    pub system: &'a str,
    pub prompt: &'a str,
    pub max_tokens: u64,
    pub time: Duration,
}

#[async_trait]
pub trait SideJobRunner: Send + Sync {
    /// Returns the text of the answer. A failed job is not tried again, and its error is a line for the user.
    async fn run_side_job(&self, job: SideJob<'_>) -> Result<String, String>;
}

/// Creates the provider for a model, and sends nothing yet. What its server's refusals teach goes into `learned`.
/// This function blocks, because it may load TLS roots.
pub fn connect(model: &Model, learned: Arc<Learned>) -> Result<Arc<dyn Provider>, ProviderError> {
    let endpoint = http::Endpoint::new(model)?;
    let secrets = endpoint.secrets();
    Ok(Arc::new(logged::Logged::new(client::Client::new(endpoint, learned), &model.name, secrets)))
}

impl From<ToolCall> for Delta {
    fn from(call: ToolCall) -> Self {
        Self::Part(PartKind::Call(call).into())
    }
}
