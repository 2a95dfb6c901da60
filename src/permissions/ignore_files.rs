//! The patterns in `.qwenignore` and similar files apply as `Read` deny rules do. Everything here blocks.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::Mutex;

use crate::edits::lines::without_bom;
use crate::workspace::IgnoreLimit;

const NAMES: [&str; 3] = [".qwenignore", ".agentignore", ".aiignore"];
const MAX_FILE_BYTES: u64 = 1 << 20;
/// The pattern library runs out of memory on a huge pattern.
const MAX_LINE_BYTES: usize = 2_000;

/// A project's ignore files. Those of a folder are read once, when a path below that folder is first judged.
#[derive(Default)]
pub struct IgnoreFiles {
    roots: Vec<PathBuf>,
    tops: OnceLock<Vec<PathBuf>>,
    folders: Mutex<HashMap<PathBuf, Arc<Patterns>>>,
}

#[derive(Default)]
struct Patterns {
    /// Each of `NAMES` has its own matcher, so that an exception in one file does not cancel a pattern in another.
    matchers: [Option<Gitignore>; NAMES.len()],
    /// The reason why some of the folder's patterns could not be read, with the file and the line.
    problem: Option<String>,
}

pub enum Ignored {
    /// A pattern covers the path. The text names the pattern and its file, and is worded as a rule.
    By(String),
    /// A pattern that may cover the path could not be read. The text says why.
    Perhaps(String),
}

impl IgnoreFiles {
    pub fn new(roots: Vec<PathBuf>) -> Self {
        Self { roots, ..Self::default() }
    }

    /// Whether there is an ignore file at the top of the project, or in a folder above it in the same repository.
    pub fn exist(&self) -> bool {
        let has_one = |folder: &Path| NAMES.iter().any(|name| folder.join(name).exists());
        let mut places = self.roots.iter().zip(self.tops());
        places.any(|(root, top)| root.ancestors().take_while(|folder| folder.starts_with(top)).any(has_one))
    }

    pub fn check(&self, path: &Path) -> Option<Ignored> {
        // Of two folders that hold the path, the outer one has more folders to look in.
        let top = self.tops().iter().filter(|top| path.starts_with(top)).min()?;
        let places: Vec<&Path> = path.ancestors().take_while(|place| place.starts_with(top)).collect();
        let patterns: Vec<Arc<Patterns>> =
            places[1..].iter().map(|folder| self.patterns_in(folder)).collect();
        for kind in 0..NAMES.len() {
            // As in git, nothing can be taken back out of a folder that is ignored.
            for (depth, place) in places.iter().enumerate() {
                let matchers =
                    patterns[depth..].iter().filter_map(|patterns| patterns.matchers[kind].as_ref());
                let mut matches = matchers.map(|matcher| matcher.matched(place, depth > 0 || place.is_dir()));
                if let Some(Match::Ignore(pattern)) = matches.find(|found| !found.is_none()) {
                    let file = pattern.from().unwrap_or(top);
                    let file = file.strip_prefix(top).unwrap_or(file).display();
                    return Some(Ignored::By(format!("`{}` in {file}", pattern.original())));
                }
            }
        }
        patterns.iter().find_map(|patterns| patterns.problem.clone()).map(Ignored::Perhaps)
    }

    /// Returns, for each root, the top of the repository that it lies in, or else the root itself.
    fn tops(&self) -> &[PathBuf] {
        let top_of = |root: &PathBuf| {
            root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root).to_owned()
        };
        self.tops.get_or_init(|| self.roots.iter().map(top_of).collect())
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
        let mut patterns = Self::default();
        for (name, matcher) in NAMES.iter().zip(&mut patterns.matchers) {
            let file = folder.join(name);
            if !file.exists() {
                continue;
            }
            let mut builder = GitignoreBuilder::new(folder);
            // Deny rules ignore letter case too. The library says that this call cannot fail.
            let _ = builder.case_insensitive(true);
            if let Err(cause) = add_file(&mut builder, &file) {
                patterns.problem = Some(format!("{} {cause}", file.display()));
            }
            match builder.build() {
                Ok(built) => *matcher = Some(built),
                Err(error) => patterns.problem = Some(format!("{}: {error}", file.display())),
            }
        }
        patterns
    }
}

/// Adds every line that can be read. An error is worded to follow the file's name.
fn add_file(builder: &mut GitignoreBuilder, file: &Path) -> Result<(), String> {
    if !file.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_FILE_BYTES) {
        return Err("is no regular file of up to 1 MiB".to_owned());
    }
    IgnoreLimit::check_file(file).map_err(|_| "has over 128 KiB in lines with wildcards")?;
    let text = std::fs::read_to_string(file).map_err(|error| format!("cannot be read: {error}"))?;
    let mut outcome = Ok(());
    for (number, line) in (1..).zip(without_bom(&text).lines()) {
        let is_sane = line.len() <= MAX_LINE_BYTES && !line.contains('\0');
        let is_added = is_sane && builder.add_line(Some(file.to_owned()), line).is_ok();
        if !is_added && outcome.is_ok() {
            outcome = Err(format!("has no valid pattern in line {number}"));
        }
    }
    outcome
}
