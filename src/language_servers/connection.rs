//! The messages to and from one server's process. Whatever the server asks for is answered here, and it is never
//! let to change a file.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::BufReader;
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};

use super::json::path_of;
use crate::api::text::one_line;
use crate::sys::frames::{self, BadFrame};
use crate::sys::program::Program;

pub const IDLE_TIME: Duration = Duration::from_secs(600);
/// A server that takes no message for this long has hung.
const WRITE_TIME: Duration = Duration::from_secs(10);
const MAX_UNSENT: usize = 64;
/// More messages than this within the time are a flood.
const FLOOD: (u32, Duration) = (20_000, Duration::from_secs(5));
const MAX_FILES_WITH_DIAGNOSTICS: usize = 2_000;
pub const MAX_DIAGNOSTICS_PER_FILE: usize = 200;
const MAX_PROGRESS: usize = 1_000;

/// What a server has told of itself. Times are counts of its messages.
#[derive(Default)]
pub struct State {
    pub clock: u64,
    pub published: HashMap<PathBuf, Published>,
    /// When each piece of work began that it reports as under way.
    pub working: HashMap<String, u64>,
    /// When the latest piece of work began that has been finished.
    pub last_finished: u64,
    /// When it last finished some work, or said that it had loaded the project.
    pub rests_since: Option<Instant>,
    /// Whether it is loading the project, if it is a server that says so.
    pub is_loading: Option<bool>,
    pub end: Option<End>,
}

pub struct Published {
    pub at: u64,
    pub version: Option<i64>,
    pub diagnostics: Vec<Value>,
}

#[derive(Clone)]
pub enum End {
    Idle,
    /// The text follows the server's name.
    Failed(String, Instant),
}

pub enum RequestError {
    /// The server answered with this code and message.
    Refused(i64, String),
    /// The server is gone. The text follows its name.
    Ended(String),
}

struct Inbox {
    state: watch::Sender<State>,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Value>>>,
    outgoing: mpsc::Sender<Value>,
    used_at: Mutex<Instant>,
    settings: Value,
}

pub struct Connection {
    inbox: Arc<Inbox>,
    last_id: AtomicU64,
    _task: JoinSet<()>,
}

impl Connection {
    /// `settings` are what the server is told when it asks for its configuration.
    pub fn start(command: Command, secret_variables: &[String], settings: Value) -> Self {
        let (outgoing, unsent) = mpsc::channel(MAX_UNSENT);
        let used_at = Mutex::new(Instant::now());
        let inbox = Arc::new(Inbox {
            state: Default::default(),
            waiting: Mutex::default(),
            outgoing,
            used_at,
            settings,
        });
        let mut task = JoinSet::new();
        match Program::start(command, secret_variables) {
            Ok((program, output, input)) => {
                drop(task.spawn(inbox.clone().serve(program, output, input, unsent)))
            }
            Err(cause) => inbox.end(End::Failed(cause, Instant::now())),
        }
        Self { inbox, last_id: AtomicU64::default(), _task: task }
    }

    pub fn state(&self) -> watch::Ref<'_, State> {
        self.inbox.state.borrow()
    }

    pub fn expect_loading(&self) {
        self.inbox.state.send_modify(|state| state.is_loading = Some(true));
    }

    /// Waits until the condition holds, the server ends or the deadline passes, and returns whether it holds.
    pub async fn until(&self, deadline: Instant, condition: impl Fn(&State) -> bool) -> bool {
        let mut state = self.inbox.state.subscribe();
        let _ = tokio::time::timeout_at(
            deadline,
            state.wait_for(|state| state.end.is_some() || condition(state)),
        )
        .await;
        condition(&self.state())
    }

    pub fn fail(&self, cause: &str) {
        self.inbox.end(End::Failed(cause.to_owned(), Instant::now()));
    }

    pub fn ending(&self) -> Option<String> {
        Some(match self.state().end.clone()? {
            End::Idle => "has been stopped".to_owned(),
            End::Failed(cause, _) => cause,
        })
    }

    pub async fn notify(&self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "method": method, "params": params })).await;
    }

    /// To drop this future cancels the request.
    pub async fn request(&self, method: &str, params: Value) -> Result<Value, RequestError> {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let (sender, answer) = oneshot::channel();
        let _pending = Pending { inbox: &self.inbox, id };
        if self.ending().is_none() {
            self.inbox.waiting.lock().insert(id, sender);
        } else {
            drop(sender);
        }
        self.send(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })).await;
        let mut message = answer.await.map_err(|_| RequestError::Ended(self.ending().unwrap_or_default()))?;
        match &message["error"] {
            Value::Null => Ok(message["result"].take()),
            error => {
                let words = one_line(error["message"].as_str().unwrap_or_default(), 400);
                Err(RequestError::Refused(error["code"].as_i64().unwrap_or(0), words))
            }
        }
    }

    async fn send(&self, message: Value) {
        *self.inbox.used_at.lock() = Instant::now();
        if timeout(WRITE_TIME, self.inbox.outgoing.send(message)).await.is_err() {
            self.fail("does not read its messages");
        }
    }
}

struct Pending<'a> {
    inbox: &'a Inbox,
    id: u64,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if self.inbox.waiting.lock().remove(&self.id).is_some() {
            // A server that is not told only does work for nothing.
            let cancel =
                json!({ "jsonrpc": "2.0", "method": "$/cancelRequest", "params": { "id": self.id } });
            let _ = self.inbox.outgoing.try_send(cancel);
        }
    }
}

