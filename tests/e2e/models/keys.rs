//! Keys, headers and proxies.

use crate::support::*;

#[test]
fn a_command_gives_the_key_once_and_again_when_it_is_refused() {
    let project = Project::new(vec![read(FILE), Reply::error(401, "expired"), read(FILE)]).with(FILE, SOURCE);
    let command = r#"echo x >> runs; printf "key-$(wc -l < runs)$OPENAI_API_KEY\r\nuser: me\n"; cat"#;
    project.write(CONFIG, format!("model.keyCommand = '{command}'"));
    assert_eq!((project.run(&[]).code, &*project.read("../runs")), (Some(0), "x\nx\n"));
    assert_has(project.model.headers(), "authorization: bearer key-2\n");
}

#[test]
fn side_jobs_share_the_key_that_a_command_gave() {
    let project = Project::new(vec![shell("touch ran"), say("block"), say("allow")]);
    project.write(CONFIG, "model.keyCommand = 'echo x >> runs; echo key'");
    project.run(&["--mode", "auto"]);
    assert_eq!((project.model.request_count(), &*project.read("../runs")), (4, "x\n"));
}

#[test]
fn a_command_that_fails_says_why_and_nothing_is_sent() {
    for (command, expected) in [
        (
            "echo secret-0123456789; echo locked >&2; exit 3",
            "model.keyCommand gave no key: exit status: 3: locked.",
        ),
        ("true", "it printed nothing"),
    ] {
        let project = Project::new(Vec::new()).with(CONFIG, format!("model.keyCommand = '{command}'"));
        assert_has(project.run(&[]).stderr, expected);
        assert_eq!(project.model.request_count(), 0);
    }
}

#[test]
fn headers_take_variables_which_commands_do_not_inherit() {
    let config = "[model.headers]\nX-Token = 'Key ${GATEWAY}'\nAuthorization = 'mine'";
    let project = Project::new(vec![shell("env")]).with(CONFIG, config);
    assert_has(project.run(&[]).stderr, "model.headers needs GATEWAY");
    let project = project.with_variable("GATEWAY", "a\r\nX-Evil: 1");
    assert_has(project.run(&[]).stderr, "The header X-Token holds a line break");
    let project = project.with_variable("GATEWAY", "gateway-secret");
    assert_lacks(&project.results()[0], "gateway-secret");
    assert_has(project.model.headers(), "authorization: mine\nx-token: key gateway-secret");
}

#[test]
fn a_proxy_comes_from_the_settings_or_from_a_variable() {
    let direct = Model::new(Vec::new());
    let project = Project::new(Vec::new());
    let project = project
        .with_config(&format!("model = {{ name = 'm', baseUrl = '{}', proxy = '{{origin}}' }}", direct.url));
    project.run(&[]);
    assert_has(project.model.headers(), &format!("post {}/chat/completions", direct.url));

    // Not for this machine, unless the model itself names it.
    let origin = project.model.origin().to_owned();
    let project = project
        .with_config(&format!("proxy = '{{origin}}'\nmodel = {{ name = 'm', baseUrl = '{}' }}", direct.url));
    let project = project.with_variable("HTTP_PROXY", &origin);
    project.run(&[]);
    assert_eq!((project.model.request_count(), direct.request_count()), (1, 1));

    let project = project.with_config("model = { name = 'm', baseUrl = 'http://model.invalid/v1' }");
    project.run(&[]);
    assert_has(project.model.headers(), "post http://model.invalid/v1/chat/completions");
}

#[test]
fn a_redirect_does_not_take_the_key_to_another_server() {
    let elsewhere = Model::new(Vec::new());
    let moved =
        |url: &str| Reply::json(307, json!({})).header("location", &format!("{url}/chat/completions"));
    let project = Project::new(vec![moved("/new/v1"), moved(&elsewhere.url)]);
    assert_has(project.run(&[]).stderr, "it redirects to another server");
    assert_eq!((project.model.request_count(), elsewhere.request_count()), (2, 0));
}

#[test]
fn the_log_shows_every_protocols_traffic_and_no_key() {
    for protocol in ["chat-completions", "responses", "anthropic", "gemini"] {
        let (head, tail) = KEY.split_at(9);
        let script =
            vec![calls([say(head), say(tail), read("notes")]), Reply::error(400, &format!("bad {KEY}"))];
        let config = format!(
            "model = {{ name = 'm', baseUrl = '{{url}}', protocol = '{protocol}', keyCommand = 'cat key' }}"
        );
        let project = Project::new(script).with_config(&config).with("notes", KEY).with("../key", KEY);
        let log =
            project.with_variable("OPENAI_API_KEY", "").with_variable("EMEND_LOG", "trace").run(&[]).stderr;
        for expected in [
            "reply: \"[key] read_file(",
            "Text(\"1\\t[key]\\n",
            "failed: The model's server answered 400: bad [key]",
        ] {
            assert_has(&log, expected);
        }
        assert_lacks(&log, tail);
    }
}

#[test]
fn a_variable_that_the_user_calls_secret_is_kept_from_commands() {
    let project = Project::new(vec![shell("env")]).with(CONFIG, "secretVariables = ['HOUSE_TOKEN']");
    let results = project.with_variable("HOUSE_TOKEN", "t").with_variable("HOUSE_NAME", "n").results();
    assert_has(&results[0], "HOUSE_NAME");
    assert_lacks(&results[0], "HOUSE_TOKEN");
}
