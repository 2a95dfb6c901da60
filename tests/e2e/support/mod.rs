pub mod browser;
mod editor;
mod filler;
mod model;
mod peer;
mod project;
mod terminal;
mod vendors;

use std::time::{Duration, Instant};

pub use editor::{Editor, Profile, uri_of};
pub use filler::Filler;
pub use model::{Gate, Model, Reply, call, calls, say, think, without_surroundings};
pub use peer::{PEERS, Peer, everything, exit_code};
pub use project::{CONFIG, KEY, Project, QWEN, Ran, binary, finish};
pub use serde_json::{Value, json};
pub use terminal::Terminal;

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// What the model is told of a call that asked when nobody was there.
pub const ASKED: &str = "needs approval and nobody is there";
pub const RAN: &str = "Exit code: 0";

pub const FILE: &str = "[id] é.py";
pub const SOURCE: &str = "def area(w, h):\n    label = \"μ😀\"; total = w + h\n    return total\n";
pub const FIXED: &str = "def area(w, h):\n    label = \"μ😀\"; total = w * h\n    return total\n";

pub fn read(file: &str) -> Reply {
    call("read_file", json!({ "file_path": file }))
}

/// Returns the text as `read_file` shows it.
pub fn numbered(text: &str) -> String {
    (1..).zip(text.split_inclusive('\n')).map(|(number, line)| format!("{number}\t{line}")).collect()
}

pub fn edit(file: &str, old: &str, new: &str) -> Reply {
    call("edit", json!({ "file_path": file, "old_string": old, "new_string": new }))
}

pub fn write(file: &str, content: &str) -> Reply {
    call("write_file", json!({ "file_path": file, "content": content }))
}

pub fn move_file(source: &str, destination: &str) -> Reply {
    call("move_file", json!({ "source": source, "destination": destination }))
}

pub fn delete(file: &str) -> Reply {
    call("delete_file", json!({ "file_path": file }))
}

pub fn shell(command: &str) -> Reply {
    call("run_shell_command", json!({ "command": command }))
}

/// A subagent that the call waits for. `more` is added to the arguments.
pub fn agent(prompt: &str, more: Value) -> Reply {
    let mut arguments = json!({ "description": "a job", "prompt": prompt, "run_in_background": false });
    for (name, value) in more.as_object().unwrap() {
        arguments[name] = value.clone();
    }
    call("agent", arguments)
}

pub fn background_agent(prompt: &str) -> Reply {
    call("agent", json!({ "description": "a job", "prompt": prompt }))
}

/// The edit that turns `SOURCE` into `FIXED`.
pub fn fix() -> Reply {
    edit(FILE, "w + h", "w * h")
}

/// A project that holds `FILE`, and an editor that has it open.
pub fn desk(profile: Profile, mode: &str, script: Vec<Reply>) -> (Project, Editor) {
    let project = Project::new(script).with(FILE, SOURCE);
    let mut editor = Editor::start(&project, profile, json!({ "initializationOptions": { "mode": mode } }));
    editor.open(FILE);
    (project, editor)
}

/// The file that a result names for a command's whole output.
pub fn output_file(result: &str) -> String {
    result
        .split([' ', ']'])
        .find(|word| word.starts_with('/') && word.ends_with(".txt"))
        .expect(result)
        .to_owned()
}

/// For what sends no event: a screen, a file, a process.
#[track_caller]
pub fn poll(describe: impl Fn() -> String, mut done: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !done() {
        assert!(Instant::now() < deadline, "gave up waiting for {}", describe());
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in:\n{}", text.as_ref());
}

#[track_caller]
pub fn assert_each_has(texts: &[String], parts: &[&str]) {
    assert_eq!(texts.len(), parts.len(), "{texts:#?}");
    for (text, part) in texts.iter().zip(parts) {
        assert_has(text, part);
    }
}

#[track_caller]
pub fn assert_lacks(text: impl AsRef<str>, part: &str) {
    assert!(!text.as_ref().contains(part), "{part:?} is in:\n{}", text.as_ref());
}

/// Writes the id of a child that ignores SIGTERM to the file `pid`, and waits for that child.
pub const STUBBORN: &str = "(trap '' TERM; echo $BASHPID > pid.new; mv pid.new pid; exec sleep 600) & wait";

/// The tools that a request declares.
pub fn tool_names(request: &Value) -> Vec<&str> {
    request["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["function"]["name"].as_str().unwrap())
        .collect()
}

/// Returns a seed or a count that a long run sets by an environment variable.
pub fn number_from_environment(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}
