//! This module looks at the latest commit of the user's repository. Everything here blocks.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Repository;

pub struct Head {
    repository: Repository,
    /// When the commit was made, rounded down to a second.
    pub time: SystemTime,
}

/// Returns the top of the work tree that holds `path`, and when git last did something there. This starts no process.
pub fn activity_near(path: &Path) -> Option<(PathBuf, SystemTime)> {
    let top = path.ancestors().skip(1).find(|folder| folder.join(".git").exists())?;
    let mut folder = top.join(".git");
    if folder.is_file() {
        folder = top.join(std::fs::read_to_string(folder).ok()?.strip_prefix("gitdir: ")?.trim_end());
    }
    // Git makes and removes a lock file in this folder for every commit.
    Some((top.to_owned(), folder.metadata().ok()?.modified().ok()?))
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
