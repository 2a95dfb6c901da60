//! The parts of a project's own settings that count only once the user trusts it.

use std::fmt;

use serde_json::Value;

use super::digest;

#[derive(Clone, Debug, Default)]
pub struct Withheld(Vec<(String, Value)>);

impl Withheld {
    pub(super) fn add(&mut self, key: &str, value: &Value) {
        self.0.push((key.to_owned(), value.clone()));
    }

    /// Changes with any of these parts, and with nothing else in the files. `None` if there are none.
    pub fn fingerprint(&self) -> Option<String> {
        let canonical = |(key, value): &(String, Value)| {
            let mut value = value.clone();
            value.sort_all_objects();
            format!("{key:?}={value}\n")
        };
        (!self.0.is_empty()).then(|| digest(self.0.iter().map(canonical).collect::<String>().as_bytes(), 32))
    }

    /// One line for the user.
    pub fn notice(&self) -> String {
        let mut keys: Vec<String> = self.0.iter().map(|(key, _)| format!("`{key}`")).collect();
        keys.sort();
        keys.dedup();
        format!("Until you run `emend trust`, this project cannot set {}", keys.join(", "))
    }
}

impl fmt::Display for Withheld {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<String> = self.0.iter().map(|(key, value)| format!("{key} = {value}")).collect();
        formatter.write_str(&lines.join("\n"))
    }
}
