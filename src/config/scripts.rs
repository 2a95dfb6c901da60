//! This module finds the files that a command line runs, and the files that those run in turn.
//!
//! It reads shell loosely, on purpose: it must find `./check.sh` in any spelling, and a file too many
//! costs only a question. Everything here blocks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{expand_home, home_folder};
use crate::edits::lines::without_bom;

const MAX_FILES: usize = 500;
/// A bundled script can hold very many words that look like imports, and each costs a look at the disk.
const MAX_MODULES: usize = 10_000;
/// A larger file is a compiled program, in which there is nothing to follow.
const MAX_SCRIPT_BYTES: u64 = 256 << 10;

/// Programs that run the file that they are given, with a version number left out.
const INTERPRETERS: &[&str] = &[
    ".", "awk", "bash", "bun", "bunx", "dash", "deno", "fish", "go", "java", "ksh", "lua", "node", "npx",
    "perl", "php", "pipenv", "poetry", "pwsh", "python", "ruby", "sh", "source", "ts-node", "tsx", "uv",
    "uvx", "zsh", "bundle", "hatch", "npm", "pdm", "pnpm", "yarn",
];
/// Words that can stand before the program without being it.
const PREFIXES: &[&str] = &[
    "!", "{", "<", "dlx", "command", "do", "elif", "else", "env", "exec", "if", "nice", "nohup", "run",
    "sudo", "then", "time", "timeout", "until", "while", "xargs",
];
const SCRIPT_EXTENSIONS: &[&str] =
    &["sh", "bash", "zsh", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "lua", "php", "ps1"];

#[derive(Default)]
pub struct Scripts {
    /// The real paths that were found. A file need not exist, since it would run once it does.
    paths: BTreeSet<PathBuf>,
    /// The modules that were looked for already.
    modules: BTreeSet<PathBuf>,
    /// The scripts of `package.json` files that were followed already.
    package_scripts: BTreeSet<(PathBuf, String)>,
}

impl Scripts {
    pub fn into_paths(self) -> Vec<PathBuf> {
        self.paths.into_iter().collect()
    }

    /// Adds what the command line runs when it starts in `folder`.
    pub fn add_command(&mut self, command: &str, folder: &Path) {
        self.add_shell(command, folder, folder);
    }

