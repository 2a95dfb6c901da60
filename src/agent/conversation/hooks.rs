//! This module calls hooks, and passes on what they have to say to the user.

use futures::FutureExt;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Conversation;
use crate::api::Level;
use crate::config::HookEvent;
use crate::hooks::{Answer, HookCall};

/// The events whose hooks commonly check or format what the agent has written.
const AFTER_WORK: &[HookEvent] =
    &[HookEvent::PostToolUse, HookEvent::PostToolBatch, HookEvent::Stop, HookEvent::SubagentStop];

impl Conversation {
    /// Runs the event's hooks, and returns their answer.
    /// `fields` is called only if a hook listens. A hook that wants the run to end is noted in `signals.halt`.
    pub(in crate::agent) async fn hook(
        &self,
        event: HookEvent,
        subject: Option<&str>,
        fields: impl FnOnce() -> Value,
    ) -> Answer {
        if !self.hooks.listen_to(event) {
            return Answer::default();
        }
        let call = self.hook_call(event, subject, fields());
        let answer = if AFTER_WORK.contains(&event) && self.hooks.has_command_for(event, subject) {
            // The box keeps the run's future within the compiler's limit on nested types.
            self.ask_on_saved_files(call).boxed().await
        } else {
            self.hooks.ask(call).await
        };
        for (level, lines) in [(Level::Warning, &answer.failures), (Level::Info, &answer.messages)] {
            for line in lines {
                self.notify(level, line).await;
            }
        }
        if answer.halt.is_some() {
            self.signals.halt.lock().clone_from(&answer.halt);
        }
        answer
    }

    /// A hook's command sees only the disk. So the agent's edits are saved first, and the user and the model are
    /// told wherever disk and buffers still disagree.
    async fn ask_on_saved_files(&self, call: HookCall<'_>) -> Answer {
        let (workspace, hook) = (&self.workspace, format!("A {} hook", call.event));
        workspace.save_edits().await;
        let unseen = workspace.unsaved_edits().await;
        let before = workspace.disk_times().await;
        let mut answer = self.hooks.ask(call).await;
        if !unseen.is_empty() {
            let problem =
                format!("{hook} sees only the disk, and this editor has not saved the agent's edits");
            self.report_problems(&[problem]).await;
            if answer.block.is_some() || !answer.context.is_empty() {
                let names = workspace.names(&unseen);
                answer.context.push(format!(
                    "The hook did not see your edits to these, which are not yet on disk: {names}"
                ));
            }
        }
        let outdated = workspace.outdated_since(before).await;
        // A notice is also what makes the Neovim plugin look for files to reload.
        if !outdated.is_empty() && workspace.editor_reloads() {
            self.notify(Level::Info, &format!("{hook} changed {}", workspace.names(&outdated))).await;
        }
        self.advise_reload(&hook, &outdated).await;
        answer
    }

    /// Runs the event's hooks, and returns `None` if a cancel kept them from answering.
    /// With no hook there is nothing to cancel.
    pub(in crate::agent) async fn hook_unless_cancelled(
        &self,
        cancel: &CancellationToken,
        event: HookEvent,
        subject: Option<&str>,
        fields: impl FnOnce() -> Value,
    ) -> Option<Answer> {
        if !self.hooks.listen_to(event) {
            return Some(Answer::default());
        }
        cancel.run_until_cancelled(self.hook(event, subject, fields)).await
    }

    /// Starts the event's hooks without waiting for them, for events that need no answer.
    pub(in crate::agent) fn tell(
        &self,
        event: HookEvent,
        subject: Option<&str>,
        fields: impl FnOnce() -> Value,
    ) {
        if self.hooks.listen_to(event) {
            self.hooks.tell(self.hook_call(event, subject, fields()));
        }
    }

    pub(in crate::agent) fn end_conversation(&self, reason: &str) {
        if self.hooks.has_conversation() {
            self.tell(HookEvent::SessionEnd, Some(reason), || json!({ "reason": reason }));
            self.hooks.end_conversation();
        }
    }

    pub(in crate::agent) fn announce(&self, kind: &str, message: &str) {
        self.tell(
            HookEvent::Notification,
            Some(kind),
            || json!({ "notification_type": kind, "title": "emend", "message": message }),
        );
    }

    fn hook_call<'a>(&self, event: HookEvent, subject: Option<&'a str>, mut fields: Value) -> HookCall<'a> {
        if let Some(role) = self.role() {
            fields["agent_id"] = role.id.as_str().into();
            fields["agent_type"] = role.kind.as_str().into();
        }
        HookCall { event, subject, fields, mode: self.gate.mode(), model: self.side_jobs.clone() }
    }
}
