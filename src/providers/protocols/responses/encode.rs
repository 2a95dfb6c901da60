//! This module builds the body of a request in the Responses protocol.

use serde_json::{Value, json};

use crate::api::{Content, Message, Part, PartKind, ToolSpec};
use crate::config::{CHATGPT, Dialect, Model, Reasoning, digest};
use crate::providers::Request;
use crate::providers::protocols::history::{
    History, argument_text_of, data_url, has_image, name_of, text_of,
};
use crate::providers::protocols::{List, merge, object};

pub fn body(model: &Model, request: Request<'_>, history: &History<'_>) -> (Value, List) {
    let mut input = List::new("input");
    let mut tools = (!request.tools.is_empty()).then(|| request.tools.iter().map(tool).collect::<Value>());
    // A ChatGPT plan takes tools only as an item of the input, and takes no limit on output.
    let is_on_plan = *model.dialect == CHATGPT;
    if let Some(tools) = tools.take_if(|_| is_on_plan) {
        input.push(object([
            ("type", "additional_tools".into()),
            ("role", "developer".into()),
            ("tools", tools),
        ]));
    }
    for message in request.messages {
        match message {
            Message::User(pieces) => {
                input.push(object([
                    ("type", "message".into()),
                    ("role", "user".into()),
                    ("content", content(pieces)),
                ]));
            }
            Message::Assistant(parts) => input.extend(reply(parts, history)),
            Message::Tool(result) => {
                let pieces = &result.content;
                input.push(object([
                    ("type", "function_call_output".into()),
                    ("call_id", history.call_id(&result.call_id).into()),
                    ("output", if has_image(pieces) { content(pieces) } else { text_of(pieces).into() }),
                ]));
            }
        }
    }
    let effort = model.reasoning.as_ref().map(Reasoning::as_effort);
    let family = model.family;
    let reasons = family.takes_effort && !model.id.starts_with("chatgpt");
    let is_shown = family.hides_reasoning && effort.map_or(family.reasons_unasked, |effort| effort != "none");
    let reasoning = object([("effort", effort.into()), ("summary", is_shown.then_some("auto").into())]);
    // Requests with one key go to one cache. The instructions are the same throughout a project.
    let cache_key = Dialect::at(&model.base_url)
        .is_some_and(|dialect| dialect.name == "openai")
        .then(|| digest(request.system.as_bytes(), 12));
    let fields = object([
        ("model", model.id.as_str().into()),
        ("stream", true.into()),
        ("store", false.into()),
        ("include", reasons.then(|| json!(["reasoning.encrypted_content"])).into()),
        ("reasoning", (reasons && (effort.is_some() || is_shown)).then_some(reasoning).into()),
        ("max_output_tokens", model.max_output_tokens.filter(|_| !is_on_plan).into()),
        ("prompt_cache_key", cache_key.into()),
        ("instructions", request.system.into()),
        ("tools", tools.into()),
    ]);
    (fields, input)
}

/// Declares a tool with strict mode off. Strict mode, which is the default, would make every parameter required.
fn tool(spec: &ToolSpec) -> Value {
    json!({
        "type": "function",
        "name": spec.name,
        "description": spec.description,
        "parameters": spec.parameters,
        "strict": false,
    })
}

fn content(pieces: &[Content]) -> Value {
    let part = |piece: &Content| match piece {
        Content::Text(text) => json!({ "type": "input_text", "text": text }),
        Content::Image(image) => {
            json!({ "type": "input_image", "image_url": data_url(image), "detail": "auto" })
        }
    };
    pieces.iter().map(part).collect()
}

/// A reasoning item must come with the item that followed it, and an item's id with its reasoning.
fn reply(parts: &[Part], history: &History<'_>) -> Vec<Value> {
    let mut sent = Vec::new();
    let mut thoughts = Vec::new();
    let mut text = String::new();
    let mut has_reasoning = false;
    for (at, part) in parts.iter().enumerate() {
        let signature = history.signature(part);
        let mut item = match &part.kind {
            PartKind::Reasoning(_) => {
                if let Some(thought) = signature {
                    thoughts.push(thought.clone());
                }
                continue;
            }
            PartKind::Text(more) => {
                text.push_str(more);
                let goes_on = signature.is_none() && parts.get(at + 1).and_then(Part::text).is_some();
                if goes_on || text.trim().is_empty() {
                    continue;
                }
                let content =
                    json!([{ "type": "output_text", "text": std::mem::take(&mut text), "annotations": [] }]);
                object([("type", "message".into()), ("role", "assistant".into()), ("content", content)])
            }
            PartKind::Call(call) => json!({
                "type": "function_call",
                "call_id": history.call_id(&call.id),
                "name": name_of(call),
                "arguments": argument_text_of(call),
            }),
        };
        if let Some(fields) = signature {
            merge(&mut item, fields);
        }
        has_reasoning |= !thoughts.is_empty();
        if !has_reasoning {
            merge(&mut item, &json!({ "id": null }));
        }
        sent.append(&mut thoughts);
        sent.push(item);
    }
    sent
}
