//! This module gathers all that bears on whether one invocation may run. Everything here blocks.

mod command;
mod git;

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use path_clean::PathClean;
use serde_json::Value;

pub use self::command::MAX_ENTRIES;
use super::policy::{Policy, Ruling};
use super::rules::path_specifier;
use super::shell::Use;
use super::web;
use crate::api::tool_names::SHELL;
use crate::api::{Effect, FileCall, Mode, Service};
use crate::config::{Rule, expand_home};

/// The parameters in which the built-in tools take a path.
const PATH_PARAMETERS: &[&str] = &["file_path", "filePath", "path", "source", "destination", "notebook_path"];

#[derive(Default)]
pub struct Findings {
    pub denial: Option<String>,
    /// The reasons for which a person is asked in every mode.
    pub insisted: Vec<String>,
    /// The reasons for which a person is asked in every mode but `yolo`.
    pub sensitive: Vec<String>,
    /// The reasons why the call is not plainly harmless. An empty one stands for a reason that needs no explaining.
    pub unsettled: Vec<String>,
    /// Whether the call edits the project with no rule that allows it.
    pub edits: bool,
    pub writes: bool,
    pub destructive: Option<String>,
    /// The rules that would allow the call. They are not enough if `has_no_rule` is set.
    pub rules: Vec<String>,
    pub has_no_rule: bool,
}

pub struct Examiner<'a> {
    pub policy: &'a Policy,
    pub tool: &'a str,
    pub mode: Mode,
    /// The folder where relative paths start.
    pub folder: &'a Path,
    pub found: Findings,
}

