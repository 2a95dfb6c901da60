//! `emend acp`, driven by ACP's own TypeScript client.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::support::*;

fn open(project: &Project) -> (Peer, Value) {
    Peer::acp(project, Value::Null, json!([]))
}

fn stop_reason(client: &mut Peer) -> Value {
    client.wait("session/prompt")["stopReason"].take()
}

fn words(client: &Peer, kind: &str) -> String {
    client.all(kind).iter().map(|chunk| chunk["content"]["text"].as_str().unwrap()).collect()
}

#[test]
fn an_edit_is_shown_as_a_diff_and_allowed_and_a_command_is_denied() {
    let todos =
        call("todo_write", json!({ "todos": [{ "id": "1", "content": "Fix", "status": "in_progress" }] }));
    let project =
        Project::new(vec![todos, fix(), shell("touch no"), say("Fix").and_say("ed.")]).with(FILE, SOURCE);
    let (mut client, session) = open(&project);
    client.prompt(&session, "fix it");
    let question = client.choose("allow");
    let diff =
        json!({ "type": "diff", "path": project.root.join(FILE), "oldText": SOURCE, "newText": FIXED });
    assert_eq!(question["toolCall"]["content"], json!([diff]));
    assert_eq!(question["toolCall"]["toolCallId"], client.all("tool_call")[1]["toolCallId"]);
    client.choose("reject");
    assert_eq!(stop_reason(&mut client), "end_turn");
    assert_eq!(
        (&*project.read(FILE), project.has("no"), &*words(&client, "agent_message_chunk")),
        (FIXED, false, "Fixed.")
    );
    assert_eq!(
        client.all("plan")[0]["entries"],
        json!([{ "content": "Fix", "priority": "medium", "status": "in_progress" }])
    );
    let states: Vec<_> = client.all("tool_call_update").iter().map(|update| &update["status"]).collect();
    assert_eq!(states, ["in_progress", "completed", "in_progress", "completed", "failed"]);
    assert_eq!(client.end(), Some(0));
}

#[test]
fn always_allow_stores_a_rule_and_an_option_that_was_not_offered_is_a_no() {
    let project = Project::new(vec![shell("mkdir no"), shell("touch a"), shell("touch a")]);
    let (mut client, session) = open(&project);
    client.prompt(&session, "go");
    client.choose("sure");
    client.choose("always");
    assert_eq!(stop_reason(&mut client), "end_turn");
    assert!(project.has("a") && !project.has("no"));
    assert_has(project.invoke(&["rules"]).stdout, "touch");
}

#[test]
fn unsaved_text_is_read_and_edited_through_the_client_and_typing_meanwhile_is_kept() {
    let project = Project::new(vec![read(FILE), fix(), write("new/file", "fresh\n")]).with(FILE, "saved\n");
    let path = project.root.join(FILE).display().to_string();
    let (mut client, session) = Peer::acp(&project, json!({ &path: SOURCE }), json!([]));
    client.prompt(&session, "fix it");
    client.wait("asked");
    client.send(json!({ "typed": { &path: format!("# typed\n\n\n{SOURCE}") } }));
    client.send(json!({ "outcome": { "outcome": "selected", "optionId": "allow" } }));
    assert_eq!(client.wait("wrote")["content"], format!("# typed\n\n\n{FIXED}"));
    client.choose("allow");
    assert_eq!(client.wait("wrote")["content"], "fresh\n");
    assert_eq!(stop_reason(&mut client), "end_turn");
    assert_has(&project.model.results()[0], "w + h");
    assert_eq!(project.read(FILE), "saved\n");
}

#[test]
fn cancel_ends_a_command_or_a_question_and_the_session_goes_on() {
    let project = Project::new(vec![shell(STUBBORN), shell("touch no")]);
    let (mut client, session) = open(&project);
    let cancel = json!({ "method": "session/cancel", "params": { "sessionId": session } });
    client.prompt(&session, "wait");
    client.choose("allow");
    project.wait_for_child();
    client.send(cancel.clone());
    assert_eq!(stop_reason(&mut client), "cancelled");
    project.wait_for_child_to_end();
    client.prompt(&session, "touch");
    client.wait("asked");
    client.send(cancel);
    assert_eq!(stop_reason(&mut client), "cancelled");
    client.send(json!({ "outcome": { "outcome": "selected", "optionId": "allow" } }));
    client.prompt(&session, "again");
    assert!(stop_reason(&mut client) == "end_turn" && !project.has("no"));
}

