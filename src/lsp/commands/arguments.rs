//! Reading a command's arguments in the forms that editors send them.

use serde_json::Value;

/// The first argument as text. Helix turns one that is all digits into a number.
pub fn word(arguments: &[Value]) -> Option<String> {
    let first = arguments.first().filter(|first| !first.is_null())?;
    Some(first.as_str().map_or_else(|| first.to_string(), |text| text.trim().to_owned()))
        .filter(|text| !text.is_empty())
}

/// Key bindings pass numbers as text as often as not.
pub fn number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.trim().parse().ok())
}
