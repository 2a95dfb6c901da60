//! This module finds the user's folders, by the XDG convention on every platform.

use std::io;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;

pub fn home_folder() -> Option<PathBuf> {
    etcetera::home_dir().ok()
}

/// Returns the folder in which every program keeps its settings.
pub fn config_home() -> Option<PathBuf> {
    Some(Xdg::new().ok()?.config_dir())
}

pub fn config_folder() -> Option<PathBuf> {
    Some(config_home()?.join("emend"))
}

pub fn qwen_folder() -> Option<PathBuf> {
    super::variable("QWEN_HOME")
        .map(|folder| expand_home(&folder))
        .or_else(|| Some(home_folder()?.join(".qwen")))
}

pub fn state_folder() -> Option<PathBuf> {
    Some(Xdg::new().ok()?.state_dir()?.join("emend"))
}

/// Returns the error to report when a function of this module finds no folder.
pub fn no_home() -> io::Error {
    io::Error::other("There is no home folder. Set HOME.")
}

/// Returns the path with the home folder in place of a leading `~/`.
pub fn expand_home(name: &str) -> PathBuf {
    name.strip_prefix("~/").and_then(|rest| Some(home_folder()?.join(rest))).unwrap_or_else(|| name.into())
}

/// Returns the path for display, with `~` in place of the home folder.
pub fn short_name(path: &Path) -> String {
    let inside_home = home_folder().and_then(|home| Some(Path::new("~").join(path.strip_prefix(home).ok()?)));
    inside_home.as_deref().unwrap_or(path).display().to_string()
}
