//! This module reads settings from environment variables.

use super::models::{DIALECTS, Dialect, OPENAI};
use super::{Settings, Trust, keys, variable};

const OWN_VARIABLES: &[(&str, &str)] = &[
    ("EMEND_MODE", "mode"),
    ("EMEND_REPLAY", "model.replay"),
    ("EMEND_DETECT_LANGUAGE_SERVERS", "detectLanguageServers"),
];

/// What the sources other than the environment say of the model.
pub struct Elsewhere {
    /// The provider that those sources choose.
    /// Only its variables count, so that one provider's key never goes to an address that was set for another.
    pub provider: Option<&'static Dialect>,
    pub is_named_in_file: bool,
    /// Whether a model is named in a file, a flag or the editor's options.
    pub is_named: bool,
}

pub fn apply(settings: &mut Settings, elsewhere: &Elsewhere) {
    // Qwen Code's files only fill a gap. An address in them is found when the model is resolved.
    let is_gap = !elsewhere.is_named && provider_naming(variable).is_none();
    let model_name =
        |settings: &Settings, name| if is_gap { settings.models.variable(name) } else { variable(name) };
    let provider = elsewhere.provider.or_else(|| {
        // `ANTHROPIC_MODEL` and the like are often set for other programs, so they only fill a gap too.
        let is_open = !elsewhere.is_named_in_file && !settings.models.main.connection.has_address();
        let found = provider_naming(variable).or_else(|| {
            let has_address = OPENAI.variables.iter().any(|names| variable(names.base_url).is_some());
            provider_naming(|name| model_name(settings, name)).filter(|_| !has_address)
        });
        let found = found.filter(|&found| is_open && *found != OPENAI)?;
        settings.models.main.connection.provider = Some(found);
        Some(found)
    });
    let variables = provider.unwrap_or(&OPENAI).variables.iter();
    let of_provider =
        variables.flat_map(|names| [(names.base_url, "model.baseUrl"), (names.model, "model.name")]);
    for (name, key) in of_provider.chain(OWN_VARIABLES.iter().copied()) {
        let value = if key == "model.name" { model_name(settings, name) } else { variable(name) };
        let Some(value) = value else { continue };
        settings.sources.push(name.to_owned());
        let connection = &mut settings.models.main.connection;
        let is_elsewhere = match &connection.base_url {
            Some(url) => url.as_str().trim_end_matches('/') != value.trim_end_matches('/'),
            None => connection.provider.is_some(),
        };
        if key == "model.baseUrl" && is_elsewhere {
            connection.forget_credentials();
        }
        let value = value.parse::<bool>().map_or_else(|_| value.into(), Into::into);
        if let Err(problem) = keys::set(settings, &[key], &value, Trust::Trusted) {
            settings.problems.push(format!("{name} {problem}"));
        }
    }
}

/// Returns the first provider whose variable for a model's name is set.
fn provider_naming(variable: impl Fn(&'static str) -> Option<String>) -> Option<&'static Dialect> {
    DIALECTS.iter().find(|dialect| dialect.variables.iter().any(|names| variable(names.model).is_some()))
}
