//! All that differs between Unix, macOS included, and Windows. Both modules have the same items.

mod draft;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use serde::{Deserialize, Serialize};

pub use self::draft::Draft;
#[cfg(unix)]
pub use self::unix::*;
#[cfg(windows)]
pub use self::windows::*;

/// A file's extended attributes by name. On Linux, its access control list is one of them.
pub type Attributes = std::collections::BTreeMap<String, Vec<u8>>;

/// A file's owner and permissions. They are in Unix's terms on every platform, because undo steps store them.
#[derive(Deserialize, Serialize)]
pub struct Ownership {
    pub user: u32,
    pub group: u32,
    mode: u32,
}

/// The shell's code for a process that Ctrl-C has ended.
pub const EXIT_INTERRUPTED: u8 = 130;
const EXIT_TERMINATED: u8 = 143;

// Linux and macOS are told apart because each has a sandbox of its own.
pub const IS_LINUX: bool = cfg!(target_os = "linux");
pub const IS_MACOS: bool = cfg!(target_os = "macos");
