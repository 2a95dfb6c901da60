//! Many rounds in which conversations in three modes overlap with predictions, undo, redo and kills. `SOAK_RUNS` and
//! `SOAK_SEED` change the defaults.

use fastrand::Rng;

use crate::support::*;

const END: &str = "# end";
const TYPED: &str = "typed.py";

fn start(project: &Project) -> Editor {
    let mut editor =
        Editor::start(project, Profile::Neovim, json!({ "initializationOptions": { "mode": "yolo" } }));
    editor.open(FILE);
    editor
}

fn begin(editor: &mut Editor, mode: &str, prompt: &str) {
    editor.perform("emend.new", json!([]));
    editor.perform("emend.mode", json!([mode]));
    editor.prompt(prompt);
}

/// Renames a word in two of its three places, and takes the offer for the third.
fn accept_a_prediction(editor: &mut Editor, round: u64) {
    let rows = |name: &str| format!("a = {name}(1)\nb = {name}(2)\nc = {name}(3)\n");
    let (old, new) = (format!("count_rows{round}"), format!("total{round}"));
    editor.open_with(TYPED, &rows(&old));
    editor.type_over(TYPED, &old, &new);
    editor.type_over(TYPED, &old, &new);
    editor.until("a hint", |editor| {
        editor.diagnostics(TYPED, "next-edit").iter().any(|hint| hint["range"]["start"]["line"] == 2)
    });
    editor.command("emend.nextEdit", json!([TYPED, 3]));
    editor.until("the next edit", |editor| editor.text(TYPED) == rows(&new));
}

#[test]
fn nothing_is_lost_doubled_or_run_unapproved() {
    let mut random = Rng::with_seed(number_from_environment("SOAK_SEED", 1));
    let project = Project::new(vec![]).with(FILE, format!("{END}\n")).with("log", "").with(TYPED, "");
    let mut editor = start(&project);
    let mut kept = String::new();
    // Each round has three runs.
    for round in 0..number_from_environment("SOAK_RUNS", 24).div_ceil(3) {
        let [asker, planner, worker] = ["ASKER", "PLANNER", "WORKER"].map(|role| format!("{role} {round}."));
        let (line, gate) = (format!("# {round}\n"), Gate::default());
        let forbidden = || shell("touch unapproved");
        project.model.cast(&asker, [forbidden()]);
        project.model.cast(&planner, [forbidden().pause(&gate)]);
        let append = shell(&format!("echo '# {round}' >> log"));
        project.model.cast(&worker, [append, edit(FILE, END, &format!("{line}{END}"))]);

        begin(&mut editor, "default", &asker);
        editor.approval("touch unapproved");
        begin(&mut editor, "plan", &planner);
        begin(&mut editor, "yolo", &worker);
        gate.open();
        accept_a_prediction(&mut editor, round);
        editor.finish();
        editor.finish();
        editor.save(FILE);
        editor.close(TYPED);

        let is_killed = random.u8(..4) == 0;
        if is_killed {
            editor.process.kill().and_then(|()| editor.process.wait()).unwrap();
            editor = start(&project);
        } else {
            editor.command("emend.reject", json!([]));
            editor.finish();
        }
        let mut is_kept = true;
        for _ in 0..if is_killed { 0 } else { random.u8(..4) } {
            if is_kept {
                editor.undo()
            } else {
                editor.redo()
            };
            editor.save(FILE);
            is_kept = !is_kept;
        }
        if is_kept {
            kept += &line;
        }
        assert_eq!(
            [editor.text(FILE), &project.read("log")],
            [&format!("{kept}{END}\n"), &kept],
            "round {round}"
        );
        assert!(!project.has("unapproved"), "round {round}");
        editor.forget();
    }
}
