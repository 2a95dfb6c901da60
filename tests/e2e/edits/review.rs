//! Reviewing the agent's changes afterwards, by their marks.

use crate::support::*;

const LINES: &str = "a\nb\nc\nd\ne\nf\ng\n";

/// Returns a desk at which a run has changed `b` and `f` in a.txt, and made b.txt.
fn after_run(profile: Profile) -> (Project, Editor) {
    let script = vec![edit("a.txt", "b", "B"), edit("a.txt", "f", "F\nG"), write("new/b.txt", "x\ny\nz\n")];
    let (project, mut editor) = desk(profile, "auto-edit", script);
    project.write("a.txt", LINES);
    editor.ask("go");
    editor.see_marks("a.txt", &[1, 5]);
    (project, editor)
}

fn choose_at(editor: &mut Editor, name: &str, line: u32, title: &str) {
    let actions = editor.actions(name, line);
    editor.pick(&actions, title);
}

#[test]
fn marks_move_with_typing_and_each_is_kept_or_reverted_alone() {
    for profile in Profile::ALL {
        let (project, mut editor) = after_run(profile);
        editor.message("2 files, +6 −2, 2 unsaved");
        editor.type_over("a.txt", "c\n", "c\nmine\n");
        editor.see_marks("a.txt", &[1, 6]);
        assert_has(editor.hover("a.txt", 7).unwrap(), "-f\n+F\n+G");
        choose_at(&mut editor, "a.txt", 1, "Keep this change (+1 −1)");
        editor.see_marks("a.txt", &[6]);
        let actions = editor.actions("a.txt", 6);
        editor.pick(&actions, "Revert this change");
        editor.see_marks("a.txt", &[]);
        editor.pick(&actions, "Revert this change");
        editor.message("no longer marked");
        assert_eq!(editor.text("a.txt"), "a\nB\nc\nmine\nd\ne\nf\ng\n");
        editor.perform("emend.revert", json!(["new/b.txt"]));
        assert!(!project.has("new"));
    }
}

#[test]
fn reverts_changes_and_comments_reach_the_model_once() {
    let (project, mut editor) = after_run(Profile::Helix);
    assert_has(editor.perform("emend.sendComments", json!([])), "no comment");
    editor.perform("emend.revert", json!(["a.txt", 2]));
    editor.type_over("new/b.txt", "y", "why");
    editor.type_over("a.txt", "d", "not the agent's");
    editor.see_marks("new/b.txt", &[0, 2]);
    editor.perform("emend.prompt", json!(["a.txt", 6, 6, "/comment why two?"]));
    editor.perform("emend.prompt", json!(["/comment all: shorter, please"]));
    assert_has(editor.hover("a.txt", 5).unwrap(), "your comment: why two?");
    editor.choose(FILE, "Send the comments (2)");
    editor.finish();
    let prompt = project.model.last_prompt();
    for part in
        ["-B\n+b\n", "-y\n+why\n", "On a.txt:6: why two?\n```diff\n-f\n+F\n+G", "On all of them: shorter"]
    {
        assert_has(&prompt, part);
    }
    assert_lacks(&prompt, "+not the agent's");
    editor.ask("more");
    assert_lacks(project.model.last_prompt(), "The user");
    assert_lacks(project.model.last_prompt(), "Since you wrote");
}

#[test]
fn marks_add_up_across_runs_and_follow_undo_and_redo() {
    let (project, mut editor) = after_run(Profile::VsCode);
    project.model.extend([edit("a.txt", "B", "BB"), edit("a.txt", "d\n", "")]);
    editor.ask("again");
    editor.see_marks("a.txt", &[1, 3, 4]);
    assert_has(editor.hover("a.txt", 1).unwrap(), "-b\n+BB");
    editor.undo();
    editor.see_marks("a.txt", &[1, 5]);
    assert_has(editor.redo(), "Redid the run in a.txt (\"again\")");
    editor.see_marks("a.txt", &[1, 3, 4]);
    editor.perform("emend.revert", json!([]));
    assert_eq!(editor.text("a.txt"), LINES);
}

#[test]
fn an_undo_after_a_revert_says_that_there_was_nothing_left() {
    let (_project, mut editor) = after_run(Profile::Helix);
    editor.perform("emend.revert", json!([]));
    assert_has(editor.undo(), "That run was undone already");
}

