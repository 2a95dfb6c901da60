//! A model that cannot be used costs one clear line.

use crate::support::*;

fn failure(project: Project) -> String {
    let ran = project.run(&[]);
    assert_eq!((ran.code, &*ran.stdout, ran.stderr.lines().count()), (Some(1), "", 1), "{}", ran.stderr);
    assert!(project.model.request_count() <= 1);
    assert_lacks(&ran.stderr, KEY);
    ran.stderr
}

#[test]
fn each_failure_names_its_cause_and_what_to_do() {
    let refusing = |status, message: &str| Project::new(vec![Reply::error(status, message)]);
    let idle = || Project::new(Vec::new());
    assert_has(
        failure(idle().with_variable("OPENAI_MODEL", "")),
        "No model is set. Run `emend setup model`, which can use your OPENAI_API_KEY",
    );
    assert_has(
        failure(refusing(401, "who?").with_variable("OPENAI_API_KEY", "")),
        "No API key. Set OPENAI_API_KEY",
    );
    assert_has(
        failure(refusing(401, &format!("Incorrect key:\n{KEY}"))),
        "Check OPENAI_API_KEY. The server said: Incorrect key: [key]",
    );
    assert_has(
        failure(idle().with_variable("OPENAI_API_KEY", "“sk-pasted”")),
        "OPENAI_API_KEY holds characters",
    );
    assert_has(failure(refusing(404, "no such model")), "Check the model's name");
    assert_has(failure(refusing(500, "tools need --jinja")), "answered 500: tools need --jinja");
    assert_has(failure(refusing(200, "insufficient_quota")), "Check its plan and billing");
    assert_has(
        failure(refusing(400, "prompt is too long")),
        "no longer fits the model's window. Start again",
    );
    assert_has(failure(Project::new(vec![Reply::json(200, json!({ "hello": 1 }))])), "no event stream");
    let long_wait = Reply::error(429, "later").header("retry-after", "3600");
    assert_has(failure(Project::new(vec![long_wait])), "a wait of 60 minutes");
}

#[test]
fn an_unreachable_server_is_named() {
    // A connected socket keeps its port from other tests, and does not listen on it.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let deaf = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let address = format!("http://{}", deaf.local_addr().unwrap());
    assert_has(
        failure(
            Project::new(Vec::new())
                .with(CONFIG, "model.maxRetries = 0")
                .with_variable("OPENAI_BASE_URL", &address),
        ),
        &format!("Cannot reach {address}: Connection refused"),
    );
}

#[test]
fn after_a_failure_the_server_lives_and_the_prompt_is_kept() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", vec![fix().finish(None)]);
    project.write(CONFIG, "model.maxRetries = 0");
    editor.ask("fix the area");
    assert_has(editor.message("broke off"), "nothing in it was run");
    assert_eq!((editor.text(FILE), editor.diagnostics(FILE, "failure").len()), (SOURCE, 1));
    editor.ask("try again");
    assert!(
        project.model.last_prompt().starts_with("fix the area")
            && editor.diagnostics(FILE, "failure").is_empty()
    );
}
