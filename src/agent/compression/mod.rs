//! Making the history fit the window: first without old tool output, then as a summary.

mod shrink;
mod size;
mod summary;

use serde_json::json;

pub use self::shrink::apply;
use self::summary::Summariser;
pub use self::summary::retell;
use super::conversation::Conversation;
use super::run::Run;
use crate::protocol::text::head_and_tail;
use crate::protocol::{Event, Level, Message, Todo};
use crate::store::{Compression, Entry};

/// However little the prompt and the tools leave, the history gets this many tokens.
const LEAST_ROOM: u64 = 600;
/// In a row, after which a run no longer asks for summaries unless it must.
const MAX_FAILURES: u32 = 3;
const LEAST_OUTPUT_CHARS: usize = 400;

#[derive(Clone, Copy, PartialEq)]
pub enum Trigger<'a> {
    /// With what the summary must keep.
    Asked(&'a str),
    NearlyFull,
    Overflow,
}

/// In tokens.
#[derive(Clone, Copy)]
struct Budget {
    window: u64,
    /// What the history may take before it is compressed, by our own estimate.
    room: u64,
    /// The history's size, likewise.
    history: u64,
}

impl Run {
    /// As the server last counted, plus an estimate of what has come since.
    pub(super) fn request_size(&self, conversation: &Conversation) -> u64 {
        let messages = conversation.messages();
        let since_reply = messages.rsplit(|message| matches!(message, Message::Assistant(_))).next();
        let counted =
            self.services.ledger.in_window().saturating_add(size::of(since_reply.unwrap_or_default()));
        counted.max(size::of_frame(&self.system, &self.tools) + size::of(messages))
    }

    pub(super) fn is_nearly_full(&self, conversation: &Conversation) -> bool {
        self.budget(conversation).is_some_and(|budget| budget.history > budget.room)
    }

    /// `None` for a replay, which has no window.
    fn budget(&self, conversation: &Conversation) -> Option<Budget> {
        let model = self.services.models.current().ok()??;
        let window = self.services.models.usable_window(&model).min(self.ceiling);
        let (frame, history) = (size::of_frame(&self.system, &self.tools), size::of(conversation.messages()));
        // Where the server counts more than we estimate, the room shrinks to match.
        let scale = (frame + history) as f64 / self.request_size(conversation).max(1) as f64;
        let threshold = (window as f64 * self.settings.conversation.compress_at * scale) as u64;
        let least = (LEAST_ROOM as f64 * scale) as u64;
        Some(Budget { window, room: threshold.saturating_sub(frame).max(least), history })
    }

    /// Returns whether the history has become shorter. A cancel or a failed summary leaves it as it was,
    /// unless it cannot be sent like that.
    pub(super) async fn compress(&mut self, conversation: &mut Conversation, trigger: Trigger<'_>) -> bool {
        let cancel = self.context.cancel.clone();
        let Some(budget) = self.budget(conversation) else { return false };
        let Some(Some(plan)) = cancel.run_until_cancelled(self.plan(conversation, budget, trigger)).await
        else {
            return false;
        };
        let (services, before) = (&self.services, self.request_size(conversation));
        let (summary, kind) = (plan.summary.clone(), trigger.name());
        conversation.add(Entry::Compression(plan));
        services.ledger.forget_window();
        let after = self.request_size(conversation);
        services.store(conversation).await;
        let how = if summary.is_some() { "Summarised the earlier turns" } else { "Cleared old tool output" };
        services.notify(Level::Info, &format!("{how}: about {before} tokens are now {after}")).await;

        services.tell(
            "PostCompact",
            Some(kind),
            || json!({ "trigger": kind, "compact_summary": summary.clone().unwrap_or_default() }),
        );
        if summary.is_some() {
            let fields = || json!({ "source": "compact" });
            let answer =
                services.hook_unless_cancelled(&cancel, "SessionStart", Some("compact"), fields).await;
            conversation.preamble += &answer.map(|answer| answer.context_note()).unwrap_or_default();
            let prompt = conversation.latest_prompt().to_owned();
            self.recall(&prompt, conversation).await;
        }
        true
    }