#[test]
fn a_stored_conversation_is_listed_shown_again_and_continued() {
    let project = Project::new(vec![read(FILE), say("It adds.")]).with(FILE, SOURCE);
    let (mut first, session) = open(&project);
    first.prompt(&session, "explain");
    stop_reason(&mut first);
    assert_eq!(first.end(), Some(0));

    let mut client = Peer::node(&project, "acp_client.mjs", Value::Null);
    assert_eq!(
        client.call("session/list", json!({ "cwd": project.root }))["sessions"][0]["sessionId"],
        session
    );
    let place = |id: &Value| json!({ "sessionId": id, "cwd": project.root, "mcpServers": [] });
    assert_has(
        client.call("session/load", place(&json!("../lost")))["error"].to_string(),
        "no such conversation",
    );
    client.call("session/load", place(&session));
    assert_eq!(
        [words(&client, "user_message_chunk"), words(&client, "agent_message_chunk")],
        ["explain", "It adds."]
    );
    assert_has(client.all("tool_call")[0]["title"].to_string(), FILE);
    client.prompt(&session, "go on");
    stop_reason(&mut client);
    assert_each_has(&project.model.messages("user"), &["explain", "go on"]);
}

#[test]
fn each_session_has_its_own_mode_and_model() {
    let project = Project::new(vec![fix(), say("Fixed."), write("no", "")]).with(FILE, SOURCE);
    let (mut client, session) = open(&project);
    let other = client.call("session/new", json!({ "cwd": project.root, "mcpServers": [] }));
    assert_eq!(other["modes"]["currentModeId"], "default");
    assert!(
        client.call("session/set_mode", json!({ "sessionId": session, "modeId": "rash" }))["error"]
            .is_string()
    );
    client.call("session/set_mode", json!({ "sessionId": session, "modeId": "auto-edit" }));
    let set = client.call(
        "session/set_config_option",
        json!({ "sessionId": session, "configId": "model", "value": "other" }),
    );
    assert_eq!([0, 1].map(|at| set["configOptions"][at]["currentValue"].clone()), ["auto-edit", "other"]);
    client.prompt(&session, "fix it");
    assert!(stop_reason(&mut client) == "end_turn" && project.read(FILE) == FIXED);
    client.prompt(&other["sessionId"], "write");
    assert_eq!(client.wait("asked")["sessionId"], other["sessionId"]);
    assert_eq!([0, 2].map(|at| project.model.requests()[at]["model"].clone()), ["other", "scripted"]);
}

#[test]
fn a_server_that_the_client_names_gives_its_tools() {
    let project = Project::new(vec![call("mcp__host__get-env", json!({}))]);
    let servers = json!([{ "name": "host", "command": "node", "args": [everything()], "env": [{ "name": "WORD", "value": "a$HOME${x:-y}" }] }]);
    let (mut client, session) = Peer::acp(&project, Value::Null, servers);
    client.prompt(&session, "go");
    client.choose("allow");
    stop_reason(&mut client);
    assert_has(&project.model.results()[0], "a$HOME${x:-y}");
}

#[test]
fn a_subagents_updates_carry_its_execution_mode_and_a_refused_one_has_none() {
    let project = Project::new(vec![
        agent("look around", json!({})),
        agent("x", json!({ "subagent_type": "none" })),
        background_agent("take time"),
    ])
    .with(FILE, SOURCE);
    project.model.cast("look around", [read(FILE)]);
    project.model.cast("take time", [say("Later.").pause(&Gate::default())]);
    let (mut client, session) = open(&project);
    client.prompt(&session, "go");
    assert_eq!(stop_reason(&mut client), "end_turn");
    let updates = client.all("tool_call_update");
    let modes: Vec<_> =
        updates.iter().filter_map(|update| update["rawOutput"]["executionMode"].as_str()).collect();
    assert_eq!(modes, ["foreground", "foreground", "background", "background"]);
    let calls = client.all("tool_call");
    assert_eq!(calls[1]["_meta"]["parentToolCallId"], calls[0]["toolCallId"]);
    poll(|| "the background agent".to_owned(), || !project.model.requests_of("take time").is_empty());
    assert_eq!(client.end(), Some(0));
}

#[test]
fn linked_and_embedded_files_reach_the_model_and_its_failure_reaches_the_client() {
    let project = Project::new(vec![Reply::error(400, "no such model")]).with(FILE, SOURCE);
    let (mut client, session) = open(&project);
    let prompt = json!([
        { "type": "text", "text": "compare" },
        { "type": "resource_link", "name": FILE, "uri": uri_of(&project.root.join(FILE)) },
        { "type": "resource", "resource": { "uri": "untitled:1", "text": "a draft" } },
    ]);
    assert_has(
        client.call("session/prompt", json!({ "sessionId": session, "prompt": prompt }))["error"].to_string(),
        "no such model",
    );
    for part in &["w + h", "a draft"] {
        assert_has(project.model.last_request(), part);
    }
}

