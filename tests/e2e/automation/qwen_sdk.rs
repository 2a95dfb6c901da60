//! The published `@qwen-code/sdk`, with emend as its executable.

use crate::support::*;

fn sdk(project: &Project, mut options: Value) -> Peer {
    options["pathToQwenExecutable"] = binary().into();
    Peer::node(project, "qwen_sdk.mjs", options)
}

fn answer(sdk: &mut Peer, answer: Value) -> Value {
    let question = sdk.wait("asked");
    sdk.send(json!({ "answer": answer }));
    question
}

fn method(sdk: &mut Peer, name: &str, arguments: Value) -> Value {
    sdk.send(json!({ "call": name, "with": arguments }));
    sdk.wait("returned")
}

fn ask(sdk: &mut Peer, prompt: &str) -> Value {
    sdk.send(json!({ "prompt": prompt }));
    sdk.wait("result")
}

#[test]
fn the_host_allows_one_call_denies_another_and_changes_a_third() {
    let project =
        Project::new(vec![fix(), shell("touch no"), write("a", "x"), say("Fixed.")]).with(FILE, SOURCE);
    let mut sdk = sdk(&project, json!({ "prompt": "fix it" }));
    let question = answer(&mut sdk, json!({ "behavior": "allow" }));
    assert_eq!((&question["name"], &question["input"]["new_string"]), (&json!("edit"), &json!("w * h")));
    answer(&mut sdk, json!({ "behavior": "deny", "message": "not on a Friday" }));
    answer(&mut sdk, json!({ "behavior": "allow", "updatedInput": { "file_path": "b", "content": "y" } }));
    let result = sdk.wait("result");
    assert_eq!(
        (&result["subtype"], &result["result"], &result["num_turns"]),
        (&json!("success"), &json!("Fixed."), &json!(4))
    );
    assert_eq!(result["permission_denials"][0]["tool_input"], json!({ "command": "touch no" }));
    assert_eq!(
        (&*project.read(FILE), &*project.read("b"), project.has("no"), project.has("a")),
        (FIXED, "y", false, false)
    );
    assert_has(&project.model.results()[1], "not on a Friday");
    assert_eq!((&sdk.heard[0]["subtype"], &sdk.heard[0]["cwd"]), (&json!("init"), &json!(project.root)));
    assert_eq!(sdk.end(), Some(0));
}

#[test]
fn a_call_that_the_host_changes_still_meets_the_rules() {
    let project = Project::new(vec![shell("touch a")]).with("kept", "");
    let mut sdk = sdk(&project, json!({ "prompt": "go", "excludeTools": ["Bash(rm *)"] }));
    answer(&mut sdk, json!({ "behavior": "allow", "updatedInput": { "command": "rm kept" } }));
    sdk.wait("result");
    assert!(project.has("kept") && !project.has("a"));
}

#[test]
fn an_interrupt_ends_the_command_and_the_next_prompt_goes_on() {
    let project = Project::new(vec![shell(STUBBORN), say("Back.")]);
    let mut sdk = sdk(&project, json!({ "permissionMode": "yolo" }));
    sdk.send(json!({ "prompt": "wait" }));
    project.wait_for_child();
    sdk.send(json!({ "call": "interrupt", "with": [] }));
    assert_eq!(sdk.wait("result")["error"]["type"], "cancelled");
    project.wait_for_child_to_end();
    assert_eq!(ask(&mut sdk, "again")["result"], "Back.");
    assert_eq!(sdk.end(), Some(0));
}

#[test]
fn a_conversation_is_resumed_by_its_id_and_a_fork_leaves_it_alone() {
    let project = Project::new(vec![]);
    let run = |options: Value| {
        let mut sdk = sdk(&project, options);
        let id = sdk.wait("result")["session_id"].clone();
        assert_eq!(sdk.end(), Some(0));
        id
    };
    let id = run(json!({ "prompt": "first words" }));
    assert_ne!(run(json!({ "prompt": "forked words", "resume": id, "forkSession": true })), id);
    assert_has(project.model.last_request(), "first words");
    assert_eq!(run(json!({ "prompt": "later words", "resume": id })), id);
    assert_each_has(&project.model.messages("user"), &["first words", "later words"]);
}

