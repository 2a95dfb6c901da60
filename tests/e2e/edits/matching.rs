//! Edits that users of other agents have seen go wrong, through the built binary.

use crate::support::*;

/// The file after a headless run, and the tool results.
fn edited(file: impl AsRef<[u8]>, edits: &[[&str; 2]]) -> (Vec<u8>, Vec<String>) {
    let project =
        Project::new(edits.iter().map(|[old, new]| edit("a.txt", old, new)).collect()).with("a.txt", file);
    let results = project.results();
    (std::fs::read(project.root.join("a.txt")).unwrap(), results)
}

#[track_caller]
fn check(file: &str, edit: [&str; 2], expected: &str, told: &str) {
    let (bytes, results) = edited(file, &[edit]);
    assert_eq!(String::from_utf8(bytes).unwrap(), expected);
    assert_has(&results[0], told);
}

#[test]
fn an_invented_middle_is_refused_with_the_real_one() {
    let file = "fn a() {\n  x();\n}";
    check(
        file,
        ["fn a() {\n  launch();\n  wait();\n}", "fn a() {}"],
        file,
        "line 2 is `x();`, not `launch();`",
    );
}

#[test]
fn a_duplicate_is_refused_by_line_unless_all_are_meant() {
    check("x=1\nx=1", ["x=1", "x=2"], "x=1\nx=1", "at lines 1, 2");
    let all = json!({ "file_path": "a", "old_string": "x=1", "new_string": "x=2", "replace_all": true });
    let project = Project::new(vec![call("edit", all)]).with("a", "x=1\nx=1");
    assert_has(&project.results()[0], "in 2 places");
    assert_eq!(project.read("a"), "x=2\nx=2");
}

#[test]
fn endings_the_bom_and_blank_lines_survive() {
    check("a\r\nb\r\n", ["a\nb", "a\nc"], "a\r\nc\r\n", "Match: line endings.");
    check("a\r\nb\r\n", ["a\r\nb", "a\nc"], "a\r\nc\r\n", "Match: exact.");
    check("\u{feff}x=1", ["x=1", "x=2"], "\u{feff}x=2", "at line 1");
    check("a\n\n\nb", ["a\n\nb", "a\n\nB"], "a\n\n\nB", "Match: blank lines.");
    check("a\nb\nc\n", ["b", "B"], "a\nB\nc\n", "at line 2");
}

#[test]
fn a_failed_edit_leaves_the_one_before_it() {
    let (bytes, results) = edited("a\nb\n", &[["a", "A"], ["missing", "x"]]);
    assert_eq!(bytes, b"A\nb\n");
    assert_has(&results[1], "The whole file reads:\nA\nb\n");
}

#[test]
fn a_file_in_another_encoding_is_refused_by_name_even_when_open() {
    let (bytes, results) = edited(b"caf\xe9 = 1\n", &[["= 1", "= 2"]]);
    assert_eq!(bytes, b"caf\xe9 = 1\n");
    assert_has(&results[0], "a.txt has bytes that are not UTF-8");

    let (project, mut editor) = desk(Profile::Helix, "auto-edit", vec![edit("b.py", "1", "'→'")]);
    project.write("b.py", b"caf\xe9 = 1\n");
    editor.open_with("b.py", "café = 1\n");
    editor.ask("go");
    assert_has(&project.model.results()[0], "b.py has bytes that are not UTF-8");
    assert_eq!(editor.text("b.py"), "café = 1\n");
}

#[test]
fn the_preview_shows_the_indentation_that_is_applied() {
    let (_project, mut editor) = desk(Profile::Helix, "default", vec![edit("b.py", "x()\ny()", "x()\nz()")]);
    editor.open_with("b.py", "if a:\n    x()\n    y()");
    editor.prompt("go");
    assert_has(editor.approval("Edit"), "     x()\n-    y()\n\\ No newline at end of file\n+    z()");
    editor.choose(FILE, "Allow");
    editor.finish();
    assert_eq!(editor.text("b.py"), "if a:\n    x()\n    z()");
}

#[test]
fn an_edit_of_a_line_changed_since_the_read_gets_the_present_text() {
    let gate = Gate::default();
    let (project, mut editor) = desk(Profile::Helix, "auto-edit", vec![read(FILE), fix().pause(&gate)]);
    editor.prompt("go");
    editor.until("the read", |editor| editor.progress("report").len() > 2);
    poll(|| "the second request".to_owned(), || project.model.request_count() == 2);
    editor.type_over(FILE, "w + h", "w - h");
    editor.hover(FILE, 0);
    gate.open();
    editor.finish();
    assert_has(&project.model.results()[1], "total = w - h");
    assert_has(&project.model.results()[1], "changed since you read it");
    assert_eq!(editor.text(FILE), SOURCE.replace('+', "-"));
}

#[test]
fn a_miss_quotes_nothing_of_a_file_that_the_model_may_not_read() {
    let project =
        Project::new(vec![edit("../secret", "token = 1", "x")]).with("../secret", "token = hunter2\n");
    project.run(&[]);
    assert_has(&project.model.results()[0], "read it first");
    assert_lacks(&project.model.results()[0], "hunter2");
}

#[test]
fn a_new_syntax_error_is_shown_in_the_approval_and_told_to_the_model() {
    let (project, mut editor) = desk(Profile::Helix, "default", vec![edit(FILE, "w + h", "(w * h")]);
    editor.prompt("go");
    assert_has(editor.approval("with a warning"), "\n! New syntax error at line 2");
    editor.type_over(FILE, "", "# mine\n");
    editor.choose(FILE, "Allow");
    editor.finish();
    assert_has(&project.model.results()[0], "New syntax error at line 3");
}
