//! This module works out what one command does to files, as far as its words show. Everything here blocks.

use std::path::{Path, PathBuf};

use super::folder_walk::{FolderWalk, SEARCHERS};
use super::read_only::{ReadOnlyProgram, Reads, has_flag};
use super::script::Redirect;
use super::{GitRead, Part, git};
use crate::workspace::real_path;

/// These programs change every file that they name. Those in `COPIERS` change only the last.
const WRITERS: &[&str] = &[
    "chgrp", "chmod", "chown", "mkdir", "mv", "patch", "rm", "rmdir", "shred", "tee", "touch", "truncate",
    "unlink",
];
const COPIERS: &[&str] = &["cp", "install", "ln", "rsync"];
/// Flags of grep, ripgrep and git that take no value. After any other, a word may not be an operand.
const SWITCHES: &str = "abchHiIlLnoPpqRrsSuvwxF";
const LONG_SWITCHES: &[&str] = &[
    "--",
    "--cached",
    "--count",
    "--files-with-matches",
    "--fixed-strings",
    "--hidden",
    "--ignore-case",
    "--line-number",
    "--no-heading",
    "--recursive",
    "--smart-case",
    "--staged",
    "--word-regexp",
];
const MAX_PATH_BYTES: usize = 1_024;

#[derive(Default)]
pub struct CommandEffects {
    pub only_reads: bool,
    /// Whether the command may print a secret from a variable, or from a file whose name is not known.
    pub may_reveal: bool,
    /// Whether the command reads a file whose name is not known.
    /// A rule that allows the program does not say that it may read just any file.
    pub reads_unknown_file: bool,
    pub accesses: Vec<FileAccess>,
    /// A read-only git command has one entry here for each folder in which it may run.
    pub git_reads: Vec<GitRead>,
}

pub struct FileAccess {
    /// The path is absolute, with no symlink resolved. It may come from a word that is no path at all.
    pub path: PathBuf,
    pub usage: Use,
    /// This is set if the command also reaches the files below the path, and it says which.
    pub walk: Option<FolderWalk>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Use {
    List,
    Read,
    Write,
}

impl CommandEffects {
    pub fn of(part: &Part) -> Self {
        let mut effects = Self { only_reads: part.settings.is_empty(), ..Self::default() };
        for folder in &part.folders {
            effects.add(part, folder);
        }
        effects
    }

    pub fn of_redirect(redirect: &Redirect) -> Self {
        let mut effects = Self { only_reads: !redirect.is_write, ..Self::default() };
        for folder in &redirect.folders {
            let names = redirect.target.expand(folder);
            effects.may_reveal |= names.is_none();
            for name in names.into_iter().flatten() {
                effects.add_access(
                    folder,
                    &name,
                    if redirect.is_write { Use::Write } else { Use::Read },
                    None,
                );
            }
        }
        effects
    }

