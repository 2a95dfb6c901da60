//! Whether a call waits for the agents that it starts.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The mode is decided once, when the agents are launched. Everything after that only shows it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ExecutionMode {
    Foreground,
    Background,
}

impl ExecutionMode {
    /// Returns a call's title with the mode after it, for places that can show only text.
    pub fn titled(title: &str, mode: Option<Self>) -> String {
        mode.map_or_else(|| title.to_owned(), |mode| format!("{title} ({mode})"))
    }
}

impl fmt::Display for ExecutionMode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Foreground => "foreground",
            Self::Background => "background",
        })
    }
}