#[test]
fn the_next_change_may_be_in_another_file() {
    let (_project, mut editor) = after_run(Profile::Helix);
    let mut places = Vec::new();
    for (command, from) in
        [("next", json!(["a.txt", 2])), ("next", json!([])), ("next", json!([])), ("previous", json!([]))]
    {
        editor.command(&format!("emend.{command}Change"), from);
        let shown = editor
            .wait("a jump", |editor| editor.sent("window/showDocument").get(places.len()).copied().cloned());
        places.push(format!(
            "{}:{}",
            shown["uri"].as_str().unwrap().rsplit('/').next().unwrap(),
            shown["selection"]["start"]["line"]
        ));
    }
    assert_eq!(places, ["a.txt:5", "b.txt:0", "a.txt:1", "b.txt:0"]);
}

#[test]
fn an_approved_edit_has_no_mark_and_one_answer_allows_the_rest_of_the_run() {
    let script = vec![
        fix(),
        write("b.py", "b\n"),
        write("c.py", "c\n"),
        write(".env", "x\n"),
        say("."),
        write("d.py", "d\n"),
    ];
    let (_project, mut editor) = desk(Profile::Helix, "default", script);
    editor.prompt("go");
    editor.approval("Edit");
    editor.choose(FILE, "Allow edit");
    editor.approval("Create b.py");
    editor.choose(FILE, "Allow all edits in this run");
    editor.approval("Create .env");
    assert_has(editor.perform("emend.approve", json!(["edits"])), "not for a plain edit");
    editor.choose(FILE, "Reject");
    editor.finish();
    editor.see_marks("c.py", &[0]);
    assert!(editor.marks(FILE).is_empty() && editor.marks("b.py").is_empty());
    editor.prompt("again");
    editor.approval("Create d.py");
}

#[test]
fn a_commands_changes_are_marked_and_reverting_all_loses_no_file() {
    let script = vec![
        shell("sed -i s/b/B/ gone.txt"),
        delete("gone.txt"),
        move_file("from.txt", "to.txt"),
        shell("sed -i s/c/C/ a.txt; rm b.txt"),
    ];
    let (project, mut editor) = desk(Profile::Neovim, "yolo", script);
    let names = ["a.txt", "b.txt", "from.txt", "gone.txt"];
    for name in names {
        project.write(name, LINES);
    }
    editor.open("a.txt");
    editor.ask("go");
    editor.until("a note", |editor| {
        editor.diagnostics("a.txt", "change").iter().any(|mark| mark.to_string().contains("reload"))
    });
    editor.reload("a.txt");
    editor.see_marks("a.txt", &[2]);
    for name in ["b.txt", "gone.txt", "to.txt"] {
        editor.see_marks(name, &[0]);
    }
    assert_has(editor.perform("emend.revert", json!(["all"])), "Reverted in 4 files; none left");
    for name in names {
        assert_eq!(
            if editor.is_open(name) { editor.text(name).to_owned() } else { project.read(name) },
            LINES
        );
    }
}

#[test]
fn a_mark_goes_when_its_change_is_committed() {
    let project =
        Project::new(vec![edit("a.txt", "b", "B"), edit("a.txt", "f", "F")]).with("a.txt", LINES).committed();
    let mut editor =
        Editor::start(&project, Profile::Helix, json!({ "initializationOptions": { "mode": "auto-edit" } }));
    editor.ask("go");
    editor.see_marks("a.txt", &[1, 5]);
    project.write("a.txt", LINES.replace('b', "B"));
    project.git("commit -qam part");
    editor.save("a.txt");
    editor.see_marks("a.txt", &[5]);
    project.git("commit -qam rest");
    editor.see_marks("a.txt", &[]);
}

#[test]
fn a_client_that_draws_gets_the_marks_and_whole_files_to_compare() {
    let project = Project::new(vec![fix()]).with(FILE, SOURCE);
    let extras = json!({ "emend": ["events", "ui", "compare"] });
    let hello = json!({ "initializationOptions": { "mode": "auto-edit" }, "capabilities": { "experimental": extras } });
    let mut editor = Editor::start(&project, Profile::VsCode, hello);
    let latest = |editor: &mut Editor, kind: &str| {
        editor.sent("emend/event").into_iter().rfind(|event| event["type"] == kind).cloned()
    };
    editor.ask("go");
    let changes = editor.wait("the marks", |editor| latest(editor, "changes"));
    assert_eq!(
        (&changes["name"], &changes["hunks"][0]["line"], &changes["hunks"][0]["title"]),
        (&json!(FILE), &json!(1), &json!("+1 −1"))
    );
    editor.command("emend.diff", json!(["unreviewed"]));
    let comparison = editor.wait("the files", |editor| latest(editor, "comparison"));
    assert_eq!(comparison["files"], json!([{ "uri": editor.uri(FILE), "before": SOURCE, "after": FIXED }]));
    editor.command("emend.keep", json!([changes["hunks"][0]["id"]]));
    editor
        .wait("no marks", |editor| latest(editor, "changes").filter(|changes| changes["hunks"] == json!([])));
}

