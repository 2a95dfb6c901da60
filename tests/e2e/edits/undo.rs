//! Seeing what a run changed, and taking it back.

use crate::support::*;

#[test]
fn the_last_run_is_reverted_across_files_and_typing_is_kept() {
    for profile in Profile::ALL {
        let script =
            vec![fix(), edit("b.py", "one", "1"), edit("b.py", "1\ntwo", "1\n2"), write("new/c.py", "c\n")];
        let (project, mut editor) = desk(profile, "auto-edit", script);
        project.write("b.py", "one\r\ntwo\r\n");
        editor.ask("go");
        editor.type_over(FILE, "", "# mine\n");
        editor.choose(FILE, "Undo the last run");
        editor.message("Undid the last run in 3 files (\"go\")");
        assert_eq!(
            (editor.text(FILE), editor.text("b.py")),
            (&*format!("# mine\n{SOURCE}"), "one\r\ntwo\r\n")
        );
        assert!(!project.has("new"));
        editor.ask("and now?");
        assert_has(project.model.last_prompt(), "undone your latest changes to: [id] é.py, b.py, new/c.py");
    }
}

#[test]
fn each_undo_goes_one_run_further_back() {
    let (_project, mut editor) =
        desk(Profile::Helix, "auto-edit", vec![fix(), say("."), edit(FILE, "*", "/")]);
    editor.ask("first");
    editor.ask("second");
    editor.undo();
    // This is the second click of a double click.
    editor.undo();
    editor.approval("Undo the run \"first\". It is not the latest run");
    assert_eq!(editor.text(FILE), FIXED);
    editor.choose(FILE, "Undo it");
    editor.message("Undid an earlier run");
    assert_eq!(editor.text(FILE), SOURCE);
    editor.undo();
    editor.message("There is nothing to undo");
}

#[test]
fn lines_that_the_user_has_changed_since_stay_and_are_reported() {
    let script = vec![fix(), edit(FILE, "total\n", "total\n\nfirst()\n"), write("c.py", "agent\n")];
    let (project, mut editor) = desk(Profile::Helix, "auto-edit", script);
    editor.ask("go");
    editor.type_over(FILE, "w * h", "w * h * 2");
    editor.append("c.py", "mine\n");
    editor.undo();
    editor.approval("has changed since, at line 2");
    assert_eq!(editor.text("c.py"), "agent\nmine\n");
    editor.choose(FILE, "Undo the rest");
    editor.message("Undid the last run");
    assert_eq!((editor.text(FILE), editor.text("c.py")), (&*FIXED.replace("* h", "* h * 2"), "mine\n"));
    assert!(project.has("c.py"));
    let lasting = editor.wait("the warnings", |editor| {
        let text = editor.diagnostics(FILE, "warning").first()?["message"].as_str()?.to_owned();
        text.contains("Conflict").then_some(text)
    });
    assert_has(&lasting, "c.py was kept");
    assert_has(&lasting, &format!("Conflict at {FILE}:2,"));
}

#[test]
fn an_undo_that_the_editor_refuses_can_be_tried_again() {
    let (_project, mut editor) = desk(Profile::Helix, "auto-edit", vec![fix()]);
    editor.ask("go");
    editor.holds = vec!["workspace/applyEdit"];
    editor.command("emend.undo", json!([]));
    let request = editor.take_held("workspace/applyEdit");
    editor.respond(&request, json!({ "applied": false, "failureReason": "read-only" }));
    editor.message("read-only");
    editor.holds.clear();
    editor.undo();
    assert_eq!(editor.text(FILE), SOURCE);
}

#[test]
fn undo_waits_for_the_run_to_be_over() {
    let (_project, mut editor) = desk(Profile::Helix, "auto-edit", vec![fix(), shell("make")]);
    editor.prompt("go");
    editor.approval("make");
    editor.undo();
    editor.message("cancel it first");
    assert_eq!(editor.text(FILE), FIXED);
}

