//! Real Neovim, with this repository installed as a package.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::mentions::PIXEL;
use super::neovim::pick;
use crate::support::*;

const INIT: &str = "../.config/nvim/init.lua";
const STATUS_LINE: &str = "vim.o.statusline = \"%t%m %{v:lua.require'emend'.statusline()}\"";
const ASKING: &str = "answers it here";
pub const TY: &str =
    "vim.lsp.config('ty', { cmd = { 'ty', 'server' }, filetypes = { 'python' }, root_markers = { '.git' } })
vim.lsp.enable('ty')";
/// Takes away the capability to pull diagnostics, so that the server publishes them.
const PUSHING: &str = "vim.lsp.config('ty', {
  before_init = function(params) params.capabilities.textDocument.diagnostic = nil end,
  on_init = function(client) client.server_capabilities.diagnosticProvider = nil end,
})";

fn launch<'a>(project: &'a Project, init: &str, files: &[&str]) -> Terminal<'a> {
    let packages = project.home.join(".local/share/nvim/site/pack/test/start");
    std::fs::create_dir_all(&packages).unwrap();
    std::os::unix::fs::symlink(env!("CARGO_MANIFEST_DIR"), packages.join("emend")).unwrap();
    project.write(INIT, format!("{STATUS_LINE}\n{init}"));
    Terminal::start(project, &[&["nvim", "-n"], files].concat())
}

pub fn start<'a>(project: &'a Project, init: &str) -> Terminal<'a> {
    let terminal = launch(project, init, &[FILE]);
    terminal.see("emend: scripted");
    terminal
}

/// Waits for the approval with this title, goes to it and presses `key`.
#[track_caller]
fn answer(terminal: &Terminal, title: &str, key: &str) {
    terminal.see(&format!("Allow? {title}"));
    terminal.keys(&[":Emend", "Enter"]);
    terminal.see("Later");
    terminal.keys(&[key]);
}

#[test]
fn from_prompt_to_reject_allow_save_answer_and_undo() {
    let todos = json!({ "todos": [{ "id": "1", "content": "Multiply", "status": "in_progress" }] });
    let script = vec![
        call("todo_write", todos),
        edit(FILE, "w + h", "w - h"),
        fix(),
        shell("cat *.py > ran"),
        say("It multiplies now."),
    ];
    let project = Project::new(script).with(FILE, SOURCE);
    let terminal = start(&project, "vim.keymap.set('n', '<Space>y', '<Plug>(emend-allow)')");
    terminal.keys(&["O# unsaved", "Escape", "jVj:Emend fix \"this\" | 100%", "Enter"]);
    terminal.see("● Multiply");
    answer(&terminal, "Edit", "r");
    terminal.see("Tell the model why");
    terminal.keys(&["not minus", "Enter"]);
    terminal.see("total = w * h");
    answer(&terminal, "Edit", "y");
    terminal.see("Allow? Run cat");
    poll(
        || terminal.screen(),
        || {
            terminal.keys(&["Space", "y"]);
            project.has("ran")
        },
    );
    terminal.see("It multiplies now.");
    assert_has(project.model.last_prompt(), "fix \"this\" | 100%\n");
    assert_has(project.model.last_prompt(), "Selected, lines 2-3:");
    assert_has(&project.model.results()[1], "not minus");
    assert_eq!(project.read("ran"), format!("# unsaved\n{FIXED}"));

    terminal.keys(&["C-w", "l", "?Run cat", "Enter", "za"]);
    terminal.see("Exit code: 0");
    terminal.keys(&["C-w", "h", ":Emend undo", "Enter"]);
    terminal.see("Undid the last run");
    terminal.keys(&[":wq", "Enter"]);
    terminal.see_exit();
    assert_eq!(project.read(FILE), format!("# unsaved\n{SOURCE}"));
}

