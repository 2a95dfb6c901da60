//! The `agent` tool turns its arguments into a launch, or into the reason why there is none.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::definitions;
use super::execution_mode::{self, Circumstances};
use super::launch::{Launch, OtherServer};
use super::messages::names_leader;
use crate::agent::Role;
use crate::api::text::one_line;
use crate::api::{Message, Mode, ToolSpec, tool_names};
use crate::context::AgentDefinition;
use crate::orchestration::request::{filled, refusal};
use crate::orchestration::scope::AgentScope;
use crate::orchestration::teams;
use crate::tools::{Invocation, Tool, ToolContext, ToolError, check_size, parse, schema_of};

pub(super) const FORK: &str = "fork";
const MAX_PROMPT_BYTES: usize = 200_000;
const MAX_NAME_BYTES: usize = 30;
const AS_FORK: &str = "[You are a fork of the conversation above, started for the one task below. The original \
                       carries on with the rest, and sees only your last message. Do not start another fork.]";

pub struct Agent(pub AgentScope);

#[derive(Default, Deserialize, Serialize, JsonSchema)]
pub struct Arguments {
    /// The whole task.
    pub prompt: String,
    /// A few words.
    #[schemars(required)]
    pub description: Option<String>,
    /// general-purpose (default); Explore or review-agent, which only read; fork, which knows this conversation.
    pub subagent_type: Option<String>,
    /// Default true: its report comes later. False waits for it.
    pub run_in_background: Option<bool>,
    /// "worktree": work on a copy of the project.
    pub isolation: Option<String>,
    #[schemars(extend("hidden" = true))]
    pub model: Option<String>,
    working_dir: Option<String>,
    /// `all`, or a number of prompts.
    #[schemars(extend("hidden" = true))]
    fork_turns: Option<Value>,
    #[schemars(extend("hidden" = true))]
    fork_tools: Option<Vec<String>>,
    #[schemars(extend("hidden" = true))]
    fork_profile: Option<String>,
    /// For a teammate.
    name: Option<String>,
    #[schemars(extend("hidden" = true))]
    plan_mode_required: Option<bool>,
    #[schemars(extend("hidden" = true))]
    read_only: Option<bool>,
}

#[async_trait]
impl Tool for Agent {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: tool_names::AGENT,
            description: "Give a large, separable task to a subagent, and get only its report. Calls in one reply run at once.",
            parameters: schema_of::<Arguments>(),
        }
    }

    fn delegates(&self) -> bool {
        true
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        Ok(Box::new(parse::<Arguments>(arguments)?.into_launch(self.0.clone(), context).await?))
    }
}

impl Arguments {
    /// Returns the arguments for a caller that waits for the answer.
    pub fn waiting_for(prompt: String) -> Self {
        Self { prompt, run_in_background: Some(false), ..Self::default() }
    }

    /// Checks the arguments and turns them into a launch. This has no side effect.
    pub async fn into_launch(self, scope: AgentScope, context: &ToolContext) -> Result<Launch, ToolError> {
        let folder = context.resolve_optional(filled(&self.working_dir)).await?;
        if let Some(folder) = &folder
            && !tokio::fs::metadata(folder).await.is_ok_and(|found| found.is_dir())
        {
            return Err(refusal(format!("The working_dir {} is not a folder", folder.display())));
        }
        let mut launch = self.checked(scope).map_err(refusal)?;
        if let Some(folder) = folder {
            let worktrees = launch.scope.registry.worktrees.lock().clone();
            let own = worktrees.iter().find(|worktree| folder.starts_with(&worktree.mirror.top));
            launch.role.confinement.mirror = own.map(|own| own.mirror.clone());
            launch.role.confinement.folder = Some(folder);
        }
        Ok(launch)
    }

