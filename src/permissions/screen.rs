//! A screen says which files may be shown when there is no call for each of them that the gate could judge.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::policy::{Policy, Ruling};
use super::shell::Use;
use crate::api::Mode;

#[derive(Clone)]
pub struct Screen {
    pub(super) policy: Arc<Policy>,
    pub(super) mode: Mode,
}

impl Screen {
    /// Returns the rule that keeps the file's text from the model, if one does. This function blocks.
    pub fn denial(&self, path: &Path) -> Option<String> {
        self.policy.denial("read_file", Use::Read, path)
    }

    /// Whether the tool could read the file with nobody asked, wherever it is. This function blocks.
    pub fn is_open_to(&self, tool: &str, path: &Path) -> bool {
        match self.policy.ruling(tool, Use::Read, path) {
            Ruling::Denied(_) | Ruling::Asked(_) | Ruling::InDoubt(_) => false,
            Ruling::Sensitive(_) => self.mode == Mode::Yolo,
            _ => true,
        }
    }

    /// Whether the file could be read in any mode with nobody asked, and is none of git's own. This function blocks.
    pub fn is_ordinary(&self, path: &Path) -> bool {
        let careful = Self { mode: Mode::Default, ..self.clone() };
        careful.is_open_to("read_file", path) && !path.iter().any(|part| part.eq_ignore_ascii_case(".git"))
    }

    /// Returns a test of whether a search may show a file's text. If a path in `starts` needed approval itself,
    /// that approval covers every file below it that is not denied. This function blocks.
    pub fn text_filter(
        &self,
        tool: &'static str,
        starts: &[PathBuf],
    ) -> impl Fn(&Path) -> bool + Sync + use<> {
        let screen = self.clone();
        let asked: Vec<PathBuf> =
            starts.iter().filter(|start| !self.is_open_to(tool, start)).cloned().collect();
        move |path| {
            let is_denied = || screen.policy.denial(tool, Use::Read, path).is_some();
            if asked.iter().any(|start| path.starts_with(start)) {
                !is_denied()
            } else {
                screen.is_open_to(tool, path)
            }
        }
    }

    pub fn shows_name(&self, tool: &str, path: &Path) -> bool {
        self.policy.denial(tool, Use::List, path).is_none()
    }

    /// Whether the file may be quoted although no read of it has passed the gate. This function blocks.
    pub fn may_quote(&self, path: &Path) -> bool {
        self.policy.workspace.is_in_view(path)
            && self.is_open_to("read_file", path)
            && !self.policy.settings.is_in_doubt
    }
}
