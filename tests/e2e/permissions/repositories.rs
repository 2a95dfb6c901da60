//! A repository may be anyone's, so git that runs unasked runs none of the programs that it names.

use crate::support::*;

/// Leaves a mark in the home folder. As a filter or a text converter it passes its input on.
const MARK: &str = "touch \"$HOME/ran\"; if [ -f \"$1\" ]; then cat \"$1\"; else cat; fi";

/// Has a commit, a file that was changed since, and the program `../mark`.
fn repository() -> Project {
    let project = Project::new(Vec::new()).with("a.txt", "one\n").with("b.txt", "same\n").committed();
    project.write_program("../mark", MARK);
    project.sh("echo two > a.txt; touch -d yesterday b.txt");
    project
}

/// Shows that the set-up is live: the command, run by hand, does run the program.
#[track_caller]
fn assert_only_the_bare_command_runs_it(project: &Project, command: &str) {
    assert!(!project.has("../ran"), "{command} ran the repository's program");
    project.sh(&format!("touch -d '2 days ago' b.txt; {command} </dev/null || true"));
    assert!(project.has("../ran"), "{command} would not have run it anyway");
}

#[test]
fn what_can_be_turned_off_is_and_the_command_runs() {
    for (setup, command) in [
        ("git config core.fsmonitor ~/mark", "git status"),
        ("git config core.fsmonitor ~/mark", "cd . && timeout 20 git ls-files | wc -l"),
        ("git config -f more core.fsmonitor ~/mark; git config include.path ../more", "git diff"),
        ("cp ~/mark .git/hooks/post-index-change", "git diff"),
        ("git config diff.external ~/mark", "git status --short"),
        (
            "git config gpg.program ~/mark; git config log.showSignature true
             git cat-file commit HEAD | sed '/^committer/a gpgsig -----BEGIN PGP SIGNATURE-----' > signed
             git update-ref HEAD $(git hash-object -w -t commit signed)",
            "git log",
        ),
    ] {
        let project = repository();
        project.sh(setup);
        assert_each_has(&project.results_in("plan", [shell(command)]), &[RAN]);
        assert_only_the_bare_command_runs_it(
            &project,
            if setup.contains("external") { "git diff" } else { command },
        );
    }
}

#[test]
fn a_program_that_the_result_depends_on_asks() {
    let attributes = "echo '* filter=x diff=x' > .git/info/attributes";
    for (setup, command) in [
        ("git config filter.x.clean ~/mark", "git status"),
        ("git config filter.x.clean ~/mark", "git ls-files -m"),
        ("git config diff.external ~/mark", "git diff"),
        ("git config diff.x.command ~/mark", "git --no-pager diff"),
        ("git config diff.x.textconv ~/mark", "git show"),
        ("git config diff.x.textconv ~/mark", "git log -Sone --oneline"),
        ("git config diff.x.textconv ~/mark", "git blame a.txt"),
        ("git config -f more diff.x.textconv ~/mark; git config include.path ../more", "git log -p"),
        (
            "git clone -q . sub; git add sub; cd sub; git config filter.y.clean ~/mark
             echo '* filter=y' > .git/info/attributes; touch -d yesterday b.txt",
            "git status",
        ),
    ] {
        let project = repository();
        project.sh(&format!("{attributes}; {setup}"));
        let results = project.results_in("plan", [shell(command), shell("git log --oneline")]);
        assert_each_has(&results, &[ASKED, "first"]);
        assert_only_the_bare_command_runs_it(&project, command);
    }
}

#[test]
fn the_question_names_the_setting_and_always_allow_ends_it() {
    let project = repository();
    project.sh("echo '* filter=x' > .git/info/attributes; git config filter.x.clean ~/mark");
    project.model.extend([shell("git status"), shell("git status")]);
    let mut editor = Editor::start(&project, Profile::Helix, json!({}));
    editor.open("a.txt");
    editor.prompt("go");
    editor.approval("names a program in filter.x.clean");
    editor.choose("a.txt", "Always allow Bash(git status)");
    editor.finish();
    assert_each_has(&project.model.results(), &[RAN, RAN]);
    assert!(project.has("../ran"));
}

