//! This module builds the body of a Gemini request. It sets no cache marks, because Gemini caches a repeated prefix
//! by itself.

use serde_json::{Value, json};

use super::UNSIGNED;
use crate::api::{Content, Message, Part, PartKind, ToolResult, ToolSpec};
use crate::config::{Model, Reasoning};
use crate::providers::Request;
use crate::providers::protocols::history::{History, arguments_of, name_of, text_of};
use crate::providers::protocols::{List, merge, object};

pub fn body(model: &Model, request: Request<'_>, history: &History<'_>) -> (Value, List) {
    let mut contents = List::new("contents");
    let mut last_reply: &[Part] = &[];
    let are_results =
        |one: &Message, next: &Message| matches!((one, next), (Message::Tool(_), Message::Tool(_)));
    for group in request.messages.chunk_by(are_results) {
        match &group[0] {
            Message::User(pieces) => contents.push(turn("user", pieces.iter().map(content).collect())),
            Message::Assistant(parts) => {
                last_reply = parts;
                contents.push(turn("model", reply(parts, history)));
            }
            // Results share one turn, which may hold nothing else.
            Message::Tool(_) => {
                let results = group.iter().filter_map(|message| match message {
                    Message::Tool(result) => Some(result),
                    _ => None,
                });
                contents.push(turn(
                    "user",
                    results.clone().map(|result| response(result, last_reply, history)).collect(),
                ));
                let images =
                    results.flat_map(|result| &result.content).filter(|piece| piece.image().is_some());
                let images: Vec<Value> = images.map(content).collect();
                if !images.is_empty() {
                    contents.push(turn("user", images));
                }
            }
        }
    }
    let thinking = model.reasoning.as_ref().map(|reasoning| match reasoning {
        Reasoning::Off => json!({ "thinkingBudget": 0 }),
        Reasoning::Effort(word) if model.family.takes_effort => {
            let level = if ["xhigh", "max"].contains(&word.as_str()) {
                "HIGH".to_owned()
            } else {
                word.to_uppercase()
            };
            json!({ "thinkingLevel": level, "includeThoughts": true })
        }
        _ => json!({ "thinkingBudget": reasoning.as_budget(), "includeThoughts": true }),
    });
    let thinking =
        thinking.or_else(|| model.family.reasons_unasked.then(|| json!({ "includeThoughts": true })));
    let declarations: Vec<Value> = request.tools.iter().map(tool).collect();
    let tools =
        (!declarations.is_empty()).then(|| vec![object([("functionDeclarations", declarations.into())])]);
    let fields = object([
        ("systemInstruction", json!({ "parts": [{ "text": request.system }] })),
        ("tools", tools.into()),
        (
            "generationConfig",
            object([
                ("maxOutputTokens", model.max_output_tokens.into()),
                ("thinkingConfig", thinking.into()),
            ]),
        ),
    ]);
    (fields, contents)
}

/// Declares a tool with `parametersJsonSchema`, because `parameters` would take only a subset of JSON Schema.
fn tool(spec: &ToolSpec) -> Value {
    json!({ "name": spec.name, "description": spec.description, "parametersJsonSchema": spec.parameters })
}

fn turn(role: &str, parts: Vec<Value>) -> Value {
    object([("role", role.into()), ("parts", parts.into())])
}

fn content(piece: &Content) -> Value {
    match piece {
        Content::Text(text) => json!({ "text": text }),
        Content::Image(image) => {
            json!({ "inlineData": { "mimeType": image.media_type, "data": image.base64 } })
        }
    }
}

fn reply(parts: &[Part], history: &History<'_>) -> Vec<Value> {
    let send = |part: &Part| {
        let signature = history.signature(part);
        let mut sent = match &part.kind {
            PartKind::Text(text) if signature.is_some() || !text.is_empty() => json!({ "text": text }),
            PartKind::Reasoning(text) if signature.is_some() => json!({ "text": text, "thought": true }),
            PartKind::Call(call) => object([(
                "functionCall",
                object([("name", name_of(call).into()), ("args", arguments_of(call))]),
            )]),
            _ => return None,
        };
        if let Some(fields) = signature {
            merge(&mut sent, fields);
        }
        Some(sent)
    };
    let mut sent: Vec<Value> = parts.iter().filter_map(send).collect();
    // Of calls made together, the first carries the signature.
    let first_call = sent.iter_mut().find(|part| part["functionCall"].is_object());
    if let Some(unsigned) = first_call.filter(|part| part["thoughtSignature"].is_null()) {
        unsigned["thoughtSignature"] = UNSIGNED.into();
    }
    sent
}

fn response(result: &ToolResult, last_reply: &[Part], history: &History<'_>) -> Value {
    let part = last_reply.iter().find(|part| part.call().is_some_and(|call| call.id == result.call_id));
    let own_id =
        part.and_then(|part| history.signature(part)).map(|fields| fields["functionCall"]["id"].clone());
    let response = object([
        ("name", part.and_then(Part::call).map(name_of).into()),
        ("id", own_id.into()),
        (
            "response",
            object([(if result.is_error { "error" } else { "output" }, text_of(&result.content).into())]),
        ),
    ]);
    object([("functionResponse", response)])
}
