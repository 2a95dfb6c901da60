//! The one schema that every source of settings shares.

use serde_json::Value;

use super::values::{Key, Outcome, count, text, texts};
use super::{Settings, Trust, models};
use crate::protocol::Mode;

pub const NOT_FOR_PROJECTS: &str = "is ignored in a project's file; put it in your own config.toml";

/// Besides these, `model` and each table under `models` take the keys that describe a model.
const KEYS: &[Key<Settings>] = &[
    Key::open("mode", set_mode),
    Key::guarded("model.replay", |settings, value| {
        text(value).map(|path| settings.models.replay = Some(path.into()))
    }),
    Key::open("model.maxTurns", |settings, value| {
        count(value).map(|turns| settings.max_turns = usize::try_from(turns).unwrap_or(usize::MAX))
    }),
    Key::open("fastModel", |settings, value| text(value).map(|name| settings.models.fast = Some(name))),
    Key::open("modelFallbacks", |settings, value| {
        texts(value).map(|names| settings.models.fallbacks = names)
    }),
    Key::guarded("proxy", |settings, value| models::set_proxy(&mut settings.models.proxy, value)),
    Key::open("approvals.dialogs", |settings, value| {
        value.as_bool().map(|on| settings.dialogs = on).ok_or_else(|| "must be true or false".to_owned())
    }),
];

/// Whether `path` leads to a table that holds keys, as `model` does.
pub fn is_table(path: &[&str]) -> bool {
    let name = path.join(".");
    matches!(path, [] | ["models"] | ["models", _])
        || KEYS.iter().any(|key| key.name.strip_prefix(&name).is_some_and(|rest| rest.starts_with('.')))
}

/// Sets one key. A model's name may hold dots, so the path to the key comes in parts.
pub fn set(settings: &mut Settings, path: &[&str], value: &Value, trust: Trust) -> Outcome {
    let name = if path == ["model"] { "model.name".to_owned() } else { path.join(".") };
    if let Some(key) = KEYS.iter().find(|key| key.name == name) {
        return set_general(settings, key, value, trust);
    }
    let (entry, table, leaf) = match path {
        ["models", ..] if trust == Trust::Untrusted => return Err(NOT_FOR_PROJECTS.to_owned()),
        ["models"] => return Err("must hold a table for each model, such as [models.local]".to_owned()),
        ["models", _] => return Err("must be a table that describes a model".to_owned()),
        ["models", model, leaf] => (settings.models.entry(model), format!("models.{model}."), Some(*leaf)),
        _ => (&mut settings.models.main, "model.".to_owned(), name.strip_prefix("model.")),
    };
    let Some(key) = models::KEYS.iter().find(|key| Some(key.name) == leaf) else {
        if name.to_lowercase().replace(['_', '-'], "").ends_with("apikey") {
            return Err(
                "is not a setting; name the key's variable in `envKey`, or use `keyCommand`".to_owned()
            );
        }
        let nearest = nearest(&name, &table);
        if trust == Trust::Trusted && (nearest.ends_with(".baseUrl") || nearest.ends_with(".provider")) {
            entry.connection.is_in_doubt = true;
        }
        return Err(format!("is not a setting; the nearest is `{nearest}`"));
    };
    if trust == Trust::Untrusted && key.needs_trust {
        return Err(NOT_FOR_PROJECTS.to_owned());
    }
    (key.set)(entry, value)
}

fn set_general(settings: &mut Settings, key: &Key<Settings>, value: &Value, trust: Trust) -> Outcome {
    let mode_before = settings.mode;
    if trust == Trust::Untrusted && key.needs_trust {
        return Err(NOT_FOR_PROJECTS.to_owned());
    }
    let outcome = (key.set)(settings, value);
    if trust == Trust::Untrusted && settings.mode > mode_before {
        settings.mode = mode_before;
        return Err("cannot be raised by a project's file; set it in your own config.toml".to_owned());
    }
    outcome
}

/// `table` starts the names of the keys that describe a model.
fn nearest(name: &str, table: &str) -> String {
    let name = name.to_lowercase();
    let leaf = |name: &str| name.rsplit('.').next().unwrap_or_default().to_owned();
    let is_in_table = name.starts_with(&table.to_lowercase());
    let distance = |key: &String| {
        let key = key.to_lowercase();
        let first = key.split('.').next().unwrap_or_default();
        // A key may be misspelt, in the wrong table, or a misspelt table.
        let tries =
            [(leaf(&name), leaf(&key)), (name.clone(), first.to_owned()), (name.clone(), key.clone())];
        let likeness = |(a, b): &(String, String)| {
            let is_part = a.len() >= 3 && b.ends_with(a.as_str());
            strsim::normalized_damerau_levenshtein(a, b).max(if is_part { 0.7 } else { 0.0 })
        };
        let best = tries.iter().take(if is_in_table { 1 } else { 3 }).map(likeness).fold(0.0, f64::max);
        ((1.0 - best) * 1000.0) as u32
    };
    let general = KEYS.iter().map(|key| key.name).chain(["models"]).filter(|_| table == "model.");
    let of_model = models::KEYS.iter().map(|key| format!("{table}{}", key.name));
    of_model.chain(general.map(str::to_owned)).min_by_key(distance).unwrap_or_default()
}

fn set_mode(settings: &mut Settings, value: &Value) -> Outcome {
    // A mode that we cannot read must not leave a bolder one in force.
    settings.mode = Mode::Default;
    settings.mode = text(value)?.parse().map_err(|error| format!("is ignored: {error}"))?;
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
            assert_eq!(nearest(typed, "model."), meant, "{typed}");
        }
        assert_eq!(nearest("models.a.url", "models.a."), "models.a.baseUrl");
    }
}
