//! `apply_patch`.

use crate::support::*;

const UPDATE: &str = "*** Update File: a.py\n@@\n-a = 1\n+a = 2\n";
const OF_EVERY_KIND: &str = "*** Update File: a.py\n@@\n-a = 1\n+a = 2\n\
                             *** Update File: b.py\n*** Move to: lib/c.py\n@@\n-b = 1\n+b = 2\n\
                             *** Add File: new/d.py\n+d = 1\n\
                             *** Delete File: e.py\n";

fn envelope(sections: &str) -> String {
    format!("*** Begin Patch\n{sections}*** End Patch")
}

fn patch(sections: &str) -> Reply {
    call("apply_patch", json!({ "input": envelope(sections) }))
}

fn project(script: Vec<Reply>) -> Project {
    Project::new(script).with("a.py", "a = 1\r\n").with("b.py", "b = 1\n").with("e.py", "e = 1\n")
}

#[track_caller]
fn assert_untouched(project: &Project) {
    assert_eq!(["a.py", "b.py", "e.py"].map(|name| project.read(name)), ["a = 1\r\n", "b = 1\n", "e = 1\n"]);
    assert!(!project.has("lib") && !project.has("new"));
}

#[test]
fn a_patch_of_every_kind_lands_and_is_undone_as_one() {
    let project = project(vec![patch(OF_EVERY_KIND)]);
    assert_has(&project.results()[0], "Moved b.py to lib/c.py.\nEdited lib/c.py");
    assert_eq!(
        ["a.py", "lib/c.py", "new/d.py"].map(|name| project.read(name)),
        ["a = 2\r\n", "b = 2\n", "d = 1\n"]
    );
    assert!(!project.has("b.py") && !project.has("e.py"));
    assert_eq!(project.invoke(&["undo", "--yes"]).code, Some(0));
    assert_untouched(&project);
}

#[test]
fn an_editor_asks_once_and_shows_every_file() {
    for profile in Profile::ALL {
        let project = project(vec![patch(OF_EVERY_KIND)]);
        let mut editor = Editor::start(
            &project,
            profile,
            json!({ "initializationOptions": { "approvals": { "dialogs": false } } }),
        );
        editor.open("a.py");
        editor.open("b.py");
        editor.prompt("go");
        editor.message("Make 5 changes");
        editor.command("emend.approve", json!([]));
        editor.finish();
        assert_eq!((editor.text("a.py"), editor.text("lib/c.py")), ("a = 2\r\n", "b = 2\n"), "{profile:?}");
        assert!(!project.has("e.py"));
    }
}

#[test]
fn nothing_lands_if_one_part_is_refused_before_or_while_it_is_applied() {
    let project = project(vec![
        patch(&OF_EVERY_KIND.replace("-b = 1", "-b = 7")),
        patch(&format!("{UPDATE}*** Add File: b.py\n+b\n")),
        call("apply_patch", json!({ "input": format!("*** Begin Patch\n{UPDATE}") })),
        edit("kept", "x", "y"),
        patch(&format!("*** Update File: kept\n-y\n+z\n{OF_EVERY_KIND}*** Update File: locked\n-x\n+y\n")),
    ])
    .with("kept", "x\n")
    .with("locked", "x\n");
    project.sh("chmod a-w locked");
    let parts = [
        "b.py was not edited: in hunk 1",
        "you have not read it",
        "cut short",
        "Edited",
        "read-only.\nThe rest of this call was taken back, so",
    ];
    assert_each_has(&project.results(), &parts);
    assert_untouched(&project);
    assert_eq!(project.read("kept"), "y\n");
    assert_eq!(project.invoke(&["undo", "--yes"]).code, Some(0));
    assert_untouched(&project);
    assert_eq!(project.read("kept"), "x\n");
}

