//! Real Helix, with the configuration and the keys that `emend setup helix` writes.

use std::sync::LazyLock;

use crate::support::*;

pub const FILES: [&str; 2] = ["../.config/helix/languages.toml", "../.config/helix/config.toml"];
/// The background of a menu's current entry, in the default theme.
const HIGHLIGHT: &str = "48;2;255;255;255m";

static GENERATED: LazyLock<[String; 2]> = LazyLock::new(|| {
    let project = Project::new(Vec::new()).with(FILES[1], "[editor]\ntrue-color = true\n");
    let ran = project.invoke(&["setup", "helix", "--yes"]);
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    FILES.map(|name| project.read(name))
});

/// `more` goes at the end of `config.toml`.
pub fn start<'a>(project: &'a Project, more: &str) -> Terminal<'a> {
    project.write(FILES[0], &GENERATED[0]);
    project.write(FILES[1], GENERATED[1].clone() + more);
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

pub fn press(terminal: &Terminal, key: &str) {
    terminal.keys(&["Space", "i", key]);
}

pub fn prompt(terminal: &Terminal, text: &str) {
    press(terminal, "i");
    terminal.see(":lsp-workspace-command emend.prompt \"");
    terminal.keys(&[text, "Enter"]);
}

/// A bare approval is ignored for the first second of a question that follows another.
pub fn press_until(terminal: &Terminal, key: &str, sign: &str) {
    poll(
        || terminal.screen(),
        || {
            press(terminal, key);
            let is_seen = || terminal.screen().contains(sign);
            poll(|| terminal.screen(), || is_seen() || terminal.screen().contains("only just appeared"));
            is_seen()
        },
    );
}

/// Picks a code action. Where it is depends on which of Helix's default servers are installed.
pub fn act(terminal: &Terminal, title: &str) {
    let current = || {
        let screen = terminal.styled_screen();
        screen.lines().find(|line| line.contains(HIGHLIGHT)).unwrap_or_default().to_owned()
    };
    terminal.keys(&["Space", "a"]);
    terminal.see(title);
    for _ in 0..20 {
        let entry = current();
        if entry.contains(title) {
            return terminal.keys(&["Enter"]);
        }
        terminal.keys(&["Down"]);
        poll(|| terminal.styled_screen(), || current() != entry);
    }
    panic!("{title} was never the current entry of:\n{}", terminal.screen());
}

/// A letter straight after Escape would be read as Alt and that letter.
pub fn insert(terminal: &Terminal, key: &str, text: &str) {
    terminal.keys(&[key, text]);
    terminal.see("INS");
    terminal.keys(&["Escape"]);
    terminal.see_gone("INS");
}

