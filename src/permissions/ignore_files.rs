//! `.qwenignore` and its kin, whose patterns bind as `Read` deny rules do. Everything here blocks.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;

use crate::edits::lines::without_bom;

const NAMES: [&str; 3] = [".qwenignore", ".agentignore", ".aiignore"];
const MAX_FILE_BYTES: u64 = 1 << 20;
/// The pattern library runs out of memory on a huge pattern.
const MAX_LINE_BYTES: usize = 2_000;

/// Reads each folder's files once, when a path below that folder is first judged.
#[derive(Default)]
pub struct IgnoreFiles {
    roots: Vec<PathBuf>,
    folders: Mutex<HashMap<PathBuf, Arc<Patterns>>>,
}

#[derive(Default)]
struct Patterns {
    matcher: Option<Gitignore>,
    /// Why some of the folder's patterns could not be read, with the file and the line.
    problem: Option<String>,
}

pub enum Ignored {
    /// With the pattern and its file, worded as a rule.
    By(String),
    /// A pattern that may cover the path could not be read. With the reason.
    Perhaps(String),
}

impl IgnoreFiles {
    pub fn new(roots: Vec<PathBuf>) -> Self {
        Self { roots, folders: Mutex::default() }
    }

    /// Whether the top of the project has such a file.
    pub fn exist(&self) -> bool {
        self.roots.iter().any(|root| NAMES.iter().any(|name| root.join(name).exists()))
    }

    pub fn check(&self, path: &Path) -> Option<Ignored> {
        // Of two roots that hold the path, the outer one has more folders to look in.
        let root = self.roots.iter().filter(|root| path.starts_with(root)).min()?;
        let mut doubt = None;
        for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(root)) {
            let patterns = self.patterns_in(folder);
            doubt = doubt.or_else(|| patterns.problem.clone());
            let Some(matcher) = &patterns.matcher else { continue };
            match matcher.matched_path_or_any_parents(path, path.is_dir()) {
                Match::None => {}
                Match::Whitelist(_) => break,
                Match::Ignore(pattern) => {
                    let file = pattern.from().unwrap_or(folder);
                    let file = file.strip_prefix(root).unwrap_or(file).display();
                    return Some(Ignored::By(format!("`{}` in {file}", pattern.original())));
                }
            }
        }
        doubt.map(Ignored::Perhaps)
    }

    fn patterns_in(&self, folder: &Path) -> Arc<Patterns> {
        let mut folders = self.folders.lock();
        if let Some(patterns) = folders.get(folder) {
            return patterns.clone();
        }
        folders.entry(folder.to_owned()).or_insert(Arc::new(Patterns::read(folder))).clone()
    }
}

impl Patterns {
    fn read(folder: &Path) -> Self {
        let files: Vec<PathBuf> =
            NAMES.iter().map(|name| folder.join(name)).filter(|file| file.exists()).collect();
        if files.is_empty() {
            return Self::default();
        }
        let mut builder = GitignoreBuilder::new(folder);
        // Deny rules ignore letter case too. The library says that this call cannot fail.
        let _ = builder.case_insensitive(true);
        let mut problem = None;
        for file in files {
            if let Err(cause) = add_file(&mut builder, &file) {
                problem = Some(format!("{} {cause}", file.display()));
            }
        }
        match builder.build() {
            Ok(matcher) => Self { matcher: Some(matcher), problem },
            Err(error) => Self { matcher: None, problem: Some(format!("{}: {error}", folder.display())) },
        }
    }
}

/// Adds every line that can be read. An error follows the file's name.
fn add_file(builder: &mut GitignoreBuilder, file: &Path) -> Result<(), String> {
    if !file.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_FILE_BYTES) {
        return Err("is no regular file of up to 1 MiB".to_owned());
    }
    let text = std::fs::read_to_string(file).map_err(|error| format!("cannot be read: {error}"))?;
    let mut outcome = Ok(());
    for (number, line) in (1..).zip(without_bom(&text).lines()) {
        let is_sane = line.len() <= MAX_LINE_BYTES && !line.contains('\0');
        if !is_sane || builder.add_line(Some(file.to_owned()), line).is_err() {
            outcome = outcome.and(Err(format!("has no valid pattern in line {number}")));
        }
    }
    outcome
}
