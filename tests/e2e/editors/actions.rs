//! The code actions that start a run.

use crate::support::*;

fn titles(actions: &[Value]) -> Vec<&str> {
    actions.iter().map(|action| action["title"].as_str().unwrap()).collect()
}

#[test]
fn a_diagnostic_can_be_fixed_unless_it_is_our_own() {
    for profile in Profile::ALL {
        let (project, mut editor) = desk(profile, "auto-edit", vec![fix()]);
        let range = json!({ "start": { "line": 1, "character": 0 }, "end": { "line": 1, "character": 4 } });
        let diagnostics = json!([{ "range": range, "message": "Done.", "source": "emend" }, { "range": range, "message": "sum is not an area" }]);
        let actions = editor.actions_in(FILE, [1, 0, 1, 0], diagnostics);
        assert_eq!(titles(&actions)[..2], ["Fix with agent", "Explain `area`"]);
        assert_eq!(project.model.request_count(), 0);
        editor.pick(&actions, "Fix with agent");
        editor.finish();
        assert_has(project.model.last_prompt(), "line 2: sum is not an area");
        assert_eq!(editor.text(FILE), FIXED);
    }
}

#[test]
fn tasks_are_about_the_selection_or_else_the_enclosing_function() {
    let (project, mut editor) = desk(Profile::Helix, "default", Vec::new());
    editor.type_over(FILE, "", &"import os\n\n".repeat(1500));
    assert_eq!(titles(&editor.actions(FILE, 0)), ["Open the chat"]);
    for cursor in [[3002, 4, 3002, 5], [3002, 16, 3003, 0]] {
        assert_eq!(
            titles(&editor.actions_in(FILE, cursor, json!([])))[..4],
            ["Explain `area`", "Refactor `area`", "Document `area`", "Test `area`"]
        );
    }
    for (range, title, expected) in [
        ([3002, 4, 3002, 4], "Test `area`", SOURCE),
        ([0, 0, 1, 0], "Explain the selection", "line 1:\n```\nimport os\n```"),
    ] {
        let actions = editor.actions_in(FILE, range, json!([]));
        editor.pick(&actions, title);
        editor.finish();
        assert_has(project.model.last_prompt(), expected);
    }
}

#[test]
fn an_ai_comment_is_a_prompt() {
    let (project, mut editor) = desk(Profile::Neovim, "default", Vec::new());
    editor.type_over(FILE, "", "# ai: reject negative\n# sizes\n");
    editor.choose(FILE, "Run ai: reject negative sizes");
    editor.finish();
    assert!(project.model.last_prompt().starts_with("reject negative sizes\n"));
    assert_has(project.model.last_prompt(), "Selected, lines 1-2");
}

#[test]
fn an_editor_that_asks_for_other_kinds_gets_none() {
    let (_project, mut editor) = desk(Profile::VsCode, "default", Vec::new());
    let at = json!({ "line": 1, "character": 0 });
    let params = json!({ "textDocument": { "uri": editor.uri(FILE) }, "range": { "start": at, "end": at }, "context": { "diagnostics": [], "only": ["source.fixAll"] } });
    assert_eq!(editor.request("textDocument/codeAction", params), json!([]));
}

#[test]
fn a_moving_cursor_lights_no_bulb_and_a_selection_does() {
    let (_project, mut editor) = desk(Profile::VsCode, "default", Vec::new());
    let counts = [0, 9].map(|end| {
        let range = json!({ "start": { "line": 1, "character": 0 }, "end": { "line": 1, "character": end } });
        let context = json!({ "diagnostics": [], "triggerKind": 2 });
        let params =
            json!({ "textDocument": { "uri": editor.uri(FILE) }, "range": range, "context": context });
        editor.request("textDocument/codeAction", params).as_array().unwrap().len()
    });
    assert_eq!(counts, [0, 4]);
}
