//! A hook that is a shell command. The event goes to its input, and never into the command line.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Reply, Setup};
use crate::api::text::one_line;
use crate::edits::lines::without_bom;
use crate::sys::process;

const EXIT_BLOCK: i32 = 2;
/// These variables all name the project's folder, because hooks written for other agents use those agents' names.
const PROJECT_VARIABLES: &[&str] =
    &["EMEND_PROJECT_DIR", "QWEN_PROJECT_DIR", "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"];

pub async fn run(
    setup: &Setup,
    line: &str,
    shell: Option<&str>,
    variables: &BTreeMap<String, String>,
    input: &Value,
) -> Result<Reply, String> {
    let cannot_start = |error| format!("could not start: {error}");
    let shell = if shell == Some("powershell") { "pwsh" } else { "bash" };
    let mut command = process::trusted_command(shell).await.map_err(cannot_start)?;
    command.args(["-c", line]).current_dir(&setup.project).envs(variables);
    command.envs(PROJECT_VARIABLES.iter().map(|name| (name, &setup.project)));
    let ran = process::capture(command, format!("{input}\n").as_bytes(), &setup.secret_variables).await;
    let ran = ran.map_err(cannot_start)?;
    let output = without_bom(&ran.stdout).trim();
    // A stray line of logging before the answer must not lose a denial.
    let last_line = || {
        serde_json::from_str(output.lines().last()?)
            .ok()
            .filter(|json: &Value| json.get("decision").or(json.get("hookSpecificOutput")).is_some())
    };
    match (ran.status.code(), serde_json::from_str(output).or_else(|error| last_line().ok_or(error))) {
        (Some(EXIT_BLOCK), _) => Ok(Reply::Block(ran.stderr)),
        (Some(0), Ok(json @ Value::Object(_))) => Ok(Reply::Json(json)),
        (Some(0), Err(error)) if output.starts_with('{') => Err(format!("printed broken JSON: {error}")),
        (Some(0), _) if output.is_empty() => Ok(Reply::Silence),
        (Some(0), _) => Ok(Reply::Text(output.to_owned())),
        _ => Err(format!("failed ({}): {}", ran.status, one_line(&ran.stderr, 200))),
    }
}
