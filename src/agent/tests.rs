//! These tests cover what cannot be staged through the binary: tools that panic, or that wait for one another.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::{Barrier, mpsc};
use tokio_util::sync::CancellationToken;

use super::caller::{Caller, Orchestrator};
use super::calls::scheduler::Scheduler;
use super::conversation::answered::Answered;
use super::conversation::front_end::{FrontEnd, FrontEndKind};
use super::conversation::history::History;
use super::conversation::storage::Storage;
use super::conversation::{Conversation, ConversationSetup};
use super::handle::Connection;
use super::manager::start;
use super::runtime::Runtime;
use crate::api::{
    Action, AgentCommand, CallStatus, Command, CommandError, Effect, Event, Message, Outcome, PartKind,
    Prompt, Response, StopReason, ToolCall, ToolSpec,
};
use crate::config::{Settings, Sources};
use crate::context::NewDiagnostics;
use crate::tools::{Invocation, Tool, ToolContext, ToolError, ToolOutput};
use crate::workspace::{Roots, Workspace};

/// A tool that waits at the barrier, or panics if it has none.
#[derive(Clone)]
struct Probe(Option<Arc<Barrier>>);

#[async_trait]
impl Tool for Probe {
    fn spec(&self) -> ToolSpec {
        ToolSpec { name: "probe", description: "", parameters: json!({}) }
    }

    fn is_read_only(&self) -> bool {
        true
    }

    async fn prepare(&self, _: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        Ok(Box::new(self.clone()))
    }
}

#[async_trait]
impl Invocation for Probe {
    fn action(&self) -> Action {
        Action::new("Probe".into(), Effect::Read { paths: Vec::new() })
    }

    async fn execute(self: Box<Self>, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        self.0.expect("a tool with a bug").wait().await;
        Ok("met".to_owned().into())
    }
}

#[async_trait]
impl Orchestrator for Probe {
    fn tools(self: Arc<Self>, _: &Arc<Caller>) -> Vec<Arc<dyn Tool>> {
        vec![self]
    }

    async fn handle(
        self: Arc<Self>,
        _: AgentCommand,
        _: &Arc<Conversation>,
    ) -> Result<Response, CommandError> {
        panic!("a command with a bug")
    }

    fn kinds_of_agent(&self, _: &[crate::context::AgentDefinition]) -> Vec<String> {
        Vec::new()
    }

    async fn begin(&self, _: &Arc<Conversation>) {}

    async fn close(&self, _: &Arc<Conversation>) {}
}

fn probe_calls(history: &mut History, count: usize) -> Vec<ToolCall> {
    let call = ToolCall { name: "probe".into(), ..ToolCall::default() };
    history.add_reply(vec![PartKind::Call(call).into(); count], Default::default())
}

fn results(history: &History) -> Vec<(&str, bool)> {
    let results = history
        .messages()
        .iter()
        .filter_map(|message| if let Message::Tool(result) = message { Some(result) } else { None });
    results.map(|result| (result.call_id.as_str(), result.is_error)).collect()
}

/// Starts an engine whose model calls `probe`.
async fn connect(folder: &Path) -> Connection {
    let script = folder.join("replay.toml");
    std::fs::write(&script, "off_script = ''\n[[steps]]\ntext = ''\ntool = 'probe'\narguments = {}").unwrap();
    let sources = Sources {
        project: folder.into(),
        overrides: ("test", json!({ "model": { "replay": script }, "conversation": { "store": false } })),
        ..Sources::default()
    };
    let workspace = Workspace::new(Roots::new(Vec::new(), folder.into()), None);
    let (manager, _) = start(sources, workspace.clone(), Arc::new(Probe(None)));
    manager.attach(FrontEndKind::Headless { has_person: false }, workspace).await
}

#[tokio::test]
async fn a_panic_fails_its_run_and_the_next_one_works() {
    let folder = tempfile::tempdir().unwrap();
    let mut engine = connect(folder.path()).await;
    for _ in 0..2 {
        engine.send(Command::Prompt(Prompt { text: "go".into(), ..Prompt::default() })).await.unwrap();
        let mut reached_the_tool = false;
        let outcome = loop {
            match engine.next_event().await.unwrap() {
                Event::CallStarted { .. } => reached_the_tool = true,
                Event::RunEnded(outcome) => break outcome,
                _ => {}
            }
        };
        assert!(
            reached_the_tool && matches!(outcome, Outcome::Failed(line) if line.contains("bug in emend"))
        );
    }
}

#[tokio::test]
async fn a_panic_fails_its_command_and_the_next_one_works() {
    let folder = tempfile::tempdir().unwrap();
    let mut engine = connect(folder.path()).await;
    engine.request(1, Command::Agents(AgentCommand::List)).await.unwrap();
    engine.request(2, Command::Cancel(None)).await.unwrap();
    let mut results = Vec::new();
    while results.len() < 2 {
        if let Event::Response(_, result) = engine.next_event().await.unwrap() {
            results.push(result);
        }
    }
    assert_eq!(results, [Err(CommandError::Bug), Ok(Response::Done("Nothing is running".to_owned()))]);
}

#[test]
fn calls_left_open_by_a_panic_each_get_one_result() {
    let mut history = History::default();
    let calls = probe_calls(&mut history, 3);
    let output = ToolOutput::default();
    let title = String::new();
    let status = CallStatus::Done;
    history.add_result(
        &calls[0],
        Answered {
            details: Default::default(),
            output,
            title,
            status,
            is_partial: false,
            is_denied: false,
            is_rejected: false,
            execution_mode: None,
        },
    );
    history.answer_open_calls("interrupted");
    history.answer_open_calls("interrupted");
    assert_eq!(results(&history), [("call00000", false), ("call00001", true), ("call00002", true)]);
}

#[tokio::test]
async fn read_only_calls_run_at_the_same_time() {
    let workspace = Workspace::new(Roots::new(Vec::new(), "/".into()), None);
    let (events, _unread) = mpsc::channel(64);
    let probe = Arc::new(Probe(Some(Arc::new(Barrier::new(3)))));
    let sources = Sources { project: "/".into(), ..Sources::default() };
    let runtime = Arc::new(Runtime::new(sources, workspace.clone(), mpsc::channel(1).0));
    let setup = ConversationSetup {
        id: String::new(),
        parent: None,
        workspace: workspace.clone(),
        gate: runtime.gate.sibling(workspace.clone()),
        models: runtime.models.sibling(),
        storage: Storage::new(None),
        journal: Arc::default(),
    };
    let front_end = Arc::new(FrontEnd::new(FrontEndKind::Headless { has_person: false }, workspace, events));
    let conversation = Conversation::new(runtime, front_end, setup);
    let settings = Arc::new(Settings { is_plain: true, ..Settings::default() });
    let context = Caller::new(conversation.clone(), settings, probe).await.context(CancellationToken::new());
    let mut history = History::default();
    let calls = probe_calls(&mut history, 3);

    let diagnostics = &NewDiagnostics::new(context.intelligence.clone(), conversation.journal.clone(), None);
    let scheduler = Scheduler {
        conversation: &conversation,
        context: &context,
        stop: StopReason::Complete,
        diagnostics,
        call: 0,
    };
    tokio::time::timeout(std::time::Duration::from_secs(30), scheduler.run(&calls, &mut history))
        .await
        .expect("the calls ran one by one");
    assert_eq!(results(&history), [("call00000", false), ("call00001", false), ("call00002", false)]);
}
