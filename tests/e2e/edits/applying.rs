//! Edits reaching buffers, against each way in which editors lose or misplace them.

use crate::support::*;

const APPLY: &str = "workspace/applyEdit";

#[test]
fn the_unsaved_buffer_is_edited_minimally_and_the_disk_left_alone() {
    for profile in Profile::ALL {
        let (project, mut editor) = desk(profile, "auto-edit", vec![read(FILE), fix()]);
        editor.type_over(FILE, "", "# unsaved\n");
        editor.ask("fix it");
        assert_has(&project.model.results()[0], "# unsaved");
        assert_eq!((editor.text(FILE), &*project.read(FILE)), (&*format!("# unsaved\n{FIXED}"), SOURCE));
        let column = if profile == Profile::VsCode { 29 } else { 32 };
        let range = json!({ "start": { "line": 2, "character": column }, "end": { "line": 2, "character": column + 1 } });
        assert_eq!(
            editor.sent(APPLY)[0]["edit"]["documentChanges"][0]["edits"],
            json!([{ "range": range, "newText": "*" }])
        );
    }
}

#[test]
fn a_pending_edit_moves_with_typing_elsewhere() {
    for profile in Profile::ALL {
        let (_project, mut editor) = desk(profile, "default", vec![fix()]);
        editor.prompt("fix it");
        editor.approval("Edit");
        for _ in 0..200 {
            editor.type_over(FILE, "", "# mine\n");
        }
        assert_has(editor.hover(FILE, 201).unwrap(), "w * h");
        editor.command("emend.approve", json!([]));
        editor.finish();
        assert_eq!(editor.text(FILE), "# mine\n".repeat(200) + FIXED);
    }
}

#[test]
fn a_pending_edit_is_withdrawn_when_its_line_is_retyped() {
    let (project, mut editor) = desk(Profile::Helix, "default", vec![fix()]);
    editor.prompt("fix it");
    editor.approval("Edit");
    editor.type_over(FILE, "label", "name");
    editor.finish();
    assert_has(&project.model.results()[0], editor.text(FILE));
    assert!(editor.approvals().is_empty() && editor.sent(APPLY).is_empty());
}

#[test]
fn typing_that_overtakes_an_edit_loses_nothing() {
    for profile in Profile::ALL {
        for overtaken in 1..=3 {
            let (project, mut editor) = desk(profile, "auto-edit", vec![fix()]);
            editor.holds = vec![APPLY];
            editor.prompt("fix it");
            for _ in 0..overtaken {
                let request = editor.take_held(APPLY);
                editor.type_over(FILE, "", "# mine\n");
                editor.apply(&request);
            }
            editor.holds.clear();
            editor.finish();
            assert_eq!(editor.text(FILE), "# mine\n".repeat(overtaken) + FIXED, "{profile:?}");
            assert_has(&project.model.results()[0], "Edited");
        }
    }
}

#[test]
fn an_edit_that_never_shows_is_unconfirmed_and_not_sent_again() {
    let (project, mut editor) = desk(Profile::VsCode, "auto-edit", vec![fix()]);
    editor.holds = vec![APPLY];
    editor.prompt("fix it");
    let request = editor.take_held(APPLY);
    editor.respond(&request, json!({ "applied": true }));
    editor.finish();
    assert_has(&project.model.results()[0], "unconfirmed");
    assert_eq!(editor.sent(APPLY).len(), 1);
}

#[test]
fn a_refusal_reaches_the_model_with_its_reason() {
    let (project, mut editor) = desk(Profile::Helix, "auto-edit", vec![fix()]);
    editor.holds = vec![APPLY];
    editor.prompt("fix it");
    let request = editor.take_held(APPLY);
    editor.respond(&request, json!({ "applied": false, "failureReason": "buffer is read-only" }));
    editor.finish();
    assert_has(&project.model.results()[0], "buffer is read-only");
    assert_eq!(project.read(FILE), SOURCE);
}

#[test]
fn a_closed_file_is_loaded_first_and_matched_as_the_editor_has_it() {
    let (project, mut editor) = desk(Profile::Helix, "default", vec![edit("b.py", "two", "2")]);
    project.write("b.py", "\u{feff}one\ntwo\n");
    editor.holds = vec![APPLY];
    editor.prompt("fix it");
    editor.approval("Edit");
    assert!(editor.sent(APPLY).is_empty());
    editor.command("emend.approve", json!([]));
    let load = editor.take_held(APPLY);
    editor.holds.clear();
    editor.open_with("b.py", "\u{feff}restored\none\ntwo\n");
    editor.apply(&load);
    editor.finish();
    assert_eq!(
        (editor.text("b.py"), &*project.read("b.py")),
        ("\u{feff}restored\none\n2\n", "\u{feff}one\ntwo\n")
    );
}

#[test]
fn a_file_with_no_server_attached_is_written_on_disk_and_the_user_told() {
    let (project, mut editor) = desk(Profile::Helix, "auto-edit", vec![edit("a.nolang", "old", "new")]);
    project.write("a.nolang", "old\n");
    editor.ask("fix it");
    assert_eq!(project.read("a.nolang"), "new\n");
    assert_has(editor.message("reload"), "a.nolang");
}

#[test]
fn a_new_file_is_a_buffer_and_never_truncates_one_made_meanwhile() {
    let (project, mut editor) =
        desk(Profile::Neovim, "default", vec![write("new/a.py", "agent\n"), write("b.py", "agent\n")]);
    editor.prompt("write them");
    editor.approval("Create new/a.py");
    editor.choose(FILE, "Allow");
    editor.approval("Create b.py");
    project.write("b.py", "mine\n");
    editor.command("emend.approve", json!([2]));
    editor.finish();
    assert_eq!(
        (editor.text("new/a.py"), &*project.read("new/a.py"), &*project.read("b.py")),
        ("agent\n", "", "mine\n")
    );
    assert_has(&project.model.results()[1], "withdrawn");
}

#[test]
fn a_buffer_is_found_through_any_name_of_its_file() {
    let project = Project::new(vec![edit("sub/../real.py", "mine", "ours")]).with("real.py", "disk\n");
    std::os::unix::fs::symlink("real.py", project.root.join("alias.py")).unwrap();
    let mut editor =
        Editor::start(&project, Profile::Helix, json!({ "initializationOptions": { "mode": "auto-edit" } }));
    editor.open_with("alias.py", "mine\n");
    editor.ask("fix it");
    assert_eq!((editor.text("alias.py"), &*project.read("real.py")), ("ours\n", "disk\n"));
}

#[test]
fn an_untitled_buffer_can_be_searched_and_edited() {
    let name = "untitled:Untitled-1";
    let (project, mut editor) = desk(
        Profile::VsCode,
        "auto-edit",
        vec![call("grep_search", json!({ "pattern": "draft" })), edit(name, "draft", "final")],
    );
    editor.open_with(name, "a draft\n");
    editor.ask("finish it");
    assert_eq!(
        (editor.text(name), &*project.model.results()[0]),
        ("a final\n", "untitled:Untitled-1:1:a draft\n")
    );
}

#[test]
fn new_lines_end_as_their_neighbours_do() {
    let (_project, mut editor) = desk(Profile::Helix, "auto-edit", vec![edit("crlf", "a\nb", "a\nb\nc")]);
    editor.open_with("crlf", "a\r\nb\r\n");
    editor.ask("fix it");
    assert_eq!(editor.text("crlf"), "a\r\nb\r\nc\r\n");
}
