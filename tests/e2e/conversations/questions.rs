//! `ask_user_question`.

use crate::support::*;

fn ask(is_multiple: &[bool]) -> Reply {
    let options =
        json!([{ "label": "Red", "description": "Warm" }, { "label": "Blue", "description": "Cold" }]);
    let question = |(at, is_multiple)| json!({ "question": format!("Q{at}?"), "header": "Colour", "options": options, "multiSelect": is_multiple });
    call(
        "ask_user_question",
        json!({ "questions": is_multiple.iter().enumerate().map(question).collect::<Vec<_>>() }),
    )
}

#[test]
fn the_user_picks_one_or_several_writes_an_answer_or_skips_even_in_yolo() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", vec![ask(&[false, true, false, false])]);
    editor.prompt("go");
    assert!(editor.approval("Q0?").starts_with("Q0?\n1. Red: Warm\n2. Blue: Cold"));
    editor.choose(FILE, "Answer: Blue");
    for (shown, answer) in
        [("[ ] Red", "Answer: [ ] Red"), ("[x] Red", "Answer: [ ] Blue"), ("[x] Blue", "Answer: That is all")]
    {
        editor.approval(shown);
        editor.choose(FILE, answer);
    }
    editor.approval("Q2?");
    editor.prompt("green, please");
    editor.approval("Q3?");
    editor.choose(FILE, "Skip");
    editor.finish();
    assert_has(&project.model.results()[0], "Q0?\n> Blue\nQ1?\n> Red; Blue\nQ2?\n> green, please\n");
    assert_has(&project.model.results()[0], "Q3?\n> (skipped");
    assert_eq!(project.model.request_count(), 2);
}

#[test]
fn a_bare_allow_picks_nothing_and_a_dialog_offers_the_answers() {
    let (project, mut editor) = desk(Profile::VsCode, "default", vec![ask(&[false])]);
    editor.prompt("go");
    editor.dialog();
    editor.command("emend.approve", json!([]));
    editor.message("Choose an answer");
    let dialog = editor.dialog();
    editor.respond(&dialog, json!({ "title": "Red" }));
    editor.finish();
    assert_has(&project.model.results()[0], "Q0?\n> Red");
}

#[test]
fn a_terminal_takes_a_number_or_words_and_with_nobody_there_the_model_decides() {
    let project = Project::new(vec![ask(&[false]), say("."), ask(&[false, false])]);
    assert_has(&project.results()[0], "Nobody is there");
    let terminal = Terminal::start(&project, &["emend", "run", "go"]);
    for (question, answer) in [("Q0?", "2"), ("Q1?", "yes")] {
        terminal.see(question);
        terminal.keys(&[answer, "Enter"]);
    }
    terminal.see_exit();
    assert_has(&project.model.results()[0], "> Blue\nQ1?\n> yes");
}

#[test]
fn an_answer_passes_the_prompt_hook_and_keeps_its_selection_and_mentions() {
    let hook = "[[hooks.UserPromptSubmit]]\nhooks = [{ type = 'command', command = '! grep -q forbidden || { echo Reword it >&2; exit 2; }' }]";
    let project =
        Project::new(vec![ask(&[false])]).with(CONFIG, hook).with(FILE, SOURCE).with("palette.txt", "teal");
    let mut editor = Editor::start(&project, Profile::Helix, json!({}));
    editor.open(FILE);
    editor.prompt("go");
    editor.approval("Q0?");
    editor.prompt("a forbidden colour");
    editor.message("Reword it");
    editor.until("the question again", |editor| {
        editor.messages().iter().filter(|message| message.contains("Q0?")).count() == 2
    });
    editor.command("emend.prompt", json!([FILE, 3, 3, "as in @palette.txt"]));
    editor.finish();
    for part in ["> as in @palette.txt", "teal", "return total"] {
        assert_has(&project.model.results()[0], part);
    }
    assert_lacks(project.model.last_request(), "forbidden");
}
