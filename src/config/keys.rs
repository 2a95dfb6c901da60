//! This module defines the keys, which are the one schema that every source of settings shares.

use std::path::{Component, Path};
use std::time::Duration;

use serde_json::Value;

use super::agents::minutes;
use super::conversation::{limit, share};
use super::external::{add_servers, set_search};
use super::misspelt::complain;
use super::overreach::raises_a_limit;
use super::sandbox::add_paths;
use super::values::{Key, Outcome, count, flag, shaped, table, text, texts};
use super::{RuleKind, Settings, Trust, language_servers, models};
use crate::api::Mode;

/// The general keys. Besides these, `model` and each table under `models` take the keys that describe a model.
pub const KEYS: &[Key<Settings>] = &[
    Key::open("mode", set_mode),
    Key::guarded("model.replay", |settings, value| {
        text(value).map(|path| settings.models.replay = Some(path.into()))
    }),
    Key::open("model.maxTurns", |settings, value| {
        count(value).map(|turns| settings.max_turns = usize::try_from(turns).unwrap_or(usize::MAX))
    }),
    Key::open("model.maxWallTimeSeconds", |settings, value| {
        let time = value
            .as_f64()
            .filter(|&seconds| seconds > 0.0)
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        settings.max_time =
            if *value == -1 { None } else { Some(time.ok_or("must be a number of seconds, or -1")?) };
        Ok(())
    }),
    Key::open("model.maxToolCalls", |settings, value| {
        settings.max_calls = if *value == 0 { Some(0) } else { limit(value)? };
        Ok(())
    }),
    Key::open("effort", |settings, value| {
        models::reasoning(value).map(|effort| settings.models.effort = Some(effort))
    }),
    Key::guarded("systemPrompt", |settings, value| {
        text(value).map(|prompt| settings.system_prompt = Some(prompt + "\n"))
    }),
    Key::guarded("appendSystemPrompt", |settings, value| {
        text(value).map(|prompt| settings.appended_prompt = Some(prompt))
    }),
    Key::guarded("safeMode", |settings, value| flag(value).map(|on| settings.is_plain = on)),
    Key::open("commands.disabled", |settings, value| {
        texts(value).map(|names| settings.disabled_commands.extend(names))
    }),
    Key::guarded("agents.defined", |settings, value| {
        shaped(value).map(|agents| settings.agents.defined = agents)
    }),
    Key::guarded("conversation.store", |settings, value| {
        flag(value).map(|on| settings.conversation.is_stored = on)
    }),
    Key::open("conversation.maxTurns", |settings, value| {
        limit(value).map(|most| settings.conversation.max_turns = most)
    }),
    Key::open("conversation.maxTokens", |settings, value| {
        limit(value).map(|most| settings.conversation.max_tokens = most)
    }),
    Key::open("conversation.compressAt", |settings, value| {
        share(value).map(|at| settings.conversation.compress_at = at)
    }),
    Key::open("conversation.loopGuard", |settings, value| {
        flag(value).map(|on| settings.conversation.has_loop_guard = on)
    }),
    Key::open("conversation.checkContinuation", |settings, value| {
        flag(value).map(|on| settings.conversation.checks_continuation = on)
    }),
    Key::guarded("agents.maxDepth", |settings, value| {
        count(value).map(|most| settings.agents.max_depth = most)
    }),
    Key::guarded("agents.maxRunning", |settings, value| {
        count(value).map(|most| settings.agents.max_running = most)
    }),
    Key::open("agents.maxMinutes", |settings, value| minutes(value).map(|time| settings.agents.time = time)),
    Key::guarded("agents.workflowTokens", |settings, value| {
        limit(value).map(|most| settings.agents.workflow_tokens = most)
    }),
    Key::guarded("arena.models", |settings, value| {
        texts(value).map(|names| settings.agents.arena_models = names)
    }),
    Key::guarded("arena.check", |settings, value| {
        text(value).map(|line| settings.agents.arena_check = Some(line))
    }),
    Key::guarded("compactionModel", |settings, value| {
        text(value).map(|name| settings.conversation.summary_model = Some(name))
    }),
    // This key needs trust because a file of that name is read from the home folder too.
    Key::guarded("context.fileName", |settings, value| {
        let is_name =
            |name: &String| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let names = texts(value)?;
        if !names.iter().all(is_name) {
            return Err("must not lead out of a folder".to_owned());
        }
        settings.instruction_files.extend(names);
        Ok(())
    }),
    Key::guarded("memory.extract", |settings, value| flag(value).map(|on| settings.extracts_memories = on)),
    Key::guarded("mcpServers", add_servers),
    Key::guarded("languageServers", language_servers::add_servers),
    Key::guarded("detectLanguageServers", |settings, value| {
        flag(value).map(|on| settings.language_servers.detects = on)
    }),
    Key::guarded("mcp.allowed", |settings, value| {
        texts(value).map(|names| settings.external.allowed = Some(names))
    }),
    Key::open("mcp.excluded", |settings, value| {
        texts(value).map(|names| settings.external.excluded.extend(names))
    }),
    Key::guarded("tools.discoveryCommand", |settings, value| {
        text(value).map(|line| settings.external.discovery_command = Some(line))
    }),
    Key::guarded("tools.callCommand", |settings, value| {
        text(value).map(|line| settings.external.call_command = Some(line))
    }),
    Key::guarded("webSearch", set_search),
    // This key needs trust because the fast model is the classifier of `auto`.
    Key::guarded("fastModel", |settings, value| text(value).map(|name| settings.models.fast = Some(name))),
    Key::open("modelFallbacks", |settings, value| {
        texts(value).map(|names| settings.models.fallbacks = names)
    }),
    Key::guarded("proxy", |settings, value| models::set_proxy(&mut settings.models.proxy, value)),
    Key::guarded("completion.model", |settings, value| {
        text(value).map(|name| settings.prediction.completion_model = Some(name))
    }),
    Key::guarded("completion.format", |settings, value| settings.prediction.set_format(value)),
    Key::open("completion.disabledLanguages", |settings, value| {
        texts(value).map(|names| settings.prediction.disabled_languages.extend(names))
    }),
    Key::guarded("nextEdit.enabled", |settings, value| {
        flag(value).map(|on| settings.prediction.offers_next_edits = on)
    }),
    Key::guarded("nextEdit.model", |settings, value| {
        text(value).map(|name| settings.prediction.next_edit_model = Some(name))
    }),
    Key::open("approvals.dialogs", |settings, value| flag(value).map(|on| settings.dialogs = on)),
    Key::open("approvals.acpTimeoutSeconds", |settings, value| {
        count(value).map(|seconds| settings.acp_answer_time = Duration::from_secs(seconds))
    }),
    Key::open("diagnostics.waitMs", |settings, value| {
        let wait =
            value.as_u64().filter(|&wait| wait <= 60_000).ok_or("must be a whole number from 0 to 60000")?;
        settings.diagnostics_wait = Duration::from_millis(wait);
        Ok(())
    }),
    Key::guarded("secretVariables", |settings, value| {
        texts(value).map(|names| settings.models.key_variables.extend(names))
    }),
    Key::guarded("permissions.allow", |settings, value| {
        settings.permissions.add_rules(RuleKind::Allow, value)
    }),
    Key::open("permissions.ask", |settings, value| settings.permissions.add_rules(RuleKind::Ask, value)),
    Key::open("permissions.deny", |settings, value| settings.permissions.add_rules(RuleKind::Deny, value)),
    Key::guarded("permissions.autoMode", |settings, value| {
        table(value).map(|guidance| settings.permissions.guidance = guidance)
    }),
    Key::guarded("hooks", |settings, value| settings.hooks.add(value, &mut settings.permissions.is_in_doubt)),
    Key::guarded("disableAllHooks", |settings, value| flag(value).map(|on| settings.hooks.is_disabled = on)),
    Key::guarded("stopHookBlockingCap", |settings, value| {
        count(value).map(|cap| settings.hooks.stop_cap = cap)
    }),
    Key::guarded("sandbox.kind", |settings, value| settings.sandbox.set_kind(value)),
    Key::guarded("sandbox.image", |settings, value| {
        text(value).map(|image| settings.sandbox.image = Some(image))
    }),
    Key::guarded("sandbox.network", |settings, value| {
        flag(value).map(|on| settings.sandbox.has_network = on)
    }),
    Key::guarded("sandbox.readOnly", |settings, value| {
        flag(value).map(|on| settings.sandbox.is_project_read_only = on)
    }),
    Key::guarded("sandbox.writable", |settings, value| add_paths(&mut settings.sandbox.writable, value)),
    Key::guarded("sandbox.hidden", |settings, value| add_paths(&mut settings.sandbox.hidden, value)),
    Key::guarded("commands.runOnUnsavedText", |settings, value| {
        flag(value).map(|on| settings.runs_on_unsaved_text = on)
    }),
];

