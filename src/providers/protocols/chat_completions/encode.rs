//! This module builds the body of a Chat Completions request, in the server's dialect.

use serde_json::{Value, json};

use crate::api::{Content, Message, Part, PartKind, ToolCall, ToolSpec};
use crate::config::{Model, PassBack, Reasoning};
use crate::providers::Request;
use crate::providers::protocols::gemini::UNSIGNED;
use crate::providers::protocols::history::{
    History, argument_text_of, data_url, has_image, name_of, text_of,
};
use crate::providers::protocols::{List, merge, object};
use crate::providers::text::THOUGHT_FIELD;

const AFTER_RESULTS: &str = "I have the results.";
const BEFORE_IMAGES: &str = "The images from those results:";

pub fn body(model: &Model, request: Request<'_>, history: &History<'_>) -> (Value, List) {
    let dialect = model.dialect;
    let cache_marks =
        dialect.cache_marks_for.filter(|start| model.id.trim_start_matches('~').starts_with(start));
    let mut system = message_from("system", request.system.into());
    if cache_marks.is_some() {
        mark_for_cache(&mut system);
    }
    let mut messages = messages(system, model, request, history);
    let mut tools: Vec<Value> = request.tools.iter().map(tool).collect();
    if let Some(start) = cache_marks {
        if let Some(last) = &mut messages.last {
            mark_for_cache(last);
        }
        if let Some(last) = tools.last_mut().filter(|_| start.is_empty()) {
            last["cache_control"] = json!({ "type": "ephemeral" });
        }
    }
    let mut body = object([
        ("model", model.id.as_str().into()),
        ("stream", true.into()),
        ("stream_options", dialect.asks_for_usage.then(|| json!({ "include_usage": true })).into()),
        (dialect.output_limit_field, model.max_output_tokens.into()),
        ("tools", (!tools.is_empty()).then_some(tools).into()),
    ]);
    let reasoning = match &model.reasoning {
        None => return (body, messages),
        Some(Reasoning::Off) => dialect.reasoning.off.to_owned(),
        Some(Reasoning::Budget(tokens)) if !dialect.reasoning.budget.is_empty() => {
            dialect.reasoning.budget.replace('$', &tokens.to_string())
        }
        Some(effort) => dialect.reasoning.effort.replace('$', &json!(effort.as_effort()).to_string()),
    };
    if let Ok(fields) = &serde_json::from_str(&reasoning) {
        merge(&mut body, fields);
    }
    (body, messages)
}

fn tool(spec: &ToolSpec) -> Value {
    json!({
        "type": "function",
        "function": { "name": spec.name, "description": spec.description, "parameters": spec.parameters },
    })
}

fn messages(system: Value, model: &Model, request: Request<'_>, history: &History<'_>) -> List {
    let mut messages = List::new("messages");
    messages.push(system);
    // Only a user's message can hold images, and none can come between results.
    let mut for_user: Vec<Content> = Vec::new();
    for (at, message) in request.messages.iter().enumerate() {
        match message {
            Message::User(pieces) => for_user.extend_from_slice(pieces),
            Message::Assistant(parts) => messages.push(reply(model, parts, history)),
            Message::Tool(result) => {
                messages.push(object([
                    ("role", "tool".into()),
                    ("content", text_of(&result.content).into()),
                    ("tool_call_id", history.call_id(&result.call_id).into()),
                ]));
                if for_user.is_empty() && has_image(&result.content) {
                    for_user.push(Content::Text(BEFORE_IMAGES.to_owned()));
                }
                for_user.extend(result.content.iter().filter(|piece| piece.image().is_some()).cloned());
            }
        }
        if !for_user.is_empty() && matches!(request.messages.get(at + 1), None | Some(Message::Assistant(_)))
        {
            if model.dialect.needs_reply_after_results
                && messages.last.as_ref().is_some_and(|last| last["role"] == "tool")
            {
                messages.push(message_from("assistant", AFTER_RESULTS.into()));
            }
            messages.push(message_from("user", content(&std::mem::take(&mut for_user))));
        }
    }
    messages
}

fn message_from(role: &str, content: Value) -> Value {
    object([("role", role.into()), ("content", content)])
}

/// Encodes a message's content as a plain string wherever possible, because not every server takes a list.
fn content(pieces: &[Content]) -> Value {
    let part = |piece: &Content| match piece {
        Content::Text(text) => json!({ "type": "text", "text": text }),
        Content::Image(image) => json!({ "type": "image_url", "image_url": { "url": data_url(image) } }),
    };
    if has_image(pieces) { pieces.iter().map(part).collect() } else { text_of(pieces).into() }
}

fn reply(model: &Model, parts: &[Part], history: &History<'_>) -> Value {
    let text: String = parts.iter().filter_map(Part::text).collect();
    let mut message = message_from("assistant", text.as_str().into());
    let pass_back = model.dialect.reasoning_in_history;
    if pass_back == PassBack::Required {
        message["reasoning_content"] = "".into();
    }
    if pass_back != PassBack::Never {
        let thoughts = parts.iter().filter(|part| matches!(part.kind, PartKind::Reasoning(_)));
        for fields in thoughts.filter_map(|part| history.signature(part)) {
            match fields[THOUGHT_FIELD].as_str() {
                Some(thought) => message["content"] = format!("<think>{thought}</think>\n\n{text}").into(),
                None => merge(&mut message, fields),
            }
        }
    }
    let signed = parts.iter().filter_map(|part| Some((part.call()?, history.signature(part))));
    let mut calls: Vec<Value> = signed.map(|(made, fields)| call(made, fields, history)).collect();
    if let Some(first) = calls.first_mut() {
        if model.dialect.needs_signed_calls && first["extra_content"].is_null() {
            first["extra_content"] = json!({ "google": { "thought_signature": UNSIGNED } });
        }
        message["tool_calls"] = calls.into();
    }
    message
}

fn call(call: &ToolCall, signature: Option<&Value>, history: &History<'_>) -> Value {
    let mut sent = json!({
        "type": "function",
        "id": history.call_id(&call.id),
        "function": { "name": name_of(call), "arguments": argument_text_of(call) },
    });
    if let Some(fields) = signature {
        merge(&mut sent, fields);
    }
    sent
}

fn mark_for_cache(message: &mut Value) {
    let content = &mut message["content"];
    if content.is_string() {
        *content = vec![object([("type", "text".into()), ("text", content.take())])].into();
    }
    if let Some(last) = content.as_array_mut().and_then(|parts| parts.last_mut()) {
        last["cache_control"] = json!({ "type": "ephemeral" });
    }
}
