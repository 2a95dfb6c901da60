//! Tools from a pair of commands: one prints their declarations, and the other is given a tool's name,
//! with its arguments as JSON on stdin.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::process::Command;

use super::Surroundings;
use super::offer::{Link, Offer};
use crate::config::{ToolServer, Transport};
use crate::edits::lines::BOM;
use crate::process::{self, Captured};

pub async fn discover(
    line: &str,
    server: &Arc<ToolServer>,
    surroundings: &Surroundings,
) -> Result<Offer, String> {
    let ran = run(line, None, "", surroundings).await?;
    if !ran.status.success() {
        return Err(format!("failed ({}): {}", ran.status, ran.stderr));
    }
    let listed: Vec<Value> = serde_json::from_str(ran.stdout.trim_start_matches(BOM))
        .map_err(|error| format!("did not print a JSON list of declarations: {error}"))?;
    let declarations = listed.iter().flat_map(|entry| {
        let group = entry["function_declarations"].as_array().or(entry["functionDeclarations"].as_array());
        group.map_or(std::slice::from_ref(entry), Vec::as_slice)
    });
    let as_mcp = |one: &Value| {
        let schema = one.get("parametersJsonSchema").or(one.get("parameters"));
        json!({ "name": one["name"], "description": one["description"], "inputSchema": schema })
    };
    Ok(Offer::new(
        server,
        Link::Command(surroundings.clone()),
        &declarations.map(as_mcp).collect(),
        &Value::Null,
    ))
}

/// Takes and gives what MCP's `tools/call` does.
pub async fn call(server: &ToolServer, params: &Value, surroundings: &Surroundings) -> Result<Value, String> {
    let Transport::Commands { call, .. } = &server.transport else {
        return Err("it has no command".to_owned());
    };
    let line = format!("{} \"$1\"", call.trim_end());
    let ran = run(&line, params["name"].as_str(), &params["arguments"].to_string(), surroundings).await?;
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
    surroundings: &Surroundings,
) -> Result<Captured, String> {
    let mut command = Command::new("bash");
    command.args(["-c", line, "bash"]).args(argument).current_dir(&surroundings.project);
    let ran = process::capture(command, input.as_bytes(), &surroundings.secret_variables).await;
    ran.map_err(|error| format!("could not start: {error}"))
}
