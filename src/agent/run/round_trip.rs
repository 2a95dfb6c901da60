//! This module sends one request, and translates its stream into events. It knows nothing of the agent loop.

use std::time::{Duration, Instant};

use futures::TryStreamExt;
use serde_json::json;

use crate::agent::conversation::Conversation;
use crate::agent::loop_guard::RepetitionDetector;
use crate::agent::models::ModelConnection;
use crate::agent::models::usage::{RequestUsage, UsageMeter};
use crate::api::{Event, Level, Part, PartKind, StopReason};
use crate::config::HookEvent;
use crate::providers::{Delta, ProviderError, Reply, Request};
use crate::tools;

const DISPLAY_INTERVAL: Duration = Duration::from_millis(200);

/// What has arrived so far. The caller owns it, so that a cancel keeps the text that was shown.
pub struct Gathered {
    pub parts: Vec<Part>,
    /// Whether the stream was dropped because it kept repeating itself.
    pub is_repeating: bool,
    is_guarded: bool,
}

/// This tells `MessageDisplay` hooks of the text so far, a few times a second.
struct Display<'a> {
    conversation: &'a Conversation,
    id: u64,
    told_at: Instant,
}

impl Display<'_> {
    fn update(&mut self, gathered: &Gathered, is_final: bool) {
        let has_text = || gathered.parts.iter().filter_map(Part::text).any(|text| !text.is_empty());
        if (is_final || self.told_at.elapsed() >= DISPLAY_INTERVAL)
            && self.conversation.role().is_none()
            && has_text()
        {
            self.told_at = Instant::now();
            let fields = || json!({ "message_id": format!("{:016x}", self.id), "displayed_text": gathered.text(), "is_final": is_final });
            self.conversation.tell(HookEvent::MessageDisplay, None, fields);
        }
    }
}

impl Gathered {
    pub fn new(is_guarded: bool) -> Self {
        Self { parts: Vec::new(), is_repeating: false, is_guarded }
    }

    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::text).collect()
    }

    pub fn reasoning(&self) -> String {
        let thoughts = self.parts.iter().filter_map(|part| match &part.kind {
            PartKind::Reasoning(text) => Some(text.as_str()),
            _ => None,
        });
        thoughts.collect()
    }

    /// Returns the last part, unless it is signed and so cannot grow.
    fn open_part(&mut self) -> Option<&mut PartKind> {
        self.parts.last_mut().filter(|part| part.signature.is_none()).map(|part| &mut part.kind)
    }
}

pub async fn round_trip(
    connection: &ModelConnection,
    request: Request<'_>,
    gathered: &mut Gathered,
    conversation: &Conversation,
) -> Result<StopReason, ProviderError> {
    conversation.report_status().await;
    conversation.emit(Event::TurnStarted).await;
    let mut request_usage = conversation.meter.track(connection, UsageMeter::add);
    let reply = connection.provider.stream(request).await?;
    for notice in connection.learned.take_notices() {
        conversation.notify(Level::Warning, &notice).await;
    }
    // The server has loaded the model by now, so it can tell its window.
    let (stop, ()) =
        tokio::join!(gather(reply, gathered, &mut request_usage, conversation), connection.survey());
    stop
}

async fn gather(
    mut reply: Reply,
    gathered: &mut Gathered,
    request_usage: &mut RequestUsage<'_>,
    conversation: &Conversation,
) -> Result<StopReason, ProviderError> {
    let mut display = Display { conversation, id: fastrand::u64(..), told_at: Instant::now() };
    let mut in_text = RepetitionDetector::default();
    let mut in_reasoning = RepetitionDetector::default();
    while let Some(delta) = reply.try_next().await? {
        gathered.is_repeating = gathered.is_guarded
            && match &delta {
                Delta::Text(more) => in_text.read(more),
                Delta::Reasoning(more) => in_reasoning.read(more),
                _ => false,
            };
        if gathered.is_repeating {
            return Ok(StopReason::Complete);
        }
        match (delta, gathered.open_part()) {
            (Delta::Text(more), last) => {
                match last {
                    Some(PartKind::Text(text)) => text.push_str(&more),
                    _ => gathered.parts.push(PartKind::Text(more.clone()).into()),
                }
                conversation.emit(Event::Text(more)).await;
                display.update(gathered, false);
            }
            (Delta::Reasoning(more), last) => {
                match last {
                    Some(PartKind::Reasoning(text)) => text.push_str(&more),
                    _ => gathered.parts.push(PartKind::Reasoning(more.clone()).into()),
                }
                conversation.emit(Event::Reasoning(more)).await;
            }
            (Delta::TextWasReasoning, _) => {
                gathered.parts = vec![PartKind::Reasoning(gathered.text()).into()];
                conversation.emit(Event::TextWasReasoning).await;
            }
            (Delta::Part(mut part), _) => {
                let text = part.text().filter(|text| !text.is_empty()).map(str::to_owned);
                if let PartKind::Call(call) = &mut part.kind {
                    // The history gets the mended arguments, because servers refuse broken ones there.
                    if let Some(arguments) = tools::repaired_arguments(&call.arguments) {
                        call.arguments = arguments;
                    }
                    conversation.anticipate(&tools::real_call(call.clone()));
                }
                gathered.parts.push(part);
                if let Some(text) = text {
                    conversation.emit(Event::Text(text)).await;
                }
            }
            (Delta::Composing(bytes), _) => conversation.emit(Event::Composing(bytes)).await,
            (Delta::Usage(usage), _) => request_usage.usage = Some(usage),
            (Delta::Cost(cost), _) => request_usage.reported_cost = Some(cost),
            (Delta::Stop(reason), _) => {
                display.update(gathered, true);
                return Ok(reason);
            }
        }
    }
    Err(ProviderError::BrokenOff("it ended early".to_owned()))
}
