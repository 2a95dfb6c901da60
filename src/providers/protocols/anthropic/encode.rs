//! This module builds the body of a request in Anthropic's Messages protocol.

use serde_json::{Value, json};

use super::is_on_vertex;
use crate::api::{Content, Message, Part, PartKind, ToolSpec};
use crate::config::{Model, Reasoning};
use crate::providers::Request;
use crate::providers::protocols::history::{History, arguments_of, name_of};
use crate::providers::protocols::{List, object};

/// The protocol demands a limit, and every current Claude model allows this one.
const MAX_TOKENS: u64 = 32_000;
const LEAST_BUDGET: u64 = 1_024;

pub fn body(model: &Model, request: Request<'_>, history: &History<'_>) -> (Value, List) {
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in request.messages {
        let (role, blocks) = match message {
            Message::User(pieces) => ("user", content(pieces)),
            Message::Assistant(parts) => {
                ("assistant", parts.iter().filter_map(|part| block(part, history)).collect())
            }
            Message::Tool(result) => {
                let block = object([
                    ("type", "tool_result".into()),
                    ("tool_use_id", history.call_id(&result.call_id).into()),
                    ("is_error", result.is_error.then_some(true).into()),
                    ("content", Some(content(&result.content)).filter(|blocks| !blocks.is_empty()).into()),
                ]);
                ("user", vec![block])
            }
        };
        match turns.last_mut() {
            Some((last, earlier)) if *last == role => earlier.extend(blocks),
            _ => turns.push((role, blocks)),
        }
    }

    // The cache mark before the last is where the previous request ended, however many blocks came since.
    let mut system = Vec::from_iter(text(request.system));
    let ends = turns.iter_mut().rev().filter(|(role, _)| *role == "user").take(2).map(|(_, blocks)| blocks);
    for last in ends.chain([&mut system]).filter_map(|blocks| blocks.last_mut()) {
        last["cache_control"] = json!({ "type": "ephemeral" });
    }

    let mut max_tokens = model.max_output_tokens.unwrap_or(MAX_TOKENS.min(model.window.div_ceil(4)));
    let family = model.family;
    let adaptive = object([
        ("type", "adaptive".into()),
        ("display", family.hides_reasoning.then_some("summarized").into()),
    ]);
    let (thinking, output_config) = match &model.reasoning {
        None if family.reasons_unasked => (adaptive, Value::Null),
        // Older Claude models do not think unless asked, but other models behind this protocol do.
        Some(Reasoning::Off) if model.id.contains("claude") && !family.reasons_unasked => {
            (Value::Null, Value::Null)
        }
        Some(Reasoning::Off) => (json!({ "type": "disabled" }), Value::Null),
        Some(Reasoning::Effort(word)) if family.takes_effort => {
            (adaptive, json!({ "effort": if word == "minimal" { "low" } else { word } }))
        }
        Some(reasoning) if !continues_without_thinking(&turns) => {
            let room = model.max_output_tokens.map_or(u64::MAX, |limit| limit.saturating_sub(LEAST_BUDGET));
            let budget = reasoning.as_budget().min(room).max(LEAST_BUDGET);
            max_tokens = max_tokens.max(budget.saturating_add(LEAST_BUDGET));
            (json!({ "type": "enabled", "budget_tokens": budget }), Value::Null)
        }
        _ => (Value::Null, Value::Null),
    };
    let turn =
        |(role, blocks): (&str, Vec<Value>)| object([("role", role.into()), ("content", blocks.into())]);
    let fields = object([
        ("model", (!is_on_vertex(model)).then_some(model.id.as_str()).into()),
        ("anthropic_version", is_on_vertex(model).then_some("vertex-2023-10-16").into()),
        ("stream", true.into()),
        ("max_tokens", max_tokens.into()),
        ("thinking", thinking),
        ("output_config", output_config),
        (
            "tools",
            (!request.tools.is_empty()).then(|| request.tools.iter().map(tool).collect::<Value>()).into(),
        ),
        ("system", (!system.is_empty()).then_some(system).into()),
    ]);
    let mut messages = List::new("messages");
    messages.extend(turns.into_iter().map(turn));
    (fields, messages)
}

/// Returns whether the current series of calls began without thinking, as another model's does. A thinking budget is
/// accepted only if the series began with thinking.
fn continues_without_thinking(turns: &[(&str, Vec<Value>)]) -> bool {
    let starts_with = |blocks: &[Value], end: &str| {
        blocks.first().and_then(|block| block["type"].as_str()).is_some_and(|kind| kind.ends_with(end))
    };
    let series = turns
        .iter()
        .rev()
        .take_while(|(role, blocks)| *role == "assistant" || starts_with(blocks, "tool_result"));
    series.last().is_some_and(|(_, first_reply)| !starts_with(first_reply, "thinking"))
}

fn tool(spec: &ToolSpec) -> Value {
    json!({ "name": spec.name, "description": spec.description, "input_schema": spec.parameters })
}

/// Returns a text block, or `None` for blank text, because the server refuses a blank block.
fn text(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({ "type": "text", "text": text }))
}

fn content(pieces: &[Content]) -> Vec<Value> {
    let block = |piece: &Content| match piece {
        Content::Text(words) => text(words),
        Content::Image(image) => Some(json!({
            "type": "image",
            "source": { "type": "base64", "media_type": image.media_type, "data": image.base64 },
        })),
    };
    pieces.iter().filter_map(block).collect()
}

fn block(part: &Part, history: &History<'_>) -> Option<Value> {
    match &part.kind {
        PartKind::Text(words) => text(words),
        PartKind::Reasoning(_) => history.signature(part).cloned(),
        PartKind::Call(call) => Some(object([
            ("type", "tool_use".into()),
            ("id", history.call_id(&call.id).into()),
            ("name", name_of(call).into()),
            ("input", arguments_of(call)),
        ])),
    }
}
