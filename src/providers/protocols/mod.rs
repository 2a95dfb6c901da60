//! The four wire protocols. Each encodes a request, and decodes events into deltas. None does I/O.

mod anthropic;
mod chat_completions;
mod gemini;
mod history;
mod list;
mod reading;
mod responses;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde_json::Value;
use url::Url;

pub use self::gemini::api_root as gemini_root;
use self::history::History;
use self::list::List;
use self::reading::Reader;
use super::corrections::Corrections;
use super::http::Events;
use super::{Reply, Request, text};
use crate::api::{Signature, ToolSpec};
use crate::config::{Model, Protocol};
use crate::sys::Secrets;

pub fn url(model: &Model) -> Url {
    let base = model.api_path();
    let mut url = model.base_url.clone();
    match model.protocol {
        Protocol::ChatCompletions => url.set_path(&format!("{base}/chat/completions")),
        // Azure's older addresses, with a deployment in them, have only Chat Completions.
        Protocol::Responses if base.contains("/openai/deployments/") => {
            url.set_path(&format!("{}/v1/responses", base.split("/deployments/").next().unwrap_or(base)));
            url.set_query(None);
        }
        Protocol::Responses => url.set_path(&format!("{base}/responses")),
        Protocol::Anthropic => anthropic::complete_url(&mut url, model),
        Protocol::Gemini => gemini::complete_url(&mut url, base, &model.id),
    }
    url
}

pub fn encode(model: &Model, request: Request<'_>, corrections: &Corrections) -> Vec<u8> {
    let (mut body, messages) = body(model, request, corrections);
    if let Some(extra) = &model.extra_body {
        merge(&mut body, extra);
    }
    messages.finish(&body)
}

/// Returns the fields that emend itself puts in the request, without its messages.
pub fn fields(model: &Model, request: Request<'_>, corrections: &Corrections) -> Value {
    body(model, request, corrections).0
}

fn body(model: &Model, request: Request<'_>, corrections: &Corrections) -> (Value, List) {
    let history = History::new(model);
    let (mut body, messages) = match model.protocol {
        Protocol::ChatCompletions => chat_completions::body(model, request, &history),
        Protocol::Responses => responses::body(model, request, &history),
        Protocol::Anthropic => anthropic::body(model, request, &history),
        Protocol::Gemini => gemini::body(model, request, &history),
    };
    corrections.apply(&mut body);
    (body, messages)
}

/// Whether the signature is valid only after the very messages that came before it. Claude's are, on any server.
pub fn is_bound_to_history(signature: &Signature) -> bool {
    let is_claudes =
        |detail: &Value| detail["format"].as_str().is_some_and(|format| format.starts_with("anthropic"));
    let is_block = signature.data["type"].as_str().is_some_and(|kind| kind.ends_with("thinking"));
    (is_block && signature.provider.contains("claude"))
        || reading::items(&signature.data["reasoning_details"]).iter().any(is_claudes)
}

pub fn decode(events: Events, model: Arc<Model>, tools: &[ToolSpec], secrets: Secrets) -> Reply {
    let reader: Box<dyn Reader> = match model.protocol {
        Protocol::ChatCompletions => Box::<chat_completions::Decoder>::default(),
        Protocol::Responses => Box::<responses::Decoder>::default(),
        Protocol::Anthropic => Box::<anthropic::Decoder>::default(),
        Protocol::Gemini => Box::<gemini::Decoder>::default(),
    };
    let filter = text::Filter::new(tools, &model);
    reading::reply(events, reader, filter, model, secrets)
}

/// Merges `extra` into `body`. Objects are merged field by field, and `null` removes a field.
pub fn merge(body: &mut Value, extra: &Value) {
    let (Some(fields), Some(extras)) = (body.as_object_mut(), extra.as_object()) else {
        return body.clone_from(extra);
    };
    for (name, value) in extras {
        if value.is_null() {
            fields.shift_remove(name);
        } else {
            merge(fields.entry(name).or_insert(Value::Null), value);
        }
    }
}

/// Builds an object from the fields that are not null. `json!` would copy each of these large values once more.
fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
}
