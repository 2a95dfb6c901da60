//! ty, rust-analyzer and typescript-language-server, in `emend run` and in editors.

use super::*;
use crate::editors::{helix, neovim_plugin};

fn nth_request(project: &Project, number: usize) -> String {
    project.model.requests()[number].to_string()
}

#[test]
fn an_error_in_a_file_that_was_not_edited_is_heard_in_the_next_request_and_counted() {
    let project = python(
        &format!("{PATIENT}{TY}"),
        vec![edit("shapes.py", "h: int)", "h: int, d: int)"), edit("room.py", "2))", "2, 3))")],
    );
    project.write("hall.py", format!("{ROOM}older: int = ''\r\n"));
    assert_has(told(&project), "2 files, +2 −2, 1 new error");
    assert_has(nth_request(&project, 1), "room.py:3: error: No argument provided for required parameter `d`");
    assert_lacks(project.model.last_request(), "not assignable");

    project.model.extend([edit("hall.py", "2))", "2, 3))")]);
    assert_has(told(&project), "no new errors");
}

#[test]
fn of_two_errors_with_the_same_words_the_new_one_is_named() {
    let project = python(&format!("{PATIENT}{TY}"), vec![edit("twins.py", "b = 1", "b = unknown")])
        .with("twins.py", "a = unknown\nb = 1\n");
    assert_has(told(&project), "1 new error");
    assert_has(nth_request(&project, 1), "twins.py:2: error");
    assert_lacks(nth_request(&project, 1), "twins.py:1: error");
}

#[test]
fn lookups_and_a_quick_fix_work_with_no_editor() {
    let at_call = json!({ "filePath": "room.py", "line": 3, "query": "area" });
    let script = vec![
        lsp("goToDefinition", at_call.clone()),
        lsp("hover", at_call.clone()),
        shell("printf 'import shapes\\nshapes.area(1, 1)\\n' > new.py"),
        lsp("findReferences", at_call),
        lsp("codeActions", json!({ "filePath": "loft.py", "line": 1 })),
        lsp("applyCodeAction", json!({ "filePath": "loft.py", "line": 1, "query": "import shapes.area" })),
    ];
    let project = python(&format!("{PATIENT}{TY}"), script).with("loft.py", "print(area(1, 2))\r\n");
    let expected = [
        "shapes.py:1: def area",
        "w: int",
        RAN,
        "new.py:2: shapes.area",
        "import shapes.area (quickfix)",
        "Edited loft.py",
    ];
    assert_each_has(&project.results(), &expected);
    assert_eq!(project.read("loft.py"), "from shapes import area\r\nprint(area(1, 2))\r\n");
}

#[test]
fn a_rename_needs_the_right_to_edit_every_file_and_is_undone_as_one() {
    let project = python(&format!("permissions.allow = ['Read']\n{TY}"), vec![]);
    let before = || ["shapes.py", "room.py", "hall.py"].map(|name| project.read(name));
    let renaming = || [rename("room.py", 3, "area", "size")];
    for (mode, refusal) in [("default", ASKED), ("plan", "plan mode")] {
        assert_has(&project.results_in(mode, renaming())[0], refusal);
    }
    for rule in ["Edit(hall.py)", "Read(hall.py)"] {
        project.write(CONFIG, format!("permissions.deny = ['{rule}']\n{TY}"));
        assert_has(&project.results_in("yolo", renaming())[0], rule);
    }
    assert_eq!(before(), [SHAPES, ROOM, ROOM]);

    project.write(CONFIG, TY);
    project.results_in("auto-edit", renaming());
    assert_eq!(before(), [SHAPES, ROOM, ROOM].map(|text| text.replace("area", "size")));
    assert_eq!(project.invoke(&["undo", "--yes"]).code, Some(0));
    assert_eq!(before(), [SHAPES, ROOM, ROOM]);
}

#[test]
fn an_agent_in_a_worktree_is_answered_about_its_own_copy() {
    let project = python(TY, vec![agent("in the copy", json!({ "isolation": "worktree" }))]).committed();
    let references = lsp("findReferences", json!({ "filePath": "shapes.py", "line": 1, "query": "area" }));
    project.model.cast("in the copy", [delete("hall.py"), references, say("Done.")]);
    project.results();
    let found = &project.model.results_of("in the copy")[1];
    assert!(found.contains("room.py:3") && !found.contains("hall.py") && !found.contains('/'), "{found}");
}

#[test]
fn helix_is_asked_once_and_then_renames_in_an_unsaved_file_and_one_that_is_not_open() {
    let script = vec![
        rename("shapes.py", 1, "area", "size"),
        edit(FILE, "size(3, 4)", "size(3, '4')"),
        say("Renamed."),
    ];
    let project = python(PATIENT, script)
        .with(FILE, "from shapes import area\n")
        .with_variable("EMEND_DETECT_LANGUAGE_SERVERS", "");
    let terminal = helix::start(&project, "");
    helix::insert(&terminal, "o", "area(3, 4)");
    helix::prompt(&terminal, "rename it");
    terminal.see("Start the language server ty");
    helix::press_until(&terminal, "y", "Rename `area` to `size`");
    helix::press_until(&terminal, "y", "+size(3, '4')");
    helix::press_until(&terminal, "y", "1 new error");
    assert_has(
        project.model.last_request(),
        &format!("{FILE}:2: error: Argument to function `size` is incorrect"),
    );
    terminal.keys(&[":wqa", "Enter"]);
    terminal.see_exit();
    assert_eq!(
        [project.read(FILE), project.read("hall.py")],
        ["from shapes import size\nsize(3, '4')\n", &ROOM.replace("area", "size")]
    );
}

