//! Read-only commands are rewritten just before they run, so that they only read. Git gets settings that turn off
//! the repository's programs, and a search gets flags that pass over guarded files. Everything here blocks.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::findings::MAX_ENTRIES;
use super::shell::{CommandEffects, FileAccess, GitRead, SEARCHERS, Script, Search, Use};
use super::{Gate, Screen};
use crate::api::text::{counted, shorten};
use crate::api::tool_names::SHELL;
use crate::git::{Trigger, safe_variables};
use crate::workspace::real_path;

/// This program sets variables for one command, also behind a wrapper such as `timeout`.
const ENV: &str = "/usr/bin/env";
/// These variables name a file of flags, or change how flags are read. ripgrep's file could name a program.
const SEARCH_VARIABLES: [&str; 3] = ["RIPGREP_CONFIG_PATH", "GREP_OPTIONS", "POSIXLY_CORRECT"];
/// Linux passes no more than 128 KiB in one argument.
const MAX_COMMAND_BYTES: usize = 120_000;
const MAX_LISTED_CHARS: usize = 300;

pub struct Hardened {
    pub command: String,
    /// The note tells the model what a search passed over. It is empty if there was nothing.
    pub note: String,
}

/// The files and folders that a search must not show.
#[derive(Default)]
struct Exclusions {
    /// The topmost guarded files and folders, each with whether it is a folder.
    guarded: BTreeSet<(PathBuf, bool)>,
    open_files: Vec<PathBuf>,
}

impl Gate {
    /// Returns the command as it is to be run. An error says why it must not run.
    pub fn harden(&self, command: &str, folder: &Path) -> Result<Hardened, String> {
        let script = Script::parse(command, folder);
        let screen = self.screen();
        let mut insertions: Vec<(usize, Vec<String>)> = Vec::new();
        let mut note = String::new();
        for part in script.parts.iter().filter(|part| script.can_rewrite(part)) {
            let effects = CommandEffects::of(part);
            let start = part.words[0].span.start;
            if !effects.git_reads.is_empty() && effects.only_reads {
                insertions.push((start, git_prefix(&effects.git_reads)));
            } else if effects.only_reads && SEARCHERS.contains(&part.program()) {
                let mut words = vec![ENV.to_owned()];
                words.extend(SEARCH_VARIABLES.map(|name| format!("-u{name}")));
                insertions.push((start, words));
            }
            if let Some(search) = Search::of(part, &script).filter(|_| effects.only_reads) {
                let exclusions = Exclusions::find(&effects.accesses, &screen)?;
                insertions.push((search.insert_at, exclusions.flags(search)));
                note += &exclusions.note(&screen);
            }
        }

        let command = insert_words(command, insertions);
        if command.len() > MAX_COMMAND_BYTES {
            return Err("there are too many guarded files to pass over. Use grep_search".to_owned());
        }
        Ok(Hardened { command, note })
    }
}

/// Inserts each list of words at its byte offset in the command.
/// The words hold names that the repository chose. Quotes would not keep those from the shell inside
/// backticks, so the words are put in arrays before the command, and the command only refers to them.
fn insert_words(command: &str, mut insertions: Vec<(usize, Vec<String>)>) -> String {
    insertions.retain(|(_, words)| !words.is_empty());
    insertions.sort_by_key(|(at, _)| *at);
    let mut declarations = String::new();
    let mut command = command.to_owned();
    for (at, words) in insertions.iter().rev() {
        let words: Vec<String> = words.iter().map(|word| quoted(word)).collect();
        declarations += &format!("declare -ra emend_words_{at}=({}); ", words.join(" "));
        command.insert_str(*at, &format!(" \"${{emend_words_{at}[@]}}\" "));
    }
    declarations + &command
}

