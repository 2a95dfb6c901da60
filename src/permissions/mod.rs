//! Every invocation passes the gate between being described and being run. The gate applies the tool's default,
//! the user's rules, and the mode. `agent/calls/gatekeeper` adds the classifier, hooks and a person.

mod classifier;
mod confinement;
mod findings;
mod grants;
mod guarded;
mod hardening;
mod ignore_files;
mod mirror;
mod policy;
mod rules;
mod screen;
mod sensitive;
mod shell;
#[cfg(test)]
mod tests;
mod web;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde_json::Value;

use self::findings::{Examiner, Findings};
use self::policy::Policy;
use self::sensitive::Sensitive;
use crate::api::{Action, Effect, Mode};
use crate::config::{Permissions, Rule};
use crate::sys::Shared;
use crate::workspace::Workspace;
pub use classifier::{Block, Classifier};
pub use confinement::Confinement;
pub use grants::{Grants, load_settings};
pub use hardening::Hardened;
pub use mirror::Mirror;
pub use screen::Screen;
pub use sensitive::may_hold_secrets;
pub use shell::{SHELLS, is_read_only};

/// More rules than this cannot be shown in one line, and the user must see every rule that is stored.
const MAX_SUGGESTED_RULES: usize = 4;
const MAX_RULE_CHARS: usize = 200;
const MAX_REASONS: usize = 4;

#[derive(Debug, PartialEq)]
pub enum Decision {
    Allow,
    /// The call must not run. The text gives the model the reason.
    Deny(String),
    /// A person or a hook must allow the call.
    Ask(Concern),
    /// The mode is `auto`, and the classifier may allow the call.
    Classify(Concern),
    /// The mode is `auto`, and this part of the command is on the fixed list of destructive commands.
    Destructive(String, Concern),
}

#[derive(Debug, Default, PartialEq)]
pub struct Concern {
    pub reasons: Vec<String>,
    /// The rules that `Always allow` would store. The list is empty if that choice is not on offer.
    pub rules: Vec<String>,
    /// Whether no hook may answer in a person's place.
    pub needs_person: bool,
    /// Whether the call needs approval only for what it is, and no rule or sensitive file has a part in that.
    pub is_routine: bool,
    /// Whether the call changes a file, and `auto-edit` would allow it.
    pub is_plain_edit: bool,
}

/// Each conversation has a gate, with a mode of its own. A subagent's is made from its parent's, and is never wider.
pub struct Gate {
    rules: Shared<ProjectRules>,
    choice: Arc<Mutex<ModeChoice>>,
    workspace: Arc<Workspace>,
    parent: Option<Arc<Gate>>,
    confinement: Confinement,
    /// Whether this is the gate of a subagent whose plan has yet to be approved.
    is_planning: AtomicBool,
}

/// The state that all the gates of one project share.
struct ProjectRules {
    policy: Mutex<Arc<Policy>>,
    /// This lists every worktree that exists, since any caller may reach into one.
    mirrors: Mutex<Vec<Weak<Mirror>>>,
}

#[derive(Clone, Default)]
struct ModeChoice {
    /// The mode in the settings as this conversation last read them, so that no other moves it during a run.
    configured: Mode,
    /// The mode that the user chose, which outlasts changes to the settings.
    chosen: Option<Mode>,
    before_plan: Mode,
    /// Whether plan mode ends by itself once the run, and all that it has started, is over.
    plans_until_idle: bool,
}

impl Gate {
    pub fn new(workspace: Arc<Workspace>) -> Self {
        let policy = Policy::new(workspace.clone(), Permissions::default(), Sensitive::default());
        let rules = ProjectRules { policy: Mutex::new(Arc::new(policy)), mirrors: Mutex::default() };
        Self {
            rules: Shared::new(rules),
            choice: Arc::default(),
            workspace,
            parent: None,
            confinement: Confinement::default(),
            is_planning: AtomicBool::default(),
        }
    }

    /// Returns the gate for another conversation. It has the same rules, and starts in the same mode.
    pub fn sibling(&self, workspace: Arc<Workspace>) -> Self {
        let gate = Self {
            rules: self.rules.clone(),
            choice: Arc::new(Mutex::new(self.choice.lock().clone())),
            workspace,
            parent: None,
            confinement: Confinement::default(),
            is_planning: AtomicBool::default(),
        };
        gate.note_idle();
        gate
    }

