//! Hooks that follow the agent's changes commonly check or format files. So they wait for saves as its own
//! commands do, and what they do to its files is marked and undone with the run.

use std::collections::BTreeSet;

use serde_json::Value;

use super::error::CallError;
use super::scheduler::Scheduler;
use crate::api::Level;
use crate::config::HookEvent;
use crate::hooks::Answer;

impl Scheduler<'_> {
    pub(super) async fn hook_after_call(
        &self,
        event: HookEvent,
        subject: Option<&str>,
        fields: Value,
        may_have_written: bool,
    ) -> Result<Answer, CallError> {
        if may_have_written {
            self.hook_after_changes(event, subject, || fields).await
        } else {
            self.hook(event, subject, || fields).await
        }
    }

    /// Runs the event's hooks. Only the run's own files are watched, so that undo leaves a hook's log alone.
    pub(in crate::agent) async fn hook_after_changes(
        &self,
        event: HookEvent,
        subject: Option<&str>,
        fields: impl FnOnce() -> Value,
    ) -> Result<Answer, CallError> {
        let (conversation, cancel) = (self.conversation, &self.context.cancel);
        let commands = conversation.hooks.commands_for(event, subject).join("\n");
        if commands.is_empty() || !conversation.journal.has_open_run() {
            return self.hook(event, subject, fields).await;
        }
        let (workspace, hook) = (&conversation.workspace, format!("{event} hook"));
        cancel.run_until_cancelled(workspace.save_edits()).await.ok_or(CallError::Cancelled)?;
        match self.wait_for_saves(&hook, &commands, false).await {
            Ok(_) => {}
            Err(CallError::Cancelled) => return Err(CallError::Cancelled),
            Err(_) => {
                return Ok(Answer { context: vec![format!("The {hook} was not run.")], ..Answer::default() });
            }
        }
        let unseen = workspace.unsaved_edits().await;
        let times = workspace.disk_times().await;
        let (edited, watch) = workspace.watch_edited_files(&conversation.journal).await;

        let answer = self.hook(event, subject, fields).await;

        let mut changed = BTreeSet::new();
        for path in edited {
            if workspace.record_since_write(&path, &watch, &conversation.journal).await {
                changed.insert(path);
            }
        }
        drop(watch);
        let outdated = workspace.outdated_since(times).await;
        changed.extend(outdated.iter().map(|buffer| buffer.path.clone()));
        // A notice is also what makes the Neovim plugin look for files to reload.
        if !changed.is_empty() {
            conversation
                .notify(Level::Info, &format!("The {hook} changed {}", self.path_names(&changed)))
                .await;
        }
        self.advise_reload(&hook, &outdated).await;

        let mut answer = answer?;
        if !unseen.is_empty() {
            let names = self.names(&unseen);
            answer.context.push(format!(
                "The hook did not see your edits to these, which are not yet on disk: {names}"
            ));
        }
        let screen = conversation.gate.screen();
        changed.retain(|path| screen.denial(path).is_none());
        if !changed.is_empty() {
            let names = self.path_names(&changed);
            answer
                .context
                .push(format!("A hook has since changed {names}. Read what you need of that again."));
        }
        Ok(answer)
    }
}