    fn checked(self, scope: AgentScope) -> Result<Launch, String> {
        check_size("prompt", &self.prompt, MAX_PROMPT_BYTES)?;
        let is_fork = filled(&self.subagent_type).is_some_and(|kind| kind.eq_ignore_ascii_case(FORK));
        let mut definition = if is_fork {
            AgentDefinition { name: FORK.to_owned(), ..AgentDefinition::default() }
        } else {
            definitions::find(filled(&self.subagent_type), &scope.caller.knowledge.agents)?
        };
        if self.read_only == Some(true) {
            definition.mode = Some(Mode::Plan);
        }
        let name = filled(&self.name);
        let has_working_dir = filled(&self.working_dir).is_some();
        let execution_mode = execution_mode::decide(Circumstances {
            is_headless: scope.conversation().is_headless(),
            is_top_level: scope.is_top_level(),
            has_name: name.is_some(),
            argument: self.run_in_background,
            definition: definition.background,
            is_fork,
            has_working_dir,
        })?;
        let is_isolated = match filled(&self.isolation) {
            None | Some("none") => false,
            Some("worktree") if has_working_dir || name.is_some() => {
                return Err("isolation goes with neither working_dir nor name. For a worktree that lasts, use enter_worktree".to_owned());
            }
            Some("worktree") => true,
            Some(other) => return Err(format!("isolation can only be \"worktree\", not `{other}`")),
        };
        let role = self.role(&definition, is_fork, &scope)?;
        let (task, history) = if is_fork {
            (format!("{AS_FORK}\n{}", self.prompt), self.inherited(&scope.caller.history.lock())?)
        } else {
            (self.prompt.clone(), Vec::new())
        };
        let description = one_line(filled(&self.description).unwrap_or(&self.prompt), 40);
        let other_server = other_server(&role, &definition, &scope)?;
        let mut launch = Launch::new(scope, role, task, description, execution_mode);
        launch.other_server = other_server;
        launch.history = history;
        launch.is_isolated = is_isolated;
        launch.is_named = name.is_some();
        if self.plan_mode_required == Some(true) {
            teams::require_plan(&mut launch)?;
        }
        Ok(launch)
    }

    fn role(&self, definition: &AgentDefinition, is_fork: bool, scope: &AgentScope) -> Result<Role, String> {
        let mut role = definitions::role_for(definition, &scope.caller);
        let parent = scope.conversation();
        let most = scope.caller.settings.agents.max_depth;
        if role.depth > most {
            return Err(format!("Agents may be nested only {most} deep (agents.maxDepth). Do it yourself"));
        }
        if filled(&self.fork_profile).is_some() {
            return Err("There are no fork profiles. Name the tools in fork_tools".to_owned());
        }
        if is_fork {
            role.opening = parent.role().and_then(|role| role.opening.clone());
            role.only_reads = parent.role().is_some_and(|role| role.only_reads);
            role.confinement.except = Vec::new();
        }
        if let Some(tools) = &self.fork_tools
            && !tools.is_empty()
        {
            role.confinement.only.push(tools.clone());
        }
        if let Some(model) = filled(&self.model)
            && model != "inherit"
        {
            role.model = Some(model.to_owned());
        }
        if let Some(name) = filled(&self.name) {
            let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
            if !scope.is_top_level() {
                return Err("Only the top-level conversation can name an agent".to_owned());
            } else if !is_plain || name.len() > MAX_NAME_BYTES || names_leader(name) {
                return Err(format!(
                    "A name is up to {MAX_NAME_BYTES} letters, digits, `-` and `_`, and is not the leader's"
                ));
            }
            teams::name(&mut role, name);
        }
        Ok(role)
    }

    fn inherited(&self, history: &[Message]) -> Result<Vec<Message>, String> {
        let wanted = self.fork_turns.as_ref().filter(|turns| **turns != "all" && **turns != "");
        let Some(wanted) = wanted else { return Ok(history.to_vec()) };
        let count = wanted.as_u64().or_else(|| wanted.as_str()?.parse().ok()).filter(|&count| count > 0);
        let count = count.ok_or("fork_turns is \"all\", or a number of prompts")?;
        let prompts =
            history.iter().enumerate().rev().filter(|(_, message)| matches!(message, Message::User(_)));
        let start = prompts.take(count as usize).last().map_or(0, |(at, _)| at);
        Ok(history[start..].to_vec())
    }
}

/// Returns the agent's server if it differs from its parent's and the user's own definition did not choose
/// it. An error says why the agent's model cannot be used.
fn other_server(
    role: &Role,
    definition: &AgentDefinition,
    scope: &AgentScope,
) -> Result<Option<OtherServer>, String> {
    let parents_models = &scope.conversation().models;
    let Some(model) = parents_models.for_subagent(role.model.clone()).current()? else { return Ok(None) };
    let is_same_server = parents_models.current()?.is_none_or(|parents| parents.base_url == model.base_url);
    let is_as_defined = role.model == definition.model;
    if is_same_server || (is_as_defined && !definition.is_projects) {
        return Ok(None);
    }
    Ok(Some(OtherServer { model: model.describe(), is_projects_choice: is_as_defined }))
}
