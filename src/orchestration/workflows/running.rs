//! A running workflow answers each of its script's calls with an agent.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::record::{self, Record, WorkflowStep};
use super::script::{MAX_TIME, Message, Reply, Script};
use crate::agent::InternalCall;
use crate::api::text::{counted, one_line};
use crate::api::{CallStatus, Level, tool_names};
use crate::orchestration::ending::{EndStatus, Ending};
use crate::orchestration::scope::AgentScope;
use crate::orchestration::subagents::{Arguments, Structure};
use crate::sys::blocking;
use crate::tools::ToolContext;

const MAX_AT_ONCE: usize = 16;
const MAX_LOG_LINES: usize = 200;

pub struct Workflow {
    pub id: String,
    pub source: String,
    pub arguments: Value,
    pub tokens: Option<u64>,
    pub file: PathBuf,
    pub record: Record,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Options {
    label: Option<String>,
    phase: Option<String>,
    schema: Option<Value>,
    model: Option<String>,
    agent_type: Option<String>,
    isolation: Option<String>,
}

struct Running<'a> {
    /// The caller in this scope is the workflow itself.
    scope: &'a AgentScope,
    context: ToolContext,
    file: PathBuf,
    tokens: Option<u64>,
    permits: Semaphore,
    phase: Mutex<Option<String>>,
    log: Mutex<Vec<String>>,
    started: AtomicUsize,
}

impl Workflow {
    pub async fn run(self, scope: &AgentScope, cancel: &CancellationToken) -> Ending {
        let Self { id, source, arguments, tokens, file, mut record } = self;
        let context = scope.caller.context(cancel.child_token());
        let running = Running {
            scope,
            context,
            file,
            tokens,
            permits: Semaphore::new(MAX_AT_ONCE),
            phase: Mutex::default(),
            log: Mutex::default(),
            started: AtomicUsize::default(),
        };
        running.store_step(WorkflowStep::Script { source: source.clone(), args: arguments.clone() }).await;
        let mut reused = 0;
        let (status, headline) = match Script::start(source, &arguments, tokens) {
            Ok(script) => running.serve(script, &mut record, &mut reused).await,
            Err(error) => (EndStatus::Failed, format!("The workflow could not start: {error}")),
        };
        let agents = counted(running.started.into_inner(), "agent");
        let spent = scope.conversation().meter.tokens();
        let mut text = format!(
            "{headline}\n\n[Run {id}: {agents} started, {reused} reused, {spent} tokens. resumeFromRunId reuses its finished calls.]"
        );
        for line in running.log.into_inner() {
            text += &format!("\n{line}");
        }
        Ending { status, text }
    }
}

