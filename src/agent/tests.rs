//! What cannot be staged through the binary: tools that panic, or that meet one another.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::Barrier;

use super::calls::scheduler::Scheduler;
use super::conversation::history::History;
use super::*;
use crate::api::{
    Action, AgentCommand, CallStatus, Effect, Event, Message, Outcome, PartKind, Prompt, StopReason,
    ToolCall, ToolSpec,
};
use crate::context::NewDiagnostics;
use crate::tools::{Invocation, Tool, ToolContext, ToolError, ToolOutput};
use crate::workspace::Roots;

/// Waits at the barrier, or panics if it has none.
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
    fn tools(&self) -> Vec<Arc<dyn Tool>> {
        vec![Arc::new(self.clone())]
    }

    async fn obey(&self, _: AgentCommand, _: &Arc<Conversation>) -> Result<String, String> {
        unreachable!()
    }

    fn is_headless(&self) -> bool {
        true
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

#[tokio::test]
async fn a_panic_fails_its_run_and_the_next_one_works() {
    let folder = tempfile::tempdir().unwrap();
    let script = folder.path().join("replay.toml");
    let sources = Sources {
        project: folder.path().into(),
        overrides: ("test", json!({ "model": { "replay": script }, "conversation": { "store": false } })),
        ..Sources::default()
    };
    std::fs::write(&script, "off_script = ''\n[[steps]]\ntext = ''\ntool = 'probe'\narguments = {}").unwrap();
    let workspace = Workspace::new(Roots::new(Vec::new(), folder.path().into()), None);
    let mut engine = start(sources, workspace, Box::new(Probe(None)));

    for _ in 0..2 {
        engine
            .commands
            .send(Command::Prompt(Prompt { text: "go".into(), ..Prompt::default() }))
            .await
            .unwrap();
        let mut reached_the_tool = false;
        let outcome = loop {
            match engine.events.recv().await.unwrap().event {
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

#[test]
fn calls_left_open_by_a_panic_each_get_one_result() {
    let mut history = History::default();
    let calls = probe_calls(&mut history, 3);
    let (output, title, status) = (ToolOutput::default(), String::new(), CallStatus::Done);
    history.add_result(
        &calls[0],
        Answered { output, title, status, is_partial: false, is_denied: false, execution_mode: None },
    );
    history.answer_open_calls("interrupted");
    history.answer_open_calls("interrupted");
    assert_eq!(results(&history), [("call00000", false), ("call00001", true), ("call00002", true)]);
}

#[tokio::test]
async fn read_only_calls_run_at_the_same_time() {
    let workspace = Workspace::new(Roots::new(Vec::new(), "/".into()), None);
    let (events, _unread) = mpsc::channel(64);
    let toolbox = Box::new(Probe(Some(Arc::new(Barrier::new(3)))));
    let sources = Sources { project: "/".into(), ..Sources::default() };
    let mut settings = Settings::default();
    settings.conversation.is_stored = false;
    let setup =
        conversation::settings::Setup::new(sources, watch::Sender::new(settings.clone()), mpsc::channel(1).0);
    let conversation =
        Arc::new(Conversation::new(&Runtime::new(setup, workspace, toolbox, events), String::new()));
    let context = conversation.tool_context(&Arc::new(settings), Arc::default(), Default::default()).await;
    let mut history = History::default();
    let calls = probe_calls(&mut history, 3);

    let diagnostics = &NewDiagnostics::new(context.workspace.clone(), context.diagnostics_wait);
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