#[test]
fn a_hook_formats_each_edit_before_the_next() {
    let edits =
        calls([edit(FILE, "w + h", "w * h + int('0')"), edit(FILE, "return total", "return 'x', total")]);
    let config = r#"mode = "auto-edit"
hooks.PostToolUse = [{ hooks = [{ type = "command", command = '''sed -i "s/'/\"/g" *.py''' }] }]"#;
    let project = Project::new(vec![edits]).with(FILE, SOURCE).with(CONFIG, config);
    let terminal = start(&project, "");
    terminal.keys(&[":Emend go", "Enter"]);
    terminal.see("Done.");
    terminal.see("return \"x\", total");
    assert_eq!(project.read(FILE), FIXED.replace("h\n    return", "h + int(\"0\")\n    return \"x\","));
    terminal.keys(&[":Emend revert all", "Enter"]);
    terminal.see("Reverted");
    terminal.keys(&[":wqa", "Enter"]);
    terminal.see_exit();
    assert_eq!(project.read(FILE), SOURCE);
}

#[test]
fn typing_goes_on_in_its_place_after_a_reload_or_an_edit_of_that_line() {
    let format = || shell("sed -i -f format.sed *.py");
    let rewrite = || edit(FILE, "return total", "return round(total, 2)");
    let formatted = format!("# One\n# Two\n{FIXED}");
    for (second, keys, sign, expected) in [
        (format(), "GA  # is ", "# Two", formatted.replace("return total", "return total  # is mine")),
        (format(), "Go", "# Two", format!("{formatted}mine\n")),
        (rewrite(), "GA", "total, 2)", FIXED.replace("return total", "return round(total, 2)mine")),
    ] {
        let gate = Gate::default();
        let project = Project::new(vec![calls([fix(), second]).pause(&gate)])
            .with(FILE, SOURCE)
            .with("format.sed", "1i # One\\n# Two\ns/ $//\n/^$/d\n")
            .with(CONFIG, "mode = 'yolo'");
        let terminal = start(&project, "");
        terminal.keys(&[":Emend go", "Enter", keys]);
        terminal.see("-- INSERT --");
        gate.open();
        terminal.see(sign);
        terminal.see("Done.");
        terminal.keys(&["mine", "Escape", ":wqa", "Enter"]);
        terminal.see_exit();
        assert_eq!(project.read(FILE), expected);
    }
}

#[test]
fn a_hook_waits_until_the_user_has_left_insert_mode() {
    let gate = Gate::default();
    let config = "mode = 'yolo'\nhooks.Stop = [{ hooks = [{ type = 'command', command = 'cp *.py seen' }] }]";
    let project = Project::new(vec![fix().pause(&gate)]).with(FILE, SOURCE).with(CONFIG, config);
    let terminal = start(&project, "");
    terminal.keys(&[":Emend go", "Enter", "GA + "]);
    terminal.see("-- INSERT --");
    gate.open();
    terminal.see("Save [id]");
    terminal.keys(&["1", "Escape"]);
    poll(|| terminal.screen(), || project.has("seen") && project.read("seen").ends_with("total + 1\n"));
}

#[test]
fn a_document_of_the_servers_opens() {
    let project = Project::new(vec![fix()]).with(FILE, SOURCE).with(CONFIG, "mode = 'yolo'");
    let terminal = start(&project, "");
    terminal.keys(&[":Emend go", "Enter"]);
    terminal.see("Done.");
    terminal.keys(&[":Emend diff", "Enter"]);
    terminal.see("@@ -1,3 +1,3 @@");
}

#[test]
fn hunks_are_answered_one_by_one() {
    let project = Project::new(vec![edit("b.py", "a\n-\nb\n-\nc\n", "A\n-\nB\n-\nC\n")]);
    let project = project.with(FILE, SOURCE).with("b.py", "a\n-\nb\n-\nc\n");
    let terminal = start(&project, "");
    terminal.keys(&[":Emend go", "Enter"]);
    answer(&terminal, "Edit b.py (+3 -3)", "]cn");
    terminal.see("hunk 2 of 2");
    terminal.keys(&["y"]);
    terminal.see_gone("hunk 2 of 2");
    terminal.see("Allow? Edit b.py (+1 -1)");
    terminal.keys(&["n"]);
    terminal.see("Done.");
    terminal.keys(&[":wqa", "Enter"]);
    terminal.see_exit();
    assert_eq!(project.read("b.py"), "a\n-\nb\n-\nC\n");
}

