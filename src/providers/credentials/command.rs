//! A key that a command prints, such as `pass show openai`.

use std::time::Duration;

use tokio::process::Command;
use tokio::time::timeout;

use super::secrets_of;
use crate::config::{Model, home_folder};
use crate::providers::errors::ProviderError;
use crate::sys::Secret;
use crate::sys::process::{self, Captured};

/// The command gets this long, which is enough for the user to type a passphrase.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(120);

/// Runs the command in a shell, and returns the first line of its output as the key.
pub async fn run(line: &str, model: &Model) -> Result<Secret, ProviderError> {
    let failed = |cause: String| {
        ProviderError::Setup(format!(
            "{}.keyCommand gave no key: {cause}. Try it in a terminal.",
            model.table
        ))
    };
    let mut command = Command::new(crate::sys::platform::SHELL);
    // The command does not run in the project, whose files must not decide what a relative path runs.
    command.args(["-c", "--", line]).current_dir(home_folder().unwrap_or_else(|| "/".into()));
    let ran = timeout(COMMAND_TIMEOUT, process::capture(command, &[], &model.secret_variables)).await;
    let ran = ran.map_err(|_| failed(format!("it ran for {} s", COMMAND_TIMEOUT.as_secs())))?;
    let Captured { status, stdout, stderr } = ran.map_err(|error| failed(error.to_string()))?;
    let key = stdout.lines().next().unwrap_or_default().trim();
    if status.success() && !key.is_empty() {
        return Ok(Secret::new(key));
    }
    let secrets = secrets_of(model);
    secrets.add(key);
    let ending = if status.success() { "it printed nothing".to_owned() } else { status.to_string() };
    let errors = secrets.scrub_line(&stderr);
    Err(failed(if errors.is_empty() { ending } else { format!("{ending}: {errors}") }))
}
