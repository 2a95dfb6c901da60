//! What each protocol and dialect is sent. The end-to-end tests check whole conversations.

use serde_json::{Value, json};

use crate::api::{Content, Message, Part, PartKind, ToolCall, ToolResult};
use crate::config::Model;
use crate::providers::testing::{framed, hear, model, tools};
use crate::providers::{Request, protocols};

fn sent(model: &Model, messages: &[Message]) -> Value {
    let body =
        protocols::encode(model, Request { system: "s", tools: &tools(), messages }, &Default::default());
    serde_json::from_slice(&body).unwrap()
}

fn user() -> Message {
    Message::User(vec![Content::Text("u".into())])
}

/// Returns a history of a prompt, `reply`, and a result for the call `id`.
fn exchange(reply: Vec<Part>, id: &str) -> Vec<Message> {
    let result = ToolResult {
        is_rejected: false,
        call_id: id.into(),
        content: vec![Content::Text("r".into())],
        is_error: false,
    };
    vec![user(), Message::Assistant(reply), Message::Tool(result)]
}

fn foreign_call(id: &str, name: &str, arguments: &str) -> Vec<Message> {
    let call = ToolCall { id: id.into(), name: name.into(), arguments: arguments.into(), fault: None };
    exchange(vec![PartKind::Reasoning("foreign".into()).into(), PartKind::Call(call).into()], id)
}

/// Returns the assistant's message as it is sent when a reply of `delta` and a call goes back to the model that made
/// it.
fn passed_back(table: Value, mut delta: Value) -> Value {
    let model = Model::described(&table);
    delta["tool_calls"] = json!([{ "id": "1", "function": { "name": "f" } }]);
    let heard = hear(&model, &framed([json!({ "choices": [{ "delta": delta, "finish_reason": "stop" }] })]));
    let mut message = sent(&model, &exchange(heard.into_parts(), "1"))["messages"][2].take();
    message.as_object_mut().unwrap().retain(|field, _| !["role", "tool_calls"].contains(&field.as_str()));
    message
}

#[test]
fn reasoning_goes_back_as_each_dialect_wants() {
    let thought = json!({ "reasoning_content": "r" });
    let tagged = json!({ "content": "<think>r</think>\n\nt" });
    for (table, delta, expected) in [
        (json!({}), &thought, json!({ "content": "", "reasoning_content": "r" })),
        (
            json!({ "provider": "ollama" }),
            &json!({ "reasoning": "r" }),
            json!({ "content": "", "reasoning": "r" }),
        ),
        (json!({ "provider": "deepseek" }), &thought, json!({ "content": "", "reasoning_content": "r" })),
        (json!({ "provider": "mimo" }), &json!({}), json!({ "content": "", "reasoning_content": "" })),
        (json!({ "name": "DeepSeek-V3" }), &json!({}), json!({ "content": "", "reasoning_content": "" })),
        (json!({ "provider": "mistral" }), &thought, json!({ "content": "" })),
        (json!({ "provider": "groq" }), &thought, json!({ "content": "" })),
        (json!({ "provider": "minimax" }), &tagged, tagged.clone()),
        (json!({}), &tagged, json!({ "content": "t" })),
    ] {
        assert_eq!(passed_back(table.clone(), delta.clone()), expected, "{table}");
    }
}

