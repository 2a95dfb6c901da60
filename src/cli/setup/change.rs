//! A change is one configuration file's new text. This module shows it, backs the file up, and writes it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::api::text::{counted, printable};
use crate::config::short_name;
use crate::edits::{self, Patch};
use crate::workspace::{self, FileError, TextFile};

/// A run of added or removed lines that is longer than this is summed up after its first few.
const LONG_RUN: usize = 120;
const SHOWN_LINES: usize = 12;

pub struct Change {
    path: PathBuf,
    before: Option<TextFile>,
    patch: Patch,
}

fn failure(path: &Path, problem: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("{} {problem}", short_name(path)))
}

fn read(path: &Path) -> io::Result<Option<TextFile>> {
    match workspace::read_text(path) {
        Err(FileError::Missing) => Ok(None),
        found => found.map(Some).map_err(|error| failure(path, error)),
    }
}

impl Change {
    /// Works out the change that `edit` makes to a file. `edit` gets text with line feeds. A missing file counts as
    /// empty, and a file that ends up empty is removed.
    pub fn of(path: PathBuf, edit: impl FnOnce(&str) -> Result<String, String>) -> io::Result<Self> {
        let before = read(&path)?;
        let text = before.as_ref().map(|file| file.text.clone()).unwrap_or_default();
        let plain = text.replace("\r\n", "\n");
        let after = edit(&plain).map_err(|problem| failure(&path, problem))?;
        let is_same = after.trim_end_matches('\n') == plain.trim_end_matches('\n');
        let patch = edits::rewrite(text, if is_same { &plain } else { &after });
        Ok(Self { path, before, patch })
    }

    pub fn is_needed(&self) -> bool {
        self.patch.size() != (0, 0)
    }

    pub fn diff(&self) -> String {
        let diff = printable(&self.patch.diff());
        let mut shown = format!("--- {}\n", short_name(&self.path));
        let lines: Vec<&str> = diff.lines().collect();
        for run in lines.chunk_by(|line, next| line.bytes().next() == next.bytes().next()) {
            let kept = if run.len() > LONG_RUN { SHOWN_LINES } else { run.len() };
            shown += &(run[..kept].join("\n") + "\n");
            if kept < run.len() {
                let tables = run[kept..].iter().filter(|line| line.contains("[[language]]")).count();
                let what = if tables > 0 {
                    format!(", for {}", counted(tables, "more language"))
                } else {
                    String::new()
                };
                shown += &format!("… and {} more lines like these{what}\n", run.len() - kept);
            }
        }
        shown
    }

    /// Writes the change, and returns a line that says what was done.
    pub fn apply(&self) -> io::Result<String> {
        let text_of = |file: &Option<TextFile>| file.as_ref().map(|file| file.text.clone());
        if text_of(&read(&self.path)?) != text_of(&self.before) {
            return Err(failure(&self.path, "has changed meanwhile, and was left alone. Run this again."));
        }
        let backup = self.write().map_err(|error| {
            failure(&self.path, format!("{error}. Make the change above wherever that file comes from."))
        })?;
        let verb = if self.path.exists() { "Wrote" } else { "Removed" };
        let kept = backup.map(|backup| format!("; the old one is {}", short_name(&backup)));
        Ok(format!("{verb} {}{}", short_name(&self.path), kept.unwrap_or_default()))
    }

    /// Writes the new text, and returns the path of the backup if there was a file.
    fn write(&self) -> Result<Option<PathBuf>, FileError> {
        // Dotfile managers make links, which must stay links.
        let target = workspace::real_path(&self.path)?;
        let text = self.patch.result();
        let Some(before) = &self.before else {
            if let Some(folder) = target.parent() {
                fs::create_dir_all(folder)?;
            }
            fs::write(target, text)?;
            return Ok(None);
        };
        if fs::metadata(&target)?.permissions().readonly() {
            return Err(FileError::ReadOnly);
        }
        let backup = self.back_up()?;
        if text.is_empty() && !self.path.is_symlink() {
            fs::remove_file(target)?;
        } else {
            workspace::replace_text(&target, &TextFile { text: text.into(), has_bom: before.has_bom })?;
        }
        Ok(Some(backup))
    }

    /// Copies the file to an unused name, so that an earlier backup is never replaced.
    fn back_up(&self) -> io::Result<PathBuf> {
        let mut backup = self.path.with_added_extension("bak");
        for number in 2.. {
            if backup.symlink_metadata().is_err() {
                break;
            }
            backup = self.path.with_added_extension(format!("bak{number}"));
        }
        fs::copy(&self.path, &backup).map(|_| backup)
    }
}
