//! Turns, runs, cancelling and queued prompts.

use crate::support::*;

#[test]
fn a_run_has_one_begin_one_end_and_a_report_for_each_step() {
    let (_project, mut editor) = desk(Profile::Helix, "yolo", vec![read(FILE), fix()]);
    editor.ask("fix it");
    assert_eq!((editor.progress("begin").len(), editor.progress("end").len()), (1, 1));
    let steps: Vec<_> =
        editor.progress("report").iter().map(|report| report["value"]["message"].as_str().unwrap()).collect();
    let waiting = "Waiting for the model";
    assert_eq!(steps, [waiting, "Read [id] é.py", waiting, "Edit [id] é.py (+1 -1)", waiting, "Writing"]);
}

#[test]
fn calls_with_effects_run_in_order_between_the_reads() {
    let project = Project::new(vec![calls([
        read("a"),
        write("a", "one\n"),
        read("a"),
        shell("echo two >> a"),
        read("a"),
    ])]);
    let results = project.results();
    assert_eq!(
        [&results[0], &results[2], &results[4]],
        ["a does not exist.", "1\tone\n", "1\tone\n2\ttwo\n"]
    );
}

#[test]
fn a_run_stops_after_a_hundred_turns() {
    let project = Project::new((0..100).map(|turn| read(&turn.to_string())).collect());
    let ran = project.run(&[]);
    assert_eq!((ran.code, project.model.request_count()), (Some(53), 100));
    assert_has(ran.stderr, "Stopped after 100 turns");
}

#[test]
fn nothing_with_an_effect_runs_from_a_reply_that_was_cut_off() {
    let cut = calls([
        read(FILE),
        fix(),
        shell("touch ran"),
        call("write_file", json!("{\"file_path\": \"a\", \"cont")),
    ]);
    let project = Project::new(vec![cut.finish(Some("length"))]).with(FILE, SOURCE);
    let results = project.results();
    assert_eq!(results[0], numbered(SOURCE));
    for result in &results[1..4] {
        assert_has(result, "cut off by the output length limit");
    }
    assert!(project.read(FILE) == SOURCE && !project.has("ran") && !project.has("a"));
}

#[test]
fn a_bad_call_gets_a_result_that_says_what_is_wrong() {
    let bad = [
        (call("teleport", json!({})), "no tool named `teleport`. The tools are read_file, "),
        (call("read_file", json!("{oops")), "not valid JSON"),
        (call("read_file", json!("[1]")), "must be a JSON object"),
        (call("read_file", json!("")), "missing field `file_path`"),
        (call("read_file", json!({ "file_path": "a", "limit": "ten" })), "limit: invalid type"),
        (call("grep_search", json!({ "pattern": "(" })), "not a valid regular expression"),
        (call("glob", json!({ "pattern": "{" })), "not a valid glob"),
    ];
    let project = Project::new(vec![calls(bad.iter().map(|case| case.0.clone()))]);
    let results = project.results();
    assert_eq!(results.len(), bad.len());
    for (result, (_, expected)) in results.iter().zip(bad) {
        assert_has(result, expected);
    }
}

#[test]
fn cancelling_progress_stops_a_stream_and_keeps_what_was_said() {
    let (project, mut editor) =
        desk(Profile::VsCode, "yolo", vec![calls([say("So far"), fix()]).pause(&Gate::default())]);
    editor.prompt("fix it");
    editor.until("text", |editor| {
        editor.progress("report").iter().any(|report| report["value"]["message"] == "Writing")
    });
    let token = editor.progress("begin")[0]["token"].clone();
    editor.notify("window/workDoneProgress/cancel", json!({ "token": token }));
    editor.finish();
    editor.ask("go on");
    assert_eq!(project.model.messages("assistant"), ["So far"]);
    assert_eq!(editor.text(FILE), SOURCE);
}

#[test]
fn every_call_of_a_cancelled_turn_has_a_result() {
    let (project, mut editor) =
        desk(Profile::Helix, "default", vec![calls([read(FILE), fix(), shell("touch ran"), read(FILE)])]);
    editor.prompt("fix it");
    editor.approval("Edit");
    editor.choose(FILE, "Cancel the run");
    editor.finish();
    assert!(editor.approvals().is_empty());
    editor.ask("go on");
    let cancelled = "Cancelled by the user, so it was not run.";
    assert_eq!(project.model.results(), [&numbered(SOURCE), cancelled, cancelled, cancelled]);
}

#[test]
fn a_prompt_during_a_run_reaches_the_next_turn_or_the_next_run() {
    let first = Gate::default();
    let second = Gate::default();
    let (project, mut editor) =
        desk(Profile::Helix, "default", vec![read(FILE).pause(&first), say("One.").pause(&second)]);
    editor.prompt("first");
    for (count, gate, text) in [(1, first, "second"), (2, second, "third")] {
        poll(|| "a request".to_owned(), || project.model.request_count() == count);
        editor.prompt(text);
        editor.until("the queue notice", |editor| editor.messages().len() == count);
        gate.open();
    }
    editor.finish();
    editor.finish();
    let last_messages: Vec<String> = project
        .model
        .requests()
        .iter()
        .map(|request| request["messages"].as_array().unwrap().last().unwrap()["content"].to_string())
        .collect();
    assert_eq!(last_messages.len(), 3);
    for (message, start) in last_messages.iter().zip(["\"first", "\"second", "\"third"]) {
        assert_has(message, start);
    }
}

#[test]
fn a_cancel_holds_queued_prompts_for_the_next_one() {
    let (project, mut editor) = desk(Profile::Helix, "default", vec![fix()]);
    editor.prompt("first");
    editor.approval("Edit");
    for _ in 0..33 {
        editor.prompt("queued");
    }
    editor.message("32 prompts are already queued");
    editor.command("emend.cancel", json!([]));
    editor.finish();
    editor.message("32 queued prompts will go with your next one");
    editor.ask("next");
    assert_eq!(
        (project.model.request_count(), project.model.last_prompt().matches("queued").count()),
        (2, 32)
    );
}

#[test]
fn a_new_conversation_forgets_the_old_one() {
    let (project, mut editor) = desk(Profile::Helix, "default", Vec::new());
    editor.ask("first");
    editor.ask("second");
    assert_eq!(project.model.messages("user").len(), 2);
    editor.command("emend.new", json!([]));
    editor.ask("third");
    assert_eq!(project.model.messages("user").len(), 1);
}

#[test]
fn requests_start_small_and_only_grow_at_the_end() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", vec![read(FILE), fix()]);
    editor.ask("fix it");
    editor.type_over(FILE, "", "# mine\n");
    editor.ask("thanks");
    let bodies: Vec<String> = project.model.requests().iter().map(Value::to_string).collect();
    assert!(bodies[0].len() < 15_000, "the first request has {} bytes", bodies[0].len());
    assert!(
        bodies.len() == 4
            && bodies.windows(2).all(|pair| pair[1].starts_with(pair[0].strip_suffix("]}").unwrap()))
    );
}
