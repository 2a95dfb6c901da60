//! The one loop: turns, until the model asks for no tool.

use std::sync::Arc;

use super::Services;
use super::conversation::Conversation;
use super::retry;
use super::round_trip::Gathered;
use super::scheduler::Scheduler;
use crate::context;
use crate::protocol::text::counted;
use crate::protocol::{Level, Outcome, PartKind, StopReason};
use crate::providers::Request;
use crate::tools::ToolContext;

pub struct Run {
    pub services: Arc<Services>,
    pub context: ToolContext,
    pub max_turns: usize,
}

impl Run {
    pub async fn execute(&self, conversation: &mut Conversation) -> Outcome {
        let system = context::system_prompt(&self.services.workspace.roots);
        for _ in 0..self.max_turns {
            if let Some(outcome) = self.turn(&system, conversation).await {
                return outcome;
            }
        }
        Outcome::TurnLimit(format!(
            "Stopped after {}. Prompt again to go on, or raise model.maxTurns.",
            counted(self.max_turns, "turn")
        ))
    }

    /// Returns an outcome if the run is over.
    async fn turn(&self, system: &str, conversation: &mut Conversation) -> Option<Outcome> {
        let (services, cancel) = (&*self.services, &self.context.cancel);
        for prompt in services.inbox.take() {
            conversation.add_prompt(context::render(&prompt, &services.workspace, &self.context.seen).await);
        }

        let request = Request { system, tools: services.toolbox.specs(), messages: conversation.messages() };
        let mut gathered = Gathered::default();
        let ended = cancel.run_until_cancelled(retry::ask(request, &mut gathered, services)).await;
        let text = gathered.text();
        let stop = match ended {
            Some(Ok(stop)) => stop,
            Some(Err(problem)) => return Some(Outcome::Failed(problem)),
            None => {
                conversation.add_reply(vec![PartKind::Text(text).into()]);
                return Some(Outcome::Cancelled);
            }
        };

        let calls = conversation.add_reply(gathered.parts);
        if calls.is_empty() {
            return Some(self.conclude(text, stop).await);
        }
        Scheduler { services, context: &self.context, stop }.run(&calls, conversation).await;
        cancel.is_cancelled().then_some(Outcome::Cancelled)
    }

    async fn conclude(&self, answer: String, stop: StopReason) -> Outcome {
        let warning = match stop {
            StopReason::Length => Some("The answer was cut off by the model's length limit."),
            StopReason::Filtered => Some("The answer was cut off by the provider's content filter."),
            StopReason::Complete => answer.trim().is_empty().then_some("The model ended without an answer."),
        };
        if let Some(warning) = warning {
            self.services.notify(Level::Warning, warning).await;
        }
        Outcome::Answered(answer)
    }
}
