//! `emend/event` and `emend/preview`, as `docs/clients.md` describes them.

use crate::support::*;

fn with_extras(script: Vec<Reply>, extras: Value) -> (Project, Editor) {
    let project = Project::new(script).with(FILE, SOURCE);
    let capabilities = json!({ "experimental": { "emend": extras }, "workspace": { "codeLens": { "refreshSupport": true } } });
    let mut editor = Editor::start(&project, Profile::VsCode, json!({ "capabilities": capabilities }));
    editor.open(FILE);
    (project, editor)
}

pub fn with_ui(script: Vec<Reply>) -> (Project, Editor) {
    with_extras(script, json!({ "events": true, "ui": true }))
}

pub fn events(editor: &Editor, kind: &str) -> Vec<Value> {
    editor.sent("emend/event").into_iter().filter(|event| event["type"] == kind).cloned().collect()
}

#[track_caller]
pub fn nth(editor: &mut Editor, kind: &str, index: usize) -> Value {
    editor.wait(kind, |editor| events(editor, kind).get(index).cloned())
}

fn send(editor: &mut Editor, command: &Value) {
    editor.command(command["command"].as_str().unwrap(), command["arguments"].clone());
}

/// What a client that follows the docs would show.
pub fn chat(editor: &Editor) -> Vec<String> {
    let mut entries = std::collections::BTreeMap::<u64, String>::new();
    for event in editor.sent("emend/event") {
        let text = |field: &str| event[field].as_str().unwrap().to_owned();
        match (event["entry"].as_u64(), &*text("type")) {
            (_, "conversationStarted") => entries.clear(),
            (None, _) => {}
            (Some(entry), "retract") => drop(entries.remove(&entry).unwrap()),
            (Some(entry), "call") => {
                drop(entries.insert(entry, format!("{}: {}", text("state"), text("title"))))
            }
            (Some(entry), kind) => *entries.entry(entry).or_insert(format!("{kind}: ")) += &text("text"),
        }
    }
    entries.into_values().collect()
}

#[test]
fn a_run_can_be_drawn_and_answered_from_events_alone() {
    let script = vec![
        calls([think("It adds."), say("Let me ").and_say("look."), read(FILE)]),
        calls([fix(), read("missing")]),
        say("Fixed.\u{1b}[2J"),
    ];
    let (_project, mut editor) = with_ui(script);
    assert_eq!(nth(&mut editor, "status", 0)["model"], "scripted");
    editor.prompt("fix it");
    let approval = nth(&mut editor, "approval", 0);
    assert_eq!([&approval["uri"], &approval["line"]], [&json!(editor.uri(FILE)), &json!(1)]);
    assert!(approval["diff"].as_str().unwrap().starts_with("@@ -") && approval["detail"] == "");
    let id = json!({ "id": approval["id"] });
    assert_eq!(editor.request("emend/preview", id.clone()), json!({ "before": SOURCE, "after": FIXED }));
    send(&mut editor, &approval["choices"][0]);

    assert_eq!(nth(&mut editor, "runEnded", 0)["outcome"], "answered");
    let mut shown = chat(&editor);
    assert!(shown.remove(1).starts_with("reasoning: It adds."));
    assert_eq!(
        shown,
        [
            "prompt: fix it",
            "text: Let me look.",
            "done: Read [id] é.py",
            "done: Edit [id] é.py (+1 -1)",
            "failed: Read missing: missing does not exist.",
            "text: Fixed.\\u{1b}[2J",
            "notice: 1 file, +1 −1, 1 unsaved",
        ]
    );
    assert_eq!(editor.sent("emend/event")[0]["type"], "status");
    assert_eq!(events(&editor, "approvalSettled")[0]["id"], approval["id"]);
    assert_eq!((editor.request("emend/preview", id), editor.text(FILE)), (Value::Null, FIXED));
    assert!(events(&editor, "usage").pop().unwrap()["inputTokens"].as_u64().unwrap() > 0);
    for doubling in ["window/showMessage", "window/showMessageRequest", "textDocument/publishDiagnostics"] {
        assert!(editor.sent(doubling).is_empty(), "{doubling}");
    }
}

