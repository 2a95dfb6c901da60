use serde_json::json;

use super::*;

pub struct Gemini;

/// What `parameters` refuses, unlike `parametersJsonSchema`.
const OUTSIDE_SUBSET: &[&str] =
    &["\"$schema\"", "\"additionalProperties\"", "\"const\"", "\"exclusiveMinimum\"", "\"type\":["];

impl Vendor for Gemini {
    fn piece(&self, piece: &Piece, turn: &mut Turn) -> Vec<Value> {
        let part = match piece {
            Piece::Text(text) => json!({ "text": text }),
            Piece::Thought(text) => {
                turn.sign();
                json!({ "text": text, "thought": true })
            }
            Piece::Call { name, arguments } => {
                let args: Value = serde_json::from_str(arguments).unwrap();
                json!({ "functionCall": { "name": name, "args": args }, "thoughtSignature": turn.pending.take() })
            }
        };
        vec![json!({ "candidates": [{ "content": { "role": "model", "parts": [part] } }] })]
    }

    fn end(&self, finish: &str) -> Vec<Value> {
        let usage = json!({
            "promptTokenCount": 1000, "cachedContentTokenCount": 400, "candidatesTokenCount": 20, "thoughtsTokenCount": 30,
        });
        let reason = if finish == "length" { "MAX_TOKENS" } else { "STOP" };
        vec![json!({ "candidates": [{ "finishReason": reason }], "usageMetadata": usage })]
    }

    fn check(&self, request: &Value, headers: &str) -> Result<(), String> {
        require(headers.contains("x-goog-api-key: ") || headers.contains("/publishers/"), "no key")?;
        only_has(request, &["contents", "systemInstruction", "tools", "generationConfig"])?;
        for tool in list(&request["tools"][0]["functionDeclarations"]) {
            let subset = tool["parameters"].to_string();
            require(
                OUTSIDE_SUBSET.iter().all(|keyword| !subset.contains(keyword)),
                format_args!("bad schema in {tool}"),
            )?;
            check_tool(&tool["name"], tool.get("parameters").unwrap_or(&tool["parametersJsonSchema"]))?;
        }
        let mut open: Vec<&Value> = Vec::new();
        for content in list(&request["contents"]) {
            let parts = list(&content["parts"]);
            let results: Vec<&Value> =
                parts.iter().filter_map(|part| part["functionResponse"].get("name")).collect();
            let is_pure = !parts.is_empty() && (results.is_empty() || results.len() == parts.len());
            require(is_pure && results == open, format_args!("the wrong parts in {content}"))?;
            let calls: Vec<&Value> =
                parts.iter().filter(|part| part["functionCall"]["args"].is_object()).collect();
            require(
                calls.first().is_none_or(|first| first["thoughtSignature"].is_string()),
                "an unsigned call",
            )?;
            open = calls.iter().map(|part| &part["functionCall"]["name"]).collect();
        }
        require(open.is_empty(), format_args!("{open:?} have no result"))
    }
}
