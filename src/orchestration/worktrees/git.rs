//! Running git for emend's own purposes, so that none of the repository's hooks runs.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

use tokio::process::Command;

use crate::process;
use crate::protocol::text::one_line;

/// An editor that git started has these set.
const INHERITED: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];
const TIME: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Git {
    pub folder: PathBuf,
    /// Set for a worktree, whose `.git` file an agent could point elsewhere.
    pub repository: Option<PathBuf>,
    /// In place of the one that the agent's own git commands use.
    pub index: Option<PathBuf>,
    pub secret_variables: Vec<String>,
}

impl Git {
    /// `words` are parted by spaces. Returns what it printed.
    pub async fn run(&self, words: &str, more: &[&OsStr]) -> Result<String, String> {
        let mut command = Command::new("git");
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "--literal-pathspecs"]);
        command.args(words.split(' ')).args(more).current_dir(&self.folder).env("GIT_OPTIONAL_LOCKS", "0");
        INHERITED.iter().for_each(|name| _ = command.env_remove(name));
        if let Some(repository) = &self.repository {
            command.env("GIT_DIR", repository).env("GIT_WORK_TREE", &self.folder);
        }
        command.envs(self.index.iter().map(|index| ("GIT_INDEX_FILE", index)));
        let verb = words.split(' ').next().unwrap_or_default();
        let ran = tokio::time::timeout(TIME, process::capture(command, b"", &self.secret_variables)).await;
        match ran.map_err(|_| format!("git {verb} did not end within ten minutes"))? {
            Err(error) => Err(format!("git could not be run in {}: {error}", self.folder.display())),
            Ok(ran) if !ran.status.success() => {
                Err(format!("git {verb} failed: {}", one_line(&ran.stderr, 300)))
            }
            Ok(ran) if ran.stdout.len() as u64 >= process::MAX_OUTPUT_BYTES => {
                Err(format!("git {verb} printed over 4 MiB"))
            }
            Ok(ran) => Ok(ran.stdout),
        }
    }

    /// Whether or not they are ignored.
    pub async fn add_by_name(&self, paths: &[PathBuf]) -> Result<(), String> {
        for paths in paths.chunks(200) {
            self.run(
                "add --force --sparse --",
                &paths.iter().map(|path| path.as_os_str()).collect::<Vec<_>>(),
            )
            .await?;
        }
        Ok(())
    }

    /// For a command that prints one name.
    pub async fn name(&self, words: &str) -> Result<String, String> {
        Ok(self.run(words, &[]).await?.trim_end_matches('\n').to_owned())
    }
}
