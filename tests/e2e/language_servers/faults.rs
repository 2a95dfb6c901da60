//! Servers that are late, stale, pushy or broken.

use super::*;

fn spoil() -> Reply {
    edit("shapes.py", "w * h", "bad")
}

#[test]
fn a_crash_a_flood_or_silence_costs_one_message_and_no_claim() {
    for (fault, words) in [
        ("crash", "has stopped (Error: out of cheese)"),
        ("killed", "has stopped (it was ended by signal: 9"),
        ("flood", "flood"),
        ("stale", "is slow"),
    ] {
        let wait = if fault == "stale" { 100 } else { 30_000 };
        let project = python(
            &format!("diagnostics.waitMs = {wait}\n{}", faulty(fault)),
            vec![spoil(), edit("shapes.py", "bad", "bad + 1")],
        );
        let told = told(&project);
        assert_has(&told, words);
        assert_eq!(told.matches("The language server").count(), 1, "{told}");
        assert_lacks(told, "new error");
        assert_lacks(project.model.last_request(), "in version");
        assert_has(project.read("shapes.py"), "bad + 1");
    }
}

#[test]
fn an_error_that_comes_after_the_answer_is_shown_once() {
    let project = python(
        &format!("diagnostics.waitMs = 1000\n{}", faulty("late")),
        vec![spoil(), say("All is well."), say("It stays.")],
    );
    project.sh("mkfifo go");
    let fifo = project.root.join("go");
    project.model.answer_with(move |request| {
        let is_after_edit = request["messages"].as_array()?.last()?["role"] == "tool";
        is_after_edit.then(|| std::fs::write(&fifo, "").unwrap());
        None
    });
    let ran = project.run(&["--yolo"]);
    assert_has(ran.stderr, "1 new error");
    assert_has(ran.stdout, "It stays.");
    assert_eq!(
        (project.model.request_count(), project.model.last_request().matches("shapes.py:2: error").count()),
        (3, 1)
    );
}

#[test]
fn a_server_changes_and_runs_nothing_on_its_own_say_and_an_edit_for_another_text_is_refused() {
    let script = vec![
        spoil(),
        lsp("applyCodeAction", json!({ "filePath": "shapes.py", "query": "run it" })),
        rename("shapes.py", 1, "area", "size"),
    ];
    let project = python(&faulty("pushy"), script);
    assert_each_has(&project.results(), &["Edited", "emend runs none", "does not fit the present text"]);
    assert_has(project.read("reply"), "\"applied\": false");
    assert_eq!(project.read("shapes.py"), SHAPES.replace("w * h", "bad"));
}
