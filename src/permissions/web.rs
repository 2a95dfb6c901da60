//! This module decides whether an address may be fetched.
//! It does no I/O: the caller has looked the name up, if it was time to.

use std::net::IpAddr;

use url::{Host, Url};

use super::rules::Rules;
use crate::api::tool_names::WEB_FETCH;
use crate::config::{Rule, is_private};

pub fn host_of(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

/// Whether the rule is about this very host, or with `subdomains` one above it.
fn names(rule: &Rule, url: &Url, subdomains: bool) -> bool {
    rule.place().is_some_and(|place| {
        let is_below = subdomains
            && (host_of(&place) == "*" || host_of(url).ends_with(&format!(".{}", host_of(&place))));
        (host_of(&place) == host_of(url) || is_below)
            && place.port().is_none_or(|port| Some(port) == url.port_or_known_default())
    })
}

pub fn rule_for<'a>(rules: &'a Rules, url: &Url) -> Option<&'a Rule> {
    rules.about(WEB_FETCH).find(|rule| rule.specifier.is_none() || names(rule, url, true))
}

/// Returns why the URL is forbidden in every mode, if it is. `addresses` are those that its name leads to.
pub fn privacy_denial(url: &Url, addresses: &[IpAddr], allow: &Rules) -> Option<String> {
    let literal = match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(_) => None,
    };
    let mut all = addresses.iter().chain(&literal).map(IpAddr::to_canonical);
    let is_local_name = host_of(url).rsplit('.').next() == Some("localhost");
    if !is_local_name && !all.clone().any(|address| address.is_loopback() || is_private(address)) {
        return None;
    }
    // Cloud machines keep their credentials at a link-local address, so no mere name may lead there.
    let is_link_local = |address| match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    };
    if literal.is_none() && all.any(is_link_local) {
        return Some(format!("{} leads to a link-local address", host_of(url)));
    }
    let host = host_of(url);
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    if allow.about(WEB_FETCH).any(|rule| names(rule, url, false)) {
        return None;
    }
    Some(format!(
        "{host} is a private address, which only the rule WebFetch({host}{port}) under `allow` opens"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(texts: &[&str]) -> Rules {
        Rules::new(&texts.iter().map(|text| Rule::parse(text).unwrap()).collect::<Vec<_>>(), &[], false)
    }

    fn is_open(url: &str, address: &str, allow: &[&str]) -> bool {
        let addresses: Vec<IpAddr> = address.split_whitespace().map(|text| text.parse().unwrap()).collect();
        privacy_denial(&url.parse().unwrap(), &addresses, &rules(allow)).is_none()
    }

    #[test]
    fn a_private_address_is_closed_however_it_is_spelled() {
        for host in [
            "127.0.0.1",
            "2130706433",
            "0x7f.1",
            "0",
            "LOCALHOST.",
            "a.localhost",
            "10.1.2.3",
            "172.16.0.1",
            "192.168.0.1",
            "169.254.0.9",
            "100.64.0.1",
            "[::1]",
            "[::]",
            "[fd00::1]",
            "[fe80::1]",
            "[::ffff:10.0.0.1]",
            "[64:ff9b::a00:1]",
            "example.com@127.0.0.1",
        ] {
            assert!(
                !is_open(
                    &format!("http://{host}/"),
                    "",
                    &["WebFetch", "WebFetch(*)", "WebFetch(example.com)"]
                ),
                "{host}"
            );
        }
        assert!(is_open("https://example.com", "192.0.2.1 2001:db8::1", &[]));
        assert!(!is_open("https://example.com", "192.0.2.1 10.0.0.1", &[]));
    }

    #[test]
    fn only_a_rule_for_that_very_host_opens_one() {
        assert!(is_open("http://wiki.corp", "10.0.0.1", &["WebFetch(domain:Wiki.corp)"]));
        assert!(is_open("http://localhost:3000", "::1", &["WebFetch(localhost:3000)"]));
        assert!(!is_open("http://localhost:3001", "::1", &["WebFetch(localhost:3000)"]));
        assert!(!is_open("http://a.wiki.corp", "10.0.0.1", &["WebFetch(wiki.corp)"]));
        assert!(!is_open("http://wiki.corp", "169.254.0.9", &["WebFetch(wiki.corp)"]));
    }

    #[test]
    fn a_rule_that_would_not_mean_what_it_says_is_refused() {
        for specifier in ["10.0.0.*", "http://a.test:*", "a.test/docs/*", "a b"] {
            assert!(Rule::parse(&format!("WebFetch({specifier})")).is_err(), "{specifier}");
        }
    }

    #[test]
    fn a_rule_covers_subdomains_and_no_lookalike() {
        let covers =
            |url: &str| rule_for(&rules(&["WebFetch(example.com)"]), &url.parse().unwrap()).is_some();
        assert!(["https://example.com./x", "http://a.b.EXAMPLE.com:81"].into_iter().all(covers));
        assert!(
            !["https://badexample.com", "https://example.com.evil.test", "https://example.com@evil.test"]
                .into_iter()
                .any(covers)
        );
    }
}
