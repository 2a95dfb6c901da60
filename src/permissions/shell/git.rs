//! Which uses of git only look.

use std::path::Path;

use super::lookers::has_flag;

const LOOKING_VERBS: &[&str] = &[
    "blame",
    "describe",
    "diff",
    "grep",
    "log",
    "ls-files",
    "ls-tree",
    "merge-base",
    "rev-list",
    "rev-parse",
    "shortlog",
    "show",
    "show-ref",
    "status",
];
/// Each writes a file or runs another program.
const ACTING_FLAGS: &[&str] =
    &["output", "ext-diff", "open-files-in-pager", "help", "show-signature", "no-index", "dirty", "broken"];
const LISTING_FLAGS: &[&str] =
    &["-a", "-r", "-v", "-vv", "-l", "--all", "--list", "--remotes", "--show-current", "--verbose"];
/// Options before the verb that take the next argument.
const VALUED_OPTIONS: &[&str] = &["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];

/// The arguments from the verb on.
pub fn from_verb<T: AsRef<str>>(mut arguments: &[T]) -> &[T] {
    while let Some(option) = arguments.first().map(AsRef::as_ref).filter(|first| first.starts_with('-')) {
        arguments = arguments.get(if VALUED_OPTIONS.contains(&option) { 2 } else { 1 }..).unwrap_or_default();
    }
    arguments
}

/// Blocks.
pub fn only_looks(arguments: &[String], folder: &Path) -> bool {
    let arguments = if arguments.first().is_some_and(|first| first == "--no-pager") {
        &arguments[1..]
    } else {
        arguments
    };
    let Some((verb, rest)) = arguments.split_first() else { return false };
    let looks = match verb.as_str() {
        "branch" | "tag"
            if rest.len() == 2 && ["--contains", "--merged", "--no-merged"].contains(&&*rest[0]) =>
        {
            !rest[1].starts_with('-')
        }
        "remote" if rest.len() == 2 => rest[0] == "get-url" && !rest[1].starts_with('-'),
        "config" => rest.len() == 2 && rest[0] == "--get" && rest[1].starts_with("user."),
        "reflog" => rest.iter().all(|flag| flag.trim_start_matches('-').parse::<u32>().is_ok()),
        "branch" | "tag" | "remote" => rest.iter().all(|flag| LISTING_FLAGS.contains(&flag.as_str())),
        "stash" | "worktree" => rest == ["list"] || (verb == "stash" && rest == ["show"]),
        "--version" => rest.is_empty(),
        verb => LOOKING_VERBS.contains(&verb) && !has_flag(rest, "O", ACTING_FLAGS),
    };
    // Ordinary files can be laid out as a bare repository, whose settings name programs for git to run.
    let mut below_repository = folder.ancestors().take_while(|folder| !folder.join(".git").exists());
    looks && !below_repository.any(|folder| folder.join("HEAD").exists())
}

/// Whether it prints the text of files that it does not name.
pub fn shows_text(arguments: &[String]) -> bool {
    let Some((verb, rest)) = from_verb(arguments).split_first() else { return false };
    let has_patch = has_flag(
        rest,
        "puLUvcW",
        &[
            "patch-with-stat",
            "patch-with-raw",
            "verbose",
            "binary",
            "unified",
            "cc",
            "dd",
            "word-diff",
            "color-words",
            "diff-merges",
            "remerge-diff",
        ],
    );
    let summaries = ["--stat", "--name-only", "--name-status", "--numstat", "--shortstat"];
    let mut flags = rest
        .iter()
        .map(String::as_str)
        .filter(|flag| flag.starts_with('-') && !["--", "--cached", "--staged"].contains(flag));
    let is_summary = flags.clone().count() > 0 && flags.all(|flag| summaries.contains(&flag));
    match verb.as_str() {
        "diff" | "show" => !is_summary,
        "log" | "status" => has_patch,
        verb => verb == "grep",
    }
}
