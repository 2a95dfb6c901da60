//! The user's folders, by the XDG convention on every platform.

use std::path::PathBuf;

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
