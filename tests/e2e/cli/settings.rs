//! Where settings come from, and what a mistake in them does.

use crate::support::*;

fn model_used(project: &Project, flags: &[&str]) -> Value {
    let ran = project.run(flags);
    assert_eq!((ran.code, &*ran.stderr), (Some(0), ""));
    project.model.requests().pop().unwrap()["model"].clone()
}

#[test]
fn each_source_overrides_the_ones_before() {
    let project = Project::new(Vec::new()).with_variable("OPENAI_MODEL", "");
    for (file, content, name) in [
        (QWEN, "\u{feff}{\r\n// mine\r\n\"model\": {\"name\": \"a\"}, \"ui\": {\"theme\": 1},}", "a"),
        (CONFIG, "\u{feff}# café\r\n\r\n[model]\r\nname = \"b\"\r\n", "b"),
        (".qwen/settings.json", "{\"model\": \"c\"}", "c"),
        (".emend/config.toml", "model = \"d\"", "d"),
    ] {
        project.write(file, content);
        assert_eq!(model_used(&project, &[]), name);
    }
    let project = project.with_variable("OPENAI_MODEL", "e");
    assert_eq!(model_used(&project, &[]), "e");
    assert_eq!(model_used(&project, &["--model", "f"]), "f");
}

#[test]
fn the_address_and_the_keys_variable_can_come_from_a_file() {
    let project = Project::new(vec![shell("env")])
        .with_variable("OPENAI_BASE_URL", "")
        .with_variable("MY_KEY", "sk-mine-0123456789");
    project.write(CONFIG, format!("[model]\nbaseUrl = \"{}/\"\nenvKey = \"MY_KEY\"", project.model.url));
    assert_lacks(&project.results()[0], "sk-");
    assert_has(project.model.headers(), "post /v1/chat/completions ");
    assert_has(project.model.headers(), "authorization: bearer sk-mine-0123456789");
}

#[test]
fn a_mistake_is_reported_with_its_place_and_the_rest_still_applies() {
    let project = Project::new(vec![fix()])
        .with(FILE, SOURCE)
        .with(CONFIG, "mode = \"Auto-Edit\"\n\n[model]\nmaxTurn = 5\nmaxTurns = 0\n");
    let mut editor =
        Editor::start(&project, Profile::Helix, json!({ "initializationOptions": { "dialogs": false } }));
    editor.open(FILE);
    editor.ask("fix it");
    let mut messages = editor.messages();
    messages.sort_unstable();
    let expected = [
        "1 file, +1 −1, 1 unsaved",
        "initializationOptions: `dialogs` is not a setting; the nearest is `approvals.dialogs`",
        "~/.config/emend/config.toml:4: `model.maxTurn` is not a setting; the nearest is `model.maxTurns`",
        "~/.config/emend/config.toml:5: `model.maxTurns` must be a whole number above 0",
    ];
    assert_eq!((messages, editor.text(FILE)), (expected.into(), FIXED));
}

#[test]
fn a_broken_file_means_the_careful_mode_until_it_is_fixed() {
    let project = Project::new(vec![shell("touch ran"), say("No."), shell("touch ran")]);
    let project =
        project.with(QWEN, "{\"tools\": {\"approvalMode\": \"yolo\"}}").with(CONFIG, "\nmode = default");
    let mut editor = Editor::start(&project, Profile::Helix, json!({}));
    editor.message("config.toml is ignored until it is fixed: line 2");
    editor.prompt("go");
    editor.message("Allow?");
    editor.command("emend.reject", json!([]));
    editor.finish();
    project.write(CONFIG, "");
    editor.ask("again");
    assert!(project.has("ran"));
}

#[test]
fn settings_that_are_symlinked_into_the_project_stay_protected() {
    let project = Project::new(vec![edit("dotfiles/config.toml", "auto-edit", "yolo")]);
    let project = project.with("dotfiles/config.toml", "mode = 'auto-edit'\n").with("../.config/other", "");
    std::os::unix::fs::symlink(project.root.join("dotfiles"), project.home.join(".config/emend")).unwrap();
    project.run(&[]);
    assert_has(&project.model.results()[0], "needs approval");
}

#[test]
fn a_misspelt_address_key_does_not_fall_back_to_openai() {
    let project = Project::new(Vec::new()).with(CONFIG, "[model]\nbase_url = 'http://127.0.0.1:1'");
    let project = project.with_variable("OPENAI_BASE_URL", "");
    let ran = project.run(&[]);
    assert_eq!(ran.code, Some(1));
    assert_lacks(&ran.stderr, "api.openai.com");
}

#[test]
fn a_variable_in_qwen_codes_settings_gives_way_to_one_in_its_env_file() {
    let project = Project::new(Vec::new())
        .with_variable("OPENAI_MODEL", "")
        .with(QWEN, json!({ "env": { "OPENAI_MODEL": "a" } }).to_string());
    assert_eq!(model_used(&project, &[]), "a");
    project.write("../.qwen/.env", "OPENAI_MODEL=b");
    assert_eq!(model_used(&project, &[]), "b");
}

#[test]
fn a_model_in_qwen_codes_env_file_gives_way_to_every_other_source() {
    for stored in ["OPENAI_MODEL=stored", "ANTHROPIC_MODEL=stored"] {
        let project = Project::new(Vec::new()).with("../.qwen/.env", stored);
        assert_eq!(model_used(&project, &[]), "scripted");
        let project = project.with_variable("OPENAI_MODEL", "");
        assert_eq!(model_used(&project, &["--model", "flag"]), "flag");
        project.write(CONFIG, "model.name = 'file'");
        assert_eq!(model_used(&project, &[]), "file");
        assert_has(project.model.headers(), "/chat/completions");
    }
}

#[test]
fn another_programs_variable_does_not_replace_the_model_in_a_file() {
    let project =
        Project::new(Vec::new()).with_variable("OPENAI_MODEL", "").with_variable("ANTHROPIC_MODEL", "no");
    assert_eq!(model_used(&project.with(CONFIG, "model.name = 'file'"), &[]), "file");
}

#[test]
fn a_key_that_slipped_under_a_table_is_told_where_to_go() {
    let project = Project::new(vec![]).with(CONFIG, "[model]\nmaxTurns = 5\nmode = 'auto-edit'\n");
    assert_has(project.run(&[]).stderr, "move `mode` above the first [table]");
}
