//! Going back to before a prompt, in the files, the conversation or both.

use crate::support::*;

/// Returns a desk at which each of three prompts has changed the sign.
fn after_three_prompts() -> (Project, Editor) {
    let script = vec![fix(), say("."), edit(FILE, "*", "/"), say("."), edit(FILE, "/", "%")];
    let (project, mut editor) = desk(Profile::Helix, "auto-edit", script);
    for prompt in ["times", "over\nin two lines", "modulo"] {
        editor.ask(prompt);
    }
    (project, editor)
}

#[test]
fn the_user_picks_a_prompt_and_gets_it_back_with_the_files() {
    let (project, mut editor) = after_three_prompts();
    editor.prompt("/rewind");
    editor.approval("which prompt?");
    editor.choose(FILE, "Rewind to before \"over");
    editor.approval("Restore what");
    editor.choose(FILE, "Restore the files and the conversation");
    editor.message("and restored 1 file");
    assert_eq!(editor.text(FILE), FIXED);
    let chat = editor.sent("window/showDocument")[0]["uri"].as_str().unwrap().to_owned();
    assert!(editor.text(&chat).ends_with("## Your message\n\nover\nin two lines\n"));

    editor.perform("emend.rewind", json!([]));
    editor.until("both prompts", |editor| editor.text(&chat).ends_with("in two lines\ntimes\n"));
    editor.message("The files keep their changes");
    editor.ask("afresh");
    assert_eq!(project.model.messages("user").len(), 1);
}

#[test]
fn the_files_alone_go_back_after_a_question_and_can_be_redone() {
    let (project, mut editor) = after_three_prompts();
    editor.type_over(FILE, "%", "**");
    editor.perform("emend.rewind", json!([3, "files"]));
    editor.approval("Undo all since \"times\"");
    editor.choose(FILE, "Change nothing");
    editor.type_over(FILE, "**", "%");
    assert_has(editor.perform("emend.rewind", json!([3, "files"])), "Restored 1 file to before \"times\"");
    assert_eq!(editor.text(FILE), SOURCE);
    editor.redo();
    assert_eq!(editor.text(FILE), FIXED);
    editor.ask("next");
    assert_eq!(project.model.messages("user").len(), 4);
}
