//! These settings say which sandbox commands run in, if any.

use std::path::PathBuf;

use serde_json::Value;

use super::expand_home;
use super::values::{Outcome, texts};

#[derive(Clone, Debug, Default)]
pub struct SandboxSettings {
    pub kind: Option<SandboxKind>,
    pub image: Option<String>,
    pub has_network: bool,
    pub is_project_read_only: bool,
    /// More places that commands may write to. Here and in `hidden`, a relative path starts in the project.
    pub writable: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SandboxKind {
    Bubblewrap,
    Seatbelt,
    Docker,
    Podman,
    /// The setting could not be read, and no command may run.
    Unknown,
}

impl SandboxSettings {
    pub(super) fn set_kind(&mut self, value: &Value) -> Outcome {
        let native =
            if crate::sys::platform::IS_MACOS { SandboxKind::Seatbelt } else { SandboxKind::Bubblewrap };
        self.kind = match value.as_str().map_or_else(|| value.to_string(), str::to_lowercase).trim() {
            "false" | "off" | "none" => None,
            "true" | "auto" => Some(native),
            "bubblewrap" | "bwrap" => Some(SandboxKind::Bubblewrap),
            "seatbelt" | "sandbox-exec" => Some(SandboxKind::Seatbelt),
            "docker" => Some(SandboxKind::Docker),
            "podman" => Some(SandboxKind::Podman),
            _ => Some(SandboxKind::Unknown),
        };
        match self.kind {
            Some(SandboxKind::Unknown) => {
                Err("must be bubblewrap, seatbelt, docker, podman, true or false".to_owned())
            }
            _ => Ok(()),
        }
    }
}

pub(super) fn add_paths(paths: &mut Vec<PathBuf>, value: &Value) -> Outcome {
    for text in texts(value)? {
        paths.push(expand_home(&text));
    }
    Ok(())
}
