use serde_json::json;

use super::*;

pub struct Anthropic;

impl Vendor for Anthropic {
    fn piece(&self, piece: &Piece, turn: &mut Turn) -> Vec<Value> {
        let (block, deltas) = match piece {
            Piece::Text(text) => {
                (json!({ "type": "text", "text": "" }), vec![json!({ "type": "text_delta", "text": text })])
            }
            Piece::Thought(text) => (
                json!({ "type": "thinking", "thinking": "", "signature": "" }),
                vec![
                    json!({ "type": "thinking_delta", "thinking": text }),
                    json!({ "type": "signature_delta", "signature": turn.sign() }),
                ],
            ),
            Piece::Call { name, arguments } => (
                json!({ "type": "tool_use", "id": turn.bind("toolu_"), "name": name, "input": {} }),
                vec![json!({ "type": "input_json_delta", "partial_json": arguments })],
            ),
        };
        let index = turn.index;
        let deltas = deltas
            .into_iter()
            .map(|delta| json!({ "type": "content_block_delta", "index": index, "delta": delta }));
        let start = json!({ "type": "content_block_start", "index": index, "content_block": block });
        [start, json!({ "type": "ping" })]
            .into_iter()
            .chain(deltas)
            .chain([json!({ "type": "content_block_stop", "index": index })])
            .collect()
    }

    fn end(&self, finish: &str) -> Vec<Value> {
        let usage = json!({ "input_tokens": 600, "cache_read_input_tokens": 400, "output_tokens": 50 });
        let delta = json!({ "stop_reason": if finish == "length" { "max_tokens" } else { "end_turn" } });
        vec![
            json!({ "type": "message_delta", "delta": delta, "usage": usage }),
            json!({ "type": "message_stop" }),
        ]
    }

    fn check(&self, request: &Value, headers: &str) -> Result<(), String> {
        let has_key = headers.contains("x-api-key: ") || headers.contains("authorization: bearer ");
        require(headers.contains("anthropic-version: 2023-06-01") && has_key, "a header is missing")?;
        // Vertex takes the model in the path, and the version in its place.
        let first = if headers.contains(":streamrawpredict") { "anthropic_version" } else { "model" };
        require(request[first].is_string(), format_args!("no {first}"))?;
        only_has(
            request,
            &[first, "stream", "max_tokens", "system", "tools", "messages", "thinking", "output_config"],
        )?;
        require(
            request["max_tokens"].as_u64() > request["thinking"]["budget_tokens"].as_u64(),
            "max_tokens is too low",
        )?;
        require(request.to_string().matches("\"cache_control\"").count() <= 4, "too many cache marks")?;
        list(&request["tools"])
            .iter()
            .try_for_each(|tool| check_tool(&tool["name"], &tool["input_schema"]))?;
        let mut open: Vec<&Value> = Vec::new();
        for (at, message) in list(&request["messages"]).iter().enumerate() {
            let blocks = list(&message["content"]);
            require(
                message["role"] == ["user", "assistant"][at % 2] && !blocks.is_empty(),
                format_args!("bad turn {message}"),
            )?;
            let results: Vec<&Value> = blocks.iter().map_while(|block| block.get("tool_use_id")).collect();
            require(results == std::mem::take(&mut open), format_args!("the wrong results in {message}"))?;
            for block in &blocks[results.len()..] {
                let is_valid = match block["type"].as_str().unwrap_or_default() {
                    "text" => block["text"].as_str().is_some_and(|text| !text.trim().is_empty()),
                    "thinking" => {
                        block["signature"].as_str().is_some_and(|signature| signature.starts_with("sig+"))
                    }
                    "tool_use" => {
                        is_plain_name(&block["id"])
                            && is_plain_name(&block["name"])
                            && block["input"].is_object()
                    }
                    kind => kind == "image",
                };
                require(is_valid, format_args!("bad block {block}"))?;
                open.extend(block.get("id"));
            }
        }
        require(open.is_empty(), format_args!("{open:?} have no result"))
    }
}
