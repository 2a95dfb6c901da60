//! Requests to one model's server, for any protocol.

mod events;

use std::error::Error;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{TryStreamExt, stream};
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, NoProxy, Proxy, RequestBuilder, Response, StatusCode, Url};
use serde_json::Value;
use tokio::time::timeout;

pub use events::{Events, events};

use super::ProviderError;
use super::credentials::{Credentials, Secrets};
use super::errors::Complaint;
use crate::config::{KeySource, Model, Protocol, Secret, is_loopback};

const USER_AGENT: &str = concat!("emend/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIME: Duration = Duration::from_secs(15);
const MAX_REDIRECTS: usize = 5;
/// For whatever is not a stream.
const MAX_BODY_BYTES: usize = 1 << 20;

pub struct Endpoint {
    pub model: Arc<Model>,
    client: Client,
    credentials: Credentials,
}

impl Endpoint {
    /// Blocks, because it may load TLS roots.
    pub fn new(model: &Model) -> Result<Self, ProviderError> {
        let model = Arc::new(model.clone());
        Ok(Self {
            client: client_for(&model.base_url, model.proxy.as_ref())?,
            credentials: Credentials::new(&model),
            model,
        })
    }

    pub fn secrets(&self) -> Secrets {
        self.credentials.secrets.clone()
    }

    /// A key from a command or a login may have expired, so a refused one is fetched again, once.
    pub async fn post(&self, url: &Url, body: Bytes) -> Result<Events, ProviderError> {
        let mut refused = None;
        loop {
            let key = self.credentials.key(refused.as_ref()).await?;
            let request = self.client.post(url.clone()).header(CONTENT_TYPE, "application/json");
            let request = request.header(ACCEPT, "text/event-stream").body(body.clone());
            let response = self.send(request, key.as_ref()).await?;
            let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
            let is_document = ["application/json", "text/html"]
                .iter()
                .any(|&document| kind.is_some_and(|kind| kind.starts_with(document)));
            if response.status().is_success() && !is_document {
                return Ok(events(response.bytes_stream().map_err(|error| root_cause(&error)), &self.model));
            }
            let (status, headers) = (response.status(), response.headers().clone());
            let text = timeout(CONNECT_TIME, body_of(response)).await.unwrap_or_default();
            let complaint = Complaint::from_response(status.as_u16(), headers, &text);
            if complaint.is_about_a_call() {
                return Ok(events(
                    stream::iter([Ok(format!("data: {}", complaint.body()).into())]),
                    &self.model,
                ));
            }
            let error = self.refusal(status, &complaint, &text);
            let is_renewable = matches!(self.model.key, KeySource::Command(_) | KeySource::Login(_));
            if !(matches!(error, ProviderError::KeyRefused { .. }) && is_renewable && refused.is_none()) {
                return Err(error);
            }
            refused = key;
        }
    }

    /// `None` if anything at all goes wrong.
    pub async fn get(&self, url: Url) -> Option<Value> {
        let key = self.credentials.key(None).await.ok()?;
        let response = self.send(self.client.get(url).timeout(CONNECT_TIME), key.as_ref()).await.ok()?;
        serde_json::from_str(&body_of(response).await).ok()
    }

    async fn send(&self, request: RequestBuilder, key: Option<&Secret>) -> Result<Response, ProviderError> {
        let model = &self.model;
        let sent = timeout(model.timeout, request.headers(self.headers(key)?).send()).await;
        sent.map_err(|_| events::stalled(model, model.timeout))?.map_err(|error| {
            let cause = self.secrets().scrub_line(&root_cause(&error));
            if !error.is_connect() {
                return ProviderError::BrokenOff(cause);
            }

            let proxy = if model.proxy.is_some() { " and the proxy" } else { "" };
            let setting = format!("{}{proxy}", model.address_setting);
            ProviderError::Unreachable {
                address: model.base_url.origin().ascii_serialization(),
                cause,
                setting,
            }
        })
    }

    fn headers(&self, key: Option<&Secret>) -> Result<HeaderMap, ProviderError> {
        let model = &self.model;
        let is_token = match &model.key {
            KeySource::Given(variable, _) => variable.ends_with("AUTH_TOKEN"),
            source => matches!(source, KeySource::Login(_)),
        };
        let authorization = key.map(|key| match model.protocol {
            Protocol::Anthropic if !is_token => ("x-api-key", key.expose().to_owned()),
            Protocol::Gemini if !is_token => ("x-goog-api-key", key.expose().to_owned()),
            _ => (AUTHORIZATION.as_str(), format!("Bearer {}", key.expose())),
        });
        let all = (authorization.iter().map(|(name, value)| (*name, value.as_str())))
            .chain((model.protocol == Protocol::Anthropic).then_some(("anthropic-version", "2023-06-01")))
            .chain(model.dialect.headers.iter().copied())
            .chain(model.headers.iter().map(|(name, value)| (name.as_str(), value.expose())));
        let mut headers = HeaderMap::new();
        for (name, value) in all {
            let (Ok(valid_name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::from_str(value))
            else {
                return Err(ProviderError::Setup(format!(
                    "The header {name} holds a line break or a control character. Correct {}.headers.",
                    model.table
                )));
            };
            value.set_sensitive(true);
            headers.insert(valid_name, value);
        }
        Ok(headers)
    }

    fn refusal(&self, status: StatusCode, complaint: &Complaint, body: &str) -> ProviderError {
        let problem = if status.is_redirection() {
            "it redirects to another server, which must not get the key. Set the final address".to_owned()
        } else if status.is_success() && !Complaint::is_in(complaint.body()) {
            format!(
                "it sent no event stream; check the address. It sent: {}",
                self.secrets().scrub_line(body)
            )
        } else {
            return complaint.explain(&self.model, &self.secrets());
        };
        ProviderError::Refused { status: Some(status.as_u16()), detail: problem }
    }
}

/// Without `proxy`, the usual variables name one, but not for this machine. Blocks.
pub fn client_for(url: &Url, proxy: Option<&Secret>) -> Result<Client, ProviderError> {
    let failed =
        |error| ProviderError::Setup(format!("Cannot set up the connection: {}.", root_cause(&error)));
    let same_server = Policy::custom(|attempt| {
        let is_same = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
        if is_same && attempt.previous().len() <= MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
    });
    let mut builder =
        Client::builder().user_agent(USER_AGENT).connect_timeout(CONNECT_TIME).redirect(same_server);
    if let Some(proxy) = proxy {
        let complaint =
            |_| ProviderError::Setup("The proxy's address is not valid. Correct `proxy`.".to_owned());
        builder = builder.proxy(Proxy::all(proxy.expose()).map_err(complaint)?.no_proxy(NoProxy::from_env()));
    } else if is_loopback(url) {
        builder = builder.no_proxy();
        if url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build().map_err(failed)
}

/// Connects only to addresses that were checked, so a name cannot point elsewhere in between. Blocks.
pub fn pinned_client(url: &Url, addresses: &[SocketAddr], may_use_proxy: bool) -> reqwest::Result<Client> {
    let mut builder = Client::builder()
        .user_agent(USER_AGENT)
        .redirect(Policy::none())
        .resolve_to_addrs(url.host_str().unwrap_or_default(), addresses);
    if !may_use_proxy {
        builder = builder.no_proxy();
        if url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build()
}

/// As much as arrives, within a limit.
pub async fn body_of(mut response: Response) -> String {
    let mut body = Vec::new();
    while let (true, Ok(Some(chunk))) = (body.len() < MAX_BODY_BYTES, response.chunk().await) {
        body.extend_from_slice(&chunk);
    }
    String::from_utf8_lossy(&body).into_owned()
}

/// The innermost error, which says what happened and does not quote the URL.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&outer| outer.source()).last().unwrap_or(error).to_string()
}
