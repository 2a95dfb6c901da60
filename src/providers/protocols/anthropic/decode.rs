//! This module decodes Anthropic's stream events into deltas.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::api::{PartKind, StopReason, ToolCall, Usage};
use crate::providers::protocols::reading::{Output, Reader, call, filled, number};
use crate::providers::{Delta, ProviderError};

#[derive(Default)]
pub struct Decoder {
    open_blocks: BTreeMap<u64, Block>,
    /// The usage as the server counts it, in which the input leaves out what was cached.
    counts: Usage,
}

enum Block {
    Thinking {
        thinking: String,
        signature: String,
    },
    /// A tool call, and the text of the arguments that have come in pieces so far.
    Call(ToolCall, String),
}

impl Reader for Decoder {
    fn read(&mut self, event: &Value, output: &mut Output) -> Result<(), ProviderError> {
        let index = number(&event["index"]);
        let delta = &event["delta"];
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => self.count(&event["message"]["usage"], output),
            "content_block_start" => self.open(index, &event["content_block"], output),
            "content_block_delta" => {
                output.text(&delta["text"]);
                output.reasoning(&delta["thinking"]);
                output.composing(&delta["partial_json"]);
                match self.open_blocks.get_mut(&index) {
                    Some(Block::Thinking { thinking, signature }) => {
                        thinking.extend(filled(&delta["thinking"]));
                        signature.extend(filled(&delta["signature"]));
                    }
                    Some(Block::Call(_, arguments)) => arguments.extend(filled(&delta["partial_json"])),
                    None => {}
                }
            }
            "content_block_stop" => {
                if let Some(block) = self.open_blocks.remove(&index) {
                    block.close(output);
                }
            }
            "message_delta" => {
                self.count(&event["usage"], output);
                match filled(&delta["stop_reason"]) {
                    None => {}
                    Some("max_tokens" | "model_context_window_exceeded") => output.stop(StopReason::Length),
                    Some("refusal") => {
                        let details = &delta["stop_details"];
                        let reason = filled(&details["explanation"]).or(filled(&details["category"]));
                        output.decline(reason.unwrap_or("the model refused"));
                    }
                    Some(_) => output.stop(StopReason::Complete),
                }
            }
            "message_stop" => output.is_complete = true,
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, output: &mut Output) {
        for block in std::mem::take(&mut self.open_blocks).into_values() {
            block.close(output);
        }
    }
}

impl Decoder {
    fn open(&mut self, index: u64, start: &Value, output: &mut Output) {
        let text = |field: &str| start[field].as_str().unwrap_or_default().to_owned();
        let block = match start["type"].as_str().unwrap_or_default() {
            "thinking" => {
                output.push(Delta::Reasoning(text("thinking")));
                Block::Thinking { thinking: text("thinking"), signature: text("signature") }
            }
            "tool_use" => Block::Call(call(&start["id"], &start["name"], &start["input"]), String::new()),
            "redacted_thinking" => {
                return output.signed(PartKind::Reasoning(String::new()), Some(start.clone()));
            }
            _ => return output.text(&start["text"]),
        };
        if let Some(unclosed) = self.open_blocks.insert(index, block) {
            unclosed.close(output);
        }
    }

    /// Updates the usage. Each event's counts are totals so far, and an event may leave some out.
    fn count(&mut self, stated: &Value, output: &mut Output) {
        if !stated.is_object() {
            return;
        }
        let counts = &mut self.counts;
        for (count, field) in [
            (&mut counts.input_tokens, "input_tokens"),
            (&mut counts.output_tokens, "output_tokens"),
            (&mut counts.cache_read_tokens, "cache_read_input_tokens"),
            (&mut counts.cache_write_tokens, "cache_creation_input_tokens"),
        ] {
            *count = stated[field].as_u64().unwrap_or(*count);
        }
        let cached = counts.cache_read_tokens.saturating_add(counts.cache_write_tokens);
        output.push(Delta::Usage(Usage {
            input_tokens: counts.input_tokens.saturating_add(cached),
            ..*counts
        }));
    }
}

impl Block {
    fn close(self, output: &mut Output) {
        match self {
            // Anthropic refuses thinking that was cut off before its signature.
            Self::Thinking { signature, .. } if signature.is_empty() => {}
            Self::Thinking { thinking, signature } => {
                let block = json!({ "type": "thinking", "thinking": thinking, "signature": signature });
                output.signed(PartKind::Reasoning(String::new()), Some(block));
            }
            Self::Call(call, arguments) if arguments.is_empty() => output.push(call),
            Self::Call(call, arguments) => output.push(ToolCall { arguments, ..call }),
        }
    }
}
