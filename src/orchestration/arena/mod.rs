//! The arena gives one task to several models, each in a worktree. The user compares what they did, and picks one.

mod comparison;
mod contestant;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::join_all;
use tokio_util::sync::CancellationToken;

use self::comparison::Comparison;
use self::contestant::Contestant;
use super::background::Background;
use super::scope::{AgentScope, Orchestration};
use super::worktrees::Worktree;
use crate::agent::{Caller, Conversation, Role, ScheduledPrompt};
use crate::api::text::{counted, one_line};
use crate::api::{Contest, Level, Mode, Verdict};
use crate::sys::blocking;
use crate::tools::{TaskKind, ToolContext};

const MAX_MODELS: usize = 5;
const MAX_ARENAS: usize = 4;
const PREFIX: &str = "arena-";

struct Arena {
    /// The caller in this scope is the arena itself.
    scope: AgentScope,
    id: String,
    description: String,
}

pub fn start(
    orchestration: Arc<Orchestration>,
    conversation: &Arc<Conversation>,
    contest: Contest,
) -> Result<String, String> {
    if conversation.gate.mode() == Mode::Plan {
        return Err("The arena changes files, so it does not run in plan mode".to_owned());
    }
    let open_arenas =
        conversation.tasks.those(|task| task.id.starts_with(PREFIX) && task.kind == TaskKind::Question).len();
    if open_arenas >= MAX_ARENAS {
        return Err(format!("{MAX_ARENAS} arenas are open already. Settle one first"));
    }
    let id = format!("{PREFIX}{:04x}", fastrand::u16(..));
    let stop = CancellationToken::new();
    let description = one_line(&contest.prompt.text, 40);
    // This task keeps the conversation open while no agent is at work: before the contest, and during the choice.
    let choice_task = choice_id(&id);
    let root = conversation.clone();
    root.tasks.add(
        &choice_task,
        TaskKind::Question,
        &format!("Choosing a result for: {description}"),
        stop.clone(),
    );
    tokio::spawn(async move {
        let work = AssertUnwindSafe(async {
            let Some(settings) = root.settings_for_run(&stop).await else { return Ok(()) };
            let caller = Caller::new(root.clone(), settings, orchestration.clone()).await;
            let scope = AgentScope::new(orchestration, caller);
            let scope = scope.with_caller(Arc::new(scope.caller.child(Role::for_group(&id, "arena"))));
            Arena { scope, id, description }.run(contest, &stop).await
        });
        if let Err(problem) =
            work.catch_unwind().await.unwrap_or_else(|_| Err(super::ending::hit_a_bug().text))
        {
            root.notify(Level::Warning, &problem).await;
        }
        root.tasks.remove(&choice_task, None);
    });
    Ok(String::new())
}

/// Returns the id of the task that stands for the choice among the arena's results.
pub fn choice_id(arena: &str) -> String {
    format!("{arena}-choice")
}

impl Arena {
    async fn run(&self, contest: Contest, stop: &CancellationToken) -> Result<(), String> {
        let models = self.models(contest.models.clone())?;
        let background =
            Background::open_within(self.scope.caller.clone(), &self.id, &self.description, stop);
        let context = self.scope.caller.context(background.stop.clone());
        let contested = background.show(self.contest(contest, &models, &context), |_| "has ended").await;
        let contestants = contested.ok_or("The arena hit a bug in emend; the log has the details")??;
        drop(background);
        if context.cancel.is_cancelled() {
            self.keep(contestants, "the arena was stopped").await;
            return Ok(());
        }
        self.let_user_choose(contestants, &context).await;
        Ok(())
    }

    fn models(&self, named: Vec<String>) -> Result<Vec<String>, String> {
        let models = &self.scope.conversation().models;
        let settings = &self.scope.caller.settings.agents;
        let mut names = if named.is_empty() { settings.arena_models.clone() } else { named };
        if names.is_empty() {
            names = models.names();
            if !(2..=MAX_MODELS).contains(&names.len()) {
                return Err("Name the arena's models with --models a,b or in arena.models".to_owned());
            }
        }
        if names.len() > MAX_MODELS {
            return Err(format!("The arena takes at most {MAX_MODELS} models, not {}", names.len()));
        }
        for name in &names {
            models.for_subagent(Some(name.clone())).current()?;
        }
        Ok(names)
    }

