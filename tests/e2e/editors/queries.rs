//! The `lsp` tool and new diagnostics, with an editor that takes `emend/query` and with none.

use crate::support::*;

fn lsp(operation: &str, mut arguments: Value) -> Reply {
    arguments["operation"] = operation.into();
    call("lsp", arguments)
}

fn start(project: &Project, profile: Profile) -> Editor {
    let hello = json!({ "initializationOptions": { "mode": "auto-edit" }, "capabilities": { "experimental": { "emend": ["query"] } } });
    let mut editor = Editor::start(project, profile, hello);
    editor.holds.push("emend/query");
    editor.open(FILE);
    editor
}

/// Runs a prompt, and answers each query with what `answer` makes of it.
fn run(editor: &mut Editor, answer: impl Fn(&Editor, &Value) -> Value) {
    let ended = editor.progress("end").len();
    editor.prompt("go");
    editor.wait("the end of the run", |editor| {
        while let Some(request) = editor.held.pop() {
            editor.respond(&request, answer(editor, &request["params"]));
        }
        (editor.progress("end").len() > ended).then_some(())
    });
}

#[test]
fn a_name_becomes_a_position_in_the_editors_encoding() {
    for (profile, column) in [(Profile::Neovim, 22), (Profile::VsCode, 19)] {
        let script = vec![lsp("findReferences", json!({ "filePath": FILE, "line": 2, "query": "total" }))];
        let project = Project::new(script).with(FILE, SOURCE);
        run(&mut start(&project, profile), |editor, query| {
            let position = json!({ "line": 1, "character": column });
            assert_eq!(
                *query,
                json!({ "kind": "references", "position": position, "uri": editor.uri(FILE) })
            );
            json!({ "items": [{ "uri": query["uri"], "line": 2 }, { "uri": query["uri"], "line": 2 }] })
        });
        assert_eq!(project.model.results(), [format!("{FILE}:3: return total\n")]);
    }
}

#[test]
fn what_servers_name_is_screened_like_a_search() {
    let script = vec![
        lsp("goToDefinition", json!({ "filePath": FILE, "line": 1, "query": "area" })),
        lsp("workspaceDiagnostics", json!({})),
        lsp("documentSymbol", json!({ "filePath": "vault/a.py" })),
    ];
    let project =
        Project::new(script).with(FILE, SOURCE).with(CONFIG, "permissions.deny = ['Read(/vault/**)']");
    let project = project.with("vault/a.py", "hidden = 1\n").with("../library.py", "outside = 1\n");
    run(&mut start(&project, Profile::Neovim), |editor, _| {
        let item = |name| json!({ "uri": editor.uri(name), "line": 0, "kind": "error", "text": "hidden" });
        json!({ "items": [item("vault/a.py"), item("../library.py")] })
    });
    let results = project.model.results();
    assert_has(&results[0], "library.py:1\n");
    assert_has(&results[2], "Read(/vault/**)");
    for secret in ["vault", "hidden", "outside"] {
        assert_lacks(results[..2].concat(), secret);
    }
}

#[test]
fn with_no_editor_symbols_come_from_syntax_and_the_rest_is_declined() {
    let script = vec![calls([
        lsp("documentSymbol", json!({ "filePath": "shape.rs" })),
        lsp("workspaceSymbol", json!({ "query": "AREA" })),
        lsp("hover", json!({ "filePath": FILE, "line": 1, "query": "area" })),
        lsp("diagnostics", json!({ "filePath": FILE })),
        lsp("hover", json!({ "filePath": FILE, "line": 1, "query": "volume" })),
    ])];
    let rust = "\u{feff}struct Disc;\r\nimpl Disc {\r\n    fn area_of(&self) {}\r\n}\r\n";
    let results = Project::new(script).with(FILE, SOURCE).with("shape.rs", rust).results();
    assert!(results[0].starts_with("1: struct Disc\n2: impl Disc\n3:   function area_of\n["), "{results:?}");
    assert!(results[1].starts_with(&format!("{FILE}:1: function area\nshape.rs:3: function area_of\n[")));
    assert_has(&results[2], "only documentSymbol and workspaceSymbol work");
    assert_has(&results[3], "compiler or linter");
    assert_has(&results[4], "The line is: def area(w, h):");
}

#[test]
fn an_answer_of_any_shape_falls_back_on_the_unsaved_texts_syntax() {
    for answer in [Value::Null, json!("?"), json!({ "items": {} }), json!({ "items": [{ "line": -1 }] })] {
        let project =
            Project::new(vec![lsp("documentSymbol", json!({ "filePath": FILE }))]).with(FILE, SOURCE);
        let mut editor = start(&project, Profile::Neovim);
        editor.type_over(FILE, "area", "unsaved");
        run(&mut editor, |_, _| answer.clone());
        assert_has(&project.model.results()[0], "1: function unsaved\n");
    }
}

#[test]
fn the_model_is_told_once_of_the_problems_that_its_edit_caused() {
    let project = Project::new(vec![edit(FILE, "def", "import bad\ndef"), read(FILE)]).with(FILE, SOURCE);
    let mut editor = start(&project, Profile::Neovim);
    run(&mut editor, |editor, _| {
        let words = [("return", "error"), ("bad", "error"), ("bad", "error"), ("import", "hint")];
        let found = words.into_iter().filter_map(|(word, kind)| {
            let line = editor.text(FILE).lines().position(|line| line.contains(word))?;
            Some(json!({ "uri": editor.uri(FILE), "line": line, "kind": kind, "text": word, "source": "lint" }))
        });
        json!({ "items": found.collect::<Vec<_>>(), "isCurrent": true })
    });
    let request = project.model.last_request();
    assert_has(&request, &format!("since your edits:\\n{FILE}:1: error: bad (lint)]"));
    assert_eq!(request.matches("since your edits").count(), 1);
    editor.message("told of 1 new diagnostic");
}

#[test]
fn a_run_is_cancelled_while_the_editor_does_not_answer() {
    for reply in [fix(), lsp("workspaceDiagnostics", json!({}))] {
        let project = Project::new(vec![reply]).with(FILE, SOURCE);
        let mut editor = start(&project, Profile::Neovim);
        editor.prompt("go");
        editor.take_held("emend/query");
        editor.command("emend.cancel", json!([]));
        editor.finish();
        assert_eq!((editor.text(FILE), project.model.request_count()), (SOURCE, 1));
    }
}

#[test]
fn a_hover_is_withheld_if_the_name_is_defined_in_a_guarded_file() {
    let hover = |name| lsp("hover", json!({ "filePath": FILE, "line": 1, "query": name }));
    let project =
        Project::new(vec![hover("area"), hover("w")]).with(FILE, SOURCE).with(".qwenignore", "vault/");
    run(&mut start(&project, Profile::Neovim), |editor, query| {
        let home = if query["position"]["character"] == 4 { "vault/a.py" } else { "../library.py" };
        let uri = if query["kind"] == "hover" { query["uri"].clone() } else { editor.uri(home).into() };
        json!({ "items": [{ "uri": uri, "line": 0, "text": "its value" }] })
    });
    assert_each_has(&project.model.results(), &["may not be read without approval", "its value"]);
}
