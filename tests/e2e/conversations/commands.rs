//! The built-in commands, in each front end.

use crate::support::*;

#[test]
fn a_misspelt_one_is_refused_and_letter_case_is_no_slip() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", Vec::new());
    for typed in ["/mdoe plan", "/mod plan"] {
        editor.ask(typed);
        editor.message(&format!("There is no command {}; the nearest is /mode", &typed[..typed.len() - 5]));
    }
    editor.prompt("/Mode plan");
    editor.message("Mode plan:");
    assert_eq!(project.model.request_count(), 0);
}

#[test]
fn in_a_terminal_they_act_on_the_conversation_and_reach_no_model() {
    let project = Project::new(vec![fix(), say("Fixed.")]).with(FILE, SOURCE);
    project.results();
    assert_has(project.invoke(&["run", "--continue", "/diff"]).stdout, "w * h");
    assert_has(project.invoke(&["run", "--continue", "/export"]).stdout, "Fixed.");
    assert_has(project.invoke(&["run", "/undo anyway"]).stdout, "Undid the last run");
    assert_eq!(project.read(FILE), SOURCE);
    assert_has(project.invoke(&["run", "--mode", "auto-edit", "/mode plan"]).stdout, "Mode plan");

    for (arguments, problem) in [
        (&["/new"][..], "/new works only in an editor"),
        (&["/rewind many"], "takes a number"),
        (&["/undo is broken"], "/undo takes no arguments"),
        (&["/mode yolo"], "cannot raise the mode"),
        (&["--disabled-slash-commands", "mode", "/mode yolo"], "/mode is turned off"),
    ] {
        let ran = project.invoke(&[&["run"], arguments].concat());
        assert_eq!(ran.code, Some(1));
        assert_has(ran.stderr, problem);
    }
    assert_eq!(project.model.request_count(), 2);

    project.model.extend([say("Notes.")]);
    assert_eq!(project.invoke(&["run", "--continue", "/compress the sizes"]).code, Some(0));
    assert_has(project.model.last_request(), "<must_keep>\\nthe sizes");
}

#[test]
fn an_acp_client_is_offered_those_that_work_there() {
    let project = Project::new(vec![fix()]).with(FILE, SOURCE).with(CONFIG, "mode = 'yolo'");
    let (mut client, session) = Peer::acp(&project, Value::Null, json!([]));
    for text in ["fix it", "/undo", "/mode plan"] {
        client.prompt(&session, text);
        assert_eq!(client.wait("session/prompt")["stopReason"], "end_turn");
    }
    assert_eq!(project.read(FILE), SOURCE);
    assert_eq!(project.model.request_count(), 2);
    assert_has(json!(client.all("agent_message_chunk")).to_string(), "Undid the last run");
    assert_eq!(client.all("current_mode_update").last().unwrap()["currentModeId"], "plan");
    let offered = client.all("available_commands_update")[0].to_string();
    assert_has(&offered, "\"compress\"");
    assert_lacks(&offered, "\"fork\"");
}

#[test]
fn a_host_that_sends_all_at_once_gets_every_answer() {
    let project = Project::new(vec![fix(), Reply::error(400, "no")]).with(FILE, SOURCE);
    project.run(&["--yolo"]);
    let send = |flags: &[&str], lines: &[Value]| {
        let input: String = lines.iter().map(|line| format!("{line}\n")).collect();
        finish(project.emend().args(["run", "--input-format", "stream-json"]).args(flags), input.as_bytes())
    };
    let control =
        |subtype| json!({ "type": "control_request", "request_id": "1", "request": { "subtype": subtype } });
    assert_has(send(&["--continue"], &[control("continue_last_turn")]).stdout, "\"result\":\"Done.\"");

    let ran = send(
        &[],
        &[json!({ "type": "user", "message": { "content": "/undo anyway" } }), control("get_usage_info")],
    );
    assert_eq!(ran.code, Some(0));
    assert_has(&ran.stdout, "Undid the last run");
    assert_has(&ran.stdout, "control_response");
}

#[test]
fn a_terminal_makes_no_copy_to_run_a_command_in() {
    let (project, mut editor) = desk(Profile::Helix, "auto-edit", vec![fix()]);
    editor.ask("go");
    assert_has(project.invoke(&["run", "--continue", "/undo"]).stderr, "open in another emend");
    assert_has(project.invoke(&["run", "/diff"]).stdout, "w * h");
    assert_eq!(project.conversations().len(), 1);
}

#[test]
fn an_approval_from_before_a_switch_is_named_as_the_other_conversations() {
    let (_project, mut editor) = desk(Profile::Helix, "default", vec![fix()]);
    editor.prompt("the first task");
    editor.approval("Edit");
    editor.command("emend.new", json!([]));
    assert_has(editor.message("The open question is from there, in mode default"), "the first task");
    editor.prompt("/model other please fix it");
    editor.message("name is one word");
}
