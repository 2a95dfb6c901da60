//! This module finds the places that a sandbox must guard, going by the rules and the sensitive files.
//! Everything here blocks.

use std::path::{Path, PathBuf};

use super::Gate;
use super::findings::MAX_ENTRIES;
use super::ignore_files::Ignored;
use super::policy::{Policy, Ruling};
use super::sensitive::is_plainly_public;
use super::shell::{FolderWalk, Use};
use crate::sandbox::Guarded;

/// The number of places is limited because each needs a mount of its own.
const MAX_FOUND_PLACES: usize = 500;

impl Gate {
    /// Returns the places that a sandbox must protect or hide. An error says why the rules cannot all be enforced.
    pub fn guarded_places(&self) -> Result<Guarded, String> {
        let policy = self.policy();
        let mut protected = policy.sensitive.protected_in_project();
        if let Some(mirror) = self.mirror() {
            protected = protected
                .iter()
                .filter_map(|path| mirror.copy_of(path))
                .chain([mirror.top.join(".git")])
                .collect();
            protected.retain(|path| path.exists());
        }
        protected.extend(self.denied("write_file", Use::Write)?);

        let mut hidden = policy.sensitive.credentials.clone();
        hidden.retain(|path| path.exists());
        hidden.extend(self.denied("read_file", Use::Read)?);
        let secrets =
            self.find_places(&FolderWalk::without_dependencies(), &hidden, |path| secret_in(&policy, path));
        hidden.extend(
            secrets.map_err(|error| error.explain("Allow those that hold no secret with a Read rule"))?,
        );
        Ok(Guarded { protected, hidden })
    }

    fn denied(&self, tool: &str, usage: Use) -> Result<Vec<PathBuf>, String> {
        let policy = self.policy();
        let mut places: Vec<PathBuf> =
            policy.deny.whole_places(tool).filter_map(|place| place.canonicalize().ok()).collect();
        if policy.stops_some_files(usage) {
            let rule_for = |path: &Path| {
                // A rule that takes the whole tool away is about no file.
                let mut rules = policy.deny.for_path(tool, usage, path).map(|found| &found.rule);
                let by_path = rules.find(|rule| rule.specifier.is_some()).map(|rule| rule.text.clone());
                by_path.or_else(|| match policy.ignored(usage, path)? {
                    Ignored::By(pattern) => Some(pattern),
                    Ignored::Perhaps(_) => None,
                })
            };
            let found = self.find_places(&FolderWalk::default(), &places, rule_for);
            places.extend(found.map_err(|error| error.explain("Deny the folders that hold them too"))?);
        }
        Ok(places)
    }

    /// Returns the topmost places in the project for which `reason_for` has a reason, but for those in `known`.
    fn find_places(
        &self,
        walk: &FolderWalk,
        known: &[PathBuf],
        reason_for: impl Fn(&Path) -> Option<String>,
    ) -> Result<Vec<PathBuf>, TooMany> {
        let policy = self.policy();
        let mut roots =
            [policy.workspace.roots.all(), self.rules.policy.lock().workspace.roots.all()].concat();
        roots.sort();
        roots.dedup();
        let mut found: Vec<PathBuf> = Vec::new();
        for root in &roots {
            for file in policy.files_below(root, walk, MAX_ENTRIES) {
                let file = file.ok_or(TooMany::Files)?;
                // The walk finishes a folder before it goes on, so only the last place can hold this file.
                if known.iter().chain(found.last()).any(|place| file.starts_with(place)) {
                    continue;
                }
                let Some(reason) = reason_for(&file).filter(|_| !file.is_symlink()) else { continue };
                if found.len() == MAX_FOUND_PLACES {
                    return Err(TooMany::Places(reason));
                }
                let covered =
                    file.ancestors().take_while(|&place| place != root && reason_for(place).is_some());
                found.extend(covered.last().map(Path::to_owned));
            }
        }
        Ok(found)
    }
}

/// Returns the reason to hide the file, if it is a secret.
/// Git's own files stay in view even if they hold a token, since no git command works without them.
fn secret_in(policy: &Policy, path: &Path) -> Option<String> {
    let is_secret = policy.sensitive.is_secret_as_a_whole(&policy.original_of(path))
        && policy.ruling("read_file", Use::Read, path) != Ruling::Allowed
        && !is_plainly_public(path);
    is_secret.then(|| "the list of secrets files".to_owned())
}

enum TooMany {
    Files,
    /// There are too many places to guard. The text names the rule or the list that covers them.
    Places(String),
}

impl TooMany {
    fn explain(self, advice: &str) -> String {
        match self {
            Self::Files => {
                format!(
                    "the sandbox cannot look for guarded files among over {MAX_ENTRIES}. Open a smaller folder"
                )
            }
            Self::Places(reason) => format!(
                "the sandbox can guard only {MAX_FOUND_PLACES} files and folders, and {reason} covers more. {advice}"
            ),
        }
    }
}