    /// Adds a script, and what it runs when it starts in `folder`.
    pub fn add_file(&mut self, path: &Path, folder: &Path) {
        let Ok(path) = soft_canonicalize::soft_canonicalize(path) else { return };
        if path.is_dir() || self.paths.len() >= MAX_FILES || !self.paths.insert(path.clone()) {
            return;
        }
        let is_readable = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_SCRIPT_BYTES);
        if !is_readable {
            return;
        }
        let Ok(text) = std::fs::read_to_string(&path) else { return };
        let own_folder = path.parent().unwrap_or(folder);
        let is_shell = match text.lines().next().and_then(|line| line.strip_prefix("#!")) {
            Some(interpreter) => interpreter.split_whitespace().any(|word| word.ends_with("sh")),
            None => path.extension().is_none_or(|extension| extension.to_string_lossy().ends_with("sh")),
        };
        if is_shell {
            self.add_shell(&text, folder, own_folder);
        } else {
            self.add_imports(&text, folder, own_folder);
        }
    }

    fn add_shell(&mut self, text: &str, folder: &Path, own_folder: &Path) {
        let mut working_folder = folder.to_owned();
        let text = with_folders_as_variables(&text.replace("\\\n", " "));
        let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        // A recipe in a makefile may start with `@`.
        for command in lines.flat_map(|line| commands_in(line.trim_start_matches(['\t', '@']))) {
            let unquoted = || command.split_whitespace().map(|word| word.replace(['"', '\''], "")).collect();
            let words: Vec<String> = shlex::split(command).unwrap_or_else(unquoted);
            if let [program, target] = &words[..]
                && program == "cd"
            {
                let candidates = resolve(target, &working_folder, own_folder);
                working_folder = candidates.into_iter().find(|path| path.is_dir()).unwrap_or(working_folder);
                continue;
            }
            self.add_words(&words, &working_folder, own_folder);
        }
    }

    /// Adds the program of one command, and the script if the program is an interpreter.
    fn add_words(&mut self, words: &[String], folder: &Path, own_folder: &Path) {
        match words.iter().position(|word| ["npm", "pnpm", "yarn", "bun"].contains(&word.as_str())) {
            Some(at) => self.add_package_scripts(&words[at + 1..], folder),
            None if words.first().is_some_and(|program| program == "make") => {
                self.add_file(&folder.join("Makefile"), folder)
            }
            None => {}
        }
        let mut follows_interpreter = false;
        let mut previous = "";
        for word in words {
            let flag = previous.starts_with('-').then_some(previous);
            previous = word.as_str();
            let is_number = word.trim_end_matches(['s', 'm']).parse::<f32>().is_ok();
            let is_assignment = word.contains('=') && flag.is_none();
            if word.starts_with('-') || is_number || is_assignment || PREFIXES.contains(&word.as_str()) {
                continue;
            }
            match flag {
                Some(flag) if flag.ends_with('c') && !flag.starts_with("--") => {
                    return self.add_shell(word, folder, own_folder);
                }
                Some("-m") => return self.add_module(word, folder, folder),
                _ => {}
            }
            let name = word.rsplit('/').next().unwrap_or_default();
            let without_version = name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.');
            let is_interpreter = INTERPRETERS.contains(&name) || INTERPRETERS.contains(&without_version);
            if word.contains('/') || (follows_interpreter && !is_interpreter) {
                for path in resolve(word, folder, own_folder) {
                    if path.exists() || word.contains('/') || has_script_extension(&path) {
                        self.add_file(&path, folder);
                    }
                }
            }
            // After a flag, this word may have been its value, and the script may be yet to come.
            if !is_interpreter && flag.is_none() {
                return;
            }
            follows_interpreter |= is_interpreter;
        }
    }

    /// Adds `package.json` and what its scripts run, if one of the arguments names a script in it.
    fn add_package_scripts(&mut self, arguments: &[String], folder: &Path) {
        let path = folder.join("package.json");
        let scripts = package_scripts(&path);
        for name in
            arguments.iter().flat_map(|name| ["pre", "", "post"].map(|stage| format!("{stage}{name}")))
        {
            if let Some(command) = scripts[&name].as_str()
                && self.package_scripts.insert((path.clone(), name))
            {
                self.paths.extend(path.canonicalize());
                self.add_command(command, folder);
            }
        }
    }

    /// Adds the files beside a script in another language that it imports.
    fn add_imports(&mut self, text: &str, folder: &Path, own_folder: &Path) {
        for line in text.lines().filter(|line| line.contains("import") || line.contains("require")) {
            let is_separator = |character: char| !character.is_alphanumeric() && !"_-./".contains(character);
            for name in line.split(is_separator).filter(|name| !name.is_empty()) {
                self.add_module(name, folder, own_folder);
            }
        }
    }

    fn add_module(&mut self, name: &str, folder: &Path, search_folder: &Path) {
        let name =
            if name.contains('/') { name.to_owned() } else { name.trim_start_matches('.').replace('.', "/") };
        if self.modules.len() >= MAX_MODULES || !self.modules.insert(search_folder.join(&name)) {
            return;
        }
        let mut endings = vec![String::new(), "/__init__.py".to_owned(), "/__main__.py".to_owned()];
        endings.extend(SCRIPT_EXTENSIONS.iter().map(|extension| format!(".{extension}")));
        for ending in endings {
            let path = search_folder.join(format!("{name}{ending}"));
            if has_script_extension(&path) && path.is_file() {
                self.add_file(&path, folder);
            }
        }
    }
}

/// Returns the `scripts` table of a `package.json`, or null if it has none.
pub(super) fn package_scripts(path: &Path) -> Value {
    let text = if path.is_file() { std::fs::read_to_string(path).unwrap_or_default() } else { String::new() };
    let package: Value = serde_json::from_str(without_bom(&text)).unwrap_or_default();
    package["scripts"].clone()
}

