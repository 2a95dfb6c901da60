//! Tools from a pair of commands: one prints their declarations, and the other is given a tool's name,
//! with its arguments as JSON on stdin.

use std::sync::Arc;

use serde_json::{Value, json};

use super::ServerEnvironment;
use super::link::Link;
use super::names::plain;
use super::offer::Offer;
use crate::api::tool_names;
use crate::config::{Rule, ToolServer, Transport};
use crate::edits::lines::without_bom;
use crate::sys::process::{self, Captured};

/// Runs the discovery command, and returns its tools along with the names that cannot be used.
pub async fn discover(
    line: &str,
    server: &Arc<ToolServer>,
    server_environment: &ServerEnvironment,
) -> Result<(Offer, Vec<String>), String> {
    let ran = run(line, None, "", server_environment).await?;
    if !ran.status.success() {
        return Err(format!("failed ({}): {}", ran.status, ran.stderr));
    }
    let listed: Vec<Value> = serde_json::from_str(without_bom(&ran.stdout))
        .map_err(|error| format!("did not print a JSON list of declarations: {error}"))?;
    let declarations = listed.iter().flat_map(|entry| {
        let group = entry["function_declarations"].as_array().or(entry["functionDeclarations"].as_array());
        group.map_or(std::slice::from_ref(entry), Vec::as_slice)
    });
    let as_mcp = |one: &Value| {
        let schema = one.get("parametersJsonSchema").or(one.get("parameters"));
        json!({ "name": one["name"], "description": one["description"], "inputSchema": schema })
    };
    let name = |tool: &Value| tool["name"].as_str().unwrap_or_default().to_owned();
    let (tools, refused): (Vec<_>, Vec<_>) =
        declarations.map(as_mcp).partition(|tool| has_rule_of_its_own(&name(tool)));
    Ok((
        Offer::new(server, Link::Command(server_environment.clone()), &tools, &[]),
        refused.iter().map(name).collect(),
    ))
}

/// Returns whether a rule can name this tool and no other. A rule for a tool named `shell` would be one for
/// the real shell.
fn has_rule_of_its_own(name: &str) -> bool {
    let is_taken =
        tool_names::canonical(name).is_some() || name.starts_with("mcp_") || name == tool_names::TOOL_CALL;
    !is_taken && Rule::parse(&plain(name)).is_ok()
}

/// Runs the call command. The parameters and the result have the shape of MCP's `tools/call`.
pub async fn call(
    server: &ToolServer,
    params: &Value,
    server_environment: &ServerEnvironment,
) -> Result<Value, String> {
    let Transport::Commands { call, .. } = &server.transport else {
        return Err("it has no command".to_owned());
    };
    let line = format!("{} \"$1\"", call.trim_end());
    let ran =
        run(&line, params["name"].as_str(), &params["arguments"].to_string(), server_environment).await?;
    let text = if ran.status.success() {
        ran.stdout
    } else {
        format!("Failed ({})\n{}{}", ran.status, ran.stdout, ran.stderr)
    };
    Ok(json!({ "content": [{ "text": text }], "isError": !ran.status.success() }))
}

async fn run(
    line: &str,
    argument: Option<&str>,
    input: &str,
    server_environment: &ServerEnvironment,
) -> Result<Captured, String> {
    let cannot_start = |error| format!("could not start: {error}");
    let mut command = process::trusted_command("bash").await.map_err(cannot_start)?;
    command.args(["-c", line, "bash"]).args(argument).current_dir(&server_environment.project);
    let ran =
        process::capture_in_session(command, input.as_bytes(), &server_environment.secret_variables).await;
    ran.map_err(cannot_start)
}
