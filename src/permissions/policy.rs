//! The policy holds the rules and defaults in force, and says what they mean for one file.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::Mirror;
use super::ignore_files::{IgnoreFiles, Ignored};
use super::rules::{Compiled, Rules};
use super::sensitive::{Sensitive, has_secret_name};
use super::shell::{FolderWalk, Use};
use crate::config::Permissions;
use crate::workspace::IgnoreLimit;
use crate::workspace::Workspace;

#[derive(Clone)]
pub struct Policy {
    pub(super) workspace: Arc<Workspace>,
    pub(super) mirror: Option<Arc<Mirror>>,
    pub(super) settings: Arc<Permissions>,
    pub(super) allow: Rules,
    pub(super) ask: Rules,
    pub(super) deny: Rules,
    ignore_files: Arc<IgnoreFiles>,
    pub(super) sensitive: Arc<Sensitive>,
    pub(super) readable: Arc<Mutex<HashSet<PathBuf>>>,
}

/// What the policy says about one use of one file. The variants go from the strictest to the least strict.
#[derive(Debug, PartialEq)]
pub enum Ruling {
    /// A deny rule or an ignore file's pattern covers the file. The text names it.
    Denied(String),
    /// An ask rule covers the file. The text names it.
    Asked(String),
    /// An ignore file that may cover the file could not be read. The text says why.
    InDoubt(String),
    /// The file is sensitive. The text says what kind of file it is.
    Sensitive(&'static str),
    Outside,
    Ordinary,
    Allowed,
}

impl Policy {
    /// This function blocks if `settings` has rules.
    pub fn new(workspace: Arc<Workspace>, settings: Permissions, sensitive: Sensitive) -> Self {
        let roots = workspace.roots.all();
        Self {
            allow: Rules::new(&settings.allow, &roots[..1], false),
            ask: Rules::new(&settings.ask, &roots, true),
            deny: Rules::new(&settings.deny, &roots, true),
            ignore_files: Arc::new(IgnoreFiles::new(roots)),
            readable: Arc::default(),
            mirror: None,
            sensitive: Arc::new(sensitive),
            settings: Arc::new(settings),
            workspace,
        }
    }

    /// Returns this policy for another workspace. It must have the same roots, since the rules were compiled for those.
    pub fn in_workspace(&self, workspace: Arc<Workspace>) -> Self {
        Self { workspace, ..self.clone() }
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
        if let Some(rule) = first(&self.deny) {
            return Some(Ruling::Denied(rule));
        }
        match self.ignored(usage, path) {
            Some(Ignored::By(pattern)) => Some(Ruling::Denied(pattern)),
            Some(Ignored::Perhaps(problem)) => Some(Ruling::InDoubt(problem)),
            None => first(&self.ask).map(Ruling::Asked),
        }
    }

    pub fn ignored(&self, usage: Use, path: &Path) -> Option<Ignored> {
        if usage == Use::Write { None } else { self.ignore_files.check(&self.original_of(path)) }
    }

    /// Returns the deny rule or the ignore file's pattern that covers the path.
    pub fn denial(&self, tool: &str, usage: Use, path: &Path) -> Option<String> {
        match self.stopping_rule(tool, usage, path) {
            Some(Ruling::Denied(rule)) => Some(rule),
            _ => None,
        }
    }

    /// Whether a deny or ask rule, or an ignore file, keeps some files from this use.
    pub fn stops_some_files(&self, usage: Use) -> bool {
        let tool = if usage == Use::Write { "write_file" } else { "read_file" };
        self.deny.concern(tool)
            || self.ask.concern(tool)
            || (usage != Use::Write && self.ignore_files.exist())
    }

    /// Returns the path to judge. In a worktree, a file is judged as its original would be.
    pub fn original_of<'a>(&self, path: &'a Path) -> Cow<'a, Path> {
        let original = self.mirror.as_ref().and_then(|mirror| mirror.original_of(path));
        original.map_or(Cow::Borrowed(path), Cow::Owned)
    }

    fn sensitivity(&self, usage: Use, path: &Path) -> Option<&'static str> {
        let path = self.original_of(path);
        let protection = if usage == Use::Write { self.sensitive.protection(&path) } else { None };
        if protection.is_some() {
            return protection;
        }
        let is_secret = usage != Use::List && self.sensitive.is_secret(&path);
        is_secret.then_some("may hold secrets")
    }

    /// Returns the files below `folder` that a command would reach.
    /// If there are over `most` entries, or some could not be listed, the last item is `None`. This function blocks.
    pub(super) fn files_below(
        &self,
        folder: &Path,
        walk: &FolderWalk,
        most: usize,
    ) -> impl Iterator<Item = Option<PathBuf>> + use<> {
        let limit = IgnoreLimit::new(&[".gitignore", ".ignore", ".rgignore"]);
        let entries = walk.walker(folder, limit.clone()).build().flatten().take(most + 1);
        let files = entries.enumerate().filter_map(move |(at, entry)| {
            if at == most {
                return Some(None);
            }
            let is_file = entry.file_type().is_some_and(|kind| !kind.is_dir());
            if is_file { Some(Some(entry.into_path())) } else { None }
        });
        files.chain(std::iter::once_with(move || limit.outcome().err().map(|_| None)).flatten())
    }
}