/// Splits a line at the shell's operators, but for those in a quoted script, as in `sh -c 'a; b'`.
fn commands_in(line: &str) -> impl Iterator<Item = &str> {
    // Elsewhere, double quotes can hold a substitution, which is a command of its own.
    let quote = if line.contains("c \"") { '"' } else { '\'' };
    let has_paired_quotes = line.matches(quote).count().is_multiple_of(2);
    let mut is_quoted = false;
    line.split(move |character| {
        if character == quote && has_paired_quotes {
            is_quoted = !is_quoted;
        }
        !is_quoted && ";&|()`".contains(character)
    })
}

fn has_script_extension(path: &Path) -> bool {
    path.extension().is_some_and(|found| SCRIPT_EXTENSIONS.iter().any(|known| found == *known))
}

/// Returns the paths that a word may stand for. A variable at its start may hold either folder.
fn resolve(word: &str, folder: &Path, own_folder: &Path) -> Vec<PathBuf> {
    let Some(expansion) = word.strip_prefix('$') else { return vec![folder.join(expand_home(word))] };
    let (variable, rest) = expansion.split_once('/').unwrap_or((expansion, ""));
    if variable.trim_matches(['{', '}']) == "HOME" {
        return Vec::from_iter(home_folder().map(|home| home.join(rest)));
    }
    vec![own_folder.join(rest), folder.join(rest)]
}

/// Replaces substitutions that give a folder, such as `$(dirname "$0")`, so that what follows stays one word.
fn with_folders_as_variables(text: &str) -> String {
    let mut text = text.to_owned();
    for opening in ["$(dirname", "$(git rev-parse", "$(pwd", "$(cd "] {
        while let Some(start) = text.rfind(opening) {
            let end = text[start..].find(')').map_or(text.len(), |length| start + length + 1);
            text.replace_range(start..end, "${FOLDER}");
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_runs_is_found_and_what_is_only_read_or_written_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for (name, text) in [
            ("notes.md", ""),
            ("tools/outer", "#!/bin/sh\n# ./comment.sh\n. \"$(dirname \"$0\")/inner.sh\"\ncat notes.md\n"),
            ("tools/inner.sh", ""),
            ("tools/check.py", "import os, helper\n"),
            ("tools/helper.py", ""),
            ("package.json", r#"{"scripts": {"lint": "sh tools/inner.sh; npm run lint"}}"#),
            ("Makefile", "lint:\n\t@./tools/inner.sh\n"),
        ] {
            std::fs::create_dir_all(root.join("tools")).unwrap();
            std::fs::write(root.join(name), text).unwrap();
        }
        for (command, expected) in [
            ("./new.sh notes.md", &["new.sh"][..]),
            ("A=1 timeout 5 bash -e new.sh > notes.md", &["new.sh"]),
            ("\"$CLAUDE_PROJECT_DIR\"/new.sh && ruff check tools/check.py", &["new.sh"]),
            ("sh -c 'cd tools; ./inner.sh'", &["tools/inner.sh"]),
            ("uv run --with a python3.12 tools/check.py", &["tools/check.py", "tools/helper.py"]),
            ("uv run --no-sync python tools/helper.py", &["tools/helper.py"]),
            ("bash -lc \"cd tools && python3 helper.py\"", &["tools/helper.py"]),
            ("pnpm exec tsx new.ts; bundle exec ruby new.rb; sh < new.sh", &["new.rb", "new.sh", "new.ts"]),
            ("npm run lint", &["package.json", "tools/inner.sh"]),
            ("make lint", &["Makefile", "tools/inner.sh"]),
            ("python -m tools.helper", &["tools/helper.py"]),
            ("$(git rev-parse --show-toplevel)/tools/outer", &["inner.sh", "tools/inner.sh", "tools/outer"]),
            ("echo x >> notes.md; npx eslint tools/check.py", &[]),
        ] {
            let mut scripts = Scripts::default();
            scripts.add_command(command, &root);
            let expected: Vec<PathBuf> = expected.iter().map(|name| root.join(name)).collect();
            assert_eq!(scripts.into_paths(), expected, "{command}");
        }
    }
}
