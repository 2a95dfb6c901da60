//! This module decides whether a reply with no call is the end of the run.

use serde_json::json;

use super::Run;
use crate::agent::conversation::history::History;
use crate::agent::loop_guard;
use crate::api::{Level, Outcome, StopReason};
use crate::config::HookEvent;

/// How often, for one prompt, the model is told to take a step that it has announced.
const MAX_NUDGES: u32 = 3;

impl Run {
    /// Returns the run's outcome, or `None` if the model is to go on.
    pub(super) async fn conclude(
        &mut self,
        answer: String,
        stop: StopReason,
        history: &mut History,
    ) -> Option<Outcome> {
        let cancel = self.context.cancel.clone();
        cancel
            .run_until_cancelled(self.decide_outcome(answer, stop, history))
            .await
            .unwrap_or(Some(Outcome::Cancelled))
    }

    async fn decide_outcome(
        &mut self,
        answer: String,
        stop: StopReason,
        history: &mut History,
    ) -> Option<Outcome> {
        let conversation = &self.conversation;
        let may_nudge = self.settings.conversation.checks_continuation && self.nudges < MAX_NUDGES;
        if may_nudge && loop_guard::meant_to_go_on(&answer, &*conversation.side_jobs).await {
            self.nudges += 1;
            history.add_note(loop_guard::GO_ON);
            return None;
        }
        let fields = || {
            let used = conversation.meter.in_window();
            let limit = conversation.models.current().ok().flatten().map_or(1, |model| model.window);
            json!({
                "stop_hook_active": self.extensions > 0, "last_assistant_message": answer,
                "input_tokens": used, "context_limit": limit, "context_usage": used as f64 / limit as f64,
                "background_tasks": conversation.tasks.running(), "crons": conversation.tasks.schedules(),
                "agent_transcript_path": conversation.role().map(|_| conversation.transcript().to_string_lossy()),
            })
        };
        let kind = conversation.role().map(|role| &*role.kind);
        let event = if kind.is_some() { HookEvent::SubagentStop } else { HookEvent::Stop };
        let said = conversation.hook(event, kind, fields).await;
        let objection = if said.halt.is_none() { said.block.as_ref() } else { None };
        if let Some(reason) = objection
            && self.extensions < conversation.hooks.stop_cap()
        {
            self.extensions += 1;
            history
                .add_note(&format!("[A hook says that you are not done: {reason}]{}", said.context_note()));
            return None;
        }
        let warning = match stop {
            _ if objection.is_some() => {
                Some("A Stop hook still objects, but has kept the run going as often as it may.")
            }
            StopReason::Length => Some("The answer was cut off by the model's length limit."),
            StopReason::Filtered => Some("The answer was cut off by the provider's content filter."),
            StopReason::Complete => answer.trim().is_empty().then_some("The model ended without an answer."),
        };
        if let Some(warning) = warning {
            conversation.notify(Level::Warning, warning).await;
        }
        self.take_notes().await;
        Some(Outcome::Answered(answer))
    }
}
