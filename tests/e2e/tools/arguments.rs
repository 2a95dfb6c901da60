//! Calls that are written with the habits of other agents.

use crate::support::*;

#[test]
fn other_names_for_tools_and_arguments_have_their_effect() {
    let project = Project::new(vec![
        call("Bash", json!({ "command": "touch one", "workdir": "web", "description": "Make it" })),
        call("shell", json!({ "command": ["touch", "two; words"], "cwd": "web", "timeout_ms": "5000" })),
        call("exec_command", json!({ "cmd": "[\"bash\", \"-lc\", \"touch three\"]", "workdir": null, "login": false })),
        call("Read", json!({ "path": "a", "start_line": "2", "end_line": 2.0 })),
        call("Edit", json!({ "filePath": "a", "old_str": "x", "new_str": "y", "replace_all": "true" })),
        call("MultiEdit", json!({ "file_path": "a", "edits": [{ "old_string": "y1", "new_string": "z" }, { "old_string": "z\ny2", "new_string": "w" }] })),
        call("TodoWrite", json!({ "todos": "[{\"content\": \"a\", \"status\": \"in-progress\", \"activeForm\": \"b\"}]" })),
        call("update_plan", json!({ "plan": [{ "step": "a", "status": "completed" }] })),
        call("tool_call", json!({ "name": "LS", "path": "web" })),
    ])
    .with("a", "x1\nx2\nx3\n")
    .with("web/kept", "");
    let parts = [
        RAN,
        RAN,
        RAN,
        "offset 3.]\n2\tx2\n",
        "in 3 places",
        "Edited a",
        "shown",
        "shown",
        "kept\none\ntwo; words\n",
    ];
    assert_each_has(&project.results(), &parts);
    assert!(project.has("three") && !project.has("one"));
    assert_eq!(project.read("a"), "w\ny3\n");
}

#[test]
fn an_unknown_argument_stops_a_call_that_changes_something_and_is_named_in_one_that_reads() {
    let project = Project::new(vec![
        call("run_shell_command", json!({ "command": "rm a", "dry_run": true })),
        call("write_file", json!({ "file_path": "b", "content": "x", "overwrite": false })),
        call("run_shell_command", json!({ "command": "rm a", "directory": ".", "workdir": "web" })),
        call("run_shell_command", json!({ "line": "rm a" })),
        call("read_file", json!({ "file_path": "a", "encoding": "utf-8" })),
    ])
    .with("a", "x\n");
    let parts = [
        "Not run: run_shell_command has no parameter `dry_run`. It has command, timeout, directory, is_background.",
        "no parameter `overwrite`",
        "`directory` is given twice",
        "no parameter `line`",
        "1\tx\n\n[An argument was ignored: read_file has no parameter `encoding`.",
    ];
    assert_each_has(&project.results(), &parts);
    assert!(project.has("a") && !project.has("b"));
}

#[test]
fn broken_json_with_one_meaning_is_mended_in_the_history_too() {
    let project = Project::new(vec![
        call("write_file", json!("{\"file_path\": \"a\", \"content\": \"1\n2\n\"}")),
        call("write_file", json!("{}{\"file_path\": \"b\", \"content\": \"\"}")),
    ]);
    project.results();
    assert_eq!((&*project.read("a"), project.has("b")), ("1\n2\n", true));
    assert_has(project.model.last_request(), r#"\"content\":\"1\\n2\\n\""#);
}

#[test]
fn rules_and_hooks_see_the_real_tool_and_the_converted_arguments() {
    let config = "permissions.deny = ['run_shell_command(rm *)', 'Read(secret)']\n\
                  [[hooks.PreToolUse]]\nmatcher = '^run_shell_command$'\nhooks = [{ type = 'command', command = 'cat > seen' }]";
    let project = Project::new(vec![
        call("Bash", json!({ "cmd": ["rm", "secret"] })),
        call("Read", json!({ "path": "secret" })),
        call("Bash", json!({ "cmd": "true", "workdir": ".", "timeout_seconds": 2 })),
    ])
    .with(CONFIG, config)
    .with("secret", "x");
    assert_each_has(&project.results(), &["Denied", "Denied", RAN]);
    let seen: Value = serde_json::from_str(&project.read("seen")).unwrap();
    assert_eq!(seen["tool_input"], json!({ "command": "true", "directory": ".", "timeout": 2000 }));
}

#[test]
fn an_mcp_tool_gets_the_types_of_its_schema() {
    let server = json!({ "command": "node", "args": [everything()], "trust": true });
    let project = Project::new(vec![call("mcp__all__get-sum", json!({ "a": "2", "b": "3.5" }))])
        .with(QWEN, json!({ "mcpServers": { "all": server } }).to_string());
    assert_has(&project.results()[0], "5.5");
}
