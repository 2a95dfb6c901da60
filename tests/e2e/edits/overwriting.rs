//! `write_file` over a file that exists.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

fn long_file() -> String {
    (0..200).map(|line| format!("step({line});\n")).collect()
}

const ABRIDGED: &str = "step(0);\nchanged();\n// ... rest unchanged\nstep(198);\nstep(199);\n";

#[test]
fn it_needs_all_of_the_file_to_have_been_read() {
    let page = |offset: usize| call("read_file", json!({ "file_path": "a", "offset": offset, "limit": 100 }));
    let script =
        vec![write("a", "1\n"), page(100), write("a", "2\n"), page(0), write("a", "3\n"), write("a", "4\n")];
    let project = Project::new(script).with("a", long_file());
    let results = project.results();
    assert_has(&results[0], "you have not read it");
    assert_has(&results[2], "Read on with offset 1,");
    assert_eq!(project.read("a"), "4\n");
}

#[test]
fn what_the_user_typed_after_the_read_is_not_erased() {
    let (project, mut editor) = desk(Profile::Neovim, "yolo", vec![say("Seen."), write(FILE, FIXED)]);
    editor.ask(&format!("look at @\"{FILE}\""));
    editor.append(FILE, "mine = 1\n");
    editor.ask("rewrite it");
    assert_has(&project.model.results()[0], "it has changed since you read it");
    assert_eq!(editor.text(FILE), format!("{SOURCE}mine = 1\n"));
}

#[test]
fn it_goes_out_as_the_smallest_change() {
    let (_project, mut editor) = desk(Profile::Helix, "yolo", vec![write("a.py", "a\nB\nc")]);
    editor.open_with("a.py", "a\r\nb\nc\r\n");
    editor.ask("rewrite @a.py");
    let range = json!({ "start": { "line": 1, "character": 0 }, "end": { "line": 1, "character": 1 } });
    let sent = &editor.sent("workspace/applyEdit")[0]["edit"]["documentChanges"][0]["edits"];
    assert_eq!(*sent, json!([{ "range": range, "newText": "B" }]));
}

#[test]
fn a_placeholder_is_refused_when_nobody_is_there() {
    let script = vec![read("a"), write("a", ABRIDGED), edit("a", &long_file(), ABRIDGED)];
    let project = Project::new(script).with("a", long_file());
    for result in &project.results()[1..] {
        assert_has(result, "`// ... rest unchanged` looks like a placeholder");
    }
    assert_eq!(project.read("a"), long_file());
}

#[test]
fn a_person_can_confirm_a_placeholder_but_no_mode_can() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", vec![read("a.js"), write("a.js", ABRIDGED)]);
    project.write("a.js", long_file());
    editor.prompt("go");
    editor.approval("looks like a placeholder");
    let actions = editor.actions(FILE, 0);
    assert!(actions.iter().all(|action| !action["title"].as_str().unwrap().starts_with("Always")));
    editor.pick(&actions, "Allow");
    editor.finish();
    assert_eq!(editor.text("a.js"), ABRIDGED);
}

#[test]
fn on_disk_it_replaces_the_file_in_one_step_and_keeps_its_mode_and_links() {
    let project = Project::new(vec![read("link"), write("link", "new\n"), write("made/b", "b\n")])
        .with("bin/a", "old\n");
    let target = project.root.join("bin/a");
    std::fs::set_permissions(&target, PermissionsExt::from_mode(0o750)).unwrap();
    std::os::unix::fs::symlink("bin/a", project.root.join("link")).unwrap();
    let opened_before = std::fs::File::open(&target).unwrap();
    project.write("usual", "");
    project.results();

    let mode = |name: &str| project.root.join(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((&*project.read("bin/a"), mode("bin/a"), mode("made/b")), ("new\n", 0o750, mode("usual")));
    assert_eq!(std::io::read_to_string(opened_before).unwrap(), "old\n");
    assert!(project.root.join("link").is_symlink());
    assert_eq!(std::fs::read_dir(project.root.join("bin")).unwrap().count(), 1);
}
