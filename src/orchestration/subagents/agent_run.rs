//! One stretch of a subagent's work, from a task or a letter to its report.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::Structure;
use super::member::Member;
use crate::agent::Subagent;
use crate::api::text::shorten;
use crate::api::{ExecutionMode, Outcome};
use crate::orchestration::Scene;
use crate::orchestration::background::Background;
use crate::orchestration::ending::{Ending, Fate};
use crate::orchestration::slots::Slot;
use crate::orchestration::worktrees::Worktree;

const MAX_REMINDERS: u32 = 2;

pub struct Shift {
    pub scene: Scene,
    pub member: Arc<Member>,
    pub subagent: Subagent,
    pub _slot: Slot,
    /// With none, it answers its letters.
    pub task: Option<String>,
    pub worktree: Option<Arc<Worktree>>,
    pub structure: Option<Arc<Structure>>,
    pub answer: Arc<Mutex<Option<String>>>,
}

impl Shift {
    pub fn new(scene: Scene, member: Arc<Member>, subagent: Subagent, slot: Slot) -> Self {
        Self {
            scene,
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
        self.rest(ending.fate);
        ending
    }

    pub fn start_in_background(mut self) {
        let member = &self.member;
        let background = Background::open(member.office.clone(), member.id(), &member.description);
        tokio::spawn(async move {
            let stop = background.stop.clone();
            let fate = background.report(self.work(&stop)).await;
            // In the same step as the report, so that no message falls between the two.
            self.rest(fate);
        });
    }

    async fn work(&mut self, cancel: &CancellationToken) -> Ending {
        let mut ending = self.converse(cancel).await;
        if let Some(worktree) = self.worktree.take() {
            self.member.state.lock().is_leaving = true;
            let is_wanted = ending.fate == Fate::Finished;
            let context = self.member.office.context(cancel.clone()).await;
            let note = worktree.clone().conclude(is_wanted, &self.scene.crew, &context).await;
            if self.scene.crew.holds(&worktree) {
                self.answer.lock().take();
            }
            ending.text += &format!("\n\n[{note}]");
        }
        ending
    }

    async fn converse(&mut self, cancel: &CancellationToken) -> Ending {
        let (tasks, mut answers, mut reminders) = (&self.member.services.tasks, Vec::new(), 0);
        loop {
            let answer = match self.subagent.work(self.task.take(), cancel).await {
                Outcome::Answered(answer) => answer,
                outcome => {
                    let mut ending = describe(outcome, &self.subagent);
                    ending.text.extend(
                        answers.iter().map(|answer| format!("\n\nBefore that, it had reported:\n{answer}")),
                    );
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
            if tasks.letters_waiting() == 0 {
                let answer = answers.join("\n\n");
                *self.answer.lock() = Some(answer.clone());
                return describe(Outcome::Answered(answer), &self.subagent);
            }
        }
    }

    fn rest(self, fate: Fate) {
        let member = self.member.clone();
        let can_rest = member.is_named || member.execution_mode == ExecutionMode::Background;
        if !can_rest || member.state.lock().is_leaving {
            self.scene.crew.dismiss(member.id());
        } else if fate == Fate::Finished && member.services.tasks.letters_waiting() > 0 {
            self.start_in_background();
        } else {
            member.state.lock().resting = Some(self.subagent);
        }
    }
}

/// For the model that is waiting for it.
pub fn describe(outcome: Outcome, subagent: &Subagent) -> Ending {
    let (fate, cause) = match outcome {
        Outcome::Answered(answer) | Outcome::Done(answer) if answer.trim().is_empty() => {
            (Fate::Finished, "The agent ended without a report.".to_owned())
        }
        Outcome::Answered(text) | Outcome::Done(text) => return Ending { fate: Fate::Finished, text },
        Outcome::Cancelled => (Fate::Stopped, "The agent was stopped before it had finished.".to_owned()),
        Outcome::TurnLimit(cause) | Outcome::OverBudget(cause) | Outcome::Failed(cause) => {
            (Fate::Failed, format!("The agent did not finish. {cause}"))
        }
    };
    let last = subagent.last_words().map(|words| format!("\nIts last words: {}", shorten(&words, 2_000)));
    Ending {
        fate,
        text: format!("{cause}\nWhatever it changed is still changed.{}", last.unwrap_or_default()),
    }
}
