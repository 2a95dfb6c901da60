//! Custom commands are prompts that are kept in files, and that the user types as `/name`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::front_matter;
use super::reader::{Level, MAX_DEPTH, Reader, has_ending, is_claudes};
use crate::api::text::one_line;

#[derive(Clone)]
pub struct CustomCommand {
    pub name: String,
    pub description: String,
    /// The hint tells the user what to type after the command's name.
    pub hint: String,
    pub text: String,
    pub syntax: Syntax,
}

/// How a command's text names its arguments, and the commands and files to put in.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Own,
    Claude,
    Skill,
}

/// Returns the name under which the user can type a command or a skill from this file.
pub(super) fn name_to_type(name: &str, path: &Path, level: Level, reader: &mut Reader<'_>) -> String {
    if level == Level::User
        || !reader.reserved_names.iter().any(|reserved| reserved.eq_ignore_ascii_case(name))
    {
        return name.to_owned();
    }
    reader.complain(path, format!("cannot replace the built-in /{name}, so it is /project:{name}"));
    format!("project:{name}")
}

#[derive(Deserialize)]
struct TomlForm {
    prompt: String,
    description: Option<String>,
}

/// Returns the commands, sorted by name. A project's command hides the user's command of the same name, and a
/// Markdown file hides a TOML file.
pub fn load(reader: &mut Reader<'_>) -> Vec<CustomCommand> {
    let mut commands = BTreeMap::new();
    for (folder, level) in reader.folders("commands", &[".claude", ".qwen"]) {
        let mut files =
            reader.files_in(&folder, MAX_DEPTH, |path| has_ending(path, "md") || has_ending(path, "toml"));
        files.sort_by_key(|path| has_ending(path, "md"));
        for path in files {
            let Some(text) = reader.read(&path, level) else { continue };
            match parse(&text, path.strip_prefix(&folder).unwrap_or(&path)) {
                Ok(mut command) => {
                    if is_claudes(&folder) {
                        command.syntax = Syntax::Claude;
                    }
                    command.name = name_to_type(&command.name, &path, level, reader);
                    commands.insert(command.name.clone(), command);
                }
                Err(problem) => reader.skip(&path, problem),
            }
        }
    }
    commands.into_values().collect()
}

/// Parses a command's file. Its path gives the name, so `git/commit.md` becomes `/git:commit`.
fn parse(text: &str, relative: &Path) -> Result<CustomCommand, String> {
    let (description, hint, text) = if has_ending(relative, "toml") {
        let form: TomlForm =
            toml::from_str(text).map_err(|error| format!("is not a valid command: {}", error.message()))?;
        (form.description, None, form.prompt)
    } else {
        let (front, body) = front_matter::split(text)?;
        (front.description, front.argument_hint, body.to_owned())
    };
    if text.trim().is_empty() {
        return Err("has no prompt".to_owned());
    }
    Ok(CustomCommand {
        name: relative
            .with_extension("")
            .to_string_lossy()
            .replace('/', ":")
            .replace(char::is_whitespace, "-"),
        description: one_line(description.as_deref().unwrap_or(&text), 100),
        hint: one_line(&hint.unwrap_or_default(), 60),
        text,
        syntax: Syntax::Own,
    })
}