#[test]
fn from_prompt_to_approval_edit_save_test_answer_and_undo() {
    let project = Project::new(vec![read(FILE), fix(), shell("cat *.py > ran"), say("It multiplies now.")])
        .with(FILE, SOURCE);
    let terminal = start(&project, "");
    insert(&terminal, "O", "# unsaved");
    prompt(&terminal, "fix the area");
    terminal.see("+    label = ");
    press(&terminal, "y");
    terminal.see("Run cat");
    act(&terminal, "Allow run");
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
fn a_key_cancels_the_run() {
    let project = Project::new(vec![shell(STUBBORN)]).with(FILE, SOURCE).with_variable("EMEND_MODE", "yolo");
    let terminal = start(&project, "");
    prompt(&terminal, "go");
    project.wait_for_child();
    press(&terminal, "x");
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
    let terminal = start(&project, "[editor.auto-save.after-delay]\nenable = true\ntimeout = 500");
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
    let terminal = start(&project, "");
    press(&terminal, "c");
    terminal.see("## Your message");
    insert(&terminal, "i", "What is this?");
    press(&terminal, "s");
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
    press(&terminal, "w");
    terminal.see("─One test fails.");
    assert_has(&project.model.results()[0], "FAILED (failures=1)");
}

#[test]
fn one_hunk_is_allowed_and_the_run_is_undone() {
    let script =
        vec![read(FILE), write(FILE, &SOURCE.replace("area", "size").replace("return total", "return 0"))];
    let project = Project::new(script).with(FILE, SOURCE);
    let terminal = start(&project, "");
    prompt(&terminal, "go");
    terminal.see("+def size");
    act(&terminal, "Allow hunk 1 of 2");
    terminal.see("(+1 -1)");
    press(&terminal, "n");
    terminal.see("─Done.");
    terminal.keys(&[":w", "Enter"]);
    // While Helix saves, the file is gone for a moment.
    let saved = || std::fs::read_to_string(project.root.join(FILE)).ok();
    poll(|| terminal.screen(), || saved() == Some(SOURCE.replace("area", "size")));

    press(&terminal, "u");
    terminal.see("Undid the last run");
    terminal.keys(&[":wq", "Enter"]);
    terminal.see_exit();
    assert_eq!(project.read(FILE), SOURCE);
}

#[test]
fn an_open_file_is_moved_deleted_and_brought_back() {
    let script = vec![move_file(FILE, "sub/b.py"), delete("sub/b.py"), read("sub/b.py")];
    let project = Project::new(script).with(FILE, SOURCE).with_variable("EMEND_MODE", "auto-edit");
    let terminal = start(&project, "");
    prompt(&terminal, "go");
    terminal.see("sub/b.py is gone: close its buffer");
    terminal.see("Done.");
    assert!(!project.has(FILE) && !project.has("sub/b.py"));
    assert_has(&project.model.results()[2], "does not exist");

    press(&terminal, "u");
    terminal.see("Undid the last run");
    insert(&terminal, "O", "# mine");
    terminal.keys(&[":wq", "Enter"]);
    terminal.see_exit();
    assert_eq!((project.read(FILE), project.has("sub")), (format!("# mine\n{SOURCE}"), false));
}

#[test]
fn one_key_saves_all_and_allows() {
    // First a command that has yet to be allowed, then one that only waits for the save.
    for (mode, question) in [("auto-edit", "Run cat"), ("yolo", "It starts once these are saved")] {
        let project = Project::new(vec![fix(), shell("cat *.py > ran")]).with(FILE, SOURCE);
        let project = project.with_variable("EMEND_MODE", mode);
        let terminal = start(&project, "");
        prompt(&terminal, "go");
        terminal.see(question);
        press_until(&terminal, "w", "─Done.");
        assert_eq!(project.read("ran"), FIXED);
    }
}

#[test]
fn a_default_server_still_runs_and_its_diagnostic_is_fixed_after_a_rejection() {
    let script = vec![edit(FILE, "missing", "wrong"), edit(FILE, "missing", "'found'")];
    let project = Project::new(script).with(FILE, "print(missing)\n");
    let terminal = start(&project, "");
    terminal.see("used when not defined");
    terminal.keys(&["fm"]);
    act(&terminal, "Fix with agent");
    terminal.see("+print(wrong)");
    press(&terminal, "n");
    terminal.see("+print('found')");
    press_until(&terminal, "y", "─Done.");
    terminal.see_gone("used when not defined");
    assert_has(project.model.last_prompt(), "line 1 (ty): Name `missing` used when not defined");
    assert_has(&project.model.results()[0], "rejected");
}

#[test]
fn the_editor_goes_on_while_the_model_is_silent_and_a_selection_is_sent() {
    let gate = Gate::default();
    let project = Project::new(vec![fix().pause(&gate)]).with(FILE, SOURCE);
    let project = project.with_variable("EMEND_MODE", "auto-edit");
    let terminal = start(&project, "");
    terminal.keys(&["vj"]);
    prompt(&terminal, "go");
    terminal.see("Waiting for the model");
    terminal.keys(&["v:lsp-workspace-command emend.status", "Enter"]);
    terminal.see(", running");
    gate.open();
    terminal.see("total = w * h");
    assert_has(project.model.last_prompt(), "Selected, lines 1-2:");
}

#[test]
fn a_misplaced_key_and_a_missing_api_key_are_named() {
    let project = Project::new(Vec::new()).with(FILE, SOURCE).with_variable("OPENAI_API_KEY", "");
    let project = project.with_variable("OPENAI_BASE_URL", "").with(CONFIG, "maxTurns = 3");
    let terminal = start(&project, "");
    terminal.see("maxTurns");
    prompt(&terminal, "go");
    terminal.see("OPENAI_API_KEY");
}

#[test]
fn a_command_that_rewrites_the_open_file_is_reported() {
    let project = Project::new(vec![shell("echo '# formatted' >> *.py")]).with(FILE, SOURCE);
    let project = project.with_variable("EMEND_MODE", "yolo");
    let terminal = start(&project, "");
    prompt(&terminal, "go");
    terminal.see("reload it");
}

#[test]
fn plan_mode_writes_nothing() {
    let project = Project::new(vec![fix(), shell("echo x > a.txt")]).with(FILE, SOURCE);
    let terminal = start(&project, "");
    terminal.keys(&[":lsp-workspace-command emend.mode \"plan\"", "Enter"]);
    terminal.see("Mode plan");
    prompt(&terminal, "go");
    terminal.see("─Done.");
    // With a changed buffer, this would not quit.
    terminal.keys(&[":q", "Enter"]);
    terminal.see_exit();
    assert_eq!(
        (&*project.read(FILE), project.has("a.txt"), project.model.results().len()),
        (SOURCE, false, 2)
    );
}

#[test]
fn the_chat_completes_a_command_and_the_list_resumes_a_conversation() {
    let project = Project::new(vec![say("An old answer.")]).with(FILE, SOURCE);
    project.invoke(&["run", "old task"]);
    let terminal = start(&project, "");
    press(&terminal, "c");
    terminal.see("## Your message");
    terminal.keys(&["i", "/conv"]);
    terminal.see("/conversations");
    terminal.keys(&["Tab", "Escape"]);
    terminal.see_gone("INS");
    press(&terminal, "s");
    terminal.see("old task");
    terminal.keys(&["Space", "a"]);
    terminal.see("Resume ");
    terminal.keys(&["Enter"]);
    terminal.see("An old answer.");
}

#[test]
fn background_agents_ask_report_and_can_be_stopped() {
    let project = Project::new(vec![calls([
        background_agent("FIXES"),
        agent("HANGS", json!({ "name": "slow", "run_in_background": true })),
    ])])
    .with(FILE, SOURCE);
    let gate = Gate::default();
    project.model.extend([say("Launched."), say("It is fixed.")]);
    project.model.cast("FIXES", [fix().pause(&gate)]);
    project.model.cast("HANGS", [say("x").pause(&Gate::default())]);
    let terminal = start(&project, "");
    prompt(&terminal, "go");
    terminal.see("Launched.");
    gate.open();
    terminal.see("Allow? general-purpose: Edit");
    press_until(&terminal, "y", "It is fixed.");
    terminal.see("total = w * h");
    act(&terminal, "List the agents");
    terminal.see("slow  a job");
    act(&terminal, "Stop slow");
    terminal.see("was stopped");
}

#[test]
fn the_arena_runs_from_a_code_action() {
    let project = crate::orchestration::arena::two_models();
    project.write(FILE, format!("# ai: multiply\n{SOURCE}"));
    let terminal = start(&project, "");
    act(&terminal, "Arena: Run ai: multiply");
    terminal.see("2.  right  finished");
    act(&terminal, "Apply 2. right");
    terminal.see("Applied right's changes");
    terminal.keys(&[":w", "Enter"]);
    poll(|| terminal.screen(), || project.peek(FILE).ends_with(FIXED));
}

#[test]
fn changes_are_found_read_and_reverted_with_helixs_own_keys() {
    let project = Project::new(vec![fix(), edit(FILE, "total\n", "total\n\n\nLAST = 1\n"), say("Changed.")])
        .with(FILE, SOURCE);
    let project = project.with_variable("EMEND_MODE", "auto-edit");
    let terminal = start(&project, "");
    prompt(&terminal, "go");
    terminal.see("1 file, +4 −1, 1 unsaved");
    terminal.keys(&["]d"]);
    terminal.see("Changed by the agent (+1 −1)");
    terminal.keys(&["gh", "Space", "k"]);
    terminal.see("total = w + h");
    terminal.keys(&["Escape"]);
    terminal.see_gone("total = w + h");
    act(&terminal, "Revert this change");
    terminal.see("Reverted in");
    terminal.keys(&["]D"]);
    terminal.see("Changed by the agent (+3 −0)");
    prompt(&terminal, "/keep");
    terminal.see("Kept 1 change; none left");
    terminal.keys(&[":wq", "Enter"]);
    terminal.see_exit();
    assert_eq!(project.read(FILE), format!("{SOURCE}\n\nLAST = 1\n"));
}

#[test]
fn a_key_edits_in_place_and_a_reviews_finding_is_fixed_from_the_menu() {
    let script =
        vec![say("```\ndef size(w, h):\n```"), say("- b.py:1: error: is never used"), say("Removed.")];
    let project = Project::new(script).with(FILE, SOURCE).with("b.py", "import os\n");
    let terminal = start(&project, "");
    press(&terminal, "e");
    terminal.see("emend.edit \"");
    terminal.keys(&["rename", "Enter"]);
    terminal.see("Changed by the agent");
    press(&terminal, "z");
    terminal.see("def area");
    press(&terminal, "v");
    terminal.keys(&[":open b.py", "Enter"]);
    terminal.see("└─is never used");
    terminal.keys(&["Space", "a"]);
    terminal.see("Fix with agent");
    terminal.keys(&["Enter"]);
    terminal.see("Removed.");
    assert_has(project.model.last_prompt(), "(emend review): is never used");
}
