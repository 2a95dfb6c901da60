//! This module undoes the last run, and tells the user and the model what came of it.

use std::sync::Arc;

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::Manager;
use crate::agent::conversation::Conversation;
use crate::agent::conversation::front_end::FrontEndKind;
use crate::agent::handle::Envelope;
use crate::api::text::{counted, one_line, shorten};
use crate::api::{
    Choice, Command, CommandError, Consent, Details, Event, Level, Question, Response, Verdict,
};
use crate::workspace::{LastRun, Undone};

impl Manager {
    /// Shows the changes that an undo would take back.
    pub(super) async fn show_changes(
        &mut self,
        conversation: &Conversation,
    ) -> Result<Response, CommandError> {
        let mut journal = conversation.journal.clone();
        if self.is_fresh_start(conversation)? {
            journal = Arc::new(self.earlier_journal(conversation).await?);
        }
        let Some(text) = conversation.workspace.last_run_as_diff(&journal).await else {
            return Ok(Response::Done("No run has changed a file".to_owned()));
        };
        conversation.emit(Event::Document { name: "changes.diff", text, line: 0 }).await;
        Ok(Response::silent())
    }

    /// After a restart or `emend.new`, the last run is in the conversation before this one.
    fn is_fresh_start(&mut self, conversation: &Conversation) -> Result<bool, CommandError> {
        let open = self.open_mut(conversation)?;
        let is_blank = !open.is_running() && open.history.is_blank();
        Ok(is_blank && conversation.front_end.kind != FrontEndKind::AcpSession)
    }

    /// Undoes the last run, unless there is a reason against that which the user has not accepted.
    pub(super) async fn undo(
        &mut self,
        conversation: &Arc<Conversation>,
        consent: Consent,
    ) -> Result<Response, CommandError> {
        self.open_mut(conversation)?.must_be_idle()?;
        let is_fresh_start = self.is_fresh_start(conversation)?;
        let mut conversation = conversation.clone();
        if is_fresh_start {
            self.return_to_last_run(&conversation).await?;
            conversation = self.attached_beside(&conversation);
        }
        self.open_mut(&conversation)?.undo_question = None;
        let Some(run) = conversation.journal.last_run() else {
            return Ok(Response::Done("There is nothing to undo".to_owned()));
        };

        let conflicts = conversation.workspace.undo_conflicts(&run).await;
        // In a terminal every run is from an earlier process, and naming its conversation is consent to that.
        let is_named = conversation.is_headless() && !is_fresh_start;
        let mut reasons = conflicts.clone();
        if run.is_from_earlier_process && !is_named {
            reasons.push("It is from before emend started".to_owned());
        } else if !run.is_latest {
            reasons.push("It is not the latest run".to_owned());
        }
        let is_accepted = match &consent {
            Consent::None => reasons.is_empty(),
            Consent::To(shown) => reasons.iter().all(|reason| shown.contains(reason)),
            Consent::Any => true,
        };
        if !is_accepted {
            return self.ask_before_undo(conversation, &run, reasons, !conflicts.is_empty());
        }

        let only_part = !conflicts.is_empty() || consent == Consent::Any;
        let undone = conversation.workspace.undo(&conversation.journal, &run, only_part).await;
        tracing::info!(files = undone.files.len(), problems = undone.problems.len(), "undid a run");
        conversation.emit(Event::Undone { can_undo_more: !conversation.journal.is_empty() }).await;
        let open = self.open_mut(&conversation)?;
        if !undone.files.is_empty() && !open.history.messages().is_empty() {
            let files = shorten(&undone.files.join(", "), 2_000);
            open.history.add_note(&format!("[The user has undone your latest changes to: {files}]"));
        }
        open.save().await;
        Ok(report(&conversation, &run, undone).await)
    }

    /// The question waits in a task of its own, because its answer comes through the manager.
    fn ask_before_undo(
        &mut self,
        conversation: Arc<Conversation>,
        run: &LastRun,
        reasons: Vec<String>,
        has_conflicts: bool,
    ) -> Result<Response, CommandError> {
        let name = run.prompt.as_ref().map_or_else(
            || format!("the last changes of {}", conversation.label()),
            |prompt| format!("the run \"{prompt}\""),
        );
        let mut words = shorten(&reasons.join(". "), 1_000) + ".";
        if has_conflicts {
            words += " Only the rest can be undone, so code that the run moved may then be missing.";
        }
        if conversation.front_end.kind != FrontEndKind::Editor {
            return Err(CommandError::UndoNeedsConsent(format!("That would undo {name}. {words}")));
        }
        let label = if has_conflicts { "Undo the rest" } else { "Undo it" };
        let question = Question {
            title: one_line(&format!("Undo {name}. {}", reasons[0]), 110),
            details: Details::of_words(&words),
            choices: vec![
                Choice::new(label, format!("{label}: {name}"), Verdict::Allow),
                Choice::new("Change nothing", "Change nothing", Verdict::Reject { reason: None }),
            ],
            ..Question::default()
        };
        let withdrawal = CancellationToken::new();
        self.open_mut(&conversation)?.undo_question = Some(withdrawal.clone().drop_guard());
        self.answered.spawn(async move {
            let verdict = conversation.ask(question, withdrawal.cancelled()).await;
            let is_allowed = matches!(verdict, Ok(Verdict::Allow | Verdict::AllowAlways));
            is_allowed.then(|| Envelope {
                conversation: conversation.id.clone(),
                command: Command::Undo(Consent::To(reasons)),
                request: None,
                receipt: oneshot::channel().0,
            })
        });
        Ok(Response::silent())
    }
}

async fn report(conversation: &Conversation, run: &LastRun, mut undone: Undone) -> Response {
    let which = if run.is_latest { "the last run" } else { "an earlier run" };
    let prompt = run.prompt.as_ref().map(|prompt| format!(" (\"{prompt}\")")).unwrap_or_default();
    let mut summary = match &undone.files[..] {
        [] => "Nothing was undone".to_owned(),
        [only] => format!("Undid {which} in {only}{prompt}"),
        files => format!("Undid {which} in {}{prompt}", counted(files.len(), "file")),
    };
    if !undone.unsaved.is_empty() {
        let advice = format!("Save {} to undo it on disk too", shorten(&undone.unsaved.join(", "), 600));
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
    for problem in &undone.problems {
        conversation.notify(Level::Warning, problem).await;
    }
    Response::silent()
}
