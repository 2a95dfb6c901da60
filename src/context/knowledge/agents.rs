//! This module loads the kinds of subagent that the user has defined.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde_json::{Map, Value};

use super::front_matter::{self, FrontMatterEntry};
use super::reader::{Level, Reader, has_ending, is_claudes};
use crate::api::Mode;
use crate::api::patterns::nearest;
use crate::api::text::one_line;
use crate::config::{Rule, RuleKind, minutes, parse_rules};

const MAX_DESCRIPTION_CHARS: usize = 500;
/// If one of these keys is misspelt, the agent could do more than its author meant.
const LIMITS: [&str; 4] = ["tools", "disallowedTools", "approvalMode", "permissionMode"];

#[derive(Clone, Default)]
pub struct AgentDefinition {
    pub name: String,
    pub description: String,
    pub prompt: String,
    /// If this is `None`, the agent uses its parent's model.
    pub model: Option<String>,
    pub mode: Option<Mode>,
    /// If this is `None`, the agent has all of its parent's tools.
    pub tools: Option<Vec<String>>,
    pub disallowed_tools: Vec<Rule>,
    pub max_turns: Option<usize>,
    pub time: Option<Duration>,
    pub background: Option<bool>,
    /// Whether it comes from the project's files, which may be anyone's.
    pub is_projects: bool,
}

/// Returns the agents, sorted by name. A project's agent hides the user's agent of the same name, and one
/// that the settings define hides both.
pub fn load(reader: &mut Reader<'_>, defined: &[Map<String, Value>]) -> Vec<AgentDefinition> {
    let mut agents = BTreeMap::new();
    for (folder, level) in reader.folders("agents", &[".claude", ".qwen"]) {
        for path in reader.files_in(&folder, 2, |path| has_ending(path, "md")) {
            match reader.read(&path, level).map(|text| AgentDefinition::parse(&text, &path)) {
                Some(Ok((mut agent, unused))) => {
                    agent.is_projects = level == Level::Project;
                    // Claude Code's names for its models, such as `sonnet`, mean nothing to another server.
                    if let Some(name) = agent.model.take_if(|_| is_claudes(&folder)) {
                        reader.complain(&path, format!("names the model {name}, but runs on its parent's. Move the file to .emend/agents to choose one"));
                    }
                    for key in unused {
                        reader.complain(&path, format!("has `{key}`, which emend does not use"));
                    }
                    agents.insert(agent.name.to_lowercase(), agent);
                }
                Some(Err(problem)) => reader.skip(&path, problem),
                None => {}
            }
        }
    }
    for table in defined {
        let is_used = |(key, value): &(&String, &Value)| *key != "systemPrompt" && !value.is_null();
        let entries: Vec<_> =
            table.iter().filter(is_used).map(|(key, value)| FrontMatterEntry::of(key, value)).collect();
        let prompt = table.get("systemPrompt").and_then(Value::as_str).unwrap_or_default();
        match AgentDefinition::of(String::new(), &entries, prompt) {
            Ok((agent, _)) => {
                agents.insert(agent.name.to_lowercase(), agent);
            }
            Err(problem) => {
                reader.problems.push(format!("One of `agents.defined` is left out: it {problem}"))
            }
        }
    }
    agents.into_values().collect()
}

impl AgentDefinition {
    /// Returns the agent and the keys that have no effect. A limit that cannot be read leaves the whole agent out.
    fn parse(text: &str, path: &Path) -> Result<(Self, Vec<String>), String> {
        let (entries, body) = front_matter::entries(text)?;
        Self::of(path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), &entries, body)
    }

    fn of(name: String, entries: &[FrontMatterEntry], body: &str) -> Result<(Self, Vec<String>), String> {
        let mut agent = Self { name, prompt: body.to_owned(), ..Self::default() };
        let mut unused = Vec::new();
        for entry in entries.iter().filter(|entry| !entry.prose().is_empty()) {
            if !agent.set(entry)? {
                unused.push(entry.key.clone());
            }
        }
        front_matter::check_identity(&agent.name, &agent.description)?;
        Ok((agent, unused))
    }

    /// Applies one entry of the front matter, and returns whether its key is known.
    fn set(&mut self, entry: &FrontMatterEntry) -> Result<bool, String> {
        let fault = |problem: String| format!("has a `{}` that {problem}", entry.key);
        let value = || entry.parsed::<Value>().unwrap_or_default();
        let turns = |value: &Value| {
            let turns =
                value.as_u64().and_then(|turns| usize::try_from(turns).ok()).filter(|&turns| turns > 0);
            turns.ok_or_else(|| fault("must be a whole number above 0".to_owned()))
        };
        match &*entry.key.to_lowercase().replace(['-', '_'], "") {
            "name" => self.name = entry.word(),
            "description" => self.description = one_line(&entry.prose(), MAX_DESCRIPTION_CHARS),
            "model" => self.model = Some(entry.word()).filter(|name| !name.eq_ignore_ascii_case("inherit")),
            "approvalmode" | "permissionmode" => {
                if let Some(mode) = mode_named(&entry.word()).map_err(fault)? {
                    self.mode = Some(self.mode.map_or(mode, |earlier| earlier.min(mode)));
                }
            }
            "tools" => {
                let names = entry.list();
                if let Some(rule) = names.iter().find(|name| name.contains(['(', ' '])) {
                    return Err(fault(format!("holds `{rule}`, which is no tool's name")));
                }
                self.tools = Some(names);
            }
            "disallowedtools" => {
                for text in entry.list() {
                    let rules = parse_rules(&text, RuleKind::Deny, true);
                    let rules = rules.map_err(|problem| fault(format!("holds `{text}`, which {problem}")))?;
                    self.disallowed_tools.extend(rules);
                }
            }
            "maxturns" => self.max_turns = Some(turns(&value())?),
            "maxminutes" => self.time = Some(minutes(&value()).map_err(fault)?),
            "runconfig" => {
                let limits = value();
                if !limits.is_object() {
                    return Err(fault("is no table".to_owned()));
                }
                if let Some(limit) = limits.get("max_turns") {
                    self.max_turns = Some(turns(limit)?);
                }
                if let Some(limit) = limits.get("max_time_minutes") {
                    self.time = Some(minutes(limit).map_err(fault)?);
                }
            }
            "background" => self.background = Some(entry.flag()?),
            "executionbackend" => return Err(fault("emend does not have".to_owned())),
            "color" => {}
            key => {
                return match nearest(key, LIMITS).filter(|&(_, distance)| distance <= 2 && key != "hooks") {
                    Some((meant, _)) => Err(fault(format!("is no key; the nearest is `{meant}`"))),
                    None => Ok(false),
                };
            }
        }
        Ok(true)
    }

    pub(super) fn listing(&self) -> String {
        format!("- {}: {}\n", self.name, self.description)
    }
}

fn mode_named(name: &str) -> Result<Option<Mode>, String> {
    match &*name.to_lowercase() {
        "bubble" | "dontask" => Ok(Some(Mode::Default)),
        "acceptedits" => Ok(Some(Mode::AutoEdit)),
        "bypasspermissions" | "inherit" => Ok(None),
        name => name.parse().map(Some).map_err(|problem| format!("is unknown: {problem}")),
    }
}
