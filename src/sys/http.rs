//! HTTP clients with emend's rules on proxies and redirects.

use std::error::Error;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, NoProxy, Proxy, Response, Url};

use super::Secret;

const USER_AGENT: &str = concat!("emend/", env!("CARGO_PKG_VERSION"));

pub const CONNECT_TIME: Duration = Duration::from_secs(15);

const MAX_REDIRECTS: usize = 5;

/// Reading a body that is not a stream stops once it has this many bytes.
const MAX_BODY_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("The proxy's address is not valid. Correct `proxy`.")]
    Proxy,
    #[error("Cannot set up the connection: {0}.")]
    Build(String),
}

/// Returns a client for `url`. Without `proxy`, the usual environment variables name the proxy, but they do
/// not apply to addresses on this machine. This function blocks.
pub fn client_for(url: &Url, proxy: Option<&Secret>) -> Result<Client, ClientError> {
    let same_server = Policy::custom(|attempt| {
        let is_same = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
        if is_same && attempt.previous().len() <= MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
    });
    let mut builder =
        Client::builder().user_agent(USER_AGENT).connect_timeout(CONNECT_TIME).redirect(same_server);
    if let Some(proxy) = proxy {
        let proxy = Proxy::all(proxy.expose()).map_err(|_| ClientError::Proxy)?;
        builder = builder.proxy(proxy.no_proxy(NoProxy::from_env()));
    } else if is_loopback(url) {
        builder = builder.no_proxy();
        if url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
    }
    builder.build().map_err(|error| ClientError::Build(root_cause(&error)))
}

/// Returns a client that connects only to addresses that were checked, so that the name cannot point
/// elsewhere between the check and the request. This function blocks.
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

/// Returns as much of the body as arrives, and stops reading at `MAX_BODY_BYTES`.
pub async fn body_of(mut response: Response) -> String {
    let mut body = Vec::new();
    while body.len() < MAX_BODY_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    String::from_utf8_lossy(&body).into_owned()
}

/// Returns the innermost error, which says what happened and does not quote the URL.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&outer| outer.source()).last().unwrap_or(error).to_string()
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
