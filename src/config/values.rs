//! What a key is, and the kinds of value that keys take.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr};

use reqwest::Url;
use serde::de::DeserializeOwned;
use serde_json::Value;

const SECRET_WORDS: &[&str] =
    &["TOKEN", "SECRET", "PASSWORD", "PASSWD", "CREDENTIAL", "_KEY", "APIKEY", "AUTHORIZATION", "COOKIE"];

/// An error completes a sentence that starts with the key's name.
pub type Outcome<T = ()> = Result<T, String>;

pub struct Key<T> {
    pub name: &'static str,
    pub needs_trust: bool,
    pub set: fn(&mut T, &Value) -> Outcome,
}

impl<T> Key<T> {
    pub const fn open(name: &'static str, set: fn(&mut T, &Value) -> Outcome) -> Self {
        Self { name, needs_trust: false, set }
    }

    /// A key that runs a program, or decides where the user's code or API key is sent.
    pub const fn guarded(name: &'static str, set: fn(&mut T, &Value) -> Outcome) -> Self {
        Self { name, needs_trust: true, set }
    }
}

/// Text that `Debug` does not show.
#[derive(Clone, PartialEq)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: &str) -> Self {
        Self(text.to_owned())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("[secret]")
    }
}

pub fn text(value: &Value) -> Outcome<String> {
    let text = value.as_str().map(str::trim).filter(|text| !text.is_empty());
    text.map(str::to_owned).ok_or_else(|| "must be text, and not empty".to_owned())
}

/// A list of texts, or one text with commas.
pub fn texts(value: &Value) -> Outcome<Vec<String>> {
    match value {
        Value::Array(items) => items.iter().map(text).collect::<Outcome<_>>().ok(),
        Value::String(list) => Some(list.split(',').filter_map(|item| text(&item.into()).ok()).collect()),
        _ => None,
    }
    .ok_or_else(|| "must be a list of names".to_owned())
}

/// The items of a list, or a lone value as if it were in one.
pub fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub fn table(value: &Value) -> Outcome<Value> {
    value.is_object().then(|| value.clone()).ok_or_else(|| "must be a table".to_owned())
}

pub fn count(value: &Value) -> Outcome<u64> {
    value.as_u64().filter(|&count| count > 0).ok_or_else(|| "must be a whole number above 0".to_owned())
}

pub fn shaped<T: DeserializeOwned>(value: &Value) -> Outcome<T> {
    serde_path_to_error::deserialize(value).map_err(|error| format!("is ignored: {error}"))
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// `None` unless it starts with `http://` or `https://`.
pub fn web_address(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

pub fn flag(value: &Value) -> Outcome<bool> {
    value.as_bool().ok_or_else(|| "must be true or false".to_owned())
}

/// By the name of a variable or a header.
pub fn looks_secret(name: &str) -> bool {
    let name = name.to_uppercase().replace('-', "_");
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// On some network other than the internet. Loopback is not counted.
pub fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            let is_shared =
                matches!(address.octets(), [100, 64..128, ..] | [0, ..] | [192, 0, 0, _] | [224..=255, ..]);
            address.is_private() || address.is_link_local() || is_shared
        }
        // NAT64 leads to the IPv4 address at its end.
        IpAddr::V6(address) if address.segments()[..2] == [0x64, 0xff9b] => {
            let inner = Ipv4Addr::from_bits(address.to_bits() as u32);
            inner.is_loopback() || is_private(inner.into())
        }
        IpAddr::V6(address) => {
            address.is_unique_local() || address.is_unicast_link_local() || address.is_unspecified()
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn private_ranges_are_refused_and_loopback_is_not() {
        let is_private = |text: &str| super::is_private(text.parse().unwrap());
        for address in [
            "10.0.0.1",
            "172.31.0.1",
            "192.168.1.1",
            "169.254.0.9",
            "100.64.0.1",
            "0.0.0.0",
            "fd00::1",
            "::ffff:10.0.0.1",
        ] {
            assert!(is_private(address), "{address}");
        }
        assert!(!["127.0.0.1", "::1", "192.0.2.1"].into_iter().any(is_private));
    }
}
