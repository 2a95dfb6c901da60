//! "Finish my edit".

use super::*;

fn offered(editor: &mut Editor) -> Option<String> {
    let actions = editor.actions("shapes.py", 1);
    actions
        .iter()
        .filter_map(|action| action["title"].as_str())
        .find(|title| title.starts_with("Finish"))
        .map(str::to_owned)
}

#[test]
fn a_changed_signature_goes_to_the_model_with_its_uses_and_errors_and_the_result_is_marked() {
    let project =
        python(&format!("diagnostics.waitMs = 30000\n{TY}"), vec![edit("room.py", "2))", "2, 1))")]);
    let mut editor =
        Editor::start(&project, Profile::Helix, json!({ "initializationOptions": { "mode": "auto-edit" } }));
    editor.open("room.py");
    editor.open("shapes.py");
    editor.type_over("shapes.py", "w * h", "w * h * d");
    assert_eq!(offered(&mut editor), None);
    editor.type_over("shapes.py", "h: int)", "h: int, d: int)");
    assert_eq!(offered(&mut editor).unwrap(), "Finish my edit of `area`");
    editor.choose("shapes.py", "Finish my edit");
    editor.finish();
    let prompt = &project.model.messages("user")[0];
    assert_has(prompt, "+def area(w: int, h: int, d: int) -> int:\n");
    assert_has(prompt, "hall.py:3: print(\"é😀\", area(1, 2))");
    assert_has(prompt, "hall.py:3: error: No argument provided");
    editor.see_marks("room.py", &[2]);
    assert_eq!(offered(&mut editor), None);
}

#[test]
fn with_no_server_an_old_name_is_searched_for_and_a_guarded_file_is_not_sent() {
    let project = python("permissions.deny = ['Read(hall.py)']", vec![]);
    let mut editor = Editor::start(&project, Profile::Neovim, json!({}));
    let mut finish = |file: &str, text: &str| {
        editor.open_with(file, text);
        editor.type_over(file, "area", "size");
        editor.command("emend.finish", json!([]));
        editor.finish();
        editor.messages().join("\n")
    };
    assert_has(finish("room.py", ROOM), "/finish needs a name, a signature or a type");
    assert_has(finish("hall.py", SHAPES), "may not be read");
    assert_eq!(project.model.request_count(), 0);
    project.write("loft.py", ROOM);
    finish("shapes.py", SHAPES);
    assert_has(project.model.last_prompt(), "Uses of `area`:");
    assert_has(project.model.last_prompt(), "loft.py");
    assert_lacks(project.model.last_prompt(), "hall.py:");
}
