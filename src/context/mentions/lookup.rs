//! This module looks through the project for a mention that is no path: a file's bare name, or a symbol.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::api::patterns::nearest;
use crate::permissions::Screen;
use crate::syntax::Language;
use crate::workspace::Workspace;

const SEARCH_TIME: Duration = Duration::from_secs(2);
const MAX_FILES: usize = 200_000;
pub const TOO_LARGE: &str = "the project is too large to search in time";

pub type Place = (PathBuf, Option<RangeInclusive<usize>>);

/// The project's files. Its functions block.
pub struct Index {
    files: Vec<PathBuf>,
    /// Why the list of files may lack some, if it may.
    pub gap: Option<String>,
    /// All the searches for one prompt end by this time.
    deadline: Instant,
}

impl Index {
    pub fn of(workspace: &Workspace, screen: &Screen) -> Self {
        let deadline = Instant::now() + SEARCH_TIME;
        let entries = workspace.walk(None).collect(
            MAX_FILES,
            || Instant::now() > deadline,
            |entry| !entry.is_folder && !entry.is_symlink,
        );
        let gap = match &entries {
            Err(error) => Some(error.to_string()),
            Ok(entries) if entries.len() >= MAX_FILES || Instant::now() > deadline => {
                Some(TOO_LARGE.to_owned())
            }
            Ok(_) => None,
        };
        let paths = entries.unwrap_or_default().into_iter().map(|entry| entry.path);
        Self { files: paths.filter(|path| screen.shows_name("glob", path)).collect(), gap, deadline }
    }

    /// Whether a search may have missed something.
    pub fn is_late(&self) -> bool {
        Instant::now() > self.deadline
    }

    /// Returns the files whose paths end with `name`.
    pub fn files_named(&self, name: &str) -> Vec<PathBuf> {
        self.files.iter().filter(|path| path.ends_with(name)).cloned().collect()
    }

    pub fn nearest_to(&self, name: &str) -> Option<&Path> {
        let wanted = Path::new(name).file_name()?.to_str()?;
        let (found, distance) =
            nearest(wanted, self.files.iter().filter_map(|path| path.file_name()?.to_str()))?;
        self.files.iter().find(|path| distance <= 2 && path.ends_with(found)).map(PathBuf::as_path)
    }

    /// Returns the definitions of a symbol, which may be named as `Class.method` or `Type::function`.
    pub fn definitions_of(&self, name: &str, workspace: &Workspace, screen: &Screen) -> Vec<Place> {
        let (owner, own_name) =
            name.rsplit_once("::").or_else(|| name.rsplit_once('.')).unwrap_or(("", name));
        let is_identifier = |word: &str| {
            word.chars().all(|character| character.is_alphanumeric() || "_$".contains(character))
        };
        if own_name.is_empty() || !is_identifier(own_name) || !is_identifier(owner) {
            return Vec::new();
        }
        let mut found = Vec::new();
        for path in self.files.iter().take_while(|_| !self.is_late()) {
            let Some(language) = Language::of(path) else { continue };
            let Ok(text) = workspace.read_now(path) else { continue };
            if !text.contains(own_name) || !text.contains(owner) || !screen.may_quote(path) {
                continue;
            }
            let symbols = language.outline(&text).unwrap_or_default();
            for (at, symbol) in symbols
                .iter()
                .enumerate()
                .filter(|(_, symbol)| symbol.name == own_name && symbol.kind != "impl")
            {
                let parent = symbols[..at].iter().rfind(|other| other.depth < symbol.depth);
                if owner.is_empty() || parent.is_some_and(|parent| parent.name.contains(owner)) {
                    let next = symbols[at + 1..].iter().find(|other| other.depth <= symbol.depth);
                    let end = next.map_or(text.lines().count(), |next| next.line);
                    found.push((path.clone(), Some(symbol.line..=end.saturating_sub(1).max(symbol.line))));
                }
            }
        }
        found
    }
}
