//! The `workflow` tool runs a script that starts many agents, and that can be resumed.

mod interpreter;
mod record;
mod running;
mod script;

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

pub use self::interpreter::interpret;
use self::record::Record;
use self::running::Workflow;
pub use self::script::COMMAND;
use super::background::Background;
use super::ending;
use super::request::{filled, refusal};
use super::scope::AgentScope;
use crate::agent::Role;
use crate::api::{Action, Call, Effect, ExecutionMode, Service, ToolSpec, tool_names};
use crate::sys::blocking;
use crate::tools::{Invocation, Tool, ToolContext, ToolError, ToolOutput, parse, schema_of};
use crate::{config, store};

const MAX_SCRIPT_BYTES: usize = 100_000;
const DESCRIPTION: &str = "Run JavaScript that directs many subagents, when the user asks for work on that scale. \
    The script is the body of an async function, and what it returns is your result. It has no I/O, clock or randomness. \
    agent(prompt, {label, schema, agentType, model, isolation}) gives an agent's report, or with a JSON Schema its \
    object, or null if it failed. parallel([() => ..., ...]) waits for all. pipeline(items, (previous, item, index) => \
    ..., ...) takes each item through the stages at its own pace. There are also phase(title), log(text), args, and \
    budget.total, .spent() and .remaining().";

struct WorkflowTool(AgentScope);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    script: Option<String>,
    /// A file that holds it.
    script_path: Option<String>,
    /// That of a saved one.
    name: Option<String>,
    #[schemars(with = "Option<serde_json::Map<String, Value>>")]
    args: Option<Value>,
    /// Tokens after which no more agents start.
    budget: Option<u64>,
    /// Reuse that run's finished calls, and with no script its script.
    resume_from_run_id: Option<String>,
    /// Default false.
    #[serde(rename = "run_in_background")]
    run_in_background: Option<bool>,
}

struct Start {
    scope: AgentScope,
    workflow: Workflow,
    name: Option<String>,
    execution_mode: ExecutionMode,
    origin: Option<Arc<Call>>,
}

pub fn tools(scope: &AgentScope) -> Vec<Arc<dyn Tool>> {
    vec![Arc::new(WorkflowTool(scope.clone()))]
}

#[async_trait]
impl Tool for WorkflowTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec { name: "workflow", description: DESCRIPTION, parameters: schema_of::<Arguments>() }
    }

    fn is_deferred(&self) -> bool {
        true
    }

    fn is_available(&self, context: &ToolContext) -> bool {
        self.0.has_top_level_prompt() && context.gate.offers(tool_names::AGENT, &[])
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let scope = self.0.clone();
        let arguments = parse::<Arguments>(arguments)?;
        if !scope.is_top_level() {
            return Err(refusal("A subagent cannot run a workflow"));
        }
        let workflow = arguments.workflow(&scope, context).await.map_err(refusal)?;
        let has_own_script = filled(&arguments.script).is_some() || filled(&arguments.script_path).is_some();
        let name = if has_own_script { None } else { filled(&arguments.name) };
        let execution_mode = if arguments.run_in_background == Some(true) {
            ExecutionMode::Background
        } else {
            ExecutionMode::Foreground
        };
        Ok(Box::new(Start { name: name.map(str::to_owned), scope, workflow, execution_mode, origin: None }))
    }
}

impl Arguments {
    async fn workflow(&self, scope: &AgentScope, context: &ToolContext) -> Result<Workflow, String> {
        let conversation = scope.conversation();
        let resumed = filled(&self.resume_from_run_id).map(str::to_owned);
        let stored =
            conversation.runtime.store.agents_folder(&conversation.id).filter(|_| conversation.is_stored());
        let folder = stored.unwrap_or_else(|| context.output_folder.clone());
        let id = resumed.clone().unwrap_or_else(|| format!("wf-{}", store::new_id()));
        let (file, mut record) = match resumed {
            None => (folder.join(record::file_name(&id)), Record::default()),
            Some(id) if conversation.tasks.those(|task| task.id == id).is_empty() => {
                let store = conversation.runtime.store.clone();
                let read = blocking::run(move || {
                    let others =
                        store.list().into_iter().filter_map(|listed| store.agents_folder(&listed.id));
                    let folders = [folder].into_iter().chain(others);
                    let file = if store::is_valid_id(&id) { record::find(&id, folders) } else { None };
                    let file = file.ok_or(format!("This project has no workflow run `{id}`"))?;
                    Record::read(&file).map(|record| (file, record))
                });
                read.await?
            }
            Some(id) => return Err(format!("{id} is still running")),
        };
        let (old_source, old_arguments) = record.script.take().unzip();
        let source =
            self.source(context).await?.or(old_source).ok_or("Give one of script, scriptPath and name")?;
        if source.len() > MAX_SCRIPT_BYTES {
            return Err(format!("A script holds at most {MAX_SCRIPT_BYTES} bytes"));
        }
        let tokens = [self.budget.filter(|&tokens| tokens > 0), scope.caller.settings.agents.workflow_tokens]
            .into_iter()
            .flatten()
            .min();
        Ok(Workflow {
            arguments: self.args.clone().or(old_arguments).unwrap_or_default(),
            id,
            source,
            tokens,
            file,
            record,
        })
    }

