//! This module takes in the variables that Qwen Code's users keep in `.env` files and in its settings.

use super::env_file;
use crate::api::text::counted;
use crate::config::{DIALECTS, Settings, Trust};
use crate::sys::Secret;

const MAX_REPORTED_LINES: usize = 5;

/// Applies the user's own `.env` file, which has this name and text.
pub fn apply_users_file(settings: &mut Settings, name: &str, text: &str) {
    let file = env_file::parse(text);
    report_unread(settings, name, &file.unread_lines);
    store(settings, file.variables.into_iter());
    settings.models.from_env_file = settings.models.stored_variables.keys().cloned().collect();
}

fn report_unread(settings: &mut Settings, name: &str, lines: &[usize]) {
    let (named, rest) = lines.split_at(lines.len().min(MAX_REPORTED_LINES));
    for line in named {
        settings.problems.push(format!("{name}:{line} is ignored, as it is not of the form NAME=value"));
    }
    if !rest.is_empty() {
        settings.problems.push(format!("{name} has {} like that", counted(rest.len(), "more line")));
    }
}

/// Returns the variables in a project's `.env` file that name a model, its server or its key.
pub fn model_variables_in(settings: &Settings, text: &str) -> Vec<(String, String)> {
    let keys = settings.models.secret_variables();
    let of_providers = DIALECTS.iter().flat_map(|dialect| &dialect.variables);
    let others: Vec<&str> = of_providers.flat_map(|names| [names.model, names.base_url]).collect();
    let mut variables = env_file::parse(text).variables;
    variables.retain(|(name, value)| !value.is_empty() && (keys.contains(name) || others.contains(&&**name)));
    variables
}

/// Applies those variables of a project's `.env` file. The others are meant for the project's own programs.
pub fn apply_projects_file(settings: &mut Settings, text: &str, trust: Trust) {
    let keys = settings.models.secret_variables();
    // A line that emend cannot read may be right for the project's own programs, unless it is about a key.
    let lines: Vec<&str> = text.lines().collect();
    let mut unread = env_file::parse(text).unread_lines;
    unread.retain(|number| keys.iter().any(|key| lines[number - 1].contains(key)));
    report_unread(settings, ".env", &unread);
    for (name, value) in model_variables_in(settings, text) {
        if trust == Trust::Trusted {
            settings.models.projects_variables.insert(name.clone(), Secret::new(value.trim()));
            settings.models.stored_variables.insert(name, Secret::new(value.trim()));
        } else {
            // What is withheld is shown to the user, and a new key needs no new trust.
            let shown = if keys.contains(&name) { "[key]" } else { &value };
            settings.withheld.add_overreach(&name, &shown.into());
        }
    }
}

pub(super) fn store(settings: &mut Settings, variables: impl Iterator<Item = (String, String)>) {
    let models = &mut settings.models;
    let filled =
        variables.filter(|(name, value)| !value.trim().is_empty() && !models.from_env_file.contains(name));
    models.stored_variables.extend(filled.map(|(name, value)| (name, Secret::new(value.trim()))));
}
