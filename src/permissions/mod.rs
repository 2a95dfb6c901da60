//! The one gate that every invocation passes between being described and being run.

mod shell;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

pub use shell::is_read_only;

use crate::config;
use crate::protocol::{Action, Effect, Mode};
use crate::workspace::{Workspace, real_path};

/// Writing to these can run code or loosen the gate itself.
const PROTECTED_NAMES: &[&str] =
    &[".git", ".emend", ".qwen", ".helix", ".vscode", ".nvim.lua", ".nvimrc", ".exrc"];

#[derive(Debug, PartialEq)]
pub enum Decision {
    Allow,
    /// With what `Always allow` would grant.
    Ask(Grant),
    /// Only a person may allow it, and only this once.
    Confirm,
}

/// A standing permission, kept until the server exits.
#[derive(Clone, Debug, PartialEq)]
pub enum Grant {
    ProjectEdits,
    EditsOf(Vec<PathBuf>),
    ReadsOf(Vec<PathBuf>),
    Command { command: String, directory: PathBuf },
}

pub struct Gate {
    workspace: Arc<Workspace>,
    mode: Mutex<Mode>,
    grants: Mutex<Vec<Grant>>,
    /// Where protected files really are, since dotfiles are often symlinks into a project.
    protected: Mutex<Vec<PathBuf>>,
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
        Self { workspace, mode: Mutex::default(), grants: Mutex::default(), protected: Mutex::default() }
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

    /// Blocks.
    pub fn locate_protected_files(&self) {
        let roots = self.workspace.roots.all().into_iter().chain(config::home_folder());
        let names = PROTECTED_NAMES.iter().chain(&[".emend/config.toml", ".qwen/settings.json"]);
        let in_roots = roots.flat_map(|root| names.clone().map(move |name| root.join(name)));
        let own = config::config_folder().into_iter().flat_map(|folder| [folder.join("config.toml"), folder]);
        let links = in_roots.filter(|path| path.ancestors().take(2).any(Path::is_symlink));
        *self.protected.lock() = links.chain(own).filter_map(|path| real_path(&path).ok()).collect();
    }

    pub fn decide(&self, action: &Action) -> Decision {
        let edits_of = |paths: &[&PathBuf]| match paths.iter().all(|path| self.is_ordinary(path)) {
            true => Grant::ProjectEdits,
            false => Grant::EditsOf(paths.iter().map(|&path| path.clone()).collect()),
        };
        let needed = match &action.effect {
            _ if action.doubt.is_some() => return Decision::Confirm,
            Effect::Read { paths } if paths.iter().all(|path| self.workspace.is_in_view(path)) => {
                return Decision::Allow;
            }
            Effect::Read { paths } => Grant::ReadsOf(paths.clone()),
            Effect::Edit { at, .. } => edits_of(&[&at.path]),
            Effect::Move { from, to } => edits_of(&[from, to]),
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
        self.workspace.contains(path)
            && !protected
            && !self.protected.lock().iter().any(|real| path.starts_with(real))
    }
}
