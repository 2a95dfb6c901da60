//! This module builds the settings' JSON Schema, from the descriptions in `schema.toml` and the keys themselves.

use serde_json::{Value, json};

use super::values::Key;
use super::{keys, models};

pub fn schema() -> Value {
    let mut schema = table();
    let mut model = table();
    for (name, key) in described("model", models::KEYS) {
        model["properties"][name] = key;
    }
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "emend's settings".into();
    schema["properties"]["model"] = model.clone();
    for (name, key) in described("general", keys::KEYS) {
        let mut place = &mut schema;
        for part in name.split('.') {
            place = &mut place["properties"][part];
            if place.is_null() {
                *place = table();
            }
        }
        *place = key;
    }
    // A table's name can stand for its main key.
    schema["properties"]["model"]["type"] = json!(["object", "string"]);
    schema["properties"]["sandbox"]["type"] = json!(["object", "string", "boolean"]);
    schema["properties"]["models"] = json!({ "type": "object", "additionalProperties": model });
    schema
}

fn table() -> Value {
    json!({ "type": "object", "additionalProperties": false })
}

fn described<T>(section: &str, keys: &[Key<T>]) -> Vec<(String, Value)> {
    let all: Value = toml::from_str(include_str!("schema.toml")).expect("a test reads it");
    let complete = |(name, own): (&String, &Value)| {
        let shape = &all["shapes"][own["is"].as_str().unwrap_or_default()];
        let fields =
            [shape, own].into_iter().filter_map(Value::as_object).flatten().filter(|field| field.0 != "is");
        let mut key: Value = fields.map(|(name, value)| (name.clone(), value.clone())).collect();
        key["x-needsTrust"] = keys.iter().any(|key| key.name == name && key.needs_trust).into();
        (name.clone(), key)
    };
    all[section].as_object().into_iter().flatten().map(complete).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::config::Settings;
    use crate::config::models::ModelEntry;

    fn check<T: Default>(section: &str, keys: &[Key<T>]) {
        let described = described(section, keys);
        let names: BTreeSet<&str> = described.iter().map(|(name, _)| &**name).collect();
        assert_eq!(names, keys.iter().map(|key| key.name).collect());
        for (name, shape) in &described {
            let mut compiler = boon::Compiler::new();
            let mut schemas = boon::Schemas::new();
            compiler.add_resource("urn:key", shape.clone()).unwrap();
            let compiled = compiler.compile("urn:key", &mut schemas).unwrap();
            let key = keys.iter().find(|key| key.name == name).unwrap();
            let listed = shape["enum"].as_array().into_iter().flatten().chain(shape.get("default")).cloned();
            for value in listed.chain([json!(true), json!(1), json!(1_000_000), json!(-2)]) {
                let is_taken = (key.set)(&mut T::default(), &value).is_ok();
                assert_eq!(schemas.validate(&value, compiled).is_ok(), is_taken, "{name} = {value}");
            }
        }
    }

    #[test]
    fn each_key_is_described_with_the_values_that_it_takes() {
        check::<Settings>("general", keys::KEYS);
        check::<ModelEntry>("model", models::KEYS);
    }

    #[test]
    fn setting_a_key_to_its_stated_default_changes_nothing() {
        for (name, shape) in described("general", keys::KEYS) {
            let mut settings = Settings::default();
            let key = keys::KEYS.iter().find(|key| key.name == name).unwrap();
            if let Some(default) = &shape.get("default") {
                (key.set)(&mut settings, default).unwrap();
            }
            assert_eq!(format!("{settings:?}"), format!("{:?}", Settings::default()), "{name}");
        }
    }
}
