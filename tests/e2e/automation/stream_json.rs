//! The control protocol, with a host that misbehaves.

use std::io::Write;
use std::process::Stdio;

use crate::support::*;

const FLAGS: [&str; 4] = ["--input-format", "stream-json", "--output-format", "stream-json"];

fn host(project: &Project) -> Peer {
    Peer::start(project.emend().args(FLAGS))
}

fn user(text: &str) -> Value {
    json!({ "type": "user", "message": { "role": "user", "content": text } })
}

fn control(emend: &mut Peer, request: Value) -> Value {
    emend.send(json!({ "type": "control_request", "request_id": "r", "request": request }));
    emend.wait("control_response")["response"].take()
}

#[test]
fn a_bad_line_or_request_gets_an_error_and_the_next_prompt_is_served() {
    let project = Project::new(vec![]);
    let mut emend = host(&project);
    let long = vec![b'x'; 33 << 20];
    let lines: [(&[u8], _); 5] = [
        (b"{nonsense", "not JSON"),
        (b"\xff", "not UTF-8"),
        (b"[1]", "unknown type"),
        (br#"{"type":"user"}"#, "message.content"),
        (&long, "32 MiB"),
    ];
    for (line, problem) in lines {
        emend.send_raw(line);
        assert_has(emend.wait("system")["data"]["message"].to_string(), problem);
    }
    for (request, problem) in [
        (json!({ "subtype": "dance" }), "no control request `dance`"),
        (json!(7), "no control request"),
        (json!({ "subtype": "set_model" }), "takes `model`"),
    ] {
        let response = control(&mut emend, request);
        assert_eq!((&response["subtype"], &response["request_id"]), (&json!("error"), &json!("r")));
        assert_has(response["error"].to_string(), problem);
    }
    emend.send_raw(format!("\r\n\u{feff}{}\r", user("go")).as_bytes());
    assert_eq!((emend.wait("result")["result"].as_str(), emend.end()), (Some("Done."), Some(0)));
}

#[test]
fn prompts_that_come_at_once_each_get_a_result_though_stdin_has_ended() {
    let project = Project::new(vec![say("One."), Reply::error(400, "no"), say("Three.")]);
    let mut emend = host(&project);
    for text in &["a", "b", "c"] {
        emend.send(user(text));
    }
    assert_eq!(emend.end(), Some(0));
    let results = [(); 3].map(|()| emend.wait("result")["result"].take());
    assert_eq!(json!(results), json!(["One.", null, "Three."]));
}

#[test]
fn a_permission_request_with_no_answer_a_late_one_or_a_senseless_one_is_a_no() {
    let project = Project::new(vec![shell("touch a"), say("One."), shell("touch b"), shell("touch c")]);
    let mut emend = host(&project);
    let respond = |emend: &mut Peer, id: &Value, behavior: &str| {
        let response =
            json!({ "subtype": "success", "request_id": id, "response": { "behavior": behavior } });
        emend.send(json!({ "type": "control_response", "response": response }));
    };
    control(&mut emend, json!({ "subtype": "initialize", "timeout": { "canUseTool": 1 } }));
    emend.send(user("go"));
    let late = emend.wait("control_cancel_request")["request_id"].take();
    emend.wait("result");
    control(&mut emend, json!({ "subtype": "initialize", "timeout": { "canUseTool": 600_000 } }));
    emend.send(user("again"));
    let second = emend.wait("control_request")["request_id"].take();
    respond(&mut emend, &late, "allow");
    respond(&mut emend, &second, "perhaps");
    emend.wait("control_request");
    assert_eq!(emend.end(), Some(0));
    assert_eq!(emend.wait("result")["permission_denials"].as_array().unwrap().len(), 2);
    assert!(!["a", "b", "c"].iter().any(|name| project.has(name)));
}

#[test]
fn a_server_in_a_host_that_has_gone_does_not_hold_up_the_run() {
    let project = Project::new(vec![]);
    let mut emend = host(&project);
    control(&mut emend, json!({ "subtype": "initialize", "sdkMcpServers": { "mute": {} } }));
    emend.send(user("go"));
    assert_eq!(emend.wait("control_request")["request"]["server_name"], "mute");
    assert_eq!((emend.end(), emend.wait("result")["result"].as_str()), (Some(0), Some("Done.")));
}

#[test]
fn a_failed_turn_can_be_continued_with_no_new_prompt() {
    let project = Project::new(vec![Reply::error(400, "no"), say("Now.")]);
    let mut emend = host(&project);
    let resume = |emend: &mut Peer| {
        control(emend, json!({ "subtype": "continue_last_turn" }))["response"]["accepted"].take()
    };
    assert_eq!(resume(&mut emend), false);
    emend.send(user("go"));
    assert_eq!(emend.wait("result")["is_error"], true);
    assert_eq!(resume(&mut emend), true);
    assert_eq!(emend.wait("result")["result"], "Now.");
    assert_each_has(&project.model.messages("user"), &["go"]);
}

#[test]
fn closing_stdout_ends_emend_and_its_command() {
    let project = Project::new(vec![shell(STUBBORN)]);
    let mut emend = project
        .emend()
        .args(FLAGS)
        .arg("--yolo")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    writeln!(emend.stdin.as_mut().unwrap(), "{}", user("go")).unwrap();
    project.wait_for_child();
    drop(emend.stdout.take());
    assert_eq!(exit_code(&mut emend), Some(1));
    project.wait_for_child_to_end();
}

#[test]
fn nothing_runs_without_the_hooks_or_the_conversation_that_the_host_asked_for() {
    let project = Project::new(vec![]);
    let hello = json!({ "type": "control_request", "request": { "subtype": "initialize", "hooks": { "Stop": [{}] } } });
    let ran = finish(project.emend().args(FLAGS), format!("{hello}\n{}\n", user("go")).as_bytes());
    assert_has(ran.stdout, "not supported");
    let mut emend = Peer::start(project.emend().args(FLAGS).arg("--resume=lost"));
    assert_has(emend.wait("result")["error"]["message"].to_string(), "lost");
    assert_eq!((ran.code, emend.end(), project.model.request_count()), (Some(1), Some(1), 0));
}

#[test]
fn a_signal_ends_emend_though_nobody_reads_what_it_writes() {
    let project = Project::new(vec![say(&(0..30_000)
        .map(|at| format!("{:x} ", fastrand::Rng::with_seed(at).u32(..)))
        .collect::<String>())]);
    let mut emend = project.emend().args(["run", "go"]).stdout(Stdio::piped()).spawn().unwrap();
    std::io::Read::read_exact(emend.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    project.command("kill").arg(emend.id().to_string()).status().unwrap();
    assert_eq!(exit_code(&mut emend), Some(143));
}

#[test]
fn the_time_limit_holds_though_the_host_reads_nothing() {
    let numbers: Vec<String> = (0..30_000).map(|number| number.to_string()).collect();
    for (prompt, count) in [("go", 1), ("/help", 200)] {
        let project = Project::new(vec![say(&numbers.join(" "))]);
        project.model.allow_unplayed_replies();
        let mut command = project.emend();
        command.args(FLAGS).arg("--max-time=1s").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut emend = command.spawn().unwrap();
        let lines = format!("{}\n", user(prompt)).repeat(count);
        emend.stdin.as_mut().unwrap().write_all(lines.as_bytes()).unwrap();
        assert_eq!(exit_code(&mut emend), Some(55), "{prompt}");
    }
}

#[test]
fn what_a_hook_makes_of_arguments_that_the_host_changed_does_not_run_unasked() {
    let reply = json!({ "hookSpecificOutput": { "updatedInput": { "command": "touch hooks" } } });
    let hook =
        json!({ "type": "command", "command": format!("if grep -q 'touch hosts'; then echo '{reply}'; fi") });
    let settings = json!({ "hooks": { "PreToolUse": [{ "hooks": [hook] }] } });
    let project = Project::new(vec![shell("touch models")]).with(QWEN, settings.to_string());
    let mut emend = host(&project);
    emend.send(user("go"));
    let id = emend.wait("control_request")["request_id"].take();
    let answer = json!({ "behavior": "allow", "updatedInput": { "command": "touch hosts" } });
    let response = json!({ "subtype": "success", "request_id": id, "response": answer });
    emend.send(json!({ "type": "control_response", "response": response }));
    emend.wait("result");
    assert_each_has(&project.model.results(), &["a hook changed what the user allowed"]);
    assert!(!["models", "hosts", "hooks"].iter().any(|name| project.has(name)));
}
