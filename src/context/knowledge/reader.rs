//! The reader reads the files of instructions, rules, skills, commands and agents. A project may be anyone's,
//! so its files must not lead out of it or to its secrets.

use std::collections::HashSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::config::{config_folder, home_folder, qwen_folder, short_name};
use crate::permissions::Screen;
use crate::workspace::{FileError, Workspace, real_path};

const MAX_FILE_BYTES: usize = 100_000;
/// This limits the number of files of one kind in one folder.
const MAX_FILES: usize = 500;
pub const MAX_DEPTH: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    User,
    Project,
}

pub struct Reader<'a> {
    pub workspace: &'a Arc<Workspace>,
    screen: &'a Screen,
    /// The real paths of the files that were read, none of which is read twice.
    pub taken: HashSet<PathBuf>,
    /// The built-in commands that a project's files cannot replace.
    pub reserved_names: &'a [&'a str],
    pub problems: Vec<String>,
}

impl<'a> Reader<'a> {
    pub fn new(workspace: &'a Arc<Workspace>, screen: &'a Screen, taken: HashSet<PathBuf>) -> Self {
        Self { workspace, screen, taken, reserved_names: &[], problems: Vec::new() }
    }

    /// Returns the folders named `kind`, from the lowest precedence to the highest.
    pub fn folders(&self, kind: &str, other_tools: &[&str]) -> Vec<(PathBuf, Level)> {
        let home = home_folder();
        let mut folders = Vec::new();
        let in_home =
            |name: &&str| if *name == ".qwen" { qwen_folder() } else { Some(home.as_ref()?.join(name)) };
        folders.extend(other_tools.iter().filter_map(in_home).map(|folder| (folder, Level::User)));
        if let Some(folder) = config_folder() {
            folders.push((folder, Level::User));
        }
        for root in self.workspace.roots.all().iter().rev().flat_map(|root| [top_of(root), root]) {
            for name in other_tools.iter().chain(&[".emend"]) {
                folders.push((root.join(name), Level::Project));
            }
        }
        folders.dedup();
        folders
            .into_iter()
            .map(|(folder, level)| (folder.join(kind), level))
            .filter(|(folder, _)| folder.is_dir())
            .collect()
    }

    /// Returns the wanted files below `folder`, sorted by path.
    pub fn files_in(
        &mut self,
        folder: &Path,
        depth: usize,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Vec<PathBuf> {
        let mut walk = ignore::WalkBuilder::new(folder);
        walk.standard_filters(false).hidden(true).follow_links(true).max_depth(Some(depth));
        let paths = walk
            .sort_by_file_path(Path::cmp)
            .build()
            .take(20 * MAX_FILES)
            .flatten()
            .map(ignore::DirEntry::into_path);
        let mut files: Vec<PathBuf> = paths.filter(|path| is_wanted(path) && path.is_file()).collect();
        if files.len() > MAX_FILES {
            self.complain(folder, format!("holds over {MAX_FILES} files, and the rest are left out"));
            files.truncate(MAX_FILES);
        }
        files
    }

    /// Returns the file's text with no BOM, and with `\n` for line endings. Returns `None` if the file is
    /// missing, was read before, or cannot be used.
    pub fn read(&mut self, path: &Path, level: Level) -> Option<String> {
        let buffer = self.workspace.buffers.at(path);
        if buffer.is_none() && !path.is_file() {
            return None;
        }
        let real = real_path(path).ok()?;
        if !self.taken.insert(real.clone()) {
            return None;
        }
        let text = match self.screen.denial(path).or_else(|| self.screen.denial(&real)) {
            Some(rule) => Err(format!("is denied by the rule {rule}")),
            None if level == Level::Project && !self.is_in_project(&real) && real != path => {
                Err("is a link that leads out of the project".to_owned())
            }
            None if level == Level::Project && !self.screen.is_ordinary(&real) => {
                Err("may hold secrets, or needs approval".to_owned())
            }
            None => self.workspace.read_now(&real).map_err(|error| match error {
                FileError::NotText | FileError::NotUtf8(_) => {
                    "is not UTF-8 text. Save it as UTF-8".to_owned()
                }
                error => error.to_string(),
            }),
        };
        match text {
            Ok(text) if text.len() <= MAX_FILE_BYTES => {
                return Some(text.replace("\r\n", "\n").replace('\r', "\n"));
            }
            Ok(_) => self.skip(path, format!("is over the limit of {} kB", MAX_FILE_BYTES / 1_000)),
            Err(problem) => self.skip(path, problem),
        }
        None
    }

    /// A whole repository counts as the project, even if only one of its folders is open.
    pub fn is_in_project(&self, real: &Path) -> bool {
        self.workspace.roots.all().iter().any(|root| real.starts_with(top_of(root)))
    }

    pub fn name(&self, path: &Path) -> String {
        if self.workspace.contains(path) { self.workspace.name(path) } else { short_name(path) }
    }

    pub fn skip(&mut self, path: &Path, problem: impl Display) {
        self.complain(path, format!("is left out: it {problem}"));
    }

    pub fn complain(&mut self, path: &Path, problem: impl Display) {
        self.problems.push(format!("{} {problem}", self.name(path)));
    }
}

/// Returns the top of the repository that holds `root`. A home folder that is a repository does not count.
pub fn top_of(root: &Path) -> &Path {
    let home = home_folder().and_then(|home| real_path(&home).ok());
    let mut below_home = root.ancestors().take_while(|&folder| Some(folder) != home.as_deref());
    below_home.find(|folder| folder.join(".git").exists()).unwrap_or(root)
}

pub fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(ending))
}

/// Whether a folder that `Reader::folders` has returned is Claude Code's.
pub fn is_claudes(folder: &Path) -> bool {
    folder.parent().is_some_and(|parent| parent.ends_with(".claude"))
}
