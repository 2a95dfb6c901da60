//! This module takes one invocation through the gate in order: rules and mode, the classifier, hooks, a person.

use std::sync::atomic::Ordering;

use serde_json::{Value, json};

use super::approval_wording::{Offer, question_about};
use super::candidate::{Candidate, GateReport, as_own_call, is_shown_as_part};
use super::error::CallError;
use super::scheduler::Scheduler;
use crate::agent::conversation::Conversation;
use crate::api::{Action, Effect, Level, Question, Verdict};
use crate::config::HookEvent;
use crate::hooks::{Answer, Permission};
use crate::permissions::{Block, Concern, Decision};
use crate::sys::blocking;
use crate::tools::{Invocation, Prepared, ToolError};

impl Scheduler<'_> {
    /// Returns once whatever is left of the candidate may run.
    pub(in crate::agent) async fn pass_gate(
        &self,
        candidate: &mut Candidate<'_>,
        gate_report: &mut GateReport,
    ) -> Result<(), CallError> {
        let mut concern = self.judge(candidate).await?;
        let answer = self.consult_hooks(HookEvent::PreToolUse, candidate, json!({})).await?;
        let mut hook_wants_person = matches!(answer.permission, Some(Permission::Ask(_)));
        concern = self.apply_answer(answer, concern, candidate, gate_report).await?;
        if let Some(permission) =
            self.consult_hooks_on_parts(HookEvent::PreToolUse, candidate, gate_report).await?
        {
            let is_overruled = hook_wants_person && matches!(permission, Permission::Allow);
            hook_wants_person |= matches!(permission, Permission::Ask(_));
            if !is_overruled {
                concern = with_permission(concern, Some(permission));
            }
        }

        if !hook_wants_person && let Some(open) = &concern {
            let event = HookEvent::PermissionRequest;
            let answer =
                self.consult_hooks(event, candidate, json!({ "permission_suggestions": open.rules })).await?;
            concern = self.apply_answer(answer, concern, candidate, gate_report).await?;
            concern =
                with_permission(concern, self.consult_hooks_on_parts(event, candidate, gate_report).await?);
        }
        match concern {
            Some(concern) => self.ask_person(candidate, &concern, gate_report).await,
            None => Ok(()),
        }
    }

    /// Judges the call by the rules, the mode and the classifier. Returns `None` if nobody needs to be asked.
    async fn judge(&self, candidate: &Candidate<'_>) -> Result<Option<Concern>, CallError> {
        let conversation = self.conversation;
        let action = candidate.action();
        let loses_key = |effect: &Effect| matches!(effect, Effect::Edit { texts, .. } if self.context.secrets.is_lost_between(&texts.before, &texts.after));
        if action.effect.parts().into_iter().any(loses_key) {
            let problem = "Not run: it would overwrite a key in the file with the stand-in that you were shown.\n\
                           Use edit on the text around the key, and leave the key's own line as it is.";
            return Err(ToolError(problem.to_owned()).into());
        }
        let gate = conversation.gate.clone();
        let tool = candidate.tool.to_owned();
        let arguments = candidate.arguments.clone();
        let described = action.clone();
        let decision = blocking::run(move || gate.decide(&tool, &arguments, &described)).await;
        log_decision(&decision, conversation);
        let allows_edits = &conversation.root().signals.allows_edits;
        let verdict = match decision {
            Decision::Allow => return Ok(None),
            Decision::Deny(reason) => return Err(CallError::Denied(format!("Denied: {reason}."))),
            Decision::Ask(concern) | Decision::Classify(concern)
                if concern.is_routine && candidate.is_chosen =>
            {
                return Ok(None);
            }
            Decision::Ask(concern) if concern.is_plain_edit && allows_edits.load(Ordering::Relaxed) => {
                return Ok(None);
            }
            Decision::Ask(concern) => return Ok(Some(concern)),
            Decision::Classify(mut concern) | Decision::Destructive(_, mut concern)
                if conversation.classifier.has_given_up() =>
            {
                concern.reasons.push("Auto mode has blocked several actions, so it asks".to_owned());
                return Ok(Some(concern));
            }
            Decision::Destructive(part, _) => {
                Err(Block::Judged(format!("`{part}` can destroy work or data")))
            }
            Decision::Classify(concern) => {
                let case = self.describe(candidate.tool, &action, &concern);
                let guidance = conversation.gate.guidance();
                let verdict = conversation.classifier.judge(&case, &guidance, &*conversation.side_jobs);
                self.context.cancel.run_until_cancelled(verdict).await.ok_or(CallError::Cancelled)?
            }
        };
        conversation.classifier.count(verdict.as_ref().err());
        let (kind, reason) = match verdict {
            Ok(()) => return Ok(None),
            Err(Block::Judged(reason)) => ("classifier_blocked", reason),
            Err(Block::Failed(cause)) => {
                ("classifier_unavailable", format!("it could not be checked: {cause}"))
            }
        };
        let fields = candidate.fields(json!({ "reason": kind, "details": reason }));
        self.hook(HookEvent::PermissionDenied, Some(candidate.tool), || fields).await?;
        Err(CallError::Denied(format!("Blocked by auto mode: {}.", reason.trim_end_matches('.'))))
    }

    /// Describes the call for the classifier. A file's text is left out, as it may have come from a tool's output.
    fn describe(&self, tool: &str, action: &Action, concern: &Concern) -> Value {
        let project = self.conversation.workspace.roots.first().display().to_string();
        let mut case = json!({ "tool": tool, "project": project, "noticed": concern.reasons });
        match &action.effect {
            Effect::Command { command, directory } => {
                case["command"] = command.as_str().into();
                case["directory"] = directory.to_string_lossy().into();
            }
            Effect::Service(service) => {
                case["summary"] = action.title.as_str().into();
                case["input"] = service.detail.as_str().into();
            }
            _ => case["summary"] = action.title.as_str().into(),
        }
        case
    }

    /// Applies what hooks said. Changed input is judged again.
    async fn apply_answer(
        &self,
        answer: Answer,
        mut concern: Option<Concern>,
        candidate: &mut Candidate<'_>,
        gate_report: &mut GateReport,
    ) -> Result<Option<Concern>, CallError> {
        gate_report.notes += &answer.context_note();
        if let Some(reason) = answer.block.or(answer.halt) {
            return Err(CallError::Denied(format!("Denied by a hook: {reason}")));
        }
        if let Some(arguments) = answer.input.filter(|changed| *changed != candidate.arguments) {
            gate_report.notes += &format!("\n[A hook changed the arguments to: {arguments}]");
            self.amend(candidate, arguments).await?;
            concern = self.judge(candidate).await?;
        }
        Ok(with_permission(concern, answer.permission))
    }

    async fn consult_hooks(
        &self,
        event: HookEvent,
        candidate: &Candidate<'_>,
        more: Value,
    ) -> Result<Answer, CallError> {
        if is_shown_as_part(candidate.tool, &candidate.action()) {
            return Ok(Answer::default());
        }
        self.hook(event, Some(candidate.tool), || candidate.fields(more)).await
    }

    /// Shows hooks each change of a batch as a call of its own, so that a hook which guards edits guards
    /// these too. Returns `Allow` only if every change was allowed.
    async fn consult_hooks_on_parts(
        &self,
        event: HookEvent,
        candidate: &Candidate<'_>,
        gate_report: &mut GateReport,
    ) -> Result<Option<Permission>, CallError> {
        let action = candidate.action();
        let calls = action.effect.file_calls();
        let mut allowed = 0;
        let mut reason_to_ask = None;
        for call in calls {
            let fields = || as_own_call(candidate.fields(json!({})), call);
            let answer = self.hook(event, Some(call.tool), fields).await?;
            gate_report.notes += &answer.context_note();
            if let Some(reason) = answer.block.or(answer.halt) {
                return Err(CallError::Denied(format!("Denied by a hook: {reason}")));
            }
            if answer.input.is_some_and(|changed| changed != call.arguments) {
                let problem = format!(
                    "Not run: a hook would rewrite a part of this call. Make that change with {} alone.",
                    call.tool
                );
                return Err(ToolError(problem).into());
            }
            match answer.permission {
                Some(Permission::Allow) => allowed += 1,
                Some(ask) => reason_to_ask = Some(ask),
                None => {}
            }
        }
        Ok(reason_to_ask.or((allowed > 0 && allowed == calls.len()).then_some(Permission::Allow)))
    }

    async fn amend(&self, candidate: &mut Candidate<'_>, arguments: Value) -> Result<(), CallError> {
        let prepared = self.context.toolbox.prepare(candidate.tool, arguments, self.context);
        let Prepared { arguments, invocation, .. } = self.unless_cancelled(prepared).await?;
        candidate.invocation = invocation;
        candidate.arguments = arguments;
        candidate.is_chosen = false;
        Ok(())
    }

    async fn ask_person(
        &self,
        candidate: &mut Candidate<'_>,
        concern: &Concern,
        gate_report: &mut GateReport,
    ) -> Result<(), CallError> {
        let mut action = candidate.action();
        let mut is_follow_up = false;
        let other_place = match action.effect {
            Effect::Command { .. } if self.can_overlay(&*candidate.invocation).await => {
                Some(!self.context.prefers_unsaved_text)
            }
            _ => None,
        };
        loop {
            let offer = Offer { concern, on_unsaved_text: other_place };
            let question = Question {
                is_follow_up,
                call: Some(candidate.describe(self.call)),
                ..question_about(self.conversation, &action, &offer)
            };
            if !is_follow_up {
                self.conversation.announce("permission_prompt", &question.title);
            }
            let withdrawal = async {
                let withdrawn =
                    self.context.cancel.run_until_cancelled(candidate.invocation.withdrawn(self.context));
                withdrawn.await.map_or(CallError::Cancelled, CallError::Failed)
            };
            match self.conversation.ask(question, withdrawal).await? {
                Verdict::Hunk { index, is_allowed, reason } => {
                    if let Some(hunk) = candidate.invocation.split_off(index, is_allowed).await {
                        self.settle_hunk(hunk, is_allowed, gate_report).await?;
                    }
                    if let Some(reason) = reason {
                        gate_report.hunk_report += &format!("They said of that hunk: {reason}\n");
                        gate_report.details.add_note(&format!("You rejected a hunk: {reason}"));
                    }
                    action = candidate.action();
                    is_follow_up = true;
                }
                Verdict::Amend(arguments) if arguments != candidate.arguments => {
                    gate_report.is_approved = true;
                    gate_report.notes += &format!("\n[The user changed the arguments to: {arguments}]");
                    self.amend(candidate, arguments).await?;
                    let arguments = candidate.arguments.clone();
                    // The user wrote these arguments and need not be asked, but rules and hooks may still forbid them.
                    self.judge(candidate).await?;
                    let answer = self.consult_hooks(HookEvent::PreToolUse, candidate, json!({})).await?;
                    let concern = self.apply_answer(answer, None, candidate, gate_report).await?;
                    self.consult_hooks_on_parts(HookEvent::PreToolUse, candidate, gate_report).await?;
                    return match concern {
                        Some(_) if candidate.arguments != arguments => Err(CallError::Denied(
                            "Denied: a hook changed what the user allowed, and nobody has allowed that."
                                .to_owned(),
                        )),
                        _ => Ok(()),
                    };
                }
                verdict => return self.settle(verdict, &action, concern, gate_report).await,
            }
        }
    }

    async fn settle(
        &self,
        verdict: Verdict,
        action: &Action,
        concern: &Concern,
        gate_report: &mut GateReport,
    ) -> Result<(), CallError> {
        let verdict = match (verdict, &action.doubt) {
            (Verdict::Unattended, Some(doubt)) => {
                return Err(ToolError(format!(
                    "Not run: {doubt}.\nOnly a person can allow that, and nobody is there."
                ))
                .into());
            }
            (Verdict::Unattended, None) if matches!(action.effect, Effect::Plan(_)) => {
                return Err(ToolError(
                    "Nobody is there to accept the plan.\nGive it as your answer.".to_owned(),
                )
                .into());
            }
            (Verdict::Reject { reason: None }, Some(doubt)) => return Err(CallError::Doubted(doubt.clone())),
            (verdict, _) => CallError::unless_allowed(verdict)?,
        };
        self.conversation.classifier.count(None);
        gate_report.is_approved = true;
        match verdict {
            Verdict::AllowEdits if concern.is_plain_edit => {
                self.conversation.root().signals.allows_edits.store(true, Ordering::Relaxed);
                self.conversation
                    .notify(Level::Info, "Allowing edits in this run; the next ones are marked for review")
                    .await;
            }
            Verdict::Run { on_unsaved_text } => gate_report.on_unsaved_text = Some(on_unsaved_text),
            Verdict::AllowAlways if !concern.rules.is_empty() => {
                let gate = self.conversation.gate.clone();
                let rules = concern.rules.clone();
                let names = concern.rules.join(", ");
                let project = self.context.project.clone();
                match blocking::run(move || gate.always_allow(&rules, &project)).await {
                    Ok(()) => {
                        self.conversation.notify(Level::Info, &format!("Always allowing {names}")).await
                    }
                    Err(error) => {
                        self.conversation
                            .notify(Level::Warning, &format!("Allowed for this run only. {error}"))
                            .await
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    async fn settle_hunk(
        &self,
        hunk: Box<dyn Invocation>,
        is_allowed: bool,
        gate_report: &mut GateReport,
    ) -> Result<(), CallError> {
        let action = hunk.action();
        gate_report.any_hunk_rejected |= !is_allowed;
        if is_allowed {
            self.execute(hunk, &action, &self.context.approved()).await?;
            self.conversation.note_edit(&action.effect.changed_paths());
            gate_report.any_hunk_applied = true;
            gate_report.note_applied(&action.effect, &self.context.secrets);
        }
        if let Effect::Edit { diff, .. } = &action.effect {
            let answer =
                if is_allowed { "allowed this hunk, and it was applied" } else { "rejected this hunk" };
            gate_report.hunk_report += &format!("The user {answer}:\n{diff}");
        }
        Ok(())
    }
}

fn with_permission(concern: Option<Concern>, permission: Option<Permission>) -> Option<Concern> {
    match permission {
        Some(Permission::Allow) => concern.filter(|concern| concern.needs_person),
        Some(Permission::Ask(reason)) => {
            let reasons = [vec![reason], concern.unwrap_or_default().reasons].concat();
            Some(Concern { reasons, needs_person: true, ..Concern::default() })
        }
        None => concern,
    }
}

/// Logs the decision and its reasons, which name rules and files.
/// A command's text may hold a file's text, so it is left out.
fn log_decision(decision: &Decision, conversation: &Conversation) {
    let (name, reasons) = match decision {
        Decision::Allow => ("allow", String::new()),
        Decision::Deny(reason) => ("deny", reason.clone()),
        Decision::Ask(concern) => ("ask", concern.reasons.join("; ")),
        Decision::Classify(concern) => ("classify", concern.reasons.join("; ")),
        Decision::Destructive(_, concern) => ("destructive", concern.reasons.join("; ")),
    };
    let reasons = conversation.models.secrets().scrub_line(&reasons);
    tracing::info!(decision = name, mode = %conversation.gate.mode(), reasons, "rules");
}
