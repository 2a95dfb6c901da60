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
    let page = |arguments: Value| call("read_file", arguments);
    let project = Project::new(vec![
        read("a"),
        page(json!({ "file_path": "a", "offset": 536 })),
        page(json!({ "file_path": "a", "offset": 2, "limit": 1 })),
        page(json!({ "file_path": "a", "offset": -1 })),
        page(json!({ "file_path": "a", "offset": 901 })),
    ]);
    let results = project.with("a", &text).results();
    let first = results[0].strip_prefix("[Lines 1-535 of 900. Continue with offset 536.]\n").unwrap();

    assert_eq!(
        first.to_owned() + results[1].strip_prefix("[Lines 536-900 of 900.]\n").unwrap(),
        numbered(&text)
    );
    // Line 2 is for a model that gives a line's number, and line 3 for one that counts the lines to skip.
    assert_each_has(&results[2..], &["[Lines 2-3 of 900.", "[Lines 900-900 of 900.]", "has only 900 lines"]);
}

#[test]
fn a_very_long_line_can_be_read_to_its_end_and_then_overwritten() {
    let project = Project::new(vec![
        read("a"),
        write("a", "new\n"),
        call("read_file", json!({ "file_path": "a", "offset": 2, "column": 10_001 })),
        write("a", "new\n"),
    ])
    .with("a", format!("first\n{}end\nlast\n", "é".repeat(10_000)));
    let next = "Read on with offset 2 and column 10001";
    assert_each_has(&project.results(), &[next, next, "2\t[from column 10001] end\n3\tlast", "Edited a"]);
}

#[test]
fn text_that_is_not_utf8_is_read_and_never_edited() {
    let project =
        Project::new(vec![read("cut"), edit("cut", "caf", "tea"), read("wide"), write("wide", "y")])
            .with("cut", b"caf\xe9\n")
            .with("wide", b"\xff\xfex\0\xe9\0");
    let parts = [
        "not UTF-8, which are shown as \u{fffd}. Only a command can change it.]\n1\tcaf\u{fffd}\n",
        "cut has bytes that are not UTF-8, so an edit could not keep its other bytes",
        "is in UTF-16LE. Only a command can change it.]\n1\txé",
        "wide is in UTF-16LE, so an edit",
    ];
    assert_each_has(&project.results(), &parts);
    assert_eq!(std::fs::read(project.root.join("cut")).unwrap(), b"caf\xe9\n");
}

#[test]
fn line_numbers_that_are_pasted_back_stay_out_of_files() {
    let project = Project::new(vec![
        read("a.py"),
        write("copy.py", "1\tone = 1\n2\n3\ttwo = 2\n"),
        write("a.py", "1\tone = 1\n2\t\n3\ttwo = 2\n"),
        edit("a.py", "two = 2", "3\ttwo = 3\n4\tfour = 4"),
        write("rows.txt", "1\tapple\n2\tpear\n"),
        edit("rows.txt", "2\tpear", "2\tpear\n3\tplum"),
    ])
    .with("a.py", "one = 1\n\ntwo = 2\n");
    let removed = "line numbers in your text were left out";
    assert_each_has(
        &project.results(),
        &["1\tone", removed, "only by line numbers", removed, "Created", "Edited"],
    );
    assert_eq!(project.read("copy.py"), "one = 1\n\ntwo = 2\n");
    assert_eq!(project.read("a.py"), "one = 1\n\ntwo = 3\nfour = 4\n");
    assert_eq!(project.read("rows.txt"), "1\tapple\n2\tpear\n3\tplum\n");
}

#[test]
fn a_change_of_line_endings_is_answered_truthfully() {
    let project =
        Project::new(vec![read("a"), write("a", "x\ny\n"), edit("a", "\r\n", "\n"), write("a", "x\nz\n")])
            .with("a", "x\r\ny\r\n");
    assert_each_has(
        &project.results(),
        &["x", "apart from any line endings", "keep line endings", "keeps its CRLF"],
    );
    assert_eq!(project.read("a"), "x\r\nz\r\n");
}

#[test]
fn a_cut_outline_says_how_to_go_on() {
    let outline = |offset: usize| {
        call("lsp", json!({ "operation": "documentSymbol", "filePath": "a.py", "offset": offset }))
    };
    let source: String = (0..201).map(|number| format!("def f{number}(): pass\n")).collect();
    let results = Project::new(vec![outline(0), outline(200)]).with("a.py", source).results();
    assert_each_has(&results, &["f199\n[1 more. Call again with offset 200.]", "201: function f200\n[From"]);
}

#[test]
fn what_is_not_a_text_file_is_refused_by_name() {
    let names = ["binary", "huge", "sub", "fifo", "nothing"];
    let script = names.into_iter().map(read).chain([write("binary", "x"), read("minified")]).collect();
    let project =
        Project::new(script).with("binary", b"a\0b").with("sub/a", "").with("minified", "x".repeat(100_000));
    std::fs::File::create(project.root.join("huge")).unwrap().set_len(1 << 30).unwrap();
    assert!(project.command("mkfifo").arg("fifo").status().unwrap().success());
    let expected = [
        "binary is binary",
        "huge is too large",
        "sub is a folder",
        "fifo is not a regular file",
        "nothing does not exist",
        "binary is binary",
        "[line cut: 90000 more characters.",
    ];
    for (result, expected) in project.results().iter().zip(expected) {
        assert_has(result, expected);
    }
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
        [&format!("a:1:x\n{}/second/b:1:x\n", project.home.display()), "1\tx\n"]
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
    assert_eq!(project.model.results(), ["1\tx\n"]);
}