#[test]
fn an_approval_takes_no_key_in_any_mode() {
    // The keys before it comes, those after, and the file's first line in the end.
    let ways = [
        (&["Oany "][..], &["yY1", "Escape"][..], "any yY1"),
        (&["C-w", "l", "C-w", "j"], &["C-w", "j", "Ayy", "C-w", "k"], "def area(w, h):"),
        (&["vll"], &["cyn", "Escape"], "yn area(w, h):"),
        (&[":s/def/"], &["yes/", "Enter"], "yes area(w, h):"),
        (&["q:is/def/"], &["yes/", "Enter"], "yes area(w, h):"),
    ];
    for (before, after, line) in ways {
        let gate = Gate::default();
        let project = Project::new(vec![shell("touch ran").pause(&gate)]).with(FILE, SOURCE);
        let noting = "vim.api.nvim_create_autocmd('User', { pattern = 'EmendChanged', callback = function()
            if require('emend').statusline():find('Allow') then vim.fn.writefile({}, 'asked') end end })";
        let terminal = start(&project, noting);
        terminal.keys(&[":Emend go", "Enter"]);
        terminal.see("Waiting for the model");
        terminal.keys(before);
        gate.open();
        poll(|| terminal.screen(), || project.has("asked"));
        terminal.keys(after);
        terminal.see(ASKING);
        terminal.keys(&[":wq", "Enter"]);
        terminal.see_exit();
        assert_eq!((project.read(FILE).lines().next(), project.has("ran")), (Some(line), false));
    }
}

#[test]
fn the_next_approval_does_not_come_under_the_cursor() {
    let project = Project::new(vec![shell("touch first"), shell("touch second")]).with(FILE, SOURCE);
    let terminal = start(&project, "");
    terminal.keys(&[":Emend go", "Enter"]);
    answer(&terminal, "Run touch first", "y");
    terminal.see("Allow? Run touch second");
    terminal.keys(&["yyP:Emend cancel", "Enter"]);
    terminal.see("Cancelled");
    terminal.see_gone(ASKING);
    assert!(project.has("first") && !project.has("second"));
}

#[test]
fn the_chat_follows_the_stream_keeps_a_draft_and_never_blocks_quitting() {
    let gate = Gate::default();
    let many = (1..=60).map(|at| format!("row {at}\n")).collect::<String>();
    let project = Project::new(vec![say(&many).pause(&gate).and_say("The end.")]).with(FILE, SOURCE);
    let terminal = start(&project, "");
    terminal.keys(&["Vj:Emend chat", "Enter"]);
    terminal.see("About [id] é.py:1-2");
    terminal.keys(&["What is", "Enter", "this?", "C-s"]);
    terminal.see("row 60");
    terminal.keys(&["a draft"]);
    gate.open();
    terminal.see("The end.");
    terminal.see("a draft");
    assert_lacks(terminal.screen(), "this?");
    assert!(project.model.last_prompt().starts_with("What is\nthis?\n"));
    assert_has(project.model.last_prompt(), "Selected, lines 1-2:");

    terminal.keys(&["Escape", ":q", "Enter"]);
    terminal.see_gone("The end.");
    terminal.keys(&["gra"]);
    pick(&terminal, "Code actions:", "Open the chat");
    terminal.see("a draft");
    terminal.keys(&["Escape", "C-w", "h", ":q", "Enter"]);
    terminal.see_exit();
}

#[test]
fn a_running_command_is_cancelled_and_the_models_words_are_never_evaluated() {
    let command = format!(": '%{{writefile([],\"hit\")}}'; {STUBBORN}");
    let project = Project::new(vec![shell(&command)]).with(FILE, SOURCE);
    // This form evaluates the function's result, as statusline plugins do.
    let terminal = start(&project, "vim.o.statusline = \"%{%v:lua.require'emend'.statusline()%}\"");
    terminal.keys(&[":Emend go", "Enter"]);
    answer(&terminal, "Run : '%{writefile", "y");
    project.wait_for_child();
    terminal.see("emend: Run : '％{writefile");
    terminal.keys(&[":Emend cancel", "Enter"]);
    terminal.see("Cancelled");
    project.wait_for_child_to_end();
    assert!(!project.has("hit"));
}

