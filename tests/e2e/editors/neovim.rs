//! Real Neovim, with no plugin: the file that `emend setup neovim` writes.

use crate::support::*;

const PROMPT: &str = "Type number and <Enter>";
const ANNOUNCE: &str =
    "vim.api.nvim_create_autocmd('LspAttach', { once = true, callback = function() print('attached') end })";

fn start<'a>(project: &'a Project, file: &str) -> Terminal<'a> {
    project.write("../.config/nvim/init.lua", ANNOUNCE);
    assert_eq!(project.invoke(&["setup", "neovim", "--yes"]).code, Some(0));
    let terminal = Terminal::start(project, &["nvim", "-n", file]);
    terminal.see("attached");
    terminal
}

/// Answers the numbered menu that comes after `heading`.
pub fn pick(terminal: &Terminal, heading: &str, item: &str) {
    let mut number = None;
    poll(
        || format!("{item:?} after {heading:?} on:\n{}", terminal.screen()),
        || {
            let screen = terminal.screen();
            let menu = screen.rsplit_once(heading).and_then(|(_, rest)| rest.split_once(PROMPT));
            number = menu
                .and_then(|(menu, _)| {
                    menu.lines()
                        .filter_map(|line| line.split_once(": "))
                        .find(|entry| entry.1.starts_with(item))
                })
                .map(|entry| entry.0.to_owned());
            number.is_some()
        },
    );
    terminal.keys(&[&number.unwrap(), "Enter"]);
}

#[test]
fn from_prompt_to_approval_edit_save_test_answer_and_undo() {
    let project = Project::new(vec![
        read(FILE),
        fix(),
        shell("grep -c 'w . h' *.py > ran; cat *.py"),
        say("It multiplies now.\n\nThe check, which only prints the file as it is, passed."),
    ])
    .with(FILE, SOURCE);
    let terminal = start(&project, FILE);
    terminal.keys(&["O# unsaved", "Escape"]);
    terminal.keys(&[":lua vim.diagnostic.set(vim.api.nvim_create_namespace('x'), 0, {{lnum = 2, col = 0, message = 'not an area'}})", "Enter"]);
    terminal.keys(&[":3Emend fix \"this\"", "Enter"]);
    terminal.see("+    label = \"μ😀\"; total = w * h");
    pick(&terminal, "(+1 -1):", "Allow");
    assert_eq!(project.read(FILE), SOURCE);
    pick(&terminal, "cat *.py:", "Allow");
    terminal.see("emend: It multiplies now.");
    assert_has(project.model.last_prompt(), "line 3: not an area");
    assert_has(&project.model.results()[0], "# unsaved");
    assert_eq!(project.model.results()[2], format!("Exit code: 0\n# unsaved\n{FIXED}"));

    terminal.keys(&["3GK"]);
    terminal.see("passed.\n");
    terminal.keys(&["u:wq", "Enter"]);
    terminal.see_exit();
    assert_eq!(project.read(FILE), format!("# unsaved\n{SOURCE}"));
}

#[test]
fn a_code_action_cancels_a_running_command() {
    let project = Project::new(vec![shell(STUBBORN)]).with(FILE, SOURCE).with_variable("EMEND_MODE", "yolo");
    let terminal = start(&project, FILE);
    terminal.keys(&["gra"]);
    pick(&terminal, "Code actions:", "Test `area`");
    project.wait_for_child();
    terminal.see("emend: Run (trap");
    terminal.keys(&["gra"]);
    pick(&terminal, "Code actions:", "Cancel the run");
    terminal.see("emend: Cancelled");
    project.wait_for_child_to_end();
}

