//! Takes the calls of one reply through the gate, and gives each exactly one result.

use futures::{StreamExt, stream};
use serde_json::Value;

use super::Services;
use super::approvals::short_title;
use super::conversation::Conversation;
use super::gatekeeper::HunkAnswers;
use crate::protocol::text::{one_line, shorten};
use crate::protocol::{Action, CallStatus, Content, Effect, Event, Level, StopReason, ToolCall, Verdict};
use crate::tools::{Invocation, MAX_RESULT_CHARS, ToolContext, ToolError, ToolOutput};

const MAX_PARALLEL: usize = 8;

pub struct Scheduler<'a> {
    pub services: &'a Services,
    pub context: &'a ToolContext,
    /// How the reply that made the calls ended.
    pub stop: StopReason,
}

/// Why a call has no ordinary result.
pub enum Halt {
    Failed(ToolError),
    Rejected {
        reason: Option<String>,
    },
    /// Rejected by a person who was shown this doubt.
    Doubted(String),
    Unattended,
    Cancelled,
}

impl From<ToolError> for Halt {
    fn from(error: ToolError) -> Self {
        Self::Failed(error)
    }
}

impl Halt {
    /// Passes on the verdicts that allow.
    pub fn unless_allowed(verdict: Verdict) -> Result<Verdict, Self> {
        match verdict {
            Verdict::Reject { reason } => Err(Self::Rejected { reason }),
            Verdict::Unattended | Verdict::Hunk { .. } => Err(Self::Unattended),
            Verdict::Allow | Verdict::AllowAlways => Ok(verdict),
        }
    }

    /// What the user is shown, and what the model is told.
    fn explain(self) -> (CallStatus, String) {
        let rejected = |rest: String| {
            (CallStatus::Rejected, format!("The user rejected this call, so it was not run. {rest}"))
        };
        match self {
            Self::Failed(ToolError(text)) => {
                (CallStatus::Failed(one_line(text.lines().next().unwrap_or_default(), 160)), text)
            }
            Self::Rejected { reason: Some(reason) } => rejected(format!("They said: {reason}")),
            Self::Rejected { reason: None } => {
                rejected("Do not try it again; ask what they would prefer.".to_owned())
            }
            Self::Doubted(doubt) => rejected(format!("They were warned: {doubt}.")),
            Self::Unattended => {
                let text = "Denied: this call needs approval and nobody is there to give it. \
                            Go on without it, and say what is left undone.";
                (CallStatus::Rejected, text.to_owned())
            }
            Self::Cancelled => {
                (CallStatus::Cancelled, "Cancelled by the user, so it was not run.".to_owned())
            }
        }
    }
}

impl Scheduler<'_> {
    /// Neighbouring read-only calls run together, and all others alone, in order.
    pub async fn run(&self, calls: &[ToolCall], conversation: &mut Conversation) {
        for batch in calls.chunk_by(|one, next| self.is_read_only(one) && self.is_read_only(next)) {
            let pending: Vec<_> = batch.iter().map(|call| self.answer(call)).collect();
            let mut results = stream::iter(pending).buffered(MAX_PARALLEL).zip(stream::iter(batch));
            while let Some(((output, is_error), call)) = results.next().await {
                let text = Content::Text(shorten(&output.text, MAX_RESULT_CHARS));
                conversation.add_result(
                    call,
                    [text].into_iter().chain(output.image.map(Content::Image)).collect(),
                    is_error,
                );
            }
        }
    }

    fn is_read_only(&self, call: &ToolCall) -> bool {
        self.services.toolbox.find(&call.name).is_ok_and(|tool| tool.is_read_only())
    }

    async fn answer(&self, call: &ToolCall) -> (ToolOutput, bool) {
        let mut hunks = HunkAnswers::default();
        let (mut title, result) = match self.unless_cancelled(self.prepare(call)).await {
            Ok(invocation) => (invocation.action().title, self.carry_out(invocation, &mut hunks).await),
            Err(halt) => (call.name.clone(), Err(halt)),
        };
        let (mut status, mut output) = match result.map_err(Halt::explain) {
            Ok(output) => (CallStatus::Done, output),
            Err((status, text)) => (status, text.into()),
        };
        if !hunks.report.is_empty() {
            output.text = format!("{}As for the other hunks: {}", hunks.report, output.text);
            title += ", hunk by hunk";
        }
        if hunks.any_applied && status == CallStatus::Rejected {
            status = CallStatus::Done;
        }
        let is_error = status != CallStatus::Done;
        self.services.emit(Event::CallEnded { title: short_title(&title), status }).await;
        (output, is_error)
    }

    pub async fn unless_cancelled<T>(
        &self,
        work: impl Future<Output = Result<T, ToolError>>,
    ) -> Result<T, Halt> {
        Ok(self.context.cancel.run_until_cancelled(work).await.ok_or(Halt::Cancelled)??)
    }

    async fn prepare(&self, call: &ToolCall) -> Result<Box<dyn Invocation>, ToolError> {
        if let Some(fault) = call.fault.as_ref().filter(|_| self.stop == StopReason::Complete) {
            return Err(ToolError(format!("Not run: {fault}.")));
        }
        let tool = self.services.toolbox.find(&call.name)?;
        let arguments = if call.arguments.trim().is_empty() {
            Ok(Value::Object(Default::default()))
        } else {
            serde_json::from_str(&call.arguments)
        };
        if self.stop != StopReason::Complete
            && !(tool.is_read_only() && arguments.is_ok() && call.fault.is_none())
        {
            let cause =
                if self.stop == StopReason::Length { "the output length limit" } else { "a content filter" };
            return Err(ToolError(format!(
                "Not run: the reply was cut off by {cause}.\nNo edit or command from it ran. Send them again in smaller pieces."
            )));
        }
        match arguments {
            Ok(arguments @ Value::Object(_)) => tool.prepare(arguments, self.context).await,
            Ok(_) => {
                Err(ToolError("The arguments must be a JSON object. Correct them and call again.".to_owned()))
            }
            Err(error) => Err(ToolError(format!(
                "The arguments are not valid JSON: {error}. Correct them and call again."
            ))),
        }
    }

    async fn carry_out(
        &self,
        mut invocation: Box<dyn Invocation>,
        hunks: &mut HunkAnswers,
    ) -> Result<ToolOutput, Halt> {
        self.pass_gate(&mut *invocation, hunks).await?;
        let action = invocation.action();
        match &action.effect {
            Effect::Command { command, .. } => {
                self.run_beside_buffers(command, self.execute(invocation, &action)).await
            }
            _ => self.execute(invocation, &action).await,
        }
    }

    /// Only for what has passed the gate.
    pub(super) async fn execute(
        &self,
        invocation: Box<dyn Invocation>,
        action: &Action,
    ) -> Result<ToolOutput, Halt> {
        if self.context.cancel.is_cancelled() {
            return Err(Halt::Cancelled);
        }
        self.services.emit(Event::CallStarted { title: short_title(&action.title) }).await;
        let execution = invocation.execute(self.context);
        let output = match action.effect {
            Effect::Read { .. } => self.unless_cancelled(execution).await?,
            _ => execution.await?,
        };
        if let Some(notice) = &output.notice {
            self.services.notify(Level::Warning, notice).await;
        }
        Ok(output)
    }
}
