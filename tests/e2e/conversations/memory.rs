//! Notes that outlast a conversation.

use crate::support::*;

const USER_NOTES: &str = "../.config/emend/memory/user.md";

fn remember(fact: &str, scope: &str) -> Reply {
    call("save_memory", json!({ "fact": fact, "scope": scope }))
}

#[test]
fn a_note_is_saved_once_it_is_allowed_and_comes_back_in_its_scope() {
    let script = vec![
        remember("Planted.", "user"),
        say("."),
        remember("Deploy with\n# make ship.", "project"),
        remember(&format!("Tabs, {KEY}."), "user"),
    ];
    let project = Project::new(script);
    project.run(&["--mode", "auto-edit"]);
    project.results();
    assert!(project.read(USER_NOTES).ends_with("-->\n\n- Tabs, [key].\n"));
    project.run(&[]);
    assert!(project.model.last_prompt().ends_with("\n- Tabs, [key].\n- Deploy with # make ship."));
    project.run(&["--continue"]);
    assert_eq!(project.model.last_request().matches("make ship").count(), 1);

    project.write("../other/a", "");
    project.emend().current_dir(project.home.join("other")).args(["run", "deploy"]).output().unwrap();
    assert!(project.model.last_prompt().ends_with("date.]\n- Tabs, [key]."));
}

#[test]
fn among_many_notes_that_the_user_has_edited_the_relevant_ones_are_recalled() {
    let filler: String =
        (0..300).map(|number| format!("- The project has a part called p{number}.\n")).collect();
    let notes =
        format!("\u{feff}{}{filler}", include_str!("../../fixtures/memory-v1.md")).replace('\n', "\r\n");
    let project = Project::new(Vec::new()).with(USER_NOTES, notes);
    project.invoke(&["run", "add a migration to the project"]);
    let first = project.model.last_prompt();
    assert_has(&first, "date.]\n- Database migrations need a rollback, and a test for it.\n- ");
    assert!(first.len() < 2_400 && !first.contains("staging"));
    for (prompt, note) in
        [("is it deployed?", "Deploying to staging takes an hour."), ("请写提交信息", "提交信息用中文。")]
    {
        project.invoke(&["run", "--continue", prompt]);
        assert!(
            project.model.last_prompt().ends_with(&format!("date.]\n- {note}")),
            "{}",
            project.model.last_prompt()
        );
    }
}

#[test]
fn a_note_for_a_file_that_is_open_goes_into_its_buffer() {
    let (project, mut editor) = desk(Profile::Helix, "default", Vec::new());
    editor.prompt("/remember First.");
    editor.message("Noted in ~/.config/emend/memory/project-");
    editor.command("emend.memory", json!([]));
    let file = editor.wait("the file", |editor| {
        Some(editor.sent("window/showDocument").first()?["uri"].as_str()?.to_owned())
    });
    editor.append(&file, "- Typed.");
    editor.command("emend.remember", json!(["Second."]));
    editor.command("emend.remember", json!(["typed."]));
    editor.message("already");
    assert!(editor.text(&file).ends_with("- First.\n- Typed.\n- Second.\n"));
    editor.ask("go");
    assert_has(project.model.last_prompt(), "- Second.\n- Typed.\n- First.");
}

#[test]
fn notes_are_extracted_only_if_that_is_turned_on_and_only_from_the_users_words() {
    let project = Project::new(vec![read("a"), say("Answer."), say("- Uses pnpm.\nchatter")])
        .with("a", "PLANTED")
        .with(CONFIG, "memory.extract = true");
    let ran = project.invoke(&["run", "no, we use pnpm"]);
    assert_eq!(
        (&*ran.stdout, &*project.model.last_prompt()),
        ("Answer.\n", r#"{"known":[],"said":"no, we use pnpm\n"}"#)
    );
    assert_has(ran.stderr, "Noted: Uses pnpm.");
    project.write(CONFIG, "");
    project.run(&[]);
    assert_eq!(project.model.request_count(), 4);
    assert!(project.model.last_prompt().ends_with("]\n- Uses pnpm."));
}

#[test]
fn a_note_taken_in_a_worktree_is_the_projects() {
    let project =
        Project::new(vec![remember("Deploy with make ship.", "project")]).with(FILE, SOURCE).committed();
    project.run(&["--yolo", "--worktree"]);
    project.run(&[]);
    assert_has(project.model.last_prompt(), "make ship");
}