#[test]
fn a_tool_in_the_host_passes_the_gate_and_answers_the_model() {
    let project = Project::new(vec![call("mcp__calculator__add", json!({ "a": 40, "b": 2 }))]);
    let mut sdk = sdk(&project, json!({ "prompt": "add", "hasCalculator": true }));
    assert_eq!(answer(&mut sdk, json!({ "behavior": "allow" }))["name"], "mcp__calculator__add");
    sdk.wait("result");
    assert_has(&project.model.results()[0], "The sum is 42");
    assert_eq!(sdk.heard[0]["mcp_servers"], json!([{ "name": "calculator", "status": "connected" }]));
}

#[test]
fn the_model_and_the_mode_change_between_prompts_and_the_host_can_ask_about_them() {
    let project =
        Project::new(vec![say("One."), fix()]).with(FILE, SOURCE).with(".qwen/commands/tidy.md", "Tidy up.");
    let mut sdk = sdk(&project, json!({}));
    ask(&mut sdk, "one");
    for (name, argument) in [("setModel", "other"), ("setPermissionMode", "auto-edit")] {
        assert_eq!(method(&mut sdk, name, json!([argument])), json!({ "type": "returned" }));
    }
    assert_has(method(&mut sdk, "setPermissionMode", json!(["reckless"]))["error"].to_string(), "auto-edit");
    let commands = method(&mut sdk, "supportedCommands", json!([]))["value"]["commands"].take();
    assert_eq!(commands.as_array().unwrap()[..3], ["tidy", "rewind", "compress"]);
    assert_eq!(method(&mut sdk, "getContextUsage", json!([]))["value"]["modelName"], "other");
    for name in ["mcpServerStatus", "getUsageInfo", "getAvailableModels"] {
        assert!(method(&mut sdk, name, json!([]))["value"].is_object(), "{name}");
    }
    ask(&mut sdk, "two");
    let models: Vec<_> = project.model.requests().iter().map(|request| request["model"].clone()).collect();
    assert_eq!((json!(models), &*project.read(FILE)), (json!(["scripted", "other", "other"]), FIXED));
}

#[test]
fn the_options_that_become_flags_take_effect() {
    let project = Project::new(vec![
        calls([say("A").and_say("B"), shell("touch yes")]),
        read("../extra/note"),
        read("yes"),
    ])
    .with("../extra/note", "a note");
    let id = "123e4567-e89b-42d3-a456-426614174000";
    let mut sdk = sdk(
        &project,
        json!({
            "prompt": "go", "model": "chosen", "authType": "openai", "sessionId": id, "maxSessionTurns": 3,
            "systemPrompt": "- Be brief.", "allowedTools": ["Bash(touch *)"], "coreTools": ["read_file", "run_shell_command"],
            "includeDirectories": [project.home.join("extra")], "includePartialMessages": true,
        }),
    );
    let result = sdk.wait("result");
    assert_eq!((&result["subtype"], &result["session_id"]), (&json!("error_max_turns"), &json!(id)));
    assert_has(&project.model.results()[1], "a note");
    let request = project.model.leaders_request();
    assert!(
        project.has("yes")
            && request["model"] == "chosen"
            && project.model.messages("system")[0].starts_with("- Be brief.")
    );
    assert_lacks(request["tools"].to_string(), "write_file");
    let deltas =
        sdk.all("stream_event").into_iter().filter_map(|message| message["event"]["delta"]["text"].as_str());
    assert_eq!(deltas.collect::<String>(), "AB");
}

#[test]
fn an_agent_that_the_host_defines_works_under_the_call_that_started_it() {
    let project = Project::new(vec![agent("count the lines", json!({ "subagent_type": "counter" }))])
        .with(FILE, SOURCE);
    project.model.cast("count the lines", [read(FILE), say("Three.")]);
    let counter = json!({ "name": "counter", "description": "Counts", "systemPrompt": "You count.", "level": "session" });
    let mut sdk = sdk(&project, json!({ "prompt": "go", "agents": [counter] }));
    sdk.wait("result");
    assert_has(project.model.requests_of("count the lines")[0].to_string(), "You count.");
    let replies = sdk.all("assistant");
    let started = &sdk.all("system")[1]["data"];
    let call = &replies[0]["message"]["content"][0]["id"];
    assert_eq!((&started["tool_use_id"], &started["executionMode"]), (call, &json!("foreground")));
    let parents: Vec<_> = replies.iter().map(|reply| &reply["parent_tool_use_id"]).collect();
    assert_eq!(parents, [&Value::Null, call, call, &Value::Null]);
}
