//! One language server that emend runs: its start, and the order of the steps in an answer.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use super::connection::{Connection, End, IDLE_TIME, RequestError, State};
use super::documents::Documents;
use super::encoding::Encoding;
use crate::config::LanguageServer;
use crate::workspace::{Findings, Query, Workspace};

/// A run waits until this long after a server's start for it to load the project, and then goes on without it.
const START_TIME: Duration = Duration::from_secs(10);
/// A lookup waits longer, because the model has asked for it and cannot go on without it.
const LOAD_TIME: Duration = Duration::from_secs(60);
const OTHER_WORK_TIME: Duration = Duration::from_secs(3);
/// A server gives these codes for a request that a change overtook, and that is worth another try.
const OVERTAKEN: [i64; 2] = [-32801, -32802];
const RETRY_PAUSE: Duration = Duration::from_millis(10);

pub struct Server {
    pub settings: LanguageServer,
    pub root: PathBuf,
    /// Whether it has taken the place of one that failed.
    pub is_second_try: bool,
    pub(super) connection: Arc<Connection>,
    /// This is `None` until the server has answered `initialize`.
    capabilities: watch::Receiver<Option<Arc<Value>>>,
    /// This is locked for a whole answer, so that the server's text stays the one that was asked about.
    documents: tokio::sync::Mutex<Documents>,
    started: Instant,
    has_scanned: AtomicBool,
    /// That the server is slow, as it follows the server's name.
    slowness: Mutex<Option<&'static str>>,
    _handshake: JoinSet<()>,
}

/// A server that is ready for requests, with its documents.
pub struct Ready<'a> {
    pub server: &'a Server,
    pub capabilities: &'a Value,
    pub documents: &'a mut Documents,
    pub workspace: &'a Arc<Workspace>,
    pub encoding: Encoding,
}

impl Server {
    pub fn start(settings: LanguageServer, root: PathBuf, secret_variables: &[String]) -> Self {
        let mut command = Command::new(&settings.command);
        command.args(&settings.arguments).current_dir(&root);
        command.envs(settings.variables.iter().map(|(name, value)| (name, value.expose())));
        let connection = Arc::new(Connection::start(command, secret_variables, settings.settings.clone()));
        let (sender, capabilities) = watch::channel(None);
        let mut handshake = JoinSet::new();
        handshake.spawn(initialize(
            connection.clone(),
            hello(&settings, &root),
            settings.settings.clone(),
            sender,
        ));
        Self {
            settings,
            root,
            is_second_try: false,
            connection,
            capabilities,
            documents: Default::default(),
            started: Instant::now(),
            has_scanned: AtomicBool::default(),
            slowness: Mutex::default(),
            _handshake: handshake,
        }
    }

    pub fn is_running(&self) -> bool {
        self.connection.state().end.is_none()
    }

    pub fn is_starting(&self) -> bool {
        self.capabilities.borrow().is_none()
    }

    pub fn failed_before(&self, time: Instant) -> bool {
        matches!(self.connection.state().end, Some(End::Failed(_, when)) if when < time)
    }

    /// Whether it can be forgotten. One that has failed is kept for a while, as the next would fail too.
    pub fn is_spent(&self) -> bool {
        match &self.connection.state().end {
            Some(End::Failed(_, when)) => when.elapsed() > IDLE_TIME,
            Some(End::Idle) => true,
            None => false,
        }
    }

    /// Returns what the user should hear of, as it follows the server's name.
    pub fn trouble(&self) -> Option<String> {
        match &self.connection.state().end {
            Some(End::Failed(cause, _)) => Some(cause.clone()),
            _ => self.slowness.lock().map(str::to_owned),
        }
    }

    pub(super) fn note_slowness(&self, how: &'static str) -> String {
        self.slowness.lock().get_or_insert(how);
        how.to_owned()
    }

    pub fn note_unseen_changes(&self) {
        self.has_scanned.store(false, Ordering::Relaxed);
    }

