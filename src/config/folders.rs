//! The user's folders, by the XDG convention on every platform.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;

pub fn home_folder() -> Option<PathBuf> {
    etcetera::home_dir().ok()
}

pub fn config_folder() -> Option<PathBuf> {
    Some(Xdg::new().ok()?.config_dir().join("emend"))
}

pub fn state_folder() -> Option<PathBuf> {
    Some(Xdg::new().ok()?.state_dir()?.join("emend"))
}

/// With `~` for the home folder.
pub fn short_name(path: &Path) -> String {
    let inside_home = home_folder().and_then(|home| Some(Path::new("~").join(path.strip_prefix(home).ok()?)));
    inside_home.as_deref().unwrap_or(path).display().to_string()
}