#[test]
fn neovims_own_server_renames_and_fixes_through_the_plugin() {
    let fix = lsp("applyCodeAction", json!({ "filePath": FILE, "line": 1, "query": "import shapes.area" }));
    let project = python("mode = 'auto-edit'", vec![fix, rename(FILE, 2, "area", "size"), say("Renamed.")])
        .with(FILE, "area(3, 4)\n")
        .with("hall.py", format!("\u{feff}{ROOM}"));
    let terminal = neovim_plugin::start(&project, neovim_plugin::TY);
    terminal.see("E area(3, 4)");
    terminal.keys(&[":Emend go", "Enter"]);
    terminal.see("Renamed.");
    terminal.keys(&[":wqa", "Enter"]);
    terminal.see_exit();
    assert_eq!(
        [project.read(FILE), project.read("hall.py")],
        ["from shapes import size\nsize(3, 4)\n", &format!("\u{feff}{}", ROOM.replace("area", "size"))]
    );
}

#[test]
fn typescripts_server_renames_organises_imports_and_confirms_a_clean_edit() {
    let server = json!({ "typescript": { "command": format!("{PEERS}/node_modules/.bin/typescript-language-server"), "args": ["--stdio"] } });
    let script = vec![
        rename("a.ts", 1, "area", "size"),
        edit("a.ts", "w: number", "w: string"),
        edit("b.ts", "(1)", "('1')"),
        lsp("applyCodeAction", json!({ "filePath": "b.ts", "query": "Organize Imports" })),
    ];
    let project = Project::new(script)
        .with(CONFIG, PATIENT)
        .with(".lsp.json", server.to_string())
        .with("tsconfig.json", "{}")
        .with("a.ts", "export function area(w: number) {}\nexport const b = 1;\n")
        .with("b.ts", "import { area, b } from './a';\r\nconsole.log('é😀', b, area(1));\r\n");
    project.invoke(&["trust"]);
    assert_has(told(&project), "no new errors");
    assert_has(nth_request(&project, 2), "b.ts:2: error: Argument of type 'number' is not assignable");
    assert_eq!(
        project.read("b.ts"),
        "import { b, size } from './a';\r\nconsole.log('é😀', b, size('1'));\r\n"
    );
}

/// Returns `None`, and says so, if rust-analyzer is not installed.
fn rust(script: Vec<Reply>) -> Option<Project> {
    let version = std::process::Command::new("rust-analyzer").arg("--version").output();
    if !version.is_ok_and(|ran| ran.status.success()) {
        assert!(std::env::var_os("CI").is_none(), "CI must have rust-analyzer");
        eprintln!("SKIPPED: this needs rust-analyzer");
        return None;
    }
    let toolchains =
        std::env::var("RUSTUP_HOME").unwrap_or_else(|_| std::env::var("HOME").unwrap() + "/.rustup");
    let project = Project::new(script)
        .with_variable("RUSTUP_HOME", &toolchains)
        .with_variable("RUSTUP_TOOLCHAIN", &std::env::var("RUSTUP_TOOLCHAIN").unwrap_or_default())
        .with_variable("CARGO_NET_OFFLINE", "true")
        .with(CONFIG, format!("{PATIENT}[languageServers.rust-analyzer]"))
        .with("Cargo.toml", "[package]\nname = 'a'\nedition = '2021'\n")
        .with("src/lib.rs", "pub mod shapes;\npub fn room() -> u8 {\n    shapes::area(\"é😀\".into())\n}\n")
        .with("src/shapes.rs", "pub fn area(name: String) -> u8 {\n    drop(name);\n    1\n}\n");
    Some(project)
}

/// Only `cargo check` finds this one.
fn use_after_move(file: &str) -> Reply {
    edit(file, "    1\n", "    name.len() as u8\n")
}

#[test]
fn rust_analyzer_renames_a_module_with_its_file_and_cargo_check_is_heard() {
    let Some(project) =
        rust(vec![rename("src/lib.rs", 1, "shapes", "figures"), use_after_move("src/figures.rs")])
    else {
        return;
    };
    assert_has(told(&project), "1 new error");
    assert_has(project.read("src/lib.rs"), "pub mod figures;\npub fn room() -> u8 {\n    figures::area(");
    assert!(!project.has("src/shapes.rs"));
    assert_has(nth_request(&project, 2), "src/figures.rs:3: error: borrow of moved value");
}

#[test]
fn nothing_is_claimed_of_unsaved_text_that_cargo_check_has_not_seen() {
    let Some(project) = rust(vec![use_after_move("src/shapes.rs")]) else { return };
    let mut editor =
        Editor::start(&project, Profile::Helix, json!({ "initializationOptions": { "mode": "auto-edit" } }));
    editor.open("src/shapes.rs");
    editor.ask("go");
    assert_eq!(editor.messages(), ["1 file, +1 −1, 1 unsaved"]);
}

#[test]
fn cargo_check_is_run_for_a_new_file() {
    let text = "fn main() {\n    let name = String::new();\n    drop(name);\n    drop(name);\n}\n";
    let Some(project) =
        rust(vec![call("write_file", json!({ "file_path": "src/main.rs", "content": text }))])
    else {
        return;
    };
    assert_lacks(told(&project), "no new errors");
    assert_has(project.model.last_request(), "src/main.rs:4: error: use of moved value");
}

#[test]
fn a_rename_is_refused_where_a_server_may_count_lines_otherwise() {
    let text = format!("# one\rtwo\n{ROOM}area_total = 1\n");
    let project = python(TY, vec![rename("shapes.py", 1, "area", "size")]).with("hall.py", &text);
    assert_has(&project.results()[0], "hall.py has a lone CR");
    assert_eq!([project.read("shapes.py"), project.read("hall.py")], [SHAPES, &text]);
}
