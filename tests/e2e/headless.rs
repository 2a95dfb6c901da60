//! `emend run`.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[test]
fn the_answer_goes_to_stdout_and_the_steps_to_stderr() {
    let project =
        Project::new(vec![calls([say("Looking."), read(FILE)]), fix(), shell("exit 2"), say("Fixed.")])
            .with(FILE, SOURCE);
    let ran = project.run(&["--mode", "yolo"]);
    assert_eq!((ran.code, &*ran.stdout, &*project.read(FILE)), (Some(0), "Fixed.\n", FIXED));
    assert_eq!(ran.stderr, "- Read [id] é.py\n- Edit [id] é.py (+1 -1)\n- Run exit 2: Exit code: 2\n");
}

#[test]
fn with_nobody_there_an_approval_is_denied_and_the_run_goes_on() {
    let project = Project::new(vec![fix(), say("I could not.")]).with(FILE, SOURCE);
    let ran = project.run(&[]);
    assert_eq!((ran.code, &*ran.stdout, &*project.read(FILE)), (Some(0), "I could not.\n", SOURCE));
    assert_has(&project.model.results()[0], "nobody is there");
}

#[test]
fn a_write_keeps_the_bom_the_permissions_and_the_symlink() {
    let project = Project::new(vec![edit("link", "a", "b")]).with("real", "\u{feff}a\r\n");
    std::fs::set_permissions(project.root.join("real"), PermissionsExt::from_mode(0o751)).unwrap();
    std::os::unix::fs::symlink("real", project.root.join("link")).unwrap();
    project.results();
    assert_eq!(project.read("real"), "\u{feff}b\r\n");
    assert_eq!(project.root.join("real").metadata().unwrap().permissions().mode() & 0o777, 0o751);
    assert!(project.root.join("link").is_symlink() && project.root.read_dir().unwrap().count() == 3);
}

#[test]
fn a_person_at_the_terminal_is_asked_and_ctrl_c_cancels() {
    let project = Project::new(vec![shell("touch no"), fix(), shell(STUBBORN)]).with(FILE, SOURCE);
    let terminal = Terminal::start(&project, &["emend", "run", "fix it"]);
    for (question, answer) in
        [("touch no\nAllow?", ""), ("return total\nAllow?", "y"), ("& wait\nAllow?", "Y")]
    {
        terminal.see(question);
        terminal.keys(&[answer, "Enter"]);
    }
    project.wait_for_child();
    terminal.keys(&["C-c"]);
    terminal.see("status 130");
    project.wait_for_child_to_end();
    assert!(project.read(FILE) == FIXED && !project.has("no"));
}
