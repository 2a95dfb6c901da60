//! One run of a subagent, from a task or a message to its report.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::member::Member;
use super::structured::Structure;
use crate::agent::Subagent;
use crate::api::text::shorten;
use crate::api::{ExecutionMode, Outcome};
use crate::orchestration::background::Background;
use crate::orchestration::ending::{EndStatus, Ending};
use crate::orchestration::scope::AgentScope;
use crate::orchestration::slots::Slot;
use crate::orchestration::worktrees::Worktree;

const MAX_REMINDERS: u32 = 2;

pub struct AgentRun {
    pub scope: AgentScope,
    pub member: Arc<Member>,
    pub subagent: Subagent,
    pub _slot: Slot,
    /// The task to start with. Without one, the subagent answers its unread messages.
    pub task: Option<String>,
    pub worktree: Option<Arc<Worktree>>,
    pub structure: Option<Arc<Structure>>,
    pub answer: Arc<Mutex<Option<String>>>,
}

impl AgentRun {
    pub fn new(scope: AgentScope, member: Arc<Member>, subagent: Subagent, slot: Slot) -> Self {
        Self {
            scope,
            member,
            subagent,
            _slot: slot,
            task: None,
            worktree: None,
            structure: None,
            answer: Arc::default(),
        }
    }

    pub async fn in_foreground(mut self, cancel: CancellationToken) -> Ending {
        let ending = self.work(&cancel).await;
        self.finish(ending.status);
        ending
    }

    pub fn start_in_background(mut self) {
        let member = &self.member;
        let background = Background::open(member.owner.clone(), member.id(), &member.description);
        tokio::spawn(async move {
            let stop = background.stop.clone();
            let status = background.report(self.work(&stop)).await;
            // Nothing is awaited between the report and this call, so that no message falls between the two.
            self.finish(status);
        });
    }

    async fn work(&mut self, cancel: &CancellationToken) -> Ending {
        let mut ending = self.run_until_report(cancel).await;
        if let Some(worktree) = self.worktree.take() {
            self.member.state.lock().is_leaving = true;
            let is_wanted = ending.status == EndStatus::Finished;
            let context = self.member.owner.context(cancel.clone());
            let scope = self.scope.with_caller(self.member.owner.clone());
            let note = worktree.clone().conclude(is_wanted, &scope, &context).await;
            if self.scope.registry.holds(&worktree) {
                self.answer.lock().take();
            }
            ending.text += &format!("\n\n[{note}]");
        }
        ending
    }

    async fn run_until_report(&mut self, cancel: &CancellationToken) -> Ending {
        let tasks = &self.member.conversation.tasks;
        let mut answers = Vec::new();
        let mut reminders = 0;
        loop {
            let answer = match self.subagent.work(self.task.take(), cancel).await {
                Outcome::Answered(answer) => answer,
                outcome => {
                    let mut ending = describe(outcome, &self.subagent);
                    for answer in &answers {
                        ending.text += &format!("\n\nBefore that, it had reported:\n{answer}");
                    }
                    return ending;
                }
            };
            match self.structure.as_ref().map(|structure| structure.check_text(&answer)) {
                Some(Err(fault)) if reminders == MAX_REMINDERS => {
                    return Ending::failed(format!("The agent gave no result of the wanted shape: {fault}."));
                }
                Some(Err(_)) => {
                    reminders += 1;
                    tasks.post("[You are not done until you have called structured_output.]".to_owned());
                }
                _ => answers.push(answer),
            }
            if tasks.messages_waiting() == 0 {
                let answer = answers.join("\n\n");
                *self.answer.lock() = Some(answer.clone());
                return describe(Outcome::Answered(answer), &self.subagent);
            }
        }
    }

    fn finish(self, status: EndStatus) {
        let member = self.member.clone();
        let can_stay_idle = member.is_named || member.execution_mode == ExecutionMode::Background;
        if !can_stay_idle || member.state.lock().is_leaving {
            self.scope.registry.dismiss(member.id());
        } else if status == EndStatus::Finished && member.conversation.tasks.messages_waiting() > 0 {
            self.start_in_background();
        } else {
            member.state.lock().idle = Some(self.subagent);
        }
    }
}

/// Words a subagent's outcome for the model that is waiting for it.
pub fn describe(outcome: Outcome, subagent: &Subagent) -> Ending {
    let (status, cause) = match outcome {
        Outcome::Answered(answer) | Outcome::Done(answer) if answer.trim().is_empty() => {
            (EndStatus::Finished, "The agent ended without a report.".to_owned())
        }
        Outcome::Answered(text) | Outcome::Done(text) => return Ending { status: EndStatus::Finished, text },
        Outcome::Cancelled => {
            (EndStatus::Stopped, "The agent was stopped before it had finished.".to_owned())
        }
        Outcome::TurnLimit(cause)
        | Outcome::OverBudget(cause)
        | Outcome::Failed(cause)
        | Outcome::Declined(cause) => (EndStatus::Failed, format!("The agent did not finish. {cause}")),
    };
    let last = subagent.last_words().map(|words| format!("\nIts last words: {}", shorten(&words, 2_000)));
    Ending {
        status,
        text: format!("{cause}\nWhatever it changed is still changed.{}", last.unwrap_or_default()),
    }
}
