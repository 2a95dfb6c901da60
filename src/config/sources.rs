//! Reading settings from files, the environment and the front end, in rising precedence.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::folders::{self, short_name};
use super::{Settings, environment, keys, qwen};
use crate::protocol::Mode;
use crate::protocol::text::one_line;

/// Whether a file may raise the mode or say where requests and keys go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trust {
    Trusted,
    Untrusted,
}

#[derive(Clone, Debug)]
pub struct Sources {
    pub project: PathBuf,
    pub project_trust: Trust,
    /// `initializationOptions` or flags, and what to call them in a message.
    pub overrides: (&'static str, Value),
}

impl Sources {
    /// Reads files, so it blocks. Whatever cannot be used is listed in `problems`.
    pub fn load(&self) -> Settings {
        let mut settings = Settings::default();
        let home = folders::home_folder();
        if let Some(home) = &home {
            qwen::read_variables(&mut settings, &home.join(".qwen/.env"));
            apply_qwen_file(&mut settings, &home.join(".qwen/settings.json"), Trust::Trusted);
        }
        if let Some(folder) = folders::config_folder() {
            apply_own_file(&mut settings, &folder.join("config.toml"), Trust::Trusted);
        }
        if home.as_ref() != Some(&self.project) {
            apply_qwen_file(&mut settings, &self.project.join(".qwen/settings.json"), self.project_trust);
        }
        apply_own_file(&mut settings, &self.project.join(".emend/config.toml"), self.project_trust);

        let (origin, overrides) = &self.overrides;
        let place = |_: &[&str]| (*origin).to_owned();
        let mut overridden = settings.clone();
        apply_tree(&mut overridden, &[], overrides, Trust::Trusted, &place);
        let provider = overridden.models.main.connection.provider;
        as_one_source(&mut settings, |settings| environment::apply(settings, provider));
        as_one_source(&mut settings, |settings| apply_tree(settings, &[], overrides, Trust::Trusted, &place));
        settings
    }
}

/// Notes whether the source gives both a model's name and an address, which then belong together.
fn as_one_source(settings: &mut Settings, apply: impl FnOnce(&mut Settings)) {
    let (name, connection) = (settings.models.main.name.take(), settings.models.main.connection.clone());
    apply(settings);
    let models = &mut settings.models;
    match models.main.name {
        Some(_) => models.is_main_complete = models.main.connection.base_url != connection.base_url,
        None => models.main.name = name,
    }
}

fn apply_own_file(settings: &mut Settings, path: &Path, trust: Trust) {
    let parse = |text: &str| {
        toml::from_str(text).map_err(|error| {
            let line = error.span().map_or(1, |span| line_at(text, span.start));
            format!("line {line}: {}", error.message())
        })
    };
    if let Some((text, tree)) = read(settings, path, trust, parse) {
        let place = |key: &[&str]| format!("{}:{}", short_name(path), line_of_key(&text, key).unwrap_or(1));
        as_one_source(settings, |settings| apply_tree(settings, &[], &tree, trust, &place));
    }
}

fn apply_qwen_file(settings: &mut Settings, path: &Path, trust: Trust) {
    let parse = |text: &str| {
        jsonc_parser::parse_to_serde_value(text, &Default::default()).map_err(|error| error.to_string())
    };
    let Some((_, tree)) = read(settings, path, trust, parse) else { return };
    as_one_source(settings, |settings| {
        let problems = qwen::apply(settings, &tree, trust);
        settings.problems.extend(problems.iter().map(|problem| format!("{}: {problem}", short_name(path))));
    });
}

fn read(
    settings: &mut Settings,
    path: &Path,
    trust: Trust,
    parse: impl Fn(&str) -> Result<Value, String>,
) -> Option<(String, Value)> {
    let parsed = match std::fs::read_to_string(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return None,
        Err(error) => Err(error.to_string()),
        Ok(text) => {
            settings.sources.push(short_name(path));
            let text = text.trim_start_matches('\u{feff}');
            parse(text).map(|tree| (text.to_owned(), tree))
        }
    };
    parsed
        .inspect_err(|cause| {
            settings.problems.push(format!(
                "{} is ignored until it is fixed: {}",
                short_name(path),
                one_line(cause, 160)
            ));
            // The file may have asked for a more careful mode, or for a private server.
            settings.mode = Mode::Default;
            if trust == Trust::Trusted {
                settings.models.main.connection.is_in_doubt = true;
            }
        })
        .ok()
}

fn apply_tree(
    settings: &mut Settings,
    path: &[&str],
    value: &Value,
    trust: Trust,
    place: &dyn Fn(&[&str]) -> String,
) {
    let problem = match value {
        Value::Object(table) if keys::is_table(path) => {
            if let (["models", name], Trust::Trusted) = (path, trust) {
                settings.models.entry(name);
            }
            for (key, value) in table {
                apply_tree(settings, &[path, &[key]].concat(), value, trust, place);
            }
            return;
        }
        Value::Null => return,
        // Lua cannot tell an empty table from an empty list.
        Value::Array(items) if items.is_empty() && path != ["modelFallbacks"] => return,
        _ if path.is_empty() => "must be a table of settings".to_owned(),
        _ => match keys::set(settings, path, value, trust) {
            Ok(()) => return,
            Err(problem) => format!("`{}` {problem}", path.join(".")),
        },
    };
    settings.problems.push(format!("{}: {problem}", place(path)));
}

fn line_of_key(text: &str, key: &[&str]) -> Option<usize> {
    let document = toml::de::DeTable::parse(text).ok()?;
    let (mut table, mut offset) = (Some(document.get_ref()), 0);
    for &part in key {
        let (name, value) = table?.iter().find(|(name, _)| name.get_ref() == part)?;
        (table, offset) = (value.get_ref().as_table(), name.span().start);
    }
    Some(line_at(text, offset))
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}
