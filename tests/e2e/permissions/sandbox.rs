//! Commands in real bubblewrap. The other sandboxes are not there to be run.
#![cfg(target_os = "linux")]

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

fn confined(settings: &str, commands: &[&str]) -> Project {
    let script = vec![calls(commands.iter().map(|command| shell(command)))];
    Project::new(script).with(CONFIG, format!("sandbox.kind = 'bubblewrap'\n{settings}"))
}

fn succeeded(project: &Project) -> Vec<bool> {
    project.results().iter().map(|result| result.starts_with("Exit code: 0")).collect()
}

#[test]
fn writes_stay_in_the_project_and_a_temporary_folder() {
    let escape = "mount -o remount,rw,bind ~; touch ../outside";
    let commands = [
        "touch inside $TMPDIR/a ../cache/a",
        "touch ../outside",
        escape,
        "touch .git/config",
        "mv .git other",
    ];
    let project = confined("sandbox.writable = ['~/cache']", &commands).with("../cache/keep", "");
    assert_eq!(succeeded(&project), [true, false, false, false, false]);
    assert_eq!(
        ["inside", "../cache/a", "../outside", "../a", ".git/config"].map(|name| project.has(name)),
        [true, true, false, false, false]
    );
    assert_has(&project.model.results()[1], "It ran in the user's sandbox");
}

