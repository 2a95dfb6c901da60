//! A command sees only the disk, so the agent's edits must get there first.

use std::path::PathBuf;
use std::time::Duration;

use super::approval_wording::{run_choice, short_title};
use super::error::CallError;
use super::scheduler::Scheduler;
use crate::api::text::shorten;
use crate::api::{Action, Choice, Details, Effect, Level, Question, Verdict};
use crate::permissions;
use crate::sys::blocking;
use crate::tools::{Invocation, ToolError, ToolOutput};
use crate::workspace::BufferView;

/// Nothing tells us when another program writes a file.
const DISK_CHECK_INTERVAL: Duration = Duration::from_millis(500);
/// How long a save that the user has begun may take to show.
const SAVE_TIME: Duration = Duration::from_secs(3);
const MAX_NAMES_CHARS: usize = 600;

impl Scheduler<'_> {
    /// Runs a command that has passed the gate, and tells the user and the model wherever disk and buffers disagree.
    pub(in crate::agent) async fn run_command(
        &self,
        invocation: Box<dyn Invocation>,
        action: &Action,
        id: &str,
        on_unsaved_text: Option<bool>,
    ) -> Result<ToolOutput, CallError> {
        let workspace = &self.conversation.workspace;
        let is_wanted = on_unsaved_text.unwrap_or(self.context.prefers_unsaved_text);
        let must_overlay = on_unsaved_text == Some(true)
            && !invocation.outlives_call()
            && !workspace.unsaved().await.is_empty();
        if must_overlay
            || (is_wanted && self.can_overlay(&*invocation).await)
            || self.save_before(action, &*invocation).await?
        {
            return self.run_on_unsaved_text(invocation, action, id).await;
        }
        let mut caveat = self.mention_unsaved().await;
        let before = workspace.disk_times().await;
        let result = self.execute_between_checkpoints(invocation, action).await;
        let outdated = workspace.outdated_since(&before).await;
        if !outdated.is_empty() {
            let names = self.names(&outdated);
            self.advise_reload("command", &outdated, workspace.editor_reloads()).await;
            caveat += &format!(
                "\n[The command changed files that are open in the editor: {names}. Until they are reloaded there, \
                 the file tools see the old text, and refuse to edit it.]"
            );
        }
        with_note(result, &caveat)
    }

    /// `writer` is what changed the files, such as "command".
    pub(super) async fn advise_reload(&self, writer: &str, outdated: &[BufferView], will_reload: bool) {
        let (mut clean, mut diverged) = (Vec::new(), Vec::new());
        for buffer in outdated {
            let has_diverged = self.conversation.workspace.has_diverged(&buffer.path).await;
            if has_diverged { &mut diverged } else { &mut clean }.push(buffer.clone());
        }
        if !clean.is_empty() && !will_reload {
            let line =
                format!("The {writer} changed {} on disk: reload it in the editor", self.names(&clean));
            self.conversation.notify(Level::Warning, &line).await;
        }
        if !diverged.is_empty() {
            let line = format!(
                "The {writer} changed {} on disk, and the buffer has unsaved changes. Reloading loses those, and \
                 saving loses the {writer}'s: copy yours, and then reload it in the editor",
                self.names(&diverged)
            );
            self.conversation.notify(Level::Warning, &line).await;
        }
    }

    async fn execute_between_checkpoints(
        &self,
        invocation: Box<dyn Invocation>,
        action: &Action,
    ) -> Result<ToolOutput, CallError> {
        let mut before = None;
        if invocation.outlives_call() {
            self.conversation.journal.note_command(Vec::new());
        } else if let Effect::Command { command, directory } = &action.effect {
            let taken =
                self.context.cancel.run_until_cancelled(self.conversation.before_command(command, directory));
            before = taken.await.ok_or(CallError::Cancelled)?;
        }
        let result = self.execute(invocation, action, self.context).await;
        if let Some(before) = before {
            self.conversation.after_command(before).await;
        }
        result
    }

    /// Waits until the command may start. Returns whether it is to run on unsaved text after all.
    async fn save_before(&self, action: &Action, invocation: &dyn Invocation) -> Result<bool, CallError> {
        let workspace = &self.conversation.workspace;
        let Effect::Command { command, directory } = action.effect.clone() else { return Ok(false) };
        if workspace.unsaved_edits().await.is_empty() {
            return Ok(false);
        }
        self.context.cancel.run_until_cancelled(workspace.save_edits()).await.ok_or(CallError::Cancelled)?;
        // A command that only looks is not worth holding up for the user to save.
        let text = command.clone();
        if blocking::run(move || permissions::is_read_only(&text, &directory)).await {
            return Ok(false);
        }
        let wants_overlay =
            self.wait_for_saves("command", &command, self.can_overlay(invocation).await).await?;
        Ok(wants_overlay && !invocation.outlives_call())
    }

    /// Returns what the model must be told of unsaved files.
    async fn mention_unsaved(&self) -> String {
        let workspace = &self.conversation.workspace;
        let unsaved = workspace.unsaved().await;
        if unsaved.is_empty() {
            return String::new();
        }
        let names = self.names(&unsaved);
        self.conversation
            .notify(Level::Warning, &format!("The command cannot see unsaved text in {names}"))
            .await;
        let edited = workspace.unsaved_edits().await;
        let mut others = unsaved;
        others.retain(|buffer| edited.iter().all(|own| own.path != buffer.path));
        let mut note = String::new();
        if !edited.is_empty() {
            note += &format!(
                "\n[Your own edits to these are made in the editor, but not yet on disk, so the command did not see \
                 them: {}. A new file is empty on disk until the user saves it. Do not make the edits again; read_file \
                 and grep_search show them.]",
                self.names(&edited)
            );
        }
        if !others.is_empty() {
            note += &format!(
                "\n[The command saw the disk, not the unsaved text in the editor, of: {}]",
                self.names(&others)
            );
        }
        note
    }

    /// Returns whether the user wants it run on unsaved text. `kind` says what waits, such as "command".
    pub(super) async fn wait_for_saves(
        &self,
        kind: &str,
        command: &str,
        can_overlay: bool,
    ) -> Result<bool, CallError> {
        let all_saved = || self.context.cancel.run_until_cancelled(self.all_saved());
        loop {
            let unsaved = self.conversation.workspace.unsaved_edits().await;
            if unsaved.is_empty() {
                return Ok(false);
            }
            match self
                .conversation
                .ask(self.save_question(kind, command, &unsaved, can_overlay), all_saved())
                .await
            {
                // One key can save and answer, and the answer may arrive first.
                Ok(Verdict::Run { on_unsaved_text: false }) => {
                    drop(tokio::time::timeout(SAVE_TIME, all_saved()).await)
                }
                Ok(verdict) => {
                    return Ok(CallError::unless_allowed(verdict)? == Verdict::Run { on_unsaved_text: true });
                }
                // The question was withdrawn, because every file is saved or because the run is cancelled.
                Err(Some(())) => return Ok(false),
                Err(None) => return Err(CallError::Cancelled),
            }
        }
    }

    async fn all_saved(&self) {
        let workspace = &self.conversation.workspace;
        let mut changes = workspace.buffers.watch();
        while !workspace.unsaved_edits().await.is_empty() {
            let _ = tokio::time::timeout(DISK_CHECK_INTERVAL, changes.changed()).await;
        }
    }

    fn save_question(
        &self,
        kind: &str,
        command: &str,
        unsaved: &[BufferView],
        can_overlay: bool,
    ) -> Question {
        let names = self.names(unsaved);
        let mut question = Question {
            title: short_title(&format!("Save {names} to run the {kind}")),
            details: Details::of_words(&format!("$ {command}\nIt starts once these are saved: {names}")),
            needs_editor: true,
            choices: vec![
                Choice::new("Run anyway", "Run anyway, without the unsaved edits", Verdict::Allow),
                Choice::new("Reject", format!("Reject the {kind}"), Verdict::Reject { reason: None }),
            ],
            ..Question::default()
        };
        if can_overlay {
            question.choices.push(run_choice(true));
        }
        question
    }

    pub(super) fn names(&self, buffers: &[BufferView]) -> String {
        self.path_names(buffers.iter().map(|buffer| &buffer.path))
    }

    pub(super) fn path_names<'a>(&self, paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
        let names: Vec<String> =
            paths.into_iter().map(|path| self.conversation.workspace.name(path)).collect();
        shorten(&names.join(", "), MAX_NAMES_CHARS)
    }
}

/// Appends `note` to the command's output, or to its error, since a command that fails has a result too.
pub(in crate::agent) fn with_note(
    result: Result<ToolOutput, CallError>,
    note: &str,
) -> Result<ToolOutput, CallError> {
    match result {
        Err(CallError::Failed(ToolError(text))) => Err(ToolError(text + note).into()),
        result => result.map(|output| ToolOutput { text: output.text + note, ..output }),
    }
}
