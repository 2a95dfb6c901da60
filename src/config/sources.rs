//! Reading settings from files, the environment and the front end, in rising precedence.

use std::io::ErrorKind;
use std::path::PathBuf;

use serde_json::Value;

use super::folders::{self, short_name};
use super::{Settings, environment, keys, qwen};
use crate::edits::lines::without_bom;
use crate::protocol::Mode;
use crate::protocol::text::one_line;

const MAX_FILE_MIB: u64 = 1;

/// Whether a file may raise the mode or say where requests and keys go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trust {
    Trusted,
    Untrusted,
}

#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub project: PathBuf,
    /// `initializationOptions` or flags, and what to call them in a message.
    pub overrides: (&'static str, Value),
    /// The flags that mean what keys of Qwen Code's settings do, in that shape.
    pub qwen_flags: Value,
    /// Qwen Code's name for the kind of server, for a model that the settings do not describe.
    pub auth_type: Option<String>,
}

impl Sources {
    /// `trusted` is the fingerprint of the project's settings that the user has accepted, if any.
    /// Whatever cannot be used is listed in `problems`. Reads files, so it blocks.
    pub fn load(&self, trusted: Option<&str>) -> Settings {
        let (mut own, home) = (Settings::default(), folders::home_folder());
        if let Some(folder) = folders::qwen_folder() {
            qwen::read_variables(&mut own, &folder.join(".env"));
            apply_qwen_file(&mut own, &File::read(folder.join("settings.json")), Trust::Trusted);
        }
        if let Some(folder) = folders::config_folder() {
            apply_own_file(&mut own, &File::read(folder.join("config.toml")), Trust::Trusted);
        }

        // Read once, so that what is applied is what was compared.
        let [servers, theirs, ours] = [".mcp.json", ".qwen/settings.json", ".emend/config.toml"]
            .map(|name| File::read(self.project.join(name)));
        let with_project = |trust: Trust| {
            let mut settings = own.clone();
            apply_servers_file(&mut settings, &servers, trust);
            if home.as_ref() != Some(&self.project) {
                apply_qwen_file(&mut settings, &theirs, trust);
            }
            apply_own_file(&mut settings, &ours, trust);
            settings
        };
        let mut settings = with_project(Trust::Untrusted);
        if trusted.is_some() && settings.withheld.fingerprint().as_deref() == trusted {
            settings = with_project(Trust::Trusted);
        }

        let (origin, overrides) = &self.overrides;
        let place = |_: &[&str]| (*origin).to_owned();
        let mut overridden = settings.clone();
        apply_tree(&mut overridden, &[], overrides, Trust::Trusted, &place);
        let by_kind =
            self.auth_type.as_deref().map(|kind| qwen::connection_for(kind, &overridden)).unwrap_or_default();
        apply_tree(&mut overridden, &[], &by_kind, Trust::Trusted, &place);
        let elsewhere = environment::Elsewhere {
            provider: overridden.models.main.connection.provider,
            is_named_in_file: settings.models.chosen().is_some(),
            is_named: overridden.models.chosen().is_some(),
        };
        apply_tree(&mut settings, &[], &by_kind, Trust::Trusted, &place);
        as_one_source(&mut settings, |settings| environment::apply(settings, &elsewhere));
        as_one_source(&mut settings, |settings| apply_tree(settings, &[], overrides, Trust::Trusted, &place));
        let problems = qwen::apply(&mut settings, &self.qwen_flags, Trust::Trusted);
        settings.problems.extend(problems.iter().map(|problem| format!("{origin}: {problem}")));
        if settings.is_plain {
            (settings.hooks.is_disabled, settings.external.allowed) = (true, Some(Vec::new()));
            settings.external.discovery_command = None;
        }
        if settings.external.discovery_command.is_some() && settings.external.call_command.is_none() {
            settings
                .problems
                .push("`tools.discoveryCommand` is ignored without `tools.callCommand`".to_owned());
        }
        settings
    }
}

/// Notes whether the source gives both a model's name and an address, which then belong together.
fn as_one_source(settings: &mut Settings, apply: impl FnOnce(&mut Settings)) {
    let before = settings.models.main.clone();
    settings.models.main.name = None;
    apply(settings);
    let models = &mut settings.models;
    let (now, earlier) = (&models.main.connection, &before.connection);
    if models.main.tuning != before.tuning {
        models.tuned_for.clone_from(&models.main.name);
    }
    match models.main.name {
        Some(_) => {
            models.is_main_complete = (&now.base_url, now.provider) != (&earlier.base_url, earlier.provider)
        }
        None => models.main.name = before.name,
    }
}

