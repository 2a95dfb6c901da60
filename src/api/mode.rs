//! How much the agent may do without asking.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The modes are ordered from the most careful to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Plan,
    #[default]
    Default,
    AutoEdit,
    Auto,
    Yolo,
}

impl Mode {
    pub const ALL: [Self; 5] = [Self::Plan, Self::Default, Self::AutoEdit, Self::Auto, Self::Yolo];

    fn name(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::AutoEdit => "auto-edit",
            Self::Plan => "plan",
            Self::Auto => "auto",
            Self::Yolo => "yolo",
        }
    }

    /// Returns the next mode in the cycle. The cycle leaves out the modes that run commands unasked, so
    /// that a key that is pressed again and again cannot lead to one.
    pub fn next(self) -> Self {
        match self {
            Self::Default => Self::AutoEdit,
            Self::AutoEdit => Self::Plan,
            Self::Plan | Self::Auto | Self::Yolo => Self::Default,
        }
    }

    pub fn summary(self) -> &'static str {
        match self {
            Self::Default => "edits and commands ask first",
            Self::AutoEdit => "edits apply at once, commands ask",
            Self::Plan => "it only reads, and proposes a plan",
            Self::Auto => "edits apply at once, a model judges commands",
            Self::Yolo => "only your rules stop it",
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Mode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_lowercase().replace('_', "-");
        Self::ALL.into_iter().find(|mode| mode.name() == name).ok_or_else(|| {
            let names = Self::ALL.map(Self::name).join(", ");
            format!("there is no mode `{text}`; use one of {names}")
        })
    }
}