    /// An error is a phrase to put after the server's name.
    pub async fn answer(&self, query: &Query, workspace: &Arc<Workspace>) -> Result<Findings, String> {
        let mut capabilities = self.capabilities.clone();
        let greeted = timeout_at(self.loaded_by(), async {
            capabilities.wait_for(Option::is_some).await.ok()?.clone()
        })
        .await;
        let Ok(Some(capabilities)) = greeted else {
            return Err(self.connection.ending().unwrap_or_else(|| self.note_slowness("is slow to start")));
        };
        let encoding = Encoding::named(capabilities["positionEncoding"].as_str().unwrap_or_default());
        let mut documents = match query {
            // Another agent's lookup may take much longer than an edit should wait.
            Query::Diagnostics { wait, .. } => {
                timeout(*wait + START_TIME, self.documents.lock()).await.map_err(|_| "is busy".to_owned())?
            }
            _ => self.documents.lock().await,
        };
        let documents = &mut *documents;
        let mut ready = Ready { server: self, capabilities: &capabilities, documents, workspace, encoding };
        if !self.has_scanned.swap(true, Ordering::Relaxed) {
            ready.report_changed_files().await;
        }
        let answer = match query {
            Query::Diagnostics { path, wait } => Ok(ready.diagnostics(path.as_deref(), *wait).await),
            _ => ready.look_up(query).await,
        };
        self.connection.ending().map_or(answer, Err)
    }

    pub(super) fn loaded_by(&self) -> Instant {
        self.started + START_TIME
    }

    /// Waits until the server has loaded the project, and returns whether it has.
    pub(super) async fn has_loaded(&self) -> bool {
        // A server that says it is loading will come to an end. Other work may go on for ever.
        self.connection.until(Instant::now() + LOAD_TIME, |state| state.is_loading != Some(true)).await;
        let deadline = (Instant::now() + OTHER_WORK_TIME).max(self.loaded_by());
        self.connection.until(deadline, State::has_loaded).await
    }

    /// Makes a request, and again for as long as the server says that a change overtook it.
    pub(super) async fn request(&self, method: &str, params: Value) -> Result<Value, RequestError> {
        loop {
            match self.connection.request(method, params.clone()).await {
                Err(RequestError::Refused(code, _)) if OVERTAKEN.contains(&code) => {
                    tokio::time::sleep(RETRY_PAUSE).await
                }
                answer => return answer,
            }
        }
    }
}

async fn initialize(
    connection: Arc<Connection>,
    hello: Value,
    settings: Value,
    capabilities: watch::Sender<Option<Arc<Value>>>,
) {
    let mut answer = match connection.request("initialize", hello).await {
        Ok(answer) if answer["capabilities"].is_object() => answer,
        Ok(_) => return connection.fail("does not answer as a language server does"),
        Err(RequestError::Refused(_, words)) => {
            return connection.fail(&format!("refused to start ({words})"));
        }
        Err(RequestError::Ended(_)) => return,
    };
    // Until its first word on that, it would answer as if the project were empty.
    if answer["serverInfo"]["name"] == "rust-analyzer" {
        connection.expect_loading();
    }
    connection.notify("initialized", json!({})).await;
    if !settings.is_null() {
        connection.notify("workspace/didChangeConfiguration", json!({ "settings": settings })).await;
    }
    capabilities.send_replace(Some(Arc::new(answer["capabilities"].take())));
}

fn hello(settings: &LanguageServer, root: &std::path::Path) -> Value {
    let uri = Url::from_file_path(root).ok();
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    json!({
        "processId": std::process::id(),
        "clientInfo": { "name": "emend", "version": env!("CARGO_PKG_VERSION") },
        "rootUri": uri,
        "workspaceFolders": [{ "uri": uri, "name": name }],
        "initializationOptions": settings.options,
        "capabilities": {
            "general": { "positionEncodings": Encoding::ALL.map(Encoding::kind) },
            "window": { "workDoneProgress": true },
            "workspace": {
                "configuration": true,
                "workspaceEdit": { "documentChanges": true, "resourceOperations": ["create", "rename", "delete"] },
            },
            "textDocument": {
                "synchronization": { "didSave": true },
                "diagnostic": {},
                "publishDiagnostics": { "versionSupport": true, "dataSupport": true },
                "hover": { "contentFormat": ["markdown", "plaintext"] },
                "documentSymbol": { "hierarchicalDocumentSymbolSupport": true },
                "rename": {},
                "codeAction": {
                    "codeActionLiteralSupport": { "codeActionKind": { "valueSet": ["", "quickfix", "refactor", "source"] } },
                    "dataSupport": true,
                    "resolveSupport": { "properties": ["edit"] },
                },
            },
            "experimental": { "serverStatusNotification": true },
        },
    })
}