/// Each pair is a table's name and the main key that this name alone stands for.
const SHORTHANDS: &[(&str, &str)] = &[("model", "model.name"), ("sandbox", "sandbox.kind")];
/// The keys that forbid things. If one may have been missed, everything asks.
pub const SAFEGUARDS: &[&str] = &["deny", "ask", "exclude", "hooks", "sandbox"];

/// Whether `path` leads to a table that holds keys, as `model` does.
pub fn is_table(path: &[&str]) -> bool {
    let name = with_usual_case(path.join("."));
    matches!(path, [] | ["models"] | ["models", _])
        || KEYS.iter().any(|key| key.name.strip_prefix(&name).is_some_and(|rest| rest.starts_with('.')))
}

/// Corrects the letter case of a safeguard's key. `Deny` plainly means `deny`, and to skip it would forbid nothing.
fn with_usual_case(name: String) -> String {
    let safeguards = ["permissions", "permissions.ask", "permissions.deny"];
    safeguards.into_iter().find(|known| known.eq_ignore_ascii_case(&name)).map_or(name, str::to_owned)
}

/// Whether an unknown key may have been meant to forbid something.
pub fn may_forbid(name: &str) -> bool {
    let resembles_safeguard = |part: &str| {
        let part = part.to_lowercase();
        SAFEGUARDS.iter().any(|word| strsim::damerau_levenshtein(word, &part) <= 1)
            || ["deni", "deny", "disallow", "exclude", "block", "forbid"]
                .iter()
                .any(|start| part.starts_with(start))
    };
    name.split('.').any(resembles_safeguard) || strsim::damerau_levenshtein(name, "permissions") <= 2
}

