//! Next edits over LSP: asked for, as hints, and from a model.

use super::ROWS;
use crate::support::*;

const NEXT_EDIT: &str = "textDocument/copilotInlineEdit";

fn renamed_twice(project: &Project, profile: Profile) -> Editor {
    let mut editor = Editor::start(project, profile, json!({}));
    editor.open_with("other.py", "e = count_rows(5)\n");
    editor.open_with(FILE, ROWS);
    editor.type_over(FILE, "count_rows", "total");
    editor.type_over(FILE, "count_rows", "total");
    editor
}

fn about_file(editor: &Editor) -> Value {
    json!({ "textDocument": { "uri": editor.uri(FILE) }, "position": { "line": 0, "character": 0 } })
}

fn edits(editor: &mut Editor) -> Value {
    editor.request(NEXT_EDIT, about_file(editor))["edits"].take()
}

#[test]
fn the_offer_has_the_editors_columns_and_the_buffers_version() {
    for (profile, column) in [(Profile::Neovim, 16), (Profile::VsCode, 13)] {
        let project = Project::new(vec![]);
        let mut editor = renamed_twice(&project, profile);
        let range = json!({ "start": { "line": 2, "character": column }, "end": { "line": 2, "character": column + 10 } });
        let document = json!({ "uri": editor.uri(FILE), "version": 2 });
        assert_eq!(
            edits(&mut editor),
            json!([{ "text": "total", "range": range, "textDocument": document }])
        );
        let mut outdated = about_file(&editor);
        outdated["textDocument"]["version"] = json!(1);
        assert_eq!(editor.request(NEXT_EDIT, outdated), json!({ "edits": [] }));
        assert_eq!(project.model.request_count(), 0);
    }
}

#[test]
fn a_hint_has_actions_for_one_place_and_for_all_and_neither_applies_to_a_later_text() {
    let project = Project::new(vec![]);
    let mut editor = renamed_twice(&project, Profile::Helix);
    let hinted_at = |editor: &mut Editor, line: u32| {
        editor.until("a hint", |editor| {
            editor.diagnostics(FILE, "next-edit").iter().any(|hint| hint["range"]["start"]["line"] == line)
        });
        editor.actions(FILE, line)
    };
    let outdated = hinted_at(&mut editor, 2);
    assert_eq!(editor.diagnostics(FILE, "next-edit")[0]["message"], "Next edit: count_rows → total");
    editor.type_over(FILE, "(2)", "(2) ");
    editor.until("no hint", |editor| editor.diagnostics(FILE, "next-edit").is_empty());
    let actions = hinted_at(&mut editor, 2);
    editor.pick(&outdated, "Apply the next edit");
    editor.message("The text has changed");

    editor.pick(&actions, "Apply the next edit");
    let actions = hinted_at(&mut editor, 3);
    editor.pick(&actions, "Apply it to all 2 places in 2 files");
    editor.message("Changed 2 places");
    assert_eq!(editor.text(FILE), ROWS.replace("count_rows", "total").replace("(2)", "(2) "));
    assert_eq!(editor.text("other.py"), "e = total(5)\n");
    assert!(editor.marks(FILE).is_empty());
}

#[test]
fn a_setting_or_a_command_turns_them_off() {
    let project = Project::new(vec![]);
    let mut editor = renamed_twice(&project, Profile::Neovim);
    for count in [0, 1] {
        editor.command("emend.togglePredictions", json!([]));
        assert_eq!(edits(&mut editor).as_array().unwrap().len(), count);
    }
    project.write(CONFIG, "nextEdit.enabled = false");
    editor.save(FILE);
    assert_eq!(edits(&mut editor), json!([]));
}

#[test]
fn the_agents_edits_and_changes_in_several_places_at_once_teach_nothing() {
    let project = Project::new(vec![
        edit(FILE, "a = count_rows", "a = total"),
        edit(FILE, "b = count_rows", "b = total"),
    ])
    .with(FILE, ROWS);
    let mut editor =
        Editor::start(&project, Profile::VsCode, json!({ "initializationOptions": { "mode": "yolo" } }));
    editor.open(FILE);
    editor.ask("rename two");
    assert_has(editor.text(FILE), "b = total");
    assert_eq!(edits(&mut editor), json!([]));

    editor.open_with(FILE, ROWS);
    let change = |line| json!({ "range": { "start": { "line": line, "character": 4 }, "end": { "line": line, "character": 14 } }, "text": "total" });
    let document = json!({ "uri": editor.uri(FILE), "version": 1 });
    editor.notify(
        "textDocument/didChange",
        json!({ "textDocument": document, "contentChanges": [change(0), change(1)] }),
    );
    assert_eq!(edits(&mut editor), json!([]));
}

#[test]
fn a_model_is_asked_when_the_rules_have_nothing_and_its_faults_are_refused() {
    let filler = Filler::start();
    let project = Project::new(vec![]).with(CONFIG, filler.config("").replace("completion.", "nextEdit."));
    let source = "def f(a):\r\n    b = 1\r\n    c = 2\r\n    d = 3\r\n    return b\r\n";
    let current = source.replace("\r\n", "\n").replace("f(a)", "f(a, é)");
    let mut editor = Editor::start(&project, Profile::VsCode, json!({}));
    let mut offer_for = |answer: &str| {
        editor.open_with(FILE, source);
        editor.type_over(FILE, "f(a)", "f(a, é)");
        let id = editor.begin_request(NEXT_EDIT, about_file(&editor));
        let asked = filler.next();
        let prompt = asked.body["prompt"].as_str().unwrap();
        assert_has(
            prompt,
            &format!(
                "<|file_sep|>{FILE}.diff\noriginal:\ndef f(a):\nupdated:\ndef f(a, é):\n<|file_sep|>original/{FILE}\ndef f(a):\n"
            ),
        );
        assert!(
            prompt.ends_with(&format!("<|file_sep|>current/{FILE}\n{current}<|file_sep|>updated/{FILE}\n")),
            "{prompt}"
        );
        asked.answer(answer);
        editor.result_of(id)["edits"].take()
    };
    let offer = offer_for(&current.replace("return b", "e = é\n    return e"));
    assert_eq!(
        (&offer[0]["text"], &offer[0]["range"]["start"]),
        (&json!("e = é\r\n    return e"), &json!({ "line": 4, "character": 4 }))
    );
    for faulty in [
        current.clone(),
        current.replace("b = 1", "b = 1 # <|file_sep|>"),
        "def f(a, é):\n    return 1\n".to_owned(),
        current.replace("return b", "return (b"),
        source.replace("return b", "return c"),
    ] {
        assert_eq!(offer_for(&faulty), json!([]), "{faulty}");
    }
}

#[test]
fn an_action_applies_no_other_offer_than_the_one_that_it_names() {
    let project = Project::new(vec![]);
    let mut editor = renamed_twice(&project, Profile::Neovim);
    assert_eq!(edits(&mut editor)[0]["text"], "total");
    let actions = editor.actions(FILE, 2);
    editor.open_with("b.py", "e = \"é😀\"\nf = print(1)\ng = print(2)\n");
    editor.type_over("b.py", "print", "shout");
    editor.type_over("b.py", "print", "shout");
    assert_eq!(edits(&mut editor)[0]["text"], "shout");
    editor.pick(&actions, "Apply the next edit");
    editor.message("The text has changed");
    assert_lacks(editor.text(FILE), "shout");
}
