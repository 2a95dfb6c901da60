//! This module inspects the repository that git would find from a folder, without running any of its programs.
//! Everything here blocks.

use std::path::{Path, PathBuf};

use super::config::{Config, LIST_ARGUMENTS};
use super::query::{self, Answer};
use super::{GitError, Program, safe_variables};

const MAX_SUBMODULES: usize = 200;
const SUBMODULE_MODE: &str = "160000 ";

pub struct Repository {
    pub folder: PathBuf,
    /// The top of the work tree, or `None` if the folder is in none.
    pub top: Option<PathBuf>,
    /// The programs that the configuration of this repository names, or that of a submodule.
    pub programs: Vec<Program>,
}

impl Repository {
    /// Inspects the repository. Its submodules count too if `enters_submodules` says that a command runs git in them.
    pub fn inspect(folder: &Path, enters_submodules: bool) -> Result<Self, GitError> {
        let programs = read_config(folder)?.programs();
        let mut repository = Self { folder: folder.to_owned(), top: find_top(folder)?, programs };
        let mut pending = Vec::from_iter(repository.top.clone().filter(|_| enters_submodules));
        let mut count = 0;
        while let Some(top) = pending.pop() {
            for submodule in submodules_of(&top)? {
                count += 1;
                if count > MAX_SUBMODULES {
                    let message = format!("there are over {MAX_SUBMODULES} submodules to check");
                    return Err(GitError::Failed { verb: "ls-files".to_owned(), message });
                }
                repository.programs.extend(read_config(&submodule)?.programs());
                // A submodule's configuration can put its work tree in another folder.
                pending.extend(find_top(&submodule)?.filter(|inner| *inner != top));
            }
        }
        Ok(repository)
    }

    /// Runs a command that only reads, with none of the repository's programs.
    pub fn ask(&self, arguments: &[&str]) -> Result<Answer, GitError> {
        let mut variables = safe_variables(&self.programs);
        variables.push(("GIT_LFS_SKIP_SMUDGE", "1".to_owned()));
        query::ask(&self.folder, arguments, &variables)
    }

    /// Returns the object's type, such as `blob`. It is empty if no object has that name.
    pub fn type_of(&self, name: &str) -> Result<String, GitError> {
        Ok(self.ask(&["cat-file", "-t", name])?.text.trim().to_owned())
    }

    /// Returns `HEAD`, or the hash of the empty tree if there is no commit yet.
    pub fn head_or_empty_tree(&self) -> Result<String, GitError> {
        if self.ask(&["rev-parse", "--verify", "HEAD"])?.code == Some(0) {
            return Ok("HEAD".to_owned());
        }
        Ok(self.ask(&["hash-object", "-t", "tree", "--stdin"])?.text.trim().to_owned())
    }

    /// Returns the name of each file that differs from `base`, and both names of one that was moved.
    pub fn changes_since(&self, base: &str) -> Result<Vec<Vec<String>>, GitError> {
        let arguments = ["-c", "diff.relative=false", "diff", "--name-status", "-z", "-M", base, "--"];
        let listing = self.ask(&arguments)?.text;
        let mut fields = listing.split_terminator('\0');
        let mut changes = Vec::new();
        while let Some(status) = fields.next() {
            let count = if status.starts_with('R') { 2 } else { 1 };
            changes.push(fields.by_ref().take(count).map(str::to_owned).collect());
        }
        Ok(changes)
    }

    /// Whether `core.worktree` points git at files other than those beside the repository.
    pub fn has_distant_work_tree(&self) -> bool {
        let is_beside_repository = |top: &Path| self.folder.starts_with(top) && top.join(".git").exists();
        self.top.as_deref().is_some_and(|top| !is_beside_repository(top))
    }
}

pub(super) fn read_config(folder: &Path) -> Result<Config, GitError> {
    let answer = query::ask(folder, &LIST_ARGUMENTS, &[])?;
    if answer.is_error() {
        let message = "the configuration is damaged, or git is older than 2.26".to_owned();
        return Err(GitError::Failed { verb: "config".to_owned(), message });
    }
    Config::parse(&answer.text)
}

fn find_top(folder: &Path) -> Result<Option<PathBuf>, GitError> {
    let answer = query::ask(folder, &["rev-parse", "--show-toplevel"], &[])?;
    Ok(answer.text.strip_suffix('\n').filter(|_| !answer.is_error()).map(PathBuf::from))
}

/// Returns the submodules that are checked out. The index decides what a submodule is, whatever `.gitmodules` says.
fn submodules_of(top: &Path) -> Result<Vec<PathBuf>, GitError> {
    let listing = query::ask(top, &["ls-files", "--stage", "-z"], &safe_variables([]))?.text;
    let mut folders = Vec::new();
    for entry in listing.split('\0').filter(|entry| entry.starts_with(SUBMODULE_MODE)) {
        let name = entry.split_once('\t').unwrap_or_default().1;
        if name.contains('\u{fffd}') {
            let message = "a submodule has a name that is not UTF-8".to_owned();
            return Err(GitError::Failed { verb: "ls-files".to_owned(), message });
        }
        if top.join(name).join(".git").exists() {
            folders.push(top.join(name));
        }
    }
    Ok(folders)
}
