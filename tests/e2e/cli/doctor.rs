//! `emend doctor`.

use crate::support::*;

fn ping() -> Reply {
    call("ping", json!({ "word": "hello" }))
}

#[track_caller]
fn report(project: &Project, code: i32, expected: &[&str]) {
    let ran = project.invoke(&["doctor"]);
    assert_eq!(ran.code, Some(code), "{}", ran.stdout);
    for line in expected {
        assert_has(&ran.stdout, line);
    }
    assert_lacks(ran.stdout, KEY);
}

#[test]
fn a_replay_is_pointed_out() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/src/cli/sample/replay.toml");
    let project = Project::new(Vec::new()).with_config(&format!("model.replay = '{script}'"));
    assert_has(project.invoke(&["doctor"]).stdout, "replay.toml plays in place of any model");
}

#[test]
fn a_working_set_up_is_described() {
    let project = Project::new(vec![ping(), ping()])
        .with(CONFIG, "fastModel = 'tiny'\nmodels.far.provider = 'groq'")
        .with("../.config/nvim/init.lua", include_str!("../../../editors/neovim/minimal.lua"))
        .with("../.config/helix/languages.toml", include_str!("../../../editors/helix/languages.toml"));
    let expected = [
        "ok    ~/.config/emend/config.toml\n  ok    OPENAI_BASE_URL\n",
        "protocol chat-completions, dialect openai-compatible, key from OPENAI_API_KEY",
        "ok    It can call a tool",
        "Fast model\n  ok    tiny at 127.0.0.1",
        "warn  far: No API key. Set GROQ_API_KEY",
        "ok    emend is on PATH",
        "emend is named in ~/.config/nvim/init.lua",
        "set up for python, markdown, diff",
    ];
    report(&project, 0, &expected);
}

#[test]
fn each_fault_is_named_and_fails_the_command() {
    report(&Project::new(vec![say("Hello.")]), 1, &["ok    It answers", "FAIL  It did not call a tool"]);
    report(&Project::new(vec![Reply::error(401, KEY)]), 1, &["FAIL  The API key was refused"]);
    report(
        &Project::new(vec![ping()]).with(CONFIG, "mdoe = 'yolo'"),
        1,
        &["FAIL  ~/.config/emend/config.toml:1"],
    );
    let missing =
        ["FAIL  No model is set", "nothing in ~/.config/nvim names emend", "has no [language-server.emend]"];
    report(&Project::new(Vec::new()).with_variable("OPENAI_MODEL", ""), 1, &missing);
}

#[test]
fn ollamas_small_window_is_found() {
    let serving = |tokens: u64| {
        let project = Project::new(vec![ping()]);
        let models = json!([{ "name": "other", "context_length": 1 }, { "name": "scripted:latest", "context_length": tokens }]);
        project.model.route("/api/ps", Reply::json(200, json!({ "models": models })));
        project
    };
    report(
        &serving(4096),
        1,
        &[
            "FAIL  The server's window is 4096 tokens, and the rest is dropped silently",
            "OLLAMA_CONTEXT_LENGTH",
        ],
    );
    report(&serving(32768), 0, &["ok    The server's window is 32768 tokens"]);
    let silent = Project::new(vec![ping()])
        .with_config("model = { provider = 'ollama', name = 'm', baseUrl = '{url}' }");
    report(&silent, 0, &["warn  Ollama does not say what its window is"]);
}

#[test]
fn an_editor_that_gives_no_version_is_not_called_missing() {
    let project = Project::new(vec![ping()]).with("bin/nvim", "#!/bin/sh\nexit 1\n");
    let folder = project.root.join("bin");
    std::fs::set_permissions(folder.join("nvim"), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    let project = project.with_variable("PATH", folder.to_str().unwrap());
    report(&project, 0, &["gives no version, so Neovim is not checked", "Helix is not installed"]);
}

#[test]
fn a_routers_prefix_does_not_hide_a_known_window() {
    let project = Project::new(vec![ping()]).with_variable("OPENAI_MODEL", "anthropic/claude-sonnet-4");
    report(&project, 0, &["taken to be 200000 tokens"]);
}
