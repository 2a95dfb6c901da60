use super::*;

/// Each row has rules, a call, and the decision about it in `plan`, `default`, `auto-edit`, `auto` and `yolo`.
const TABLE: &[(&[&str], &str, &str)] = &[
    (&[], "read_file src/a.rs", "RRRRR"),
    (&[], "grep_search .", "RRRRR"),
    (&[], "read_file .env.example", "RRRRR"),
    (&[], "read_file .env", "????R"),
    (&[], "read_file ../outside", "???CR"),
    (&[], "read_file src/../../outside", "???CR"),
    (&[], "read_file to-outside", "???CR"),
    (&[], "glob ..", "???CR"),
    (&[], "edit src/a.rs", "X?RRR"),
    (&[], "write_file new", "X?RRR"),
    (&[], "move_file src/a.rs", "X?RRR"),
    (&[], "delete_file src/a.rs", "X?RRR"),
    (&[], "edit to-outside", "X??CR"),
    (&[], "edit .git/config", "X???R"),
    (&[], "write_file sub/.VSCode/tasks.json", "X???R"),
    (&[], "write_file .emend/config.toml", "X???R"),
    (&[], "move_file .env", "X???R"),
    (&[], "exit_plan_mode Do it", "?XXXX"),
    (&[], "ls src", "RRRRR"),
    (&[], "cat ../outside", "???CR"),
    (&[], "cat .env", "????R"),
    (&[], "cargo test", "X??CR"),
    (&[], "echo x > a.txt", "X??CR"),
    (&[], "echo x > .git/config", "X???R"),
    (&[], "rm -r src", "X??!R"),
    (&["allow Edit(/src/**)"], "write_file src/new", "XRRRR"),
    (&["allow Edit(/src/**)"], "edit src/../new", "X?RRR"),
    (&["allow Edit(src/*.rs)"], "edit src/deep/a.rs", "X?RRR"),
    (&["allow Edit(/to-outside)"], "edit to-outside", "X??CR"),
    (&["allow Edit(/log)"], "echo x >> log", "XRRRR"),
    (&["allow Write"], "edit src/a.rs", "X?RRR"),
    (&["allow Edit"], "edit .git/config", "X???R"),
    (&["allow Edit(.git/**)"], "edit .git/config", "XRRRR"),
    (&["allow Read"], "read_file ../outside", "RRRRR"),
    (&["allow Read(**)"], "read_file .env", "????R"),
    (&["allow Read(**/.env*)"], "cat keys/.env", "RRRRR"),
    (&["allow Read(../outside)"], "cat ../outside", "RRRRR"),
    (&["allow Bash(cargo test *)"], "cargo test", "XRRRR"),
    (&["allow Bash(cargo test:*)"], "cargo test --all", "XRRRR"),
    (&["allow Bash(cargo test)"], "cargo test --all", "X??CR"),
    (&["allow Bash(cat *)"], "cat .env", "????R"),
    (&["allow Bash(cp *)"], "cp src/a.rs .git/hooks", "X???R"),
    (&["allow Bash"], "for a in b; do make > c; done", "XRRCR"),
    (&["allow Bash(python3 *)"], "python3 -c x", "XRRCR"),
    (&["allow Bash(python3 -m *)"], "python3 -m x", "XRRCR"),
    (&["allow Bash(dash *)"], "dash a.sh", "XRRCR"),
    (&["allow Bash(git *)"], "git reset --hard", "XRR!R"),
    (&["allow Bash(rm -r tmp)"], "rm -r tmp", "XRRRR"),
    (&["ask Read(src/**)"], "read_file src/a.rs", "?????"),
    (&["ask Edit", "allow Edit"], "write_file new", "X????"),
    (&["ask Bash(git push *)", "allow Bash(git *)"], "git push", "X????"),
    (&["deny Read(private/**)", "allow Read"], "read_file private/x", "XXXXX"),
    (&["deny Read(private)"], "read_file to-private/x", "XXXXX"),
    (&["deny Read(to-private/)"], "read_file private/x", "XXXXX"),
    (&["deny Read(*-source)"], "read_file to-source", "XXXXX"),
    (&["deny Read(.env)"], "read_file keys/.env", "XXXXX"),
    (&["deny Read(./.env)"], "read_file keys/.env", "????R"),
    (&["deny Read(/app/[id]/**)"], "read_file app/[id]/page", "XXXXX"),
    (&["deny Read(*.RS)"], "grep_search src/a.rs", "XXXXX"),
    (&["deny ReadFile(private/**)"], "glob private", "RRRRR"),
    (&["deny Read(private/**)"], "glob private", "XXXXX"),
    (&["deny Read(private/**)"], "move_file private/x", "XXXXX"),
    (&["deny Read(private/**)"], "git -c a=b diff", "X???R"),
    (&["deny Edit(/src/**)"], "delete_file src/a.rs", "XXXXX"),
    (&["deny Write(/src/**)"], "edit src/a.rs", "XXXXX"),
    (&["deny Edit(/src/**)"], "cat src/a.rs", "RRRRR"),
    (&["deny Edit"], "echo x > a", "XXXXX"),
    (&["deny Read"], "cat src/a.rs", "XXXXX"),
    (&["deny Read"], "cargo test", "X??CR"),
    (&["deny Bash", "allow Bash(ls *)"], "ls", "XXXXX"),
    (&["allow Bash(make\u{a0}*)"], "make all", "XRRRR"),
    (&["deny Bash(rm *)"], "$PROGRAM x", "X????"),
    (&["deny WebFetch(example.com)", "deny mcp__server"], "ls", "RRRRR"),
];

