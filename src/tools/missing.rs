//! A path that does not exist is mostly one slip away from one that does. This module names that one.

use std::path::{Path, PathBuf};

use super::{ToolContext, ToolError};
use crate::api::text::printable;
use crate::edits::look_alike;
use crate::sys::blocking;
use crate::workspace::FileError;

const MAX_SUGGESTIONS: usize = 3;
const MAX_CANDIDATES: usize = 20_000;
const MAX_TYPOS: usize = 2;

impl ToolContext {
    /// Turns an error about the file into one for the model, which names the nearest files if this one is missing.
    pub(super) async fn found<T>(&self, path: &Path, result: Result<T, FileError>) -> Result<T, ToolError> {
        match result {
            Ok(value) => Ok(value),
            Err(error) => {
                let context = self.clone();
                let path = path.to_owned();
                Err(blocking::run(move || context.explain(&path, error)).await)
            }
        }
    }

    /// This does the work of `found`, and blocks.
    pub(super) fn explain(&self, path: &Path, error: FileError) -> ToolError {
        let hint = match error {
            FileError::Missing => self.hint_for(path),
            FileError::Folder => " list_directory shows what it holds.".to_owned(),
            _ => String::new(),
        };
        ToolError(self.error_in(path, error).0 + &hint)
    }

    fn hint_for(&self, path: &Path) -> String {
        let screen = self.gate.screen();
        let mut nearest = self.beside(path);
        if nearest.is_empty() && self.workspace.contains(path) {
            nearest = self.elsewhere(path);
        }
        nearest.retain(|found| screen.shows_name("glob", found));
        let names: Vec<String> =
            nearest.iter().take(MAX_SUGGESTIONS).map(|found| self.spelled_out(found, path)).collect();
        if names.is_empty() { String::new() } else { format!(" Did you mean {}?", names.join(" or ")) }
    }

    /// Returns the paths that exist once the first missing part of `path` is corrected, the nearest first.
    fn beside(&self, path: &Path) -> Vec<PathBuf> {
        let Some(folder) = path.ancestors().find(|folder| folder.is_dir()) else { return Vec::new() };
        let mut parts = path.strip_prefix(folder).unwrap_or(path).iter();
        let wrong = parts.next().unwrap_or_default().to_string_lossy();
        // Outside the project nobody has allowed a listing, so only a name that the model has all but given is shown.
        let is_in_project = self.workspace.contains(folder);
        let mut found = Vec::new();
        for entry in folder.read_dir().into_iter().flatten().flatten().take(MAX_CANDIDATES) {
            let name = entry.file_name();
            let distance =
                distance(&wrong, &name.to_string_lossy()).filter(|&distance| is_in_project || distance == 0);
            if let Some(distance) = distance {
                let corrected: PathBuf = entry.path().iter().chain(parts.clone()).collect();
                found.extend(corrected.exists().then_some((distance, corrected)));
            }
        }
        found.sort();
        found.into_iter().map(|(_, path)| path).collect()
    }

    /// Returns the entries of that name in other folders. Those whose paths end most alike come first.
    fn elsewhere(&self, path: &Path) -> Vec<PathBuf> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let has_name =
            |other: &Path| other.file_name().is_some_and(|other| other.eq_ignore_ascii_case(&*name));
        let walk = self.workspace.walk(None);
        let entries =
            walk.collect(MAX_CANDIDATES, || self.cancel.is_cancelled(), |entry| has_name(&entry.path));
        let mut found: Vec<PathBuf> =
            entries.unwrap_or_default().into_iter().map(|entry| entry.path).collect();
        let shared_parts =
            |other: &PathBuf| other.iter().rev().zip(path.iter().rev()).take_while(|(a, b)| a == b).count();
        found.sort_by_key(|other| std::cmp::Reverse(shared_parts(other)));
        found
    }

    /// Returns the name, with the code of each character that the model may not be able to tell from its own.
    fn spelled_out(&self, found: &Path, wanted: &Path) -> String {
        let name = printable(&self.workspace.name(found));
        let wanted = self.workspace.name(wanted);
        let differing =
            name.chars().filter(|character| !character.is_ascii() && !wanted.contains(*character));
        let codes: Vec<String> =
            differing.map(|character| format!("U+{:04X}", u32::from(character))).collect();
        if codes.is_empty() || !look_alike(&name, &wanted) {
            name
        } else {
            format!("{name} (written with {})", codes.join(", "))
        }
    }
}

/// Returns how far apart two names are, or `None` if one is no likely slip for the other.
fn distance(wrong: &str, name: &str) -> Option<usize> {
    let wrong = wrong.to_lowercase();
    let name = name.to_lowercase();
    if look_alike(&wrong, &name) {
        return Some(0);
    }
    let stem = |name: &str| Path::new(name).file_stem().map(ToOwned::to_owned);
    let typos = strsim::damerau_levenshtein(&wrong, &name);
    let is_typo = typos <= MAX_TYPOS && 3 * typos < stem(&wrong).unwrap_or_default().len();
    (is_typo || stem(&wrong) == stem(&name)).then_some(typos)
}
