//! This module gets one reply from the model. Where the server refuses the history, it changes that and asks again.

use serde_json::json;

use super::Run;
use super::retry::{self, Failure};
use super::round_trip::Gathered;
use crate::agent::compression::{Trigger, shrink};
use crate::agent::conversation::history::History;
use crate::agent::loop_guard;
use crate::api::{Event, Level, Message, Outcome, PartKind, StopReason};
use crate::config::HookEvent;
use crate::providers::{ProviderError, Request};
use crate::store::RecordBody;

/// How many overflows one turn answers with a compression.
/// Each makes the history much shorter, so past this something else is too large.
const MAX_OVERFLOWS: usize = 4;

const SIGNATURES_DROPPED: &str =
    "The server no longer accepts the model's earlier reasoning, so the conversation goes on without that";

enum Attempt {
    Answered(Gathered, StopReason),
    Failed(Failure),
    /// The text is what had come by then.
    Cancelled(String),
}

impl Attempt {
    fn unexplained_refusal(&self) -> Option<&str> {
        match self {
            Self::Failed(Failure { error, line }) if error.is_unexplained_refusal() => Some(line),
            _ => None,
        }
    }
}

impl Run {
    /// Asks the model for one reply, and compresses the history first if need be.
    pub(super) async fn ask(&mut self, history: &mut History) -> Result<(Gathered, StopReason), Outcome> {
        self.check_window()?;
        if let Some(focus) = self.conversation.inbox.take_compression() {
            self.compress(history, Trigger::Asked(&focus)).await;
        } else if self.is_nearly_full(history) {
            self.compress(history, Trigger::NearlyFull).await;
        }
        let conversation = self.conversation.clone();
        let counted = conversation.meter.spent().usage;
        let mut overflows = Vec::<String>::new();
        loop {
            self.add_notes(history).await;
            conversation.save(history).await;
            let mut size = self.request_size(history);
            let mut attempt = self.attempt(history.messages()).await;
            if attempt.unexplained_refusal().is_some() && self.may_be_too_large(history) {
                // A gateway can fail once with such a status, which must not cost the conversation its history.
                attempt = self.attempt(history.messages()).await;
                if let Some(refusal) = attempt.unexplained_refusal()
                    && let Some(compressed) = self.attempt_compressed(history, refusal).await
                {
                    overflows.push(refusal.to_owned());
                    size = self.request_size(history);
                    attempt = compressed;
                }
            }
            let failure = match attempt {
                Attempt::Answered(gathered, _) if gathered.is_repeating => {
                    let verdict = loop_guard::verdict("it wrote the same words ten times");
                    return Err(self.with_spending(&verdict, Outcome::Failed));
                }
                Attempt::Answered(gathered, stop) => {
                    if conversation.meter.spent().usage == counted {
                        conversation.meter.add_uncounted(size);
                    }
                    self.check_window()?;
                    let Some(overflow) = self.silent_overflow(size) else {
                        self.note_accepted(size, &overflows).await;
                        return Ok((gathered, stop));
                    };
                    conversation
                        .emit(Event::Retrying("The server cut the conversation short".to_owned()))
                        .await;
                    overflow.into()
                }
                Attempt::Failed(failure) => failure,
                Attempt::Cancelled(text) => {
                    history.add_reply(vec![PartKind::Text(text).into()], conversation.meter.spent());
                    return Err(Outcome::Cancelled);
                }
            };
            if matches!(failure.error, ProviderError::BadSignature(_)) && history.has_signatures() {
                history.add(RecordBody::SignaturesDropped);
                conversation.report_problems(&[SIGNATURES_DROPPED.to_owned()]).await;
                continue;
            }
            if failure.error.is_overflow() && overflows.len() < MAX_OVERFLOWS {
                overflows.push(failure.line.clone());
                self.note_overflow(size).await?;
                // Pictures take many bytes and few tokens, so a limit on bytes then says nothing of the window.
                let has_pictures =
                    history.messages().iter().flat_map(Message::content).any(|piece| piece.image().is_some());
                let is_shorter = self.compress(history, Trigger::Overflow).await;
                if has_pictures && matches!(failure.error, ProviderError::TooLarge(_)) {
                    self.ceiling = u64::MAX;
                }
                if is_shorter || self.context.cancel.is_cancelled() {
                    continue;
                }
            }
            return Err(self.give_up(failure));
        }
    }

    async fn attempt(&self, messages: &[Message]) -> Attempt {
        let request = Request { system: &self.system, tools: &self.tools, messages };
        let mut gathered = Gathered::new(self.settings.conversation.has_loop_guard);
        let asked = retry::ask(request, &mut gathered, &self.conversation);
        match self.context.cancel.run_until_cancelled(asked).await {
            Some(Ok(stop)) => Attempt::Answered(gathered, stop),
            Some(Err(failure)) => Attempt::Failed(failure),
            None => Attempt::Cancelled(gathered.text()),
        }
    }

    /// Tries once whether a refusal was about the size. The history is compressed only if that proves right, and
    /// otherwise the result is `None`.
    async fn attempt_compressed(&mut self, history: &mut History, refusal: &str) -> Option<Attempt> {
        let (ceiling, size) = (self.ceiling, self.request_size(history));
        self.lower_ceiling(size);
        if let Some(plan) = self.plan_compression(history, Trigger::Overflow).await {
            let mut shorter = history.messages().to_vec();
            shrink::apply(&plan, &mut shorter, history.latest_prompt());
            match self.attempt(&shorter).await {
                Attempt::Failed(_) => {}
                cancelled @ Attempt::Cancelled(_) => return Some(cancelled),
                answered => {
                    let line = format!("{refusal}. A shorter request was taken");
                    self.conversation.notify(Level::Warning, &line).await;
                    self.apply_compression(history, plan, Trigger::Overflow).await;
                    return Some(answered);
                }
            }
        }
        self.ceiling = ceiling;
        self.note_size_is_no_fault(size);
        self.context.cancel.is_cancelled().then(|| Attempt::Cancelled(String::new()))
    }

    fn give_up(&self, Failure { error, line }: Failure) -> Outcome {
        let kind = error.kind();
        self.conversation.tell(
            HookEvent::StopFailure,
            Some(kind),
            || json!({ "error": kind, "error_details": line }),
        );
        if matches!(error, ProviderError::Declined(_)) {
            Outcome::Declined(line)
        } else {
            Outcome::Failed(line)
        }
    }
}
