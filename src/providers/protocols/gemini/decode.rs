//! This module decodes Gemini's chunks into deltas.

use serde_json::{Value, json};

use crate::api::{PartKind, StopReason, Usage};
use crate::providers::protocols::reading::{Output, Reader, call, filled, items, number};
use crate::providers::{Delta, ProviderError};

/// These finish reasons mean that the server could not parse the model's call. Another sample is usually fine.
const BAD_SAMPLES: &[&str] =
    &["MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS"];

#[derive(Default)]
pub struct Decoder;

impl Reader for Decoder {
    fn read(&mut self, chunk: &Value, output: &mut Output) -> Result<(), ProviderError> {
        if let Some(reason) = filled(&chunk["promptFeedback"]["blockReason"]) {
            output.decline(&format!("its filter blocked the prompt ({reason})"));
        }
        let candidate = &chunk["candidates"][0];
        let counts = &chunk["usageMetadata"];
        for part in items(&candidate["content"]["parts"]) {
            read_part(part, output);
        }
        if let Some(input_tokens) = counts["promptTokenCount"].as_u64() {
            output.push(Delta::Usage(Usage {
                input_tokens,
                output_tokens: number(&counts["candidatesTokenCount"])
                    .saturating_add(number(&counts["thoughtsTokenCount"])),
                cache_read_tokens: number(&counts["cachedContentTokenCount"]),
                cache_write_tokens: 0,
            }));
        }
        match filled(&candidate["finishReason"]) {
            None | Some("FINISH_REASON_UNSPECIFIED") => {}
            Some("STOP") => output.stop(StopReason::Complete),
            Some("MAX_TOKENS" | "CONTINUATION") => output.stop(StopReason::Length),
            Some(reason) if BAD_SAMPLES.contains(&reason) => {
                return Err(ProviderError::BrokenOff(format!("the server ended it with `{reason}`")));
            }
            Some(reason) => {
                let message = filled(&candidate["finishMessage"]).unwrap_or("its filter stopped the reply");
                output.decline(&format!("{message} ({reason})"));
            }
        }
        Ok(())
    }
}

fn read_part(part: &Value, output: &mut Output) {
    let made = &part["functionCall"];
    let is_thought = part["thought"] == true;
    let mut fields =
        filled(&part["thoughtSignature"]).map(|signature| json!({ "thoughtSignature": signature }));
    if made.is_object() {
        if let Some(id) = filled(&made["id"]) {
            fields.get_or_insert_default()["functionCall"] = json!({ "id": id });
        }
        return output.signed(PartKind::Call(call(&made["id"], &made["name"], &made["args"])), fields);
    }
    // A signed part must not be merged with its neighbours.
    let text = part["text"].as_str().unwrap_or_default().to_owned();
    match (fields.is_some(), is_thought) {
        (true, true) => output.signed(PartKind::Reasoning(text), fields),
        (true, false) => output.signed(PartKind::Text(text), fields),
        (false, true) => output.reasoning(&part["text"]),
        (false, false) => output.text(&part["text"]),
    }
}