#[test]
fn a_real_servers_diagnostic_is_fixed_and_its_new_one_reaches_the_model() {
    for delivery in ["", PUSHING] {
        let lookup = json!({ "operation": "goToDefinition", "filePath": FILE, "line": 2, "query": "half" });
        let script = vec![
            call("lsp", lookup),
            edit("closed.py", "return n", "return nn"),
            edit("closed.py", "half", "third"),
            say("Noted."),
        ];
        let project = Project::new(script)
            .with(FILE, "from closed import half\nx = 'é😀'; half('two')\n")
            .with("closed.py", "older = missing\ndef half(n: int):\n    return n\n")
            .with(CONFIG, "mode = 'auto-edit'\ndiagnostics.waitMs = 20000");
        let terminal = start(&project, &format!("{TY}\n{delivery}"));
        terminal.see("E x = ");
        terminal.keys(&["jgra"]);
        pick(&terminal, "Code actions:", "Fix with agent");
        terminal.see("Noted.");
        // When it publishes, this server checks only the file that has changed.
        if delivery != PUSHING {
            assert_has(&project.model.results()[2], "é.py:1: error: Module `closed` has no member `half`");
        }
        let request = project.model.messages("user").join("\n") + &project.model.results().concat();
        assert_has(&request, "line 2 (ty): Argument to function `half` is incorrect");
        assert_eq!(project.model.results()[0], "closed.py:2: def half(n: int):\n");
        assert_has(&request, "since your edits:\nclosed.py:3: error: Name `nn` used when not defined (ty)]");
    }
}

#[test]
fn a_real_server_answers_hovers_references_and_symbols() {
    let ask = |operation| {
        call("lsp", json!({ "operation": operation, "filePath": FILE, "line": 3, "query": "total" }))
    };
    let script = vec![calls(["hover", "findReferences", "documentSymbol"].map(ask))];
    let project = Project::new(script).with(FILE, SOURCE.replace("w + h", "len(label)"));
    let terminal = start(&project, TY);
    terminal.keys(&[":Emend go", "Enter"]);
    terminal.see("Done.");
    let results = project.model.results();
    assert_has(&results[0], "Literal[2]");
    assert_eq!(results[1].lines().count(), 2, "{results:?}");
    assert_eq!(results[2], "1: function area\n");
}

#[test]
fn files_are_reloaded_and_saved_only_where_that_loses_nothing() {
    let script = vec![
        edit("no-filetype", "a", "A"),
        shell("echo '# formatted' >> *.py"),
        say("Formatted."),
        edit("no-filetype", "A", "B"),
        say("Edited."),
        shell("touch ran"),
    ];
    let project = Project::new(script).with(FILE, SOURCE).with("no-filetype", "a\n");
    let project = project.with_variable("EMEND_MODE", "yolo");
    let terminal = start(&project, "");
    terminal.keys(&[":Emend one", "Enter"]);
    terminal.see("Formatted.");
    terminal.see("\n+ # formatted");
    assert_eq!(project.read("no-filetype"), "A\n");

    terminal.keys(&[":Emend two", "Enter"]);
    terminal.see("Edited.");
    project.write("no-filetype", "theirs\n");
    terminal.keys(&[":Emend three", "Enter"]);
    terminal.see("Save no-filetype to run");
    assert!(project.read("no-filetype") == "theirs\n" && !project.has("ran"));
}

#[test]
fn subcommands_complete_and_lookalikes_are_prompts() {
    let project = Project::new(Vec::new()).with("notes.md", "a note");
    let terminal = launch(&project, "vim.g.emend = { autostart = false, auto_chat = false }", &[]);
    terminal.see("[No Name]");
    terminal.keys(&["iscratch text", "Escape", ":Emend undo the change in @not", "Tab", "Enter"]);
    terminal.see("Answered.");
    assert_has(project.model.last_prompt(), "undo the change in @notes.md\n");
    assert_has(project.model.last_prompt(), "scratch text");

    terminal.keys(&[":Emend mode pl", "Tab", "Enter"]);
    terminal.see("emend: scripted · plan");
    terminal.keys(&[":Emend res", "Tab", "Enter"]);
    terminal.keys(&[":Emend toggle", "Enter"]);
    terminal.see(" Mode plan: ");
    terminal.see_gone("undo the change");
    terminal.see("emend: scripted · plan");
    assert_eq!(project.model.request_count(), 1);
}