struct File {
    path: PathBuf,
    /// `None` if there is no such file.
    text: Option<Result<String, String>>,
}

impl File {
    fn read(path: PathBuf) -> Self {
        let text = match std::fs::metadata(&path) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => None,
            // Opening a pipe or a device could block for ever, and this runs before any trust is given.
            Ok(found) if !found.is_file() => Some(Err("it is not a regular file".to_owned())),
            Ok(found) if found.len() > MAX_FILE_MIB << 20 => {
                Some(Err(format!("it is over the limit of {MAX_FILE_MIB} MiB")))
            }
            _ => Some(
                std::fs::read_to_string(&path)
                    .map(|text| without_bom(&text).to_owned())
                    .map_err(|error| error.to_string()),
            ),
        };
        Self { path, text }
    }
}

fn apply_own_file(settings: &mut Settings, file: &File, trust: Trust) {
    let parse = |text: &str| {
        toml::from_str(text).map_err(|error| {
            let line = error.span().map_or(1, |span| line_at(text, span.start));
            format!("line {line}: {}", error.message())
        })
    };
    if let Some((text, tree)) = parsed(settings, file, trust, parse) {
        let place =
            |key: &[&str]| format!("{}:{}", short_name(&file.path), line_of_key(text, key).unwrap_or(1));
        as_one_source(settings, |settings| apply_tree(settings, &[], &tree, trust, &place));
    }
}

fn apply_qwen_file(settings: &mut Settings, file: &File, trust: Trust) {
    let Some((_, tree)) = parsed(settings, file, trust, parse_json) else { return };
    as_one_source(settings, |settings| {
        let problems = qwen::apply(settings, &tree, trust);
        settings
            .problems
            .extend(problems.iter().map(|problem| format!("{}: {problem}", short_name(&file.path))));
    });
}

/// `.mcp.json` holds servers alone, so a fault in it casts no doubt on other settings.
fn apply_servers_file(settings: &mut Settings, file: &File, trust: Trust) {
    let (Some(text), name) = (&file.text, short_name(&file.path)) else { return };
    settings.sources.push(name.clone());
    match text.clone().and_then(|text| parse_json(&text)) {
        Ok(tree) => apply_tree(settings, &["mcpServers"], &tree["mcpServers"], trust, &|_| name.clone()),
        Err(cause) => {
            settings.problems.push(format!("{name} is ignored until it is fixed: {}", one_line(&cause, 160)))
        }
    }
}

fn parse_json(text: &str) -> Result<Value, String> {
    jsonc_parser::parse_to_serde_value(text, &Default::default()).map_err(|error| error.to_string())
}

fn parsed<'a>(
    settings: &mut Settings,
    file: &'a File,
    trust: Trust,
    parse: impl Fn(&str) -> Result<Value, String>,
) -> Option<(&'a str, Value)> {
    let (text, name) = (file.text.as_ref()?.as_deref(), short_name(&file.path));
    settings.sources.push(name.clone());
    let cause = match text.map_err(String::clone).and_then(|text| Ok((text, parse(text)?))) {
        Ok(found) => return Some(found),
        Err(cause) => cause,
    };
    settings.problems.push(format!("{name} is ignored until it is fixed: {}", one_line(&cause, 160)));
    // The file may have asked for a more careful mode, for a private server, or for safeguards.
    settings.mode = settings.mode.min(Mode::Default);
    settings.models.main.connection.is_in_doubt |= trust == Trust::Trusted;
    let mut words = text.unwrap_or("deny").split(|character: char| !character.is_alphabetic());
    settings.permissions.is_in_doubt |= words.any(|word| keys::SAFEGUARDS.contains(&word));
    None
}

fn apply_tree(
    settings: &mut Settings,
    path: &[&str],
    value: &Value,
    trust: Trust,
    place: &dyn Fn(&[&str]) -> String,
) {
    let problem = match value {
        Value::Object(table) if keys::is_table(path) && (path != ["models"] || trust == Trust::Trusted) => {
            if let ["models", name] = path {
                settings.models.entry(name);
            }
            for (key, value) in table {
                apply_tree(settings, &[path, &[key]].concat(), value, trust, place);
            }
            return;
        }
        Value::Null => return,
        // Lua cannot tell an empty table from an empty list.
        Value::Array(items)
            if items.is_empty() && path != ["modelFallbacks"] && path != ["mcp", "allowed"] =>
        {
            return;
        }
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
