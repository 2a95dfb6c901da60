//! Secrets, and files that a rule or an ignore file covers, do not reach the model or a log unasked.

use crate::support::*;

const SECRET: &str = "needle-hunter2";

fn grep(pattern: &str) -> Reply {
    call("grep_search", json!({ "pattern": pattern }))
}

#[test]
fn an_ignore_file_binds_as_a_deny_rule_does() {
    let project = Project::new(Vec::new())
        .with(".qwenignore", "\u{feff}# Ours\r\nPrivate/\r\n*.db\r\n!open.db\r\n")
        .with("app/.aiignore", "/list.txt")
        .with("open.db", "needle-open");
    for name in ["private/a", "app/a.db", "app/list.txt"] {
        project.write(name, SECRET);
    }
    project.model.extend([calls([
        read("private/a"),
        read("app/list.txt"),
        shell("cat app/a.db"),
        move_file("app/a.db", "a"),
        shell("grep -rh needle ."),
        grep("needle"),
        read("open.db"),
    ])]);
    project.invoke(&["run", "--mode", "yolo", "see @private/a and @app/list.txt"]);
    let denied = "Denied: the rule `";
    let expected =
        ["`Private/` in .qwenignore", "in app/.aiignore", denied, denied, "-open", "-open", "-open"];
    assert_each_has(&project.model.results(), &expected);
    assert_lacks(project.model.last_request(), SECRET);
}

#[test]
fn an_ignore_file_that_cannot_be_read_makes_reads_ask() {
    let project = Project::new(Vec::new()).with(".qwenignore", b"\xff\xfea\0\n\0").with("a", SECRET);
    assert_each_has(&project.results_in("yolo", [read("a")]), &[ASKED]);
}

#[test]
fn settings_and_histories_that_can_hold_keys_ask() {
    let mut project = Project::new(Vec::new()).with(CONFIG, "model.headers.X-Key = 'needle-hunter2'");
    project.root.clone_from(&project.home);
    project.write(".bash_history", SECRET);
    project
        .write("app/.mcp.json", json!({ "mcpServers": { "a": { "headers": { "A": SECRET } } } }).to_string());
    let names = [".config/emend/config.toml", ".bash_history", "app/.mcp.json"];
    assert_each_has(&project.results_in("default", names.map(read)), &[ASKED; 3]);
}

#[test]
fn a_token_in_a_remote_asks_and_a_plain_remote_does_not() {
    let project = Project::new(Vec::new()).committed();
    let script = || {
        let commands = ["git remote -v | rev", "git remote get-url origin", "cat .git/config"].map(shell);
        commands.into_iter().chain([read(".git/config"), shell("grep -r invalid ."), shell("git remote")])
    };
    project.git("remote add origin https://example.invalid/r.git");
    assert_each_has(&project.results_in("default", script()), &[RAN, RAN, RAN, "example.invalid", RAN, RAN]);
    project.git(&format!("remote set-url origin https://bot:{SECRET}@example.invalid/r.git"));
    let results = project.results_in("default", script());
    assert_each_has(&results, &[ASKED, ASKED, ASKED, ASKED, "Not searched", "origin"]);
    assert_lacks(project.model.last_request(), SECRET);
}

#[test]
fn git_shows_no_denied_file_under_another_name() {
    let project = Project::new(Vec::new())
        .with("private/key", SECRET)
        .with("a.txt", "one\n")
        .with("!a b", "one\n")
        .committed();
    let project = project.with(CONFIG, "permissions.deny = ['Read(private/**)']");
    let [plain, folder, key] = ["a.txt", "private", "private/key"]
        .map(|name| project.git(&format!("rev-parse HEAD:{name}")).trim().to_owned());
    project.write(&key, "A file that has the name of the hash\n");
    let range = format!("':!x-g{plain}..HEAD:private/key'");
    let commands = [
        format!("git diff {range}"),
        format!("git diff {range} -- {range}"),
        format!("git show {folder}:key"),
        format!("git show HEAD^{{tree}}:a.txt {folder}:key"),
        format!("git show {key} --"),
        "git diff ':!a b..:private/key'".to_owned(),
    ];
    let results = project.results_in("default", commands.map(|command| shell(&command)));
    assert_each_has(&results, &["Denied"; 6]);
    assert_lacks(project.model.last_request(), SECRET);
}

