//! Commands that run on unsaved text, in real bubblewrap.
#![cfg(target_os = "linux")]

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::support::*;

const ALWAYS: &str = "commands.runOnUnsavedText = true\n";

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build()
        .flatten()
        .map(|entry| entry.into_path());
    files.map(|path| (path.clone(), std::fs::read(path).unwrap_or_default())).collect()
}

#[test]
fn a_cargo_project_passes_on_unsaved_text_and_still_fails_outside() {
    let sysroot = std::process::Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
    let path =
        format!("{}/bin:{}", String::from_utf8(sysroot).unwrap().trim(), std::env::var("PATH").unwrap());
    let test = "cargo test --offline --lib";
    for build_folder in ["target", "../shared-target"] {
        let project = Project::new(vec![edit("src/lib.rs", "2 + 3", "2 * 3"), shell(test)])
            .with("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n")
            .with("src/lib.rs", "#[test]\nfn area() {\n    assert_eq!(2 + 3, 6);\n}\n")
            .with_variable("PATH", &path)
            .with_variable("CARGO_TARGET_DIR", build_folder);
        let outside = || {
            String::from_utf8(project.command("bash").args(["-c", test]).output().unwrap().stdout).unwrap()
        };
        assert_has(outside(), "1 failed");
        let before = [".", build_folder].map(|name| contents(&project.root.join(name)));

        let mut editor = Editor::start(
            &project,
            Profile::Helix,
            json!({ "initializationOptions": { "mode": "auto-edit" } }),
        );
        editor.open("src/lib.rs");
        editor.prompt("fix it");
        editor.approval(test);
        editor.choose("src/lib.rs", "Run on unsaved text");
        editor.finish();
        assert_has(&project.model.results()[1], "1 passed");
        assert!([".", build_folder].map(|name| contents(&project.root.join(name))) == before);
        assert_has(outside(), "1 failed");
        assert_eq!(contents(&project.home.join(".local/state/emend/overlays")).len(), 1);
    }
}

#[test]
fn its_changes_to_source_come_back_as_edits_to_review_and_undo() {
    let command = "sed -i s/area/size/ *.py; echo new > made; rm gone; printf '\\0' > blob; mkdir out; echo x | tee out/a .git/a";
    for sandbox in ["", "sandbox = true"] {
        let (project, mut editor) = desk(Profile::Helix, "default", vec![shell(command)]);
        for (name, text) in
            [(CONFIG, &*format!("{ALWAYS}{sandbox}")), ("gone", "old\n"), (".gitignore", "out/\n")]
        {
            project.write(name, text);
        }
        editor.type_over(FILE, "", "# unsaved\n");
        editor.prompt("go");
        for (question, answer) in
            [("sed -i", "Allow"), ("+def size", "Allow"), ("Delete gone", "Reject"), ("Create made", "Allow")]
        {
            editor.approval(question);
            editor.choose(FILE, answer);
        }
        editor.finish();
        assert_eq!(editor.text(FILE), format!("# unsaved\n{}", SOURCE.replace("area", "size")));
        assert_eq!((&*project.read(FILE), editor.text("made")), (SOURCE, "new\n"));
        assert_eq!(
            ["gone", "blob", "out", ".git/a"].map(|name| project.has(name)),
            [true, false, false, false]
        );
        editor.message("changes to these were thrown away: .git, blob");
        editor.undo();
        assert_eq!(editor.text(FILE), format!("# unsaved\n{SOURCE}"));
    }
}

#[test]
fn typing_while_it_runs_is_kept_and_a_denied_change_is_dropped() {
    let wait = "touch ../started; until [ -e ../typed ]; do sleep 0.02; done; bash change.sh";
    let (project, mut editor) = desk(Profile::Helix, "yolo", vec![shell(wait)]);
    project.write(CONFIG, format!("{ALWAYS}permissions.deny = ['Edit(fixed)']"));
    project.write("change.sh", "sed -i s/area/size/ *.py; echo x > fixed");
    editor.append(FILE, "# before\n");
    editor.prompt("go");
    editor.until("the command", |editor| {
        editor.progress("report").iter().any(|step| step.to_string().contains("Run touch"))
    });
    poll(|| "its start".to_owned(), || project.has("../started"));
    editor.append(FILE, "# during\n");
    project.write("../typed", "");
    editor.finish();
    assert_eq!(editor.text(FILE), SOURCE.replace("area", "size") + "# before\n# during\n");
    assert_has(&project.model.results()[0], "[Its change to fixed: Denied: the rule Edit(fixed)");
}

#[test]
fn half_of_what_a_command_did_is_never_applied_unasked() {
    for (command, doubt) in [
        ("git init -q; echo > notes", "its changes to .git were thrown away"),
        ("gzip notes", "its changes to notes.gz were thrown away"),
        ("mkdir node_modules; mv notes node_modules", "wherever the command may have put this text"),
        ("chmod +x sub/a; echo > notes", "its changes to sub/a were"),
        ("rm -r sub; mkdir sub; echo > notes", "its changes to sub were"),
    ] {
        let (project, mut editor) = desk(Profile::Helix, "yolo", vec![shell(command)]);
        for (name, text) in &[(CONFIG, ALWAYS), ("notes", "mine\n"), ("sub/a", "")] {
            project.write(name, text);
        }
        editor.append(FILE, "# unsaved\n");
        editor.prompt("go");
        editor.approval(doubt);
        assert_eq!(project.read("notes"), "mine\n");
    }
}

#[test]
fn it_is_offered_in_place_of_saving_and_only_when_something_is_unsaved() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", vec![fix(), shell("bash -c 'cat *.py'")]);
    editor.prompt("go");
    editor.approval("Save");
    editor.choose(FILE, "Run on unsaved text");
    editor.finish();
    assert_has(&project.model.results()[1], "w * h");

    let (_project, mut editor) = desk(Profile::Helix, "default", vec![shell("make")]);
    editor.prompt("go");
    editor.approval("make");
    assert_lacks(json!(editor.actions(FILE, 0)).to_string(), "Run on");
}
