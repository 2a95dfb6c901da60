//! Models that know `apply_patch` also call it as a shell command. No such program exists, so that call is rewritten.

use std::path::Path;

use serde_json::Value;

use crate::api::{ToolCall, tool_names};
use crate::tools::shell::{script_of, translate};

const PROGRAMS: &[&str] = &["apply_patch", "applypatch"];
const BEGIN: &str = "*** Begin Patch";
/// These say how to run a command, and mean nothing for a patch.
const FOR_COMMANDS: &[&str] = &["timeout", "timeout_ms", "is_background", "run_in_background"];
const FOLDERS: &[&str] = &["directory", "workdir", "cwd"];
const NOT_ALONE: &str = "apply_patch is no program, and works only as a whole command. Send the patch alone, and the \
                         other commands in a call of their own";

struct Patch {
    folder: Option<String>,
    text: String,
}

/// Returns the call of `apply_patch` that a call of the shell stands for, or else the call itself.
pub fn from_shell_call(call: ToolCall) -> ToolCall {
    if !call.arguments.contains(BEGIN) {
        return call;
    }
    let Ok(Value::Object(mut fields)) = serde_json::from_str(&call.arguments) else { return call };
    let command = fields.shift_remove("command").or_else(|| fields.shift_remove("cmd"));
    let Some(script) = command.as_ref().and_then(script_of) else { return call };
    let Some(Patch { folder, text }) = patch_in(script.trim()) else {
        let opening = script.split(BEGIN).next().unwrap_or_default();
        let last_line = opening.trim_end().lines().last().unwrap_or_default();
        let mut commands = last_line
            .split(['&', ';', '|'])
            .filter_map(|command| command.split([' ', '<']).find(|word| !word.is_empty()));
        let runs_it = commands.any(|word| PROGRAMS.contains(&word));
        return if runs_it { ToolCall { fault: Some(NOT_ALONE.to_owned()), ..call } } else { call };
    };
    translate(&mut fields);
    fields.retain(|name, _| !FOR_COMMANDS.contains(&name.as_str()));
    if let Some(folder) = folder {
        let start = FOLDERS.iter().find_map(|name| fields.shift_remove(*name));
        let start = Path::new(start.as_ref().and_then(Value::as_str).unwrap_or_default());
        fields.insert("directory".to_owned(), start.join(folder).to_string_lossy().into());
    }
    fields.insert("input".to_owned(), text.into());
    ToolCall {
        name: tool_names::APPLY_PATCH.to_owned(),
        arguments: Value::Object(fields).to_string(),
        ..call
    }
}

/// Reads `apply_patch <<'EOF' … EOF` or `apply_patch '…'`, each with or without `cd folder &&` before it.
fn patch_in(script: &str) -> Option<Patch> {
    let (first_line, rest) = script.split_once('\n')?;
    let (words, text) = match first_line.split_once("<<") {
        Some((command, delimiter)) => {
            let [delimiter] = &shlex::split(delimiter.trim_start_matches('-'))?[..] else { return None };
            let (text, last_line) = rest.rsplit_once('\n')?;
            let ends_early = text.lines().any(|line| line == delimiter);
            // Bash also takes a here-document that the script's end cuts short.
            let text = if last_line.trim() == "*** End Patch" {
                rest
            } else {
                Some(text).filter(|_| last_line.trim() == delimiter)?
            };
            (shlex::split(command).filter(|_| !ends_early)?, text.to_owned())
        }
        None => {
            let mut words = shlex::split(script)?;
            let text = words.pop()?;
            (words, text)
        }
    };
    let is_plain = |folder: &str| !folder.contains(['$', '`', '*']);
    let (folder, program) = match &words[..] {
        [program] => (None, program),
        [cd, folder, and, program] if cd == "cd" && and == "&&" && is_plain(folder) => {
            (Some(folder.clone()), program)
        }
        _ => return None,
    };
    (PROGRAMS.contains(&program.as_str()) && text.contains(BEGIN)).then_some(Patch { folder, text })
}