#[test]
fn what_guards_an_edit_guards_each_part() {
    let hook = "[[hooks.PreToolUse]]\nmatcher = 'Edit'\nhooks = [{ type = 'command', command = '! grep -q lib/c.py || exit 2' }]";
    for (config, mode) in [
        ("permissions.deny = ['Edit(new/**)']", "yolo"),
        ("permissions.deny = ['Read(b.py)']", "yolo"),
        ("permissions.deny = ['delete_file']", "yolo"),
        ("permissions.deny = ['write_file(new/*)']", "yolo"),
        ("permissions.deny = ['apply_patch']", "yolo"),
        ("permissions.ask = ['move_file']", "yolo"),
        ("permissions.allow = ['Edit(a.py)', 'Bash']", "default"),
        (hook, "yolo"),
        ("", "plan"),
    ] {
        let project = project(Vec::new()).with(CONFIG, config);
        let as_command = shell(&format!("apply_patch <<'EOF'\n{}\nEOF", envelope(OF_EVERY_KIND)));
        assert_each_has(&project.results_in(mode, [patch(OF_EVERY_KIND), as_command]), &["Denied", "Denied"]);
        assert_untouched(&project);
    }
}

#[test]
fn a_patch_is_taken_as_a_shell_command_if_that_holds_nothing_else() {
    let added = |name: &str| envelope(&format!("*** Add File: {name}\n+$HOME\n"));
    let project = project(Vec::new()).with("sub/kept", "");
    let results = project.results_in(
        "auto-edit",
        [
            shell(&format!("cd sub && apply_patch <<EOF\n{}\nEOF\n", added("one"))),
            call(
                "shell",
                json!({ "command": ["apply_patch", added("two")], "workdir": "sub", "timeout_ms": 9 }),
            ),
            call("apply_patch", json!(added("three"))),
            shell(&format!("apply_patch <<'EOF'\n{}\nEOF\ntouch ran", added("four"))),
            shell(&format!("cat > notes <<'EOF'\n{}\nEOF", added("five"))),
        ],
    );
    assert_each_has(
        &results,
        &["Created sub/one", "Created sub/two", "Created three", "Send the patch alone", ASKED],
    );
    assert_eq!(project.read("sub/one"), "$HOME\n");
}

#[test]
fn typing_in_one_of_its_lines_withdraws_the_whole_patch() {
    let project = project(vec![patch(OF_EVERY_KIND)]);
    let mut editor = Editor::start(&project, Profile::Helix, json!({}));
    editor.open("a.py");
    editor.prompt("go");
    editor.message("Make 5 changes");
    editor.type_over("a.py", "1", "5");
    editor.finish();
    assert_has(&project.model.results()[0], "Nothing else of this call was applied");
    assert_untouched(&project);
}

#[test]
fn a_hook_that_answers_for_edits_answers_for_a_patch_and_sees_a_call_once() {
    let several = json!({ "file_path": "b.py", "edits": [{ "old_string": "1", "new_string": "2" }] });
    let refusing = project(vec![patch(UPDATE)]).with(CONFIG, "[[hooks.PermissionRequest]]\nmatcher = 'edit'\nhooks = [{ type = 'command', command = 'echo no >&2; exit 2' }]\n",
    );
    refusing.run(&["--mode", "default"]);
    assert_has(&refusing.model.results()[0], "Denied by a hook");
    let counting = project(vec![call("edit", several)]).with(CONFIG, "[[hooks.PostToolUse]]\nmatcher = 'edit'\nhooks = [{ type = 'command', command = 'echo ran >> log' }]\n",
    );
    counting.results();
    assert_eq!(counting.read("log"), "ran\n");
}

#[test]
fn what_would_reach_another_file_is_refused() {
    let stray = json!({ "file_path": "a.py", "edits": [{ "file_path": "b.py", "old_string": "1", "new_string": "2" }] });
    let project =
        project(vec![call("MultiEdit", stray), patch("*** Delete File: link\n*** Add File: link\n+x\n")]);
    project.sh("ln -s a.py link");
    let results = project.results();
    assert_has(&results[0], "no parameter `edits[].file_path`");
    assert_has(&results[1], "do not go together");
    assert_untouched(&project);
}

#[test]
fn numbers_are_left_out_of_code_and_kept_in_what_may_be_data() {
    let data = json!({ "file_path": "ids.dat", "content": "1\tb = 1\n" });
    let project = project(vec![
        call("read_file", json!({ "file_path": "b.py" })),
        call("write_file", data),
        patch("*** Update File: b.py\n-b = 1\n+1\tb = 2\n"),
    ]);
    assert_has(&project.results()[2], "line numbers in your text were left out");
    assert_eq!([project.read("ids.dat"), project.read("b.py")], ["1\tb = 1\n", "b = 2\n"]);
}
