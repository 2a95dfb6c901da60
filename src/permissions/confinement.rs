//! How a subagent's gate is narrower than its parent's.

use std::path::PathBuf;
use std::sync::Arc;

use super::Mirror;
use crate::api::patterns::fits_pattern;
use crate::api::{Mode, tool_names};
use crate::config::Rule;

#[derive(Clone, Default)]
pub struct Confinement {
    /// Its mode is never bolder than this, nor than its parent's.
    pub mode: Option<Mode>,
    /// Each is a list of tools, and a tool must be in all of them.
    pub only: Vec<Vec<String>>,
    pub except: Vec<Rule>,
    /// With none, its parent's.
    pub mirror: Option<Arc<Mirror>>,
    /// Where relative paths start. The rules and the project stay what they are.
    pub folder: Option<PathBuf>,
}

impl Confinement {
    /// `names` are all of one tool's.
    pub(super) fn admits(&self, names: &[&str]) -> bool {
        let means_it = |listed: &String| {
            let listed = tool_names::canonical(listed).unwrap_or(listed);
            names.iter().any(|name| fits_pattern(name, listed))
        };
        // It only describes the tools that are admitted.
        let is_search = names.contains(&tool_names::TOOL_SEARCH);
        (is_search || self.only.iter().all(|list| list.iter().any(means_it)))
            && !self.except.iter().any(|rule| names.iter().any(|name| rule.covers(name)))
    }
}
