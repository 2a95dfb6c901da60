//! What a server tells by itself: its window, its prices and its models.

use crate::support::*;

#[track_caller]
fn see_in_status(editor: &mut Editor, part: &str) {
    editor.command("emend.status", json!([]));
    editor.message(part);
}

fn ollama_with(project: &Project, tokens: u64) {
    let loaded = json!({ "models": [{ "name": "scripted:latest", "context_length": tokens }] });
    project.model.route("/api/ps", Reply::json(200, loaded));
}

#[test]
fn a_window_too_small_to_work_in_stops_the_run_until_it_is_raised() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", vec![shell("touch made")]);
    ollama_with(&project, 4096);
    editor.ask("go");
    assert_has(editor.diagnostics(FILE, "failure")[0].to_string(), "OLLAMA_CONTEXT_LENGTH");
    assert!(!project.has("made"));
    ollama_with(&project, 32_768);
    editor.ask("again");
    see_in_status(&mut editor, "of 32768");
}

#[test]
fn a_reply_to_a_request_that_was_cut_in_silence_is_not_used() {
    let project = Project::new(vec![read("a.txt"), read("b.txt"), say("Read.")]);
    for name in ["a.txt", "b.txt"] {
        project.write(name, format!("a line of {name} with some words\n").repeat(500));
    }
    project.run(&[]);
    ollama_with(&project, 8192);
    project.model.extend([shell("touch blind"), shell("touch made")]);
    assert_eq!(project.run(&["--continue", "--mode", "yolo"]).code, Some(0));
    assert!(project.has("made") && !project.has("blind"));
    assert!(project.model.last_request().len() < 4 * 8192);
}

#[test]
fn each_servers_window_is_adopted() {
    for (path, page) in [
        ("/props", json!({ "default_generation_settings": { "n_ctx": 20_000 } })),
        ("/v1/models", json!({ "data": [{ "id": "scripted", "max_model_len": 20_000 }] })),
        ("/v1/models", json!({ "data": [{ "id": "scripted", "context_length": 20_000 }] })),
        (
            "/api/v1/models",
            json!({ "models": [{ "key": "scripted", "loaded_instances": [{ "config": { "context_length": 20_000 } }] }] }),
        ),
    ] {
        let (project, mut editor) = desk(Profile::Helix, "yolo", Vec::new());
        project.model.route(path, Reply::json(200, page));
        editor.ask("go");
        see_in_status(&mut editor, "of 20000");
    }
}

#[test]
fn cost_shows_where_the_server_lists_prices_or_reports_it() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", Vec::new());
    let pricing = json!({ "prompt": "0.00001", "completion": "0.0001" });
    project
        .model
        .route("/v1/models", Reply::json(200, json!({ "data": [{ "id": "scripted", "pricing": pricing }] })));
    editor.ask("go");
    see_in_status(&mut editor, "cost $0.0150");
    project.model.extend([say("Hello").and_event(json!({ "usage": { "prompt_tokens": 1, "cost": 0.5 } }))]);
    editor.ask("again");
    see_in_status(&mut editor, "cost $0.5150");
}

fn listing(project: &Project) {
    let models = json!([{ "id": "old", "created": 1 }, { "id": "text-embedding", "created": 3 }, { "id": "new", "created": 2 }]);
    project.model.route("/v1/models", Reply::json(200, json!({ "data": models })));
}

#[test]
fn the_picker_lists_what_the_server_offers() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", Vec::new());
    editor.perform("emend.status", json!([]));
    listing(&project);
    assert_eq!(editor.request("emend/models", json!({})), json!(["scripted", "new", "old"]));
    listing(&project);
    editor.command("emend.models", json!([]));
    editor.message("Models: scripted, new, old");
}

#[test]
fn setup_tries_a_listed_model_and_only_then_replaces_the_old_one() {
    let old = "mode = 'plan' # mine\n\n[model]\nname = 'gone'\nbaseUrl = 'http://gone.invalid'\nkeyCommand = 'echo other'\ntimeout = 9\n";
    let project = Project::new(vec![say("No."), call("ping", json!({ "word": "hello" }))]).with_config(old);
    let set_up = || {
        listing(&project);
        project.invoke(&["setup", "model", "--yes", "--base-url", &project.model.url])
    };
    assert_has(set_up().stderr, "nothing was written");
    assert_eq!(project.read(CONFIG), old);
    assert_has(set_up().stdout, "The model is new at 127.0.0.1");
    let written = project.read(CONFIG);
    assert!(
        written.contains("# mine") && written.contains("timeout = 9") && !written.contains("keyCommand"),
        "{written}"
    );
    assert_eq!(project.run(&[]).code, Some(0));
    assert_eq!(project.model.requests().last().unwrap()["model"], "new");
}

#[test]
fn a_thorough_check_holds_a_conversation_in_each_protocol_and_names_the_step_that_fails() {
    for protocol in ["chat-completions", "responses", "anthropic", "gemini"] {
        let ping = || call("ping", json!({ "word": "w" }));
        let script = vec![
            ping(),
            calls([think("Hm"), ping(), ping()]),
            say("pong"),
            say("Red."),
            say("A summary."),
            calls([think("Hm"), ping()]),
            Reply::error(400, &format!("Not with {KEY}")),
        ];
        let project = Project::new(script)
            .with_config(&format!("[model]\nname = 'm'\nprotocol = '{protocol}'\nbaseUrl = '{{url}}'"));
        let report = project.invoke(&["doctor", "--thorough"]).stdout;
        for line in ["ok    Parallel calls", "ok    A picture", "ok    A compression", "FAIL  A resume"] {
            assert_has(&report, line);
        }
        assert_lacks(report, KEY);
    }
}

#[test]
fn a_server_that_had_not_loaded_the_model_is_asked_again() {
    let project = Project::new(vec![read("a.txt"), shell("touch made")]).with("a.txt", "a\n");
    project.model.route("/api/ps", Reply::json(200, json!({ "models": [] })));
    ollama_with(&project, 4096);
    assert_has(project.run(&["--mode", "yolo"]).stderr, "too small to work in");
    assert!(!project.has("made"));
}
