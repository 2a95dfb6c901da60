//! Settings from environment variables.

use super::models::{DIALECTS, Dialect, OPENAI};
use super::{Settings, Trust, keys, variable};

const OWN_VARIABLES: &[(&str, &str)] = &[("EMEND_MODE", "mode"), ("EMEND_REPLAY", "model.replay")];

/// `provider` is the one that the other sources name. Only its variables count, so that one
/// provider's key never goes to an address that was set for another.
pub fn apply(settings: &mut Settings, provider: Option<&'static Dialect>) {
    let provider = provider.or_else(|| {
        let found = provider_with_a_model(settings).filter(|&found| *found != OPENAI)?;
        Some(*settings.models.main.connection.provider.insert(found))
    });
    let variables = provider.unwrap_or(&OPENAI).variables.iter();
    let of_provider =
        variables.flat_map(|names| [(names.base_url, "model.baseUrl"), (names.model, "model.name")]);
    for (name, key) in of_provider.chain(OWN_VARIABLES.iter().copied()) {
        // Qwen Code's files only fill a gap. An address in them is found when the model is resolved.
        let is_gap = key == "model.name" && settings.models.chosen().is_none();
        let Some(value) = (if is_gap { settings.models.variable(name) } else { variable(name) }) else {
            continue;
        };
        settings.sources.push(name.to_owned());
        let connection = &mut settings.models.main.connection;
        let is_elsewhere = connection.base_url.as_ref().map_or(connection.provider.is_some(), |url| {
            url.as_str().trim_end_matches('/') != value.trim_end_matches('/')
        });
        if key == "model.baseUrl" && is_elsewhere {
            connection.forget_credentials();
        }
        if let Err(problem) = keys::set(settings, &[key], &value.into(), Trust::Trusted) {
            settings.problems.push(format!("{name} {problem}"));
        }
    }
}

/// `ANTHROPIC_MODEL` and the like are often set for other programs, so they only fill a gap.
fn provider_with_a_model(settings: &Settings) -> Option<&'static Dialect> {
    let is_open = settings.models.chosen().is_none() && !settings.models.main.connection.has_address();
    let has_model = |dialect: &&Dialect| {
        dialect.variables.iter().any(|names| settings.models.variable(names.model).is_some())
    };
    DIALECTS.iter().find(has_model).filter(|_| is_open)
}