#[test]
fn mistral_gets_short_ids_and_no_prompt_straight_after_a_result() {
    let history = [foreign_call("call_abc_123", "f", "{}"), vec![user()]].concat();
    let body = sent(&Model::described(&json!({ "provider": "mistral" })), &history);
    let id = body["messages"][2]["tool_calls"][0]["id"].as_str().unwrap();
    assert!(id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    assert_eq!(
        (&body["messages"][3]["tool_call_id"], &body["messages"][4]["role"]),
        (&json!(id), &json!("assistant"))
    );
    assert_eq!(body["stream_options"], Value::Null);
}

#[test]
fn a_broken_call_is_made_harmless_in_every_protocol() {
    let history = foreign_call(&"functions.f:0".repeat(9), "f<|end|>", "{\"cut");
    for protocol in ["chat-completions", "responses", "anthropic", "gemini"] {
        let body = sent(&model(protocol), &history).to_string();
        assert!(body.contains("\"f__end__\""), "{body}");
        assert!(["functions.f", "cut", "foreign"].iter().all(|trace| !body.contains(trace)), "{body}");
    }
}

#[test]
fn gemini_gets_whole_schemas_and_a_stand_in_for_a_missing_signature() {
    let body = sent(&model("gemini"), &foreign_call("1", "f", "{}"));
    let declared = &body["tools"][0]["functionDeclarations"][0];
    assert_eq!(
        (&declared["parameters"], &declared["parametersJsonSchema"]),
        (&Value::Null, &tools()[0].parameters)
    );
    assert_eq!(body["contents"][1]["parts"][0]["thoughtSignature"], "skip_thought_signature_validator");
    let body =
        sent(&Model::described(&json!({ "provider": "gemini-openai" })), &foreign_call("1", "f", "{}"));
    assert!(body["messages"][2]["tool_calls"][0]["extra_content"].to_string().contains("skip_thought"));
}

#[test]
fn cache_marks_go_only_where_they_are_needed() {
    let history = [foreign_call("1", "f", "{}"), foreign_call("2", "f", "{}")].concat();
    for (table, marks) in [
        (json!({ "provider": "anthropic" }), 3),
        (json!({ "provider": "dashscope" }), 3),
        (json!({ "provider": "openrouter", "name": "anthropic/claude" }), 2),
        (json!({ "provider": "openrouter", "name": "openai/gpt" }), 0),
        (json!({ "name": "qwen3" }), 0),
    ] {
        assert_eq!(
            sent(&Model::described(&table), &history).to_string().matches("cache_control").count(),
            marks,
            "{table}"
        );
    }
}

#[test]
fn settings_reach_each_servers_own_fields() {
    for (table, place, expected) in [
        (json!({ "reasoning": "high" }), "/reasoning_effort", json!("high")),
        (json!({ "provider": "dashscope", "reasoning": 2000 }), "/thinking_budget", json!(2000)),
        (json!({ "provider": "deepseek", "reasoning": "off" }), "/thinking/type", json!("disabled")),
        (
            json!({ "provider": "vllm", "reasoning": false }),
            "/chat_template_kwargs/enable_thinking",
            json!(false),
        ),
        (json!({ "provider": "openrouter", "reasoning": "low" }), "/reasoning/effort", json!("low")),
        (json!({ "protocol": "responses", "reasoning": "low" }), "/reasoning/effort", json!("low")),
        (json!({ "protocol": "responses", "name": "gpt-4.1" }), "/include", Value::Null),
        (json!({ "protocol": "anthropic", "reasoning": "max" }), "/thinking/type", json!("adaptive")),
        (json!({ "protocol": "anthropic", "reasoning": 40000 }), "/max_tokens", json!(41024)),
        (
            json!({ "protocol": "gemini", "reasoning": "low" }),
            "/generationConfig/thinkingConfig/thinkingLevel",
            json!("LOW"),
        ),
        (
            json!({ "protocol": "anthropic", "name": "claude-sonnet-4-5", "reasoning": "low" }),
            "/thinking/budget_tokens",
            json!(2048),
        ),
        (
            json!({ "protocol": "anthropic", "reasoning": 9000, "maxOutputTokens": 4000 }),
            "/max_tokens",
            json!(4000),
        ),
        (
            json!({ "protocol": "gemini", "name": "gemini-2.5-pro", "reasoning": "low" }),
            "/generationConfig/thinkingConfig/thinkingBudget",
            json!(2048),
        ),
        (json!({ "reasoning": 8000 }), "/reasoning_effort", json!("medium")),
        (json!({ "maxOutputTokens": 9 }), "/max_tokens", json!(9)),
        (json!({ "name": "o3", "maxOutputTokens": 9 }), "/max_completion_tokens", json!(9)),
        (
            json!({ "extraBody": { "stream_options": { "a": 1 } } }),
            "/stream_options",
            json!({ "include_usage": true, "a": 1 }),
        ),
        (json!({ "extraBody": { "stream_options": null } }), "/stream_options", Value::Null),
    ] {
        let body = sent(&Model::described(&table), &[user()]);
        assert_eq!(body.pointer(place).unwrap_or_default(), &expected, "{table}");
    }
}

#[test]
fn a_thinking_budget_waits_until_another_models_calls_are_over() {
    let claude = Model::described(&json!({ "protocol": "anthropic", "reasoning": 2000 }));
    let mut history = foreign_call("1", "f", "{}");
    assert_eq!(sent(&claude, &history)["thinking"], Value::Null);
    history.extend([Message::Assistant(vec![PartKind::Text("a".into()).into()]), user()]);
    assert_eq!(sent(&claude, &history)["thinking"]["budget_tokens"], 2000);
}

#[test]
fn an_address_works_with_or_without_its_usual_ending() {
    let url = |table: Value| protocols::url(&Model::described(&table)).path().to_owned();
    assert_eq!(url(json!({ "provider": "ollama" })), "/v1/chat/completions");
    assert_eq!(url(json!({ "baseUrl": "http://host/v1/messages" })), "/v1/messages");
    for (protocol, base, expected) in [
        ("chat-completions", "/v1/chat/completions?v=1", "/v1/chat/completions?v=1"),
        ("responses", "/v1/", "/v1/responses"),
        ("anthropic", "", "/v1/messages"),
        ("anthropic", "/proxy/v1", "/proxy/v1/messages"),
        ("gemini", "", "/v1beta/models/a%2F..%3Fb:streamGenerateContent?alt=sse"),
        ("gemini", "/v1", "/v1/models/a%2F..%3Fb:streamGenerateContent?alt=sse"),
    ] {
        let table =
            json!({ "protocol": protocol, "name": "models/a/..?b", "baseUrl": format!("http://host{base}") });
        assert_eq!(protocols::url(&Model::described(&table)).as_str(), format!("http://host{expected}"));
    }
}

#[test]
fn current_models_are_asked_to_show_their_reasoning_with_settings_that_they_take() {
    let summarized = json!({ "type": "adaptive", "display": "summarized" });
    for (protocol, name, reasoning, field, expected) in [
        ("anthropic", "claude-sonnet-5-5", None, "/thinking", &summarized),
        ("anthropic", "claude-sonnet-5-5", Some(json!(8000)), "/thinking", &summarized),
        ("anthropic", "claude-opus-5-5", Some(json!("off")), "/output_config/effort", &json!("low")),
        ("anthropic", "claude-haiku-5-5", Some(json!("off")), "/thinking/type", &json!("disabled")),
        (
            "responses",
            "gpt-6.2-sol",
            Some(json!("off")),
            "/reasoning",
            &json!({ "effort": "low", "summary": "auto" }),
        ),
        (
            "gemini",
            "gemini-3.8-flash",
            None,
            "/generationConfig/thinkingConfig",
            &json!({ "includeThoughts": true }),
        ),
    ] {
        let mut table = json!({ "protocol": protocol, "name": name });
        if let Some(reasoning) = reasoning {
            table["reasoning"] = reasoning;
        }
        assert_eq!(sent(&Model::described(&table), &[user()]).pointer(field), Some(expected), "{table}");
    }
}

#[test]
fn an_alias_on_openrouter_gets_cache_marks() {
    let model =
        Model::described(&json!({ "provider": "openrouter", "name": "~anthropic/claude-sonnet-latest" }));
    assert!(sent(&model, &[user()]).to_string().contains("cache_control"));
}
