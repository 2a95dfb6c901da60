//! This module runs git for emend's own purposes, with none of the repository's hooks and programs.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

use super::config::{Config, LIST_ARGUMENTS};
use super::{GitError, Program, safe_variables};
use crate::api::text::one_line;
use crate::sys::process;

/// An editor that git started has these variables set, and they would point git at that repository.
const INHERITED: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];
const TIME_LIMIT: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Git {
    pub folder: PathBuf,
    /// This is set for a worktree, whose `.git` file an agent could point elsewhere.
    pub repository: Option<PathBuf>,
    /// An index to use in place of the one that the agent's own git commands use.
    pub index: Option<PathBuf>,
    pub secret_variables: Vec<String>,
}

impl Git {
    /// Runs git with `words`, which are separated by spaces, and then `more`. Returns what it printed.
    pub async fn run(&self, words: &str, more: &[&OsStr]) -> Result<String, GitError> {
        // The configuration is read for each call, because it can depend on the folder and the branch.
        let variables = safe_variables(&self.programs().await?);
        let arguments: Vec<&OsStr> = words.split(' ').map(OsStr::new).chain(more.iter().copied()).collect();
        self.capture(&arguments, &variables).await
    }

    /// Adds the files to the index, whether or not they are ignored.
    pub async fn add_by_name(&self, paths: &[PathBuf]) -> Result<(), GitError> {
        for batch in paths.chunks(200) {
            let names: Vec<&OsStr> = batch.iter().map(|path| path.as_os_str()).collect();
            self.run("--literal-pathspecs add --force --sparse --", &names).await?;
        }
        Ok(())
    }

    /// Runs a command that prints one name, and returns that name.
    pub async fn name(&self, words: &str) -> Result<String, GitError> {
        Ok(self.run(words, &[]).await?.trim_end_matches('\n').to_owned())
    }

    /// Lists the tracked files whose filter `run` turns off, so that a checkout gives them in their stored form.
    pub async fn unfiltered_files(&self) -> Result<Vec<String>, GitError> {
        let mut names = Vec::new();
        let programs = self.programs().await?;
        let mut filters: Vec<&str> = programs.iter().filter_map(Program::filter_name).collect();
        filters.sort_unstable();
        filters.dedup();
        for filter in filters {
            // A path specification takes any character in a value, as long as it is escaped.
            let escaped: String = filter.chars().flat_map(|character| ['\\', character]).collect();
            let listing = self.run("ls-files -z --", &[format!(":(attr:filter={escaped})").as_ref()]).await?;
            names.extend(listing.split_terminator('\0').map(str::to_owned));
        }
        Ok(names)
    }

    async fn programs(&self) -> Result<Vec<Program>, GitError> {
        let listing = self.capture(&LIST_ARGUMENTS.map(OsStr::new), &[]).await?;
        Ok(Config::parse(&listing)?.programs())
    }

    async fn capture(&self, arguments: &[&OsStr], variables: &[(&str, String)]) -> Result<String, GitError> {
        let mut command = process::trusted_command("git").await?;
        command.args(arguments).current_dir(&self.folder).envs(variables.iter().cloned());
        for name in INHERITED {
            command.env_remove(name);
        }
        if let Some(repository) = &self.repository {
            command.env("GIT_DIR", repository).env("GIT_WORK_TREE", &self.folder);
        }
        if let Some(index) = &self.index {
            command.env("GIT_INDEX_FILE", index);
        }

        let verb = arguments.iter().map(|word| word.to_string_lossy()).find(|word| !word.starts_with('-'));
        let verb = verb.unwrap_or_default().into_owned();
        let capture = process::capture(command, b"", &self.secret_variables);
        let Ok(captured) = tokio::time::timeout(TIME_LIMIT, capture).await else {
            return Err(GitError::TimedOut { verb, limit: TIME_LIMIT });
        };
        let captured = captured?;
        if !captured.status.success() {
            return Err(GitError::Failed { verb, message: one_line(&captured.stderr, 300) });
        }
        if captured.stdout.len() as u64 >= process::MAX_OUTPUT_BYTES {
            return Err(GitError::TooMuchOutput { verb, limit_mib: process::MAX_OUTPUT_BYTES >> 20 });
        }
        Ok(captured.stdout)
    }
}
