//! The parts of Qwen Code's settings that we support, translated into our keys.

mod models;

use std::path::Path;

use serde_json::{Value, json};

pub use self::models::connection_for;
use super::{Rule, SandboxKind, Secret, Settings, Trust, keys};
use crate::edits::lines::without_bom;
use crate::protocol::tool_names::{EDITORS, READERS, SHELL, WEB_FETCH};

/// Their name for a key, and ours.
const KEYS: &[(&str, &str)] = &[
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
];

/// Returns what could not be used, each line starting with the key's name.
pub fn apply(settings: &mut Settings, tree: &Value, trust: Trust) -> Vec<String> {
    let mut problems = Vec::new();
    // First, as other keys can name these variables.
    if trust == Trust::Trusted {
        let variables = tree["env"].as_object().into_iter().flatten();
        store(
            settings,
            variables.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned()))),
        );
    }
    for (theirs, ours) in KEYS {
        let value = value_at(tree, theirs);
        if !(value.is_null()
            || (value.is_object() && *theirs == "model")
            || value == ""
            || (*value == json!([]) && *theirs != "mcp.allowed")
            || (*value == json!({}) && *theirs == "mcpServers"))
        {
            let outcome = keys::set(settings, &[ours], &in_our_terms(ours, value), trust);
            problems.extend(outcome.err().map(|problem| format!("`{theirs}` {problem}")));
        }
    }
    if let Some(listed) = tree["tools"]["core"].as_array().filter(|listed| !listed.is_empty()) {
        let kept: Vec<Rule> = listed.iter().filter_map(|rule| Rule::parse(rule.as_str()?).ok()).collect();
        // Each by itself, so that leaving out `edit` does not take the whole group.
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
        if let Some(sandbox) = Some(&tree["tools"]["executionSandbox"]).filter(|sandbox| sandbox.is_object())
        {
            settings.sandbox.kind = Some(SandboxKind::Bubblewrap);
            settings.sandbox.has_network = sandbox["network"] == "open";
            settings.sandbox.is_project_read_only = sandbox["filesystem"] != "workspace-write";
        }
    } else {
        for theirs in ["env", "modelProviders", "providerProtocol", "security.auth", "tools.executionSandbox"]
        {
            let value = value_at(tree, theirs);
            if !value.is_null() {
                settings.withheld.add(theirs, value);
            }
        }
    }
    problems
}

/// `key` has a dot after each table's name.
fn value_at<'a>(tree: &'a Value, key: &str) -> &'a Value {
    key.split('.').fold(tree, |table, name| &table[name])
}

fn in_our_terms(key: &str, value: &Value) -> Value {
    // There, a command with no wildcard also stands for any that starts with it.
    let widened = |rule: &Value| match rule.as_str().and_then(|text| Rule::parse(text).ok()) {
        Some(Rule { tools, specifier: Some(start), .. }) if tools == [SHELL] && !start.contains('*') => {
            format!("Bash({start} *)").into()
        }
        _ => rule.clone(),
    };
    match (key, value) {
        ("permissions.allow", Value::Array(rules)) => rules.iter().map(widened).collect(),
        ("conversation.checkContinuation", Value::Bool(skips)) => (!skips).into(),
        // Older versions kept switches among the events.
        ("hooks", Value::Object(table)) => {
            table.clone().into_iter().filter(|(name, _)| name.starts_with(char::is_uppercase)).collect()
        }
        _ => value.clone(),
    }
}

/// Reads the `.env` file in which Qwen Code's users keep their keys.
pub fn read_variables(settings: &mut Settings, path: &Path) {
    if let Ok(text) = std::fs::read_to_string(path) {
        settings.sources.push(super::short_name(path));
        store(settings, dotenvy::from_read_iter(without_bom(&text).as_bytes()).flatten());
    }
    settings.models.from_env_file = settings.models.stored_variables.keys().cloned().collect();
}

fn store(settings: &mut Settings, variables: impl Iterator<Item = (String, String)>) {
    let models = &mut settings.models;
    let filled =
        variables.filter(|(name, value)| !value.trim().is_empty() && !models.from_env_file.contains(name));
    models.stored_variables.extend(filled.map(|(name, value)| (name, Secret::new(value.trim()))));
}
