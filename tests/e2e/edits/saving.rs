//! Commands and unsaved text.

use crate::support::*;

fn fix_then(command: &str) -> Vec<Reply> {
    vec![fix(), shell(command)]
}

const COPY: &str = "cp *.py seen";

#[test]
fn a_command_waits_until_the_agents_edits_are_saved_closed_or_undone() {
    type Settle = fn(&Project, &mut Editor);
    let ways: [(Settle, &str); 4] = [
        (|_, editor| editor.save(FILE), FIXED),
        (|_, editor| editor.close(FILE), SOURCE),
        (|_, editor| editor.type_over(FILE, "*", "+"), SOURCE),
        (|project, _| project.write(FILE, FIXED), FIXED),
    ];
    for (settle, seen) in ways {
        let (project, mut editor) = desk(Profile::Neovim, "yolo", fix_then(COPY));
        editor.prompt("fix it");
        editor.message("Save [id] é.py");
        assert!(!project.has("seen"));
        settle(&project, &mut editor);
        editor.finish();
        assert_eq!(project.read("seen"), seen);
        assert!(editor.held.is_empty(), "a dialog would keep the user from saving");
    }
}

#[test]
fn run_anyway_tells_the_user_and_the_model() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", fix_then(COPY));
    editor.prompt("fix it");
    editor.approval("Save");
    editor.choose(FILE, "Run anyway");
    editor.finish();
    assert_eq!(project.read("seen"), SOURCE);
    assert_has(&project.model.results()[1], "not yet on disk, so the command did not see them: [id] é.py");
    editor.message("cannot see unsaved text in [id] é.py");
}

#[test]
fn an_editor_that_offers_to_save_is_asked_for_the_agents_files_alone() {
    let project = Project::new(fix_then("cat ./?id*")).with(FILE, SOURCE).with("mine.txt", "");
    let hello = json!({ "initializationOptions": { "mode": "yolo" }, "capabilities": { "experimental": { "emend": { "save": true } } } });
    let mut editor = Editor::start(&project, Profile::Neovim, hello);
    editor.open(FILE);
    editor.open_with("mine.txt", "half a thought");
    editor.ask("fix it");
    assert_has(&project.model.results()[1], FIXED);
    assert_eq!(project.read("mine.txt"), "");
    assert_has(&project.model.results()[1], "of: mine.txt]");
}

#[test]
fn a_read_only_command_never_waits() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", fix_then("ls"));
    editor.ask("fix it");
    assert_has(&project.model.results()[1], "Your own edits to these are made in the editor");
    assert!(editor.sent("emend/save").is_empty());
}

#[test]
fn the_wait_can_be_cancelled() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", fix_then(COPY));
    editor.prompt("fix it");
    editor.approval("Save");
    editor.command("emend.cancel", json!([]));
    editor.finish();
    assert!(!project.has("seen") && editor.approvals().is_empty());
}

#[test]
fn a_command_that_rewrites_an_open_file_is_reported_to_both() {
    let (project, mut editor) =
        desk(Profile::Helix, "yolo", vec![shell("touch *.py"), shell("echo x >> *.py")]);
    editor.ask("format it");
    assert_lacks(&project.model.results()[0], "open in the editor");
    assert_has(&project.model.results()[1], &format!("open in the editor: {FILE}"));
    assert_has(editor.diagnostics(FILE, "warning")[0]["message"].as_str().unwrap(), "reload it");
}

#[test]
fn an_answer_that_overtakes_the_save_does_not_run_on_stale_text() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", fix_then(COPY));
    editor.prompt("fix it");
    editor.approval("Save");
    editor.command("emend.approve", json!([1, "saved"]));
    editor.until("the answer to count", |editor| editor.approvals().is_empty());
    editor.save(FILE);
    editor.finish();
    assert_eq!(project.read("seen"), FIXED);
}

#[test]
fn a_file_that_the_user_saves_during_a_command_is_not_said_to_be_the_commands() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", vec![shell("touch ../began; cat ../go")]);
    project.sh("mkfifo ../go");
    editor.prompt("go");
    editor.until("the command", |_| project.has("../began"));
    editor.type_over(FILE, "w + h", "h + w");
    editor.save(FILE);
    editor.type_over(FILE, "return total", "return total + 1");
    editor.hover(FILE, 0);
    std::fs::write(project.root.join("../go"), "").unwrap();
    editor.finish();
    assert_lacks(&project.model.results()[0], "open in the editor");
}
