//! A worktree's changes come back to the project as edits that pass the gate.

use std::sync::Arc;

use super::Worktree;
use super::changes::Changes;
use crate::agent::{Caller, InternalCall};
use crate::api::text::{counted, shorten};
use crate::api::{CallStatus, Level};
use crate::edits::lines::same_but_for_endings;
use crate::git::Git;
use crate::orchestration::scope::AgentScope;
use crate::sandbox::Alteration;
use crate::tools::{self, MEANWHILE, ToolContext};

#[derive(PartialEq)]
enum Taken {
    Whole,
    Part,
    Nothing,
}

impl Worktree {
    /// Applies or keeps the worktree once its agent has ended, and returns a note for the model.
    pub async fn conclude(
        self: Arc<Self>,
        is_wanted: bool,
        scope: &AgentScope,
        context: &ToolContext,
    ) -> String {
        match self.changes().await {
            Ok(changes) if is_wanted || changes.is_empty() => {
                self.apply_to_project(changes, false, scope, context).await
            }
            Ok(_) => self.keep("its agent did not finish", scope).await,
            Err(problem) => self.keep(&problem, scope).await,
        }
    }

    /// Keeps the worktree, tells the user why, and returns a note for the model.
    pub async fn keep(self: Arc<Self>, reason: &str, scope: &AgentScope) -> String {
        let line = self.kept(reason);
        scope
            .conversation()
            .root()
            .notify(Level::Warning, &format!("{line}. The model can apply or remove it"))
            .await;
        scope.registry.hold(self);
        line + ". exit_worktree can apply or remove it."
    }

    /// Applies the changes, and removes the worktree if all of its work is then in the project. Returns a
    /// note for the model.
    pub async fn apply_to_project(
        self: Arc<Self>,
        changes: Changes,
        is_chosen: bool,
        scope: &AgentScope,
        context: &ToolContext,
    ) -> String {
        let Changes { alterations, mut leftovers, state, entries } = changes;
        let mut lines = Vec::new();
        let mut returned = Vec::new();
        for (alteration, entry) in alterations.into_iter().zip(entries) {
            let name = context.workspace.name(&alteration.path);
            let (taken, line) = apply(alteration, is_chosen, &scope.caller, context).await;
            lines.push(format!("{name}: {}", shorten(&line, 300)));
            let cause = if line.contains(MEANWHILE) { ", since its lines have changed here" } else { "" };
            if taken != Taken::Whole {
                leftovers.push(format!("{name} was not taken over{cause}"));
            }
            match (taken, entry) {
                (Taken::Nothing, _) => {}
                (Taken::Whole, (name, Some(entry))) => returned.push((name, entry)),
                (_, (name, _)) => self.half_returned.lock().push(name),
            }
        }
        if leftovers.is_empty() && self.state().await != Ok(state) {
            leftovers.push("it has been changed in the meantime".to_owned());
        }
        let removed =
            if leftovers.is_empty() { self.remove().await } else { Err(shorten(&leftovers.join(", "), 200)) };
        let ending = match removed {
            Err(reason) => {
                if self.advance_base(&returned).await.is_err() {
                    self.half_returned.lock().extend(returned.into_iter().map(|(name, _)| name));
                }
                self.keep(&reason, scope).await
            }
            Ok(()) => {
                scope.registry.release_worktree(&self);
                match returned.len() {
                    0 => "It changed no file, and its worktree is removed.".to_owned(),
                    count => format!(
                        "Its changes to {} are in the project, and its worktree is removed.",
                        counted(count, "file")
                    ),
                }
            }
        };
        lines.insert(0, ending);
        lines.join("\n")
    }

    /// Adds the applied files to the base tree, so that they are not applied a second time.
    async fn advance_base(&self, returned: &[(String, String)]) -> Result<(), String> {
        let git = Git {
            index: self.git.index.as_ref().map(|index| index.with_extension("base")),
            ..self.git.clone()
        };
        let base = self.base.lock().clone();
        git.run("read-tree", &[base.as_ref()]).await?;
        for (name, entry) in returned {
            if entry.starts_with("0,") {
                git.run("update-index --force-remove --", &[name.as_ref()]).await?
            } else {
                git.run("update-index --add --replace --cacheinfo", &[format!("{entry},{name}").as_ref()])
                    .await?
            };
        }
        let advanced = git.name("write-tree").await?;
        *self.base.lock() = advanced;
        Ok(())
    }
}

/// Applies one file's change. Returns how much of it was taken, and a text that says what happened.
async fn apply(
    alteration: Alteration,
    is_chosen: bool,
    caller: &Arc<Caller>,
    context: &ToolContext,
) -> (Taken, String) {
    let path = alteration.path.clone();
    let workspace = &context.workspace;
    let is_there = match &alteration.after {
        Some(after) => workspace.read(&path).await.is_ok_and(|text| same_but_for_endings(&text, after)),
        None => !workspace.is_taken(&path).await,
    };
    if is_there {
        return (Taken::Whole, "It was so already.".to_owned());
    }
    if context.cancel.is_cancelled() {
        return (Taken::Nothing, "Cancelled.".to_owned());
    }
    // A folder on the way may be a link here, and not in the worktree.
    if workspace.resolve(&path.to_string_lossy()).await.ok().as_ref() != Some(&path) {
        return (Taken::Nothing, "It is behind a symbolic link.".to_owned());
    }
    let proposed = tools::propose_alteration(alteration, context).await;
    let internal_call = proposed.map(|(tool, arguments, invocation)| InternalCall {
        tool,
        arguments,
        invocation,
        is_proposal: false,
        is_chosen,
    });
    let answered = caller.carry_out(&format!("Edit {}", workspace.name(&path)), internal_call, context).await;
    let taken = match answered.status {
        _ if answered.is_partial => Taken::Part,
        CallStatus::Done => Taken::Whole,
        _ => Taken::Nothing,
    };
    (taken, answered.output.text)
}