#[test]
fn git_asks_only_when_it_would_show_a_secrets_file() {
    let project = Project::new(Vec::new()).with("app/.env", SECRET).with("a.txt", "one\n").committed();
    project.sh("echo two > a.txt; git commit -qam 'Leave .env'; echo three > a.txt");
    let free = [
        "git diff",
        "git show",
        "git log -p -1 --oneline",
        "git diff --check",
        "git show -s --format=%H HEAD~",
        "git show --name-only --format= HEAD~",
        "git log --stat",
        "git show --stat --oneline HEAD~",
        "git grep three",
    ];
    assert_each_has(&project.results_in("default", free.map(shell)), &[RAN; 9]);

    let blob = project.git("rev-parse HEAD:app/.env");
    let tree = project.git("rev-parse HEAD:app");
    project.sh("git mv app/.env app/renamed");
    let showing = [
        "git diff HEAD",
        "git diff HEAD -- ':!a.txt'",
        "git -C app diff --cached --relative",
        "git status -v",
        "git show HEAD~",
        "git log -p --graph --format=%s",
        "git log -s -p",
        "git show HEAD:app/.env",
        "git blame HEAD -- app/.env",
        "git grep needle HEAD",
        &format!("git show {}", blob.trim()),
        &format!("git show --stat {}", blob.trim()),
        &format!("git grep needle {}", tree.trim()),
        "git log -sRwbp",
        &format!("git show :x-g{}", blob.trim()),
        &format!("git diff ':!x-g{}' a.txt", blob.trim()),
        &format!("git grep needle 4b825dc-g{}", tree.trim()),
    ];
    assert_each_has(&project.results_in("default", showing.map(shell)), &[ASKED; 17]);
    let others = project.results_in("default", [shell("git diff HEAD -- a.txt"), shell("git diff nothing")]);
    assert_each_has(&others, &["+three", "Exit code: 128"]);
}

#[test]
fn a_diff_is_denied_only_if_it_would_show_a_denied_file() {
    let project = Project::new(Vec::new()).with("private/a", "").with("a.txt", "").committed();
    project.write(CONFIG, "permissions.deny = ['Read(private/**)']");
    project.write("a.txt", "changed\n");
    assert_each_has(&project.results_in("default", [shell("git diff")]), &["+changed"]);
    project.write("private/a", SECRET);
    let results = project.results_in("yolo", ["git diff", "git diff a.txt"].map(shell));
    assert_each_has(&results, &["Denied: it would show private/a", "+changed"]);

    project.sh("git checkout -q private");
    project.write("private/new", SECRET);
    assert_each_has(&project.results_in("yolo", [shell("git add -A && git diff --cached")]), &["Denied"]);
}

#[test]
fn a_search_runs_and_passes_over_guarded_files() {
    let project = Project::new(Vec::new()).with(CONFIG, "permissions.deny = ['Read(/private/**)']");
    for name in [".venv/lib/certifi/cacert.pem", "it's [a] b.env", "private/a.txt", "--include=*"] {
        project.write(name, if name.starts_with('-') { "" } else { SECRET });
    }
    project.write("src/a.txt", "needle-open\n");
    project.write("src/private/b.txt", "needle-namesake\n");
    let searches = [
        "grep -r needle .",
        "grep -rh needle | sort",
        "grep -r --include='*' needle",
        "grep -r --include '*' -e needle -- .",
        "cd src && timeout 20 grep -rn needle ..",
        "rg -uu needle",
        "rg --hidden --iglob '*' -g '*' needle .",
    ];
    for result in project.results_in("default", searches.map(shell)) {
        assert_has(&result, "needle-open");
        assert_has(&result, "needs approval: .venv/lib/certifi/cacert.pem, it's [a] b.env]");
        assert_has(&result, "1 path that the user's rules deny");
        assert_has(&result, "same name: src/private.");
        assert_lacks(&result, SECRET);
    }
    let results = project.results_in("default", ["grep -r needle src", "grep -r needle -*  ."].map(shell));
    assert_each_has(&results, &["needle-namesake", "Denied"]);
}

