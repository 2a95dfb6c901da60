//! This module mends the faults in a call's JSON that leave no doubt about its meaning.

use serde_json::{Deserializer, Value};

/// Returns the arguments as one JSON object, or `None` if they are one already or cannot be mended.
pub fn repaired(arguments: &str) -> Option<String> {
    let text = match serde_json::from_str(arguments) {
        // The object went through an encoder twice.
        Ok(Value::String(inner)) => inner,
        Ok(_) => return None,
        Err(_) => arguments.to_owned(),
    };
    let escaped = with_controls_escaped(&text);
    let mut objects: Vec<Value> =
        Deserializer::from_str(&escaped).into_iter().collect::<Result<_, _>>().ok()?;
    // Some servers send an empty object before the real one, or the real one twice.
    objects.retain(|object| object.as_object().is_none_or(|fields| !fields.is_empty()));
    objects.dedup();
    match &objects[..] {
        [only @ Value::Object(_)] => Some(only.to_string()),
        [] if !text.trim().is_empty() => Some("{}".to_owned()),
        _ => None,
    }
}

/// Escapes the line breaks and tabs that stand raw inside strings.
fn with_controls_escaped(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    let mut is_in_string = false;
    let mut follows_backslash = false;
    for character in json.chars() {
        if is_in_string && !follows_backslash && character < ' ' {
            escaped += &format!("\\u{:04x}", u32::from(character));
            continue;
        }
        if character == '"' && !follows_backslash {
            is_in_string = !is_in_string;
        }
        follows_backslash = character == '\\' && !follows_backslash;
        escaped.push(character);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::repaired;

    #[test]
    fn only_what_has_one_meaning_is_mended() {
        let meant = r#"{"a":"x\n\t\"y\\"}"#;
        let raw = "{\n\"a\": \"x\n\t\\\"y\\\\\"}";
        let twice_encoded = serde_json::to_string(meant).unwrap();
        for sent in [raw, &format!("{{}}{meant}"), &format!("{meant} {{}}"), &meant.repeat(2), &twice_encoded]
        {
            assert_eq!(repaired(sent).as_deref(), Some(meant), "{sent}");
        }
        for sent in [meant, "", r#"{"a":1}{"a":2}"#, r#"{}{"a":"cut"#, r#"{"a":"\d"}"#, "[1]", r#""text""#] {
            assert_eq!(repaired(sent), None, "{sent}");
        }
    }
}
