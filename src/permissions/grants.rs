//! This module stores what the user has granted in one project: trust in its settings, and `Always allow` rules.
//! The record is kept outside the project, whose own files must not be able to grant anything. Everything here blocks.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::state;
use crate::config::{Fingerprint, Rule, Settings, Sources, StateFile};

const VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
struct Record {
    version: u32,
    /// The project's path, which is stored only for a person who reads the file.
    project: String,
    /// The fingerprint of the settings that were trusted.
    trusted: Option<String>,
    /// The `extras` of the trusted fingerprint. A record that an older version wrote has none.
    #[serde(default, rename = "trustedExtras", skip_serializing_if = "Option::is_none")]
    trusted_extras: Option<Vec<String>>,
    allow: Vec<String>,
    /// Whether each language server that the user was asked about may be started.
    #[serde(default, rename = "languageServers", skip_serializing_if = "BTreeMap::is_empty")]
    language_servers: BTreeMap<String, bool>,
}

pub struct Grants {
    project: PathBuf,
}

/// Loads the settings and the stored rules.
/// The project's own settings count in full only if they are trusted as they are now.
pub fn load_settings(sources: &Sources) -> Settings {
    let grants = Grants::of(&sources.project);
    let record = grants.load();
    let trusted = record.as_ref().ok().and_then(|record| grants.trusted_fingerprint(record, sources));
    let mut settings = sources.load(trusted.as_ref());
    match record {
        Ok(record) => {
            settings.permissions.allow.extend(record.allow.iter().flat_map(|text| Rule::parse(text)))
        }
        Err(error) => settings.problems.push(error.to_string()),
    }
    settings
}

impl Grants {
    pub fn of(project: &Path) -> Self {
        Self { project: project.to_owned() }
    }

    pub fn rules(&self) -> io::Result<Vec<String>> {
        Ok(self.load()?.allow)
    }

    /// Stores the user's trust in the settings with this fingerprint. Passing `None` takes the trust back.
    pub fn trust(&self, fingerprint: Option<&Fingerprint>) -> io::Result<()> {
        self.update(|record| {
            record.trusted = fingerprint.map(|fingerprint| fingerprint.settings.clone());
            record.trusted_extras = fingerprint.map(|fingerprint| fingerprint.extras.clone());
        })
    }

    /// Trust that was stored without extras is completed with the scripts and limits as they are now.
    fn trusted_fingerprint(&self, record: &Record, sources: &Sources) -> Option<Fingerprint> {
        let settings = record.trusted.clone()?;
        if let Some(extras) = record.trusted_extras.clone() {
            return Some(Fingerprint { settings, extras });
        }
        let current =
            sources.load(None).withheld.fingerprint().filter(|current| current.settings == settings)?;
        if let Err(error) = self.trust(Some(&current)) {
            tracing::warn!("a change to this project's scripts will not be noticed: {error}");
        }
        Some(current)
    }

    pub fn allow(&self, rules: &[String]) -> io::Result<()> {
        self.update(|record| {
            record.allow.retain(|known| !rules.contains(known));
            record.allow.extend_from_slice(rules);
        })
    }

    pub fn forget(&self, is_unwanted: impl Fn(&str) -> bool) -> io::Result<()> {
        self.update(|record| record.allow.retain(|rule| !is_unwanted(rule)))
    }

    /// Returns what the user has answered about starting this server, if they were asked.
    pub fn language_server(&self, name: &str) -> io::Result<Option<bool>> {
        Ok(self.load()?.language_servers.get(name).copied())
    }

    pub fn set_language_server(&self, name: &str, is_allowed: bool) -> io::Result<()> {
        self.update(|record| {
            record.language_servers.insert(name.to_owned(), is_allowed);
        })
    }

    pub fn forget_language_servers(&self) -> io::Result<()> {
        self.update(|record| record.language_servers.clear())
    }

    fn file(&self) -> io::Result<StateFile> {
        StateFile::new(state::PROJECTS, self.project.as_os_str().as_encoded_bytes())
    }

    fn load(&self) -> io::Result<Record> {
        let empty = || Record {
            version: VERSION,
            project: self.project.display().to_string(),
            trusted: None,
            trusted_extras: None,
            language_servers: BTreeMap::new(),
            allow: Vec::new(),
        };
        Ok(self.file()?.load(VERSION)?.unwrap_or_else(empty))
    }

    fn update(&self, change: impl FnOnce(&mut Record)) -> io::Result<()> {
        let file = self.file()?;
        let _lock = file.lock()?;
        let mut record = self.load()?;
        change(&mut record);
        file.store(&record)
    }
}
