//! The settings for the language servers that emend runs itself, and the usual ones that it knows.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::values::{Outcome, shaped};
use super::{Settings, expand_home};
use crate::sys::Secret;

/// Each language has its name in LSP, and the endings of its files.
const LANGUAGES: &[(&str, &[&str])] = &[
    ("rust", &["rs"]),
    ("python", &["py", "pyi"]),
    ("typescript", &["ts", "mts", "cts"]),
    ("typescriptreact", &["tsx"]),
    ("javascript", &["js", "mjs", "cjs"]),
    ("javascriptreact", &["jsx"]),
    ("go", &["go"]),
    ("c", &["c", "h"]),
    ("cpp", &["cc", "cpp", "cxx", "hh", "hpp", "hxx"]),
    ("lua", &["lua"]),
    ("java", &["java"]),
    ("csharp", &["cs"]),
    ("ruby", &["rb"]),
];

struct Usual {
    command_line: &'static [&'static str],
    languages: &'static [&'static str],
    root_markers: &'static [&'static str],
}

const PYTHON_ROOTS: &[&str] = &["pyproject.toml", "setup.py"];
const SCRIPTS: &[&str] = &["typescript", "typescriptreact", "javascript", "javascriptreact"];
const SCRIPT_ROOTS: &[&str] = &["tsconfig.json", "jsconfig.json", "package.json"];

/// Of those for one language, the first that is installed is used.
const USUAL: &[Usual] = &[
    Usual { command_line: &["rust-analyzer"], languages: &["rust"], root_markers: &["Cargo.toml"] },
    Usual { command_line: &["ty", "server"], languages: &["python"], root_markers: PYTHON_ROOTS },
    Usual {
        command_line: &["basedpyright-langserver", "--stdio"],
        languages: &["python"],
        root_markers: PYTHON_ROOTS,
    },
    Usual {
        command_line: &["pyright-langserver", "--stdio"],
        languages: &["python"],
        root_markers: PYTHON_ROOTS,
    },
    Usual { command_line: &["pylsp"], languages: &["python"], root_markers: PYTHON_ROOTS },
    Usual {
        command_line: &["typescript-language-server", "--stdio"],
        languages: SCRIPTS,
        root_markers: SCRIPT_ROOTS,
    },
    Usual { command_line: &["tsgo", "--lsp", "--stdio"], languages: SCRIPTS, root_markers: SCRIPT_ROOTS },
    Usual { command_line: &["gopls"], languages: &["go"], root_markers: &["go.work", "go.mod"] },
    Usual {
        command_line: &["clangd"],
        languages: &["c", "cpp"],
        root_markers: &["compile_commands.json", ".clangd"],
    },
    Usual { command_line: &["lua-language-server"], languages: &["lua"], root_markers: &[".luarc.json"] },
];

/// Qwen Code's `.lsp.json` has these, which change nothing here.
const UNUSED_KEYS: &[&str] =
    &["startupTimeout", "shutdownTimeout", "restartOnCrash", "maxRestarts", "trustRequired", "transport"];

