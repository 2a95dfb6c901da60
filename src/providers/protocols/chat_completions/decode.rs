//! This module decodes Chat Completions chunks into deltas.

use serde_json::{Map, Value, json};

use crate::api::{PartKind, StopReason, ToolCall, Usage};
use crate::providers::protocols::reading::{Output, Reader, argument_text, cost, filled, items, number};
use crate::providers::{Delta, ProviderError};

const REASONING_FIELDS: &[&str] = &["reasoning_content", "reasoning", "reasoning_text"];
/// The fields of OpenRouter's `reasoning_details` that arrive in pieces.
const GROWING_FIELDS: &[&str] = &["text", "summary"];

#[derive(Default)]
pub struct Decoder {
    calls: Vec<Pending>,
    /// The name of the field that the reasoning came in, and its text so far.
    reasoning: Option<(&'static str, String)>,
    details: Vec<Map<String, Value>>,
}

#[derive(Default)]
struct Pending {
    index: Option<u64>,
    call: ToolCall,
    /// Gemini's compatible endpoint puts its signature in this field.
    extra_content: Option<Value>,
}

impl Reader for Decoder {
    fn read(&mut self, chunk: &Value, output: &mut Output) -> Result<(), ProviderError> {
        let choice = &chunk["choices"][0];
        let delta = &choice["delta"];
        if let Some((field, more)) =
            REASONING_FIELDS.iter().find_map(|&field| Some((field, filled(&delta[field])?)))
        {
            self.reasoning.get_or_insert((field, String::new())).1.push_str(more);
            output.reasoning(&delta[field]);
        }
        for piece in items(&delta["reasoning_details"]).iter().filter_map(Value::as_object) {
            self.add_reasoning_detail(piece);
        }
        output.text(&delta["content"]);
        for part in items(&delta["content"]) {
            output.reasoning(&part["thinking"]);
            for thought in items(&part["thinking"]) {
                output.reasoning(&thought["text"]);
            }
            output.text(&part["text"]);
        }
        if let Some(words) = filled(&delta["refusal"]) {
            output.decline(words);
        }
        for fragment in items(&delta["tool_calls"]) {
            output.composing(&fragment["function"]["arguments"]);
            self.add_call_fragment(fragment);
        }
        if let Some(usage) = [&chunk["usage"], &chunk["x_groq"]["usage"]].into_iter().find_map(usage) {
            output.push(usage);
        }

        if let Some(cost) = cost(&chunk["usage"]) {
            output.push(Delta::Cost(cost));
        }

        match filled(&choice["finish_reason"]) {
            None => {}
            Some("length" | "model_length") => output.stop(StopReason::Length),
            Some("content_filter" | "refusal" | "sensitive") => output.note_filtered(),
            Some(reason @ ("error" | "abort" | "insufficient_system_resource")) => {
                return Err(ProviderError::BrokenOff(format!("the server ended it with `{reason}`")));
            }
            Some(_) => output.stop(StopReason::Complete),
        }
        Ok(())
    }

    fn finish(&mut self, output: &mut Output) {
        let fields = match self.reasoning.take() {
            _ if !self.details.is_empty() => Some(json!({ "reasoning_details": self.details })),
            reasoning => reasoning.map(|(field, text)| json!({ field: text })),
        };
        if fields.is_some() {
            output.signed(PartKind::Reasoning(String::new()), fields);
        }
        for Pending { call, extra_content, .. } in self.calls.drain(..) {
            output.signed(PartKind::Call(call), extra_content.map(|extra| json!({ "extra_content": extra })));
        }
    }
}

impl Decoder {
    fn add_call_fragment(&mut self, fragment: &Value) {
        let index = fragment["index"].as_u64();
        let id = filled(&fragment["id"]);
        let name = filled(&fragment["function"]["name"]);
        let arguments = &fragment["function"]["arguments"];
        let same_id =
            self.calls.iter().rposition(|known| known.index == index && Some(&*known.call.id) == id);
        let latest =
            same_id.or_else(|| self.calls.iter().rposition(|known| index.is_none() || known.index == index));
        let is_repeat = same_id.is_some_and(|at| {
            let known = &self.calls[at].call;
            name.is_some() && is_whole(known) && known.arguments == argument_text(arguments)
        });
        if is_repeat {
            return;
        }
        // Some servers give every call one index, or one id or none, and some give every fragment a new id.
        let continued = latest.filter(|&at| {
            let call = &self.calls[at].call;
            // An empty object under the same id only held the place of the arguments.
            let was_placeholder = same_id.is_some() && call.arguments.trim() == "{}";
            let starts_again = || {
                argument_text(arguments).trim_start().starts_with('{') && is_whole(call) && !was_placeholder
            };
            let is_other = |name| name != call.name || id.is_some_and(|id| id != call.id) || starts_again();
            call.name.is_empty() || !name.is_some_and(is_other)
        });
        let at = continued.unwrap_or_else(|| {
            self.calls.push(Pending { index, ..Pending::default() });
            self.calls.len() - 1
        });
        let Pending { call, extra_content, .. } = &mut self.calls[at];
        if call.id.is_empty() {
            id.unwrap_or_default().clone_into(&mut call.id);
        }
        if let Some(name) = name {
            name.clone_into(&mut call.name);
        }
        match arguments {
            Value::Null | Value::String(_) => call.arguments.push_str(arguments.as_str().unwrap_or_default()),
            whole => call.arguments = whole.to_string(),
        }
        if fragment["extra_content"].is_object() {
            *extra_content = Some(fragment["extra_content"].clone());
        }
    }

    /// Adds a piece of `reasoning_details`. A block's text comes in pieces, and its signature after them.
    fn add_reasoning_detail(&mut self, piece: &Map<String, Value>) {
        let is_same = |known: &&mut Map<String, Value>| {
            let is_closed = known.contains_key("data") || known.get("signature").and_then(filled).is_some();
            !is_closed && ["type", "index"].iter().all(|&field| known.get(field) == piece.get(field))
        };
        let Some(known) = self.details.last_mut().filter(is_same) else {
            return self.details.push(piece.clone());
        };
        for (field, value) in piece.iter().filter(|(_, value)| !value.is_null()) {
            match (known.get_mut(field), value) {
                (Some(Value::String(text)), Value::String(more))
                    if GROWING_FIELDS.contains(&field.as_str()) =>
                {
                    text.push_str(more);
                }
                _ => {
                    known.insert(field.clone(), value.clone());
                }
            }
        }
    }
}

fn is_whole(call: &ToolCall) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_ok()
}

fn usage(counts: &Value) -> Option<Delta> {
    let input_tokens = counts["prompt_tokens"].as_u64()?;
    let details = &counts["prompt_tokens_details"];
    Some(Delta::Usage(Usage {
        input_tokens,
        // xAI and Gemini count reasoning in the total alone.
        output_tokens: number(&counts["completion_tokens"])
            .max(number(&counts["total_tokens"]).saturating_sub(input_tokens)),
        cache_read_tokens: number(&details["cached_tokens"]).max(number(&counts["prompt_cache_hit_tokens"])),
        cache_write_tokens: number(&details["cache_write_tokens"])
            .max(number(&details["cache_creation_input_tokens"])),
    }))
}
