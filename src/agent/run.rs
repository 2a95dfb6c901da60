//! The one loop: turns, until the model asks for no tool.

use std::sync::Arc;

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::conversation::Conversation;
use super::round_trip::Gathered;
use super::scheduler::Scheduler;
use super::{Services, retry};
use crate::context;
use crate::protocol::text::{counted, one_line};
use crate::protocol::{Content, Level, Mode, Outcome, PartKind, StopReason, ToolSpec};
use crate::providers::Request;
use crate::tools::ToolContext;

const IN_PLAN_MODE: &str =
    "[Plan mode is on: you may read, but change nothing. When you have a plan, call exit_plan_mode.]";
const AFTER_PLAN_MODE: &str = "[Plan mode is off.]";

pub struct Run {
    services: Arc<Services>,
    context: ToolContext,
    system: String,
    tools: Vec<ToolSpec>,
    diagnostics: context::NewDiagnostics,
    turns: usize,
    /// How often `Stop` hooks have kept the run going.
    extensions: u64,
}

pub async fn run(
    services: Arc<Services>,
    cancel: CancellationToken,
    conversation: &mut Conversation,
) -> Outcome {
    let Some(settings) = services.settings_for_run(&cancel).await else { return Outcome::Cancelled };
    let connection = match services.models.connect().await {
        Ok(connection) => connection,
        Err(error) => {
            // Prompts that piled up while nothing worked must not all run once something does.
            services.inbox.take();
            return Outcome::Failed(error.to_string());
        }
    };
    let context = ToolContext {
        workspace: services.workspace.clone(),
        gate: services.gate.clone(),
        seen: conversation.seen.clone(),
        secret_variables: settings.models.secret_variables(),
        sandbox: settings.sandbox,
        prefers_unsaved_text: settings.runs_on_unsaved_text,
        diagnostics_wait: settings.diagnostics_wait,
        overlay: None,
        cancel,
    };
    let tools =
        services.toolbox.specs().iter().filter(|spec| services.gate.offers(spec.name)).cloned().collect();
    let mut run = Run {
        system: context::system_prompt(&services.workspace.roots),
        diagnostics: context::NewDiagnostics::new(services.workspace.clone(), settings.diagnostics_wait),
        services,
        context,
        tools,
        turns: 0,
        extensions: 0,
    };
    run.services.halt.lock().take();
    if !conversation.has_begun {
        run.begin(conversation, connection.model.map(|model| model.id.clone())).await;
    }
    for _ in 0..settings.max_turns {
        if let Some(outcome) = run.turn(conversation).await {
            return outcome;
        }
    }
    let turns = counted(settings.max_turns, "turn");
    Outcome::TurnLimit(format!("Stopped after {turns}. Prompt again to go on, or raise model.maxTurns."))
}

impl Run {
    async fn begin(&self, conversation: &mut Conversation, model: Option<String>) {
        let source = if conversation.follows_another { "clear" } else { "startup" };
        self.services.hooks.begin_conversation();
        let started =
            self.services.hook("SessionStart", Some(source), || json!({ "source": source, "model": model }));
        if let Some(answer) = self.context.cancel.run_until_cancelled(started).await {
            (conversation.has_begun, conversation.preamble) = (true, answer.context_note());
        }
    }

    /// Returns an outcome if the run is over.
    async fn turn(&mut self, conversation: &mut Conversation) -> Option<Outcome> {
        self.turns += 1;
        if let Some(outcome) = self.take_prompts(conversation).await {
            return Some(outcome);
        }
        let (services, cancel) = (&*self.services, &self.context.cancel);
        let request = Request { system: &self.system, tools: &self.tools, messages: conversation.messages() };
        let mut gathered = Gathered::default();
        let ended = cancel.run_until_cancelled(retry::ask(request, &mut gathered, services)).await;
        let text = gathered.text();
        let stop = match ended {
            Some(Ok(stop)) => stop,
            Some(Err((kind, problem))) => {
                services.tell(
                    "StopFailure",
                    Some(kind),
                    || json!({ "error": kind, "error_details": problem }),
                );
                return Some(Outcome::Failed(problem));
            }
            None => {
                conversation.add_reply(vec![PartKind::Text(text).into()]);
                return Some(Outcome::Cancelled);
            }
        };

        let calls = conversation.add_reply(gathered.parts);
        if calls.is_empty() {
            return self.conclude(text, stop, conversation).await;
        }
        services.report_status().await;
        Scheduler { services, context: &self.context, stop, diagnostics: &self.diagnostics, call: 0 }
            .run(&calls, conversation)
            .await;
        self.interruption()
    }

