//! Real Helix, with the README's snippets.

use crate::support::*;

const LANGUAGES: &str = include_str!("../../editors/helix/languages.toml");
const CONFIG: &str = include_str!("../../editors/helix/config.toml");

fn start(project: &Project, auto_save: bool) -> Terminal<'_> {
    project.write("../.config/helix/languages.toml", LANGUAGES);
    project.write(
        "../.config/helix/config.toml",
        CONFIG.replace("\nenable = true", &format!("\nenable = {auto_save}")),
    );
    let terminal = Terminal::start(project, &["hx", FILE]);
    wait_until_attached(&terminal);
    terminal
}

fn wait_until_attached(terminal: &Terminal) {
    terminal.see("NOR");
    poll(
        || terminal.screen(),
        || {
            terminal.keys(&[":lsp-workspace-command emend.status", "Enter"]);
            std::thread::sleep(std::time::Duration::from_millis(100));
            terminal.screen().contains(", idle")
        },
    );
}

fn prompt(terminal: &Terminal, text: &str) {
    terminal.keys(&["Space", "i"]);
    terminal.see("emend.prompt");
    terminal.keys(&[text, "Enter"]);
}

/// Opens the code actions, sees `title`, and picks the entry that `moves` lead to.
fn act(terminal: &Terminal, title: &str, moves: &[&str]) {
    terminal.keys(&["Space", "a"]);
    terminal.see(title);
    terminal.keys(&[moves, &["Enter"]].concat());
}

/// A letter straight after Escape would be read as Alt and that letter.
fn insert(terminal: &Terminal, key: &str, text: &str) {
    terminal.keys(&[key, text]);
    terminal.see("INS");
    terminal.keys(&["Escape"]);
    terminal.see_gone("INS");
}

#[test]
fn from_prompt_to_approval_edit_save_test_answer_and_undo() {
    let project = Project::new(vec![read(FILE), fix(), shell("cat *.py > ran"), say("It multiplies now.")])
        .with(FILE, SOURCE);
    let terminal = start(&project, false);
    insert(&terminal, "O", "# unsaved");
    prompt(&terminal, "fix the area");
    terminal.see("+    label = ");
    act(&terminal, "Allow edit", &[]);
    terminal.see("Run cat");
    act(&terminal, "Allow run", &[]);
    terminal.see("It starts once these are saved");
    assert!(project.read(FILE) == SOURCE && !project.has("ran"));
    terminal.keys(&[":w", "Enter"]);
    terminal.see("─It multiplies now.");
    assert_has(project.model.last_prompt(), "Selected, line 1:\n```\n# unsaved\n");
    assert_eq!(project.read("ran"), format!("# unsaved\n{FIXED}"));

    terminal.keys(&["u:wq", "Enter"]);
    terminal.see_exit();
    assert_eq!(project.read(FILE), format!("# unsaved\n{SOURCE}"));
}

#[test]
fn a_command_cancels_the_run() {
    let project = Project::new(vec![shell(STUBBORN)]).with(FILE, SOURCE).with_variable("EMEND_MODE", "yolo");
    let terminal = start(&project, false);
    prompt(&terminal, "go");
    project.wait_for_child();
    terminal.keys(&[":lsp-workspace-command emend.cancel", "Enter"]);
    terminal.see("Cancelled");
    project.wait_for_child_to_end();
}

#[test]
fn with_auto_save_closed_and_new_files_reach_the_command() {
    let script = vec![
        edit("crlf.py", "a\nb", "a\nB\nc"),
        write("new/made.py", "x\ny\n"),
        edit("no-language", "a", "A"),
        shell("touch ran"),
    ];
    let project = Project::new(script)
        .with(FILE, SOURCE)
        .with("crlf.py", "\u{feff}a\r\nb\r\n")
        .with("no-language", "a\n")
        .with_variable("EMEND_MODE", "yolo");
    let terminal = start(&project, true);
    prompt(&terminal, "go");
    terminal.see("─Done.");
    terminal.keys(&[":wqa", "Enter"]);
    terminal.see_exit();
    assert_eq!(project.model.results()[3], "Exit code: 0\n(no output)");
    assert_eq!(
        ["crlf.py", "new/made.py", "no-language"].map(|name| project.read(name)),
        ["\u{feff}a\r\nB\r\nc\r\n", "x\ny\n", "A\n"]
    );
}

#[test]
fn the_chat_takes_a_message() {
    let project = Project::new(vec![say("It adds the sides.")]).with(FILE, SOURCE);
    let terminal = start(&project, false);
    act(&terminal, "Open the chat", &["Up"]);
    terminal.see("## Your message");
    insert(&terminal, "i", "What is this?");
    act(&terminal, " Send\n", &[]);
    terminal.see("It adds the sides.");
    assert!(project.model.last_prompt().starts_with("What is this?\n"));
}

#[test]
fn emend_try_uses_the_users_model() {
    let project = Project::new(vec![shell("python3 -m unittest"), say("One test fails.")]);
    let terminal = Terminal::start(&project, &["emend", "try", "helix"]);
    terminal.see("# The model is scripted.");
    wait_until_attached(&terminal);
    prompt(&terminal, "run the tests");
    terminal.see("Run python3");
    act(&terminal, "Allow run", &[]);
    terminal.see("─One test fails.");
    assert_has(&project.model.results()[0], "FAILED (failures=1)");
}

#[test]
fn one_hunk_is_allowed_and_the_run_is_undone() {
    let script =
        vec![read(FILE), write(FILE, &SOURCE.replace("area", "size").replace("return total", "return 0"))];
    let project = Project::new(script).with(FILE, SOURCE);
    let terminal = start(&project, false);
    prompt(&terminal, "go");
    terminal.see("+def size");
    act(&terminal, "Allow hunk 1 of 2", &["Down", "Down", "Down"]);
    terminal.see("(+1 -1)");
    act(&terminal, "Reject edit", &["Down", "Down"]);
    terminal.see("─Done.");
    terminal.keys(&[":w", "Enter"]);
    // While Helix saves, the file is gone for a moment.
    let saved = || std::fs::read_to_string(project.root.join(FILE)).ok();
    poll(|| terminal.screen(), || saved() == Some(SOURCE.replace("area", "size")));

    terminal.keys(&[":lsp-workspace-command emend.undo", "Enter"]);
    terminal.see("Undid the last run");
    terminal.keys(&[":wq", "Enter"]);
    terminal.see_exit();
    assert_eq!(project.read(FILE), SOURCE);
}

#[test]
fn an_open_file_is_moved_deleted_and_brought_back() {
    let script = vec![move_file(FILE, "sub/b.py"), delete("sub/b.py"), read("sub/b.py")];
    let project = Project::new(script).with(FILE, SOURCE).with_variable("EMEND_MODE", "auto-edit");
    let terminal = start(&project, false);
    prompt(&terminal, "go");
    terminal.see("sub/b.py is gone: close its buffer");
    terminal.see("Done.");
    assert!(!project.has(FILE) && !project.has("sub/b.py"));
    assert_has(&project.model.results()[2], "does not exist");

    terminal.keys(&[":lsp-workspace-command emend.undo", "Enter"]);
    terminal.see("Undid the last run");
    insert(&terminal, "O", "# mine");
    terminal.keys(&[":wq", "Enter"]);
    terminal.see_exit();
    assert_eq!((project.read(FILE), project.has("sub")), (format!("# mine\n{SOURCE}"), false));
}