#[test]
fn a_known_key_reaches_neither_the_model_nor_what_a_run_prints() {
    let file = format!("key = '{KEY}'\nsize = 1\n");
    for flags in [&[][..], &["-o", "json"], &["-o", "stream-json", "--include-partial-messages"]] {
        let (head, tail) = KEY.split_at(9);
        let script = vec![
            calls([
                read("settings.py"),
                shell("cat settings.py"),
                edit("settings.py", "size = 1", "size = 2"),
            ]),
            write("settings.py", "key = '[key]'\nsize = 3\n"),
            say(head).and_say(tail).and_say(" sk-"),
        ];
        let project = Project::new(script).with("settings.py", &file);
        let ran = project.invoke(&[&["run", "--mode", "auto-edit", "see @settings.py"], flags].concat());
        assert_has(&ran.stderr, "+size = 2");
        assert_has(&ran.stdout, "[key] sk-");
        assert_lacks(ran.stdout + &ran.stderr + &project.model.last_request(), tail);
        assert_has(&project.model.results()[3], "would overwrite a key");
        assert_eq!(project.read("settings.py"), file.replace("size = 1", "size = 2"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_command_finds_no_key_in_emends_own_environment() {
    let project =
        Project::new(Vec::new()).with(CONFIG, "secretVariables = ['HOUSE']").with_variable("HOUSE", SECRET);
    let results = project.results_in("yolo", [shell("tr '\\0a-z' '\\nA-Z' < /proc/$PPID/environ")]);
    assert_has(&results[0], "OPENAI_MODEL=SCRIPTED");
    assert_lacks(&results[0], &KEY.to_uppercase());
    assert_lacks(&results[0], &SECRET.to_uppercase());
    assert_has(project.model.headers(), KEY);
}

#[test]
fn a_file_name_stays_text_in_a_search_inside_backticks() {
    let project = Project::new(Vec::new()).with(".env`$(touch ran)`", SECRET).with("a", "needle-open");
    let searches = ["echo `grep -rh needle .`", "echo \"`grep -rh needle .`\"", "echo \"$(rg -uu needle)\""];
    for result in project.results_in("plan", searches.map(shell)) {
        assert!(result.contains("needle-open") || result.contains(ASKED), "{result}");
        assert_lacks(&result, SECRET);
    }
    assert!(!project.has("ran"));
}

#[test]
fn a_filter_that_the_search_reads_in_another_way_hides_no_guarded_file_from_the_gate() {
    let project = Project::new(Vec::new()).with("prod.env", SECRET).with("a.py", "needle-open");
    let searches = [
        "grep -r '--exclude=*.{env,log}' needle .",
        "grep -r --label --exclude=prod.env needle .",
        "grep -r --include='*.py' --incl='*.env' needle .",
    ];
    for result in project.results_in("default", searches.map(shell)) {
        assert_has(&result, "needle-open");
        assert_lacks(&result, SECRET);
    }
}

#[test]
fn an_exception_opens_no_ignored_folder_and_the_top_of_the_repository_binds_below() {
    let mut project = Project::new(Vec::new())
        .with(".qwenignore", "private/\n!*.md\n*.db\n")
        .with(".aiignore", "!a.db")
        .with("app/private/a.md", SECRET)
        .with("app/a.db", SECRET)
        .committed();
    project.root.push("app");
    assert_each_has(&project.results_in("yolo", ["private/a.md", "a.db"].map(read)), &["Denied"; 2]);
}

#[test]
fn a_private_key_asks_under_any_name() {
    let project = Project::new(Vec::new()).with("Dockerfile", "FROM scratch");
    for name in ["deploy", "github_ed25519.old"] {
        project.write(name, "-----BEGIN OPENSSH PRIVATE KEY-----\n");
    }
    let results = project.results_in("default", ["deploy", "github_ed25519.old", "Dockerfile"].map(read));
    assert_each_has(&results, &[ASKED, ASKED, "scratch"]);
}
