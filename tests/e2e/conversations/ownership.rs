//! Each conversation has a mode and a model of its own.

use crate::support::*;

const PLAN_REFUSAL: &str = "plan mode allows only reading";

fn wait_for_requests(model: &Model, count: usize) {
    poll(|| format!("request {count}"), || model.request_count() >= count);
}

#[track_caller]
fn switch(editor: &mut Editor, command: &str, value: &str) {
    editor.command(&format!("emend.{command}"), json!([value]));
    editor.until("the switch", |editor| {
        editor
            .messages()
            .last()
            .is_some_and(|last| last.to_lowercase().starts_with(&format!("{command} {value}")))
    });
}

fn with_second_server(other: &Model) -> Project {
    Project::new(Vec::new())
        .with(CONFIG, format!("models.other.baseUrl = '{}'", other.url))
        .with(FILE, SOURCE)
}

#[test]
fn a_plan_that_is_accepted_in_one_leaves_the_other_in_plan_mode() {
    let gate = Gate::default();
    let (project, mut editor) = desk(Profile::Helix, "yolo", Vec::new());
    project
        .model
        .cast("FIRST", [call("exit_plan_mode", json!({ "plan": "Rename it." })), shell("touch first")]);
    project.model.cast("SECOND", [shell("touch second").pause(&gate)]);
    switch(&mut editor, "mode", "plan");
    editor.prompt("FIRST");
    editor.approval("Rename it.");
    editor.command("emend.new", json!([]));
    editor.prompt("SECOND");
    wait_for_requests(&project.model, 2);
    editor.choose(FILE, "Allow the plan");
    editor.finish();
    gate.open();
    editor.finish();
    assert_each_has(&project.model.results_of("SECOND"), &[PLAN_REFUSAL]);
    assert_eq!([project.has("first"), project.has("second")], [true, false]);
}

#[test]
fn a_new_one_inherits_the_model_and_a_switch_moves_no_other() {
    let gate = Gate::default();
    let other = Model::new(Vec::new());
    let project = with_second_server(&other);
    project.model.extend([read(FILE).pause(&gate)]);
    let mut editor = Editor::start(&project, Profile::Helix, json!({}));
    editor.prompt("private words");
    wait_for_requests(&project.model, 1);
    editor.command("emend.new", json!([]));
    switch(&mut editor, "model", "other");
    gate.open();
    editor.finish();
    assert_eq!([project.model.request_count(), other.request_count()], [2, 0]);

    editor.command("emend.new", json!([]));
    editor.ask("public words");
    assert_has(other.last_request(), "public words");
    editor.command(
        "emend.resume",
        json!([project
            .conversations()
            .iter()
            .find(|log| project.peek(log).contains("private"))
            .unwrap()
            .file_stem()
            .unwrap()
            .to_str()]),
    );
    editor.ask("more");
    assert_eq!([project.model.request_count(), other.request_count()], [3, 1]);
}

#[test]
fn a_prompt_that_was_queued_in_plan_mode_only_plans() {
    let gate = Gate::default();
    let (project, mut editor) =
        desk(Profile::Helix, "plan", vec![say("One.").pause(&gate), shell("touch queued")]);
    editor.prompt("one");
    wait_for_requests(&project.model, 1);
    editor.prompt("two");
    switch(&mut editor, "mode", "yolo");
    gate.open();
    editor.finish();
    editor.finish();
    editor.message("written in plan mode");

    project.model.extend([shell("touch later")]);
    editor.ask("three");
    assert_each_has(&project.model.results(), &[PLAN_REFUSAL, RAN]);
}

#[test]
fn a_resumed_one_gets_its_mode_back_unless_that_is_above_the_configured_one_or_a_flag_says_otherwise() {
    for (first, then, expected) in [
        ("plan", &["--continue"][..], PLAN_REFUSAL),
        ("yolo", &["--continue"], ASKED),
        ("plan", &["--continue", "--mode", "yolo"], RAN),
    ] {
        let project = Project::new(Vec::new());
        project.run(&["--mode", first]);
        project.model.extend([shell("touch made")]);
        project.run(then);
        assert_each_has(&project.model.results(), &[expected]);
    }
}