/// Turns off every program but those on which the command's result depends, about which the gate has asked.
fn git_prefix(reads: &[GitRead]) -> Vec<String> {
    let mut programs = Vec::new();
    for read in reads {
        // The gate has asked about a repository that cannot be inspected.
        let found = read.inspect().map(|repository| repository.programs).unwrap_or_default();
        // Downloads are off already. To turn off the LFS filter as well would make its files look changed.
        programs.extend(
            found.into_iter().filter(|program| !read.needs(program) && program.trigger != Trigger::Download),
        );
    }
    let mut prefix = vec![ENV.to_owned(), "GIT_LFS_SKIP_SMUDGE=1".to_owned()];
    for (name, value) in safe_variables(&programs) {
        prefix.push(format!("{name}={value}"));
    }
    prefix
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

impl Exclusions {
    fn find(accesses: &[FileAccess], screen: &Screen) -> Result<Self, String> {
        let mut exclusions = Self::default();
        for access in accesses {
            let Some(walk) = &access.walk else { continue };
            let Some(start) = real_path(&access.path).ok().filter(|path| path.is_dir()) else { continue };
            let may_show = screen.text_filter(SHELL, std::slice::from_ref(&start));
            for file in screen.policy.files_below(&start, walk, MAX_ENTRIES) {
                let file = file.ok_or_else(|| {
                    format!("over {MAX_ENTRIES} files are too many to check for guarded ones, or an ignore file is too large. Search a smaller folder")
                })?;
                if may_show(&file) {
                    exclusions.open_files.push(file);
                    continue;
                }
                // The names inside a guarded folder, or inside git's own, are too common to exclude one by one.
                let is_guarded = |folder: &&Path| folder.ends_with(".git") || !may_show(folder);
                let folders = file.ancestors().skip(1).take_while(|folder| *folder != start);
                match folders.filter(is_guarded).last() {
                    Some(folder) => exclusions.guarded.insert((folder.to_owned(), true)),
                    None => exclusions.guarded.insert((file, false)),
                };
            }
        }
        Ok(exclusions)
    }

    fn names(&self) -> BTreeSet<(&OsStr, bool)> {
        self.guarded
            .iter()
            .map(|(path, is_folder)| (path.file_name().unwrap_or_default(), *is_folder))
            .collect()
    }

    fn flags(&self, search: Search) -> Vec<String> {
        let flag = |(name, is_folder): (&OsStr, bool)| search.exclusion(&name.to_string_lossy(), is_folder);
        self.names().into_iter().map(flag).collect()
    }

    /// Returns the note that tells the model what was not searched.
    /// grep and ripgrep exclude by name, so an ordinary file that shares a guarded one's name is passed over too.
    fn note(&self, screen: &Screen) -> String {
        if self.guarded.is_empty() {
            return String::new();
        }
        let list = |paths: Vec<&Path>| {
            let names: Vec<String> =
                paths.into_iter().map(|path| screen.policy.workspace.name(path)).collect();
            shorten(&names.join(", "), MAX_LISTED_CHARS)
        };
        let guarded = self.guarded.iter().map(|(path, _)| path.as_path());
        let (nameable, denied): (Vec<&Path>, Vec<&Path>) =
            guarded.partition(|path| screen.policy.denial(SHELL, Use::Read, path).is_none());
        let mut note = String::new();
        if !nameable.is_empty() {
            note += &format!("\n[Not searched, as reading them needs approval: {}]", list(nameable));
        }
        if !denied.is_empty() {
            note +=
                &format!("\n[Not searched: {} that the user's rules deny]", counted(denied.len(), "path"));
        }

        let names = self.names();
        let mut same_named = BTreeSet::new();
        for file in &self.open_files {
            let inside =
                screen.policy.workspace.roots.inside(file).map_or(usize::MAX, |below| below.iter().count());
            for (depth, place) in file.ancestors().take(inside).enumerate() {
                let is_folder = depth > 0;
                let has_excluded_name = names.contains(&(place.file_name().unwrap_or_default(), is_folder));
                if has_excluded_name && !self.guarded.contains(&(place.to_owned(), is_folder)) {
                    same_named.insert(place);
                }
            }
        }
        if !same_named.is_empty() {
            let names = list(same_named.into_iter().collect());
            note += &format!(
                "\n[Not searched either, for having the same name: {names}. grep_search covers them.]"
            );
        }
        note
    }
}