#[test]
fn the_network_is_off_unless_it_is_allowed() {
    for is_allowed in [false, true] {
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        server.set_nonblocking(true).unwrap();
        let connect = format!("echo > /dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
        assert_eq!(
            succeeded(&confined(&format!("sandbox.network = {is_allowed}"), &[&connect])),
            [is_allowed]
        );
        assert_eq!(server.accept().is_ok(), is_allowed);
    }
}

#[test]
fn credentials_and_denied_files_are_hidden_even_from_a_script() {
    let settings = "sandbox.hidden = ['~/mine']\npermissions.deny = ['Read(*.db)', 'Edit(/fixed)']";
    let secrets = ["../.ssh/id_rsa", "../.netrc", "../.config/gh/hosts.yml", "../mine/a", "data/a.db"];
    let project = confined(settings, &["bash look.sh"])
        .with_variable("GITHUB_TOKEN", "hunter2")
        .with("../plain", "visible");
    let project = project
        .with("fixed", "")
        .with("look.sh", format!("cat {} ../plain; env; echo x > fixed", secrets.join(" ")));
    for name in &secrets {
        project.write(name, "hunter2");
    }
    let result = project.results().remove(0);
    assert_lacks(&result, "hunter2");
    assert_has(&result, "visible");
    assert_eq!(project.read("fixed"), "");
}

#[test]
fn a_timeout_ends_what_runs_inside() {
    let hold = call(
        "run_shell_command",
        json!({ "command": "setsid flock lock sleep 600 & touch started; wait", "timeout": 1500 }),
    );
    let project = Project::new(vec![hold]).with(CONFIG, "sandbox = true").with("lock", "");
    assert_has(&project.results()[0], "Timed out");
    let lock = std::fs::File::open(project.root.join("lock")).unwrap();
    poll(|| "the lock to be released".to_owned(), || lock.try_lock().is_ok());
    assert!(project.has("started"));
}

#[test]
fn a_missing_or_unknown_sandbox_refuses_and_nothing_runs_bare() {
    for (kind, expected) in [
        ("bubblewrap", "needs bwrap"),
        ("seatbelt", "needs sandbox-exec"),
        ("podman", "needs podman"),
        ("bublewrap", "could not be read"),
    ] {
        let project = Project::new(vec![shell("echo > ran")])
            .with(CONFIG, format!("sandbox = '{kind}'"))
            .with("../bin/keep", "");
        std::os::unix::fs::symlink(which::which("bash").unwrap(), project.home.join("bin/bash")).unwrap();
        let path = project.home.join("bin").display().to_string();
        let project = project.with_variable("PATH", &path);
        assert_has(&project.results()[0], expected);
        assert!(!project.has("ran"));
    }
}

#[test]
fn a_container_is_asked_for_with_its_limits_and_removed_afterwards() {
    let settings = json!({ "tools": { "sandbox": "docker", "sandboxImage": "an:image" } });
    let project = Project::new(vec![shell("echo 'a b' > ran")]).with(QWEN, settings.to_string());
    project.write("../bin/docker", "#!/bin/sh\nprintf '[%s]' \"$@\" > ~/$1.new; mv ~/$1.new ~/$1");
    std::fs::set_permissions(project.home.join("bin/docker"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}/bin:/usr/bin:/bin", project.home.display());
    let project = project.with_variable("PATH", &path);
    project.results();
    let asked = project.read("../run");
    let root = project.root.display();
    assert_has(&asked, &format!("[--network][none][--mount][type=bind,\"source={root}\",\"target={root}\"]"));
    assert!(asked.ends_with("[an:image][bash][-c][--][echo 'a b' > ran]") && !project.has("ran"), "{asked}");
    poll(|| "the container to be removed".to_owned(), || project.has("../rm"));
    assert_has(asked, project.read("../rm").strip_prefix("[rm][--force]").unwrap());
}

#[test]
fn a_working_dir_adds_nothing_to_it_and_a_worktree_takes_the_projects_place() {
    let project = Project::new(vec![
        agent("AWAY", json!({ "working_dir": "../other" })),
        agent("APART", json!({ "isolation": "worktree" })),
    ])
    .with(CONFIG, "sandbox.kind = 'bubblewrap'")
    .with("../other/a", "")
    .committed();
    project.model.cast("AWAY", [shell("touch new")]);
    project.model.cast(
        "APART",
        [
            shell("echo x > made && git status --short"),
            shell("echo > .git"),
            shell("sh -c 'cd ~/proj*; : > new'"),
        ],
    );
    project.results();
    assert_each_has(&project.model.results_of("AWAY"), &["Exit code: 1"]);
    assert_each_has(&project.model.results_of("APART"), &["?? made", "Read-only", "Exit code"]);
    assert_eq!(["../other/new", "made", "new"].map(|name| project.has(name)), [false, true, false]);
}

#[test]
fn no_command_runs_if_the_sandbox_cannot_guard_every_denied_file() {
    let project = confined("permissions.deny = ['Read(**/*.vault)']", &["touch ran"]);
    for number in 0..501 {
        project.write(&format!("{number}.vault"), "");
    }
    assert_each_has(&project.results(), &["only 500 files and folders, and Read(**/*.vault) covers more"]);
    assert!(!project.has("ran"));
}

#[test]
fn a_denied_folder_counts_once_and_a_denied_tool_guards_no_file() {
    for rules in ["'Edit(vendor)'", "'Edit(**/vendor/**)'", "'write_file', 'Edit(0.js)'"] {
        let project = confined(&format!("permissions.deny = [{rules}]"), &["bash go.sh"])
            .with("go.sh", "echo x > app/vendor/deep/0.js; echo x > app/own.js");
        for number in 0..501 {
            project.write(&format!("app/vendor/deep/{number}.js"), "");
        }
        assert_eq!(succeeded(&project), [true], "{rules}");
        assert_eq!([project.read("app/vendor/deep/0.js"), project.read("app/own.js")], ["", "x\n"]);
    }
}

#[test]
fn the_projects_secrets_are_hidden_unless_a_rule_names_them() {
    let project = confined("permissions.allow = ['Read(.env.test)']", &["bash look.sh"])
        .with("look.sh", "cat .env app/deep/.env~ ignored .env.test ca.pem")
        .with(".qwenignore", "ignored")
        .with(".env.test", "allowed\n")
        .with("ca.pem", "-----BEGIN CERTIFICATE-----\n");
    for name in &[".env", "app/deep/.env~", "ignored"] {
        project.write(name, "hunter2");
    }
    let result = project.results().remove(0);
    assert_lacks(&result, "hunter2");
    assert_has(&result, "allowed\n-----BEGIN CERTIFICATE");
}

#[test]
fn git_works_although_a_tracked_file_is_hidden() {
    let project = confined("", &["bash look.sh"])
        .with("look.sh", "set -e; cat .npmrc; git status --short; git diff")
        .with(".env.test", "hunter2\n")
        .with(".npmrc", "fund=false\n")
        .with("a", "one\n")
        .committed();
    project.write("a", "two\n");
    let result = project.results().remove(0);
    assert_has(&result, "fund=false\n M a\ndiff");
    assert_has(&result, "+two");
    assert_lacks(&result, "hunter2");
}
