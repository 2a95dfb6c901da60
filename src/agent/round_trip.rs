//! One request and its stream, translated into events. It knows no loop.

use futures::TryStreamExt;

use super::Services;
use crate::protocol::{Event, Part, PartKind, StopReason, Usage};
use crate::providers::{Delta, Provider, ProviderError, Request};

/// What has arrived so far. The caller owns it, so that a cancel keeps the text that was shown.
#[derive(Default)]
pub struct Gathered {
    pub parts: Vec<Part>,
    pub usage: Option<Usage>,
}

impl Gathered {
    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::text).collect()
    }
}

pub async fn round_trip(
    provider: &dyn Provider,
    request: Request<'_>,
    gathered: &mut Gathered,
    services: &Services,
) -> Result<StopReason, ProviderError> {
    services.emit(Event::TurnStarted).await;
    let mut reply = provider.stream(request).await?;
    while let Some(delta) = reply.try_next().await? {
        match (delta, gathered.parts.last_mut().map(|part| &mut part.kind)) {
            (Delta::Text(more), last) => {
                match last {
                    Some(PartKind::Text(text)) => text.push_str(&more),
                    _ => gathered.parts.push(PartKind::Text(more.clone()).into()),
                }
                services.emit(Event::Text(more)).await;
            }
            (Delta::Reasoning(more), Some(PartKind::Reasoning(text))) => text.push_str(&more),
            (Delta::Reasoning(text), _) => {
                gathered.parts.push(PartKind::Reasoning(text).into());
                services.emit(Event::Reasoning).await;
            }
            (Delta::Call(call), _) => gathered.parts.push(PartKind::Call(call).into()),
            (Delta::Usage(usage), _) => gathered.usage = Some(usage),
            (Delta::Stop(reason), _) => return Ok(reason),
        }
    }
    Err(ProviderError::BrokenOff("it ended early".to_owned()))
}
