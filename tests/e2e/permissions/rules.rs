//! Rules in force: what the model gets to see and do, and what `Always allow` keeps.

use crate::support::*;

const SECRET: &str = "hunter2";

fn grep(pattern: &str) -> Reply {
    call("grep_search", json!({ "pattern": pattern }))
}

#[test]
fn a_denied_file_reaches_the_model_by_no_path_even_in_yolo() {
    let script = calls([
        read("private/key"),
        read("link"),
        grep("hunt"),
        call("glob", json!({ "pattern": "*" })),
        call("list_directory", json!({ "path": "." })),
        edit("private/key", "hunt", "x"),
        edit("private/key", "hunter3", "x"),
        move_file("private/key", "public"),
        shell("cat pri*/*"),
        shell("grep -r hunt"),
    ]);
    let project = Project::new(vec![script])
        .with("private/key", SECRET)
        .with(CONFIG, "permissions.deny = ['Read(private/**)']");
    std::os::unix::fs::symlink("private/key", project.root.join("link")).unwrap();
    let mut editor =
        Editor::start(&project, Profile::Helix, json!({ "initializationOptions": { "mode": "yolo" } }));
    editor.open("private/key");
    editor.command("emend.prompt", json!(["private/key", 1, 1, "see @private/key and @link"]));
    editor.finish();
    assert_lacks(project.model.last_request(), SECRET);
    let results = project.model.results();
    assert_eq!(results[2..5], ["No line matches.", "link\n", "link\n"]);
    assert_eq!(
        results
            .iter()
            .filter(|result| result.starts_with("Denied: the rule Read(private/**) covers"))
            .count(),
        6
    );
    assert_has(&results[9], "Not searched: 1 path");
}

#[test]
fn a_secrets_file_asks_and_is_not_quoted_or_searched_meanwhile() {
    let script = vec![calls([grep("hunt"), edit(".env", "hunter3", "x")]), read(".env")];
    let (project, mut editor) = desk(Profile::Helix, "auto-edit", script);
    project.write(".env", SECRET);
    editor.prompt("see @.env");
    editor.approval(".env may hold secrets");
    assert_lacks(project.model.last_request(), SECRET);
    editor.choose(FILE, "Allow");
    editor.finish();
    assert_has(project.model.last_request(), SECRET);
}

#[test]
fn with_no_settings_or_only_reads_allowed_edits_and_commands_ask() {
    for config in ["", "permissions.allow = ['Read']"] {
        let project =
            Project::new(vec![calls([fix(), shell("touch ran"), shell("echo x > ran"), shell("ls")])]);
        let project = project.with(FILE, SOURCE).with(CONFIG, config);
        project.run(&[]);
        assert_eq!((&*project.read(FILE), project.has("ran")), (SOURCE, false));
        assert_has(&project.model.results()[3], "Exit code: 0");
    }
}

#[test]
fn a_visible_a_hidden_and_a_closed_file_all_ask() {
    let names = [FILE, "hidden.py", "closed.py"];
    let (project, mut editor) =
        desk(Profile::Neovim, "default", vec![calls(names.map(|name| edit(name, "w + h", "w * h")))]);
    for name in &names[1..] {
        project.write(name, SOURCE);
    }
    editor.open("hidden.py");
    editor.command("emend.prompt", json!([FILE, 1, 1, "go"]));
    for name in names {
        editor.approval(&format!("Edit {name}"));
        editor.choose(FILE, "Reject");
    }
    editor.finish();
    assert_eq!([editor.text(FILE), editor.text("hidden.py"), &project.read("closed.py")], [SOURCE; 3]);
}

