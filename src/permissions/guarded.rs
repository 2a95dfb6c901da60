//! The places that a sandbox must guard, going by the rules and the sensitive files. All of it blocks.

use std::path::PathBuf;

use super::Gate;
use super::shell::{Descent, Use};
use crate::sandbox::Guarded;

const MAX_ENTRIES: usize = 1_000_000;
/// Each is a mount of its own.
const MAX_SINGLE_FILES: usize = 500;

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
        let mut files = Vec::new();
        for file in roots.flat_map(|root| policy.files_below(root, &Descent::default(), MAX_ENTRIES)) {
            let file = file.ok_or_else(|| {
                format!(
                    "the sandbox cannot look for denied files among over {MAX_ENTRIES}. Open a smaller folder"
                )
            })?;
            let Some(found) = policy.deny.for_path(tool, usage, &file).next() else { continue };
            if file.is_symlink() || places.iter().any(|place| file.starts_with(place)) {
                continue;
            } else if files.len() == MAX_SINGLE_FILES {
                return Err(format!(
                    "the sandbox can guard only {MAX_SINGLE_FILES} single files, and {} covers more. Deny their folders too",
                    found.rule.text
                ));
            }
            files.push(file.clone());
        }
        Ok([places, files].concat())
    }
}
