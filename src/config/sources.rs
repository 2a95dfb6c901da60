//! Reading settings from files, the environment and the front end, in rising precedence.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Settings, folders, keys};
use crate::protocol::Mode;
use crate::protocol::text::one_line;

const VARIABLES: &[(&str, &str)] = &[
    ("OPENAI_BASE_URL", "model.baseUrl"),
    ("OPENAI_MODEL", "model.name"),
    ("EMEND_MODE", "mode"),
    ("EMEND_REPLAY", "model.replay"),
];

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
            apply_qwen_file(&mut settings, &home.join(".qwen/settings.json"), Trust::Trusted);
        }
        if let Some(folder) = folders::config_folder() {
            apply_own_file(&mut settings, &folder.join("config.toml"), Trust::Trusted);
        }
        if home.as_ref() != Some(&self.project) {
            apply_qwen_file(&mut settings, &self.project.join(".qwen/settings.json"), self.project_trust);
        }
        apply_own_file(&mut settings, &self.project.join(".emend/config.toml"), self.project_trust);

        for (name, key) in VARIABLES {
            if let Some(Err(problem)) =
                variable(name).map(|value| keys::set(&mut settings, key, &value.into(), Trust::Trusted))
            {
                settings.problems.push(format!("{name} {problem}"));
            }
        }
        let (origin, overrides) = &self.overrides;
        apply_tree(&mut settings, "", overrides, Trust::Trusted, &|_| (*origin).to_owned());
        settings
    }
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn apply_own_file(settings: &mut Settings, path: &Path, trust: Trust) {
    let parse = |text: &str| {
        toml::from_str(text).map_err(|error| {
            let line = error.span().map_or(1, |span| line_at(text, span.start));
            format!("line {line}: {}", error.message())
        })
    };
    if let Some((text, tree)) = read(settings, path, trust, parse) {
        let place = |key: &str| format!("{}:{}", short_name(path), line_of_key(&text, key).unwrap_or(1));
        apply_tree(settings, "", &tree, trust, &place);
    }
}

fn apply_qwen_file(settings: &mut Settings, path: &Path, trust: Trust) {
    let parse = |text: &str| {
        jsonc_parser::parse_to_serde_value(text, &Default::default()).map_err(|error| error.to_string())
    };
    let Some((_, tree)) = read(settings, path, trust, parse) else { return };
    for (theirs, ours) in keys::QWEN_KEYS {
        let value = theirs
            .split('.')
            .try_fold(&tree, |table, name| table.get(name))
            .filter(|value| !value.is_object());
        if let Some(Err(problem)) = value.map(|value| keys::set(settings, ours, value, trust)) {
            settings.problems.push(format!("{}: `{theirs}` {problem}", short_name(path)));
        }
    }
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
                settings.model.forget_default_url();
            }
        })
        .ok()
}

fn apply_tree(
    settings: &mut Settings,
    name: &str,
    value: &Value,
    trust: Trust,
    place: &dyn Fn(&str) -> String,
) {
    let problem = match value {
        Value::Object(table) if name.is_empty() || keys::is_table(name) => {
            for (key, value) in table {
                let name = if name.is_empty() { key.clone() } else { format!("{name}.{key}") };
                apply_tree(settings, &name, value, trust, place);
            }
            return;
        }
        Value::Null => return,
        // Lua cannot tell an empty table from an empty list.
        Value::Array(items) if items.is_empty() => return,
        _ if name.is_empty() => "must be a table of settings".to_owned(),
        _ => match keys::set(settings, name, value, trust) {
            Ok(()) => return,
            Err(problem) => format!("`{name}` {problem}"),
        },
    };
    settings.problems.push(format!("{}: {problem}", place(name)));
}

fn line_of_key(text: &str, key: &str) -> Option<usize> {
    let document = toml::de::DeTable::parse(text).ok()?;
    let (mut table, mut offset) = (Some(document.get_ref()), 0);
    for part in key.split('.') {
        let (name, value) = table?.iter().find(|(name, _)| name.get_ref() == part)?;
        (table, offset) = (value.get_ref().as_table(), name.span().start);
    }
    Some(line_at(text, offset))
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

fn short_name(path: &Path) -> String {
    let inside_home =
        folders::home_folder().and_then(|home| Some(Path::new("~").join(path.strip_prefix(home).ok()?)));
    inside_home.as_deref().unwrap_or(path).display().to_string()
}