#[test]
fn always_allow_shows_a_narrow_rule_that_lasts_until_it_is_forgotten() {
    let script = vec![
        shell("git status; rm -r tmp"),
        shell("cargo test"),
        say("Done."),
        shell("# again\ncargo test --all"),
        shell("rm -r src"),
    ];
    let (project, mut editor) = desk(Profile::Neovim, "default", script);
    project.write("tmp/a", "");
    project.write("src/a", "");
    editor.prompt("go");
    let dialog = editor.dialog();
    assert_has(dialog["params"]["message"].as_str().unwrap(), "Always allow stores Bash(rm -r tmp)");
    editor.respond(&dialog, json!({ "title": "Always allow" }));
    editor.approval("cargo test");
    editor.choose(FILE, "Always allow Bash(cargo test *)");
    editor.finish();
    drop(editor);

    project.run(&[]);
    let results = project.model.results();
    assert!(results[0].starts_with("Exit code") && results[1].contains("needs approval"), "{results:?}");
    assert_eq!((project.has("tmp"), project.has("src")), (false, true));
    assert_eq!(project.invoke(&["rules", "--forget", "Bash(rm -r tmp)"]).stdout, "Bash(cargo test *)\n");
    assert_eq!(project.invoke(&["rules", "--clear"]).stdout, "");
}

#[test]
fn qwen_codes_rules_work_unchanged_and_a_bare_deny_takes_the_tool_away() {
    let permissions =
        json!({ "allow": ["Bash(touch a)"], "ask": ["ListFiles"], "deny": ["WriteFile", "todo_write"] });
    let settings =
        json!({ "permissions": permissions, "tools": { "exclude": ["run_shell_command(touch a c)"] } });
    let script = calls([
        shell("touch a b"),
        shell("touch a c"),
        call("list_directory", json!({ "path": "." })),
        write("d", ""),
    ]);
    let project = Project::new(vec![script]).with(QWEN, settings.to_string());
    project.run(&["--mode", "auto-edit"]);
    assert_eq!(["b", "c", "d"].map(|name| project.has(name)), [true, false, false]);
    assert_has(&project.model.results()[2], "needs approval");
    assert_lacks(project.model.requests()[0]["tools"].to_string(), "\"write_file\"");
}

#[test]
fn qwen_codes_older_ways_to_take_a_tool_away_work_too() {
    for tools in [json!({ "disabled": ["run_shell_command"] }), json!({ "core": ["ReadFile"] })] {
        let project = Project::new(vec![calls([shell("touch ran"), read(FILE)])]).with(FILE, SOURCE);
        let project = project.with(QWEN, json!({ "tools": tools }).to_string());
        assert_eq!((&*project.results()[1], project.has("ran")), (&*numbered(SOURCE), false));
    }
}

#[test]
fn a_safeguard_that_cannot_be_read_makes_everything_ask() {
    for config in [
        "permissions.deny = ['Read(private/**']",
        "permissions.deny = ['Raed(private/**)']",
        "permissions.denny = ['Read']",
        "permission.deny = ['Read']",
        "[permissions]\ndeny = ['Read'",
        "hooks.PreToolUse = [{ matcher = '(', hooks = [] }]",
        "hooks.Stop = [{ matcher = '(', hooks = [] }]\nhooks.PreToolUse = [{ matcher = '(', hooks = [] }]",
        "hooks.Stpo = []\nhooks.PreTolUse = []",
        "hooks = [{ event = 'PreToolUse' }]",
    ] {
        let project =
            Project::new(vec![read("private/key")]).with("private/key", SECRET).with(CONFIG, config);
        assert_has(project.run(&["--mode", "yolo"]).stderr, "config.toml");
        assert_has(&project.model.results()[0], "needs approval");
    }
}

