//! This module does what reading a stream involves in every protocol. It handles the stream's end, its errors, and
//! calls or reasoning that arrive as text.

use std::sync::Arc;

use futures::{StreamExt, stream};
use serde_json::Value;

use crate::api::{Part, PartKind, Signature, StopReason, ToolCall};
use crate::config::Model;
use crate::providers::errors::ServerError;
use crate::providers::http::Events;
use crate::providers::{Delta, ProviderError, Reply, text};
use crate::sys::Secrets;
use crate::sys::json::{self, Surrogates};

/// One protocol's state while a reply arrives. Servers differ in the details, so fields are read leniently.
pub trait Reader: Send {
    /// Decodes one event, which the caller has checked is not an error.
    fn read(&mut self, event: &Value, output: &mut Output) -> Result<(), ProviderError>;

    /// Adds what had to wait for the end.
    fn finish(&mut self, _output: &mut Output) {}
}

pub struct Output {
    deltas: Vec<Delta>,
    signer: String,
    /// The reason why the reply ends, which is `None` until the server has given it.
    stop: Option<StopReason>,
    /// Why the model or its provider will not answer, if that is so. The text is empty if it gave no reason.
    refusal: Option<String>,
    /// Whether the protocol's last event has come.
    pub is_complete: bool,
}

impl Output {
    pub fn push(&mut self, delta: impl Into<Delta>) {
        self.deltas.push(delta.into());
    }

    pub fn text(&mut self, text: &Value) {
        if let Some(text) = filled(text) {
            self.deltas.push(Delta::Text(text.to_owned()));
        }
    }

    pub fn reasoning(&mut self, text: &Value) {
        if let Some(text) = filled(text) {
            self.deltas.push(Delta::Reasoning(text.to_owned()));
        }
    }

    /// Tells that a piece of a call's arguments has come.
    pub fn composing(&mut self, piece: &Value) {
        self.deltas.extend(filled(piece).map(|piece| Delta::Composing(piece.len())));
    }

    /// Adds a part, with data that goes back to this model alone.
    pub fn signed(&mut self, kind: PartKind, data: Option<Value>) {
        let signature = data.map(|data| Signature { provider: self.signer.clone(), data });
        self.deltas.push(Delta::Part(Part { kind, signature }));
    }

    /// Adds to the explanation of a refusal, which may come in pieces. The reply then ends as an error.
    pub fn decline(&mut self, words: &str) {
        self.refusal.get_or_insert_default().push_str(words);
    }

    pub fn note_filtered(&mut self) {
        self.decline("");
    }

    pub fn is_declined(&self) -> bool {
        self.refusal.is_some()
    }

    /// Records why the reply ends. Some servers repeat the reason, and a later "stop" must not hide that the reply
    /// was cut off.
    pub fn stop(&mut self, reason: StopReason) {
        if matches!(self.stop, None | Some(StopReason::Complete)) {
            self.stop = Some(reason);
        }
    }
}

pub fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

/// Returns the dollars that a router or xAI reports among the counts of tokens.
pub fn cost(counts: &Value) -> Option<f64> {
    let dollars = counts["cost"].as_f64().or_else(|| Some(counts["cost_in_usd_ticks"].as_f64()? / 1e10));
    dollars.filter(|&dollars| dollars >= 0.0)
}

/// Returns a call's arguments as text. They come as JSON text, or as the object itself.
pub fn argument_text(arguments: &Value) -> String {
    match arguments {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        whole => whole.to_string(),
    }
}

pub fn call(id: &Value, name: &Value, arguments: &Value) -> ToolCall {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    ToolCall { id: text(id), name: text(name), arguments: argument_text(arguments), fault: None }
}

struct Reading {
    events: Events,
    reader: Box<dyn Reader>,
    output: Output,
    filter: text::Filter,
    surrogates: Surrogates,
    model: Arc<Model>,
    secrets: Secrets,
}

pub fn reply(
    events: Events,
    reader: Box<dyn Reader>,
    filter: text::Filter,
    model: Arc<Model>,
    secrets: Secrets,
) -> Reply {
    let output =
        Output { deltas: Vec::new(), signer: model.signer(), stop: None, refusal: None, is_complete: false };
    let start =
        Some(Reading { events, reader, output, filter, surrogates: Surrogates::default(), model, secrets });
    let batches = stream::unfold(start, async |reading| {
        let mut reading = reading?;
        let outcome = reading.advance().await;
        let deltas = reading.output.deltas.drain(..).flat_map(|delta| reading.filter.pass(delta));
        let mut batch: Vec<Result<Delta, ProviderError>> = deltas.map(within_limit).map(Ok).collect();
        let has_more = outcome.is_ok() && !reading.output.is_complete;
        if let Err(error) = outcome {
            batch.push(Err(error));
        }
        Some((stream::iter(batch), has_more.then_some(reading)))
    });
    batches.flatten().boxed()
}

/// Takes out a call's arguments if they are too many to parse, as many later steps do.
fn within_limit(mut delta: Delta) -> Delta {
    if let Delta::Part(Part { kind: PartKind::Call(call), .. }) = &mut delta
        && let Err(error) = json::check_size(call.arguments.as_bytes())
    {
        call.fault = Some(format!("its JSON was not read, as {error}"));
        call.arguments = "{}".to_owned();
    }
    delta
}

impl Reading {
    async fn advance(&mut self) -> Result<(), ProviderError> {
        match self.events.next().await.transpose()? {
            Some(event) if event.data.trim() == "[DONE]" => self.output.is_complete = true,
            Some(event) => match self.parse(&event.data) {
                Ok(json) if event.is_error || ServerError::is_in(&json) => self.handle_error(json)?,
                Ok(json) => self.reader.read(&json, &mut self.output)?,
                Err(_) if event.is_error => self.handle_error(event.data.into())?,
                Err(error) => {
                    return Err(ProviderError::BrokenOff(format!("an event was not JSON: {error}")));
                }
            },
            None if self.output.stop.is_some() || self.output.is_declined() => self.output.is_complete = true,
            None => return Err(ProviderError::BrokenOff("the connection closed".to_owned())),
        }
        if self.output.is_complete {
            if let Some(words) = &self.output.refusal {
                let words = if words.is_empty() { "its content filter stopped the reply" } else { words };
                return Err(ProviderError::Declined(self.secrets.scrub_line(words.trim_end_matches('.'))));
            }
            self.reader.finish(&mut self.output);
            self.output.push(Delta::Stop(self.output.stop.unwrap_or_default()));
        }
        Ok(())
    }

    fn parse(&mut self, data: &str) -> serde_json::Result<Value> {
        json::parse(data).or_else(|_| json::parse(&self.surrogates.mend(data)))
    }

    fn handle_error(&mut self, body: Value) -> Result<(), ProviderError> {
        let server_error = ServerError::from_event(body);
        if !server_error.is_about_a_call() {
            return Err(server_error.explain(&self.model, &self.secrets));
        }
        let written = server_error.details()["failed_generation"].as_str().unwrap_or_default();
        let attempt: Value = serde_json::from_str(written).unwrap_or_default();
        let fault = Some(self.secrets.scrub(&server_error.message()));
        self.output.push(ToolCall { fault, ..call(&Value::Null, &attempt["name"], &attempt["arguments"]) });
        self.output.is_complete = true;
        Ok(())
    }
}
