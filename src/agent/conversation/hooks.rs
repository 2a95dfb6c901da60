//! This module calls hooks, and passes on what they have to say to the user.

use std::path::PathBuf;

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Conversation;
use crate::api::Level;
use crate::config::HookEvent;
use crate::hooks::{Answer, HookCall};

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
        self.ask_hooks(self.hook_call(event, subject, fields())).await
    }

    pub(in crate::agent) async fn ask_hooks(&self, call: HookCall<'_>) -> Answer {
        let answer = self.hooks.ask(call).await;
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

    /// Notes an edit for this run and for those that started it, so that their hooks wait for it to be saved.
    pub(in crate::agent) fn note_edit(&self, paths: &[PathBuf]) {
        for each in self.ancestry() {
            each.signals.edited.lock().extend(paths.iter().cloned());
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

    pub(in crate::agent) fn hook_call<'a>(
        &self,
        event: HookEvent,
        subject: Option<&'a str>,
        mut fields: Value,
    ) -> HookCall<'a> {
        if let Some(role) = self.role() {
            fields["agent_id"] = role.id.as_str().into();
            fields["agent_type"] = role.kind.as_str().into();
        }
        HookCall {
            event,
            subject,
            fields,
            mode: self.gate.mode(),
            model: self.side_jobs.clone(),
            skips_commands: false,
        }
    }
}
