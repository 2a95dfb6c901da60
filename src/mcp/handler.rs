//! The handler answers what a server asks of emend: the workspace's folders, and questions for the user.

// Servers of every revision ask for roots, although rmcp marks them as on their way out.
#![allow(deprecated)]

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::{ClientConfig, ElicitRequestParams, ElicitResult, Implementation, ListRootsResult};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::Instant;
use url::Url;

use super::{Asker, ServerEnvironment, elicitation};
use crate::config::{ToolServer, Transport};

#[derive(Clone)]
pub struct Handler(Arc<Shared>);

struct Shared {
    server_name: String,
    /// The folders to tell the server of. With `None`, it is not offered any.
    roots: Option<Vec<PathBuf>>,
    changes: Notify,
    /// The askers of the calls that are under way, the latest last.
    askers: Mutex<Vec<Asker>>,
    /// This is held while a form is open, and has the time at which the last one was closed.
    form: tokio::sync::Mutex<Option<Instant>>,
}

/// While this exists, the server's questions go to one call's asker.
pub struct CallGuard(Handler, Asker);

impl Drop for CallGuard {
    fn drop(&mut self) {
        self.0.0.askers.lock().retain(|asker| !asker.same_channel(&self.1));
    }
}

impl Handler {
    pub async fn new(settings: &ToolServer, server_environment: &ServerEnvironment) -> Self {
        // A file server puts the client's roots in place of the folders in its arguments, which would undo a limit
        // that the user has set.
        let mut has_own_folder = false;
        if let Transport::Stdio { arguments, folder, .. } = &settings.transport
            && let Some(last) = arguments.last()
        {
            let start = server_environment.project.join(folder.as_deref().unwrap_or_default());
            let named = start.join(crate::config::expand_home(last.expose()));
            has_own_folder = tokio::fs::metadata(named).await.is_ok_and(|found| found.is_dir());
        }
        Self(Arc::new(Shared {
            server_name: settings.name.clone(),
            roots: (!has_own_folder).then(|| server_environment.roots.clone()),
            changes: Notify::new(),
            askers: Mutex::default(),
            form: Default::default(),
        }))
    }

    pub fn server_name(&self) -> &str {
        &self.0.server_name
    }

    pub async fn has_changed(&self) {
        self.0.changes.notified().await;
    }

    pub fn during_call(&self, asker: &Asker) -> CallGuard {
        self.0.askers.lock().push(asker.clone());
        CallGuard(self.clone(), asker.clone())
    }

    /// Answers a request that came inside a result.
    pub async fn input_for(&self, request: &Value, asker: Option<&Asker>) -> Result<Value, String> {
        match request["method"].as_str().unwrap_or_default() {
            "roots/list" => Ok(self.roots()),
            "elicitation/create" => Ok(self.fill(&request["params"], asker).await),
            other => Err(format!("it needs {other}, which emend does not offer")),
        }
    }

    /// Returns the last moment at which a form of this server's was open.
    pub fn last_asked(&self) -> Option<Instant> {
        self.0.form.try_lock().map_or_else(|_| Some(Instant::now()), |closed| *closed)
    }

    async fn fill(&self, params: &Value, asker: Option<&Asker>) -> Value {
        let mut closed = self.0.form.lock().await;
        let result = elicitation::fill(self.server_name(), params, asker).await;
        *closed = asker.map(|_| Instant::now());
        result
    }

    fn roots(&self) -> Value {
        let root = |folder: &PathBuf| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy();
            Some(json!({ "uri": Url::from_file_path(folder).ok()?, "name": name }))
        };
        json!({ "roots": self.0.roots.iter().flatten().filter_map(root).collect::<Value>() })
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut capabilities = json!({ "elicitation": { "form": {} } });
        if self.0.roots.is_some() {
            capabilities["roots"] = json!({});
        }
        ClientConfig::new(
            typed(capabilities).unwrap_or_default(),
            Implementation::new("emend", env!("CARGO_PKG_VERSION")),
        )
    }

    async fn list_roots(&self, _: RequestContext<RoleClient>) -> Result<ListRootsResult, ErrorData> {
        typed(self.roots())
    }

    /// Such a request does not say which call it belongs to, so it goes to the latest.
    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let asker = self.0.askers.lock().last().cloned();
        typed(self.fill(&json!(request), asker.as_ref()).await)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.changes.notify_one();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.changes.notify_one();
    }
}

fn typed<T: DeserializeOwned>(value: Value) -> Result<T, ErrorData> {
    serde_json::from_value(value).map_err(|error| ErrorData::internal_error(error.to_string(), None))
}
