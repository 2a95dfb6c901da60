//! This module checks that the installed editors are new enough, and set up to start emend. Its functions block.

use std::path::Path;

use super::Finding;
use crate::cli::editor::{self, Editor};
use crate::config::short_name;

const MAX_FILES: usize = 2_000;
const MAX_NAMED_LANGUAGES: usize = 10;

pub fn check() -> Vec<Finding> {
    let mut findings = vec![Finding::Heading("Editors".to_owned())];
    let here = std::env::current_exe().and_then(|path| path.canonicalize()).unwrap_or_default();
    findings.push(match editor::emend_on_path() {
        Some(found) if found == here => Finding::Fine(format!("emend is on PATH: {}", short_name(&found))),
        Some(found) => Finding::Warning(format!("Editors will start another emend: {}", short_name(&found))),
        None => {
            Finding::Warning(format!("emend is not on PATH, where editors look. It is {}", short_name(&here)))
        }
    });
    findings.push(inspect(Editor::Neovim, neovim));
    findings.push(inspect(Editor::Helix, helix));
    findings
}

fn inspect(editor: Editor, set_up: fn(&Path) -> Result<String, String>) -> Finding {
    let Some(program) = editor.program() else {
        return Finding::Fine(format!("{editor:?} is not installed"));
    };
    let Some((text, version)) = version_of(&program) else {
        return Finding::Warning(format!(
            "`{} --version` gives no version, so {editor:?} is not checked",
            short_name(&program)
        ));
    };
    match set_up(&editor.config_folder().unwrap_or_default()) {
        _ if version < editor.least_version() => {
            Finding::Warning(format!("{editor:?} {text} is too old: emend needs {}", editor.needed()))
        }
        Ok(how) => Finding::Fine(format!("{editor:?} {text}: {how}")),
        Err(problem) => Finding::Warning(format!("{editor:?} {text}: {problem}")),
    }
}

fn version_of(program: &Path) -> Option<(String, (u32, u32))> {
    let output = editor::command(program).arg("--version").output().ok()?.stdout;
    let text = String::from_utf8_lossy(&output).split_whitespace().nth(1)?.trim_start_matches('v').to_owned();
    let mut numbers = text.split('.').map(str::parse);
    let version = (numbers.next()?.ok()?, numbers.next()?.ok()?);
    Some((text, version))
}

/// Reads the configuration and does not run it, so this can tell only that emend is named.
fn neovim(folder: &Path) -> Result<String, String> {
    let files = ignore::WalkBuilder::new(folder)
        .git_ignore(false)
        .follow_links(true)
        .build()
        .flatten()
        .take(MAX_FILES);
    let is_code =
        |path: &Path| path.extension().is_some_and(|extension| extension == "lua" || extension == "vim");
    let names_emend = |path: &Path| {
        let is_active = |line: &str| line.contains("emend") && !line.trim_start().starts_with("--");
        std::fs::read_to_string(path).is_ok_and(|text| text.lines().any(is_active))
    };
    let found = files.map(|entry| entry.into_path()).find(|path| is_code(path) && names_emend(path));
    let missing = || {
        format!(
            "nothing in {} names emend. Install the plugin, or run `emend setup neovim`.",
            short_name(folder)
        )
    };
    found.map(|path| format!("emend is named in {}", short_name(&path))).ok_or_else(missing)
}

fn helix(folder: &Path) -> Result<String, String> {
    let file = &folder.join("languages.toml");
    let name = short_name(file);
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let config: serde_json::Value =
        toml::from_str(&text).map_err(|error| format!("{name}: {}", error.message()))?;
    if !config["language-server"]["emend"].is_object() {
        return Err(format!("{name} has no [language-server.emend]. Run `emend setup helix`."));
    }
    let has_emend = |language: &&serde_json::Value| {
        let mut servers = language["language-servers"].as_array().into_iter().flatten();
        servers.any(|server| server == "emend" || server["name"] == "emend")
    };
    let languages = config["language"].as_array().into_iter().flatten().filter(has_emend);
    let languages: Vec<&str> = languages.filter_map(|language| language["name"].as_str()).collect();
    match &languages[..] {
        [] => Err(format!("no language in {name} lists emend among its language-servers")),
        _ if !languages.contains(&"markdown") => {
            Err(format!("the chat needs emend as a server for markdown in {name}"))
        }
        _ if languages.len() > MAX_NAMED_LANGUAGES => Ok(format!("set up for {} languages", languages.len())),
        _ => Ok(format!("set up for {}", languages.join(", "))),
    }
}