impl Running<'_> {
    async fn serve(
        &self,
        mut script: Script,
        record: &mut Record,
        reused: &mut usize,
    ) -> (EndStatus, String) {
        let mut calls = FuturesUnordered::new();
        let ending = loop {
            let message = tokio::select! {
                biased;
                () = self.context.cancel.cancelled() => break (EndStatus::Stopped, "The workflow was stopped.".to_owned()),
                Some(reply) = calls.next() => {
                    // The channel has room for every reply, so this fails only if the script has ended.
                    let _ = script.replies.try_send(reply);
                    continue;
                }
                message = script.messages.recv() => message,
                // A few of the JavaScript engine's own loops cannot be interrupted.
                () = tokio::time::sleep(2 * MAX_TIME), if calls.is_empty() => Some(Message::Failed("It is stuck".to_owned())),
            };
            match message {
                Some(Message::Call { id, prompt, options }) => {
                    let key = record::call_key(&prompt, &options);
                    let known = record.take(&key);
                    if known.is_some() {
                        *reused += 1;
                    }
                    calls.push(self.answer(id, key, known, (prompt, options, self.phase.lock().clone())));
                }
                // The user sees the phase in the steps of its agents.
                Some(Message::Phase(title)) => {
                    self.log(&format!("Phase: {title}"));
                    *self.phase.lock() = Some(title);
                }
                Some(Message::Log(line)) => self.log(&line),
                Some(Message::Done(Value::String(text))) => break (EndStatus::Finished, text),
                Some(Message::Done(value)) => break (EndStatus::Finished, value.to_string()),
                Some(Message::Failed(problem)) => {
                    break (EndStatus::Failed, format!("The workflow failed: {}", one_line(&problem, 1_000)));
                }
                None => {
                    break (EndStatus::Failed, "The workflow's process ended before its result.".to_owned());
                }
            }
        };
        drop(script);
        // Agents that the script did not wait for end with it.
        self.context.cancel.cancel();
        while calls.next().await.is_some() {}
        ending
    }

    async fn answer(
        &self,
        id: u64,
        key: String,
        known: Option<Value>,
        call: (String, Value, Option<String>),
    ) -> Reply {
        let result = match known {
            Some(value) => Ok(Some(value)),
            None => {
                let result = self.ask(call).await;
                if let Ok(Some(value)) = &result {
                    self.store_step(WorkflowStep::Result { call: key, value: value.clone() }).await;
                }
                result
            }
        };
        let spent = self.scope.conversation().meter.tokens();
        Reply {
            id,
            refusal: result.as_ref().err().cloned(),
            value: result.ok().flatten().unwrap_or_default(),
            spent,
        }
    }

    /// Runs one agent, and returns `None` if it failed. An error means that the script made a mistake, or
    /// that its budget is used up.
    async fn ask(
        &self,
        (prompt, options, phase): (String, Value, Option<String>),
    ) -> Result<Option<Value>, String> {
        let options: Options = serde_path_to_error::deserialize(options)
            .map_err(|error| format!("agent()'s options: {error}"))?;
        let scope = self.scope;
        let context = &self.context;
        let room = async {
            let permit = self.permits.acquire().await;
            let slot = scope.orchestration.slots.wait_for_one(scope.caller.settings.agents.max_running).await;
            (permit, slot)
        };
        let Some((_permit, slot)) = context.cancel.run_until_cancelled(room).await else { return Ok(None) };
        if let Some(tokens) = self.tokens.filter(|&tokens| scope.conversation().meter.tokens() >= tokens) {
            return Err(format!("The budget of {tokens} tokens is used up"));
        }

        let mut arguments = Arguments::waiting_for(prompt);
        arguments.description = options.label.clone();
        arguments.subagent_type = options.agent_type;
        arguments.model = options.model;
        arguments.isolation = options.isolation;
        let mut arguments_json = json!(arguments);
        if let Some(fields) = arguments_json.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        let mut launch = arguments.into_launch(scope.clone(), context).await.map_err(|error| error.0)?;
        if let Some(schema) = options.schema.clone() {
            launch.require_structure(blocking::run(|| Structure::new(schema)).await?);
        }
        let label = one_line(options.label.as_deref().unwrap_or(&launch.role.name), 30);
        launch.role.name = match options.phase.or(phase) {
            Some(phase) => format!("{}/{label}", one_line(&phase, 30)),
            None => label.clone(),
        };
        launch.slot = Some(slot);

        let answer = launch.answer.clone();
        let is_isolated = launch.is_isolated;
        let internal_call = InternalCall {
            tool: tool_names::AGENT,
            arguments: arguments_json,
            invocation: Box::new(launch),
            is_proposal: false,
            is_chosen: false,
        };
        let answered = scope.caller.carry_out(&label, Ok(internal_call), context).await;
        if answered.execution_mode.is_some() {
            self.started.fetch_add(1, Ordering::Relaxed);
        }
        let text = answered.output.text;
        let whole = answer.lock().take();
        if answered.status != CallStatus::Done || (is_isolated && whole.is_none()) {
            let cause = match text.rsplit_once("\n\n[") {
                Some((_, note)) if answered.status == CallStatus::Done => note,
                _ => text.as_str(),
            };
            self.log(&format!("{label} gave null: {cause}"));
            return Ok(None);
        }
        // A hook that changes the call makes it another launch, so only the call's result has the answer.
        let text = whole.unwrap_or(text);
        Ok(if options.schema.is_some() { serde_json::from_str(&text).ok() } else { Some(text.into()) })
    }

    fn log(&self, line: &str) {
        let mut log = self.log.lock();
        if log.len() == MAX_LOG_LINES {
            log.remove(MAX_LOG_LINES / 2);
        }
        log.push(one_line(line, 300));
    }

    async fn store_step(&self, entry: WorkflowStep) {
        let file = self.file.clone();
        let secrets = self.context.secrets.clone();
        let is_first = matches!(entry, WorkflowStep::Script { .. });
        if let Err(error) = blocking::run(move || record::append(&file, &entry, &secrets)).await
            && is_first
        {
            self.scope.conversation().notify(Level::Warning, &format!("It cannot be resumed: {error}")).await;
        }
    }
}