#[test]
fn help_and_health_name_what_is_wrong() {
    let project = Project::new(Vec::new()).with(FILE, SOURCE).with_variable("OPENAI_MODEL", "");
    let terminal = launch(&project, "vim.g.emend = { chat_sid = 'left' }", &[FILE]);
    terminal.see("emend: no model");
    terminal.keys(&[":checkhealth emend", "Enter"]);
    terminal.see("vim.g.emend.chat_sid is not a setting");
    terminal.see("No model is set up");
    terminal.keys(&[":help emend-review", "Enter"]);
    terminal.see("An approval opens below your file");

    let project = Project::new(Vec::new()).with(FILE, SOURCE);
    let terminal = launch(&project, "vim.lsp.config('emend', { cmd = { 'elsewhere' } })", &[FILE]);
    terminal.see("def area");
    terminal.keys(&[":Emend go", "Enter"]);
    terminal.see("`elsewhere` is not on PATH. See :help emend-install");
}

#[test]
fn the_help_tags_are_current_and_no_key_is_mapped() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/editors/neovim");
    let read = |name: &str| std::fs::read_to_string(format!("{folder}/{name}")).unwrap();
    let project = Project::new(Vec::new()).with("doc/emend.txt", read("doc/emend.txt"));
    let unplugged = "filter(map(maplist(), 'v:val.lhs'), 'v:val !~# \"^<Plug>\"')";
    let keys = |name| format!("call writefile({unplugged}, '{name}')");
    let load = format!("set rtp+={folder} | runtime plugin/emend.lua");
    let steps = ["helptags doc", &keys("before"), &load, &keys("after"), "quit"];
    let mut neovim = project.command("nvim");
    neovim.args(["--clean", "--headless"]).args(steps.iter().flat_map(|step| ["-c", step]));
    assert_eq!(String::from_utf8(neovim.output().unwrap().stderr).unwrap(), "");
    assert_eq!(project.read("doc/tags"), read("doc/tags"));
    assert_eq!(project.read("after"), project.read("before"));
}

#[test]
fn a_save_does_not_format_what_is_being_typed() {
    let gate = Gate::default();
    let project = Project::new(vec![fix(), shell("touch ran").pause(&gate)]).with(FILE, SOURCE);
    let project = project.with_variable("EMEND_MODE", "yolo");
    let terminal = start(&project, r"vim.cmd([[autocmd BufWritePre * silent! %s/\s\+$//]])");
    terminal.keys(&[":Emend go", "Enter"]);
    terminal.see("✓ Edit");
    terminal.keys(&["O# hello "]);
    terminal.see("# hello");
    gate.open();
    terminal.see("Done.");
    terminal.keys(&["world"]);
    terminal.see("# hello world");
}

#[test]
fn what_comes_while_typing_or_out_of_sight_is_told_and_a_session_leaves_no_window() {
    let gate = Gate::default();
    let project =
        Project::new(vec![shell("touch ran").pause(&gate), say(&"row\n".repeat(60))]).with(FILE, SOURCE);
    let terminal = start(&project, "vim.g.emend = { auto_review = false }");
    terminal.keys(&[":Emend go", "Enter", "i"]);
    terminal.see("Waiting for the model");
    gate.open();
    terminal.see("é.py emend: Allow?");
    terminal.keys(&["Escape"]);
    terminal.see("\nemend: Allow? Run touch ran");
    terminal.keys(&[":Emend reject", "Enter"]);
    terminal.see("row");
    terminal.keys(&["C-w", "l", "gg", ":Emend mode bogus", "Enter"]);
    terminal.see("\nemend: ");
    terminal.see_gone(":Emend mode");
    terminal.see("bogus");

    terminal.keys(&["C-w", "h", ":mksession ../session.vim | qa", "Enter"]);
    terminal.see_exit();
    drop(terminal);
    let terminal = Terminal::start(&project, &["nvim", "-n", "-S", "../session.vim"]);
    terminal.see("emend: scripted");
    terminal.keys(&[":q", "Enter"]);
    terminal.see_exit();
}