    async fn source(&self, context: &ToolContext) -> Result<Option<String>, String> {
        let workspace = &context.workspace;
        let (path, is_users) = match (filled(&self.script), filled(&self.script_path), filled(&self.name)) {
            (None, Some(path), _) => (path.into(), false),
            (None, None, Some(name)) => {
                let in_project =
                    [".emend", ".qwen"].map(|folder| (workspace.roots.first().join(folder), false));
                let in_home = [config::config_folder(), config::qwen_folder()]
                    .into_iter()
                    .flatten()
                    .map(|folder| (folder, true));
                let folders = in_project.into_iter().chain(in_home).filter(|_| store::is_valid_id(name));
                let files: Vec<_> = folders
                    .map(|(folder, is_users)| (folder.join(format!("workflows/{name}.js")), is_users))
                    .collect();
                let found = blocking::run(|| files.into_iter().find(|(file, _)| file.is_file())).await;
                found.ok_or(format!("There is no saved workflow `{name}` in .emend/workflows"))?
            }
            (script, ..) => return Ok(script.map(str::to_owned)),
        };
        let name = workspace.name(&path);
        let real =
            workspace.resolve(&path.to_string_lossy()).await.map_err(|error| format!("{name} {error}"))?;
        // An error in the script can quote the file, and nothing has passed the gate yet.
        let screen = context.gate.screen();
        let file = real.clone();
        if !is_users && !blocking::run(move || screen.may_quote(&file)).await {
            return Err(format!(
                "{name} is outside the project or needs approval. Read it, and give it as script"
            ));
        }
        workspace
            .read(&real)
            .await
            .map(|text| Some(text.to_string()))
            .map_err(|error| format!("{name} {error}"))
    }
}

#[async_trait]
impl Invocation for Start {
    fn action(&self) -> Action {
        let Workflow { source, arguments, tokens, .. } = &self.workflow;
        let arguments = if arguments.is_null() { String::new() } else { format!("args: {arguments}\n") };
        let detail = format!(
            "{arguments}{}{source}",
            tokens.map(|tokens| format!("budget: {tokens} tokens\n")).unwrap_or_default()
        );
        // A workflow asks for approval because it can start a thousand agents.
        let service = Service { subject: self.name.clone(), detail, asks: true, ..Service::default() };
        let title =
            self.name.as_ref().map_or("Run a workflow".to_owned(), |name| format!("Run the workflow {name}"));
        Action { execution_mode: Some(self.execution_mode), ..Action::new(title, Effect::Service(service)) }
    }

    async fn begin(&mut self, call: &Arc<Call>, _: &ToolContext) -> Result<(), ToolError> {
        self.origin = Some(call.clone());
        Ok(())
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let Self { scope, workflow, name, execution_mode, origin } = *self;
        let id = workflow.id.clone();
        let cancel = context.cancel.clone();
        let scope = scope
            .with_caller(Arc::new(scope.caller.child(Role { origin, ..Role::for_group(&id, "workflow") })));
        if execution_mode == ExecutionMode::Foreground || cancel.is_cancelled() {
            return ending::apart(async move { workflow.run(&scope, &cancel).await }).await.into_result();
        }
        let background = Background::open(scope.caller.clone(), &id, name.as_deref().unwrap_or("a script"));
        tokio::spawn(async move {
            let stop = background.stop.clone();
            background.report(workflow.run(&scope, &stop)).await
        });
        Ok(format!("Started {id} in the background. Its result will come to you, and task_stop stops it.")
            .into())
    }
}