    /// Returns an outcome if there is nothing to send.
    async fn take_prompts(&mut self, conversation: &mut Conversation) -> Option<Outcome> {
        let (services, cancel) = (&*self.services, &self.context.cancel);
        let (mut refusal, mut is_any_taken) = (None, false);
        for prompt in services.inbox.take() {
            services.hooks.count_prompt();
            let fields = || json!({ "prompt": prompt.text, "submitted_prompt": prompt.text });
            let answer = services.hook_unless_cancelled(cancel, "UserPromptSubmit", None, fields).await;
            // A prompt that no hook has passed must not reach the model later.
            let Some(answer) = answer else { return Some(Outcome::Cancelled) };
            if let Some(reason) = answer.block.as_ref().or(answer.halt.as_ref()) {
                refusal = Some(format!("A hook refused the prompt: {}", one_line(reason, 300)));
                continue;
            }
            services.classifier.hear(&prompt.text);
            let mut content =
                context::render(&prompt, &services.workspace, &services.gate.screen(), &self.context.seen)
                    .await;
            let notes = std::mem::take(&mut conversation.preamble) + &answer.context_note();
            content.extend((!notes.is_empty()).then(|| Content::Text(notes.trim_start().to_owned())));
            conversation.add_prompt(content);
            (is_any_taken, self.extensions) = (true, 0);
        }
        match refusal {
            Some(refusal) if !is_any_taken && self.turns == 1 => return Some(Outcome::Failed(refusal)),
            Some(refusal) => services.notify(Level::Warning, &refusal).await,
            None => {}
        }
        let is_planning = services.gate.mode() == Mode::Plan;
        if is_planning != std::mem::replace(&mut conversation.is_planning, is_planning) {
            conversation.add_note(if is_planning { IN_PLAN_MODE } else { AFTER_PLAN_MODE });
        }
        self.interruption()
    }

    fn interruption(&self) -> Option<Outcome> {
        let halt = self
            .services
            .halt
            .lock()
            .take()
            .map(|reason| format!("A hook stopped the run: {}", one_line(&reason, 300)));
        if self.context.cancel.is_cancelled() { Some(Outcome::Cancelled) } else { halt.map(Outcome::Failed) }
    }

    /// `None` if a hook wants the model to go on.
    async fn conclude(
        &mut self,
        answer: String,
        stop: StopReason,
        conversation: &mut Conversation,
    ) -> Option<Outcome> {
        let services = &self.services;
        let fields = || {
            let (used, limit) = (
                services.ledger.in_window(),
                services.models.current().ok().flatten().map_or(1, |model| model.window),
            );
            json!({
                "stop_hook_active": self.extensions > 0, "last_assistant_message": answer,
                "input_tokens": used, "context_limit": limit, "context_usage": used as f64 / limit as f64,
                "background_tasks": [], "crons": [],
            })
        };
        let Some(said) = self.context.cancel.run_until_cancelled(services.hook("Stop", None, fields)).await
        else {
            return Some(Outcome::Cancelled);
        };
        let wish = said.block.as_ref().filter(|_| said.halt.is_none());
        if let Some(reason) = wish.filter(|_| self.extensions < services.hooks.stop_cap()) {
            self.extensions += 1;
            let note = format!("[A hook says that you are not done: {reason}]{}", said.context_note());
            conversation.add_prompt(vec![Content::Text(note)]);
            return None;
        }
        let warning = match stop {
            _ if wish.is_some() => {
                Some("A Stop hook still objects, but has kept the run going as often as it may.")
            }
            StopReason::Length => Some("The answer was cut off by the model's length limit."),
            StopReason::Filtered => Some("The answer was cut off by the provider's content filter."),
            StopReason::Complete => answer.trim().is_empty().then_some("The model ended without an answer."),
        };
        if let Some(warning) = warning {
            services.notify(Level::Warning, warning).await;
        }
        Some(Outcome::Answered(answer))
    }
}
