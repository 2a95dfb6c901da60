//! This module asks the installed Helix for each language's default servers. Only `--health` tells them.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use toml_edit::{Array, InlineTable, Value};

use crate::cli::editor::{self, Editor};
use crate::sys::terminal_text;

/// `--health` leaves these out. Each is a language, its server, and the features that Helix does not take from it.
const EXCEPTED_FEATURES: &[(&str, &str, &[&str])] = &[
    ("gjs", "typescript-language-server", &["format", "diagnostics"]),
    ("gts", "typescript-language-server", &["format", "diagnostics"]),
    ("pkgbuild", "bash-language-server", &["diagnostics"]),
];

pub type Defaults = BTreeMap<String, Array>;

/// Helix with none of the user's or a project's configuration.
struct Helix<'a> {
    program: PathBuf,
    empty_folder: &'a Path,
}

pub fn ask_helix() -> io::Result<Defaults> {
    let program = Editor::Helix.program().ok_or_else(|| {
        io::Error::other("hx is not on PATH. Only Helix can say which servers each language has by default.")
    })?;
    let folder = tempfile::tempdir()?;
    std::fs::create_dir(folder.path().join(".helix"))?;
    let helix = &Helix { program, empty_folder: folder.path() };
    let languages = helix.languages()?;
    let chunk_size = languages.len().div_ceil(std::thread::available_parallelism()?.get());
    let look_up = |(name, has_servers): (String, bool)| {
        let servers = if has_servers { helix.servers(&name)? } else { Array::new() };
        Ok((name, servers))
    };
    let languages = Vec::from_iter(languages);
    std::thread::scope(|scope| {
        let mut workers = Vec::new();
        for chunk in languages.chunks(chunk_size) {
            workers.push(scope.spawn(move || chunk.iter().cloned().map(look_up).collect::<Vec<_>>()));
        }
        workers.into_iter().flat_map(|worker| worker.join().expect("a lookup does not panic")).collect()
    })
}

fn unreadable(topic: &str) -> io::Error {
    io::Error::other(format!(
        "cannot read what `hx --health {topic}` prints, so nothing was written. This needs {}.",
        crate::cli::editor::Editor::Helix.needed()
    ))
}

impl Helix<'_> {
    fn health(&self, topic: &str) -> io::Result<String> {
        let mut command = editor::command(&self.program);
        command.args(["--health", topic]).current_dir(self.empty_folder).stderr(Stdio::null());
        command.envs(["XDG_CONFIG_HOME", "XDG_CACHE_HOME"].map(|name| (name, self.empty_folder)));
        Ok(terminal_text(&String::from_utf8_lossy(&command.output()?.stdout)))
    }

    /// Returns each language's name, and whether the language may have servers.
    fn languages(&self) -> io::Result<BTreeMap<String, bool>> {
        let table = self.health("languages")?;
        let mut languages = BTreeMap::new();
        let rows = table.lines().skip_while(|row| !row.starts_with("Lang")).skip(1);
        for mut cells in rows.filter(|row| !row.starts_with(' ')).map(str::split_whitespace) {
            let Some(name) = cells.next() else { break };
            match name.strip_suffix('…') {
                Some(start) => languages.extend(self.names_like(start)?.into_iter().map(|name| (name, true))),
                None => {
                    languages.insert(name.to_owned(), cells.next() != Some("None"));
                }
            }
        }
        if languages.contains_key("markdown") { Ok(languages) } else { Err(unreadable("languages")) }
    }

    /// Returns the names that begin with `start`, because the table cuts long names short. When Helix is asked
    /// about a language that it lacks, it suggests whole names.
    fn names_like(&self, start: &str) -> io::Result<Vec<String>> {
        let topic = format!("{start}?");
        let answer = self.health(&topic)?;
        let (_, listed) = answer.split_once("one of these:").ok_or_else(|| unreadable(&topic))?;
        Ok(listed
            .split(|letter: char| letter.is_whitespace() || letter == ',')
            .filter(|name| name.starts_with(start))
            .map(str::to_owned)
            .collect())
    }

    fn servers(&self, language: &str) -> io::Result<Array> {
        let report = self.health(language)?;
        let (_, listed) =
            report.split_once("Configured language servers:").ok_or_else(|| unreadable(language))?;
        let server = |row: &str| {
            let name = row.split_whitespace().nth(1).and_then(|name| name.strip_suffix(':'));
            name.map(|name| with_its_features(language, name)).ok_or_else(|| unreadable(language))
        };
        listed.lines().skip(1).take_while(|row| row.starts_with(' ')).map(server).collect()
    }
}

fn with_its_features(language: &str, server: &str) -> Value {
    match EXCEPTED_FEATURES.iter().find(|known| (known.0, known.1) == (language, server)) {
        Some((_, _, excepted)) => {
            let excepted = Value::from_iter(excepted.iter().copied());
            InlineTable::from_iter([("name", server.into()), ("except-features", excepted)]).into()
        }
        None => server.into(),
    }
}
