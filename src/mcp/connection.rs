//! A connection that speaks MCP to one server, through rmcp.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use rmcp::model::{ProtocolVersion, SubscriptionFilter};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService, Subscription,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::{Peer, RoleClient, ServiceError, ServiceExt};
use serde_json::json;
use tokio::process::Command;
use tokio::time::timeout;

use super::handler::Handler;
use super::link::Link;
use super::offer::Offer;
use super::{ServerEnvironment, lines, login};
use crate::api::text::one_line;
use crate::config::{ToolServer, Transport, web_address};
use crate::sys::Shared;
use crate::sys::http::{client_for, proxy_for, root_cause};
use crate::sys::program::Program;
use crate::sys::{Secret, blocking};

/// A server gets this long for what its tools do not need.
const EXTRAS_TIME: Duration = Duration::from_secs(5);

type Service = RunningService<RoleClient, Handler>;

pub struct Connection {
    peer: Peer<RoleClient>,
    handler: Handler,
    ended: BoxFuture<'static, ()>,
    /// Since the revision of July 2026, a server tells of changes only to a client that has subscribed.
    subscription: Option<Subscription>,
    program: Option<Program>,
}

struct Failure {
    /// A phrase that is meant to follow the server's name.
    words: String,
    /// Whether the server has answered, and may only have refused this kind of handshake.
    is_refusal: bool,
}

impl From<String> for Failure {
    fn from(words: String) -> Self {
        Self { words, is_refusal: false }
    }
}

impl Connection {
    /// Starts the server or connects to it. An error is a phrase that is meant to follow the server's name.
    ///
    /// The older handshake is tried first. A newer server refuses that at once, whereas an older one may meet the
    /// newer handshake with silence, or exit.
    pub async fn open(settings: &ToolServer, server_environment: &ServerEnvironment) -> Result<Self, String> {
        let refusal = match Self::open_by(ClientLifecycleMode::Initialize, settings, server_environment).await
        {
            Ok(connection) => return Ok(connection),
            Err(failure) if failure.is_refusal => failure.words,
            Err(failure) => return Err(failure.words),
        };
        let newer = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
        let second_try = timeout(2 * EXTRAS_TIME, Self::open_by(newer, settings, server_environment)).await;
        match second_try {
            Ok(Ok(connection)) => Ok(connection),
            Ok(Err(failure)) if failure.words != refusal => {
                Err(format!("{refusal}; with the newer handshake, it {}", failure.words))
            }
            _ => Err(refusal),
        }
    }

    async fn open_by(
        handshake: ClientLifecycleMode,
        settings: &ToolServer,
        server_environment: &ServerEnvironment,
    ) -> Result<Self, Failure> {
        let handler = Handler::new(settings, server_environment).await;
        let (service, program) = match &settings.transport {
            Transport::Stdio { program, arguments, variables, folder } => {
                let mut command = Command::new(program);
                command.args(arguments.iter().map(|argument| argument.expose()));
                command.current_dir(server_environment.project.join(folder.as_deref().unwrap_or_default()));
                let variables = server_environment.more_variables.iter().chain(variables);
                command.envs(variables.map(|(name, value)| (name, value.expose())));
                let (service, program) =
                    start(command, handler.clone(), handshake, server_environment).await?;
                (service, Some(program))
            }
            Transport::Http { url, headers, .. } => {
                (connect(url, headers, handler.clone(), handshake, server_environment).await?, None)
            }
            Transport::Hosted => {
                let (ours, theirs) = tokio::io::duplex(64 << 10);
                let handed = server_environment.host.send((settings.name.clone(), theirs)).await;
                handed.map_err(|_| "has the type `sdk`, but no SDK has started emend".to_owned())?;
                let served = handler.clone().serve(tokio::io::split(ours)).await;
                (served.map_err(|error| format!("did not start: {}", without_internals(&error)))?, None)
            }
            Transport::Commands { .. } => return Err("is no MCP server".to_owned().into()),
        };
        let peer = service.peer().clone();
        let ended = service.waiting().map(drop).boxed();
        Ok(Self { subscription: subscribe(&peer).await, peer, handler, ended, program })
    }

    pub async fn list(&mut self, settings: &Arc<ToolServer>) -> Result<Offer, String> {
        let info = self.peer.peer_info();
        let has = |part: &str| info.as_ref().is_some_and(|info| !json!(info.capabilities)[part].is_null());
        let link = Link::Peer(Shared::new(self.peer.clone()), self.handler.clone());
        let list = async |kind: &str| {
            if has(kind) { link.list(settings, &format!("{kind}/list"), kind).await } else { Ok(Vec::new()) }
        };
        let (tools, prompts) = tokio::join!(list("tools"), timeout(EXTRAS_TIME, list("prompts")));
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
        let subscription = &mut self.subscription;
        let notified = async { subscription.as_mut()?.next().await.ok()? };
        tokio::select! {
            () = self.handler.has_changed() => return Ok(()),
            Some(_) = notified => return Ok(()),
            () = &mut self.ended => {}
        }
        Err(match &mut self.program {
            Some(program) => with_cause("has stopped", program.last_words().await),
            None => "has closed the connection".to_owned(),
        })
    }
}

