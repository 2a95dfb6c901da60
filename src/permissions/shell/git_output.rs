//! This module finds out what a read-only git command would show, by asking git itself for names in place of text.
//! Everything here blocks.

use std::path::{Path, PathBuf};

use path_clean::PathClean;

use super::git::{GitRead, shows_text};
use super::read_only::has_flag;
use crate::git::{GitError, Repository, has_credentials};

/// The objects to check, and the colons in their names, are limited because each costs a call of git.
const MAX_OBJECTS: usize = 16;
const MAX_COLONS: usize = 32;
/// Flags of `git grep` that start with `--no-`, and undo nothing that our own flags ask for.
const HARMLESS_NEGATIONS: &[&str] = &["--no-color", "--no-recursive", "--no-textconv"];
/// The hashes, by SHA-1 and SHA-256, of the tree with no files, against which people compare a first commit.
const EMPTY_TREES: &[&str] = &[
    "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
];
const SHORT_HASH_LENGTH: usize = 7;

pub enum GitOutput {
    /// The command shows the text of these files, and of no others.
    Files(Vec<PathBuf>),
    /// The command prints an address with a password or a token in it.
    Credentials,
    Unknown,
}

impl GitRead {
    /// Returns what the command would show.
    /// With `may_change_first`, an earlier command may stage or commit any changed file before this one runs.
    pub fn output(&self, repository: &Repository, may_change_first: bool) -> Result<GitOutput, GitError> {
        if ["remote", "reflog"].contains(&self.verb()) {
            let has_any = has_credentials(&repository.ask(&self.with_flags(&[]))?.text);
            return Ok(if has_any { GitOutput::Credentials } else { GitOutput::Files(Vec::new()) });
        }
        if has_flag(self.rest(), "g", &["walk-reflogs"])
            && has_credentials(&repository.ask(&["reflog", "show", "--all"])?.text)
        {
            return Ok(GitOutput::Credentials);
        }
        let shows_text = shows_text(&self.arguments);
        if (shows_text || self.verb() == "show") && self.names_bare_object(repository)? {
            return Ok(GitOutput::Unknown);
        }
        let mut names = self.named_in_arguments();
        if shows_text {
            // Outside a repository, `git diff` compares two folders, and its list names the files of one alone.
            if repository.top.is_none() && self.rest().iter().any(|name| self.folder.join(name).is_dir()) {
                return Ok(GitOutput::Unknown);
            }
            let listed = match self.verb() {
                "grep" => self.matching_files(repository)?,
                "status" => Some(changed_files(repository, "--untracked-files=no")?),
                _ => self.files_in_patch(repository)?,
            };
            let Some(listed) = listed else { return Ok(GitOutput::Unknown) };
            names.extend(listed);
            if may_change_first {
                names.extend(changed_files(repository, "--untracked-files=all")?);
            }
        }
        names.sort();
        names.dedup();
        // An older version of these files may hold a token that the one on disk has lost.
        let may_show_address =
            names.iter().any(|name| name.ends_with(".gitmodules") || name.ends_with(".lfsconfig"));
        if may_show_address && has_credentials(&repository.ask(&self.with_flags(&[]))?.text) {
            return Ok(GitOutput::Credentials);
        }
        // Git's settings and flags decide whether a name starts at the top or in the command's folder.
        let mut folders: Vec<&Path> =
            repository.top.iter().map(PathBuf::as_path).chain([&*self.folder]).collect();
        folders.dedup();
        let paths = names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name).clean()));
        Ok(GitOutput::Files(paths.collect()))
    }

    /// Returns the names in `HEAD:path`, in `-L1,9:path` and after `blame`, which need not be on disk any more.
    fn named_in_arguments(&self) -> Vec<String> {
        let mut names = Vec::new();
        let mut is_pathspec = false;
        for argument in self.rest() {
            is_pathspec |= argument == "--";
            let has_magic = is_pathspec && [":!", ":^", ":("].iter().any(|start| argument.starts_with(start));
            let is_operand = !argument.starts_with('-') && !has_magic;
            if is_operand && self.verb() == "blame" {
                names.push(argument.clone());
            }
            if (is_operand && self.verb() != "grep") || argument.starts_with("-L") {
                names.extend(argument.match_indices(':').map(|(at, _)| argument[at + 1..].to_owned()));
            }
        }
        names.retain(|name| !name.is_empty());
        names
    }

    /// Whether an operand is a blob or a tree, whose text comes with no path, or with only part of one.
    fn names_bare_object(&self, repository: &Repository) -> Result<bool, GitError> {
        // Git refuses a word that is both a file and an object, unless `--` settles that it is the object.
        let has_separator = self.rest().iter().any(|argument| argument == "--");
        let is_file = |argument: &str| !has_separator && self.folder.join(argument).exists();
        let operands = self.rest().iter().take_while(|argument| *argument != "--");
        let objects: Vec<&str> = operands
            .filter(|argument| !argument.starts_with('-') && !is_file(argument))
            .flat_map(|argument| argument.split(".."))
            .map(|name| name.trim_start_matches('.'))
            .filter(|name| !name.is_empty() && *name != "HEAD")
            .collect();
        let colons: usize = objects.iter().map(|object| object.matches(':').count()).sum();
        if objects.len() > MAX_OBJECTS || colons > MAX_COLONS {
            return Ok(true);
        }
        // The suffix follows a tag to what it points at, and keeps `REVISION:path` from being found.
        let type_behind = |name: &str| repository.type_of(&format!("{name}^{{}}"));
        for object in objects {
            // A colon need not start a path, because git takes any name that ends in `-gHASH` for that object.
            let kind = type_behind(object)?;
            if kind == "blob" {
                return Ok(true);
            }
            let is_tree = kind == "tree" || (object.contains(':') && repository.type_of(object)? == "tree");
            let is_empty =
                object.len() >= SHORT_HASH_LENGTH && EMPTY_TREES.iter().any(|hash| hash.starts_with(object));
            if is_tree && !is_empty && self.verb() != "show" {
                return Ok(true);
            }
            // The path in `TREE:path` starts at that tree, which may be any folder.
            for (at, _) in object.match_indices(':') {
                if type_behind(&object[..at])? == "tree" {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn matching_files(&self, repository: &Repository) -> Result<Option<Vec<String>>, GitError> {
        let is_negation =
            |flag: &String| flag.starts_with("--no-") && !HARMLESS_NEGATIONS.contains(&flag.as_str());
        let asks_for_colour =
            |flag: &String| flag != "--color=never" && has_flag(std::slice::from_ref(flag), "", &["color"]);
        if self.rest().iter().any(|flag| is_negation(flag) || asks_for_colour(flag)) {
            return Ok(None);
        }
        let answer = repository.ask(&self.with_flags(&["-l", "-z", "--full-name", "--no-color"]))?;
        let mut names = Vec::new();
        for name in answer.text.split_terminator('\0') {
            names.push(name.to_owned());
            // A match in a commit is listed as `COMMIT:path`.
            if let Some((_, path)) = name.split_once(':') {
                names.push(path.to_owned());
            }
        }
        Ok(Some(names))
    }

    fn files_in_patch(&self, repository: &Repository) -> Result<Option<Vec<String>>, GitError> {
        let rest = self.rest();
        let is_silenced = |flag: &String| {
            let letters =
                flag.strip_prefix('-').filter(|letters| !letters.starts_with('-')).unwrap_or_default();
            // What follows one of these letters is its value.
            let switches = letters.split(['S', 'G', 'O', 'I', 'L']).next().unwrap_or_default();
            switches.contains('s') || flag.starts_with("--no-pa") || flag.starts_with("--qui")
        };
        // `-s` would undo our request for names, and a later `-p` would then print text all the same.
        let asks_for_patch = shows_text(&[&["log".to_owned()], rest].concat());
        let is_relative = rest.iter().any(|flag| flag.starts_with("--rel") && flag.contains('='));
        if (asks_for_patch && rest.iter().any(is_silenced)) || is_relative {
            return Ok(None);
        }
        if self.verb() == "log" && rest.iter().any(|flag| flag.starts_with("-L")) {
            return Ok(Some(Vec::new()));
        }

        let mut flags = vec!["--name-status", "-z", "--no-textconv"];
        if ["log", "show"].contains(&self.verb()) {
            flags.push("--format=");
        }
        let answer = repository.ask(&self.with_flags(&flags))?;
        if !answer.is_error() {
            return Ok(Some(paths_after_statuses(&answer.text)));
        }
        // Git refuses `--name-status` beside `--name-only`, which shows no text. A wrong revision shows none either.
        let shows_names_only = !repository.ask(&self.with_flags(&["--name-only"]))?.is_error();
        if shows_names_only || repository.ask(&self.with_flags(&[]))?.text.is_empty() {
            return Ok(Some(Vec::new()));
        }
        Ok(None)
    }

    /// Returns the command's arguments with `flags` before its own.
    fn with_flags<'a>(&'a self, flags: &[&'a str]) -> Vec<&'a str> {
        let verbs = if self.verb() == "stash" { 2 } else { 1 };
        let mut arguments: Vec<&str> = self.arguments.iter().map(String::as_str).collect();
        arguments.splice(verbs..verbs, flags.iter().copied());
        arguments
    }
}

fn changed_files(repository: &Repository, untracked: &str) -> Result<Vec<String>, GitError> {
    let answer = repository.ask(&["status", "--porcelain", "-z", "--no-renames", untracked])?;
    Ok(answer.text.split('\0').filter_map(|entry| Some(entry.get(3..)?.to_owned())).collect())
}

/// Picks the paths out of `--name-status -z` output, which may have commit messages between the entries.
fn paths_after_statuses(listing: &str) -> Vec<String> {
    let fields: Vec<&str> = listing.split('\0').collect();
    let mut paths = Vec::new();
    for (at, field) in fields.iter().enumerate() {
        // A rename or a copy has a score after its letter, and two paths.
        let letters = field.trim_end_matches(|last: char| last.is_ascii_digit());
        if letters.ends_with(|last: char| last.is_ascii_uppercase()) {
            let count = if letters.len() < field.len() { 2 } else { 1 };
            let following = fields[at + 1..].iter().take(count).filter(|path| !path.is_empty());
            paths.extend(following.map(|path| (*path).to_owned()));
        }
    }
    paths
}
