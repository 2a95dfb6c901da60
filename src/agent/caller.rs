//! What the layer above needs of the engine: the run that calls one of its tools, and the one gate.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Conversation;
use super::calls::gatekeeper::Candidate;
use super::calls::scheduler::{Answered, CallError, Scheduler};
use crate::api::{AgentCommand, Message, StopReason};
use crate::config::Settings;
use crate::context::{AgentDefinition, Knowledge, NewDiagnostics};
use crate::store;
use crate::tools::{Invocation, Tool, ToolContext, ToolError};

/// How many agents are added to the engine, which cannot import them.
#[async_trait]
pub trait Orchestrator: Send + Sync {
    fn tools(&self) -> Vec<Arc<dyn Tool>>;

    /// A line for the user either way. It must not wait for a model or a person.
    async fn obey(&self, command: AgentCommand, conversation: &Arc<Conversation>) -> Result<String, String>;

    /// Whether a prompt is over only once its agents in the background are.
    fn is_headless(&self) -> bool;

    fn kinds_of_agent(&self, own: &[AgentDefinition]) -> Vec<String>;

    /// Before the first run of the process.
    async fn begin(&self, conversation: &Arc<Conversation>);

    async fn close(&self, conversation: &Arc<Conversation>);
}

pub struct Caller {
    pub conversation: Arc<Conversation>,
    pub settings: Arc<Settings>,
    pub knowledge: Arc<Knowledge>,
    /// The history before the reply whose calls are being answered, if one of them delegates.
    pub history: Mutex<Vec<Message>>,
}

/// A call that no model made.
pub struct InternalCall {
    pub tool: &'static str,
    pub arguments: Value,
    pub invocation: Box<dyn Invocation>,
    /// Whether a person has chosen it already, so that only rules and sensitive files make it ask.
    pub is_chosen: bool,
}

impl Caller {
    pub fn of(context: &ToolContext) -> Result<Arc<Self>, ToolError> {
        context.caller.clone().downcast().map_err(|_| ToolError("This tool needs a conversation.".to_owned()))
    }

    pub async fn context(&self, cancel: CancellationToken) -> ToolContext {
        self.conversation.tool_context(&self.settings, Arc::default(), cancel).await
    }

    /// For the user's own words that reach a model outside their conversation. Returns what hooks add.
    pub async fn admit(&self, prompt: &str, cancel: &CancellationToken) -> Result<String, String> {
        let fields = || json!({ "prompt": prompt, "submitted_prompt": prompt });
        let answer = self.conversation.hook_unless_cancelled(cancel, "UserPromptSubmit", None, fields).await;
        let answer = answer.ok_or("Cancelled")?;
        self.conversation.classifier.hear(prompt);
        answer.refusal_of_prompt().map_or_else(|| Ok(answer.context_note()), Err)
    }

    /// Takes it through the gate as a model's call would go. `name` is shown if there is no errand.
    pub async fn carry_out(
        &self,
        name: &str,
        internal_call: Result<InternalCall, ToolError>,
        context: &ToolContext,
    ) -> Answered {
        let id = store::new_id();
        let candidate = internal_call.map_err(CallError::Failed).map(
            |InternalCall { tool, arguments, invocation, is_chosen }| Candidate {
                tool,
                id: &id,
                arguments,
                invocation,
                doubt: None,
                is_chosen,
            },
        );
        let diagnostics = &NewDiagnostics::new(context.workspace.clone(), Default::default());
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

impl Conversation {
    /// For work outside a run. `None` if it is cancelled while the user is asked about the settings.
    pub async fn prepare(self: &Arc<Self>, cancel: &CancellationToken) -> Option<ToolContext> {
        let settings = self.settings_for_run(cancel).await?;
        Some(self.tool_context(&settings, Arc::default(), cancel.clone()).await)
    }
}
