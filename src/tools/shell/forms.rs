//! Other agents' shell tools take a command as a list of words, or a time limit in seconds.

use serde_json::Value;

use crate::tools::arguments::Fields;

const SECONDS: &[&str] = &["timeout_seconds", "timeout_secs", "timeout_sec", "timeout_s"];

pub fn translate(arguments: &mut Fields) {
    if let Some(script) = arguments.get("command").and_then(script_of) {
        arguments.insert("command".to_owned(), script.into());
    }
    arguments.retain(|name, value| !asks_for_the_usual(name, value));
    for name in SECONDS {
        if !arguments.contains_key("timeout")
            && let Some(seconds) = arguments.get(*name).and_then(Value::as_f64)
        {
            arguments.shift_remove(*name);
            arguments.insert("timeout".to_owned(), ((seconds * 1_000.0) as u64).into());
        }
    }
}

/// Whether another agent's option asks for just what every command gets here.
fn asks_for_the_usual(name: &str, value: &Value) -> bool {
    match name {
        "login" | "tty" | "with_escalated_permissions" | "dangerouslyDisableSandbox" => *value == false,
        "sandbox_permissions" => *value == "use_default",
        "shell" => *value == "bash" || *value == "/bin/bash",
        _ => false,
    }
}

/// Returns the command as a line for bash. Each word of a list stays one word, whatever it holds.
pub fn script_of(command: &Value) -> Option<String> {
    let words: Vec<String> = match command {
        // No line for bash starts as a JSON list of strings does.
        Value::String(line) => serde_json::from_str(line).unwrap_or_else(|_| vec![line.clone()]),
        list => serde_json::from_value(list.clone()).ok()?,
    };
    match &Vec::from_iter(words.iter().map(String::as_str))[..] {
        [script] | ["bash" | "sh" | "/bin/bash" | "/bin/sh", "-c" | "-lc", script] => {
            Some((*script).to_owned())
        }
        words => shlex::try_join(words.iter().copied()).ok(),
    }
}
