//! OpenAI's Responses protocol, with nothing stored on the server.
//!
//! A signature is a whole reasoning item, or the fields to put back in a message or a call.

mod decode;
mod encode;

pub use decode::Decoder;
pub use encode::body;
