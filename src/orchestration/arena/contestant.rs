//! One model's attempt at the arena's task.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::agent::{Answered, Caller, InternalCall};
use crate::api::Outcome;
use crate::api::tool_names::SHELL;
use crate::orchestration::ending::{EndStatus, Ending};
use crate::orchestration::scope::AgentScope;
use crate::orchestration::subagents::{describe_outcome, general, role_for};
use crate::orchestration::worktrees::{Changes, Worktree};
use crate::sandbox::Alteration;

const CHECK_TIME_MS: u64 = 600_000;

pub struct Contestant {
    pub model: String,
    pub worktree: Arc<Worktree>,
    pub ending: Ending,
    /// The changes as they were before the check, which may leave files of its own.
    pub changes: Changes,
    pub check: Option<Answered>,
    /// Whether the check changed the code that it judged.
    pub has_check_edited: bool,
    pub time: Duration,
    pub tokens: u64,
    pub cost: Option<f64>,
}

impl Contestant {
    pub async fn compete(
        scope: &AgentScope,
        model: String,
        worktree: Arc<Worktree>,
        task: &str,
        check: Option<&str>,
        cancel: &CancellationToken,
    ) -> Self {
        let mut role = role_for(&general(), &scope.caller);
        role.name = model.clone();
        role.model = Some(model.clone());
        role.confinement.mirror = Some(worktree.mirror.clone());
        let mut subagent = scope.caller.subagent(role, Vec::new());

        let slot = cancel
            .run_until_cancelled(
                scope.orchestration.slots.wait_for_one(scope.caller.settings.agents.max_running),
            )
            .await;
        let started = Instant::now();
        let outcome = if slot.is_some() {
            subagent.work(Some(task.to_owned()), cancel).await
        } else {
            Outcome::Cancelled
        };
        let time = started.elapsed();
        let ending = describe_outcome(outcome, &subagent);
        let meter = &subagent.caller.conversation.meter;
        let mut changes = worktree
            .changes()
            .await
            .unwrap_or_else(|problem| Changes { leftovers: vec![problem], ..Changes::default() });
        let check = match check.filter(|_| ending.status == EndStatus::Finished || !changes.is_empty()) {
            Some(command) => Some(run_check(command, &subagent.caller, cancel).await),
            None => None,
        };
        let mut has_check_edited = false;
        if check.is_some()
            && let Ok(checked) = worktree.changes().await
        {
            let is_source = |alteration: &&Alteration| {
                alteration.before.is_some()
                    || changes.alterations.iter().any(|own| own.path == alteration.path)
            };
            has_check_edited = !checked.alterations.iter().filter(is_source).eq(&changes.alterations);
            changes.state = checked.state;
        }
        Self {
            tokens: meter.tokens(),
            cost: meter.spent().cost,
            model,
            worktree,
            ending,
            changes,
            check,
            has_check_edited,
            time,
        }
    }

    /// Returns whether the worktree still holds exactly what was compared.
    pub async fn is_as_shown(&self) -> bool {
        self.worktree.state().await.as_ref() == Ok(&self.changes.state)
    }

    pub fn has_edits(&self) -> bool {
        !self.changes.alterations.is_empty()
    }
}

/// Runs the check. The user gave its command, so it needs an approval only if a rule says so.
async fn run_check(command: &str, caller: &Arc<Caller>, cancel: &CancellationToken) -> Answered {
    let context = caller.context(cancel.clone());
    let arguments = json!({ "command": command, "timeout": CHECK_TIME_MS });
    let invocation = context.toolbox.prepare(SHELL, arguments.clone(), &context).await;
    let internal_call = invocation.map(|prepared| InternalCall {
        tool: SHELL,
        arguments,
        invocation: prepared.invocation,
        is_proposal: false,
        is_chosen: true,
    });
    caller.carry_out(SHELL, internal_call, &context).await
}
