//! Server-sent events, within limits on their size and on silence.

use std::time::Duration;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt, future};
use sse_stream::SseByteStream;
use tokio::time::timeout;

use crate::config::Model;
use crate::providers::ProviderError;
use crate::sys::http::root_cause;

const MAX_STREAM_MIB: usize = 128;
/// A server that shows signs of life gets this many times as long to say something.
const KEEP_ALIVE_FACTOR: u32 = 3;

pub struct Event {
    /// Whether the event's name marks it as an error. Most errors show in the data alone.
    pub is_error: bool,
    pub data: String,
}

pub type Events = BoxStream<'static, Result<Event, ProviderError>>;

pub fn events(body: impl Stream<Item = Result<Bytes, String>> + Send + 'static, model: &Model) -> Events {
    let mut total = 0;
    let bounded = body.map(move |chunk| {
        let chunk = chunk.map_err(ProviderError::BrokenOff)?;
        total += chunk.len();
        if total > MAX_STREAM_MIB << 20 { Err(ProviderError::Endless(MAX_STREAM_MIB)) } else { Ok(chunk) }
    });
    // The parser drops a last event that has no blank line after it.
    let closed = with_timeout(bounded.boxed(), model, model.timeout)
        .chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
    let parsed = SseByteStream::new(closed).map_err(|error| match error {
        sse_stream::Error::Body(ours) if ours.is::<ProviderError>() => {
            ours.downcast().map_or_else(|other| ProviderError::BrokenOff(other.to_string()), |ours| *ours)
        }
        error => ProviderError::BrokenOff(root_cause(&error)),
    });
    let meaningful = parsed.try_filter_map(|event| {
        let name = event.event.as_deref();
        let data = event.data.filter(|data| name != Some("ping") && !data.trim().is_empty());
        future::ok(data.map(|data| Event { is_error: name == Some("error"), data }))
    });
    with_timeout(meaningful.boxed(), model, model.timeout * KEEP_ALIVE_FACTOR)
}

pub fn stalled(model: &Model, after: Duration) -> ProviderError {
    ProviderError::Stalled { seconds: after.as_secs(), setting: format!("{}.timeout", model.table) }
}

/// Passes the items on, and fails if the next one takes longer than `limit`.
fn with_timeout<T: Send + 'static>(
    items: BoxStream<'static, Result<T, ProviderError>>,
    model: &Model,
    limit: Duration,
) -> BoxStream<'static, Result<T, ProviderError>> {
    let next = move |state: Option<(BoxStream<'static, _>, ProviderError)>| async move {
        let (mut items, error) = state?;
        match timeout(limit, items.next()).await {
            Ok(item) => Some((item?, Some((items, error)))),
            Err(_) => Some((Err(error), None)),
        }
    };
    stream::unfold(Some((items, stalled(model, limit))), next).fuse().boxed()
}
