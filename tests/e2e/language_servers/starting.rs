//! When a server starts, with what, and when it ends.

use super::*;

/// A project with a `ty` on `PATH` that leaves the file `pid` if it is started.
fn with_usual_server(script: Vec<Reply>) -> Project {
    let project = python("", script).with_variable("EMEND_DETECT_LANGUAGE_SERVERS", "");
    project.write_program("../bin/ty", &format!("exec python3 {PEERS}/language_server.py none"));
    let path = format!("{}/bin:{}", project.home.display(), std::env::var("PATH").unwrap());
    project.with_variable("PATH", &path)
}

fn touch(number: u32) -> Reply {
    write(&format!("new{number}.py"), "a = 1\n")
}

#[test]
fn one_that_the_user_did_not_configure_asks_once_and_never_starts_unasked() {
    for (answer, starts) in [("Reject", false), ("Allow", true)] {
        let project = with_usual_server(vec![touch(1), lsp("diagnostics", json!({ "filePath": "room.py" }))]);
        assert_has(&project.results()[1], "the user has not allowed it");
        assert!(!project.has("pid"));

        project.model.extend([touch(2), touch(3)]);
        let mut editor =
            Editor::start(&project, Profile::Helix, json!({ "initializationOptions": { "mode": "yolo" } }));
        editor.open("room.py");
        editor.prompt("go");
        editor.approval("Start the language server ty");
        editor.choose("room.py", answer);
        editor.finish();
        assert_eq!(project.has("pid"), starts);

        project.sh("rm -f pid");
        project.results_in("yolo", [touch(4)]);
        assert_eq!(project.has("pid"), starts);
        project.sh("rm -f pid");
        project.invoke(&["trust", "--revoke"]);
        project.results_in("yolo", [touch(5)]);
        assert!(!project.has("pid"));
    }
}

#[test]
fn a_projects_own_needs_trust_in_either_file() {
    let server = json!({ "python": { "command": "python3", "args": [format!("{PEERS}/language_server.py"), "none"], "startupTimeout": 1 } });
    for (file, text) in
        [(".emend/config.toml", faulty("none")), (".lsp.json", format!("\u{feff}{server}\r\n"))]
    {
        let project = python("", vec![touch(1)]).with(file, text);
        assert_has(told(&project), "cannot set `languageServers`");
        assert!(!project.has("pid"));
        project.invoke(&["trust"]);
        project.model.extend([touch(2)]);
        assert_has(told(&project), "no new errors");
    }
}

#[test]
fn it_starts_at_the_first_need_with_no_key_and_ends_when_emend_is_killed() {
    let project = python(&faulty("none"), vec![read("room.py"), say("Read."), touch(1)]);
    let mut editor =
        Editor::start(&project, Profile::Helix, json!({ "initializationOptions": { "mode": "yolo" } }));
    editor.open("room.py");
    editor.ask("read");
    assert!(!project.has("pid"));
    editor.ask("write");
    assert_has(project.read("environment"), "HOME");
    assert_lacks(project.read("environment"), KEY);
    editor.process.kill().unwrap();
    project.wait_for_child_to_end();
}

#[test]
fn a_mistake_in_its_settings_is_named() {
    for (table, words) in [
        ("[languageServers.mine]\nextensions = ['py']", "needs `command`"),
        ("[languageServers.mine]\ncommand = 'a'", "needs `extensions`"),
        ("[languageServers.ty]\narg = ['a']", "unknown field `arg`"),
        ("[languageServers.python]\ncommand = 'missing'", "could not start `missing`"),
    ] {
        assert_has(told(&python(table, vec![touch(1)])), words);
    }
}

#[test]
fn a_program_in_the_project_does_not_stand_in_for_one_that_the_user_named() {
    let project = python(TY, vec![touch(1)]).with("bin/ty", "#!/bin/sh\n: > ran\n");
    project.sh("chmod +x bin/ty");
    let project = project.with_variable("PATH", &format!("bin:{}", std::env::var("PATH").unwrap()));
    told(&project);
    assert!(!project.has("ran"));
}

#[test]
fn one_that_has_crashed_gets_a_second_try_in_the_next_run() {
    let project = python(&format!("{PATIENT}{}", faulty("crash")), vec![]);
    let mut editor =
        Editor::start(&project, Profile::Helix, json!({ "initializationOptions": { "mode": "yolo" } }));
    let mut starts = Vec::new();
    for (old, new) in [("w * h", "1"), ("return 1", "return 2"), ("return 2", "return 3")] {
        project.sh("rm -f pid");
        project.model.extend([edit("shapes.py", old, new)]);
        editor.ask("go");
        starts.push(project.has("pid"));
    }
    assert_eq!(starts, [true, true, false]);
}

#[test]
fn trust_names_a_file_that_cannot_be_read() {
    let project = Project::new(vec![]).with(".lsp.json", "```json\n{}\n```\n");
    assert_has(project.invoke(&["trust"]).stdout, ".lsp.json");
}
