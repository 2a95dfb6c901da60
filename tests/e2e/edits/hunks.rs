//! Allowing and rejecting the parts of an edit one by one.

use crate::support::*;

fn pending(profile: Profile) -> (Project, Editor) {
    let script = vec![edit("b.py", "a\n-\nb\n-\nc\n", "A\nA2\n-\nB\n-\nC\n")];
    let (project, mut editor) = desk(profile, "default", script);
    editor.open_with("b.py", "a\n-\nb\n-\nc\n");
    editor.prompt("go");
    editor.approval("(+4 -3)");
    (project, editor)
}

#[test]
fn the_hunk_at_the_cursor_is_on_offer_and_the_model_learns_each_answer() {
    for profile in Profile::ALL {
        let (project, mut editor) = pending(profile);
        editor.type_over("b.py", "", "# mine\n");
        assert_has(editor.hover("b.py", 3).unwrap(), "hunk 2 of 3");
        let actions = editor.actions("b.py", 3);
        editor.pick(&actions, "Reject hunk 2 of 3 (+1 -1) at line 4");
        editor.approval("(+3 -2)");
        editor.choose(FILE, "Allow hunk 1 of 2");
        editor.approval("(+1 -1)");
        assert_eq!(editor.text("b.py"), "# mine\nA\nA2\n-\nb\n-\nc\n");
        editor.choose(FILE, "Allow edit");
        editor.finish();

        assert_eq!(editor.text("b.py"), "# mine\nA\nA2\n-\nb\n-\nC\n");
        let result = &project.model.results()[0];
        let (rejected, allowed) = result.split_once("allowed this hunk").unwrap();
        assert_has(rejected, "-b\n+B\n");
        assert_has(allowed, "-a\n+A\n+A2\n");
        assert_has(allowed, "As for the other hunks: Edited b.py at line 7");
    }
}

#[test]
fn a_cancel_keeps_the_allowed_hunk_and_says_so() {
    let (project, mut editor) = pending(Profile::Helix);
    editor.command("emend.approve", json!(["hunk", 3]));
    editor.approval("(+3 -2)");
    editor.command("emend.cancel", json!([]));
    editor.finish();
    editor.ask("and?");
    assert_eq!(editor.text("b.py"), "a\n-\nb\n-\nC\n");
    assert_has(&project.model.results()[0], "it was applied");
}

#[test]
fn a_hunk_that_does_not_exist_decides_nothing() {
    let (_project, mut editor) = pending(Profile::Helix);
    for number in [json!(0), json!(4), json!("x")] {
        editor.command("emend.approve", json!(["hunk", number]));
        editor.message(&format!("no hunk {number}"));
    }
    assert!(editor.sent("workspace/applyEdit").is_empty() && !editor.approvals().is_empty());
}
