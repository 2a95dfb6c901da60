//! The quirks of streams that no recording shows.

use serde_json::{Value, json};

use crate::api::StopReason::{Complete, Length};
use crate::providers::ProviderError;
use crate::providers::testing::{Heard, framed, hear, model};

fn chunk(delta: Value, finish: Option<&str>) -> Value {
    json!({ "choices": [{ "delta": delta, "finish_reason": finish }] })
}

fn chat(chunks: impl IntoIterator<Item = Value>) -> Heard {
    hear(&model("chat-completions"), &framed(chunks))
}

fn calls(fragments: &[(Option<u64>, &str, &str, Value)]) -> Vec<String> {
    let fragment = |(index, id, name, arguments): &(_, &str, &str, Value)| {
        let call = json!({ "index": index, "id": id, "function": { "name": name, "arguments": arguments } });
        chunk(json!({ "tool_calls": [call] }), Some("stop"))
    };
    chat(fragments.iter().map(fragment)).calls()
}

#[test]
fn text_and_reasoning_survive_a_bom_comments_and_crlf() {
    let first = chunk(json!({ "reasoning_content": "", "reasoning_text": "a", "content": null }), None);
    let body = format!(
        "\u{feff}{}: waiting\n\ndata: {}",
        framed([first]),
        chunk(json!({ "content": "μ😀" }), Some("stop"))
    );
    let heard = hear(&model("chat-completions"), &body.replace('\n', "\r\n"));
    assert_eq!((&*heard.reasoning, &*heard.text, heard.end), ("a", "μ😀", Some(Ok(Complete))));
}

#[test]
fn fragments_join_the_right_call() {
    let (zero, open, close, whole) = (Some(0), || json!("{"), || json!("}"), || json!("{}"));
    assert_eq!(
        calls(&[(Some(1), "a", "f", open()), (Some(2), "b", "g", open()), (Some(1), "", "", close())]),
        ["a f {}", "b g {"]
    );
    assert_eq!(
        calls(&[(zero, "a", "f", json!({ "x": 1 })), (zero, "b", "f", whole())]),
        ["a f {\"x\":1}", "b f {}"]
    );
    assert_eq!(
        calls(&[(zero, "a", "f", open()), (zero, "b", "g", whole()), (zero, "a", "", close())]),
        ["a f {}", "b g {}"]
    );
    assert_eq!(calls(&[(zero, "a", "f", open()), (zero, "b", "", close())]), ["a f {}"]);
    assert_eq!(calls(&[(zero, "a", "f", open()), (zero, "a", "f", close())]), ["a f {}"]);
    assert_eq!(calls(&[(zero, "a", "f", open()), (zero, "", "f", close())]), ["a f {}"]);
    assert_eq!(calls(&[(zero, "a", "f", whole()), (zero, "a", "f", whole())]), ["a f {}"]);
    let [one, two] = [json!("{\"x\":1}"), json!("{\"x\":2}")];
    assert_eq!(
        calls(&[(zero, "a", "f", one.clone()), (zero, "a", "f", two)]),
        ["a f {\"x\":1}", "a f {\"x\":2}"]
    );
    assert_eq!(calls(&[(zero, "a", "f", whole()), (zero, "a", "f", one)]), ["a f {}{\"x\":1}"]);
    for index in [None, zero] {
        assert_eq!(calls(&[(index, "", "f", whole()), (index, "", "f", whole())]), ["f {}", "f {}"]);
    }
}

fn declined(reason: &str) -> ProviderError {
    ProviderError::Declined(reason.to_owned())
}

#[test]
fn an_emoji_that_is_split_between_events_is_joined() {
    let event = |half: &str| format!("data: {{\"choices\":[{{\"delta\":{{\"content\":\"{half}\"}}}}]}}\n\n");
    let body = event(r"ok \ud83d") + &event(r"\ude00") + "data: [DONE]\n\n";
    assert_eq!(hear(&model("chat-completions"), &body).text, "ok 😀");
}

#[test]
fn a_cut_stays_a_cut_and_a_broken_end_fails() {
    let end =
        |reasons: &[&str]| chat(reasons.iter().map(|&reason| chunk(json!({}), Some(reason)))).end.unwrap();
    assert_eq!(end(&["length", "stop"]), Ok(Length));
    assert_eq!(end(&["stop", "model_length"]), Ok(Length));
    assert_eq!(end(&["content_filter", "stop"]), Err(declined("its content filter stopped the reply")));
    for reasons in [&["insufficient_system_resource"][..], &["error"], &[""]] {
        assert!(matches!(end(reasons), Err(ProviderError::BrokenOff(_))), "{reasons:?}");
    }
}

