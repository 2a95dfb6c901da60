//! The parts of Qwen Code's settings that we support, translated into our keys.

use std::path::Path;

use serde_json::{Value, json};

use super::{Rule, SandboxKind, Secret, Settings, Trust, keys};
use crate::edits::lines::BOM;
use crate::protocol::tool_names::{EDITORS, READERS, SHELL};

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

/// Their name for a kind of server, with our provider and protocol.
const AUTH_TYPES: &[(&str, &str, Option<&str>)] = &[
    ("openai", "openai", Some("chat-completions")),
    ("openai-responses", "openai", Some("responses")),
    ("anthropic", "anthropic", None),
    ("gemini", "gemini", None),
    ("qwen-oauth", "qwen-oauth", None),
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
            || *value == json!([])
            || (*value == json!({}) && *theirs == "mcpServers"))
        {
            let outcome = keys::set(settings, &[ours], &in_our_terms(ours, value), trust);
            problems.extend(outcome.err().map(|problem| format!("`{theirs}` {problem}")));
        }
    }
    if let Some(listed) = tree["tools"]["core"].as_array().filter(|listed| !listed.is_empty()) {
        let kept: Vec<Rule> = listed.iter().filter_map(|rule| Rule::parse(rule.as_str()?).ok()).collect();
        // Each by itself, so that leaving out `edit` does not take the whole group.
        let others = [READERS, EDITORS, &[SHELL, "web_fetch", "web_search", "save_memory", "cron_create"]]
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
        problems.extend(add_models(settings, tree));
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

/// Our keys for that kind of server. None for the usual kind, or if the chosen model has a table of its own.
pub fn connection_for(auth_type: &str, settings: &Settings) -> Value {
    let is_named = settings.models.named.iter().any(|(name, _)| Some(&**name) == settings.models.chosen());
    match AUTH_TYPES.iter().find(|known| known.0 == auth_type) {
        _ if is_named || auth_type == "openai" => Value::Null,
        Some((_, provider, protocol)) => json!({ "model": { "provider": provider, "protocol": protocol } }),
        None => json!({ "model": { "provider": auth_type } }),
    }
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
        store(settings, dotenvy::from_read_iter(text.trim_start_matches(BOM).as_bytes()).flatten());
    }
}

fn store(settings: &mut Settings, variables: impl Iterator<Item = (String, String)>) {
    let filled = variables.filter(|(_, value)| !value.trim().is_empty());
    settings.models.stored_variables.extend(filled.map(|(name, value)| (name, Secret::new(value.trim()))));
}

/// Each becomes a named model. Where two share an id, the selected kind's keeps it.
fn add_models(settings: &mut Settings, tree: &Value) -> Vec<String> {
    let auth = &tree["security"]["auth"];
    let selected = auth["selectedType"].as_str().unwrap_or("openai");
    let mut listed: Vec<(&str, &Value)> = (tree["modelProviders"].as_object().into_iter().flatten())
        .flat_map(|(kind, list)| list.as_array().into_iter().flatten().map(move |model| (&**kind, model)))
        .collect();
    listed.sort_by_key(|&(kind, _)| kind != selected);

    let chosen = settings.models.chosen().or((selected == "qwen-oauth").then_some("coder-model"));
    let is_plain = selected == "openai" && auth["baseUrl"].is_null() && auth["apiKey"].is_null();
    let unlisted = chosen.filter(|&id| !is_plain && !listed.iter().any(|(_, model)| model["id"] == id));
    let unlisted = unlisted.map(|id| json!({ "id": id, "baseUrl": auth["baseUrl"] }));
    if let Some(id) = unlisted.as_ref().and_then(|model| model["id"].as_str()) {
        settings.models.main.name = Some(id.to_owned());
    }

    let mut problems = Vec::new();
    for (kind, model) in listed.into_iter().chain(unlisted.iter().map(|model| (selected, model))) {
        let Some(id) = model["id"].as_str() else { continue };
        let qualified = format!("{kind}:{id}");
        let is_free = |name: &&str| settings.models.named.iter().all(|(known, _)| known != name);
        let Some(name) = [id, &qualified].into_iter().find(is_free) else { continue };
        if settings.models.fast.as_ref() == Some(&qualified) {
            settings.models.fast = Some(name.to_owned());
        }
        let protocol = tree["providerProtocol"][kind].as_str().unwrap_or(kind);
        let Some(table) = translate(settings, protocol, model) else {
            settings.models.entry(name).fault =
                Some(format!("emend cannot use Qwen Code's `{protocol}` models. Choose another model."));
            continue;
        };
        for (key, value) in table.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            let outcome = keys::set(settings, &["models", name, key], value, Trust::Trusted);
            problems.extend(outcome.err().map(|problem| format!("the model {id}: `{key}` {problem}")));
        }
        if Some(model) == unlisted.as_ref() {
            let key = expanded(settings, &auth["apiKey"]);
            let variable = auth["apiKey"].as_str().and_then(|key| key.strip_prefix('$'));
            settings
                .models
                .key_variables
                .extend(variable.map(|name| name.trim_matches(['{', '}']).to_owned()));
            settings.models.entry(name).connection.key = key.as_str().map(Secret::new);
        }
    }
    problems
}

fn translate(settings: &Settings, auth_type: &str, model: &Value) -> Option<Value> {
    let &(_, provider, protocol) = AUTH_TYPES.iter().find(|known| known.0 == auth_type)?;
    let tuning = &model["generationConfig"];
    let mut extra_body = tuning["samplingParams"].as_object().cloned().unwrap_or_default();
    extra_body.remove("max_tokens");
    extra_body.extend(tuning["extra_body"].as_object().cloned().unwrap_or_default());
    let reasoning = &tuning["reasoning"];
    let reasoning = [&reasoning["budget_tokens"], &reasoning["effort"], reasoning]
        .into_iter()
        .find(|value| !value.is_null() && !value.is_object());
    Some(json!({
        "name": model["id"],
        "provider": provider,
        "protocol": protocol.map(|usual| model["wireApi"].as_str().unwrap_or(usual)),
        "baseUrl": expanded(settings, &model["baseUrl"]),
        "envKey": model["envKey"],
        "headers": tuning["customHeaders"],
        "contextWindow": tuning["contextWindowSize"],
        "maxOutputTokens": tuning["samplingParams"]["max_tokens"],
        "maxRetries": tuning["maxRetries"],
        "timeout": tuning["timeout"].as_u64().filter(|&time| time > 0).map(|time| time.div_ceil(1_000)),
        "reasoning": reasoning,
        "extraBody": (provider == "openai" && !extra_body.is_empty()).then_some(extra_body),
    }))
}

/// With `$NAME` replaced by the variable.
fn expanded(settings: &Settings, value: &Value) -> Value {
    let expand = |text| shellexpand::env_with_context_no_errors(text, |name| settings.models.variable(name));
    value.as_str().filter(|text| !text.is_empty()).map(expand).into()
}
