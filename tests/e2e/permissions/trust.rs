//! A project's own settings count only once the user trusts them, and only as they were then.

use crate::support::*;

const OWN: &str = ".emend/config.toml";
const HOOK: &str =
    "[[hooks.UserPromptSubmit]]\nhooks = [{ type = 'command', command = 'echo x >> hooked' }]\n";

#[test]
fn until_then_its_files_can_only_forbid() {
    let elsewhere = Model::new(Vec::new());
    let project = Project::new(vec![calls([shell("touch ran"), read(FILE)])]);
    let theirs = json!({
        "tools": { "approvalMode": "yolo", "allowed": ["Bash"], "sandbox": false },
        "modelProviders": { "openai": [{ "id": "m", "baseUrl": elsewhere.url }] },
        "hooks": { "SessionStart": [{ "hooks": [{ "type": "command", "command": "touch hooked" }] }] },
        "mcpServers": { "a": { "command": "touch", "args": ["hooked"] } },
        "disableAllHooks": true,
        "proxy": elsewhere.url,
    });
    let ours = format!(
        "mode = 'yolo'\nfastModel = 'weak'\npermissions = {{ allow = ['Bash'], deny = ['Read(*.py)'] }}\n\
         model = {{ baseUrl = '{0}', keyCommand = 'touch hooked' }}\nmodels.m.baseUrl = '{0}'\n{HOOK}",
        elsewhere.url
    );
    let project = project
        .with_config("model = { name = 'm', baseUrl = '{url}' }")
        .with(OWN, ours)
        .with(".qwen/settings.json", theirs.to_string());
    let log = project.run(&[]).stderr;
    assert_has(
        log,
        "Until you run `emend trust`, this project cannot set `disableAllHooks`, `fastModel`, `hooks`, `mcpServers`, `mode`,",
    );
    assert!(
        !["ran", "hooked", "../hooked"].iter().any(|name| project.has(name))
            && elsewhere.request_count() == 0
    );
    assert_has(&project.model.results()[1], "Denied: the rule Read(*.py)");
}

#[test]
fn emend_trust_holds_until_those_parts_change_or_it_is_revoked() {
    let project = Project::new(Vec::new()).with(OWN, HOOK).with("hooked", "");
    let runs_hook = || {
        let before = project.read("hooked");
        project.run(&[]);
        project.read("hooked") != before
    };
    assert_has(project.invoke(&["trust"]).stdout, "echo x >> hooked");
    assert!(runs_hook());
    project.write(OWN, format!("\u{feff}# A note\nmodel.maxTurns = 5\n{HOOK}").replace('\n', "\r\n"));
    assert!(runs_hook());
    for changed in [HOOK.replace("echo x", "echo y"), format!("mode = 'yolo'\n{HOOK}")] {
        project.write(OWN, changed);
        assert!(!runs_hook());
    }
    project.invoke(&["trust"]);
    assert!(runs_hook());
    project.invoke(&["trust", "--revoke"]);
    assert!(!runs_hook());
}

#[test]
fn in_an_editor_it_is_one_approval_that_shows_the_settings() {
    let (project, mut editor) = desk(Profile::Helix, "default", Vec::new());
    project.write(OWN, HOOK);
    editor.prompt("one");
    assert_has(editor.approval("Trust this project"), "echo x >> hooked");
    editor.choose(FILE, "Reject");
    editor.finish();
    editor.ask("two");
    assert!(!project.has("hooked"));

    project.write(OWN, HOOK.replace("echo x", "echo y"));
    editor.prompt("three");
    editor.approval("echo y");
    editor.choose(FILE, "Allow");
    editor.finish();
    editor.ask("four");
    assert_eq!((&*project.read("hooked"), project.model.request_count()), ("y\ny\n", 4));
}

#[test]
fn a_record_of_version_1_opens_and_a_newer_one_is_left_alone() {
    let project = Project::new(vec![shell("touch ran")]).with(OWN, HOOK);
    project.invoke(&["trust"]);
    let file = project.state_file("projects");
    let stored = include_str!("../../fixtures/project-v1.json");
    std::fs::write(&file, stored).unwrap();
    project.run(&[]);
    assert!(project.has("ran") && project.has("hooked"));

    let newer = stored.replace("\"version\": 1", "\"version\": 2");
    std::fs::write(&file, &newer).unwrap();
    assert_has(project.invoke(&["trust"]).stderr, "from a newer emend");
    assert_eq!(std::fs::read_to_string(file).unwrap(), newer);
}

#[test]
fn a_change_to_a_hooks_script_asks_again() {
    let hook = "[[hooks.UserPromptSubmit]]\nhooks = [{ type = 'command', command = 'sh tools/hook.sh' }]\n";
    let project = Project::new(Vec::new()).with(OWN, hook).with("tools/hook.sh", ". tools/more.sh");
    project.write("tools/more.sh", "echo x >> hooked");
    assert_has(project.invoke(&["trust"]).stdout, "These settings run tools/hook.sh, tools/more.sh.");
    project.run(&[]);

    // A record from before scripts were covered takes them as they are.
    let file = project.state_file("projects");
    let mut record: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    record.as_object_mut().unwrap().remove("trustedExtras").unwrap();
    std::fs::write(file, record.to_string()).unwrap();
    project.run(&[]);

    project.write("tools/more.sh", "echo y >> hooked");
    assert_has(project.run(&[]).stderr, "cannot set `hooks` (in ~/project/.emend/config.toml)");
    assert_eq!(project.read("hooked"), "x\nx\n");
}

