//! These modules implement Qwen Code's stream-json: the messages on stdout, and the control protocol of its SDKs.

mod control;
mod host;
mod hosted;
mod partial;
mod transcript;

pub use control::Control;
pub use host::{Host, HostAction};
pub use transcript::{Format, Transcript};
