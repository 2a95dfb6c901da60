//! Models write calls with the habits of other agents. This module turns such a call into the one that is plainly
//! meant, before any rule or hook sees it, and finds the arguments that mean nothing here.

mod json;
mod names;
mod types;

use serde_json::{Map, Value, json};

pub use self::json::repaired;
pub use self::names::{Unknown, rename};
pub use self::types::convert;
use super::apply_patch;
use crate::api::{ToolCall, tool_names};

pub type Fields = Map<String, Value>;

/// Returns the call that the model means: to the tool's own name, and with no `tool_call` or here-document around it.
pub fn real_call(call: ToolCall) -> ToolCall {
    let mut call = ToolCall { name: tool_names::meant_by(&call.name).to_owned(), ..call };
    if call.name == tool_names::TOOL_CALL {
        call = unwrapped(call);
    }
    if call.name == tool_names::APPLY_PATCH && call.arguments.trim_start().starts_with("***") {
        call.arguments = json!({ "input": call.arguments }).to_string();
    }
    if call.name == tool_names::SHELL {
        call = apply_patch::from_shell_call(call);
    }
    call
}

fn unwrapped(call: ToolCall) -> ToolCall {
    let Ok(mut fields) = serde_json::from_str::<Fields>(&call.arguments) else { return call };
    let Some(Value::String(name)) = fields.shift_remove("name") else { return call };
    let inner = ["arguments", "parameters", "args"].iter().find_map(|field| fields.shift_remove(*field));
    let arguments = match inner {
        Some(Value::String(text)) => repaired(&text).unwrap_or(text),
        Some(Value::Null) | None => "{}".to_owned(),
        Some(other) => other.to_string(),
    };
    // Arguments that stand beside the name are meant for the tool too.
    let arguments = match serde_json::from_str::<Fields>(&arguments) {
        Ok(inner) => Value::Object(fields.into_iter().chain(inner).collect()).to_string(),
        Err(_) => arguments,
    };
    ToolCall { name: tool_names::meant_by(&name).to_owned(), arguments, ..call }
}
