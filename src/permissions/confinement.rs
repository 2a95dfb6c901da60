//! A confinement says how a subagent's gate is narrower than its parent's.

use std::path::PathBuf;
use std::sync::Arc;

use super::Mirror;
use crate::api::patterns::fits_pattern;
use crate::api::{Mode, tool_names};
use crate::config::Rule;

#[derive(Clone, Default)]
pub struct Confinement {
    /// The subagent's mode never allows more than this one does, nor more than its parent's.
    pub mode: Option<Mode>,
    /// Each entry is a list of tools, and the subagent may use only a tool that is in all of the lists.
    pub only: Vec<Vec<String>>,
    pub except: Vec<Rule>,
    /// The worktree that the subagent works in. If this is `None`, it works where its parent does.
    pub mirror: Option<Arc<Mirror>>,
    /// The folder where relative paths start. It changes neither the rules nor what counts as the project.
    pub folder: Option<PathBuf>,
}

impl Confinement {
    /// Whether the subagent may use the tool that is known by any of `names`.
    pub(super) fn admits(&self, names: &[&str]) -> bool {
        let names_tool = |listed: &String| {
            let listed = tool_names::canonical(listed).unwrap_or(listed);
            names.iter().any(|name| fits_pattern(name, listed))
        };
        // The tool search need not be listed, because it only describes the tools that are admitted.
        let is_search = names.contains(&tool_names::TOOL_SEARCH);
        (is_search || self.only.iter().all(|list| list.iter().any(names_tool))) && !self.excludes(names)
    }

    pub(super) fn excludes(&self, names: &[&str]) -> bool {
        self.except.iter().any(|rule| names.iter().any(|name| rule.covers(name)))
    }
}
