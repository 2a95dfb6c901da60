//! The gate that every invocation passes between being described and being run: the tool's default,
//! the user's rules, and the mode. `agent/gatekeeper` adds the classifier, hooks and a person.

mod classifier;
mod findings;
mod policy;
mod rules;
mod sensitive;
mod shell;
mod store;
#[cfg(test)]
mod tests;
mod web;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

pub use classifier::{Block, Classifier};
pub use shell::is_read_only;
pub use store::{Grants, load_settings};

use self::findings::{Examiner, Findings};
use self::policy::{Policy, Ruling};
use self::sensitive::Sensitive;
use self::shell::{Descent, Use};
use crate::config::{Permissions, Rule};
use crate::protocol::{Action, Effect, Mode};
use crate::workspace::Workspace;

/// More than this cannot be shown in one line, and what is stored must be shown.
const MAX_SUGGESTED_RULES: usize = 4;
const MAX_RULE_CHARS: usize = 200;
const MAX_HIDDEN_FILES: usize = 500;

#[derive(Debug, PartialEq)]
pub enum Decision {
    Allow,
    /// With a reason for the model.
    Deny(String),
    /// A person or a hook must allow it.
    Ask(Concern),
    /// In `auto`: the classifier may allow it.
    Classify(Concern),
    /// In `auto`: this part of it is on the fixed list.
    Destructive(String, Concern),
}

#[derive(Debug, Default, PartialEq)]
pub struct Concern {
    pub reasons: Vec<String>,
    /// What `Always allow` would store. Empty if it is not on offer.
    pub rules: Vec<String>,
    /// Whether no hook may answer in a person's place.
    pub needs_person: bool,
}

pub struct Gate {
    modes: Mutex<Modes>,
    policy: Mutex<Arc<Policy>>,
}

#[derive(Default)]
struct Modes {
    configured: Mode,
    /// The user's choice, which outlasts changes to the settings.
    chosen: Option<Mode>,
    before_plan: Mode,
}

impl Gate {
    pub fn new(workspace: Arc<Workspace>) -> Self {
        let policy = Policy::new(workspace, Permissions::default(), Sensitive::default());
        Self { modes: Mutex::default(), policy: Mutex::new(Arc::new(policy)) }
    }

    /// Blocks.
    pub fn configure(&self, mode: Mode, permissions: Permissions) {
        let (workspace, readable) = (self.policy().workspace.clone(), self.policy().readable.clone());
        let sensitive = Sensitive::locate(&workspace.roots.all());
        *self.policy.lock() = Arc::new(Policy { readable, ..Policy::new(workspace, permissions, sensitive) });
        self.modes.lock().configured = mode;
    }

    /// Applies the rules at once, and stores them for the project. Blocks.
    pub fn always_allow(&self, rules: &[String]) -> std::io::Result<()> {
        let (policy, mode) = (self.policy(), self.modes.lock().configured);
        let mut permissions = policy.settings.clone();
        permissions.allow.extend(rules.iter().flat_map(|text| Rule::parse(text)));
        self.configure(mode, permissions);
        Grants::of(&policy.workspace.roots.first()).allow(rules)
    }

    pub fn mode(&self) -> Mode {
        let modes = self.modes.lock();
        modes.chosen.unwrap_or(modes.configured)
    }

    pub fn choose_mode(&self, mode: Mode) {
        let (before, mut modes) = (self.mode(), self.modes.lock());
        if before != Mode::Plan {
            modes.before_plan = before;
        }
        modes.chosen = Some(mode);
    }

    /// Where an approved plan leads.
    pub fn mode_after_plan(&self) -> Mode {
        self.modes.lock().before_plan
    }

    pub fn guidance(&self) -> Value {
        self.policy().settings.guidance.clone()
    }

    /// Whether the model is offered the tool at all. Rules may also know it by `other_names`.
    pub fn offers(&self, tool: &str, other_names: &[String]) -> bool {
        let policy = self.policy();
        [tool]
            .into_iter()
            .chain(other_names.iter().map(String::as_str))
            .all(|name| policy.deny.for_tool(name).is_none())
    }

    /// For folders that emend itself points the model to. They take real paths.
    pub fn open_for_reading(&self, folders: impl IntoIterator<Item = PathBuf>) {
        self.policy().readable.lock().extend(folders);
    }

