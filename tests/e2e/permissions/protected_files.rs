//! In `auto-edit`, a file that would later run by itself is not written unasked.

use crate::support::*;

/// Writes a new line to each file, and expects only the last to be written.
#[track_caller]
fn assert_only_the_last_is_written(project: &Project, names: &[&str]) {
    let change =
        |name: &&str| if project.has(name) { edit(name, "true", "changed") } else { write(name, "changed") };
    let results = project.results_in("auto-edit", names.iter().map(change));
    let asked: Vec<&str> =
        names.iter().zip(&results).filter(|(_, result)| result.contains(ASKED)).map(|pair| *pair.0).collect();
    assert_eq!(asked, names[..names.len() - 1], "{results:#?}");
    assert_has(project.read(names[names.len() - 1]), "changed");
}

#[test]
fn git_hooks_and_what_they_and_the_configuration_call() {
    let project =
        Project::new(Vec::new()).with("tools/lint.sh", "true").with("tools/other.sh", "true").committed();
    project.write_program("hooks/pre-commit", "true\nbash tools/lint.sh tools/other.sh");
    project.sh("git config core.hooksPath hooks; git config include.path ../shared.conf
         git config merge.x.driver 'tools/merge %A'");
    let names = ["hooks/pre-commit", "hooks/post-merge", "tools/lint.sh", "shared.conf", "tools/merge"];
    assert_only_the_last_is_written(
        &project,
        &[&names[..], &[".pre-commit-config.yaml", "tools/other.sh"]].concat(),
    );
}

#[test]
fn a_hook_that_is_a_link_into_the_project() {
    let project = Project::new(Vec::new()).with("check", "true").committed();
    project.sh("ln -s ../../check .git/hooks/pre-push");
    assert_only_the_last_is_written(&project, &["check", "notes"]);
}

#[test]
fn the_scripts_of_emends_hooks_and_servers() {
    let config = "mcpServers.s = { command = 'python3', args = ['server.py'] }\n\
                  [[hooks.Stop]]\nhooks = [{ type = 'command', command = 'sh \"$EMEND_PROJECT_DIR/check.sh\" log' }]";
    let project =
        Project::new(Vec::new()).with(CONFIG, config).with("check.sh", "true; ./next").with("log", "true");
    assert_only_the_last_is_written(&project, &["check.sh", "next", "server.py", ".qwenignore", "log"]);
}

#[test]
fn what_the_shell_runs_when_the_project_is_the_home_folder() {
    let mut project = Project::new(Vec::new()).with("../.bashrc", "true; . ~/aliases.sh");
    project.root.clone_from(&project.home);
    let path = format!("{}/bin:{}", project.home.display(), std::env::var("PATH").unwrap());
    let project = project.with_variable("PATH", &path);
    let names = [".bashrc", ".zshenv", ".config/autostart/a.desktop", "aliases.sh", "bin/ls", "notes.md"];
    assert_only_the_last_is_written(&project, &names);
}

#[test]
fn a_dotfile_that_is_a_link_into_the_project() {
    let project = Project::new(Vec::new()).with("zshrc", "true");
    project.sh("ln -s project/zshrc ../.zshrc");
    assert_only_the_last_is_written(&project, &["zshrc", "README.md"]);
}

#[test]
fn a_branch_or_a_schedule_needs_approval() {
    let project = Project::new(Vec::new()).committed();
    let script = [
        call("enter_worktree", json!({ "name": "w" })),
        agent("job", json!({ "isolation": "worktree" })),
        call("cron_create", json!({ "cron": "0 0 * * *", "prompt": "again" })),
        call("cron_delete", json!({ "id": "stored" })),
    ];
    assert_each_has(&project.results_in("default", script), &[ASKED; 4]);
    assert_eq!(project.git("branch").lines().count(), 1);
}

#[test]
fn what_a_hook_manager_calls_and_what_a_virtualenv_runs() {
    let project = Project::new(Vec::new())
        .with(".husky/pre-commit", "sh tools/a.sh")
        .with(".pre-commit-config.yaml", "repos:\n  - hooks:\n      - entry: tools/b.sh\n")
        .committed();
    let names = [
        "tools/a.sh",
        "tools/b.sh",
        "lefthook.toml",
        "mise.local.toml",
        "v/site-packages/a.pth",
        "v/bin/activate",
        "mise.md",
    ];
    assert_only_the_last_is_written(&project, &names);
}
