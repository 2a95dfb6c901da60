//! This module tracks a conversation's background tasks, and what they have to tell the model and the user.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use super::ToolError;
use crate::api::ActivityKey;

const MAX_COMMANDS: usize = 16;
const MAX_NEWS_BYTES: usize = 20_000;
/// A turn takes messages until it has this many bytes. The rest wait for the next turn.
const MAX_MESSAGE_BYTES: usize = 50_000;

pub struct Tasks {
    state: Mutex<State>,
    /// This wakes the manager.
    has_news: Arc<Notify>,
    /// This wakes a run that waits for its commands.
    has_changed: Notify,
}

#[derive(Default)]
struct State {
    running: BTreeMap<String, Task>,
    for_model: String,
    /// Agents' reports and messages and the ends of commands, none of which is dropped.
    messages: VecDeque<String>,
    for_user: Vec<String>,
    wants_run: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TaskKind {
    Command,
    /// Agents are at work. The key is that of their progress item.
    Agents(ActivityKey),
    /// A `Schedule` or a `Question` does no work, and only keeps its conversation open.
    Schedule,
    Question,
}

#[derive(Clone)]
pub struct Task {
    pub id: String,
    pub kind: TaskKind,
    pub description: String,
    pub stop: CancellationToken,
    pub ended: CancellationToken,
    pub started: Instant,
    /// The file that takes a command's output.
    pub output: Option<PathBuf>,
    /// How much longer a final answer may wait for the task.
    patience: Duration,
}

impl Task {
    fn new(id: &str, kind: TaskKind, description: &str, stop: CancellationToken) -> Self {
        Self {
            id: id.to_owned(),
            kind,
            description: description.to_owned(),
            stop,
            ended: CancellationToken::new(),
            started: Instant::now(),
            output: None,
            patience: Duration::ZERO,
        }
    }

    pub fn is_command(&self) -> bool {
        self.kind == TaskKind::Command
    }

    /// Returns whether the task is doing something now, and is not waiting for a time or a person.
    pub fn is_at_work(&self) -> bool {
        self.is_command() || self.is_agents()
    }

    pub fn is_agents(&self) -> bool {
        matches!(self.kind, TaskKind::Agents(_))
    }
}

impl Tasks {
    pub fn new(has_news: Arc<Notify>) -> Self {
        Self { state: Mutex::default(), has_news, has_changed: Notify::new() }
    }

    pub fn add(&self, id: &str, kind: TaskKind, description: &str, stop: CancellationToken) {
        self.state.lock().running.insert(id.to_owned(), Task::new(id, kind, description, stop));
    }

    /// Registers a background command, and returns its id and the token that stops it.
    pub(super) fn add_command(
        &self,
        command: &str,
        output: PathBuf,
        patience: Duration,
    ) -> Result<(String, CancellationToken), ToolError> {
        if self.those(Task::is_command).len() == MAX_COMMANDS {
            return Err(ToolError(format!(
                "{MAX_COMMANDS} commands are in the background already. Stop one first."
            )));
        }
        // After a restart, the history still holds the ids of earlier tasks.
        let id = loop {
            let id = format!("task-{:04x}", fastrand::u16(..));
            if !self.state.lock().running.contains_key(&id) {
                break id;
            }
        };
        let stop = CancellationToken::new();
        let task = Task {
            output: Some(output),
            patience,
            ..Task::new(&id, TaskKind::Command, command, stop.clone())
        };
        self.state.lock().running.insert(id.clone(), task);
        Ok((id, stop))
    }

    pub fn tell_model(&self, text: &str, wants_run: bool) {
        let mut state = self.state.lock();
        if state.for_model.len() < MAX_NEWS_BYTES {
            state.for_model += &format!("{text}\n");
            if state.for_model.len() >= MAX_NEWS_BYTES {
                state.for_model += "[More has happened. The output files have it.]\n";
            }
        }
        state.wants_run |= wants_run;
        self.announce();
    }

    /// Queues a message, which wakes the model. The sender keeps the number of messages within bounds.
    pub fn post(&self, message: String) {
        self.state.lock().messages.push_back(message);
        self.announce();
    }

    fn announce(&self) {
        self.has_news.notify_one();
        self.has_changed.notify_waiters();
    }

    /// Waits until there is something that the model should hear, or no command is left that is worth waiting for.
    pub async fn wait_for_commands(&self) {
        loop {
            let change = self.has_changed.notified();
            let longest =
                self.those(Task::is_command).iter().map(|task| task.patience).max().unwrap_or_default();
            if self.wants_run() || longest.is_zero() {
                return;
            }
            let start = Instant::now();
            let _ = timeout_at(start + longest, change).await;
            for task in self.state.lock().running.values_mut() {
                task.patience = task.patience.saturating_sub(start.elapsed());
            }
        }
    }

    pub fn messages_waiting(&self) -> usize {
        self.state.lock().messages.len()
    }

    pub fn remove(&self, id: &str, for_user: Option<String>) {
        let mut state = self.state.lock();
        if let Some(task) = state.running.remove(id) {
            task.ended.cancel();
        }
        state.for_user.extend(for_user);
        self.announce();
    }

    pub fn those(&self, is_meant: impl Fn(&Task) -> bool) -> Vec<Task> {
        self.state.lock().running.values().filter(|task| is_meant(task)).cloned().collect()
    }

    /// Returns the tasks that are at work, in the form in which `Stop` hooks are told of them.
    pub fn running(&self) -> Vec<Value> {
        let describe =
            |task: &Task| json!({ "id": task.id, "status": "running", "description": task.description });
        self.those(Task::is_at_work).iter().map(describe).collect()
    }

    /// Returns the schedules, in the form in which `Stop` hooks are told of them.
    pub fn schedules(&self) -> Vec<Value> {
        let describe = |task: &Task| json!({ "id": task.id, "description": task.description });
        self.those(|task| task.kind == TaskKind::Schedule).iter().map(describe).collect()
    }

    /// Asks the matching tasks to stop, and returns how many there were.
    pub fn stop(&self, is_meant: impl Fn(&Task) -> bool) -> usize {
        let meant = self.those(is_meant);
        for task in &meant {
            task.stop.cancel();
        }
        meant.len()
    }

    /// Stops the matching tasks as `stop` does, and waits until they have ended.
    pub async fn end(&self, is_meant: impl Fn(&Task) -> bool) -> usize {
        let meant = self.those(is_meant);
        for task in &meant {
            task.stop.cancel();
        }
        futures::future::join_all(meant.iter().map(|task| task.ended.cancelled())).await;
        meant.len()
    }

    /// Returns whether there is something that the model should hear now.
    pub fn wants_run(&self) -> bool {
        let state = self.state.lock();
        state.wants_run || !state.messages.is_empty()
    }

    pub fn take_for_model(&self) -> String {
        let mut state = self.state.lock();
        state.wants_run = false;
        let mut news = std::mem::take(&mut state.for_model);
        while news.len() < MAX_MESSAGE_BYTES
            && let Some(message) = state.messages.pop_front()
        {
            news += &format!("{message}\n\n");
        }
        news
    }

    pub fn take_for_user(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().for_user)
    }
}
