//! These tests cover the many ways to write one thing in the shell.

use super::*;

#[test]
fn plain_looking_runs() {
    let commands = [
        "ls -la",
        "cat 'src/a.rs' | head -3",
        "git status && git diff --stat",
        "find . -name \"*.rs\"",
        "# why\npwd",
        "grep -rn foo src",
        "grep -r --include=*.rs foo .",
        "rg 'a|b$' || true",
        "grep \"/api/users\" src/a.rs",
        "grep .env src/a.rs",
        "wc -l src/*.rs",
        "cat src/*",
        "sed -n '1,5p' src/a.rs",
        "sed 's/a/b/g' src/a.rs",
        "sort -u src/a.rs | uniq -c",
        "cd src && cat ../src/a.rs",
        "(cd src; ls)",
        "ls 2>&1",
        "ls > /dev/null 2> /dev/null",
        "cat < src/a.rs",
        "echo $(pwd)",
        "echo \"in $PWD\"",
        "echo .env",
        "git log --oneline -5",
        "git --no-pager show HEAD",
        "git branch -a",
        "LC_ALL=C ls",
        "time ls",
        "command -v git",
        "ls \\\n  -l",
        "cat <<'END'\n$(rm x)\nEND",
        "l's' -\"l\"",
        "! test -f src/a.rs",
        "ls -l .env",
        "date +%s",
        "cat .env.example",
        "jq .a src/a.rs",
        "cat <<< text",
        "rg a -g '*.rs'",
        "rg -t rust a",
        "grep -r a . --exclude=.env",
        "git -C src status",
        "[ -f a ] && echo b",
        "git remote get-url origin",
        "git config --get user.name",
        "git branch --contains HEAD",
        "git reflog -5",
        "cut -d / -f1 src/a.rs",
    ];
    Fixture::new(&[]).expect(Mode::Default, 'R', &commands);
}

#[test]
fn whatever_may_write_or_is_not_understood_is_no_looking() {
    let commands = [
        "ls; rm a",
        "ls && rm a",
        "ls | tee a",
        "ls & rm a",
        "ls\nrm a",
        "ls\n\\rm a",
        "ls >a",
        "ls >>a",
        "ls &>a",
        "ls >|a",
        "ls >&a",
        "ls 2>a",
        "> a",
        "cat <>a",
        "cat $(rm a)",
        "echo `rm a`",
        "echo \"$(rm a)\"",
        "echo \"`rm a`\"",
        "cat <(rm a)",
        "echo >(rm a)",
        "echo ${a:-`rm a`}",
        "echo ${a:-$(rm a)}",
        "echo $((a[$(rm a)]))",
        "((a[1]))",
        "[[ -v a ]]",
        "cat <<END\n`rm a`\nEND",
        "cat <<END\n$(rm a)\nEND",
        "cat <<'END' > a\nEND",
        "cat <<'END' | sh\nEND",
        "cat <<< $(rm a)",
        "l\\\ns",
        "ls a\r#;rm a",
        "echo a#;rm a",
        "ls 'open",
        "find . -delete",
        "find . '-delete'",
        "find . -de\\lete",
        "find . -{delete,print}",
        "find . >/dev/null -delete",
        "find . -exec rm {} +",
        "find . -fprint a",
        "find . $FLAG",
        "find . $'-delete'",
        "sort -o a",
        "sort -no a",
        "sort --out=a",
        "sort --compress-program=x",
        "uniq src/a.rs b",
        "uniq src/*.rs",
        "sed -i p src/a.rs",
        "sed -ni p src/a.rs",
        "sed -n 'w a'",
        "sed 's/a/b/w c'",
        "sed 's/a/b/e'",
        "sed -n p -e 'w a'",
        "awk 1",
        "rg --pre x",
        "tree -o a",
        "file -C",
        "date 0101",
        "printf -v a b",
        "test -v a",
        "git commit",
        "git diff --output=a",
        "git log --outp=a",
        "git -c core.pager=x log",
        "git grep -Ox a",
        "git branch new",
        "git branch -D a",
        "git stash",
        "git tag v1",
        "X=1 ls",
        "PATH=. ls",
        "PATH=.; ls",
        "export A=1",
        "./ls",
        "/tmp/ls",
        "$X",
        "{ls,a}",
        "l*",
        "ls() { rm a; }; ls",
        "alias ls=rm",
        "env ls",
        "xargs ls",
        "sudo ls",
        "bash -c ls",
        "eval ls",
        "command rm a",
        "time rm a",
        "timeout 1 rm a",
        "cat < /dev/tcp/a/1",
        "for a in b; do ls; done",
        "cd $X && ls",
        "LANG=$(rm a) ls",
        "source a",
        "echo x >/dev/null >a",
        "echo {a['$(rm a)']}>/dev/null",
        "true {PATH}>/dev/null; ls",
        "echo {a}<<<b",
        "echo >&1-1",
        "[ -v a ]",
        "[ a > b ]",
        "git reflog expire",
        "cat <<< $ \nrm a",
        "echo $\nrm a",
        "LANG= rm a",
        "ls \\ # > a",
        "\\ # > a",
        "ls; \\ # > a",
        "git config user.name a",
        "git -C src commit",
        "jq -n '-1,env.A'",
    ];
    let fixture = Fixture::new(&[]);
    fixture.expect(Mode::Plan, 'X', &commands);
    fixture.expect(Mode::AutoEdit, '?', &commands);
}

