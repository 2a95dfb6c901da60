//! What a prompt carries, and where its answer appears.

use crate::support::*;

#[test]
fn each_form_carries_the_file_and_the_selection() {
    let (project, mut editor) = desk(Profile::Helix, "default", Vec::new());
    editor.open_with("deep/other.py", "");
    let range = json!({ "start": { "line": 1, "character": 4 }, "end": { "line": 3, "character": 0 } });
    let diagnostics = json!([{ "range": range, "message": "sum is not an area", "source": "lint" }]);
    let object =
        json!([{ "prompt": "why?", "uri": editor.uri(FILE), "range": range, "diagnostics": diagnostics }]);
    for arguments in [json!([FILE, 2, 3, "why?"]), json!([editor.uri(FILE), "99", "2", "why?"]), object] {
        editor.command("emend.prompt", arguments);
        editor.finish();
        let selected = SOURCE.split_once('\n').unwrap().1;
        assert_has(
            project.model.last_prompt(),
            &format!(
                "why?\n\n<editor_context>\nCurrent file: {FILE}\nSelected, lines 2-3:\n```\n{selected}```"
            ),
        );
        assert_has(project.model.last_prompt(), &format!("Open files: deep/other.py, {FILE}"));
    }
    assert_has(project.model.last_prompt(), "- line 2 (lint): sum is not an area");
    editor.command("emend.prompt", json!(["other.py", 1, 1, "named from a subfolder"]));
    editor.finish();
    assert_has(project.model.last_prompt(), "Current file: deep/other.py");
}

#[test]
fn mentions_bring_in_unsaved_text_but_nothing_from_outside() {
    let (project, mut editor) = desk(Profile::Helix, "default", Vec::new());
    project.write("../secret", "hunter2");
    project.write("docs/a.md", "on disk");
    editor.type_over(FILE, "", "# unsaved\n");
    editor.ask(&format!("compare @\"{FILE}\" with @docs/a.md, @../secret and @nobody"));
    let prompt = project.model.last_prompt();
    for part in &["# unsaved", "Mentioned file docs/a.md:\n```\non disk", "secret is outside the project"] {
        assert_has(&prompt, part);
    }
    for part in &["hunter2", "path nobody"] {
        assert_lacks(&prompt, part);
    }
}

#[test]
fn the_answer_is_a_hint_and_a_hover_where_the_user_last_typed() {
    let (_project, mut editor) = desk(Profile::Neovim, "default", vec![say("It **adds**.\nTwice.")]);
    editor.type_over(FILE, "return", "return ");
    editor.ask("what is this?");
    let hint = editor.diagnostics(FILE, "answer")[0];
    assert_eq!(
        (&hint["severity"], &hint["range"]["start"]["line"], &hint["message"]),
        (&json!(4), &json!(2), &json!("It **adds**.\nTwice."))
    );
    editor.type_over(FILE, "", "\n");
    assert_eq!(
        (editor.hover(FILE, 2), editor.hover(FILE, 3).as_deref()),
        (None, Some("It **adds**.\nTwice."))
    );
    editor.choose(FILE, "Dismiss");
    editor.until("the hint to go", |editor| editor.diagnostics(FILE, "answer").is_empty());
    assert!(editor.sent("window/showDocument").is_empty());
}

#[test]
fn with_no_file_open_the_answer_is_a_message() {
    let project = Project::new(vec![say("Hello.")]);
    let mut editor = Editor::start(&project, Profile::VsCode, json!({}));
    editor.ask("hi");
    assert_eq!(editor.messages(), ["Hello."]);
}

#[test]
fn a_command_that_cannot_work_says_so_in_a_message() {
    let (_project, mut editor) = desk(Profile::Helix, "default", Vec::new());
    for (command, arguments, expected) in [
        ("emend.prompt", json!([]), "emend.prompt takes"),
        ("emend.prompt", json!([" "]), "The prompt is empty"),
        ("emend.prompt", json!([{ "text": "x" }]), "missing field `prompt`"),
        ("emend.prompt", json!(["x".repeat(2 << 20)]), "over the limit of 1 MiB"),
        ("emend.approve", json!([]), "Nothing is waiting"),
        ("emend.cancel", json!([]), "Nothing is running"),
        ("emend.send", json!([]), "Write a message"),
        ("emend.status", json!([]), "scripted, mode default, idle"),
        ("emend.fly", json!([]), "no command emend.fly"),
    ] {
        editor.command(command, arguments);
        editor.message(expected);
    }
}

#[test]
fn the_cursors_line_in_a_secrets_file_is_named_and_not_sent() {
    let (project, mut editor) = desk(Profile::Helix, "default", Vec::new());
    editor.open_with(".env", "PASSWORD=hunter2\n");
    editor.command("emend.prompt", json!([".env", 1, 1, "what is a monad?"]));
    editor.finish();
    assert_has(project.model.last_prompt(), "Current file: .env, near line 1");
    assert_lacks(project.model.last_request(), "hunter2");
}
