//! The ways in which tower-lsp's own server loop fails, and ours must not.

use crate::support::*;

fn exit_code(editor: &mut Editor) -> Option<i32> {
    poll(|| "the server to exit".to_owned(), || editor.process.try_wait().unwrap().is_some());
    editor.process.wait().unwrap().code()
}

#[test]
fn changes_keep_their_order_among_commands_that_talk_back() {
    let (project, mut editor) = desk(Profile::VsCode, "default", vec![read(FILE)]);
    for number in 0..900 {
        editor.type_over(FILE, "", &format!("{number}\n"));
        if number % 3 == 0 {
            editor.send_body(&json!({ "jsonrpc": "2.0", "id": format!("c{number}"), "method": "workspace/executeCommand", "params": { "command": "emend.reject" } }).to_string());
        }
    }
    editor.ask("read it");
    assert_eq!(project.model.results(), [numbered(editor.text(FILE))]);
}

#[test]
fn unanswered_requests_neither_stall_nor_deadlock() {
    let outside: Vec<Reply> = (0..6).map(|number| read(&format!("../outside{number}"))).collect();
    let (project, mut editor) = desk(Profile::Neovim, "default", vec![calls(outside), read(FILE)]);
    editor.holds = vec!["window/showDocument", "window/workDoneProgress/create"];
    editor.prompt("look around");
    let dialog = editor.dialog();
    editor.until("six approvals", |editor| editor.approvals().len() == 6);
    editor.command("emend.chat", json!([]));
    for _ in 0..500 {
        editor.type_over(FILE, "", "x\n");
    }
    for id in 2..=6 {
        editor.command("emend.reject", json!([id]));
    }
    editor.respond(&dialog, json!({ "title": "Reject" }));
    editor.finish();
    assert_eq!(project.model.results()[6], numbered(editor.text(FILE)));
}

#[test]
fn an_answer_that_comes_after_a_cancel_is_harmless() {
    for profile in [Profile::Neovim, Profile::VsCode] {
        let (_project, mut editor) = desk(profile, "default", vec![fix()]);
        editor.prompt("fix it");
        let dialog = editor.dialog();
        editor.notify("$/cancelRequest", json!({ "id": 2 }));
        editor.command("emend.cancel", json!([]));
        editor.finish();
        editor.respond(&dialog, json!({ "title": "Allow" }));
        editor.ask("still there?");
        assert_eq!(editor.text(FILE), SOURCE);
    }
}

#[test]
fn bad_frames_get_an_error_and_the_server_lives() {
    let (project, mut editor) = desk(Profile::VsCode, "default", vec![read("half")]);
    editor.send_body("{\"jsonrpc\": \"2.0\", \"method\": ");
    editor.send_raw(b"Content-Size: 2\r\n\r\n{}");
    editor.send_body("[]");
    let document = json!({ "uri": editor.uri("half"), "languageId": "", "version": 1, "text": "aHALFb" });
    editor.send_body(&json!({ "jsonrpc": "2.0", "method": "textDocument/didOpen", "params": { "textDocument": document } }).to_string().replace("HALF", "\\ud83d"));
    editor.ask("read it");
    let codes: Vec<_> = editor.replies.iter().filter_map(|reply| reply["error"]["code"].as_i64()).collect();
    assert_eq!(codes, [-32700, -32700, -32600]);
    assert_eq!(project.model.results(), ["1\ta\u{fffd}b"]);
}

#[test]
fn a_malformed_answer_is_an_error_to_its_waiter() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", vec![fix()]);
    editor.holds = vec!["workspace/applyEdit"];
    editor.prompt("fix it");
    let request = editor.take_held("workspace/applyEdit");
    editor.send_body(&json!({ "id": request["id"], "error": "no" }).to_string());
    editor.finish();
    assert_has(&project.model.results()[0], "the editor refused");
}

#[test]
fn it_exits_when_input_closes_with_a_dialog_pending() {
    let (_project, mut editor) = desk(Profile::Neovim, "default", vec![fix()]);
    editor.prompt("fix it");
    editor.dialog();
    editor.process.stdin.take();
    assert_eq!(exit_code(&mut editor), Some(0));
}

#[test]
fn it_exits_on_exit_with_input_still_open() {
    let (_project, mut editor) = desk(Profile::Helix, "default", Vec::new());
    editor.request("shutdown", Value::Null);
    editor.notify("exit", Value::Null);
    assert_eq!(exit_code(&mut editor), Some(0));
}

#[test]
fn a_signal_ends_the_server_and_the_command_that_it_runs() {
    let (project, mut editor) = desk(Profile::Neovim, "yolo", vec![shell(STUBBORN)]);
    editor.prompt("go");
    editor.serve_until(|| project.has("pid"));
    project.command("kill").arg(editor.process.id().to_string()).status().unwrap();
    assert_eq!(exit_code(&mut editor), Some(143));
    project.wait_for_child_to_end();
}
