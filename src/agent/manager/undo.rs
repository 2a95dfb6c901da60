//! This module undoes and redoes runs, and tells the user and the model what came of it.

use std::sync::Arc;

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::Manager;
use crate::agent::conversation::Conversation;
use crate::agent::conversation::front_end::FrontEndKind;
use crate::agent::handle::Envelope;
use crate::api::text::{capitalised, counted, one_line, shorten};
use crate::api::{
    Choice, Command, CommandError, Consent, Details, Direction, Event, Level, Question, Response, Verdict,
};
use crate::workspace::{Forecast, Reversible, Undone};

const MAX_PROBLEMS: usize = 15;
/// Neovim waits for a key after a message that is any longer.
const NOT_COVERED: &str = "Undo leaves commits, and files that are ignored, huge or elsewhere";

/// The reasons against an undo or a redo that the user has to accept first.
pub(super) struct Objections {
    /// What would be reversed, such as `the run "fix it"`.
    pub subject: String,
    pub forecast: Forecast,
    pub doubt: Option<&'static str>,
}

impl Objections {
    fn reasons(&self) -> Vec<String> {
        self.forecast.conflicts.iter().cloned().chain(self.doubt.map(str::to_owned)).collect()
    }

    pub fn are_overruled_by(&self, consent: &Consent) -> bool {
        match consent {
            Consent::None => self.reasons().is_empty(),
            Consent::To(shown) => self.reasons().iter().all(|reason| shown.contains(reason)),
            Consent::ToAnyRun => self.forecast.conflicts.is_empty(),
            Consent::Any => true,
        }
    }

    /// Whether to go on past what cannot be reversed.
    pub fn allow_part(&self, consent: &Consent) -> bool {
        !self.forecast.conflicts.is_empty() || *consent == Consent::Any
    }
}

impl Manager {
    /// After a restart or `emend.new`, the last run is in the conversation before this one.
    pub(super) fn is_fresh_start(&mut self, conversation: &Conversation) -> Result<bool, CommandError> {
        let open = self.open_mut(conversation)?;
        let is_blank = !open.is_running() && open.history.is_blank();
        Ok(is_blank && conversation.front_end.kind != FrontEndKind::AcpSession)
    }

    /// Undoes or redoes a run, unless there is a reason against that which the user has not accepted.
    pub(super) async fn reverse(
        &mut self,
        conversation: &Arc<Conversation>,
        direction: Direction,
        consent: Consent,
    ) -> Result<Response, CommandError> {
        self.open_mut(conversation)?.must_be_idle()?;
        let is_fresh_start = self.is_fresh_start(conversation)?;
        let mut conversation = conversation.clone();
        if is_fresh_start {
            self.return_to_last_run(&conversation, direction).await?;
            conversation = self.attached_beside(&conversation);
        }
        self.open_mut(&conversation)?.undo_question = None;
        let Some(run) = conversation.journal.next(direction) else {
            return Ok(Response::Done(format!("There is nothing to {}", direction.verb())));
        };

        // In a terminal every run is from an earlier process, and naming its conversation is consent to that.
        let is_named = conversation.is_headless() && !is_fresh_start && consent == Consent::None;
        let doubt = if run.is_from_earlier_process && !is_named {
            Some("It is from before emend started")
        } else {
            (!run.is_latest).then_some("It is not the latest run")
        };
        let subject = match &run.prompt {
            Some(prompt) => format!("the run \"{prompt}\""),
            None => format!("the last changes in the conversation {}", conversation.label()),
        };
        let objections = Objections { subject, forecast: conversation.workspace.forecast(&run).await, doubt };
        if !objections.are_overruled_by(&consent) {
            let typed = format!("/{}", direction.verb());
            return self.ask_for_consent(conversation, direction, &objections, typed, move |consent| {
                Command::Reverse(direction, consent)
            });
        }

        if !objections.forecast.conflicts.is_empty() && !objections.forecast.changes_anything {
            conversation.journal.skip(&run);
            conversation.emit(Event::Undoable(conversation.undoable())).await;
            self.open_mut(&conversation)?.save().await;
            return Ok(Response::Done(format!(
                "Nothing was {}: skipped {}",
                direction.participle(),
                objections.subject
            )));
        }
        let undone = self.carry_out_reversal(&conversation, &run, objections.allow_part(&consent)).await?;
        let prompt = run.prompt.as_ref().map(|prompt| format!(" (\"{prompt}\")")).unwrap_or_default();
        let which = match direction {
            Direction::Undo if run.is_latest => "Undid the last run",
            Direction::Undo => "Undid an earlier run",
            Direction::Redo => "Redid the run",
        };
        let summary = match &undone.files[..] {
            [] if undone.problems.is_empty() => {
                format!("That run was {} already{prompt}", direction.participle())
            }
            [] => format!("Nothing was {}", direction.participle()),
            [only] => format!("{which} in {only}{prompt}"),
            files => format!("{which} in {}{prompt}", counted(files.len(), "file")),
        };
        Ok(report(&conversation, summary, direction.verb(), undone).await)
    }

