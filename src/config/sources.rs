//! Settings are read from files, the environment and the front end, in rising precedence.

use std::io::ErrorKind;
use std::path::PathBuf;

use serde_json::Value;

use super::folders::{self, short_name};
use super::{Fingerprint, KeySource, Model, Scripts, Settings, environment, keys, overreach, qwen};
use crate::api::Mode;
use crate::api::text::one_line;
use crate::edits::lines::without_bom;
use crate::sys::http::is_loopback;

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
    /// The settings from `initializationOptions` or from flags, after the name that a message calls them by.
    pub overrides: (&'static str, Value),
    /// Whether the overrides are flags on the command line, and not an editor's standing options.
    pub has_flags: bool,
    /// The flags that mean what keys of Qwen Code's settings do, in that shape.
    pub qwen_flags: Value,
    /// Qwen Code's name for the kind of server, for a model that the settings do not describe.
    pub auth_type: Option<String>,
}

impl Sources {
    /// Loads the settings. `trusted` is the fingerprint of the project's settings that the user has accepted, if any.
    /// Whatever cannot be used is listed in `problems`. This function blocks.
    pub fn load(&self, trusted: Option<&Fingerprint>) -> Settings {
        let settings = self.load_onto(Settings::default(), trusted);
        if settings.external.discovery_command.is_none() {
            return settings;
        }
        // Rules may name that command's tools, which the first reading took for typos.
        let mut defaults = Settings::default();
        defaults.permissions.has_discovered_tools = true;
        self.load_onto(defaults, trusted)
    }

    fn load_onto(&self, mut own: Settings, trusted: Option<&Fingerprint>) -> Settings {
        if let Some(folder) = folders::qwen_folder() {
            apply_users_env_file(&mut own, &File::read(folder.join(".env")));
            apply_qwen_file(&mut own, &File::read(folder.join("settings.json")), Trust::Trusted);
        }
        if let Some(folder) = folders::config_folder() {
            apply_own_file(&mut own, &File::read(folder.join("config.toml")), Trust::Trusted);
        }

        // The files are read once, so that what is applied is what was compared.
        let mut files = self.project_files();
        if let Some(file) = self.needed_env_file(&own, &files) {
            files.push((file, apply_projects_env_file));
        }
        let mut settings = with_project(&own, &files, Trust::Untrusted);
        overreach::withhold_other_servers(&own, &mut settings, |settings| self.complete(settings));
        if settings.withheld.count() > 0 {
            let if_trusted = with_project(&own, &files, Trust::Trusted);
            let users_lines = own.command_lines();
            let mut projects_lines = if_trusted.command_lines();
            projects_lines.retain(|line| !users_lines.contains(line));
            let project = self.project.canonicalize().unwrap_or_else(|_| self.project.clone());
            for path in self.scripts_run_by(&projects_lines) {
                if let Ok(name) = path.strip_prefix(&project) {
                    settings.withheld.add_script(name.display().to_string(), &path);
                }
            }
            if let Some(trusted) = trusted
                && let Some(current) = settings.withheld.fingerprint()
                && trusted.covers(&current)
            {
                settings = if_trusted;
            }
        }
        let mut settings = self.complete(settings);
        settings.permissions.scripts = self.scripts_run_by(&settings.command_lines());
        settings
    }

    fn project_files(&self) -> Vec<(File, Apply)> {
        let mut files: Vec<(&str, Apply)> =
            vec![(".mcp.json", apply_servers_file), (".lsp.json", apply_language_servers_file)];
        // In the home folder, that file is the user's own, and has been applied.
        if folders::home_folder().as_ref() != Some(&self.project) {
            files.push((".qwen/settings.json", apply_qwen_file));
        }
        files.push((".emend/config.toml", apply_own_file));
        files.into_iter().map(|(name, apply)| (File::read(self.project.join(name)), apply)).collect()
    }

    /// Returns the project's `.env` file, if no model can be used without it. In many projects it holds a key for
    /// their own programs, which must not take the place of the user's choice.
    fn needed_env_file(&self, own: &Settings, files: &[(File, Apply)]) -> Option<File> {
        let names_a_model = |file: &File| match &file.text {
            Some(Ok(text)) => !qwen::variables::model_variables_in(own, text).is_empty(),
            _ => false,
        };
        let is_home = folders::home_folder().as_ref() == Some(&self.project);
        let names = [".qwen/.env", ".env"].into_iter().skip(usize::from(is_home));
        let file = names.map(|name| File::read(self.project.join(name))).find(names_a_model)?;
        let models = self.complete(with_project(own, files, Trust::Trusted)).models;
        let lacks_key =
            |model: Model| matches!(model.key, KeySource::Missing(_)) && !is_loopback(&model.base_url);
        (models.replay.is_none() && models.resolve(None).ok().is_none_or(lacks_key)).then_some(file)
    }

    fn scripts_run_by(&self, command_lines: &[String]) -> Vec<PathBuf> {
        let mut scripts = Scripts::default();
        for line in command_lines {
            scripts.add_command(line, &self.project);
        }
        scripts.into_paths()
    }

