//! These settings keep git from running a repository's programs. They are passed in the environment,
//! so that they also bind the git processes that git starts in submodules.

use super::config::{Program, Trigger};
use crate::sys::environment;

/// These settings are always given, since all that a read-only command loses by them is speed or detail.
const ALWAYS: &[(&str, &str)] = &[
    // A clone can carry ordinary files that are laid out as a bare repository.
    ("safe.bareRepository", "explicit"),
    ("core.fsmonitor", "false"),
    // Even `git diff` may write the index, which runs the `post-index-change` hook.
    ("core.hooksPath", "/dev/null"),
    // A format such as `%G?` checks signatures.
    ("gpg.program", "gpg"),
    ("gpg.x509.program", "gpgsm"),
    ("gpg.ssh.program", "ssh-keygen"),
    // Other values of these two would run git in a submodule that the index may not list.
    ("diff.submodule", "short"),
    ("status.submoduleSummary", "false"),
    // With this on, git refuses to record a file whose line endings it would convert.
    ("core.safecrlf", "false"),
    // The value `remerge` would run merge drivers.
    ("log.diffMerges", "separate"),
];

/// Returns the variables with which git runs none of `programs`, no hook and no file monitor.
pub fn safe_variables<'a>(programs: impl IntoIterator<Item = &'a Program>) -> Vec<(&'static str, String)> {
    let mut parameters = Vec::from_iter(environment::get("GIT_CONFIG_PARAMETERS"));
    parameters.extend(ALWAYS.iter().map(|(key, value)| parameter(key, value)));
    for program in programs {
        if let Some(filter) = program.filter_name() {
            for (leaf, value) in [("clean", ""), ("smudge", ""), ("process", ""), ("required", "false")] {
                parameters.push(parameter(&format!("filter.{filter}.{leaf}"), value));
            }
            continue;
        }
        let harmless_value = match program.trigger {
            Trigger::Diff if program.key.ends_with(".textconv") => "cat",
            Trigger::Diff => "true",
            Trigger::WorkTree | Trigger::Download => "",
        };
        parameters.push(parameter(&program.key, harmless_value));
    }
    vec![
        ("GIT_CONFIG_PARAMETERS", parameters.join(" ")),
        ("GIT_OPTIONAL_LOCKS", "0".to_owned()),
        // A partial clone fetches what it lacks, from wherever and by whatever its configuration says.
        ("GIT_NO_LAZY_FETCH", "1".to_owned()),
        ("GIT_ALLOW_PROTOCOL", "none".to_owned()),
    ]
}

/// Spells one setting as git passes its own `-c` flags on. Unlike `GIT_CONFIG_COUNT`, old versions read this.
fn parameter(key: &str, value: &str) -> String {
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    if key.contains('=') {
        // Git before 2.31 refuses this form, which is the safe way to fail.
        format!("{}={}", quoted(key), quoted(value))
    } else {
        quoted(&format!("{key}={value}"))
    }
}