impl Examiner<'_> {
    pub fn examine(mut self, effect: &Effect, arguments: &Value) -> Findings {
        let policy = self.policy;
        let tool = self.tool;
        self.stop_by(policy.deny.for_tool(tool), policy.ask.for_tool(tool));
        if policy.settings.is_in_doubt {
            self.found.insisted.push("Settings that may forbid this could not be read".to_owned());
        }
        let usage = match effect {
            Effect::Read { paths } => {
                let usage = if ["glob", "list_directory"].contains(&tool) { Use::List } else { Use::Read };
                for path in paths {
                    self.file(usage, path);
                }
                usage
            }
            Effect::Edit { at, .. } => self.change(&[&at.path]),
            Effect::Move { from, to } => self.change(&[from, to]),
            Effect::Changes { calls, .. } => return self.changes(calls),
            Effect::Command { command, directory } => return self.command(command, directory),
            Effect::Fetch { url, addresses } => return self.fetch(url, addresses),
            Effect::Service(service) => return self.service(service),
            Effect::Plan(_) | Effect::Todos(_) | Effect::Questions(_) => return self.found,
        };
        self.paths_as_written(usage, arguments);
        self.found
    }

    /// A rule may name a symlink and not its target.
    fn paths_as_written(&mut self, usage: Use, arguments: &Value) {
        for name in PATH_PARAMETERS.iter().filter_map(|&parameter| arguments[parameter].as_str()) {
            self.rules_alone(usage, &self.folder.join(expand_home(name)).clean());
        }
    }

    /// Judges each change under this tool's name. A rule that would stop the change as a call of its own stops it too.
    fn changes(mut self, calls: &[FileCall]) -> Findings {
        let policy = self.policy;
        let own_tool = self.tool;
        for FileCall { tool, arguments, action } in calls {
            let paths = action.effect.changed_paths();
            self.tool = own_tool;
            self.change(&Vec::from_iter(paths.iter().map(PathBuf::as_path)));
            self.paths_as_written(Use::Write, arguments);
            self.tool = tool;
            self.stop_by(policy.deny.for_tool(tool), policy.ask.for_tool(tool));
            for path in &paths {
                self.rules_alone(Use::Write, path);
            }
            self.paths_as_written(Use::Write, arguments);
        }
        self.found
    }

    /// Judges a change to files. `Read` deny rules apply too, as changing or moving a file is a way to learn its text.
    fn change(&mut self, paths: &[&Path]) -> Use {
        self.found.writes = true;
        for path in paths {
            self.keep_to_mirror(path);
            self.file(Use::Write, path);
            if let Some(denied @ Ruling::Denied(_)) = self.policy.stopping_rule(self.tool, Use::Read, path) {
                self.note(denied, Use::Read, path);
            }
        }
        Use::Write
    }

    fn keep_to_mirror(&mut self, path: &Path) {
        if let Some(copy) = self.policy.mirror.as_ref().and_then(|mirror| mirror.copy_of(path)) {
            self.found.denial.get_or_insert(format!(
                "you work in a copy of the project, where that is {}",
                copy.display()
            ));
        }
    }

    fn file(&mut self, usage: Use, path: &Path) {
        self.note(self.policy.ruling(self.tool, usage, path), usage, path);
    }

    fn rules_alone(&mut self, usage: Use, path: &Path) {
        if let Some(ruling) = self.policy.stopping_rule(self.tool, usage, path) {
            self.note(ruling, usage, path);
        }
    }

    fn note(&mut self, ruling: Ruling, usage: Use, path: &Path) {
        let found = &mut self.found;
        let name = self.policy.workspace.name(path);
        match ruling {
            Ruling::Denied(rule) => {
                found.denial.get_or_insert(format!("the rule {rule} covers {name}"));
                return;
            }
            Ruling::Asked(rule) => return found.insisted.push(format!("The rule {rule} asks about {name}")),
            Ruling::InDoubt(problem) => return found.insisted.push(problem),
            Ruling::Sensitive(kind) => found.sensitive.push(format!("{name} {kind}")),
            Ruling::Outside => found.unsettled.push(format!("{name} is outside the project")),
            Ruling::Ordinary if usage == Use::Write && self.tool == SHELL => {
                found.unsettled.push(String::new())
            }
            Ruling::Ordinary if usage == Use::Write => found.edits = true,
            Ruling::Ordinary | Ruling::Allowed => return,
        }
        let specifier = path_specifier(path, &self.policy.workspace.roots.first());
        self.suggest(if usage == Use::Write { "Edit" } else { "Read" }, specifier);
    }

    fn suggest(&mut self, tool: &str, specifier: Option<String>) {
        match specifier.map(|specifier| format!("{tool}({specifier})")) {
            Some(rule) if self.found.rules.contains(&rule) => {}
            Some(rule) => self.found.rules.push(rule),
            None => self.found.has_no_rule = true,
        }
    }

    fn stop_by(&mut self, deny: Option<&Rule>, ask: Option<&Rule>) {
        if let Some(rule) = deny {
            self.found.denial.get_or_insert(format!("the rule {} forbids it", rule.text));
        }
        if let Some(rule) = ask {
            self.found.insisted.push(format!("The rule {} asks about this", rule.text));
        }
    }

    fn service(mut self, service: &Service) -> Findings {
        let policy = self.policy;
        let tool = self.tool;
        self.stop_by(policy.deny.for_service(tool, service), policy.ask.for_service(tool, service));
        self.found.writes = service.writes;
        let allowing_rule = policy.allow.for_service(tool, service);
        if let Some(reason) = &service.needs_named_rule
            && allowing_rule.is_none_or(|rule| rule.specifier.is_none())
        {
            self.found.insisted.push(reason.clone());
        }
        if (service.asks || service.asks_as_edit) && allowing_rule.is_none() {
            self.found.edits = service.asks_as_edit;
            if service.asks {
                self.found.unsettled.push(String::new());
            }
            let rule = match &service.subject {
                Some(subject) => format!("{tool}({subject})"),
                None => tool.to_owned(),
            };
            self.found.rules.push(rule);
        }
        self.found
    }

    fn fetch(mut self, url: &str, addresses: &[IpAddr]) -> Findings {
        let policy = self.policy;
        let Ok(url) = url.parse() else {
            return Findings { denial: Some("that is no address".to_owned()), ..self.found };
        };
        self.stop_by(web::rule_for(&policy.deny, &url), web::rule_for(&policy.ask, &url));
        self.found.denial = self.found.denial.or_else(|| web::privacy_denial(&url, addresses, &policy.allow));
        if web::rule_for(&policy.allow, &url).is_none() {
            self.found.unsettled.push(String::new());
            self.found.rules.push(format!("WebFetch({})", web::host_of(&url)));
        }
        self.found
    }
}
