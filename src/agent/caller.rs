//! What a run's tools know of their conversation, and the trait through which the layer above adds its own tools.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::calls::candidate::Candidate;
use super::calls::error::CallError;
use super::calls::scheduler::Scheduler;
use super::commands;
use super::conversation::Conversation;
use super::conversation::answered::Answered;
use super::conversation::front_end::FrontEndKind;
use super::conversation::prompts::{PromptRefusal, admit_prompt};
use crate::api::{AgentCommand, CommandError, Message, Prompt, Response, StopReason};
use crate::config::Settings;
use crate::context::{AgentDefinition, Knowledge, NewDiagnostics};
use crate::store;
use crate::sys::Shared;
use crate::sys::blocking;
use crate::tools::{Invocation, Situation, Tool, ToolContext, ToolError};
use crate::workspace::{Seen, real_path};

/// The layer that runs many agents implements this trait, because the engine cannot import that layer.
#[async_trait]
pub trait Orchestrator: Send + Sync {
    /// Returns the orchestrator's tools, bound to the conversation that will call them.
    fn tools(self: Arc<Self>, caller: &Arc<Caller>) -> Vec<Arc<dyn Tool>>;

    /// Carries out a user's command. It must not wait for a model or a person.
    async fn handle(
        self: Arc<Self>,
        command: AgentCommand,
        conversation: &Arc<Conversation>,
    ) -> Result<Response, CommandError>;

    fn kinds_of_agent(&self, own: &[AgentDefinition]) -> Vec<String>;

    /// This is called before the project's first run.
    async fn begin(&self, conversation: &Arc<Conversation>);

    async fn close(&self, conversation: &Arc<Conversation>);
}

/// A conversation, with the settings and the user's files as one run has read them.
pub struct Caller {
    pub conversation: Arc<Conversation>,
    pub settings: Arc<Settings>,
    pub knowledge: Arc<Knowledge>,
    /// The history before the reply whose calls are being answered, if one of those calls delegates.
    pub history: Mutex<Vec<Message>>,
    pub(super) orchestrator: Arc<dyn Orchestrator>,
}

/// A call that no model made.
pub struct InternalCall {
    pub tool: &'static str,
    pub arguments: Value,
    pub invocation: Box<dyn Invocation>,
    /// Whether a person has chosen it already, so that only rules and sensitive files make it ask.
    pub is_chosen: bool,
    /// Whether its changes are marked for review all the same, because that person has not seen them.
    pub is_proposal: bool,
}

impl Caller {
    /// For a user's conversation, this reads the user's files afresh and starts the servers that are not running.
    pub async fn new(
        conversation: Arc<Conversation>,
        settings: Arc<Settings>,
        orchestrator: Arc<dyn Orchestrator>,
    ) -> Arc<Self> {
        let knowledge = match &conversation.parent {
            Some(link) => link.knowledge.clone(),
            None => {
                conversation.runtime.start_servers(&settings);
                load_knowledge(&conversation, settings.clone()).await
            }
        };
        Arc::new(Self { conversation, settings, knowledge, history: Mutex::default(), orchestrator })
    }

    /// Returns a context for work that is no part of a run.
    pub fn context(self: &Arc<Self>, cancel: CancellationToken) -> ToolContext {
        self.run_context(Arc::default(), cancel)
    }

    pub(super) fn run_context(self: &Arc<Self>, seen: Arc<Seen>, cancel: CancellationToken) -> ToolContext {
        let Self { conversation, settings, .. } = &**self;
        let runtime = &conversation.runtime;
        let own_tools = conversation.role().map(|role| role.tools.clone()).unwrap_or_default();
        let toolbox = runtime.toolbox.with(self.orchestrator.clone().tools(self)).with(own_tools);
        ToolContext {
            project: runtime.project(),
            workspace: conversation.workspace.clone(),
            gate: conversation.gate.clone(),
            journal: conversation.journal.clone(),
            undo_folder: conversation.undo_folder(),
            is_approved: false,
            toolbox: Arc::new(toolbox),
            hub: runtime.hub.clone(),
            intelligence: Shared::new(conversation.intelligence(settings, cancel.clone())),
            external: Arc::new(settings.external.clone()),
            proxy: settings.models.proxy.clone(),
            questions: None,
            live_output: None,
            tasks: conversation.tasks.clone(),
            sandbox: settings.sandbox.clone(),
            prefers_unsaved_text: settings.runs_on_unsaved_text,
            diagnostics_wait: settings.diagnostics_wait,
            overlay: None,
            knowledge: self.knowledge.clone(),
            output_folder: conversation.root().output_folder(),
            secrets: conversation.models.secrets(),
            secret_variables: settings.models.secret_variables(),
            situation: self.situation(),
            seen,
            cancel,
        }
    }

    fn situation(&self) -> Situation {
        let conversation = &self.conversation;
        Situation {
            has_person: conversation.front_end.kind != FrontEndKind::Headless { has_person: false },
            only_reads: conversation.role().is_some_and(|role| role.only_reads),
            knows_patches: conversation
                .models
                .current()
                .ok()
                .flatten()
                .is_some_and(|model| model.family.knows_patches),
            ends_with_answer: conversation.is_headless() || conversation.role().is_some(),
        }
    }

    /// Takes a prompt that reaches a model outside its conversation through the hooks, and returns its full text.
    pub async fn admit(&self, prompt: &Prompt, context: &ToolContext) -> Result<String, String> {
        match admit_prompt(&self.conversation, prompt, &prompt.text, &prompt.text, context).await {
            Ok(admitted) => Ok(admitted.text()),
            Err(PromptRefusal::Blocked(reason)) => Err(reason),
            Err(PromptRefusal::Cancelled) => Err("Cancelled".to_owned()),
        }
    }

    /// Takes the call through the gate like a model's call. `name` is shown if the call could not be made.
    pub async fn carry_out(
        &self,
        name: &str,
        call: Result<InternalCall, ToolError>,
        context: &ToolContext,
    ) -> Answered {
        let id = store::new_id();
        let candidate = match call {
            Ok(InternalCall { tool, arguments, invocation, is_chosen, is_proposal }) => {
                Ok(Candidate { is_chosen, is_proposal, ..Candidate::new(tool, &id, arguments, invocation) })
            }
            Err(error) => Err(CallError::Failed(error)),
        };
        let diagnostics =
            &NewDiagnostics::new(context.intelligence.clone(), self.conversation.journal.clone(), None);
        let scheduler = Scheduler {
            conversation: &self.conversation,
            context,
            stop: StopReason::Complete,
            diagnostics,
            call: 0,
        };
        scheduler.answer(name, candidate).await
    }
}

async fn load_knowledge(conversation: &Conversation, settings: Arc<Settings>) -> Arc<Knowledge> {
    let workspace = conversation.workspace.clone();
    let gate = conversation.gate.clone();
    let output_folder = conversation.output_folder();
    let knowledge = blocking::run(move || {
        let knowledge = Knowledge::load(&workspace, &gate.screen(), &settings, &commands::reserved_names());
        // emend itself points the model to these folders, so reading them needs no approval.
        let skills = knowledge.skills.iter().filter(|skill| skill.is_users).map(|skill| &skill.folder);
        gate.open_for_reading(skills.chain([&output_folder]).flat_map(|folder| real_path(folder)));
        knowledge
    })
    .await;
    conversation.report_problems(&knowledge.problems).await;
    Arc::new(knowledge)
}