    /// Blocks.
    pub fn decide(&self, tool: &str, arguments: &Value, action: &Action) -> Decision {
        let (policy, mode) = (self.policy(), self.mode());
        let examiner = Examiner { policy: &policy, tool, mode, found: Findings::default() };
        let found = examiner.examine(&action.effect, arguments);
        let is_plan = matches!(action.effect, Effect::Plan(_));
        match found.denial {
            Some(reason) => return Decision::Deny(reason),
            None if mode == Mode::Plan && found.writes => {
                let reason = "plan mode allows only reading. Finish the plan, and call exit_plan_mode";
                return Decision::Deny(reason.to_owned());
            }
            None if is_plan && mode != Mode::Plan => {
                return Decision::Deny("this is not plan mode, so go ahead".to_owned());
            }
            None => {}
        }
        let needs_person = action.doubt.is_some() || is_plan || policy.settings.is_in_doubt;
        let is_insisted = needs_person || !found.insisted.is_empty();
        let fits = found.rules.len() <= MAX_SUGGESTED_RULES
            && found.rules.iter().all(|rule| rule.len() <= MAX_RULE_CHARS);
        let mut reasons: Vec<String> = Vec::new();
        for reason in [&found.insisted, &found.sensitive, &found.unsettled].into_iter().flatten() {
            if !reason.is_empty() && !reasons.contains(reason) && reasons.len() < MAX_SUGGESTED_RULES {
                reasons.push(reason.clone());
            }
        }
        let rules = if is_insisted || found.defies_rules || !fits { Vec::new() } else { found.rules };
        let concern = Concern { reasons, rules, needs_person };
        match (mode, found.destructive) {
            _ if is_insisted => Decision::Ask(concern),
            (Mode::Yolo, _) => Decision::Allow,
            _ if !found.sensitive.is_empty() => Decision::Ask(concern),
            (Mode::Auto, Some(part)) => Decision::Destructive(part, concern),
            (Mode::Auto, None) if !found.unsettled.is_empty() => Decision::Classify(concern),
            _ if !found.unsettled.is_empty() || (found.edits && mode < Mode::AutoEdit) => {
                Decision::Ask(concern)
            }
            _ => Decision::Allow,
        }
    }

    /// For what shows files' text or names without asking about each.
    pub fn screen(&self) -> Screen {
        Screen { policy: self.policy(), mode: self.mode() }
    }

    /// What a sandbox keeps from being written, and what it hides. Blocks.
    pub fn guarded_places(&self) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let policy = self.policy();
        let denied = |tool: &str, usage: Use| -> Vec<PathBuf> {
            let mut places: Vec<PathBuf> =
                policy.deny.whole_places(tool).filter_map(|place| place.canonicalize().ok()).collect();
            let roots = policy.workspace.roots.all().into_iter().filter(|_| policy.deny.concern(tool));
            let files = roots.flat_map(|root| policy.files_below(&root, &Descent::default()).flatten());
            let is_denied = |file: &PathBuf| {
                policy.deny.for_path(tool, usage, file).next().is_some() && !file.is_symlink()
            };
            let rest: Vec<PathBuf> = files
                .filter(|file| is_denied(file) && !places.iter().any(|place| file.starts_with(place)))
                .take(MAX_HIDDEN_FILES)
                .collect();
            places.extend(rest);
            places
        };
        (
            [policy.sensitive.protected_in_project(), denied("write_file", Use::Write)].concat(),
            [policy.sensitive.credentials.clone(), denied("read_file", Use::Read)].concat(),
        )
    }

    fn policy(&self) -> Arc<Policy> {
        self.policy.lock().clone()
    }
}

#[derive(Clone)]
pub struct Screen {
    policy: Arc<Policy>,
    mode: Mode,
}

impl Screen {
    /// The rule that keeps the file's text from the model, if one does.
    pub fn denial(&self, path: &Path) -> Option<String> {
        self.policy.deny.for_path("read_file", Use::Read, path).next().map(|found| found.rule.text.clone())
    }

    /// Whether the tool could read the file with nobody asked, wherever it is. Blocks.
    pub fn is_open_to(&self, tool: &str, path: &Path) -> bool {
        match self.policy.ruling(tool, Use::Read, path) {
            Ruling::Denied(_) | Ruling::Asked(_) => false,
            Ruling::Sensitive(_) => self.mode == Mode::Yolo,
            _ => true,
        }
    }

    /// Whether it could be read in any mode with nobody asked, and is none of git's own. Blocks.
    pub fn is_ordinary(&self, path: &Path) -> bool {
        let careful = Self { mode: Mode::Default, ..self.clone() };
        careful.is_open_to("read_file", path) && !path.iter().any(|part| part.eq_ignore_ascii_case(".git"))
    }

    /// Whether a search may show the file's text. One that was asked about covers all but denied files. Blocks.
    pub fn text_filter(
        &self,
        tool: &'static str,
        starts: &[PathBuf],
    ) -> impl Fn(&Path) -> bool + Sync + use<> {
        let (screen, asked): (_, Vec<PathBuf>) =
            (self.clone(), starts.iter().filter(|start| !self.is_open_to(tool, start)).cloned().collect());
        move |path| {
            let is_denied = || screen.policy.deny.for_path(tool, Use::Read, path).next().is_some();
            if asked.iter().any(|start| path.starts_with(start)) {
                !is_denied()
            } else {
                screen.is_open_to(tool, path)
            }
        }
    }

    pub fn shows_name(&self, tool: &str, path: &Path) -> bool {
        self.policy.deny.for_path(tool, Use::List, path).next().is_none()
    }

    /// Whether the file may be quoted although no read of it has passed the gate. Blocks.
    pub fn may_quote(&self, path: &Path) -> bool {
        self.policy.workspace.is_in_view(path)
            && self.is_open_to("read_file", path)
            && !self.policy.settings.is_in_doubt
    }
}
