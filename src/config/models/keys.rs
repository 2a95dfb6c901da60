//! This module defines the keys of a table that describes a model.

use reqwest::header::HeaderName;
use serde_json::Value;
use url::Url;

use super::{DIALECTS, Dialect, EFFORTS, ModelEntry, OAuth, Prices, Protocol, QWEN_OAUTH_CLOSED, Reasoning};
use crate::config::values::{Key, Outcome, count, shaped, table, text};
use crate::config::web_address;
use crate::sys::Secret;
use crate::sys::http::is_loopback;

const MAX_TIMEOUT_SECONDS: u64 = 86_400;

pub const KEYS: &[Key<ModelEntry>] = &[
    Key::open("name", |entry, value| text(value).map(|name| entry.name = Some(name))),
    Key::guarded("provider", set_provider),
    Key::guarded("protocol", set_protocol),
    Key::guarded("baseUrl", set_base_url),
    Key::guarded("envKey", set_key_variable),
    Key::guarded("keyCommand", |entry, value| {
        text(value).map(|line| entry.connection.key_command = Some(line))
    }),
    Key::guarded("oauth", set_oauth),
    Key::guarded("headers", set_headers),
    Key::guarded("proxy", |entry, value| set_proxy(&mut entry.connection.proxy, value)),
    Key::guarded("extraBody", |entry, value| table(value).map(|body| entry.tuning.extra_body = Some(body))),
    Key::open("contextWindow", |entry, value| count(value).map(|size| entry.tuning.window = Some(size))),
    Key::open("maxOutputTokens", |entry, value| {
        count(value).map(|limit| entry.tuning.max_output_tokens = Some(limit))
    }),
    Key::open("reasoning", |entry, value| {
        reasoning(value).map(|wanted| entry.tuning.reasoning = Some(wanted))
    }),
    Key::open("prices", set_prices),
    Key::open("timeout", |entry, value| {
        let seconds = count(value).ok().filter(|&seconds| seconds <= MAX_TIMEOUT_SECONDS);
        entry.tuning.timeout_seconds = Some(seconds.ok_or("must be a number of seconds, from 1 to 86400")?);
        Ok(())
    }),
    Key::open("maxRetries", |entry, value| {
        let retries = value.as_u64().filter(|&retries| retries <= 100);
        entry.tuning.max_retries = Some(retries.ok_or("must be a whole number from 0 to 100")? as u32);
        Ok(())
    }),
];

fn set_provider(entry: &mut ModelEntry, value: &Value) -> Outcome {
    let name = value.as_str().unwrap_or_default().trim().to_lowercase();
    let is_closed = name == "qwen-oauth";
    entry.fault = is_closed.then(|| QWEN_OAUTH_CLOSED.to_owned());
    entry.connection.provider = Dialect::named(if name == "qwen" { "dashscope" } else { &name });
    if entry.connection.provider.is_some() {
        return Ok(());
    }
    entry.connection.is_in_doubt = true;
    if is_closed {
        return Ok(());
    }
    let names: Vec<&str> = DIALECTS.iter().map(|dialect| dialect.name).collect();
    Err(format!("must be one of {}; for another server, set baseUrl alone", names.join(", ")))
}

fn set_protocol(entry: &mut ModelEntry, value: &Value) -> Outcome {
    let name = text(value)?.to_lowercase().replace('_', "-");
    let known = Protocol::ALL.into_iter().find(|protocol| protocol.name() == name);
    let Some(protocol) = known else {
        return Err(format!("must be one of {}", Protocol::ALL.map(Protocol::name).join(", ")));
    };
    entry.connection.protocol = Some(protocol);
    Ok(())
}

fn set_base_url(entry: &mut ModelEntry, value: &Value) -> Outcome {
    entry.connection.base_url = text(value).ok().and_then(|url| web_address(&url));
    entry.connection.is_in_doubt = entry.connection.base_url.is_none();
    match entry.connection.base_url {
        Some(_) => Ok(()),
        None => Err("must be an address that starts with http:// or https://".to_owned()),
    }
}

fn set_key_variable(entry: &mut ModelEntry, value: &Value) -> Outcome {
    let name = text(value)?;
    let is_name = name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
    // Keys such as Groq's are valid names too, but for their length and mixed case.
    let is_key = name.len() >= 32 && name != name.to_uppercase() && name != name.to_lowercase();
    if !is_name || is_key {
        return Err("must be the name of an environment variable, not the key itself".to_owned());
    }
    entry.connection.key_variable = Some(name);
    Ok(())
}

fn set_oauth(entry: &mut ModelEntry, value: &Value) -> Outcome {
    let oauth: OAuth = shaped(value)?;
    let is_secure = |url: &Url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url));
    if oauth.device_url.is_some() == oauth.authorize_url.is_some() {
        return Err("must have either deviceUrl or authorizeUrl".to_owned());
    }
    if !oauth.device_url.iter().chain(&oauth.authorize_url).chain([&oauth.token_url]).all(is_secure) {
        return Err("must have https:// addresses, unless they are on this machine".to_owned());
    }
    entry.connection.oauth = Some(oauth);
    Ok(())
}

fn set_headers(entry: &mut ModelEntry, value: &Value) -> Outcome {
    for (name, value) in value.as_object().ok_or("must be a table of names and texts")? {
        HeaderName::try_from(name).map_err(|_| format!("has {name:?}, which is no header's name"))?;
        let value = value.as_str().ok_or_else(|| format!("must give {name} a text"))?;
        entry.connection.headers.push((name.clone(), Secret::new(value.trim())));
    }
    Ok(())
}

pub fn set_proxy(proxy: &mut Option<Secret>, value: &Value) -> Outcome {
    // The address is kept even if it is bad, so that requests fail and do not go around the proxy.
    let address = proxy.insert(Secret::new(value.as_str().unwrap_or_default().trim()));
    let complaint = |_| "must be an address such as http://host:3128 or socks5://host:1080".to_owned();
    reqwest::Proxy::all(address.expose()).map(drop).map_err(complaint)
}

pub fn reasoning(value: &Value) -> Outcome<Reasoning> {
    let word = value.as_str().map(|word| word.trim().to_lowercase());
    Ok(match (value.as_u64(), word) {
        (Some(0), _) => Reasoning::Off,
        (Some(tokens), _) => Reasoning::Budget(tokens),
        (_, Some(word)) if EFFORTS.contains(&word.as_str()) => Reasoning::Effort(word),
        (_, Some(word)) if word == "off" || word == "none" => Reasoning::Off,
        _ if value == false => Reasoning::Off,
        _ => return Err(format!("must be off, {}, or a number of tokens", EFFORTS.join(", "))),
    })
}

fn set_prices(entry: &mut ModelEntry, value: &Value) -> Outcome {
    let prices: Prices = shaped(value)?;
    let all = [Some(prices.input), Some(prices.output), prices.cache_read, prices.cache_write];
    if all.into_iter().flatten().any(|price| price < 0.0) {
        return Err("cannot be negative".to_owned());
    }
    entry.tuning.prices = Some(prices);
    Ok(())
}
