//! Google's Gemini protocol.
//!
//! A signature is the fields to put back in a part: its `thoughtSignature`, and a call's own id.

mod decode;
mod encode;

use url::Url;

pub use decode::Decoder;
pub use encode::body;

/// The stand-in signature that Google documents for a call that Gemini did not make.
pub const UNSIGNED: &str = "skip_thought_signature_validator";

/// Returns the path with the API's version at its end.
pub fn api_root(base: &str) -> String {
    let has_version =
        ["/v1", "/v1beta", "/v1alpha", "/publishers/google"].iter().any(|end| base.ends_with(end));
    format!("{base}{}", if has_version { "" } else { "/v1beta" })
}

pub fn complete_url(url: &mut Url, base: &str, model: &str) {
    url.set_path(&format!("{}/models", api_root(base)));
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.push(&format!("{}:streamGenerateContent", model.trim_start_matches("models/")));
    }
    url.query_pairs_mut().append_pair("alt", "sse");
}
