//! The everyday commands, steering a run, signs of life, and the chat as a record.

use super::chat::open_chat;
use super::events::{chat, events, nth, with_ui};
use crate::support::*;

fn findings(editor: &Editor, name: &str) -> Vec<Value> {
    let published = editor.sent("textDocument/publishDiagnostics");
    let latest = published.into_iter().rfind(|params| params["uri"] == editor.uri(name));
    let all = latest.and_then(|params| params["diagnostics"].as_array().cloned()).unwrap_or_default();
    all.into_iter().filter(|found| found["source"] == "emend review").collect()
}

#[test]
fn a_review_marks_its_findings_and_each_can_be_fixed() {
    let answer = "Two things:\n\n1. **`a.py:2`**: error: divides by zero\n   when empty.\n- b.py:1: note: unused\n- gone.py:1: error: no file\nI checked a.py:1 too.\n```\na.py:1: in test\n```";
    let (project, mut editor) = desk(Profile::Helix, "default", vec![say(answer)]);
    project.write("a.py", "x = 0\ny = 1 / x\n");
    project.write("b.py", "import os\n");
    editor.open("a.py");
    editor.ask("/review the maths");
    assert_has(project.model.last_prompt(), "in one sentence.\n\nthe maths");
    editor.until("findings", |editor| !findings(editor, "b.py").is_empty());
    editor.message("1 finding that could not be marked");
    let [found] = &findings(&editor, "a.py")[..] else { panic!("a.py has one finding") };
    assert_eq!([&found["message"], &found["severity"]], [&json!("divides by zero when empty."), &json!(1)]);

    editor.type_over("a.py", "x = 0", "# above\nx = 0");
    let actions = editor.actions("a.py", 2);
    editor.pick(&actions, "Fix with agent");
    editor.finish();
    assert_has(project.model.last_prompt(), "line 3 (emend review): divides by zero");
    editor.type_over("a.py", "1 / x", "1");
    editor.until("no finding", |editor| findings(editor, "a.py").is_empty());
    editor.choose("a.py", "Dismiss the review");
    editor.until("none at all", |editor| findings(editor, "b.py").is_empty());
}

#[test]
fn the_everyday_commands_do_what_they_say() {
    let (project, mut editor) = desk(Profile::Helix, "default", Vec::new());
    editor.ask("/init");
    assert_has(project.model.last_prompt(), "Write an AGENTS.md");
    project.write(".git/COMMIT_EDITMSG", "\n# comment\n");
    editor.open(".git/COMMIT_EDITMSG");
    editor.choose(".git/COMMIT_EDITMSG", "Write the commit message");
    editor.finish();
    assert_has(project.model.last_prompt(), "Do not run `git commit`");
    editor.prompt("/clear");
    editor.ask("/plan the shed");
    assert!(
        project.model.last_prompt().starts_with("the shed\n") && project.model.messages("user").len() == 1
    );
    editor.prompt("/cost");
    editor.message("mode plan");
    editor.prompt("/help");
    let help = editor
        .wait("help", |editor| Some(editor.sent("window/showDocument").last()?["uri"].as_str()?.to_owned()));
    assert_has(
        std::fs::read_to_string(help.trim_start_matches("file://")).unwrap(),
        "- `/review [what to review]`",
    );
}

#[test]
fn a_prompt_can_be_withdrawn_can_interrupt_and_can_be_tried_again() {
    let never = Gate::default();
    let (project, mut editor) =
        with_ui(vec![say("Slow").pause(&never), Reply::error(400, "no"), say("One."), say("Two.")]);
    editor.prompt("first");
    nth(&mut editor, "text", 0);
    editor.prompt("unwanted");
    editor.prompt("/withdraw");
    assert_eq!(nth(&mut editor, "draft", 0)["text"], "unwanted");
    editor.prompt("/interrupt second");
    assert_eq!(nth(&mut editor, "runEnded", 1)["outcome"], "failed");
    for run in [2, 3] {
        editor.prompt("/retry");
        nth(&mut editor, "runEnded", run);
    }
    let sent = project.model.last_request();
    assert!(!sent.contains("unwanted") && !sent.contains("One.") && !sent.contains("/interrupt"), "{sent}");
    assert_eq!(project.model.messages("user").iter().filter(|text| text.starts_with("second")).count(), 1);
    assert_eq!(chat(&editor).last().unwrap(), "text: Two.");
    never.open();
}

#[test]
fn one_list_tells_what_each_conversation_is_doing() {
    let slow = Gate::default();
    let (_project, mut editor) =
        desk(Profile::Helix, "default", vec![say("Done."), shell("touch a"), say("Slow").pause(&slow)]);
    editor.ask("finished");
    editor.prompt("/new");
    editor.prompt("asking");
    editor.approval("touch a");
    editor.prompt("/new");
    editor.prompt("thinking");
    editor.until("three runs", |editor| editor.progress("begin").len() == 3);
    editor.perform("emend.status", json!([]));
    let listed = editor.request("emend/conversations", json!({}));
    let mut states: Vec<String> = listed
        .as_array()
        .unwrap()
        .iter()
        .map(|each| format!("{} {}", each["title"], each["state"]).replace('"', ""))
        .collect();
    states.sort();
    assert_eq!(states, ["asking waiting for you", "finished done", "thinking running"]);

    editor.prompt("/agents");
    let list = editor.wait("the list", |editor| {
        Some(editor.sent("window/showDocument").last()?["uri"].as_str()?.replace("file://", ""))
    });
    editor.open(&list);
    let actions = editor.actions(&list, 2);
    editor.pick(&actions, "Switch to");
    editor.message("Resumed \"asking\"");
    slow.open();
}

