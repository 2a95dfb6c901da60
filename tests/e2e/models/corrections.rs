//! A refusal leads to one corrected request, is remembered, and is mentioned once.

use crate::support::*;

/// Returns a project whose `model` table has these keys.
fn with_model(keys: &str, script: Vec<Reply>) -> Project {
    Project::new(script)
        .with_config(&format!("[model]\nbaseUrl = '{{url}}'\n{keys}"))
        .with("a.txt", "a\n")
        .with("b.txt", "b\n")
}

fn two_reads() -> Vec<Reply> {
    vec![read("a.txt"), read("b.txt")]
}

/// Has the server refuse each request for which `is_refused` holds.
fn refuse(project: &Project, message: &'static str, is_refused: impl Fn(&Value) -> bool + Send + 'static) {
    project.model.answer_with(move |request| is_refused(request).then(|| Reply::error(400, message)));
}

#[test]
fn a_refused_field_or_protocol_is_corrected_once() {
    type Case = (&'static str, &'static str, fn(&Value) -> bool, &'static str);
    let cases: [Case; 5] = [
        (
            "name = 'gpt-6.2-sol'",
            "Function tools are not supported in /v1/chat/completions. Use /v1/responses.",
            |request| request["messages"].is_array(),
            "needs the Responses protocol",
        ),
        (
            "name = 'gpt-6.2-sol'\nprotocol = 'responses'",
            "Your organization must be verified to generate reasoning summaries.",
            |request| request["reasoning"]["summary"].is_string(),
            "refuses `reasoning.summary`",
        ),
        (
            "name = 'm'\nreasoning = 'max'",
            "reasoning_effort must be one of 'low', 'high'",
            |request| request["reasoning_effort"] != "high",
            "`reasoning_effort` = \"high\"",
        ),
        (
            "name = 'm'\nprotocol = 'anthropic'",
            "max_tokens: 32000 > 8192, which is the maximum",
            |request| request["max_tokens"].as_u64() > Some(8192),
            "`max_tokens` = 8192",
        ),
        (
            "name = 'm'",
            "Unknown field stream_options",
            |request| request["stream_options"].is_object(),
            "left out",
        ),
    ];
    for (keys, refusal, is_refused, told) in cases {
        let project = with_model(keys, two_reads());
        refuse(&project, refusal, is_refused);
        let ran = project.run(&[]);
        assert_eq!((ran.code, ran.stderr.matches(told).count()), (Some(0), 1), "{}", ran.stderr);
        assert_eq!(project.model.request_count(), 4, "{keys}");
    }
}

#[test]
fn a_side_job_gets_room_to_reason_and_its_refusal_leaves_the_users_effort_alone() {
    let keys = "name = 'vendor/always-thinks'\nprovider = 'openrouter'\nenvKey = 'OPENAI_API_KEY'\nreasoning = 'high'";
    let project = with_model(keys, vec![shell("touch made && python3 -c pass")]);
    project.model.answer_with(|request| match request["tools"].is_null() {
        true if request["reasoning"]["enabled"] == false => {
            Some(Reply::error(400, "Reasoning is mandatory."))
        }
        true if request["max_tokens"].as_u64() < Some(2_000) => Some(think("Hm").finish(Some("length"))),
        true => Some(say("allow")),
        false => None,
    });
    assert_eq!(project.run(&["--mode", "auto"]).code, Some(0));
    assert!(project.has("made"));
    assert_has(project.model.last_request(), r#""reasoning":{"effort":"high"}"#);
}

#[test]
fn refused_reasoning_is_dropped_for_good() {
    for (protocol, refusal) in [
        ("anthropic", json!({ "message": "Invalid `signature` in `thinking` block." })),
        ("responses", json!({ "message": "It could not be verified.", "code": "invalid_encrypted_content" })),
    ] {
        let project = with_model(
            &format!("name = 'm'\nprotocol = '{protocol}'"),
            vec![calls([think("Hm"), read("a.txt")])],
        );
        project.run(&[]);
        project.model.void_signatures();
        project.model.answer_with(move |request| {
            request.to_string().contains("sig+").then(|| Reply::json(400, json!({ "error": refusal })))
        });
        assert_has(project.run(&["--continue"]).stderr, "no longer accepts the model's earlier reasoning");
        let asked = project.model.request_count();
        assert_eq!((project.run(&["--continue"]).code, project.model.request_count()), (Some(0), asked + 1));
    }
}

fn with_long_files(keys: &str) -> Project {
    let mut project = with_model(keys, Vec::new());
    for number in 0..4 {
        project = project
            .with(&format!("{number}.txt"), format!("line of file {number} with some words\n").repeat(200));
        project.model.extend([calls([think("Hm"), read(&format!("{number}.txt"))])]);
    }
    project
}

#[test]
fn a_compression_drops_the_signatures_that_it_makes_void() {
    let project = with_long_files("name = 'claude-sonnet-5-5'\nprotocol = 'anthropic'\ncontextWindow = 9000");
    project.model.void_signatures();
    let ran = project.run(&[]);
    assert_has(&ran.stderr, "Cleared old tool output");
    let requests: Vec<String> = project.model.requests().iter().map(Value::to_string).collect();
    let first_shortened =
        requests.iter().position(|request| request.contains("cleared to save room")).unwrap();
    assert!(requests[first_shortened - 1].contains("sig+") && !requests[first_shortened].contains("sig+"));
}

#[test]
fn a_large_request_is_compressed_whatever_words_refuse_it() {
    for (status, words) in
        [(400, "Input is too long for requested model."), (413, "nginx"), (400, "Error 7731")]
    {
        let project = with_long_files("name = 'm'");
        project.model.answer_with(move |request| {
            (request.to_string().len() > 32_000).then(|| Reply::error(status, words))
        });
        let ran = project.run(&[]);
        assert_eq!(ran.code, Some(0), "{}", ran.stderr);
        assert_has(ran.stderr, "Taking m's window to be");
    }
}

#[test]
fn a_refusal_that_was_not_about_size_leaves_the_history_whole() {
    let project = with_long_files("name = 'm'");
    project.run(&[]);
    refuse(&project, "Error 7731", |_| true);
    let asked = project.model.request_count();
    assert_has(project.run(&["--continue"]).stderr, "Error 7731");
    assert_eq!(project.model.request_count(), asked + 3);
    refuse(&project, "", |_| false);
    project.run(&["--continue"]);
    assert_lacks(project.model.last_request(), "cleared to save room");
}

#[test]
fn only_the_picture_that_is_refused_is_left_out() {
    // Only the header of a PNG is read, which has its size.
    let png = |height: u32| {
        [&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01"[..], &height.to_be_bytes(), &[8; 40]].concat()
    };
    let tall = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, png(9_000));
    let script = vec![calls([read("small.png"), read("tall.png")]), read("later.png")];
    let project = with_model("name = 'm'", script)
        .with("small.png", png(10))
        .with("tall.png", png(9_000))
        .with("later.png", png(20));
    refuse(&project, "An image is over 8000 pixels", move |request| request.to_string().contains(&tall));
    assert_eq!(project.run(&[]).stderr.matches("without 1 picture").count(), 1);
    assert_eq!(
        (project.model.last_request().matches("data:image/png").count(), project.model.request_count()),
        (2, 4)
    );
}

#[test]
fn a_passing_refusal_costs_nothing_and_a_flagged_prompt_is_not_sent_again() {
    let project = with_long_files("name = 'm'");
    project.run(&[]);
    project.model.extend([Reply::error(400, "Provider returned error")]);
    assert_eq!(project.run(&["--continue"]).code, Some(0));
    assert_lacks(project.model.last_request(), "cleared to save room");
    project
        .model
        .extend([Reply::error(400, "Your prompt was flagged as potentially violating our usage policy")]);
    assert_has(project.run(&["--continue"]).stderr, "declined to answer");
}

#[test]
fn a_refusal_in_the_first_event_is_corrected_too() {
    let refusal = json!({ "error": { "code": 400, "message": "Reasoning is mandatory." } });
    let project = with_model("name = 'm'\nreasoning = 'off'", vec![Reply::default().and_event(refusal)]);
    assert_has(project.run(&[]).stderr, "refuses `reasoning_effort`");
    assert_lacks(project.model.last_request(), "reasoning_effort");
}