#[test]
fn a_resumed_one_gets_its_model_back_unless_that_name_now_leads_elsewhere() {
    let other = Model::new(Vec::new());
    let project = with_second_server(&other);
    project.run(&["--model", "other"]);
    project.run(&["--continue"]);
    assert_eq!([project.model.request_count(), other.request_count()], [0, 2]);

    project.write(CONFIG, "");
    assert_has(project.run(&["--continue"]).stderr, "no longer have this conversation's model other");
    assert_eq!(project.model.leaders_request()["model"], "scripted");
}

#[test]
fn acp_sessions_in_one_project_share_its_servers_and_not_their_modes() {
    let project = Project::new(vec![shell("touch one"), say("No."), shell("touch two")]).with(
        CONFIG,
        "mode = 'yolo'\ntools.discoveryCommand = 'echo >> ../starts; echo []'\ntools.callCommand = 'true'",
    );
    let (mut client, first) = Peer::acp(&project, Value::Null, json!([]));
    let second =
        client.call("session/new", json!({ "cwd": project.root, "mcpServers": [] }))["sessionId"].take();
    client.call("session/set_mode", json!({ "sessionId": first, "modeId": "plan" }));
    for session in [&first, &second] {
        client.prompt(session, "go");
        client.wait("session/prompt");
        poll(|| "the discovery".to_owned(), || project.has("../starts"));
    }
    assert_eq!([project.has("one"), project.has("two")], [false, true]);
    assert_eq!(client.end(), Some(0));
    assert_eq!(project.read("../starts"), "\n");
}

#[test]
fn an_undo_that_resumes_raises_no_mode_and_a_resume_says_that_it_does() {
    let project = Project::new(vec![write("made", "x")]).with(CONFIG, "mode = 'yolo'");
    project.results();
    for (command, expected) in [("resume", "mode yolo, idle"), ("undo", "mode plan, idle")] {
        let mut editor = Editor::start(&project, Profile::Helix, json!({}));
        switch(&mut editor, "mode", "plan");
        editor.command(&format!("emend.{command}"), json!([]));
        editor.command("emend.status", json!([]));
        editor.message(expected);
        assert_eq!(editor.message("Resumed").ends_with("in mode yolo"), command == "resume");
    }
}

#[test]
fn a_plan_that_is_accepted_after_a_resume_leads_to_the_mode_from_before() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", Vec::new());
    switch(&mut editor, "mode", "default");
    switch(&mut editor, "mode", "plan");
    editor.ask("think");
    editor.command("emend.new", json!([]));
    editor.command("emend.resume", json!([]));
    project.model.extend([call("exit_plan_mode", json!({ "plan": "Rename it." }))]);
    editor.prompt("go on");
    editor.approval("Rename it.");
    editor.choose(FILE, "Allow the plan, for mode default");
    editor.finish();
}

#[test]
fn settings_that_another_one_reads_do_not_move_a_running_one() {
    let gate = Gate::default();
    let other = Model::new(Vec::new());
    let models = format!("models.near.baseUrl = '{{url}}'\nmodels.far.baseUrl = '{}'\n", other.url);
    let project = Project::new(vec![shell("touch no").pause(&gate)])
        .with_config(&format!("{models}model = 'near'\nmode = 'plan'"));
    let mut editor = Editor::start(&project, Profile::Helix, json!({}));
    editor.prompt("private words");
    wait_for_requests(&project.model, 1);
    project.write(
        CONFIG,
        project.read(CONFIG).replace("model = 'near'\nmode = 'plan'", "model = 'far'\nmode = 'yolo'"),
    );
    editor.command("emend.new", json!([]));
    editor.ask("public words");
    gate.open();
    editor.finish();
    assert_each_has(&project.model.results(), &[PLAN_REFUSAL]);
    assert_eq!(other.request_count(), 1);
}

#[test]
fn one_that_is_only_looked_at_stays_as_it_is_stored() {
    let other = Model::new(Vec::new());
    let project = with_second_server(&other);
    project.run(&["--model", "other"]);
    let stored = project.peek(&project.conversations()[0]);
    project.write(CONFIG, "");
    assert_eq!(project.invoke(&["run", "--continue", "/status"]).code, Some(0));
    assert_eq!(project.peek(&project.conversations()[0]), stored);
}
