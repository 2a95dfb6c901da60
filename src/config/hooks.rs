//! This module reads hooks as the user wrote them. The format is Qwen Code's.

use std::collections::BTreeMap;
use std::time::Duration;

use regress::Regex;
use serde::Deserialize;
use serde_json::Value;
use strum::VariantNames;

use super::values::{Outcome, one_or_many, shaped};
use crate::api::patterns::nearest;
use crate::api::tool_names;

/// A point at which hooks are called. Settings and hooks know each by the name that it has here.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString, strum::VariantNames)]
pub enum HookEvent {
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    PostToolBatch,
    PermissionRequest,
    PermissionDenied,
    UserPromptSubmit,
    UserPromptExpansion,
    SessionStart,
    SessionEnd,
    SessionDelete,
    Stop,
    StopFailure,
    SubagentStart,
    SubagentStop,
    PreCompact,
    PostCompact,
    Notification,
    MessageDisplay,
    TodoCreated,
    TodoCompleted,
    InstructionsLoaded,
}

/// The hooks of these events can forbid a call.
const GUARDING_EVENTS: [HookEvent; 2] = [HookEvent::PreToolUse, HookEvent::PermissionRequest];
const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;

#[derive(Clone, Debug)]
pub struct HookSettings {
    /// The groups of hooks, in the order in which they run.
    pub groups: Vec<HookGroup>,
    pub is_disabled: bool,
    /// The number of times in a row that `Stop` hooks may keep a run going.
    pub stop_cap: u64,
}

#[derive(Clone, Debug)]
pub struct HookGroup {
    pub event: HookEvent,
    matcher: Option<Matcher>,
    pub is_sequential: bool,
    pub hooks: Vec<Hook>,
}

#[derive(Clone, Debug)]
struct Matcher {
    names: Vec<String>,
    regex: Regex,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Hook {
    pub name: Option<String>,
    timeout: Option<f64>,
    #[serde(flatten)]
    pub kind: HookKind,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum HookKind {
    Command {
        command: String,
        #[serde(default, rename = "async")]
        is_async: bool,
        #[serde(default)]
        env: BTreeMap<String, String>,
        shell: Option<String>,
    },
    Http {
        url: String,
        #[serde(default)]
        headers: BTreeMap<String, String>,
        #[serde(default)]
        allowed_env_vars: Vec<String>,
        #[serde(default)]
        once: bool,
    },
    Prompt {
        prompt: String,
        model: Option<String>,
    },
}

#[derive(Deserialize)]
struct WrittenGroup {
    #[serde(default)]
    matcher: String,
    #[serde(default)]
    sequential: bool,
    hooks: Vec<Hook>,
}

impl Default for HookSettings {
    fn default() -> Self {
        Self { groups: Vec::new(), is_disabled: false, stop_cap: 8 }
    }
}

impl HookSettings {
    pub(super) fn command_lines(&self) -> impl Iterator<Item = &String> {
        self.groups.iter().flat_map(|group| &group.hooks).filter_map(|hook| match &hook.kind {
            HookKind::Command { command, .. } => Some(command),
            HookKind::Http { .. } | HookKind::Prompt { .. } => None,
        })
    }

    /// Adds the groups that can be read, before those of earlier sources. An error names the first that cannot.
    /// Sets `has_lost_guard` if a group that cannot be read may have been meant to forbid calls.
    pub(super) fn add(&mut self, table: &Value, has_lost_guard: &mut bool) -> Outcome {
        let mut outcome = Ok(());
        let mut added = Vec::new();
        *has_lost_guard |= !table.is_object();
        for (name, groups) in table.as_object().ok_or("must be a table of events")? {
            let nearest_name =
                nearest(name, HookEvent::VARIANTS.iter().copied()).map_or("", |(name, _)| name);
            let nearest = nearest_name.parse::<HookEvent>().ok();
            let mut complain = |problem: String| {
                *has_lost_guard |= nearest.is_some_and(|event| GUARDING_EVENTS.contains(&event));
                if outcome.is_ok() {
                    outcome = Err(problem);
                }
            };
            let Some(event) = nearest.filter(|_| nearest_name.eq_ignore_ascii_case(name)) else {
                complain(format!("has no event {name}; the nearest is {nearest_name}"));
                continue;
            };
            for group in one_or_many(groups) {
                match HookGroup::read(event, group) {
                    Ok(group) => added.push(group),
                    Err(problem) => complain(format!("has an entry for {event} that {problem}")),
                }
            }
        }
        self.groups.splice(..0, added);
        outcome
    }
}

impl HookGroup {
    fn read(event: HookEvent, value: &Value) -> Outcome<Self> {
        let WrittenGroup { matcher, sequential, hooks } = shaped(value)?;
        let is_list = !matcher.starts_with(['^', '(']);
        let entries: Vec<&str> =
            matcher.split('|').map(str::trim).filter(|entry| !entry.is_empty()).collect();
        let matches_all =
            matcher.trim().is_empty() || (is_list && entries.iter().any(|entry| ["*", ".*"].contains(entry)));
        let compile = || -> Outcome<Matcher> {
            let pattern = if is_list && !entries.is_empty() { entries.join("|") } else { matcher.clone() };
            let regex = Regex::new(&pattern)
                .map_err(|_| format!("has the matcher {matcher:?}, which is no regular expression"))?;
            Ok(Matcher { names: entries.iter().map(|&entry| entry.to_owned()).collect(), regex })
        };
        let matcher = if matches_all { None } else { Some(compile()?) };
        Ok(Self { event, matcher, is_sequential: sequential, hooks })
    }

    /// Whether the group's matcher covers the event's subject. An event with no subject matches every group.
    pub fn matches(&self, subject: Option<&str>) -> bool {
        let (Some(Matcher { names, regex }), Some(subject)) = (&self.matcher, subject) else { return true };
        names.iter().any(|name| name == subject || tool_names::canonical(name) == Some(subject))
            || regex.find(subject).is_some()
            // A hook that guards the shell must not be bypassed by running the command as a monitor.
            || (subject == tool_names::MONITOR && self.matches(Some(tool_names::SHELL)))
    }
}

impl Hook {
    pub fn timeout(&self) -> Duration {
        let seconds = match (&self.kind, self.timeout.filter(|&time| time > 0.0)) {
            // Qwen Code once took milliseconds here.
            (HookKind::Command { .. }, Some(time)) if time >= 1_000.0 => time / 1_000.0,
            (_, Some(time)) => time,
            (HookKind::Command { .. }, None) => 60.0,
            (HookKind::Http { .. }, None) => 600.0,
            (HookKind::Prompt { .. }, None) => 30.0,
        };
        Duration::from_secs_f64(seconds.min(MAX_TIMEOUT_SECONDS))
    }
}