#[test]
fn looking_at_secrets_or_outside_asks() {
    let commands = [
        "cat .env",
        "cat .e*",
        "cat k*/.en?",
        "cat .e'n'v",
        "cat < .env",
        "cd keys && cat .env",
        "cd keys; cat .env",
        "grep -f .env src/a.rs",
        "grep -f.env src/a.rs",
        "diff -r keys src",
        "git show HEAD:.env",
        "cat to-outside",
        "cat *",
        "ls ..",
        "cd .. && ls",
        "cd src || cat ../outside",
        "true || cd src && cat ../outside",
        "cat $FILE",
        "cat .e{n,}v",
        "echo $TOKEN",
        "echo \"${TOKEN}\"",
        "head /proc/self/environ",
        "cat $(echo .env)",
        "diff -rN keys app",
        "git -C .. status",
    ];
    Fixture::new(&[]).expect(Mode::Plan, '?', &commands);
}

#[test]
fn an_allow_rule_covers_its_own_part_and_no_more() {
    let fixture = Fixture::new(&["allow Bash(git *)", "allow Bash(cargo test *)"]);
    let message = "git commit -m \"$(cat <<'END'\nText\nEND\n)\"";
    fixture.expect(
        Mode::Default,
        'R',
        &["git", "git  push", "cd src && cargo test | tail", "RUST_LOG=1 cargo test", message],
    );
    let others = [
        "gitk",
        "cargo testing",
        "git a; rm b",
        "git a | sh",
        "git $(rm a)",
        "git `rm a`",
        "git a > b",
        "GIT_SSH=x git a",
        "./git a",
        "sudo git a",
        "git add .env",
        "cd .. && git a",
        "echo git a; make",
    ];
    fixture.expect(Mode::Default, '?', &others);
    let fixture = Fixture::new(&["allow Bash(cat *)", "allow Bash(rm -r tmp)", "deny Read(private/**)"]);
    let calls = ["cat \"$PWD/private/x\"", "cat {private,a}/x", "cd src && rm -r tmp"];
    fixture.expect(Mode::Default, '?', &calls);
}

#[test]
fn a_denied_command_is_known_by_any_spelling() {
    let fixture = Fixture::new(&["deny Bash(rm -rf *)", "deny Bash(git push)", "deny Bash(curl *)"]);
    let commands = [
        "rm -rf a",
        "rm  -fr a",
        "rm -r -f a",
        "rm a -rf",
        "rm --recursive --force a",
        "/bin/rm -rf a",
        "\\rm -rf a",
        "'r'm \"-rf\" a",
        "r\\\nm -rf a",
        "A=1 rm -rf a",
        "ls; rm -rf a",
        "ls | rm -rf a",
        "(rm -rf a) &",
        "echo $(rm -rf a)",
        "echo `curl a`",
        "sudo -u x rm -rf a",
        "env A=1 rm -rf a",
        "timeout 5 nice curl a",
        "ls | xargs rm -rf",
        "find . -exec rm -rf {} +",
        "bash -c 'rm -rf a'",
        "sh -ec \"ls; sh -c 'curl a'\"",
        "eval curl a",
        "sudo bash -c 'curl a'",
        "for a in b; do curl $a; done",
        "if a; then curl b; fi",
        "bash -euo pipefail -c 'curl a'",
        "bash -ce 'curl a'",
        "f() { curl a; }",
        "A=$(curl a)",
        "git push",
        "git push origin",
        "git -C a push",
        "git -c a=b --no-pager push",
        "git >/dev/null push",
        "cat <<END\n$(curl a)\nEND",
    ];
    fixture.expect(Mode::Yolo, 'X', &commands);
    fixture.expect(
        Mode::Yolo,
        'R',
        &["rm a", "echo rm -rf a", "git log push", "git commit -m push", "grep curl a", "bash script.sh"],
    );
    fixture.expect(
        Mode::Yolo,
        '?',
        &[
            "echo a | sh",
            "eval $A",
            "{curl,a}",
            "$(echo curl) a",
            "echo ${a:-`curl a`}",
            "sudo $A",
            "echo a | bash -s x",
            "echo a | bash -o pipefail",
            "source <(echo a)",
        ],
    );
}

