//! This module decodes the events of the Responses protocol into deltas.

use serde_json::{Value, json};

use crate::api::{PartKind, StopReason, ToolCall, Usage};
use crate::providers::protocols::object;
use crate::providers::protocols::reading::{Output, Reader, call, cost, filled, items, number};
use crate::providers::{Delta, ProviderError};

#[derive(Default)]
pub struct Decoder {
    /// Calls that have begun and are not done, each with its item's id.
    open_calls: Vec<(Value, ToolCall)>,
    /// Whether the current message's text has come in pieces.
    has_streamed_text: bool,
}

impl Reader for Decoder {
    fn read(&mut self, event: &Value, output: &mut Output) -> Result<(), ProviderError> {
        let item = &event["item"];
        match event["type"].as_str().and_then(|kind| kind.strip_prefix("response.")).unwrap_or_default() {
            "refusal.delta" => output.decline(event["delta"].as_str().unwrap_or_default()),
            "output_text.delta" => {
                self.has_streamed_text = true;
                output.text(&event["delta"]);
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => output.reasoning(&event["delta"]),
            "output_item.added" if item["type"] == "reasoning" => {
                output.push(Delta::Reasoning(String::new()))
            }
            "output_item.added" if item["type"] == "function_call" => {
                self.open_calls.push((item["id"].clone(), call_in(item)));
            }
            "function_call_arguments.delta" => {
                output.composing(&event["delta"]);
                // llama.cpp gives an item no id, and names its call instead.
                let id = &event["item_id"];
                let named = self.open_calls.iter().position(|(item, call)| item == id || *id == call.id);
                if let Some(at) = named.or(self.open_calls.len().checked_sub(1)) {
                    self.open_calls[at].1.arguments.push_str(event["delta"].as_str().unwrap_or_default());
                }
            }
            "output_item.done" => self.close(item, output),
            "completed" | "incomplete" => {
                end(&event["response"], event["type"] == "response.incomplete", output)
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, output: &mut Output) {
        for (_, call) in self.open_calls.drain(..) {
            output.push(call);
        }
    }
}

impl Decoder {
    fn close(&mut self, item: &Value, output: &mut Output) {
        match item["type"].as_str().unwrap_or_default() {
            // Without its encrypted content, an item names something that the server has not kept.
            "reasoning" if filled(&item["encrypted_content"]).is_some() => {
                output.signed(PartKind::Reasoning(String::new()), Some(item.clone()));
            }
            "message" => {
                if !std::mem::take(&mut self.has_streamed_text) {
                    for part in items(&item["content"]) {
                        output.text(&part["text"]);
                        if let Some(words) = filled(&part["refusal"]).filter(|_| !output.is_declined()) {
                            output.decline(words);
                        }
                    }
                }
                let fields = object([("id", item["id"].clone()), ("phase", item["phase"].clone())]);
                output.signed(PartKind::Text(String::new()), Some(fields));
            }
            "function_call" => {
                let mut call = call_in(item);
                if let Some(at) = self.open_calls.iter().position(|(_, open)| open.id == call.id) {
                    let streamed = self.open_calls.remove(at).1.arguments;
                    if call.arguments.is_empty() {
                        call.arguments = streamed;
                    }
                }
                output.signed(PartKind::Call(call), filled(&item["id"]).map(|id| json!({ "id": id })));
            }
            _ => {}
        }
    }
}

fn call_in(item: &Value) -> ToolCall {
    call(&item["call_id"], &item["name"], &item["arguments"])
}

fn end(response: &Value, is_cut: bool, output: &mut Output) {
    let counts = &response["usage"];
    if let Some(input_tokens) = counts["input_tokens"].as_u64() {
        output.push(Delta::Usage(Usage {
            input_tokens,
            output_tokens: number(&counts["output_tokens"]),
            cache_read_tokens: number(&counts["input_tokens_details"]["cached_tokens"]),
            cache_write_tokens: number(&counts["input_tokens_details"]["cache_write_tokens"]),
        }));
    }
    if let Some(cost) = cost(counts) {
        output.push(Delta::Cost(cost));
    }
    match response["incomplete_details"]["reason"].as_str() {
        Some("content_filter") => output.note_filtered(),
        _ if is_cut || response["status"] == "incomplete" => output.stop(StopReason::Length),
        _ => output.stop(StopReason::Complete),
    }
    output.is_complete = true;
}
