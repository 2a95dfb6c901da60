//! Taking one invocation through the gate, and to a person if the gate says so.

use super::scheduler::{Halt, Scheduler};
use crate::permissions::{Decision, Grant};
use crate::protocol::{Action, Effect, Level, Question, Verdict};
use crate::tools::{Invocation, ToolError};

/// What became of the hunks that a person answered one by one.
#[derive(Default)]
pub struct HunkAnswers {
    /// For the model.
    pub report: String,
    pub any_applied: bool,
}

impl Scheduler<'_> {
    /// Returns once whatever is left of `invocation` may run.
    pub(super) async fn pass_gate(
        &self,
        invocation: &mut dyn Invocation,
        hunks: &mut HunkAnswers,
    ) -> Result<(), Halt> {
        let mut action = invocation.action();
        let grant = match self.services.gate.decide(&action) {
            Decision::Allow => return Ok(()),
            Decision::Ask(grant) => Some(grant),
            Decision::Confirm => None,
        };
        let mut is_follow_up = false;
        loop {
            let question = Question { is_follow_up, ..self.services.question_about(&action, grant.as_ref()) };
            let moot = async {
                let withdrawn = self.context.cancel.run_until_cancelled(invocation.withdrawn(self.context));
                withdrawn.await.map_or(Halt::Cancelled, Halt::Failed)
            };
            match self.services.ask(question, moot).await? {
                Verdict::Hunk { index, is_allowed } => {
                    if let Some(hunk) = invocation.split_off(index, is_allowed).await {
                        self.settle_hunk(hunk, is_allowed, hunks).await?;
                    }
                    (action, is_follow_up) = (invocation.action(), true);
                }
                verdict => return self.settle(verdict, &action, grant).await,
            }
        }
    }

    async fn settle(&self, verdict: Verdict, action: &Action, grant: Option<Grant>) -> Result<(), Halt> {
        let verdict = match (verdict, &action.doubt) {
            (Verdict::Unattended, Some(doubt)) => {
                return Err(ToolError(format!(
                    "Not run: {doubt}.\nOnly a person can allow that, and nobody is there."
                ))
                .into());
            }
            (Verdict::Reject { reason: None }, Some(doubt)) => return Err(Halt::Doubted(doubt.clone())),
            (verdict, _) => Halt::unless_allowed(verdict)?,
        };
        if let Some(grant) = grant.filter(|_| verdict == Verdict::AllowAlways) {
            self.services.notify(Level::Info, &format!("Allowing {} until emend exits", grant.scope())).await;
            self.services.gate.grant(grant);
        }
        Ok(())
    }

    async fn settle_hunk(
        &self,
        hunk: Box<dyn Invocation>,
        is_allowed: bool,
        answers: &mut HunkAnswers,
    ) -> Result<(), Halt> {
        let action = hunk.action();
        if is_allowed {
            self.execute(hunk, &action).await?;
            answers.any_applied = true;
        }
        if let Effect::Edit { diff, .. } = &action.effect {
            let answer =
                if is_allowed { "allowed this hunk, and it was applied" } else { "rejected this hunk" };
            answers.report += &format!("The user {answer}:\n{diff}");
        }
        Ok(())
    }
}
