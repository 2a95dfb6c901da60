//! This module translates the parts of Qwen Code's settings that we support into our keys.

mod env_file;
mod models;
mod slips;
pub mod variables;

use serde_json::{Value, json};

pub use self::models::connection_for;
pub use self::slips::repeated_safeguard;
use super::rule_lists::split_rules;
use super::values::one_or_many;
use super::{Rule, RuleKind, SandboxKind, Settings, Trust, keys, parse_rules};
use crate::api::tool_names::{EDITORS, READERS, SHELL, WEB_FETCH};

/// Each pair is Qwen Code's name for a key, and ours.
const KEYS: &[(&str, &str)] = &[
    ("approvalMode", "mode"),
    ("tools.approvalMode", "mode"),
    ("model.name", "model.name"),
    ("model", "model.name"),
    ("fastModel", "fastModel"),
    ("modelFallbacks", "modelFallbacks"),
    ("compactionModel", "compactionModel"),
    ("general.chatRecording", "conversation.store"),
    ("model.maxSessionTurns", "conversation.maxTurns"),
    ("model.maxSubagentDepth", "agents.maxDepth"),
    ("model.skipNextSpeakerCheck", "conversation.checkContinuation"),
    ("context.autoCompactThreshold", "conversation.compressAt"),
    ("context.fileName", "context.fileName"),
    ("memory.enableManagedAutoMemory", "memory.extract"),
    ("mcpServers", "mcpServers"),
    ("mcp.allowed", "mcp.allowed"),
    ("mcp.excluded", "mcp.excluded"),
    ("tools.discoveryCommand", "tools.discoveryCommand"),
    ("tools.callCommand", "tools.callCommand"),
    ("proxy", "proxy"),
    ("permissions.allow", "permissions.allow"),
    ("permissions.ask", "permissions.ask"),
    ("permissions.deny", "permissions.deny"),
    ("permissions.autoMode", "permissions.autoMode"),
    ("tools.allowed", "permissions.allow"),
    ("tools.exclude", "permissions.deny"),
    ("tools.disabled", "permissions.deny"),
    ("slashCommands.disabled", "commands.disabled"),
    ("hooks", "hooks"),
    ("disableAllHooks", "disableAllHooks"),
    ("stopHookBlockingCap", "stopHookBlockingCap"),
    ("tools.sandbox", "sandbox.kind"),
    ("tools.sandboxImage", "sandbox.image"),
    // Qwen Code still takes these from its older, flat format.
    ("excludeTools", "permissions.deny"),
    ("excludeMCPServers", "mcp.excluded"),
    ("allowMCPServers", "mcp.allowed"),
    ("maxSessionTurns", "conversation.maxTurns"),
    ("sandbox", "sandbox.kind"),
];

const MODEL_NAME_KEYS: &[&str] = &["model.name", "fastModel", "compactionModel"];

/// Older versions of Qwen Code kept these switches among the events.
const HOOK_SWITCHES: &[&str] = &["enabled", "disabled", "notifications"];

