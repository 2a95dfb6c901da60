//! Choosing a model: by name, by variables, from Qwen Code's settings, and during a conversation.

use crate::support::*;

fn unset(project: Project) -> Project {
    project.with_config("").with_variable("OPENAI_API_KEY", "")
}

/// What `emend.model` says. It sends nothing to the model.
fn switch(editor: &mut Editor, arguments: Value) -> String {
    let before = editor.messages().len();
    editor.command("emend.model", arguments);
    editor.wait("the switch", |editor| editor.messages().get(before).map(|&message| message.to_owned()))
}

#[test]
fn another_providers_usual_variables_are_enough() {
    for (model, address, key, trace) in [
        ("ANTHROPIC_MODEL", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "post /v1/messages "),
        ("GEMINI_MODEL", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "post /v1beta/models/m:stream"),
    ] {
        let project = unset(Project::new(Vec::new())).with_variable(model, "m").with_variable(key, "theirs");
        let origin = project.model.origin().to_owned();
        let project = project.with_variable(address, &origin);
        assert_eq!(project.run(&[]).stdout, "Done.\n");
        assert_has(project.model.headers(), trace);
        assert_has(project.model.headers(), "-key: theirs");
    }
}

#[test]
fn one_providers_variables_and_key_do_not_reach_another() {
    let other = Model::new(Vec::new());
    let project = Project::new(Vec::new())
        .with_variable("MISTRAL_API_KEY", "mistrals")
        .with_variable("ANTHROPIC_MODEL", "no");
    project.write(
        CONFIG,
        format!(
            "model = {{ provider = 'Mistral', name = 'm', baseUrl = '{0}' }}\nmodels.own.baseUrl = '{0}'",
            other.url
        ),
    );
    project.run(&[]);
    assert_has(other.headers(), "authorization: bearer mistrals");
    project.run(&["--model", "own"]);
    assert_lacks(other.headers(), "authorization");
    assert_eq!((project.model.request_count(), other.request_count()), (0, 2));
}

#[test]
fn a_name_alone_finds_its_maker_and_a_bad_choice_changes_nothing() {
    let project = Project::new(Vec::new())
        .with_config("model = 'gpt-5'\nmodels.q.provider = 'qwen-oauth'\nmodels.g.provider = 'groq'");
    let project = project.with_variable("XAI_API_KEY", "x");
    let mut editor = Editor::start(&project, Profile::Helix, json!({}));
    assert_eq!(switch(&mut editor, json!(["grok-4"])), "Model grok-4 at api.x.ai");
    assert_eq!(switch(&mut editor, json!(["g"])), "No API key. Set GROQ_API_KEY and start again.");
    assert_has(switch(&mut editor, json!(["q"])), "OAuth service has closed. Get a DashScope key");
    editor.command("emend.status", json!([]));
    editor.message("grok-4, mode default, idle");
}

#[test]
fn with_no_argument_the_models_take_turns_even_during_a_run() {
    let gate = Gate::default();
    let (project, mut editor) = desk(Profile::Helix, "default", vec![read(FILE).pause(&gate)]);
    assert_has(switch(&mut editor, json!([])), "There is no other model");
    project.write(CONFIG, "fastModel = 'tiny'\n[models.\"gpt-4.1\"]\n[models.Big]\nname = 'big-1'");
    for expected in ["Model gpt-4.1 at 127", "Model Big (big-1 at 127"] {
        editor.command("emend.model", json!([expected.split(' ').nth(1).unwrap().to_lowercase()]));
        editor.message(expected);
    }
    editor.prompt("go");
    poll(|| "the request".to_owned(), || project.model.request_count() == 1);
    assert_has(switch(&mut editor, json!([])), "Model scripted");
    assert_has(switch(&mut editor, json!([])), "Model tiny");
    gate.open();
    editor.finish();
    assert_eq!(
        project.model.requests().iter().map(|request| request["model"].clone()).collect::<Value>(),
        json!(["big-1", "tiny"])
    );
}

#[test]
fn the_status_shows_tokens_cache_hits_the_window_and_the_cost() {
    let (project, mut editor) = desk(Profile::Helix, "default", vec![read(FILE)]);
    project.write(
        CONFIG,
        "[model]\ncontextWindow = 10000\nprices = { input = 10, cacheRead = 1, output = 100.0 }",
    );
    editor.ask("go");
    editor.command("emend.status", json!([]));
    let expected = "scripted, mode default, idle; window 10% of 10000; tokens 2000 in (800 cached), 100 out; cost $0.0228";
    assert_eq!(editor.message("window"), expected);
    editor.command("emend.new", json!([]));
    editor.command("emend.status", json!([]));
    editor
        .until("an empty count", |editor| editor.messages().last() == Some(&"scripted, mode default, idle"));
}

