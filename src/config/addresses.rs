//! This module parses web addresses, and tells which network they are on.

use std::net::{IpAddr, Ipv4Addr};

use url::Url;

/// Parses a URL. Returns `None` unless it starts with `http://` or `https://`.
pub fn web_address(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// Whether the address is on some network other than the internet. Loopback is not counted.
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