#[test]
fn every_mode_rule_and_kind_of_tool() {
    let modes = [Mode::Plan, Mode::Default, Mode::AutoEdit, Mode::Auto, Mode::Yolo];
    let wrong = TABLE.iter().filter_map(|&(rules, call, expected)| {
        let fixture = Fixture::new(rules);
        let letters: String = modes.iter().map(|&mode| fixture.letter(mode, call)).collect();
        (letters != expected).then(|| format!("{rules:?} {call}: {letters}, not {expected}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn always_allow_offers_the_narrowest_rules_that_let_the_call_run() {
    for (call, expected) in [
        ("edit src/a.rs", &["Edit(/src/a.rs)"][..]),
        ("edit app/[id]/page", &["Edit(/app/[[]id[]]/page)"]),
        ("edit .git/config", &["Edit(/.git/config)"]),
        ("cat .env", &["Read(/.env)"]),
        ("# why\ncargo test --all 2>&1 | tail", &["Bash(cargo test *)"]),
        ("npm run lint && timeout 5 pytest -x", &["Bash(npm run lint *)", "Bash(pytest *)"]),
        ("git status && rm -r tmp", &["Bash(rm -r tmp)"]),
        ("rm *.o", &["Bash(rm \\*.o)"]),
        ("python3 -c 'print(1)'", &["Bash(python3 -c 'print(1)')"]),
        ("npm install x", &["Bash(npm install x)"]),
        ("A=b cargo test", &["Bash(A=b cargo test)"]),
        ("make > log", &["Bash(make)", "Edit(/log)"]),
        ("rm $(cat src/a.rs)", &[]),
        ("if true; then make; fi", &[]),
        ("cd src && rm -r tmp", &[]),
        ("rm -r app/*", &[]),
        ("cd src && cargo check", &["Bash(cargo check *)"]),
        ("glob ..", &[]),
    ] {
        let Decision::Ask(concern) = Fixture::new(&[]).decide(Mode::Default, call) else { panic!("{call}") };
        assert_eq!(concern.rules, expected, "{call}");
        let stored: Vec<String> = expected.iter().map(|rule| format!("allow {rule}")).collect();
        let fixture = Fixture::new(&stored.iter().map(String::as_str).collect::<Vec<_>>());
        fixture.expect(Mode::Default, if expected.is_empty() { '?' } else { 'R' }, &[call]);
        fixture.expect(
            Mode::Default,
            '?',
            &["rm -r tmp src", "rm src/a.o", "edit src/b.rs", "cargo run", "make install"],
        );
    }
}