#[test]
fn a_client_that_leaves_leaves_no_command_and_its_open_question_is_a_no() {
    let project = Project::new(vec![shell(STUBBORN), shell("touch no")]);
    let (mut client, session) = open(&project);
    client.prompt(&session, "wait");
    client.choose("allow");
    project.wait_for_child();
    let other = client.call("session/new", json!({ "cwd": project.root, "mcpServers": [] }));
    client.prompt(&other["sessionId"], "touch");
    client.wait("asked");
    assert!(client.end() == Some(0) && !project.has("no"));
    project.wait_for_child_to_end();
}

#[test]
fn a_bad_line_or_request_gets_an_error() {
    let project = Project::new(vec![]);
    let mut emend = Peer::start(project.emend().arg("--acp"));
    let request = |method: &str, params: Value| {
        json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string().into_bytes()
    };
    emend.send_raw(&request("initialize", json!({ "protocolVersion": 1 })));
    assert_eq!(emend.next()["result"]["agentInfo"]["name"], "emend");
    for (line, code) in [
        (b"{nonsense".to_vec(), -32700),
        (b"\xff".to_vec(), -32700),
        (request("dance", json!({})), -32601),
        (request("_custom", json!({})), -32601),
        (request("session/new", json!({})), -32602),
        (request("session/new", json!({ "cwd": "relative", "mcpServers": [] })), -32602),
        (request("session/prompt", json!({ "sessionId": "none", "prompt": [] })), -32602),
    ] {
        emend.send_raw(&line);
        assert_eq!(emend.next()["error"]["code"], code, "{}", String::from_utf8_lossy(&line));
    }
    assert_eq!(emend.end(), Some(0));
}

/// With everything allowed, and these buffers open.
fn run_with_buffers(project: &Project, buffers: &[(&str, Value)]) -> (Peer, Vec<String>) {
    project.write(CONFIG, "mode = 'yolo'");
    let buffers =
        buffers.iter().map(|(name, text)| (project.root.join(name).display().to_string(), text.clone()));
    let (mut client, session) = Peer::acp(project, buffers.collect(), json!([]));
    client.prompt(&session, "go");
    assert_eq!(stop_reason(&mut client), "end_turn");
    (client, project.model.results())
}

#[test]
fn a_file_that_the_client_fails_to_read_is_left_alone() {
    let script = vec![write("empty", "x"), write("absent", "x"), delete("full"), move_file("full", "moved")];
    let project = Project::new(script).with("empty", "").with("full", "text");
    let (client, results) =
        run_with_buffers(&project, &["empty", "absent", "full"].map(|name| (name, json!(false))));
    assert_each_has(&results, &["the editor failed"; 4]);
    assert!(client.all("wrote").is_empty() && project.has("full") && !project.has("absent"));
}

#[test]
fn a_buffer_that_a_command_has_outdated_is_pointed_out() {
    let project = Project::new(vec![read("a"), shell("echo two >> a")]).with("a", "one\n");
    assert_has(&run_with_buffers(&project, &[("a", json!("one\n"))]).1[1], "open in the editor: a");
}

#[test]
fn the_buffer_of_a_deleted_file_does_not_pass_for_it_and_one_with_no_file_is_not_moved_onto() {
    let project =
        Project::new(vec![delete("a"), read("a"), write("a", "new\n"), read("a"), move_file("b", "draft")])
            .with("a", "old\n")
            .with("b", "");
    let (client, results) = run_with_buffers(&project, &[("a", json!("old\n")), ("draft", json!("mine"))]);
    assert_each_has(&results, &["Deleted", "does not exist", "Created", "new", "which exists"]);
    assert_eq!(client.all("wrote")[0]["content"], "new\n");
}

#[test]
fn a_cut_answer_and_a_refusal_have_their_own_stop_reasons() {
    let refusal = Reply::json(400, json!({ "error": { "code": "content_filter", "message": "Not that." } }));
    let project = Project::new(vec![say("Half").finish(Some("length")), refusal, say("Whole")]);
    let (mut client, session) = open(&project);
    for expected in ["max_tokens", "refusal", "end_turn"] {
        client.prompt(&session, "go");
        assert_eq!(stop_reason(&mut client), expected);
    }
    assert_has(words(&client, "agent_message_chunk"), "Not that");
}