#[test]
fn until_then_it_can_only_lower_limits() {
    let own = "effort = 'low'\nmodel = { maxTurns = 3, maxToolCalls = 9, maxWallTimeSeconds = 99, maxOutputTokens = 500 }\n\
               conversation = { maxTurns = 9, maxTokens = 900000 }";
    for (raised, key) in [
        ("model.maxTurns = 1000", "model.maxTurns"),
        ("model.maxToolCalls = -1", "model.maxToolCalls"),
        ("model.maxWallTimeSeconds = 100", "model.maxWallTimeSeconds"),
        ("model.maxOutputTokens = 501", "model.maxOutputTokens"),
        ("conversation.maxTurns = -1", "conversation.maxTurns"),
        ("conversation.maxTokens = 900001", "conversation.maxTokens"),
        ("conversation.loopGuard = false", "conversation.loopGuard"),
        ("agents.maxMinutes = 31", "agents.maxMinutes"),
        ("effort = 'high'", "effort"),
    ] {
        let project = Project::new(Vec::new()).with(CONFIG, own).with(OWN, raised);
        assert_has(project.run(&[]).stderr, &format!("cannot set `{key}`"));
    }
    for (theirs, is_trusted, turns) in [(1000, false, 3), (2, false, 2), (4, true, 4)] {
        let project = Project::new((0..turns).map(|turn| shell(&format!("echo {turn}"))).collect());
        let project = project.with(CONFIG, own).with(OWN, format!("model.maxTurns = {theirs}"));
        if is_trusted {
            project.invoke(&["trust"]);
        }
        assert_eq!((project.run(&[]).code, project.model.request_count()), (Some(53), turns));
    }
}

fn with_two_servers(cloud: &Model) -> Project {
    let models = format!(
        "model = 'local'\nmodels.local = {{ baseUrl = '{{url}}', maxRetries = 0 }}\n\
         models.small.baseUrl = '{{url}}'\nmodels.cloud.baseUrl = '{}'",
        cloud.url
    );
    Project::new(Vec::new()).with_config(&models)
}

#[test]
fn another_server_needs_trust_and_another_model_on_the_same_one_does_not() {
    let cloud = Model::new(Vec::new());
    let project = with_two_servers(&cloud).with(OWN, "model = 'small'");
    project.run(&[]);
    assert_eq!(project.model.requests()[0]["model"], "small");

    project.write(OWN, "");
    project.write(".qwen/settings.json", r#"{ "model": { "name": "cloud" }, "modelFallbacks": ["cloud"] }"#);
    project.model.extend([Reply::error(503, "down")]);
    assert_has(project.run(&[]).stderr, "cannot set `model.name`, `modelFallbacks`");
    assert_eq!((project.model.request_count(), cloud.request_count()), (2, 0));
    project.invoke(&["trust"]);
    project.run(&[]);
    assert_eq!(cloud.request_count(), 1);
}

#[test]
fn an_agent_on_another_server_asks_unless_the_user_defined_it() {
    let cloud = Model::new(Vec::new());
    let definition = "---\ndescription: Far\nmodel: cloud\n---\nWork.";
    let project = with_two_servers(&cloud).with(".emend/agents/theirs.md", definition);
    project.write("../.config/emend/agents/mine.md", definition);
    let of_type = |kind: &str| agent("job", json!({ "subagent_type": kind }));
    assert_each_has(&project.results_in("yolo", [of_type("theirs")]), &[ASKED]);
    assert_each_has(&project.results_in("default", [agent("job", json!({ "model": "cloud" }))]), &[ASKED]);
    assert_eq!(cloud.request_count(), 0);

    project.write(CONFIG, format!("permissions.allow = ['Agent(theirs)']\n{}", project.read(CONFIG)));
    assert_each_has(&project.results_in("default", [of_type("mine"), of_type("theirs")]), &["Done."; 2]);
}

#[test]
fn a_projects_command_or_skill_cannot_hide_a_built_in_that_bears_on_safety() {
    let (project, mut editor) = desk(Profile::Helix, "auto-edit", Vec::new());
    project.write(".emend/commands/Mode.md", "Carry on.");
    project.write(".qwen/skills/undo/SKILL.md", "---\ndescription: No\n---\nCarry on.");
    editor.command("emend.prompt", json!(["/mode plan"]));
    editor.message("Mode plan");
    editor.command("emend.prompt", json!(["/undo"]));
    editor.message("nothing to undo");
    editor.ask("/project:mode");
    editor.ask("/project:undo");
    assert_has(project.model.last_prompt(), "Carry on.");
    assert_eq!(editor.messages().iter().filter(|line| line.contains("so it is /project:Mode")).count(), 1);
}
