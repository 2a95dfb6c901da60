//! What asks, how it is shown, and how it is answered.

use std::time::{Duration, Instant};

use crate::support::*;

fn titles(dialog: &Value) -> Vec<&str> {
    dialog["params"]["actions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|action| action["title"].as_str().unwrap())
        .collect()
}

#[test]
fn each_mode_asks_for_what_it_should() {
    let cases = [
        (read(FILE), [false, false, false]),
        (read("../secret"), [true, true, false]),
        (read("link"), [true, true, false]),
        (call("grep_search", json!({ "pattern": "x", "path": ".." })), [true, true, false]),
        (fix(), [true, false, false]),
        (write("new/a.py", "x"), [true, false, false]),
        (write("../outside", "x"), [true, true, false]),
        (write("dangling", "x"), [true, true, false]),
        (write(".git/hooks/pre-commit", "x"), [true, true, false]),
        (write(".emend/config.toml", "#"), [true, true, false]),
        (shell("true"), [false, false, false]),
        (shell("touch a"), [true, true, false]),
    ];
    for (column, mode) in ["default", "auto-edit", "yolo"].into_iter().enumerate() {
        let project = Project::new(cases.iter().map(|case| case.0.clone()).collect())
            .with(FILE, SOURCE)
            .with("../secret", "s");
        std::os::unix::fs::symlink("../secret", project.root.join("link")).unwrap();
        std::os::unix::fs::symlink("../nowhere", project.root.join("dangling")).unwrap();
        assert_eq!(project.run(&["--mode", mode]).code, Some(0));
        let asked: Vec<bool> =
            project.model.results().iter().map(|result| result.starts_with("Denied")).collect();
        assert_eq!(asked, cases.each_ref().map(|case| case.1[column]), "{mode}");
    }
}

#[test]
fn the_diff_is_shown_at_the_prompt_and_at_the_edit_and_any_file_can_answer() {
    for profile in Profile::ALL {
        let (_project, mut editor) = desk(profile, "default", vec![fix()]);
        editor.open_with("notes.md", "a\nb\nc\n");
        editor.open_with("other.md", "");
        editor.command("emend.prompt", json!(["notes.md", 3, 3, "fix it"]));
        editor.until("both diagnostics", |editor| editor.approvals().len() == 2);
        for (file, line) in [("notes.md", 2), (FILE, 1)] {
            let shown = editor.diagnostics(file, "approval")[0];
            assert_eq!(shown["range"]["start"]["line"], line);
            assert_has(
                shown["message"].as_str().unwrap(),
                "-    label = \"μ😀\"; total = w + h\n+    label = \"μ😀\"; total = w * h",
            );
        }
        assert_eq!(editor.text(FILE), SOURCE);
        editor.choose("other.md", "Allow edit");
        editor.finish();
        assert_eq!(editor.text(FILE), FIXED);
        assert!(editor.approvals().is_empty());
        assert_eq!(
            editor.messages().contains(&"Allow? Edit [id] é.py (+1 -1) · a code action answers"),
            profile == Profile::Helix
        );
    }
}

#[test]
fn a_rejection_carries_its_reason_to_the_model() {
    let (project, mut editor) = desk(Profile::Helix, "default", vec![fix()]);
    editor.prompt("fix it");
    editor.approval("Edit");
    editor.command("emend.reject", json!(["use math.prod"]));
    editor.finish();
    assert_has(&project.model.results()[0], "They said: use math.prod");
    assert_eq!(editor.text(FILE), SOURCE);
    editor.command("emend.approve", json!([1]));
    editor.message("no longer pending");
}

#[test]
fn review_comes_first_shows_the_whole_diff_and_asks_again() {
    let long: String = (0..40).map(|number| format!("line {number}\n")).collect();
    let (_project, mut editor) = desk(Profile::Neovim, "default", vec![write("a.txt", &long)]);
    editor.prompt("write it");
    let dialog = editor.dialog();
    assert_eq!(titles(&dialog), ["Review", "Allow", "Always allow", "Reject", "Allow all edits in this run"]);
    assert!(editor.sent("window/showDocument").is_empty());
    editor.respond(&dialog, json!({ "title": "Review" }));
    let again = editor.dialog();
    assert_has(editor.text(editor.sent("window/showDocument")[0]["uri"].as_str().unwrap()), "+line 39");
    editor.respond(&again, json!({ "title": "Allow" }));
    editor.finish();
    assert_eq!(editor.text("a.txt"), long);
}

#[test]
fn a_helix_with_dialogs_reviews_inside_the_next_one() {
    let project = Project::new(vec![write("a.txt", &("x\n".repeat(40) + "last\n"))]);
    let mut editor = Editor::start(
        &project,
        Profile::Helix,
        json!({ "capabilities": { "window": { "showMessage": { "messageActionItem": null } } } }),
    );
    editor.prompt("write it");
    let dialog = editor.dialog();
    editor.respond(&dialog, json!({ "title": "Review" }));
    assert_has(editor.dialog()["params"]["message"].as_str().unwrap(), "+last");
    assert!(editor.sent("window/showDocument").is_empty());
}

#[test]
fn a_dismissed_or_failed_dialog_leaves_the_approval_pending() {
    for answer in [json!({ "result": null }), json!({ "error": { "code": -32601, "message": "no" } })] {
        let (_project, mut editor) = desk(Profile::Neovim, "default", vec![fix()]);
        editor.prompt("fix it");
        let mut reply = answer;
        reply["id"] = editor.dialog()["id"].clone();
        editor.send_body(&reply.to_string());
        editor.message("Still waiting");
        assert_eq!(editor.text(FILE), SOURCE);
        editor.command("emend.approve", json!([]));
        editor.finish();
        assert_eq!(editor.text(FILE), FIXED);
    }
}

#[test]
fn a_dialog_waits_for_a_pause_in_typing() {
    let (_project, mut editor) = desk(Profile::Neovim, "default", vec![fix()]);
    let before_typing = Instant::now();
    editor.type_over(FILE, "", "#\n");
    editor.prompt("fix it");
    editor.dialog();
    assert!(before_typing.elapsed() >= Duration::from_secs(1));
}

#[test]
fn a_dialog_settled_elsewhere_holds_up_the_next_only_in_a_terminal() {
    for profile in [Profile::Neovim, Profile::VsCode] {
        let (project, mut editor) = desk(profile, "default", vec![shell("touch one"), shell("touch two")]);
        editor.prompt("go");
        let first = editor.dialog();
        editor.choose(FILE, "Reject");
        editor.approval("touch two");
        if profile == Profile::Neovim {
            editor.command("emend.status", json!([]));
            editor.message("running");
            assert!(editor.held.is_empty());
            editor.respond(&first, json!({ "title": "Allow" }));
        }
        assert_has(editor.dialog()["params"]["message"].as_str().unwrap(), "touch two");
        assert!(!project.has("one") && !project.has("two"));
    }
}

#[test]
fn a_setting_turns_dialogs_off() {
    let project = Project::new(vec![shell("touch a")]);
    let mut editor = Editor::start(
        &project,
        Profile::Neovim,
        json!({ "initializationOptions": { "approvals": { "dialogs": false } } }),
    );
    editor.prompt("go");
    editor.message("Allow? Run touch a");
    editor.command("emend.approve", json!([]));
    editor.finish();
    assert!(editor.held.is_empty());
}

#[test]
fn a_second_bare_approve_does_not_hit_the_approval_that_took_the_firsts_place() {
    let (project, mut editor) =
        desk(Profile::Helix, "default", vec![calls([shell("touch one"), shell("touch two")])]);
    editor.prompt("go");
    editor.approval("touch one");
    editor.command("emend.approve", json!([]));
    editor.approval("touch two");
    editor.command("emend.approve", json!([]));
    editor.message("only just appeared");
    assert!(!project.has("two"));
    poll(
        || "a bare approve to count".to_owned(),
        || {
            editor.command("emend.approve", json!([]));
            project.has("two")
        },
    );
}

#[test]
fn always_allow_covers_that_command_and_no_other() {
    let (project, mut editor) = desk(
        Profile::Helix,
        "default",
        vec![shell("echo >> log"), shell("echo >> log"), shell("echo >> log; rm log")],
    );
    editor.prompt("go");
    editor.approval("echo");
    editor.choose(FILE, "Always allow");
    editor.approval("rm log");
    assert_eq!(project.read("log"), "\n\n");
}

#[test]
fn all_of_a_command_is_shown_as_text() {
    let (_project, mut editor) =
        desk(Profile::Helix, "default", vec![shell(&format!("echo {}\rls\nrm a", "x".repeat(90)))]);
    editor.prompt("go");
    assert_has(editor.approval("echo"), "x\\rls\nrm a");
}

#[test]
fn the_mode_command_switches_but_never_reaches_yolo_unasked() {
    let (_project, mut editor) = desk(Profile::Helix, "default", vec![fix()]);
    editor.command("emend.mode", json!([]));
    editor.ask("fix it");
    assert_eq!(editor.text(FILE), FIXED);
    for mode in ["Mode plan", "Mode default"] {
        editor.command("emend.mode", json!([]));
        editor.message(mode);
    }
    editor.command("emend.mode", json!(["fast"]));
    editor.message("use one of plan, default, auto-edit, auto, yolo");
}
