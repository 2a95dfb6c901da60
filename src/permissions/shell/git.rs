//! This module tells which uses of git only read.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::read_only::has_flag;
use crate::git::{GitError, Program, Repository, Trigger};

const READ_ONLY_VERBS: &[&str] = &[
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
/// Each of these flags writes a file or runs another program.
const ACTING_FLAGS: &[&str] = &[
    "output",
    "ext-diff",
    "open-files-in-pager",
    "help",
    "show-signature",
    "no-index",
    "dirty",
    "broken",
    "remerge-diff",
    "diff-merges",
    "submodule",
    "recurse-submodules",
    "alternate-refs",
];
const LISTING_FLAGS: &[&str] =
    &["-a", "-r", "-v", "-vv", "-l", "--all", "--list", "--remotes", "--show-current", "--verbose"];
/// These flags print names and counts in place of a patch.
const SUMMARY_FLAGS: &[&str] =
    &["--stat", "--name-only", "--name-status", "--numstat", "--shortstat", "--summary"];
/// These flags do not bring back the patch that a summary flag has replaced.
const NEUTRAL_FLAGS: &[&str] = &[
    "--",
    "--cached",
    "--staged",
    "--oneline",
    "--format",
    "--pretty",
    "--no-color",
    "--diff-filter",
    "--no-renames",
    "--find-renames",
    "-M",
    "-w",
    "-z",
];
/// A pathspec that starts with one of these leaves files out.
const EXCLUSION_STARTS: &[&str] = &[":!", ":^", ":(exclude"];
/// Options before the verb that take the next argument.
const VALUED_OPTIONS: &[&str] = &["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];

/// The verbs that compare the work tree with the index, which runs filters.
const WORK_TREE_VERBS: &[&str] = &["blame", "diff", "status"];

/// A git command that only reads, as long as the repository's configuration adds nothing to it.
pub struct GitRead {
    pub folder: PathBuf,
    /// The verb, and all that follows it.
    pub arguments: Vec<String>,
}

impl GitRead {
    pub fn verb(&self) -> &str {
        self.arguments.first().map_or("", String::as_str)
    }

    pub fn rest(&self) -> &[String] {
        self.arguments.get(1..).unwrap_or_default()
    }

    /// This function blocks.
    pub fn inspect(&self) -> Result<Repository, GitError> {
        Repository::inspect(&self.folder, self.reads_work_tree() || self.verb() == "grep")
    }

    /// Whether the command's result depends on the program, so that turning it off would give a wrong one.
    pub fn needs(&self, program: &Program) -> bool {
        match program.trigger {
            Trigger::WorkTree => self.reads_work_tree(),
            Trigger::Diff if self.verb() == "grep" => has_flag(self.rest(), "", &["textconv"]),
            Trigger::Diff => {
                self.verb() == "blame" || shows_text(&self.arguments) || has_flag(self.rest(), "SG", &[])
            }
            Trigger::Download => false,
        }
    }

    fn reads_work_tree(&self) -> bool {
        let lists_changes = self.verb() == "ls-files" && has_flag(self.rest(), "m", &["modified"]);
        WORK_TREE_VERBS.contains(&self.verb()) || lists_changes
    }
}

/// Returns the arguments from the verb on, without git's own options before it.
pub fn from_verb<T: AsRef<str>>(mut arguments: &[T]) -> &[T] {
    while let Some(option) = arguments.first().map(AsRef::as_ref).filter(|first| first.starts_with('-')) {
        arguments = arguments.get(if VALUED_OPTIONS.contains(&option) { 2 } else { 1 }..).unwrap_or_default();
    }
    arguments
}

/// Returns the words that only leave files out of a `git diff`. Before `--`, git may take such a word for a revision.
pub fn exclusions_in(arguments: &[String]) -> HashSet<&str> {
    let arguments = from_verb(arguments);
    let mut exclusions = HashSet::new();
    if let Some(separator) = arguments.iter().position(|argument| argument == "--")
        && arguments[0] == "diff"
    {
        let (before, paths) = arguments.split_at(separator);
        for path in paths {
            if EXCLUSION_STARTS.iter().any(|start| path.starts_with(start)) && !before.contains(path) {
                exclusions.insert(path.as_str());
            }
        }
    }
    exclusions
}

/// This function blocks.
pub fn only_reads(arguments: &[String], folder: &Path) -> bool {
    let arguments = if arguments.first().is_some_and(|first| first == "--no-pager") {
        &arguments[1..]
    } else {
        arguments
    };
    let Some((verb, rest)) = arguments.split_first() else { return false };
    let is_read_only = match verb.as_str() {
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
        verb => READ_ONLY_VERBS.contains(&verb) && !has_flag(rest, "O", ACTING_FLAGS),
    };
    // Ordinary files can be laid out as a bare repository, whose settings name programs for git to run.
    let mut below_repository = folder.ancestors().take_while(|folder| !folder.join(".git").exists());
    is_read_only && !below_repository.any(|folder| folder.join("HEAD").symlink_metadata().is_ok())
}

/// Whether the git command prints the text of files that it does not name.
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
            "check",
        ],
    );
    let flags: Vec<&str> = rest
        .iter()
        .filter(|flag| flag.starts_with('-'))
        .map(|flag| flag.split('=').next().unwrap_or_default())
        .collect();
    let is_summary = flags.iter().any(|flag| SUMMARY_FLAGS.contains(flag))
        && flags.iter().all(|flag| SUMMARY_FLAGS.contains(flag) || NEUTRAL_FLAGS.contains(flag));
    match verb.as_str() {
        "diff" | "show" => !is_summary,
        "log" | "status" => has_patch,
        "stash" => rest == ["show"],
        verb => verb == "grep",
    }
}