#[test]
fn one_diff_shows_the_agents_changes_and_none_of_the_users() {
    let script = vec![
        edit("b.py", "a", "X"),
        shell("make"),
        edit("b.py", "X", "A"),
        write("c.py", "c\n"),
        move_file("d", "e"),
        delete("e"),
    ];
    let (project, mut editor) = desk(Profile::VsCode, "auto-edit", script);
    project.write("d", "d\n");
    editor.open_with("b.py", "a\nb\n");
    editor.prompt("go");
    editor.approval("make");
    editor.type_over("b.py", "b", "mine");
    editor.choose(FILE, "Reject");
    editor.finish();
    editor.choose(FILE, "Show the last run's changes");
    let uri =
        editor.wait("the diff", |editor| Some(editor.sent("window/showDocument").first()?["uri"].clone()));
    let expected = "--- a/b.py\n+++ b/b.py\n@@ -1,2 +1,2 @@\n-a\n+A\n mine\n\
                    --- /dev/null\n+++ b/c.py\n@@ -0,0 +1,1 @@\n+c\n\
                    --- a/d\n+++ /dev/null\n@@ -1,1 +0,0 @@\n-d\n";
    assert_eq!(editor.text(uri.as_str().unwrap()), expected);
}

#[test]
fn a_run_that_changed_no_file_does_not_give_up_the_run_before() {
    let (_project, mut editor) =
        desk(Profile::Helix, "yolo", vec![fix(), say("."), shell("touch ../outside")]);
    editor.ask("first");
    editor.save(FILE);
    editor.ask("second");
    editor.undo();
    editor.approval("It is not the latest run");
    editor.ask("a new prompt withdraws the question");
    editor.until("no question", |editor| editor.approvals().is_empty());
    assert_eq!(editor.text(FILE), FIXED);
}

#[test]
fn moved_code_comes_back_after_a_formatter_and_stays_put_after_a_real_change() {
    const BODY: &str = "def price():\n    return 1\n";
    for (import, is_conflict) in [("import price", false), ("import price, tax", true)] {
        let script = vec![write("pricing.py", BODY), edit("shop.py", BODY, "from pricing import  price\n")];
        let (project, mut editor) = desk(Profile::Helix, "auto-edit", script);
        editor.open_with("shop.py", &format!("{BODY}price()\n"));
        editor.ask("go");
        editor.message("New, and empty on disk until saved: pricing.py");
        editor.type_over("shop.py", "import  price", import);
        editor.undo();
        if is_conflict {
            editor.approval("shop.py has changed since");
            assert_eq!(editor.text("pricing.py"), BODY);
        } else {
            assert_eq!(editor.text("shop.py"), format!("{BODY}price()\n"));
            assert!(!project.has("pricing.py"));
        }
    }
}

#[test]
fn a_file_that_still_has_the_changes_on_disk_is_named() {
    let (_project, mut editor) =
        desk(Profile::Helix, "auto-edit", vec![fix(), say("."), edit(FILE, "*", "/")]);
    for prompt in ["first", "second"] {
        editor.ask(prompt);
        editor.save(FILE);
    }
    editor.undo();
    editor.message(&format!("(\"second\"). Save {FILE} to undo it on disk too"));
    editor.undo_despite("not the latest run", "Undo it");
    editor.message(&format!("(\"first\"). Save {FILE} to undo it on disk too"));
}

#[test]
fn a_terminal_undoes_only_the_latest_run_of_a_named_conversation_unasked() {
    let project = Project::new(vec![fix(), say("."), edit(FILE, "*", "/")]).with(FILE, SOURCE);
    project.invoke(&["run", "--mode", "auto-edit", "first"]);
    project.invoke(&["run", "--continue", "--mode", "auto-edit", "second"]);
    assert_has(project.invoke(&["run", "/undo"]).stderr, "It is from before emend started");
    assert_has(project.invoke(&["run", "--continue", "/undo"]).stdout, "(\"second\")");
    assert_has(project.invoke(&["run", "--continue", "/undo"]).stderr, "It is not the latest run");
    assert_eq!(project.read(FILE), FIXED);
    project.invoke(&["run", "--continue", "/undo anyway"]);
    assert_eq!(project.read(FILE), SOURCE);
}
