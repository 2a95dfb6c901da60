//! `move_file` and `delete_file`.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[test]
fn they_are_approved_like_edits() {
    let script = || vec![move_file("a", "sub/b"), delete("c"), move_file("d", "../d"), delete(".git/HEAD")];
    for (mode, expected) in [("default", [true, true, true, true]), ("auto-edit", [false, false, true, true])]
    {
        let project =
            Project::new(script()).with("a", "a").with("c", "c").with("d", "d").with(".git/HEAD", "h");
        project.run(&["--mode", mode]);
        assert_eq!(["a", "c", "d", ".git/HEAD"].map(|name| project.has(name)), expected);
        assert_eq!(project.has("sub/b"), mode == "auto-edit");
    }
}

#[test]
fn nothing_is_overwritten_and_no_link_is_followed() {
    let script = vec![
        move_file("a", "b"),
        move_file("a", "sub/"),
        delete("link"),
        delete("folder"),
        delete("missing"),
    ];
    let project = Project::new(script).with("a", "a").with("b", "b").with("folder/c", "c");
    std::os::unix::fs::symlink("a", project.root.join("link")).unwrap();
    let told = ["the place of b, which exists", "new name", "symbolic link", "is a folder", "does not exist"];
    for (result, part) in project.results().iter().zip(told) {
        assert_has(result, part);
    }
    assert_eq!(["a", "b", "link", "folder/c"].map(|name| project.read(name)), ["a", "b", "a", "c"]);
}

#[test]
fn unsaved_text_always_asks_is_stored_first_and_comes_back_with_undo() {
    for profile in Profile::ALL {
        for (reply, title) in [(delete(FILE), "Delete"), (move_file(FILE, "b.py"), "Move")] {
            let (project, mut editor) = desk(profile, "yolo", vec![reply, read(FILE)]);
            editor.type_over(FILE, "", "# mine\n");
            editor.prompt("go");
            assert_has(editor.approval(title), "has unsaved changes");
            editor.choose(FILE, "Allow");
            editor.finish();
            assert_has(&project.model.results()[1], "does not exist");
            let notice = editor.message("is stored in ");
            let copy = std::path::Path::new(notice.split_once("is stored in ").unwrap().1);
            assert_eq!(std::fs::read_to_string(copy).unwrap(), format!("# mine\n{SOURCE}"));
            assert_eq!(copy.parent().unwrap().metadata().unwrap().permissions().mode() & 0o077, 0);

            editor.undo();
            assert_eq!((editor.text(FILE), &*project.read(FILE)), (&*format!("# mine\n{SOURCE}"), SOURCE));
        }
    }
}

#[test]
fn typing_in_the_file_withdraws_its_deletion() {
    let (project, mut editor) = desk(Profile::Neovim, "default", vec![delete(FILE)]);
    editor.prompt("go");
    assert_has(editor.approval("Delete"), "-def area");
    editor.append(FILE, "mine\n");
    editor.finish();
    assert_has(&project.model.results()[0], "changed in the meantime");
    assert!(project.has(FILE));
}

#[test]
fn a_deleted_binary_comes_back_whole_but_never_over_another_file() {
    let (project, mut editor) = desk(Profile::Helix, "auto-edit", vec![delete("tool"), delete("other")]);
    project.write("tool", b"\x7fELF\0\xff");
    project.write("other", "theirs");
    std::fs::set_permissions(project.root.join("tool"), PermissionsExt::from_mode(0o751)).unwrap();
    editor.ask("go");
    project.write("other", "mine");
    editor.undo_despite("other exists again", "Undo the rest");
    editor.message("other exists again");
    let tool = project.root.join("tool");
    assert_eq!((&*std::fs::read(&tool).unwrap(), &*project.read("other")), (&b"\x7fELF\0\xff"[..], "mine"));
    assert_eq!(tool.metadata().unwrap().permissions().mode() & 0o777, 0o751);
}

#[test]
fn a_file_can_be_made_again_in_the_buffer_that_helix_kept() {
    let (project, mut editor) = desk(Profile::Helix, "auto-edit", vec![delete(FILE), write(FILE, "fresh\n")]);
    editor.ask("go");
    assert_eq!(editor.text(FILE), "fresh\n");
    editor.undo();
    assert_eq!(project.read(FILE), SOURCE);
    assert_eq!(editor.text(FILE), SOURCE);
}

#[test]
fn a_move_that_is_refused_leaves_no_folder() {
    let (project, mut editor) = desk(Profile::Neovim, "auto-edit", vec![move_file(FILE, "new/deep/b.py")]);
    editor.holds = vec!["workspace/applyEdit"];
    editor.prompt("go");
    let request = editor.take_held("workspace/applyEdit");
    editor.respond(&request, json!({ "applied": false }));
    editor.finish();
    assert_eq!((project.has(FILE), project.has("new")), (true, false));
}
