//! A rewind goes back to before a prompt, in the conversation, in the files, or in both.

use std::sync::Arc;

use super::Manager;
use super::undo::{Objections, report};
use crate::agent::conversation::Conversation;
use crate::agent::conversation::front_end::FrontEndKind;
use crate::api::text::{capitalised, counted, one_line};
use crate::api::{
    Choice, Command, CommandError, Consent, Direction, Event, Question, Response, Restoration, Rewind,
    Verdict,
};
use crate::store::{Branch, RecordBody};
use crate::workspace::Undone;

/// With the choice of earlier ones, each has a digit for its key.
const PROMPTS_AT_ONCE: usize = 8;
const FILES_KEEP_CHANGES: &str =
    "[The user has taken back the messages after this point. Files keep any changes made in them.]";

struct PastPrompt {
    /// Its place among the branch's records.
    index: usize,
    record: u64,
    typed: String,
    is_relayed: bool,
}

impl PastPrompt {
    fn quoted(&self) -> String {
        format!("\"{}\"", one_line(&self.typed, 60))
    }
}

/// Returns the prompts, the latest first.
fn prompts_of(branch: &Branch) -> Vec<PastPrompt> {
    let mut prompts = Vec::new();
    for (index, record) in branch.records.iter().enumerate().rev() {
        if let RecordBody::Prompt { typed, is_relayed, .. } = &record.body {
            prompts.push(PastPrompt {
                index,
                record: record.id,
                typed: typed.clone(),
                is_relayed: *is_relayed,
            });
        }
    }
    prompts
}

impl Manager {
    pub(super) async fn rewind(
        &mut self,
        conversation: &Arc<Conversation>,
        rewind: Rewind,
    ) -> Result<Response, CommandError> {
        let branch = self.stored_branch(conversation).await?;
        self.open_mut(conversation)?.undo_question = None;
        let prompts = prompts_of(&branch);
        let prompt = |count: usize| {
            count
                .checked_sub(1)
                .and_then(|at| prompts.get(at))
                .ok_or(CommandError::TooFewPrompts(prompts.len()))
        };
        let (count, restoration, consent) = match rewind {
            Rewind::ChoosePrompt { skipped } if conversation.front_end.kind == FrontEndKind::Editor => {
                prompt(skipped + 1)?;
                return self.ask_which_prompt(conversation, &prompts, skipped);
            }
            Rewind::ChoosePrompt { .. } => (1, Restoration::Conversation, Consent::None),
            Rewind::ChooseRestoration { count }
                if conversation.journal.since_prompt(prompt(count)?.record).is_some() =>
            {
                return self.ask_what_to_restore(conversation, prompt(count)?, count);
            }
            Rewind::ChooseRestoration { count } => (count, Restoration::Conversation, Consent::None),
            Rewind::To { count, restoration, consent } => (count, restoration, consent),
        };
        let prompt = prompt(count)?;

        let mut undone = Undone::default();
        let changes = conversation.journal.since_prompt(prompt.record);
        if let Some(changes) = changes.as_ref().filter(|_| restoration != Restoration::Conversation) {
            let objections = Objections {
                subject: format!("all since {}", prompt.quoted()),
                forecast: conversation.workspace.forecast(changes).await,
                doubt: changes
                    .may_be_incomplete
                    .then_some("Undo does not reach back that far, so the oldest changes may stay"),
            };
            if !objections.are_overruled_by(&consent) {
                let typed = format!(
                    "/rewind {count} {}",
                    if restoration == Restoration::Both { "both" } else { "files" }
                );
                let again = move |consent| Command::Rewind(Rewind::To { count, restoration, consent });
                return self.ask_for_consent(
                    conversation.clone(),
                    Direction::Undo,
                    &objections,
                    typed,
                    again,
                );
            }
            undone = self.carry_out_reversal(conversation, changes, objections.allow_part(&consent)).await?;
            let dropped = conversation.workspace.drop_comments_on(&undone.files);
            if dropped > 0 {
                undone
                    .problems
                    .push(format!("Dropped {} on the restored files", counted(dropped, "comment")));
            }
        }
        if restoration != Restoration::Conversation
            && changes.is_none()
            && conversation.journal.may_have_changes_since(prompt.record)
        {
            undone.problems.push("Changes that emend 0.1.0 made stay, as it did not store their prompts. Undo takes those back".to_owned());
        }
        let restored = counted(undone.files.len(), "file");
        if restoration == Restoration::Files {
            let summary =
                format!("Restored {restored} to before {}. The conversation goes on", prompt.quoted());
            return Ok(report(conversation, summary, "undo", undone).await);
        }

        let keeps_changes = conversation.journal.may_have_changes_since(prompt.record);
        // An undo has added a record, so the branch is read again for its highest id.
        let branch = self.stored_branch(conversation).await?;
        self.rewind_history(conversation, branch, prompt, keeps_changes).await?;
        if !prompt.is_relayed {
            conversation.emit(Event::Draft(prompt.typed.clone())).await;
        }
        let mut summary = format!("Rewound to before {}", prompt.quoted());
        if restoration == Restoration::Both {
            summary += &format!(", and restored {restored}");
        } else if keeps_changes {
            summary += ". The files keep their changes; undo takes those back";
        }
        Ok(report(conversation, summary, "undo", undone).await)
    }

