//! This module looks at the latest commit of the user's repository. Everything here blocks.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Repository;

pub struct Head {
    repository: Repository,
    /// When the commit was made, rounded down to a second.
    pub time: SystemTime,
}

/// What a work tree has checked out.
pub enum Checkout {
    Branch(String),
    Detached,
    Unknown,
}

/// Returns the top of the work tree that holds `folder`, and git's own folder for it.
fn work_tree_of(folder: &Path) -> Option<(&Path, PathBuf)> {
    let top = folder.ancestors().find(|folder| folder.join(".git").exists())?;
    let mut own = top.join(".git");
    if own.is_file() {
        own = top.join(std::fs::read_to_string(own).ok()?.strip_prefix("gitdir: ")?.trim_end());
    }
    Some((top, own))
}

/// Returns the top of the work tree that holds `path`, and when git last did something there. This starts no process.
pub fn activity_near(path: &Path) -> Option<(PathBuf, SystemTime)> {
    let (top, own) = work_tree_of(path.parent()?)?;
    // Git makes and removes a lock file in this folder for every commit.
    Some((top.to_owned(), own.metadata().ok()?.modified().ok()?))
}

/// Returns `None` if the folder is in no work tree. This starts no process, because the first request waits for it.
pub fn checkout_at(folder: &Path) -> Option<Checkout> {
    const MAX_HEAD_BYTES: u64 = 4_096;
    let file = work_tree_of(folder)?.1.join("HEAD");
    let is_plain = file.metadata().is_ok_and(|found| found.is_file() && found.len() <= MAX_HEAD_BYTES);
    let head = if is_plain { std::fs::read_to_string(file).unwrap_or_default() } else { String::new() };
    let head = head.trim_end();
    Some(match head.strip_prefix("ref: refs/heads/") {
        // A repository that keeps its references in a table has this stand-in.
        Some(name) if name != ".invalid" && !name.contains(char::is_whitespace) => {
            Checkout::Branch(name.to_owned())
        }
        None if !head.is_empty() && head.bytes().all(|byte| byte.is_ascii_hexdigit()) => Checkout::Detached,
        _ => Checkout::Unknown,
    })
}

impl Head {
    /// Returns `None` if the repository at `top` has no commit, or cannot be read.
    pub fn of(top: &Path) -> Option<Self> {
        let repository = Repository::inspect(top, false).ok()?;
        let answer = repository.ask(&["log", "-1", "--no-show-signature", "--format=%ct"]).ok()?;
        let time =
            SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(answer.text.trim().parse().ok()?))?;
        Some(Self { repository, time })
    }

    /// Returns the file's text in the commit, or `None` if the commit has no such file.
    pub fn text_of(&self, path: &Path) -> Option<String> {
        let name = path.strip_prefix(&self.repository.folder).ok()?.to_str()?;
        let object = format!("HEAD:./{}", name.replace(std::path::MAIN_SEPARATOR, "/"));
        let answer = self.repository.ask(&["cat-file", "blob", &object]).ok()?;
        (!answer.is_error()).then_some(answer.text)
    }
}