    /// Adds the sources that override the files: the environment, and the flags or the editor's options.
    fn complete(&self, mut settings: Settings) -> Settings {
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
            settings.hooks.is_disabled = true;
            settings.external.allowed = Some(Vec::new());
            settings.external.discovery_command = None;
            settings.language_servers.configured.clear();
            settings.language_servers.detects = false;
        }
        if settings.external.discovery_command.is_some() && settings.external.call_command.is_none() {
            settings
                .problems
                .push("`tools.discoveryCommand` is ignored without `tools.callCommand`".to_owned());
        }
        settings
    }
}

type Apply = fn(&mut Settings, &File, Trust);

fn with_project(own: &Settings, files: &[(File, Apply)], trust: Trust) -> Settings {
    let mut settings = own.clone();
    for (file, apply) in files {
        let withheld_before = settings.withheld.count();
        apply(&mut settings, file, trust);
        if settings.withheld.count() > withheld_before {
            settings.withheld.add_file(short_name(&file.path));
        }
    }
    settings
}

/// Applies one source, and notes whether it gives both a model's name and an address, which then belong together.
fn as_one_source(settings: &mut Settings, apply: impl FnOnce(&mut Settings)) {
    let before = settings.models.main.clone();
    settings.models.main.name = None;
    apply(settings);
    let models = &mut settings.models;
    let now = &models.main.connection;
    let earlier = &before.connection;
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
    /// The file's text, or the reason why it cannot be read. This is `None` if there is no such file.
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
    let Some((text, tree)) = parsed(settings, file, trust, parse_json) else { return };
    if let Some(key) = qwen::repeated_safeguard(text) {
        let name = short_name(&file.path);
        settings.problems.push(format!("{name}: `{key}` stands twice, and the first is lost. Join the two"));
        settings.permissions.is_in_doubt = true;
    }
    as_one_source(settings, |settings| {
        let problems = qwen::apply(settings, &tree, trust);
        settings
            .problems
            .extend(problems.iter().map(|problem| format!("{}: {problem}", short_name(&file.path))));
    });
}

fn apply_users_env_file(settings: &mut Settings, file: &File) {
    let name = short_name(&file.path);
    match &file.text {
        Some(Ok(text)) => qwen::variables::apply_users_file(settings, &name, text),
        Some(Err(cause)) => settings.problems.push(format!("{name} is ignored until it is fixed: {cause}")),
        None => return,
    }
    settings.sources.push(name);
}

fn apply_projects_env_file(settings: &mut Settings, file: &File, trust: Trust) {
    if let Some(Ok(text)) = &file.text {
        settings.sources.push(short_name(&file.path));
        qwen::variables::apply_projects_file(settings, text, trust);
    }
}

/// Applies `.mcp.json`. It holds servers alone, so a fault in it casts no doubt on other settings.
fn apply_servers_file(settings: &mut Settings, file: &File, trust: Trust) {
    let Some(text) = &file.text else { return };
    let name = short_name(&file.path);
    settings.sources.push(name.clone());
    match text.clone().and_then(|text| parse_json(&text)) {
        Ok(Value::Object(table)) => {
            for (key, value) in &table {
                // VS Code's files of this kind say `servers`.
                if ["mcpServers", "servers"].iter().any(|known| known.eq_ignore_ascii_case(key)) {
                    apply_tree(settings, &["mcpServers"], value, trust, &|_| name.clone());
                } else if !key.starts_with('$') {
                    let key = one_line(key, 60);
                    settings
                        .problems
                        .push(format!("{name}: `{key}` is ignored. Put servers under `mcpServers`"));
                }
            }
        }
        Ok(Value::Null) => {}
        Ok(_) => settings.problems.push(format!("{name} is ignored: it must be an object with `mcpServers`")),
        Err(cause) => {
            settings.problems.push(format!("{name} is ignored until it is fixed: {}", one_line(&cause, 160)))
        }
    }
}

/// Applies Qwen Code's `.lsp.json`, which holds a table for each server, perhaps under one more key.
fn apply_language_servers_file(settings: &mut Settings, file: &File, trust: Trust) {
    let Some(text) = &file.text else { return };
    let name = short_name(&file.path);
    settings.sources.push(name.clone());
    match text.clone().and_then(|text| parse_json(&text)) {
        Ok(tree) => {
            let servers = tree.get("languageServers").unwrap_or(&tree);
            apply_tree(settings, &["languageServers"], servers, trust, &|_| name.clone());
        }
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
    let text = file.text.as_ref()?.as_deref();
    let name = short_name(&file.path);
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
    let is_safeguard =
        |word: &str| keys::SAFEGUARDS.iter().any(|known| word.to_lowercase().starts_with(known));
    settings.permissions.is_in_doubt |= words.any(is_safeguard);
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
    let mut table = Some(document.get_ref());
    let mut offset = 0;
    for &part in key {
        let (name, value) = table?.iter().find(|(name, _)| name.get_ref() == part)?;
        table = value.get_ref().as_table();
        offset = name.span().start;
    }
    Some(line_at(text, offset))
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}