impl Inbox {
    /// The process ends when this does.
    async fn serve(
        self: Arc<Self>,
        mut program: Program,
        output: ChildStdout,
        mut input: ChildStdin,
        mut unsent: mpsc::Receiver<Value>,
    ) {
        let writing = async {
            while let Some(message) = unsent.recv().await
                && frames::write(&mut input, &message).await.is_ok()
            {}
        };
        let mut state = self.state.subscribe();
        let cause = tokio::select! {
            cause = self.read(output) => cause,
            () = writing => None,
            () = self.until_idle() => return self.end(End::Idle),
            () = async { drop(state.wait_for(|state| state.end.is_some()).await) } => return,
        };
        let cause = match cause {
            Some(cause) => cause.to_owned(),
            None => program
                .last_words()
                .await
                .map_or("has stopped".to_owned(), |words| format!("has stopped ({})", one_line(&words, 200))),
        };
        self.end(End::Failed(cause, Instant::now()));
    }

    async fn until_idle(&self) {
        loop {
            let idle_at = *self.used_at.lock() + IDLE_TIME;
            if idle_at <= Instant::now() {
                return;
            }
            sleep_until(idle_at).await;
        }
    }

    fn end(&self, end: End) {
        self.state.send_modify(|state| {
            state.published.clear();
            state.end.get_or_insert(end);
        });
        self.waiting.lock().clear();
    }

    /// Returns what the server did wrong, or `None` if it only closed its output.
    async fn read(&self, output: ChildStdout) -> Option<&'static str> {
        let mut output = BufReader::new(output);
        let (mut count, mut since) = (0, Instant::now());
        loop {
            match frames::read(&mut output).await.ok()? {
                Ok(message) => self.take(message),
                Err(BadFrame::TooLarge(_)) => return Some("sent a message that is too large"),
                Err(BadFrame::Header | BadFrame::Json(_)) => {}
            }
            if since.elapsed() > FLOOD.1 {
                (count, since) = (0, Instant::now());
            }
            count += 1;
            if count > FLOOD.0 {
                return Some("sends a flood of messages");
            }
            // Reading from a full buffer never waits, and the editor must not wait for that.
            tokio::task::consume_budget().await;
        }
    }

    fn take(&self, mut message: Value) {
        let Some(method) = message["method"].as_str().map(str::to_owned) else {
            if let Some(waiter) = message["id"].as_u64().and_then(|id| self.waiting.lock().remove(&id)) {
                let _ = waiter.send(message);
            }
            return;
        };
        let params = message["params"].take();
        if message["id"].is_null() {
            self.state.send_if_modified(|state| state.note(&method, params));
            return;
        }
        let mut reply = json!({ "jsonrpc": "2.0", "id": message["id"] });
        match self.result_for(&method, &params) {
            Some(result) => reply["result"] = result,
            None => reply["error"] = json!({ "code": -32601, "message": "emend does not take this request" }),
        }
        // If the queue is full, the server is not reading, and would not see the reply.
        let _ = self.outgoing.try_send(reply);
    }

    fn result_for(&self, method: &str, params: &Value) -> Option<Value> {
        let section = |item: &Value| {
            let names = item["section"].as_str().into_iter().flat_map(|section| section.split('.'));
            names.fold(&self.settings, |table, name| &table[name]).clone()
        };
        Some(match method {
            "workspace/configuration" => {
                params["items"].as_array().into_iter().flatten().map(section).collect()
            }
            "workspace/applyEdit" => {
                json!({ "applied": false, "failureReason": "emend applies only edits that it asked for" })
            }
            "window/workDoneProgress/create"
            | "window/showMessageRequest"
            | "client/registerCapability"
            | "client/unregisterCapability"
            | "workspace/diagnostic/refresh" => Value::Null,
            _ => return None,
        })
    }
}

impl State {
    /// Takes in a notification, and returns whether it changed anything.
    fn note(&mut self, method: &str, mut params: Value) -> bool {
        self.clock += 1;
        match (method, params["value"]["kind"].as_str()) {
            ("textDocument/publishDiagnostics", _) => {
                let Some(path) = path_of(&params["uri"]) else { return false };
                let mut diagnostics =
                    params["diagnostics"].as_array_mut().map(std::mem::take).unwrap_or_default();
                diagnostics.sort_by_key(|diagnostic| diagnostic["severity"].as_u64());
                diagnostics.truncate(MAX_DIAGNOSTICS_PER_FILE);
                if self.published.len() >= MAX_FILES_WITH_DIAGNOSTICS
                    && let Some(oldest) =
                        self.published.iter().min_by_key(|(_, old)| old.at).map(|(path, _)| path.clone())
                {
                    self.published.remove(&oldest);
                }
                self.published.insert(
                    path,
                    Published { at: self.clock, version: params["version"].as_i64(), diagnostics },
                );
            }
            ("$/progress", Some("begin")) if self.working.len() < MAX_PROGRESS => {
                self.working.insert(params["token"].to_string(), self.clock);
            }
            ("$/progress", Some("end")) => {
                let began = self.working.remove(&params["token"].to_string());
                self.last_finished = self.last_finished.max(began.unwrap_or(0));
                self.rests_since = Some(Instant::now());
            }
            ("experimental/serverStatus", _) => {
                self.is_loading = Some(params["quiescent"] != true);
                self.rests_since = Some(Instant::now());
            }
            _ => return false,
        }
        true
    }

    pub fn is_at_rest(&self) -> bool {
        self.working.is_empty() && self.is_loading != Some(true)
    }

    /// Whether its answers cover the whole project. Of most servers, all that is known is whether they are at work.
    pub fn has_loaded(&self) -> bool {
        self.is_loading.map_or(self.working.is_empty(), |is_loading| !is_loading)
    }
}
