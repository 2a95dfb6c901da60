//! Recognising commands that only look. Whatever is not understood counts as writing.

use tree_sitter::Node;

use crate::edits::syntax::Language;

const PLAIN_NODES: &[&str] = &[
    "program",
    "list",
    "pipeline",
    "command",
    "command_name",
    "word",
    "number",
    "raw_string",
    "string",
    "string_content",
    "concatenation",
    "comment",
];

/// Programs that no argument can make write.
const LOOKERS: &[&str] = &[
    "basename", "cat", "cd", "cmp", "cut", "df", "diff", "dirname", "du", "echo", "grep", "head", "ls", "nl",
    "pwd", "realpath", "stat", "tail", "tr", "true", "uname", "wc", "which", "whoami",
];

const GIT_LOOKERS: &[&str] = &["blame", "diff", "log", "ls-files", "rev-parse", "show", "status"];

/// For programs that look unless an argument starts with one of these.
const WRITING_FLAGS: &[(&str, &[&str])] = &[
    ("find", &["-delete", "-exec", "-ok", "-fprint", "-fls"]),
    ("rg", &["--pre", "--hostname-bin"]),
    ("git", &["--output", "--ext-diff"]),
];

pub fn is_read_only(command: &str) -> bool {
    // The grammar splits a word at a line continuation, which the shell does not.
    !command.contains("\\\n")
        && Language::Bash
            .parse(command)
            .is_some_and(|tree| !tree.root_node().has_error() && only_looks(tree.root_node(), command))
}

fn only_looks(root: Node<'_>, source: &str) -> bool {
    let mut unvisited = vec![root];
    while let Some(node) = unvisited.pop() {
        let words = || source.get(node.byte_range()).and_then(shlex::split).unwrap_or_default();
        if !PLAIN_NODES.contains(&node.kind()) || (node.kind() == "command" && !is_looker(&words())) {
            return false;
        }
        unvisited.extend(node.named_children(&mut node.walk()));
    }
    true
}

fn is_looker(words: &[String]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    if program == "git" && !arguments.first().is_some_and(|verb| GIT_LOOKERS.contains(&verb.as_str())) {
        return false;
    }
    match WRITING_FLAGS.iter().find(|(name, _)| name == program) {
        Some((_, flags)) => {
            !arguments.iter().any(|argument| flags.iter().any(|flag| argument.starts_with(flag)))
        }
        None => LOOKERS.contains(&program.as_str()),
    }
}

#[cfg(test)]
mod tests {
    use super::is_read_only;

    #[test]
    fn plain_lookers_are_read_only() {
        for command in [
            "ls -la",
            "cat 'a b' | head -3",
            "git status && git diff --stat",
            "find . -name \"*.rs\"",
            "# why\npwd",
        ] {
            assert!(is_read_only(command), "{command}");
        }
    }

    #[test]
    fn anything_else_is_not() {
        for command in [
            "cargo test",
            "echo x > a",
            "cat $(rm a)",
            "ls; rm a",
            "git commit",
            "find . '-delete'",
            "X=1 ls",
            "ls 'open",
            "git diff --output=a",
        ] {
            assert!(!is_read_only(command), "{command}");
        }
    }
}
