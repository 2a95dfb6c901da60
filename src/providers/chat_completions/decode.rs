//! From streamed chunks to deltas. Servers differ in the details, so fields are read leniently.

use futures::{StreamExt, stream};
use serde_json::Value;

use crate::protocol::{StopReason, ToolCall, Usage};
use crate::providers::http::{self, Events};
use crate::providers::{Delta, ProviderError, Reply};

type Decoded = Result<Vec<Delta>, ProviderError>;

#[derive(Default)]
struct Decoder {
    /// With the `index` that each call's fragments carry.
    calls: Vec<(Option<u64>, ToolCall)>,
    stop: Option<StopReason>,
}

/// `scrub` makes a server's words fit to show.
pub fn reply(events: Events, scrub: impl Fn(&str) -> String + Send + 'static) -> Reply {
    let batches = stream::unfold(Some((events, Decoder::default())), async |state| {
        let (mut events, mut decoder) = state?;
        Some(match events.next().await {
            Some(Ok(data)) if data.trim() == "[DONE]" => (Ok(decoder.finish()), None),
            Some(Ok(data)) => (decoder.chunk(&data), Some((events, decoder))),
            Some(Err(error)) => (Err(error), None),
            None if decoder.stop.is_some() => (Ok(decoder.finish()), None),
            None => (Err(ProviderError::BrokenOff("the connection closed".to_owned())), None),
        })
    });
    let flatten = move |batch: Decoded| match batch {
        Ok(deltas) => stream::iter(deltas.into_iter().map(Ok).collect::<Vec<_>>()),
        Err(ProviderError::InStream(message)) => {
            stream::iter(vec![Err(ProviderError::InStream(scrub(&message)))])
        }
        Err(error) => stream::iter(vec![Err(error)]),
    };
    batches.flat_map(flatten).boxed()
}

impl Decoder {
    fn chunk(&mut self, data: &str) -> Decoded {
        if data.trim().is_empty() {
            return Ok(Vec::new());
        }
        let chunk: Value = serde_json::from_str(data)
            .map_err(|error| ProviderError::BrokenOff(format!("an event was not JSON: {error}")))?;
        if !chunk["error"].is_null() {
            return Err(ProviderError::InStream(
                http::error_message(&chunk).unwrap_or_else(|| chunk["error"].to_string()),
            ));
        }
        let choice = &chunk["choices"][0];
        let delta = &choice["delta"];

        let reasoning = ["reasoning_content", "reasoning", "reasoning_text"]
            .iter()
            .find_map(|field| filled(&delta[field]));
        let mut deltas: Vec<Delta> =
            reasoning.map(|text| Delta::Reasoning(text.to_owned())).into_iter().collect();
        content(&delta["content"], Delta::Text, &mut deltas);
        content(&delta["refusal"], Delta::Text, &mut deltas);
        for fragment in delta["tool_calls"].as_array().into_iter().flatten() {
            self.fragment(fragment);
        }
        // Some servers repeat the reason, and a later "stop" must not hide a cut.
        if let Some(reason) = filled(&choice["finish_reason"])
            .filter(|_| self.stop.is_none_or(|stop| stop == StopReason::Complete))
        {
            self.stop = Some(match reason {
                "length" | "model_length" => StopReason::Length,
                "content_filter" => StopReason::Filtered,
                _ => StopReason::Complete,
            });
        }
        if let Some(input_tokens) = chunk["usage"]["prompt_tokens"].as_u64() {
            deltas.push(Delta::Usage(Usage {
                input_tokens,
                output_tokens: chunk["usage"]["completion_tokens"].as_u64().unwrap_or(0),
            }));
        }
        Ok(deltas)
    }

    fn fragment(&mut self, fragment: &Value) {
        let (index, id, name) =
            (fragment["index"].as_u64(), filled(&fragment["id"]), filled(&fragment["function"]["name"]));
        let latest = self.calls.iter().rposition(|(known, _)| index.is_none() || *known == index);
        // Some servers give every call one index, and some give every fragment a new id.
        let continued = latest.filter(|&at| {
            let call = &self.calls[at].1;
            let is_other = id.map_or(index.is_none(), |id| id != call.id);
            !(is_other && name.is_some() && !call.name.is_empty())
        });
        let at = continued.unwrap_or_else(|| {
            self.calls
                .push((index, ToolCall { id: id.unwrap_or_default().to_owned(), ..ToolCall::default() }));
            self.calls.len() - 1
        });
        let call = &mut self.calls[at].1;
        if let Some(name) = name {
            name.clone_into(&mut call.name);
        }
        match &fragment["function"]["arguments"] {
            Value::Null => {}
            Value::String(text) => call.arguments.push_str(text),
            whole => call.arguments = whole.to_string(),
        }
    }