    /// Reverses the run, and notes that for the model.
    pub(super) async fn carry_out_reversal(
        &mut self,
        conversation: &Conversation,
        run: &Reversible,
        only_part: bool,
    ) -> Result<Undone, CommandError> {
        let undone = conversation.workspace.reverse(&conversation.journal, run, only_part).await;
        let participle = run.direction.participle();
        tracing::info!(files = undone.files.len(), problems = undone.problems.len(), "{participle}");
        conversation.emit(Event::Reversed(run.direction)).await;
        conversation.emit(Event::Undoable(conversation.undoable())).await;
        if run.has_command && run.direction == Direction::Undo {
            conversation.notify(Level::Warning, NOT_COVERED).await;
        }
        let open = self.open_mut(conversation)?;
        if !undone.files.is_empty() && !open.history.messages().is_empty() {
            let files = shorten(&undone.files.join(", "), 2_000);
            open.history.add_note(&format!("[The user has {participle} your latest changes to: {files}]"));
        }
        open.save().await;
        let _ = conversation.sync().await;
        Ok(undone)
    }

    /// Asks in an editor, and elsewhere refuses. `typed` is the command as the user would type it.
    pub(super) fn ask_for_consent(
        &mut self,
        conversation: Arc<Conversation>,
        direction: Direction,
        objections: &Objections,
        typed: String,
        again: impl FnOnce(Consent) -> Command + Send + 'static,
    ) -> Result<Response, CommandError> {
        let Objections { subject, forecast, .. } = objections;
        let reasons = objections.reasons();
        let verb = capitalised(direction.verb());
        let mut words = shorten(&reasons.join(". "), 1_000) + ".";
        let mut label = format!("{verb} it");
        if !forecast.conflicts.is_empty() && forecast.changes_anything {
            label = format!("{verb} the rest");
            words += &format!(" Only the rest can be {}.", direction.participle());
            if direction == Direction::Undo {
                words += " If the run moved code, that may then be missing; a redo brings it back.";
            }
        } else if !forecast.conflicts.is_empty() {
            label = "Skip it".to_owned();
            words += &format!(" None of it can be {}.", direction.participle());
            if !typed.starts_with("/rewind") {
                words += " Skip it to get to the next run.";
            }
        }
        if conversation.front_end.kind != FrontEndKind::Editor {
            let explanation = format!("That would {} {subject}. {words}", direction.verb());
            return Err(CommandError::NeedsConsent { explanation, reasons, command: typed });
        }
        let question = Question {
            title: one_line(&format!("{verb} {subject}. {}", reasons[0]), 110),
            details: Details::of_words(&words),
            choices: vec![
                Choice::new(&label, format!("{label}: {subject}"), Verdict::Allow),
                Choice::new("Change nothing", "Change nothing", Verdict::Reject { reason: None }),
            ],
            ..Question::default()
        };
        self.ask_then(conversation, question, |verdict| {
            matches!(verdict, Verdict::Allow | Verdict::AllowAlways).then(|| again(Consent::To(reasons)))
        })
    }

    /// Asks, and carries out the command that the answer leads to. The question waits in a task of its own, because
    /// its answer comes through the manager. The next run or question withdraws it.
    pub(super) fn ask_then(
        &mut self,
        conversation: Arc<Conversation>,
        question: Question,
        next: impl FnOnce(Verdict) -> Option<Command> + Send + 'static,
    ) -> Result<Response, CommandError> {
        let withdrawal = CancellationToken::new();
        self.open_mut(&conversation)?.undo_question = Some(withdrawal.clone().drop_guard());
        self.answered.spawn(async move {
            let command = next(conversation.ask(question, withdrawal.cancelled()).await.ok()?)?;
            Some(Envelope {
                conversation: conversation.id.clone(),
                command,
                request: None,
                receipt: oneshot::channel().0,
            })
        });
        Ok(Response::silent())
    }
}

/// Tells the user the summary, and what is left for them to do. `verb` is what they asked for.
pub(super) async fn report(
    conversation: &Conversation,
    mut summary: String,
    verb: &str,
    mut undone: Undone,
) -> Response {
    if !undone.unsaved.is_empty() {
        let advice = format!("Save {} to {verb} it on disk too", shorten(&undone.unsaved.join(", "), 600));
        if undone.problems.is_empty() {
            summary += &format!(". {advice}");
        } else {
            undone.problems.push(advice);
        }
    }
    if undone.problems.is_empty() {
        return Response::Done(summary);
    }
    // An editor shows only its latest message, so the problems come last.
    conversation.notify(Level::Info, &summary).await;
    for problem in undone.problems.iter().take(MAX_PROBLEMS) {
        conversation.notify(Level::Warning, problem).await;
    }
    if let Some(more) = undone.problems.len().checked_sub(MAX_PROBLEMS).filter(|&more| more > 0) {
        conversation.notify(Level::Warning, &format!("There were {}", counted(more, "more problem"))).await;
    }
    Response::silent()
}