async fn start(
    command: Command,
    handler: Handler,
    handshake: ClientLifecycleMode,
    server_environment: &ServerEnvironment,
) -> Result<(Service, Program), Failure> {
    let (mut program, output, input) = Program::start(command, &server_environment.secret_variables)?;
    let (cause, is_refusal) = match handler
        .serve_with_lifecycle((lines::mended(output), input), handshake)
        .await
    {
        Ok(service) => return Ok((service, program)),
        Err(ClientInitializeError::JsonRpcError(error)) => (Some(one_line(&error.message, 200)), true),
        Err(ClientInitializeError::ConnectionClosed(_) | ClientInitializeError::TransportError { .. }) => {
            (program.last_words().await.or_else(|| Some("it exited and gave no reason".to_owned())), false)
        }
        Err(error) => (Some(without_internals(&error)), false),
    };
    Err(Failure { words: with_cause("did not start", cause), is_refusal })
}

async fn connect(
    url: &Secret,
    headers: &[(String, Secret)],
    handler: Handler,
    handshake: ClientLifecycleMode,
    server_environment: &ServerEnvironment,
) -> Result<Service, Failure> {
    let address = web_address(url.expose()).ok_or_else(|| "has no valid address".to_owned())?;
    let parsed = headers.iter().map(|(name, value)| Some((name.parse().ok()?, value.expose().parse().ok()?)));
    let headers: HashMap<HeaderName, HeaderValue> =
        parsed.collect::<Option<_>>().ok_or_else(|| "has a header that is not valid".to_owned())?;
    let has_own_token = headers.contains_key(&AUTHORIZATION);
    let config = StreamableHttpClientTransportConfig::with_uri(url.expose()).custom_headers(headers);
    let proxy = proxy_for(&address, server_environment.proxy.as_ref());
    let (target, route) = (address.clone(), proxy.clone());
    let client = blocking::run(move || client_for(&target, route.as_ref()))
        .await
        .map_err(|error| error.to_string())?;

    let log_in = format!("Run `emend login {}`, or give it a token in `headers`", handler.server_name());
    let stored = if has_own_token {
        Ok(None)
    } else {
        login::resume(&address, proxy, &server_environment.secrets).await
    };
    let served = match stored.map_err(|cause| format!("cannot use its login: {cause}. {log_in}"))? {
        Some(manager) => {
            let transport =
                StreamableHttpClientTransport::with_client(AuthClient::new(client, manager), config);
            handler.serve_with_lifecycle(transport, handshake).await
        }
        None => {
            handler
                .serve_with_lifecycle(StreamableHttpClientTransport::with_client(client, config), handshake)
                .await
        }
    };
    served.map_err(|error| {
        let mut cause = without_internals(&error);
        if error.is_authorization_required() || wants_login(&cause) {
            return format!("wants a login. {log_in}").into();
        }
        let mut is_refusal = true;
        if let ClientInitializeError::TransportError { error, .. } = &error
            && let Some(failure) = reqwest_error_in(&*error.error)
        {
            cause = root_cause(failure);
            is_refusal = false;
        }
        Failure { words: format!("could not be reached: {cause}"), is_refusal }
    })
}

/// rmcp's error does not give the HTTP client's as its source, so that has to be taken out of it.
fn reqwest_error_in<'a>(
    error: &'a (dyn std::error::Error + Send + Sync + 'static),
) -> Option<&'a reqwest::Error> {
    match error.downcast_ref::<StreamableHttpError<reqwest::Error>>()? {
        StreamableHttpError::Client(error) if error.status().is_none() => Some(error),
        _ => None,
    }
}

async fn subscribe(peer: &Peer<RoleClient>) -> Option<Subscription> {
    let info = peer.peer_info().filter(|info| !info.protocol_version.has_initialize())?;
    let capabilities = json!(info.capabilities);
    if ["tools", "prompts"].iter().all(|list| capabilities[list]["listChanged"] != true) {
        return None;
    }
    let changes = SubscriptionFilter::builder().tools_list_changed().prompts_list_changed().build();
    timeout(EXTRAS_TIME, peer.listen(changes)).await.ok()?.ok()
}

fn with_cause(what: &str, cause: Option<String>) -> String {
    cause.map_or_else(|| what.to_owned(), |cause| format!("{what}: {cause}"))
}

pub fn explain(error: &ServiceError) -> String {
    match error {
        ServiceError::McpError(error) => error.message.to_string(),
        ServiceError::TransportClosed => "it has stopped".to_owned(),
        ServiceError::TransportSend(_) => {
            let cause = without_internals(error);
            if wants_login(&cause) {
                format!("{cause}. Its login or token is no longer accepted")
            } else {
                cause
            }
        }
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
    one_line(cause, 200)
}

fn wants_login(cause: &str) -> bool {
    ["401", "403", "Auth required", "Auth error"].iter().any(|sign| cause.contains(sign))
}
