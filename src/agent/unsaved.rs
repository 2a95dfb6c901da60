//! A command sees only the disk, so the agent's edits must get there first.

use std::time::Duration;

use super::approvals::short_title;
use super::scheduler::{Halt, Scheduler};
use crate::protocol::text::{printable, shorten};
use crate::protocol::{Choice, Level, Question, Verdict};
use crate::tools::{ToolError, ToolOutput};
use crate::workspace::BufferView;
use crate::{blocking, permissions};

/// Nothing tells us when another program writes a file.
const DISK_CHECK_INTERVAL: Duration = Duration::from_millis(500);
const MAX_NAMES_CHARS: usize = 600;

impl Scheduler<'_> {
    /// Awaits `execution`, and tells the user and the model wherever disk and buffers disagree.
    pub(super) async fn run_beside_buffers(
        &self,
        command: &str,
        execution: impl Future<Output = Result<ToolOutput, Halt>>,
    ) -> Result<ToolOutput, Halt> {
        let workspace = &self.services.workspace;
        let mut caveat = self.save_before(command).await?;
        let before = workspace.disk_times().await;
        let result = execution.await;
        let outdated = workspace.outdated_since(before).await;
        if !outdated.is_empty() {
            let names = self.names(&outdated);
            self.services
                .notify(
                    Level::Warning,
                    &format!("The command changed {names} on disk: reload it in the editor"),
                )
                .await;
            caveat += &format!(
                "\n[The command changed files that are open in the editor: {names}. Until the user reloads them, \
                 the file tools see the old text, and an edit would discard what the command did.]"
            );
        }
        match result {
            Err(Halt::Failed(ToolError(text))) => Err(ToolError(text + &caveat).into()),
            result => result.map(|output| ToolOutput { text: output.text + &caveat, ..output }),
        }
    }

    /// Waits until `command` may start. Returns what the model must be told of unsaved files.
    async fn save_before(&self, command: &str) -> Result<String, Halt> {
        let workspace = &self.services.workspace;
        if !workspace.unsaved_edits().await.is_empty() {
            let text = command.to_owned();
            if !blocking::run(move || permissions::is_read_only(&text)).await {
                self.context
                    .cancel
                    .run_until_cancelled(workspace.save_edits())
                    .await
                    .ok_or(Halt::Cancelled)?;
                self.wait_for_saves(command).await?;
            }
        }
        let unsaved = workspace.unsaved().await;
        if unsaved.is_empty() {
            return Ok(String::new());
        }
        let names = self.names(&unsaved);
        self.services
            .notify(Level::Warning, &format!("The command cannot see unsaved text in {names}"))
            .await;
        Ok(format!("\n[The command saw the disk, not the unsaved text in the editor, of: {names}]"))
    }

    async fn wait_for_saves(&self, command: &str) -> Result<(), Halt> {
        let workspace = &self.services.workspace;
        let mut changes = workspace.buffers.watch();
        let unsaved = workspace.unsaved_edits().await;
        if unsaved.is_empty() {
            return Ok(());
        }
        let all_saved = async {
            while !workspace.unsaved_edits().await.is_empty() {
                let _ = tokio::time::timeout(DISK_CHECK_INTERVAL, changes.changed()).await;
            }
        };
        let names = self.names(&unsaved);
        let question = Question {
            title: short_title(&format!("Save {names} to run the command")),
            detail: printable(&format!("$ {command}\nIt starts once these are saved: {names}")),
            needs_editor: true,
            choices: vec![
                Choice {
                    label: "Run anyway",
                    sentence: "Run anyway, without the unsaved edits".to_owned(),
                    verdict: Verdict::Allow,
                },
                Choice {
                    label: "Reject",
                    sentence: "Reject the command".to_owned(),
                    verdict: Verdict::Reject { reason: None },
                },
            ],
            ..Question::default()
        };
        match self.services.ask(question, self.context.cancel.run_until_cancelled(all_saved)).await {
            Ok(verdict) => Halt::unless_allowed(verdict).map(drop),
            Err(saved) => saved.ok_or(Halt::Cancelled),
        }
    }

    fn names(&self, buffers: &[BufferView]) -> String {
        let names: Vec<String> =
            buffers.iter().map(|buffer| self.services.workspace.name(&buffer.path)).collect();
        shorten(&names.join(", "), MAX_NAMES_CHARS)
    }
}