    fn add(&mut self, part: &Part, folder: &Path) {
        let program = part.program();
        let read_only = ReadOnlyProgram::named(part.program());
        let expanded: Vec<Option<Vec<String>>> =
            part.words[1..].iter().map(|word| word.expand(folder)).collect();
        let is_known = expanded.iter().all(Option::is_some) || ReadOnlyProgram::takes_anything(program);
        let mut arguments: Vec<String> = expanded.into_iter().flatten().flatten().collect();
        let mut folder = folder.to_owned();
        if let ("git", [option, place, ..]) = (program, &arguments[..])
            && option == "-C"
        {
            self.add_access(&folder, place, Use::List, None);
            folder = real_path(&folder.join(place)).unwrap_or_else(|_| folder.join(place));
            arguments.drain(..2);
        }
        let folder = &folder;
        let is_read_only = match read_only.filter(|_| part.words[0].text() == program) {
            Some(_) if program == "git" => {
                git::only_reads(&arguments, &real_path(folder).unwrap_or_else(|_| folder.clone()))
            }
            read_only => read_only.is_some_and(|read_only| read_only.accepts(program, &arguments)),
        };
        // An unknown word could be any flag, but `cat` has none that writes.
        self.only_reads &= is_read_only && (is_known || ["cat", "ls", "head", "tail"].contains(&program));
        self.reads_unknown_file |= !is_known
            && program != "git"
            && read_only.is_some_and(|read_only| read_only.reads == Reads::Content);
        self.may_reveal |= !is_known || part.words.iter().any(|word| word.may_reveal);

        let usage = match read_only.map(|read_only| read_only.reads) {
            Some(Reads::Nothing) if is_read_only => return,
            Some(Reads::Names) if is_read_only => Use::List,
            _ => Use::Read,
        };
        let mut operands = operands_of(&arguments);
        if starts_with_pattern(program, &arguments) && !operands.is_empty() {
            operands.remove(0);
        }
        let mut walk = FolderWalk::of(program, &arguments);
        let mut words: Vec<&str> = arguments.iter().map(String::as_str).collect();
        if program == "git" && is_read_only && is_known {
            // Naming a file in order to leave it out is no reading of it.
            let exclusions = git::exclusions_in(&arguments);
            operands.retain(|word| !exclusions.contains(word));
            words.retain(|word| !exclusions.contains(word));
            // Git is asked which files it would show, so no folder needs to be walked.
            if walk.take().is_some() {
                for name in &operands {
                    self.add_access(folder, name, Use::List, None);
                }
            }
            let arguments =
                arguments.iter().skip_while(|argument| *argument == "--no-pager").cloned().collect();
            self.git_reads
                .push(GitRead { folder: real_path(folder).unwrap_or_else(|_| folder.clone()), arguments });
        }
        if walk.is_some()
            && (SEARCHERS.contains(&program) || program == "git")
            && !names_a_place(program, &arguments, folder)
        {
            operands.push(".");
        }
        for name in operands.iter().copied().chain(words.into_iter().flat_map(names_within)) {
            let is_operand = operands.contains(&name);
            self.add_access(folder, name, usage, walk.clone().filter(|_| is_operand));
        }
        let written = match program {
            _ if WRITERS.contains(&program) => &operands[..],
            _ if COPIERS.contains(&program) => &operands[operands.len().saturating_sub(1)..],
            "sed" | "perl" if has_flag(&arguments, "i", &["in-place"]) => &operands[..],
            "find" if !is_read_only => &operands[..operands.len().min(1)],
            _ => &[],
        };
        let takes_all = ["rm", "mv", "chmod", "chown", "chgrp"].contains(&program);
        for name in written {
            self.add_access(folder, name, Use::Write, takes_all.then(FolderWalk::default));
        }
        // A file that is copied or moved into a folder keeps its own name there.
        if (COPIERS.contains(&program) || program == "mv")
            && let [sources @ .., target] = &operands[..]
        {
            let names = sources.iter().filter_map(|source| Path::new(source).file_name()?.to_str());
            for name in names {
                self.add_access(&folder.join(target), name, Use::Write, None);
            }
        }
        if program == "dd" {
            for name in arguments.iter().filter_map(|argument| argument.strip_prefix("of=")) {
                self.add_access(folder, name, Use::Write, None);
            }
        }
    }

    fn add_access(&mut self, folder: &Path, name: &str, usage: Use, walk: Option<FolderWalk>) {
        if !name.is_empty() && name.len() <= MAX_PATH_BYTES && name != "/dev/null" {
            self.accesses.push(FileAccess { path: folder.join(name), usage, walk });
        }
    }
}

fn operands_of(arguments: &[String]) -> Vec<&str> {
    let end = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
    let before = arguments[..end].iter().filter(|argument| !argument.starts_with('-'));
    before.chain(arguments.iter().skip(end + 1)).map(String::as_str).collect()
}

/// Returns the file names that may be embedded in an argument, as in `--file=x`, `-fx`, `@x` and `HEAD:x`.
fn names_within(argument: &str) -> impl Iterator<Item = &str> {
    let is_bundle = argument.starts_with('-') && !argument.starts_with("--");
    let letters = argument.bytes().skip(1).take_while(u8::is_ascii_alphabetic).count().min(8);
    let bundled = (2..letters + 2).filter(move |_| is_bundle).filter_map(|at| argument.get(at..));
    let marked = argument.match_indices(['=', ':', '@']).take(4).map(|(at, _)| &argument[at + 1..]);
    bundled.chain(marked.filter(|_| {
        !argument.contains(' ')
            && !argument.starts_with("--exclude=")
            && !argument.starts_with("--exclude-dir=")
    }))
}

fn starts_with_pattern(program: &str, arguments: &[String]) -> bool {
    (SEARCHERS.contains(&program) || program == "sed")
        && !has_flag(arguments, "ef", &["regexp", "file", "files", "expression"])
}

/// Whether a search surely names where to look, and so does not go through its own folder.
fn names_a_place(program: &str, arguments: &[String], folder: &Path) -> bool {
    let takes_no_value = |word: &String| {
        // To ripgrep, `-r` takes a replacement, and git has its own uses for some letters.
        let is_switch = |last: char| {
            SWITCHES.contains(last)
                && !(program == "rg" && last == 'r')
                && !(program == "git" && "SLIlnx".contains(last))
        };
        !word.starts_with('-')
            || word.contains('=')
            || LONG_SWITCHES.contains(&word.as_str())
            || (!word.starts_with("--")
                && word.ends_with(|last: char| is_switch(last) || last.is_ascii_digit()))
    };
    let sure = (0..arguments.len())
        .filter(|&at| !arguments[at].starts_with('-') && (at == 0 || takes_no_value(&arguments[at - 1])));
    let leading = match program {
        "git" => 1 + usize::from(git::from_verb(arguments).first().is_some_and(|verb| verb == "grep")),
        _ => starts_with_pattern(program, arguments).into(),
    };
    sure.skip(leading).any(|at| folder.join(&arguments[at]).exists())
}
