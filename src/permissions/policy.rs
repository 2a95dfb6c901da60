//! The rules and defaults in force, and what they say about one file.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::Mirror;
use super::rules::{Compiled, Rules};
use super::sensitive::{Sensitive, has_secret_name};
use super::shell::{Descent, Use};
use crate::config::Permissions;
use crate::workspace::Workspace;

#[derive(Clone)]
pub struct Policy {
    pub(super) workspace: Arc<Workspace>,
    pub(super) mirror: Option<Arc<Mirror>>,
    pub(super) settings: Arc<Permissions>,
    pub(super) allow: Rules,
    pub(super) ask: Rules,
    pub(super) deny: Rules,
    pub(super) sensitive: Arc<Sensitive>,
    pub(super) readable: Arc<Mutex<HashSet<PathBuf>>>,
}

/// From the most careful to the least.
#[derive(Debug, PartialEq)]
pub enum Ruling {
    /// With the rule.
    Denied(String),
    Asked(String),
    /// With what kind of file it is.
    Sensitive(&'static str),
    Outside,
    Ordinary,
    Allowed,
}

impl Policy {
    /// Blocks, if `settings` has rules.
    pub fn new(workspace: Arc<Workspace>, settings: Permissions, sensitive: Sensitive) -> Self {
        let roots = workspace.roots.all();
        Self {
            allow: Rules::new(&settings.allow, &roots[..1], false),
            ask: Rules::new(&settings.ask, &roots, true),
            deny: Rules::new(&settings.deny, &roots, true),
            readable: Arc::default(),
            mirror: None,
            sensitive: Arc::new(sensitive),
            settings: Arc::new(settings),
            workspace,
        }
    }

    pub fn in_mirror(&self, mirror: &Arc<Mirror>) -> Self {
        let mut policy =
            Self { workspace: mirror.workspace.clone(), mirror: Some(mirror.clone()), ..self.clone() };
        for rules in [&mut policy.allow, &mut policy.ask, &mut policy.deny] {
            rules.mirror = Some(mirror.clone());
        }
        policy
    }

    pub fn ruling(&self, tool: &str, usage: Use, path: &Path) -> Ruling {
        if let Some(stop) = self.stopping_rule(tool, usage, path) {
            return stop;
        }
        if usage != Use::Write
            && self.readable.lock().iter().any(|folder| path.starts_with(folder))
            && !has_secret_name(path)
        {
            return Ruling::Allowed;
        }
        let mut allowing = self.allow.for_path(tool, usage, path);
        // A wide rule such as `Edit` was not written with these files in mind.
        if let Some(kind) = self.sensitivity(usage, path) {
            let names_it =
                |rule: &Compiled| rule.named_paths().any(|named| self.sensitivity(usage, &named).is_some());
            return if allowing.any(names_it) { Ruling::Allowed } else { Ruling::Sensitive(kind) };
        }
        let is_near =
            if usage == Use::Write { self.workspace.contains(path) } else { self.workspace.is_in_view(path) };
        match (allowing.next(), is_near) {
            (Some(_), _) => Ruling::Allowed,
            (None, true) => Ruling::Ordinary,
            (None, false) => Ruling::Outside,
        }
    }

    pub fn stopping_rule(&self, tool: &str, usage: Use, path: &Path) -> Option<Ruling> {
        let first =
            |rules: &Rules| rules.for_path(tool, usage, path).next().map(|found| found.rule.text.clone());
        first(&self.deny).map(Ruling::Denied).or_else(|| first(&self.ask).map(Ruling::Asked))
    }

    fn sensitivity(&self, usage: Use, path: &Path) -> Option<&'static str> {
        let original = self.mirror.as_ref().and_then(|mirror| mirror.original_of(path));
        let path = original.as_deref().unwrap_or(path);
        match usage {
            Use::Write if self.sensitive.is_protected(path) => Some("holds settings that can run code"),
            Use::Read | Use::Write if self.sensitive.is_secret(path) => Some("may hold secrets"),
            _ => None,
        }
    }

    /// The files below `folder` that a command would reach, with `None` last past `most` entries. Blocks.
    pub(super) fn files_below(
        &self,
        folder: &Path,
        descent: &Descent,
        most: usize,
    ) -> impl Iterator<Item = Option<PathBuf>> + use<> {
        let entries = descent.walker(folder).build().flatten().take(most + 1);
        entries.enumerate().filter_map(move |(at, entry)| {
            let is_file = entry.file_type().is_some_and(|kind| !kind.is_dir());
            if at == most { Some(None) } else { is_file.then(|| Some(entry.into_path())) }
        })
    }
}
