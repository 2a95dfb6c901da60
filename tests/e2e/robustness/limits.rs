//! Input past the limits of `docs/limits.md`, in a process that may not have much memory.

use crate::support::*;

const CAP_MIB: u64 = 400;

fn nested(open: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + &close.repeat(depth)
}

#[test]
fn a_huge_file_or_line_is_refused_or_cut() {
    let script = vec![
        read("huge"),
        edit("huge", "a", "b"),
        delete("huge"),
        read("line"),
        call("grep_search", json!({ "pattern": "x" })),
    ];
    let project = Project::new(script).with_memory_cap(CAP_MIB).with("line", "x".repeat(8 << 20));
    std::fs::File::create(project.root.join("huge")).unwrap().set_len(8 << 30).unwrap();
    let results = project.results();
    assert_each_has(&results, &["16 MiB", "16 MiB", "16 MiB", "xxx", "line:1:xxx"]);
    assert!(results.iter().all(|result| result.len() < 11_000) && project.has("huge"));
}

#[test]
fn deep_nesting_is_refused_wherever_it_comes_from() {
    let arguments = format!(r#"{{"file_path": {}}}"#, nested("[", "]", 100_000));
    let script = vec![
        call("read_file", arguments.into()),
        shell(&nested("$(echo ", ")", 5_000)),
        call("glob", json!({ "pattern": nested("{a,", "}", 20_000) })),
    ];
    let project = Project::new(script)
        .with_memory_cap(CAP_MIB)
        .with(".qwen/settings.json", nested("[", "]", 20_000))
        .with(".emend/config.toml", format!("a = {}", nested("[", "]", 20_000)))
        .with(".qwen/agents/deep.md", format!("---\ndescription: {}\n---\nx", nested("[", "]", 20_000)));
    let ran = project.run(&[]);
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    for name in &["settings.json", "config.toml"] {
        assert_has(&ran.stderr, name);
    }
    assert_each_has(&project.model.results(), &["JSON", "nobody is there", "32 pairs of braces"]);
}

#[test]
fn an_endless_stream_is_cut_off() {
    let endless = Reply::page(200, "text/event-stream", &[&b"data: "[..], &vec![b'x'; 130 << 20]].concat());
    let ran = Project::new(vec![endless]).with_memory_cap(CAP_MIB).run(&[]);
    assert_eq!(ran.code, Some(1));
    assert_has(ran.stderr, "128 MiB");
}

#[test]
fn an_editor_that_sends_too_much_is_told_and_still_served() {
    let gate = Gate::default();
    let project = Project::new(vec![say("Hm.").pause(&gate)]).with_memory_cap(CAP_MIB);
    let mut editor = Editor::start(&project, Profile::Neovim, json!({}));
    editor.send_body(&" ".repeat(65 << 20));
    editor.message("64 MiB");
    editor.send_body(&nested("[", "]", 100_000));
    editor.until("a parse error", |editor| {
        editor.replies.iter().any(|reply| reply.to_string().contains("recursion"))
    });
    editor.prompt(&"x".repeat(2 << 20));
    editor.message("1 MiB");
    for number in 0..40 {
        editor.prompt(&format!("prompt {number}"));
    }
    editor.message("32 ");
    gate.open();
    editor.finish();
}

#[test]
fn a_file_that_missed_a_change_is_left_alone_until_it_is_reopened() {
    let script = || vec![calls([read("a.txt"), edit("a.txt", "two", "2"), edit("b.txt", "two", "2")])];
    let (project, mut editor) = desk(Profile::Neovim, "yolo", script());
    for name in &["a.txt", "b.txt"] {
        editor.open_with(name, "one\ntwo\n");
    }
    let paste = "\"uri\": \"file:///b.txt\"\n".repeat(3 << 20);
    editor.type_at("a.txt", 0..0, &paste);
    editor.message("cannot read or edit a.txt until you reopen it");
    editor.type_at("a.txt", 0..0, " ");
    editor.ask("go");
    assert_each_has(&project.model.results(), &["out of step", "out of step", "Edited b.txt"]);
    assert!(editor.text("a.txt") == format!(" {paste}one\ntwo\n"));

    editor.close("a.txt");
    editor.open_with("a.txt", "two\n");
    project.model.extend(script());
    editor.ask("again");
    assert_eq!(editor.text("a.txt"), "2\n");
}

#[test]
#[ignore = "scripts/test-slow runs it"]
fn an_edit_cannot_make_a_file_that_is_too_large_to_read() {
    let all = |old: &str| {
        let new = format!("{}\n", "b".repeat(20_000));
        call("edit", json!({ "file_path": "a", "old_string": old, "new_string": new, "replace_all": true }))
    };
    let whole = call("write_file", json!({ "file_path": "new", "content": "x".repeat(17 << 20) }));
    let text = "a = 1\n".repeat(50_000);
    let project = Project::new(vec![calls([all("a = 1\n"), all("a  = 1\n"), whole])])
        .with(CONFIG, "model.contextWindow = 100_000_000")
        .with_memory_cap(CAP_MIB)
        .with("a", &text);
    assert_each_has(&project.results(), &["over the limit of 16 MiB"; 3]);
    assert!(project.read("a") == text && !project.has("new"));
}

#[test]
fn a_search_names_a_file_that_it_could_not_finish() {
    let project = Project::new(vec![call("grep_search", json!({ "pattern": "needle" }))])
        .with("long", "x".repeat(17 << 20) + "\nneedle\n");
    assert_each_has(
        &project.results(),
        &["[long was not searched to its end: a line is over the limit of 16 MiB]"],
    );
}

#[test]
#[cfg(unix)]
fn a_projects_settings_file_that_is_huge_or_endless_is_not_read() {
    let project =
        Project::new(Vec::new()).with_memory_cap(CAP_MIB).with(".qwen/settings.json", " ".repeat(2 << 20));
    std::os::unix::fs::symlink("/dev/zero", project.root.join(".mcp.json")).unwrap();
    let ran = project.run(&[]);
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    for cause in &["over the limit of 1 MiB", "not a regular file"] {
        assert_has(&ran.stderr, cause);
    }
}

#[test]
fn json_of_many_tiny_values_is_refused_wherever_it_comes_from() {
    let tiny = format!("[{}[0]]", "[0],".repeat(3 << 20));
    let cell = json!({ "notebook_path": "a.ipynb", "cell_id": "a", "new_source": "x" });
    let script = vec![
        call("read_file", format!(r#"{{"file_path": {tiny}}}"#).into()),
        read("a.ipynb"),
        call("notebook_edit", cell),
    ];
    let notebook = format!(r#"{{"cells": [{{"id": "a", "outputs": {tiny}}}]}}"#);
    let project = Project::new(script).with_memory_cap(CAP_MIB).with("a.ipynb", notebook);
    assert_each_has(&project.results(), &["a million values", "cells", "a million values"]);

    let mut editor = Editor::start(&project, Profile::Neovim, json!({}));
    editor.send_body(&tiny);
    editor.message("a million values");

    let line = format!("{tiny}\n");
    let host = ["--input-format", "stream-json", "--output-format", "stream-json"];
    for (words, answer) in [(&host[..], "a million values"), (&["acp"], "Parse error")] {
        let ran = finish(project.emend().args(words), line.as_bytes());
        assert_has(ran.stdout + &ran.stderr, answer);
    }
}

#[test]
fn an_ignore_file_of_too_many_wildcards_is_named_and_not_compiled() {
    for file in [".gitignore", "deep/down/.gitignore", ".git/info/exclude", "deep/.git/info/exclude"] {
        let script = vec![call("grep_search", json!({ "pattern": "x" })), shell("rg x"), shell("touch made")];
        let project = Project::new(script).with_memory_cap(CAP_MIB).with(file, "x*".repeat(500_000));
        assert_has(project.run(&["--yolo"]).stderr, "128 KiB in lines with wildcards");
        assert_has(&project.model.results()[0], &format!("{file} is over the limit"));
        assert!(project.has("made"));
    }
}

#[test]
fn a_linked_worktrees_shared_list_of_exclusions_has_the_same_limit() {
    let search = call("grep_search", json!({ "pattern": "x", "path": "linked" }));
    let project = Project::new(vec![search]).with_memory_cap(CAP_MIB).with("a.txt", "x").committed();
    project.sh("git clone -q . ../main && git -C ../main worktree add -q \"$PWD/linked\"");
    project.write("../main/.git/info/exclude", "x*".repeat(500_000));
    project.run(&["--yolo"]);
    assert_has(&project.model.results()[0], "info/exclude is over the limit");
}

#[test]
fn a_list_of_models_over_the_limit_is_refused() {
    let project = Project::new(Vec::new()).with_memory_cap(CAP_MIB);
    let models = json!({ "data": [{ "id": "large", "description": "x".repeat(5 << 20) }] });
    project.model.route("/v1/models", Reply::json(200, models));
    let ran = project.invoke(&["setup", "model", "--yes", "--base-url", &project.model.url]);
    assert_has(ran.stdout + &ran.stderr, "over the limit of 4 MiB");
}
