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

use self::history::History;
pub use self::history::has_image;
use self::list::List;
use self::reading::Reader;
use super::http::Events;
use super::{Reply, Request, text};
use crate::api::ToolSpec;
use crate::config::{Model, Protocol};
use crate::sys::Secrets;

pub fn url(model: &Model) -> Url {
    let base = model.api_path();
    let mut url = model.base_url.clone();
    match model.protocol {
        Protocol::ChatCompletions => url.set_path(&format!("{base}/chat/completions")),
        Protocol::Responses => url.set_path(&format!("{base}/responses")),
        Protocol::Anthropic => url.set_path(&format!("{}/v1/messages", base.trim_end_matches("/v1"))),
        Protocol::Gemini => gemini::complete_url(&mut url, base, &model.id),
    }
    url
}

pub fn encode(model: &Model, request: Request<'_>) -> Vec<u8> {
    let history = History::new(model);
    let (mut body, messages) = match model.protocol {
        Protocol::ChatCompletions => chat_completions::body(model, request, &history),
        Protocol::Responses => responses::body(model, request, &history),
        Protocol::Anthropic => anthropic::body(model, request, &history),
        Protocol::Gemini => gemini::body(model, request, &history),
    };
    if let Some(extra) = &model.extra_body {
        merge(&mut body, extra);
    }
    messages.finish(&body)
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
fn merge(body: &mut Value, extra: &Value) {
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
