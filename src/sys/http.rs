//! HTTP clients with emend's rules on proxies and redirects.

use std::error::Error;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Client, NoProxy, Proxy, Response, Url};

use super::Secret;

const USER_AGENT: &str = concat!("emend/", env!("CARGO_PKG_VERSION"));

pub const CONNECT_TIME: Duration = Duration::from_secs(15);

/// The first entry whose words are in an error gives the advice for it.
const CERTIFICATE_ADVICE: &[(&str, &str)] = &[
    (
        "CaUsedAsEndEntity",
        "the server's own certificate must have CA:FALSE, and then SSL_CERT_FILE can name it",
    ),
    ("No CA certificates", "check that SSL_CERT_FILE, if it is set, names a PEM file that exists"),
    ("certificate", "to trust another authority, set SSL_CERT_FILE to a PEM file with it and the usual ones"),
];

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

pub enum Route<'a> {
    Direct,
    /// With no address, the usual environment variables name the proxy, if there is one.
    Proxied(Option<&'a Secret>),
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
pub fn pinned_client(url: &Url, addresses: &[SocketAddr], route: Route<'_>) -> reqwest::Result<Client> {
    let mut builder = Client::builder()
        .user_agent(USER_AGENT)
        .redirect(Policy::none())
        .resolve_to_addrs(url.host_str().unwrap_or_default(), addresses);
    match route {
        Route::Direct if url.scheme() == "http" => builder = builder.no_proxy().tls_certs_only([]),
        Route::Direct => builder = builder.no_proxy(),
        Route::Proxied(Some(proxy)) => {
            builder = builder.proxy(Proxy::all(proxy.expose())?.no_proxy(NoProxy::from_env()));
        }
        Route::Proxied(None) => {}
    }
    builder.build()
}

/// Returns the proxy that the `proxy` setting gives for `url`. It is not for addresses on this machine.
pub fn proxy_for(url: &Url, setting: Option<&Secret>) -> Option<Secret> {
    setting.filter(|_| !is_loopback(url)).cloned()
}

/// Returns as much of the body as arrives, and stops reading at `MAX_BODY_BYTES`.
pub async fn body_of(response: Response) -> String {
    body_up_to(response, MAX_BODY_BYTES).await
}

pub async fn body_up_to(mut response: Response, max_bytes: usize) -> String {
    let mut body = Vec::new();
    while body.len() < max_bytes
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    String::from_utf8_lossy(&body).into_owned()
}

/// Returns the innermost error, which says what happened and does not quote the URL.
pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let cause =
        std::iter::successors(Some(error), |&outer| outer.source()).last().unwrap_or(error).to_string();
    match CERTIFICATE_ADVICE.iter().find(|(words, _)| cause.contains(words)) {
        Some((_, advice)) => format!("{cause} ({advice})"),
        None => cause,
    }
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_certificate_error_names_the_variable_that_mends_it() {
        let cause = |text: &str| root_cause(&std::io::Error::other(text));
        assert!(cause("invalid peer certificate: UnknownIssuer").contains("SSL_CERT_FILE"));
        assert_eq!(cause("Connection refused"), "Connection refused");
    }
}