#[test]
fn a_client_with_a_terminal_is_offered_arguments_that_set_a_model_up() {
    let project = Project::new(Vec::new());
    let hello = json!({ "protocolVersion": 1, "clientCapabilities": { "auth": { "terminal": true } } });
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello });
    let mut agent = project.emend().arg("acp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    writeln!(agent.stdin.as_mut().unwrap(), "{request}").unwrap();
    let line = BufReader::new(agent.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    agent.wait().unwrap();
    let result = &serde_json::from_str::<Value>(&line).unwrap()["result"];
    assert!(result["agentCapabilities"]["sessionCapabilities"]["additionalDirectories"].is_object());
    let added = result["authMethods"][0]["args"][0].as_str().unwrap();
    for usual in ["acp", "--acp"] {
        assert_has(project.invoke(&[usual, added]).stdout, "which is in use");
    }
}

#[test]
fn an_approval_that_the_client_never_answers_cancels_the_run() {
    let project = Project::new(vec![shell("touch no")]).with(CONFIG, "approvals.acpTimeoutSeconds = 1");
    let (mut client, session) = open(&project);
    client.prompt(&session, "go");
    assert_eq!((stop_reason(&mut client), project.has("no")), (json!("cancelled"), false));
    assert_has(words(&client, "agent_message_chunk"), "approvals.acpTimeoutSeconds");
}

#[test]
fn a_run_that_stops_at_a_limit_says_which() {
    let project = Project::new(vec![shell("ls"), shell("pwd")]).with(CONFIG, "model.maxToolCalls = 1");
    let (mut client, session) = open(&project);
    client.prompt(&session, "go");
    assert_eq!(stop_reason(&mut client), "max_turn_requests");
    assert_has(words(&client, "agent_message_chunk"), "tool call");
}

#[test]
fn a_cancelled_approval_ends_the_run_and_its_notification_stops_nothing_more() {
    let server =
        call("run_shell_command", json!({ "command": "touch up; sleep 600", "is_background": true }));
    let project = Project::new(vec![server, shell("touch no")]);
    let (mut client, session) = open(&project);
    client.prompt(&session, "go");
    client.choose("allow");
    client.wait("asked");
    client.send(json!({ "outcome": { "outcome": "cancelled" } }));
    assert_eq!(stop_reason(&mut client), "cancelled");
    client.send(json!({ "method": "session/cancel", "params": { "sessionId": session } }));
    client.prompt(&session, "/status");
    stop_reason(&mut client);
    assert_has(words(&client, "agent_message_chunk"), "1 background command");
    assert!(!project.has("no"));
}

#[test]
fn a_command_after_other_text_stands_alone_only_for_a_client_that_resends() {
    for (name, requests) in [("CodeCompanion.nvim", 0), ("other", 1)] {
        let project = Project::new(vec![]);
        let (mut client, session) = Peer::acp(&project, json!({ "client": name }), json!([]));
        let blocks = ["go", "/status"].map(|text| json!({ "type": "text", "text": text }));
        client.call("session/prompt", json!({ "sessionId": session, "prompt": blocks }));
        assert_eq!(project.model.request_count(), requests);
    }
}

#[test]
fn an_empty_text_for_a_missing_file_is_no_buffer() {
    let project = Project::new(vec![read("missing")]);
    let buffers = json!({ project.root.join("missing").display().to_string(): "" });
    let (mut client, session) = Peer::acp(&project, buffers, json!([]));
    client.prompt(&session, "go");
    stop_reason(&mut client);
    assert_has(&project.model.results()[0], "does not exist");
}

#[test]
fn code_companion_gets_edits_on_disk_and_each_answer_as_a_question_of_its_own() {
    let options = ["Postgres", "SQLite", "Drop it"].map(|label| json!({ "label": label }));
    let question =
        call("ask_user_question", json!({ "questions": [{ "question": "Which?", "options": options }] }));
    let project = Project::new(vec![fix(), question]).with(FILE, SOURCE.replace('\n', "\r\n"));
    let (mut client, session) = Peer::acp(&project, json!({ "client": "CodeCompanion.nvim" }), json!([]));
    client.prompt(&session, "go");
    client.choose("allow");
    assert_eq!(client.choose("reject")["toolCall"]["title"], "Which? 1 of 3: Postgres");
    assert_eq!(client.choose("pick-2")["options"].as_array().unwrap().len(), 2);
    assert_eq!(stop_reason(&mut client), "end_turn");
    assert_eq!(project.read(FILE), FIXED.replace('\n', "\r\n"));
    assert_has(&project.model.results()[1], "SQLite");
    assert_has(words(&client, "agent_message_chunk"), "3. Drop it");
}
