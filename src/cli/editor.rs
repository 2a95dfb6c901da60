//! This module finds the terminal editors and their configuration on this machine.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::config::{config_home, variable};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Editor {
    #[value(alias = "nvim")]
    Neovim,
    #[value(alias = "hx")]
    Helix,
}

impl Editor {
    pub fn least_version(self) -> (u32, u32) {
        match self {
            Self::Neovim => (0, 11),
            Self::Helix => (25, 7),
        }
    }

    /// Returns the version that emend needs, in words such as `Helix 25.07 or later`.
    pub fn needed(self) -> String {
        let (major, minor) = self.least_version();
        format!("{self:?} {major}.{minor:02} or later")
    }

    pub fn program_names(self) -> &'static [&'static str] {
        match self {
            Self::Neovim => &["nvim"],
            Self::Helix => &["hx", "helix"],
        }
    }

    pub fn program(self) -> Option<PathBuf> {
        self.program_names().iter().find_map(|name| which::which(name).ok())
    }

    pub fn config_folder(self) -> Option<PathBuf> {
        let name = match self {
            Self::Neovim => variable("NVIM_APPNAME").unwrap_or("nvim".to_owned()),
            Self::Helix => "helix".to_owned(),
        };
        Some(config_home()?.join(name))
    }
}

/// Returns the real path of the emend that an editor would start by name.
pub fn emend_on_path() -> Option<PathBuf> {
    which::which("emend").ok()?.canonicalize().ok()
}

/// Returns a command for asking an editor about itself. Its environment holds none of the user's keys.
pub fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.stdin(Stdio::null()).env_clear();
    command.envs(["PATH", "HOME"].iter().filter_map(|&name| Some((name, std::env::var_os(name)?))));
    command
}
