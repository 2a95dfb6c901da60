//! This module reads a command's arguments in the forms that editors send them.

use serde_json::Value;

/// Returns the first argument as text. Helix turns an argument that is all digits into a number.
pub fn word(arguments: &[Value]) -> Option<String> {
    let first = arguments.first().filter(|first| !first.is_null())?;
    let text = match first.as_str() {
        Some(text) => text.trim().to_owned(),
        None => first.to_string(),
    };
    if text.is_empty() { None } else { Some(text) }
}

/// Reads a number, which may be given as text, because key bindings often pass it that way.
pub fn number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.trim().parse().ok())
}
