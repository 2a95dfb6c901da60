//! What holds across the front ends, and the examples in `docs/automation.md`.

use crate::support::*;

fn project() -> Project {
    let script = vec![
        calls([say("Looking."), read(FILE), call("grep_search", json!({ "pattern": "total" }))]),
        edit(FILE, "not there", "x"),
        fix(),
        write("notes/new.md", "new\n"),
        shell("cat notes/new.md > copy"),
        shell("rm copy"),
        say("Fixed."),
    ];
    let settings = "mode = 'yolo'\npermissions.deny = ['Bash(rm *)']\n";
    Project::new(script).with(FILE, SOURCE).with("AGENTS.md", "Be careful.").with(CONFIG, settings)
}

/// The files and the messages after the system prompt, without the scratch folder's name and the model's port.
fn traces(project: &Project) -> ([String; 3], Vec<String>) {
    let port = project.model.origin().rsplit(':').next().unwrap();
    let neutral = |request: &Value| {
        json!(request["messages"].as_array().unwrap()[1..])
            .to_string()
            .replace(project.home.to_str().unwrap(), "~")
            .replace(&format!("{port}t"), "")
    };
    (
        [FILE, "notes/new.md", "copy"].map(|name| project.read(name)),
        project.model.requests().iter().map(neutral).collect(),
    )
}

#[test]
fn one_conversation_gives_the_same_files_and_requests_through_each_front_end() {
    let [headless, lsp, acp] = [(); 3].map(|()| project());
    assert_eq!(headless.run(&[]).stdout, "Fixed.\n");
    let mut editor = Editor::start(&lsp, Profile::Neovim, json!({}));
    editor.prompt("go");
    editor.message("Save");
    for name in &[FILE, "notes/new.md"] {
        editor.save(name);
    }
    editor.finish();
    let (mut client, session) = Peer::acp(&acp, Value::Null, json!([]));
    client.prompt(&session, "go");
    client.wait("session/prompt");

    let expected = traces(&headless);
    assert!(expected.0 == [FIXED, "new\n", "new\n"] && expected.1.len() == 7);
    for (name, found) in [("LSP", traces(&lsp)), ("ACP", traces(&acp))] {
        assert_eq!((&found.0, found.1.len()), (&expected.0, 7), "{name}");
        for (found, expected) in found.1.iter().zip(&expected.1) {
            assert_eq!(found, expected, "{name}");
        }
    }
}

/// Runs the first block of that language below the heading, and returns what it prints.
fn run_example(project: &Project, heading: &str, language: &str, [program, file]: [&str; 2]) -> String {
    let section =
        include_str!("../../../docs/automation.md").split_once(&format!("\n{heading}\n")).unwrap().1;
    project
        .write(file, section.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0);
    std::os::unix::fs::symlink(format!("{PEERS}/node_modules"), project.home.join("node_modules")).unwrap();
    let ran =
        finish(project.command(program).arg(file).env("PYTHONPATH", format!("{PEERS}/python_modules")), b"");
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    ran.stdout
}

fn cautious() -> Project {
    Project::new(vec![fix(), shell("touch no"), say("Fixed.")]).with(FILE, SOURCE)
}

#[test]
fn the_shell_examples_run() {
    let project = cautious().committed();
    assert_has(run_example(&project, "## In a script", "sh", ["sh", "example"]), "Fixed.");
    assert_has(project.model.last_request(), "+    label");
    assert_has(
        run_example(&Project::new(vec![]), "## The control protocol", "sh", ["sh", "example"]),
        r#""result":"Done.""#,
    );
}

#[test]
fn the_examples_of_the_sdks_and_of_acp_allow_the_edit_and_deny_the_command() {
    for (heading, language, command) in [
        ("### TypeScript", "js", ["node", "example.mjs"]),
        ("### Python", "python", ["python3", "example.py"]),
        ("## ACP", "js", ["node", "example.mjs"]),
    ] {
        let project = cautious();
        assert_has(run_example(&project, heading, language, command), "Fixed.");
        assert!(project.read(FILE) == FIXED && !project.has("no"), "{heading}");
    }
}
