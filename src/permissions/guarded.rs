//! The places that a sandbox must guard, going by the rules and the sensitive files. All of it blocks.

use std::path::{Path, PathBuf};

use super::Gate;
use super::shell::{Descent, Use};
use crate::sandbox::Guarded;

const MAX_ENTRIES: usize = 1_000_000;
/// Each is a mount of its own.
const MAX_FOUND_PLACES: usize = 500;

impl Gate {
    /// An error says why the rules cannot all be kept.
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
        Ok(Guarded {
            protected: [protected, self.denied("write_file", Use::Write)?].concat(),
            hidden: [policy.sensitive.credentials.clone(), self.denied("read_file", Use::Read)?].concat(),
        })
    }

    fn denied(&self, tool: &str, usage: Use) -> Result<Vec<PathBuf>, String> {
        let policy = self.policy();
        let mut roots = [policy.workspace.roots.all(), self.policy.lock().workspace.roots.all()].concat();
        roots.sort();
        roots.dedup();
        let places: Vec<PathBuf> =
            policy.deny.whole_places(tool).filter_map(|place| place.canonicalize().ok()).collect();
        let roots = roots.iter().filter(|_| policy.deny.concern(tool));
        let mut found_places: Vec<PathBuf> = Vec::new();
        let rule_for = |path: &Path| {
            let mut found = policy.deny.for_path(tool, usage, path).map(|found| &found.rule);
            found.find(|rule| rule.specifier.is_some()).map(|rule| rule.text.clone())
        };
        let below =
            |root| policy.files_below(root, &Descent::default(), MAX_ENTRIES).map(move |file| (root, file));
        for (root, file) in roots.map(PathBuf::as_path).flat_map(below) {
            let file = file.ok_or_else(|| {
                format!(
                    "the sandbox cannot look for denied files among over {MAX_ENTRIES}. Open a smaller folder"
                )
            })?;
            // The walk finishes a folder before it goes on, so only the last can hold this file.
            if places.iter().chain(found_places.last()).any(|place| file.starts_with(place)) {
                continue;
            }
            let Some(rule) = rule_for(&file).filter(|_| !file.is_symlink()) else { continue };
            if found_places.len() == MAX_FOUND_PLACES {
                return Err(format!(
                    "the sandbox can guard only {MAX_FOUND_PLACES} files and folders, and {rule} covers more. Deny the folders that hold them too"
                ));
            }
            let covered = file.ancestors().take_while(|&place| place != root && rule_for(place).is_some());
            found_places.extend(covered.last().map(Path::to_owned));
        }
        Ok([places, found_places].concat())
    }
}
