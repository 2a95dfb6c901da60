//! This module takes checkpoints around a command that can write, and records its changes in the journal.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::Conversation;
use crate::api::text::shorten;
use crate::api::{Event, Level, Mode, ToolCall, tool_names};
use crate::checkpoints::{Checkpoint, CheckpointError};
use crate::permissions;
use crate::sys::blocking;
use crate::workspace::CommandWatch;

/// A checkpoint that takes longer than this is shown as a step.
const UNNOTICED_TIME: Duration = Duration::from_millis(500);

/// The project as it was before a command.
pub struct BeforeCommand {
    watch: CommandWatch,
    checkpoints: Vec<(PathBuf, Checkpoint)>,
}

impl Conversation {
    /// What is done in a subagent's worktree is undone only once it has come back, as edits.
    fn takes_checkpoints(&self) -> bool {
        self.gate.mirror().is_none()
    }

    /// Returns the project's folders, without those that lie inside another.
    fn outermost_roots(&self) -> Vec<PathBuf> {
        let all = self.workspace.roots.all();
        let is_inner = |root: &PathBuf| all.iter().any(|other| other != root && root.starts_with(other));
        all.iter().filter(|root| !is_inner(root)).cloned().collect()
    }

    /// Starts the first checkpoint in the background, if the call that the model has just sent will need one. That
    /// one copies the project, which can go on while the reply ends and while a person decides.
    pub(in crate::agent) fn anticipate(&self, call: &ToolCall) {
        let checkpoints = self.runtime.checkpoints.clone();
        let is_wanted =
            call.name == tool_names::SHELL && self.takes_checkpoints() && self.gate.mode() != Mode::Plan;
        if !is_wanted || checkpoints.has_taken_any() {
            return;
        }
        let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
        let folder = self.workspace.roots.first();
        let roots = self.outermost_roots();
        let secrets = self.models.secrets();
        tokio::task::spawn_blocking(move || {
            if arguments["command"]
                .as_str()
                .is_some_and(|command| !permissions::is_read_only(command, &folder))
            {
                for root in roots {
                    // The checkpoint before the command meets the same problem, and reports it.
                    let _ = checkpoints.take(&root, &secrets);
                }
            }
        });
    }

    /// Returns `None` if the command needs no checkpoint.
    pub(in crate::agent) async fn before_command(
        &self,
        command: &str,
        folder: &Path,
    ) -> Option<BeforeCommand> {
        let (command, folder) = (command.to_owned(), folder.to_owned());
        if !self.takes_checkpoints()
            || blocking::run(move || permissions::is_read_only(&command, &folder)).await
        {
            return None;
        }
        let mut before =
            BeforeCommand { watch: self.workspace.begin_command().await, checkpoints: Vec::new() };
        for root in self.outermost_roots() {
            let (checkpoints, secrets, target) =
                (self.runtime.checkpoints.clone(), self.models.secrets(), root.clone());
            match self.wait_for_checkpoint(move || checkpoints.take(&target, &secrets)).await {
                Ok(checkpoint) => before.checkpoints.push((root, checkpoint)),
                Err(error) => self.report_checkpoint_error(&error).await,
            }
        }
        Some(before)
    }

    pub(in crate::agent) async fn after_command(&self, BeforeCommand { watch, checkpoints }: BeforeCommand) {
        self.journal.note_command(Vec::new());
        for (root, checkpoint) in checkpoints {
            let secrets = self.models.secrets();
            let changes = match self.wait_for_checkpoint(move || checkpoint.changes_since(&secrets)).await {
                Ok(changes) => changes,
                Err(error) => {
                    self.report_checkpoint_error(&error).await;
                    continue;
                }
            };
            let left_out: Vec<PathBuf> = changes.not_covered.iter().map(|(path, _)| path.clone()).collect();
            self.workspace.record_command(&root, changes.files, &left_out, &watch, &self.journal).await;
            self.journal.note_command(changes.to_sync);
            let files = changes.not_covered.iter().filter(|(path, _)| !watch.has_seen(path));
            let files: Vec<String> =
                files.map(|(path, why)| format!("{}, which {why}", self.workspace.name(path))).collect();
            if !files.is_empty() {
                let line = format!(
                    "Undo does not cover what the command did to {}",
                    shorten(&files.join("; "), 300)
                );
                self.notify(Level::Warning, &line).await;
            }
        }
        let checkpoints = self.runtime.checkpoints.clone();
        tokio::task::spawn_blocking(move || checkpoints.prune());
    }

    async fn wait_for_checkpoint<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let started = std::time::Instant::now();
        let mut work = std::pin::pin!(blocking::run(work));
        let result = match tokio::time::timeout(UNNOTICED_TIME, &mut work).await {
            Ok(result) => result,
            Err(_) => {
                self.emit(Event::Step("Taking a checkpoint for undo".to_owned())).await;
                work.await
            }
        };
        tracing::info!(ms = started.elapsed().as_millis(), "took a checkpoint");
        result
    }

    async fn report_checkpoint_error(&self, error: &CheckpointError) {
        self.report_problems(&[format!("Undo does not cover commands{error}")]).await;
    }
}
