//! This module gives each argument the type that its JSON Schema asks for, where that loses nothing. A value that
//! fits the schema is never touched, and one that cannot be converted is left for the tool to refuse.

use crate::sys::json;
use serde_json::{Number, Value};

/// A schema can refer to itself, so it is followed only this far.
const MAX_DEPTH: usize = 32;
const MAX_ALTERNATIVES: usize = 64;
/// Up to this size, every whole number has an exact form as a float.
const MAX_EXACT_FLOAT: f64 = (1_u64 << 53) as f64;

pub fn convert(arguments: &mut Value, schema: &Value) {
    convert_within(arguments, schema, schema, 0);
}

fn convert_within(value: &mut Value, schema: &Value, root: &Value, depth: usize) {
    let Some(alternatives) = alternatives(schema, root).filter(|_| depth < MAX_DEPTH) else { return };
    if !alternatives.iter().any(|schema| fits(value, schema))
        && let Some(converted) = alternatives.iter().find_map(|schema| converted(value, schema))
    {
        *value = converted;
    }
    let fitting: Vec<&Value> = alternatives.into_iter().filter(|schema| fits(value, schema)).collect();
    // Where several forms are allowed, it is unknown which one describes the inside.
    let [schema] = fitting[..] else { return };
    match value {
        Value::Array(items) => {
            for item in items {
                convert_within(item, &schema["items"], root, depth + 1);
            }
        }
        Value::Object(fields) => fields.retain(|name, field| {
            let property = &schema["properties"][name];
            convert_within(field, property, root, depth + 1);
            let is_required =
                schema["required"].as_array().is_some_and(|all| all.iter().any(|one| one == name));
            is_required || !stands_for_nothing(field, property, root)
        }),
        _ => {}
    }
}

/// Models that must fill in every parameter send null or an empty string for those that they mean to leave out.
fn stands_for_nothing(value: &Value, schema: &Value, root: &Value) -> bool {
    let is_refused = |all: Vec<&Value>| !all.iter().any(|schema| fits(value, schema));
    (value.is_null() || value == "") && alternatives(schema, root).is_some_and(is_refused)
}

/// Returns the schemas of which a value must fit one, or `None` if that cannot be worked out.
fn alternatives<'a>(schema: &'a Value, root: &'a Value) -> Option<Vec<&'a Value>> {
    let mut found = Vec::new();
    let mut pending = vec![schema];
    for _ in 0..MAX_ALTERNATIVES {
        let Some(schema) = pending.pop() else { return Some(found) };
        let choices = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
        let only_part = schema["allOf"].as_array().filter(|parts| parts.len() == 1);
        match (schema["$ref"].as_str(), choices.or(only_part)) {
            _ if !schema["type"].is_null() => found.push(schema),
            (Some(reference), _) => pending.push(root.pointer(reference.strip_prefix('#')?)?),
            (None, Some(choices)) => pending.extend(choices.iter().rev()),
            (None, None) => found.push(schema),
        }
    }
    None
}

fn types_of(schema: &Value) -> Vec<&str> {
    match &schema["type"] {
        Value::Array(kinds) => kinds.iter().filter_map(Value::as_str).collect(),
        kind => kind.as_str().into_iter().collect(),
    }
}

fn fits(value: &Value, schema: &Value) -> bool {
    let types = types_of(schema);
    let has_type = types.is_empty() || types.iter().any(|kind| has_type(value, kind));
    has_type && schema["enum"].as_array().is_none_or(|allowed| allowed.contains(value))
}

fn has_type(value: &Value, kind: &str) -> bool {
    match value {
        Value::Null => kind == "null",
        Value::Bool(_) => kind == "boolean",
        Value::Number(number) => kind == "number" || (kind == "integer" && !number.is_f64()),
        Value::String(_) => kind == "string",
        Value::Array(_) => kind == "array",
        Value::Object(_) => kind == "object",
    }
}

