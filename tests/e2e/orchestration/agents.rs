//! Subagents that a call waits for.

use crate::support::*;

#[test]
fn only_the_childs_answer_reaches_the_parent_and_it_sees_unsaved_text() {
    let (project, mut editor) = desk(Profile::Helix, "auto-edit", vec![agent("JOB: fix it", json!({}))]);
    project.model.cast("JOB", [read(FILE).and_say("Thinking aloud."), fix(), say("Fixed.")]);
    editor.append(FILE, "# unsaved\n");
    editor.ask("the user's own words");

    assert_eq!(project.model.results(), ["Fixed."]);
    assert_lacks(project.model.leaders_request().to_string(), "Thinking aloud");
    assert_lacks(project.model.requests_of("JOB")[0].to_string(), "the user's own words");
    assert_has(&project.model.results_of("JOB")[0], "# unsaved");
    assert_eq!(editor.text(FILE), format!("{FIXED}# unsaved\n"));
    assert_eq!(editor.progress("begin").len(), 1);
    assert_has(format!("{:?}", editor.progress("report")), "general-purpose: Read");
    editor.undo();
    assert_eq!(editor.text(FILE), format!("{SOURCE}# unsaved\n"));
}

#[test]
fn its_approvals_come_under_its_name_and_a_cancel_ends_it() {
    let (project, mut editor) = desk(Profile::Helix, "default", vec![agent("JOB", json!({}))]);
    project.model.cast("JOB", [fix(), shell(STUBBORN)]);
    editor.prompt("go");
    editor.approval("Allow? general-purpose: Edit");
    editor.choose(FILE, "Allow edit");
    editor.approval("general-purpose: Run");
    editor.save(FILE);
    editor.choose(FILE, "Allow run");
    project.wait_for_child();
    editor.command("emend.cancel", json!([]));
    editor.finish();
    project.wait_for_child_to_end();
    editor.ask("and?");
    assert_each_has(&project.model.results(), &["was stopped before it had finished"]);
}

#[test]
fn a_child_has_no_more_permission_than_its_parent() {
    let bold = "---\ndescription: x\napprovalMode: yolo\n---\n";
    let careful = "---\ndescription: x\napprovalMode: auto-edit\n---\n";
    for (mode, config, definition, call) in [
        ("default", "", bold, write("new", "x")),
        ("plan", "", bold, write("new", "x")),
        ("yolo", "permissions.deny = ['Edit(/new)']", bold, write("new", "x")),
        ("yolo", "", careful, shell("touch new")),
        // Its own mode would follow this rule, but its parent's sets it aside.
        ("auto", "permissions.allow = ['Bash']", careful, shell("touch new")),
    ] {
        let project = Project::new(vec![agent("OUTER", json!({ "subagent_type": "own" }))])
            .with(".emend/agents/own.md", definition)
            .with(CONFIG, config);
        project.model.cast("OUTER", [call.clone(), agent("INNER", json!({}))]);
        project.model.cast("INNER", [call]);
        project.run(&["--mode", mode]);
        assert_eq!(project.model.results_of("INNER").len(), 1);
        assert!(!project.has("new"), "{mode} {config}");
    }
}

#[test]
fn the_built_in_readers_only_read_and_rules_can_name_a_kind() {
    for kind in ["Explore", "explore", "review", "review-agent"] {
        let project = Project::new(vec![agent("JOB", json!({ "subagent_type": kind }))]).with(FILE, SOURCE);
        project.model.cast(
            "JOB",
            [read(FILE), fix(), shell("touch new"), call("exit_plan_mode", json!({ "plan": "x" }))],
        );
        project.results();
        assert_each_has(
            &project.model.results_of("JOB"),
            &["def area", "only read", "only read", "not among"],
        );
        assert!(!tool_names(&project.model.requests_of("JOB")[0]).contains(&"exit_plan_mode"));
    }
    let launches = ["review", "general", "nobody"].map(|kind| agent("x", json!({ "subagent_type": kind })));
    let project = Project::new(vec![calls(launches)]).with(CONFIG, "permissions.deny = ['Agent(review)']");
    assert_each_has(&project.results(), &["Denied", "Done.", "There are: general-purpose, Explore"]);
}

