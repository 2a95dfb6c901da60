//! These test helpers decode a body as if a server had sent it.

use bytes::Bytes;
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::text::Filter;
use super::{Delta, ProviderError, http, protocols};
use crate::api::{Part, PartKind, StopReason, ToolSpec, Usage};
use crate::config::Model;
use crate::sys::Secrets;

/// A reply, with neighbouring pieces joined.
#[derive(Debug, Default, PartialEq)]
pub struct Heard {
    pub text: String,
    pub reasoning: String,
    pub parts: Vec<Part>,
    pub usage: Option<Usage>,
    pub end: Option<Result<StopReason, ProviderError>>,
}

pub fn tools() -> Vec<ToolSpec> {
    let properties = json!({
        "text": { "type": "string" },
        "count": { "type": "integer" },
        "all": { "type": "boolean" },
        "list": { "type": "array" },
        "kind": { "type": ["string", "null"], "const": "x" },
    });
    vec![ToolSpec {
        name: "f",
        description: "",
        parameters: json!({ "type": "object", "properties": properties }),
    }]
}

pub fn model(protocol: &str) -> Model {
    Model::described(&json!({ "protocol": protocol }))
}

/// Returns an event stream in which each event is one `data` line.
pub fn framed(events: impl IntoIterator<Item = Value>) -> String {
    events.into_iter().map(|event| format!("data: {event}\n\n")).collect()
}

/// Decodes the body one byte at a time, so that every possible chunk boundary is tested.
pub fn hear(model: &Model, body: &str) -> Heard {
    hear_chunks(model, body.as_bytes().chunks(1))
}

pub fn hear_chunks<'a>(model: &Model, chunks: impl IntoIterator<Item = &'a [u8]>) -> Heard {
    let chunks: Vec<_> = chunks.into_iter().map(|chunk| Ok(Bytes::copy_from_slice(chunk))).collect();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let events = http::events(stream::iter(chunks), model);
    let reply = protocols::decode(events, model.clone().into(), &tools(), Secrets::default());
    runtime.block_on(reply.collect::<Vec<_>>()).into_iter().collect()
}

/// Passes the deltas through the filter that finds calls and reasoning in text.
pub fn filtered(deltas: impl IntoIterator<Item = Delta>) -> Heard {
    let mut filter = Filter::new(&tools(), &model("chat-completions"));
    let all = deltas.into_iter().chain([Delta::Stop(StopReason::Complete)]);
    all.flat_map(|delta| filter.pass(delta)).map(Ok).collect()
}

impl FromIterator<Result<Delta, ProviderError>> for Heard {
    fn from_iter<I: IntoIterator<Item = Result<Delta, ProviderError>>>(deltas: I) -> Self {
        let mut heard = Self::default();
        for delta in deltas {
            assert_eq!(heard.end, None, "{delta:?} came after the end");
            match delta {
                Ok(Delta::Text(more)) => heard.text += &more,
                Ok(Delta::Reasoning(more)) => heard.reasoning += &more,
                Ok(Delta::TextWasReasoning) => heard.reasoning = std::mem::take(&mut heard.text),
                Ok(Delta::Part(part)) => {
                    heard.text.extend(part.text());
                    heard.parts.push(part);
                }
                Ok(Delta::Usage(usage)) => heard.usage = Some(usage),
                Ok(Delta::Cost(_)) => {}
                Ok(Delta::Stop(reason)) => heard.end = Some(Ok(reason)),
                Ok(Delta::Composing(_)) => {}
                Err(error) => heard.end = Some(Err(error)),
            }
        }
        heard
    }
}

impl Heard {
    /// Returns each call as `id name {}`, or as `id name refused` if it must not run.
    pub fn calls(&self) -> Vec<String> {
        let line = |part: &Part| {
            let call = part.call()?;
            let arguments = if call.fault.is_some() { "refused" } else { &call.arguments };
            Some(format!("{} {} {arguments}", call.id, call.name).trim().to_owned())
        };
        self.parts.iter().filter_map(line).collect()
    }

    /// Returns the reply's parts as the agent would keep them in the history.
    pub fn into_parts(self) -> Vec<Part> {
        let (thoughts, rest): (Vec<Part>, Vec<Part>) =
            self.parts.into_iter().partition(|part| matches!(part.kind, PartKind::Reasoning(_)));
        thoughts.into_iter().chain([PartKind::Text(self.text).into()]).chain(rest).collect()
    }
}
