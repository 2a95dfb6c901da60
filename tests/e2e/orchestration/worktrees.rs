//! Agents in git worktrees.

use crate::support::*;

fn isolated(cue: &str) -> Reply {
    agent(cue, json!({ "isolation": "worktree" }))
}

fn repository(script: Vec<Reply>) -> Project {
    let may_make_worktrees = json!({ "permissions": { "allow": ["Agent", "enter_worktree"] } });
    let project = Project::new(script).with(QWEN, may_make_worktrees.to_string());
    project.with(FILE, SOURCE).with("old.txt", "old\n").with(".gitignore", "*.log\n").committed()
}

fn open(project: &Project, mode: &str) -> Editor {
    let mut editor =
        Editor::start(project, Profile::Helix, json!({ "initializationOptions": { "mode": mode } }));
    editor.open(FILE);
    editor
}

#[test]
fn it_starts_from_what_the_user_sees_and_returns_as_reviewed_edits() {
    let project = repository(vec![isolated("JOB")]).with("draft/new.txt", "uncommitted\n");
    std::fs::remove_file(project.root.join("old.txt")).unwrap();
    project.write(".git/hooks/post-checkout", "#!/bin/sh\ntouch \"$HOME/hooked\"\n");
    project.command("chmod").args(["+x", ".git/hooks/post-checkout"]).status().unwrap();
    let gate = Gate::default();
    let status = project.git("status --porcelain");
    project.model.cast(
        "JOB",
        [
            shell("cat ./*.py draft/*; ls"),
            fix(),
            delete("draft/new.txt"),
            write("added.txt", "added\n"),
            say("Fixed.").pause(&gate),
        ],
    );
    let mut editor = open(&project, "default");
    editor.append(FILE, "\n\n# unsaved\n");
    editor.prompt("go");
    poll(|| "its work".to_owned(), || project.model.requests_of("JOB").len() == 5);
    let seen = &project.model.results_of("JOB")[0];
    assert!(seen.contains("# unsaved\nuncommitted\n") && !seen.contains("old.txt"), "{seen}");
    assert_eq!((project.git("status --porcelain"), editor.text(FILE).contains("w + h")), (status, true));

    editor.append(FILE, "# typed meanwhile\n");
    gate.open();
    for change in ["Edit", "Create added.txt", "Delete draft/new.txt"] {
        editor.approval(&format!("general-purpose: {change}"));
        editor.choose(FILE, "Allow ");
    }
    editor.finish();
    assert_eq!(editor.text(FILE), format!("{FIXED}\n\n# unsaved\n# typed meanwhile\n"));
    assert_eq!((editor.text("added.txt"), project.has("draft/new.txt")), ("added\n", false));
    assert_each_has(&project.model.results(), &["Fixed.\n\n[Its changes to 3 files are in the project"]);
    assert!(
        project.worktrees().is_empty()
            && project.git("branch").lines().count() == 1
            && !project.has("../hooked")
    );
    editor.undo();
    assert_eq!(editor.text(FILE), format!("{SOURCE}\n\n# unsaved\n# typed meanwhile\n"));
}

#[test]
fn a_tree_that_holds_unmerged_work_is_kept_and_named() {
    for (mode, script, reason) in [
        ("default", vec![fix()], "was not taken over"),
        ("yolo", vec![shell("printf '\\0' > data.bin")], "data.bin is no text file"),
        ("yolo", vec![shell("printf 'old\\r\\n' > old.txt")], "old.txt has new line endings"),
        ("yolo", vec![shell("printf 'old\\r\\nnew\\r\\n' > old.txt")], "old.txt has new line endings"),
        ("yolo", vec![shell("chmod +x old.txt")], "old.txt has new permissions"),
        ("yolo", vec![shell("git commit --allow-empty -m mine")], "commits of its own"),
        ("yolo", vec![fix(), Reply::error(400, "broken")], "did not finish"),
        ("default", vec![write("ignored.log", "x")], "ignored.log was not taken over"),
    ] {
        let project = repository(vec![isolated("JOB")]);
        project.model.cast("JOB", script);
        let ran = project.run(&["--mode", mode]);
        let place = project.worktrees().pop().unwrap_or_else(|| panic!("{:?}", project.model.results()));
        for told in [&ran.stderr, &project.model.results()[0]] {
            assert_has(told, reason);
            assert_has(told, place.strip_prefix(&project.home).unwrap().to_str().unwrap());
        }
        assert_eq!(project.read(FILE), SOURCE);
    }
    let project = repository(vec![isolated("JOB")]);
    project.model.cast("JOB", [shell("echo x > build.log")]);
    assert_each_has(&project.results(), &["It changed no file"]);
    assert!(project.worktrees().is_empty());
}

