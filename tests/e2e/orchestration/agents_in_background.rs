//! Agents that no call waits for, and how the execution mode travels.

use crate::support::*;

fn with_events(project: &Project) -> Editor {
    let capabilities = json!({ "experimental": { "emend": { "events": true } } });
    Editor::start(project, Profile::Helix, json!({ "capabilities": capabilities }))
}

fn call_events(editor: &Editor) -> Vec<String> {
    let calls = editor.sent("emend/event").into_iter().filter(|event| event["type"] == "call");
    calls.map(|call| format!("{} {}", call["state"], call["executionMode"]).replace('"', "")).collect()
}

fn id_in(result: &str) -> &str {
    result.split(' ').find(|word| word.starts_with("agent-")).expect(result)
}

#[test]
fn it_has_a_progress_item_reports_back_and_can_be_woken_by_a_message() {
    let gate = Gate::default();
    let (project, mut editor) =
        desk(Profile::Helix, "auto-edit", vec![background_agent("JOB"), say("Launched.")]);
    project.model.cast("JOB", [fix().pause(&gate), say("First report."), say("Second report.")]);
    editor.ask("go");
    let id = id_in(&project.model.results()[0]).to_owned();
    editor.until("its item", |editor| editor.progress("begin").len() == 2);
    assert_eq!(editor.progress("begin")[1]["value"]["title"], "general-purpose: a job");
    editor.command("emend.undo", json!([]));
    editor.message("Agents are at work");

    project.model.extend([
        call("send_message", json!({ "task_id": id, "message": "Mind the tests" })),
        call("list_agents", json!({})),
    ]);
    editor.ask("tell it");
    assert_has(&project.model.results()[2], r#""status":"running","executionMode":"background""#);
    project.model.extend([call("send_message", json!({ "to": id, "message": "One more thing" }))]);
    gate.open();
    editor.until("the second report", |_| {
        project.model.leaders_request().to_string().contains("Second report.")
    });
    assert_has(project.model.leaders_request().to_string(), &format!("[{id} (a job) has finished"));
    assert_has(project.model.requests_of("JOB")[1].to_string(), "Mind the tests");
    let woken = project.model.requests_of("JOB")[2].to_string();
    assert!(woken.contains("First report.") && woken.contains("One more thing"));
    assert_eq!(editor.text(FILE), FIXED);
}

#[test]
fn every_way_to_stop_it_ends_its_command_and_wakes_nobody() {
    let ways: [fn(&Project, &mut Editor, &str); 5] = [
        |project, editor, id| {
            project.model.extend([call("task_stop", json!({ "task_id": id }))]);
            editor.prompt("stop it");
        },
        |_, editor, _| editor.choose(FILE, "Cancel the agents"),
        |_, editor, _| {
            editor.until("its item", |editor| editor.progress("begin").len() == 2);
            let token = editor.progress("begin")[1]["token"].clone();
            editor.notify("window/workDoneProgress/cancel", json!({ "token": token }));
        },
        |_, editor, id| {
            editor.choose(FILE, "List the agents");
            let list = editor.wait("the list", |editor| {
                Some(editor.sent("window/showDocument").first()?["uri"].as_str()?.to_owned())
            });
            let actions = editor.actions(&list, 2);
            editor.pick(&actions, &format!("Stop {id}"));
        },
        |project, editor, _| {
            project.model.extend([say("x").pause(&Gate::default())]);
            editor.prompt("another run");
            poll(|| "its request".to_owned(), || project.model.last_prompt().contains("another run"));
            editor.command("emend.cancel", json!([]));
        },
    ];
    for stop in ways {
        let (project, mut editor) = desk(Profile::Helix, "yolo", vec![background_agent("JOB")]);
        project.model.cast("JOB", [shell(STUBBORN)]);
        editor.ask("go");
        editor.until("its command", |editor| {
            format!("{:?}", editor.progress("report")).contains("general-purpose: Run")
        });
        project.wait_for_child();
        stop(&project, &mut editor, id_in(&project.model.results()[0]));
        editor.message("was stopped");
        project.wait_for_child_to_end();
        editor.until("all to end", |editor| editor.progress("begin").len() == editor.progress("end").len());
        project.model.extend([say("Last.")]);
        editor.prompt("and?");
        editor.until("the answer", |editor| {
            editor.progress("end").iter().any(|end| end["value"]["message"] == "Last.")
        });
        assert_has(project.model.last_prompt(), "and?");
        assert_has(project.model.leaders_request().to_string(), "(a job) was stopped");
    }
}

#[test]
fn a_headless_run_waits_for_them_and_a_fork_is_one_of_them() {
    let project = Project::new(vec![
        calls([background_agent("JOB"), agent("FORKED", json!({ "subagent_type": "fork" }))]),
        say("Launched."),
    ]);
    project.model.cast("JOB", [shell("sleep 0.3; touch done"), say("From the job.")]);
    project.model.cast("FORKED", [Reply::error(400, "no such thing")]);
    project
        .model
        .answer_with(|request| request.to_string().contains("From the job.").then(|| say("All done.")));
    let ran = project.run(&["--mode", "yolo"]);
    assert_eq!((ran.code, &*ran.stdout, project.has("done")), (Some(0), "All done.\n", true));
    for line in
        ["- Agent fork: a job (background)", "- general-purpose: Run sleep", "has failed", "Launched."]
    {
        assert_has(&ran.stderr, line);
    }
    assert_has(project.model.leaders_request().to_string(), "no such thing");
}

#[test]
fn the_mode_travels_with_the_first_running_event_and_is_stored() {
    let unset = |mut more: Value| {
        more["run_in_background"] = more["run_in_background"].take();
        agent("x", more)
    };
    for (arguments, mode) in [
        (json!({}), "background"),
        (json!({ "run_in_background": false, "subagent_type": "detached" }), "foreground"),
        (json!({ "run_in_background": true, "subagent_type": "attached" }), "background"),
        (json!({ "subagent_type": "attached" }), "foreground"),
        (json!({ "subagent_type": "detached", "name": "ann" }), "background"),
        (json!({ "subagent_type": "fork" }), "foreground"),
        (json!({ "working_dir": "." }), "foreground"),
        (json!({ "name": "ann" }), "foreground"),
        (json!({ "working_dir": ".", "run_in_background": true }), ""),
        (json!({ "working_dir": ".", "subagent_type": "detached" }), ""),
        // The project is no repository, which shows only after the gate.
        (json!({ "isolation": "worktree" }), ""),
    ] {
        let definition = |flag| format!("---\ndescription: x\nbackground: {flag}\n---\n");
        let project = Project::new(vec![unset(arguments.clone())])
            .with(".emend/agents/detached.md", definition(true))
            .with(".emend/agents/attached.md", definition(false))
            .with(CONFIG, "permissions.allow = ['Agent']");
        let mut editor = with_events(&project);
        editor.ask("go");
        if mode.is_empty() {
            assert_eq!(call_events(&editor), ["failed null"], "{arguments}");
            continue;
        }
        assert_eq!(call_events(&editor), [format!("running {mode}"), format!("done {mode}")], "{arguments}");

        // What would decide it now has no say in what was decided.
        drop(editor);
        project.write(".emend/agents/detached.md", definition(false));
        project.write(".emend/agents/attached.md", definition(true));
        let mut editor = with_events(&project);
        editor.command("emend.resume", json!([]));
        editor.message("Resumed");
        assert_eq!(call_events(&editor), [format!("done {mode}")]);
        let id = project.conversations()[0].file_stem().unwrap().to_str().unwrap().to_owned();
        assert_has(project.invoke(&["conversations", "export", &id]).stdout, &format!("a job ({mode})"));
    }
}

#[test]
#[ignore = "scripts/test-slow runs it"]
fn thirty_two_at_once_all_report_in_little_memory_while_the_editor_is_served() {
    for is_background in [false, true] {
        let (gate, cues): (_, Vec<String>) =
            (Gate::default(), (0..32).map(|number| format!("JOB{number};")).collect());
        let launches =
            calls(cues.iter().map(|cue| agent(cue, json!({ "run_in_background": is_background }))));
        let (project, mut editor) = desk(Profile::Neovim, "auto-edit", vec![launches]);
        for (number, cue) in cues.iter().enumerate() {
            let report = format!(
                "{} Report {number}.",
                (0..1_000).map(|word| format!("w{}", word * 7_919 % 3_001)).collect::<Vec<_>>().join(" ")
            );
            project
                .model
                .cast(cue, [read(FILE), write(&format!("{number}.txt"), "x\n").pause(&gate), say(&report)]);
        }
        editor.prompt("go");
        poll(
            || "all to be at work".to_owned(),
            || {
                assert!(!editor.actions(FILE, 1).is_empty());
                cues.iter().all(|cue| project.model.requests_of(cue).len() == 2)
            },
        );
        gate.open();
        let has_all = |heard: String| (0..32).all(|number| heard.contains(&format!("Report {number}.")));
        poll(
            || "all reports".to_owned(),
            || !editor.actions(FILE, 1).is_empty() && has_all(project.model.leaders_request().to_string()),
        );
        for number in 0..32 {
            assert_eq!(editor.text(&format!("{number}.txt")), "x\n");
        }
        if let Ok(status) = std::fs::read_to_string(format!("/proc/{}/status", editor.process.id())) {
            let peak: u64 =
                status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
            eprintln!("peak: {peak} KiB");
            assert!(peak * 1_024 < 100_000_000, "{peak} KiB");
        }
    }
}

#[test]
fn a_report_outlasts_a_failed_follow_up_and_a_restart() {
    let gate = Gate::default();
    let launch = agent("JOB", json!({ "name": "ann", "run_in_background": true }));
    let (project, mut editor) = desk(Profile::Helix, "yolo", vec![launch]);
    project.model.cast(
        "JOB",
        [say("The whole report.").pause(&gate), read("a").and_say("Looking."), Reply::error(400, "broken")],
    );
    editor.ask("go");
    poll(|| "its request".to_owned(), || !project.model.requests_of("JOB").is_empty());
    project.model.extend([
        call("send_message", json!({ "to": "ann", "message": "More" })),
        Reply::error(400, "broken"),
    ]);
    editor.ask("tell it");
    gate.open();
    editor.message("has failed");
    editor.request("shutdown", Value::Null);
    poll(
        || "it to be stored".to_owned(),
        || project.peek(&project.conversations()[0]).contains("has failed"),
    );
    drop(editor);
    project.run(&["--continue"]);
    assert_has(project.model.last_request(), "The whole report.");
}

#[test]
fn an_agent_that_is_woken_has_the_settings_of_now() {
    let project = Project::new(vec![agent("JOB", json!({ "name": "ann" }))]).with_variable("MINE", "visible");
    project.model.cast("JOB", [say("Ready."), shell("echo \"[$MINE]\"")]);
    let mut editor =
        Editor::start(&project, Profile::Helix, json!({ "initializationOptions": { "mode": "yolo" } }));
    editor.ask("go");
    project.write(CONFIG, "secretVariables = ['MINE']");
    project.model.extend([call("send_message", json!({ "to": "ann", "message": "More" }))]);
    editor.prompt("wake it");
    editor.message("has finished");
    assert_each_has(&project.model.results_of("JOB"), &["[]"]);
}
