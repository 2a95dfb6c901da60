//! This module decides whether a reply with no call is the end of the run.

use serde_json::json;

use super::Run;
use crate::agent::calls::scheduler::{HookCommands, HookResults};
use crate::agent::conversation::history::History;
use crate::agent::loop_guard::{self, Lapse};
use crate::api::text::one_line;
use crate::api::{Event, Level, Outcome, StopReason};
use crate::config::HookEvent;
use crate::tools::Task;

/// How often, for one prompt, the model is told to take a step that it has announced.
const MAX_NUDGES: u32 = 3;
/// How often in a row the model is told of a lapse, before the run fails.
const MAX_LAPSES: u32 = 2;

impl Run {
    /// Tells the model of its lapse. Returns an outcome if there have been too many.
    pub(super) async fn correct_lapse(&mut self, lapse: Lapse, history: &mut History) -> Option<Outcome> {
        let description = lapse.description();
        self.lapses += 1;
        if self.lapses > MAX_LAPSES {
            return Some(Outcome::Failed(format!(
                "The model gave no answer in {} tries: its last reply {description}. Prompt again, or switch with emend.model.",
                self.lapses
            )));
        }
        self.conversation.emit(Event::Step(format!("Asking again: the reply {description}"))).await;
        history.add_note(lapse.note_for_model());
        self.interruption()
    }

    /// Returns the run's outcome, or `None` if the model is to go on.
    pub(super) async fn conclude(
        &mut self,
        answer: String,
        stop: StopReason,
        history: &mut History,
    ) -> Option<Outcome> {
        let cancel = self.context.cancel.clone();
        match cancel.run_until_cancelled(self.must_go_on(&answer, history)).await {
            Some(true) => return None,
            Some(false) => {}
            None => return Some(Outcome::Cancelled),
        }
        // This step heeds a cancel itself, because it has to record what a hook wrote until then.
        let said = self.ask_stop_hooks(&answer, stop).await;
        cancel
            .run_until_cancelled(self.decide_outcome(answer, stop, said, history))
            .await
            .unwrap_or(Some(Outcome::Cancelled))
    }

    /// Nothing can wake the model after this answer, so the commands that it has left running get a while to end.
    async fn has_news_of_commands(&self) -> bool {
        let tasks = &self.conversation.tasks;
        let Some(task) = tasks.those(Task::is_command).pop() else { return false };
        let step = format!("Waiting for `{}` in the background", one_line(&task.description, 40));
        self.conversation.emit(Event::Step(step)).await;
        tasks.wait_for_commands().await;
        tasks.wants_run()
    }

    /// Tells the model, once in a run, of errors from its edits that no server had reported before its answer.
    async fn shows_late_errors(&mut self, history: &mut History) -> bool {
        let news = self.diagnostics.take_last(self.conversation.gate.screen()).await;
        let Some(news) = news.filter(|news| news.has_errors && !self.has_heard_late_errors) else {
            return false;
        };
        self.has_heard_late_errors = true;
        history.add_note(
            &self
                .context
                .secrets
                .scrub(&format!("{}\n[Mend those that your edits caused, or say why they stay.]", news.note)),
        );
        self.conversation.notify(Level::Info, &news.summary).await;
        true
    }

    async fn must_go_on(&mut self, answer: &str, history: &mut History) -> bool {
        if self.shows_late_errors(history).await {
            return true;
        }
        let may_nudge = self.settings.conversation.checks_continuation && self.nudges < MAX_NUDGES;
        if may_nudge && loop_guard::meant_to_go_on(answer, &*self.conversation.side_jobs).await {
            self.nudges += 1;
            history.add_note(loop_guard::GO_ON);
            return true;
        }
        self.context.situation.ends_with_answer && self.has_news_of_commands().await
    }

    async fn ask_stop_hooks(&self, answer: &str, stop: StopReason) -> HookResults {
        let conversation = &self.conversation;
        let kind = conversation.role().map(|role| &*role.kind);
        let event = if kind.is_some() { HookEvent::SubagentStop } else { HookEvent::Stop };
        if !conversation.hooks.listen_to(event) {
            return HookResults::default();
        }
        let used = conversation.meter.in_window();
        let models = &conversation.models;
        let limit = models.current().ok().flatten().map_or(1, |model| models.usable_window(&model));
        let fields = json!({
            "stop_hook_active": self.extensions > 0, "last_assistant_message": answer,
            "input_tokens": used, "context_limit": limit, "context_usage": used as f64 / limit as f64,
            "background_tasks": conversation.tasks.running(), "crons": conversation.tasks.schedules(),
            "agent_transcript_path": conversation.role().map(|_| conversation.transcript().to_string_lossy()),
        });
        // If the model has only answered the user's reason, the rejection stands.
        let is_rejected = self.stop_hook_rejected_in.is_some_and(|turn| turn + 1 == self.turns);
        let commands = if is_rejected { HookCommands::Skip } else { HookCommands::RunAfterSaves };
        self.scheduler(stop).run_hooks_after(event, vec![(kind, fields)], commands).await
    }

    async fn decide_outcome(
        &mut self,
        answer: String,
        stop: StopReason,
        HookResults { mut answers, note, needs_reply }: HookResults,
        history: &mut History,
    ) -> Option<Outcome> {
        let conversation = &self.conversation;
        let said = answers.pop().unwrap_or_default();
        let objection = if said.halt.is_none() { said.block.as_ref() } else { None };
        if let Some(reason) = objection
            && self.extensions < conversation.hooks.stop_cap()
        {
            self.extensions += 1;
            history.add_note(&format!(
                "[A hook says that you are not done: {reason}]{note}{}",
                said.context_note()
            ));
            return None;
        }
        if needs_reply && said.halt.is_none() {
            self.stop_hook_rejected_in = Some(self.turns);
            history.add_note(note.trim_start());
            return None;
        }
        if objection.is_some() {
            let warning = "A Stop hook still objects, but has kept the run going as often as it may.";
            conversation.notify(Level::Warning, warning).await;
        }
        if stop == StopReason::Length {
            conversation.notify(Level::Warning, "The answer was cut off by the model's length limit.").await;
            conversation.emit(Event::AnswerCutOff).await;
        }
        self.report_findings(&answer).await;
        self.take_notes().await;
        Some(Outcome::Answered(answer))
    }
}
