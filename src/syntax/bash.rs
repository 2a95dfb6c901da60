//! What the syntax of a shell command tells about its processes.

use super::Language;

/// Returns whether the script starts a job with `&`, and never waits for one or ends one.
pub fn leaves_a_job(script: &str) -> bool {
    let Some(tree) = Language::Bash.parse(script) else { return false };
    let mut cursor = tree.walk();
    let mut pending = vec![tree.root_node()];
    let mut starts_job = false;
    while let Some(node) = pending.pop() {
        if node.kind() == "command_name" && ["wait", "kill"].contains(&&script[node.byte_range()]) {
            return false;
        }
        starts_job |=
            node.kind() != "binary_expression" && node.children(&mut cursor).any(|child| child.kind() == "&");
        pending.extend(node.named_children(&mut cursor));
    }
    starts_job
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_job_that_nothing_waits_for_is_left() {
        assert!(["serve &", "(nohup serve >log 2>&1 &)\necho ok"].into_iter().all(super::leaves_a_job));
        assert!(!["a && b 2>&1", "a & b & wait", "echo '&' $((1 & 2))"].into_iter().any(super::leaves_a_job));
    }
}