    async fn contest(
        &self,
        contest: Contest,
        models: &[String],
        context: &ToolContext,
    ) -> Result<Vec<Contestant>, String> {
        let scope = &self.scope;
        let Contest { prompt, check, .. } = contest;
        let task = scope.caller.admit(&prompt, context).await?;
        let mut worktrees = Vec::new();
        for number in 1..=models.len() {
            match Worktree::create(&format!("{}-{number}", self.id), context).await {
                Ok(worktree) => worktrees.push(worktree),
                Err(problem) => {
                    join_all(worktrees.iter().map(|worktree| worktree.remove_if_unchanged())).await;
                    return Err(problem);
                }
            }
        }
        let check = check.or_else(|| scope.caller.settings.agents.arena_check.clone());
        let compete = |(model, worktree): (&String, _)| {
            Contestant::compete(scope, model.clone(), worktree, &task, check.as_deref(), &context.cancel)
        };
        Ok(join_all(models.iter().zip(worktrees).map(compete)).await)
    }

    async fn let_user_choose(&self, mut contestants: Vec<Contestant>, context: &ToolContext) {
        loop {
            let workspace = context.workspace.clone();
            let description = self.description.clone();
            let compare = move || (Comparison::of(&contestants, &description, &workspace), contestants);
            let (comparison, returned) = blocking::run(compare).await;
            contestants = returned;
            match self.scope.conversation().ask(comparison.question, context.cancel.cancelled()).await {
                Ok(Verdict::Pick(at)) if at == contestants.len() => break,
                Ok(Verdict::Pick(at)) if contestants.get(at).is_some_and(Contestant::has_edits) => {
                    let is_applied =
                        self.apply(contestants.remove(at), comparison.is_shown_whole[at], context).await;
                    // If the result could not be applied in full, the user may want another one.
                    if is_applied || contestants.iter().all(|other| other.changes.is_empty()) {
                        break;
                    }
                }
                Ok(Verdict::Reject { reason }) => {
                    self.keep(contestants, "no result was chosen").await;
                    if let Some(words) = reason {
                        self.queue_prompt(&words);
                    }
                    return;
                }
                Ok(Verdict::Unattended) | Err(()) => {
                    return self.keep(contestants, "no result was chosen").await;
                }
                // A bare "allow" must not choose for the user.
                Ok(_) => self.scope.conversation().notify(Level::Info, "Choose one of the results").await,
            }
        }
        for contestant in contestants {
            let removed = if contestant.is_as_shown().await {
                contestant.worktree.remove().await
            } else {
                Err("it has been changed in the meantime".to_owned())
            };
            if let Err(problem) = removed {
                contestant.worktree.keep(&problem, &self.scope).await;
            }
        }
    }

    /// Applies one contestant's changes, and returns whether all of them are now in the project.
    async fn apply(
        &self,
        Contestant { model, worktree, changes, .. }: Contestant,
        is_seen: bool,
        context: &ToolContext,
    ) -> bool {
        let conversation = self.scope.conversation();
        let files = counted(changes.alterations.len(), "file");
        let note = worktree.clone().apply_to_project(changes, is_seen, &self.scope, context).await;
        let note = format!(
            "[The user had several models try \"{}\", and chose {model}'s result. {note}]",
            self.description
        );
        conversation.root().tasks.tell_model(&note, false);
        let is_applied = !self.scope.registry.holds(&worktree);
        if is_applied {
            conversation.notify(Level::Info, &format!("Applied {model}'s changes to {files}")).await;
        }
        is_applied
    }

    /// Turns what the user wrote in place of choosing into a prompt.
    fn queue_prompt(&self, words: &str) {
        let root = self.scope.conversation().root();
        root.runtime.scheduled_prompts.add(ScheduledPrompt {
            id: self.id.clone(),
            prompt: format!("[On the arena's results for \"{}\"] {words}", self.description),
            conversation: root.is_attached().then_some(root.key),
            is_still_due: Box::pin(async { true }),
        });
    }

    async fn keep(&self, contestants: Vec<Contestant>, reason: &str) {
        for contestant in contestants {
            let is_empty = contestant.changes.is_empty() && contestant.is_as_shown().await;
            if !is_empty || contestant.worktree.remove().await.is_err() {
                let reason = format!("it holds {}'s work and {reason}", contestant.model);
                let note = contestant.worktree.keep(&reason, &self.scope).await;
                self.scope.conversation().root().tasks.tell_model(&format!("[{note}]"), false);
            }
        }
    }
}
