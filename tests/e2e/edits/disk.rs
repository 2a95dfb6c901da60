//! What an edit or a deletion does to the file on disk, and to other programs' changes of it.

use std::fs;

use crate::support::*;

#[test]
fn a_buffer_that_is_behind_the_disk_is_edited_only_after_a_reload() {
    let (project, mut editor) = desk(Profile::Helix, "auto-edit", vec![say("."), fix(), say("."), fix()]);
    editor.ask("hello");
    project.write(FILE, format!("{SOURCE}pulled = True\n"));
    editor.ask("go");
    assert_has(&project.model.results()[0], "has changed on disk");
    assert_eq!(editor.text(FILE), SOURCE);

    // Helix reports a reload as it reports typing.
    editor.append(FILE, "pulled = True\n");
    editor.append(FILE, "# mine\n");
    editor.ask("again");
    assert_eq!(editor.text(FILE), format!("{FIXED}pulled = True\n# mine\n"));
}

#[test]
fn undo_does_not_delete_what_another_program_has_added_to_a_new_file() {
    let (project, mut editor) = desk(Profile::Helix, "auto-edit", vec![write("new.py", "ours\n")]);
    editor.ask("go");
    editor.save("new.py");
    project.write("new.py", "ours\ntheirs\n");
    editor.undo();
    editor.approval("new.py has changed on disk");
    editor.choose(FILE, "Skip it");
    editor.message("Nothing was undone");
    assert_has(editor.undo(), "There is nothing to undo");
    assert_eq!(project.read("new.py"), "ours\ntheirs\n");
}

#[test]
fn a_deleted_file_comes_back_with_its_attributes() {
    let project = Project::new(vec![delete("tagged")]).with("tagged", "a\n");
    let tagged = project.root.join("tagged");
    xattr::set(&tagged, "user.tag", b"v").unwrap();
    project.results();
    project.invoke(&["run", "--continue", "/undo"]);
    assert_eq!(xattr::get(&tagged, "user.tag").unwrap().unwrap(), b"v");
}

#[test]
fn an_edit_keeps_hard_links_and_attributes_and_leaves_no_draft() {
    let project = Project::new(vec![
        edit("linked", "long", "x"),
        edit("tagged", "a", "longer"),
        edit("plain", "a", "b"),
    ])
    .with("linked", "long\n")
    .with("tagged", "a\n")
    .with("plain", "a\n");
    let tagged = project.root.join("tagged");
    fs::hard_link(project.root.join("linked"), project.root.join("twin")).unwrap();
    xattr::set(&tagged, "user.tag", b"v").unwrap();
    project.results();
    assert_eq!(["twin", "tagged", "plain"].map(|name| project.read(name)), ["x\n", "longer\n", "b\n"]);
    assert_eq!(xattr::get(&tagged, "user.tag").unwrap().unwrap(), b"v");
    let mut names = fs::read_dir(&project.root).unwrap().map(|entry| entry.unwrap().file_name());
    assert!(!names.any(|name| name.to_string_lossy().starts_with(".emend-")));
}

#[test]
fn two_processes_that_edit_one_file_lose_nothing() {
    let lines = |who: &'static str| (0..40).map(move |number| format!("<{who}{number}>"));
    let shared = tempfile::tempdir().unwrap();
    let file = shared.path().join("both.txt");
    fs::write(
        &file,
        lines("a").zip(lines("b")).map(|(a, b)| format!("{a}old\n{b}old\n")).collect::<String>(),
    )
    .unwrap();
    std::thread::scope(|scope| {
        for who in ["a", "b"] {
            let path = file.to_str().unwrap();
            scope.spawn(move || {
                let script = lines(who).map(|line| edit(path, &format!("{line}old"), &format!("{line}new")));
                Project::new(script.collect()).invoke(&["run", "--mode", "yolo", "go"]);
            });
        }
    });
    assert_eq!(fs::read_to_string(&file).unwrap().matches("new").count(), 80);
}

#[test]
fn a_file_is_not_deleted_while_its_copy_cannot_be_stored() {
    let (project, mut editor) = desk(Profile::Helix, "auto-edit", vec![say("."), delete("precious")]);
    project.write("precious", "p\n");
    editor.ask("first");
    // A file stands where the folder of the undo steps would be.
    let folder = project.conversations()[0].with_extension("");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("undo"), "").unwrap();
    editor.ask("delete it");
    assert_has(&project.model.results()[0], "its copy for undo cannot be stored");
    assert!(project.has("precious"));
}

#[test]
fn a_file_that_holds_the_key_is_not_deleted() {
    let project = Project::new(vec![delete("notes")]).with("notes", format!("key: {KEY}\n"));
    assert_has(&project.results()[0], "it holds an API key");
    assert!(project.has("notes"));
}
