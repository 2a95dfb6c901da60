//! OpenAI's Chat Completions protocol, which most other servers speak too.
//!
//! A signature is a table of fields to put back in the message or the call.

mod decode;
mod encode;

pub use decode::Decoder;
pub use encode::body;
