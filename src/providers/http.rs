//! Posting a request and reading server-sent events, for any protocol.

use std::error::Error;
use std::net::IpAddr;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{Stream, StreamExt, TryStreamExt};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Client, Response, StatusCode, Url};
use serde_json::Value;
use sse_stream::SseByteStream;

use super::ProviderError;
use crate::config::ModelSettings;
use crate::protocol::text::one_line;

const CONNECT_TIME: Duration = Duration::from_secs(15);
/// A local model can be silent for minutes while it reads a long prompt.
const SILENCE: Duration = Duration::from_secs(600);
const MAX_STREAM_BYTES: usize = 128 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;

/// The `data` of each event.
pub type Events = BoxStream<'static, Result<String, ProviderError>>;

pub struct Endpoint {
    client: Client,
    url: Url,
    key: Key,
}

/// Has no `Debug`, so that it cannot be logged.
#[derive(Clone)]
pub struct Key {
    variable: String,
    value: Option<String>,
}

impl Key {
    /// A server's words as one line. Servers quote the key when they refuse it.
    pub fn scrub(&self, text: &str) -> String {
        // Local servers are given keys such as "x" or "ollama", which are words and no secret.
        let secret = self.value.as_ref().filter(|key| key.len() >= 8);
        one_line(&secret.map_or_else(|| text.to_owned(), |key| text.replace(key, "[key]")), 300)
    }
}

impl Endpoint {
    pub fn new(settings: &ModelSettings, path: &str) -> Result<Self, ProviderError> {
        let base = settings.base_url.as_deref().ok_or(ProviderError::NoAddress)?;
        let key = Key { variable: settings.key_variable.clone(), value: settings.key() };
        if key.value.is_none() && base == ModelSettings::DEFAULT_URL {
            return Err(ProviderError::NoKey { variable: key.variable });
        }
        if key.value.as_ref().is_some_and(|value| !value.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(ProviderError::Setup(format!(
                "{} holds characters that no key has. Copy the key again.",
                key.variable
            )));
        }
        let mut url = Url::parse(base).map_err(|_| ProviderError::NoAddress)?;
        url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));

        let mut builder = Client::builder()
            .user_agent(concat!("emend/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIME)
            .read_timeout(SILENCE);
        if is_loopback(&url) {
            builder = builder.no_proxy();
            if url.scheme() == "http" {
                builder = builder.tls_certs_only([]);
            }
        }
        let client = builder.build().map_err(|error| ProviderError::Setup(root_cause(&error)))?;
        Ok(Self { client, url, key })
    }

    pub fn key(&self) -> Key {
        self.key.clone()
    }

    pub async fn post(&self, body: Vec<u8>) -> Result<Events, ProviderError> {
        let mut request = self
            .client
            .post(self.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "text/event-stream");
        if let Some(key) = &self.key.value {
            request = request.bearer_auth(key);
        }
        let unreachable = |error: reqwest::Error| ProviderError::Unreachable {
            address: self.url.origin().ascii_serialization(),
            cause: root_cause(&error),
        };
        let response = request.body(body).send().await.map_err(unreachable)?;
        let kind =
            response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
        if !response.status().is_success()
            || kind.starts_with("application/json")
            || kind.starts_with("text/html")
        {
            return Err(self.refusal(response).await);
        }
        Ok(events(response.bytes_stream().map_err(|error| root_cause(&error))))
    }

    async fn refusal(&self, mut response: Response) -> ProviderError {
        let mut body = Vec::new();
        while let (true, Ok(Some(chunk))) = (body.len() < MAX_ERROR_BYTES, response.chunk().await) {
            body.extend_from_slice(&chunk);
        }
        let stated = serde_json::from_slice(&body).ok().as_ref().and_then(error_message);
        let detail = self.key.scrub(&stated.unwrap_or_else(|| String::from_utf8_lossy(&body).into_owned()));
        let variable = self.key.variable.clone();
        match response.status() {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN if self.key.value.is_none() => {
                ProviderError::NoKey { variable }
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                ProviderError::KeyRefused { variable, detail }
            }
            StatusCode::NOT_FOUND => ProviderError::NotFound {
                address: format!("{}{}", self.url.origin().ascii_serialization(), self.url.path()),
                detail,
            },
            status if status.is_success() => ProviderError::InStream(format!(
                "it sent no event stream; check the address. It sent: {detail}"
            )),
            status => ProviderError::Status { status: status.as_u16(), detail },
        }
    }
}

/// The message in any of the shapes that servers give their errors.
pub fn error_message(body: &Value) -> Option<String> {
    ["/error/message", "/error", "/message", "/detail"]
        .iter()
        .find_map(|place| body.pointer(place)?.as_str())
        .map(str::to_owned)
}

pub fn events(body: impl Stream<Item = Result<Bytes, String>> + Send + 'static) -> Events {
    let mut total = 0;
    let bounded = body.map(move |chunk| {
        total += chunk.as_ref().map_or(0, Bytes::len);
        if total > MAX_STREAM_BYTES {
            Err(format!("it passed the limit of {} MiB", MAX_STREAM_BYTES >> 20))
        } else {
            chunk
        }
    });
    // The parser drops a last event that has no blank line after it.
    let closed =
        bounded.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))])).map_err(std::io::Error::other);
    SseByteStream::new(closed)
        .map_err(|error| ProviderError::BrokenOff(root_cause(&error)))
        .try_filter_map(async |event| Ok(event.data))
        .boxed()
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// The innermost error, which says what happened and does not quote the URL.
fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&outer| outer.source()).last().unwrap_or(error).to_string()
}
