//! Hooks, written as a user of Qwen Code would.

use crate::support::*;

fn command(line: &str) -> Value {
    json!({ "type": "command", "command": line })
}

fn printing(reply: Value) -> Value {
    command(&format!("echo '{reply}'"))
}

fn deciding(decision: &str, input: Option<&str>) -> Value {
    let input = input.map(|line| json!({ "command": line }));
    printing(
        json!({ "hookSpecificOutput": { "permissionDecision": decision, "permissionDecisionReason": "Policy.", "updatedInput": input } }),
    )
}

fn hooked(event: &str, hooks: Vec<Value>, script: Vec<Reply>) -> Project {
    let settings = json!({ "hooks": { event: [{ "hooks": hooks }] }, "permissions": { "deny": ["Bash(touch denied)"] } });
    Project::new(script).with(FILE, SOURCE).with(QWEN, settings.to_string())
}

fn todo(status: &str) -> Reply {
    call("todo_write", json!({ "todos": [{ "id": "1", "content": "Look", "status": status }] }))
}

/// Each event's input, from the files that the hooks wrote.
fn logged(project: &Project, event: &str) -> Vec<Value> {
    project.read(&format!("../{event}")).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_event_fires_with_qwen_codes_fields() {
    let expected = [
        ("SessionStart", json!({ "source": "startup", "model": "scripted", "permission_mode": "auto_edit" })),
        ("UserPromptSubmit", json!({ "prompt": "go" })),
        ("PreToolUse", json!({ "tool_name": "read_file", "tool_input": { "file_path": FILE } })),
        (
            "PostToolUse",
            json!({ "tool_response": { "llmContent": numbered(SOURCE), "returnDisplay": numbered(SOURCE) } }),
        ),
        ("PostToolUseFailure", json!({ "error": "missing does not exist.", "is_interrupt": false })),
        (
            "PermissionRequest",
            json!({ "tool_name": "run_shell_command", "permission_suggestions": ["Bash(make)"] }),
        ),
        ("PostToolBatch", json!({})),
        ("TodoCreated", json!({ "todo_content": "Look", "todo_status": "pending", "phase": "validation" })),
        ("TodoCompleted", json!({ "todo_id": "1", "previous_status": "pending", "phase": "validation" })),
        ("MessageDisplay", json!({ "displayed_text": "Done.", "is_final": true })),
        ("Notification", json!({ "notification_type": "permission_prompt", "message": "Run make" })),
        (
            "Stop",
            json!({ "last_assistant_message": "Done.", "stop_hook_active": false, "input_tokens": 1050 }),
        ),
        ("SessionEnd", json!({ "reason": "prompt_input_exit" })),
        ("StopFailure", json!({ "error": "authentication_failed" })),
        ("PermissionDenied", json!({ "reason": "classifier_blocked" })),
    ];
    let later = [
        "UserPromptExpansion",
        "SessionDelete",
        "SubagentStart",
        "SubagentStop",
        "PreCompact",
        "PostCompact",
        "InstructionsLoaded",
    ];
    let events = expected.iter().map(|(event, _)| *event).chain(later);
    let hooks: Value = events
        .map(|event| {
            (event, json!([{ "hooks": [command(&format!("cat >> \"$QWEN_PROJECT_DIR/../{event}\""))] }]))
        })
        .collect();
    let script = vec![
        read(FILE),
        calls([read("missing"), shell("make"), todo("pending"), todo("completed")]),
        say("Done."),
        shell("rm -r a"),
        Reply::error(401, "who?"),
    ];
    let project = Project::new(script).with(FILE, SOURCE).with(QWEN, json!({ "hooks": hooks }).to_string());
    assert_lacks(project.run(&["--mode", "auto-edit"]).stderr, "emend:");
    project.run(&["--mode", "auto"]);
    for (event, fields) in expected {
        let inputs = logged(&project, event);
        let has_fields =
            |input: &&Value| fields.as_object().unwrap().iter().all(|(name, value)| input[name] == *value);
        let input = inputs.iter().find(has_fields).unwrap_or_else(|| panic!("{event}: {inputs:?}"));
        assert_eq!([&input["hook_event_name"], &input["cwd"]], [event, project.root.to_str().unwrap()]);
        let [id, path, time, prompt] = ["session_id", "transcript_path", "timestamp", "prompt_id"]
            .map(|name| input[name].as_str().unwrap());
        assert!(
            project.conversations().contains(&path.into()) && path.ends_with(&format!("/{id}.jsonl")),
            "{input}"
        );
        assert!(time.len() > 20 && prompt.starts_with(id));
    }
    assert_eq!(logged(&project, "PostToolBatch")[1]["tool_calls"][1]["tool_input"]["command"], "make");
}

#[test]
fn any_deny_wins_in_any_order() {
    for (denial, reason) in [
        (deciding("deny", None), "Policy."),
        (command("echo '{}'; echo Not here >&2; exit 2"), "Not here"),
        (printing(json!({ "decision": "block", "reason": "Old style" })), "Old style"),
        (command(r#"echo checking; echo '{"decision": "deny", "reason": "Late"}'"#), "Late"),
    ] {
        for hooks in
            [vec![denial.clone(), deciding("allow", None)], vec![deciding("allow", None), denial.clone()]]
        {
            let project = hooked("PreToolUse", hooks, vec![shell("touch ran")]);
            assert_has(&project.results()[0], &format!("Denied by a hook: {reason}"));
            assert!(!project.has("ran"));
        }
    }
}

#[test]
fn a_hook_can_answer_for_a_person_or_call_one_but_not_lift_a_deny_or_plan_mode() {
    let granted = printing(json!({ "hookSpecificOutput": { "decision": { "behavior": "allow" } } }));
    for (event, hook, mode, runs) in [
        ("PreToolUse", deciding("allow", None), "default", true),
        ("PermissionRequest", granted, "default", true),
        ("PreToolUse", printing(json!({ "decision": "allow" })), "default", false),
        ("PreToolUse", deciding("allow", None), "plan", false),
        ("PreToolUse", deciding("ask", None), "yolo", false),
    ] {
        let project = hooked(event, vec![hook], vec![calls([shell("touch ran"), shell("touch denied")])]);
        project.run(&["--mode", mode]);
        assert_eq!((project.has("ran"), project.has("denied")), (runs, false), "{event} {mode}");
    }
}

#[test]
fn changed_input_is_judged_again() {
    for (hooks, mode, made) in [
        (vec![deciding("allow", Some("touch changed"))], "default", true),
        (vec![deciding("allow", Some("touch changed; touch denied"))], "yolo", false),
        (vec![deciding("", Some("touch changed"))], "default", false),
        (vec![deciding("allow", None), deciding("", Some("touch changed"))], "default", false),
    ] {
        let project = hooked("PreToolUse", hooks, vec![shell("ls")]);
        project.run(&["--mode", mode]);
        assert_eq!(project.has("changed"), made);
        assert_has(&project.model.results()[0], "A hook changed the arguments");
    }
}

#[test]
fn matchers_choose_tools_and_sequential_hooks_see_earlier_changes() {
    let logging = |name: &str| command(&format!("cat >> ../{name}"));
    let groups = json!([
        { "matcher": "Write | Bash", "sequential": true, "hooks": [deciding("", Some("true")), logging("aliases")] },
        { "matcher": "^(?!glob|run).*", "hooks": [logging("regex")] },
        { "matcher": "Read", "hooks": [logging("no-group")] },
    ]);
    let script = vec![shell("ls"), read(FILE), call("glob", json!({ "pattern": "*" }))];
    let project = Project::new(script)
        .with(FILE, SOURCE)
        .with(QWEN, json!({ "hooks": { "PreToolUse": groups } }).to_string());
    project.results();
    for (name, expected) in [
        ("aliases", json!({ "command": "true" })),
        ("regex", json!({ "file_path": FILE })),
        ("no-group", json!({ "file_path": FILE })),
    ] {
        assert_eq!(
            logged(&project, name).iter().map(|input| &input["tool_input"]).collect::<Vec<_>>(),
            [&expected]
        );
    }
}

#[test]
fn a_hook_that_fails_or_hangs_is_reported_and_ended_and_blocks_nothing() {
    let hanging = json!({ "type": "command", "command": STUBBORN, "timeout": 1000, "name": "slow" });
    let hooks = vec![command("echo oops $OPENAI_API_KEY >&2; exit 1"), command("echo '{ broken'"), hanging];
    let project = hooked("PreToolUse", hooks, vec![shell("touch ran")]);
    let log = project.run(&["--mode", "yolo"]).stderr;
    for part in [
        "failed (exit status: 1): oops\n",
        "printed broken JSON",
        "The PreToolUse hook `slow` timed out after 1 s",
    ] {
        assert_has(&log, part);
    }
    assert!(project.has("ran"));
    project.wait_for_child_to_end();
}

#[test]
fn a_cancel_ends_a_hook_and_its_call_does_not_run() {
    let project = hooked("PreToolUse", vec![command(STUBBORN)], vec![shell("touch ran")]);
    let mut editor =
        Editor::start(&project, Profile::Helix, json!({ "initializationOptions": { "mode": "yolo" } }));
    editor.prompt("go");
    editor.until("the run", |editor| !editor.progress("report").is_empty());
    project.wait_for_child();
    editor.command("emend.cancel", json!([]));
    editor.finish();
    project.wait_for_child_to_end();
    assert!(!project.has("ran"));
}

#[test]
fn added_context_reaches_the_model() {
    let adding = |text: &str| {
        printing(json!({ "hookSpecificOutput": { "additionalContext": text }, "systemMessage": "For you" }))
    };
    for (event, hook, arrives) in [
        ("SessionStart", command("echo Extra"), true),
        ("UserPromptSubmit", command("echo Extra"), true),
        ("PreToolUse", adding("Extra"), true),
        ("PostToolUse", adding("Extra"), true),
        ("PostToolUse", command("echo Extra >&2; exit 2"), true),
        ("PostToolBatch", adding("Extra"), true),
        ("PostToolUse", command("echo Extra"), false),
        (
            "PostToolUse",
            json!({ "type": "command", "command": "echo Extra >&2; exit 2", "async": true }),
            false,
        ),
    ] {
        let project = hooked(event, vec![hook.clone()], vec![read(FILE)]);
        let log = project.run(&[]).stderr;
        assert_eq!(project.model.last_request().contains("Extra"), arrives, "{event} {hook}");
        assert_eq!(log.contains("For you"), hook.to_string().contains("For you"));
    }
}

#[test]
fn hooks_can_refuse_a_prompt_stop_a_run_and_keep_one_going() {
    let project = hooked("UserPromptSubmit", vec![command("echo Has a secret >&2; exit 2")], Vec::new());
    assert_has(project.run(&[]).stderr, "A hook refused the prompt: Has a secret");
    assert_eq!(project.model.request_count(), 0);

    let stopping = printing(json!({ "continue": false, "stopReason": "Enough" }));
    let project = hooked("PostToolUse", vec![stopping], vec![calls([shell("ls"), shell("touch ran")])]);
    assert_has(project.run(&["--mode", "yolo"]).stderr, "A hook stopped the run: Enough");
    assert_eq!((project.model.request_count(), project.has("ran")), (1, false));

    let project = hooked("Stop", vec![command("cat >> ../Stop; echo Run the tests >&2; exit 2")], Vec::new());
    assert_eq!((project.run(&[]).code, project.model.request_count()), (Some(0), 9));
    assert_has(project.model.last_prompt(), "Run the tests");
    assert_eq!(logged(&project, "Stop")[1]["stop_hook_active"], true);
}

#[test]
fn an_http_hook_gets_the_event_and_only_the_variables_that_it_names() {
    let server = Model::new(Vec::new());
    let hook = json!({ "type": "http", "url": format!("{}/hook?a=$MINE&b=$OPENAI_API_KEY", server.origin()), "allowedEnvVars": ["MINE"] });
    server.route(
        "/hook?a=mine&b=",
        Reply::json(200, json!({ "hookSpecificOutput": { "permissionDecision": "deny" } })),
    );
    server.route("/hook?a=mine&b=", Reply::json(307, json!({})).header("location", "/elsewhere"));
    let once = json!({ "type": "http", "url": format!("{}/once", server.origin()), "once": true });
    let project = hooked("PreToolUse", vec![hook, once], vec![shell("touch a"), shell("touch b")])
        .with_variable("MINE", "mine");
    assert_has(project.run(&["--mode", "yolo"]).stderr, "answered 307");
    assert_eq!((project.has("a"), project.has("b"), server.forms().len()), (false, true, 3));
    assert_has(&server.forms()[0], "\"command\":\"touch a\"");
}

#[test]
fn a_prompt_hook_asks_a_model() {
    let hook = json!({ "type": "prompt", "prompt": "Is this wise? $ARGUMENTS", "model": "wise" });
    let script = vec![
        shell("touch a"),
        say("```json\n{\"ok\": false, \"reason\": \"Unwise\"}\n```"),
        shell("touch b"),
        say("{\"ok\": true}"),
    ];
    let project = hooked("PreToolUse", vec![hook], script);
    assert_has(&project.results()[0], "Denied by a hook: Unwise");
    let asked = &project.model.requests()[1];
    assert_eq!((project.has("a"), project.has("b"), &asked["model"]), (false, true, &json!("wise")));
    assert_has(asked["messages"][1]["content"].as_str().unwrap(), "Is this wise? {\"session_id\"");
}

#[test]
fn a_conversation_ends_with_the_next_one_and_with_the_editor() {
    let hook = "hooks = [{ type = 'command', command = 'cat >> ../log' }]";
    let (project, mut editor) = desk(Profile::Neovim, "default", Vec::new());
    project.write(
        CONFIG,
        format!("[[hooks.SessionEnd]]\n{hook}\n[[hooks.SessionStart]]\nmatcher = 'clear'\n{hook}"),
    );
    project.write("../log", "");
    editor.ask("one");
    editor.command("emend.new", json!([]));
    poll(|| "the first end".to_owned(), || project.peek("../log").ends_with('\n'));
    editor.ask("two");
    editor.request("shutdown", Value::Null);
    editor.notify("exit", Value::Null);
    poll(|| project.peek("../log"), || project.peek("../log").matches('\n').count() == 3);
    let inputs = logged(&project, "log");
    assert_eq!(
        [&inputs[0]["reason"], &inputs[1]["source"], &inputs[2]["reason"]],
        ["clear", "clear", "prompt_input_exit"]
    );
    assert!(
        inputs[0]["session_id"] != inputs[1]["session_id"]
            && inputs[1]["session_id"] == inputs[2]["session_id"]
    );
}

#[test]
fn a_hook_keeps_a_todo_from_being_completed() {
    let objection = command("echo Test it first >&2; exit 2");
    let results =
        hooked("TodoCompleted", vec![objection], vec![todo("pending"), todo("completed")]).results();
    assert_lacks(&results[0], "Test it first");
    assert_has(&results[1], "The list is unchanged, as a hook objects: Test it first");
}

#[test]
fn hooks_that_follow_an_edit_see_it_where_the_editor_saves() {
    for event in ["PostToolUse", "PostToolBatch", "Stop"] {
        let project = hooked(event, vec![command("cp *.py seen")], vec![fix()]);
        let hello = json!({ "initializationOptions": { "mode": "yolo" }, "capabilities": { "experimental": { "emend": { "save": true } } } });
        let mut editor = Editor::start(&project, Profile::Neovim, hello);
        editor.open(FILE);
        editor.ask("fix it");
        assert_eq!(project.read("seen"), FIXED, "{event}");
    }
}

/// Helix in `auto-edit`, once a linter's hook waits for the fix to be saved.
fn waiting_to_lint(event: &str) -> (Project, Editor) {
    let linter = command("touch ../ran; grep -q 'w + h' *.py && echo 'It adds.' >&2 && exit 2; true");
    let log = json!({ "type": "command", "command": "echo ran >> ../logged", "async": true });
    let project = hooked(event, vec![linter, log], vec![fix()]);
    let hello = json!({ "initializationOptions": { "mode": "auto-edit" } });
    let mut editor = Editor::start(&project, Profile::Helix, hello);
    editor.open(FILE);
    editor.prompt("fix it");
    editor.approval(&format!("to run the {event} hook"));
    (project, editor)
}

#[test]
fn a_hook_waits_for_a_save_where_the_editor_cannot_be_asked() {
    for event in ["PostToolUse", "Stop"] {
        let (project, mut editor) = waiting_to_lint(event);
        editor.save(FILE);
        editor.finish();
        assert!(project.has("../ran"));
        assert_eq!(project.model.request_count(), 2);
        assert_lacks(project.model.last_request(), "It adds.");
    }
}

#[test]
fn a_hook_that_waits_can_be_run_anyway_rejected_or_cancelled() {
    let (project, mut editor) = waiting_to_lint("PostToolUse");
    editor.choose(FILE, "Run anyway");
    editor.finish();
    assert_has(&project.model.results()[0], "It adds.");
    assert_has(&project.model.results()[0], &format!("not yet on disk: {FILE}"));

    let (project, mut editor) = waiting_to_lint("PostToolUse");
    editor.choose(FILE, "Reject the PostToolUse hook");
    editor.finish();
    assert_has(&project.model.results()[0], "hook was not run");
    editor.message("The PostToolUse hook was not run");
    poll(String::new, || project.has("../logged"));
    assert!(!project.has("../ran"));

    let (project, mut editor) = waiting_to_lint("Stop");
    editor.command("emend.reject", json!(["Name it better first."]));
    editor.finish();
    assert_has(project.model.last_request(), "The user said: Name it better first.");
    poll(String::new, || project.has("../logged") && project.read("../logged") == "ran\nran\n");
    assert!(!project.has("../ran"));

    let (project, mut editor) = waiting_to_lint("Stop");
    editor.command("emend.cancel", json!([]));
    editor.finish();
    assert!(!project.has("../ran") && editor.approvals().is_empty());
}

#[test]
fn what_a_hook_writes_is_told_to_the_model_and_undone_with_the_run() {
    for event in ["PostToolUse", "PostToolBatch", "Stop"] {
        let project =
            hooked(event, vec![command("sed -i 's/w \\* h/(h * w)/' *.py; echo ran >> log")], vec![fix()]);
        assert_has(project.run(&["--yolo"]).stderr, &format!("The {event} hook changed {FILE}"));
        assert_eq!(project.model.last_request().contains("A hook has since changed"), event != "Stop");
        assert_has(project.read(FILE), "(h * w)");
        assert_eq!(project.invoke(&["undo", "--yes"]).code, Some(0));
        assert_eq!((&*project.read(FILE), &*project.read("log")), (SOURCE, "ran\n"));
    }
}

#[test]
fn what_a_hook_writes_after_a_command_or_a_read_is_undone_too() {
    for (tool, later) in [("Bash", shell("touch z")), ("Read", read(FILE))] {
        let group = json!({ "matcher": tool, "hooks": [command(r"sed -i 's/w \* h/(h * w)/' *.py")] });
        let settings = json!({ "hooks": { "PostToolUse": [group] } });
        let project = Project::new(vec![fix(), later]).with(FILE, SOURCE).with(QWEN, settings.to_string());
        project.run(&["--yolo"]);
        assert_has(project.model.last_request(), "A hook has since changed");
        assert_eq!(project.invoke(&["undo", "--yes"]).code, Some(0));
        assert_eq!(project.read(FILE), SOURCE);
    }
}

#[test]
fn the_model_is_told_when_the_editor_has_not_reloaded_what_a_hook_wrote() {
    let project = hooked("PostToolUse", vec![command("sed -i '1i # checked' *.py")], vec![fix()]);
    let mut editor =
        Editor::start(&project, Profile::Helix, json!({ "initializationOptions": { "mode": "yolo" } }));
    editor.open(FILE);
    editor.prompt("fix it");
    editor.approval("to run the PostToolUse hook");
    editor.save(FILE);
    editor.finish();
    assert_has(&project.model.results()[0], &format!("see the old text, and refuse to edit it: {FILE}"));
}

#[test]
fn a_hook_waits_for_the_save_of_a_single_hunk() {
    let project = hooked("Stop", vec![command("true")], vec![edit("b.py", "a\n-\nb\n", "A\n-\nB\n")])
        .with("b.py", "a\n-\nb\n");
    let mut editor = Editor::start(&project, Profile::Helix, json!({}));
    editor.open(FILE);
    editor.open("b.py");
    editor.prompt("go");
    editor.approval("(+2 -2)");
    editor.command("emend.approve", json!(["hunk", 1]));
    editor.approval("(+1 -1)");
    editor.command("emend.reject", json!([]));
    editor.approval("Save b.py to run the Stop hook");
}

#[test]
fn undo_leaves_no_mark_on_a_line_that_a_hook_and_then_the_agent_changed() {
    let gate = Gate::default();
    let script = vec![edit("b.txt", "a", "A"), edit("b.txt", "G", "G2").pause(&gate)];
    let project = hooked("PostToolUse", vec![command("sed -i s/g/G/ b.txt")], script)
        .with("b.txt", "a\nb\nc\nd\ne\nf\ng\n");
    let hello = json!({ "initializationOptions": { "mode": "auto-edit" }, "capabilities": { "experimental": { "emend": { "save": true } } } });
    let mut editor = Editor::start(&project, Profile::Neovim, hello);
    editor.open(FILE);
    editor.prompt("go");
    editor.message("hook changed b.txt");
    editor.reload("b.txt");
    gate.open();
    editor.finish();
    editor.see_marks("b.txt", &[0, 6]);
    editor.perform("emend.undo", json!([]));
    editor.see_marks("b.txt", &[]);
}

#[test]
fn what_a_hook_wrote_before_a_cancel_or_after_a_subagent_is_undone() {
    let format = r"sed -i 's/w \* h/(h * w)/' *.py";
    let project = hooked("Stop", vec![command(&format!("{format}; touch ../ran; sleep 60"))], vec![fix()]);
    let hello = json!({ "initializationOptions": { "mode": "yolo" } });
    let mut editor = Editor::start(&project, Profile::Helix, hello);
    editor.open(FILE);
    editor.prompt("fix it");
    editor.approval("to run the Stop hook");
    editor.save(FILE);
    poll(String::new, || project.has("../ran"));
    editor.command("emend.cancel", json!([]));
    editor.finish();
    editor.close(FILE);
    assert_has(editor.perform("emend.undo", json!([])), "Undid");
    assert_eq!(project.read(FILE), SOURCE);

    let project = hooked("SubagentStop", vec![command(format)], vec![agent("Fix it", json!({})), fix()]);
    project.run(&["--yolo"]);
    assert_has(project.read(FILE), "(h * w)");
    project.invoke(&["undo", "--yes"]);
    assert_eq!(project.read(FILE), SOURCE);
}