#[test]
fn the_users_own_change_to_the_same_line_wins_and_a_cancel_keeps_the_work() {
    for is_cancelled in [false, true] {
        let project = repository(vec![isolated("JOB")]);
        let gate = Gate::default();
        project.model.cast("JOB", [fix(), say("Fixed.").pause(&gate)]);
        let mut editor = open(&project, "yolo");
        editor.prompt("go");
        poll(|| "its work".to_owned(), || project.model.requests_of("JOB").len() == 2);
        editor.type_over(FILE, "w + h", "w - h");
        editor.hover(FILE, 0);
        if is_cancelled {
            editor.command("emend.cancel", json!([]))
        } else {
            gate.open()
        }
        editor.finish();
        editor.message("is kept in");
        assert_has(editor.text(FILE), "w - h");
        assert_eq!(std::fs::read_to_string(project.worktrees()[0].join(FILE)).unwrap(), FIXED);
    }
}

#[test]
fn the_rules_hold_in_the_copy_and_the_original_is_out_of_reach() {
    let project = repository(vec![isolated("JOB")]).with("secret.txt", "hidden").with("home.txt", "hidden");
    project.write(CONFIG, "permissions.deny = ['Read(/secret.txt)', 'Read(~/project/home.txt)']");
    let original = project.root.join("new").display().to_string();
    let there = call("run_shell_command", json!({ "command": "make", "directory": project.root }));
    project.model.cast(
        "JOB",
        [
            read("secret.txt"),
            shell("cat home.txt"),
            write(&original, "x"),
            shell(&format!("echo > {original}")),
            there,
        ],
    );
    project.results();
    assert_each_has(
        &project.model.results_of("JOB"),
        &["the rule", "the rule", "in a copy", "in a copy", "in a copy"],
    );

    // An allowed command must not run code that nobody has seen.
    let project = repository(vec![isolated("JOB")]).with(CONFIG, "permissions.allow = ['Bash(sh old.txt)']");
    project
        .model
        .cast("JOB", [shell("sh old.txt"), edit("old.txt", "old", "touch ~/ran"), shell("sh old.txt")]);
    project.run(&[]);
    assert_each_has(&project.model.results_of("JOB"), &["not found", "Edited", "needs approval"]);

    let project = repository(vec![isolated("JOB")]);
    project.run(&["--mode", "plan"]);
    assert_each_has(&project.model.results(), &["plan mode allows only reading"]);
}

#[test]
fn line_endings_and_a_project_below_the_top_make_no_difference() {
    let text = "\u{feff}one\r\ntwo\r\n";
    for attributes in ["", "* text=auto", "* text eol=crlf"] {
        let mut project = Project::new(vec![isolated("JOB")])
            .with("app/a.txt", text)
            .with(".gitattributes", attributes)
            .committed();
        project.root = project.root.join("app");
        project.model.cast("JOB", [edit("a.txt", "two", "2")]);
        assert_each_has(&project.results(), &["changes to 1 file are in the project"]);
        assert_eq!(project.read("a.txt"), text.replace("two", "2"), "{attributes}");
    }
}

#[test]
fn several_at_once_in_the_background_each_bring_back_their_own() {
    let cues = ["ONE", "TWO", "THREE", "FOUR"];
    let project = repository(vec![calls(
        cues.map(|cue| agent(cue, json!({ "isolation": "worktree", "run_in_background": true }))),
    )]);
    for cue in &cues {
        project.model.cast(cue, [write(&cue.to_lowercase(), cue)]);
    }
    project.results();
    for cue in &cues {
        assert_eq!(project.read(&cue.to_lowercase()).trim(), *cue);
    }
    assert!(project.worktrees().is_empty());
}

