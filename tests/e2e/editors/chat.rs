//! The chat buffer.

use crate::support::*;

pub fn open_chat(editor: &mut Editor) -> String {
    let before = editor.sent("window/showDocument").len();
    editor.command("emend.chat", json!([]));
    editor.wait("the chat", |editor| {
        let focused = editor
            .sent("window/showDocument")
            .into_iter()
            .skip(before)
            .find(|params| params["takeFocus"] == true)?;
        Some(focused["uri"].as_str()?.to_owned())
    })
}

#[test]
fn a_sent_message_is_a_prompt_and_the_answer_streams_in_above_the_next_draft() {
    for profile in Profile::ALL {
        let gate = Gate::default();
        let (project, mut editor) =
            desk(profile, "default", vec![read(FILE), say("It adds").pause(&gate).and_say(" two sides.\n")]);
        let chat = open_chat(&mut editor);
        assert!(chat.starts_with(&uri_of(&project.home.join(".local/state/emend"))));
        editor.append(&chat, "What is\nthis?");
        editor.choose(&chat, "Send");
        editor.until("the first words", |editor| editor.text(&chat).contains("It adds"));
        editor.append(&chat, "And why?");
        gate.open();
        editor.finish();
        editor.until("the rest", |editor| editor.text(&chat).contains("two sides"));

        let expected = "## You\n\nWhat is\nthis?\n\n## emend\n\n- Read [id] é.py\n\nIt adds two sides.\n\n## Your message";
        assert_eq!(
            editor.text(&chat).split_once(expected).map(|(_, draft)| draft.trim()),
            Some("And why?"),
            "{}",
            editor.text(&chat)
        );
        assert_has(
            project.model.last_prompt(),
            &format!("What is\nthis?\n\n<editor_context>\nCurrent file: {FILE}\nOpen files: {FILE}\n"),
        );
        assert!(
            editor.diagnostics(&chat, "answer").is_empty() && editor.diagnostics(FILE, "answer").is_empty()
        );
    }
}

#[test]
fn streaming_stops_on_close_and_reopening_brings_everything_back() {
    let (_project, mut editor) = desk(Profile::Helix, "default", vec![say("First."), say("Second.")]);
    editor.ask("one");
    let chat = open_chat(&mut editor);
    assert_has(editor.text(&chat), "First.");
    editor.append(&chat, "my saved draft");
    editor.save(&chat);
    editor.close(&chat);
    editor.ask("two");
    assert!(editor.sent("workspace/applyEdit").is_empty());
    assert_eq!(editor.diagnostics(FILE, "answer").len(), 1);
    open_chat(&mut editor);
    assert!(editor.text(&chat).ends_with("Second.\n\n## Your message\n\nmy saved draft\n"));
}

#[test]
fn a_command_does_not_wait_for_the_chat_to_be_saved() {
    let gate = Gate::default();
    let (project, mut editor) =
        desk(Profile::Helix, "yolo", vec![calls([say("Running.").pause(&gate), shell("touch ran")])]);
    let chat = open_chat(&mut editor);
    editor.prompt("go");
    editor.until("text", |editor| editor.text(&chat).contains("Running."));
    gate.open();
    editor.finish();
    assert_eq!(project.model.results(), ["Exit code: 0\n(no output)"]);
}

#[test]
fn text_from_a_failed_attempt_is_marked() {
    let (_project, mut editor) =
        desk(Profile::Helix, "default", vec![say("Half").finish(None), say("Whole.")]);
    let chat = open_chat(&mut editor);
    editor.ask("go");
    editor.until("the answer", |editor| editor.text(&chat).contains("Whole."));
    assert_has(editor.text(&chat), "Half\n\n> That reply is dropped. Retry 1 of 5");
}

#[test]
fn a_chat_file_that_cannot_be_read_is_not_written_over() {
    let (_project, mut editor) = desk(Profile::Neovim, "default", vec![]);
    let chat = open_chat(&mut editor);
    editor.close(&chat);
    let path = url::Url::parse(&chat).unwrap().to_file_path().unwrap();
    std::fs::write(&path, b"caf\xe9").unwrap();
    editor.command("emend.chat", json!([]));
    editor.message("Move it away");
    assert_eq!(std::fs::read(path).unwrap(), b"caf\xe9");
}
