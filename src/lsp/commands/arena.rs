//! The arena's options: `--models a,b` and `--check "command"` before the task, or fields of an object.

use serde_json::Value;

use crate::api::{Contest, Prompt};

pub const USAGE: &str = "emend.arena takes \"[--models a,b] [--check 'command'] task\"";

pub fn contest(mut prompt: Prompt, options: &Value) -> Result<Contest, String> {
    let listed = |list: &str| {
        list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
    };
    let mut models: Vec<String> = match &options["models"] {
        Value::Array(names) => names.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
        other => listed(other.as_str().unwrap_or_default()),
    };
    let (mut check, mut rest) = (options["check"].as_str().map(str::to_owned), prompt.text.trim());
    while let Some(option) = rest.strip_prefix("--") {
        let (name, after) = option.split_once(['=', ' ']).ok_or(USAGE)?;
        let value;
        (value, rest) = first_value(after.trim_start()).ok_or(USAGE)?;
        match name {
            "models" => models = listed(value),
            "check" => check = Some(value.to_owned()),
            _ => return Err(format!("The arena has no option --{name}. {USAGE}")),
        }
    }
    if rest.is_empty() {
        return Err(USAGE.to_owned());
    }
    prompt.text = rest.to_owned();
    Ok(Contest { prompt, models, check: check.filter(|command| !command.trim().is_empty()) })
}

/// And what follows it, which is prose, so a shell's rules would trip over its apostrophes.
fn first_value(text: &str) -> Option<(&str, &str)> {
    let (value, rest) = match text.chars().next()? {
        quote @ ('"' | '\'' | '`') => text[1..].split_once(quote)?,
        _ => text.split_once(char::is_whitespace).unwrap_or((text, "")),
    };
    Some((value, rest.trim_start()))
}
