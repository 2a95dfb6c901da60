//! Requests to a server, whether it speaks MCP or is a pair of commands.

use std::pin::pin;

use rmcp::model::ClientRequest;
use rmcp::service::{PeerRequestOptions, RequestHandle};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::connection::explain;
use super::handler::Handler;
use super::offer::items;
use super::{Asker, ServerEnvironment, discovery};
use crate::config::ToolServer;
use crate::sys::Shared;

const MAX_PAGES: usize = 100;
const MAX_INPUT_ROUNDS: usize = 10;

#[derive(Clone)]
pub enum Link {
    Peer(Shared<Peer<RoleClient>>, Handler),
    Command(ServerEnvironment),
}

impl Link {
    /// Requests every page of a list, and returns the items that the pages have under `key`.
    pub(super) async fn list(
        &self,
        server: &ToolServer,
        method: &str,
        key: &str,
    ) -> Result<Vec<Value>, String> {
        let mut listed = Vec::new();
        let mut params = json!({});
        for _ in 0..MAX_PAGES {
            let page = self.request(server, method, params, None).await?;
            listed.extend(items(&page[key]).cloned());
            let Some(cursor) = page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) else {
                return Ok(listed);
            };
            params = json!({ "cursor": cursor });
        }
        Err(format!("the list is over {MAX_PAGES} pages long"))
    }

    /// The server's questions for the user go to `asker`. With none, they are cancelled.
    pub(super) async fn request(
        &self,
        server: &ToolServer,
        method: &str,
        params: Value,
        asker: Option<&Asker>,
    ) -> Result<Value, String> {
        let answer = async {
            match self {
                Self::Peer(peer, handler) => request_with_input(peer, handler, method, params, asker).await,
                Self::Command(server_environment) => {
                    discovery::call(server, &params, server_environment).await
                }
            }
        };
        let mut answer = pin!(answer);
        let mut deadline = Instant::now() + server.timeout;
        loop {
            if let Ok(answer) = timeout_at(deadline, &mut answer).await {
                return answer;
            }
            // The time that the user takes over a form is not the server's.
            let last_asked = if let Self::Peer(_, handler) = self { handler.last_asked() } else { None };
            match last_asked.map(|asked| asked + server.timeout).filter(|&later| later > deadline) {
                Some(later) => deadline = later,
                None => return Err(format!("it did not answer within {} s", server.timeout.as_secs_f64())),
            }
        }
    }
}

/// Sends a request, and gives the server what it asks for on the way. Up to 2025 a server sends requests of its own
/// for that. Since then it puts them in its result, and the client sends its request again with the answers.
async fn request_with_input(
    peer: &Peer<RoleClient>,
    handler: &Handler,
    method: &str,
    mut params: Value,
    asker: Option<&Asker>,
) -> Result<Value, String> {
    let _call = asker.map(|asker| handler.during_call(asker));
    for _ in 0..MAX_INPUT_ROUNDS {
        let result = request(peer, method, params.clone()).await?;
        if result["resultType"] != "input_required" {
            return Ok(result);
        }
        let mut responses = json!({});
        for (key, wanted) in result["inputRequests"].as_object().into_iter().flatten() {
            responses[key] = handler.input_for(wanted, asker).await?;
        }
        params["inputResponses"] = responses;
        if let Some(fields) = params.as_object_mut() {
            fields.remove("requestState");
            fields.extend(result.get("requestState").map(|state| ("requestState".to_owned(), state.clone())));
        }
    }
    Err(format!("it asked for more input {MAX_INPUT_ROUNDS} times"))
}

/// A guard that cancels its request on drop, unless the handle was taken out because the answer had come.
struct Pending(Option<RequestHandle<RoleClient>>);

impl Drop for Pending {
    fn drop(&mut self) {
        if let (Some(handle), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(handle.cancel(None));
        }
    }
}

/// Sends a request and waits for its result. Dropping the future cancels the request.
async fn request(peer: &Peer<RoleClient>, method: &str, params: Value) -> Result<Value, String> {
    let request: ClientRequest = serde_json::from_value(json!({ "method": method, "params": params }))
        .map_err(|error| error.to_string())?;
    let sent = peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await;
    let handle = sent.map_err(|error| explain(&error))?;
    let mut pending = Pending(None);
    let handle = pending.0.insert(handle);
    let answer = (&mut handle.rx).await;
    pending.0.take();
    match answer.unwrap_or(Err(ServiceError::TransportClosed)) {
        Ok(result) => Ok(json!(result)),
        // Over HTTP, each answer has a stream of its own.
        Err(ServiceError::TransportClosed) if !peer.is_transport_closed() => {
            Err("its answer broke off, or was not valid JSON".to_owned())
        }
        Err(error) => Err(explain(&error)),
    }
}
