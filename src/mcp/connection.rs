//! A connection that speaks MCP to one server, through rmcp.

use std::collections::HashMap;
use std::fmt::Display;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::model::{ClientCapabilities, ClientConfig, ClientRequest, Implementation};
use rmcp::service::{NotificationContext, PeerRequestOptions, RequestHandle, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError, ServiceExt};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, Command};
use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::ServerEnvironment;
use super::link::Link;
use super::offer::Offer;
use crate::api::text::one_line;
use crate::config::{ToolServer, Transport, web_address};
use crate::sys::blocking;
use crate::sys::http::client_for;
use crate::sys::process::{self, Session};

const PROMPTS_TIME: Duration = Duration::from_secs(5);
const STDERR_BYTES: usize = 2_000;
/// A server gets this long to exit by itself once its input has closed.
const GRACE_SECONDS: u32 = 1;

pub struct Connection {
    peer: Peer<RoleClient>,
    ended: BoxFuture<'static, ()>,
    has_changed: Arc<Notify>,
    program: Option<Program>,
}

struct Program {
    _session: Session,
    /// The end of what the server has written to stderr, which is where it says why it stopped.
    stderr_tail: Arc<Mutex<Vec<u8>>>,
    listener: JoinSet<()>,
}

struct Handler(Arc<Notify>);

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(
            ClientCapabilities::default(),
            Implementation::new("emend", env!("CARGO_PKG_VERSION")),
        )
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.0.notify_one();
    }
}

impl Connection {
    /// Starts the server or connects to it. An error is a phrase that is meant to follow the server's name.
    pub async fn open(settings: &ToolServer, server_environment: &ServerEnvironment) -> Result<Self, String> {
        let has_changed = Arc::<Notify>::default();
        let (service, program) = match &settings.transport {
            Transport::Stdio { program, arguments, variables, folder } => {
                let mut command = Command::new(program);
                command.args(arguments.iter().map(|argument| argument.expose()));
                command.current_dir(server_environment.project.join(folder.as_deref().unwrap_or_default()));
                command.envs(
                    server_environment
                        .more_variables
                        .iter()
                        .chain(variables)
                        .map(|(name, value)| (name, value.expose())),
                );
                start(command, Handler(has_changed.clone()), server_environment).await?
            }
            Transport::Http { url, headers } => {
                let address = web_address(url.expose()).ok_or("has no valid address")?;
                let client = blocking::run(move || client_for(&address, None))
                    .await
                    .map_err(|error| error.to_string())?;
                let parsed = headers
                    .iter()
                    .map(|(name, value)| Some((name.parse().ok()?, value.expose().parse().ok()?)));
                let headers: HashMap<_, _> =
                    parsed.collect::<Option<_>>().ok_or("has a header that is not valid")?;
                let config =
                    StreamableHttpClientTransportConfig::with_uri(url.expose()).custom_headers(headers);
                let served = Handler(has_changed.clone())
                    .serve(StreamableHttpClientTransport::with_client(client, config));
                let refusal = |error| format!("could not be reached: {}", without_internals(&error));
                (served.await.map_err(refusal)?, None)
            }
            Transport::Hosted => {
                let (ours, theirs) = tokio::io::duplex(64 << 10);
                let handed = server_environment.host.send((settings.name.clone(), theirs)).await;
                handed.map_err(|_| "has the type `sdk`, but no SDK has started emend")?;
                let served = Handler(has_changed.clone()).serve(tokio::io::split(ours)).await;
                (served.map_err(|error| format!("did not start: {}", without_internals(&error)))?, None)
            }
            Transport::Commands { .. } => return Err("is no MCP server".to_owned()),
        };
        Ok(Self {
            peer: service.peer().clone(),
            ended: service.waiting().map(drop).boxed(),
            has_changed,
            program,
        })
    }

    pub async fn list(&mut self, settings: &Arc<ToolServer>) -> Result<Offer, String> {
        let peer = &self.peer;
        let info = self.peer.peer_info();
        let has = |part: &str| info.as_ref().is_some_and(|info| !json!(info.capabilities)[part].is_null());
        let link = Link::Peer(peer.clone());
        let list = async |kind: &str| {
            if has(kind) { link.list(settings, &format!("{kind}/list"), kind).await } else { Ok(Vec::new()) }
        };
        let (tools, prompts) =
            tokio::join!(list("tools"), tokio::time::timeout(PROMPTS_TIME, list("prompts")));
        let tools = tools.map_err(|cause| format!("did not list its tools: {cause}"))?;
        // The tools are useful even if the prompts could not be listed.
        let prompts = prompts.ok().and_then(Result::ok).unwrap_or_default();
        let mut offer = Offer::new(settings, link, &tools, &prompts);
        offer.instructions = info.as_ref().and_then(|info| info.instructions.clone());
        offer.has_resources = has("resources");
        Ok(offer)
    }

