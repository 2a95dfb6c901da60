//! Whether a reply with no call is the end of the run.

use serde_json::json;

use super::Run;
use crate::agent::conversation::history::Conversation;
use crate::agent::loop_guard;
use crate::api::{Level, Outcome, StopReason};

/// For one prompt.
const MAX_NUDGES: u32 = 3;

impl Run {
    /// `None` if the model is to go on.
    pub(super) async fn conclude(
        &mut self,
        answer: String,
        stop: StopReason,
        conversation: &mut Conversation,
    ) -> Option<Outcome> {
        let cancel = self.context.cancel.clone();
        cancel
            .run_until_cancelled(self.weigh(answer, stop, conversation))
            .await
            .unwrap_or(Some(Outcome::Cancelled))
    }

    async fn weigh(
        &mut self,
        answer: String,
        stop: StopReason,
        conversation: &mut Conversation,
    ) -> Option<Outcome> {
        let services = &self.services;
        let may_nudge = self.settings.conversation.checks_continuation && self.nudges < MAX_NUDGES;
        if may_nudge && loop_guard::meant_to_go_on(&answer, &*services.advisers).await {
            self.nudges += 1;
            conversation.add_note(loop_guard::GO_ON);
            return None;
        }
        let fields = || {
            let (used, limit) = (
                services.ledger.in_window(),
                services.models.current().ok().flatten().map_or(1, |model| model.window),
            );
            json!({
                "stop_hook_active": self.extensions > 0, "last_assistant_message": answer,
                "input_tokens": used, "context_limit": limit, "context_usage": used as f64 / limit as f64,
                "background_tasks": services.tasks.running(), "crons": services.tasks.schedules(),
                "agent_transcript_path": services.role().map(|_| services.transcript().to_string_lossy()),
            })
        };
        let kind = services.role().map(|role| &*role.kind);
        let said = services.hook(if kind.is_some() { "SubagentStop" } else { "Stop" }, kind, fields).await;
        let wish = said.block.as_ref().filter(|_| said.halt.is_none());
        if let Some(reason) = wish.filter(|_| self.extensions < services.hooks.stop_cap()) {
            self.extensions += 1;
            conversation
                .add_note(&format!("[A hook says that you are not done: {reason}]{}", said.context_note()));
            return None;
        }
        let warning = match stop {
            _ if wish.is_some() => {
                Some("A Stop hook still objects, but has kept the run going as often as it may.")
            }
            StopReason::Length => Some("The answer was cut off by the model's length limit."),
            StopReason::Filtered => Some("The answer was cut off by the provider's content filter."),
            StopReason::Complete => answer.trim().is_empty().then_some("The model ended without an answer."),
        };
        if let Some(warning) = warning {
            services.notify(Level::Warning, warning).await;
        }
        self.take_notes().await;
        Some(Outcome::Answered(answer))
    }
}
