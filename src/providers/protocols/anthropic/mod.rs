//! Anthropic's Messages protocol.
//!
//! A signature is a whole `thinking` or `redacted_thinking` block.

mod decode;
mod encode;

pub use decode::Decoder;
pub use encode::body;
