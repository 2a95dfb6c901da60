//! Whole conversations in every protocol. The scripted servers refuse what their vendors would.

use crate::support::*;

const PROTOCOLS: [&str; 4] = ["chat-completions", "responses", "anthropic", "gemini"];
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";
const PNG_BASE64: &str = "iVBORw0KGgo=";

fn speaking(protocol: &str, script: Vec<Reply>) -> Project {
    let config = format!("[model]\nname = 'm'\nbaseUrl = '{{url}}'\nprotocol = '{protocol}'");
    Project::new(script).with(FILE, SOURCE).with_config(&config)
}

#[test]
fn one_conversation_passes_through_every_protocol_and_back() {
    let servers = [
        ("deepseek-chat", "chat-completions"),
        ("claude", "anthropic"),
        ("gpt", "responses"),
        ("gemini", "gemini"),
        ("mistral-large", "chat-completions"),
    ]
    .map(|(name, protocol)| (name, protocol, Model::new(Vec::new())));
    let table = |(name, protocol, server): &(&str, &str, Model)| {
        let url = &server.url;
        format!(
            "[models.{name}]\nprotocol = '{protocol}'\nbaseUrl = '{url}'\nenvKey = 'OPENAI_API_KEY'\nreasoning = 2000\n"
        )
    };
    let (project, mut editor) = desk(Profile::Helix, "yolo", Vec::new());
    project.write(CONFIG, servers.iter().map(table).collect::<String>());

    let mut said = Vec::new();
    for round in 0..2 {
        for (name, _, server) in &servers {
            let file = format!("{name}-{round}.txt");
            let answer = format!("Answer {round} of {name}.");
            let thought = (!name.starts_with("mistral")).then(|| think("Private."));
            project.write(&file, format!("Text of {file}"));
            server.extend([
                calls(thought.into_iter().chain([say("Reading."), read(&file), read("missing")])),
                say(&answer),
            ]);
            editor.command("emend.model", json!([name]));
            editor.ask("go on");

            said.push(format!("Text of {file}"));
            let request = server.last_request();
            for text in &said {
                assert_has(&request, text);
            }
            let own_signatures = if name.starts_with("mistral") { 0 } else { round + 1 };
            assert_eq!(
                (server.request_count(), request.matches("sig+").count()),
                (2 * round + 2, own_signatures),
                "{name}"
            );
            said.push(answer);
        }
    }
    editor.command("emend.status", json!([]));
    editor.message("tokens 20000 in (8000 cached), 1000 out");
}

#[test]
fn an_edit_lands_and_a_cut_reply_runs_nothing_in_every_protocol() {
    for protocol in PROTOCOLS {
        let project =
            speaking(protocol, vec![shell("touch ran").finish(Some("length")), fix(), say("Fixed.")]);
        let ran = project.run(&["--mode", "yolo"]);
        assert_eq!(
            (&*ran.stdout, &*project.read(FILE), project.has("ran")),
            ("Fixed.\n", FIXED, false),
            "{protocol}"
        );
        assert_has(project.model.last_request(), "cut off by the output length limit");
    }
}

#[test]
fn after_a_cancel_during_two_calls_every_protocol_takes_the_history() {
    for protocol in PROTOCOLS {
        let project = speaking(protocol, vec![calls([think("Hm."), shell("touch a"), shell("touch b")])]);
        let mut editor = Editor::start(&project, Profile::Helix, json!({}));
        editor.open(FILE);
        editor.prompt("go");
        editor.message("Allow?");
        editor.command("emend.cancel", json!([]));
        editor.finish();
        editor.ask("again");
        assert_eq!(project.model.last_request().matches("Cancelled by the user").count(), 2, "{protocol}");
    }
}

#[test]
fn a_request_is_the_one_before_with_more_added() {
    for protocol in PROTOCOLS {
        let project = speaking(protocol, vec![calls([think("Hm."), read(FILE)]), read(FILE), read(FILE)]);
        project.run(&[]);
        // A cache mark moves on with the conversation, and is no part of what is cached.
        let bare =
            |request: &Value| request.to_string().replace(r#","cache_control":{"type":"ephemeral"}"#, "");
        let requests: Vec<String> = project.model.requests().iter().map(bare).collect();
        assert_eq!(requests.len(), 4);
        assert!(
            requests.windows(2).all(|pair| pair[1].starts_with(&pair[0][..pair[0].len() - 2])),
            "{protocol}"
        );
    }
}

#[test]
fn a_picture_reaches_the_model_from_a_mention_and_from_a_read() {
    for protocol in PROTOCOLS {
        let project = speaking(protocol, vec![calls([read("shot.JPG"), read(FILE)])]).with("shot.JPG", PNG);
        assert_eq!(project.invoke(&["run", "see @shot.JPG"]).code, Some(0));
        let request = project.model.last_request();
        assert_eq!(
            [PNG_BASE64, "image/png"].map(|trace| request.matches(trace).count()),
            [2, 2],
            "{protocol}"
        );
    }
    let project = Project::new(vec![read("big.png")]).with("big.png", PNG.repeat(500_000));
    assert_has(&project.results()[0], "too large for a picture");
}

#[test]
fn a_model_that_refuses_pictures_goes_on_without_them() {
    let script =
        vec![read("a.png"), Reply::error(400, "unknown variant `image_url`"), read("a.png"), say("Blind.")];
    let project = Project::new(script).with("a.png", PNG);
    let ran = project.run(&[]);
    assert_eq!((&*ran.stdout, project.model.request_count()), ("Blind.\n", 4));
    assert_has(ran.stderr, "scripted goes on without 1 picture");
    assert_lacks(project.model.last_request(), PNG_BASE64);
}

#[test]
fn a_call_that_ends_with_stop_still_runs() {
    let project = Project::new(vec![read(FILE).finish(Some("stop"))]).with(FILE, SOURCE);
    assert_eq!(project.results(), [numbered(SOURCE)]);
}

#[test]
fn a_call_in_text_passes_the_gate_and_one_in_a_fence_is_none() {
    let start = "<tool_call>\n<func";
    let end = "tion=run_shell_command>\n<parameter=command>\ntouch ran\n</parameter>\n</function>";
    let script = vec![
        say("<think>Hm.</think>Running.\n").and_say(start).and_say(end),
        say(&format!("It was:\n```\n{start}{end}\n```")),
    ];
    let (project, mut editor) = desk(Profile::Helix, "default", script);
    editor.prompt("go");
    editor.approval("touch ran");
    assert!(!project.has("ran"));
    editor.choose(FILE, "Allow");
    editor.finish();
    assert!(project.has("ran") && project.model.request_count() == 2);
    assert_eq!(project.model.messages("assistant"), ["Running.\n"]);
}

#[test]
fn a_call_that_groq_refuses_goes_back_to_the_model_and_does_not_run() {
    let written = json!({ "name": "run_shell_command", "arguments": { "command": "touch ran" } }).to_string();
    let error = json!({ "error": { "code": "tool_use_failed", "message": "bad arguments", "failed_generation": written } });
    let project = Project::new(vec![Reply::default().and_event(error.clone()), Reply::json(400, error)]);
    assert_eq!(
        (project.results(), project.has("ran")),
        (vec!["Not run: bad arguments.".to_owned(); 2], false)
    );
}
