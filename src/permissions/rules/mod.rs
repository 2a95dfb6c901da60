//! This module compiles the user's rules, and finds those that match a call.

mod commands;
mod paths;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::paths::PathPattern;
use super::Mirror;
use super::shell::{Part, Use};
use crate::api::Service;
use crate::api::patterns::fits_pattern;
use crate::api::tool_names::{EDITORS, SHELL};
use crate::config::Rule;
pub use commands::{resembles, specifier_for as command_specifier};
pub use paths::specifier_for as path_specifier;

#[derive(Clone)]
pub struct Rules {
    compiled: Arc<[Compiled]>,
    pub(super) mirror: Option<Arc<Mirror>>,
    /// Whether these are deny or ask rules, which stop calls and so match loosely.
    is_wide: bool,
}

pub struct Compiled {
    pub rule: Rule,
    paths: PathPattern,
}

impl Rules {
    /// This function blocks.
    pub fn new<'a>(rules: impl IntoIterator<Item = &'a Rule>, roots: &[PathBuf], is_wide: bool) -> Self {
        let compile = |rule: &Rule| {
            let paths = rule
                .path_pattern()
                .map(|pattern| PathPattern::new(pattern, roots, is_wide))
                .unwrap_or_default();
            Compiled { rule: rule.clone(), paths }
        };
        Self { compiled: rules.into_iter().map(compile).collect(), mirror: None, is_wide }
    }

    /// Returns the first rule that names the tool and has no specifier.
    pub fn for_tool(&self, tool: &str) -> Option<&Rule> {
        self.about(tool).find(|rule| rule.specifier.is_none())
    }

    pub fn about<'a, 't>(&'a self, tool: &'t str) -> impl Iterator<Item = &'a Rule> + use<'a, 't> {
        self.naming(tool).map(|found| &found.rule)
    }

    /// Returns the first rule that covers a call whose effect is a `Service`.
    /// If the call has no subject to compare a specifier with, such a rule can stop the call, but cannot allow it.
    pub fn for_service(&self, tool: &str, service: &Service) -> Option<&Rule> {
        let fits = |rule: &&Rule| match (rule.specifier.as_deref(), &service.subject) {
            (None, _) => true,
            (Some(pattern), Some(subject)) => {
                [subject].into_iter().chain(&service.other_subjects).any(|name| fits_pattern(name, pattern))
            }
            (Some(_), None) => self.is_wide,
        };
        [tool]
            .into_iter()
            .chain(service.rule_names.iter().map(String::as_str))
            .flat_map(|name| self.about(name))
            .find(fits)
    }

    pub fn for_command<'a>(&'a self, part: &'a Part) -> impl Iterator<Item = &'a Rule> {
        let fits = if self.is_wide { resembles } else { commands::permits };
        let rules = self.about(SHELL);
        rules.filter(move |rule| rule.specifier.as_deref().is_some_and(|pattern| fits(pattern, part)))
    }

    pub fn for_path<'a>(
        &'a self,
        tool: &'a str,
        usage: Use,
        path: &'a Path,
    ) -> impl Iterator<Item = &'a Compiled> {
        let is_own_kind = tool != SHELL && EDITORS.contains(&tool) == (usage == Use::Write);
        let original = self.mirror.as_ref().and_then(|mirror| mirror.original_of(path));
        self.compiled.iter().filter(move |found| {
            let rule = &found.rule;
            let path = original.as_deref().unwrap_or(path);
            let is_for_tool = is_own_kind && rule.covers(tool);
            let is_for_related_tool = self.binds(rule, usage, tool == SHELL);
            match rule.specifier {
                Some(_) => (is_for_tool || is_for_related_tool) && found.paths.matches(path, self.is_wide),
                // Most of a command's words are no files, and `Read` alone must not stop them all.
                None => {
                    is_for_tool
                        || (is_for_related_tool
                            && tool == SHELL
                            && rule.tools.len() > 1
                            && (!self.is_wide || usage == Use::Write || path.is_file()))
                }
            }
        })
    }

    /// Whether a rule for one tool holds for others: a file is the same whichever tool gets at it.
    fn binds(&self, rule: &Rule, usage: Use, is_shell: bool) -> bool {
        match usage {
            Use::List => is_shell && rule.covers("list_directory"),
            Use::Read => (is_shell || self.is_wide) && rule.covers("read_file"),
            Use::Write => (is_shell || self.is_wide) && rule.covers("write_file"),
        }
    }

    /// Whether any rule has a specifier for the tool.
    pub fn concern(&self, tool: &str) -> bool {
        self.naming(tool).any(|found| found.rule.specifier.is_some())
    }

    /// Returns the files and folders that the rules for the tool cover with no wildcard.
    pub fn whole_places<'a>(&'a self, tool: &'a str) -> impl Iterator<Item = &'a Path> {
        self.naming(tool).flat_map(|found| found.paths.whole_places())
    }

    fn naming<'a, 't>(&'a self, tool: &'t str) -> impl Iterator<Item = &'a Compiled> + use<'a, 't> {
        self.compiled.iter().filter(move |found| found.rule.covers(tool))
    }
}

impl Compiled {
    /// Returns the paths that the specifier spells out, such as `.env` for `**/.env*`, and the folder that it
    /// starts from.
    pub fn named_paths(&self) -> impl Iterator<Item = PathBuf> {
        let spelled =
            self.rule.specifier.iter().map(|specifier| specifier.replace(['*', '[', ']'], "").into());
        spelled.chain(self.paths.bases().map(Path::to_owned))
    }
}
