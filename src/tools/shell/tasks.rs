//! A conversation's commands that run in the background, what they have to tell, and `task_stop`.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::protocol::{Action, Effect, Service, ToolSpec};
use crate::tools::{Invocation, Tool, ToolContext, ToolError, ToolOutput, parse, schema};

const MAX_RUNNING: usize = 16;
const MAX_NEWS_BYTES: usize = 20_000;

pub struct Tasks {
    state: Mutex<State>,
    has_news: Arc<Notify>,
}

#[derive(Default)]
struct State {
    running: BTreeMap<String, Running>,
    for_model: String,
    for_user: Vec<String>,
    wants_run: bool,
}

struct Running {
    command: String,
    stop: CancellationToken,
    ended: CancellationToken,
}

impl Tasks {
    pub fn new(has_news: Arc<Notify>) -> Self {
        Self { state: Mutex::default(), has_news }
    }

    /// Its id, and the token that stops it.
    pub(super) fn add(&self, command: &str) -> Result<(String, CancellationToken), ToolError> {
        let running = &mut self.state.lock().running;
        if running.len() == MAX_RUNNING {
            return Err(ToolError(format!(
                "{MAX_RUNNING} commands are in the background already. Stop one first."
            )));
        }
        // After a restart, the history still holds the ids of earlier tasks.
        let id = std::iter::repeat_with(|| format!("task-{:04x}", fastrand::u16(..)))
            .find(|id| !running.contains_key(id));
        let (id, stop) = (id.unwrap_or_default(), CancellationToken::new());
        running.insert(
            id.clone(),
            Running { command: command.to_owned(), stop: stop.clone(), ended: CancellationToken::new() },
        );
        Ok((id, stop))
    }

    pub(super) fn tell_model(&self, text: &str, wants_run: bool) {
        let mut state = self.state.lock();
        if state.for_model.len() < MAX_NEWS_BYTES {
            state.for_model += &format!("{text}\n");
            if state.for_model.len() >= MAX_NEWS_BYTES {
                state.for_model += "[More has happened. The output files have it.]\n";
            }
        }
        state.wants_run |= wants_run;
        self.has_news.notify_one();
    }

    pub(super) fn remove(&self, id: &str, for_user: Option<String>) {
        let mut state = self.state.lock();
        state.running.remove(id).into_iter().for_each(|task| task.ended.cancel());
        state.for_user.extend(for_user);
        self.has_news.notify_one();
    }

    /// As `Stop` hooks are told of them.
    pub fn running(&self) -> Vec<Value> {
        let describe = |(id, task): (&String, &Running)| json!({ "id": id, "status": "running", "description": task.command });
        self.state.lock().running.iter().map(describe).collect()
    }

    /// Returns how many there were.
    pub fn stop_all(&self) -> usize {
        self.state.lock().running.values().map(|task| task.stop.cancel()).count()
    }

    /// Whether a monitor has something that the model should hear now.
    pub fn wants_run(&self) -> bool {
        self.state.lock().wants_run
    }

    pub fn take_for_model(&self) -> String {
        let mut state = self.state.lock();
        state.wants_run = false;
        std::mem::take(&mut state.for_model)
    }

    pub fn take_for_user(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().for_user)
    }
}

pub struct TaskStop;

#[derive(Deserialize)]
struct Stopping {
    task_id: String,
}

#[async_trait]
impl Tool for TaskStop {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "task_stop",
            description: "Stop a background command or a monitor.",
            parameters: schema(1, &[("task_id", "string", "")]),
        }
    }

    fn is_deferred(&self) -> bool {
        true
    }

    async fn prepare(&self, arguments: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        Ok(Box::new(parse::<Stopping>(arguments)?))
    }
}

#[async_trait]
impl Invocation for Stopping {
    fn action(&self) -> Action {
        Action::new(format!("Stop {}", self.task_id), Effect::Service(Service::default()))
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let tokens = context
            .tasks
            .state
            .lock()
            .running
            .get(&self.task_id)
            .map(|task| (task.stop.clone(), task.ended.clone()));
        let (stop, ended) = tokens.ok_or_else(|| {
            ToolError(format!(
                "{} is not running.\nThese are: {}",
                self.task_id,
                json!(context.tasks.running())
            ))
        })?;
        stop.cancel();
        ended.cancelled().await;
        Ok(format!("Stopped {}.", self.task_id).into())
    }
}
