//! The names of other programs' tools, in forms that every model accepts and that rules can refer to.

use crate::config::{ToolServer, digest};

const MAX_NAME_BYTES: usize = 63;
/// A name keeps at most this many bytes in front of its digest.
const KEPT_BYTES: usize = MAX_NAME_BYTES - 9;

pub fn plain(name: &str) -> String {
    name.replace(|character: char| !character.is_ascii_alphanumeric() && !"_-".contains(character), "_")
}

/// Returns the rule that covers all of the server's tools.
pub fn server_rule(server: &ToolServer) -> String {
    format!("mcp__{}", server.name)
}

/// Returns a name that every model accepts. A name that has to change gets a digest, so that two names cannot
/// become the same.
pub fn safe_name(name: &str) -> String {
    let mut safe = plain(name);
    if safe != name || safe.len() > MAX_NAME_BYTES {
        safe.truncate(KEPT_BYTES);
        safe += &format!("_{}", digest(name.as_bytes(), 4));
    }
    safe
}

/// Returns the names by which a rule can refer to this server.
pub fn server_rule_names(server: &ToolServer) -> Vec<String> {
    if !server.is_mcp() {
        return Vec::new();
    }
    let rule = server_rule(server);
    let plain_rule = plain(&rule);
    vec![format!("{plain_rule}__*"), plain_rule, format!("{rule}__*"), rule]
}

pub fn whole_name(server: &ToolServer, tool: &str) -> String {
    if server.is_mcp() { format!("{}__{tool}", server_rule(server)) } else { tool.to_owned() }
}

/// Returns whether a tool of that name could be this server's.
pub fn may_provide(server: &ToolServer, tool: &str) -> bool {
    let is_mcp_tool = tool.starts_with("mcp__");
    if !server.is_mcp() {
        return !is_mcp_tool;
    }
    let start = plain(&server_rule(server));
    is_mcp_tool && tool.starts_with(&start[..start.len().min(KEPT_BYTES)])
}

#[cfg(test)]
mod tests {
    use super::safe_name;

    #[test]
    fn names_that_had_to_change_stay_apart() {
        let long = "n".repeat(70);
        let names = ["a_b", "a.b", "a é", &(long.clone() + "1"), &(long + "2")].map(safe_name);
        assert_eq!(names[0], "a_b");
        assert_eq!(names.iter().collect::<std::collections::HashSet<_>>().len(), 5);
        assert!(names.iter().all(|name| name.len() <= 63 && *name == super::plain(name)));
    }
}