#[test]
fn a_command_is_completed_a_question_answered_and_the_conversation_resumed() {
    let options = json!([{ "label": "Red" }, { "label": "Blue" }]);
    let ask = call(
        "ask_user_question",
        json!({ "questions": [{ "question": "Which colour?", "options": options }, { "question": "And then?", "options": options }] }),
    );
    let project = Project::new(vec![ask, say("Painted.")])
        .with(FILE, SOURCE)
        .with("src/wall.txt", "")
        .with(".emend/commands/paint.md", "---\ndescription: With a brush\n---\nPaint {{args}}");
    let terminal = start(&project, "");
    terminal.keys(&[":Emend chat", "Enter", "/pa"]);
    terminal.see("/paint With a brush");
    terminal.keys(&["C-n", " @wa"]);
    terminal.see("@src/wall.txt");
    terminal.keys(&["C-n", "C-s"]);
    terminal.see("2. Blue");
    terminal.keys(&["Escape", ":Emend", "Enter"]);
    terminal.see("2 Blue");
    terminal.keys(&["2"]);
    terminal.see("\n And then?");
    terminal.keys(&["1"]);
    terminal.see("Painted.");
    assert_has(project.model.last_prompt(), "Paint @src/wall.txt");
    assert_has(&project.model.results()[0], "> Blue\nAnd then?\n> Red");
    terminal.keys(&[":qa!", "Enter"]);
    terminal.see_exit();

    let terminal = Terminal::start(&project, &["nvim", "-n", FILE]);
    terminal.see("emend: scripted");
    terminal.keys(&[":Emend resume", "Enter"]);
    terminal.see("1: /paint @src/wall.txt (");
    terminal.keys(&["1", "Enter"]);
    terminal.see("Painted.");
    terminal.keys(&[":Emend /pai", "Tab"]);
    terminal.see(":Emend /paint");
}

#[test]
fn a_background_agent_is_shown_asks_and_reports() {
    let gate = Gate::default();
    let project =
        Project::new(vec![background_agent("JOB"), say("Launched."), say("It is fixed.")]).with(FILE, SOURCE);
    project.model.cast("JOB", [fix().pause(&gate)]);
    let terminal = start(&project, "");
    terminal.keys(&[":Emend go", "Enter"]);
    for shown in ["(background)", "… general-purpose: a job", "emend: general-purpose: a job"] {
        terminal.see(shown);
    }
    terminal.keys(&["O# typed meanwhile", "Escape"]);
    gate.open();
    answer(&terminal, "general-purpose: Edit", "y");
    terminal.see("It is fixed.");
    terminal.see("emend: scripted");
    terminal.keys(&[":w", "Enter"]);
    poll(|| terminal.screen(), || project.peek(FILE) == format!("# typed meanwhile\n{FIXED}"));
}

#[test]
fn the_arena_is_compared_and_one_result_applied() {
    let project = crate::orchestration::arena::two_models();
    let terminal = launch(&project, "", &[FILE]);
    terminal.see("emend: main");
    terminal.keys(&[
        "O# unsaved",
        "Escape",
        ":3Emend arena --models wrong,right --check 'grep -F \"w * h\" *.py' fix it",
        "Enter",
    ]);
    terminal.see(ASKING);
    terminal.keys(&[":Emend", "Enter"]);
    for shown in ["1.  wrong  finished  failed", "2.  right  finished  passed", "2 Apply 2. right"] {
        terminal.see(shown);
    }
    terminal.keys(&["2"]);
    terminal.see("Applied right's changes");
    terminal.see_gone("Later");
    terminal.keys(&[":w", "Enter"]);
    poll(|| terminal.screen(), || project.peek(FILE) == format!("# unsaved\n{FIXED}"));
}

#[test]
fn a_file_that_has_changed_on_disk_is_reloaded_before_a_prompt() {
    let project = Project::new(vec![fix()]).with(FILE, SOURCE).with_variable("EMEND_MODE", "auto-edit");
    let terminal = start(&project, "");
    project.write(FILE, format!("{SOURCE}pulled = True\n"));
    terminal.keys(&[":Emend go on", "Enter"]);
    terminal.see("Done.");
    assert_has(&project.model.results()[0], "Edited");
    terminal.see("pulled = True");
}

