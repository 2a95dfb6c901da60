//! The tools `enter_worktree` and `exit_worktree` manage a worktree that outlasts one agent.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Worktree;
use crate::api::{Action, Effect, Service, ToolSpec};
use crate::orchestration::request::{Request, filled, tool};
use crate::orchestration::scope::AgentScope;
use crate::store;
use crate::tools::{Tool, ToolContext, schema_of};

const MAX_WORKTREES: usize = 32;

pub fn tools(scope: &AgentScope) -> Vec<Arc<dyn Tool>> {
    vec![tool::<Enter>(scope), tool::<Exit>(scope)]
}

#[derive(Deserialize, JsonSchema)]
struct Enter {
    /// Letters, digits, - and _.
    name: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Exit {
    name: String,
    /// apply brings its changes into the project as edits; keep leaves it to the user; remove.
    action: ExitAction,
    /// Remove it even with work in it. The user is asked.
    #[serde(default)]
    discard_changes: bool,
}

#[derive(Clone, Copy, Deserialize, PartialEq, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ExitAction {
    Apply,
    Keep,
    Remove,
}

#[async_trait]
impl Request for Enter {
    fn spec() -> ToolSpec {
        ToolSpec {
            name: "enter_worktree",
            description: "Make a git worktree that copies the project as it is now, for agents to work in: give them its path as working_dir.",
            parameters: schema_of::<Enter>(),
        }
    }

    fn describe(&self, scope: &AgentScope) -> Result<Action, String> {
        if filled(&self.name).is_some_and(|name| !store::is_valid_id(name)) {
            return Err("A worktree's name is up to 64 letters, digits, `-` and `_`".to_owned());
        } else if scope.registry.worktrees.lock().len() >= MAX_WORKTREES {
            return Err(format!("This conversation has {MAX_WORKTREES} worktrees. Remove one first"));
        }
        let title = format!("Make the worktree {}", filled(&self.name).unwrap_or_default());
        // The call asks for approval because it adds a branch to the user's repository.
        let service = Service { writes: true, asks: true, ..Service::default() };
        Ok(Action::new(title.trim_end().to_owned(), Effect::Service(service)))
    }

    async fn carry_out(self, scope: &AgentScope, context: &ToolContext) -> Result<String, String> {
        let name = filled(&self.name).map_or_else(store::new_id, str::to_owned);
        let worktree = Worktree::create(&name, context).await?;
        let folder = worktree.mirror.workspace.roots.first();
        scope.registry.hold(worktree);
        Ok(format!(
            "Made the worktree {name} in {}\nYour own tools still work in the project. When its agents are done, call exit_worktree.",
            folder.display()
        ))
    }
}

impl Exit {
    fn worktree(&self, scope: &AgentScope) -> Result<Arc<Worktree>, String> {
        let found =
            scope.registry.worktrees.lock().iter().find(|worktree| worktree.name == self.name).cloned();
        let worktree = found.ok_or_else(|| format!("This conversation has no worktree `{}`", self.name))?;
        match scope.registry.members_in(&worktree).iter().find(|member| member.is_working()) {
            Some(member) => Err(format!("{} is at work in it", member.id())),
            None => Ok(worktree),
        }
    }
}

#[async_trait]
impl Request for Exit {
    fn spec() -> ToolSpec {
        ToolSpec {
            name: "exit_worktree",
            description: "Finish with a git worktree.",
            parameters: schema_of::<Exit>(),
        }
    }

    fn describe(&self, scope: &AgentScope) -> Result<Action, String> {
        let folder = self.worktree(scope)?.mirror.top.display().to_string();
        let verb = match self.action {
            ExitAction::Apply => "Apply",
            ExitAction::Keep => "Keep",
            ExitAction::Remove => "Remove",
        };
        let discards = self.action == ExitAction::Remove && self.discard_changes;
        let doubt = discards.then(|| format!("any work in {folder} would be lost for good"));
        let effect = Effect::Service(Service { writes: true, ..Service::default() });
        Ok(Action { doubt, ..Action::new(format!("{verb} the worktree {}", self.name), effect) })
    }

    async fn carry_out(self, scope: &AgentScope, context: &ToolContext) -> Result<String, String> {
        let worktree = self.worktree(scope)?;
        let text = match self.action {
            ExitAction::Apply => {
                let changes = worktree.changes().await?;
                return Ok(worktree.apply_to_project(changes, false, scope, context).await);
            }
            ExitAction::Keep => {
                format!("It stays in {}, and is the user's now.", worktree.mirror.top.display())
            }
            ExitAction::Remove if !self.discard_changes && !worktree.changes().await?.is_empty() => {
                return Err(
                    "It holds work that is not in the project. Apply it, keep it, or set discard_changes"
                        .to_owned(),
                );
            }
            ExitAction::Remove => worktree.remove().await.map(|()| format!("Removed {}.", self.name))?,
        };
        scope.registry.release_worktree(&worktree);
        Ok(text)
    }
}
