//! Reading, searching and listing.

use crate::support::*;

fn grep(arguments: Value) -> Reply {
    call("grep_search", arguments)
}

fn glob(pattern: &str) -> Reply {
    call("glob", json!({ "pattern": pattern }))
}

fn list(path: &str) -> Reply {
    call("list_directory", json!({ "path": path }))
}

#[test]
fn a_long_file_comes_in_pages_that_add_up() {
    let text: String = (1..=900).map(|number| format!("{number:é>40}\n")).collect();
    let page = |offset: usize| call("read_file", json!({ "file_path": "a", "offset": offset }));
    let two_lines = call("read_file", json!({ "file_path": "a", "offset": 1, "limit": 2 }));
    let results = Project::new(vec![read("a"), page(585), two_lines, page(900)]).with("a", &text).results();
    let first = results[0].strip_prefix("[Lines 1-585 of 900. Continue with offset 585.]\n").unwrap();
    assert_eq!(first.to_owned() + results[1].strip_prefix("[Lines 586-900 of 900.]\n").unwrap(), text);
    assert!(results[2].starts_with("[Lines 2-3 of 900.") && results[2].ends_with("é3\n"));
    assert_has(&results[3], "has only 900 lines");
}

#[test]
fn what_is_not_a_text_file_is_refused_by_name() {
    let names = ["binary", "latin", "huge", "sub", "fifo", "nothing"];
    let script = names
        .into_iter()
        .map(read)
        .chain([edit("latin", "caf", "tea"), write("binary", "x"), read("minified")])
        .collect();
    let project = Project::new(script)
        .with("binary", b"a\0b")
        .with("latin", b"caf\xe9")
        .with("sub/a", "")
        .with("minified", "x".repeat(100_000));
    std::fs::File::create(project.root.join("huge")).unwrap().set_len(1 << 30).unwrap();
    assert!(project.command("mkfifo").arg("fifo").status().unwrap().success());
    let expected = [
        "binary is binary",
        "latin is binary, or is not UTF-8",
        "huge is too large",
        "sub is a folder",
        "fifo is not a regular file",
        "nothing does not exist",
        "not UTF-8",
        "binary is binary",
        "[line cut: 90000 more bytes]",
    ];
    for (result, expected) in project.results().iter().zip(expected) {
        assert_has(result, expected);
    }
    assert_eq!(std::fs::read(project.root.join("latin")).unwrap(), b"caf\xe9");
}

#[test]
fn searches_see_unsaved_and_new_buffers_and_skip_what_is_ignored() {
    let script = vec![calls([grep(json!({ "pattern": "needle$" })), glob("*.py"), list("."), list("fresh")])];
    let project = Project::new(script)
        .with("a.py", "needle\n")
        .with("b.py", "\u{feff}x\r\nNeedle\r\n")
        .with(".gitignore", "build\n")
        .with("build/c.py", "needle\n");
    let project =
        project.with(".git/d.py", "needle\n").with("blob", b"\0needle\n").with("../outside", "needle\n");
    std::os::unix::fs::symlink("../outside", project.root.join("link")).unwrap();
    let mut editor = Editor::start(&project, Profile::Helix, json!({}));
    editor.open_with("a.py", "gone\n\nmy needle\n");
    editor.open_with("fresh/e.py", "needle");
    editor.ask("look");
    let expected = [
        "a.py:3:my needle\nb.py:2:Needle\nfresh/e.py:1:needle\n",
        "a.py\nb.py\nfresh/e.py\n",
        ".gitignore\na.py\nb.py\nblob\nfresh/\nlink\n",
        "e.py\n",
    ];
    assert_eq!(project.model.results(), expected);
}

#[test]
fn searches_can_be_narrowed() {
    let project = Project::new(Vec::new())
        .with("src/a.rs", "x\nx\nX\n")
        .with("src/deep/b.rs", "x\n")
        .with("c.md", "x\n");
    let cases = [
        (grep(json!({ "pattern": "X" })), "src/a.rs:3:X\n"),
        (grep(json!({ "pattern": "x", "glob": "*.md" })), "c.md:1:x\n"),
        (grep(json!({ "pattern": "x", "glob": "!*.rs", "path": "" })), "c.md:1:x\n"),
        (
            grep(json!({ "pattern": "x", "path": "src/a.rs", "limit": 1 })),
            "src/a.rs:1:x\n[At least 2 more. Narrow the search.]",
        ),
        (grep(json!({ "pattern": "y" })), "No line matches."),
        (grep(json!({ "pattern": "x", "path": "lib" })), "lib does not exist."),
        (glob("src/*.rs"), "src/a.rs\n"),
        (glob(&format!("{}/src/**/*.{{rs,go}}", project.root.display())), "src/a.rs\nsrc/deep/b.rs\n"),
        (call("list_directory", json!({ "path": "src", "ignore": ["*.rs"] })), "deep/\n"),
        (list("c.md"), "c.md is a file. Use read_file."),
    ];
    project.model.extend(cases.iter().map(|case| case.0.clone()));
    assert_eq!(project.results(), cases.map(|case| case.1));
}

#[test]
fn every_workspace_folder_is_part_of_the_project() {
    let project = Project::new(vec![
        calls([grep(json!({ "pattern": "x" })), read("b")]),
        say("Seen."),
        read("../second/b"),
    ])
    .with("a", "x\n")
    .with("../second/b", "x\n");
    let second = json!([{ "name": "second", "uri": uri_of(&project.home.join("second")) }]);
    let mut editor = Editor::start(&project, Profile::VsCode, json!({}));
    editor.notify(
        "workspace/didChangeWorkspaceFolders",
        json!({ "event": { "added": second, "removed": [] } }),
    );
    editor.ask("look");
    assert_eq!(
        project.model.results(),
        [&format!("a:1:x\n{}/second/b:1:x\n", project.home.display()), "x\n"]
    );
    editor.notify(
        "workspace/didChangeWorkspaceFolders",
        json!({ "event": { "added": [], "removed": second } }),
    );
    editor.prompt("again");
    assert_has(editor.dialog()["params"]["message"].as_str().unwrap(), "outside the project");
}

#[test]
fn with_no_folder_the_working_directory_is_the_project() {
    let project = Project::new(vec![read("a")]).with("a", "x\n");
    Editor::start(&project, Profile::Neovim, json!({ "workspaceFolders": null })).ask("look");
    assert_eq!(project.model.results(), ["x\n"]);
}