#[test]
fn qwen_codes_model_providers_work_unchanged() {
    let project = unset(Project::new(Vec::new()))
        .with("../.qwen/.env", "\u{feff}# keys\r\nCLAUDE_KEY=\"from-file\"\r\n");
    let tuning = json!({
        "timeout": 60000, "customHeaders": { "X-Team": "${TEAM}" }, "extra_body": { "seed": 1 },
        "samplingParams": { "max_tokens": 77, "temperature": 0.5 },
    });
    let settings = json!({
        "env": { "MY_KEY": "from-settings", "TEAM": "blue", "URL": project.model.url },
        "security": { "auth": { "selectedType": "openai" } },
        "model": { "name": "same" },
        "modelProviders": {
            "anthropic": [{ "id": "same", "envKey": "CLAUDE_KEY", "baseUrl": "$URL" }],
            "openai": [
                { "id": "same", "name": "Shown", "envKey": "MY_KEY", "baseUrl": "$URL", "generationConfig": tuning },
                { "id": "new", "envKey": "MY_KEY", "baseUrl": "$URL", "wireApi": "responses" },
            ],
            "vertex-ai": [{ "id": "vertex" }],
        },
    });
    project.write(QWEN, settings.to_string());
    assert_eq!(project.run(&[]).stderr, "");
    let request = &project.model.requests()[0];
    assert_eq!(json!([request["max_tokens"], request["temperature"], request["seed"]]), json!([77, 0.5, 1]));
    assert_has(project.model.headers(), "authorization: bearer from-settings\nx-team: blue");
    project.run(&["--model", "anthropic:same"]);
    assert_has(project.model.headers(), "x-api-key: from-file");
    project.run(&["--model", "new"]);
    assert_has(project.model.headers(), "post /v1/responses");
    assert_has(project.run(&["--model", "vertex"]).stderr, "cannot use Qwen Code's `vertex-ai` models");
}

#[test]
fn qwens_closed_login_is_explained_unless_another_model_is_set() {
    let settings = json!({ "security": { "auth": { "selectedType": "qwen-oauth" } } }).to_string();
    assert_eq!(Project::new(Vec::new()).with(QWEN, &settings).run(&[]).stderr, "");
    let project = unset(Project::new(Vec::new())).with(QWEN, settings);
    for arguments in [&["run", "go"][..], &["login"], &["login", "qwen"]] {
        assert_has(project.invoke(arguments).stderr, "OAuth service has closed. Get a DashScope key");
    }
}

#[test]
fn a_mistake_in_a_named_model_never_sends_it_elsewhere() {
    for table in ["provider = 'antropic'", "url = 'http://127.0.0.1:1'", "baseUrl = 'localhost:1'"] {
        let project = Project::new(Vec::new()).with(CONFIG, format!("[models.\"a.b\"]\n{table}"));
        let ran = project.run(&["--model", "a.b"]);
        assert_has(&ran.stderr, "config.toml:2: `models.a.b.");
        assert_has(&ran.stderr, "address is unknown");
        assert_eq!(project.model.request_count(), 0);
    }
}

#[test]
fn credentials_stay_with_the_address_that_they_were_given_for() {
    let secret = "keyCommand = 'echo private', headers.X-Key = 'private'";
    let project = Project::new(Vec::new())
        .with(CONFIG, format!("model = {{ baseUrl = 'http://127.0.0.1:1', {secret} }}"));
    assert_eq!(project.run(&[]).code, Some(0));
    assert_lacks(project.model.headers(), "private");
    project.write(CONFIG, format!("models.named = {{ provider = 'openai', {secret} }}"));
    assert_eq!(
        switch(&mut Editor::start(&project, Profile::Helix, json!({})), json!(["named"])),
        "Model named at api.openai.com"
    );
}

#[test]
fn a_key_that_qwens_settings_take_from_a_variable_is_kept_from_commands() {
    let project = unset(Project::new(vec![shell("env")])).with_variable("MINE", "private");
    let auth = json!({ "selectedType": "openai", "baseUrl": project.model.url, "apiKey": "$MINE" });
    project.write(QWEN, json!({ "security": { "auth": auth }, "model": { "name": "m" } }).to_string());
    assert_lacks(&project.results()[0], "private");
    assert_has(project.model.headers(), "bearer private");
}

#[test]
fn tuning_is_for_the_model_that_it_stands_beside() {
    let project = Project::new(Vec::new()).with_config(
        "[model]\nname = 'a'\nextraBody.seed = 1\n[models]\na.baseUrl = '{url}'\nb.baseUrl = '{url}'",
    );
    for (flags, seed) in [(&[][..], json!(1)), (&["--model", "b"], Value::Null)] {
        project.run(flags);
        assert_eq!(project.model.requests().pop().unwrap()["seed"], seed);
    }
    assert_has(project.run(&["--model", "bb"]).stderr, "There is no model `bb`; the nearest is `b`");
    project.write(CONFIG, "[models.qwen2.5]");
    assert_has(project.run(&[]).stderr, "put a name that has a dot in quotes");
}

#[test]
fn a_later_file_of_qwens_that_only_names_the_kind_keeps_the_models_table() {
    let project = Project::new(Vec::new()).with_config("model.name = 'own'\nmodels.own.baseUrl = '{url}'");
    let settings = json!({ "security": { "auth": { "selectedType": "anthropic" } } });
    project.write(".qwen/settings.json", settings.to_string());
    project.invoke(&["trust"]);
    assert_eq!(project.run(&[]).stdout, "Done.\n");
    assert_has(project.model.headers(), "/chat/completions");
}
