//! The one schema that every source of settings shares.

use serde_json::Value;

use super::{Settings, Trust};
use crate::protocol::Mode;

struct Key {
    name: &'static str,
    /// Whether the key decides where the user's code or API key is sent.
    needs_trust: bool,
    set: fn(&mut Settings, &Value) -> Result<(), String>,
}

const KEYS: &[Key] = &[
    Key { name: "mode", needs_trust: false, set: set_mode },
    Key {
        name: "model.name",
        needs_trust: false,
        set: |settings, value| text(value).map(|name| settings.model.name = Some(name)),
    },
    Key { name: "model.baseUrl", needs_trust: true, set: set_base_url },
    Key { name: "model.envKey", needs_trust: true, set: set_key_variable },
    Key {
        name: "model.replay",
        needs_trust: true,
        set: |settings, value| text(value).map(|path| settings.model.replay = Some(path.into())),
    },
    Key { name: "model.maxTurns", needs_trust: false, set: set_max_turns },
    Key {
        name: "approvals.dialogs",
        needs_trust: false,
        set: |settings, value| {
            value.as_bool().map(|on| settings.dialogs = on).ok_or_else(|| "must be true or false".to_owned())
        },
    },
];

/// Qwen Code's names for the keys that we read from its files.
pub const QWEN_KEYS: &[(&str, &str)] =
    &[("tools.approvalMode", "mode"), ("model.name", "model.name"), ("model", "model.name")];

/// Whether `name` is a table that holds keys, as `model` does.
pub fn is_table(name: &str) -> bool {
    KEYS.iter().any(|key| key.name.strip_prefix(name).is_some_and(|rest| rest.starts_with('.')))
}

/// Sets one key. An error completes a sentence that starts with the key's name.
pub fn set(settings: &mut Settings, name: &str, value: &Value, trust: Trust) -> Result<(), String> {
    let name = if name == "model" { "model.name" } else { name };
    let Some(key) = KEYS.iter().find(|key| key.name == name) else {
        let nearest = nearest(name);
        if nearest == "model.baseUrl" && trust == Trust::Trusted {
            settings.model.forget_default_url();
        }
        return Err(format!("is not a setting; the nearest is `{nearest}`"));
    };
    let mode_before = settings.mode;
    if trust == Trust::Untrusted && key.needs_trust {
        return Err("is ignored in a project's file; put it in your own config.toml".to_owned());
    }
    (key.set)(settings, value)?;
    if trust == Trust::Untrusted && settings.mode > mode_before {
        settings.mode = mode_before;
        return Err("cannot be raised by a project's file; set it in your own config.toml".to_owned());
    }
    Ok(())
}

fn nearest(name: &str) -> &'static str {
    let name = name.to_lowercase();
    let leaf = |name: &str| name.rsplit('.').next().unwrap_or_default().to_owned();
    let distance = |key: &&str| {
        let key = key.to_lowercase();
        let table = key.split('.').next().unwrap_or_default();
        // A key may be misspelt, in the wrong table, or a misspelt table.
        let tries =
            [(name.clone(), key.clone()), (leaf(&name), leaf(&key)), (name.clone(), table.to_owned())];
        let best =
            tries.iter().map(|(a, b)| strsim::normalized_damerau_levenshtein(a, b)).fold(0.0, f64::max);
        ((1.0 - best) * 1000.0) as u32
    };
    KEYS.iter().map(|key| key.name).min_by_key(distance).unwrap_or_default()
}

fn text(value: &Value) -> Result<String, String> {
    let text = value.as_str().map(str::trim).filter(|text| !text.is_empty());
    text.map(str::to_owned).ok_or_else(|| "must be text, and not empty".to_owned())
}

fn set_mode(settings: &mut Settings, value: &Value) -> Result<(), String> {
    // A mode that we cannot read must not leave a bolder one in force.
    settings.mode = Mode::Default;
    settings.mode = text(value)?.parse().map_err(|error| format!("is ignored: {error}"))?;
    Ok(())
}

fn set_base_url(settings: &mut Settings, value: &Value) -> Result<(), String> {
    // Code meant for one server must not go to another because of a typing error.
    settings.model.base_url = None;
    let url = text(value)?;
    if !reqwest::Url::parse(&url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
        return Err("must be an address that starts with http:// or https://".to_owned());
    }
    settings.model.base_url = Some(url);
    Ok(())
}

fn set_key_variable(settings: &mut Settings, value: &Value) -> Result<(), String> {
    let name = text(value)?;
    if !name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_') {
        return Err("must be the name of an environment variable, not the key itself".to_owned());
    }
    settings.model.key_variable = name;
    Ok(())
}

fn set_max_turns(settings: &mut Settings, value: &Value) -> Result<(), String> {
    let turns = value.as_u64().and_then(|turns| usize::try_from(turns).ok()).filter(|&turns| turns > 0);
    settings.max_turns = turns.ok_or("must be a whole number above 0")?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn the_nearest_key_is_the_one_that_was_meant() {
        for (typed, meant) in [
            ("mdoe", "mode"),
            ("Mode", "mode"),
            ("model.mode", "mode"),
            ("model.base_url", "model.baseUrl"),
            ("baseUrl", "model.baseUrl"),
            ("dialogs", "approvals.dialogs"),
            ("aprovals", "approvals.dialogs"),
        ] {
            assert_eq!(nearest(typed), meant, "{typed}");
        }
    }
}
