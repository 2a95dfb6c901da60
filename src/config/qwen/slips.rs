//! This module finds miswritten safeguards in Qwen Code's settings, which would otherwise be passed over with
//! the keys that we do not use.

use jsonc_parser::ast;
use serde_json::Value;

use crate::config::keys::may_forbid;

/// The keys that look like a safeguard and that are read, or that are Qwen Code's and forbid no call.
const UNDERSTOOD: &[&str] = &[
    "excludeMCPServers",
    "excludeTools",
    "excludedProjectEnvVars",
    "hooks",
    "permissions",
    "permissions.ask",
    "permissions.deny",
    "sandbox",
    "tools.exclude",
    "tools.sandbox",
];

/// Returns a line for each key that seems meant to forbid something, and that nothing reads.
pub fn unread_safeguards(tree: &Value) -> Vec<String> {
    let mut problems = Vec::new();
    for (name, value) in tree.as_object().into_iter().flatten() {
        let mut keys = vec![(name.clone(), name.to_lowercase())];
        match (name.to_lowercase().as_str(), value) {
            ("permissions" | "tools", Value::Object(table)) => {
                keys.extend(table.keys().map(|key| (format!("{name}.{key}"), key.to_lowercase())));
            }
            ("permissions", Value::Array(_) | Value::String(_)) => {
                problems.push(format!("`{name}` must hold `allow`, `ask` and `deny` lists"));
            }
            _ => {}
        }
        for (key, last_part) in keys {
            // A dotted name at the top is one key to JSON, and not the nested one that it looks like.
            let is_read =
                !name.contains('.') && UNDERSTOOD.iter().any(|known| known.eq_ignore_ascii_case(&key));
            if may_forbid(&last_part) && !is_read {
                problems.push(format!(
                    "`{key}` is not a setting; rules go in `deny` or `ask`, under `permissions`"
                ));
            }
        }
    }
    problems
}

/// Returns a safeguard's key that stands twice in one object. JSON keeps only the second value.
pub fn repeated_safeguard(text: &str) -> Option<String> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default()).ok()?;
    let mut pending: Vec<&ast::Value<'_>> = parsed.value.iter().collect();
    while let Some(value) = pending.pop() {
        let ast::Value::Object(object) = value else { continue };
        let mut seen = std::collections::HashSet::new();
        for property in &object.properties {
            let name = property.name.as_str();
            if !seen.insert(name) && (may_forbid(name) || ["tools", "PreToolUse"].contains(&name)) {
                return Some(name.to_owned());
            }
            pending.push(&property.value);
        }
    }
    None
}
