//! The one gate that every invocation passes between being described and being run.

mod shell;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

pub use shell::is_read_only;

use crate::protocol::{Effect, Mode};
use crate::workspace::Workspace;

/// Writing to these can run code or loosen the gate itself.
const PROTECTED_NAMES: &[&str] =
    &[".git", ".emend", ".qwen", ".helix", ".vscode", ".nvim.lua", ".nvimrc", ".exrc"];

#[derive(Debug, PartialEq)]
pub enum Decision {
    Allow,
    /// With what `Always allow` would grant.
    Ask(Grant),
}

/// A standing permission, kept until the server exits.
#[derive(Clone, Debug, PartialEq)]
pub enum Grant {
    ProjectEdits,
    EditsOf(PathBuf),
    ReadsOf(Vec<PathBuf>),
    Command { command: String, directory: PathBuf },
}

pub struct Gate {
    workspace: Arc<Workspace>,
    mode: Mutex<Mode>,
    grants: Mutex<Vec<Grant>>,
}

impl Grant {
    /// Completes "Always allow …".
    pub fn scope(&self) -> &'static str {
        match self {
            Self::ProjectEdits => "edits in this project",
            Self::EditsOf(_) => "edits of this file",
            Self::ReadsOf(_) => "reading this path",
            Self::Command { .. } => "this exact command",
        }
    }
}

impl Gate {
    pub fn new(workspace: Arc<Workspace>) -> Self {
        Self { workspace, mode: Mutex::default(), grants: Mutex::default() }
    }

    pub fn mode(&self) -> Mode {
        *self.mode.lock()
    }

    pub fn set_mode(&self, mode: Mode) {
        *self.mode.lock() = mode;
    }

    pub fn grant(&self, grant: Grant) {
        self.grants.lock().push(grant);
    }

    pub fn decide(&self, effect: &Effect) -> Decision {
        let needed = match effect {
            Effect::Read { paths } if paths.iter().all(|path| self.workspace.is_in_view(path)) => {
                return Decision::Allow;
            }
            Effect::Read { paths } => Grant::ReadsOf(paths.clone()),
            Effect::Edit { at, .. } if self.is_ordinary(&at.path) => Grant::ProjectEdits,
            Effect::Edit { at, .. } => Grant::EditsOf(at.path.clone()),
            Effect::Command { command, directory } => {
                Grant::Command { command: command.clone(), directory: directory.clone() }
            }
        };
        let by_mode = match self.mode() {
            Mode::Default => false,
            Mode::AutoEdit => needed == Grant::ProjectEdits,
            Mode::Yolo => true,
        };
        if by_mode || self.grants.lock().contains(&needed) { Decision::Allow } else { Decision::Ask(needed) }
    }

    fn is_ordinary(&self, path: &Path) -> bool {
        let below_root = self.workspace.roots.inside(path).unwrap_or(path);
        let protected =
            below_root.iter().any(|part| PROTECTED_NAMES.iter().any(|name| part.eq_ignore_ascii_case(name)));
        let own_settings = crate::config::config_folder().is_some_and(|folder| path.starts_with(folder));
        self.workspace.contains(path) && !protected && !own_settings
    }
}
