//! This module decides when and how far a run compresses its history.

use std::iter::successors;

use serde_json::json;

use super::Run;
use crate::agent::compression::summary::Summariser;
use crate::agent::compression::{Trigger, shrink, size};
use crate::agent::conversation::history::History;
use crate::api::text::head_and_tail;
use crate::api::{Event, Level, Message, Todo};
use crate::config::HookEvent;
use crate::store::{Compression, RecordBody};
use crate::tools::MAX_RESULT_CHARS;

/// However little the prompt and the tools leave, the history gets this many tokens.
const LEAST_ROOM: u64 = 600;
/// After this many failed summaries in a row, a run no longer asks for one unless it must.
const MAX_FAILURES: u32 = 3;
const LEAST_TEXT_CHARS: usize = 400;

/// The sizes that decide on a compression, all in tokens.
#[derive(Clone, Copy)]
struct Budget {
    window: u64,
    /// What the history may take before it is compressed, by our own estimate.
    room: u64,
    /// What the history may take and still leave room for a reply.
    most: u64,
    /// The history's size, by our own estimate.
    history_tokens: u64,
}

impl Run {
    /// Returns the next request's size in tokens: what the server last counted, plus an estimate of what
    /// has come since.
    pub(super) fn request_size(&self, history: &History) -> u64 {
        let messages = history.messages();
        let since_reply = messages.rsplit(|message| matches!(message, Message::Assistant(_))).next();
        let counted =
            self.conversation.meter.in_window().saturating_add(size::of(since_reply.unwrap_or_default()));
        counted.max(self.frame_size + size::of(messages))
    }

    pub(super) async fn warn_if_crowded(&self) {
        let Ok(Some(model)) = self.conversation.models.current() else { return };
        if self.frame_size > self.conversation.models.usable_window(&model) / 2 && self.check_window().is_ok()
        {
            let warning = format!(
                "The instructions and tools take over half of {}'s window. Shorten AGENTS.md and its kin.",
                model.name
            );
            self.conversation.report_problems(&[warning]).await;
        }
    }

    pub(super) fn is_nearly_full(&self, history: &History) -> bool {
        self.budget(history).is_some_and(|budget| budget.history_tokens > budget.room)
    }

    /// Returns the budget for the model in use, or `None` for a replay, which has no window.
    fn budget(&self, history: &History) -> Option<Budget> {
        let model = self.conversation.models.current().ok()??;
        let window = self.conversation.models.usable_window(&model).min(self.ceiling);
        let frame = self.frame_size;
        let history_tokens = size::of(history.messages());
        // Where the server counts more than we estimate, the room shrinks to match.
        let scale = (frame + history_tokens) as f64 / self.request_size(history).max(1) as f64;
        let share = self.settings.conversation.compress_at;
        let free = window as f64 * scale - frame as f64;
        // Long instructions must not leave so little that every turn is compressed.
        let room = (window as f64 * scale * share - frame as f64)
            .max(free * share * 0.75)
            .max(LEAST_ROOM as f64 * scale);
        Some(Budget { window, room: room as u64, most: room.max(free * 0.8) as u64, history_tokens })
    }

    /// Returns whether the history has become shorter. A cancel or a failed summary leaves it as it was,
    /// unless it cannot be sent like that.
    pub(super) async fn compress(&mut self, history: &mut History, trigger: Trigger<'_>) -> bool {
        let Some(plan) = self.plan_compression(history, trigger).await else { return false };
        self.apply_compression(history, plan, trigger).await;
        true
    }

    /// Returns `None` if the run is cancelled, or the history would be no shorter.
    pub(super) async fn plan_compression(
        &mut self,
        history: &History,
        trigger: Trigger<'_>,
    ) -> Option<Compression> {
        let budget = self.budget(history)?;
        self.context.cancel.clone().run_until_cancelled(self.plan(history, budget, trigger)).await?
    }

    pub(super) async fn apply_compression(
        &mut self,
        history: &mut History,
        plan: Compression,
        trigger: Trigger<'_>,
    ) {
        let cancel = self.context.cancel.clone();
        let conversation = &self.conversation;
        let before = self.request_size(history);
        let summary = plan.summary.clone();
        let kind = trigger.name();
        let how = match &plan {
            Compression { text_limit: Some(_), .. } => "Cut long messages short",
            Compression { summary: Some(_), .. } => "Summarised the earlier turns",
            Compression { output_limit: Some(_), .. } => "Cut tool output short",
            _ => "Cleared old tool output",
        };
        history.add(RecordBody::Compression(plan));
        conversation.meter.forget_window();
        let after = self.request_size(history);
        tracing::info!(trigger = kind, how, before, after, "compressed");
        conversation.save(history).await;
        conversation.notify(Level::Info, &format!("{how}: about {before} tokens are now {after}")).await;

        conversation.tell(
            HookEvent::PostCompact,
            Some(kind),
            || json!({ "trigger": kind, "compact_summary": summary.clone().unwrap_or_default() }),
        );
        if summary.is_some() {
            let fields = || json!({ "source": "compact" });
            let answer = conversation
                .hook_unless_cancelled(&cancel, HookEvent::SessionStart, Some("compact"), fields)
                .await;
            history.preamble += &answer.map(|answer| answer.context_note()).unwrap_or_default();
            let prompt = history.latest_prompt().to_owned();
            self.recall(&prompt, history).await;
        }
    }

