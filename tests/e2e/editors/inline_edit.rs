//! `emend.edit`.

use crate::support::*;

const CODE: &str = "def f():\r\n    a = 1\r\n    return a\r\n";

fn start(profile: Profile, script: Vec<Reply>) -> (Project, Editor) {
    let project = Project::new(script).with("a.py", CODE).with(".env", "A=1\n");
    let mut editor = Editor::start(&project, profile, json!({}));
    editor.open("a.py");
    (project, editor)
}

fn edit_line(editor: &mut Editor, file: &str, line: u32, words: &str) {
    editor.command("emend.edit", json!([file, line, line, words]));
    editor.finish();
}

#[test]
fn one_request_gives_a_marked_proposal_that_can_be_refined_and_undone() {
    for profile in Profile::ALL {
        let (project, mut editor) =
            start(profile, vec![say("```py\na = 2\nb = 3\n```"), say("```\n    a = 4\n```")]);
        edit_line(&mut editor, "a.py", 2, "double it");
        assert_eq!(editor.text("a.py"), "def f():\r\n    a = 2\r\n    b = 3\r\n    return a\r\n");
        assert_eq!((project.model.request_count(), project.read("a.py")), (1, CODE.to_owned()));
        assert!(project.model.requests()[0]["tools"].is_null());
        editor.see_marks("a.py", &[1]);

        edit_line(&mut editor, "a.py", 3, "no b");
        assert_has(project.model.last_prompt(), "```\n    a = 2\n    b = 3\n```");
        assert_has(
            project.model.last_prompt(),
            "```\ndouble it\n```\n\nThey took the place of these:\n```\n    a = 1",
        );
        assert_eq!(editor.text("a.py"), CODE.replace('1', "4"));
        editor.undo();
        assert_has(editor.text("a.py"), "b = 3");
        editor.perform("emend.undo", json!(["anyway"]));
        assert_eq!(editor.text("a.py"), CODE);
        assert!(editor.sent("window/showDocument").is_empty());
    }
}

#[test]
fn it_goes_on_beside_a_run_and_keeps_what_is_typed_meanwhile() {
    let (run, answer) = (Gate::default(), Gate::default());
    let (project, mut editor) = start(
        Profile::Helix,
        vec![say("Slow").pause(&run), say("```\n    return -a\n").pause(&answer).and_say("```")],
    );
    editor.prompt("think");
    editor.serve_until(|| project.model.request_count() == 1);
    editor.command("emend.edit", json!(["a.py", 3, 3, "negate"]));
    editor.serve_until(|| project.model.request_count() == 2);
    editor.type_over("a.py", "def", "# mine\r\ndef");
    answer.open();
    editor.finish();
    assert_eq!(editor.text("a.py"), format!("# mine\r\n{}", CODE.replace("return a", "return -a")));
    run.open();
}

#[test]
fn nothing_changes_on_a_refusal_a_cut_answer_a_secret_file_or_in_plan_mode() {
    let script = vec![
        say("That needs another file.\n```sh\ntouch it\n```"),
        say("```\na = 2\n```").finish(Some("length")),
        say("```\na = 2\n```"),
    ];
    let (project, mut editor) = start(Profile::Helix, script);
    editor.open(".env");
    for (file, cause) in
        [(".env", "is not sent to a model"), ("a.py", "needs another file"), ("a.py", "cut off")]
    {
        edit_line(&mut editor, file, 1, "change");
        editor.message(cause);
    }
    editor.perform("emend.plan", json!([]));
    edit_line(&mut editor, "a.py", 2, "change");
    editor.message("Denied");
    assert_eq!((editor.text("a.py"), project.model.request_count()), (CODE, 3));
}