    async fn plan(
        &mut self,
        conversation: &Conversation,
        budget: Budget,
        trigger: Trigger<'_>,
    ) -> Option<Compression> {
        let (messages, is_asked) = (conversation.messages(), matches!(trigger, Trigger::Asked(_)));
        let old_messages = shrink::recent_start(messages, budget.room.min(budget.history) / 3);
        let must_shrink = trigger == Trigger::Overflow || self.request_size(conversation) > budget.window;
        let mut plan = Compression { old_messages, ..Compression::default() };
        let recent = size::of(&messages[old_messages..]);
        let left_of_old = size::after(&plan, messages).saturating_sub(recent);

        // Well under the threshold, or the next turn would compress again.
        let wants_summary = old_messages > 0 && (is_asked || left_of_old > budget.room / 3);
        let may_summarise =
            wants_summary && (self.failed_summaries < MAX_FAILURES || must_shrink || is_asked);
        if !may_summarise && !must_shrink && (wants_summary || size::after(&plan, messages) >= budget.history)
        {
            if is_asked {
                self.services.notify(Level::Info, "There is nothing to compress").await;
            }
            return None;
        }
        self.services.emit(Event::Step("Compressing".to_owned())).await;
        let focus = if let Trigger::Asked(focus) = trigger { focus } else { "" };
        let fields = || json!({ "trigger": trigger.name(), "custom_instructions": focus });
        let focus = focus.to_owned()
            + &self.services.hook("PreCompact", Some(trigger.name()), fields).await.context_note();

        if may_summarise {
            match self.summarise(conversation, old_messages, budget, &focus).await {
                Ok(summary) => (plan.summary, self.failed_summaries) = (Some(summary), 0),
                Err(cause) => {
                    self.failed_summaries += 1;
                    self.services
                        .notify(
                            Level::Warning,
                            &format!("No summary was made, so every message stays. {cause}"),
                        )
                        .await;
                    must_shrink.then_some(())?;
                }
            }
        }
        // The model has yet to see the newest output, so that is cut only if it cannot be sent.
        let most = if trigger == Trigger::Overflow { budget.room } else { budget.room + budget.window / 8 };
        let mut limit = crate::tools::MAX_RESULT_CHARS;
        while size::after(&plan, messages) > most && limit > LEAST_OUTPUT_CHARS {
            limit = limit * 3 / 4;
            plan.output_limit = Some(limit);
        }
        let is_shorter = size::after(&plan, messages) < budget.history;
        if is_asked && !is_shorter {
            self.services.notify(Level::Info, "A summary would be no shorter, so every message stays").await;
        }
        is_shorter.then_some(plan)
    }

    /// The message that stands for the first `count`.
    async fn summarise(
        &self,
        conversation: &Conversation,
        count: usize,
        budget: Budget,
        focus: &str,
    ) -> Result<String, String> {
        let (old, recent) = conversation.messages().split_at(count);
        let model = self.settings.conversation.summary_model.as_deref();
        let summariser =
            Summariser { services: &self.services, model, window: budget.window, room: budget.room, focus };
        let mut text = format!("[Summary of the conversation so far]\n{}", summariser.summarise(old).await?);
        let prompt = conversation.latest_prompt();
        if !shrink::holds_prompt(recent, prompt) {
            let words = head_and_tail(prompt, size::characters_in(budget.room / 8), "[…]");
            text += &format!("\n\n[The user's latest message]\n{words}");
        }
        let todos: Vec<String> = self.services.todos.lock().iter().map(Todo::line).collect();
        if !todos.is_empty() {
            text += &format!("\n\n[Your list]\n{}", todos.join("\n"));
        }
        Ok(text)
    }
}

impl Trigger<'_> {
    /// As hooks know it.
    fn name(self) -> &'static str {
        if matches!(self, Self::Asked(_)) { "manual" } else { "auto" }
    }
}