#[test]
fn a_slip_whose_meaning_is_plain_holds_with_no_complaint() {
    for (file, settings) in [
        (QWEN, r#"{ "permissions": { "deny": ["secret.txt", "Bash(touch *)"] } }"#),
        (QWEN, r#"{ "permissions": { "deny": ["Bash(touch *), Read(secret.txt)"] } }"#),
        (QWEN, r#"{ "Permissions": { "deny": [], "Deny": "Bash(touch *) Read(secret.txt)" } }"#),
        (QWEN, r#"{ "excludeTools": ["run_shell_command(touch)", "ReadFileTool(secret.txt)"] }"#),
        (".qwen/settings.json", r#"{ "coreTools": "glob" }"#),
        (CONFIG, "[Permissions]\nDeny = ['Bash(rm *, touch *); Read(\"secret.txt\")']"),
    ] {
        let project = Project::new(vec![calls([read("secret.txt"), shell("touch ran")])]);
        let project = project.with("secret.txt", SECRET).with(file, settings);
        assert_lacks(project.run(&["--mode", "yolo"]).stderr, "emend: ");
        assert_each_has(&project.model.results(), &["Denied: the rule"; 2]);
    }
}

#[test]
fn any_other_slip_is_reported_and_makes_everything_ask() {
    for settings in [
        r#"{ "permissions": { "deny": ["curl"] } }"#,
        r#"{ "permissions": { "denied": ["Read"] } }"#,
        r#"{ "permissions": { "deny": ["Read"], "deny": [] } }"#,
        r#"{ "permissions": ["Read"] }"#,
        r#"{ "permission": { "deny": ["Read"] } }"#,
        r#"{ "permissions.deny": ["Read"] }"#,
        r#"{ "disallowedTools": ["Read"] }"#,
        r#"{ "tools": { "excluded": ["Read"] } }"#,
        r#"{ "hooks": { "pre_tool_use": [] } }"#,
    ] {
        let project = Project::new(vec![read("a")]).with("a", SECRET).with(QWEN, settings);
        assert_has(project.run(&["--mode", "yolo"]).stderr, "~/.qwen/settings.json: `");
        assert_each_has(&project.model.results(), &[ASKED]);
        assert_has(project.invoke(&["doctor"]).stdout, "FAIL  ~/.qwen/settings.json");
    }
}

#[test]
fn rules_in_a_flag_hold_or_end_the_run_before_it_starts() {
    let project = Project::new(vec![shell("touch ran")]);
    for (flag, rules) in
        [("--exclude-tools", "Bash(rm"), ("--exclude-tools", "git push"), ("--allowed-tools", "Bsh")]
    {
        let ran = project.run(&[flag, rules]);
        assert_eq!((ran.code, project.model.request_count()), (Some(2), 0));
        assert_has(ran.stderr, flag);
    }
    project.run(&["--mode", "yolo", "--exclude-tools", "Bash(rm *) Bash(touch *)"]);
    assert_each_has(&project.model.results(), &["the rule Bash(touch *)"]);
}

#[test]
fn a_rule_can_name_every_tool_and_a_discovery_commands() {
    let project = Project::new(Vec::new());
    project.run(&[]);
    let request = project.model.requests().remove(0);
    let declared =
        request["tools"].as_array().unwrap().iter().map(|tool| tool["function"]["name"].as_str().unwrap());
    let system = request["messages"][0]["content"].as_str().unwrap();
    let deferred = system.split_once("More tools").unwrap().1.lines().skip(1);
    let deferred = deferred.map_while(|line| Some(line.strip_prefix("- ")?.split_once(':')?.0));
    let names = declared.chain(deferred).collect::<Vec<_>>().join(",");
    assert_eq!(project.run(&["--exclude-tools", &names]).code, Some(0));

    project.write(
        CONFIG,
        "permissions.deny = ['deploy']\ntools = { discoveryCommand = 'echo []', callCommand = 'x' }",
    );
    let ran = project.run(&["--exclude-tools", "release"]);
    assert_eq!(ran.code, Some(0));
    assert_lacks(ran.stderr, "names no tool");
}

#[test]
fn a_skills_hooks_and_servers_under_another_key_are_not_dropped_in_silence() {
    let skill = "---\ndescription: Careful\nhooks:\n  PreToolUse:\n    - matcher: Bash\n---\nWork.";
    let servers = json!({ "servers": { "a": { "command": "true" } }, "b": { "command": "true" } });
    let project = Project::new(vec![call("skill", json!({ "skill": "careful" }))])
        .with(".qwen/skills/careful/SKILL.md", skill)
        .with(".mcp.json", servers.to_string());
    let log = project.run(&[]).stderr;
    assert_has(&log, "SKILL.md has `hooks`, which emend does not run");
    assert_has(&log, "cannot set `mcpServers` (in ~/project/.mcp.json)");
    assert_has(&log, ".mcp.json: `b` is ignored");
    assert_each_has(&project.model.results(), &[ASKED]);
}
