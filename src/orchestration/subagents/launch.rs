//! A subagent that is about to start.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::agent_run::AgentRun;
use super::definitions;
use super::member::Member;
use super::structured::{self, Structure};
use crate::agent::Role;
use crate::api::{Action, Call, Effect, ExecutionMode, Message, Service};
use crate::orchestration::ending;
use crate::orchestration::request::refusal;
use crate::orchestration::scope::AgentScope;
use crate::orchestration::slots::Slot;
use crate::orchestration::worktrees::Worktree;
use crate::permissions::Confinement;
use crate::tools::{Invocation, ToolContext, ToolError, ToolOutput};

pub struct Launch {
    pub scope: AgentScope,
    pub role: Role,
    pub history: Vec<Message>,
    pub is_isolated: bool,
    pub is_named: bool,
    pub must_plan: bool,
    /// The shape that the subagent's answer must have.
    pub structure: Option<Arc<Structure>>,
    /// This receives the subagent's whole answer, whereas a call's result would be cut and added to. It stays empty
    /// if the work is left in a worktree.
    pub answer: Arc<Mutex<Option<String>>>,
    /// The slot that the caller has already waited for, if it has.
    pub slot: Option<Slot>,
    /// This is set if the subagent's model is on another server than its parent's, and the user did not define it so.
    pub other_server: Option<OtherServer>,
    task: String,
    description: String,
    execution_mode: ExecutionMode,
    ready: Option<AgentRun>,
}

pub struct OtherServer {
    /// The model and its server, in words.
    pub model: String,
    /// Whether the project's definition chose it. If not, the calling model did.
    pub is_projects_choice: bool,
}

impl Launch {
    pub fn new(
        scope: AgentScope,
        role: Role,
        task: String,
        description: String,
        execution_mode: ExecutionMode,
    ) -> Self {
        Self {
            scope,
            role,
            history: Vec::new(),
            is_isolated: false,
            is_named: false,
            must_plan: false,
            structure: None,
            answer: Arc::default(),
            slot: None,
            other_server: None,
            task,
            description,
            execution_mode,
            ready: None,
        }
    }

    /// Makes the agent give its answer in this shape, by calling a tool.
    pub fn require_structure(&mut self, structure: Structure) {
        let structure = Arc::new(structure);
        self.role.add_tool(structure.clone());
        if let Some(opening) = &mut self.role.opening {
            *opening += &format!("Give your result by calling {}.\n", structured::NAME);
        }
        self.structure = Some(structure);
    }

    async fn register(&mut self, context: &ToolContext) -> Result<AgentRun, String> {
        let scope = &self.scope;
        let mut role = self.role.clone();
        let slot = match self.slot.take() {
            Some(slot) => slot,
            None => scope.orchestration.slots.take(scope.caller.settings.agents.max_running)?,
        };
        role.purpose.clone_from(&self.description);
        if self.is_named {
            scope.registry.check_room(&role.id)?;
        }
        let mut parent = scope.caller.clone();
        let mut worktree = None;
        if self.is_isolated {
            let made = worktree.insert(Worktree::create(&role.id, context).await?);
            role.confinement.mirror = Some(made.mirror.clone());
            // The agent's edits are applied by a caller outside the worktree, which has the same name and mode.
            let confinement = Confinement { mode: role.confinement.mode, ..Confinement::default() };
            parent = Arc::new(parent.child(Role { confinement, ..role.clone() }));
        }
        let subagent = parent.subagent(role, std::mem::take(&mut self.history));
        subagent.caller.conversation.gate.set_planning(self.must_plan);
        let owner = if self.is_isolated { parent } else { subagent.caller.clone() };
        let member = Arc::new(Member::new(
            owner,
            self.description.clone(),
            self.execution_mode,
            self.is_named,
            &subagent,
        ));
        scope.registry.register(member.clone());
        Ok(AgentRun {
            task: Some(std::mem::take(&mut self.task)),
            structure: self.structure.clone(),
            answer: self.answer.clone(),
            worktree,
            ..AgentRun::new(scope.clone(), member, subagent, slot)
        })
    }
}

#[async_trait]
impl Invocation for Launch {
    fn action(&self) -> Action {
        let kind = &self.role.kind;
        let mut other_subjects = vec![kind.to_lowercase()];
        if let Some(short_name) = definitions::short_name(kind) {
            other_subjects.push(short_name.to_owned());
        }
        let is_projects_choice = self.other_server.as_ref().is_some_and(|other| other.is_projects_choice);
        let needs_named_rule = is_projects_choice.then(|| {
            format!(
                "This project's own file chose that server. The rule Agent({kind}) under `allow` trusts it"
            )
        });
        let service = Service {
            subject: Some(kind.clone()),
            other_subjects,
            detail: self.task.clone(),
            writes: self.is_isolated,
            // A worktree whose work does not come back stays, with its branch.
            asks_as_edit: self.is_isolated,
            asks: self.other_server.is_some(),
            needs_named_rule,
            ..Service::default()
        };
        let place = if self.is_isolated { " in a worktree" } else { "" };
        let title = format!("Agent {}{place}: {}", self.role.name, self.description);
        let mut action = Action::new(title, Effect::Service(service));
        action.execution_mode = Some(self.execution_mode);
        if let Some(OtherServer { model, .. }) = &self.other_server {
            action.warnings.push(format!("its work goes to another server: {model}"));
        }
        action
    }

    async fn begin(&mut self, call: &Arc<Call>, context: &ToolContext) -> Result<(), ToolError> {
        self.role.origin = Some(call.clone());
        self.ready = Some(self.register(context).await.map_err(refusal)?);
        Ok(())
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let agent_run = self.ready.ok_or_else(|| refusal("The agent was not set up"))?;
        let id = self.role.id;
        if self.execution_mode == ExecutionMode::Background && !context.cancel.is_cancelled() {
            agent_run.start_in_background();
            let text = format!(
                "Started {id} in the background. Its report will come to you, even after you have answered, so do not \
                 wait or poll for it. send_message and task_stop take its id."
            );
            return Ok(text.into());
        }
        ending::apart(agent_run.in_foreground(context.cancel.clone())).await.into_result()
    }
}
