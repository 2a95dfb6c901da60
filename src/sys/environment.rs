//! This process's environment variables, and the programs that its `PATH` leads to.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use parking_lot::Mutex;

use super::platform;

/// The variables that `hide` took out of the environment, with their values.
static HIDDEN: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

/// Returns the variable's value, whether or not it has been hidden.
pub fn get(name: &str) -> Option<String> {
    let hidden = HIDDEN.lock();
    hidden.get(name).cloned().or_else(|| std::env::var(name).ok())
}

/// Keeps these variables from other programs, which on Linux can read our environment under `/proc`.
/// This function blocks.
pub fn hide(names: &[String]) {
    let mut hidden = HIDDEN.lock();
    let mut added = Vec::new();
    for name in names {
        if !hidden.contains_key(name)
            && let Ok(value) = std::env::var(name)
        {
            hidden.insert(name.clone(), value);
            if !is_read_by_libraries(name) {
                added.push(name.as_str());
            }
        }
    }
    if !added.is_empty()
        && let Err(error) = platform::erase_variables(&added)
    {
        tracing::warn!("other programs may be able to read emend's keys under /proc: {error}");
    }
}

/// Returns whether libraries read this variable from the environment itself, so that it has to stay there.
/// Without its proxy variable, for example, a request would go around the proxy.
fn is_read_by_libraries(name: &str) -> bool {
    name.to_uppercase().ends_with("_PROXY")
        || name.starts_with("SSL_")
        || name.starts_with("XDG_")
        || ["HOME", "PATH", "TMPDIR", "TZ"].contains(&name)
}

/// Returns the names of the variables that no child process may inherit.
pub fn hidden_names() -> Vec<String> {
    HIDDEN.lock().keys().cloned().collect()
}

/// Returns `PATH` without its relative folders, which lead into the project, whose files may be anyone's.
pub fn absolute_path() -> Option<OsString> {
    let path = std::env::var_os("PATH")?;
    std::env::join_paths(std::env::split_paths(&path).filter(|folder| folder.is_absolute())).ok()
}

/// Finds a program that emend itself needs. This function blocks.
pub fn find_program(name: &str) -> Option<PathBuf> {
    which::which_in_global(name, absolute_path()).ok()?.next()
}