#[test]
fn closed_new_and_oddly_ended_files_come_out_right() {
    let script = vec![
        edit("closed.py", "b\n", "b\nc\n"),
        edit("closed.py", "a\n", ""),
        edit("crlf.py", "a\nb", "a\nB\nc"),
        edit("unended.py", "b", "b\nc"),
        edit("unended.py", "c", "C"),
        edit("shorter.py", "b\n", ""),
        write("new/made.py", "x\ny\n"),
        edit("no-language", "a", "A"),
        shell("touch ran"),
    ];
    let project = Project::new(script).with(FILE, SOURCE).with_variable("EMEND_MODE", "yolo");
    let project = project
        .with("closed.py", "a\nb\n")
        .with("crlf.py", "\u{feff}a\r\nb\r\n")
        .with("unended.py", "a\nb")
        .with("shorter.py", "a\n\nb\n")
        .with("no-language", "a\n");
    let terminal = start(&project, FILE);
    terminal.keys(&[":Emend go", "Enter"]);
    terminal.see("emend: Done.");
    assert!(
        project.model.results()[..8]
            .iter()
            .all(|result| result.starts_with("Edited") || result.starts_with("Created")),
        "{:?}",
        project.model.results()
    );
    let files = ["closed.py", "crlf.py", "unended.py", "shorter.py", "new/made.py", "no-language"]
        .map(|name| project.read(name));
    assert_eq!(files, ["b\nc\n", "\u{feff}a\r\nB\r\nc\r\n", "a\nb\nC\n", "a\n\n", "x\ny\n", "A\n"]);
    terminal.keys(&[":qa", "Enter"]);
    terminal.see_exit();
}

#[test]
fn the_chat_takes_a_message_and_does_not_block_quitting() {
    let project = Project::new(vec![say("It adds the sides.")]).with(FILE, SOURCE);
    let terminal = start(&project, FILE);
    terminal.keys(&["gra"]);
    pick(&terminal, "Code actions:", "Open the chat");
    terminal.see("## Your message");
    poll(
        || terminal.screen(),
        || {
            terminal.keys(&[":echo 'in' &buftype", "Enter"]);
            terminal.screen().contains("in nofile")
        },
    );
    terminal.keys(&["iWhat is this?", "Escape", "gra"]);
    pick(&terminal, "Code actions:", "Send");
    terminal.see("What is this?\n\n## emend\n\nIt adds the sides.\n\n## Your message\n\n\n");
    terminal.keys(&[":qa", "Enter"]);
    terminal.see_exit();
}

#[test]
fn emend_try_replays_with_no_model() {
    let project = Project::new(Vec::new()).with_variable("OPENAI_MODEL", "");
    let terminal = Terminal::start(&project, &["emend", "try", "neovim"]);
    terminal.see("def total");
    terminal.see("# REPLAY: no model is configured");
    poll(
        || terminal.screen(),
        || {
            terminal.keys(&[":lua =#vim.lsp.get_clients() .. ' ready'", "Enter"]);
            terminal.screen().contains("1 ready")
        },
    );
    terminal.keys(&[":Emend fix the failing test", "Enter"]);
    for title in ["Allow? Edit", "Allow? Run"] {
        terminal.see(title);
        terminal.keys(&[":Emend", "Enter"]);
        terminal.see("Later");
        terminal.keys(&["y"]);
    }
    terminal.see("(Replay) Fixed");
    assert!(!project.has("../.local/state"));
    assert_eq!(project.model.request_count(), 0);
}

#[test]
fn a_dialog_takes_no_key_in_insert_mode() {
    let gate = Gate::default();
    let project = Project::new(vec![shell("touch ran").pause(&gate)]).with(FILE, SOURCE);
    let terminal = start(&project, FILE);
    terminal.keys(&[":au DiagnosticChanged * call writefile([], 'flagged')", "Enter"]);
    terminal.keys(&[":Emend go", "Enter", "Oy = "]);
    terminal.see("y =");
    gate.open();
    poll(|| terminal.screen(), || project.has("flagged"));
    // Nothing shows that the dialog has been sent, which is a second after the last key.
    std::thread::sleep(std::time::Duration::from_millis(1_500));
    terminal.keys(&["2", "Enter", "Escape"]);
    pick(&terminal, "touch ran:", "Reject");
    terminal.see("emend: Done.");
    terminal.see("y = 2");
    assert!(!project.has("ran"));
}

#[test]
fn undo_takes_back_edits_creations_moves_and_deletions() {
    let script = vec![
        fix(),
        write("new/made.py", "x\n"),
        edit("old.py", "o", "O"),
        shell("true > ran"),
        move_file("old.py", "moved.py"),
    ];
    let project = Project::new(script).with(FILE, SOURCE).with("old.py", "o\n").with("gone.py", "g\n");
    project.model.extend([edit("gone.py", "g", "G"), shell("true > ran"), delete("gone.py")]);
    let project = project.with_variable("EMEND_MODE", "yolo");
    let terminal = start(&project, FILE);
    terminal.keys(&[":Emend go", "Enter"]);
    terminal.see("emend: Done.");
    assert_eq!(
        (&*project.read("moved.py"), project.has("old.py"), project.has("gone.py")),
        ("O\n", false, false)
    );

    terminal.keys(&["O# mine", "Escape", "gra"]);
    pick(&terminal, "Code actions:", "Undo the last run");
    terminal.see("Undid the last run in 5 files");
    terminal.keys(&[":wqa", "Enter"]);
    terminal.see_exit();
    assert_eq!(
        [FILE, "old.py", "gone.py"].map(|name| project.read(name)),
        [&*format!("# mine\n{SOURCE}"), "o\n", "g\n"]
    );
    assert!(!project.has("new") && !project.has("moved.py"));
}

