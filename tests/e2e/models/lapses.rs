//! A reply that is no answer never ends a run as a success.

use crate::support::*;

const GLOB: &str = r#"{"name": "glob", "arguments": {"pattern": "*.txt"}}"#;

#[test]
fn the_model_is_told_of_a_lapse_twice_and_then_the_run_fails() {
    for (lapse, told, cause) in [
        (say(""), "no text and no tool call", "was empty"),
        (think("Hm").finish(Some("stop")), "no text and no tool call", "only reasoning"),
        (think("Hm").finish(Some("length")), "used up the output limit", "maxOutputTokens"),
        (
            say(&format!("<think>So: <tool_call>{GLOB}</tool_call></think>")),
            "inside your reasoning",
            "inside its reasoning",
        ),
        (say(&format!("```json\n{GLOB}\n```")), "as text", "as text"),
    ] {
        let project = Project::new(vec![lapse.clone(), say("Here.")]);
        assert_eq!(project.run(&[]).stdout, "Here.\n");
        assert_has(project.model.last_request(), told);
        project.model.extend([lapse.clone(), lapse.clone(), lapse]);
        let ran = project.run(&[]);
        assert_eq!(ran.code, Some(1));
        assert_has(ran.stderr, cause);
    }
}

#[test]
fn a_call_as_text_reaches_a_deferred_tool_and_an_unknown_one_is_answered() {
    let xml = |name: &str| format!("<function={name}>\n<parameter=path>\n.\n</parameter>\n</function>");
    let glm = "<tool_call>glob\n<arg_key>pattern</arg_key>\n<arg_value>*.txt</arg_value>\n</tool_call>";
    let project = Project::new(vec![say(&xml("list_directory")), say(glm), say(GLOB), say(&xml("lister"))])
        .with("a.txt", "");
    assert_each_has(&project.results(), &["a.txt", "a.txt", "a.txt", "lister"]);
}

#[test]
fn a_refusal_is_explained_and_neither_retried_nor_sent_to_a_fallback() {
    let details =
        json!({ "stop_reason": "refusal", "stop_details": { "explanation": "It looked like an exploit." } });
    let policy =
        json!({ "error": { "code": "misalignment_policy_violation", "message": "Stopped for this key." } });
    for (protocol, reply, reason) in [
        ("anthropic", say("").and_event(json!({ "type": "message_delta", "delta": details })), "an exploit"),
        (
            "responses",
            say("").and_event(json!({ "type": "response.failed", "response": policy })),
            "Stopped for",
        ),
        ("responses", Reply::json(403, policy.clone()), "Stopped for"),
        ("chat-completions", shell("touch made").finish(Some("content_filter")), "content filter"),
    ] {
        let config = format!(
            "modelFallbacks = ['other']\n[model]\nname = 'm'\nbaseUrl = '{{url}}'\nprotocol = '{protocol}'"
        );
        let project = Project::new(vec![reply]).with_config(&config);
        let ran = project.run(&["--mode", "yolo", "--output-format", "stream-json"]);
        let result: Value = serde_json::from_str(ran.stdout.lines().last().unwrap()).unwrap();
        assert_eq!(
            (ran.code, &result["stop_reason"], project.model.request_count()),
            (Some(1), &json!("refusal"), 1)
        );
        assert_has(result["error"]["message"].as_str().unwrap(), reason);
        assert!(!project.has("made"));
    }
}

#[test]
fn an_answer_that_only_looks_like_a_call_is_an_answer() {
    for answer in [
        r#"{"name": "get_weather", "parameters": {"type": "object"}}"#,
        "```xml\n<function>f</function>\n```",
    ] {
        assert_eq!(Project::new(vec![say(answer)]).run(&[]).stdout, format!("{answer}\n"));
    }
}