    pub fn narrowed(self: &Arc<Self>, mut confinement: Confinement) -> Self {
        if confinement.mirror.is_none() {
            confinement.mirror.clone_from(&self.confinement.mirror);
            confinement.folder = confinement.folder.or_else(|| self.confinement.folder.clone());
        }
        confinement.only.extend_from_slice(&self.confinement.only);
        confinement.except.extend_from_slice(&self.confinement.except);
        Self {
            rules: self.rules.clone(),
            choice: self.choice.clone(),
            workspace: self.workspace.clone(),
            parent: Some(self.clone()),
            is_planning: AtomicBool::default(),
            confinement,
        }
    }

    pub fn set_planning(&self, is_planning: bool) {
        self.is_planning.store(is_planning, Ordering::Relaxed);
    }

    /// Returns this gate, and those that it was made from.
    fn ancestry(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |gate| gate.parent.as_deref())
    }

    pub fn mirror(&self) -> Option<&Arc<Mirror>> {
        self.confinement.mirror.as_ref()
    }

    pub fn watch_over(&self, mirror: &Arc<Mirror>) {
        let mut mirrors = self.rules.mirrors.lock();
        mirrors.retain(|known| known.strong_count() > 0);
        mirrors.push(Arc::downgrade(mirror));
    }

    /// Returns the folders that count as the project, which a `working_dir` does not add to.
    pub fn project(&self) -> Vec<PathBuf> {
        self.policy().workspace.roots.all()
    }

    /// This function blocks.
    pub fn configure(&self, mode: Mode, permissions: Permissions) {
        let Policy { workspace, readable, .. } = Policy::clone(&self.rules.policy.lock());
        let sensitive = Sensitive::locate(&workspace.roots.all(), &permissions.scripts);
        let mut policy = Policy::new(workspace, permissions, sensitive);
        policy.readable = readable;
        *self.rules.policy.lock() = Arc::new(policy);
        self.set_configured_mode(mode);
    }

    pub fn set_configured_mode(&self, mode: Mode) {
        self.choice.lock().configured = mode;
    }

    /// Applies the rules at once, and stores them for the project. This function blocks.
    pub fn always_allow(&self, rules: &[String], project: &Path) -> std::io::Result<()> {
        let policy = self.rules.policy.lock().clone();
        let mode = self.configured_mode();
        let mut permissions = Permissions::clone(&policy.settings);
        permissions.allow.extend(rules.iter().flat_map(|text| Rule::parse(text)));
        self.configure(mode, permissions);
        Grants::of(project).allow(rules)
    }

    pub fn mode(&self) -> Mode {
        let limit = |gate: &Self| {
            if gate.is_planning.load(Ordering::Relaxed) { Some(Mode::Plan) } else { gate.confinement.mode }
        };
        let choice = self.choice.lock();
        let own = choice.chosen.unwrap_or(choice.configured);
        self.ancestry().filter_map(limit).fold(own, Mode::min)
    }

    fn configured_mode(&self) -> Mode {
        self.choice.lock().configured
    }

    pub fn choose_mode(&self, mode: Mode) {
        let before = self.mode();
        let mut choice = self.choice.lock();
        if before != Mode::Plan {
            choice.before_plan = before;
        }
        choice.chosen = Some(mode);
        choice.plans_until_idle = false;
    }

    /// Restores a stored conversation's mode. A mode that allows more than the configured one must be chosen again.
    pub fn restore_mode(&self, stored: Mode, after_plan: Mode) {
        let mut choice = self.choice.lock();
        choice.chosen = (stored < choice.configured).then_some(stored);
        choice.before_plan = after_plan.min(choice.configured.max(Mode::Default));
        choice.plans_until_idle = false;
    }

    /// Enters plan mode until the conversation is idle, its plan is accepted, or the user chooses a mode.
    pub fn plan_until_idle(&self) {
        self.choose_mode(Mode::Plan);
        self.choice.lock().plans_until_idle = true;
    }

    pub fn note_idle(&self) {
        let mut choice = self.choice.lock();
        if std::mem::take(&mut choice.plans_until_idle) {
            choice.chosen = Some(choice.before_plan);
        }
    }

    /// Returns the mode that the conversation enters when its plan is approved.
    pub fn mode_after_plan(&self) -> Mode {
        self.choice.lock().before_plan
    }

    pub fn guidance(&self) -> Value {
        self.policy().settings.guidance.clone()
    }

    /// Whether the model is offered the tool at all. Rules may also know it by `other_names`.
    pub fn offers(&self, tool: &str, other_names: &[String]) -> bool {
        let policy = self.rules.policy.lock().clone();
        let names = names_of(tool, other_names);
        self.confinement.admits(&names) && names.iter().all(|name| policy.deny.for_tool(name).is_none())
    }

    /// Allows reading in folders that emend itself points the model to. They must be given as real paths.
    pub fn open_for_reading(&self, folders: impl IntoIterator<Item = PathBuf>) {
        self.policy().readable.lock().extend(folders);
    }

    /// This function blocks.
    pub fn decide(&self, tool: &str, arguments: &Value, action: &Action) -> Decision {
        let other_names =
            if let Effect::Service(service) = &action.effect { &service.rule_names[..] } else { &[] };
        let is_for_user = matches!(action.effect, Effect::Plan(_) | Effect::Questions(_));
        if !self.confinement.admits(&names_of(tool, other_names)) || (is_for_user && self.parent.is_some()) {
            return Decision::Deny(format!("{tool} is not among this agent's tools"));
        }

        if let Some(call) =
            action.effect.file_calls().iter().find(|call| self.confinement.excludes(&[call.tool]))
        {
            return Decision::Deny(format!("{} is not among this agent's tools", call.tool));
        }

        let own = self.mode();
        match self.decide_in(own, tool, arguments, action) {
            // `auto` sets aside rules that the modes below it follow.
            Decision::Allow if own < Mode::Auto && self.ancestry().any(|gate| gate.mode() == Mode::Auto) => {
                self.decide_in(Mode::Auto, tool, arguments, action)
            }
            decision => decision,
        }
    }

    fn decide_in(&self, mode: Mode, tool: &str, arguments: &Value, action: &Action) -> Decision {
        let policy = self.policy();
        let folder = self.confinement.folder.clone().unwrap_or_else(|| policy.workspace.roots.first());
        let examiner = Examiner { policy: &policy, tool, mode, folder: &folder, found: Findings::default() };
        let mut found = examiner.examine(&action.effect, arguments);
        if found.writes && matches!(action.effect, Effect::Command { .. }) {
            policy.sensitive.forget_git_files();
        }
        for mirror in self.rules.mirrors.lock().iter().filter_map(Weak::upgrade) {
            mirror.note(&action.effect);
            if mode == Mode::Default {
                mirror.defer_review(
                    &action.effect,
                    self.mirror().is_some_and(|own| Arc::ptr_eq(own, &mirror)),
                    &mut found,
                );
            }
        }
        let is_plan = matches!(action.effect, Effect::Plan(_));
        match found.denial {
            Some(reason) => return Decision::Deny(reason),
            None if mode == Mode::Plan && found.writes => {
                let reason = match self.parent {
                    Some(_) => "you may only read",
                    None => "plan mode allows only reading. Finish the plan, and call exit_plan_mode",
                };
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
            if !reason.is_empty() && !reasons.contains(reason) && reasons.len() < MAX_REASONS {
                reasons.push(reason.clone());
            }
        }
        let rules = if is_insisted || found.has_no_rule || !fits { Vec::new() } else { found.rules };
        let is_routine = !is_insisted && found.sensitive.is_empty();
        let is_edit = found.edits && action.effect.changes_files();
        let is_plain_edit = is_routine && is_edit && found.unsettled.is_empty();
        let concern = Concern { reasons, rules, needs_person, is_routine, is_plain_edit };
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

    /// Returns a filter for code that shows files' text or names without asking about each file.
    pub fn screen(&self) -> Screen {
        Screen { policy: self.policy(), mode: self.mode() }
    }

    fn policy(&self) -> Arc<Policy> {
        let policy = self.rules.policy.lock().clone();
        match self.mirror() {
            Some(mirror) => Arc::new(policy.in_mirror(mirror)),
            None => Arc::new(policy.in_workspace(self.workspace.clone())),
        }
    }
}

fn names_of<'a>(tool: &'a str, other_names: &'a [String]) -> Vec<&'a str> {
    [tool].into_iter().chain(other_names.iter().map(String::as_str)).collect()
}