/// Sets one key. A model's name may hold dots, so the path to the key comes in parts.
pub fn set(settings: &mut Settings, path: &[&str], value: &Value, trust: Trust) -> Outcome {
    let name = with_usual_case(path.join("."));
    let name = SHORTHANDS.iter().find(|short| short.0 == name).map_or(name, |short| short.1.to_owned());
    let general = KEYS.iter().find(|key| key.name == name);
    let of_model = models::KEYS.iter().find(|key| name.strip_prefix("model.") == Some(key.name));
    let raises_mode = name == "mode"
        && text(value).is_ok_and(|mode| mode.parse().is_ok_and(|mode: Mode| mode > settings.mode));
    let needs_trust =
        general.is_some_and(|key| key.needs_trust) || of_model.is_some_and(|key| key.needs_trust);
    if trust == Trust::Untrusted && (needs_trust || raises_mode || path[0] == "models") {
        settings.withheld.add(&name, value);
        return Ok(());
    }
    if trust == Trust::Untrusted && (general.is_some() || of_model.is_some()) {
        let mut changed = settings.clone();
        if set(&mut changed, path, value, Trust::Trusted).is_ok() && raises_a_limit(settings, &changed) {
            settings.withheld.add_overreach(&name, value);
            return Ok(());
        }
    }
    match (general, of_model, path) {
        (Some(key), ..) => (key.set)(settings, value),
        (_, Some(key), _) => (key.set)(&mut settings.models.main, value),
        (.., ["models"]) => Err("must hold a table for each model, such as [models.local]".to_owned()),
        (.., ["models", _]) => Err("must be a table that describes a model".to_owned()),
        (.., ["models", model, leaf]) => {
            match (models::KEYS.iter().find(|key| key.name == *leaf), settings.models.entry(model)) {
                (Some(key), entry) => (key.set)(entry, value),
                (None, _) if leaf.starts_with(|first: char| first.is_ascii_digit()) => {
                    Err("is not a setting; put a name that has a dot in quotes".to_owned())
                }
                (None, entry) => {
                    Err(complain(&name, &format!("models.{model}."), &mut entry.connection.is_in_doubt))
                }
            }
        }
        _ => {
            settings.permissions.is_in_doubt |= may_forbid(&name);
            let mut is_address = false;
            let complaint = complain(&name, "model.", &mut is_address);
            settings.models.main.connection.is_in_doubt |= is_address && trust == Trust::Trusted;
            Err(complaint)
        }
    }
}

fn set_mode(settings: &mut Settings, value: &Value) -> Outcome {
    // A mode that we cannot read must not leave a more permissive one in force.
    settings.mode = settings.mode.min(Mode::Default);
    settings.mode = text(value)?.parse().map_err(|error| format!("is ignored: {error}"))?;
    Ok(())
}