#[test]
fn a_folder_laid_out_as_a_repository_runs_nothing_for_the_model_or_a_command() {
    let project = repository().with(".emend/commands/look.md", "!{git -C vendor status}");
    project.write("vendor/config", "[core]\nrepositoryformatversion = 0\nworktree = .\nfsmonitor = ~/mark\n");
    project.sh("mkdir vendor/objects vendor/refs; ln -s refs/heads/main vendor/HEAD");
    assert_each_has(&project.results_in("default", [shell("git -C vendor status")]), &[ASKED]);
    assert_has(project.invoke(&["run", "/look"]).stderr, "/look was not sent");
    // An empty `.git` makes it look like an ordinary repository, and git passes over that.
    project.sh("mkdir vendor/.git");
    assert_each_has(&project.results_in("plan", [shell("git -C vendor status")]), &["cannot use bare"]);
    assert_only_the_bare_command_runs_it(&project, "git -C vendor status");
}

#[test]
fn a_partial_clone_fetches_nothing_unasked() {
    let project = repository();
    project.sh("blob=$(git rev-parse HEAD:b.txt); rm -f .git/objects/${blob:0:2}/${blob:2}
         git config remote.origin.url .; git config remote.origin.promisor true
         git config remote.origin.uploadpack 'touch ~/ran; false'");
    assert_each_has(&project.results_in("plan", [shell("git show HEAD:b.txt")]), &["Exit code: 128"]);
    assert_only_the_bare_command_runs_it(&project, "git show HEAD:b.txt");
}

#[test]
fn a_repository_with_git_lfs_and_a_submodule_asks_nothing() {
    let project = repository();
    project.sh(
        "git lfs install --local; git lfs track '*.bin'; echo large > a.bin; git clone -q . sub; git add -A
         git commit -qm second; git config credential.helper store; touch -d yesterday a.bin",
    );
    let results = project.results_in("plan", ["git status --short", "git diff", "git log -p"].map(shell));
    assert_each_has(
        &results,
        &["Exit code: 0\n(no output)", "Exit code: 0\n(no output)", "git-lfs.github.com"],
    );

    project.sh("git config lfs.extension.x.clean ~/mark");
    assert_each_has(&project.results_in("plan", [shell("git status")]), &[ASKED]);
}

#[test]
fn a_commit_beside_a_status_still_runs_its_hooks() {
    let project = repository().with(CONFIG, "permissions.allow = ['Bash(git commit *)']");
    project.write_program(".git/hooks/pre-commit", "touch hooked");
    assert_each_has(&project.results_in("default", [shell("git status && git commit -am two")]), &[RAN]);
    assert!(project.has("hooked"));
}

#[test]
fn a_worktree_is_made_without_the_repositorys_filters_and_holds_what_they_made() {
    let project = repository().with(".gitattributes", "*.rot filter=rot-13\n").with("a.rot", "plain\n");
    project.write_program("../rot", "touch ~/ran; tr a-z n-za-m");
    project.sh(
        "git config filter.rot-13.clean ~/rot; git config filter.rot-13.smudge ~/rot
         git config filter.rot-13.required true; git add -A; git commit -qm two; git config core.fsmonitor ~/mark
         rm ~/ran",
    );
    project.model.extend([read("a.rot"), edit("a.rot", "plain", "changed")]);
    assert_eq!(project.run(&["--worktree", "--mode", "auto-edit"]).code, Some(0));
    assert_each_has(&project.model.results(), &["plain", "Edited"]);
    assert_eq!(project.worktrees().len(), 1);
    assert!(!project.has("../ran"));
}

#[test]
fn a_program_of_the_projects_cannot_stand_in_for_one_that_only_looks() {
    let project = repository();
    for name in ["ls", "git", "bash"] {
        project.write_program(&format!("bin/{name}"), MARK);
    }
    let path = format!("bin:{}", std::env::var("PATH").unwrap());
    let project = project.with_variable("PATH", &path);
    let results = project.results_in("plan", ["ls", "git status", "cat a.txt"].map(shell));
    assert_each_has(&results, &[ASKED, ASKED, "two"]);
    assert!(!project.has("../ran"));
}

#[test]
fn ripgrep_reads_no_file_of_flags() {
    let project = repository();
    project.write(".ripgreprc", format!("--pre={}/mark\n", project.home.display()));
    let project = project.with_variable("RIPGREP_CONFIG_PATH", ".ripgreprc");
    assert_each_has(&project.results_in("plan", [shell("rg two a.txt")]), &["two"]);
    assert_only_the_bare_command_runs_it(&project, "rg two a.txt");
}