    /// Waits until the server's tools or prompts change. An error says that the server has stopped.
    pub async fn changed(&mut self) -> Result<(), String> {
        tokio::select! {
            () = self.has_changed.notified() => Ok(()),
            () = &mut self.ended => Err(match &mut self.program {
                Some(program) => program.explain("has stopped").await,
                None => "has closed the connection".to_owned(),
            }),
        }
    }
}

async fn start(
    mut command: Command,
    handler: Handler,
    server_environment: &ServerEnvironment,
) -> Result<(RunningService<RoleClient, Handler>, Option<Program>), String> {
    let name = command.as_std().get_program().display().to_string();
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut session =
        process::start_session(command, &server_environment.secret_variables, GRACE_SECONDS, &[])
            .map_err(|error| format!("could not start `{name}`: {error}. Check its `command` and `cwd`"))?;
    let child = &mut session.child;
    let (Some(input), Some(output), Some(errors)) =
        (child.stdin().take(), child.stdout().take(), child.stderr().take())
    else {
        return Err("has no pipes".to_owned());
    };
    let mut program = Program { _session: session, stderr_tail: Arc::default(), listener: JoinSet::new() };
    program.listener.spawn(keep_tail(errors, program.stderr_tail.clone()));
    match handler.serve((output, input)).await {
        Ok(service) => Ok((service, Some(program))),
        Err(_) => Err(program.explain("did not start").await),
    }
}

async fn keep_tail(mut errors: ChildStderr, tail: Arc<Mutex<Vec<u8>>>) {
    let mut chunk = [0; 1_024];
    while let Ok(length @ 1..) = errors.read(&mut chunk).await {
        let mut tail = tail.lock();
        tail.extend(&chunk[..length]);
        let excess = tail.len().saturating_sub(STDERR_BYTES);
        tail.drain(..excess);
    }
}

impl Program {
    async fn explain(&mut self, what: &str) -> String {
        let _ = tokio::time::timeout(Duration::from_millis(200), self.listener.join_next()).await;
        let words = String::from_utf8_lossy(&self.stderr_tail.lock()).into_owned();
        // A stack trace may follow the error, so the last line is only the fallback.
        let error_line = words.lines().rfind(|line| line.contains("rror")).or(words.trim().lines().last());
        error_line.map_or_else(|| what.to_owned(), |line| format!("{what}: {}", one_line(line, STDERR_BYTES)))
    }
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
pub async fn request(peer: &Peer<RoleClient>, method: &str, params: Value) -> Result<Value, String> {
    let request: ClientRequest = serde_json::from_value(json!({ "method": method, "params": params }))
        .map_err(|error| error.to_string())?;
    let sent = peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await;
    let handle = sent.map_err(|error| explain(&error))?;
    let mut pending = Pending(None);
    let handle = pending.0.insert(handle);
    let answer = (&mut handle.rx).await;
    pending.0.take();
    answer
        .unwrap_or(Err(ServiceError::TransportClosed))
        .map(|result| json!(result))
        .map_err(|error| explain(&error))
}

fn explain(error: &ServiceError) -> String {
    match error {
        ServiceError::McpError(error) => error.message.to_string(),
        ServiceError::TransportClosed => "it has stopped".to_owned(),
        ServiceError::TransportSend(_) => without_internals(error),
        ServiceError::ResponseTooLarge { max_line_length } => {
            format!("its answer is over {} MiB", max_line_length >> 20)
        }
        error => error.to_string(),
    }
}

/// Returns only the cause of the error. rmcp names its own types before the cause, and reqwest puts the
/// address, which may hold a key, after it.
fn without_internals(error: &dyn Display) -> String {
    let text = error.to_string();
    let cause =
        text.rsplit("] error: ").next().unwrap_or_default().split(" for url").next().unwrap_or_default();
    let wants_login = ["401", "403", "Auth required"].iter().any(|sign| cause.contains(sign));
    one_line(cause, 200) + if wants_login { ". Give it a token in `headers`" } else { "" }
}