    fn finish(self) -> Vec<Delta> {
        self.calls
            .into_iter()
            .map(|(_, call)| Delta::Call(call))
            .chain([Delta::Stop(self.stop.unwrap_or_default())])
            .collect()
    }
}

fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// Content is a string, or a list of `text` and `thinking` parts.
fn content(value: &Value, kind: fn(String) -> Delta, deltas: &mut Vec<Delta>) {
    deltas.extend(filled(value).map(|text| kind(text.to_owned())));
    for part in value.as_array().into_iter().flatten() {
        content(&part["thinking"], Delta::Reasoning, deltas);
        content(&part["text"], kind, deltas);
    }
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use futures::TryStreamExt;
    use serde_json::json;

    use super::*;

    /// Fed one byte at a time, so that every boundary is a chunk boundary.
    fn decode(body: &str) -> Decoded {
        let bytes: Vec<_> = body.bytes().map(|byte| Ok(Bytes::from(vec![byte]))).collect();
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(reply(http::events(stream::iter(bytes)), str::to_owned).try_collect())
    }

    fn event(delta: Value, finish: Option<&str>) -> String {
        format!("data: {}\n\n", json!({ "choices": [{ "delta": delta, "finish_reason": finish }] }))
    }

    fn calls(fragments: Value) -> Vec<String> {
        let body: String = fragments
            .as_array()
            .unwrap()
            .iter()
            .map(|fragment| event(json!({ "tool_calls": [fragment] }), None))
            .collect();
        let call = |delta| {
            if let Delta::Call(call) = delta {
                Some(format!("{} {} {}", call.id, call.name, call.arguments))
            } else {
                None
            }
        };
        decode(&(body + "data: [DONE]")).unwrap().into_iter().filter_map(call).collect()
    }

    #[test]
    fn text_and_reasoning_survive_a_bom_comments_and_crlf() {
        let parts = json!([{ "type": "thinking", "thinking": [{ "text": "b" }] }, { "text": "μ😀" }]);
        let body = event(json!({ "reasoning": "a", "content": null }), None)
            + ": waiting\n\n"
            + &event(json!({ "content": parts }), Some("stop"));
        let expected = [
            Delta::Reasoning("a".into()),
            Delta::Reasoning("b".into()),
            Delta::Text("μ😀".into()),
            Delta::Stop(StopReason::Complete),
        ];
        assert_eq!(decode(&format!("\u{feff}{}", body.replace('\n', "\r\n"))).unwrap(), expected);
    }

    #[test]
    fn fragments_join_the_right_call() {
        let piece = |index: Value, id: &str, name: &str, arguments: Value| json!({ "index": index, "id": id, "function": { "name": name, "arguments": arguments } });
        let interleaved = [
            piece(json!(1), "a", "f", json!("{")),
            piece(json!(2), "b", "g", json!("[")),
            piece(json!(1), "", "", json!("}")),
        ];
        assert_eq!(calls(json!(interleaved)), ["a f {}", "b g ["]);
        let one_index =
            [piece(json!(0), "a", "f", json!({ "x": 1 })), piece(json!(0), "b", "g", json!("{}"))];
        assert_eq!(calls(json!(one_index)), ["a f {\"x\":1}", "b g {}"]);
        let fresh_ids = [piece(json!(0), "a", "f", json!("{")), piece(json!(0), "b", "", json!("}"))];
        assert_eq!(calls(json!(fresh_ids)), ["a f {}"]);
        let bare = [piece(Value::Null, "", "f", json!("{}")), piece(Value::Null, "", "g", json!("{}"))];
        assert_eq!(calls(json!(bare)), [" f {}", " g {}"]);
    }

    #[test]
    fn a_cut_stays_a_cut() {
        let body = event(json!({}), Some("length")) + &event(json!({}), Some("stop"));
        assert_eq!(decode(&body).unwrap(), [Delta::Stop(StopReason::Length)]);
    }

    #[test]
    fn an_early_end_or_a_late_error_fails_the_reply() {
        assert!(matches!(decode(&event(json!({ "content": "a" }), None)), Err(ProviderError::BrokenOff(_))));
        let late = event(json!({}), Some("stop")) + "data: {\"error\":{\"message\":\"overloaded\"}}\n\n";
        assert_eq!(decode(&late), Err(ProviderError::InStream("overloaded".into())));
    }
}
