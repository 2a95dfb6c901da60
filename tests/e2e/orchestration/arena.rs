//! Several models on one task.

use crate::support::*;

const MODELS: &str = "model = 'main'\n[models.main]\nbaseUrl = '{url}'\n[models.right]\nbaseUrl = '{url}'\n[models.wrong]\nbaseUrl = '{url}'\n";
const CHECK: &str = "touch litter; grep -F 'w * h' ./*.py";

pub fn two_models() -> Project {
    let project = Project::new(Vec::new()).with_config(MODELS).with(FILE, SOURCE).committed();
    project.model.cast("right", [read(FILE), fix(), say("Multiplied.")]);
    project.model.cast("wrong", [edit(FILE, "w + h", "w - h"), write("notes.txt", "x\n")]);
    project
}

fn contest(mode: &str) -> (Project, Editor) {
    let project = two_models();
    let mut editor =
        Editor::start(&project, Profile::Helix, json!({ "initializationOptions": { "mode": mode } }));
    editor.open(FILE);
    (project, editor)
}

#[test]
fn the_user_compares_the_results_and_applies_one() {
    let (project, mut editor) = contest("default");
    project.model.cast("broken", [Reply::error(400, "no such model")]);
    editor.append(FILE, "# unsaved\n");
    project
        .write(CONFIG, format!("{}[models.broken]\nbaseUrl = '{}'", project.read(CONFIG), project.model.url));
    editor.command(
        "emend.arena",
        json!([FILE, 2, 2, format!("--models wrong,right,broken --check \"{CHECK}\" it's off")]),
    );
    let shown = editor.approval("arena: Choose a result for \"it's off\"");
    let words = |line: &str| line.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    let rows: Vec<_> = shown.lines().skip(1).take(4).map(words).collect();
    assert_eq!(rows[0].join(" "), "model agent check time tokens changes");
    assert_eq!([&rows[1][..4], &rows[1][7..]].concat().join(" "), "1. wrong finished failed 2 files, +2 -1");
    assert_eq!([&rows[2][..4], &rows[2][7..]].concat().join(" "), "2. right finished passed 1 file, +1 -1");
    assert_eq!([&rows[3][..4], &rows[3][6..]].concat().join(" "), "3. broken failed - 0 none");
    assert!(rows[2][6].parse::<u64>().unwrap() > 0);
    for part in
        ["+    label = \"μ😀\"; total = w - h", "> Multiplied.", "> Check: Exit code: 1", "no such model"]
    {
        assert_has(&shown, part);
    }
    assert_has(project.model.requests_of("right")[0].to_string(), "Selected, line 2");
    assert_has(&project.model.results_of("right")[0], "# unsaved");
    assert_eq!((project.worktrees().len(), editor.progress("end").len()), (3, 1));

    editor.command("emend.approve", json!([]));
    editor.message("Choose one of the results");
    editor.approval("Choose a result");
    editor.choose(FILE, "Apply 2. right");
    editor.message("Applied right's changes to 1 file");
    assert_eq!(editor.text(FILE), format!("{FIXED}# unsaved\n"));
    poll(|| "the trees to go".to_owned(), || project.git("branch").lines().count() == 1);
    assert!(!project.has("litter") && !project.has("notes.txt"));
    editor.prompt("what happened?");
    editor.until("the run", |editor| editor.progress("end").len() == 2);
    assert_has(project.model.last_request(), "chose right's result");
    editor.undo_despite("not the latest run", "Undo it");
    assert_eq!(editor.text(FILE), format!("{SOURCE}# unsaved\n"));
}

#[test]
fn a_code_action_starts_it_and_nothing_is_removed_unasked() {
    type Ending = fn(&mut Editor);
    let endings: [(Ending, usize); 5] = [
        (|editor| editor.choose(FILE, "Discard all"), 0),
        (|editor| editor.choose(FILE, "Keep all"), 2),
        (|editor| drop(editor.request("shutdown", Value::Null)), 2),
        (
            |editor| {
                editor.type_over(FILE, "w + h", "0");
                editor.choose(FILE, "Apply 2.");
                editor.message("its lines have changed here");
                editor.approval("2.  wrong");
                editor.choose(FILE, "Discard all");
            },
            1,
        ),
        (
            |editor| {
                editor.command("emend.reject", json!(["Take the shorter one"]));
                editor.until("a run", |editor| editor.progress("end").len() == 2);
            },
            2,
        ),
    ];
    for (end, kept) in endings {
        let (project, mut editor) = contest("default");
        editor.append(FILE, "# ai: multiply\n");
        editor.command("emend.status", json!([]));
        editor.message("main, mode");
        let actions = editor.actions(FILE, 3);
        editor.pick(&actions, "Arena: Run ai: multiply");
        editor.approval("3.  wrong");
        end(&mut editor);
        editor.until("a word on each", |editor| {
            editor.messages().iter().filter(|message| message.contains("is kept in")).count() >= kept
        });
        poll(|| format!("{kept} trees"), || project.git("branch").lines().count() == kept + 1);
        assert_lacks(editor.text(FILE), "w * h");
    }
}

#[test]
fn what_cannot_work_is_refused_before_any_model_is_asked() {
    for (mode, arguments, refusal) in [
        ("default", json!([]), "emend.arena takes"),
        ("default", json!(["--models a,b"]), "emend.arena takes"),
        ("default", json!(["--modles a,b go"]), "no option --modles"),
        (
            "default",
            json!([{ "prompt": "go", "models": ["a", "b", "c", "d", "e", "f"] }]),
            "at most 5 models",
        ),
        ("plan", json!(["go"]), "plan mode"),
    ] {
        let (project, mut editor) = contest(mode);
        project.model.allow_unplayed_replies();
        editor.command("emend.arena", arguments);
        editor.message(refusal);
        assert_eq!((project.model.request_count(), project.worktrees().len()), (0, 0));
    }
    let (_project, mut editor) = desk(Profile::Helix, "default", Vec::new());
    editor.prompt("/arena go");
    editor.message("Name the arena's models");
    editor.prompt("/arena --models=a,b go");
    editor.message("needs a git repository");
}

#[test]
fn the_rules_bind_the_check() {
    let (project, mut editor) = contest("yolo");
    project.model.allow_unplayed_replies();
    project.write(
        CONFIG,
        format!(
            "permissions.deny = ['Bash(touch *)']\n{}[arena]\nmodels = ['right']\ncheck = 'touch ~/ran'",
            project.read(CONFIG)
        ),
    );
    editor.command("emend.arena", json!(["go"]));
    assert_has(editor.approval("Choose a result"), "finished  not run");
    assert!(!project.has("../ran"));
}

#[test]
fn a_check_that_edits_is_named_and_a_tree_that_the_user_has_changed_stays() {
    let (project, mut editor) = contest("default");
    editor.command(
        "emend.arena",
        json!([{ "prompt": "go", "models": "right,wrong", "check": "echo >> notes.txt" }]),
    );
    assert_eq!(editor.approval("Choose a result").matches("The check changed files").count(), 1);
    let trees = project.worktrees();
    for tree in &trees {
        std::fs::write(tree.join("mine.txt"), "x").unwrap();
    }
    editor.choose(FILE, "Apply 1.");
    editor.approval("1.  wrong");
    editor.choose(FILE, "Discard all");
    editor.until("a word on each", |editor| {
        editor.messages().iter().filter(|message| message.contains("in the meantime")).count() == 2
    });
    assert_eq!((editor.text(FILE), project.worktrees()), (FIXED, trees));
}