#[test]
fn a_refactor_is_reviewed_at_the_code_and_rewound() {
    let script = vec![
        fix(),
        write("b.py", "first()\n"),
        shell("sed -i s/area/size/ c.py; rm d.py"),
        say("Refactored."),
    ];
    let project =
        Project::new(script).with(FILE, SOURCE).with("c.py", "x\ny = area(1)\n").with("d.py", "d\n");
    let project = project.with_variable("EMEND_MODE", "yolo");
    let terminal = start(&project, "vim.keymap.set('n', ']i', '<Plug>(emend-next)')");
    terminal.keys(&[":Emend refactor it", "Enter"]);
    terminal.see("4 files, +3 −3");
    terminal.keys(&[":Emend toggle", "Enter", "O# mine", "Escape"]);
    terminal.see("total = w + h\n+     label = \"μ😀\"; total = w * h");

    terminal.keys(&["]i", ":Emend comment", "Enter"]);
    terminal.see("Comment, for the next prompt");
    terminal.keys(&["why times?", "Enter"]);
    terminal.see("‹ why times?");
    terminal.keys(&["]i"]);
    terminal.see("+ first()");
    terminal.keys(&[":Emend keep", "Enter"]);
    terminal.see("Kept 1 change; 3 left");
    terminal.keys(&["]i"]);
    terminal.see("y = area(1)\n+ y = size(1)");
    terminal.keys(&[":Emend revert", "Enter"]);
    terminal.see("Reverted in c.py");
    terminal.keys(&[":Emend changes", "Enter"]);
    terminal.see("d.py|1| Deleted");
    terminal.keys(&["G:Emend revert", "Enter"]);
    terminal.see("Reverted in d.py");
    assert_eq!([project.read("c.py"), project.read("d.py")], ["x\ny = area(1)\n", "d\n"]);

    terminal.keys(&[":cclose", "Enter", ":Emend send-comments", "Enter"]);
    terminal.see("Done.");
    assert_has(project.model.last_prompt(), "why times?");
    assert_has(project.model.last_prompt(), "-y = size(1)\n+y = area(1)");
    terminal.keys(&[":Emend rewind", "Enter"]);
    terminal.see("Later");
    terminal.keys(&["2"]);
    terminal.see("3 The files alone");
    terminal.keys(&["1"]);
    terminal.see("Rewound to before");
    terminal.see("│ refactor it");
    assert!(!project.has("b.py"));
}

#[test]
fn a_pending_edit_is_drawn_at_the_code() {
    let project = Project::new(vec![fix(), write("b.py", "b\n"), say("Both.")]).with(FILE, SOURCE);
    let terminal = start(&project, "vim.g.emend = { auto_chat = false }");
    terminal.keys(&[":Emend go", "Enter"]);
    terminal.see("-     label = \"μ😀\"; total = w + h\n      label = \"μ😀\"; total = w * h");
    answer(&terminal, "Edit", "E");
    terminal.see("Answered. 2 files, +2 −1, 2 unsaved");
}

#[test]
fn a_patch_moves_a_file_and_edits_it() {
    let input = "*** Begin Patch\n*** Update File: b.py\n*** Move to: c.py\n-b = 1\n+b = 2\n*** End Patch";
    let script = vec![call("apply_patch", json!({ "input": input })), say("It is over.")];
    let project = Project::new(script).with(FILE, SOURCE).with("b.py", "b = 1\n");
    let terminal = start(&project, "");
    terminal.keys(&[":Emend go", "Enter"]);
    answer(&terminal, "Make 2 changes", "y");
    terminal.see("It is over.");
    assert_has(&project.model.results()[0], "Moved b.py to c.py.\nEdited c.py");
}