fn converted(value: &Value, schema: &Value) -> Option<Value> {
    if let (Some(word), Some(allowed)) = (value.as_str(), schema["enum"].as_array()) {
        let folded = |word: &str| word.replace(['_', '-', ' '], "").to_lowercase();
        let mut alike =
            allowed.iter().filter(|known| known.as_str().is_some_and(|known| folded(known) == folded(word)));
        if let (Some(only), None) = (alike.next(), alike.next()) {
            return Some(only.clone());
        }
    }
    types_of(schema).into_iter().filter_map(|kind| as_type(value, kind)).find(|value| fits(value, schema))
}

fn as_type(value: &Value, kind: &str) -> Option<Value> {
    match (value, kind) {
        (Value::Null, _) => None,
        (Value::Number(number), "integer") => whole(number),
        // A fraction has lost its spelling: `1.10` would come back as `1.1`.
        (Value::Number(number), "string") if !number.is_f64() => Some(number.to_string().into()),
        (Value::Bool(truth), "string") => Some(truth.to_string().into()),
        (Value::Array(items), "string") if items.len() == 1 => Some(items[0].clone()),
        (Value::String(text), "boolean") => text.trim().to_lowercase().parse::<bool>().ok().map(Value::Bool),
        (Value::String(text), "integer") => whole(&text.trim().parse().ok()?),
        (Value::String(text), "number") => text.trim().parse().ok().map(Value::Number),
        (Value::String(text), "object") => json::parse(text).ok(),
        (Value::String(text), "array") if text.trim_start().starts_with('[') => json::parse(text).ok(),
        (Value::String(text), "array") if text.is_empty() => None,
        (_, "array") => Some(Value::Array(vec![value.clone()])),
        _ => None,
    }
}

fn whole(number: &Number) -> Option<Value> {
    if !number.is_f64() {
        return Some(number.clone().into());
    }
    let float = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() <= MAX_EXACT_FLOAT)?;
    Some((float as i64).into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn convert_one(value: Value, schema: Value) -> Value {
        let definitions = json!({ "count": { "type": "integer" }, "endless": { "$ref": "#/$defs/endless" } });
        let mut arguments = json!({ "a": value });
        convert(
            &mut arguments,
            &json!({ "type": "object", "properties": { "a": schema }, "$defs": definitions }),
        );
        arguments.get("a").cloned().unwrap_or("left out".into())
    }

    #[test]
    fn a_value_gets_the_type_of_its_schema() {
        let integers = json!({ "type": "array", "items": { "$ref": "#/$defs/count" } });
        for (sent, schema, meant) in [
            (json!(" 2"), json!({ "type": "integer" }), json!(2)),
            (json!(2.0), json!({ "type": ["integer", "null"] }), json!(2)),
            (json!("2.5"), json!({ "anyOf": [{ "type": "null" }, { "type": "number" }] }), json!(2.5)),
            (json!("True"), json!({ "type": "boolean" }), json!(true)),
            (json!(7), json!({ "type": "string" }), json!("7")),
            (json!("[\"1\", 2.0]"), integers.clone(), json!([1, 2])),
            (json!(1), integers, json!([1])),
            (json!("{\"b\": 1}"), json!({ "type": "object" }), json!({ "b": 1 })),
            (
                json!("In-Progress"),
                json!({ "type": "string", "enum": ["in_progress"] }),
                json!("in_progress"),
            ),
            (json!(null), json!({ "type": "boolean" }), json!("left out")),
            (json!(""), json!({ "type": "integer" }), json!("left out")),
        ] {
            assert_eq!(convert_one(sent, schema), meant);
        }
    }

    #[test]
    fn a_value_that_fits_or_would_lose_something_stays() {
        for (sent, schema) in [
            (json!("2"), json!({ "type": ["integer", "string"] })),
            (json!("2"), json!({})),
            (json!("2"), json!({ "$ref": "#/$defs/endless" })),
            (json!("[1]"), json!({ "type": "string" })),
            (json!(""), json!({ "type": "string" })),
            (json!(null), json!({ "type": ["string", "null"] })),
            (json!(2.5), json!({ "type": "integer" })),
            (json!(1.1), json!({ "type": "string" })),
            (json!("123456789012345678901234567890"), json!({ "type": "integer" })),
            (json!("no"), json!({ "type": "boolean" })),
            (json!("[1, 2"), json!({ "type": "array" })),
        ] {
            assert_eq!(convert_one(sent.clone(), schema), sent);
        }
    }
}
