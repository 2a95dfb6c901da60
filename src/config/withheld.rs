//! Some parts of a project's own settings are withheld, and count only once the user trusts the project.

use std::fmt;
use std::path::Path;

use serde_json::Value;

use super::digest;
use super::scripts::package_scripts;

/// A script that is larger than this is known by its size and time, so that no run waits to read it.
const MAX_HASHED_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, Default)]
pub struct Withheld {
    /// The keys that need trust whatever their value.
    settings: Vec<(String, Value)>,
    /// The keys whose value goes beyond the user's own choice: a higher limit, or another server.
    overreach: Vec<(String, Value)>,
    /// The project's files that those settings run, each with a digest of its content.
    scripts: Vec<(String, String)>,
    /// The settings files that hold the keys.
    files: Vec<String>,
}

/// A fingerprint stands for all that the user was shown when they gave their trust.
#[derive(Clone, Debug, PartialEq)]
pub struct Fingerprint {
    pub settings: String,
    /// This list has a digest for each script, each raised limit and each change of server.
    pub extras: Vec<String>,
}

impl Fingerprint {
    /// Whether trust in this fingerprint is trust in `current` too. A flag or the user's own settings can make
    /// a project's limit count as raised in one run and not in the next, so fewer extras are fine.
    pub fn covers(&self, current: &Self) -> bool {
        self.settings == current.settings && current.extras.iter().all(|extra| self.extras.contains(extra))
    }
}

impl Withheld {
    pub(super) fn add(&mut self, key: &str, value: &Value) {
        self.settings.push((key.to_owned(), value.clone()));
    }

    pub(super) fn add_overreach(&mut self, key: &str, value: &Value) {
        self.overreach.push((key.to_owned(), value.clone()));
    }

    pub(super) fn add_file(&mut self, name: String) {
        self.files.push(name);
    }

    /// This function blocks.
    pub(super) fn add_script(&mut self, name: String, path: &Path) {
        let content = match path.metadata() {
            // A new dependency does not change what the settings run.
            Ok(_) if path.ends_with("package.json") => Some(package_scripts(path).to_string().into_bytes()),
            Ok(file) if file.is_file() && file.len() <= MAX_HASHED_BYTES => std::fs::read(path).ok(),
            Ok(file) => Some(format!("{} {:?}", file.len(), file.modified().ok()).into_bytes()),
            Err(_) => None,
        };
        self.scripts.push((name, content.map(|bytes| digest(&bytes, 32)).unwrap_or_default()));
    }

    pub(super) fn count(&self) -> usize {
        self.settings.len() + self.overreach.len()
    }

    /// The fingerprint changes with any of these parts, and with nothing else in the files.
    /// It is `None` if nothing needs trust.
    pub fn fingerprint(&self) -> Option<Fingerprint> {
        if self.count() == 0 {
            return None;
        }
        let scripts = self.scripts.iter().map(|(name, content)| format!("{name:?}:{content}"));
        let raised = self.overreach.chunks(1).map(canonical);
        Some(Fingerprint {
            settings: digest(canonical(&self.settings).as_bytes(), 32),
            extras: scripts.chain(raised).map(|text| digest(text.as_bytes(), 32)).collect(),
        })
    }

    /// Returns one line that tells the user which keys wait for their trust.
    pub fn notice(&self) -> String {
        let all = self.settings.iter().chain(&self.overreach);
        let mut keys: Vec<String> = all.map(|(key, _)| format!("`{key}`")).collect();
        keys.sort();
        keys.dedup();
        let place =
            if self.files.is_empty() { String::new() } else { format!(" (in {})", self.files.join(", ")) };
        format!("Until you run `emend trust`, this project cannot set {}{place}", keys.join(", "))
    }
}

fn canonical(entries: &[(String, Value)]) -> String {
    let mut text = String::new();
    for (key, value) in entries {
        let mut value = value.clone();
        value.sort_all_objects();
        text += &format!("{key:?}={value}\n");
    }
    text
}

impl fmt::Display for Withheld {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = self.settings.iter().chain(&self.overreach);
        let mut lines: Vec<String> = all.map(|(key, value)| format!("{key} = {value}")).collect();
        let scripts = self.scripts.iter().filter(|(_, content)| !content.is_empty());
        let names: Vec<&str> = scripts.map(|(name, _)| name.as_str()).collect();
        if !names.is_empty() {
            lines.push(format!("These settings run {}. A change there asks again.", names.join(", ")));
        }
        formatter.write_str(&lines.join("\n"))
    }
}
