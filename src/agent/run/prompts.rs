//! What reaches the model between turns: the user's prompts, and emend's own notes.

use serde_json::json;

use super::Run;
use crate::agent::conversation::history::History;
use crate::agent::conversation::prompts::{AdmittedPrompt, admit_prompt, submit_to_hooks};
use crate::agent::loop_guard::Repeats;
use crate::api::{Content, Event, Level, Mode, Outcome, Prompt};
use crate::config::HookEvent;
use crate::context;
use crate::store::RecordBody;

const INTERRUPTED: &str =
    "emend was stopped before this call had a result. It may or may not have run: check first.";

impl Run {
    /// Adds the waiting prompts to the history. Returns an outcome if there is nothing to send.
    pub(super) async fn take_prompts(&mut self, history: &mut History) -> Option<Outcome> {
        let mut refusal = None;
        let mut is_any_taken = false;
        if self.conversation.inbox.has_plan_prompts() && self.conversation.gate.mode() != Mode::Plan {
            self.conversation.gate.plan_until_idle();
            let line = "A queued prompt was written in plan mode, so this run only plans";
            self.conversation.notify(Level::Info, line).await;
        }
        for prompt in self.conversation.inbox.take() {
            match self.take_prompt(prompt, history).await {
                Ok(()) => {
                    is_any_taken = true;
                    self.extensions = 0;
                    self.nudges = 0;
                    self.repeats = Repeats::default();
                }
                Err(Outcome::Failed(problem)) => {
                    if let Some(earlier) = refusal.replace(problem) {
                        self.conversation.notify(Level::Warning, &earlier).await;
                    }
                }
                // A prompt that no hook has passed must not reach the model later.
                Err(outcome) => return Some(outcome),
            }
        }
        // Open calls are answered after the prompt is added, so that a kill now cannot lose the user's words.
        history.answer_open_calls(INTERRUPTED);
        match refusal {
            Some(refusal) if !is_any_taken && self.turns == 1 => return Some(Outcome::Failed(refusal)),
            Some(refusal) => self.conversation.notify(Level::Warning, &refusal).await,
            None => {}
        }
        self.conversation.save(history).await;
        self.interruption()
    }

    async fn take_prompt(&mut self, mut prompt: Prompt, history: &mut History) -> Result<(), Outcome> {
        let conversation = &*self.conversation;
        let typed = prompt.text.clone();
        conversation.hooks.count_prompt();
        let mut images = Vec::new();
        let mut written = typed.clone();
        let expansion = self.expand(&prompt).await?;
        self.is_review |= expansion.as_ref().is_some_and(|expansion| expansion.is_review);
        if let Some(expansion) = expansion {
            prompt.text = expansion.text;
            images = expansion.images;
            written += &expansion.own_text;
        }
        if context::wants_diff(&written, &conversation.workspace).await
            && let Some(changes) = self.uncommitted_changes().await
        {
            prompt.offered.insert(context::DIFF.to_owned(), vec![changes]);
        }
        let AdmittedPrompt { mut content, notes, attached } =
            admit_prompt(conversation, &prompt, &typed, &written, &self.context).await?;
        content.extend(images.into_iter().map(Content::Image));
        self.said += &format!("{typed}\n");
        conversation.inbox.note_admitted(&typed);
        self.add_prompt(typed, content, &notes, false, history);
        if let Some(text) = attached {
            history.add(RecordBody::Notice { level: Level::Info, text: text.clone() });
            conversation.emit(Event::Attached(text)).await;
        }
        let screen = conversation.gate.screen();
        let feedback = conversation
            .workspace
            .take_feedback(&conversation.journal, move |path| screen.may_quote(path))
            .await;
        if !feedback.is_empty() {
            history.add_note(&self.context.secrets.scrub(&feedback));
        }
        self.recall(&prompt.text, history).await;
        Ok(())
    }

    /// Adds a task as a prompt.
    /// It is not the user's words, so it names no command or file, and does not sway the classifier.
    pub(super) async fn take_task(&self, task: &str, history: &mut History) -> Result<(), Outcome> {
        let notes = match self.conversation.role() {
            Some(role) => {
                let cancel = &self.context.cancel;
                let answer = self.conversation.hook_unless_cancelled(
                    cancel,
                    HookEvent::SubagentStart,
                    Some(&role.kind),
                    || json!({}),
                );
                answer.await.ok_or(Outcome::Cancelled)?.context_note()
            }
            None => submit_to_hooks(&self.conversation, task, task, &self.context.cancel).await?,
        };
        self.add_prompt(task.to_owned(), vec![Content::Text(task.to_owned())], &notes, true, history);
        Ok(())
    }

    fn add_prompt(
        &self,
        typed: String,
        mut content: Vec<Content>,
        notes: &str,
        is_relayed: bool,
        history: &mut History,
    ) {
        let notes = std::mem::take(&mut history.preamble) + notes;
        if !notes.is_empty() {
            content.push(Content::Text(notes.trim_start().to_owned()));
        }
        if history.is_blank() {
            let project = self.conversation.workspace.roots.first().display().to_string();
            history.add(RecordBody::Begin { project, title: self.conversation.title.lock().clone() });
        }
        history.add(RecordBody::Prompt { typed: typed.clone(), content, is_relayed });
        self.conversation.note_prompt_in_journal(history.last_id(), &typed);
    }

    /// Tells the model what it does not know, or no longer knows after a compression.
    pub(super) async fn add_notes(&mut self, history: &mut History) {
        for note in [std::mem::take(&mut history.preamble), self.conversation.tasks.take_for_model()] {
            if !note.is_empty() {
                history.add_note(note.trim());
            }
        }
        self.add_surroundings(history).await;
        self.add_instructions(history).await;
        // A subagent has no plan for the user. Its own prompt says if it may only read.
        let is_planning = self.conversation.gate.mode() == Mode::Plan && self.conversation.role().is_none();
        history.note_plan_mode(is_planning);
    }
}
