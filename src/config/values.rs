//! This module defines what a key is, and the kinds of value that keys take.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// The result of reading a setting. An error completes a sentence that starts with the key's name.
pub type Outcome<T = ()> = Result<T, String>;

pub struct Key<T> {
    pub name: &'static str,
    pub needs_trust: bool,
    pub set: fn(&mut T, &Value) -> Outcome,
}

impl<T> Key<T> {
    pub const fn open(name: &'static str, set: fn(&mut T, &Value) -> Outcome) -> Self {
        Self { name, needs_trust: false, set }
    }

    /// Creates a key that needs trust, as it runs a program or decides where the user's code or API key is sent.
    pub const fn guarded(name: &'static str, set: fn(&mut T, &Value) -> Outcome) -> Self {
        Self { name, needs_trust: true, set }
    }
}

pub fn text(value: &Value) -> Outcome<String> {
    let text = value.as_str().map(str::trim).filter(|text| !text.is_empty());
    text.map(str::to_owned).ok_or_else(|| "must be text, and not empty".to_owned())
}

/// Reads a list of texts, or one text with commas.
pub fn texts(value: &Value) -> Outcome<Vec<String>> {
    let texts = match value {
        Value::Array(items) => items.iter().map(text).collect::<Outcome<_>>().ok(),
        Value::String(list) => Some(list.split(',').filter_map(|item| text(&item.into()).ok()).collect()),
        _ => None,
    };
    texts.ok_or_else(|| "must be a list of names".to_owned())
}

/// Returns the items of a list, or a lone value as if it were in one.
pub fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub fn table(value: &Value) -> Outcome<Value> {
    if value.is_object() { Ok(value.clone()) } else { Err("must be a table".to_owned()) }
}

pub fn count(value: &Value) -> Outcome<u64> {
    value.as_u64().filter(|&count| count > 0).ok_or_else(|| "must be a whole number above 0".to_owned())
}

pub fn shaped<T: DeserializeOwned>(value: &Value) -> Outcome<T> {
    serde_path_to_error::deserialize(value).map_err(|error| format!("is ignored: {error}"))
}

pub fn variable(name: &str) -> Option<String> {
    crate::sys::environment::get(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn flag(value: &Value) -> Outcome<bool> {
    value.as_bool().ok_or_else(|| "must be true or false".to_owned())
}