#[test]
fn a_fork_inherits_the_conversation_with_the_same_prefix() {
    let fork = |more: Value| {
        agent(
            "FORKED",
            json!({ "subagent_type": "fork", "run_in_background": null, "fork_turns": more[0], "fork_tools": more[1] }),
        )
    };
    let (project, mut editor) = desk(Profile::Helix, "yolo", vec![read(FILE), say("Read."), fork(json!([]))]);
    project.model.cast("FORKED", [say("From the fork."), fix()]);
    editor.ask("first");
    editor.ask("second");
    let parent = project.model.requests()[2].clone();
    let forked = project.model.requests_of("FORKED").remove(0);
    assert_eq!(forked["tools"], parent["tools"]);
    assert_eq!(forked["messages"].as_array().unwrap()[..5], parent["messages"].as_array().unwrap()[..5]);
    assert_eq!(project.model.results()[1], "From the fork.");

    project.model.extend([fork(json!(["1", ["read_file"]]))]);
    editor.ask("third");
    let forked = project.model.requests_of("FORKED").remove(1).to_string();
    assert!(forked.contains("third") && !forked.contains("second"));
    assert_each_has(&project.model.results_of("FORKED"), &["not among this agent's tools"]);
}

#[test]
fn depth_and_numbers_are_bounded() {
    let project = Project::new(vec![agent("ONE", json!({}))]).with(CONFIG, "agents.maxDepth = 2");
    project.model.cast("ONE", [background_agent("TWO"), agent("x", json!({ "run_in_background": true }))]);
    project.model.cast("TWO", [agent("THREE", json!({})), say("From two.")]);
    project.results();
    assert_each_has(&project.model.results_of("ONE"), &["From two.", "Only the top-level"]);
    assert_each_has(&project.model.results_of("TWO"), &["nested only 2 deep"]);

    let gate = Gate::default();
    let project = Project::new(vec![calls([(); 3].map(|()| background_agent("JOB")))])
        .with(CONFIG, "agents.maxRunning = 2");
    project.model.cast("JOB", [say("x").pause(&gate), say("x").pause(&gate)]);
    let mut editor = Editor::start(&project, Profile::Helix, json!({}));
    editor.ask("go");
    // The parent can end before its children have asked the model.
    poll(|| "both children".to_owned(), || project.model.requests_of("JOB").len() == 2);
    assert_eq!(
        project.model.results().iter().filter(|result| result.contains("2 agents are at work")).count(),
        1
    );
}

#[test]
fn a_child_that_fails_loops_or_hangs_gives_a_clear_result() {
    let limited = "---\ndescription: x\nmaxTurns: 2\n---\n";
    let hasty = "---\ndescription: x\nrunConfig:\n  max_time_minutes: 0.02\n---\n";
    let jobs = [
        ("FAILS", "general"),
        ("LOOPS", "general"),
        ("DAWDLES", "limited"),
        ("HANGS", "hasty"),
        ("SILENT", "general"),
    ];
    let project =
        Project::new(vec![calls(jobs.map(|(cue, kind)| agent(cue, json!({ "subagent_type": kind }))))])
            .with(".emend/agents/limited.md", limited)
            .with(".emend/agents/hasty.md", hasty);
    project.model.allow_unplayed_replies();
    project.model.cast("FAILS", [Reply::error(400, "no such thing")]);
    project.model.cast("LOOPS", vec![read("a"); 9]);
    project.model.cast("DAWDLES", [read("a").and_say("Half way."), read("b"), read("c")]);
    project.model.cast("HANGS", [say("x").pause(&Gate::default())]);
    project.model.cast("SILENT", vec![say(""); 3]);
    let causes = [
        "no such thing",
        "stuck in a loop",
        "limit of 2 turns",
        "out of time after 1s 200ms",
        "its last reply was empty",
    ];
    assert_each_has(&project.results(), &causes);
    assert_has(&project.model.results()[2], "Its last words: Half way.");
}

