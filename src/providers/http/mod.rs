//! Requests to one model's server, for any protocol.

mod events;

use std::sync::Arc;

use bytes::Bytes;
use futures::{TryStreamExt, stream};
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, RequestBuilder, Response, StatusCode, Url};
use serde_json::Value;
use tokio::time::timeout;

use super::credentials::Credentials;
use super::errors::ProviderError;
use super::errors::ServerError;
use crate::config::{KeySource, Model, Protocol};
use crate::sys::http::{CONNECT_TIME, body_of, body_up_to, client_for, root_cause};
use crate::sys::json;
use crate::sys::{Secret, Secrets, blocking};
pub use events::{Events, events};

/// A router's list of several hundred models takes over a megabyte.
const MAX_DOCUMENT_BYTES: usize = 4 << 20;

pub struct Endpoint {
    pub model: Arc<Model>,
    client: Client,
    credentials: Credentials,
}

impl Endpoint {
    /// Creates the endpoint. This function blocks, because it may load TLS roots.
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

    pub async fn post(&self, url: &Url, body: Bytes) -> Result<Events, ProviderError> {
        self.with_key(|key| self.post_once(url, body.clone(), key)).await
    }

    /// Posts a request whose answer is one JSON document. Any other is read as a string.
    pub async fn post_for_document(&self, url: &Url, body: Bytes) -> Result<Value, ProviderError> {
        let request =
            || self.client.post(url.clone()).header(CONTENT_TYPE, "application/json").body(body.clone());
        let text = self.with_key(|key| self.fetch_text(request(), key)).await?;
        Ok(json::parse(&text).unwrap_or(Value::String(text)))
    }

    /// Fetches a JSON document. Any other is read as `null`.
    pub async fn get(&self, url: Url) -> Result<Value, ProviderError> {
        let text = self.fetch_text(self.client.get(url), self.credentials.key(None).await?).await?;
        Ok(blocking::run(move || json::parse(&text).unwrap_or_default()).await)
    }

    /// A key from a command or a login may have expired, so a refused one is fetched again, once.
    async fn with_key<T, F>(&self, attempt: impl Fn(Option<Secret>) -> F) -> Result<T, ProviderError>
    where
        F: Future<Output = Result<T, ProviderError>>,
    {
        let key = self.credentials.key(None).await?;
        let can_renew = matches!(self.model.key, KeySource::Command(_) | KeySource::Login(_));
        match attempt(key.clone()).await {
            Err(ProviderError::KeyRefused { .. }) if can_renew => {
                attempt(self.credentials.key(key.as_ref()).await?).await
            }
            answer => answer,
        }
    }

    async fn post_once(&self, url: &Url, body: Bytes, key: Option<Secret>) -> Result<Events, ProviderError> {
        let request = self.client.post(url.clone()).header(CONTENT_TYPE, "application/json");
        let response =
            self.send(request.header(ACCEPT, "text/event-stream").body(body), key.as_ref()).await?;
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        let is_document = ["application/json", "text/html"]
            .iter()
            .any(|&document| kind.is_some_and(|kind| kind.starts_with(document)));
        if response.status().is_success() && !is_document {
            return Ok(events(response.bytes_stream().map_err(|error| root_cause(&error)), &self.model));
        }
        let (status, headers) = (response.status(), response.headers().clone());
        let text = timeout(CONNECT_TIME, body_of(response)).await.unwrap_or_default();
        let server_error = ServerError::from_response(status.as_u16(), headers, &text);
        if server_error.is_about_a_call() {
            let event = format!("data: {}", server_error.body());
            return Ok(events(stream::iter([Ok(event.into())]), &self.model));
        }
        Err(self.refusal(status, &server_error, &text))
    }

    async fn fetch_text(
        &self,
        request: RequestBuilder,
        key: Option<Secret>,
    ) -> Result<String, ProviderError> {
        let response = self.send(request, key.as_ref()).await?;
        let (status, headers) = (response.status(), response.headers().clone());
        let text = body_up_to(response, MAX_DOCUMENT_BYTES).await;
        if !status.is_success() {
            return Err(self.refusal(
                status,
                &ServerError::from_response(status.as_u16(), headers, &text),
                &text,
            ));
        }
        if text.len() >= MAX_DOCUMENT_BYTES || json::check_size(text.as_bytes()).is_err() {
            let detail = "its answer is over the limit of 4 MiB, or of a million values".to_owned();
            return Err(ProviderError::Refused { status: None, detail });
        }
        Ok(text)
    }

    async fn send(&self, request: RequestBuilder, key: Option<&Secret>) -> Result<Response, ProviderError> {
        let model = &self.model;
        let sent = timeout(model.timeout, request.headers(self.headers(key)?).send()).await;
        sent.map_err(|_| events::stalled(model, model.timeout))?.map_err(|error| {
            let cause = self.secrets().scrub_line(&root_cause(&error));
            if !error.is_connect() {
                return ProviderError::BrokenOff(cause);
            }

            // Another try would meet the same certificate.
            if cause.contains("certificate") {
                return ProviderError::Setup(format!("Cannot trust {}: {cause}.", model.address()));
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
        let authorization = key.map(|key| match model.key_header {
            Some(name) => (name, key.expose().to_owned()),
            None => (AUTHORIZATION.as_str(), format!("Bearer {}", key.expose())),
        });
        let mut all: Vec<(&str, &str)> = Vec::new();
        if let Some((name, value)) = &authorization {
            all.push((*name, value.as_str()));
        }
        if model.protocol == Protocol::Anthropic {
            all.push(("anthropic-version", "2023-06-01"));
        }
        for &(name, value) in model.dialect.headers {
            all.push((name, value));
        }
        for (name, value) in &model.headers {
            all.push((name.as_str(), value.expose()));
        }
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

    fn refusal(&self, status: StatusCode, server_error: &ServerError, body: &str) -> ProviderError {
        let problem = if status.is_redirection() {
            "it redirects to another server, which must not get the key. Set the final address".to_owned()
        } else if status.is_success() && !ServerError::is_in(server_error.body()) {
            format!(
                "it sent no event stream; check the address. It sent: {}",
                self.secrets().scrub_line(body)
            )
        } else {
            return server_error.explain(&self.model, &self.secrets());
        };
        ProviderError::Refused { status: Some(status.as_u16()), detail: problem }
    }
}
