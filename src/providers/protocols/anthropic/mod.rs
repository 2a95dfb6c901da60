//! Anthropic's Messages protocol.
//!
//! A signature is a whole `thinking` or `redacted_thinking` block.

mod decode;
mod encode;

use url::Url;

use crate::config::Model;
pub use decode::Decoder;
pub use encode::body;

/// Vertex takes the model in the address, and the API's version in the body.
fn is_on_vertex(model: &Model) -> bool {
    model.api_path().ends_with("/publishers/anthropic")
}

pub fn complete_url(url: &mut Url, model: &Model) {
    let base = model.api_path();
    if !is_on_vertex(model) {
        return url.set_path(&format!("{}/v1/messages", base.trim_end_matches("/v1")));
    }
    url.set_path(&format!("{base}/models"));
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.push(&format!("{}:streamRawPredict", model.id));
    }
}