#[test]
fn nothing_is_sent_that_the_client_did_not_name() {
    let (_project, mut editor) = with_extras(vec![fix()], json!({ "ui": true }));
    editor.prompt("go");
    editor.approval("(+1 -1)");
    editor.command("emend.approve", json!([]));
    editor.finish();
    assert!(editor.received.iter().all(|message| !message["method"].as_str().unwrap().starts_with("emend/")));

    let (_project, mut editor) = with_extras(vec![fix()], json!(["events"]));
    editor.prompt("go");
    nth(&mut editor, "approval", 0);
    editor.approval("(+1 -1)");
}

#[test]
fn text_of_a_failed_attempt_is_taken_back() {
    let (_project, mut editor) = with_ui(vec![say("Half an ans").finish(None), say("Whole.")]);
    editor.prompt("go");
    nth(&mut editor, "runEnded", 0);
    let shown = chat(&editor);
    assert!(shown.len() == 3 && shown[1].starts_with("notice: ") && shown[2] == "text: Whole.", "{shown:?}");
}

#[test]
fn a_cancel_settles_the_approval_and_its_call() {
    let (_project, mut editor) = with_ui(vec![shell("touch ran")]);
    editor.prompt("go");
    nth(&mut editor, "approval", 0);
    editor.command("emend.cancel", json!([]));
    assert_eq!(nth(&mut editor, "runEnded", 0)["outcome"], "cancelled");
    assert_eq!(events(&editor, "approvalSettled").len(), 1);
    assert!(chat(&editor)[1].starts_with("cancelled: Run touch ran"), "{:?}", chat(&editor));
}

#[test]
fn commands_answer_with_status_and_notices() {
    let (_project, mut editor) = with_ui(Vec::new());
    editor.command("emend.mode", json!(["plan"]));
    assert_eq!(nth(&mut editor, "status", 1)["mode"], "plan");
    editor.command("emend.approve", json!([]));
    editor.until("the refusal", |editor| {
        chat(editor).contains(&"notice: Nothing is waiting for approval".into())
    });
    editor.command("emend.new", json!([]));
    nth(&mut editor, "conversationStarted", 0);
}

#[test]
fn lenses_answer_an_edit_hunk_by_hunk() {
    let (_project, mut editor) = with_ui(vec![edit("b.py", "a\n-\nb\n", "A\n-\nB\n")]);
    editor.open_with("b.py", "a\n-\nb\n");
    let lenses = |editor: &mut Editor| {
        let listed =
            editor.request("textDocument/codeLens", json!({ "textDocument": { "uri": editor.uri("b.py") } }));
        listed.as_array().unwrap().clone()
    };
    editor.prompt("go");
    assert_eq!(nth(&mut editor, "approval", 0)["hunks"].as_array().unwrap().len(), 2);
    editor.until("a refresh", |editor| !editor.sent("workspace/codeLens/refresh").is_empty());
    let listed = lenses(&mut editor);
    let second = listed.iter().find(|lens| lens["command"]["title"] == "Allow hunk 2").unwrap();
    assert_eq!(second["range"]["start"]["line"], 2);
    send(&mut editor, &second["command"]);

    assert_eq!(nth(&mut editor, "approval", 1)["isFollowUp"], true);
    let listed = lenses(&mut editor);
    send(&mut editor, &listed.iter().find(|lens| lens["command"]["title"] == "Reject").unwrap()["command"]);
    editor.finish();
    assert_eq!((editor.text("b.py").to_owned(), lenses(&mut editor)), ("a\n-\nB\n".to_owned(), Vec::new()));
}

#[test]
fn the_todo_list_is_sent_whole_without_asking() {
    let todos = json!([{ "id": "1", "content": "Look", "status": "in_progress" }]);
    let (_project, mut editor) = with_ui(vec![call("todo_write", json!({ "todos": todos }))]);
    editor.ask("go");
    assert_eq!(events(&editor, "todos")[0]["todos"], todos);
}

#[test]
fn progress_names_the_step_of_the_list_that_the_model_is_at() {
    let todos =
        json!([{ "content": "Look", "status": "completed" }, { "content": "Fix", "status": "in_progress" }]);
    let (_project, mut editor) =
        desk(Profile::Helix, "default", vec![call("todo_write", json!({ "todos": todos }))]);
    editor.ask("go");
    assert!(
        editor
            .progress("report")
            .iter()
            .any(|report| report["value"]["message"] == "2/2 Fix · Waiting for the model")
    );
}
