use serde_json::json;

use super::*;

pub struct Responses;

impl Vendor for Responses {
    fn piece(&self, piece: &Piece, turn: &mut Turn) -> Vec<Value> {
        let id = format!("item_{}_{}", turn.name, turn.index);
        let (kind, delta, item) = match piece {
            Piece::Text(text) => {
                ("output_text", text, json!({ "type": "message", "id": id, "phase": "commentary" }))
            }
            Piece::Thought(text) => (
                "reasoning_summary_text",
                text,
                json!({ "type": "reasoning", "id": id, "summary": [], "encrypted_content": turn.sign() }),
            ),
            Piece::Call { name, arguments } => {
                // Longer than Chat Completions allows.
                let call_id = turn.bind(&"call_".repeat(8));
                let item = json!({ "type": "function_call", "id": id, "call_id": call_id, "name": name, "arguments": arguments });
                ("function_call_arguments", arguments, item)
            }
        };
        let mut added = item.clone();
        added["arguments"] = json!("");
        added["encrypted_content"] = json!("sig+provisional");
        vec![
            json!({ "type": "response.output_item.added", "item": added }),
            json!({ "type": format!("response.{kind}.delta"), "item_id": id, "delta": delta }),
            json!({ "type": "response.output_item.done", "item": item }),
        ]
    }

    fn end(&self, finish: &str) -> Vec<Value> {
        let usage = json!({ "input_tokens": 1000, "output_tokens": 50, "input_tokens_details": { "cached_tokens": 400 } });
        let kind = if finish == "length" { "response.incomplete" } else { "response.completed" };
        vec![json!({ "type": kind, "response": { "usage": usage } })]
    }

    fn check(&self, request: &Value, headers: &str) -> Result<(), String> {
        require(
            headers.contains("authorization: bearer ") && request["store"] == false,
            "no key, or stored",
        )?;
        for tool in list(&request["tools"]) {
            check_tool(&tool["name"], &tool["parameters"])?;
            require(tool["strict"] == false, "optional parameters in a strict tool")?;
        }
        let input = list(&request["input"]);
        let mut open = Vec::new();
        for (at, item) in input.iter().enumerate() {
            match item["type"].as_str().ok_or("no type")? {
                "reasoning" => {
                    let has_follower = input.get(at + 1).is_some_and(|next| next["id"].is_string());
                    require(
                        has_follower && item["encrypted_content"].is_string(),
                        format_args!("{item} stands alone"),
                    )?;
                }
                "function_call" => {
                    let is_valid = is_plain_name(&item["call_id"]) && is_plain_name(&item["name"]);
                    require(is_valid && is_json_object(&item["arguments"]), format_args!("bad call {item}"))?;
                    open.push(&item["call_id"]);
                }
                "function_call_output" => {
                    open.remove(
                        open.iter().position(|&id| *id == item["call_id"]).ok_or("a result with no call")?,
                    );
                }
                _ => {
                    let prefix = if item["role"] == "user" { "input_" } else { "output_" };
                    let fits =
                        |part: &Value| part["type"].as_str().is_some_and(|kind| kind.starts_with(prefix));
                    require(list(&item["content"]).iter().all(fits), format_args!("bad content in {item}"))?;
                }
            }
            let mut same_reply = input[..=at].iter().rev().take_while(|item| item["id"].is_string());
            require(
                item["id"].is_null() || same_reply.any(|item| item["type"] == "reasoning"),
                "an id without its reasoning",
            )?;
        }
        require(open.is_empty(), format_args!("{open:?} have no result"))
    }
}
