//! The request body. It borrows the conversation, which is sent whole at every turn.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use crate::protocol::{Content, Message, Part, ToolCall, ToolSpec};
use crate::providers::Request;

#[derive(Serialize)]
pub struct Body<'a> {
    model: &'a str,
    stream: bool,
    stream_options: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    messages: Vec<WireMessage<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: Declaration<'a>,
}

#[derive(Serialize)]
struct Declaration<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "lowercase")]
enum WireMessage<'a> {
    System {
        content: &'a str,
    },
    User {
        content: WireContent<'a>,
    },
    Assistant {
        content: String,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Call<'a>>,
    },
    Tool {
        tool_call_id: &'a str,
        content: WireContent<'a>,
    },
}

#[derive(Serialize)]
#[serde(untagged)]
enum WireContent<'a> {
    Text(Cow<'a, str>),
    Parts(Vec<Value>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: &'a str,
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: &'a str,
}

pub fn body<'a>(model: &'a str, request: &Request<'a>) -> Body<'a> {
    let system = WireMessage::System { content: request.system };
    Body {
        model,
        stream: true,
        stream_options: json!({ "include_usage": true }),
        tools: request.tools.iter().map(tool).collect(),
        messages: [system].into_iter().chain(request.messages.iter().map(message)).collect(),
    }
}

fn tool(spec: &ToolSpec) -> Tool<'_> {
    Tool {
        function: Declaration {
            name: spec.name,
            description: spec.description,
            parameters: &spec.parameters,
        },
    }
}

fn message(message: &Message) -> WireMessage<'_> {
    match message {
        Message::User(pieces) => WireMessage::User { content: content(pieces) },
        Message::Assistant(parts) => WireMessage::Assistant {
            content: parts.iter().filter_map(Part::text).collect(),
            tool_calls: parts.iter().filter_map(Part::call).map(call).collect(),
        },
        Message::Tool(result) => {
            WireMessage::Tool { tool_call_id: &result.call_id, content: content(&result.content) }
        }
    }
}

/// A plain string wherever possible, because not every server takes a list.
fn content(pieces: &[Content]) -> WireContent<'_> {
    let texts: Option<Vec<&str>> = pieces
        .iter()
        .map(|piece| if let Content::Text(text) = piece { Some(text.as_str()) } else { None })
        .collect();
    match texts.as_deref() {
        Some([text]) => WireContent::Text((*text).into()),
        Some(texts) => WireContent::Text(texts.join("\n\n").into()),
        None => WireContent::Parts(pieces.iter().map(part).collect()),
    }
}

fn part(piece: &Content) -> Value {
    match piece {
        Content::Text(text) => json!({ "type": "text", "text": text }),
        Content::Image { media_type, base64 } => {
            json!({ "type": "image_url", "image_url": { "url": format!("data:{media_type};base64,{base64}") } })
        }
    }
}

fn call(call: &ToolCall) -> Call<'_> {
    // Servers refuse a history with broken arguments, which would end the conversation for good.
    let is_object = call.arguments.trim_start().starts_with('{')
        && serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_ok();
    Call {
        id: &call.id,
        function: Function { name: &call.name, arguments: if is_object { &call.arguments } else { "{}" } },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::PartKind;

    #[test]
    fn images_become_data_urls_and_broken_arguments_an_empty_object() {
        let image = Content::Image { media_type: "image/png".into(), base64: "AA==".into() };
        let cut = ToolCall { id: "1".into(), name: "edit".into(), arguments: "{\"file".into() };
        let reply = vec![PartKind::Reasoning("hm".into()).into(), PartKind::Call(cut).into()];
        let messages = [Message::User(vec![image]), Message::Assistant(reply)];
        let sent = serde_json::to_value(body("m", &Request { system: "s", tools: &[], messages: &messages }))
            .unwrap();
        assert_eq!(sent["messages"][1]["content"][0]["image_url"]["url"], "data:image/png;base64,AA==");
        let call =
            json!({ "type": "function", "id": "1", "function": { "name": "edit", "arguments": "{}" } });
        assert_eq!(sent["messages"][2], json!({ "role": "assistant", "content": "", "tool_calls": [call] }));
    }
}
