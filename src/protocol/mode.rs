//! How much the agent may do without asking.

use std::fmt;
use std::str::FromStr;

/// Ordered from the most careful to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    #[default]
    Default,
    AutoEdit,
    Yolo,
}

impl Mode {
    const ALL: [Self; 3] = [Self::Default, Self::AutoEdit, Self::Yolo];

    fn name(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::AutoEdit => "auto-edit",
            Self::Yolo => "yolo",
        }
    }

    pub fn summary(self) -> &'static str {
        match self {
            Self::Default => "edits and commands ask first",
            Self::AutoEdit => "edits apply at once, commands ask",
            Self::Yolo => "nothing asks",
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
