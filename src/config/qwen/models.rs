//! This module turns Qwen Code's model providers into named models of ours.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::config::{Settings, Trust, keys};
use crate::sys::Secret;

/// Each entry is Qwen Code's name for a kind of server, with our provider and protocol.
const AUTH_TYPES: &[(&str, &str, Option<&str>)] = &[
    ("openai", "openai", Some("chat-completions")),
    ("openai-responses", "openai", Some("responses")),
    ("anthropic", "anthropic", None),
    ("gemini", "gemini", None),
    ("qwen-oauth", "qwen-oauth", None),
];

/// Returns our keys for the kind of server that `auth_type` names.
/// The result is null for the usual kind, or if the chosen model has a table of its own.
pub fn connection_for(auth_type: &str, settings: &Settings) -> Value {
    let is_named = settings.models.named.iter().any(|(name, _)| Some(&**name) == settings.models.chosen());
    match AUTH_TYPES.iter().find(|known| known.0 == auth_type) {
        _ if is_named || auth_type == "openai" => Value::Null,
        Some((_, provider, protocol)) => json!({ "model": { "provider": provider, "protocol": protocol } }),
        None => json!({ "model": { "provider": auth_type } }),
    }
}

/// Adds each of Qwen Code's models as a named model, and returns the problems.
/// Where two share an id, the one of the selected kind keeps it.
pub(super) fn add_models(settings: &mut Settings, tree: &Value) -> Vec<String> {
    let auth = &tree["security"]["auth"];
    let selected = auth["selectedType"].as_str().unwrap_or("openai");
    let mut listed: Vec<(&str, &Value)> = (tree["modelProviders"].as_object().into_iter().flatten())
        .flat_map(|(kind, list)| list.as_array().into_iter().flatten().map(move |model| (&**kind, model)))
        .collect();
    listed.sort_by_key(|&(kind, _)| kind != selected);

    let chosen = settings.models.chosen().or((selected == "qwen-oauth").then_some("coder-model"));
    let is_described = settings.models.named.iter().any(|(name, _)| Some(&**name) == chosen);
    let is_plain =
        (selected == "openai" || is_described) && auth["baseUrl"].is_null() && auth["apiKey"].is_null();
    let unlisted = chosen.filter(|&id| !is_plain && !listed.iter().any(|(_, model)| model["id"] == id));
    let unlisted = unlisted.map(|id| json!({ "id": id, "baseUrl": auth["baseUrl"] }));
    if let Some(id) = unlisted.as_ref().and_then(|model| model["id"].as_str()) {
        settings.models.main.name = Some(id.to_owned());
    }

    let mut problems = Vec::new();
    let mut taken = HashSet::new();
    for (kind, model) in listed.into_iter().chain(unlisted.iter().map(|model| (selected, model))) {
        let Some(id) = model["id"].as_str() else { continue };
        let qualified = format!("{kind}:{id}");
        let Some(name) = [id, &qualified].into_iter().find(|&name| taken.insert(name.to_owned())) else {
            continue;
        };
        // Nothing is kept of an earlier file's model of that name, least of all its key.
        *settings.models.entry(name) = Default::default();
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
            if let Err(problem) = keys::set(settings, &["models", name, key], value, Trust::Trusted) {
                problems.push(format!("the model {id}: `{key}` {problem}"));
            }
        }
        if Some(model) == unlisted.as_ref() {
            let key = expanded(settings, &auth["apiKey"]);
            if let Some(variable) = auth["apiKey"].as_str().and_then(|key| key.strip_prefix('$')) {
                settings.models.key_variables.push(variable.trim_matches(['{', '}']).to_owned());
            }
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

/// Returns the text with each `$NAME` replaced by the variable's value.
fn expanded(settings: &Settings, value: &Value) -> Value {
    let expand = |text| shellexpand::env_with_context_no_errors(text, |name| settings.models.variable(name));
    value.as_str().filter(|text| !text.is_empty()).map(expand).into()
}