#[test]
fn reverting_all_gives_back_the_files_however_they_were_moved() {
    for script in [
        vec![shell("echo new > n.txt"), delete("a.txt"), move_file("n.txt", "a.txt")],
        vec![delete("a.txt"), move_file("z.txt", "a.txt")],
        vec![move_file("a.txt", "n.txt"), delete("n.txt")],
        vec![move_file("z.txt", "n.txt"), write("z.txt", "shim\n")],
        vec![move_file("a.txt", "n.txt"), move_file("z.txt", "a.txt")],
    ] {
        let (project, mut editor) = desk(Profile::Neovim, "yolo", script);
        project.write("a.txt", LINES);
        project.write("z.txt", "z\n");
        editor.ask("go");
        editor.perform("emend.revert", json!(["all"]));
        assert_eq!([project.read("a.txt"), project.read("z.txt")], [LINES, "z\n"]);
        assert!(!project.has("n.txt"));
    }
}

#[test]
fn a_move_by_a_command_is_reverted_as_one_change() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", vec![shell("mv a.txt b.txt")]);
    project.write("a.txt", LINES);
    editor.ask("go");
    editor.perform("emend.revert", json!(["b.txt"]));
    assert!(project.read("a.txt") == LINES && !project.has("b.txt"));
}

#[test]
fn a_deleted_file_that_was_opened_gets_its_text_back_in_the_buffer() {
    let (project, mut editor) = desk(Profile::Helix, "yolo", vec![shell("rm a.txt")]);
    project.write("a.txt", LINES);
    editor.ask("go");
    editor.open("a.txt");
    editor.perform("emend.revert", json!(["a.txt"]));
    assert_eq!([editor.text("a.txt"), &project.read("a.txt")], [LINES, LINES]);
}

#[test]
fn a_reverted_line_that_was_changed_twice_is_no_conflict_for_undo() {
    let script = vec![edit("a.txt", "b", "B"), edit("a.txt", "B", "BB"), edit("a.txt", "f", "F")];
    let (project, mut editor) = desk(Profile::Helix, "auto-edit", script);
    project.write("a.txt", LINES);
    editor.ask("go");
    editor.perform("emend.revert", json!(["a.txt", 2]));
    assert_has(editor.perform("emend.undo", json!([])), "Undid the last run");
    assert_eq!(editor.text("a.txt"), LINES);
}

#[test]
fn a_mark_returns_when_the_editors_undo_brings_its_text_back() {
    let (_project, mut editor) = after_run(Profile::Helix);
    editor.type_over("a.txt", "B", "B mine");
    editor.see_marks("a.txt", &[5]);
    editor.type_over("a.txt", "B mine", "B");
    editor.see_marks("a.txt", &[1, 5]);
    editor.perform("emend.revert", json!(["a.txt"]));
    editor.see_marks("a.txt", &[]);
    editor.type_over("a.txt", LINES, "a\nB\nc\nd\ne\nF\nG\ng\n");
    editor.see_marks("a.txt", &[1, 5]);
}

#[test]
fn undo_leaves_no_mark_on_a_line_that_was_approved_or_kept_and_then_changed_again() {
    for mode in ["default", "auto-edit"] {
        let gate = Gate::default();
        let script = vec![edit("a.txt", "b", "B"), edit("a.txt", "B", "C").pause(&gate)];
        let (project, mut editor) = desk(Profile::Helix, mode, script);
        project.write("a.txt", LINES);
        editor.prompt("go");
        if mode == "default" {
            editor.approval("Edit");
            editor.choose(FILE, "Allow all edits");
        } else {
            editor.see_marks("a.txt", &[1]);
            editor.perform("emend.keep", json!(["a.txt"]));
        }
        gate.open();
        editor.finish();
        editor.see_marks("a.txt", &[1]);
        editor.perform("emend.undo", json!([]));
        assert_eq!(editor.text("a.txt"), LINES);
        editor.see_marks("a.txt", &[]);
    }
}