#[derive(Clone, Debug)]
pub struct LanguageServerSettings {
    pub configured: Vec<LanguageServer>,
    /// Whether the usual servers are looked for on `PATH`, for files that no configured one is for.
    pub detects: bool,
    disabled: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LanguageServer {
    pub name: String,
    pub command: String,
    pub arguments: Vec<String>,
    pub variables: Vec<(String, Secret)>,
    /// The language's name in LSP for each ending of a file, which is in lower case and has no dot.
    pub languages: BTreeMap<String, String>,
    pub root_markers: Vec<String>,
    /// The folder to use as the root, whatever the markers say.
    pub folder: Option<String>,
    pub options: Value,
    pub settings: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Written {
    command: Option<String>,
    args: Option<Vec<String>>,
    env: BTreeMap<String, String>,
    extensions: Vec<String>,
    extension_to_language: BTreeMap<String, String>,
    root_markers: Vec<String>,
    workspace_folder: Option<String>,
    #[serde(alias = "initializationOptions")]
    options: Value,
    settings: Value,
    disabled: bool,
}

impl Default for LanguageServerSettings {
    fn default() -> Self {
        Self { configured: Vec::new(), detects: true, disabled: Vec::new() }
    }
}

impl LanguageServerSettings {
    /// Returns the usual servers for a file, whether or not they are installed.
    pub fn usual_for(&self, path: &Path) -> Vec<LanguageServer> {
        let mut servers: Vec<LanguageServer> =
            USUAL.iter().filter(|_| self.detects).map(Usual::server).collect();
        servers.retain(|server| server.language_of(path).is_some() && !self.disabled.contains(&server.name));
        servers
    }

    pub(super) fn command_lines(&self) -> impl Iterator<Item = String> {
        self.configured.iter().map(LanguageServer::command_line)
    }
}

impl LanguageServer {
    pub fn language_of(&self, path: &Path) -> Option<&str> {
        self.languages.get(&path.extension()?.to_str()?.to_lowercase()).map(String::as_str)
    }

    pub fn command_line(&self) -> String {
        let words = [&self.command].into_iter().chain(&self.arguments).map(String::as_str);
        shlex::try_join(words).unwrap_or_default()
    }
}

impl Usual {
    fn server(&self) -> LanguageServer {
        let owned = |words: &[&str]| words.iter().map(|&word| word.to_owned()).collect::<Vec<_>>();
        let name = self.command_line[0];
        let options = match name {
            // Nobody is waiting for completions.
            "rust-analyzer" => json!({ "cachePriming": { "enable": false } }),
            // It would download types, and answer from the open files alone while the project loads.
            "typescript-language-server" => {
                json!({ "disableAutomaticTypingAcquisition": true, "tsserver": { "useSyntaxServer": "never" } })
            }
            _ => json!({}),
        };
        LanguageServer {
            name: name.to_owned(),
            command: name.to_owned(),
            arguments: owned(&self.command_line[1..]),
            languages: endings_of(self.languages),
            root_markers: owned(self.root_markers),
            options,
            ..LanguageServer::default()
        }
    }
}

fn endings_of(names: &[&str]) -> BTreeMap<String, String> {
    let mut by_ending = BTreeMap::new();
    for (name, endings) in LANGUAGES.iter().filter(|(name, _)| names.contains(name)) {
        by_ending.extend(endings.iter().map(|&ending| (ending.to_owned(), (*name).to_owned())));
    }
    by_ending
}

/// Adds the servers in the table, each in place of any earlier one of its name. An error lists those that cannot be used.
pub(super) fn add_servers(settings: &mut Settings, table: &Value) -> Outcome {
    let servers = &mut settings.language_servers;
    let mut problems = Vec::new();
    for (name, value) in table.as_object().ok_or("must hold a table for each server")? {
        servers.configured.retain(|server| server.name != *name);
        match read_server(name, value) {
            Ok(Some(server)) => servers.configured.push(server),
            Ok(None) => servers.disabled.push(name.clone()),
            Err(problem) => problems.push(format!("has the server {name}, which {problem}")),
        }
    }
    if problems.is_empty() { Ok(()) } else { Err(problems.join("; and ")) }
}

fn read_server(name: &str, value: &Value) -> Outcome<Option<LanguageServer>> {
    // Lua cannot tell an empty table from an empty list.
    let is_empty_list = |value: &Value| value.as_array().is_some_and(Vec::is_empty);
    let mut fields = if is_empty_list(value) {
        Default::default()
    } else {
        value.as_object().ok_or("is no table")?.clone()
    };
    if fields.get("transport").is_some_and(|transport| transport != "stdio") {
        return Err("is ignored: emend talks to a server only on its standard input and output".to_owned());
    }
    fields.retain(|key, field| {
        !UNUSED_KEYS.contains(&key.as_str()) && (key == "args" || !is_empty_list(field))
    });
    let written: Written = shaped(&fields.into())?;
    if written.disabled {
        return Ok(None);
    }

    // What is left out is as for the usual server of that program.
    let program =
        written.command.as_deref().map_or(Some(name), |command| Path::new(command).file_stem()?.to_str());
    let usual = USUAL.iter().find(|usual| program == Some(usual.command_line[0])).map(Usual::server);
    let mut server =
        usual.unwrap_or_else(|| LanguageServer { languages: endings_of(&[name]), ..Default::default() });
    name.clone_into(&mut server.name);
    if let Some(command) = written.command {
        server.command = expand_home(&command).display().to_string();
    }
    server.arguments = written.args.unwrap_or(server.arguments);
    server.variables = written.env.into_iter().map(|(name, value)| (name, Secret::new(&value))).collect();
    let languages = given_languages(written.extensions, written.extension_to_language);
    if !languages.is_empty() {
        server.languages = languages;
    }
    if !written.root_markers.is_empty() {
        server.root_markers = written.root_markers;
    }
    for (key, option) in written.options.as_object().into_iter().flatten() {
        server.options[key] = option.clone();
    }
    (server.folder, server.settings) = (written.workspace_folder, written.settings);
    match (server.command.is_empty(), server.languages.is_empty()) {
        (true, _) => Err("needs `command`".to_owned()),
        (_, true) => Err("needs `extensions`, such as [\"py\"]".to_owned()),
        _ => Ok(Some(server)),
    }
}

fn given_languages(extensions: Vec<String>, named: BTreeMap<String, String>) -> BTreeMap<String, String> {
    let plain = |ending: &str| ending.trim().trim_start_matches(['*', '.']).to_lowercase();
    let mut languages = BTreeMap::new();
    for ending in extensions.iter().map(|ending| plain(ending)) {
        let known = LANGUAGES.iter().find(|(_, endings)| endings.contains(&ending.as_str()));
        languages.insert(ending.clone(), known.map_or(ending, |(name, _)| (*name).to_owned()));
    }
    languages.extend(named.into_iter().map(|(ending, language)| (plain(&ending), language)));
    languages
}
