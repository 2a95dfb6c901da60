//! Plan mode, and the way out of it.

use crate::support::*;

fn plan() -> Reply {
    call("exit_plan_mode", json!({ "plan": "1. Multiply." }))
}

#[test]
fn nothing_is_written_whatever_the_rules_allow() {
    let script = vec![calls([shell("echo x > a.txt"), fix(), delete(FILE), shell("ls"), plan()])];
    let project = Project::new(script)
        .with(FILE, SOURCE)
        .with(CONFIG, "permissions.allow = ['Bash', 'Edit', 'exit_plan_mode']");
    project.run(&["--mode", "plan"]);
    assert_eq!((&*project.read(FILE), project.has("a.txt")), (SOURCE, false));
    let expected = ["plan mode allows only reading"; 3].into_iter().chain([FILE, "Give it as your answer"]);
    for (result, part) in project.model.results().iter().zip(expected) {
        assert_has(result, part);
    }
    assert_has(project.model.last_prompt(), "Plan mode is on");
}

#[test]
fn an_accepted_plan_returns_to_the_mode_before_and_a_rejected_one_does_not() {
    let (project, mut editor) = desk(Profile::Helix, "auto-edit", vec![plan(), fix(), plan(), fix()]);
    editor.command("emend.mode", json!([]));
    editor.message("Mode plan");
    editor.prompt("go");
    editor.approval("1. Multiply.");
    editor.command("emend.reject", json!(["Think again."]));
    poll(|| "the second plan".to_owned(), || project.model.request_count() == 3);
    editor.until("its approval", |editor| {
        editor.messages().iter().filter(|line| line.contains("Allow?")).count() == 2
    });
    assert_eq!(editor.text(FILE), SOURCE);
    editor.choose(FILE, "Allow the plan, for mode auto-edit");
    editor.finish();
    assert_eq!(editor.text(FILE), FIXED);
    assert_has(&project.model.results()[0], "Think again.");
}
