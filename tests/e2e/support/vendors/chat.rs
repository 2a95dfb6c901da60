//! Chat Completions. A model named `deepseek…` or `mistral…` has that vendor's rules too.

use std::collections::VecDeque;

use serde_json::json;

use super::*;

pub struct Chat;

fn chunk(delta: Value, finish: Option<&str>) -> Value {
    json!({ "choices": [{ "delta": delta, "finish_reason": finish }] })
}

impl Vendor for Chat {
    fn piece(&self, piece: &Piece, turn: &mut Turn) -> Vec<Value> {
        let delta = match piece {
            Piece::Text(text) => json!({ "content": text }),
            Piece::Thought(text) => json!({ "reasoning_content": format!("{text} {}", turn.sign()) }),
            Piece::Call { name, arguments } => {
                let function = json!({ "name": name, "arguments": arguments });
                // As Kimi's are: valid here, and in no other protocol.
                json!({ "tool_calls": [{ "index": turn.index, "id": turn.bind("functions.call:"), "function": function }] })
            }
        };
        vec![chunk(delta, None)]
    }

    fn end(&self, finish: &str) -> Vec<Value> {
        let usage = json!({ "prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": { "cached_tokens": 400 } });
        vec![chunk(json!({}), Some(finish)), json!({ "choices": [], "usage": usage }), json!("[DONE]")]
    }

    fn check(&self, request: &Value, _: &str) -> Result<(), String> {
        let model = request["model"].as_str().ok_or("no model")?;
        let is_mistral = model.starts_with("mistral");
        let is_deepseek = model.starts_with("deepseek");
        list(&request["tools"])
            .iter()
            .try_for_each(|tool| check_tool(&tool["function"]["name"], &tool["function"]["parameters"]))?;
        let mut open = VecDeque::new();
        let mut last_role = &Value::Null;
        for message in list(&request["messages"]) {
            let expected = open.pop_front();
            let role = &message["role"];
            require(
                expected == message.get("tool_call_id"),
                format_args!("expected the result of {expected:?} and got {message}"),
            )?;
            require(
                role == "user" || !message["content"].to_string().contains("image_url"),
                "an image outside a prompt",
            )?;
            if is_mistral {
                only_has(message, &["role", "content", "tool_calls", "tool_call_id"])?;
                require(!(last_role == "tool" && role == "user"), "a prompt straight after a result")?;
            }
            for call in list(&message["tool_calls"]) {
                let id = call["id"].as_str().ok_or("no id")?;
                let function = &call["function"];
                let is_short = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
                require(
                    if is_mistral { is_short } else { (1..=40).contains(&id.len()) },
                    format_args!("bad id {id}"),
                )?;
                require(
                    is_plain_name(&function["name"]) && is_json_object(&function["arguments"]),
                    format_args!("bad call {call}"),
                )?;
                require(
                    !is_deepseek || message["reasoning_content"].is_string(),
                    "reasoning_content is missing",
                )?;
                open.push_back(&call["id"]);
            }
            last_role = role;
        }
        require(open.is_empty(), format_args!("{open:?} have no result"))
    }
}
