//! Trying again, and falling back.

use crate::support::*;

fn busy(status: u16) -> Reply {
    Reply::error(status, "busy").header("retry-after-ms", "1")
}

#[test]
fn a_failed_attempt_leaves_nothing_behind_and_no_call_runs_twice() {
    let attempt = || calls([say("Counting."), shell("echo x >> count")]);
    let overloaded =
        json!({ "error": { "type": "overloaded_error", "message": "Please try again in 1ms." } });
    let script =
        vec![attempt().finish(None), attempt().and_event(overloaded), busy(429), busy(503), attempt()];
    let project = Project::new(script);
    let ran = project.run(&["--mode", "yolo"]);
    assert_eq!(
        (&*project.read("count"), project.model.messages("assistant")),
        ("x\n", vec!["Counting.".to_owned()])
    );
    let requests = project.model.requests();
    assert!(requests[..5].iter().all(|request| *request == requests[0]));
    assert_has(ran.stderr, "Retry 3 of 5 in 1 s: rate limited");
}

#[test]
fn the_servers_delay_shows_in_progress_and_can_be_cancelled() {
    let gemini = json!({ "error": { "message": "slow", "details": [{ "retryDelay": "200s" }] } });
    for refusal in [Reply::error(429, "slow").header("retry-after", "200"), Reply::json(429, gemini)] {
        let (project, mut editor) = desk(Profile::Neovim, "default", vec![refusal]);
        editor.prompt("go");
        editor.until("the delay", |editor| {
            editor
                .progress("report")
                .iter()
                .any(|step| step.to_string().contains("Retry 1 of 5 in 200 s: rate limited"))
        });
        editor.command("emend.cancel", json!([]));
        editor.finish();
        assert_eq!(project.model.request_count(), 1);
    }
}

#[test]
fn retries_come_to_an_end() {
    let project = Project::new(vec![busy(500); 3]).with(CONFIG, "model.maxRetries = 2");
    let ran = project.run(&[]);
    assert_eq!((ran.code, project.model.request_count()), (Some(1), 3));
    assert_has(
        ran.stderr,
        "Gave up after 3 tries. Prompt again later, or switch with emend.model. The model's server answered 500: busy",
    );
}

#[test]
fn a_stalled_stream_times_out_and_is_tried_again() {
    let never = Gate::default();
    let project =
        Project::new(vec![say("Half").pause(&never), say("Whole.")]).with(CONFIG, "model.timeout = 1");
    let ran = project.run(&[]);
    assert_eq!(ran.stdout, "Whole.\n");
    assert_has(ran.stderr, "timed out");
}

#[test]
fn a_fallback_serves_the_rest_of_the_run_and_no_more() {
    let spare = Model::new(vec![Reply::error(402, "no credit"), read(FILE)]);
    let (project, mut editor) = desk(Profile::Helix, "default", vec![busy(529), busy(529)]);
    let tables = ["poor", "rich"].map(|name| format!("models.{name}.baseUrl = '{}'\n", spare.url)).concat();
    project.write(CONFIG, format!("modelFallbacks = ['poor', 'rich']\nmodel.maxRetries = 1\n{tables}"));
    editor.ask("go");
    editor.message("Using poor for this run, as scripted failed");
    assert_eq!(
        spare.requests().iter().map(|request| request["model"].clone()).collect::<Value>(),
        json!(["poor", "rich", "rich"])
    );
    editor.ask("again");
    assert_eq!((project.model.request_count(), spare.request_count()), (3, 3));
}

#[test]
fn a_fault_of_the_request_or_the_key_does_not_fall_back() {
    for refusal in [Reply::error(401, "who?"), Reply::error(400, "prompt is too long")] {
        let project = Project::new(vec![refusal]).with(CONFIG, "modelFallbacks = 'other'");
        assert_eq!((project.run(&[]).code, project.model.request_count()), (Some(1), 1));
    }
}