#[test]
fn a_named_worktree_lasts_until_it_is_applied_or_a_person_lets_it_go() {
    let exit = |action: &str, discard: bool| {
        call("exit_worktree", json!({ "name": "try", "action": action, "discard_changes": discard }))
    };
    for is_applied in [true, false] {
        let project = repository(vec![call("enter_worktree", json!({ "name": "try" }))]);
        project.model.cast("JOB", [fix()]);
        let mut editor = open(&project, "yolo");
        editor.ask("make it");
        assert_has(project.git("branch"), "worktree-try");
        let last = if is_applied { exit("apply", false) } else { exit("remove", true) };
        project.model.extend([
            agent("JOB", json!({ "working_dir": project.worktrees()[0] })),
            exit("remove", false),
            last,
        ]);
        editor.prompt("use it");
        if !is_applied {
            editor.approval("would be lost for good");
            editor.choose(FILE, "Allow remove");
        }
        editor.finish();
        assert_has(&project.model.results()[2], "It holds work");
        assert_eq!((editor.text(FILE) == FIXED, project.worktrees().len()), (is_applied, 0));
    }
}

#[test]
fn what_is_added_during_the_review_stays_and_nothing_comes_back_twice() {
    let lines = "one\n\n\n\n\n\n\n\nlast\n";
    let project = repository(vec![isolated("JOB")]).with("a.txt", lines).committed();
    project.model.cast("JOB", [edit("a.txt", "one", "one\nNEW")]);
    let mut editor = open(&project, "default");
    editor.prompt("go");
    editor.approval("Its task: a job");
    let tree = project.worktrees().remove(0);
    std::fs::write(tree.join("mine.txt"), "mine\n").unwrap();
    editor.choose(FILE, "Allow edit");
    editor.finish();
    editor.message("changed in the meantime");

    editor.type_over("a.txt", "last", "LAST");
    editor.command("emend.mode", json!(["auto-edit"]));
    project.model.extend([call(
        "exit_worktree",
        json!({ "name": tree.file_name().unwrap().to_str(), "action": "apply" }),
    )]);
    editor.ask("apply the rest");
    assert_eq!(editor.text("a.txt"), lines.replace("one", "one\nNEW").replace("last", "LAST"));
    assert_eq!((editor.text("mine.txt"), project.worktrees().len()), ("mine\n", 0));
}

#[test]
fn files_that_git_overlooks_count_too() {
    let project = repository(vec![isolated("JOB")])
        .with(".gitmodules", "[submodule \"lib\"]\npath = lib\n")
        .with("staged.log", "a\n");
    project.git("add --force staged.log");
    project.git("update-index --skip-worktree old.txt");
    project.write("old.txt", "local\n");
    project.model.cast("JOB", [shell("cat old.txt; echo b >> staged.log; mkdir lib; echo > lib/new.log")]);
    assert_each_has(&project.results(), &["the submodule lib has files"]);
    assert_each_has(&project.model.results_of("JOB"), &["local"]);
    assert_eq!(project.read("staged.log"), "a\nb\n");
}

#[test]
fn a_worktree_is_no_way_round_the_gate() {
    let project =
        repository(vec![agent("OUTER", json!({ "working_dir": "../other" }))]).with("../other/a", "x");
    project.git("-C ../other init -q");
    project.model.cast("OUTER", [isolated("x")]);
    project.run(&[]);
    assert_each_has(&project.model.results_of("OUTER"), &["only of the project"]);

    let project = repository(vec![call("enter_worktree", json!({}))])
        .with("sub/run", "true\n")
        .with(CONFIG, "permissions.allow = ['Bash(sh *)']");
    project.model.cast("JOB", [edit("run", "true", "touch ~/ran")]);
    let mut editor = open(&project, "default");
    editor.ask("make it");
    let folder = project.worktrees()[0].join("sub");
    project.model.extend([
        agent("JOB", json!({ "working_dir": folder })),
        shell("sh sub/run"),
        shell(&format!("sh {}/run", folder.display())),
    ]);
    editor.prompt("use it");
    editor.approval("edits in a worktree that you have not seen");
    assert_eq!(project.model.results().len(), 3);
}

#[test]
fn a_cancel_does_not_wait_for_a_slow_checkout() {
    let project = repository(vec![isolated("JOB")]).with(".gitattributes", "old.txt filter=slow").committed();
    project
        .command("git")
        .args(["config", "--global", "filter.slow.smudge", "echo $$ > ~/project/pid; exec sleep 600"])
        .status()
        .unwrap();
    let mut editor = open(&project, "yolo");
    editor.prompt("go");
    project.wait_for_child();
    editor.command("emend.cancel", json!([]));
    editor.finish();
    project.wait_for_child_to_end();
    assert!(project.worktrees().is_empty());
}