#[test]
fn every_protocol_fails_a_stream_that_stops_short() {
    for (protocol, event) in [
        ("responses", json!({ "type": "response.output_text.delta", "delta": "a" })),
        ("anthropic", json!({ "type": "content_block_delta", "delta": { "text": "a" } })),
        ("gemini", json!({ "candidates": [{ "content": { "parts": [{ "text": "a" }] } }] })),
    ] {
        let heard = hear(&model(protocol), &framed([event]));
        assert!(
            heard.text == "a" && matches!(heard.end, Some(Err(ProviderError::BrokenOff(_)))),
            "{heard:?}"
        );
    }
}

#[test]
fn errors_inside_a_stream_are_told_apart() {
    let outage = |body: &str| hear(&model("anthropic"), body).end.unwrap().unwrap_err().outage();
    let error = |fields: Value| outage(&framed([fields]));
    assert_eq!(
        error(json!({ "type": "error", "error": { "type": "overloaded_error" } })),
        Some("overloaded")
    );
    assert_eq!(
        error(json!({ "type": "error", "code": "rate_limit_exceeded", "message": "" })),
        Some("rate limited")
    );
    assert_eq!(error(json!({ "error": { "type": "invalid_request_error" } })), None);
    assert_eq!(
        error(json!({ "base_resp": { "status_code": 1008, "status_msg": "" } })),
        Some("out of quota")
    );
    let dashscope = "id:1\nevent:error\n:HTTP_STATUS/429\ndata:{\"code\":\"Throttling.AllocationQuota\"}\n\n";
    assert_eq!(outage(dashscope), Some("rate limited"));
    assert_eq!(outage("event: error\ndata: upstream died\n\n"), Some("server error"));
    let fine =
        json!({ "error": null, "base_resp": { "status_code": 0 }, "choices": [{ "finish_reason": "stop" }] });
    assert_eq!(chat([fine]).end, Some(Ok(Complete)));
}

#[test]
fn llama_cpps_responses_need_no_ids_or_done_events() {
    let heard = hear(
        &model("responses"),
        &framed([
            json!({ "type": "response.output_item.added", "item": { "type": "function_call", "call_id": "a", "name": "f" } }),
            json!({ "type": "response.output_item.added", "item": { "type": "function_call", "call_id": "b", "name": "f" } }),
            json!({ "type": "response.function_call_arguments.delta", "item_id": "a", "delta": "{}" }),
            json!({ "type": "response.incomplete", "response": { "incomplete_details": { "reason": "max_output_tokens" } } }),
        ]),
    );
    assert_eq!((heard.calls(), heard.end), (vec!["a f {}".to_owned(), "b f".to_owned()], Some(Ok(Length))));
}

#[test]
fn anthropics_prompt_size_includes_the_cache() {
    let start =
        json!({ "input_tokens": 5, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 20 });
    let events = [
        json!({ "type": "message_start", "message": { "usage": start } }),
        json!({ "type": "message_delta", "delta": { "stop_reason": "refusal" }, "usage": { "output_tokens": 7 } }),
    ];
    let heard = hear(&model("anthropic"), &framed(events));
    let usage = heard.usage.unwrap();
    assert_eq!((usage.input_tokens, usage.cache_write_tokens, usage.output_tokens), (125, 20, 7));
    assert_eq!(heard.end, Some(Err(declined("the model refused"))));
}

#[test]
fn geminis_thoughts_filters_and_bad_calls() {
    let gemini = |chunk: Value| hear(&model("gemini"), &framed([chunk]));
    let parts = json!([{ "text": "a", "thought": true }, { "text": "b" }]);
    let heard =
        gemini(json!({ "candidates": [{ "content": { "parts": parts }, "finishReason": "RECITATION" }] }));
    assert_eq!(heard.end, Some(Err(declined("its filter stopped the reply (RECITATION)"))));
    let failure = |chunk| gemini(chunk).end.unwrap().unwrap_err();
    assert_eq!(
        failure(json!({ "candidates": [{ "finishReason": "MALFORMED_FUNCTION_CALL" }] })).retries(3),
        3
    );
    assert_eq!(failure(json!({ "promptFeedback": { "blockReason": "SAFETY" } })).retries(3), 0);
}