    async fn plan(&mut self, history: &History, budget: Budget, trigger: Trigger<'_>) -> Option<Compression> {
        let messages = history.messages();
        let is_asked = matches!(trigger, Trigger::Asked(_));
        let old_messages = shrink::recent_start(messages, budget.room.min(budget.history_tokens) / 3);
        let must_shrink = trigger == Trigger::Overflow || self.request_size(history) > budget.window;
        let mut plan = Compression { old_messages, ..Compression::default() };
        let recent = size::of(&messages[old_messages..]);
        let when_cleared = size_after(&plan, history);
        let left_of_old = when_cleared.saturating_sub(recent);

        // The history must end up well under the threshold, or the next turn would compress again.
        let wants_summary = old_messages > 0 && (is_asked || left_of_old > budget.room / 3);
        let is_needed = is_asked || (must_shrink && left_of_old > budget.room);
        let may_summarise = wants_summary && (self.failed_summaries < MAX_FAILURES || is_needed);
        if !may_summarise && !must_shrink && (wants_summary || when_cleared >= budget.history_tokens) {
            if is_asked {
                self.conversation.notify(Level::Info, "There is nothing to compress").await;
            }
            return None;
        }
        self.conversation.emit(Event::Step("Compressing".to_owned())).await;
        let focus = if let Trigger::Asked(focus) = trigger { focus } else { "" };
        let fields = || json!({ "trigger": trigger.name(), "custom_instructions": focus });
        let answer = self.conversation.hook(HookEvent::PreCompact, Some(trigger.name()), fields).await;
        let focus = focus.to_owned() + &answer.context_note();

        if may_summarise {
            match self.summarise(history, old_messages, budget, &focus).await {
                Ok(summary) => {
                    plan.summary = Some(summary);
                    self.failed_summaries = 0;
                }
                Err(cause) => {
                    self.failed_summaries += 1;
                    self.conversation.notify(Level::Warning, &format!("No summary was made. {cause}")).await;
                    if !must_shrink {
                        return None;
                    }
                }
            }
        }
        // The model has yet to see the newest output, so that is cut only if it cannot be sent.
        let most = if trigger == Trigger::Overflow { budget.room } else { budget.most };
        let limits = successors(Some(MAX_RESULT_CHARS), |limit| Some(limit * 3 / 4))
            .take_while(|&limit| limit >= LEAST_TEXT_CHARS);
        let is_over = |plan: &Compression| size_after(plan, history) > most;
        let without_output = Compression { output_limit: Some(LEAST_TEXT_CHARS), ..plan.clone() };
        // Text is not cut after a failed summary, as that would lose what the user said.
        let cuts_text = must_shrink && (plan.summary.is_some() || !wants_summary) && is_over(&without_output);
        for limit in limits {
            if !is_over(&plan) {
                break;
            }
            plan.output_limit = Some(limit);
            plan.text_limit = cuts_text.then_some(limit);
        }
        let is_shorter = size_after(&plan, history) < budget.history_tokens;
        if is_asked && !is_shorter {
            self.conversation
                .notify(Level::Info, "A summary would be no shorter, so every message stays")
                .await;
        }
        is_shorter.then_some(plan)
    }

    /// Returns the text that replaces the first `count` messages.
    async fn summarise(
        &self,
        history: &History,
        count: usize,
        budget: Budget,
        focus: &str,
    ) -> Result<String, String> {
        let (old, recent) = history.messages().split_at(count);
        let models = &self.conversation.models;
        let (model, window) = match self.settings.conversation.summary_model.as_deref() {
            Some(name) => {
                let model = models.for_side_job(Some(name))?;
                let window = models.usable_window(&model);
                (model, window)
            }
            None => (models.current()?.ok_or("A replay cannot summarise.")?, budget.window),
        };
        let summariser = Summariser {
            side_jobs: &self.conversation.side_jobs,
            model,
            window,
            room: budget.room.min(window / 2),
            focus,
        };
        let mut text = format!("[Summary of the conversation so far]\n{}", summariser.summarise(old).await?);
        let prompt = history.latest_prompt();
        if !shrink::holds_prompt(recent, prompt) {
            let words = head_and_tail(prompt, size::characters_in(budget.room / 8), "[…]");
            text += &format!("\n\n[The user's latest message]\n{words}");
        }
        if let Some(plan) = history.accepted_plan() {
            let plan = head_and_tail(plan, size::characters_in(budget.room / 6), "[…]");
            text += &format!("\n\n[The last plan that the user accepted]\n{plan}");
        }
        let todos: Vec<String> = self.conversation.todos.lock().iter().map(Todo::line).collect();
        if !todos.is_empty() {
            text += &format!("\n\n[Your list]\n{}", todos.join("\n"));
        }
        Ok(text)
    }
}

fn size_after(compression: &Compression, history: &History) -> u64 {
    let mut copy = history.messages().to_vec();
    shrink::apply(compression, &mut copy, history.latest_prompt());
    size::of(&copy)
}