#[test]
fn a_running_command_shows_its_end_and_a_cut_output_can_be_opened() {
    let command = "seq 20000; echo a.py:3: $((6 * 7)); until [ -e go ]; do sleep 0.05; done; exit 1";
    let (project, mut editor) = with_ui(vec![shell(command)]);
    project.write("a.py", "");
    editor.command("emend.mode", json!(["yolo"]));
    editor.prompt("go");
    let running = editor.wait("the output", |editor| {
        events(editor, "call")
            .into_iter()
            .find(|call| call["output"].as_str().is_some_and(|text| text.ends_with("42")))
    });
    assert!(running["seconds"].is_u64() && running["state"] == "running");
    project.write("go", "");
    editor.finish();
    let ended = events(&editor, "call").pop().unwrap();
    let whole = ended["outputUri"].as_str().unwrap().trim_start_matches("file://");
    assert_has(std::fs::read_to_string(whole).unwrap(), "\n10000\n");
    let places = editor.request("emend/places", json!({ "text": ended["output"] }));
    let last = places.as_array().unwrap().last().unwrap();
    assert_eq!([&last["uri"], &last["line"]], [&json!(editor.uri("a.py")), &json!(2)]);
}

#[test]
fn a_resumed_conversation_shows_what_it_showed() {
    let long: String =
        (0..60).map(|line| format!("v{line} = {}\n", if line % 20 == 5 { "old" } else { "0" })).collect();
    let all = call(
        "edit",
        json!({ "file_path": "b.py", "old_string": "old", "new_string": "new", "replace_all": true }),
    );
    let plan = call("exit_plan_mode", json!({ "plan": "1. Paint" }));
    let script = vec![calls([think("Hmm."), plan]), all, shell("echo printed"), Reply::error(400, "broken")];
    let (project, mut editor) = with_ui(script);
    project.write("b.py", long);
    editor.prompt("/plan go");
    for (at, (command, rest)) in
        [("approve", json!([])), ("reject", json!(["hunk", 1, "keep it"])), ("approve", json!([]))]
            .into_iter()
            .enumerate()
    {
        let id = nth(&mut editor, "approval", at)["id"].clone();
        editor.command(
            &format!("emend.{command}"),
            json!([vec![id], rest.as_array().unwrap().clone()].concat()),
        );
    }
    editor.finish();
    assert_has(&project.model.results()[1], "They said of that hunk: keep it");
    let calls = |editor: &Editor| {
        let ended = events(editor, "call").into_iter().filter(|call| call["state"] != "running");
        ended
            .map(|call| json!([call["title"], call["diff"], call["note"], call["output"], call["uri"]]))
            .collect::<Vec<_>>()
    };
    let shown = calls(&editor);
    assert_eq!(
        [&shown[0][2], &shown[1][0], &shown[1][2]],
        ["1. Paint", "Edit b.py (+2 -2), hunk by hunk", "You rejected a hunk: keep it"]
    );

    editor.prompt("/new");
    nth(&mut editor, "conversationStarted", 0);
    editor.forget();
    editor.prompt("/resume");
    editor.until("the end", |editor| chat(editor).last().is_some_and(|last| last.contains("Resumed")));
    assert_eq!(calls(&editor), shown);
    let again = chat(&editor).join("\n");
    assert!(again.contains("reasoning: Hmm.") && again.contains("broken"), "{again}");
}

#[test]
fn a_stock_chat_opens_what_is_cited_and_keeps_its_draft() {
    let (project, mut editor) = desk(Profile::Neovim, "default", vec![say("See b.py:2.")]);
    project.write("b.py", "a\nb\n");
    editor.ask("where");
    let path = open_chat(&mut editor).replace("file://", "");
    editor.open(&path);
    let line = editor.text(&path).lines().position(|line| line.contains("b.py:2")).unwrap();
    let actions = editor.actions(&path, line as u32);
    editor.pick(&actions, "Open b.py:2");
    editor.until("the file", |editor| {
        editor.sent("window/showDocument").last().is_some_and(|shown| shown["uri"] == editor.uri("b.py"))
    });
    editor.append(&path, "half a thought");
    editor.request("shutdown", Value::Null);

    let mut later = Editor::start(&project, Profile::Neovim, json!({}));
    assert_has(
        std::fs::read_to_string(open_chat(&mut later).replace("file://", "")).unwrap(),
        "half a thought",
    );

    std::fs::write(project.state_file("drafts"), include_str!("../../fixtures/draft-v1.json")).unwrap();
    assert_eq!(later.request("emend/draft", json!({})), "from the first format");
}

#[test]
fn a_key_in_an_old_review_answers_nothing_else() {
    let (project, mut editor) = desk(Profile::Helix, "default", vec![fix(), shell("touch ran")]);
    editor.prompt("go");
    editor.approval("Edit");
    editor.command("emend.review", json!([]));
    let review = editor.wait("the review", |editor| {
        Some(editor.sent("window/showDocument").last()?["uri"].as_str()?.replace("file://", ""))
    });
    editor.open(&review);
    editor.command("emend.approve", json!(["in", review]));
    editor.approval("touch ran");
    editor.command("emend.approve", json!(["in", review]));
    editor.message("That one was settled");
    let shown = editor.sent("window/showDocument").pop().unwrap();
    assert!(
        shown["uri"].as_str().unwrap().ends_with(".md") && shown["takeFocus"] == true && !project.has("ran")
    );
}