    /// Rewinds the conversation to before the user's last prompt, and returns that. The files stay as they are.
    pub(super) async fn take_back_last_prompt(
        &mut self,
        conversation: &Conversation,
    ) -> Result<String, CommandError> {
        let branch = self.stored_branch(conversation).await?;
        let prompt = prompts_of(&branch)
            .into_iter()
            .next()
            .filter(|prompt| !prompt.is_relayed)
            .ok_or(CommandError::NothingToRetry)?;
        let keeps_changes = conversation.journal.may_have_changes_since(prompt.record);
        self.rewind_history(conversation, branch, &prompt, keeps_changes).await?;
        Ok(prompt.typed)
    }

    async fn rewind_history(
        &mut self,
        conversation: &Conversation,
        mut branch: Branch,
        prompt: &PastPrompt,
        keeps_changes: bool,
    ) -> Result<(), CommandError> {
        branch.records.truncate(prompt.index);
        let open = self.open_mut(conversation)?;
        // What the lost turns have cost is still spent.
        let spent = conversation.meter.spent();
        let start = open.history.start;
        open.history = conversation.restore(branch);
        conversation.meter.restore(spent);
        open.history.start = start;
        conversation.inbox.forget_latest();
        open.history.add(RecordBody::Rewind);
        if keeps_changes && !open.history.messages().is_empty() {
            open.history.add_note(FILES_KEEP_CHANGES);
        }
        open.save().await;
        conversation.enter(false).await;
        Ok(())
    }

    fn ask_which_prompt(
        &mut self,
        conversation: &Arc<Conversation>,
        prompts: &[PastPrompt],
        skipped: usize,
    ) -> Result<Response, CommandError> {
        // A dialog's answer is its label, so two prompts with the same words must differ in theirs.
        let label = |(at, prompt): (usize, &PastPrompt)| {
            format!("{} (prompt {})", prompt.quoted(), prompts.len() - at)
        };
        let mut labels: Vec<String> =
            prompts.iter().enumerate().skip(skipped).take(PROMPTS_AT_ONCE).map(label).collect();
        let shown = labels.len();
        if skipped + shown < prompts.len() {
            labels.push("an earlier prompt".to_owned());
        }
        let question = menu("Rewind to before which prompt?".to_owned(), "Rewind to before", labels);
        self.ask_then(conversation.clone(), question, move |verdict| match verdict {
            Verdict::Pick(at) if at < shown => {
                Some(Command::Rewind(Rewind::ChooseRestoration { count: skipped + at + 1 }))
            }
            Verdict::Pick(_) => Some(Command::Rewind(Rewind::ChoosePrompt { skipped: skipped + shown })),
            _ => None,
        })
    }

    fn ask_what_to_restore(
        &mut self,
        conversation: &Arc<Conversation>,
        prompt: &PastPrompt,
        count: usize,
    ) -> Result<Response, CommandError> {
        let options = [
            ("the files and the conversation", Restoration::Both),
            ("the conversation alone", Restoration::Conversation),
            ("the files alone", Restoration::Files),
        ];
        let labels = options.iter().map(|(label, _)| (*label).to_owned()).collect();
        let question =
            menu(format!("Restore what, as it was before {}?", prompt.quoted()), "Restore", labels);
        self.ask_then(conversation.clone(), question, move |verdict| {
            let Verdict::Pick(at) = verdict else { return None };
            Some(Command::Rewind(Rewind::To {
                count,
                restoration: options.get(at)?.1,
                consent: Consent::None,
            }))
        })
    }
}

/// Returns a question whose answers are the labels, each of which can follow `verb`.
fn menu(title: String, verb: &str, labels: Vec<String>) -> Question {
    let pick = |(at, label): (usize, &String)| {
        Choice::new(capitalised(label), format!("{verb} {label}"), Verdict::Pick(at))
    };
    let mut choices: Vec<Choice> = labels.iter().enumerate().map(pick).collect();
    choices.push(Choice::new("Change nothing", "Change nothing", Verdict::Reject { reason: None }));
    Question { title, choices, ..Question::default() }
}
