//! A hook that is an address to post the event to.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Url};
use serde_json::Value;

use super::Reply;
use crate::config::{is_private, variable, web_address};
use crate::sys::blocking;
use crate::sys::http::{Route, body_of, pinned_client, root_cause};

pub async fn post(
    url: &str,
    headers: &BTreeMap<String, String>,
    allowed_variables: &[String],
    input: &Value,
) -> Result<Reply, String> {
    let expand = |text: &str| {
        let value = |name: &str| {
            let is_allowed = allowed_variables.iter().any(|allowed| allowed == name);
            let value = if is_allowed { variable(name) } else { None };
            Some(value.unwrap_or_default())
        };
        shellexpand::env_with_context_no_errors(text, value).into_owned()
    };
    let url =
        web_address(&expand(url)).ok_or("has an address that does not start with http:// or https://")?;
    let target = url.clone();
    let client = blocking::run(move || checked_client(&target)).await?;
    let mut request = client.post(url).header(CONTENT_TYPE, "application/json");
    for (name, value) in headers {
        request = request.header(name, expand(value));
    }
    let response = request
        .body(input.to_string())
        .send()
        .await
        .map_err(|error| format!("failed: {}", root_cause(&error)))?;
    if !response.status().is_success() {
        return Err(format!("answered {}", response.status()));
    }
    Ok(serde_json::from_str(&body_of(response).await)
        .ok()
        .filter(Value::is_object)
        .map_or(Reply::Silence, Reply::Json))
}

/// Returns a client that is pinned to the host's addresses, unless one of them is private. This function blocks.
fn checked_client(url: &Url) -> Result<Client, String> {
    let addresses: Vec<SocketAddr> =
        url.socket_addrs(|| None).map_err(|error| format!("cannot be found: {error}"))?;
    if addresses.iter().any(|address| is_private(address.ip())) {
        return Err("is on a private network, which hooks may not reach. Use a command hook".to_owned());
    }
    pinned_client(url, &addresses, Route::Direct).map_err(|error| format!("failed: {}", root_cause(&error)))
}
