//! Streams recorded from real servers. They are other people's data, and are kept outside the repository.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::errors::ServerError;
use super::testing::{Heard, hear, hear_chunks, model};
use super::{ProviderError, Request, protocols};
use crate::api::Message;
use crate::config::Model;
use crate::sys::Secrets;

/// A body up to this long is also split in two at each byte. A longer one is only fed a byte at a time.
const MAX_HALVED_BYTES: usize = 3_000;

/// Each file with its protocol, and for each response in it the summary that `summary` gives.
const RECORDINGS: &[(&str, &str, &[&str])] = &[
    (
        "alibaba/alibaba-tool-call.chunks.txt",
        "chat-completions",
        &[r#"0 0 [call_eee11723464a4b9eb8cee71d weather {"location": "San Francisco"}] 295 (0) 22 Complete"#],
    ),
    ("anthropic/anthropic-clear-thinking.1.chunks.txt", "anthropic", &["75 13 [] 69 (0) 53 Complete"]),
    (
        "anthropic/anthropic-tool-no-args.chunks.txt",
        "anthropic",
        &["0 35 [toolu_01QE1WLsSVp5hy5Q3GmGTmjP updateIssueList {}] 565 (0) 48 Complete"],
    ),
    (
        "anthropic/parallel_tool_use.yaml",
        "anthropic",
        &[
            "0 46 [toolu_REDACTED_1 lookup_harbor_label {}; toolu_REDACTED_2 lookup_orchard_label {}] 700 (0) 70 Complete",
        ],
    ),
    ("anthropic/streaming_redacted_thinking.yaml", "anthropic", &["0 2 [] 100 (0) 13 Complete"]),
    (
        "deepseek/deepseek-tool-call.chunks.txt",
        "chat-completions",
        &[
            r#"191 0 [call_00_ioIn7yN9p1ZOMNpDLwd4MgAF weather {"location": "San Francisco"}] 339 (320) 83 Complete"#,
        ],
    ),
    (
        "deepseek/streaming_parallel_calls_keep_the_complete_one.yaml",
        "chat-completions",
        &[
            r#"0 0 [call_REDACTED_1 page_oncall {"team": "platform"}; call_REDACTED_2 file_report {"summary":] 434 (384) 56 Length"#,
        ],
    ),
    ("gemini/google-reasoning-gemini3.chunks.txt", "gemini", &["0 55 [] 9 (0) 325 Complete"]),
    (
        "gemini/google-tool-call-gemini3.chunks.txt",
        "gemini",
        &[r#"0 0 [weather {"location":"San Francisco"}] 29 (0) 819 Complete"#],
    ),
    ("gemini/max_tokens_truncation.yaml", "gemini", &["0 122 [] 15 (0) 24 Length"]),
    (
        "gemini/parallel_function_calls.yaml",
        "gemini",
        &["0 0 [lookup_harbor_label {}; lookup_orchard_label {}] 170 (0) 26 Complete"],
    ),
    (
        "groq/groq-tool-call.chunks.txt",
        "chat-completions",
        &["0 0 [tk85n1k4m weather {}] 210 (0) 15 Complete"],
    ),
    (
        "groq/test_tool_use_failed_error_streaming.yaml",
        "chat-completions",
        &[
            "412 0 [get_something_by_name refused] 0 (0) 0 Complete",
            r#"92 0 [fc_bfb39741-3748-4def-9886-a93fc9c64a90 get_something_by_name {"name":"example"}] 304 (0) 49 Complete"#,
            "176 57 [] 339 (0) 58 Complete",
        ],
    ),
    ("llamacpp/context_overflow_streaming.yaml", "chat-completions", &["0 0 [] 0 (0) 0 Overflow"]),
    (
        "llamacpp/streaming_tool_call_cut_mid_arguments.yaml",
        "chat-completions",
        &[r#"0 0 [call_REDACTED_1 record {"note": "The] 165 (164) 20 Length"#],
    ),
    (
        "mistral/mistral-incremental-tool-call.chunks.txt",
        "chat-completions",
        &[
            r#"0 0 [chatcmpl-tool-9f149c74c42f265b webSearchTool {"query": "current Berlin weather"}] 171 (128) 14 Complete"#,
        ],
    ),
    ("mistral/mistral-reasoning.chunks.txt", "chat-completions", &["60 9 [] 10 (0) 46 Complete"]),
    (
        "mistral/mistral-tool-call.chunks.txt",
        "chat-completions",
        &[r#"0 0 [gSIMJiOkT weather {"location": "San Francisco"}] 124 (0) 22 Complete"#],
    ),
    (
        "openai-compatible/anthropic-fallback-tool-call.sse",
        "chat-completions",
        &[r#"0 11 [toolu_sanitized read_file {"path": "a.txt"}] 0 (0) 0 Complete"#],
    ),
    ("openai/openai-error.1.chunks.txt", "responses", &["0 0 [] 0 (0) 0 Quota"]),
    (
        "openai/openai-reasoning-encrypted-content.1.chunks.txt",
        "responses",
        &[
            r#"163 0 [call_AB6AaRZ1FYZB2RwS6A5vbdqn calculator {"a":12,"b":7,"op":"add"}] 134 (0) 28 Complete"#,
            r#"0 0 [call_Q6pW65MUgW9vF59BmItYGos3 calculator {"a":19,"b":3,"op":"multiply"}] 221 (0) 26 Complete"#,
            r#"0 0 [call_Zl5vIMnD7dVAjgU6FkhmiCZh calculator {"a":57,"b":10,"op":"multiply"}] 260 (0) 26 Complete"#,
            "0 28 [] 299 (0) 12 Complete",
        ],
    ),
    (
        "openai/parallel_tool_calls.yaml",
        "chat-completions",
        &[
            "0 0 [call_REDACTED_1 lookup_harbor_label {}; call_REDACTED_2 lookup_orchard_label {}] 157 (0) 45 Complete",
        ],
    ),
    (
        "openrouter/streaming_parallel.yaml",
        "chat-completions",
        &[
            r#"379 0 [toolu_REDACTED_1 alpha {"value": "red"}; toolu_REDACTED_2 beta {"value": "blue"}] 695 (0) 191 Complete"#,
        ],
    ),
    ("openrouter/test_openrouter_stream_error.yaml", "chat-completions", &["42 0 [] 0 (0) 0 Refused 400"]),
    (
        "xai/xai-tool-call.chunks.txt",
        "chat-completions",
        &[r#"18 0 [call_55117580 weather {"location":"San Francisco"}] 291 (290) 222 Complete"#],
    ),
];

fn folder() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/streams");
    if !folder.is_dir() {
        assert!(std::env::var_os("CI").is_none(), "{} is missing, and CI must run it", folder.display());
        // Unlike `eprintln!`, this is shown for a test that passes.
        writeln!(std::io::stderr(), "SKIPPED: the recorded streams, because ../shared/streams is missing")
            .unwrap();
    }
    folder.is_dir().then_some(folder)
}

/// Returns the status and body of each response in a file.
fn responses(path: &Path, protocol: &str) -> Vec<(u16, String)> {
    let text = std::fs::read_to_string(path).unwrap();
    let response =
        |status: &Value, body: &Value| (status.as_u64().unwrap() as u16, body.as_str().unwrap().to_owned());
    match path.extension().unwrap().to_str().unwrap() {
        "sse" => vec![(200, text)],
        "yaml" => {
            let cassette: Value = serde_saphyr::from_str(&text).unwrap();
            let Some(interactions) = cassette["interactions"].as_array() else {
                return vec![response(&cassette["then"]["status"], &cassette["then"]["body"])];
            };
            let recorded = interactions.iter().map(|interaction| &interaction["response"]);
            recorded.map(|one| response(&one["status"]["code"], &one["body"]["string"])).collect()
        }
        _ => {
            let lines: Vec<&str> = text.lines().collect();
            let frame = |line: &&str| match serde_json::from_str::<Value>(line).unwrap()["type"].as_str() {
                Some(name) => format!("event: {name}\ndata: {line}\n\n"),
                None => format!("data: {line}\n\n"),
            };
            let end = if protocol == "chat-completions" { "data: [DONE]\n\n" } else { "" };
            let each = lines.chunk_by(|_, next| !next.contains("\"response.created\""));
            each.map(|events| (200, events.iter().map(frame).collect::<String>() + end)).collect()
        }
    }
}

fn hear_at_any_cut(model: &Model, status: u16, body: &str) -> Heard {
    if status != 200 {
        let error =
            ServerError::from_response(status, Default::default(), body).explain(model, &Secrets::default());
        return Heard { end: Some(Err(error)), ..Heard::default() };
    }
    let heard = hear(model, body);
    let bytes = body.as_bytes();
    for at in 0..if bytes.len() > MAX_HALVED_BYTES { 1 } else { bytes.len() } {
        assert_eq!(hear_chunks(model, [&bytes[..at], &bytes[at..]]), heard, "cut at {at}");
    }
    heard
}

/// Summarizes a reply as its characters of reasoning and of text, its calls, its tokens in (cached) and out, and its
/// end.
fn summary(heard: &Heard) -> String {
    let usage = heard.usage.unwrap_or_default();
    let end = match heard.end.as_ref().unwrap() {
        Ok(stop) => format!("{stop:?}"),
        Err(ProviderError::Refused { status, .. }) => format!("Refused {}", status.unwrap()),
        Err(error) => format!("{error:?}").split('(').next().unwrap().to_owned(),
    };
    let [reasoning, text] = [&heard.reasoning, &heard.text].map(|text| text.chars().count());
    let tokens = format!("{} ({}) {}", usage.input_tokens, usage.cache_read_tokens, usage.output_tokens);
    format!("{reasoning} {text} [{}] {tokens} {end}", heard.calls().join("; "))
}

/// Returns the signatures and encrypted reasoning in a body, in their final form.
fn opaque_values(body: &str) -> Vec<&str> {
    let is_provisional = |line: &&str| {
        ["response.output_item.added", "response.completed"].iter().any(|kind| line.contains(kind))
    };
    let fields = ["\"signature\":\"", "\"thoughtSignature\":\"", "\"encrypted_content\":\"", "\"data\":\""];
    let lines = body.lines().filter(|line| !is_provisional(line));
    let values = lines.flat_map(|line| fields.iter().flat_map(move |field| line.split(field).skip(1)));
    values.filter_map(|rest| rest.split('"').next()).filter(|value| !value.is_empty()).collect()
}

#[test]
fn every_recording_gives_the_expected_events_however_it_is_cut() {
    let Some(folder) = folder() else { return };
    let files = ignore::WalkBuilder::new(&folder).min_depth(Some(2)).build().flatten();
    let count = files.filter(|file| !file.path().starts_with(folder.join("LICENSES"))).count();
    assert_eq!(count, RECORDINGS.len(), "a recording has no expectation");
    for (name, protocol, expected) in RECORDINGS {
        let hear =
            |(status, body): &(u16, String)| summary(&hear_at_any_cut(&model(protocol), *status, body));
        assert_eq!(
            responses(&folder.join(name), protocol).iter().map(hear).collect::<Vec<_>>(),
            *expected,
            "{name}"
        );
    }
}

#[test]
fn recorded_signatures_go_back_whole_to_their_maker_alone() {
    let Some(folder) = folder() else { return };
    let mut checked = 0;
    for (name, protocol, _) in RECORDINGS {
        let maker = model(protocol);
        let (_, body) = responses(&folder.join(name), protocol).remove(0);
        let messages = [Message::Assistant(hear_chunks(&maker, [body.as_bytes()]).into_parts())];
        let sent_to = |model: &Model| {
            String::from_utf8(protocols::encode(
                model,
                Request { system: "", tools: &[], messages: &messages },
                &Default::default(),
            ))
            .unwrap()
        };
        let twin = Model { base_url: "http://127.0.0.1:2".parse().unwrap(), ..maker.clone() };
        let others = ["chat-completions", "responses", "anthropic", "gemini"]
            .into_iter()
            .filter(|other| other != protocol);
        let others: Vec<Model> = others.map(model).chain([twin]).collect();
        for value in opaque_values(&body) {
            assert!(sent_to(&maker).contains(&format!("\"{value}\"")), "{name}");
            assert!(others.iter().all(|other| !sent_to(other).contains(value)), "{name}");
            checked += 1;
        }
    }
    assert_eq!(checked, 7);
}