#[test]
fn keys_for_one_approval_reach_neither_the_next_nor_the_file() {
    let long: String =
        (0..60).map(|line| format!("v{line} = {}\n", if line % 20 == 5 { "old" } else { "0" })).collect();
    let all = call(
        "edit",
        json!({ "file_path": "b.py", "old_string": "old", "new_string": "new", "replace_all": true }),
    );
    let project = Project::new(vec![calls([all, shell("touch ran")]), say("It is over.")])
        .with(FILE, SOURCE)
        .with("b.py", long);
    let terminal = start(&project, "require('emend').setup({ chat_side = 'left' })");
    terminal.keys(&[":Emend go", "Enter"]);
    answer(&terminal, "Edit b.py", "yny");
    terminal.see("(+2 -2), hunk by hunk");
    terminal.see("Allow? Run touch");
    terminal.see("Later");
    terminal.keys(&[":Emend stop", "Enter"]);
    terminal.see("Cancelled");
    assert!(terminal.screen().contains("def area") && !project.has("ran"));
    project.model.allow_unplayed_replies();
}

#[test]
fn an_inline_edit_a_citation_code_the_quickfix_list_and_a_draft() {
    let script = vec![
        say("```\nreturn w * h\n```"),
        shell("echo b.py:2: broken; exit 1"),
        say("See b.py:2 now.\n```python\nimport os\n```"),
    ];
    let project = Project::new(script)
        .with(FILE, SOURCE)
        .with("b.py", "a = 1\nCITED = 2\n")
        .with(CONFIG, "mode = 'yolo'");
    let terminal = start(&project, "");
    terminal.keys(&[":3Emend edit multiply", "Enter"]);
    terminal.see("keep it, revert it");
    assert!(terminal.screen().contains("    return w * h") && !terminal.screen().contains("Ctrl-S"));
    terminal.keys(&[":Emend go", "Enter"]);
    terminal.see("go opens all");
    terminal.see("import os");
    terminal.keys(&["C-w", "l", "G", "gp"]);
    terminal.keys(&[":w", "Enter"]);
    poll(|| terminal.screen(), || project.read(FILE).contains("import os"));
    terminal.keys(&["C-w", "p", "?See", "Enter", "Enter"]);
    terminal.see("CITED");
    terminal.keys(&["C-w", "p", "?go opens", "Enter", "gq"]);
    terminal.see("b.py|2|");
    terminal.keys(&[":Emend chat", "Enter", "Up"]);
    terminal.keys(&[" on later", "Escape", ":qa!", "Enter"]);
    terminal.see_exit();
    drop(terminal);

    let later = Terminal::start(&project, &["nvim", "-n", FILE]);
    later.see("emend: scripted");
    later.keys(&[":Emend chat", "Enter"]);
    later.see("go on later");
}

#[test]
fn a_dropped_picture_and_the_quickfix_list_go_with_the_prompt() {
    let picture = BASE64_STANDARD.decode(PIXEL).unwrap();
    let project = Project::new(Vec::new())
        .with(FILE, SOURCE)
        .with("../my shot.png", &picture)
        .with("../private.png", &picture)
        .with(CONFIG, "permissions.deny = ['Read(~/private.png)']");
    let terminal = start(&project, "vim.fn.setqflist({ { filename = 'b.py', lnum = 3, text = 'listed' } })");
    let home = project.home.display();
    terminal.keys(&[&format!(":Emend see @quickfix {home}/my\\ shot.png '{home}/private.png'"), "Enter"]);
    terminal.see("Done.");
    let sent = project.model.last_request();
    assert!(sent.contains("b.py:3: listed") && sent.matches(PIXEL).count() == 1, "{sent}");
}

#[test]
fn a_program_that_is_too_old_is_named() {
    let project = Project::new(vec![]).with(FILE, SOURCE);
    // The versions are as long as each other, so the message's length still holds.
    let swap = format!("s/\"version\":\"{}\"/\"version\":\"0.1.0\"/", env!("CARGO_PKG_VERSION"));
    project.write_program("old", &format!("emend lsp | perl -pe 'BEGIN {{ $| = 1; $/ = \"}}\" }} {swap}'"));
    let terminal = launch(&project, "vim.lsp.config('emend', { cmd = { './old' } })", &[FILE]);
    terminal.see("The program is 0.1.0, and this plugin needs");
    terminal.keys(&[":echo 'cleared'", "Enter"]);
    terminal.see("cleared");
    terminal.keys(&[":Emend hello", "Enter"]);
    terminal.see("Update the program");
    assert_eq!(project.model.request_count(), 0);
}