#[test]
fn two_agents_editing_one_file_never_overwrite_each_other() {
    let lines: String = (0..12).map(|number| format!("line {number};\n\n\n")).collect();
    let stage = |project: &Project| {
        project.write("shared.txt", &lines);
        let cues: Vec<String> = (0..12).map(|number| format!("JOB{number};")).collect();
        project.model.extend([calls(cues.iter().map(|cue| agent(cue, json!({}))))]);
        for (number, cue) in cues.iter().enumerate() {
            project
                .model
                .cast(cue, [edit("shared.txt", &format!("line {number};"), &format!("done {number};"))]);
        }
    };
    let project = Project::new(Vec::new());
    stage(&project);
    project.results();
    assert_eq!(project.read("shared.txt"), lines.replace("line", "done"));

    for profile in Profile::ALL {
        let (project, mut editor) = desk(profile, "auto-edit", Vec::new());
        stage(&project);
        editor.ask("go");
        assert_eq!(editor.text("shared.txt"), lines.replace("line", "done"));
        editor.undo();
        assert_eq!(editor.text("shared.txt"), lines);
    }

    let (project, mut editor) = desk(
        Profile::Helix,
        "default",
        vec![calls(["ONE", "TWO"].map(|cue| agent(cue, json!({ "name": cue }))))],
    );
    project.model.cast("ONE", [fix()]);
    project.model.cast("TWO", [read(FILE), write(FILE, &SOURCE.replace("w + h", "0"))]);
    editor.prompt("go");
    editor.approval("ONE: Edit");
    editor.approval("TWO: Edit");
    editor.choose(FILE, &format!("Allow edit {FILE} (+1 -1) (ONE)"));
    editor.finish();
    assert_eq!(editor.text(FILE), FIXED);
    assert_has(&project.model.results_of("TWO")[1], "withdrawn");
}

#[test]
fn hooks_know_the_agent_and_can_keep_it_going() {
    let hook = |event: &str, command: &str| {
        format!("[[hooks.{event}]]\nhooks = [{{ type = 'command', command = '''{command}''' }}]\n")
    };
    let config = [
        hook("SubagentStart", r#"cat > start; echo '{"additionalContext": "From the hook"}'"#),
        hook("PreToolUse", "cat >> tools"),
        hook("SubagentStop", "cat > stop; [ -e once ] || { touch once; echo Go on >&2; exit 2; }"),
        hook("Stop", "echo >> stops"),
    ];
    let project =
        Project::new(vec![agent("JOB", json!({ "subagent_type": "explore" }))]).with(CONFIG, config.concat());
    project.model.cast("JOB", [read("a"), say("Early."), say("Late.")]);
    assert_eq!(project.results(), ["Late."]);
    assert_has(project.model.requests_of("JOB")[0].to_string(), "From the hook");
    let [start, stop] =
        ["start", "stop"].map(|name| serde_json::from_str::<Value>(&project.read(name)).unwrap());
    assert_eq!((&start["agent_type"], &start["agent_id"]), (&json!("Explore"), &stop["agent_id"]));
    assert_has(std::fs::read_to_string(stop["agent_transcript_path"].as_str().unwrap()).unwrap(), "Early.");
    assert_eq!(
        project.read("tools").lines().map(|line| line.contains("agent_id")).collect::<Vec<_>>(),
        [false, true]
    );
    assert_eq!(project.read("stops"), "\n");
}

#[test]
fn a_working_dir_is_where_its_paths_start_and_grants_nothing() {
    let launches = [("INSIDE", "sub"), ("OUTSIDE", "../other"), ("x", "none")];
    let project =
        Project::new(launches.map(|(cue, folder)| agent(cue, json!({ "working_dir": folder }))).into())
            .with("sub/a", "in sub")
            .with("../other/a", "x");
    project.model.cast("INSIDE", [read("a"), shell("pwd")]);
    project.model.cast("OUTSIDE", [write("new", "x")]);
    project.run(&["--mode", "auto-edit"]);
    assert_each_has(&project.model.results_of("INSIDE"), &["in sub", "project/sub"]);
    assert_each_has(&project.model.results_of("OUTSIDE"), &["needs approval"]);
    assert_has(&project.model.results()[2], "is not a folder");
}

#[test]
fn a_childs_task_names_no_command_or_file_and_its_tokens_count() {
    let (project, mut editor) =
        desk(Profile::Helix, "default", vec![agent("/deploy JOB @notes.txt", json!({}))]);
    project.write("notes.txt", "a private note");
    project.model.cast("JOB", []);
    editor.ask("go");
    assert_eq!(project.model.results(), ["Done."]);
    assert_lacks(project.model.requests_of("JOB")[0].to_string(), "a private note");
    editor.command("emend.status", json!([]));
    let with_child = editor.message("tokens");

    let (_project, mut editor) = desk(Profile::Helix, "default", vec![read("a"), read("b")]);
    editor.ask("go");
    editor.command("emend.status", json!([]));
    assert_eq!(with_child.split("tokens").last(), editor.message("tokens").split("tokens").last());
}