#[test]
fn typing_while_the_agent_edits_loses_no_keystroke() {
    const EDITS: usize = 25;
    let lines = |word: &str| (0..EDITS).map(|at| format!("{word}_{at}_é = 0\n")).collect::<String>();
    let script = (0..EDITS).map(|at| edit("a.py", &format!("old_{at}_é"), &format!("# added\nnew_{at}_é")));
    let project = Project::new(script.collect()).with("a.py", format!("top\n{}end\n", lines("old")));
    let project = project.with_variable("EMEND_MODE", "auto-edit");
    let terminal = start(&project, "a.py");
    terminal.keys(&[":set noautoindent indentexpr=", "Enter", ":Emend go", "Enter"]);

    let mut random = fastrand::Rng::with_seed(7);
    let mut typed = [String::new(), String::new()];
    poll(
        || terminal.screen(),
        || {
            let side = random.usize(..2);
            let key = ["a", "é", "😀", "x y", "\rz"][random.usize(..5)];
            terminal.keys(&[["ggI", "GA"][side], key, "Escape"]);
            typed[side] =
                [format!("{key}{}", typed[0]), format!("{}{key}", typed[1])][side].replace('\r', "\n");
            std::thread::sleep(std::time::Duration::from_millis(random.u64(..60)));
            project.model.request_count() > EDITS
        },
    );
    terminal.keys(&[":wq", "Enter"]);
    terminal.see_exit();
    let edited = lines("# added\nnew");
    assert_eq!(
        project.read("a.py"),
        format!("{}top\n{edited}end{}\n", typed[0], typed[1]),
        "{:?}",
        project.model.results()
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_rule_is_stored_and_a_command_runs_on_unsaved_text() {
    let project = Project::new(vec![fix(), shell("cat *.py > seen; cat seen; rm seen"), say("Checked.")])
        .with(FILE, SOURCE);
    let terminal = start(&project, FILE);
    terminal.keys(&[":Emend go", "Enter"]);
    terminal.see("Always allow stores Edit(");
    pick(&terminal, "(+1 -1):", "Always allow");
    pick(&terminal, "rm seen:", "Run on unsaved text");
    terminal.see("emend: Checked.");
    assert_has(&project.model.results()[1], FIXED);
    assert_eq!((&*project.read(FILE), project.invoke(&["rules"]).stdout.lines().count()), (SOURCE, 1));
}

#[test]
fn undoing_what_was_typed_around_an_edit_restores_every_line() {
    const WORDS: &str = "one\ntwo\nthree\nfour\nfive\n";
    let typing = Gate::default();
    let project =
        Project::new(vec![calls([say("Wait.").pause(&typing), edit("a.txt", "one\n", "TOP\none\n")])])
            .with("a.txt", WORDS)
            .with_variable("EMEND_MODE", "auto-edit");
    let terminal = start(&project, "a.txt");
    terminal.keys(&[":Emend go", "Enter", "4Gomine"]);
    terminal.see("mine");
    typing.open();
    terminal.see("TOP");
    terminal.keys(&["Enter", "more", "Escape", "uuuu", ":wq", "Enter"]);
    terminal.see_exit();
    assert_eq!(project.read("a.txt"), WORDS);
}

#[test]
fn undo_saves_a_file_that_was_saved_for_a_command() {
    let project = Project::new(vec![edit("b.txt", "old", "new"), shell("cp b.txt seen")])
        .with(FILE, SOURCE)
        .with("b.txt", "old\n")
        .with_variable("EMEND_MODE", "yolo");
    let terminal = start(&project, FILE);
    terminal.keys(&[":Emend go", "Enter"]);
    terminal.see("Done.");
    assert_eq!(project.read("seen"), "new\n");
    terminal.keys(&[":Emend undo", "Enter"]);
    terminal.see("Undid the last run");
    assert_eq!((project.has("seen"), &*project.read("b.txt")), (false, "old\n"));
}