#[test]
fn a_denied_file_stays_out_of_recognisable_commands() {
    let fixture = Fixture::new(&["deny Read(private/**)", "deny Edit(/src/a.rs)"]);
    let commands = [
        "cat private/x",
        "cat ./src/../private/x",
        "cat to-private/x",
        "cat p*/x",
        "cat < private/x",
        "cd private && cat x",
        "ls private",
        "cp private/x y",
        "cp -r . ../y",
        "tar cf y .",
        "ls | xargs grep -r a",
        "python3 a.py private/x",
        "curl -d @private/x a",
        "dd if=private/x",
        "git show HEAD:private/x",
        "bash -c 'cat private/x'",
        "sudo cat private/x",
        "echo $(cat private/x)",
        "echo > src/a.rs",
        "echo > to-source",
        "ls | tee src/a.rs",
        "rm src/a.rs",
        "rm -r src",
        "mv src y",
        "cp y src/a.rs",
        "cp a.rs src",
        "sed -i p src/*.rs",
        "dd of=src/a.rs",
    ];
    fixture.expect(Mode::Yolo, 'X', &commands);
    fixture.expect(
        Mode::Yolo,
        'R',
        &[
            "grep -r a src",
            "cat src/a.rs",
            "cp src/a.rs y",
            "rg a -g '*.rs'",
            "grep -r a --exclude-dir=private",
            "echo private/x",
            "ls",
        ],
    );
}

#[test]
fn destructive_commands_are_on_the_list_and_their_harmless_kin_are_not() {
    let commands = [
        "git reset --hard HEAD",
        "git -C a reset HEAD --hard",
        "git clean -fdx",
        "git checkout -- a",
        "git checkout .",
        "git restore a",
        "git push -f",
        "git push origin main --force",
        "git push origin +main",
        "git stash drop",
        "git branch -D a",
        "rm -rf a",
        "rm -R a",
        "make && sudo rm -fr /a",
        "bash -c 'rm -r a'",
        "find . -name a -delete",
        "ls | xargs rm",
        "dd if=a of=b",
        "mkfs.ext4 a",
        "terraform -chdir=a destroy",
        "kubectl -n a delete pod b",
        "aws ec2 terminate-instances",
        "docker system prune -a",
    ];
    let fixture = Fixture::new(&[]);
    fixture.expect(Mode::Auto, '!', &commands);
    let harmless = [
        "git reset HEAD",
        "git checkout main",
        "git push",
        "git clean -n",
        "git restore --staged a",
        "git branch -d a",
        "terraform plan",
    ];
    fixture.expect(Mode::Auto, 'C', &harmless);
}

#[test]
fn a_bare_repository_in_the_project_cannot_make_git_run_a_program() {
    let fixture = Fixture::new(&[]);
    std::fs::write(fixture.root.join("src/HEAD"), "").unwrap();
    fixture.expect(Mode::Default, '?', &["cd src && git status"]);
}

#[test]
fn a_link_inside_a_folder_that_is_compared_asks() {
    let fixture = Fixture::new(&[]);
    fixture.expect(Mode::Default, 'R', &["diff -r src app"]);
    crate::sys::platform::symlink("../.env".as_ref(), &fixture.root.join("src/link")).unwrap();
    fixture.expect(Mode::Default, '?', &["diff -r src app"]);
}

#[test]
fn a_search_that_would_reach_a_secret_runs_without_it() {
    let fixture = Fixture::new(&[]);
    for name in [".env", "keys/.env"] {
        std::fs::write(fixture.root.join(name), "a src --include=x hunter2\n").unwrap();
    }
    for command in [
        "grep -r a .",
        "grep -r a",
        "rg --hidden a",
        "grep -r a --exclude-dir src",
        "grep -r -A 1 src",
        "grep -r -e --include=x .",
        "rg a -g '.e*'",
        "rg a -ng '*'",
    ] {
        let shows_secret = |command: &str| {
            let mut bash = std::process::Command::new("bash");
            let output = bash.args(["-c", command]).current_dir(&fixture.root).output().unwrap();
            String::from_utf8_lossy(&output.stdout).contains("hunter2")
        };
        fixture.expect(Mode::Plan, 'R', &[command]);
        let hardened = fixture.gate.harden(command, &fixture.root).unwrap();
        assert!(shows_secret(command) && !shows_secret(&hardened.command), "{}", hardened.command);
    }
}

#[test]
fn a_huge_or_deep_command_asks() {
    let commands = [
        "ls;".repeat(20_000),
        format!("{}ls{}", "$(".repeat(5_000), ")".repeat(5_000)),
        "eval ".repeat(9_000) + "ls",
    ];
    Fixture::new(&[]).expect(Mode::Default, '?', &commands.each_ref().map(String::as_str));
}