/// Returns what could not be used, each line starting with the key's name.
pub fn apply(settings: &mut Settings, tree: &Value, trust: Trust) -> Vec<String> {
    let mut problems = Vec::new();
    // The variables are stored first, as other keys can name them.
    if trust == Trust::Trusted {
        let variables = tree["env"].as_object().into_iter().flatten();
        variables::store(
            settings,
            variables.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))),
        );
    }
    for (theirs, ours) in KEYS {
        for value in values_at(tree, theirs).into_iter().filter(|value| !is_unset(theirs, ours, value)) {
            let value =
                match value.as_str().filter(|text| text.contains('$') && MODEL_NAME_KEYS.contains(ours)) {
                    // A project could otherwise have any variable sent to the server as a name.
                    Some(_) if trust == Trust::Untrusted => {
                        settings.withheld.add_overreach(theirs, value);
                        continue;
                    }
                    Some(text) => with_variables(settings, text),
                    None => Ok(in_our_terms(ours, value)),
                };
            if let Err(problem) = value.and_then(|value| keys::set(settings, &[ours], &value, trust)) {
                problems.push(format!("`{theirs}` {problem}"));
            }
        }
    }
    let unread = slips::unread_safeguards(tree);
    settings.permissions.is_in_doubt |= !unread.is_empty();
    problems.extend(unread);
    let core_lists = [values_at(tree, "tools.core"), values_at(tree, "coreTools")].concat();
    for listed in core_lists.into_iter().filter(|listed| !listed.is_null() && **listed != json!([])) {
        let entries = one_or_many(listed).iter().filter_map(Value::as_str);
        let kept: Vec<Rule> =
            entries.flat_map(|entry| parse_rules(entry, RuleKind::Allow, true)).flatten().collect();
        // Each tool is denied by itself, so that leaving out `edit` does not take the whole group.
        let others = [READERS, EDITORS, &[SHELL, WEB_FETCH, "web_search", "save_memory", "cron_create"]]
            .concat()
            .into_iter()
            .filter(|tool| !kept.iter().any(|rule| rule.covers(tool)));
        let deny = |tool: &str| Rule {
            text: "tools.core".to_owned(),
            tools: vec![tool.to_owned()],
            specifier: None,
        };
        settings.permissions.deny.extend(others.map(deny));
    }
    if trust == Trust::Trusted {
        problems.extend(models::add_models(settings, tree));
        let sandbox = &tree["tools"]["executionSandbox"];
        if sandbox.is_object() {
            settings.sandbox.kind = Some(SandboxKind::Bubblewrap);
            settings.sandbox.has_network = sandbox["network"] == "open";
            settings.sandbox.is_project_read_only = sandbox["filesystem"] != "workspace-write";
        }
    } else {
        for theirs in ["env", "modelProviders", "providerProtocol", "security.auth", "tools.executionSandbox"]
        {
            for value in values_at(tree, theirs).into_iter().filter(|value| !value.is_null()) {
                settings.withheld.add(theirs, value);
            }
        }
    }
    problems
}

/// Returns the values of a dotted key, in whatever letter case it is written.
fn values_at<'a>(tree: &'a Value, key: &str) -> Vec<&'a Value> {
    let mut values = vec![tree];
    for part in key.split('.') {
        let fields = values.iter().filter_map(|value| value.as_object()).flatten();
        values = fields.filter(|(name, _)| name.eq_ignore_ascii_case(part)).map(|(_, value)| value).collect();
    }
    values
}

/// Whether the value only holds the key's place.
fn is_unset(theirs: &str, ours: &str, value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty() && ours != "mcp.allowed",
        Value::Object(table) => theirs == "model" || (table.is_empty() && theirs == "mcpServers"),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Widens an allow entry, since in Qwen Code a command with no wildcard also stands for any that starts with it.
fn widened(entry: &Value) -> Value {
    let Some(Ok(texts)) = entry.as_str().map(split_rules) else { return entry.clone() };
    let widen = |text: &String| match Rule::parse(text) {
        Ok(Rule { tools, specifier: Some(start), .. }) if tools == [SHELL] && !start.contains('*') => {
            format!("Bash({start} *)")
        }
        _ => text.clone(),
    };
    let wider: Vec<String> = texts.iter().map(widen).collect();
    if wider == texts { entry.clone() } else { wider.join(", ").into() }
}

fn in_our_terms(key: &str, value: &Value) -> Value {
    match (key, value) {
        ("permissions.allow", Value::Array(rules)) => rules.iter().map(widened).collect(),
        ("conversation.checkContinuation", Value::Bool(skips)) => (!skips).into(),
        ("hooks", Value::Object(table)) => {
            table.clone().into_iter().filter(|(name, _)| !HOOK_SWITCHES.contains(&name.as_str())).collect()
        }
        _ => value.clone(),
    }
}

/// Replaces each `$NAME` in the text of a key that Qwen Code expands. An error follows the key's name.
fn with_variables(settings: &Settings, text: &str) -> Result<Value, String> {
    shellexpand::env_with_context(text, |name| settings.models.variable(name).map(Some).ok_or(()))
        .map(|text| text.into_owned().into())
        .map_err(|unset| format!("needs {}, which is not set", unset.var_name))
}
