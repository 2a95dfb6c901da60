//! The language servers that emend runs itself, refactors, and "Finish my edit".

mod closing_line;
mod faults;
mod finish;
mod real_servers;
mod starting;

use crate::support::*;

/// Tests run side by side, so a server gets as long as it needs.
const PATIENT: &str = "diagnostics.waitMs = 30000\n";
const TY: &str = "[languageServers.ty]\n";
const SHAPES: &str = "def area(w: int, h: int) -> int:\n    return w * h\n";
const ROOM: &str = "from shapes import area\r\n\r\nprint(\"é😀\", area(1, 2))\r\n";

fn lsp(operation: &str, mut arguments: Value) -> Reply {
    arguments["operation"] = operation.into();
    call("lsp", arguments)
}

fn rename(file: &str, line: u32, old: &str, new: &str) -> Reply {
    lsp("rename", json!({ "filePath": file, "line": line, "query": old, "newName": new }))
}

/// A Python project in which `room.py` and `hall.py` use `shapes.py`.
fn python(config: &str, script: Vec<Reply>) -> Project {
    Project::new(script)
        .with(CONFIG, config)
        .with("shapes.py", SHAPES)
        .with("room.py", ROOM)
        .with("hall.py", ROOM)
}

/// Settings for the scripted server of `tests/peers`, with that fault.
fn faulty(fault: &str) -> String {
    format!(
        "[languageServers.mock]\ncommand = 'python3'\nargs = ['{PEERS}/language_server.py', '{fault}']\nextensions = ['.PY']\n"
    )
}

/// Runs with everything allowed, and returns what emend tells the user.
fn told(project: &Project) -> String {
    let ran = project.run(&["--yolo"]);
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    ran.stderr
}
