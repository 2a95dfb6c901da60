//! Access to the system: processes, stdio, HTTP, secrets, and what differs between platforms.

pub mod blocking;
pub mod environment;
pub mod frames;
pub mod http;
pub mod json;
pub mod platform;
pub mod process;
pub mod program;
pub mod redirect;
mod secret;
mod secrets;
mod shared;
pub mod stdio;
mod terminal_text;

pub use self::secret::{Secret, looks_secret};
pub use self::secrets::Secrets;
pub use self::shared::Shared;
pub use terminal_text::terminal_text;
