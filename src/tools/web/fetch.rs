//! The `web_fetch` tool returns a page as Markdown. The gate judges the first request and each redirect, with
//! the addresses that it will use.

use std::net::SocketAddr;

use async_trait::async_trait;
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use reqwest::{Response, Url};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{failure, in_time, markdown, text_of};
use crate::api::tool_names::WEB_FETCH;
use crate::api::{Action, Effect, ToolSpec};
use crate::config::{is_private, web_address};
use crate::permissions::Decision;
use crate::sys::blocking;
use crate::sys::http::{Route, pinned_client};
use crate::tools::{Invocation, Tool, ToolContext, ToolError, ToolOutput, parse, schema_of};

const MAX_REDIRECTS: usize = 10;
const MAX_URL_BYTES: usize = 2_000;

pub struct WebFetch;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// With http:// or https://.
    url: String,
    /// html for the source.
    format: Option<String>,
}

struct Fetch {
    url: Url,
    wants_html: bool,
}

#[async_trait]
impl Tool for WebFetch {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: WEB_FETCH,
            description: "Fetch a web page or other text from a URL. HTML comes as Markdown.",
            parameters: schema_of::<Arguments>(),
        }
    }

    fn is_deferred(&self) -> bool {
        true
    }

    async fn prepare(&self, arguments: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { url, format } = parse(arguments)?;
        Ok(Box::new(Fetch { url: checked(&url)?, wants_html: format.as_deref() == Some("html") }))
    }
}

fn checked(text: &str) -> Result<Url, ToolError> {
    // A name before `@` can make an approval look like another host's.
    let is_plain =
        |url: &Url| url.username().is_empty() && url.password().is_none() && text.len() <= MAX_URL_BYTES;
    web_address(text).filter(is_plain).ok_or_else(|| {
        ToolError(format!(
            "The URL must start with http:// or https://, hold no login, and fit in {MAX_URL_BYTES} bytes."
        ))
    })
}

fn action_for(url: &Url, addresses: &[SocketAddr]) -> Action {
    let effect =
        Effect::Fetch { url: url.to_string(), addresses: addresses.iter().map(SocketAddr::ip).collect() };
    Action::new(format!("Fetch {url}"), effect)
}

#[async_trait]
impl Invocation for Fetch {
    fn action(&self) -> Action {
        action_for(&self.url, &[])
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        in_time(async {
            let mut url = self.url.clone();
            for _ in 0..=MAX_REDIRECTS {
                let response = self.get(&url, context).await?;
                let target = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
                match target.and_then(|target| url.join(str::from_utf8(target.as_bytes()).ok()?).ok()) {
                    Some(target) => url = checked(target.as_str())?,
                    None => return self.read(response).await,
                }
            }
            Err(ToolError(format!("It redirects more than {MAX_REDIRECTS} times.")))
        })
        .await
    }
}

impl Fetch {
    async fn get(&self, url: &Url, context: &ToolContext) -> Result<Response, ToolError> {
        // An approval for HTTPS does not cover a redirect to plain HTTP.
        let is_as_secure = url.scheme() == self.url.scheme() || url.scheme() == "https";
        let is_approved = url.host() == self.url.host() && url.port() == self.url.port() && is_as_secure;
        let gate = context.gate.clone();
        let target = url.clone();
        let proxy = context.proxy.clone();
        let client = blocking::run(move || {
            let judge = |addresses: &[SocketAddr]| {
                let action = action_for(&target, addresses);
                match gate.decide(WEB_FETCH, &Value::Null, &action) {
                    Decision::Deny(reason) => Err(ToolError(format!("Denied for {target}: {reason}."))),
                    Decision::Allow => Ok(()),
                    _ if is_approved => Ok(()),
                    _ => Err(ToolError(format!(
                        "It redirects to {target}\nThat is another host. Fetch it to ask the user."
                    ))),
                }
            };
            // Even looking a name up tells its owner something.
            judge(&[])?;
            let addresses = match target.socket_addrs(|| None) {
                Ok(addresses) => addresses,
                // Behind a proxy, outside names often cannot be looked up.
                Err(_) if proxy.is_some() => Vec::new(),
                Err(error) => return Err(ToolError(format!("The host cannot be found: {error}."))),
            };
            judge(&addresses)?;
            let is_local =
                addresses.iter().any(|address| address.ip().is_loopback() || is_private(address.ip()));
            let route = if is_local { Route::Direct } else { Route::Proxied(proxy.as_ref()) };
            pinned_client(&target, &addresses, route).map_err(failure)
        });
        let request =
            client.await?.get(url.clone()).header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.5");
        request.send().await.map_err(failure)
    }

    async fn read(&self, response: Response) -> Result<ToolOutput, ToolError> {
        let url = response.url().clone();
        let status = response.status();
        let kind = response
            .headers()
            .get(CONTENT_TYPE)
            .and_then(|kind| kind.to_str().ok())
            .unwrap_or("text/plain")
            .to_lowercase();
        if !status.is_success() {
            return Err(ToolError(format!("The server answered {status}.")));
        }
        if !["text/", "json", "xml", "javascript", "yaml", "toml"].iter().any(|part| kind.contains(part)) {
            return Err(ToolError(format!("It is {kind}, and only text can be fetched.")));
        }
        let mut text = text_of(response).await?;
        if kind.contains("html") && !self.wants_html {
            text = blocking::run(move || markdown::from_html(&text)).await.map_err(ToolError)?;
        }
        Ok(format!("From {url}:\n\n{text}").into())
    }
}
